//! The changes of a topic's settings, or of the cluster's defaults for them, that cost records or their order. Pure.

use std::collections::BTreeSet;

use quorate_api::{Destructive, DestructiveReason, KafkaClusterSpec, Pool, Role};
use quorate_clients::kafka::{ConfigChanges, TopicConfig};
use quorate_kafka_config::{Catalog, Scope, Settings};

const POLICY: &str = "cleanup.policy";
const RETENTION: &str = "retention.ms";
/// Each topic setting that decides which records Kafka deletes, and the server setting that is its default.
pub const KEYS: [(&str, &str); 5] = [
    (POLICY, "log.cleanup.policy"),
    (RETENTION, "log.retention.ms"),
    ("retention.bytes", "log.retention.bytes"),
    ("delete.retention.ms", "log.cleaner.delete.retention.ms"),
    ("min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms"),
];
const HOUR: i64 = 3_600_000;
const TIMES: [(i64, &str); 4] = [(24 * HOUR, "day"), (HOUR, "hour"), (60_000, "minute"), (1000, "second")];
const SIZES: [(i64, &str); 4] = [(1 << 40, "TiB"), (1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
/// A retention below this many milliseconds was probably meant in hours. A year has 8,760.
const IMPLAUSIBLE: i64 = 10_000;

/// `found` has the topic's current values of [`KEYS`].
pub fn of_topic(found: &TopicConfig, changes: &ConfigChanges, cluster: &KafkaClusterSpec) -> Vec<Destructive> {
    let loss = |(key, server_key): (&str, &str)| match changes.get(key)? {
        Some(new) => compare(key, current(found, key), Some(new.as_str()), ""),
        None => brokers(cluster).find_map(|pool| {
            let default = default_on(cluster, pool, server_key);
            compare(key, current(found, key), default.as_deref(), ", the cluster's default")
        }),
    };
    KEYS.into_iter().filter_map(loss).collect()
}

/// A new topic has no records yet, but with such a retention it would never keep any.
pub fn of_new_topic(config: &Settings) -> Option<Destructive> {
    let value = config.get(RETENTION)?;
    let hint = unit_hint(RETENTION, value)?;
    let message = format!("{RETENTION} is {}, so Kafka deletes records almost at once{hint}", spelt(RETENTION, value));
    Some(Destructive::new(DestructiveReason::RetentionShortened, [RETENTION], message))
}

pub fn of_growth(found: &TopicConfig, changes: &ConfigChanges, from: i32, to: i32) -> Option<Destructive> {
    let wanted = changes.get(POLICY).and_then(Option::as_deref);
    let is_compacted = current(found, POLICY).into_iter().chain(wanted).any(|it| policies(it).contains("compact"));
    let message = format!(
        "this compacted topic grows from {from} to {to} partitions, so keys move to other partitions, and their old \
         values are never replaced"
    );
    is_compacted.then(|| Destructive::new(DestructiveReason::CompactedTopicGrown, [POLICY], message))
}

/// A new pool is compared with each of the old ones, since their partitions may be reassigned to it.
pub fn of_cluster(old: &KafkaClusterSpec, new: &KafkaClusterSpec) -> Vec<Destructive> {
    let mut pairs = Vec::<(&Pool, &Pool)>::new();
    for pool in brokers(new) {
        let is_added = brokers(old).all(|earlier| earlier.name != pool.name);
        pairs.extend(brokers(old).filter(|earlier| is_added || earlier.name == pool.name).map(|it| (it, pool)));
    }
    let loss = |(_, key): (&str, &str)| {
        pairs.iter().find_map(|(earlier, pool)| {
            let (before, after) = (default_on(old, earlier, key), default_on(new, pool, key));
            compare(key, before.as_deref(), after.as_deref(), " for each topic that does not set its own")
        })
    };
    KEYS.into_iter().filter_map(loss).collect()
}

fn current<'a>(found: &'a TopicConfig, key: &str) -> Option<&'a str> {
    found.own.get(key).or(found.inherited.get(key)).map(String::as_str)
}

