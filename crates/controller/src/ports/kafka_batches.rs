//! Kafka's Admin API for topics and users, where one request carries many of them.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;

use async_trait::async_trait;
use quorate_clients::kafka::{
    self as wire, Acl, ConfigChanges, Growth, NewTopic, Password, QuotaChanges, Quotas, TopicConfig, TopicLayout,
    TopicSize,
};
use uuid::Uuid;

use crate::ports::kafka::{Endpoint, KafkaError};

/// One for each item of a change, with the size of a topic that was created.
pub type Results = wire::Results<Option<TopicSize>>;

/// Each call is one request.
#[async_trait]
pub trait KafkaBatchReads: Send + Sync {
    async fn topics(&self, at: &Endpoint) -> Result<Vec<TopicLayout>, KafkaError>;
    async fn topic_configs(
        &self,
        at: &Endpoint,
        keys: &[(String, Vec<String>)],
    ) -> Result<wire::Results<TopicConfig>, KafkaError>;
    async fn acls(&self, at: &Endpoint) -> Result<Vec<Acl>, KafkaError>;
    /// The SCRAM iterations of each user's password. Kafka reveals nothing else of it.
    async fn passwords(&self, at: &Endpoint) -> Result<BTreeMap<String, u32>, KafkaError>;
    async fn quotas(&self, at: &Endpoint) -> Result<BTreeMap<String, Quotas>, KafkaError>;
}

#[async_trait]
pub trait KafkaBatchWrites: Send + Sync {
    async fn change_all(&self, at: &Endpoint, change: &BatchChange) -> Result<Results, KafkaError>;
}

/// Has no `Debug`, as it may hold passwords.
#[derive(Clone)]
pub enum BatchChange {
    CreateTopics(Vec<NewTopic<'static>>),
    ConfigureTopics(Vec<(String, ConfigChanges)>),
    GrowTopics(Vec<Growth<'static>>),
    DeleteTopics(Vec<Uuid>),
    CreateAcls(Vec<Acl>),
    DeleteAcls(Vec<Acl>),
    SetPasswords(Vec<Password>, NonZeroU32),
    DeletePasswords(Vec<String>),
    SetQuotas(Vec<(String, QuotaChanges)>),
}

impl BatchChange {
    /// What is done, and to what.
    fn parts(&self) -> (&'static str, Vec<String>) {
        fn each<T>(items: &[T], name: impl Fn(&T) -> &dyn ToString) -> Vec<String> {
            items.iter().map(|item| name(item).to_string()).collect()
        }
        let principals =
            |acls: &[Acl]| acls.iter().map(|acl| quorate_node_spec::without_key(&acl.principal).to_owned()).collect();
        match self {
            Self::CreateTopics(topics) => ("create the topics", each(topics, |topic| &topic.name)),
            Self::ConfigureTopics(topics) => ("configure the topics", each(topics, |(name, _)| name)),
            Self::GrowTopics(topics) => ("add partitions to", each(topics, |topic| &topic.name)),
            Self::DeleteTopics(ids) => ("delete the topics", each(ids, |id| id)),
            Self::CreateAcls(acls) => ("add ACLs for", principals(acls)),
            Self::DeleteAcls(acls) => ("remove ACLs of", principals(acls)),
            Self::SetPasswords(passwords, _) => ("set the passwords of", each(passwords, |password| &password.user)),
            Self::DeletePasswords(users) => ("delete the passwords of", users.clone()),
            Self::SetQuotas(users) => ("change the quotas of", each(users, |(user, _)| user)),
        }
    }

    pub fn items(&self) -> usize {
        self.parts().1.len()
    }
}

impl fmt::Display for BatchChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, mut names) = self.parts();
        names.dedup();
        write!(f, "{verb} {}", names.join(", "))
    }
}
