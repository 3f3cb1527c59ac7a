//! Converted topics and users, held against their converted cluster: what would the operator stall on?

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::collision_key;
use quorate_kafka_config::tiered;
use serde_json::{Value, json};

use super::fields::Severity::{Gap, Note};
use super::fields::{compact, scalar};
use super::{Input, Outcome};

pub fn fit(outcomes: &mut [Outcome], input: &Input) {
    let (mut clusters, mut by_cluster) = (Vec::new(), BTreeMap::<String, Vec<&mut Outcome>>::new());
    for outcome in outcomes {
        if outcome.is("KafkaCluster") {
            clusters.push(outcome);
        } else if let Some(cluster) = scalar(&outcome.spec()["cluster"]["name"]) {
            by_cluster.entry(cluster).or_default().push(outcome);
        }
    }
    for cluster in clusters {
        let Some(named) = by_cluster.get_mut(cluster.name()) else { continue };
        let own = Vec::from_iter(named.extract_if(.., |dependent| dependent.may_belong_to(cluster)));
        check_namespaces(cluster, &own);
        let (topics, mut users): (Vec<_>, Vec<_>) = own.into_iter().partition(|it| it.is("KafkaTopic"));
        check_topics(cluster, &topics);
        check_users(cluster, &users);
        add_authorizer(cluster, &mut users);
    }
    for stray in by_cluster.into_values().flatten() {
        if input.clusters.is_empty() {
            stray.report.add(Note, "topics and users are checked against their Kafka only if you give it too".into());
        } else if !input.has_cluster_of(stray.manifest) {
            stray.say(Gap, "the input has no Kafka of this name that watches its namespace: see strimzi.io/cluster");
        }
    }
}

impl Outcome<'_> {
    fn is(&self, kind: &str) -> bool {
        self.resource["kind"] == kind
    }

    fn name(&self) -> &str {
        self.resource["metadata"]["name"].as_str().unwrap_or_default()
    }

    fn namespace(&self) -> Option<&str> {
        self.resource["metadata"]["namespace"].as_str()
    }

    fn spec(&self) -> &Value {
        &self.resource["spec"]
    }

    fn list(&self, key: &str) -> &[Value] {
        self.spec()[key].as_array().map_or(&[], Vec::as_slice)
    }

    /// Where a topic or a user looks for its cluster.
    fn cluster_namespace(&self) -> Option<&str> {
        self.spec()["cluster"]["namespace"].as_str().or(self.namespace())
    }

    fn may_belong_to(&self, cluster: &Outcome) -> bool {
        self.cluster_namespace().zip(cluster.namespace()).is_none_or(|(wanted, own)| wanted == own)
    }

    /// How a user logs in.
    fn login(&self) -> Option<&str> {
        self.spec()["authentication"]["type"].as_str()
    }

    /// Whether the cluster has a listener with this authentication.
    fn takes(&self, login: Option<&str>) -> bool {
        self.list("listeners").iter().any(|listener| listener["authentication"]["type"].as_str() == login)
    }
}

fn check_namespaces(cluster: &Outcome, dependents: &[&mut Outcome]) {
    let wanted = BTreeSet::from_iter(dependents.iter().filter_map(|it| it.cluster_namespace()));
    if wanted.len() > 1 {
        let message = "has no namespace, and its topics and users look for it in several: give it one, or use -n";
        cluster.say(Gap, message);
    } else if let Some(namespace) = wanted.first().filter(|_| cluster.namespace().is_none()) {
        let namespace = namespace.escape_debug();
        cluster.say(Note, &format!("has no namespace, and its topics and users look for it in {namespace}"));
    }
    for dependent in dependents.iter().filter(|it| it.spec()["cluster"]["namespace"].is_string()) {
        if !cluster.list("allowedNamespaces").contains(&json!(dependent.namespace())) {
            dependent.say(Gap, "its cluster does not admit this namespace: see tenants and allowedNamespaces");
        }
    }
}

