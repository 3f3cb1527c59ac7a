//! `/consumer-groups`.

use std::collections::BTreeSet;

use axum::extract::{Path, Query, State};
use axum::{Json, http::StatusCode};
use quorate_clients::kafka::{self, Client, LogPosition};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Code, Result};
use crate::names::{GroupId, TopicName};
use crate::paging::{Page, Paging};
use crate::{Server, lookup};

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
    /// Null if the partition's leader did not give it.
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
    let groups = server.kafka.client().list_groups().await?;
    Ok(Json(paging.page(groups.into_iter().map(|(id, state)| GroupSummary { id, state }), |group| &group.id)?))
}

/// Describe a consumer group, with its lag.
#[utoipa::path(
    get, path = "/consumer-groups/{id}", params(("id" = String, Path)), responses((status = OK, body = Group))
)]
pub async fn describe_group(State(server): State<Server>, Path(id): Path<GroupId>) -> Result<Json<Group>> {
    let client = server.kafka.client();
    let group = lookup::group(&client, &id).await?;
    Ok(Json(with_lag(&client, &id, group).await?))
}

/// Delete a consumer group that has no members.
#[utoipa::path(delete, path = "/consumer-groups/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete_group(State(server): State<Server>, Path(id): Path<GroupId>) -> Result<StatusCode> {
    let client = server.kafka.client();
    let group = lookup::group(&client, &id).await?;
    require_idle(&group)?;
    client.delete_group(id.as_str()).await?;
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
    let client = server.kafka.client();
    let group = lookup::group(&client, &id).await?;
    require_idle(&group)?;
    let topic = lookup::topic(&client, &reset.topic).await?;
    let indexes = reset.partitions.unwrap_or_else(|| topic.partitions.iter().map(|known| known.index).collect());
    if indexes.is_empty() {
        return Err(Code::Invalid.with("partitions is empty; leave it out to reset all of them"));
    }
    let mut partitions = Vec::new();
    for index in indexes {
        partitions.push((topic.name.as_str(), lookup::partition(&topic, index)?));
    }

    let start = lookup::offsets(&client, &partitions, LogPosition::Start).await?;
    let mut offsets = lookup::offsets(&client, &partitions, LogPosition::End).await?;
    match reset.to {
        Target::Earliest => offsets = start,
        Target::Latest => {}
        Target::Timestamp(time) if time < 0 => {
            return Err(Code::Invalid.with("timestamp is negative; give milliseconds since the epoch"));
        }
        Target::Timestamp(time) => {
            offsets.extend(lookup::offsets(&client, &partitions, LogPosition::Time(time)).await?);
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
    client.commit_offsets(id.as_str(), &offsets).await?;
    Ok(Json(with_lag(&client, &id, group).await?))
}

fn require_idle(group: &kafka::Group) -> Result<()> {
    let Some(member) = group.members.first() else { return Ok(()) };
    let (count, client, host) = (group.members.len(), &member.client_id, &member.host);
    Err(Code::GroupActive.with(format!(
        "the group is active, with {count} member(s) such as {client} on {host}; stop its consumers first"
    )))
}

async fn with_lag(client: &Client, id: &GroupId, group: kafka::Group) -> Result<Group> {
    let committed = lookup::committed_offsets(client, id).await?;
    let names: BTreeSet<_> = committed.keys().map(|(topic, _)| topic.clone()).collect();
    let topics = client.describe_topics(&Vec::from_iter(names)).await?;
    let partitions: Vec<_> = (topics.iter())
        .flat_map(|topic| topic.partitions.iter().map(|partition| (topic.name.as_str(), partition)))
        .filter(|(topic, partition)| committed.contains_key(&(topic.to_string(), partition.index)))
        .collect();
    let ends = client.list_offsets(&partitions, LogPosition::End).await?;

    let position = |(key, offset): ((String, i32), i64)| {
        let end_offset = ends.get(&key).and_then(|end| *end.as_ref().ok()?);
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
