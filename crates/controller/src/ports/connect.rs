//! The REST API of Kafka Connect's workers. Whatever implements the HTTP port has these too.

use std::collections::BTreeMap;

use async_trait::async_trait;
use quorate_clients::connect::{self, Change, Config, Connector, Validation, Worker, body_of};
use serde_json::Value;

use crate::ports::http::{HttpChange, HttpReads, HttpWrites};

pub type ConnectError = connect::Error;

#[async_trait]
pub trait ConnectReads {
    /// Fails while the worker is starting, and while it cannot reach Kafka.
    async fn health(&self, worker: &Worker) -> Result<(), ConnectError>;
    /// By name. The states are the last that were recorded in Kafka, so they can be stale.
    async fn connectors(&self, worker: &Worker) -> Result<BTreeMap<String, Connector>, ConnectError>;
    async fn connector_config(&self, worker: &Worker, connector: &str) -> Result<Config, ConnectError>;
    async fn connector_offsets(&self, worker: &Worker, connector: &str) -> Result<Value, ConnectError>;
    /// It stores nothing, but the connector's code runs with the config's placeholders resolved.
    async fn validate_connector(&self, worker: &Worker, config: &Config) -> Result<Validation, ConnectError>;
    /// The same for a built-in class that connects to nothing, with a short deadline.
    async fn validate_briefly(&self, worker: &Worker, config: &Config) -> Result<Validation, ConnectError>;
}

#[async_trait]
pub trait ConnectWrites {
    /// A change that gets no answer may still take effect.
    async fn change_connector(&self, worker: &Worker, connector: &str, change: &Change) -> Result<(), ConnectError>;
}

#[async_trait]
impl<T: HttpReads + ?Sized> ConnectReads for T {
    async fn health(&self, worker: &Worker) -> Result<(), ConnectError> {
        body_of(&self.exchange(&worker.health()).await?).map(drop)
    }

    async fn connectors(&self, worker: &Worker) -> Result<BTreeMap<String, Connector>, ConnectError> {
        connect::connectors_in(&body_of(&self.exchange(&worker.connectors()).await?)?)
    }

    async fn connector_config(&self, worker: &Worker, connector: &str) -> Result<Config, ConnectError> {
        Ok(connect::config_in(&body_of(&self.exchange(&worker.config(connector)).await?)?))
    }

    async fn connector_offsets(&self, worker: &Worker, connector: &str) -> Result<Value, ConnectError> {
        body_of(&self.exchange(&worker.offsets(connector)).await?)
    }

    async fn validate_connector(&self, worker: &Worker, config: &Config) -> Result<Validation, ConnectError> {
        Validation::read(&body_of(&self.exchange(&worker.validation(config)).await?)?)
    }

    async fn validate_briefly(&self, worker: &Worker, config: &Config) -> Result<Validation, ConnectError> {
        Validation::read(&body_of(&self.exchange(&worker.brief_validation(config)).await?)?)
    }
}

#[async_trait]
impl<T: HttpWrites + ?Sized> ConnectWrites for T {
    async fn change_connector(&self, worker: &Worker, connector: &str, change: &Change) -> Result<(), ConnectError> {
        let purpose = format!("{change} the connector {connector}");
        body_of(&self.submit(&HttpChange { purpose, request: worker.change(connector, change) }).await?).map(drop)
    }
}
