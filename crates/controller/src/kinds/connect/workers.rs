//! Asks each worker for its health and one of them for the tasks, and turns that into the planner's safety check.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use quorate_api::{KafkaConnectStatus, NodeTimer, RollStatus, StatusReason};
use quorate_clients::http::Trust;
use quorate_planner::connect::{Tasks, Workers};
use quorate_planner::{Blocker, NodeId, Nodes, PodState};

use crate::kinds::connect::cluster::HomeCluster;
use crate::kinds::connect::desired::ConnectSnapshot;
use crate::kinds::connect::rest;
use crate::kinds::connect::tasks::Assignment;
use crate::nodes::node::Node;
use crate::nodes::pods;
use crate::nodes::revision::RevisionPart;
use crate::nodes::roll_record::stored_time;
use crate::ports::connect::{ConnectError, ConnectReads};
use crate::ports::http::HttpError;
use crate::reader::Reader;

/// A worker that has joined gets its tasks in a second rebalance, which begins within this time.
const HANDOVER: SignedDuration = SignedDuration::from_secs(5);

pub struct Sighting {
    pub health: BTreeMap<NodeId, Result<(), String>>,
    unresponsive: Nodes,
    assignment: Result<Assignment, String>,
    /// When the tasks were asked for.
    pub at: Timestamp,
}

pub async fn observe(io: &Reader, snapshot: &ConnectSnapshot<'_>, trust: &Arc<Trust>) -> Sighting {
    let (owner, set) = (snapshot.context.owner, &snapshot.desired.set);
    let worker = |id: NodeId| rest::worker(owner, &set.pod_name(id), trust);
    let running = Vec::from_iter(snapshot.sets.nodes.values().filter(|node| node.process().is_some()).map(|it| it.id));
    let asked = Vec::from_iter(running.iter().map(|id| worker(*id)));
    let questions = Vec::from_iter(asked.iter().map(|worker| io.http.health(worker)));
    let answers = BTreeMap::from_iter(running.into_iter().zip(join_all(questions).await));

    let health_of = |id: &NodeId| match answers.get(id) {
        Some(answer) => (*id, answer.as_ref().map_err(explanation).copied()),
        None => (*id, Err("its container is not running".to_owned())),
    };
    let mut health = BTreeMap::from_iter(snapshot.sets.nodes.keys().map(health_of));
    let healthy = Nodes::from_iter(health.iter().filter(|(_, health)| health.is_ok()).map(|(id, _)| *id));
    let silent = answers.iter().filter(|(_, answer)| matches!(answer, Err(ConnectError::Http(HttpError::Unanswered))));
    let unresponsive = Nodes::from_iter(silent.map(|(id, _)| *id));
    if healthy.is_empty() {
        let has_started =
            |id: &&NodeId| snapshot.sets.nodes.get(id).and_then(|it| it.pod).is_some_and(pods::reads_ready);
        health.extend(unresponsive.iter().filter(has_started).map(|id| (*id, Err(way_out(&owner.name, *id)))));
    }

    let at = io.clock.now();
    let source = healthy.iter().copied().min_by_key(|id| snapshot.down.contains(id));
    let connectors = match source {
        Some(id) => io.http.connectors(&worker(id)).await.map_err(|error| error.to_string()),
        None => Err("no worker is healthy".to_owned()),
    };
    let ids = BTreeMap::from_iter(health.keys().map(|id| (rest::worker_id(owner, &set.pod_name(*id)), *id)));
    let assignment = connectors.map(|connectors| Assignment::of(&connectors, &ids, &healthy));
    Sighting { health, unresponsive, assignment, at }
}

/// With no healthy peer, a worker that hangs cannot be told from a fault in the operator's own network.
fn way_out(name: &str, id: NodeId) -> String {
    format!(
        "it does not answer, and no other worker can confirm that it hangs. If it does, run `kubectl quorate restart \
         connect/{name} --node {id} --force`"
    )
}

fn explanation(error: &ConnectError) -> String {
    match error {
        ConnectError::Refused { status: 404 | 503, .. } => "it is starting, and has yet to join its group".into(),
        ConnectError::Refused { .. } => "it runs, but is out of its group. That is so while it cannot reach Kafka or \
            log in, and it is not restarted for that. Its log says why"
            .into(),
        other => other.to_string(),
    }
}