fn brokers(cluster: &KafkaClusterSpec) -> impl Iterator<Item = &Pool> {
    cluster.pools.iter().filter(|pool| pool.has(Role::Broker))
}

/// `None` if it comes from a Secret. A synonym such as `log.retention.hours` counts as its main key.
fn default_on(cluster: &KafkaClusterSpec, pool: &Pool, key: &str) -> Option<String> {
    let catalog = Catalog::for_version(cluster.version.parse().ok()?);
    // Any number will do to learn the main key, as only numeric settings have synonyms.
    let is_this = |given: &str| given == key || catalog.check_secret(given, "1").is_ok_and(|(main, _)| main == key);
    if cluster.config_from.iter().any(|setting| is_this(&setting.key)) {
        return None;
    }
    let layers = [(&pool.config, Scope::Pool), (&cluster.config, Scope::Cluster)];
    let chosen = layers.into_iter().find_map(|(raw, scope)| catalog.normalize(raw, scope).settings.remove(key));
    chosen.or_else(|| catalog.built_in(key))
}

/// `None` is a value that is not known. `remark` follows the new value in the message.
fn compare(key: &str, old: Option<&str>, new: Option<&str>, remark: &str) -> Option<Destructive> {
    let (reason, message) = match (old, new) {
        (None, None) => return None,
        (Some(old), Some(new)) if key.ends_with(POLICY) => {
            let message = format!("{key} changes from {old} to {new}{remark}, so Kafka deletes other records");
            (policies(old) != policies(new)).then_some((DestructiveReason::CleanupPolicyChanged, message))?
        }
        (Some(old), Some(new)) => {
            let (from, to, hint) = (spelt(key, old), spelt(key, new), unit_hint(key, new).unwrap_or_default());
            let message = format!("{key} falls from {from} to {to}{remark}, so Kafka deletes records sooner{hint}");
            (limit(new) < limit(old)).then_some((DestructiveReason::RetentionShortened, message))?
        }
        _ => {
            let message = format!("{key} may change, and one of its values is in configFrom: compare them yourself");
            (DestructiveReason::NotChecked, message)
        }
    };
    Some(Destructive::new(reason, [key], message))
}

fn policies(text: &str) -> BTreeSet<&str> {
    text.split(',').map(str::trim).collect()
}

/// To Kafka, a negative value is no limit.
fn limit(text: &str) -> i64 {
    text.trim().parse::<i64>().ok().filter(|limit| *limit >= 0).unwrap_or(i64::MAX)
}

/// As in "604800000 (7 days)".
fn spelt(key: &str, text: &str) -> String {
    let (value, is_time) = (limit(text), key.ends_with(".ms"));
    let (units, smallest) = if is_time { (TIMES, "millisecond") } else { (SIZES, "B") };
    let (size, unit) = units.into_iter().find(|(size, _)| value >= *size).unwrap_or((1, smallest));
    let plural = if is_time && value / size != 1 { "s" } else { "" };
    match value {
        i64::MAX => format!("{text} (no limit)"),
        _ if value % size == 0 => format!("{text} ({} {unit}{plural})", value / size),
        _ => format!("{text} (over {} {unit}{plural})", value / size),
    }
}

fn unit_hint(key: &str, text: &str) -> Option<String> {
    let value = limit(text);
    let is_implausible = key.trim_start_matches("log.") == RETENTION && value < IMPLAUSIBLE;
    is_implausible.then(|| match value {
        0 => ". For no limit, write -1".to_owned(),
        _ => format!(". The unit is milliseconds: for {value} hours, write {}", value * HOUR),
    })
}

#[cfg(test)]
mod tests {
    use quorate_api::DestructiveReason::*;
    use serde_json::{Value, json};

    use super::*;

    fn cluster(config: Value, of_pool: Value) -> KafkaClusterSpec {
        let storage = json!({"size": "1Gi"});
        let pool = json!({"name": "p", "roles": ["broker"], "replicas": 1, "storage": storage, "config": of_pool});
        serde_json::from_value(json!({"version": "4.3.1", "config": config, "pools": [pool], "listeners": []})).unwrap()
    }

