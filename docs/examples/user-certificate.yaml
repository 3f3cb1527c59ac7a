apiVersion: quorate.dev/v1
kind: KafkaUser
metadata:
  name: audit
spec:
  cluster: {name: demo}
  authentication: {type: MutualTls}
  acls:
    - {topic: "*", operations: [Read, Write]}
    - {topic: salaries, operations: [All], permission: Deny}
    - {group: audit-, pattern: Prefixed, operations: [Read]}
