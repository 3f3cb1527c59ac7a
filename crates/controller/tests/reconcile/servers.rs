//! Servers that answer nothing but what a test gives them: users' records, what launchers say, and a Kafka cluster at rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use quorate_clients::handshake::Presented;
use quorate_clients::kafka::*;
use quorate_clients::{http, zookeeper};
use quorate_controller::ports::http::{HttpChange, HttpError, HttpReads, HttpWrites};
use quorate_controller::ports::kafka::{Endpoint, KafkaChange, KafkaDryRuns, KafkaError, KafkaReads, KafkaWrites};
use quorate_controller::ports::kafka_batches::{BatchChange, KafkaBatchReads, KafkaBatchWrites, Results};
use quorate_controller::ports::kafka_offsets::KafkaOffsetReads;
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
    pub kafka: Option<Kafka>,
}

/// The nodes 0 to 2, each with both roles. Node 0 leads, all have caught up, and there are no topics.
#[derive(Default)]
pub struct Kafka {
    pub cluster_id: String,
    pub has_dynamic_quorum: bool,
    pub defaults: BTreeMap<String, String>,
    /// Every change that it has been sent, in words.
    pub changes: Vec<String>,
}

impl Servers {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn kafka<T>(&self, answer: impl FnOnce(&mut Kafka) -> T) -> Result<T, KafkaError> {
        self.state().kafka.as_mut().map(answer).map_or_else(silence, Ok)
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
        self.kafka(|kafka| ControllerView { cluster_id: kafka.cluster_id.clone(), leader: Some(0) })
    }
    async fn quorum(&self, _: &Endpoint) -> Result<Quorum, KafkaError> {
        self.kafka(|kafka| {
            let directory = Uuid::from_u128(kafka.has_dynamic_quorum.into());
            let voter = |id| Replica { id, directory, log_end_offset: 9, last_caught_up_ms: Some(1) };
            Quorum { leader: 0, high_watermark: 9, voters: (0..3).map(voter).collect(), observers: Vec::new() }
        })
    }
    async fn placement(&self, _: &Endpoint) -> Result<Placement, KafkaError> {
        self.kafka(|_| Placement { brokers: (0..3).map(|id| Broker { id, rack: None }).collect(), topics: Vec::new() })
    }
    async fn node_config(
        &self,
        _: &Endpoint,
        _: i32,
        _: &[String],
    ) -> Result<BTreeMap<String, ConfigEntry>, KafkaError> {
        self.kafka(|_| BTreeMap::new())
    }
    async fn cluster_defaults(&self, _: &Endpoint) -> Result<BTreeMap<String, String>, KafkaError> {
        self.kafka(|kafka| kafka.defaults.clone())
    }
    async fn dynamic_config(&self, _: &Endpoint, node: Option<i32>) -> Result<ConfigChanges, KafkaError> {
        self.kafka(|kafka| {
            let defaults = kafka.defaults.iter().filter(|_| node.is_none());
            defaults.map(|(key, value)| (key.clone(), Some(value.clone()))).collect()
        })
    }
    async fn loggers(&self, _: &Endpoint, _: i32) -> Result<BTreeMap<String, String>, KafkaError> {
        silence()
    }
    async fn reassignments(&self, _: &Endpoint) -> Result<ByPartition<Reassignment>, KafkaError> {
        self.kafka(|_| ByPartition::new())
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
        self.kafka(|_| ())
    }
    async fn coordinators_are_loading(&self, _: &Endpoint) -> Result<bool, KafkaError> {
        silence()
    }
    async fn brokers(&self, _: &Endpoint) -> Result<Vec<RegisteredBroker>, KafkaError> {
        let address = Address { host: String::new(), port: 9091 };
        let broker = |id| RegisteredBroker { id, address: address.clone(), rack: None, fenced: false };
        self.kafka(|_| (0..3).map(broker).collect())
    }
    async fn metadata_level(&self, _: &Endpoint) -> Result<MetadataLevel, KafkaError> {
        self.kafka(|_| MetadataLevel { in_force: 30, highest_supported: 30 })
    }
}

#[async_trait]
impl KafkaWrites for Servers {
    async fn change(&self, _: &Endpoint, change: &KafkaChange) -> Result<(), KafkaError> {
        self.kafka(|kafka| {
            kafka.changes.push(change.to_string());
            kafka.has_dynamic_quorum |= *change == KafkaChange::MakeQuorumDynamic;
            if let KafkaChange::Config { target: ConfigTarget::ClusterDefault, changes } = change {
                kafka.defaults.retain(|key, _| !changes.contains_key(key));
                kafka.defaults.extend(changes.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))));
            }
        })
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
impl KafkaOffsetReads for Servers {
    async fn log_offsets(
        &self,
        _: &Endpoint,
        _: &BTreeSet<(String, i32)>,
        _: LogPosition,
    ) -> Result<ByPartition<Result<Option<i64>, KafkaError>>, KafkaError> {
        silence()
    }

    async fn groups(&self, _: &Endpoint) -> Result<BTreeMap<String, String>, KafkaError> {
        silence()
    }

    async fn committed_offsets(&self, _: &Endpoint, _: &[String]) -> Result<ByGroup<ByPartition<i64>>, KafkaError> {
        silence()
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
