//! Live changes against a model of what Kafka stores, one reconcile after another.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use quorate_api::StatusReason;
use quorate_clients::kafka::ConfigTarget;
use quorate_kafka_config::{Catalog, Reported, Roles, Settings, Version};
use quorate_planner::{NodeId, Nodes};

use crate::effects::action::Action;
use crate::kinds::kafka::config::live::converge::{LiveChanges, settings};
use crate::kinds::kafka::config::live::ledger::Ledger;
use crate::kinds::kafka::config::live::record::LiveRecord;
use crate::kinds::kafka::config::live::view::{LivePool, LiveView};
use crate::kinds::kafka::servers::Report;
use crate::ports::kafka::{Endpoint, KafkaChange};

const RETENTION: &str = "log.retention.ms";
const WEEK: &str = "604800000";
const THREADS: &str = "num.io.threads";
const BUFFER: &str = "log.cleaner.dedupe.buffer.size";
/// A broker with this buffer crashes.
const HUGE: &str = "999999999";
const ROLES: [Roles; 2] = [Roles { controller: true, broker: false }, Roles { controller: false, broker: true }];

/// By pool.
type Configs<'a> = [&'a [(&'a str, &'a str)]; 2];

fn pairs(pairs: &[(&str, &str)]) -> Settings {
    pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
}

/// A pool of controllers and one of brokers.
struct Cluster {
    version: Version,
    ids: [Range<NodeId>; 2],
    records: [LiveRecord; 2],
    ledger: Option<String>,
    files: BTreeMap<NodeId, Settings>,
    overrides: BTreeMap<NodeId, Settings>,
    defaults: Settings,
    now: Timestamp,
    ever_down: Nodes,
    starting: Nodes,
    /// The nodes that have restarted with a heap that holds any buffer. While there are some, the others are outdated.
    large_heaps: Nodes,
    /// What the nodes run, if it is not the spec's.
    running: Option<Version>,
    /// The nodes that still run in Strimzi's pods.
    inherited: Nodes,
}

impl Cluster {
    fn new(version: &str, config: &[(&str, &str)]) -> Self {
        let mut cluster = Self {
            version: version.parse().unwrap(),
            ids: [0..3, 100..103],
            records: Default::default(),
            ledger: None,
            files: (0..3).chain(100..103).map(|id| (id, pairs(config))).collect(),
            overrides: BTreeMap::new(),
            defaults: Settings::new(),
            now: Timestamp::UNIX_EPOCH,
            ever_down: Nodes::new(),
            starting: Nodes::new(),
            large_heaps: Nodes::new(),
            running: None,
            inherited: Nodes::new(),
        };
        cluster.set([config, config]);
        cluster
    }

    fn set(&mut self, configs: Configs<'_>) -> LiveChanges {
        for ((record, config), roles) in self.records.iter_mut().zip(configs).zip(ROLES) {
            *record = record.with_settings([(self.version.to_string(), pairs(config))].into(), roles);
        }
        (0..12).map(|_| self.reconcile()).last().unwrap()
    }

    fn reported(&self, id: NodeId, key: &str) -> Reported {
        let layers = [self.overrides.get(&id), Some(&self.defaults), self.files.get(&id)];
        let [node_override, cluster_default, file] = layers.map(|layer| layer?.get(key).cloned());
        let built_in = Catalog::for_version(self.version).built_in(key);
        let effective = [&node_override, &cluster_default, &file, &built_in].into_iter().find_map(Clone::clone);
        Reported { effective, node_override, cluster_default, file }
    }

    fn in_effect(&self, pool: usize, key: &str) -> Vec<String> {
        self.ids[pool].clone().filter_map(|id| self.reported(id, key).effective).collect()
    }

