//! Servers that answer nothing but what a test gives them: users' records, and what launchers say.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use quorate_clients::handshake::Presented;
use quorate_clients::kafka::*;
use quorate_clients::{http, zookeeper};
use quorate_controller::ports::http::{HttpChange, HttpError, HttpReads, HttpWrites};
use quorate_controller::ports::kafka::{Endpoint, KafkaChange, KafkaDryRuns, KafkaError, KafkaReads, KafkaWrites};
use quorate_controller::ports::kafka_batches::{BatchChange, KafkaBatchReads, KafkaBatchWrites, Results};
use quorate_controller::ports::tls::{Handshakes, TlsPort};
use quorate_controller::ports::zookeeper::{ZooKeeperChange, ZooKeeperReads, ZooKeeperWrites};

#[derive(Default)]
pub struct Servers(Mutex<State>);

#[derive(Default)]
pub struct State {
    /// What the launcher of each pod answers while it waits.
    pub launchers: BTreeMap<String, String>,
    pub topics: Vec<TopicLayout>,
    pub acls: Vec<Acl>,
    /// The iterations of each user's.
    pub passwords: BTreeMap<String, u32>,
    pub changes: Vec<BatchChange>,
}

impl Servers {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn launcher(&self, address: &str) -> Option<String> {
        self.state().launchers.get(address.trim_start_matches("http://").split('.').next()?).cloned()
    }
}

fn silence<T>() -> Result<T, KafkaError> {
    Err(KafkaError::Unsupported("this test's".into()))
}

#[async_trait]
impl KafkaReads for Servers {
    async fn describe_controller(&self, _: &Endpoint) -> Result<ControllerView, KafkaError> {
        silence()
    }
    async fn quorum(&self, _: &Endpoint) -> Result<Quorum, KafkaError> {
        silence()
    }
    async fn placement(&self, _: &Endpoint) -> Result<Placement, KafkaError> {
        silence()
    }
    async fn node_config(
        &self,
        _: &Endpoint,
        _: i32,
        _: &[String],
    ) -> Result<BTreeMap<String, ConfigEntry>, KafkaError> {
        silence()
    }
    async fn cluster_defaults(&self, _: &Endpoint) -> Result<BTreeMap<String, String>, KafkaError> {
        silence()
    }
    async fn loggers(&self, _: &Endpoint, _: i32) -> Result<BTreeMap<String, String>, KafkaError> {
        silence()
    }
    async fn reassignments(&self, _: &Endpoint) -> Result<ByPartition<Reassignment>, KafkaError> {
        silence()
    }
    async fn sizes(&self, _: &Endpoint) -> Result<ByPartition<u64>, KafkaError> {
        silence()
    }
    async fn log_dirs(
        &self,
        _: &Endpoint,
        _: quorate_clients::kafka::LogDirDetail,
    ) -> Result<Vec<quorate_clients::kafka::LogDir>, KafkaError> {
        silence()
    }
    async fn await_metadata(&self, _: &Endpoint, _: i64) -> Result<(), KafkaError> {
        silence()
    }
    async fn coordinators_are_loading(&self, _: &Endpoint) -> Result<bool, KafkaError> {
        silence()
    }
    async fn brokers(&self, _: &Endpoint) -> Result<Vec<RegisteredBroker>, KafkaError> {
        silence()
    }
    async fn metadata_level(&self, _: &Endpoint) -> Result<MetadataLevel, KafkaError> {
        silence()
    }
}

#[async_trait]
impl KafkaWrites for Servers {
    async fn change(&self, _: &Endpoint, _: &KafkaChange) -> Result<(), KafkaError> {
        silence()
    }
}

