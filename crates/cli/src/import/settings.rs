//! Kafka's settings, for a cluster and for a topic.

use quorate_kafka_config::spelling::flattened;
use quorate_kafka_config::{Catalog, Scope, Version, tiered};
use serde_json::{Map, Value};

use super::fields::Fields;
use super::fields::Severity::{self, Gap, IfNew, Note};

pub const DEFAULT_VERSION: Version = Version { major: 4, minor: 3, patch: 1 };
pub const MOST_KEYS: usize = 1000;

/// Starts of keys that Strimzi ignores in `config`. Carried over, they would take effect for the first time.
const IGNORED: &str = "advertised. authorizer. broker. controller. host.name inter.broker.listener.name listener. \
    listeners log.dir metadata.log.dir node.id password. port process.roles sasl. security. ssl. super.user";
const NOT_IGNORED: &str = "broker.heartbeat.interval.ms broker.session.timeout.ms controller.socket.timeout.ms \
    controller.quorum.election.backoff.max.ms controller.quorum.election.timeout.ms controller.quorum.fetch.timeout.ms \
    sasl.server.max.receive.size ssl.cipher.suites ssl.enabled.protocols ssl.protocol ssl.secure.random.implementation";
/// Starts of keys that Kafka 4 dropped.
const OBSOLETE: &str = "auto.include.jmx.reporter controlled.shutdown.max.retries controlled.shutdown.retry.backoff.ms \
    cruise.control. inter.broker.protocol.version leader.imbalance.per.broker.percentage \
    log.message.downconversion.enable log.message.format.version message.downconversion.enable message.format.version \
    offsets.commit.required.acks reserved.broker.max.id zookeeper.";
/// A topic's keys that have no default on the server, and so are in no catalog.
const ONLY_ON_TOPICS: &str = "follower.replication.throttled.replicas leader.replication.throttled.replicas \
    remote.log.copy.disable remote.log.delete.on.disable remote.storage.enable";
const ALLOW_EVERYONE: &str = "allow.everyone.if.no.acl.found";

/// What else the `Kafka` has that decides whether a setting had any effect.
#[derive(Clone, Copy)]
pub struct Features {
    pub has_authorizer: bool,
    pub has_tiered_storage: bool,
    /// The nodes go on running the old image, with whatever classes it has.
    pub keeps_image: bool,
}

pub fn default_catalog() -> &'static Catalog {
    Catalog::for_version(DEFAULT_VERSION)
}

/// The settings that could mean something to the new cluster.
fn current(config: &mut Fields) -> Map<String, Value> {
    let mut settings = config.take_all();
    settings.retain(|key, value| {
        let is_obsolete = OBSOLETE.split(' ').any(|start| key.starts_with(start));
        if is_obsolete {
            config.say(Note, key, "not carried over, as Kafka 4 does not have it");
        }
        !is_obsolete && !value.is_null()
    });
    for prefix in ["log.message.timestamp", "message.timestamp"] {
        let key = format!("{prefix}.difference.max.ms");
        let Some(value) = settings.remove(&key) else { continue };
        config.say(Note, &key, format_args!("becomes {prefix}.before.max.ms and {prefix}.after.max.ms"));
        for side in ["before", "after"] {
            settings.entry(format!("{prefix}.{side}.max.ms")).or_insert(value.clone());
        }
    }
    settings
}

pub fn of_topic(mut config: Fields) -> Map<String, Value> {
    let settings = current(&mut config);
    let is_known = |key: &str| Catalog::is_harmless(key) || ONLY_ON_TOPICS.split(' ').any(|known| known == key);
    for key in settings.keys().filter(|key| !is_known(key)) {
        config.say(Gap, key, "is no setting that Quorate knows, and Kafka refuses a topic with an unknown one");
    }
    settings
}

pub fn config(mut config: Fields, catalog: &Catalog, features: Features) -> Map<String, Value> {
    config.discard_if(ALLOW_EVERYONE, "false");
    if !features.has_authorizer {
        config.discard(&[ALLOW_EVERYONE]);
    }
    let written = current(&mut config);
    let has_plugins = features.has_tiered_storage || written.iter().any(|(key, value)| is_foreign_class(key, value));
    let mut settings = Map::new();
    for (key, value) in written {
        if features.has_tiered_storage && tiered::is_managed(&key) {
            config.say(Note, &key, "not carried over, as it follows from tieredStorage");
            continue;
        }
        let is_passed_on = features.has_tiered_storage && tiered::is_passed_on(&key) && !tiered::looks_secret(&key);
        let reader = match has_plugins {
            true if is_passed_on => Reader::TieredStorage,
            true => Reader::AnyPlugin,
            false => Reader::None,
        };
        if let Some((severity, objection)) = objection(catalog, &key, &value, reader) {
            config.say(severity, &key, format_args!("not carried over: {objection}"));
            continue;
        }
        if is_foreign_class(&key, &value) && !features.keeps_image {
            config.say(Gap, &key, "the image is now apache/kafka, and no node starts without the class: see plugins");
        }
        settings.insert(key, value);
    }
    // Quorate's default of 2 would stop writes to a topic with two replicas whenever one is down.
    settings.entry("min.insync.replicas").or_insert_with(|| {
        let message = "is written out as Strimzi's default, 1: remove it for Quorate's safer one";
        config.say(Note, "min.insync.replicas", message);
        1.into()
    });
    if !settings.contains_key("default.replication.factor") {
        config.say(IfNew, "default.replication.factor", "was 1 by default, and is now the number of brokers, up to 3");
    }
    settings
}

/// What may have read a key that Kafka does not know.
#[derive(Clone, Copy)]
enum Reader {
    None,
    AnyPlugin,
    TieredStorage,
}

fn objection(catalog: &Catalog, key: &str, value: &Value, reader: Reader) -> Option<(Severity, String)> {
    let text = flattened(value).unwrap_or_default();
    // Strimzi applies a few of these, and its names for the listeners are not Quorate's.
    if key.starts_with("listener.name.") {
        return Some((Gap, "if it was in effect, put it in the listener's config, without the prefix".into()));
    }
    if IGNORED.split(' ').any(|start| key.starts_with(start)) && !NOT_IGNORED.split(' ').any(|taken| taken == key) {
        return Some((Note, "Strimzi ignores it here".into()));
    }
    if key.starts_with("config.providers") || text.contains("${") || text.contains("io.strimzi.") {
        let message = "it needs one of Strimzi's plugins, or a config provider. For a secret, use configFrom";
        return Some((Gap, message.into()));
    }
    let mut normalized = catalog.normalize(&[(key.to_owned(), value.clone())].into(), Scope::Cluster);
    if let Some(refusal) = normalized.refusals.pop() {
        return Some((Gap, refusal.message));
    }
    match reader {
        _ if normalized.unknown.is_empty() => None,
        Reader::TieredStorage => None,
        // Nothing tells whether a plugin's setting is a secret, and `config` ends up in a ConfigMap.
        Reader::AnyPlugin => {
            Some((Gap, "Kafka does not know it. If a plugin does, add it to config or configFrom".into()))
        }
        Reader::None => Some((Note, "Kafka 4 does not know it, and config names no plugin that could".into())),
    }
}

fn is_foreign_class(key: &str, value: &Value) -> bool {
    let names_classes = key.contains(".class") && !key.ends_with(".path") || key.ends_with(".reporters");
    let is_kafkas = |class: &str| ["org.apache.kafka.", "kafka."].iter().any(|start| class.trim().starts_with(start));
    names_classes && flattened(value).is_some_and(|text| !text.is_empty() && !text.split(',').all(is_kafkas))
}
