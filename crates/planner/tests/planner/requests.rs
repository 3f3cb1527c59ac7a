//! Tokens, force, hold and soak, and restarts that achieve nothing.

use std::time::Duration;

use quorate_planner::{Blocker, Reason};

use crate::scenario::{AFTER_THE_SCOUT, FULL_ROLL, check, crashing, standard};

fn pod_token() -> Reason {
    Reason::PodToken("now".into())
}

fn setting() -> Reason {
    Reason::Setting("log.cleaner.threads".into())
}

#[test]
fn a_cluster_token_or_a_removed_setting_rolls_like_any_change() {
    for reason in [Reason::ClusterToken("1".into()), setting()] {
        let mut world = standard();
        world.request(0..9, &reason);
        check(&mut world, FULL_ROLL, &[]);
    }
}

#[test]
fn a_pod_token_restarts_that_pod_when_it_is_safe() {
    let mut world = standard();
    world.kafka.lagging.insert(4);
    world.request([5], &pod_token());
    check(&mut world, "", &["without broker 5"]);
    world.kafka.lagging.clear();
    check(&mut world, "5", &[]);
}

#[test]
fn several_reasons_cost_one_restart() {
    let mut world = standard();
    world.change("v2");
    for reason in [Reason::ClusterToken("1".into()), pod_token(), setting()] {
        world.request(0..9, &reason);
    }
    world.run_until_wave(1);
    assert_eq!(world.history[0].restarts[0].reasons.len(), 4);
    check(&mut world, FULL_ROLL, &[]);
}

#[test]
fn hold_lets_a_wave_finish_and_starts_no_other() {
    let mut world = standard();
    world.change("v2");
    world.run_until_wave(1);
    world.desired.policy.hold = Some(Blocker::Held);
    check(&mut world, "3", &["hold is set"]);
    world.desired.policy.hold = None;
    check(&mut world, AFTER_THE_SCOUT, &[]);
}

#[test]
fn soak_passes_between_waves() {
    let mut world = standard();
    world.desired.policy.soak = Duration::from_secs(200);
    world.change("v2");
    check(&mut world, "3", &["soak"]);
    world.run_until_wave(1);
    check(&mut world, "1 6", &["soak"]);
}

#[test]
fn soak_follows_a_wave_that_ends_by_withdrawing_a_member() {
    let mut world = standard();
    world.change("v2");
    world.run_until_wave(3);
    world.faults.deletes_lost = true;
    world.run(40);
    world.kafka.lagging.insert(1);
    world.faults.deletes_lost = false;
    let second_wave_ended = world.history[2].record.last_wave_ended;
    world.run_until(|world| !world.record.wave.contains_key(&2));
    assert!(world.record.last_wave_ended > second_wave_ended);
}

#[test]
fn force_waits_for_nothing_and_takes_the_desired_revision() {
    let mut world = standard();
    world.kafka.unreachable = true;
    world.desired.policy.hold = Some(Blocker::Held);
    world.change("v2");
    world.request([0], &Reason::Forced);
    check(&mut world, "0", &["cannot observe"]);
    assert_eq!(world.nodes_on("v2"), [0]);
}

#[test]
fn a_failed_scout_that_is_forced_stays_on_the_desired_revision() {
    let mut world = standard();
    world.break_revision("bad", crashing());
    world.change("bad");
    check(&mut world, "3", &["fails to start"]);
    world.request([3], &Reason::Forced);
    check(&mut world, "3", &["fails to start"]);
}

#[test]
fn an_ineffective_scout_is_neither_repeated_nor_followed_until_it_is_asked_for() {
    let mut world = standard();
    world.faults.pinned_revision = Some("v1".into());
    world.change_pool("broker", "v2");
    check(&mut world, "3", &["broker-3 was restarted but still needs a restart for the same reason"]);
    world.faults.pinned_revision = None;
    world.request([3], &pod_token());
    check(&mut world, "3 | 6 | 4 7 | 5 8", &[]);
}

#[test]
fn a_setting_that_restarts_cannot_clear_neither_blocks_nor_doubles_the_next_rolling_restart() {
    let mut world = standard();
    world.faults.lasting_requests.push(setting());
    world.request([3, 4], &setting());
    check(&mut world, "3 | 4", &["broker-4 was restarted but"]);
    world.request(5..9, &setting());
    world.change_pool("broker", "v2");
    check(&mut world, "3 | 6 | 4 7 | 5 8", &["broker-4 was restarted but"]);
}

#[test]
fn an_expiring_certificate_restarts_its_node_despite_a_hold_but_only_safely() {
    let mut world = standard();
    world.desired.policy.hold = Some(Blocker::Held);
    world.request(0..9, &Reason::ClusterToken("held".into()));
    world.kafka.lagging.insert(4);
    world.request([5], &Reason::Expiry("soon".into()));
    check(&mut world, "", &["without broker 5"]);
    world.kafka.lagging.clear();
    check(&mut world, "5", &["spec.restarts.hold"]);
}

#[test]
fn a_node_that_resizes_or_leaves_has_only_its_own_reasons_unless_it_is_broken() {
    let mut world = standard();
    let expiry = Reason::Expiry("soon".into());
    (world.resizing, world.desired.leaving) = ([3].into(), (4..9).collect());
    world.change_pool("broker", "v2");
    world.request([5], &pod_token());
    world.request([6], &expiry);
    world.request([7], &setting());
    world.faults.nodes.insert(8, crashing());
    let expected = [(5, vec![pod_token()]), (6, vec![expiry]), (8, vec![Reason::Revision("v2".into())])];
    assert_eq!(world.tick().pending, expected.into());
}

#[test]
fn an_ineffective_reason_outlasts_silence_but_not_its_pod_or_its_cause() {
    let ineffective = || {
        let mut world = standard();
        world.faults.lasting_requests.push(setting());
        world.request([3], &setting());
        check(&mut world, "3", &["broker-3 was restarted but"]);
        world
    };
    let mut world = ineffective();
    world.kafka.unreachable = true;
    world.pods.values_mut().for_each(|pod| pod.requests.clear());
    assert!(world.tick().record.ineffective.contains_key(&3));
    world.kafka.unreachable = false;
    assert!(world.tick().record.ineffective.is_empty());

    let mut world = ineffective();
    world.evict(3);
    check(&mut world, "3", &["broker-3 was restarted but"]);
}

#[test]
fn a_reason_that_is_only_slow_to_clear_is_not_called_ineffective() {
    for reason in [Reason::Volume("2Gi".into()), Reason::Drain("host".into())] {
        let mut world = standard();
        world.faults.lasting_requests.push(reason.clone());
        world.request([3], &reason);
        while world.returned.is_empty() {
            assert!(!world.tick().blockers.contains(&Blocker::RestartIneffective { pod: "broker-3".into() }));
        }
        assert_eq!(world.tick().blockers, [Blocker::VerifyingRestart { pod: "broker-3".into() }]);
        world.pods.values_mut().for_each(|pod| pod.requests.clear());
        check(&mut world, "3", &[]);
    }
}

#[test]
fn a_token_on_the_cluster_and_an_expiry_wait_for_no_window() {
    for (reason, waves, blockers) in [
        (Reason::ClusterToken("1".into()), "4", &[][..]),
        (Reason::Expiry("soon".into()), "4", &[]),
        (setting(), "", &["Saturday"]),
    ] {
        let mut world = standard();
        world.desired.policy.window = Some(Blocker::OutsideWindow { until: "Saturday".into() });
        world.request([4], &reason);
        check(&mut world, waves, blockers);
    }
}