#[async_trait]
impl KafkaBatchReads for Servers {
    async fn topics(&self, _: &Endpoint) -> Result<Vec<TopicLayout>, KafkaError> {
        Ok(self.state().topics.clone())
    }
    async fn topic_configs(
        &self,
        _: &Endpoint,
        _: &[(String, Vec<String>)],
    ) -> Result<quorate_clients::kafka::Results<TopicConfig>, KafkaError> {
        silence()
    }
    async fn acls(&self, _: &Endpoint) -> Result<Vec<Acl>, KafkaError> {
        Ok(self.state().acls.clone())
    }
    async fn passwords(&self, _: &Endpoint) -> Result<BTreeMap<String, u32>, KafkaError> {
        Ok(self.state().passwords.clone())
    }
    async fn quotas(&self, _: &Endpoint) -> Result<BTreeMap<String, Quotas>, KafkaError> {
        Ok(BTreeMap::new())
    }
}

#[async_trait]
impl KafkaBatchWrites for Servers {
    async fn change_all(&self, _: &Endpoint, change: &BatchChange) -> Result<Results, KafkaError> {
        let mut state = self.state();
        let items = match change {
            BatchChange::CreateAcls(acls) => {
                state.acls.extend(acls.iter().cloned());
                acls.len()
            }
            BatchChange::DeleteAcls(acls) => {
                state.acls.retain(|acl| !acls.contains(acl));
                acls.len()
            }
            BatchChange::SetPasswords(passwords, iterations) => {
                state.passwords.extend(passwords.iter().map(|password| (password.user.clone(), iterations.get())));
                passwords.len()
            }
            BatchChange::DeletePasswords(users) => {
                state.passwords.retain(|user, _| !users.contains(user));
                users.len()
            }
            BatchChange::DeleteTopics(ids) => ids.len(),
            _ => return silence(),
        };
        state.changes.push(change.clone());
        Ok((0..items).map(|_| Ok(None)).collect())
    }
}

#[async_trait]
impl ZooKeeperReads for Servers {
    async fn health(&self, address: &str) -> Result<zookeeper::Health, zookeeper::Error> {
        self.launcher(address).map(zookeeper::Health::Other).ok_or(zookeeper::Error::Unanswered)
    }
    async fn membership(&self, _: &str, _: &zookeeper::Sasl) -> Result<zookeeper::Membership, zookeeper::Error> {
        Err(zookeeper::Error::Unanswered)
    }
}

#[async_trait]
impl ZooKeeperWrites for Servers {
    async fn change(&self, _: &ZooKeeperChange) -> Result<(), zookeeper::Error> {
        Err(zookeeper::Error::Unanswered)
    }
}

#[async_trait]
impl HttpReads for Servers {
    async fn send(&self, request: &http::Request) -> Result<Vec<u8>, HttpError> {
        self.launcher(&request.url).map(String::into_bytes).ok_or(HttpError::Unanswered)
    }
}

#[async_trait]
impl Handshakes for Servers {
    async fn presented(&self, _: &TlsPort, _: &(dyn for<'p> Fn(&'p Presented) -> bool + Sync)) -> Option<Presented> {
        None
    }
}

#[async_trait]
impl HttpWrites for Servers {
    async fn change(&self, change: &HttpChange) -> Result<(), HttpError> {
        self.send(&change.request).await.map(drop)
    }
}

#[async_trait]
impl KafkaDryRuns for Servers {
    async fn validate_config(&self, _: &Endpoint, _: i32, _: &ConfigChanges) -> Result<(), KafkaError> {
        silence()
    }
    async fn validate_new_topics(
        &self,
        _: &Endpoint,
        _: &[NewTopic<'static>],
    ) -> Result<quorate_clients::kafka::Results, KafkaError> {
        silence()
    }
    async fn validate_topic_configs(
        &self,
        _: &Endpoint,
        _: &[(String, ConfigChanges)],
    ) -> Result<quorate_clients::kafka::Results, KafkaError> {
        silence()
    }
    async fn validate_metadata_level(&self, _: &Endpoint, _: i16) -> Result<(), KafkaError> {
        silence()
    }
}
