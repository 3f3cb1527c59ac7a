apiVersion: quorate.dev/v1
kind: StatefulApp
metadata:
  name: logs
spec:
  system: OpenSearch
  image: opensearchproject/opensearch:2.19.3
  replicas: 3
  storage:
    size: 10Gi
  zoneAwareness: {}
  pod:
    env:
      - name: DISABLE_SECURITY_PLUGIN  # no TLS and no passwords: for a trial only
        value: "true"
      - name: node.store.allow_mmap    # remove this where the hosts' vm.max_map_count is at least 262144
        value: "false"
