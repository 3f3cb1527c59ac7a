apiVersion: quorate.dev/v1
kind: KafkaTopic
metadata:
  name: payments
spec:
  cluster: {name: demo}
  topicName: Payments_v2
  partitions: 6
  config:
    retention.ms: 604800000
    cleanup.policy: [compact, delete]
