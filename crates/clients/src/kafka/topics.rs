use std::collections::BTreeMap;

use kafka_protocol::messages::{
    BrokerId, DeleteTopicsRequest, MetadataRequest, delete_topics_request::DeleteTopicState,
    metadata_request::MetadataRequestTopic,
};
use uuid::Uuid;

use super::batch::only;
use super::placement::{is_deleted, partitions};
use super::{AlterMode, Connection, Error, Growth, NewTopic, Partition, error::accepted, text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicLayout {
    pub name: String,
    pub id: Uuid,
    /// By index, without gaps.
    pub partitions: Vec<Partition>,
}

#[derive(Debug, Clone, Copy)]
pub enum TopicShape<'a> {
    /// Kafka places the replicas. `None` takes the cluster's default.
    Sized { partitions: Option<i32>, replicas: Option<i16> },
    /// The replicas of each partition.
    Placed(&'a [Vec<i32>]),
}

/// Hidden values are left out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TopicConfig {
    /// Set on the topic.
    pub own: BTreeMap<String, String>,
    pub inherited: BTreeMap<String, String>,
}

/// Send all of these to a broker. Brokers show a change a moment after it returns.
impl Connection {
    /// By name.
    pub async fn list_topics(&mut self) -> Result<Vec<TopicLayout>, Error> {
        self.layouts(None).await
    }

    /// `None` if there is no such topic.
    pub async fn describe_topic(&mut self, topic: &str) -> Result<Option<TopicLayout>, Error> {
        Ok(self.describe_topics(&[topic.to_owned()]).await?.pop())
    }

    /// The topics that exist among `names`, sorted by name.
    pub(super) async fn describe_topics(&mut self, names: &[String]) -> Result<Vec<TopicLayout>, Error> {
        let asked = names.iter().map(|name| MetadataRequestTopic::default().with_name(Some(text(name).into())));
        self.layouts(Some(asked.collect())).await
    }

    pub async fn create_topic(
        &mut self,
        topic: &str,
        shape: TopicShape<'_>,
        config: &BTreeMap<String, String>,
    ) -> Result<(), Error> {
        only(self.create_topics(&[NewTopic { name: topic.to_owned(), shape, config: config.clone() }]).await?).map(drop)
    }

    pub async fn delete_topic(&mut self, topic: &str) -> Result<(), Error> {
        let request = DeleteTopicsRequest::default()
            .with_topics(vec![DeleteTopicState::default().with_name(Some(text(topic).into()))])
            .with_timeout_ms(self.server_timeout_ms());
        let result = self.call(&request).await?.responses.pop().ok_or(Error::Incomplete("a result"))?;
        accepted(result.error_code, result.error_message.as_ref())
    }

    /// `placed` has the replicas of each new partition, as many as the old ones have. `None` lets Kafka place them.
    pub async fn grow_topic(&mut self, topic: &str, total: i32, placed: Option<&[Vec<i32>]>) -> Result<(), Error> {
        only(self.grow_topics(&[Growth { name: topic.to_owned(), total, placed }]).await?)
    }

    pub async fn describe_topic_config(&mut self, topic: &str) -> Result<TopicConfig, Error> {
        only(self.describe_topic_configs(&[(topic.to_owned(), Vec::new())]).await?)
    }

    /// Sets each key, or deletes it for `None`, and leaves all others alone.
    pub async fn alter_topic_config(
        &mut self,
        topic: &str,
        changes: &BTreeMap<String, Option<String>>,
        mode: AlterMode,
    ) -> Result<(), Error> {
        only(self.alter_topic_configs(&[(topic.to_owned(), changes.clone())], mode).await?)
    }

    async fn layouts(&mut self, topics: Option<Vec<MetadataRequestTopic>>) -> Result<Vec<TopicLayout>, Error> {
        let request = MetadataRequest::default().with_topics(topics).with_allow_auto_topic_creation(false);
        let metadata = self.call(&request).await?;
        accepted(metadata.error_code, None)?;
        let mut layouts = Vec::new();
        for topic in metadata.topics.into_iter().filter(|topic| !is_deleted(topic.error_code)) {
            accepted(topic.error_code, None)?;
            layouts.push(TopicLayout {
                name: topic.name.ok_or(Error::Incomplete("a topic's name"))?.0.to_string(),
                id: topic.topic_id,
                partitions: partitions(&topic.partitions)?,
            });
        }
        layouts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(layouts)
    }
}

pub(super) fn broker_ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().copied().map(BrokerId).collect()
}
