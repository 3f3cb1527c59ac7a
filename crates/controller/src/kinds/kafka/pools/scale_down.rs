//! How a leaving node goes. It runs until it has handed over its vote and its replicas. Then it stops, is unregistered, and
//! has its PVC retired. Each step follows from what is observed, so any can be taken back.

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
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::pools::leaving::is_in_use;
use crate::kinds::kafka::reassignment::throttles::is_throttled;
use crate::kinds::kafka::servers::Servers;
use crate::nodes::pvcs;
use crate::ports::kafka::KafkaChange;
use crate::ports::kubernetes::{Kind, Verb, Write};

/// A node that has stepped down as the active controller may never find its successor. Its broker then waits five minutes
/// for a controlled shutdown, although it has nothing to hand over.
const EMPTY_NODES_GRACE_SECONDS: u32 = 30;

fn shorten_grace_period(pod: &Pod) -> Option<Write> {
    let verb = Verb::DeletePod { uid: pod.uid()?, version: None, grace_seconds: Some(EMPTY_NODES_GRACE_SECONDS) };
    let is_slow = pod.metadata.deletion_grace_period_seconds? > i64::from(EMPTY_NODES_GRACE_SECONDS);
    is_slow.then(|| Write { kind: Kind::Pod, name: pod.name_any(), verb })
}

pub fn membership(snapshot: &KafkaSnapshot<'_>, servers: &Servers, facts: &KafkaFacts) -> Membership {
    let mut membership = Membership { is_complete: true, ..Membership::default() };
    for node in snapshot.desired.leaving.iter().rev().filter_map(|id| snapshot.sets.nodes.get(id)) {
        let (id, inventory) = (node.id, snapshot.inventory());
        let verdict = servers.kafka.can_leave(id);
        let is_bound = node.pvc().is_some_and(pvcs::is_bound);
        let leaver = Leaver {
            runs: inventory.running_end(&node.set.name()).is_none_or(|end| id < end),
            may_have_data: is_bound && facts.cluster_id.is_some(),
            is_throttled: is_throttled(id, &facts.rebalance),
        };
        if let Some(why) = obstacle(&verdict, leaver) {
            membership.needed.insert(id);
            membership
                .steps
                .progress
                .push(notice(StatusReason::Scaling, format!("pod {} stays for now: {why}", node.pod_name())));
        }
        let is_spent = match node.pvc().is_some_and(is_in_use) {
            true => verdict.is_ok() && node.set.has_stopped(id, inventory) && !servers.registered.contains_key(&id),
            false => verdict.is_ok() || !is_bound,
        };
        membership.retirable.extend(is_spent.then_some(id));
    }
    membership
}

#[derive(Clone, Copy)]
struct Leaver {
    /// Whether its StatefulSet still has it.
    runs: bool,
    may_have_data: bool,
    is_throttled: bool,
}

/// Why the node cannot stop. `verdict` is the planner's, on its vote and its replicas.
fn obstacle(verdict: &Result<(), Blocker>, leaver: Leaver) -> Option<String> {
    match verdict {
        // This even brings back a node that has stopped, since a new topic may have landed on it just before.
        Err(holds @ Blocker::HoldsData { .. }) => Some(holds.to_string()),
        Err(unknown) => (leaver.runs && leaver.may_have_data).then(|| unknown.to_string()),
        Ok(()) => {
            (leaver.runs && leaver.is_throttled).then(|| "its reassignment throttles are being removed".to_owned())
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
    for id in removed.iter().rev() {
        let Some(set) = snapshot.sets.sets.iter().filter(|set| set.ids.start <= *id).max_by_key(|set| set.ids.start)
        else {
            continue;
        };
        stopping.extend((!set.has_stopped(*id, inventory)).then_some(*id));
        let empty = inventory.pods.get(&set.pod_name(*id)).filter(|_| servers.kafka.can_leave(*id).is_ok());
        shortened_grace_periods.extend(empty.and_then(shorten_grace_period));
    }
    let is_gone = |id: &NodeId| (removed.contains(id) || !servers.kafka.brokers.contains(id)) && !stopping.contains(id);
    let gone = servers.registered.keys().copied().filter(|id| is_gone(id) && !is_throttled(*id, &facts.rebalance));
    Departures {
        shortened_grace_periods,
        unregistrations: gone.filter_map(|id| unregister(id, servers, ledger)).collect(),
    }
}

/// Kafka keeps an id's dynamic settings for the next broker that has it, and takes no change of them once it is unregistered.
fn unregister(id: NodeId, servers: &Servers, ledger: &Ledger) -> Option<Chain> {
    servers
        .kafka
        .placement
        .as_ref()
        .ok()
        .filter(|placement| !placement.is_unfenced(id) && placement.replicas_on(id) == 0)?;
    let (broker, _) = servers.informed.as_ref()?;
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
    let running = Leaver { runs: true, may_have_data: true, is_throttled: false };
    for (case, verdict, leaver, stays) in [
        ("it has replicas", &holds, running, true),
        ("it has stopped, and has replicas", &holds, Leaver { runs: false, ..running }, true),
        ("Kafka does not answer", &unknown, running, true),
        (
            "Kafka does not answer, and it never had a volume",
            &unknown,
            Leaver { may_have_data: false, ..running },
            false,
        ),
        ("Kafka does not answer, and it has stopped", &unknown, Leaver { runs: false, ..running }, false),
        ("it is empty", &Ok(()), running, false),
        ("it is empty, and still throttled", &Ok(()), Leaver { is_throttled: true, ..running }, true),
    ] {
        assert_eq!(obstacle(verdict, leaver).is_some(), stays, "{case}");
    }
}
