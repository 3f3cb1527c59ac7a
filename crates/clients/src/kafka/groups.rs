use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, DeleteGroupsRequest, DescribeGroupsRequest, FindCoordinatorRequest,
    ListGroupsRequest, ListTransactionsRequest, OffsetCommitRequest, OffsetFetchRequest,
    consumer_group_describe_response, describe_groups_response,
    offset_commit_request::{OffsetCommitRequestPartition, OffsetCommitRequestTopic},
    offset_fetch_request::OffsetFetchRequestGroup,
    offset_fetch_response::OffsetFetchResponseGroup,
};

use super::batch::by_item;
use super::{Address, ByPartition, Connection, Error, error::accepted, text};

/// A group that only stores offsets has no protocol. Connect's workers and share groups have others.
const CONSUMER_PROTOCOLS: [&str; 2] = ["consumer", ""];

/// A result for each consumer group, by group id.
pub type ByGroup<T> = BTreeMap<String, Result<T, Error>>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    /// In Kafka's words, which differ between its protocols and versions.
    pub state: String,
    pub members: Vec<GroupMember>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GroupMember {
    pub id: String,
    pub client_id: String,
    pub host: String,
}

impl Connection {
    /// The state of each consumer group that this broker coordinates, by id.
    pub async fn list_groups(&mut self) -> Result<BTreeMap<String, String>, Error> {
        let answer = self.call(&ListGroupsRequest::default()).await?;
        accepted(answer.error_code, None)?;
        let consumers = answer.groups.iter().filter(|group| CONSUMER_PROTOCOLS.contains(&group.protocol_type.as_str()));
        Ok(consumers.map(|group| (group.group_id.to_string(), group.group_state.to_string())).collect())
    }

    /// Whether this broker is still loading a group or transaction coordinator, as it does after it becomes a leader.
    pub async fn coordinators_are_loading(&mut self) -> Result<bool, Error> {
        // Only the error code matters, so each filter asks for a state that hardly anything is in.
        let groups = self.call(&ListGroupsRequest::default().with_states_filter(vec![text("Dead")])).await?;
        let transactions =
            self.call(&ListTransactionsRequest::default().with_state_filters(vec![text("Dead")])).await?;
        let codes = [groups.error_code, transactions.error_code];
        if codes.contains(&ResponseError::CoordinatorLoadInProgress.code()) {
            return Ok(true);
        }
        codes.into_iter().try_for_each(|code| accepted(code, None)).map(|()| false)
    }

    /// Ask any broker. A cluster's first such request makes Kafka create `__consumer_offsets`, and fails with a
    /// retriable error.
    pub(super) async fn find_coordinators(&mut self, groups: BTreeSet<String>) -> Result<ByGroup<Address>, Error> {
        let request = FindCoordinatorRequest::default().with_coordinator_keys(groups.iter().map(text).collect());
        let found = self.call(&request).await?.coordinators.into_iter().map(|found| {
            let outcome = accepted(found.error_code, found.error_message.as_ref());
            (found.key.to_string(), outcome.and_then(|()| Address::from_wire(&found.host, found.port)))
        });
        Ok(by_item(groups, found))
    }

    /// Ask the groups' coordinator. `None` if there is no such consumer group, under either rebalance protocol.
    pub(super) async fn describe_groups(&mut self, groups: BTreeSet<String>) -> Result<ByGroup<Option<Group>>, Error> {
        let request =
            ConsumerGroupDescribeRequest::default().with_group_ids(groups.iter().map(|id| text(id).into()).collect());
        let (mut described, mut classic) = (Vec::new(), Vec::new());
        for found in self.call(&request).await?.groups {
            match ResponseError::try_from_code(found.error_code) {
                // The group may use the classic protocol, or the cluster may have the newer one (KIP-848) turned off.
                Some(ResponseError::GroupIdNotFound | ResponseError::UnsupportedVersion) => {
                    classic.push(found.group_id)
                }
                _ => described.push((found.group_id.to_string(), consumer_group(&found).map(Some))),
            }
        }
        if !classic.is_empty() {
            let answer = self.call(&DescribeGroupsRequest::default().with_groups(classic)).await?;
            described.extend(answer.groups.iter().map(|found| (found.group_id.to_string(), classic_group(found))));
        }
        Ok(by_item(groups, described))
    }

