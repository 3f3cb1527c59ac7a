# Three controllers and six brokers over three zones.
apiVersion: quorate.dev/v1
kind: KafkaCluster
metadata:
  name: orders
  annotations:
    quorate.dev/downward-node-labels: topology.kubernetes.io/region
spec:
  version: 4.3.1
  config:
    log.retention.hours: 72
  zoneAwareness: {}
  pools:
    - name: controller
      roles: [controller]
      replicas: 3
      storage: {size: 5Gi}
      resources:
        requests: {cpu: 500m, memory: 2Gi}
    - name: broker
      roles: [broker]
      replicas: 6
      firstNodeId: 100
      storage: {size: 500Gi}
      resources:
        requests: {cpu: "2", memory: 8Gi}
      pod:
        labels: {team: payments}
  listeners:
    - {name: plain, port: 9092}    # anonymous, so only pods of this namespace can reach it
