# A value that is left blank, as null or "", means its default.

# The operator runs from this image, and every node copies its launcher from it.
image:
  repository: quorate
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:…. It wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent

# Names of Secrets to pull images with, for the operator and every pod that it runs. Each must exist in every namespace
# that has such pods.
imagePullSecrets: []

# Where to pull a server's image from if it names no registry, such as registry.example.com/hub.
dockerHubMirror: ""

# Whether admission gives each pod its user and group. Unset: only on OpenShift.
platformAssignsUsers: null

# One leads; the others stand by.
replicas: 1

# The namespaces to watch. Empty: all of them, with a ClusterRole. Otherwise: a Role in each.
watchNamespaces: []

# With watchNamespaces: a ClusterRole on KafkaTopics, and to read the watched Namespaces. Without it, deleting one can
# hang on its topics, and does not revoke its users.
finishNamespaceDeletion: true

# Regular expressions for the node labels that a cluster may have copied to its pods. Each must match a whole key.
# With [] the operator gets no right to read nodes, and `zoneAwareness` is refused.
exposedNodeLabels:
  - topology.kubernetes.io/.*

# Whether to watch nodes, so that pods leave one that Karpenter or the cluster autoscaler is removing, and failing pods
# leave a cordoned one. Unset: only if exposedNodeLabels already lets the operator read nodes.
watchNodes: null

# Whether to answer `kubectl quorate plan`. The operator then gets the right to create and patch clusters and
# overrides, which it uses only for dry runs.
answerPreviews: true

# The most clusters that take a change of an OperandOverride at once, after the first is back.
maxRollingClusters: 3

# Seconds between looks at a cluster that is at rest.
resyncSeconds: 30

# A filter in the syntax of RUST_LOG.
logLevel: info
# text or json.
logFormat: text

# More variables for the operator, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []

monitoring:
  # The namespaces whose pods may scrape the operator and every cluster, such as Prometheus'.
  namespaces: []
  # These two need the Prometheus operator's resource types.
  podMonitors: false
  alerts: false
  # A ConfigMap that Grafana's sidecar picks up.
  dashboard: false
  # On all three, for what selects them.
  labels: {}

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