    /// Ask the groups' coordinator.
    pub async fn committed_offsets(&mut self, groups: BTreeSet<String>) -> Result<ByGroup<ByPartition<i64>>, Error> {
        let all_topics_of = |id| OffsetFetchRequestGroup::default().with_group_id(text(id).into()).with_topics(None);
        let request = OffsetFetchRequest::default().with_groups(groups.iter().map(all_topics_of).collect());
        let answer = self.call(&request).await?;
        Ok(by_item(groups, answer.groups.iter().map(|found| (found.group_id.to_string(), offsets(found)))))
    }

    /// Ask the coordinator, which refuses while the group has members.
    pub(super) async fn commit_offsets(&mut self, group: &str, offsets: &ByPartition<i64>) -> Result<(), Error> {
        let mut by_topic = BTreeMap::<&str, Vec<_>>::new();
        for ((topic, index), offset) in offsets {
            let partition =
                OffsetCommitRequestPartition::default().with_partition_index(*index).with_committed_offset(*offset);
            by_topic.entry(topic).or_default().push(partition);
        }
        let topics = by_topic.into_iter().map(|(topic, partitions)| {
            OffsetCommitRequestTopic::default().with_name(text(topic).into()).with_partitions(partitions)
        });
        let request = OffsetCommitRequest::default().with_group_id(text(group).into()).with_topics(topics.collect());
        let answer = self.call(&request).await?;
        (answer.topics.iter().flat_map(|topic| &topic.partitions)).try_for_each(|done| accepted(done.error_code, None))
    }

    /// Ask the coordinator, which refuses while the group has members.
    pub(super) async fn delete_group(&mut self, group: &str) -> Result<(), Error> {
        let request = DeleteGroupsRequest::default().with_groups_names(vec![text(group).into()]);
        let result = self.call(&request).await?.results.pop().ok_or(Error::Incomplete("a result"))?;
        accepted(result.error_code, None)
    }
}

fn consumer_group(found: &consumer_group_describe_response::DescribedGroup) -> Result<Group, Error> {
    accepted(found.error_code, found.error_message.as_ref())?;
    let members = found.members.iter().map(|member| GroupMember {
        id: member.member_id.to_string(),
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
    });
    Ok(Group { state: found.group_state.to_string(), members: members.collect() })
}

fn classic_group(found: &describe_groups_response::DescribedGroup) -> Result<Option<Group>, Error> {
    if found.error_code == ResponseError::GroupIdNotFound.code() {
        return Ok(None);
    }
    accepted(found.error_code, found.error_message.as_ref())?;
    let members = found.members.iter().map(|member| GroupMember {
        id: member.member_id.to_string(),
        client_id: member.client_id.to_string(),
        host: member.client_host.to_string(),
    });
    let has_consumers = CONSUMER_PROTOCOLS.contains(&found.protocol_type.as_str());
    Ok(has_consumers.then(|| Group { state: found.group_state.to_string(), members: members.collect() }))
}

fn offsets(group: &OffsetFetchResponseGroup) -> Result<ByPartition<i64>, Error> {
    accepted(group.error_code, None)?;
    let mut offsets = ByPartition::new();
    for topic in &group.topics {
        for partition in &topic.partitions {
            accepted(partition.error_code, None)?;
            if partition.committed_offset >= 0 {
                offsets.insert((topic.name.to_string(), partition.partition_index), partition.committed_offset);
            }
        }
    }
    Ok(offsets)
}
