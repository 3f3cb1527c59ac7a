//! Races that are too rare for the schedules that `cargo xtask test` runs, each tried at every point of a reconcile.

use std::sync::Arc;

use fastrand::Rng;
use quorate_api::keys;
use quorate_controller::ports::kubernetes::Kind;
use serde_json::json;

use crate::changes::{ensemble, kafka};
use crate::machine::BAD_IMAGE;
use crate::operator::{Fate, Shared};
use crate::schedule::{running, settle};
use crate::store::{is_going, node_of};
use crate::universe::{Omissions, Universe};
use crate::volume_events::with_a_volume;

fn assert_safe(shared: &Shared) {
    let universe = shared.lock();
    assert_eq!(universe.ledger.violation, None, "{}", universe.trace.join("\n"));
}

#[test]
fn a_template_that_lands_after_its_revert_reaches_no_pod() {
    let start = running(Kind::ZooKeeperEnsemble, &ensemble(3));
    let mut late_templates = 0;
    for (write, seed) in (1..10).flat_map(|write| (0..4).map(move |seed| (write, seed))) {
        let shared = Shared::new(Universe { dice: Rng::with_seed(seed), ..start.clone() });
        shared.lock().edit_resource(|it| it["spec"]["image"] = json!(BAD_IMAGE));
        drop(shared.reconcile(Fate::Late(write)));
        shared.advance();
        shared.lock().ledger.change += 1;
        shared.lock().edit_resource(|it| {
            json_patch::merge(it, &json!({"spec": {"image": null}, "metadata": {"annotations": {keys::RESTART: "1"}}}))
        });
        for _ in 0..6 {
            drop(shared.reconcile(Fate::Whole));
            shared.advance();
        }
        assert_safe(&shared);
        let universe = shared.lock();
        let is_late_template = |lines: &&[String]| lines[0].ends_with("late:") && lines[1].contains("StatefulSet");
        late_templates += universe.trace.windows(2).filter(is_late_template).count();
    }
    assert!(late_templates > 0);
}

#[test]
fn no_node_is_restarted_beside_a_pod_that_was_deleted_while_the_servers_were_asked() {
    let shared = Shared::new(running(Kind::KafkaCluster, &kafka(&[(&["controller", "broker"], 3)])));
    shared.lock().ledger.change += 1;
    shared.lock().edit_resource(|it| it["metadata"]["annotations"][keys::RESTART] = json!("1"));
    let going = |shared: &Shared| {
        let universe = shared.lock();
        Vec::from_iter(universe.store.all(Kind::Pod).filter(|(_, pod)| is_going(pod)).map(|(name, _)| name.clone()))
    };
    let (before_the_restart, first) = loop {
        let before = shared.lock().clone();
        drop(shared.reconcile(Fate::Whole));
        if let Some(first) = going(&shared).pop() {
            break (before, first);
        }
        shared.advance();
    };
    let other = i32::from(first == "k-p0-0");
    let delete = move |shared: &Shared| {
        shared.lock().strike(other);
        shared.lock().store.begin_deletion(Kind::Pod, &format!("k-p0-{other}"));
    };
    let mut withheld = 0;
    for read in 1..45 {
        let shared = Shared::new(before_the_restart.clone());
        drop(shared.reconcile(Fate::Frozen(read, Arc::new(delete))));
        assert_safe(&shared);
        withheld += shared.lock().resource()["status"]["blockers"].to_string().matches("was deleted during").count();
    }
    assert!(withheld > 0);
}

#[test]
fn a_statefulset_that_is_created_after_its_pool_was_renamed_is_removed() {
    let spec = kafka(&[(&["controller", "broker"], 1)]);
    let late_creation = (1..40).find_map(|write| {
        let shared = Shared::new(Universe::new(Kind::KafkaCluster, &spec));
        drop(shared.reconcile(Fate::Late(write)));
        let lacks = |kind| shared.lock().store.names(kind).is_empty();
        let is_late =
            lacks(Kind::StatefulSet) && shared.lock().store.get(Kind::ConfigMap, "k-p0.kept-template").is_some();
        is_late.then_some(shared)
    });
    let shared = late_creation.unwrap();
    shared
        .lock()
        .edit_resource(|it| json_patch::merge(&mut it["spec"]["pools"][0], &json!({"name": "p9", "firstNodeId": 9})));
    drop(shared.reconcile(Fate::Whole));
    (0..4).for_each(|_| shared.advance());
    assert_eq!(shared.lock().store.names(Kind::StatefulSet), ["k-p0", "k-p9"]);
    settle(&shared);
    assert_safe(&shared);
    assert_eq!(shared.lock().store.names(Kind::StatefulSet), ["k-p9"]);
}

