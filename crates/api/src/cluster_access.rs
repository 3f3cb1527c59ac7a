//! How Connect's workers, and a mirror, reach a Kafka cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{KafkaClusterRef, SecretKeyRef};

// It has exactly one of the two.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub struct ClusterAccess {
    /// A `KafkaCluster` that Quorate runs. Quorate makes the credentials and the ACLs. Give either this or `external`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<KafkaClusterRef>,
    /// Any other Kafka.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external: Option<ExternalKafka>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ExternalKafka {
    /// Comma-separated `host:port`.
    #[schemars(length(min = 1, max = 4096))]
    pub bootstrap_servers: String,
    /// Present (`{}` is enough): the brokers speak TLS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<ExternalTls>,
    /// How to log in. Default: no SASL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sasl: Option<ExternalSasl>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct ExternalTls {
    /// The CAs to trust, in PEM. Default: the public ones that Java knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_from: Option<SecretKeyRef>,
    /// A client certificate with its chain, in PEM. It needs `keyFrom`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate_from: Option<SecretKeyRef>,
    /// That certificate's key, in PEM and not encrypted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_from: Option<SecretKeyRef>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ExternalSasl {
    /// `SCRAM-SHA-512`, `SCRAM-SHA-256`, or `PLAIN`, which needs `tls`.
    pub mechanism: SaslMechanism,
    /// The user's name.
    #[schemars(length(min = 1, max = 255))]
    pub username: String,
    /// Where its password is kept.
    pub password_from: SecretKeyRef,
}

/// It displays as the value of `sasl.mechanism`.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum SaslMechanism {
    #[serde(rename = "SCRAM-SHA-512")]
    #[strum(serialize = "SCRAM-SHA-512")]
    ScramSha512,
    #[serde(rename = "SCRAM-SHA-256")]
    #[strum(serialize = "SCRAM-SHA-256")]
    ScramSha256,
    #[serde(rename = "PLAIN")]
    #[strum(serialize = "PLAIN")]
    Plain,
}

impl ClusterAccess {
    /// The namespace and the name of its `KafkaCluster`. `home` is the namespace of the resource that has this field.
    pub fn cluster_in<'a>(&'a self, home: &'a str) -> Option<(&'a str, &'a str)> {
        let cluster = self.cluster.as_ref()?;
        Some((cluster.namespace.as_deref().unwrap_or(home), cluster.name.as_str()))
    }
}

impl ExternalKafka {
    /// Each `host:port`, in lower case and without a scheme such as `SASL_SSL://`, which Kafka's clients ignore.
    pub fn servers(&self) -> Vec<String> {
        let servers = self.bootstrap_servers.split([',', '\n']).map(str::trim).filter(|server| !server.is_empty());
        servers.map(|server| server.split_once("://").map_or(server, |(_, rest)| rest).to_ascii_lowercase()).collect()
    }
}
