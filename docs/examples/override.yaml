# Turns off the connection check of one cluster's canary.
apiVersion: quorate.dev/v1
kind: OperandOverride
metadata:
  name: quiet-canary
spec:
  target:
    kind: KafkaCluster
    name: orders
  containers:
    - name: canary
      env:
        - {name: CONNECTION_CHECK_INTERVAL_MS, value: "0"}
