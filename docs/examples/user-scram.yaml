apiVersion: quorate.dev/v1
kind: KafkaUser
metadata:
  name: checkout
spec:
  cluster: {name: demo}
  authentication: {type: Scram}
  acls:
    - {topic: Payments_v2, operations: [Read, Write]}
    - {group: checkout-, pattern: Prefixed, operations: [Read]}
  quotas: {producerByteRate: 10Mi}
