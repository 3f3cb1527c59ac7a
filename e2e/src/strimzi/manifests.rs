//! What a Strimzi user has in Git.

use serde_json::{Value, json};

use super::objects::Kind;
use super::{NAME, VERSION};
use crate::{TOPIC, proxy};

pub const SCRAM_USER: &str = "alice";
pub const TLS_USER: &str = "bob";
pub const GROUP: &str = "billing";
pub(super) const PARTITIONS: i32 = 12;
/// A setting of the spec that each broker also has as a dynamic one, as Strimzi leaves it after a live change.
pub const LIVE_SETTING: (&str, &str) = ("log.retention.ms", "259200000");
/// The first labels of the hosts that [`Manifests::combined`] has behind the Gateway.
pub const ROUTED_HOSTS: [&str; 4] = ["kafka", "kafka-0", "kafka-1", "kafka-2"];

#[derive(Clone)]
pub struct Manifests {
    pub kafka: Value,
    pub pools: Vec<Value>,
    pub topics: Vec<Value>,
    pub users: Vec<Value>,
}

impl Manifests {
    /// Controllers 10 to 12, and brokers 0, 1 and 3 with two volumes each, in racks.
    pub fn dedicated() -> Self {
        let mut kafka = kafka(&[
            listener("tls", 9093, "internal", "scram-sha-512"),
            listener("external", 9094, "loadbalancer", "scram-sha-512"),
            listener("mtls", 9095, "internal", "tls"),
            listener("nodes", 9096, "nodeport", "tls"),
        ]);
        kafka["spec"]["kafka"]["rack"] = json!({"topologyKey": "topology.kubernetes.io/zone"});
        let first = json!({"id": 0, "type": "persistent-claim", "size": "1Gi", "kraftMetadata": "shared"});
        let second = json!({"id": 1, "type": "persistent-claim", "size": "1Gi", "deleteClaim": true});
        let pools = vec![
            pool("brk", &["broker"], &[0, 1, 3], json!({"type": "jbod", "volumes": [first, second]})),
            pool("ctl", &["controller"], &[10, 11, 12], json!({"type": "jbod", "volumes": [first]})),
        ];
        Self::with_topics_and_users(kafka, pools)
    }

    /// Nodes 0 to 2 with both roles and one volume, under CAs of the user's own. One listener is behind a Gateway.
    pub fn combined(namespace: &str) -> Self {
        let mut routed = listener("routed", 9095, "tlsroute", "tls");
        routed["configuration"] = json!({
            "parentRefs": [{"name": proxy::GATEWAY}],
            "bootstrap": {"host": proxy::host("kafka", namespace)},
            "hostTemplate": proxy::host("kafka-{nodeId}", namespace),
            "advertisedPortTemplate": proxy::PORT.to_string(),
        });
        let mut kafka = kafka(&[listener("scram", 9093, "internal", "scram-sha-512"), routed]);
        for ca in ["clusterCa", "clientsCa"] {
            kafka["spec"][ca] = json!({"generateCertificateAuthority": false});
        }
        let storage = json!({"type": "persistent-claim", "size": "1Gi", "deleteClaim": true});
        Self::with_topics_and_users(kafka, vec![pool("node", &["controller", "broker"], &[0, 1, 2], storage)])
    }

    /// With an internal listener in place of the one that needs a Gateway.
    pub fn without_gateway(mut self) -> Self {
        if let Some(listeners) = self.kafka["spec"]["kafka"]["listeners"].as_array_mut() {
            listeners.retain(|listener| listener["type"] != "tlsroute");
            listeners.push(listener("mtls", 9095, "internal", "tls"));
        }
        self
    }

    /// With this Kafka in place of [`VERSION`].
    pub fn at_version(mut self, version: &str) -> Self {
        self.kafka["spec"]["kafka"]["version"] = json!(version);
        self
    }

    fn with_topics_and_users(kafka: Value, pools: Vec<Value>) -> Self {
        let topics = vec![
            member(TOPIC, json!({"partitions": PARTITIONS, "replicas": 3, "config": {"retention.ms": 86_400_000}})),
            member("audit", json!({"topicName": "Audit_v1", "partitions": 1, "replicas": 3})),
        ];
        let acls = json!([
            {"resource": {"type": "topic", "name": TOPIC}, "operations": ["Read", "Write", "Describe"]},
            {"resource": {"type": "group", "name": GROUP, "patternType": "prefix"}, "operations": ["Read"]},
        ]);
        let user = |name: &str, login: &str| {
            member(name, json!({"authentication": {"type": login}, "authorization": {"type": "simple", "acls": acls}}))
        };
        let mut with_quota = user(SCRAM_USER, "scram-sha-512");
        with_quota["spec"]["quotas"] = json!({"producerByteRate": 10_485_760});
        Self { kafka, pools, topics, users: vec![with_quota, user(TLS_USER, "tls")] }
    }

    /// The Kafka comes last, so that no reconcile sees it without its pools.
    pub(super) fn all(&self) -> Vec<(Kind, Value)> {
        let lists = [(Kind::POOL, &self.pools), (Kind::TOPIC, &self.topics), (Kind::USER, &self.users)];
        let members = lists.into_iter().flat_map(|(kind, list)| list.iter().map(move |it| (kind, it.clone())));
        members.chain([(Kind::KAFKA, self.kafka.clone())]).collect()
    }
}

fn kafka(listeners: &[Value]) -> Value {
    let (key, value) = LIVE_SETTING;
    let config = json!({
        "default.replication.factor": 3,
        "min.insync.replicas": 2,
        "offsets.topic.replication.factor": 3,
        "offsets.topic.num.partitions": 3,
        // Starting JVMs can starve a controller for two seconds.
        "controller.quorum.fetch.timeout.ms": 6000,
        key: value,
    });
    let authorization = json!({"type": "simple"});
    json!({
        "metadata": {"name": NAME},
        "spec": {
            "kafka": {"version": VERSION, "listeners": listeners, "authorization": authorization, "config": config},
            "entityOperator": {"topicOperator": {}, "userOperator": {}},
        },
    })
}

fn listener(name: &str, port: u16, kind: &str, login: &str) -> Value {
    json!({"name": name, "port": port, "type": kind, "tls": true, "authentication": {"type": login}})
}

fn member(name: &str, spec: Value) -> Value {
    json!({"metadata": {"name": name, "labels": {"strimzi.io/cluster": NAME}}, "spec": spec})
}

fn pool(name: &str, roles: &[&str], ids: &[i32], storage: Value) -> Value {
    let spread = json!({
        "maxSkew": 1,
        "topologyKey": "topology.kubernetes.io/zone",
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"strimzi.io/cluster": NAME, "strimzi.io/pool-name": name}},
    });
    let template = json!({"pod": {"topologySpreadConstraints": [spread]}});
    let mut pool =
        member(name, json!({"replicas": ids.len(), "roles": roles, "storage": storage, "template": template}));
    pool["metadata"]["annotations"] = json!({"strimzi.io/next-node-ids": format!("{ids:?}")});
    pool
}
