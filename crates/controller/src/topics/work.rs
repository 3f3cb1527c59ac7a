//! One topic whose spec is valid, and how far its reconcile has got.

use quorate_api::{KafkaTopicSpec, StatusReason, TopicFacts};
use quorate_clients::kafka::TopicSize;
use quorate_kafka_config::Settings;

use crate::conditions::{Phase, notice};
use crate::dependents::resource::Report;
use crate::topics::diff::WantedTopic;
use crate::topics::observe::ReplicaCounts;
use crate::topics::topic::Topic;

/// A topic whose spec is valid, and how far the pass has got with it.
pub struct Work<'a> {
    pub topic: &'a Topic,
    pub spec: &'a KafkaTopicSpec,
    pub config: Settings,
    /// `None` while it does not exist.
    pub size: Option<TopicSize>,
    pub replica_counts: Option<ReplicaCounts>,
    /// The number of replicas that it is to have, if any is called for.
    pub replicas: Option<usize>,
    /// Whether Kafka has `config`.
    pub configured: bool,
    pub failure: Option<Phase>,
}

impl<'a> Work<'a> {
    pub fn new(
        topic: &'a Topic,
        spec: &'a KafkaTopicSpec,
        config: Settings,
        size: Option<TopicSize>,
        replica_counts: Option<ReplicaCounts>,
        default_replicas: Option<usize>,
    ) -> Self {
        // Without a number of its own, it grows with the cluster, and never loses a replica.
        let replicas = match spec.replicas {
            Some(replicas) => usize::try_from(replicas).ok(),
            None => default_replicas
                .filter(|default| replica_counts.is_some_and(|replica_counts| replica_counts.most <= *default)),
        };
        let mut work = Self { topic, spec, config, size, replica_counts, replicas, configured: false, failure: None };
        work.configured =
            work.config.is_empty() && topic.status.facts.config_keys.is_empty() && !work.needs_confirmation();
        work
    }

    /// Whether it is about to take over a topic that it did not create, with no person's word for it.
    pub fn needs_confirmation(&self) -> bool {
        !self.topic.adopts
            && self.size.is_some_and(|size| self.topic.status.facts.topic_id != Some(size.id.to_string()))
    }

    pub fn wanted(&self) -> WantedTopic<'_> {
        WantedTopic {
            partitions: self.spec.partitions,
            config: &self.config,
            earlier_keys: &self.topic.status.facts.config_keys,
            needs_confirmation: self.needs_confirmation(),
        }
    }

    pub fn name(&self) -> String {
        self.topic.name().to_owned()
    }

    /// At most how many it adds to the metadata log in one request.
    pub fn records(&self, default_partitions: usize) -> usize {
        let partitions = match (self.spec.partitions, self.size) {
            (Some(wanted), size) => (wanted - size.map_or(0, |size| size.partitions)).unsigned_abs() as usize,
            (None, size) => size.map_or(default_partitions, |_| 0),
        };
        1 + partitions + self.config.len() + self.topic.status.facts.config_keys.len()
    }

    /// The number of replicas that the cluster's pass is to give the topic, if it has another or they are still copying.
    pub fn request(&self) -> Option<(String, usize)> {
        let (wanted, replica_counts) = (self.replicas?, self.replica_counts?);
        let is_changing = self.topic.status.facts.replicas.is_some_and(|had| usize::try_from(had) != Ok(wanted));
        let is_due = replica_counts.fewest != wanted
            || replica_counts.most != wanted
            || is_changing && replica_counts.fewest_in_sync < wanted;
        (is_due && self.configured && self.failure.is_none()).then(|| (self.name(), wanted))
    }

    pub fn report(self) -> Report<TopicFacts> {
        let moving = self.request().map(|(_, replicas)| {
            let message = format!(
                "its partitions are being reassigned to {replicas} replicas; the cluster's status says how far that is"
            );
            Phase::Reconciling(notice(StatusReason::MovingReplicas, message))
        });
        let mut facts = self.topic.status.facts.clone();
        // A topic is not adopted by a spec that Kafka refuses.
        if let Some(size) =
            self.size.filter(|_| self.configured && (self.failure.is_none() || facts.topic_id.is_some()))
        {
            facts = TopicFacts {
                topic_name: Some(self.name()),
                topic_id: Some(size.id.to_string()),
                partitions: Some(size.partitions),
                replicas: facts.replicas.filter(|_| moving.is_some()).or(Some(size.replicas)),
                config_keys: self.config.into_keys().collect(),
            };
        }
        Report::new(
            self.failure
                .or(moving)
                .unwrap_or_else(|| Phase::Ready(notice(StatusReason::InForce, "the topic is as specified"))),
            facts,
        )
    }
}