#[test]
fn no_member_is_restarted_beside_a_follower_that_was_cut_off_before_it_answered() {
    let shared = Shared::new(running(Kind::ZooKeeperEnsemble, &ensemble(3)));
    shared.lock().ledger.change += 1;
    shared.lock().edit_resource(|it| it["metadata"]["annotations"][keys::RESTART] = json!("1"));
    let (before_the_restart, first) = loop {
        let before = shared.lock().clone();
        drop(shared.reconcile(Fate::Whole));
        let going = shared.lock().store.all(Kind::Pod).find(|(_, pod)| is_going(pod)).map(|(name, _)| node_of(name));
        if let Some(first) = going {
            break (before, first);
        }
        shared.advance();
    };
    // The members are asked in the order of their ids, so this leader answers before the other follower.
    let (leader, other) = if first == 1 { (2, 3) } else { (1, 5 - first) };
    let cut_off = move |shared: &Shared| {
        let mut universe = shared.lock();
        universe.strike(other);
        universe.machines.entry(other).and_modify(|machine| machine.behind = 5);
        universe.quorum.deceived.insert(other);
    };
    for read in 1..45 {
        let shared = Shared::new(before_the_restart.clone());
        shared.lock().quorum.leader = Some(leader);
        drop(shared.reconcile(Fate::Frozen(read, Arc::new(cut_off))));
        assert_safe(&shared);
    }
}

#[test]
fn a_restart_is_one_entry_of_the_history_wherever_the_operator_dies_and_whatever_is_refused() {
    let start = running(Kind::ZooKeeperEnsemble, &ensemble(3));
    for (writes, is_refused) in (1..8).flat_map(|writes| [(writes, false), (writes, true)]) {
        let shared = Shared::new(start.clone());
        shared.lock().refused = is_refused.then_some((Kind::ConfigMap, u32::MAX));
        shared.lock().ledger.change += 1;
        shared.lock().edit_resource(|it| it["metadata"]["annotations"][keys::RESTART] = json!("1"));
        // While ConfigMaps are refused, the whole rolling restart must finish without the history.
        for round in 0..90 {
            drop(shared.reconcile(if is_refused && round % 2 == 1 { Fate::Whole } else { Fate::DiesAfter(writes) }));
            shared.advance();
        }
        assert!(!is_refused || shared.lock().ledger.deleted.len() == 3, "the history holds up a restart");
        shared.lock().refused = None;
        settle(&shared);
        shared.lock().check_history();
        assert_safe(&shared);
        assert_eq!(shared.lock().ledger.deleted.len(), 3);
    }
}

#[test]
fn a_pod_that_is_lost_while_a_volume_is_being_added_comes_back_even_under_a_hold() {
    let spec = kafka(&[(&["controller"], 1), (&["broker"], 5)]);
    let shared = Shared::new(running(Kind::KafkaCluster, &spec));
    let mut wider = with_a_volume(&spec);
    wider["restarts"]["maxParallel"] = json!(1);
    shared.lock().ledger.change += 1;
    shared.lock().edit_resource(|it| it["spec"] = wider);
    let run = |ticks: u32| {
        for _ in 0..ticks {
            drop(shared.reconcile(Fate::Whole));
            shared.advance();
        }
    };
    let with_volume = || shared.lock().machines.values().filter(|it| !it.further_log_dirs.is_empty()).count();
    for _ in 0..100 {
        run(u32::from(with_volume() < 2));
    }
    shared.lock().edit_resource(|it| it["spec"]["restarts"]["hold"] = json!(true));
    run(10);

    // One of the first three pods still lacks the volume, so the StatefulSet does not get as far as the last.
    shared.lock().strike(304);
    shared.lock().store.begin_deletion(Kind::Pod, "k-p300-304");
    run(15);
    assert_safe(&shared);
    assert!(shared.lock().is_up(304));
    assert!(shared.lock().ledger.checked.contains_key("pods created for a StatefulSet"));
    assert!(with_volume() < 5, "the hold is not obeyed");

    shared.lock().relent();
    settle(&shared);
    assert_safe(&shared);
    assert_eq!(with_volume(), 5);
}

#[test]
fn schedules_that_once_broke_a_rule_pass() {
    for (case, seed) in [
        ("a controller that waits for its vote is replaced under a hold", 3_008_009),
        ("a batch of reassignments begins while the deletion of a target is on its way", 3_009_234),
        ("a member that its StatefulSet has dropped is made a voter again", 3_015_674),
    ] {
        // On a thread of its own, since a whole schedule needs more stack than a test gets.
        let run = move || crate::schedule::run(seed, None, &Omissions::default()).ledger.violation;
        let violation = std::thread::Builder::new().stack_size(crate::STACK).spawn(run).unwrap().join().unwrap();
        assert_eq!(violation, None, "{case}");
    }
}
