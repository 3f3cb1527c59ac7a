//! What users write, and what Kafka gets. These spellings are hashed into revisions.

#![allow(clippy::unwrap_used)]

use quorate_kafka_config::{Catalog, Normalized, Scope, Version, size_defaults};
use serde_json::{Value, json};

const RELEASES: [&str; 5] = ["4.0.2", "4.1.2", "4.2.2", "4.3.1", "4.4.0"];

fn catalog(version: &str) -> &'static Catalog {
    Catalog::for_version(version.parse().unwrap())
}

fn normalize(config: Value) -> Normalized {
    catalog("4.3.1").normalize(&serde_json::from_value(config).unwrap(), Scope::Cluster)
}

fn refusal(key: &str, value: Value) -> String {
    let mut normalized = normalize(json!({ key: value }));
    assert!(normalized.settings.is_empty(), "{key} passed");
    let refusal = normalized.refusals.remove(0);
    assert_eq!(refusal.key, key);
    refusal.message
}

#[test]
fn every_spelling_of_a_value_gives_the_same_one() {
    let largest_long = json!([i64::MAX, 9.223372036854776e18, "9223372036854776000"]);
    for (key, spellings, canonical) in [
        ("log.retention.ms", json!([1800000, 1.8e6, "1.8e+06", " 1800000\n"]), "1800000"),
        ("num.partitions", json!([3, "3", 3.0, "3.0", "+3", "03"]), "3"),
        ("log.flush.interval.messages", largest_long, "9223372036854775807"),
        ("log.preallocate", json!([true, "TRUE", " True "]), "true"),
        ("log.cleaner.min.cleanable.ratio", json!([0.5, ".50", "5e-1"]), "0.5"),
        ("log.cleaner.io.max.bytes.per.second", json!([1e300, "1.0E300"]), "1e300"),
        ("log.cleanup.policy", json!([["compact", "delete"], "compact , delete"]), "compact,delete"),
        ("ssl.cipher.suites", json!([[], ""]), ""),
        ("group.consumer.migration.policy", json!(["upgrade", "Upgrade"]), "UPGRADE"),
        ("compression.type", json!([" zstd "]), "zstd"),
        ("listener.name.plain.max.connections", json!(["1e3", 1000]), "1000"),
        ("plugin.batch", json!([1.8e6, 1800000, "1800000"]), "1800000"),
    ] {
        for spelling in spellings.as_array().unwrap() {
            for version in RELEASES {
                let raw = [(key.to_owned(), spelling.clone())].into();
                let settings = catalog(version).normalize(&raw, Scope::Pool).settings;
                assert_eq!(settings.get(key).map(String::as_str), Some(canonical), "{key}: {spelling}");
            }
        }
    }
}

#[test]
fn coarser_units_become_milliseconds_by_kafkas_precedence() {
    for (config, expected) in [
        (json!({"log.retention.hours": 2}), json!({"log.retention.ms": "7200000"})),
        (json!({"log.retention.hours": -1}), json!({"log.retention.ms": "-1"})),
        (json!({"log.retention.hours": 2, "log.retention.minutes": 1}), json!({"log.retention.ms": "60000"})),
        (json!({"log.retention.hours": 2, "log.retention.ms": 5}), json!({"log.retention.ms": "5"})),
        (json!({"log.roll.hours": 1}), json!({"log.roll.ms": "3600000"})),
        (json!({"log.flush.scheduler.interval.ms": 9}), json!({"log.flush.scheduler.interval.ms": "9"})),
    ] {
        assert_eq!(json!(normalize(config).settings), expected);
    }
}

#[test]
fn awkward_text_stays_intact() {
    let awkward = "a=b\nnode.id=7\\ \u{a0}żółć\u{a0}";
    let normalized = normalize(json!({"plugin.motd": awkward, "ssl.provider": awkward}));
    assert_eq!(normalized.settings.values().collect::<Vec<_>>(), [awkward, awkward]);
    assert_eq!(normalized.unknown, ["plugin.motd"]);
}

