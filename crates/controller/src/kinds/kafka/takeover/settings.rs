//! The dynamic settings that Quorate finds in Kafka, and the record of those that it changes while the way back is open.

use futures::future::join_all;
use quorate_api::{DynamicSetting, Notice, StatusReason, TakeoverPhase, TakeoverStatus};
use quorate_clients::kafka::ConfigTarget;
use quorate_kafka_config::{Catalog, ChangeCost};
use quorate_planner::NodeId;

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::classes::Chain;
use crate::kinds::kafka::config::live::converge::LiveChanges;
use crate::kinds::kafka::config::size_keys::MIN_INSYNC_REPLICAS;
use crate::kinds::kafka::desired::{Rendered, RenderedPool};
use crate::kinds::kafka::servers::Servers;
use crate::ports::kafka::{Endpoint, KafkaChange};
use crate::reader::Reader;
use crate::text::listed;

/// In a value, these name a class or a config provider that only Strimzi's pods have.
const STRIMZIS_OWN: [&str; 3] = ["io.strimzi.", "${strimzi", "com.linkedin.kafka.cruisecontrol."];
/// In a key, these mean a setting that the launcher writes. Kafka would prefer the dynamic value, and hides some of them.
const LAUNCHERS_OWN: [&str; 5] =
    ["listeners", "listener.security.protocol.map", "ssl.keystore.", "ssl.truststore.", "ssl.key."];

/// Every dynamic setting of the cluster and of the nodes that answer, or why they are not known.
pub type Found = Result<Vec<DynamicSetting>, String>;

pub async fn read(io: &Reader, servers: &Servers) -> Found {
    let (broker, _) = servers.current_broker.as_ref().ok_or("no broker has current metadata")?;
    let mut places: Vec<(Option<NodeId>, &Endpoint)> = vec![(None, broker)];
    places.extend(servers.reports.iter().map(|(id, report)| (Some(*id), &report.endpoint)));
    let asked = Vec::from_iter(places.iter().map(|(node, at)| io.kafka.dynamic_config(at, *node)));
    let answers = join_all(asked).await;
    let mut found = Vec::new();
    for ((node, _), answer) in places.iter().zip(answers) {
        for (key, value) in answer.map_err(|error| error.to_string())? {
            add(&mut found, &key, *node, value);
        }
    }
    Ok(found)
}

/// Nodes with the same value share an entry. `None` stands for the cluster-wide default.
fn add(settings: &mut Vec<DynamicSetting>, key: &str, node: Option<NodeId>, value: Option<String>) {
    let is_alike = |it: &&mut DynamicSetting| it.key == key && it.value == value && !it.nodes.is_empty();
    match node.zip(settings.iter_mut().find(is_alike)) {
        Some((id, alike)) => alike.nodes.push(id),
        None => settings.push(DynamicSetting { key: key.to_owned(), nodes: Vec::from_iter(node), value }),
    }
}

/// Whether each node that reads the setting gets the spec's value in its place.
pub fn is_managed(setting: &DynamicSetting, rendered: &Rendered) -> bool {
    let cost =
        |pool: &RenderedPool| Catalog::for_version(rendered.version).change_cost(&setting.key, pool.settings.roles);
    let has_it =
        |pool: &&RenderedPool| setting.nodes.is_empty() || setting.nodes.iter().any(|id| pool.set.ids.contains(id));
    let readers = Vec::from_iter(rendered.pools.iter().filter(has_it).filter(|pool| cost(pool) != ChangeCost::Ignored));
    let sets_it = |pool: &&RenderedPool| cost(pool) == ChangeCost::Live && pool.settings.all.contains_key(&setting.key);
    setting.key == MIN_INSYNC_REPLICAS || !readers.is_empty() && readers.iter().all(sets_it)
}

/// The blocker for a setting that would outlive Strimzi's pods, and break Quorate's.
pub fn obstacle(DynamicSetting { key, nodes, value }: &DynamicSetting) -> Option<Notice> {
    let needs_strimzi = value.as_ref().is_some_and(|value| STRIMZIS_OWN.iter().any(|name| value.contains(name)));
    let fault = if needs_strimzi {
        "names a class or a config provider of Strimzi's"
    } else if LAUNCHERS_OWN.iter().any(|part| key.contains(part)) {
        "would win over the listeners and certificates that Quorate writes"
    } else {
        return None;
    };
    let (place, entity) = match listed(nodes) {
        Some(ids) => (format!("the nodes {ids}"), "--entity-name <id>"),
        None => ("the cluster".to_owned(), "--entity-default"),
    };
    let message = format!(
        "the dynamic setting {key} of {place} {fault}: remove it with `kafka-configs.sh --alter --entity-type brokers {entity} --delete-config {key}`"
    );
    Some(notice(StatusReason::TakeoverBlocked, message))
}

/// Adds what only a cluster from Strimzi needs to the live changes, and records them for the way back.
pub fn take_over(changes: &mut LiveChanges, takeover: &mut TakeoverStatus, servers: &Servers) {
    if !changes.min_isr_changes {
        let removals = drop_own_min_isrs(servers);
        changes.min_isr_changes = !removals.is_empty();
        changes.chains.extend(removals);
    }
    match takeover.phase {
        TakeoverPhase::Rolling | TakeoverPhase::Reversible if !takeover.contested => {
            note_former(&mut takeover.former_settings, &changes.chains, servers);
        }
        TakeoverPhase::Finished => takeover.former_settings.clear(),
        _ => changes.chains.clear(),
    }
}

