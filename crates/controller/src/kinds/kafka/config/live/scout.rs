//! A live change goes to one node first, the scout. The others get it once the scout has kept serving with it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use quorate_api::{Notice, StatusReason};
use quorate_kafka_config::Roles;
use quorate_planner::NodeId;

use crate::conditions::notice;
use crate::kinds::kafka::config::live::ledger::Ledger;
use crate::kinds::kafka::config::live::record::Serving;
use crate::kinds::kafka::config::live::view::{LivePool, LiveView, step};

/// A value that a server cannot apply, such as a buffer larger than its heap, crashes it within this time.
const MUST_SERVE_FOR: SignedDuration = SignedDuration::from_secs(1);

/// How long a change waits for a scout while the whole pool is down but not crash-looping. Then all its nodes get it.
const LONGEST_WAIT_FOR_SCOUT: SignedDuration = SignedDuration::from_mins(2);

/// Chooses scouts and ends trials. Returns what the others wait for.
pub fn advance(pools: &mut [LivePool<'_>], view: &LiveView<'_>, ledger: &Ledger) -> Vec<Notice> {
    for pool in pools.iter_mut() {
        conclude_trial(pool, view, ledger);
    }
    for index in 0..pools.len() {
        // Pools that share a role share the quorum or partitions, so only one of them has a scout at a time.
        let overlaps = |a: Roles, b: Roles| a.broker && b.broker || a.controller && b.controller;
        let is_busy =
            pools.iter().any(|other| overlaps(other.roles, pools[index].roles) && other.record.scout().is_some());
        choose(&mut pools[index], view, is_busy);
    }
    // Controllers before 4.3 can only take a change all at once, so they wait until every other pool has tried it.
    if pools.iter().all(|pool| !pool.is_addressable || pool.record.trial.is_none()) {
        pools.iter_mut().for_each(|pool| pool.record.end_trial(pool.ids.clone()));
    }
    pools.iter().filter_map(|pool| waiting(pool, view)).collect()
}

fn conclude_trial(pool: &mut LivePool<'_>, view: &LiveView<'_>, ledger: &Ledger) {
    let Some(id) = pool.record.scout() else { return };
    let has_change = step(pool, id, view, ledger).is_some_and(|step| step.alter.is_empty());
    let process = view.serving.get(&id).filter(|_| has_change);
    let is_member = (pool.ids.contains(&id) || view.lingering.contains(&id)) && pool.is_addressable;
    let is_representative = represents_its_pool(pool, id, view);
    let Some(trial) = &mut pool.record.trial else { return };
    trial.scout = trial.scout.filter(|_| is_member);
    trial.serving = process.map(|process| {
        let earlier = trial.serving.take().filter(|serving| serving.process == *process);
        earlier.unwrap_or_else(|| Serving { process: process.clone(), since: view.now })
    });
    if is_representative && trial.serving.as_ref().is_some_and(|serving| has_served(serving, view.now)) {
        pool.record.end_trial(pool.ids.clone());
    }
}

/// Whether the scout's success counts for its pool. A value can work on a new revision, as with a larger heap, and
/// still crash the nodes that run the old one.
fn represents_its_pool(pool: &LivePool<'_>, scout: NodeId, view: &LiveView<'_>) -> bool {
    view.outdated.contains(&scout)
        || pool.ids.clone().all(|id| !view.outdated.contains(&id) || !view.serving.contains_key(&id))
}

fn has_served(serving: &Serving, now: Timestamp) -> bool {
    now.duration_since(serving.since).abs() >= MUST_SERVE_FOR
}

fn choose(pool: &mut LivePool<'_>, view: &LiveView<'_>, is_busy: bool) {
    let Some(trial) = pool.record.trial.as_mut().filter(|trial| trial.scout.is_none() && pool.is_addressable) else {
        return;
    };
    let serving: &BTreeMap<NodeId, String> = &view.serving;
    let candidates = pool.ids.clone().filter(|id| serving.contains_key(id));
    // The scout is not the active controller, if possible. During a rolling restart it is the node that keeps the old
    // revision longest.
    let rank = |id: &NodeId| {
        let is_outdated = view.outdated.contains(id);
        (!is_outdated, view.active_controller == Some(*id), if is_outdated { -id } else { *id })
    };
    let all_down_since = trial.all_down_since.take().unwrap_or(view.now);
    match candidates.min_by_key(rank) {
        Some(_) if is_busy => {}
        Some(id) => {
            trial.scout = Some(id);
            pool.record.behind.insert(id);
        }
        // With the whole pool down there is nothing to protect, and the change may be the fix.
        None if pool.ids.clone().all(|id| !view.ready.contains(&id) || view.reports.contains_key(&id)) => {
            trial.all_down_since = Some(all_down_since);
            let crashes = pool.ids.clone().all(|id| view.crash_looping.contains(&id));
            if crashes || view.now.duration_since(all_down_since).abs() >= LONGEST_WAIT_FOR_SCOUT {
                pool.record.end_trial(pool.ids.clone());
            }
        }
        None => {}
    }
}

fn waiting(pool: &LivePool<'_>, view: &LiveView<'_>) -> Option<Notice> {
    let (trial, name) = (pool.record.trial.as_ref()?, pool.name);
    let keys = pool.record.keys_on_trial(pool.roles).join(", ");
    let scout = trial.scout.map(|id| view.pods.of(id)).unwrap_or_default();
    let message = match trial.scout {
        Some(id) if view.serving.contains_key(&id) && !represents_its_pool(pool, id, view) => format!(
            "{keys}: {scout} has tried the change on the new revision only, so the rest of the pool {name} gets it after its restart"
        ),
        Some(id) if view.serving.contains_key(&id) => {
            format!(
                "{keys}: {scout} takes the change first, and the rest of the pool {name} follows if it keeps serving"
            )
        }
        Some(_) => format!(
            "{keys}: {scout} was given the change first and is not serving, so no other node of the pool {name} gets it. If the change is the cause, revert it"
        ),
        None => format!("{keys}: the pool {name} gets the change once one node has tried it"),
    };
    Some(notice(StatusReason::LiveChangePending, message))
}