    fn reconcile(&mut self) -> LiveChanges {
        let endpoint = Endpoint { host: String::new(), port: 0, process: "p".into(), credentials: Default::default() };
        let (down, up): (Nodes, Nodes) = (self.ids.iter().cloned().flatten()).partition(|id| {
            self.reported(*id, BUFFER).effective.as_deref() == Some(HUGE) && !self.large_heaps.contains(id)
        });
        let up = &up - &self.starting;
        let running = self.running.unwrap_or(self.version);
        let report = |id: &NodeId| {
            let config = [RETENTION, THREADS, BUFFER].map(|key| (key.to_owned(), self.reported(*id, key))).into();
            let version = Some(running).filter(|_| !self.inherited.contains(id));
            (*id, Report { endpoint: endpoint.clone(), version, config, ..Report::default() })
        };
        let (reports, defaults) = (up.iter().map(report).collect(), self.defaults.clone());
        self.now += SignedDuration::from_millis(500);
        self.ever_down.extend(&down);
        let view = LiveView {
            now: self.now,
            version: self.version,
            reports: &reports,
            serving: up.difference(&self.inherited).map(|id| (*id, "p".to_owned())).collect(),
            ready: up.clone(),
            outdated: if self.large_heaps.is_empty() { Nodes::new() } else { &up - &self.large_heaps },
            current: up,
            crash_looping: down,
            has_inherited_pods: !self.inherited.is_empty(),
            lingering: Nodes::new(),
            unregistered: Nodes::new(),
            active_controller: Some(0),
            leader: Some(&endpoint),
            broker: Some(&endpoint),
            cluster_defaults: Some(&defaults),
            pods: Default::default(),
        };
        let is_addressable = |roles: Roles| roles.broker || view.version.configures_single_controllers();
        let mut pools: Vec<_> = (self.records.iter_mut().zip(self.ids.clone()).zip(ROLES))
            .map(|((record, ids), roles)| LivePool {
                name: "p",
                ids,
                roles,
                is_addressable: is_addressable(roles),
                from_file: [].into(),
                record,
            })
            .collect();
        let mut ledger = Ledger::union(self.ledger.as_deref().into_iter());
        let changes = settings(&mut pools, &view, &mut ledger);
        self.ledger = ledger.text();
        for action in changes.chains.iter().flatten() {
            let Action::Kafka(_, KafkaChange::Config { target, changes, .. }) = action else { panic!("{action}") };
            let stored = match *target {
                ConfigTarget::Node(id) if id < 100 && !running.configures_single_controllers() => {
                    panic!("No node with id {id} found")
                }
                ConfigTarget::Node(id) => self.overrides.entry(id).or_default(),
                _ => &mut self.defaults,
            };
            stored.retain(|key, _| !changes.contains_key(key));
            stored.extend(changes.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))));
        }
        changes
    }
}

#[test]
fn a_key_that_was_removed_while_an_id_was_away_is_gone_when_it_returns() {
    // In the second case the nodes started with the key, so those that stay have it pinned.
    for at_start in [&[][..], &[(RETENTION, "30000")]] {
        let mut cluster = Cluster::new("4.3.1", at_start);
        cluster.set([&[(RETENTION, "20000")]; 2]);
        cluster.ids[1] = 100..101;
        cluster.set([&[]; 2]);
        cluster.files.retain(|id, _| *id <= 100);
        cluster.ids[1] = 100..103;
        assert_eq!(cluster.in_effect(1, RETENTION), [WEEK, "20000", "20000"]);
        assert_eq!(cluster.set([&[]; 2]).blockers, []);
        assert_eq!(cluster.in_effect(1, RETENTION), [WEEK; 3]);
    }
}

#[test]
fn the_ledger_alone_is_enough_and_leaves_the_keys_of_others() {
    let mut cluster = Cluster::new("4.3.1", &[]);
    cluster.set([&[(RETENTION, "20000")]; 2]);
    cluster.overrides.entry(100).or_default().extend(pairs(&[(THREADS, "9")]));
    cluster.records = Default::default();
    cluster.set([&[]; 2]);
    assert_eq!(cluster.in_effect(1, RETENTION), [WEEK; 3]);
    // Once Quorate has removed the key, it leaves alone a value that someone else sets.
    cluster.overrides.entry(100).or_default().extend(pairs(&[(RETENTION, "5")]));
    cluster.set([&[]; 2]);
    assert_eq!(cluster.overrides[&100], pairs(&[(RETENTION, "5"), (THREADS, "9")]));
}

#[test]
fn a_value_that_crashes_a_broker_reaches_one_and_its_revert_brings_that_back() {
    let mut cluster = Cluster::new("4.3.1", &[]);
    let waiting = cluster.set([&[], &[(BUFFER, HUGE)]]).blockers;
    assert!(waiting[0].reason == StatusReason::LiveChangePending && waiting[0].message.contains("revert it"));
    assert_eq!(cluster.set([&[]; 2]).blockers, []);
    assert_eq!((cluster.ever_down, &cluster.overrides[&100]), ([100].into(), &Settings::new()));
}

#[test]
fn a_key_that_the_node_does_not_know_is_a_warning_and_is_not_sent_again() {
    let mut cluster = Cluster::new("4.3.1", &[]);
    let changes = cluster.set([&[], &[("log.cleaner.backoff.ms", "1")]]);
    assert!(changes.chains.is_empty() && changes.blockers.is_empty());
    assert_eq!(Vec::from_iter(changes.warnings.iter().map(|it| it.reason)), [StatusReason::UnknownSetting]);
}

