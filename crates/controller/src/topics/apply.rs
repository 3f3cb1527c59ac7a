//! Brings a batch of topics to their specs: observe, diff, and then one request for each kind of change.

use quorate_clients::kafka::{ConfigChanges, Growth, NewTopic, TopicConfig, TopicSize};
use quorate_kafka_config::{Catalog, tiered};
use tokio::sync::OnceCell;

use crate::conditions::Phase;
use crate::dependents::cluster::{Cluster, failure, unavailable};
use crate::effects::direct::send_batch;
use crate::ports::kafka::{Endpoint, KafkaError};
use crate::ports::kafka_batches::BatchChange;
use crate::topics::adoption;
use crate::topics::diff::{FoundTopic, TopicChange, diff};
use crate::topics::work::Work;
use crate::world::World;

/// The KRaft controller refuses a whole request that would write more than 10,000 metadata records.
const MOST_RECORDS: usize = 5000;

/// How many of the topics fit in one request. At least one.
pub fn batch_length(works: &[Work<'_>], default_partitions: usize) -> usize {
    let mut records = 0;
    let fitting = works.iter().take_while(|work| {
        records += work.records(default_partitions);
        records <= MOST_RECORDS
    });
    fitting.count().max(1)
}

pub struct Converger<'a> {
    pub world: &'a World,
    pub cluster: &'a Cluster,
    pub broker: &'a Endpoint,
    pub catalog: &'static Catalog,
}

impl Converger<'_> {
    pub async fn run(&self, mut works: &mut [Work<'_>]) {
        let default_partitions = self.cluster.default_partitions();
        while !works.is_empty() {
            let length = batch_length(works, default_partitions);
            let (slice, rest) = works.split_at_mut(length);
            let found = self.observe(slice).await;
            let changes =
                slice.iter().zip(found).map(|(work, found)| Ok(diff(&work.wanted(), found?.as_ref(), self.catalog)));
            let changes = Vec::from_iter(changes);
            self.apply(slice, changes).await;
            works = rest;
        }
    }

    /// For each topic, `None` if it does not exist.
    async fn observe(&self, works: &[Work<'_>]) -> Vec<Result<Option<FoundTopic>, KafkaError>> {
        let io = &self.world.reader;
        let is_asked = |work: &Work<'_>| work.size.is_some() && !work.configured;
        let keys = |work: &Work<'_>| {
            let own = work.config.keys().chain(&work.topic.status.facts.config_keys).cloned();
            // An adoption must know whether the topic can have records that no broker's volume has.
            own.chain([tiered::TOPIC_ENABLE.to_owned()]).collect()
        };
        let asked = Vec::from_iter(works.iter().filter(|work| is_asked(work)).map(|work| (work.name(), keys(work))));
        let configs =
            if asked.is_empty() { Ok(Vec::new()) } else { io.batches.topic_configs(self.broker, &asked).await };
        let mut configs = configs.unwrap_or_else(|error| vec![Err(error); asked.len()]).into_iter();

        // Finding the topics with records takes a request to every broker, so it is done only if an adoption depends on
        // it.
        let with_records = OnceCell::new();
        let mut all = Vec::new();
        for work in works {
            let config = if is_asked(work) {
                configs.next().unwrap_or(Err(KafkaError::Closed))
            } else {
                Ok(TopicConfig::default())
            };
            let mut found = config.map(|config| {
                work.size.map(|size| FoundTopic { partitions: size.partitions, config, may_have_records: true })
            });
            if let Ok(Some(found)) = &mut found
                && matches!(diff(&work.wanted(), Some(found), self.catalog), TopicChange::Unconfirmed(_))
            {
                let topics = with_records.get_or_init(|| adoption::topics_with_records(io, self.cluster)).await;
                found.may_have_records = topics.as_ref().is_none_or(|topics| topics.contains(work.topic.name()));
            }
            all.push(found);
        }
        all
    }

    async fn apply(&self, works: &mut [Work<'_>], changes: Vec<Result<TopicChange, KafkaError>>) {
        let (mut configuring, mut growing, mut creating) = (Vec::new(), Vec::new(), Vec::new());
        for (index, change) in changes.into_iter().enumerate() {
            match change {
                Err(error) => works[index].failure = Some(Phase::Reconciling(unavailable(error))),
                Ok(TopicChange::Unconfirmed(harms)) => works[index].failure = Some(adoption::unconfirmed(&harms)),
                Ok(TopicChange::Create) => creating.push(index),
                Ok(TopicChange::Update { config, partitions }) => {
                    works[index].configured = config.is_empty();
                    configuring.extend((!config.is_empty()).then_some((index, config)));
                    growing.extend(partitions.map(|total| (index, total)));
                }
            }
        }
        self.configure(works, configuring).await;
        // Adding partitions cannot be taken back, so it is done only for a topic whose settings Kafka has taken.
        growing.retain(|(index, _)| works[*index].configured);
        self.grow(works, growing).await;
        self.create(works, creating).await;
    }

    async fn configure(&self, works: &mut [Work<'_>], changes: Vec<(usize, ConfigChanges)>) {
        let named = changes.iter().map(|(index, config)| (works[*index].name(), config.clone())).collect();
        let results = send_batch(self.world, self.broker, BatchChange::ConfigureTopics(named)).await;
        for ((index, _), result) in changes.into_iter().zip(results) {
            works[index].configured = result.is_ok();
            works[index].failure = result.err().map(|error| failure("apply spec.config", &error));
        }
    }

    async fn grow(&self, works: &mut [Work<'_>], totals: Vec<(usize, i32)>) {
        let named = totals.iter().map(|&(index, total)| Growth { name: works[index].name(), total, placed: None });
        let results = send_batch(self.world, self.broker, BatchChange::GrowTopics(named.collect())).await;
        for ((index, partitions), result) in totals.into_iter().zip(results) {
            let work = &mut works[index];
            match result {
                Ok(_) => work.size = work.size.map(|size| TopicSize { partitions, ..size }),
                Err(error) => work.failure = Some(failure("add partitions", &error)),
            }
        }
    }

    async fn create(&self, works: &mut [Work<'_>], missing: Vec<usize>) {
        let new = missing.iter().map(|index| &works[*index]);
        let new = new.map(|work| NewTopic { name: work.name(), shape: work.shape, config: work.config.clone() });
        let results = send_batch(self.world, self.broker, BatchChange::CreateTopics(new.collect())).await;
        for (index, result) in missing.into_iter().zip(results) {
            let work = &mut works[index];
            match result {
                Ok(size) => (work.size, work.configured) = (size, true),
                // The controller has the topic, but the broker that was asked has not applied that metadata yet.
                Err(error) if error.refusal() == Some(quorate_clients::kafka::ResponseError::TopicAlreadyExists) => {
                    work.failure =
                        Some(Phase::Reconciling(unavailable("the topic exists, but the brokers do not list it yet")));
                }
                Err(error) => work.failure = Some(failure("create the topic", &error)),
            }
        }
    }
}
