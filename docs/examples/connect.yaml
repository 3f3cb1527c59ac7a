# Workers for the cluster of kafka-production.yaml. Quorate makes their user, its ACLs and their certificates.
apiVersion: quorate.dev/v1
kind: KafkaConnect
metadata:
  name: pipes
spec:
  cluster: {name: orders}
  replicas: 3
  resources: {requests: {cpu: 500m}, limits: {memory: 2Gi}}
  metrics: {}
  plugins:
    - {name: debezium, image: "registry.example.com/debezium-postgres:3.8"}
