# For Prometheus' JMX exporter. A series is named kafka_connect_<type>_<attribute>, and a bean's other keys become its labels.
lowercaseOutputName: true
lowercaseOutputLabelNames: true
includeObjectNames: ["kafka.connect:*", "kafka.connect.mirror:*", "kafka.consumer:type=consumer-fetch-manager-metrics,*"]
rules:
  - pattern: '^kafka\.connect<type=connector-task-metrics, connector=([^,>]+|"[^"]+"), task=(\d+)><>status: (\w+)'
    name: kafka_connect_task_status
    type: GAUGE
    value: 1
    labels: {connector: "$1", task: "$2", status: "$3"}
  - pattern: '^kafka\.connect<type=(connector-task|source-task|sink-task|task-error)-metrics, connector=([^,>]+|"[^"]+"), task=(\d+)><>([\w-]+)'
    name: kafka_connect_$1_$4
    labels: {connector: "$2", task: "$3"}
  - pattern: '^kafka\.connect<type=connect-(worker|worker-rebalance)-metrics><>([\w-]+)'
    name: kafka_connect_$1_$2
  - pattern: '^kafka\.connect\.mirror<type=MirrorSourceConnector, (?:source=([^,>]+), )?target=([^,>]+), topic=([^,>]+), partition=(\d+)><>([\w-]+)'
    name: kafka_connect_mirror_source_$5
    labels: {source: "$1", target: "$2", topic: "$3", partition: "$4"}
  - pattern: '^kafka\.connect\.mirror<type=MirrorCheckpointConnector, source=([^,>]+), target=([^,>]+), group=([^,>]+), topic=([^,>]+), partition=(\d+)><>([\w-]+)'
    name: kafka_connect_mirror_checkpoint_$6
    labels: {source: "$1", target: "$2", group: "$3", topic: "$4", partition: "$5"}
  - pattern: '^kafka\.consumer<type=consumer-fetch-manager-metrics, client-id=([^,>]+|"[^"]+")><>records-lag-max'
    name: kafka_consumer_records_lag_max
    type: GAUGE
    labels: {client_id: "$1"}
