//! Which connectors a restart waits for, and which show that a change is bad. Pure.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use quorate_api::ConnectFacts;
use quorate_clients::connect::{Connector, Instance, State};
use quorate_planner::{Blocker, NodeId, Nodes};

use crate::nodes::roll_record::stored_time;

/// Far longer than a rebalance takes, so a connector that still has no worker by then will get none by waiting.
const PATIENCE: SignedDuration = SignedDuration::from_mins(1);
/// Bounds each list of connectors in the status.
const MOST_RECORDED: usize = 100;
/// What a trace has if a worker's plugins or settings could be the cause, rather than the system at the other end.
const FAULTS_OF_A_WORKER: [&str; 8] = [
    "Failed to find any class",
    "ClassNotFoundException",
    "NoClassDefFoundError",
    "NoSuchMethodError",
    "NoSuchFieldError",
    "AbstractMethodError",
    "UnsupportedClassVersionError",
    "org.apache.kafka.common.config.ConfigException",
];

#[derive(Default)]
pub struct Assignment {
    /// The connectors that are not running on a healthy worker although they should be, or that have such a task.
    idle: BTreeSet<String>,
    /// The workers on which something is reported to run.
    pub busy: Nodes,
    /// The connectors that have failed for a class or a setting, each with the worker.
    unloadable: BTreeSet<(String, NodeId)>,
}

impl Assignment {
    /// `workers` are by the id that Connect knows them by.
    pub fn of(connectors: &BTreeMap<String, Connector>, workers: &BTreeMap<String, NodeId>, healthy: &Nodes) -> Self {
        let mut assignment = Self::default();
        for (name, connector) in connectors {
            for instance in connector.tasks.values().chain([&connector.instance]) {
                let worker = workers.get(&instance.worker_id).copied();
                let is_idle = match instance.state {
                    State::Unassigned | State::Restarting => true,
                    // A worker that was killed leaves this state behind.
                    State::Running => worker.is_none_or(|worker| !healthy.contains(&worker)),
                    State::Paused | State::Stopped | State::Failed => false,
                };
                assignment.idle.extend(is_idle.then(|| name.clone()));
                assignment.busy.extend(worker.filter(|_| instance.state == State::Running));
                let blamed = worker.filter(|_| may_be_workers_fault(instance));
                assignment.unloadable.extend(blamed.map(|worker| (name.clone(), worker)));
            }
        }
        assignment
    }

    /// The connector that restarts wait for. After [`PATIENCE`] it counts as stuck instead, until it has run.
    pub fn awaited(&self, facts: &mut ConnectFacts, now: Timestamp) -> Option<String> {
        let ConnectFacts { tasks_idle_since: since, stuck_connectors: stuck, .. } = facts;
        stuck.retain(|name| self.idle.contains(name));
        let waiting = Vec::from_iter(self.idle.iter().filter(|name| !stuck.contains(name)).cloned());
        let began = since.take().or_else(|| stored_time(now.into())).filter(|_| !waiting.is_empty())?;
        if now.duration_since(began.0) < PATIENCE {
            *since = Some(began);
            return waiting.into_iter().next();
        }
        // If the list has no room for them all, the timer stays as it is, and so stays expired.
        let room = MOST_RECORDED.saturating_sub(stuck.len());
        *since = (waiting.len() > room).then_some(began);
        stuck.extend(waiting.into_iter().take(room));
        None
    }

    /// Holds a change if a worker that has it cannot load a connector that could be loaded before. `updated` are the
    /// workers with the change, and `is_spreading` says that others still lack it.
    pub fn hold(&self, facts: &mut ConnectFacts, updated: &Nodes, is_spreading: bool) -> Option<Blocker> {
        if updated.is_empty() || !is_spreading {
            let names = BTreeSet::from_iter(self.unloadable.iter().map(|(name, _)| name.clone()));
            facts.unloadable_connectors = names.into_iter().take(MOST_RECORDED).collect();
            return None;
        }
        let is_new = |name: &String| !facts.unloadable_connectors.contains(name);
        let (name, node) = self.unloadable.iter().find(|(name, node)| updated.contains(node) && is_new(name))?;
        Some(Blocker::TasksFailed { node: *node, connector: name.clone() })
    }
}

