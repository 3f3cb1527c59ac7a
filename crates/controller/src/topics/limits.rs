//! What a tenant's topics may have: how many replicas and partitions, and which settings. Pure.

use quorate_api::{Problem, Tenant};
use quorate_kafka_config::Settings;

use crate::dependents::limits::limit;
use crate::kinds::kafka::config::size_keys::MIN_INSYNC_REPLICAS;
use crate::text::counted;

/// Each segment takes open files and memory maps, and a broker stops when it runs out of those.
const SHORTEST_SEGMENT_MS: i64 = 60_000;
/// Kafka 4.0 takes a segment of 14 bytes. A segment also ends when its index is full, and each batch can add an entry.
const FEWEST_SEGMENT_BYTES: i64 = 1 << 20;

/// A topic as it is, and as its resource would leave it.
pub struct Replication {
    /// The size of its smallest ISR. `None` if the topic does not exist.
    pub in_sync: Option<usize>,
    /// The replication factor.
    pub wanted: usize,
    /// The topic's own `min.insync.replicas`, or else the cluster's. `None` if that is in a Secret.
    pub current_min_isr: Option<usize>,
    pub wanted_min_isr: Option<usize>,
}

/// A partition with no more replicas than its `min.insync.replicas` blocks the restart and eviction of its brokers.
pub fn check_replication(tenant: &Tenant, brokers: usize, replication: &Replication) -> Result<(), Problem> {
    let Replication { in_sync, wanted, current_min_isr, wanted_min_isr } = *replication;
    let floor = tenant.replica_floor(brokers);
    if wanted < floor {
        let message = format!("{wanted} is below {}: set {floor} or more", limit(tenant, "minReplicas"));
        return Err(Problem::new("spec.replicas", message));
    }
    if wanted == 1 && brokers > 1 {
        let message = "a tenant's topic must have a replica to spare for a rolling restart: set 2 or more";
        return Err(Problem::new("spec.replicas", message));
    }
    let field = format!("spec.config[{MIN_INSYNC_REPLICAS}]");
    let highest = wanted.saturating_sub(1).max(1);
    let Some(min_isr) = wanted_min_isr.filter(|min_isr| *min_isr <= highest) else {
        let message = format!(
            "would be {} with {}, and a tenant's topic must have a replica to spare for a rolling restart: set it to at most {highest}, or raise spec.replicas",
            wanted_min_isr.map_or_else(|| "unknown".to_owned(), |min_isr| min_isr.to_string()),
            counted(wanted, "replica"),
        );
        return Err(Problem::new(field, message));
    };
    // A setting applies at once, and new replicas only later. Their reassignment would then stall the cluster.
    match in_sync.filter(|in_sync| min_isr >= *in_sync && min_isr > current_min_isr.unwrap_or(1)) {
        Some(in_sync) => {
            let message = format!(
                "would rise to {min_isr} while a partition has {} in the ISR, and a tenant's topic must have a replica to spare: raise spec.replicas first, and this once the topic is Ready",
                counted(in_sync, "replica")
            );
            Err(Problem::new(field, message))
        }
        None => Ok(()),
    }
}

/// Refuses the settings that reach beyond the topic. `config` is in its canonical spelling.
pub fn check_config(config: &Settings) -> Result<(), Problem> {
    for (key, value) in config {
        let is_below = |floor: i64| value.parse::<i64>().is_ok_and(|number| number < floor);
        let message = match key.as_str() {
            "leader.replication.throttled.replicas" | "follower.replication.throttled.replicas" => {
                "a tenant cannot throttle replicas, as that holds up restarts and reassignments: remove it".to_owned()
            }
            "unclean.leader.election.enable" if value == "true" => {
                "a tenant cannot let a replica outside the ISR lead, as that loses records: remove it".to_owned()
            }
            "segment.ms" | "max.compaction.lag.ms" if is_below(SHORTEST_SEGMENT_MS) => format!(
                "a tenant cannot roll segments so often, as each takes files on the brokers: set {SHORTEST_SEGMENT_MS} or more"
            ),
            "segment.bytes" | "segment.index.bytes" if is_below(FEWEST_SEGMENT_BYTES) => format!(
                "a tenant cannot have such small segments, as each takes files on the brokers: set {FEWEST_SEGMENT_BYTES} or more"
            ),
            _ if key.starts_with("internal.") => "a tenant cannot use Kafka's internal settings: remove it".to_owned(),
            _ => continue,
        };
        return Err(Problem::new(format!("spec.config[{key}]"), message));
    }
    Ok(())
}

/// A resource that asks for more partitions than its topic has.
pub struct PartitionRequest<'a> {
    pub uid: &'a str,
    pub added: usize,
    /// Whether it has had them before: the topic was deleted by hand, or the brokers do not list them yet.
    pub was_granted: bool,
}

