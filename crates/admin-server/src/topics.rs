//! `/topics`.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::{Json, http::StatusCode};
use quorate_clients::kafka::{AlterMode, Connection, TopicLayout, TopicShape};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use utoipa::ToSchema;

use crate::error::{Code, Result};
use crate::names::{TopicName, is_internal};
use crate::paging::{Page, Paging};
use crate::{Server, lookup};

/// So that a typo cannot make the controller create millions of partitions.
const MOST_PARTITIONS: i32 = 10_000;
/// Brokers learn of a change a moment after the controller has accepted it.
const UNTIL_VISIBLE: Duration = Duration::from_secs(3);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopicSummary {
    name: String,
    internal: bool,
    partitions: usize,
    replication_factor: usize,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Topic {
    name: String,
    internal: bool,
    partitions: Vec<Partition>,
    /// Set on the topic.
    config: BTreeMap<String, String>,
    /// From the cluster, or Kafka's defaults.
    inherited_config: BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Partition {
    partition: i32,
    leader: Option<i32>,
    replicas: Vec<i32>,
    in_sync: Vec<i32>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewTopic {
    name: TopicName,
    /// The cluster's default if left out.
    #[schema(minimum = 1, maximum = 10000)]
    partitions: Option<i32>,
    /// The cluster's default if left out.
    #[schema(minimum = 1)]
    replication_factor: Option<i16>,
    #[serde(default)]
    config: BTreeMap<String, String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TopicChange {
    /// The new total, which cannot be lower.
    #[schema(minimum = 1, maximum = 10000)]
    partitions: Option<i32>,
    /// Null removes a key. Keys that are left out stay as they are.
    #[serde(default)]
    config: BTreeMap<String, Option<String>>,
}

/// List topics.
#[utoipa::path(get, path = "/topics", params(Paging), responses((status = OK, body = Page<TopicSummary>)))]
pub async fn list_topics(
    State(server): State<Server>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TopicSummary>>> {
    let client = server.kafka.client();
    let topics = client.any_broker().await?.list_topics().await?.into_iter().map(|topic| TopicSummary {
        internal: is_internal(&topic.name),
        partitions: topic.partitions.len(),
        replication_factor: topic.partitions.first().map_or(0, |partition| partition.replicas.len()),
        name: topic.name,
    });
    Ok(Json(paging.page(topics, |topic| &topic.name)?))
}

/// Create a topic.
#[utoipa::path(post, path = "/topics", responses((status = CREATED, body = Topic)))]
pub async fn create_topic(
    State(server): State<Server>,
    Json(new): Json<NewTopic>,
) -> Result<(StatusCode, Json<Topic>)> {
    let name = new.name.to_change()?;
    check_partitions(new.partitions)?;
    if new.replication_factor.is_some_and(|replicas| replicas < 1) {
        return Err(Code::Invalid.with("replicationFactor is below 1; leave it out for the cluster's default"));
    }
    let client = server.kafka.client();
    let mut broker = client.any_broker().await?;
    let shape = TopicShape::Sized { partitions: new.partitions, replicas: new.replication_factor };
    broker.create_topic(name, shape, &new.config).await?;
    let created = settled(&mut broker, &new.name, |topic| topic.is_some()).await?;
    Ok((StatusCode::CREATED, Json(created.ok_or_else(crate::error::timed_out)?)))
}

/// Describe a topic.
#[utoipa::path(get, path = "/topics/{name}", params(("name" = String, Path)), responses((status = OK, body = Topic)))]
pub async fn describe_topic(State(server): State<Server>, Path(name): Path<TopicName>) -> Result<Json<Topic>> {
    let client = server.kafka.client();
    let mut broker = client.any_broker().await?;
    Ok(Json(describe(&mut broker, &name).await?))
}

/// Add partitions, and set or remove settings.
#[utoipa::path(patch, path = "/topics/{name}", params(("name" = String, Path)), responses((status = OK, body = Topic)))]
pub async fn change_topic(
    State(server): State<Server>,
    Path(name): Path<TopicName>,
    Json(change): Json<TopicChange>,
) -> Result<Json<Topic>> {
    let topic = name.to_change()?;
    check_partitions(change.partitions)?;
    let client = server.kafka.client();
    let mut broker = client.any_broker().await?;
    let current = existing_topic(&mut broker, &name).await?.partitions.len();
    let wanted = change.partitions.map_or(current, |total| total.unsigned_abs() as usize);
    if wanted < current {
        return Err(Code::Invalid.with(format!("Kafka cannot remove partitions; give {current} or more")));
    }
    // Partitions cannot be taken back, so a bad setting must be found before they are added.
    if !change.config.is_empty() {
        broker.alter_topic_config(topic, &change.config, AlterMode::ValidateOnly).await?;
    }
    if let Some(total) = change.partitions.filter(|_| wanted > current) {
        broker.grow_topic(topic, total, None).await?;
    }
    if !change.config.is_empty() {
        broker.alter_topic_config(topic, &change.config, AlterMode::Apply).await?;
    }
    let shows_change = |topic: &Topic| {
        topic.partitions.len() >= wanted
            && change.config.iter().all(|(key, value)| topic.config.get(key) == value.as_ref())
    };
    let changed = settled(&mut broker, &name, |topic| topic.is_none_or(shows_change)).await?;
    changed.map(Json).ok_or_else(|| Code::NotFound.with("the topic was deleted meanwhile"))
}

/// Delete a topic and its records.
#[utoipa::path(delete, path = "/topics/{name}", params(("name" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete_topic(State(server): State<Server>, Path(name): Path<TopicName>) -> Result<StatusCode> {
    let topic = name.to_change()?;
    let client = server.kafka.client();
    let mut broker = client.any_broker().await?;
    existing_topic(&mut broker, &name).await?;
    broker.delete_topic(topic).await?;
    settled(&mut broker, &name, |topic| topic.is_none()).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn check_partitions(count: Option<i32>) -> Result<()> {
    if count.is_some_and(|count| !(1..=MOST_PARTITIONS).contains(&count)) {
        return Err(Code::Invalid.with(format!("partitions is out of range; give 1 to {MOST_PARTITIONS}")));
    }
    Ok(())
}

async fn existing_topic(broker: &mut Connection, name: &TopicName) -> Result<TopicLayout> {
    broker.describe_topic(name.as_str()).await?.ok_or_else(|| lookup::no_such_topic(name))
}

async fn describe(broker: &mut Connection, name: &TopicName) -> Result<Topic> {
    let layout = existing_topic(broker, name).await?;
    let config = broker.describe_topic_config(name.as_str()).await?;
    let partitions = layout.partitions.into_iter().map(|partition| Partition {
        partition: partition.index,
        leader: partition.leader,
        replicas: partition.replicas,
        in_sync: partition.in_sync,
    });
    Ok(Topic {
        internal: is_internal(&layout.name),
        name: layout.name,
        partitions: partitions.collect(),
        config: config.own,
        inherited_config: config.inherited,
    })
}

/// The topic once it is as `expected`, or as it is when the time is up.
async fn settled(
    broker: &mut Connection,
    name: &TopicName,
    expected: impl Fn(Option<&Topic>) -> bool,
) -> Result<Option<Topic>> {
    let started = Instant::now();
    loop {
        let topic = match describe(broker, name).await {
            Err(error) if error.code == Code::NotFound => None,
            outcome => Some(outcome?),
        };
        if expected(topic.as_ref()) || started.elapsed() > UNTIL_VISIBLE {
            return Ok(topic);
        }
        sleep(BETWEEN_LOOKS).await;
    }
}
