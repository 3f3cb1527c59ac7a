//! Makes Kafka clients from the settings. Certificates are read on each use, so that renewing them needs no restart.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use quorate_clients::kafka::{Address, Client, Credentials, Error, Pool};
use rdkafka::ClientConfig;

use crate::settings::Common;

/// The default of Kafka's `connections.max.idle.ms`, after which the broker closes the connection anyway.
const MAX_IDLE_TIME: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Kafka {
    settings: Common,
    timeout: Duration,
}

impl Kafka {
    /// `timeout` limits connecting, and each request. Fails if the certificates are unusable.
    pub fn new(settings: Common, timeout: Duration) -> Result<Self> {
        let kafka = Self { settings, timeout };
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

    /// A new client with its own connection pool, which closes when the client is dropped.
    pub fn client(&self) -> Client {
        let kafka = self.clone();
        let credentials = move || kafka.credentials().map_err(|_| Error::Credentials("a TLS file cannot be read"));
        Client::new(Pool::new(self.timeout, MAX_IDLE_TIME), self.settings.kafka_bootstrap_servers.clone(), credentials)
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
            // A restarted pod's old IP address drops packets, so connecting to it only ever times out.
            .set("socket.connection.setup.timeout.ms", "3000")
            .set("reconnect.backoff.max.ms", "1000");
        config
    }
}
