# A value that is left blank, as null or "", means its default. A key that the chart does not have is refused.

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

# The registry for a server's image that names none, such as registry.example.com/hub.
dockerHubMirror: ""

# Whether the platform assigns each pod's user and group at admission. Unset: only on OpenShift.
platformAssignsUsers: null

# Replicas of the operator. One is the leader, and the others stand by.
replicas: 1

# The namespaces to watch. Empty: all of them, with a ClusterRole. Otherwise: a Role in each.
watchNamespaces: []

# With watchNamespaces: a ClusterRole to list and patch topics, connectors and mirrors, and to get KafkaConnects and
# the watched Namespaces. Without it, deleting a namespace can hang on finalizers, and does not revoke its users.
finishNamespaceDeletion: true

# Regular expressions for the node labels that a cluster may have copied to its pods. Each must match a whole key.
# With [] the operator gets no right to read nodes, and `zoneAwareness` is refused.
exposedNodeLabels:
  - topology.kubernetes.io/.*

# Whether to watch nodes, so that pods leave one that Karpenter or the cluster autoscaler is removing, and failing pods
# leave a cordoned one. Unset: only if exposedNodeLabels already lets the operator read nodes.
watchNodes: null

# The kinds of route that the operator gets the rights to write, for a listener's `expose.type`. Their CRDs need not
# exist. A listener of another kind is refused.
routeKinds: [TLSRoute, Ingress, Route]

# Whether to answer `kubectl quorate plan`. The operator then gets the right to create and patch
# Quorate's own resources, which it uses for dry runs.
answerPreviews: true

# The most clusters that take a change of an OperandOverride at once, after the first is back.
maxRollingClusters: 3

# Seconds between reconciles of a cluster in which nothing is changing.
resyncSeconds: 30

# A filter in the syntax of RUST_LOG, such as debug or off.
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
  # Labels on the PodMonitors, the PrometheusRule and the dashboard's ConfigMap, for whatever selects them.
  labels: {}

crds:
  # The CRDs upgrade with the chart and survive its removal. Turn this off for all but one release in a Kubernetes cluster.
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
