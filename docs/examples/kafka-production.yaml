# Three controllers and three brokers in three zones, which only users with a password and an ACL can use.
apiVersion: quorate.dev/v1
kind: KafkaCluster
metadata:
  name: orders
spec:
  version: 4.3.1
  config:
    auto.create.topics.enable: false
  zoneAwareness: {}
  pools:
    - name: controller
      roles: [controller]
      replicas: 3
      storage: {size: 10Gi}
      resources:
        requests: {cpu: 500m, memory: 2Gi}
    - name: broker
      roles: [broker]
      replicas: 3
      firstNodeId: 100
      storage: {size: 500Gi}
      resources:
        requests: {cpu: "2", memory: 8Gi}
  listeners:
    - name: apps
      port: 9093
      tls: {}
      authentication: {type: Scram}
  authorization: {}
  metrics: {}
  canary: {}