/// Before Kafka 4.1, Strimzi may have set `min.insync.replicas` for each broker. That would hide the cluster-wide default
/// that Quorate manages, so it goes once that default is there.
fn drop_own_min_isrs(servers: &Servers) -> Vec<Chain> {
    let has_default = servers.current_broker.as_ref().is_some_and(|(_, all)| all.contains_key(MIN_INSYNC_REPLICAS));
    let mut chains = Vec::new();
    for (id, report) in servers.reports.iter().filter(|(id, _)| has_default && servers.kafka.brokers.contains(id)) {
        if report.config.get(MIN_INSYNC_REPLICAS).is_some_and(|it| it.node_override.is_some()) {
            let changes = [(MIN_INSYNC_REPLICAS.to_owned(), None)].into();
            let change = KafkaChange::Config { target: ConfigTarget::Node(*id), changes };
            chains.push(vec![Action::Kafka(report.endpoint.clone(), change)]);
        }
    }
    chains
}

/// Notes what each key had before Quorate first changes it. The status is stored before any of the `changes` is made.
///
/// Log levels need no record, as they last only until Strimzi restarts the node.
fn note_former(former: &mut Vec<DynamicSetting>, changes: &[Chain], servers: &Servers) {
    for action in changes.iter().flatten() {
        let (node, changes) = match action {
            Action::Kafka(_, KafkaChange::Config { target: ConfigTarget::Node(id), changes }) => (Some(*id), changes),
            Action::Kafka(_, KafkaChange::Config { target: ConfigTarget::ClusterDefault, changes }) => (None, changes),
            _ => continue,
        };
        for key in changes.keys() {
            let is_there = |it: &DynamicSetting| node.map_or(it.nodes.is_empty(), |id| it.nodes.contains(&id));
            if !former.iter().any(|it| it.key == *key && is_there(it)) {
                add(former, key, node, stored_value(servers, node, key));
            }
        }
    }
}

fn stored_value(servers: &Servers, node: Option<NodeId>, key: &str) -> Option<String> {
    match node {
        Some(id) => servers.reports.get(&id)?.config.get(key)?.node_override.clone(),
        None => servers.current_broker.as_ref()?.1.get(key).cloned(),
    }
}

#[cfg(test)]
mod tests {
    use quorate_kafka_config::Reported;
    use serde_json::json;

    use super::*;
    use crate::kinds::kafka::servers::Report;

    /// The brokers 1 to 3, each with its own value for the key, and the cluster-wide default.
    fn servers(key: &str, overrides: [Option<&str>; 3], default: Option<&str>) -> Servers {
        let mut servers = Servers::with_one_partition(&[1], &[1]);
        for (id, value) in (1..).zip(overrides) {
            let reported = Reported { node_override: value.map(str::to_owned), ..Reported::default() };
            servers.reports.insert(id, Report { config: [(key.to_owned(), reported)].into(), ..Report::default() });
        }
        let defaults = default.map(|value| (key.to_owned(), value.to_owned()));
        servers.current_broker = Some((Endpoint::default(), defaults.into_iter().collect()));
        servers
    }

    #[test]
    fn a_key_is_noted_once_with_the_value_that_it_had_at_first() {
        let set = |target: ConfigTarget| {
            let changes = [("k".to_owned(), Some("new".to_owned()))].into();
            vec![Action::Kafka(Endpoint::default(), KafkaChange::Config { target, changes })]
        };
        let nodes = [1, 2, 3].map(ConfigTarget::Node);
        let targets = [ConfigTarget::ClusterDefault, ConfigTarget::Loggers(4)].into_iter().chain(nodes);
        let (changes, mut former) = (Vec::from_iter(targets.map(set)), Vec::new());
        let expected = json!([{"key": "k"}, {"key": "k", "nodes": [1, 3]}, {"key": "k", "nodes": [2], "value": "old"}]);
        for seen in [servers("k", [None, Some("old"), None], None), servers("k", [Some("new"); 3], Some("new"))] {
            note_former(&mut former, &changes, &seen);
            assert_eq!(json!(former), expected);
        }
    }

    #[test]
    fn a_brokers_own_min_isr_goes_only_once_the_cluster_has_one() {
        for (default, expected) in [(None, ""), (Some("2"), "change min.insync.replicas on node 2")] {
            let chains = drop_own_min_isrs(&servers(MIN_INSYNC_REPLICAS, [None, Some("1"), None], default));
            assert_eq!(Vec::from_iter(chains.iter().flatten().map(ToString::to_string)).join(", "), expected);
        }
    }

    #[test]
    fn a_setting_that_needs_strimzis_pod_is_an_obstacle_and_its_value_is_not_repeated() {
        for (key, value, expected) in [
            ("log.retention.ms", Some("1000"), false),
            ("listener.name.plain-9092.max.connections", Some("10"), false),
            ("metric.reporters", Some("io.strimzi.kafka.metrics.Reporter"), true),
            ("sasl.kerberos.service.name", Some("${strimzienv:NAME}"), true),
            ("listener.name.tls-9093.ssl.keystore.key", None, true),
            ("listeners", Some("A://:1"), true),
        ] {
            let found = obstacle(&DynamicSetting { key: key.into(), nodes: vec![0], value: value.map(str::to_owned) });
            assert_eq!(found.is_some(), expected, "{key}");
            assert!(found.zip(value).is_none_or(|(blocker, value)| !blocker.message.contains(value)), "{key}");
        }
    }
}
