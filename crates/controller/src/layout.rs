//! Every name that Quorate gives to an object or a host. Names are stored with the cluster, so none may ever change.

use quorate_api::{ClusterLayout, Listener, Pool, history};
use quorate_planner::NodeId;

use crate::ports::kubernetes::Kind;

/// The names that belong to one resource.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub kind: Kind,
    pub namespace: &'a str,
    pub name: &'a str,
    /// Whose names they are. Only a Kafka cluster can have any but Quorate's.
    pub style: ClusterLayout,
}

/// The names that belong to one pool of nodes.
#[derive(Clone)]
pub struct PoolLayout {
    pub statefulset: String,
    /// Its pods are named `<pods>-<id>`. That is the StatefulSet's name, unless the pool has a `formerPool`.
    pub pods: String,
    /// The pool's name, if the pods of other pools may be named like its own.
    ambiguous_pool: Option<String>,
}

/// No resource's name has a dot, so a suffix with one cannot collide with another resource's objects.
const KEPT_TEMPLATE_SUFFIX: &str = ".kept-template";
const NODES_SUFFIX: &str = "-nodes";

impl Layout<'_> {
    /// The value of `app.kubernetes.io/name`.
    pub fn application(self) -> String {
        match self.kind {
            Kind::KafkaCluster => "kafka".into(),
            Kind::ZooKeeperEnsemble => "zookeeper".into(),
            Kind::StatefulApp => "app".into(),
            Kind::KafkaConnect => "connect".into(),
            other => other.to_string().to_lowercase(),
        }
    }

    /// Resources of two kinds may share a name, so every kind but Kafka puts its own in between.
    fn of_resource(self, purpose: &str) -> String {
        match self.kind {
            Kind::KafkaCluster => format!("{}-{purpose}", self.name),
            _ => format!("{}-{}-{purpose}", self.name, self.application()),
        }
    }

    /// A Kafka cluster's pools share one headless Service and one pair of PDBs. Other kinds name them after their pool.
    fn of_all_nodes(self, pool: &str) -> String {
        if self.kind == Kind::KafkaCluster { self.name.to_owned() } else { self.pool(pool).statefulset }
    }

    pub fn pool(self, pool: &str) -> PoolLayout {
        let ambiguous_pool = (self.style == ClusterLayout::Strimzi).then(|| pool.to_owned());
        PoolLayout { ambiguous_pool, ..PoolLayout::of_statefulset(format!("{}-{pool}", self.name)) }
    }

    /// Like [`Self::pool`], with the pods named after `name_in_pods`.
    pub fn pool_with_pods(self, pool: &str, name_in_pods: &str) -> PoolLayout {
        PoolLayout { pods: self.pool(name_in_pods).pods, ..self.pool(pool) }
    }

    pub fn kafka_pool(self, pool: &Pool) -> PoolLayout {
        self.pool_with_pods(&pool.name, pool.name_in_pods())
    }

    /// Both the ConfigMap and the Secret.
    pub fn accepted_spec(self) -> String {
        self.of_resource("accepted-spec")
    }

    pub fn internal_ca(self) -> String {
        self.of_resource("internal-ca")
    }

    pub fn clients_ca(self) -> String {
        match self.style {
            ClusterLayout::Quorate => self.of_resource("clients-ca"),
            // Strimzi's own Secret has the shorter name.
            ClusterLayout::Strimzi => self.of_resource("quorate-clients-ca"),
        }
    }

    /// The Secret that clients trust.
    pub fn ca_certificate(self) -> String {
        self.of_resource("ca-cert")
    }

    pub fn node_tls(self) -> String {
        self.of_resource("node-tls")
    }

    /// The Secret with which the operator logs in.
    pub fn operator_credentials(self) -> String {
        self.of_resource("operator")
    }

    /// The `KafkaUser` of a Connect cluster's workers, and its Secret.
    pub fn workers_user(self) -> String {
        self.of_resource("user")
    }

    /// The Secret with the values that a Connect cluster's connectors take from Secrets.
    pub fn connector_secrets(self) -> String {
        self.of_resource("secrets")
    }

    /// The Secret with a client certificate for Connect's REST port.
    pub fn console(self) -> String {
        self.of_resource("console")
    }

    /// The `KafkaTopic`s for the configs, offsets and states of a tenant's Connect cluster.
    pub fn storage_topics(self) -> [String; 3] {
        ["configs", "offsets", "status"].map(|purpose| self.of_resource(purpose))
    }

    /// The `KafkaUser` with which a mirror reads its source, and its Secret.
    pub fn mirror_user(self) -> String {
        format!("{}-mirror-user", self.name)
    }

    pub fn principals(self) -> String {
        self.of_resource("principals")
    }

    /// No pool's ConfigMap ends like this one, and the dot keeps it from those of a resource with a longer name.
    pub fn history(self) -> String {
        match self.kind {
            Kind::KafkaCluster => format!("{}{}", self.name, history::SUFFIX),
            _ => format!("{}.{}{}", self.name, self.application(), history::SUFFIX),
        }
    }

    /// The ConfigMap with the names that the certificates had under Strimzi.
    pub fn certificate_names(self) -> String {
        format!("{}.certificate-names", self.name)
    }

    pub fn replica_requests(self) -> String {
        format!("{}.replicas", self.name)
    }

    /// The PDB of the evictable pods, and that of the rest.
    pub fn pdbs(self, pool: &str) -> [String; 2] {
        let name = self.of_all_nodes(pool);
        [name.clone(), format!("{name}.rest")]
    }

    /// The headless Service that gives the pods their DNS names.
    pub fn nodes_service(self, pool: &str) -> String {
        match self.style {
            ClusterLayout::Quorate => self.of_all_nodes(pool) + NODES_SUFFIX,
            ClusterLayout::Strimzi => self.of_resource("kafka-brokers"),
        }
    }

    pub fn nodes_policy(self, pool: &str) -> String {
        let name = self.of_all_nodes(pool);
        if self.kind == Kind::StatefulApp { Self::policy_of(&name) } else { name }
    }

    /// It has a suffix, since users may have a NetworkPolicy of their own with the workload's name.
    pub fn policy_of(workload: &str) -> String {
        format!("{workload}.quorate")
    }

    pub fn controllers_service(self) -> String {
        self.of_resource("controllers")
    }

    pub fn bootstrap_service(self) -> String {
        match self.style {
            ClusterLayout::Quorate => self.of_resource("bootstrap"),
            ClusterLayout::Strimzi => self.of_resource("kafka-bootstrap"),
        }
    }

    /// The Service of one broker on an exposed listener, or with `None` the one to bootstrap from.
    pub fn listener_service(self, listener: &Listener, broker: Option<(&Pool, NodeId)>) -> String {
        self.style.listener_service(self.name, listener, broker)
    }

    /// The route that leads to that Service.
    pub fn listener_route(self, listener: &Listener, broker: Option<(&Pool, NodeId)>) -> String {
        self.style.listener_route(self.name, listener, broker)
    }

    /// A companion's Deployment and Service, and the admin server's tokens.
    pub fn companion(self, container: &str) -> String {
        self.of_resource(container)
    }

    pub fn companion_tls(self, container: &str) -> String {
        self.of_resource(&format!("{container}-tls"))
    }

    /// A Service's DNS name. The cluster's domain is left to the pod's search path, since it varies.
    pub fn host(self, service: &str) -> String {
        format!("{service}.{}.svc", self.namespace)
    }

    /// What follows a pod's name in its DNS name.
    pub fn domain(self, pool: &str) -> String {
        self.host(&self.nodes_service(pool))
    }

    /// The same for all the pools of a Kafka cluster.
    pub fn kafka_nodes_service(self) -> String {
        self.nodes_service("")
    }

    pub fn kafka_policy(self) -> String {
        self.nodes_policy("")
    }

    pub fn kafka_domain(self) -> String {
        self.host(&self.kafka_nodes_service())
    }

    pub fn bootstrap_host(self) -> String {
        self.host(&self.bootstrap_service())
    }

    /// Not for a Kafka pool, whose pods may be named after another.
    pub fn pod_host(self, pool: &str, id: NodeId) -> String {
        format!("{}.{}", self.pool(pool).pod(id), self.domain(pool))
    }

    /// The namespace and the name of the resource of this kind that has this domain.
    pub fn owner_of_domain<'d>(self, pool: &str, domain: &'d str) -> Option<(&'d str, &'d str)> {
        let (service, namespace) = domain.strip_suffix(".svc")?.split_once('.')?;
        Some((namespace, service.strip_suffix(&Layout { name: "", ..self }.nodes_service(pool))?))
    }
}