    fn found(policy: &str) -> TopicConfig {
        let own = [(RETENTION.into(), (30 * 24 * HOUR).to_string()), (POLICY.into(), policy.into())];
        TopicConfig { own: own.into(), inherited: [("retention.bytes".into(), "-1".into())].into() }
    }

    fn change(key: &str, value: Option<&str>) -> ConfigChanges {
        [(key.to_owned(), value.map(str::to_owned))].into()
    }

    fn reason(losses: Vec<Destructive>) -> Option<DestructiveReason> {
        assert!(losses.len() <= 1, "{losses:?}");
        losses.first().map(|loss| loss.reason)
    }

    #[test]
    fn a_topic_loses_records_to_a_lower_limit_whether_that_is_set_or_inherited() {
        for (key, value, defaults, expected) in [
            (RETENTION, Some("1000000"), json!({}), Some(RetentionShortened)),
            (RETENTION, Some("-1"), json!({}), None),
            (RETENTION, None, json!({}), Some(RetentionShortened)),
            (RETENTION, None, json!({"log.retention.hours": 720}), None),
            ("retention.bytes", Some("1000000"), json!({}), Some(RetentionShortened)),
            (POLICY, Some("compact,delete"), json!({}), None),
            (POLICY, Some("compact"), json!({}), Some(CleanupPolicyChanged)),
            (POLICY, None, json!({}), Some(CleanupPolicyChanged)),
            ("segment.ms", Some("1"), json!({}), None),
        ] {
            let losses = of_topic(&found("delete, compact"), &change(key, value), &cluster(defaults, json!({})));
            assert_eq!(reason(losses), expected, "{key} {value:?}");
        }
    }

    #[test]
    fn hours_that_are_written_as_milliseconds_read_as_such() {
        let losses = of_topic(&found("delete"), &change(RETENTION, Some("168")), &cluster(json!({}), json!({})));
        assert_eq!(
            losses[0].message,
            "retention.ms falls from 2592000000 (30 days) to 168 (168 milliseconds), so Kafka deletes records sooner. \
             The unit is milliseconds: for 168 hours, write 604800000"
        );
        for (value, is_slip) in [("168", true), ("0", true), ("60000", false), ("-1", false)] {
            assert_eq!(of_new_topic(&[(RETENTION.into(), value.into())].into()).is_some(), is_slip, "{value}");
        }
    }

    #[test]
    fn more_partitions_harm_only_a_compacted_topic() {
        for (policy, wanted, expected) in
            [("delete", "delete", false), ("delete, compact", "delete", true), ("delete", "compact", true)]
        {
            assert_eq!(of_growth(&found(policy), &change(POLICY, Some(wanted)), 1, 2).is_some(), expected, "{policy}");
        }
    }

    #[test]
    fn a_clusters_default_is_compared_across_synonyms_and_pools() {
        let old = cluster(json!({"log.retention.hours": 720}), json!({}));
        let mut from_secret = cluster(json!({}), json!({}));
        let setting = json!({"key": "log.retention.hours", "secretKeyRef": {"name": "s", "key": "k"}});
        from_secret.config_from.push(serde_json::from_value(setting).unwrap());
        for (case, new, expected) in [
            ("another unit", cluster(json!({"log.retention.ms": 720 * HOUR}), json!({})), None),
            ("no limit", cluster(json!({"log.retention.hours": -1}), json!({})), None),
            ("removed", cluster(json!({}), json!({})), Some(RetentionShortened)),
            ("on a pool", cluster(json!(old.config), json!({"log.retention.minutes": 5})), Some(RetentionShortened)),
            ("by size", cluster(json!(old.config), json!({"log.retention.bytes": 1 << 30})), Some(RetentionShortened)),
            ("from a Secret", from_secret, Some(NotChecked)),
        ] {
            assert_eq!(reason(of_cluster(&old, &new)), expected, "{case}");
        }
    }
}
