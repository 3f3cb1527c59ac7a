# With a canary, an admin server, and a label on every object that Quorate creates.
apiVersion: quorate.dev/v1
kind: KafkaCluster
metadata:
  name: orders
spec:
  version: 4.3.1
  pools:
    - name: node
      roles: [controller, broker]
      replicas: 3
      storage: {size: 10Gi}
  listeners:
    - {name: plain, port: 9092}    # anonymous, so only pods of this namespace can reach it
  canary: {}
  adminServer:
    resources:
      requests: {cpu: 10m, memory: 32Mi}
  commonLabels:
    team: payments
