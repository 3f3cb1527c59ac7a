//! Which resource holds which topic, and what it may ask for.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{KafkaTopicSpec, Problem, Role};
use quorate_clients::kafka::TopicSize;
use quorate_kafka_config::{Catalog, Settings};

use crate::conditions::Phase;
use crate::dependents::cluster::{Cluster, NamedCluster};
use crate::dependents::resource::refused;
use crate::topics::topic::Topic;

const MOST_ADDED: i32 = 10_000;

/// Kafka takes `.` and `_` for the same, as they are in the names of metrics.
fn folded(name: &str) -> String {
    name.replace('.', "_")
}

pub struct Holders<'a> {
    named: &'a NamedCluster<'a>,
    /// By folded name.
    holders: BTreeMap<String, &'a Topic>,
    /// The topics that a resource which is to stay asks for.
    wanted: BTreeSet<&'a str>,
    canarys: Option<String>,
    /// A namespace whose resources are missing from the above.
    unseen: Option<&'a str>,
}

impl<'a> Holders<'a> {
    /// The oldest gets a topic, and then keeps it. `topics` are oldest first.
    pub fn new(named: &'a NamedCluster<'a>, topics: &'a [Topic], unseen: Option<&'a str>) -> Self {
        let claimants = topics.iter().filter(|topic| {
            named.admitting(&topic.owner.namespace).is_ok() && (topic.deleted.is_none() || topic.has_finalizer())
        });
        let wanted = claimants.clone().filter(|topic| topic.deleted.is_none()).map(Topic::name).collect();
        let (holding, others): (Vec<_>, Vec<_>) = claimants.partition(|topic| topic.status.facts.topic_id.is_some());
        let mut holders = BTreeMap::new();
        for topic in holding.into_iter().chain(others) {
            holders.entry(folded(topic.name())).or_insert(topic);
        }
        Self { named, holders, wanted, unseen, canarys: named.cluster.as_ref().and_then(Cluster::canary_topic) }
    }

    /// Why another resource may hold or want a topic, although none that was listed does.
    pub fn doubt(&self) -> Option<String> {
        self.unseen.map(|namespace| {
            format!(
                "a KafkaTopic in the namespace {namespace} may name it, and the operator cannot list those: restore its \
                 RoleBinding there, or remove the namespace from the cluster's spec.allowedNamespaces"
            )
        })
    }

    pub fn is_wanted(&self, name: &str) -> bool {
        self.wanted.contains(name)
    }

    /// The cluster, if the topic is this resource's to manage.
    pub fn check(&self, topic: &Topic) -> Result<&'a Cluster, Phase> {
        let cluster = self.named.admitting(&topic.owner.namespace)?;
        let name = folded(topic.name());
        // The canary leaves a topic alone that was there before it.
        let is_canarys =
            topic.status.facts.topic_id.is_none() && self.canarys.as_deref().map(folded) == Some(name.clone());
        if name.starts_with("__") || is_canarys {
            let whose = if is_canarys { "the canary's" } else { "internal" };
            return Err(refused(Problem::new(
                "spec.topicName",
                format!("{} is {whose}: choose another", topic.name()),
            )));
        }
        match self.holders.get(&name).filter(|holder| holder.owner.uid != topic.owner.uid) {
            None => Ok(cluster),
            Some(holder) if holder.name() == topic.name() => Err(holder.holds("spec.topicName", holder.name())),
            Some(holder) => {
                Err(holder.holds("spec.topicName", &format!("{}, and to Kafka '.' and '_' collide", holder.name())))
            }
        }
    }
}

/// Gives the settings in their one spelling. `size` is that of the topic, if it exists.
pub fn validate(
    spec: &KafkaTopicSpec,
    size: Option<TopicSize>,
    is_held: bool,
    cluster: &Cluster,
    catalog: &Catalog,
) -> Result<Settings, Problem> {
    let pools = cluster.intent.spec.pools.iter().filter(|pool| pool.has(Role::Broker));
    let brokers: i32 = pools.map(|pool| pool.replicas).sum();
    if let Some(replicas) =
        spec.replicas.filter(|wanted| *wanted > brokers && size.is_none_or(|size| size.replicas != *wanted))
    {
        let message = format!("{replicas} is more than the cluster's {brokers} brokers: lower it, or add brokers");
        return Err(Problem::new("spec.replicas", message));
    }
    if let Some((_, TopicSize { replicas, .. })) =
        spec.replicas.zip(size).filter(|(wanted, size)| *wanted < size.replicas && !is_held)
    {
        let message = format!(
            "the topic has {replicas}, and none is dropped to adopt it: give {replicas} first, and then lower it"
        );
        return Err(Problem::new("spec.replicas", message));
    }
    if let Some((wanted, TopicSize { partitions, .. })) = spec.partitions.zip(size)
        && wanted < partitions
    {
        let message = format!("the topic has {partitions}, and Kafka cannot remove any: give {partitions} or more");
        return Err(Problem::new("spec.partitions", message));
    }
    if let Some(added) =
        spec.partitions.zip(size).map(|(wanted, size)| wanted - size.partitions).filter(|added| *added >= MOST_ADDED)
    {
        return Err(Problem::new(
            "spec.partitions",
            format!("adds {added}, and Kafka adds fewer than {MOST_ADDED} at once: lower it"),
        ));
    }
    catalog.normalize_topic(&spec.config).map_err(|refusal| Problem::new("spec.config", refusal.message))
}
