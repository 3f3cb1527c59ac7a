apiVersion: quorate.dev/v1
kind: KafkaCluster
metadata:
  name: demo
spec:
  version: 4.3.1
  pools:
    - name: node
      roles: [controller, broker]
      replicas: 3
      storage: {size: 10Gi}
      pod:
        env:
          - {name: KAFKA_OPTS, value: "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file:/oauth/keys.json"}
        volumes: [{name: oauth, secret: {secretName: oauth}}]
        volumeMounts: [{name: oauth, mountPath: /oauth}]
  authorization: {}
  listeners:
    - name: inside
      port: 9093
      tls: {}
      config: {max.connections: 5000}
      networkPolicyPeers:
        - podSelector: {matchLabels: {team: shop}}
    - name: partners
      port: 9094
      tls: {secretName: kafka-tls}
      authentication: {type: MutualTls, clientCaSecret: partners-ca}
    - name: tokens
      port: 9095
      tls: {}
      authentication: {type: Custom}
      config:
        sasl.enabled.mechanisms: OAUTHBEARER
        sasl.oauthbearer.jwks.endpoint.url: file:/oauth/keys.json
        sasl.oauthbearer.expected.audience: kafka
        sasl.oauthbearer.expected.issuer: https://login.example.com
    - name: outside
      port: 9096
      tls: {}
      authentication: {type: Scram}
      expose:
        type: LoadBalancer
        brokers:
          annotations: {external-dns.alpha.kubernetes.io/hostname: "kafka-{id}.example.com"}
