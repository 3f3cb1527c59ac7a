//! The way to Kafka. Certificates are read for each connection, so that renewing them needs no restart.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use quorate_clients::kafka::{Address, Connection, Error, Tls};
use rdkafka::ClientConfig;

use crate::settings::Common;

#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    ca: String,
    certificate: String,
    key: String,
}

impl Credentials {
    fn tls(&self) -> Result<Tls, Error> {
        Tls::from_pem(self.ca.as_bytes(), self.certificate.as_bytes(), self.key.as_bytes())
    }
}

#[derive(Clone)]
pub struct Kafka {
    settings: Common,
    deadline: Duration,
}

impl Kafka {
    /// `deadline` limits connecting, and each request. Fails if the certificates are unusable.
    pub fn new(settings: Common, deadline: Duration) -> Result<Self> {
        let kafka = Self { settings, deadline };
        let cure = "TLS_CA_FILE, TLS_CERT_FILE and TLS_KEY_FILE must name a CA, a certificate and its key, in PEM";
        kafka.credentials()?.tls().context(cure)?;
        Ok(kafka)
    }

    pub fn credentials(&self) -> Result<Credentials> {
        let read = |variable: &str, path: &Path| {
            std::fs::read_to_string(path)
                .with_context(|| format!("{variable} must name a readable PEM file, and {} is not one", path.display()))
        };
        Ok(Credentials {
            ca: read("TLS_CA_FILE", &self.settings.tls_ca_file)?,
            certificate: read("TLS_CERT_FILE", &self.settings.tls_cert_file)?,
            key: read("TLS_KEY_FILE", &self.settings.tls_key_file)?,
        })
    }

    pub async fn connect(&self, address: &Address) -> Result<Connection, Error> {
        let credentials = self.credentials().map_err(|_| Error::Credentials("a TLS file cannot be read"))?;
        Connection::open(&address.host, address.port, &credentials.tls()?, self.deadline).await
    }

    /// The first bootstrap server that answers.
    pub async fn any_broker(&self) -> Result<Connection, Error> {
        let mut failure = Error::Unresolved;
        for address in &self.settings.kafka_bootstrap_servers {
            match self.connect(address).await {
                Ok(connection) => return Ok(connection),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// What every librdkafka client starts from.
    pub fn client_config(&self, credentials: &Credentials, client_id: &str) -> ClientConfig {
        let servers: Vec<_> = self.settings.kafka_bootstrap_servers.iter().map(Address::to_string).collect();
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", servers.join(","))
            .set("client.id", client_id)
            .set("security.protocol", "ssl")
            .set("ssl.ca.pem", &credentials.ca)
            .set("ssl.certificate.pem", &credentials.certificate)
            .set("ssl.key.pem", &credentials.key)
            .set("allow.auto.create.topics", "false")
            .set("enable.metrics.push", "false")
            // A pod's old address swallows packets.
            .set("socket.connection.setup.timeout.ms", "3000")
            .set("reconnect.backoff.max.ms", "1000");
        config
    }
}
