# For Prometheus' JMX exporter. A series is named kafka_<domain>_<type>_<name>, and a bean's other keys become its labels.
lowercaseOutputName: true
lowercaseOutputLabelNames: true
includeObjectNames: ["kafka.server:*", "kafka.controller:*", "kafka.network:*", "kafka.log:*", "kafka.coordinator.*:*"]
# A scrape of one bean for each partition or connection takes seconds on a large broker.
excludeObjectNames:
  - "kafka.log:type=Log,*"
  - "kafka.server:type=FetcherLagMetrics,*"
  - "kafka.server:type=socket-server-metrics,*"
rules:
  - pattern: '^kafka\.(\w+)<type=(\w+), name=(\w+)PerSec, (\w+)=([^,>]+), (\w+)=([^,>]+)><>Count\b'
    name: kafka_$1_$2_$3_total
    type: COUNTER
    labels: {"$4": "$5", "$6": "$7"}
    cache: true
  - pattern: '^kafka\.(\w+)<type=(\w+), name=(\w+)PerSec, (\w+)=([^,>]+)><>Count\b'
    name: kafka_$1_$2_$3_total
    type: COUNTER
    labels: {"$4": "$5"}
    cache: true
  - pattern: '^kafka\.(\w+)<type=(\w+), name=(\w+)PerSec><>Count\b'
    name: kafka_$1_$2_$3_total
    type: COUNTER
    cache: true
  - pattern: '^kafka\.([\w.]+)<type=(\w+), name=(\w+), (\w+)=([^,>]+)><>Value\b'
    name: kafka_$1_$2_$3
    type: GAUGE
    labels: {"$4": "$5"}
    cache: true
  - pattern: '^kafka\.([\w.]+)<type=(\w+), name=(\w+)><>Value\b'
    name: kafka_$1_$2_$3
    type: GAUGE
    cache: true
  - pattern: '^kafka\.network<type=RequestMetrics, name=(\w+Ms), request=(\w+)><>(50|99)thPercentile'
    name: kafka_network_requestmetrics_$1
    type: GAUGE
    labels: {request: "$2", percentile: "$3"}
    cache: true
  - pattern: '^kafka\.server<type=KafkaRequestHandlerPool, name=RequestHandlerAvgIdlePercent><>OneMinuteRate'
    name: kafka_server_kafkarequesthandlerpool_idle_ratio
    type: GAUGE
    cache: true
  - pattern: '^kafka\.server<type=(raft|broker-metadata)-metrics><>([\w-]+)'
    name: kafka_server_$1_$2
    type: GAUGE
    cache: true
