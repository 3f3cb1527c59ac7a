//! Settings that are valid alone.

#![allow(clippy::unwrap_used)]

use quorate_kafka_config::{Catalog, CertificateKey, Roles, Scope, Surroundings};
use serde_json::{Value, json};

const RSA_SUITE: &str = "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384";

/// For three nodes with both roles and a heap of 256Mi.
fn refusals(version: &str, config: &Value) -> Vec<String> {
    let catalog = Catalog::for_version(version.parse().unwrap());
    let normalized = catalog.normalize(&serde_json::from_value(config.clone()).unwrap(), Scope::Cluster);
    let around = Surroundings {
        roles: Roles { controller: true, broker: true },
        heap_mebibytes: Some(256),
        nodes: 3,
        brokers: &[&normalized.settings],
        tls_listeners: &[("ours", CertificateKey::Ecdsa), ("theirs", CertificateKey::Unknown)],
    };
    let conflicts = catalog.conflicts(&normalized.settings, &around);
    normalized.refusals.iter().chain(&conflicts).map(|refusal| refusal.message.clone()).collect()
}

#[test]
fn what_would_take_a_node_down_is_refused_once_with_its_fix() {
    let cases = [
        (
            json!({"log.cleaner.dedupe.buffer.size": 1 << 30}),
            "log.cleaner.dedupe.buffer.size gives the log cleaner 1024Mi",
        ),
        (json!({"log.cleaner.io.buffer.size": 100 << 20}), "log.cleaner.io.buffer.size gives the log cleaner 228Mi"),
        (json!({"broker.session.timeout.ms": 45}), "broker.session.timeout.ms is 45 ms"),
        (json!({"broker.heartbeat.interval.ms": 20_000}), "two heartbeats"),
        (json!({"max.connections": 10}), "at least 12"),
        (json!({"ssl.enabled.protocols": "TLSv1.2", "ssl.cipher.suites": RSA_SUITE}), "ECDSA"),
        (json!({"ssl.enabled.protocols": "TLSv1.1"}), "ssl.enabled.protocols leaves no handshake"),
        (json!({"listener.name.ours.ssl.cipher.suites": RSA_SUITE}), "listener.name.ours.ssl.cipher.suites leaves"),
        (json!({"listener.name.theirs.ssl.cipher.suites": "TLS_RSA_WITH_AES_128_CBC_SHA"}), "TLS_ECDHE_RSA"),
        (json!({"config.providers": "env", "max.connections.per.ip.overrides": "${env:LIMITS}"}), "configFrom"),
        (json!({"config.providers": "env", "log.retention.hours": "${env:HOURS}"}), "configFrom"),
    ];
    for (config, words) in cases {
        let found = refusals("4.3.1", &config);
        assert!(matches!(&found[..], [only] if only.contains(words)), "{config}: {found:?}");
    }
}

#[test]
fn the_right_values_pass() {
    let cases = [
        json!({"log.cleaner.dedupe.buffer.size": 192 << 20, "max.connections": 12}),
        json!({"broker.session.timeout.ms": 45_000}),
        json!({"broker.session.timeout.ms": 1000, "broker.heartbeat.interval.ms": 500}),
        json!({"ssl.cipher.suites": [RSA_SUITE, "TLS_AES_128_GCM_SHA256"]}),
        json!({"ssl.enabled.protocols": "TLSv1.2", "ssl.cipher.suites": "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"}),
        json!({"listener.name.theirs.ssl.cipher.suites": RSA_SUITE}),
        json!({"config.providers": "env", "sasl.oauthbearer.sub.claim.name": "${env:CLAIM}"}),
    ];
    for config in cases {
        assert_eq!(refusals("4.3.1", &config), [""; 0], "{config}");
    }
}

#[test]
fn a_range_binds_only_the_releases_that_it_is_known_for() {
    let config = json!({"queued.max.requests": 0});
    assert_eq!([refusals("4.4.0", &config).len(), refusals("4.9.0", &config).len()], [1, 0]);
    let later = Catalog::for_version("4.9.0".parse().unwrap());
    assert_eq!(later.normalize(&serde_json::from_value(config).unwrap(), Scope::Cluster).out_of_range.len(), 1);
    for harmful in [json!({"queued.max.requests": "many"}), json!({"num.io.threads": 0})] {
        assert_eq!(refusals("4.9.0", &harmful).len(), 1, "{harmful}");
    }
}
