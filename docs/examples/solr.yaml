apiVersion: quorate.dev/v1
kind: StatefulApp
metadata:
  name: catalog
spec:
  system: Solr
  image: solr:9.10.1
  replicas: 3
  storage:
    size: 10Gi
  zookeeper:
    ensemble:
      name: zk                     # a ZooKeeperEnsemble in this namespace
    chroot: /catalog
  zoneAwareness: {}
  pod:
    env:
      - name: SOLR_OPTS            # Quorate adds its own options in front
        value: -Dsolr.autoSoftCommit.maxTime=3000