/// The requests that do not fit beside the `used` partitions. Those that were granted before come first, and then the
/// oldest, so `requests` must be oldest first.
pub fn over_cap<'a>(tenant: &Tenant, mut used: usize, requests: Vec<PartitionRequest<'a>>) -> Vec<(&'a str, Problem)> {
    let (cap, mut over) = (tenant.partition_cap(), Vec::new());
    let (granted, new): (Vec<_>, Vec<_>) = requests.into_iter().partition(|request| request.was_granted);
    for PartitionRequest { uid, added, .. } in granted.into_iter().chain(new) {
        if used + added <= cap {
            used += added;
            continue;
        }
        // The message has no total, or each new topic would rewrite the status of all that wait.
        let message = format!(
            "adding {} would exceed {}, which is {cap} over all the topics within the tenant's prefixes: ask for fewer, delete a topic, or have the limit raised",
            counted(added, "partition"),
            limit(tenant, "maxPartitions"),
        );
        over.push((uid, Problem::new("spec.partitions", message)));
    }
    over
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tenant(min_replicas: Option<i32>) -> Tenant {
        let tenant = json!({"namespace": "t", "prefixes": ["t."], "minReplicas": min_replicas, "maxPartitions": 10});
        serde_json::from_value(tenant).unwrap()
    }

    fn assert_says(case: &str, outcome: Result<(), Problem>, words: Option<&str>) {
        let message = outcome.err().map(|problem| problem.to_string());
        assert_eq!(message.is_some(), words.is_some(), "{case}: {message:?}");
        assert!(message.iter().zip(words).all(|(message, words)| message.contains(words)), "{case}: {message:?}");
    }

    #[test]
    fn a_topic_keeps_a_replica_to_spare() {
        let (floor, spare, first) = (Some("spec.tenants[t].minReplicas"), Some("at most 2"), Some("replicas first"));
        // Each pair is a number of replicas and a min.insync.replicas.
        for (case, min_replicas, brokers, now, (wanted, wanted_min_isr), expected) in [
            ("the defaults", None, 6, None, (3, Some(2)), None),
            ("below the default floor", None, 6, None, (2, Some(1)), floor),
            ("below the floor", Some(4), 6, None, (3, Some(2)), floor),
            ("lowered below it", Some(3), 6, Some((3, 2)), (2, Some(1)), floor),
            ("a low floor", Some(2), 6, None, (2, Some(1)), None),
            ("a low floor, and the cluster's min.insync.replicas", Some(2), 6, None, (2, Some(2)), Some("at most 1")),
            ("one replica among several brokers", Some(1), 3, None, (1, Some(1)), Some("set 2 or more")),
            ("the only broker", None, 1, None, (1, Some(1)), None),
            ("as many as its replicas", None, 6, None, (3, Some(3)), spare),
            ("more than its replicas", None, 6, None, (3, Some(9)), spare),
            ("lowered to its min.insync.replicas", None, 6, Some((4, 3)), (3, Some(3)), spare),
            ("the cluster's is in a Secret", None, 6, None, (3, None), spare),
            ("both raised at once", None, 6, Some((3, 2)), (5, Some(4)), first),
            ("raised in turn", None, 6, Some((5, 2)), (5, Some(4)), None),
            ("both lowered at once", None, 6, Some((5, 4)), (3, Some(2)), None),
            ("one with none to spare gains replicas", None, 6, Some((2, 2)), (3, Some(2)), None),
        ] {
            let (in_sync, current_min_isr) = (now.map(|it| it.0), now.map(|it| it.1));
            let replication = Replication { in_sync, wanted, current_min_isr, wanted_min_isr };
            assert_says(case, check_replication(&tenant(min_replicas), brokers, &replication), expected);
        }
    }

    #[test]
    fn settings_that_reach_beyond_the_topic_are_refused() {
        for (key, value, expected) in [
            ("retention.ms", "1", None),
            ("unclean.leader.election.enable", "false", None),
            ("unclean.leader.election.enable", "true", Some("outside the ISR")),
            ("leader.replication.throttled.replicas", "*", Some("throttle")),
            ("follower.replication.throttled.replicas", "0:1", Some("throttle")),
            ("segment.ms", "60000", None),
            ("segment.ms", "59999", Some("60000 or more")),
            ("max.compaction.lag.ms", "1", Some("60000 or more")),
            ("segment.bytes", "1048576", None),
            ("segment.bytes", "14", Some("1048576 or more")),
            ("segment.index.bytes", "10485760", None),
            ("segment.index.bytes", "1048575", Some("1048576 or more")),
            ("internal.segment.bytes", "100", Some("internal")),
        ] {
            assert_says(key, check_config(&Settings::from([(key.to_owned(), value.to_owned())])), expected);
        }
    }

    #[test]
    fn the_partitions_that_are_left_go_to_the_oldest_that_fit() {
        for (case, used, requests, expected) in [
            ("it fits exactly", 4, vec![("a", 6, false)], vec![]),
            ("one too many", 5, vec![("a", 6, false)], vec!["a"]),
            ("each fits, but not both", 0, vec![("old", 6, false), ("new", 6, false)], vec!["new"]),
            ("a large one holds up no other", 0, vec![("old", 11, false), ("new", 6, false)], vec!["old"]),
            ("what was granted stays so", 0, vec![("old", 6, false), ("new", 6, true)], vec!["old"]),
            ("a grant does not lift the cap", 0, vec![("a", 11, true)], vec!["a"]),
            ("the cap has been lowered", 20, vec![("a", 1, false)], vec!["a"]),
        ] {
            let request = |(uid, added, was_granted)| PartitionRequest { uid, added, was_granted };
            let over = over_cap(&tenant(None), used, requests.into_iter().map(request).collect());
            assert_eq!(Vec::from_iter(over.iter().map(|(uid, _)| *uid)), expected, "{case}");
        }
    }
}
