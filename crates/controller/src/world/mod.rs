//! All that a pass can read or change.

mod kubernetes;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use quorate_clients::{http, zookeeper};
use serde_json::Value;

pub use self::kubernetes::{ApiError, Kind, Kubernetes, Verb, Write};
pub(crate) use self::kubernetes::{decode, decode_resource};
pub use crate::drift::Rewrites;
pub use crate::kafka::admin::{Credentials, Endpoint, KafkaAdmin, KafkaChange, KafkaError};
pub use crate::kafka::batch::{BatchChange, KafkaBatches};
pub use crate::metrics::Metrics;
pub use crate::nodeset::hosts::Hosts;
pub use crate::tls::{Handshakes, Port};

#[derive(Clone)]
pub struct World {
    pub kubernetes: Arc<dyn Kubernetes>,
    pub kafka: Arc<dyn KafkaAdmin>,
    pub batches: Arc<dyn KafkaBatches>,
    pub zookeeper: Arc<dyn ZooKeeper>,
    pub http: Arc<dyn Http>,
    pub handshakes: Arc<dyn Handshakes>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    pub hosts: Arc<Hosts>,
    pub rewrites: Arc<Rewrites>,
    pub metrics: Arc<Metrics>,
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

pub trait Entropy: Send + Sync {
    fn private_key(&self) -> Result<rcgen::KeyPair, rcgen::Error>;
    fn token(&self) -> String;
}

#[async_trait]
pub trait Http: Send + Sync {
    async fn send(&self, request: &http::Request) -> Result<Vec<u8>, HttpError>;

    async fn change(&self, change: &HttpChange) -> Result<(), HttpError> {
        self.send(&change.request).await.map(drop)
    }

    async fn get(&self, url: &str) -> Result<Value, HttpError> {
        serde_json::from_slice(&self.send(&http::Request::get(url.to_owned())).await?).map_err(|_| HttpError::Malformed)
    }
}

pub type HttpError = http::Error;

/// Has no `Debug`, as it holds credentials.
pub struct HttpChange {
    pub purpose: String,
    pub request: http::Request,
}

/// An address is `host:port`.
#[async_trait]
pub trait ZooKeeper: Send + Sync {
    async fn health(&self, address: &str) -> Result<zookeeper::Health, zookeeper::Error>;
    async fn membership(&self, address: &str) -> Result<zookeeper::Membership, zookeeper::Error>;
    async fn change(&self, change: &ZooKeeperChange) -> Result<(), zookeeper::Error>;
}

/// Has no `Debug`, as it holds a password.
#[derive(Clone)]
pub struct ZooKeeperChange {
    pub address: String,
    pub login: Option<zookeeper::Login>,
    pub change: zookeeper::Change,
}

impl fmt::Display for ZooKeeperChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.change {
            zookeeper::Change::Add { id, .. } => write!(f, "make member {id} a voter"),
            zookeeper::Change::Remove { id, .. } => write!(f, "remove member {id} from the voters"),
            zookeeper::Change::CreatePath(path) => write!(f, "create {path} in ZooKeeper"),
        }
    }
}