impl Sighting {
    /// The safety check, and why a change must not spread. It keeps its timers in `state`.
    pub fn judge(
        self,
        snapshot: &ConnectSnapshot<'_>,
        cluster: Option<&HomeCluster>,
        state: &mut KafkaConnectStatus,
    ) -> (Workers, Option<Blocker>) {
        let with = |test: &dyn Fn(&Node<'_>) -> bool| {
            let nodes = snapshot.sets.nodes.values().filter(|node| node.pod.is_some() && test(node));
            Nodes::from_iter(nodes.map(|node| node.id))
        };
        let can_log_in = snapshot.input.bootstrap_servers().is_some();
        let outdated = with(&|node| can_log_in && !node.outdated_parts().is_empty());
        let updated = with(&|node| node.outdated_parts().is_empty());
        let [password, connection] = [RevisionPart::Passwords, RevisionPart::Connection]
            .map(|part| &outdated & &with(&|node| node.is_outdated_in(part)));
        // Only Quorate's own users are known to have one password at a time. Of another Kafka, nothing is known.
        let old_password = if cluster.is_some() { &password - &connection } else { Nodes::new() };
        let kafka_may_be_up = snapshot.spec().access.external.is_some() || cluster.is_some_and(HomeCluster::serves);
        let old_credentials = if kafka_may_be_up { &password | &connection } else { Nodes::new() };

        let returning = with(&|node| is_returning(node, &state.roll));
        let just_joined = self.note_joined(snapshot, &returning, &mut state.roll);
        let facts = &mut state.facts;
        if self.assignment.is_err() {
            facts.tasks_idle_since = None;
        }
        let hold = self.assignment.as_ref().ok().and_then(|it| it.hold(facts, &updated, !outdated.is_empty()));
        let tasks = self.assignment.map(|it| Tasks { awaited: it.awaited(facts, snapshot.now), busy: it.busy });
        renew_probation(state, hold.is_some(), snapshot.now);
        let workers = Workers {
            health: self.health,
            unresponsive: self.unresponsive,
            broken: with(&is_broken),
            outdated,
            old_credentials,
            old_password,
            returning,
            just_joined,
            tasks,
        };
        (workers, hold)
    }

    /// Notes when each returning worker was first healthy, and returns those that have not been so for long.
    fn note_joined(&self, snapshot: &ConnectSnapshot<'_>, returning: &Nodes, roll: &mut RollStatus) -> Nodes {
        let earlier = std::mem::take(&mut roll.resuming);
        let timer = |id: &NodeId| {
            let process = snapshot.sets.nodes.get(id)?.process()?;
            let kept = earlier.iter().find(|timer| timer.process == process).map(|timer| timer.since.clone());
            let is_healthy = self.health.get(id).is_some_and(Result::is_ok);
            let since = kept.or_else(|| stored_time(snapshot.now.into()).filter(|_| is_healthy))?;
            Some(NodeTimer { id: *id, process, since })
        };
        roll.resuming = returning.iter().filter_map(timer).collect();
        let recent = roll.resuming.iter().filter(|timer| snapshot.now.duration_since(timer.since.0) < HANDOVER);
        recent.map(|timer| timer.id).collect()
    }
}

/// A task that has failed is restarted now and then, and looks well for a moment. That must not prove the change, so its
/// probation begins again when the hold for that task ends.
fn renew_probation(state: &mut KafkaConnectStatus, is_held: bool, now: Timestamp) {
    let was_held = state.blockers.iter().any(|blocker| blocker.reason == StatusReason::TasksFailed);
    if let Some(now) = stored_time(now.into()).filter(|_| was_held && !is_held) {
        for timer in &mut state.roll.probation {
            timer.since.clone_from(&now);
        }
    }
}

fn is_returning(node: &Node<'_>, roll: &RollStatus) -> bool {
    let uid = node.pod.and_then(|pod| pod.metadata.uid.as_ref());
    roll.wave.iter().any(|member| member.id == node.id && member.pod_uid.as_ref() != uid)
}

fn is_broken(node: &Node<'_>) -> bool {
    let state = node.pod.map(|pod| pods::state(pod, node.set.server.container));
    matches!(state, Some(PodState::Unschedulable | PodState::FailingToStart(_)))
}

#[test]
fn a_probation_begins_again_only_when_a_hold_for_a_failed_task_ends() {
    use StatusReason::{Held, TasksFailed};

    let at = |second: i64| Timestamp::from_second(second).unwrap();
    // The blocker of the last reconcile, whether a failed task holds the change now, and when the probation began.
    for (blocker, is_held, expected) in
        [(TasksFailed, false, 900), (TasksFailed, true, 1), (Held, false, 1), (Held, true, 1)]
    {
        let timer = NodeTimer { id: 0, process: "uid/0".into(), since: stored_time(at(1).into()).unwrap() };
        let mut state = KafkaConnectStatus {
            blockers: vec![crate::conditions::notice(blocker, "")],
            roll: RollStatus { probation: vec![timer], ..RollStatus::default() },
            ..KafkaConnectStatus::default()
        };
        renew_probation(&mut state, is_held, at(900));
        assert_eq!(state.roll.probation[0].since.0, at(expected), "{blocker:?}, {is_held}");
    }
}