#[test]
fn dedicated_controllers_of_4_0_take_settings_live_and_no_broker_inherits_them() {
    let mut cluster = Cluster::new("4.0.2", &[(RETENTION, "20000")]);
    let steps: [(Configs<'_>, [&str; 4]); 4] = [
        ([&[(THREADS, "40"), (RETENTION, "1")], &[(RETENTION, "1")]], ["40", "8", "1", "1"]),
        ([&[(THREADS, "12")]; 2], ["12", "12", WEEK, WEEK]),
        ([&[], &[(THREADS, "12")]], ["8", "12", WEEK, WEEK]),
        ([&[]; 2], ["8", "8", WEEK, WEEK]),
    ];
    for (configs, expected) in steps {
        let changes = cluster.set(configs);
        assert!(changes.blockers.is_empty() && changes.needs_restart.values().all(|keys| keys.is_empty()));
        let found = [(0, THREADS), (1, THREADS), (0, RETENTION), (1, RETENTION)]
            .map(|(pool, key)| cluster.in_effect(pool, key));
        assert_eq!(found, expected.map(|value| [value; 3]), "{configs:?}");
    }
    // After their next restart, nothing is left.
    cluster.files.clear();
    cluster.set([&[]; 2]);
    assert!(cluster.defaults.is_empty() && cluster.overrides.values().all(Settings::is_empty));
}

#[test]
fn a_topic_default_that_brokers_do_not_share_never_becomes_the_cluster_s() {
    let mut cluster = Cluster::new("4.0.2", &[]);
    let changes = cluster.set([&[(RETENTION, "1")], &[(RETENTION, "-1")]]);
    assert!(cluster.defaults.is_empty() && changes.needs_restart[&0].contains(RETENTION));
}

#[test]
fn a_value_that_needs_the_new_heap_reaches_the_others_only_once_they_have_it() {
    let mut cluster = Cluster::new("4.3.1", &[]);
    let configs: Configs<'_> = [&[], &[(BUFFER, HUGE)]];
    cluster.set(configs);
    cluster.large_heaps = [100].into();
    assert!(cluster.set(configs).blockers[0].message.contains("after its restart"));
    cluster.large_heaps = (100..103).collect();
    assert_eq!(cluster.set(configs).blockers, []);
    assert_eq!((cluster.in_effect(1, BUFFER), cluster.ever_down), (vec![HUGE.to_owned(); 3], [100].into()));
}

#[test]
fn a_rollback_from_4_3_clears_the_controllers_overrides_or_says_how_to() {
    for is_in_time in [true, false] {
        let mut cluster = Cluster::new("4.3.1", &[]);
        cluster.set([&[(THREADS, "12")]; 2]);
        (cluster.running, cluster.version) = (is_in_time.then_some(cluster.version), "4.0.2".parse().unwrap());
        cluster.set([&[(THREADS, "12")]; 2]);
        cluster.running = None;
        let blockers = cluster.set([&[(THREADS, "10")]; 2]).blockers;
        assert_eq!(blockers.iter().any(|it| it.reason == StatusReason::LiveChangeFailed), !is_in_time);
        assert_eq!(cluster.in_effect(0, THREADS), [if is_in_time { "10" } else { "12" }; 3]);
    }
}

#[test]
fn a_value_on_trial_is_not_proven_by_a_new_version() {
    let record = |earlier: &LiveRecord, versions: &[&str], config| {
        earlier.with_settings(versions.iter().map(|it| ((*it).to_owned(), pairs(config))).collect(), ROLES[1])
    };
    let running = record(&LiveRecord::default(), &["4.3.1"], &[(BUFFER, "1000000")][..]);
    let upgrading = record(&running, &["4.3.1", "4.4.0"], &[(BUFFER, HUGE), (THREADS, "9")]);
    let for_others = upgrading.wanted(false, "4.4.0".parse().unwrap(), ROLES[1], [].into());
    assert_eq!(for_others.settings, pairs(&[(BUFFER, "1000000")]));
}

#[test]
fn a_pool_that_is_only_starting_gets_two_minutes_to_bring_up_a_scout() {
    let mut cluster = Cluster::new("4.3.1", &[]);
    cluster.starting = (100..103).collect();
    for (seconds, is_on_trial) in [(0, true), (100, true), (10, false)] {
        cluster.now += SignedDuration::from_secs(seconds);
        cluster.set([&[], &[(THREADS, "9")]]);
        assert_eq!(cluster.records[1].trial.is_some(), is_on_trial);
    }
}

#[test]
fn a_node_in_strimzis_pod_gets_nothing_live_and_inherits_nothing_that_is_meant_for_the_controllers() {
    let mut cluster = Cluster::new("4.0.2", &[]);
    cluster.inherited = [101, 102].into();
    let configs: Configs<'_> = [&[(THREADS, "12")], &[(THREADS, "9")]];
    let changes = cluster.set(configs);
    assert!(cluster.defaults.is_empty() && changes.needs_restart.values().all(|keys| keys.is_empty()));
    assert_eq!(cluster.in_effect(1, THREADS), ["9", "8", "8"]);
    cluster.inherited.clear();
    assert_eq!(cluster.set(configs).blockers, []);
    assert_eq!([0, 1].map(|pool| cluster.in_effect(pool, THREADS)), [["12"; 3], ["9"; 3]]);
}
