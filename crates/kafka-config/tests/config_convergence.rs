//! `converge` against a model of how a Kafka node applies dynamic settings.

#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};

use proptest::{prelude::*, test_runner::RngSeed};
use quorate_kafka_config::{Catalog, Convergence, Reported, Settings, Wanted};

const IO: &str = "num.io.threads";
const NETWORK: &str = "num.network.threads";
const RETENTION: &str = "log.retention.ms";
const FLUSH: &str = "log.flush.interval.ms";
const WEEK: &str = "604800000";
const DEFAULTS: [(&str, Option<&str>); 4] = [(IO, Some("8")), (NETWORK, Some("3")), (RETENTION, None), (FLUSH, None)];

type Alter = BTreeMap<String, Option<String>>;

fn catalog() -> &'static Catalog {
    Catalog::for_version("4.3.1".parse().unwrap())
}

fn settings(pairs: &[(&str, &str)]) -> Settings {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn keys(names: &[&str]) -> BTreeSet<String> {
    names.iter().map(ToString::to_string).collect()
}

/// Behaves like a controller: it stores any alter, and applies its overrides all or not at all.
#[derive(Default)]
struct Node {
    file: Settings,
    cluster: Settings,
    overrides: Settings,
    running: Settings,
    /// The spec as the operator remembers it.
    wanted: Wanted,
}

impl Node {
    fn started_with(spec: &[(&str, &str)]) -> Self {
        let mut node = Self::default();
        node.edit(settings(spec));
        node.restart();
        node
    }

    fn edit(&mut self, spec: Settings) {
        let old = std::mem::replace(&mut self.wanted.settings, spec);
        self.wanted.removing.extend(old.into_keys());
    }

    fn restart(&mut self) {
        self.file = self.wanted.settings.clone();
        self.running = layered(&[&self.file]);
        self.adopt(layered(&[&self.file, &self.cluster]));
        self.apply(&Alter::new());
    }

    fn apply(&mut self, alter: &Alter) -> bool {
        for (key, value) in alter.clone() {
            match value {
                Some(value) => self.overrides.insert(key, value),
                None => self.overrides.remove(&key),
            };
        }
        self.adopt(layered(&[&self.file, &self.cluster, &self.overrides]))
    }

    fn adopt(&mut self, next: Settings) -> bool {
        let legal = [IO, NETWORK].into_iter().all(|pool| {
            let [old, new] = [&self.running, &next].map(|s| s[pool].parse::<u32>().unwrap());
            new >= 1 && new >= old / 2 && new <= old * 2
        });
        if legal {
            self.running = next;
        }
        legal
    }

    fn plan(&mut self) -> Convergence {
        let report = |key: &str| Reported {
            effective: self.running.get(key).cloned(),
            node_override: self.overrides.get(key).cloned(),
            cluster_default: self.cluster.get(key).cloned(),
            file: self.file.get(key).cloned(),
        };
        let next = catalog().converge(&self.wanted, &DEFAULTS.map(|(key, _)| (key.into(), report(key))).into());
        // A removal is forgotten only with the whole node at rest.
        if next.alter.is_empty() {
            self.wanted.removing.retain(|key| next.not_in_effect.contains(key));
            self.wanted.pinned = next.still_pinned.clone();
        }
        next
    }

    /// Runs to rest, and returns each alter as `key=value` pairs.
    fn settle(&mut self) -> Vec<String> {
        let mut steps = Vec::new();
        loop {
            let alter = self.plan().alter;
            if alter.is_empty() {
                return steps;
            }
            assert!(self.apply(&alter) && steps.len() < 12, "{steps:?}, then {alter:?}");
            let pairs = alter.iter().map(|(key, value)| format!("{key}={}", value.as_deref().unwrap_or("-")));
            steps.push(pairs.collect::<Vec<_>>().join(" "));
        }
    }

    fn settle_on(&mut self, spec: &[(&str, &str)]) -> Vec<String> {
        self.edit(settings(spec));
        self.settle()
    }
}

fn layered(layers: &[&Settings]) -> Settings {
    let defaults = DEFAULTS.iter().filter_map(|(key, value)| Some((key.to_string(), (*value)?.to_string())));
    defaults.chain(layers.iter().flat_map(|layer| (*layer).clone())).collect()
}

fn io_steps(sizes: &[&str]) -> Vec<String> {
    sizes.iter().map(|size| format!("{IO}={size}")).collect()
}

#[test]
fn eight_threads_become_forty_in_steps_and_survive_a_restart() {
    let mut node = Node::started_with(&[]);
    assert_eq!(node.settle_on(&[(IO, "40")]), io_steps(&["16", "32", "40"]));
    node.restart();
    assert_eq!((node.settle().len(), &*node.running[IO]), (0, "40"));
}

#[test]
fn a_value_that_already_holds_needs_no_alter() {
    assert!(Node::started_with(&[(IO, "40"), (RETENTION, "5")]).settle().is_empty());
    assert!(Node::started_with(&[]).settle_on(&[(IO, "8")]).is_empty());

    let key = "log.cleaner.io.max.bytes.per.second";
    let wanted = Wanted { settings: settings(&[(key, "10000000")]), ..Wanted::default() };
    let (effective, node_override) = (Some("1.0E7".into()), Some(" 1e7".into()));
    let reported = Reported { effective, node_override, ..Reported::default() };
    assert_eq!(catalog().converge(&wanted, &[(key.into(), reported)].into()), Convergence::default());
}

#[test]
fn ignored_overrides_are_repaired_in_one_alter() {
    let mut node = Node::started_with(&[(IO, "4")]);
    node.overrides = settings(&[(IO, "16"), (RETENTION, "5")]);
    node.edit(node.overrides.clone());
    assert_eq!(node.plan().not_in_effect, keys(&[IO, RETENTION]));
    assert_eq!(node.settle(), [format!("{RETENTION}=5 {IO}=8"), format!("{IO}=16")]);
}

#[test]
fn a_change_by_hand_is_put_back_and_other_keys_are_left() {
    let mut node = Node::started_with(&[(IO, "8")]);
    node.apply(&[(IO.into(), Some("12".into())), (NETWORK.into(), Some("4".into()))].into());
    assert_eq!(node.settle(), io_steps(&["8"]));
}

#[test]
fn a_delete_is_a_step_too() {
    let mut node = Node::started_with(&[]);
    node.settle_on(&[(IO, "40")]);
    assert_eq!(node.settle_on(&[]), io_steps(&["20", "10", "-"]));
    assert_eq!(node.wanted, Wanted::default());
}

#[test]
fn a_removed_key_of_the_file_is_pinned_until_the_next_start() {
    let mut node = Node::started_with(&[(RETENTION, "5")]);
    assert_eq!(node.settle_on(&[]), [format!("{RETENTION}={WEEK}")]);
    assert_eq!((node.settle().len(), &node.wanted.pinned), (0, &keys(&[RETENTION])));
    node.restart();
    assert_eq!(node.settle(), [format!("{RETENTION}=-")]);
    assert_eq!(node.wanted, Wanted::default());
}

#[test]
fn a_pin_that_someone_replaced_is_theirs() {
    let mut node = Node::started_with(&[(RETENTION, "5")]);
    node.settle_on(&[]);
    node.apply(&[(RETENTION.into(), Some("6".into()))].into());
    node.restart();
    assert_eq!(node.plan(), Convergence::default());
}

#[test]
fn a_removed_key_falls_to_a_cluster_default_without_a_pin() {
    let mut node = Node::started_with(&[(RETENTION, "5")]);
    node.cluster = settings(&[(RETENTION, "7")]);
    assert_eq!(node.settle(), [format!("{RETENTION}=5")]);
    assert_eq!(node.settle_on(&[]), [format!("{RETENTION}=-")]);
    assert_eq!(node.running[RETENTION], "7");
}

#[test]
fn a_key_without_a_default_leaves_the_file_by_a_restart() {
    let mut node = Node::started_with(&[(FLUSH, "5")]);
    node.settle_on(&[(FLUSH, "6")]);
    assert!(node.settle_on(&[]).is_empty());
    assert_eq!(node.plan().needs_restart, keys(&[FLUSH]));
    node.restart();
    assert_eq!(node.settle(), [format!("{FLUSH}=-")]);
}

#[test]
fn a_key_that_moved_to_the_file_only_loses_its_override() {
    let mut node = Node::started_with(&[(RETENTION, "5")]);
    node.settle_on(&[(RETENTION, "6")]);
    node.wanted.from_file = keys(&[RETENTION]);
    assert_eq!(node.settle_on(&[]), [format!("{RETENTION}=-")]);
}

#[derive(Debug, Clone)]
enum Event {
    Edit(Settings),
    Step,
    /// The same alter again, as after a stale description.
    StepTwice,
    Restart,
    /// Not validated, so it may make the node ignore all of its overrides.
    ByHand(Option<u32>),
}

fn event() -> impl Strategy<Value = Event> {
    let value = || proptest::option::of(1..100u32);
    let spec = [value(), value(), value()].prop_map(|values| {
        let pairs = [IO, NETWORK, RETENTION].into_iter().zip(values);
        pairs.filter_map(|(key, value)| Some((key.to_owned(), value?.to_string()))).collect()
    });
    prop_oneof![
        2 => spec.prop_map(Event::Edit),
        4 => Just(Event::Step),
        1 => Just(Event::StepTwice),
        1 => Just(Event::Restart),
        1 => value().prop_map(Event::ByHand),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_history_converges_by_legal_steps(
        events in proptest::collection::vec(event(), 0..40),
        cluster_io in proptest::option::of(4..=16u32),
    ) {
        let mut node = Node::default();
        node.cluster.extend(cluster_io.map(|size| (IO.to_owned(), size.to_string())));
        node.restart();
        for event in events {
            match event {
                Event::Edit(spec) => node.edit(spec),
                Event::Restart => node.restart(),
                Event::ByHand(size) if node.wanted.settings.contains_key(IO) => {
                    node.apply(&[(IO.into(), size.map(|size| size.to_string()))].into());
                }
                Event::ByHand(_) => {}
                Event::Step | Event::StepTwice => {
                    let alter = node.plan().alter;
                    prop_assert!(node.apply(&alter), "illegal: {alter:?}");
                    prop_assert!(matches!(event, Event::Step) || node.apply(&alter));
                }
            }
        }
        for _ in 0..2 {
            node.settle();
            let week = settings(&[(RETENTION, WEEK)]);
            let expected = layered(&[&week, &node.cluster, &node.wanted.settings]);
            prop_assert_eq!(layered(&[&week, &node.running]), expected);
            prop_assert!(node.plan().not_in_effect.is_empty());
            node.restart();
        }
        prop_assert!(node.overrides.keys().all(|key| node.wanted.settings.contains_key(key)));
    }
}