fn check_topics(cluster: &Outcome, topics: &[&mut Outcome]) {
    let is_broker = |pool: &&Value| pool["roles"].as_array().is_some_and(|roles| roles.contains(&json!("broker")));
    let brokers: i64 = cluster.list("pools").iter().filter(is_broker).filter_map(|it| it["replicas"].as_i64()).sum();
    let has_tiered_storage = cluster.spec().get("tieredStorage").is_some();
    let is_on = |value: &Value| scalar(value).is_some_and(|text| text.eq_ignore_ascii_case("true"));
    let mut names = BTreeSet::new();
    for topic in topics {
        if topic.spec()["replicas"].as_i64() > Some(brokers) {
            topic.say(Gap, &format!("spec.replicas: is more than the cluster's brokers: lower it to {brokers}"));
        }
        let is_tiered = is_on(&topic.spec()["config"][tiered::TOPIC_ENABLE]);
        if is_tiered && !has_tiered_storage && !is_on(&cluster.spec()["config"][tiered::ENABLE]) {
            topic.say(Gap, &format!("spec.config.{}: the cluster has no tieredStorage", tiered::TOPIC_ENABLE));
        }
        if !names.insert(collision_key(topic.spec()["topicName"].as_str().unwrap_or(topic.name()))) {
            topic.say(Gap, "an earlier KafkaTopic has its topic, or one that differs only in . and _: remove one");
        }
    }
}

fn check_users(cluster: &Outcome, users: &[&mut Outcome]) {
    let super_users = cluster.spec()["authorization"]["superUsers"].as_array().cloned().unwrap_or_default();
    for user in users {
        if let Some(login) = user.login().filter(|_| !cluster.takes(user.login())) {
            let cure = "add one, or remove the user";
            user.say(Gap, &format!("spec.authentication: its cluster has no listener with {login}: {cure}"));
        }
        let prefix = if user.login() == Some("MutualTls") { "CN=" } else { "" };
        let principal = format!("{prefix}{}", user.spec()["username"].as_str().unwrap_or(user.name()));
        if user.spec()["cluster"]["namespace"].is_string() && super_users.contains(&json!(principal)) {
            user.say(Gap, "is a super user, which Quorate takes only in the cluster's own namespace: move it there");
        }
    }
}

/// Quorate issues no certificate that it could not revoke, and no credentials under ACLs that are not enforced. So a
/// cluster that had no authorizer gets one if its users need it, and its clients keep the rights that they had.
fn add_authorizer(cluster: &mut Outcome, users: &mut [&mut Outcome]) {
    let has_certificates = cluster.takes(Some("MutualTls")) && users.iter().any(|it| it.login() == Some("MutualTls"));
    let has_acls = users.iter().any(|user| !user.list("acls").is_empty());
    if cluster.spec().get("authorization").is_some() || !(has_certificates || has_acls) {
        return;
    }
    let super_users = Vec::from_iter(cluster.takes(None).then_some("ANONYMOUS"));
    let authorization = compact(json!({"superUsers": super_users}));
    cluster.resource["spec"]["authorization"] = if authorization.is_null() { json!({}) } else { authorization };
    let message = "had no authorization, which users with certificates or ACLs now need. Anonymous clients, and the users \
                   here that had no ACLs, may still do everything. Any other user needs ACLs";
    cluster.say(Note, message);
    if cluster.spec()["certificates"].get("clientsCa").is_some() {
        cluster.say(Gap, "a certificate from your clients' CA now gives no rights without a KafkaUser that has ACLs");
    }
    for user in users {
        if user.list("acls").is_empty() {
            user.resource["spec"]["acls"] = every_right();
        } else {
            user.say(Note, "spec.authorization: its Kafka had no authorizer, and these ACLs are now enforced");
        }
    }
}

fn every_right() -> Value {
    json!([
        {"topic": "*", "operations": ["All"]},
        {"group": "*", "operations": ["All"]},
        {"transactionalId": "*", "operations": ["All"]},
        {"cluster": true, "operations": ["All"]},
    ])
}
