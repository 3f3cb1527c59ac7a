use std::collections::BTreeMap;

use async_trait::async_trait;
use futures::FutureExt;
use quorate_clients::kafka::{self as wire, Acl, AlterMode, Connection, Quotas, TopicConfig, TopicLayout};

use crate::adapters::kafka::Connections;
use crate::ports::kafka::{Endpoint, KafkaError};
use crate::ports::kafka_batches::{BatchChange, KafkaBatchReads, KafkaBatchWrites, Results};

#[async_trait]
impl KafkaBatchReads for Connections {
    async fn topics(&self, at: &Endpoint) -> Result<Vec<TopicLayout>, KafkaError> {
        self.call("topics", at, |connection| connection.list_topics().boxed()).await
    }

    async fn topic_configs(
        &self,
        at: &Endpoint,
        keys: &[(String, Vec<String>)],
    ) -> Result<wire::Results<TopicConfig>, KafkaError> {
        self.call("topic_configs", at, |connection| {
            let keys = keys.to_vec();
            async move { connection.describe_topic_configs(&keys).await }.boxed()
        })
        .await
    }

    async fn acls(&self, at: &Endpoint) -> Result<Vec<Acl>, KafkaError> {
        self.call("acls", at, |connection| connection.describe_acls(None).boxed()).await
    }

    async fn passwords(&self, at: &Endpoint) -> Result<BTreeMap<String, u32>, KafkaError> {
        self.call("passwords", at, |connection| connection.describe_passwords().boxed()).await
    }

    async fn quotas(&self, at: &Endpoint) -> Result<BTreeMap<String, Quotas>, KafkaError> {
        self.call("quotas", at, |connection| connection.describe_quotas().boxed()).await
    }
}

#[async_trait]
impl KafkaBatchWrites for Connections {
    async fn change_all(&self, at: &Endpoint, change: &BatchChange) -> Result<Results, KafkaError> {
        if !self.lease.holds() {
            return Err(KafkaError::Closed);
        }
        self.call("change_all", at, |connection| make(connection, change.clone()).boxed()).await
    }
}

async fn make(connection: &mut Connection, change: BatchChange) -> Result<Results, KafkaError> {
    let results = match change {
        BatchChange::CreateTopics(topics) => {
            return Ok(connection.create_topics(&topics).await?.into_iter().map(|size| size.map(Some)).collect());
        }
        BatchChange::ConfigureTopics(topics) => connection.alter_topic_configs(&topics, AlterMode::Apply).await,
        BatchChange::GrowTopics(topics) => connection.grow_topics(&topics).await,
        BatchChange::DeleteTopics(ids) => connection.delete_topics(&ids).await,
        BatchChange::CreateAcls(acls) => connection.create_acls(&acls).await,
        BatchChange::DeleteAcls(acls) => connection.delete_acls(&acls).await,
        BatchChange::SetPasswords(passwords, iterations) => connection.set_passwords(passwords, iterations).await,
        BatchChange::DeletePasswords(users) => connection.delete_passwords(&users).await,
        BatchChange::SetQuotas(users) => connection.alter_quotas(&users).await,
    };
    Ok(results?.into_iter().map(|result| result.map(|()| None)).collect())
}
