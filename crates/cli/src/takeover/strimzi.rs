//! A Strimzi cluster as it runs.

use anyhow::Result;
use quorate_api::KAFKA_CONTAINER;
use quorate_api::adoption::ca_secrets;
use quorate_kafka_config::Settings;
use serde_json::Value;

use super::kinds;
use super::object::{Object, named};
use super::scope::Scope;

pub const CLUSTER_LABEL: &str = "strimzi.io/cluster";
pub const KIND_LABEL: &str = "strimzi.io/kind";
/// Its value is `<cluster>-<component>`.
pub const NAME_LABEL: &str = "strimzi.io/name";
pub const PAUSE: &str = "strimzi.io/pause-reconciliation";
pub const PAUSED: &str = "ReconciliationPaused";
pub const MANAGED: &str = "strimzi.io/managed";
pub const TOPIC_OPERATOR: &str = "topicOperator";
pub const USER_OPERATOR: &str = "userOperator";

/// The namespaces of a `Kafka`'s topics and users.
pub struct Watched {
    pub topics: String,
    pub users: String,
}

impl Watched {
    /// `resource` is the `Kafka`. Once that has gone, any other resource of its namespace will do.
    pub fn of(resource: &Value) -> Self {
        let namespace = |operator: &str| {
            let watched = resource["spec"]["entityOperator"][operator]["watchedNamespace"].as_str();
            watched.filter(|name| !name.is_empty()).unwrap_or(resource.namespace()).to_owned()
        };
        Self { topics: namespace(TOPIC_OPERATOR), users: namespace(USER_OPERATOR) }
    }
}

pub fn has_operator(kafka: &Value, operator: &str) -> bool {
    !kafka["spec"]["entityOperator"][operator].is_null()
}

pub fn is_unmanaged(topic: &Value) -> bool {
    topic.annotation(MANAGED).is_some_and(|value| value.eq_ignore_ascii_case("false"))
}

pub fn secret_of_user(kafka: &Value, user: &str) -> String {
    format!("{}{user}", kafka["spec"]["entityOperator"][USER_OPERATOR]["secretPrefix"].text())
}

pub fn policy_name(cluster: &str) -> String {
    format!("{cluster}-network-policy-kafka")
}

pub fn kafka_container(pod: &Value) -> &Value {
    pod["spec"]["containers"].items().iter().find(|it| it["name"] == KAFKA_CONTAINER).unwrap_or(&Value::Null)
}

pub struct Node<'a> {
    pub id: i64,
    pub pool: &'a Value,
    pub pod: String,
}

impl Node<'_> {
    pub fn has(&self, role: &str) -> bool {
        self.pool["spec"]["roles"].items().iter().any(|own| own == role)
    }
}

pub fn nodes<'a>(cluster: &str, pools: &'a [Value]) -> Vec<Node<'a>> {
    let mut nodes = Vec::new();
    for pool in pools {
        let ids = pool["status"]["nodeIds"].items().iter().filter_map(Value::as_i64);
        nodes.extend(ids.map(|id| Node { id, pool, pod: format!("{cluster}-{}-{id}", pool.name()) }));
    }
    nodes
}

#[derive(Default)]
pub struct Strimzi {
    pub kafka: Value,
    pub pools: Vec<Value>,
    pub topics: Vec<Value>,
    pub users: Vec<Value>,
    pub rebalances: Vec<Value>,
    pub pod_sets: Vec<Value>,
    pub pods: Vec<Value>,
    pub pvcs: Vec<Value>,
    pub services: Vec<Value>,
    /// The nodes' own.
    pub config_maps: Vec<Value>,
    /// The user's ConfigMaps with log levels and metric rules.
    pub referenced: Vec<Value>,
    pub ca_secrets: Vec<Value>,
    pub users_secrets: Vec<Value>,
    /// Strimzi can be told to make none.
    pub network_policy: Option<Value>,
}

impl Strimzi {
    pub async fn read(scope: &Scope, kafka: Value) -> Result<Self> {
        let watched = Watched::of(&kafka);
        let (mut referenced, mut authorities) = (Vec::new(), Vec::new());
        for field in ["logging", "metricsConfig"] {
            if let Some(name) = kafka["spec"]["kafka"][field]["valueFrom"]["configMapKeyRef"]["name"].as_str() {
                referenced.extend(scope.objects(kinds::CONFIG_MAP).get(name).await?);
            }
        }
        for name in ca_secrets(&scope.name) {
            authorities.extend(scope.objects(kinds::SECRET).get(&name).await?);
        }
        Ok(Self {
            kafka,
            pools: scope.members(kinds::POOL, &scope.namespace).await?,
            topics: scope.members(kinds::STRIMZI_TOPIC, &watched.topics).await?,
            users: scope.members(kinds::STRIMZI_USER, &watched.users).await?,
            rebalances: scope.members(kinds::REBALANCE, &scope.namespace).await?,
            pod_sets: scope.strimzis(kinds::POD_SET).await?,
            pods: scope.strimzis(kinds::POD).await?,
            pvcs: scope.strimzis(kinds::PVC).await?,
            services: scope.strimzis(kinds::SERVICE).await?,
            config_maps: scope.strimzis(kinds::CONFIG_MAP).await?,
            referenced,
            ca_secrets: authorities,
            users_secrets: scope.users_secrets(&watched.users).await?,
            network_policy: scope.objects(kinds::NETWORK_POLICY).get(&policy_name(&scope.name)).await?,
        })
    }

    pub fn version(&self) -> &str {
        self.kafka["status"]["kafkaVersion"].text()
    }

    pub fn listeners(&self) -> &[Value] {
        self.kafka["spec"]["kafka"]["listeners"].items()
    }

    pub fn nodes(&self) -> Vec<Node<'_>> {
        nodes(self.kafka.name(), &self.pools)
    }

    /// Null if it is missing.
    pub fn pod(&self, node: &Node) -> &Value {
        named(&self.pods, &node.pod).unwrap_or(&Value::Null)
    }

    /// The names of the volumes that the node has Strimzi's PVCs for.
    pub fn volumes(&self, node: &Node) -> Vec<&str> {
        let claimed = self.pod(node)["spec"]["volumes"].items().iter().filter_map(|volume| {
            let (name, claim) = (volume["name"].text(), volume["persistentVolumeClaim"]["claimName"].text());
            (claim == format!("{name}-{}", node.pod)).then_some(name)
        });
        claimed.collect()
    }

    /// Its `server.config`. Empty if that is missing.
    pub fn settings(&self, node: &Node) -> Settings {
        let config_map = named(&self.config_maps, &node.pod).unwrap_or(&Value::Null);
        properties(config_map["data"]["server.config"].text())
    }
}

/// Strimzi writes each setting on one line, with `=` after the key.
fn properties(text: &str) -> Settings {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '!']));
    let pairs = lines.filter_map(|line| line.split_once('='));
    pairs.map(|(key, value)| (unescaped(key.trim()), unescaped(value.trim()))).collect()
}

fn unescaped(text: &str) -> String {
    Vec::from_iter(text.split(r"\\").map(|part| part.replace('\\', ""))).join(r"\")
}

#[test]
fn settings_are_read_as_kafka_reads_them() {
    let settings = properties("##########\r\n# a=comment\n\nsuper.users=User:CN=a\nrule = a\\:b\\\\d \r\nempty=\n");
    let found = Vec::from_iter(settings.iter().map(|(key, value)| format!("{key} {value}")));
    assert_eq!(found, ["empty ", r"rule a:b\d", "super.users User:CN=a"]);
}
