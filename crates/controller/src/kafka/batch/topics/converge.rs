//! Bringing a slice of topics to their specs, with one request for each kind of change.

use quorate_api::{KafkaTopicSpec, StatusReason, TopicFacts};
use quorate_clients::kafka::{Growth, NewTopic, TopicShape, TopicSize};
use quorate_kafka_config::{Catalog, Settings, spelling};
use tokio::sync::OnceCell;

use super::{Copies, Topic, adoption, rules};
use crate::conditions::{Standing, notice};
use crate::kafka::batch::BatchChange;
use crate::kafka::batch::cluster::{Cluster, failure, unavailable};
use crate::kafka::batch::member::Report;
use crate::world::{Endpoint, World};

/// The controller refuses a whole request that comes to more than 10,000 records.
const MOST_RECORDS: usize = 5000;

/// A topic whose spec is valid, and how far the pass has got with it.
pub(super) struct Work<'a> {
    pub topic: &'a Topic,
    spec: &'a KafkaTopicSpec,
    config: Settings,
    /// `None` while it does not exist.
    size: Option<TopicSize>,
    copies: Option<Copies>,
    /// The number of replicas that it is to have, if any is called for.
    replicas: Option<usize>,
    /// Whether Kafka has `config`.
    configured: bool,
    failure: Option<Standing>,
}

impl<'a> Work<'a> {
    pub fn new(
        topic: &'a Topic,
        spec: &'a KafkaTopicSpec,
        config: Settings,
        size: Option<TopicSize>,
        copies: Option<Copies>,
        default_replicas: Option<usize>,
    ) -> Self {
        // Without a number of its own, it grows with the cluster, and never loses a replica.
        let replicas = match spec.replicas {
            Some(replicas) => usize::try_from(replicas).ok(),
            None => default_replicas.filter(|default| copies.is_some_and(|copies| copies.most <= *default)),
        };
        let mut work = Self { topic, spec, config, size, copies, replicas, configured: false, failure: None };
        work.configured =
            work.config.is_empty() && topic.status.facts.config_keys.is_empty() && !work.needs_confirmation();
        work
    }

    /// Whether it is about to take over a topic that it did not create, with no person's word for it.
    fn needs_confirmation(&self) -> bool {
        !self.topic.adopts
            && self.size.is_some_and(|size| self.topic.status.facts.topic_id != Some(size.id.to_string()))
    }

    fn name(&self) -> String {
        self.topic.name().to_owned()
    }

    /// At most how many it adds to the metadata log in one request.
    fn records(&self, default_partitions: usize) -> usize {
        let partitions = match (self.spec.partitions, self.size) {
            (Some(wanted), size) => (wanted - size.map_or(0, |size| size.partitions)).unsigned_abs() as usize,
            (None, size) => size.map_or(default_partitions, |_| 0),
        };
        1 + partitions + self.config.len() + self.topic.status.facts.config_keys.len()
    }

    /// The number of replicas that the cluster's pass is to give the topic, if it has another or they are still copying.
    pub fn request(&self) -> Option<(String, usize)> {
        let (wanted, copies) = (self.replicas?, self.copies?);
        let is_changing = self.topic.status.facts.replicas.is_some_and(|had| usize::try_from(had) != Ok(wanted));
        let is_due = copies.fewest != wanted || copies.most != wanted || is_changing && copies.fewest_in_sync < wanted;
        (is_due && self.configured && self.failure.is_none()).then(|| (self.name(), wanted))
    }

    pub fn report(self) -> Report<TopicFacts> {
        let moving = self.request().map(|(_, replicas)| {
            let message = format!(
                "its partitions are being moved to {replicas} replicas; the cluster's status says how far that is"
            );
            Standing::Reconciling(notice(StatusReason::MovingReplicas, message))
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
                .unwrap_or_else(|| Standing::Ready(notice(StatusReason::InForce, "the topic is as specified"))),
            facts,
        )
    }
}

pub(super) struct Converger<'a> {
    pub world: &'a World,
    pub cluster: &'a Cluster,
    pub broker: &'a Endpoint,
    pub catalog: &'static Catalog,
}

