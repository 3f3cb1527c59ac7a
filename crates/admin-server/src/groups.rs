//! `/consumer-groups`.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::{Path, Query, State};
use axum::{Json, http::StatusCode};
use futures::future::try_join_all;
use quorate_clients::kafka::{self, Connection, LogPosition};
use quorate_companion::Kafka;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Code, Result};
use crate::names::{GroupId, TopicName};
use crate::paging::{Page, Paging};
use crate::{Server, cluster};

#[derive(Serialize, ToSchema)]
pub struct GroupSummary {
    id: String,
    state: String,
}

#[derive(Serialize, ToSchema)]
pub struct Group {
    id: String,
    state: String,
    members: Vec<Member>,
    /// Over all partitions. Null if that of any is unknown.
    lag: Option<i64>,
    /// The partitions that the group has committed an offset for.
    offsets: Vec<Position>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Member {
    id: String,
    client_id: String,
    host: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Position {
    topic: String,
    partition: i32,
    offset: i64,
    /// Null if the partition's leader did not answer.
    end_offset: Option<i64>,
    lag: Option<i64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reset {
    topic: TopicName,
    /// All of them if left out.
    partitions: Option<BTreeSet<i32>>,
    to: Target,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum Target {
    Earliest,
    Latest,
    Offset(i64),
    /// Milliseconds since the epoch. A partition with no record that late goes to its end.
    Timestamp(i64),
}

/// List consumer groups.
#[utoipa::path(get, path = "/consumer-groups", params(Paging), responses((status = OK, body = Page<GroupSummary>)))]
pub async fn list_groups(
    State(server): State<Server>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<GroupSummary>>> {
    let mut brokers = server.kafka.any_broker().await?.describe_brokers().await?;
    brokers.retain(|broker| !broker.fenced);
    let kafka = &server.kafka;
    let ask = |address| async move { kafka.connect(&address).await?.list_groups().await };
    let answers = try_join_all(brokers.into_iter().map(|broker| broker.address).map(ask)).await?;
    let groups: BTreeMap<_, _> = answers.into_iter().flatten().collect();
    Ok(Json(paging.page(groups.into_iter().map(|(id, state)| GroupSummary { id, state }), |group| &group.id)?))
}

/// Describe a consumer group, with its lag.
#[utoipa::path(
    get, path = "/consumer-groups/{id}", params(("id" = String, Path)), responses((status = OK, body = Group))
)]
pub async fn describe_group(State(server): State<Server>, Path(id): Path<GroupId>) -> Result<Json<Group>> {
    let mut broker = server.kafka.any_broker().await?;
    let (group, mut coordinator) = cluster::group(&server.kafka, &mut broker, &id).await?;
    Ok(Json(with_lag(&server.kafka, &mut coordinator, &id, group).await?))
}

/// Delete a consumer group that has no members.
#[utoipa::path(delete, path = "/consumer-groups/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete_group(State(server): State<Server>, Path(id): Path<GroupId>) -> Result<StatusCode> {
    let mut broker = server.kafka.any_broker().await?;
    let (group, mut coordinator) = cluster::group(&server.kafka, &mut broker, &id).await?;
    require_idle(&group)?;
    coordinator.delete_group(id.as_str()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Move the offsets of a consumer group that has no members.
#[utoipa::path(
    post, path = "/consumer-groups/{id}/reset-offsets", params(("id" = String, Path)),
    responses((status = OK, body = Group))
)]
pub async fn reset_offsets(
    State(server): State<Server>,
    Path(id): Path<GroupId>,
    Json(reset): Json<Reset>,
) -> Result<Json<Group>> {
    let kafka = &server.kafka;
    let mut broker = kafka.any_broker().await?;
    let (group, mut coordinator) = cluster::group(kafka, &mut broker, &id).await?;
    require_idle(&group)?;
    let topic = cluster::topic(&mut broker, &reset.topic).await?;
    let indexes = reset.partitions.unwrap_or_else(|| topic.partitions.iter().map(|known| known.index).collect());
    if indexes.is_empty() {
        return Err(Code::Invalid.with("partitions is empty; leave it out to reset all of them"));
    }
    let mut partitions = Vec::new();
    for index in indexes {
        partitions.push((topic.name.as_str(), cluster::partition(&topic, index)?));
    }

    let start = cluster::offsets(kafka, &mut broker, partitions.clone(), LogPosition::Start).await?.complete()?;
    let mut offsets = cluster::offsets(kafka, &mut broker, partitions.clone(), LogPosition::End).await?.complete()?;
    match reset.to {
        Target::Earliest => offsets = start,
        Target::Latest => {}
        Target::Timestamp(time) if time < 0 => {
            return Err(Code::Invalid.with("timestamp is negative; give milliseconds since the epoch"));
        }
        Target::Timestamp(time) => {
            offsets
                .extend(cluster::offsets(kafka, &mut broker, partitions, LogPosition::Time(time)).await?.complete()?);
        }
        Target::Offset(wanted) => {
            for (partition @ (topic, index), offset) in &mut offsets {
                let (first, end) = (start.get(partition).copied().unwrap_or(0), *offset);
                if !(first..=end).contains(&wanted) {
                    return Err(
                        Code::Invalid.with(format!("{topic}-{index} has no offset {wanted}; give {first} to {end}"))
                    );
                }
                *offset = wanted;
            }
        }
    }
    coordinator.commit_offsets(id.as_str(), &offsets).await?;
    Ok(Json(with_lag(kafka, &mut coordinator, &id, group).await?))
}

fn require_idle(group: &kafka::Group) -> Result<()> {
    let Some(member) = group.members.first() else { return Ok(()) };
    let (count, client, host) = (group.members.len(), &member.client_id, &member.host);
    Err(Code::GroupActive.with(format!(
        "the group is active, with {count} member(s) such as {client} on {host}; stop its consumers first"
    )))
}

async fn with_lag(kafka: &Kafka, coordinator: &mut Connection, id: &GroupId, group: kafka::Group) -> Result<Group> {
    let committed = coordinator.committed_offsets(id.as_str()).await?;
    let names: BTreeSet<_> = committed.keys().map(|(topic, _)| topic.as_str()).collect();
    let topics = coordinator.describe_topics(names).await?;
    let partitions: Vec<_> = (topics.iter())
        .flat_map(|topic| topic.partitions.iter().map(|partition| (topic.name.as_str(), partition)))
        .filter(|(topic, partition)| committed.contains_key(&(topic.to_string(), partition.index)))
        .collect();
    let ends = cluster::offsets(kafka, coordinator, partitions, LogPosition::End).await?.found;

    let position = |(key, offset): ((String, i32), i64)| {
        let end_offset = ends.get(&key).copied();
        Position {
            topic: key.0,
            partition: key.1,
            offset,
            end_offset,
            lag: end_offset.map(|end| (end - offset).max(0)),
        }
    };
    let offsets: Vec<_> = committed.into_iter().map(position).collect();
    let member = |member: kafka::GroupMember| Member { id: member.id, client_id: member.client_id, host: member.host };
    Ok(Group {
        id: id.as_str().to_owned(),
        state: group.state,
        members: group.members.into_iter().map(member).collect(),
        lag: offsets.iter().map(|position| position.lag).sum(),
        offsets,
    })
}
