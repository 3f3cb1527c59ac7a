apiVersion: quorate.dev/v1
kind: ZooKeeperEnsemble
metadata:
  name: zk
spec:
  version: 3.9.4
  replicas: 3
  storage: {size: 5Gi}
  config: {maxClientCnxns: 200}
  zoneAwareness: {}
  allowedNamespaces: [search]