impl Converger<'_> {
    pub async fn run(&self, mut works: &mut [Work<'_>]) {
        let spec = &self.cluster.intent.spec;
        let defaults = spec.pools.iter().map(|pool| &pool.config).chain([&spec.config]);
        let defaults =
            defaults.filter_map(|config| spelling::integer(&spelling::flattened(config.get("num.partitions")?)?));
        let default_partitions = defaults.max().and_then(|most| most.try_into().ok()).unwrap_or(1);
        while !works.is_empty() {
            let mut records = 0;
            let fitting = works.iter().take_while(|work| {
                records += work.records(default_partitions);
                records <= MOST_RECORDS
            });
            let length = fitting.count().max(1);
            let (slice, rest) = works.split_at_mut(length);
            self.configure(slice).await;
            self.grow(slice).await;
            self.create(slice).await;
            works = rest;
        }
    }

    async fn configure(&self, works: &mut [Work<'_>]) {
        let works: Vec<_> = works.iter_mut().filter(|work| work.size.is_some() && !work.configured).collect();
        if works.is_empty() {
            return;
        }
        let keys = |work: &Work<'_>| work.config.keys().chain(&work.topic.status.facts.config_keys).cloned().collect();
        let asked: Vec<_> = works.iter().map(|work| (work.name(), keys(work))).collect();
        let described = self.world.batches.topic_configs(self.broker, &asked).await;
        let described = described.unwrap_or_else(|error| vec![Err(error); asked.len()]);

        let (mut changes, mut changing, with_records) = (Vec::new(), Vec::new(), OnceCell::new());
        for (work, found) in works.into_iter().zip(described) {
            let found = match found {
                Ok(found) => found,
                Err(error) => {
                    work.failure = Some(Standing::Reconciling(unavailable(error)));
                    continue;
                }
            };
            let drift = rules::drift(&work.config, &work.topic.status.facts.config_keys, &found.own, self.catalog);
            let harms =
                adoption::harms(&drift, &found, work.size.map(|size| size.partitions).zip(work.spec.partitions));
            let may_lose = work.needs_confirmation() && !harms.is_empty() && {
                let topics = with_records.get_or_init(|| adoption::topics_with_records(self.world, self.cluster)).await;
                topics.as_ref().is_none_or(|topics| topics.contains(work.topic.name()))
            };
            if may_lose {
                work.failure = Some(adoption::unconfirmed(&harms));
            } else if drift.is_empty() {
                work.configured = true;
            } else {
                changes.push((work.name(), drift));
                changing.push(work);
            }
        }
        let results = self.cluster.send(self.world, self.broker, BatchChange::ConfigureTopics(changes)).await;
        for (work, result) in changing.into_iter().zip(results) {
            work.configured = result.is_ok();
            work.failure = result.err().map(|error| failure("take spec.config", &error));
        }
    }

    /// It cannot be taken back, so it comes after all that could be refused.
    async fn grow(&self, works: &mut [Work<'_>]) {
        let (growing, changes): (Vec<_>, Vec<_>) = (works.iter_mut())
            .filter_map(|work| {
                let (total, size) = work.spec.partitions.zip(work.size)?;
                let growth = Growth { name: work.name(), total, placed: None };
                (work.configured && total > size.partitions).then_some(((work, total), growth))
            })
            .unzip();
        let results = self.cluster.send(self.world, self.broker, BatchChange::GrowTopics(changes)).await;
        for ((work, partitions), result) in growing.into_iter().zip(results) {
            match result {
                Ok(_) => work.size = work.size.map(|size| TopicSize { partitions, ..size }),
                Err(error) => work.failure = Some(failure("add partitions", &error)),
            }
        }
    }

    async fn create(&self, works: &mut [Work<'_>]) {
        let missing: Vec<_> = works.iter_mut().filter(|work| work.size.is_none()).collect();
        let new = missing.iter().map(|work| {
            let replicas = work.spec.replicas.map(|replicas| replicas.try_into().unwrap_or(i16::MAX));
            let shape = TopicShape::Sized { partitions: work.spec.partitions, replicas };
            NewTopic { name: work.name(), shape, config: work.config.clone() }
        });
        let results = self.cluster.send(self.world, self.broker, BatchChange::CreateTopics(new.collect())).await;
        for (work, result) in missing.into_iter().zip(results) {
            match result {
                Ok(size) => (work.size, work.configured) = (size, true),
                // The broker has yet to hear of it.
                Err(error) if error.refusal() == Some(quorate_clients::kafka::ResponseError::TopicAlreadyExists) => {
                    work.failure = Some(Standing::Reconciling(unavailable("its broker does not list the topic yet")));
                }
                Err(error) => work.failure = Some(failure("create the topic", &error)),
            }
        }
    }
}