impl PoolLayout {
    pub fn of_statefulset(name: String) -> Self {
        Self { pods: name.clone(), statefulset: name, ambiguous_pool: None }
    }

    /// Whether the StatefulSet can create the pods, which it always names after itself.
    pub fn names_its_pods(&self) -> bool {
        self.pods == self.statefulset
    }

    /// Whether a pod or a PVC that is named like one of the pool's, and is labelled with this pool, is another pool's.
    pub fn is_of_another_pool(&self, label: Option<&String>) -> bool {
        self.ambiguous_pool.as_ref().zip(label).is_some_and(|(own, label)| own != label)
    }

    pub fn pod(&self, id: NodeId) -> String {
        format!("{}-{id}", self.pods)
    }

    pub fn node_of_pod(&self, pod: &str) -> Option<NodeId> {
        pod.strip_prefix(&self.pods)?.strip_prefix('-')?.parse().ok()
    }

    pub fn pvc(&self, volume: &str, id: NodeId) -> String {
        format!("{volume}-{}", self.pod(id))
    }

    pub fn node_of_pvc(&self, volume: &str, pvc: &str) -> Option<NodeId> {
        self.node_of_pod(pvc.strip_prefix(volume)?.strip_prefix('-')?)
    }

    /// The ConfigMap that changes under running nodes.
    pub fn live_config(&self) -> String {
        format!("{}-live", self.statefulset)
    }

