apiVersion: quorate.dev/v1
kind: StatefulApp
metadata:
  name: logs
spec:
  system: Elasticsearch
  image: elasticsearch:8.18.8
  replicas: 3
  storage:
    size: 10Gi
  zoneAwareness: {}
  pod:
    env:
      - name: xpack.security.enabled   # no TLS and no passwords: for a trial only
        value: "false"
      - name: node.store.allow_mmap    # remove this where the hosts' vm.max_map_count is at least 262144
        value: "false"
