//! The labels and annotations that make Strimzi's pods and PVCs those of a `KafkaCluster`.
//!
//! The plugin writes them in a takeover, and the operator reads them as it reads those that it has written itself.

use std::collections::BTreeMap;

use quorate_kafka_config::Release;

use crate::{ClusterLayout, KafkaClusterSpec, Pool, Role, keys};

/// What to add to an object's metadata. All of it must go in one write.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NodeMarks {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl NodeMarks {
    /// On a pod: its server enforces ACLs.
    pub const AUTHORIZER: &str = "quorate.dev/authorizer";
    /// On the PVC of a first volume: the release whose metadata format the cluster has.
    pub const METADATA_VERSION: &str = "quorate.dev/metadata-version";
    /// On the PVC of a further volume: the class that the spec asked for.
    pub const CLASS: &str = "quorate.dev/class";
    /// The label with which a StatefulSet names each of its pods.
    pub const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";

    /// For each node's pod, by its name. The spec must describe the cluster as it runs.
    ///
    /// They name no revision, so each pod is due for a restart. Nor do they name a version or TLS listeners, so it
    /// gets no live setting and no certificate to reload.
    pub fn of_pods(cluster: &str, spec: &KafkaClusterSpec) -> BTreeMap<String, Self> {
        let mut all = BTreeMap::new();
        for pool in &spec.pools {
            for id in pool.node_ids() {
                let name = pool.pod_name(cluster, id);
                let marks = Self::of_pod(cluster, spec, pool).label(Self::POD_NAME, &name);
                all.insert(name, marks);
            }
        }
        all
    }

    /// For each node's PVCs, by their names. `metadata_version` may be written as Kafka does, such as `4.3-IV0`.
    pub fn of_pvcs(
        cluster: &str,
        spec: &KafkaClusterSpec,
        cluster_id: &str,
        metadata_version: &str,
    ) -> BTreeMap<String, Self> {
        let mut all = BTreeMap::new();
        for pool in &spec.pools {
            let unused = Self::of_pool(cluster, pool).annotate(ClusterLayout::ANNOTATION, &spec.layout().to_string());
            for id in pool.node_ids() {
                let pod = pool.pod_name(cluster, id);
                let used =
                    unused.clone().annotate(keys::CLUSTER_ID, cluster_id).annotate(keys::NODE_ID, &id.to_string());
                // A format from before Kafka 4 is left out, and the operator then asks Kafka.
                let first = match metadata_version.parse::<Release>() {
                    Ok(release) => used.clone().annotate(Self::METADATA_VERSION, &release.to_string()),
                    Err(_) => used.clone(),
                };
                all.insert(format!("{}-{pod}", pool.storage.first_volume()), first);

                // A controller keeps nothing on its further volumes.
                let further = if pool.has(Role::Broker) { &used } else { &unused };
                for volume in &pool.storage.volumes {
                    let marks = further.clone().annotate(Self::CLASS, volume.class.as_deref().unwrap_or_default());
                    all.insert(format!("{}-{pod}", volume.name), marks);
                }
            }
        }
        all
    }

    fn of_pool(cluster: &str, pool: &Pool) -> Self {
        Self::default().label(keys::KIND, "KafkaCluster").label(keys::CLUSTER, cluster).label(keys::POOL, &pool.name)
    }

    fn of_pod(cluster: &str, spec: &KafkaClusterSpec, pool: &Pool) -> Self {
        let mut marks = Self::of_pool(cluster, pool).label(keys::NODE, "true");
        for role in &pool.roles {
            marks = marks.label(if *role == Role::Broker { keys::BROKER } else { keys::CONTROLLER }, "true");
        }
        // Without it, the operator would start brokers that allow everything until it had stored the ACLs.
        if spec.authorization.is_some() {
            marks = marks.annotate(Self::AUTHORIZER, "true");
        }
        let mut further = Vec::from_iter(pool.storage.volumes.iter().map(|volume| volume.name.as_str()));
        further.sort_unstable();
        if !further.is_empty() {
            marks = marks.annotate(keys::VOLUMES, &further.join(","));
        }
        marks
    }

    fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.to_owned(), value.to_owned());
        self
    }

    fn annotate(mut self, key: &str, value: &str) -> Self {
        self.annotations.insert(key.to_owned(), value.to_owned());
        self
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Controller 3 and broker 6, each with two volumes. The broker is beyond a gap in the pool `brk`.
    fn spec() -> KafkaClusterSpec {
        let storage = json!({"name": "data-1", "size": "1Gi", "volumes": [{"name": "data-0", "size": "1Gi"}]});
        let pools = json!([
            {"name": "ctl", "roles": ["controller"], "replicas": 1, "firstNodeId": 3, "storage": storage},
            {"name": "brk-6", "formerPool": "brk", "roles": ["broker"], "replicas": 1, "firstNodeId": 6, "storage": storage},
        ]);
        let listeners = json!([{"name": "scram", "port": 9093}]);
        let spec = json!({"version": "4.3.1", "layout": "Strimzi", "pools": pools, "listeners": listeners, "authorization": {}});
        serde_json::from_value(spec).unwrap()
    }

    #[test]
    fn a_pod_says_what_it_runs_and_has_no_revision() {
        let pods = NodeMarks::of_pods("c", &spec());
        assert_eq!(Vec::from_iter(pods.keys()), ["c-brk-6", "c-ctl-3"]);
        let labels = json!({
            "quorate.dev/kind": "KafkaCluster", "quorate.dev/cluster": "c", "quorate.dev/pool": "brk-6",
            "quorate.dev/node": "true", "quorate.dev/broker": "true", "statefulset.kubernetes.io/pod-name": "c-brk-6",
        });
        let annotations = json!({"quorate.dev/authorizer": "true", "quorate.dev/volumes": "data-0"});
        assert_eq!(json!([pods["c-brk-6"].labels, pods["c-brk-6"].annotations]), json!([labels, annotations]));
        assert_eq!(pods["c-ctl-3"].labels[keys::CONTROLLER], "true");
    }

    #[test]
    fn each_pvc_with_data_names_its_cluster_and_its_node() {
        let pvcs = NodeMarks::of_pvcs("c", &spec(), "id", "4.2-IV1");
        let keys = [keys::CLUSTER_ID, keys::NODE_ID, NodeMarks::METADATA_VERSION, NodeMarks::CLASS];
        for (name, expected) in [
            ("data-1-c-brk-6", [Some("id"), Some("6"), Some("4.2"), None]),
            ("data-0-c-brk-6", [Some("id"), Some("6"), None, Some("")]),
            ("data-1-c-ctl-3", [Some("id"), Some("3"), Some("4.2"), None]),
            ("data-0-c-ctl-3", [None, None, None, Some("")]),
        ] {
            let annotations = &pvcs[name].annotations;
            assert_eq!(keys.map(|key| annotations.get(key).map(String::as_str)), expected, "{name}");
            assert_eq!(annotations[ClusterLayout::ANNOTATION], "Strimzi");
        }
        assert_eq!(pvcs.len(), 4);
    }
}
