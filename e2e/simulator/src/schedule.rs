//! One schedule: changes and faults from a seed, then calm, and then the comparison with a fresh install.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use fastrand::Rng;
use quorate_controller::Outcome;
use quorate_controller::ports::kubernetes::Kind;
use serde_json::Value;

use crate::changes::{ensemble, kafka};
use crate::operator::{Fate, Shared};
use crate::sabotage::Sabotage;
use crate::universe::{Omissions, Universe};
use crate::volume_events::{dice_for, with_a_volume};

/// Far more than the longest chain of changes takes.
const PATIENCE: u32 = 400;
const LONGEST_STORM: u32 = 24;

/// A hash of each spec and fingerprint that has been found equal to a fresh install. Many schedules end alike.
static GOOD_ENDINGS: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

/// Running clusters to start from. A schedule that bootstraps a new cluster uses one of their specs.
static STARTS: LazyLock<Vec<Universe>> = LazyLock::new(|| {
    let kafkas = [
        kafka(&[(&["controller", "broker"], 3)]),
        kafka(&[(&["controller"], 1), (&["broker"], 4)]),
        kafka(&[(&["controller"], 3), (&["broker"], 3)]),
    ];
    let all = kafkas
        .map(|spec| (Kind::KafkaCluster, spec))
        .into_iter()
        .chain([3, 5].map(|members| (Kind::ZooKeeperEnsemble, ensemble(members))));
    all.map(|(kind, spec)| running(kind, &spec)).collect()
});

/// The Kafka clusters among them, in the same order, with a further volume on each broker.
static STARTS_WITH_VOLUMES: LazyLock<Vec<Universe>> = LazyLock::new(|| {
    let kafkas = STARTS.iter().filter(|start| start.is_kafka());
    kafkas.map(|start| running(start.kind, &with_a_volume(&start.resource()["spec"]))).collect()
});

pub fn running(kind: Kind, spec: &Value) -> Universe {
    let shared = Shared::new(Universe::new(kind, spec));
    settle(&shared);
    let mut universe = shared.lock().clone();
    universe.create_topics();
    universe.advance();
    universe.ledger.restarted = universe.machines.keys().map(|id| (*id, 0)).collect();
    (universe.ledger.reconciles, universe.ledger.checked, universe.ledger.excuses) = Default::default();
    universe.trace.clear();
    universe
}

/// Runs with no fault until the operator says that all is done, and then for one reconcile that must write nothing.
pub fn settle(shared: &Shared) {
    for _ in 0..PATIENCE {
        let is_calm = shared.lock().machines.values().all(|machine| machine.follows() && machine.cut_off == 0);
        let (outcome, before) = (shared.reconcile(Fate::Whole), shared.lock().ledger.writes);
        shared.lock().follow_advice();
        shared.advance();
        if shared.lock().ledger.violation.is_some() {
            return;
        }
        if outcome.is_ok_and(|outcome| outcome == Outcome::Settled) && is_calm && shared.lock().ledger.writes == before
        {
            let outcome = shared.reconcile(Fate::Whole);
            let mut universe = shared.lock();
            if universe.ledger.writes != before || !outcome.is_ok_and(|outcome| outcome == Outcome::Settled) {
                universe.fail("a cluster that was Ready is written to".into());
            }
            return;
        }
    }
    let mut universe = shared.lock();
    let blockers = universe.resource()["status"]["blockers"].to_string();
    universe.fail(format!("it never comes to rest: {blockers}"));
}

/// Gives the universe at the end, with the violation if there was one.
pub fn run(seed: u64, sabotage: Option<Sabotage>, omissions: &Omissions) -> Universe {
    let mut dice = Rng::with_seed(seed);
    let index = dice.usize(..STARTS.len());
    let mut volume_dice = dice_for(seed, omissions).filter(|_| STARTS[index].is_kafka());
    let start = if volume_dice.as_mut().is_some_and(Rng::bool) { &STARTS_WITH_VOLUMES[index] } else { &STARTS[index] };
    let is_new = dice.u8(..10) == 0;
    let mut universe = if is_new { Universe::new(start.kind, &start.resource()["spec"]) } else { start.clone() };
    (universe.dice, universe.sabotage, universe.omissions) = (dice.fork(), sabotage, omissions.clone());
    universe.volume_dice = volume_dice;
    let shared = Shared::new(universe);

    let mut past = Vec::new();
    for round in 0..dice.u32(4..=LONGEST_STORM) {
        disturb(&shared, round == 0 && !is_new, false);
        past.push(shared.lock().resource().clone());
        drop(shared.reconcile(fate(&mut dice, &past)));
        shared.advance();
        if shared.lock().ledger.violation.is_some() {
            return shared.lock().clone();
        }
    }
    shared.lock().relent();
    // The last late writes land.
    for _ in 0..3 {
        drop(shared.reconcile(Fate::Whole));
        shared.advance();
    }
    settle(&shared);
    let mut universe = shared.lock().clone();
    if universe.ledger.violation.is_none() {
        compare_with_fresh_install(&mut universe);
        universe.check_history();
    }
    universe
}

fn disturb(shared: &Shared, must_change: bool, is_under_a_reconcile: bool) {
    let mut universe = shared.lock();
    if must_change || universe.dice.u8(..8) == 0 {
        universe.make_a_change();
    }
    if universe.dice.u8(..3) == 0 {
        universe.make_a_fault(is_under_a_reconcile);
    }
    universe.disturb_volumes(must_change, is_under_a_reconcile);
}

fn fate(dice: &mut Rng, past: &[Value]) -> Fate {
    // Most reconciles make few writes, and the first of them matter most.
    let write = 1 + dice.u32(..12).min(dice.u32(..12));
    match dice.u8(..12) {
        0 | 1 => Fate::DiesAfter(write),
        2 => Fate::Unanswered(write),
        3 => Fate::Late(write),
        4 => Fate::Stale(past[dice.usize(..past.len())].clone()),
        5 => {
            let (ticks, has_rival) = (dice.u32(..4), dice.bool());
            let meanwhile = move |shared: &Shared| {
                disturb(shared, false, true);
                for _ in 0..ticks {
                    drop(has_rival.then(|| shared.reconcile(Fate::Whole)));
                    shared.advance();
                }
            };
            Fate::Frozen(dice.u32(1..45), Arc::new(meanwhile))
        }
        6 => Fate::Slow(write),
        _ => Fate::Whole,
    }
}

fn compare_with_fresh_install(universe: &mut Universe) {
    let found = universe.fingerprint();
    let ending = BuildHasherDefault::<DefaultHasher>::default().hash_one((&universe.resource()["spec"], &found));
    let endings = || GOOD_ENDINGS.lock().unwrap_or_else(PoisonError::into_inner);
    if endings().contains(&ending) {
        return;
    }
    let fresh = Shared::new(Universe::new(universe.kind, &universe.resource()["spec"]));
    settle(&fresh);
    let fresh = fresh.lock();
    let expected = fresh.fingerprint();
    if let Some(violation) = &fresh.ledger.violation {
        universe.fail(format!("in a fresh install: {violation}"));
    } else if let Some(name) = expected.keys().chain(found.keys()).find(|name| expected.get(*name) != found.get(*name))
    {
        let [expected, found] =
            [&expected, &found].map(|fingerprint| fingerprint.get(name).cloned().unwrap_or_default());
        universe.fail(format!(
            "unlike a fresh install, {name} needs {:.600}",
            json_patch::diff(&found, &expected).to_string()
        ));
    } else {
        endings().insert(ending);
    }
}