    /// The immutable ConfigMap of one revision, and its Secret.
    pub fn fixed_config(&self, content_hash: &str) -> String {
        format!("{}-{content_hash}", self.statefulset)
    }

    pub fn kept_template(&self) -> String {
        format!("{}{KEPT_TEMPLATE_SUFFIX}", self.statefulset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(kind: Kind) -> Layout<'static> {
        Layout { kind, namespace: "ns", name: "a", style: ClusterLayout::Quorate }
    }

    #[test]
    fn a_cluster_that_was_strimzis_keeps_its_hosts_and_takes_none_of_its_other_names() {
        let layout = Layout { style: ClusterLayout::Strimzi, ..layout(Kind::KafkaCluster) };
        let [evictable, rest] = layout.pdbs("p");
        assert_eq!(
            [layout.kafka_domain(), layout.bootstrap_service(), evictable, rest].join(" "),
            "a-kafka-brokers.ns.svc a-kafka-bootstrap a a.rest"
        );
        assert_eq!(layout.owner_of_domain("p", &layout.domain("p")), Some(("ns", "a")));

        let (main, beyond_gap) = (layout.pool("p"), layout.pool_with_pods("p-6", "p"));
        assert_eq!([beyond_gap.pvc("data-0", 6), beyond_gap.live_config()], ["data-0-a-p-6", "a-p-6-live"]);
        assert_eq!([main.names_its_pods(), beyond_gap.names_its_pods()], [true, false]);
        let label = "p-6".to_owned();
        assert_eq!([&main, &beyond_gap].map(|pool| pool.is_of_another_pool(Some(&label))), [true, false]);
    }

    #[test]
    fn names_are_those_that_clusters_have_stored() {
        let names = |kind, pool| {
            let layout = layout(kind);
            let [evictable, rest] = layout.pdbs(pool);
            [layout.accepted_spec(), evictable, rest, layout.nodes_policy(pool), layout.pod_host(pool, 1)].join(" ")
        };
        assert_eq!(names(Kind::KafkaCluster, "p"), "a-accepted-spec a a.rest a a-p-1.a-nodes.ns.svc");
        assert_eq!(
            names(Kind::ZooKeeperEnsemble, "zookeeper"),
            "a-zookeeper-accepted-spec a-zookeeper a-zookeeper.rest a-zookeeper a-zookeeper-1.a-zookeeper-nodes.ns.svc"
        );
        assert_eq!(
            names(Kind::StatefulApp, "solr"),
            "a-app-accepted-spec a-solr a-solr.rest a-solr.quorate a-solr-1.a-solr-nodes.ns.svc"
        );
    }

    #[test]
    fn resources_that_share_a_name_share_no_history() {
        let names = [Kind::KafkaCluster, Kind::ZooKeeperEnsemble, Kind::StatefulApp].map(|kind| layout(kind).history());
        assert_eq!(names, ["a.history", "a.zookeeper.history", "a.app.history"]);
    }

    #[test]
    fn a_name_leads_back_to_its_node_and_its_resource() {
        let pool = layout(Kind::KafkaCluster).pool("p");
        assert_eq!(pool.node_of_pvc("data", &pool.pvc("data", 12)), Some(12));
        assert_eq!(["a-p-2-1", "a-pp-1", "a-p"].map(|pod| pool.node_of_pod(pod)), [None; 3]);
        for kind in [Kind::KafkaCluster, Kind::ZooKeeperEnsemble] {
            assert_eq!(layout(kind).owner_of_domain("p", &layout(kind).domain("p")), Some(("ns", "a")));
        }
    }
}
