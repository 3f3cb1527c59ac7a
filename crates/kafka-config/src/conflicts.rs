//! Values that Kafka accepts one by one, but that take a node down given its other settings, its heap or its peers.

use crate::{Catalog, ChangeCost, Refusal, Roles, Settings};

const CLEANER_BUFFERS: [&str; 2] = ["log.cleaner.dedupe.buffer.size", "log.cleaner.io.buffer.size"];
/// What an idle broker needs beside those buffers.
const LEAST_FREE_HEAP_MEBIBYTES: i64 = 64;
const HEARTBEAT: &str = "broker.heartbeat.interval.ms";
const SESSION: &str = "broker.session.timeout.ms";
const CONNECTIONS: &str = "max.connections";
/// A node keeps these open to the active controller: Raft, heartbeats, ISR changes and forwarded requests.
const CONNECTIONS_PER_NODE: i64 = 4;
const SUITES: &str = "ssl.cipher.suites";
const PROTOCOLS: &str = "ssl.enabled.protocols";
/// The suites that Quorate's own client speaks.
const TLS_1_3_SUITES: [&str; 3] = ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"];
const TLS_1_2_CIPHERS: [&str; 3] = ["AES_128_GCM_SHA256", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CertificateKey {
    /// As in every certificate that Quorate issues.
    Ecdsa,
    Unknown,
}

/// What a pool's settings must fit.
pub struct Surroundings<'a> {
    pub roles: Roles,
    /// `None` if the user gives the JVM its options.
    pub heap_mebibytes: Option<u64>,
    /// In the whole cluster.
    pub nodes: usize,
    /// The settings of each pool of brokers.
    pub brokers: &'a [&'a Settings],
    /// The client listeners that have TLS.
    pub tls_listeners: &'a [(&'a str, CertificateKey)],
}

impl Catalog {
    /// `settings` are normalized, and hold no secret.
    pub fn conflicts(&self, settings: &Settings, around: &Surroundings<'_>) -> Vec<Refusal> {
        let listeners = around.tls_listeners.iter().filter(|_| around.roles.broker);
        let handshakes =
            listeners.filter_map(|(name, key)| handshake(settings, &format!("listener.name.{name}."), *key));
        let found = [
            self.cleaner_buffers(settings, around),
            self.session(settings, around),
            self.connections(settings, around),
            handshake(settings, "", CertificateKey::Ecdsa),
        ];
        let all = found.into_iter().flatten().chain(handshakes).chain(self.placeholders(settings, around.roles));
        all.map(|(key, objection)| Refusal { message: format!("{key} {objection}"), key }).collect()
    }

    fn number(&self, settings: &Settings, key: &str) -> Option<i64> {
        settings.get(key).cloned().or_else(|| self.built_in(key))?.parse().ok()
    }

    fn cleaner_buffers(&self, settings: &Settings, around: &Surroundings<'_>) -> Option<(String, String)> {
        let heap = i64::try_from(around.heap_mebibytes.filter(|_| around.roles.broker)?).ok()?;
        let mebibytes = |key: &&str| self.number(settings, key).unwrap_or_default() >> 20;
        let largest = CLEANER_BUFFERS.into_iter().filter(|key| settings.contains_key(*key)).max_by_key(mebibytes)?;
        let needed: i64 = CLEANER_BUFFERS.iter().map(mebibytes).sum();
        (needed > heap - LEAST_FREE_HEAP_MEBIBYTES).then(|| {
            let objection = format!("gives the log cleaner {needed}Mi, which does not fit in a heap of {heap}Mi: lower it, or raise the pool's heap first");
            (largest.to_owned(), objection)
        })
    }

