//! Strimzi's certificates have RSA keys and Quorate's have P-256 keys, and TLS 1.2 has other cipher suites for each.

use quorate_api::{KafkaClusterSpec, Listener, RawConfig, Role};
use quorate_kafka_config::spelling::flattened;

fn with_quorates_certificate(spec: &KafkaClusterSpec) -> impl Iterator<Item = &Listener> {
    spec.listeners.iter().filter(|it| it.tls.as_ref().is_some_and(|tls| tls.secret_name.is_none()))
}

/// The operator refuses only settings that leave no handshake at all, and takes these if TLS 1.3 works.
pub fn refusals(spec: &KafkaClusterSpec) -> Vec<String> {
    let loses_clients = |listener: &&Listener| {
        let mut brokers = spec.pools.iter().filter(|pool| pool.has(Role::Broker));
        brokers.any(|pool| needs_rsa(&[&listener.config, &pool.config, &spec.config]))
    };
    let refusal = |listener: &Listener| {
        format!(
            "ssl.cipher.suites would shut every TLS 1.2 client out of the listener {}, as its new certificate has an \
             ECDSA key: add TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, or give the listener an RSA certificate of your own",
            listener.name
        )
    };
    with_quorates_certificate(spec).filter(loses_clients).map(refusal).collect()
}

/// The first of the `layers` that has a key wins. Only the suites of TLS 1.2 have `_WITH_` in their names.
fn needs_rsa(layers: &[&RawConfig]) -> bool {
    let value = |key: &str| layers.iter().find_map(|it| it.get(key)).and_then(flattened).unwrap_or_default();
    let (protocols, suites) = (value("ssl.enabled.protocols"), value("ssl.cipher.suites"));
    (protocols.is_empty() || protocols.contains("TLSv1.2")) && suites.contains("_WITH_") && !suites.contains("_ECDSA_")
}

/// What clients allow cannot be seen from here.
pub fn notes(spec: &KafkaClusterSpec) -> Vec<String> {
    let note = |listener: &Listener| {
        format!(
            "the listener {} gets a certificate with an ECDSA key: if a client allows only TLS 1.2 with RSA cipher \
             suites, first give the listener an RSA certificate of your own",
            listener.name
        )
    };
    with_quorates_certificate(spec).map(note).collect()
}

#[test]
fn suites_that_serve_tls_1_2_only_with_rsa_are_refused() {
    use serde_json::json;

    let (new, rsa) = ("TLS_AES_256_GCM_SHA384", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384");
    let ecdsa = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384";
    for (config, tls, expected) in [
        (json!({}), json!({}), 0),
        (json!({"ssl.cipher.suites": new}), json!({}), 0),
        (json!({"ssl.cipher.suites": [new, rsa]}), json!({}), 1),
        (json!({"ssl.cipher.suites": [new, rsa, ecdsa]}), json!({}), 0),
        (json!({"ssl.cipher.suites": [new, rsa], "ssl.enabled.protocols": "TLSv1.3"}), json!({}), 0),
        (json!({"ssl.cipher.suites": [new, rsa]}), json!({"secretName": "own"}), 0),
    ] {
        let mut cluster = super::conversion::cluster(&super::sample::strimzi()).0.unwrap();
        cluster["spec"]["config"] = config.clone();
        cluster["spec"]["listeners"][1]["tls"] = tls.clone();
        assert_eq!(refusals(&super::cluster::spec_of(&cluster).unwrap()).len(), expected, "{config}, {tls}");
    }
}
