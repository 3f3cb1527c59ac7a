groups:
  - name: quorate
    rules:
      - alert: QuorateNoLeader
        expr: absent(quorate_leader == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No Quorate operator holds the leader Lease. Clusters keep running, but no change or repair is made."
      - alert: QuoratePassesFailing
        expr: sum by (kind) (rate(quorate_pass_failures_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Reconciles of {{ $labels.kind }} are failing. The operator's log says why."
      - alert: QuorateStalled
        expr: quorate_condition{condition="Stalled"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.resource_namespace }}/{{ $labels.resource }} is stalled, and needs manual action. `kubectl quorate status` says why."
      - alert: QuorateRestartsBlocked
        expr: quorate_blocked{reason!~"Held|OutsideWindow|Soaking|Paused"} == 1 unless ignoring (reason, condition) quorate_condition{condition="Stalled"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Restarts of {{ $labels.resource_namespace }}/{{ $labels.resource }} are blocked by {{ $labels.reason }}."
      - alert: QuorateNodesBehind
        expr: quorate_nodes{state="all"} - ignoring (state) quorate_nodes{state="caught_up"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.resource_namespace }}/{{ $labels.resource }} has had nodes down or lagging for an hour."
      - alert: QuorateCertificateExpiring
        expr: quorate_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A certificate on {{ $labels.listener }} of {{ $labels.resource_namespace }}/{{ $labels.resource }} expires within a week."
      - alert: QuorateVolumeFilling
        expr: quorate_volume_used_percent > 85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A volume of {{ $labels.node_pod }} in {{ $labels.resource_namespace }} is {{ $value }}% full."
      - alert: QuorateVolumeFailed
        expr: quorate_volumes_failed > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A volume of {{ $labels.node_pod }} in {{ $labels.resource_namespace }} has failed, and its replicas are offline. `kubectl quorate status` names it."
      - alert: KafkaPartitionsUnderMinimum
        expr: sum by (resource_namespace, resource) (kafka_server_replicamanager_underminisrpartitioncount{resource!=""}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.resource_namespace }}/{{ $labels.resource }} are below min.insync.replicas, and take no acks=all writes."
      - alert: KafkaPartitionsOffline
        expr: max by (resource_namespace, resource) (kafka_controller_kafkacontroller_offlinepartitionscount{resource!=""}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.resource_namespace }}/{{ $labels.resource }} have no leader."
      - alert: KafkaNoActiveController
        expr: sum by (resource_namespace, resource) (kafka_controller_kafkacontroller_activecontrollercount{resource!=""}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.resource_namespace }}/{{ $labels.resource }} has no active controller."
      - alert: KafkaConsumerGroupLagging
        # A transaction's marker can leave a lag of 1 for good, so that does not count.
        expr: max by (resource_namespace, resource, consumergroup, topic) (kafka_consumergroup_lag_seconds{resource!=""} > 600 and kafka_consumergroup_lag{resource!=""} > 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The group {{ $labels.consumergroup }} of {{ $labels.resource_namespace }}/{{ $labels.resource }} is at least {{ $value | humanizeDuration }} behind on {{ $labels.topic }}."
      - alert: KafkaConsumerLagUnknown
        expr: quorate_feature_in_use{feature="exporter"} == 1 unless on (resource_namespace, resource) quorate_exporter_complete == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The exporter of {{ $labels.resource_namespace }}/{{ $labels.resource }} is not scraped, or cannot see every group and partition, so a group may lag unnoticed."
      - alert: KafkaMirrorLagging
        # It lacks more than the last five minutes' records. A transaction's marker can leave a lag of 1 on each partition.
        expr: quorate_mirror_lag{of="records"} - ignoring (of) clamp_min(delta(quorate_mirror_source_records[5m]), 0) > ignoring (of) quorate_mirror_partitions
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The mirror {{ $labels.resource_namespace }}/{{ $labels.resource }} is over five minutes behind its source."
      - alert: KafkaMirrorOffsetsMissing
        expr: quorate_mirror_groups_without_offsets > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} groups of the mirror {{ $labels.resource_namespace }}/{{ $labels.resource }} lack offsets on the target."
      - alert: KafkaMirrorFailing
        expr: quorate_mirror_healthy == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The mirror {{ $labels.resource_namespace }}/{{ $labels.resource }} is not Ready, or its lag cannot be measured. Its status says why."
      - alert: ZooKeeperRequestsQueued
        expr: max by (resource_namespace, resource) (outstanding_requests{resource!=""}) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.resource_namespace }}/{{ $labels.resource }} are queuing."
