//! How a node is scaled away. It runs until it is no voter and has no replicas. Then it is stopped and unregistered,
//! and its PVC is marked as retired. Each step follows from what is observed, so a scale-down can be reverted at any
//! point.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{KafkaFacts, StatusReason};
use quorate_clients::kafka::{ConfigChanges, ConfigTarget};
use quorate_planner::{Blocker, NodeId, Nodes};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::classes::{Chain, chain};
use crate::engine::kind::Membership;
use crate::kinds::kafka::config::live::ledger::Ledger;
use crate::kinds::kafka::desired::{KafkaSnapshot, RenderedPool};
use crate::kinds::kafka::pools::leaving::{is_in_use, member_ids};
use crate::kinds::kafka::reassignment::throttles::is_throttled;
use crate::kinds::kafka::servers::Servers;
use crate::nodes::pvcs;
use crate::ports::kafka::KafkaChange;
use crate::ports::kubernetes::{Kind, Verb, Write};

/// The grace period of a node that has no replicas left. If it was the active controller, it may never find the new
/// one, and its broker would then wait five minutes for a controlled shutdown that has no leadership to move.
const EMPTY_NODES_GRACE_SECONDS: u32 = 30;

fn shorten_grace_period(pod: &Pod) -> Option<Write> {
    let verb = Verb::DeletePod { uid: pod.uid()?, version: None, grace_seconds: Some(EMPTY_NODES_GRACE_SECONDS) };
    let is_slow = pod.metadata.deletion_grace_period_seconds? > i64::from(EMPTY_NODES_GRACE_SECONDS);
    is_slow.then(|| Write { kind: Kind::Pod, name: pod.name_any(), verb })
}

/// Which leaving nodes must keep running, and whose PVCs can be retired.
pub fn membership(snapshot: &KafkaSnapshot<'_>, servers: &Servers, facts: &KafkaFacts) -> Membership {
    let mut membership = Membership { is_complete: true, ..Membership::default() };
    let dropped = snapshot.sets.beyond_statefulsets();
    for node in snapshot.desired.leaving.iter().rev().filter_map(|id| snapshot.sets.nodes.get(id)) {
        let (id, inventory) = (node.id, snapshot.inventory());
        let verdict = servers.kafka.can_leave(id);
        let is_bound = node.pvc().is_some_and(pvcs::is_bound);
        let leaving = LeavingNode {
            runs: !dropped.contains(&id),
            may_have_data: is_bound && facts.cluster_id.is_some(),
            is_throttled: is_throttled(id, &facts.rebalance),
        };
        if let Some(why) = obstacle(&verdict, leaving) {
            membership.needed.insert(id);
            membership
                .steps
                .progress
                .push(notice(StatusReason::Scaling, format!("pod {} stays for now: {why}", node.pod_name())));
        }
        let is_retirable = match node.pvc().is_some_and(is_in_use) {
            true => verdict.is_ok() && node.set.has_stopped(id, inventory) && !servers.registered.contains_key(&id),
            false => verdict.is_ok() || !is_bound,
        };
        membership.retirable.extend(is_retirable.then_some(id));
    }
    membership
}

#[derive(Clone, Copy)]
struct LeavingNode {
    /// Whether its StatefulSet still has it.
    runs: bool,
    may_have_data: bool,
    is_throttled: bool,
}

/// Why the node cannot stop. `verdict` is the planner's, on its vote and its replicas.
fn obstacle(verdict: &Result<(), Blocker>, leaving: LeavingNode) -> Option<String> {
    match verdict {
        // This even brings back a node that has stopped, since a new topic may have landed on it just before.
        Err(Blocker::HoldsData { what, .. }) => Some(format!("it still holds {what}")),
        Err(unknown) => (leaving.runs && leaving.may_have_data).then(|| unknown.to_string()),
        Ok(()) => {
            (leaving.runs && leaving.is_throttled).then(|| "its reassignment throttles are being removed".to_owned())
        }
    }
}

/// What follows once nodes have been scaled away.
pub struct Departures {
    pub shortened_grace_periods: Vec<Write>,
    pub unregistrations: Vec<Chain>,
}