fn may_be_workers_fault(instance: &Instance) -> bool {
    let trace = instance.trace.as_ref().filter(|_| instance.state == State::Failed);
    trace.is_some_and(|trace| FAULTS_OF_A_WORKER.iter().any(|fault| trace.unredacted().contains(fault)))
}

#[cfg(test)]
mod tests {
    use quorate_clients::connect::Quoted;

    use super::*;

    /// Connectors with one task each: its state, its worker and its trace. Of the workers 0 and 1, only 0 is healthy.
    fn assignment(tasks: &[(&str, State, &str, &str)]) -> Assignment {
        let connector = |(name, state, worker, trace): &(&str, State, &str, &str)| {
            let task = Instance { state: *state, worker_id: (*worker).to_owned(), trace: Some(Quoted::new(trace)) };
            let instance = Instance { state: State::Running, worker_id: "w0".into(), trace: None };
            ((*name).to_owned(), Connector { instance, tasks: [(0, task)].into(), ..Connector::default() })
        };
        let workers = BTreeMap::from([("w0".to_owned(), 0), ("w1".to_owned(), 1)]);
        Assignment::of(&tasks.iter().map(connector).collect(), &workers, &Nodes::from([0]))
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn a_task_is_awaited_only_if_waiting_can_make_it_run() {
        for (state, worker, is_awaited) in [
            (State::Running, "w0", false),
            (State::Running, "w1", true),
            (State::Running, "scaled-away", true),
            (State::Unassigned, "w0", true),
            (State::Restarting, "w0", true),
            (State::Failed, "w0", false),
            (State::Paused, "w1", false),
        ] {
            let awaited = assignment(&[("db", state, worker, "")]).awaited(&mut ConnectFacts::default(), at(0));
            assert_eq!(awaited.is_some(), is_awaited, "{state:?} on {worker}");
        }
    }

    #[test]
    fn a_stuck_connector_is_given_up_on_and_the_others_are_still_awaited() {
        let (stuck, moving) = (("a", State::Unassigned, "", ""), ("b", State::Unassigned, "", ""));
        let mut facts = ConnectFacts::default();
        for (second, tasks, expected) in [
            (0, vec![stuck], Some("a")),
            (59, vec![stuck], Some("a")),
            (60, vec![stuck], None),
            (500, vec![stuck], None),
            (501, vec![stuck, moving], Some("b")),
            (505, vec![], None),
            (900, vec![stuck], Some("a")),
        ] {
            assert_eq!(assignment(&tasks).awaited(&mut facts, at(second)).as_deref(), expected, "at {second}");
        }
    }

    #[test]
    fn a_change_is_held_only_for_a_connector_that_it_may_have_broken() {
        let missing = "Caused by: java.lang.NoClassDefFoundError: org/postgresql/Driver";
        // The trace before the change; then the worker and the trace during it. The worker 0 has the change.
        for (before, worker, trace, is_held) in [
            ("", "w0", missing, true),
            (missing, "w0", missing, false),
            ("", "w1", missing, false),
            ("", "w0", "java.net.ConnectException: Connection refused", false),
        ] {
            let mut facts = ConnectFacts::default();
            assert_eq!(assignment(&[("db", State::Failed, "w1", before)]).hold(&mut facts, &Nodes::new(), true), None);
            let hold = assignment(&[("db", State::Failed, worker, trace)]).hold(&mut facts, &Nodes::from([0]), true);
            assert_eq!(hold.is_some(), is_held, "{before:?}, then {trace:?} on {worker}");
        }
    }
}
