# The operator runs from this image, and every node copies its launcher from it.
image:
  repository: quorate
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# One leads; the others stand by.
replicas: 1

# The namespaces to watch. Empty: all of them, with a ClusterRole. Otherwise: a Role in each.
watchNamespaces: []

# With watchNamespaces: a ClusterRole on KafkaTopics, without which deleting a watched namespace can hang on them.
finishNamespaceDeletion: true

# Regular expressions for the node labels that a cluster may have copied to its pods. Each must match a whole key.
# Empty: the operator gets no right to read nodes, and `zoneAwareness` is refused.
exposedNodeLabels:
  - topology.kubernetes.io/.*

# Whether to watch nodes, so that pods leave one that Karpenter or the cluster autoscaler is removing, and failing pods
# leave a cordoned one. Unset: only if exposedNodeLabels already lets the operator read nodes.
watchNodes: null

# The most clusters that take a change of an OperandOverride at once, after the first is back.
maxRollingClusters: 3

# Seconds between looks at a cluster that is at rest.
resyncSeconds: 30

# A filter in the syntax of RUST_LOG.
logLevel: info

crds:
  # They upgrade with the chart and survive its removal. Turn this off for all but one release in a Kubernetes cluster.
  install: true

resources:
  requests:
    cpu: 20m
    memory: 64Mi

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