/// `servers` still has the `removed` nodes, and the snapshot does not.
pub fn departures(
    snapshot: &KafkaSnapshot<'_>,
    servers: &Servers,
    removed: &Nodes,
    facts: &KafkaFacts,
    ledger: &Ledger,
) -> Departures {
    let (inventory, mut stopping, mut shortened_grace_periods) = (snapshot.inventory(), Nodes::new(), Vec::new());
    for (pool, RenderedPool { set, .. }) in snapshot.desired.intent.spec.pools.iter().zip(&snapshot.desired.pools) {
        for id in removed.range(member_ids(&snapshot.desired.owner, pool, inventory)).rev() {
            stopping.extend((!set.has_stopped(*id, inventory)).then_some(*id));
            let empty = inventory.pods.get(&set.pod_name(*id)).filter(|_| servers.kafka.can_leave(*id).is_ok());
            shortened_grace_periods.extend(empty.and_then(shorten_grace_period));
        }
    }
    let is_gone = |id: &NodeId| (removed.contains(id) || !servers.kafka.brokers.contains(id)) && !stopping.contains(id);
    let gone = servers.registered.keys().copied().filter(|id| is_gone(id) && !is_throttled(*id, &facts.rebalance));
    Departures {
        shortened_grace_periods,
        unregistrations: gone.filter_map(|id| unregister(id, servers, ledger)).collect(),
    }
}

/// Unregisters a broker that is fenced and has no replicas. Its dynamic settings are removed first: Kafka would keep
/// them for the next broker with this id, and refuses to change them once the id is unregistered.
fn unregister(id: NodeId, servers: &Servers, ledger: &Ledger) -> Option<Chain> {
    servers
        .kafka
        .placement
        .as_ref()
        .ok()
        .filter(|placement| !placement.is_unfenced(id) && placement.replicas_on(id) == 0)?;
    let (broker, _) = servers.current_broker.as_ref()?;
    let changes: ConfigChanges = ledger.keys_of(id).into_iter().map(|key| (key, None)).collect();
    let leader = servers.leader.clone().filter(|_| !changes.is_empty());
    let clearing =
        leader.map(|leader| Action::Kafka(leader, KafkaChange::Config { target: ConfigTarget::Node(id), changes }));
    Some(chain(clearing.into_iter().chain([Action::Kafka(broker.clone(), KafkaChange::Unregister(id))])))
}

#[test]
fn a_node_stops_only_when_it_is_seen_to_be_empty_or_cannot_have_data() {
    let holds = Err(Blocker::HoldsData { node: 1, what: "3 replicas".into() });
    let unknown = Err(Blocker::NotObserved { what: "the partitions".into(), cause: "timed out".into() });
    let running = LeavingNode { runs: true, may_have_data: true, is_throttled: false };
    for (case, verdict, leaving, stays) in [
        ("it has replicas", &holds, running, true),
        ("it has stopped, and has replicas", &holds, LeavingNode { runs: false, ..running }, true),
        ("Kafka does not answer", &unknown, running, true),
        (
            "Kafka does not answer, and it never had a volume",
            &unknown,
            LeavingNode { may_have_data: false, ..running },
            false,
        ),
        ("Kafka does not answer, and it has stopped", &unknown, LeavingNode { runs: false, ..running }, false),
        ("it is empty", &Ok(()), running, false),
        ("it is empty, and still throttled", &Ok(()), LeavingNode { is_throttled: true, ..running }, true),
    ] {
        assert_eq!(obstacle(verdict, leaving).is_some(), stays, "{case}");
    }
}

#[test]
fn only_a_terminating_pod_with_a_long_grace_period_has_it_shortened() {
    for (seconds, is_shortened) in [(None, false), (Some(30), false), (Some(31), true)] {
        let mut pod = Pod::default();
        pod.metadata.uid = Some("uid".into());
        pod.metadata.deletion_grace_period_seconds = seconds;
        assert_eq!(shorten_grace_period(&pod).is_some(), is_shortened, "{seconds:?}");
    }
}

#[test]
fn a_broker_is_unregistered_once_it_is_fenced_and_empty_and_loses_its_overrides_first() {
    // Broker 1 has the only replica, and broker 2 is unfenced.
    let servers = Servers::with_one_partition(&[1], &[2]);
    let ledger = Ledger::union([r#"{"nodes": [[[4], {"set": ["num.io.threads"]}]]}"#].into_iter());
    let cases: [(NodeId, &[&str]); 4] = [
        (1, &[]),
        (2, &[]),
        (3, &["unregister broker 3"]),
        (4, &["change num.io.threads on node 4", "unregister broker 4"]),
    ];
    for (id, expected) in cases {
        let actions = unregister(id, &servers, &ledger).unwrap_or_default();
        let found: Vec<String> = actions.iter().map(ToString::to_string).collect();
        assert_eq!(found, expected, "broker {id}");
    }
}