#[test]
fn a_refusal_names_the_problem_and_the_fix() {
    assert_eq!(
        refusal("num.io.threads", json!("banana")),
        "num.io.threads is \"banana\", but must be an int (a 32-bit integer)"
    );
    for (key, value, expected) in [
        ("num.io.threads", json!(0), "of at least 1"),
        ("num.io.threads", json!(2.5), "an int"),
        ("num.io.threads", json!(1u64 << 31), "32-bit"),
        ("log.retention.ms", json!("1e19"), "64-bit"),
        ("log.retention.hours", json!(0), "other than 0"),
        ("log.cleaner.min.cleanable.ratio", json!("NaN"), "a double"),
        ("compression.zstd.level", json!(23), "to 22"),
        ("compression.type", json!("ZSTD"), "one of gzip"),
        ("log.cleanup.policy", json!(["compact", "shred"]), "any of compact, delete"),
        ("log.preallocate", json!("yes"), "true or false"),
        ("num.partitions", json!(null), "remove a key to get its default"),
        ("log", json!({"retention": 1}), "with dots"),
        ("plugin.list", json!([[1]]), "flat list"),
        ("zookeeper.connect", json!("zk:2181"), "ZooKeeper mode"),
        ("broker.rack", json!("a"), "zoneAwareness"),
        ("listener.name.replication.ssl.client.auth", json!("none"), "configures the internal listeners"),
        ("ssl.keystore.location", json!("/x"), "mutual TLS"),
        ("super.users", json!("User:me"), "lock"),
        ("controlled.shutdown.enable", json!("FALSE"), "must stay on"),
        ("max.connections", json!(0), "shut out"),
        ("num.io.thread", json!(8), "did you mean num.io.threads?"),
        ("log.retnetion.hour", json!(8), "did you mean log.retention.hours?"),
        ("AUTO_CREATE_TOPICS_ENABLE", json!(true), "did you mean auto.create.topics.enable?"),
        ("listener.name.a.max.conections", json!(9), "listener.name.a.max.connections?"),
        ("listener.name.CONTROLLER.ssl.client.auth", json!("none"), "lower case"),
        ("retention.ms", json!(1), "write log.retention.ms"),
        ("max.message.bytes", json!(1), "write message.max.bytes"),
        ("a=b", json!(1), "is not a key"),
        ("plugin.blob", json!("x".repeat(65537)), "65536 bytes"),
    ] {
        let message = refusal(key, value);
        assert!(message.starts_with(key) && message.contains(expected), "{message}");
    }
}

#[test]
fn limits_give_one_short_refusal() {
    let many = (0..1001).map(|n| (format!("plugin.{n}"), json!(n))).collect();
    for config in [Value::Object(many), json!({ "é".repeat(5000): 1 })] {
        let Normalized { settings, refusals, .. } = normalize(config);
        assert!(settings.is_empty() && refusals.len() == 1 && refusals[0].message.len() < 300);
    }
}

#[test]
fn secrets_belong_in_config_from_and_are_never_echoed() {
    let kafka = catalog("4.3.1");
    for key in ["delegation.token.secret.key", "listener.name.a.scram-sha-512.sasl.jaas.config"] {
        let message = refusal(key, json!("hunter2"));
        assert!(message.contains("configFrom") && !message.contains("hunter2"));
        assert_eq!(kafka.check_secret(key, "hunter2\n"), Ok((key.into(), "hunter2".into())));
    }
    for key in ["num.io.threads", "min.insync.replicas", "node.id", "sasl.jaas.confg"] {
        assert!(!kafka.check_secret(key, "hunter2").unwrap_err().message.contains("hunter2"));
    }
    assert_eq!(kafka.check_secret("log.roll.hours", "1"), Ok(("log.roll.ms".into(), "3600000".into())));
    assert!(kafka.check_secret("min.insync.replicas", "2").is_err());
}

#[test]
fn the_minimum_in_sync_is_for_the_whole_cluster() {
    let raw = [("min.insync.replicas".to_owned(), json!(2))].into();
    assert!(catalog("4.3.1").normalize(&raw, Scope::Cluster).refusals.is_empty());
    assert!(catalog("4.3.1").normalize(&raw, Scope::Pool).refusals[0].message.contains("spec.config"));
}

#[test]
fn a_key_of_another_release_is_unknown_rather_than_misspelt() {
    let key = "group.streams.max.size";
    let normalized = catalog("4.0.2").normalize(&[(key.to_owned(), json!(5))].into(), Scope::Pool);
    assert_eq!(normalized.unknown, [key]);
    assert!(!catalog("4.0.2").accepts(key, "5"));
    assert!(catalog("4.3.1").accepts(key, "5") && !catalog("4.3.1").accepts(key, "0"));
    assert!(catalog("5.0.0").accepts("max.decompressed.message.bytes", "5"));
}

#[test]
fn size_defaults_fit_the_cluster_and_every_release() {
    for (brokers, replicas, minimum) in [(0, "1", "1"), (1, "1", "1"), (2, "2", "1"), (3, "3", "2"), (9, "3", "2")] {
        for (key, value) in size_defaults(brokers) {
            assert_eq!(value, if key.ends_with("factor") { replicas } else { minimum });
            assert!(RELEASES.iter().all(|v| catalog(v).accepts(&key, &value)), "{key}");
        }
    }
}

#[test]
fn versions_are_three_numbers_from_four_on() {
    let version: Version = serde_json::from_value(json!("v4.10.1")).unwrap();
    assert_eq!((json!(version), version.release()), (json!("4.10.1"), "4.10".into()));
    assert!(version > "4.9.7".parse().unwrap());
    for (text, expected) in [("3.9.1", "too old"), ("4.3", "three numbers"), ("4.3.1-rc1", "three numbers")] {
        assert!(text.parse::<Version>().unwrap_err().to_string().contains(expected));
    }
}