    fn session(&self, settings: &Settings, around: &Surroundings<'_>) -> Option<(String, String)> {
        let session = self.number(settings, SESSION).filter(|_| around.roles.controller)?;
        let heartbeat = around.brokers.iter().filter_map(|broker| self.number(broker, HEARTBEAT)).max()?;
        (session < heartbeat.saturating_mul(2)).then(|| {
            let objection = format!(
                "is {session} ms and {HEARTBEAT} is {heartbeat} ms, so healthy brokers would be fenced: make the session last two heartbeats or more"
            );
            (SESSION.to_owned(), objection)
        })
    }

    /// Kafka exempts the brokers' replication listener from the limit, but not the controllers' listener.
    fn connections(&self, settings: &Settings, around: &Surroundings<'_>) -> Option<(String, String)> {
        let least = i64::try_from(around.nodes).ok()? * CONNECTIONS_PER_NODE;
        (around.roles.controller && self.number(settings, CONNECTIONS)? < least).then(|| {
            let objection =
                format!("would make a controller shut out some of the {} nodes: use at least {least}", around.nodes);
            (CONNECTIONS.to_owned(), objection)
        })
    }

    /// Kafka reports the value that a config provider resolved, never the placeholder. So a live change could never be
    /// confirmed.
    fn placeholders(&self, settings: &Settings, roles: Roles) -> Vec<(String, String)> {
        let is_resolved = |value: &str| settings.contains_key("config.providers") && has_placeholder(value);
        let live = settings
            .iter()
            .filter(|(key, value)| is_resolved(value) && self.change_cost(key, roles) == ChangeCost::Live);
        live.map(|(key, _)| {
            (key.clone(), format!("changes live, so it cannot come from a config provider{USE_CONFIG_FROM}"))
        })
        .collect()
    }
}

pub(crate) const USE_CONFIG_FROM: &str = ": write the value itself, or put it in a Secret and name that in configFrom";

/// Such as `${env:NAME}`.
pub(crate) fn has_placeholder(value: &str) -> bool {
    value.split_once("${").and_then(|(_, rest)| rest.split_once('}')).is_some_and(|(inner, _)| inner.contains(':'))
}

/// `prefix` is a listener's, or empty for the ports that the nodes and Quorate use.
fn handshake(settings: &Settings, prefix: &str, key: CertificateKey) -> Option<(String, String)> {
    let list = |name: &str| {
        let (name, value) =
            settings.get_key_value(&format!("{prefix}{name}")).or_else(|| settings.get_key_value(name))?;
        (!value.is_empty()).then(|| (name, Vec::from_iter(value.split(','))))
    };
    let (protocols, suites) = (list(PROTOCOLS), list(SUITES));
    let allows = |list: &Option<(_, Vec<&str>)>, name: &str| list.as_ref().is_none_or(|(_, all)| all.contains(&name));
    let signatures = if key == CertificateKey::Ecdsa { &["ECDSA"][..] } else { &["ECDSA", "RSA"] };
    let mut tls_1_2 =
        signatures.iter().flat_map(|by| TLS_1_2_CIPHERS.map(|cipher| format!("TLS_ECDHE_{by}_WITH_{cipher}")));
    let works = allows(&protocols, "TLSv1.3") && TLS_1_3_SUITES.iter().any(|suite| allows(&suites, suite))
        || allows(&protocols, "TLSv1.2") && tls_1_2.any(|suite| allows(&suites, &suite));
    let own = [&suites, &protocols].into_iter().flatten().find(|(name, _)| name.starts_with(prefix));
    let (cause, signature) = match key {
        CertificateKey::Ecdsa => ("with the ECDSA certificates that Quorate issues", "ECDSA"),
        CertificateKey::Unknown => ("when Quorate checks the certificate", "RSA"),
    };
    let objection = format!(
        "leaves no handshake that can succeed {cause}: allow TLSv1.3 with TLS_AES_256_GCM_SHA384, or TLSv1.2 with TLS_ECDHE_{signature}_WITH_AES_256_GCM_SHA384"
    );
    own.filter(|_| !works).map(|(name, _)| ((*name).clone(), objection))
}
