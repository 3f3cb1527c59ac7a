//! The label and annotation keys that users rely on.

pub const PREFIX: &str = "quorate.dev/";
/// Quorate sets these on a Secret, and `secretLabels` cannot replace them.
pub const NAMING_LABELS: [&str; 2] = ["app.kubernetes.io/name", "app.kubernetes.io/instance"];

pub const KIND: &str = "quorate.dev/kind";
pub const CLUSTER: &str = "quorate.dev/cluster";
pub const POOL: &str = "quorate.dev/pool";
/// Labels on a pod, each with the value `true`: it is a node, and has this role in Kafka.
pub const NODE: &str = "quorate.dev/node";
pub const CONTROLLER: &str = "quorate.dev/controller";
pub const BROKER: &str = "quorate.dev/broker";
/// A label on a pod that is not a node: the name of its container, such as `exporter`.
pub const COMPANION: &str = "quorate.dev/companion";

/// On a cluster, a pod, a connector or a mirror: one safe restart for each new value.
pub const RESTART: &str = "quorate.dev/restart";
/// On a pod: restart it now, with no safety check.
pub const FORCE_RESTART: &str = "quorate.dev/force-restart";
/// On a pod: give it a new, empty volume, once other nodes have all the data on the old one.
pub const REPLACE: &str = "quorate.dev/replace";
/// On a pod: the same for only these comma-separated volumes. It keeps the others.
pub const REPLACE_VOLUMES: &str = "quorate.dev/replace-volumes";
/// On a Kafka cluster: spread its replicas evenly, once for each new value.
pub const REBALANCE: &str = "quorate.dev/rebalance";
/// On a cluster: replace the CA of the ports between its nodes, once for each new value.
pub const REPLACE_CA: &str = "quorate.dev/replace-ca";
/// The same for the CA of its listeners and users.
pub const REPLACE_CLIENTS_CA: &str = "quorate.dev/replace-clients-ca";
/// On the pod of a ZooKeeper member or a broker: let it start on its empty disk, although writes may be lost.
pub const RECOVER: &str = "quorate.dev/recover";
/// On the PVC of a NiFi node that is not connected: give up the queues on it, so that the node can be removed or
/// replaced.
pub const DISCARD_DATA: &str = "quorate.dev/discard-data";
/// On a cluster: comma-separated node labels to copy onto its pods.
pub const DOWNWARD_NODE_LABELS: &str = "quorate.dev/downward-node-labels";

/// On a Kafka cluster that was taken over from Strimzi, with any value: give it back.
pub const TAKEOVER_REVERT: &str = "quorate.dev/takeover-revert";
/// With the former, `true`: do so although the dynamic settings that Quorate has changed cannot be put back.
pub const TAKEOVER_LEAVE_SETTINGS: &str = "quorate.dev/takeover-leave-settings";
/// On such a cluster, `true`: end the way back. The operator copies it to the PVCs.
pub const TAKEOVER_FINISHED: &str = "quorate.dev/takeover-finished";
/// With the former, `true`: make its quorum dynamic. The operator puts it on the PVCs once the quorum is.
pub const DYNAMIC_QUORUM: &str = "quorate.dev/dynamic-quorum";

/// On a `KafkaTopic`: adopt a topic that has records, although the spec would delete some or change their keys'
/// partitions. On a connector or a mirror of another namespace: replace a connector that has no resource.
pub const ADOPT: &str = "quorate.dev/adopt";
/// On a connector or a mirror: what `kubectl quorate offsets` asks for.
pub const OFFSETS: &str = "quorate.dev/offsets";

/// On a broker's pod: the finalizer that keeps it from coming back until its volume has been checked and deleted.
pub const REPLACE_VOLUME: &str = "quorate.dev/replace-volume";
/// On a topic with `whenDeleted: Delete`: the finalizer that holds it until its data has gone.
pub const DELETE_TOPIC: &str = "quorate.dev/delete-topic";
/// On a connector or a mirror: the finalizer that holds it until Connect has deleted its connectors.
pub const DELETE_CONNECTOR: &str = "quorate.dev/delete-connector";

/// On a pod: the hash of everything about it that only a restart can change.
pub const REVISION: &str = "quorate.dev/revision";
/// On a broker's pod: the comma-separated volumes that it mounts besides `data`.
pub const VOLUMES: &str = "quorate.dev/volumes";
/// On a PVC: the cluster and the node whose data it holds.
pub const CLUSTER_ID: &str = "quorate.dev/cluster-id";
pub const NODE_ID: &str = "quorate.dev/node-id";
/// On a PVC: its node has left the cluster, or its volume has been removed, and the cluster needs nothing on it.
pub const RETIRED: &str = "quorate.dev/retired";
/// A label on a pod: it has caught up, and the cluster could spare it.
pub const EVICTABLE: &str = "quorate.dev/evictable";
