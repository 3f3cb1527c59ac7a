//! The workers' settings that are neither secret nor the launcher's. Pure.

use quorate_api::ConnectIdentity;
use quorate_api::checks::connect::{ALLOWLIST, has_allowlist};
use quorate_kafka_config::Version;
use quorate_node_spec::Settings;

const JSON: &str = "org.apache.kafka.connect.json.JsonConverter";
const POLICY: &str = "connector.client.config.override.policy";

const DEFAULTS: [(&str, &str); 5] = [
    ("key.converter", JSON),
    ("value.converter", JSON),
    // Kafka's default leaves the tasks of a worker that has gone idle for five minutes, even if it is back sooner.
    ("scheduled.rebalance.max.delay.ms", "0"),
    // Kafka's default keeps a worker that was slow to read the configs out of the group for five minutes.
    ("worker.unsync.backoff.ms", "10000"),
    // It bounds what a source sends again after a crash.
    ("offset.flush.interval.ms", "10000"),
];

/// The client settings that any connector may override. None names a host, a file or a class.
const TUNING: &str = "acks,auto.offset.reset,batch.size,buffer.memory,client.id,client.rack,compression.type,\
    delivery.timeout.ms,enable.idempotence,fetch.max.bytes,fetch.max.wait.ms,fetch.min.bytes,group.id,group.protocol,\
    heartbeat.interval.ms,isolation.level,linger.ms,max.block.ms,max.in.flight.requests.per.connection,\
    max.partition.fetch.bytes,max.poll.interval.ms,max.poll.records,max.request.size,metadata.max.age.ms,\
    receive.buffer.bytes,request.timeout.ms,retries,retry.backoff.ms,send.buffer.bytes,session.timeout.ms";

/// `chosen` are the user's.
pub fn settings(chosen: Settings, identity: &ConnectIdentity, version: Version) -> Settings {
    let mut settings = Settings::from(DEFAULTS.map(|(key, value)| (key.to_owned(), value.to_owned())));
    settings.extend(chosen);
    let theirs = settings.remove(ALLOWLIST);
    if has_allowlist(version) {
        let mut allowed = Vec::from_iter(TUNING.split(','));
        for key in theirs.iter().flat_map(|keys| keys.split(',')).map(str::trim) {
            // Kafka refuses a list with an empty or a repeated entry.
            if !key.is_empty() && !allowed.contains(&key) {
                allowed.push(key);
            }
        }
        settings.insert(ALLOWLIST.into(), allowed.join(","));
    }
    let own = [
        (POLICY, if has_allowlist(version) { "Allowlist" } else { "None" }),
        ("group.id", identity.group_id.as_str()),
        ("config.storage.topic", identity.config_storage_topic.as_str()),
        ("offset.storage.topic", identity.offset_storage_topic.as_str()),
        ("status.storage.topic", identity.status_storage_topic.as_str()),
    ];
    settings.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
    settings
}

/// They count only when a worker creates the three topics, so they are no part of a revision.
pub fn replication_defaults(factor: usize) -> Settings {
    ["config", "offset", "status"]
        .map(|topic| (format!("{topic}.storage.replication.factor"), factor.to_string()))
        .into()
}

#[test]
fn connectors_may_override_only_what_is_listed_and_nothing_where_kafka_has_no_list() {
    let identity = ConnectIdentity::derived("", "shop", "pipes");
    let chosen = Settings::from([
        (ALLOWLIST.to_owned(), "linger.ms, sasl.jaas.config,".to_owned()),
        ("offset.flush.interval.ms".to_owned(), "1".to_owned()),
    ]);
    let listed = format!("{TUNING},sasl.jaas.config");
    for (version, policy, allowlist) in [("4.1.1", "None", None), ("4.2.0", "Allowlist", Some(&listed))] {
        let settings = settings(chosen.clone(), &identity, version.parse().unwrap());
        assert_eq!((settings[POLICY].as_str(), settings.get(ALLOWLIST)), (policy, allowlist), "{version}");
        assert_eq!(settings["offset.flush.interval.ms"], "1");
        assert_eq!(settings["scheduled.rebalance.max.delay.ms"], "0");
        assert_eq!(settings["offset.storage.topic"], "connect.shop.pipes.offsets");
    }
}
