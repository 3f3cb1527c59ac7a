# Needs the Secret `flows-key`: kubectl create secret generic flows-key --from-literal=key="$(openssl rand -hex 16)"
apiVersion: quorate.dev/v1
kind: StatefulApp
metadata:
  name: flows
spec:
  system: NiFi
  image: apache/nifi:1.28.1
  replicas: 3
  storage:
    size: 10Gi
  zookeeper:
    ensemble:
      name: zk                     # a ZooKeeperEnsemble in this namespace
    chroot: /flows
  health:                          # no TLS and no passwords: for a trial only. NiFi 2 needs HTTPS
    scheme: HTTP
    port: 8080
  pod:
    env:
      - name: NIFI_SENSITIVE_PROPS_KEY
        valueFrom:
          secretKeyRef: {name: flows-key, key: key}
      - name: NIFI_ELECTION_MAX_WAIT
        value: 1 min
