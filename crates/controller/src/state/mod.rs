//! Everything that Quorate stores, with its format and what happens when it cannot be read.
//!
//! Every later release must read all of this, so no key is renamed, and a format only gains fields. `cargo xtask crds` writes
//! the tables in `docs/architecture.md` from this list.

mod record;

use std::num::NonZeroU32;

use quorate_api::{history, keys};
use quorate_node_spec::{annotation, file};

use self::record::Unreadable::{Absent, FromCopy, Rewritten, Stalls};
use self::record::{Place, Record, places};

/// Kafka reveals only the iterations of a SCRAM password. Its own tools use 4096, so one more shows that Quorate set
/// it.
pub(crate) const SCRAM_ITERATIONS: NonZeroU32 = NonZeroU32::new(4097).unwrap();

/// The values of the label [`FIXED_CONFIG`].
pub(crate) const WITH_SECRET: &str = "with-secret";
pub(crate) const WITHOUT_SECRET: &str = "plain";

places! {
    "A cluster's status" {
        [] "roll", "`RollStatus`", "The wave under way, the restarts that the history is still to get, the timers of probation and of lagging or unresponsive nodes, and the last restart token", Stalls;
        [] "founders", "List of id and PVC uid", "The nodes that bootstrap a new cluster, until it has a leader", Stalls;
        [] "voters", "List of ids", "The last known voters", Stalls;
        [] "clusterId, metadataVersion", "Text", "Kafka's identity and the format of its metadata. A lost status takes them from the PVCs", Stalls;
        [] "rebalance", "`RebalanceStatus`", "The batch of reassignments or of moves between volumes under way, its throttle, and the last rebalance token", Stalls;
        [] "hasTopics, awaitsAcls, enforcesAcls, formed", "Boolean", "What was last seen of the servers, for when they do not answer", Stalls;
        [] "identity", "`ConnectIdentity`", "The group and the three topics of Connect's workers, which no other resource may have. The accepted spec has a copy", Stalls;
        [] "tasksIdleSince, stuckConnectors, unloadableConnectors", "Time, and lists of names", "Which connectors a restart of workers waits for, and which had failed before a change", Stalls;
        [] "takeover", "`TakeoverStatus`", "How far a takeover from Strimzi has got, and the dynamic settings that a revert puts back", Stalls;
        [] "overrides", "List", "How far each override has got", Stalls;
    }
    "A topic's or a user's status" {
        [] "topicId, configKeys, replicas", "`TopicFacts`", "The topic that the resource holds, and the keys that it has set", Absent("The topic is adopted again, with the checks of an adoption");
        [] "secretName, secretRevision, passwordRevision", "`UserFacts`", "The user's Secret, and hashes of what it and Kafka were last given", Rewritten;
    }
    "A connector or a mirror" {
        [] "status.connectors", "List of `ConnectorStatus`", "The connectors that the resource holds, the ACLs of their running configs, and the attempts that back-offs count", Absent("They are adopted again. One whose spec is refused loses its ACLs");
        [] "status.restartToken", "Text", "The last value of `quorate.dev/restart` that was acted on", Absent("The annotation restarts it once more");
        [] keys::DELETE_CONNECTOR, "Finalizer", "The resource has created or adopted a connector, which goes with it", Rewritten;
        [] keys::OFFSETS, "`OffsetsRequest`", "What the plugin asks, until it has read `status.offsets`", Absent("It is not answered");
    }
    "A mirror's status" {
        [] "groups", "List of names", "The groups that have been found to read its topics, and so have ACLs", Absent("They are found again, and have no ACLs until then");
        [] "loopFreeGeneration", "Number", "The last generation that was `Ready`", Absent("The mirror is checked for a loop again");
    }
    "Every child" {
        [] keys::KIND, "Label", "The kind of its resource", Absent("An object without an owner reference counts as someone else's, and the spec is refused");
        [] keys::CLUSTER, "Label", "The name of its resource", Absent("As for `quorate.dev/kind`");
        [] keys::POOL, "Label", "Its pool, if it has one", Rewritten;
        [APPLIED_HASH] "quorate.dev/applied", "Hash", "What was last applied. Comparing fields would miss one that is no longer wanted", Rewritten;
        [LISTENER_LABEL] "quorate.dev/listener", "Label", "On a Service or a route: the exposed listener that it belongs to", Rewritten;
        [ROUTES_ANNOTATION] "quorate.dev/routes", "Comma-separated kinds", "On a Service: the kinds of route that may lead to it. No other kind is read", Absent("Routes of a kind that the spec has dropped stay until the cluster is deleted");
    }
    "Pod" {
        [NODE_LABEL] keys::NODE, "Label", "The pod is a node, not a companion", Absent("No PDB or NetworkPolicy selects the pod");
        [CONTROLLER_LABEL] keys::CONTROLLER, "Label", "The node is a Kafka controller", Absent("The controllers' Service leaves it out");
        [BROKER_LABEL] keys::BROKER, "Label", "The node is a Kafka broker", Absent("The bootstrap Service leaves it out");
        [COMPANION_LABEL] keys::COMPANION, "Label", "Which companion the pod is", Absent("Its Deployment replaces it");
        [ZOOKEEPER_CLIENT_LABEL] "zookeeper.quorate.dev/", "Label, ending in a hash", "The app uses that ensemble, whose NetworkPolicy lets it in", Rewritten;
        [] keys::EVICTABLE, "Label", "The node is ready, and the cluster can spare it", Absent("It cannot be evicted");
        [EVICTION_ROUND] "quorate.dev/eviction-round", "Hash", "Also on the PDB. It changes with the set of evictable pods, so that an earlier write cannot land late", Rewritten;
        [] keys::REVISION, "Hash", "Everything about the pod that only a restart can change", Absent("The pod is outdated, and restarts");
        [REVISION_PARTS] "quorate.dev/revision-parts", "JSON map of hashes", "The revision, part by part, so that a restart can name its cause", Absent("Every part counts as changed");
        [FIXED_CONFIG] "quorate.dev/fixed-config", "Name", "The pod's immutable ConfigMap. As a label on that, whether it has a Secret", Absent("The pod is not resized in place");
        [APPLIED_METADATA] "quorate.dev/applied-metadata", "JSON", "Also on PVCs and users' Secrets. The labels and annotations that it was last given", Rewritten;
        [RESIZING] "quorate.dev/resizing", "Time", "When an in-place resize began. The pod's resources may not be those of its revision. Any other value is replaced by the time", Absent("A revert does not reach the pod");
        [VERSION_ANNOTATION] "quorate.dev/version", "Version", "The Kafka version that the pod's settings were validated for", Absent("The node gets no live change");
        [PORTS_ANNOTATION] "quorate.dev/ports", "Comma-separated numbers", "The ports that its server listens on", Absent("A port that has left the spec closes at once");
        [TLS_ANNOTATION] "quorate.dev/tls-listeners", "JSON list", "A broker's TLS listeners", Absent("Its certificates are not reloaded");
        [AUTHORIZER_ANNOTATION] quorate_api::NodeMarks::AUTHORIZER, "`true`", "Its server enforces ACLs", Absent("Users get no new credentials");
        [CERTIFICATE_ANNOTATION] "quorate.dev/certificate", "Hash; the key ends in a listener", "Changing it makes the kubelet refresh the pod's Secrets at once", Rewritten;
        [LOG_LEVELS_ANNOTATION] "quorate.dev/log-levels", "Hash", "Changing it makes the kubelet refresh a worker's log levels at once", Absent("They are refreshed within a minute or two");
        [CONNECTOR_SECRETS_ANNOTATION] "quorate.dev/connector-secrets", "Hash", "Changing it makes the kubelet refresh the connectors' secret values at once", Absent("They are refreshed within a minute or two");
        [] annotation::PERMIT, "JSON", "The launcher may format an empty volume", Absent("Nothing is formatted");
        [] annotation::NODE_LABELS, "JSON map", "The labels of its Kubernetes node", Rewritten;
        [] annotation::ADDRESSES, "JSON map", "What a broker advertises on each exposed listener", Rewritten;
        [] annotation::ADDRESSES_FOR, "Uid", "The pod that those addresses are for, so that a restored copy does not use them", Rewritten;
        [] keys::VOLUMES, "Comma-separated names", "The further volumes that a broker mounts", Absent("It counts as mounting only its first volume");
        [SOLE_REPLICAS] "quorate.dev/sole-replicas", "Hash", "The partitions with one replica that were seen on the volumes which a replacement keeps", Absent("Each such partition counts as being on a volume that is replaced");
        [] keys::REPLACE_VOLUME, "Finalizer", "The broker stays down until its volume has been checked and deleted", Absent("It starts on its old volume");
    }
    "StatefulSet" {
        [KEPT_TEMPLATE] "quorate.dev/kept-template", "JSON pod template", "The last proven template, to return to after a trial", FromCopy("`<pool>.kept-template`");
        [PROVEN_REVISIONS] "quorate.dev/proven-revisions", "Comma-separated hashes", "The revisions that have passed their probation", FromCopy("`<pool>.kept-template`, or else from the pods");
        [FORMER_POOL] "quorate.dev/former-pool", "Name", "The pool's `formerPool`. The StatefulSet then has no replicas, and the operator creates its pods", Absent("The spec is refused until the StatefulSet is deleted with `--cascade=orphan`");
        [NODE_COUNT] "quorate.dev/replicas", "Number", "With `formerPool`: the number of pods", Rewritten;
        [RESTARTED_AT] "quorate.dev/restarted-at-generation", "Number", "The resource's generation at the last restart. Changing it makes a delayed write of an earlier template fail its precondition", Rewritten;
    }
    "PersistentVolumeClaim" {
        [] keys::NODE_ID, "Number", "A server has been seen running on the volume", Absent("The volume is checked like a new one");
        [] keys::CLUSTER_ID, "Text", "The Kafka cluster whose data it holds", FromCopy("the status, or the other PVCs");
        [METADATA_VERSION] quorate_api::NodeMarks::METADATA_VERSION, "Release", "The format of that cluster's metadata", FromCopy("the status, or the other PVCs");
        [] quorate_api::ClusterLayout::ANNOTATION, "`Strimzi`", "The cluster keeps Strimzi's names and directories", FromCopy("the other PVCs");
        [ZOOKEEPER_VOTERS] "quorate.dev/voters", "JSON pair", "The version of the ensemble's membership, and its voters", FromCopy("the status, or the other PVCs");
        [] keys::RETIRED, "`true`", "Its node has left or its volume has been removed, and the cluster needs nothing on it", Absent("The PVC is kept");
        [OFFLOADED] "quorate.dev/offloaded", "Pod uid and restart count", "The NiFi process that was seen offloaded", Absent("A node that NiFi does not list counts as holding data");
        [VOLUME_CLASS] quorate_api::NodeMarks::CLASS, "Name, or empty for the default", "On the PVC of a further volume: the class that the spec asked for", Absent("It counts as being of the class that the spec asks for");
        [WRONG_CLASS] "quorate.dev/wrong-class", "`true`", "It was made for an earlier storage class and never bound, so it is replaced", Absent("The PVC is kept");
        [REASSIGNMENTS] "quorate.dev/moves", "JSON list", "On one PVC: a copy of the batch of reassignments, so that its throttles can be lifted", FromCopy("the status");
        [] keys::TAKEOVER_FINISHED, "`true`", "On the controllers' PVCs: the cluster cannot be given back to Strimzi", FromCopy("the status, or the other controllers' PVCs");
        [] keys::DYNAMIC_QUORUM, "`true`", "On the controllers' PVCs: the quorum that came from Strimzi is no longer static", FromCopy("the status, or the quorum itself");
        [DYNAMIC_CONFIG] "quorate.dev/dynamic-config", "JSON", "On the controllers' PVCs: the dynamic settings that Quorate has set, by node id", FromCopy("the other controllers' PVCs");
    }
    "ConfigMap and Secret `<name>-accepted-spec`" {
        [ACCEPTED_FILE] "accepted.json", "JSON", "The spec and the overrides in force. In the Secret, the values of `configFrom`, a worker's settings for its connection to Kafka, or the passwords of ZooKeeper's users and a salt for them", Absent("The resource's own spec is validated again. `Stalled` if an override's version is in doubt");
        [FORMER_POOLS_FILE] "former-pools.json", "JSON list", "Pools that have left the spec, until their nodes have left the cluster", Stalls;
    }
    "ConfigMap `<pool>-live`" {
        [] file::LIVE, "`LiveSpec`", "What a node reads at every start: validated live settings, peers and defaults", Rewritten;
        [] file::METRIC_RULES, "JSON", "The rules of `metrics.rulesFrom` as they were last accepted, which the JMX exporter reloads", FromCopy("the other pools' ConfigMaps, or the user's");
        [] quorate_node_spec::LEAVING_VOLUMES, "JSON list", "The volumes that have left the spec, which a launcher gives up once they have no partitions", Rewritten;
        [REMOVED_FILE] "removed.json", "JSON", "Live settings that have left the spec, and are being removed", FromCopy("`quorate.dev/dynamic-config`");
        [LIVE_ROLLOUT_FILE] "rollout.json", "JSON", "A live change that only its scout has so far, and that the cluster has grown", Absent("The change is tried again");
    }
    "ConfigMap `<pool>-<hash>`" {
        [] file::NODE, "`NodeSpec`", "What a node of one revision runs. Immutable", Absent("The pod is not resized in place");
    }
    "ConfigMap `<pool>.kept-template`" {
        [KEPT_TEMPLATE_FILE] "template.json", "JSON pod template", "A copy of the kept template", Rewritten;
        [PROVEN_REVISIONS_FILE] "proven-revisions", "Comma-separated hashes", "A copy of the proven revisions", Rewritten;
    }
    "ConfigMap `<name>-principals`" {
        [PRINCIPALS_FILE] "principals.json", "JSON map", "The principals that have been granted anything, and the resource that holds each", Stalls;
        [ACLS_STORED] "acls-stored", "`true`", "The users' ACLs have been stored since `authorization` was turned on", Rewritten;
    }
    "ConfigMap `<name>.history`, `<name>.zookeeper.history`, `<name>.app.history` or `<name>.connect.history`" {
        [] history::ENTRIES_FILE, "JSON, one entry on each line", "The latest changes and restarts", Absent("That line is dropped, and an entry says so");
        [] history::CURSOR_FILE, "JSON", "The accepted spec and the pods as the history last saw them", Absent("It goes on from what runs now, and an entry says so");
    }
    "ConfigMap `<name>.replicas`" {
        [REPLICA_REQUESTS_FILE] "replicas.json", "JSON map", "The topics that are to get another replication factor", Rewritten;
    }
    "ConfigMap `<name>.certificate-names`" {
        [CERTIFICATE_NAMES_FILE] "names", "One name on each line", "The hosts and addresses that Strimzi's certificates named, besides its pods and Services", Absent("Renewed certificates have only the names that follow from the spec");
    }
    "ConfigMap `<release>-rollouts`" {
        [ROLLOUTS_FILE] "rollouts.json", "JSON list", "The clusters that are taking a change of an override", Absent("Each change goes to one cluster first again");
    }
    "Secrets `<name>-internal-ca` and `<name>-clients-ca`" {
        [] file::CA, "PEM", "The CA", Stalls;
        [CA_KEY] "ca.key", "PEM", "Its key", Stalls;
        [CA_SALT] "salt", "Text", "What principals' names, ZooKeeper's password and hashes of secret settings derive from", Absent("All of those change");
        [PREVIOUS_CA] "previous.crt", "PEM", "During a replacement: the old CA", Absent("The replacement is over");
        [CROSS_SIGNED_CA] "cross-signed.crt", "PEM", "During a replacement: the new CA, signed by the old one", Absent("Certificates are issued again without it");
        [CA_SUCCESSION] "succession.json", "JSON", "A copy of the CA in `certificates.clientsCa` with its key, and the former CAs that are still trusted", Stalls;
        [CA_TOKEN] "token", "Hash", "The last token that asked for a replacement", Absent("A token on the resource replaces the CA once more");
        [PREVIOUS_CA_DISTRUSTED] "previous-distrusted", "Boolean", "The last replacement was asked for, so the old key may be in the wrong hands", Absent("Nodes trust the old CA until they restart");
    }
    "Secret `<name>-node-tls`, and those of users and companions" {
        [] file::CERTIFICATE, "PEM", "A certificate. Beside it are its key, and each listener's last good keystore", Rewritten;
        [STORES_CHECKSUM] "p12.checksum", "Hash", "Also in `<name>-ca-cert`. It covers the PKCS#12 stores, their passwords, and the PEM that they were made from", Rewritten;
        [ISSUED_CERTIFICATE] "user.checksum", "Hash", "With Strimzi's layout: the `user.crt` that Quorate has issued", Absent("The certificate counts as Strimzi's, and is kept until it is due");
        [] "password, token", "Text", "A generated password or token", Absent("A new one is generated");
    }
    "Secret `<name>-connect-secrets`" {
        [] "<hash>.<hash>", "Java properties", "`value` is a value of a connector's `configFrom`. The key is named after the connector and the value", Absent("It is copied again. Until then that connector's tasks cannot start, and the causes of its failures are withheld");
        [CONNECTOR_SECRETS_SALT] "salt", "Text", "What the values' hashes are salted with", Absent("Each connector that has `configFrom` restarts once");
        [CONNECTOR_SECRETS_INDEX] "index", "Hashes", "Which values there are. A worker is asked for it, to see which have reached it", Rewritten;
    }
    "Kafka" {
        [] "SCRAM iterations", "4097", "Quorate has set this password", Rewritten;
    }
    "An Elasticsearch or OpenSearch index" {
        [DELAYED_TIMEOUT] "index.unassigned.node_left.delayed_timeout", "`601s`", "Quorate has set this for a restart, and is to remove it. Any other value is the user's", Rewritten;
    }
}
