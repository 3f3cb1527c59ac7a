//! Nodes that the spec no longer asks for. They run until they have handed everything over, and then they stop, are
//! unregistered, and have their claims retired. Each step follows from what is observed, so any can be taken back.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use quorate_api::{KafkaClusterSpec, KafkaFacts, Notice, Pool, StatusReason, keys};
use quorate_clients::kafka::{AlterMode, ConfigChanges, ConfigTarget};
use quorate_planner::{Blocker, NodeId, Nodes};

use super::input::Input;
use super::live::Ledger;
use super::observe::Servers;
use super::render::{Intent, Rendered};
use crate::act::Action;
use crate::conditions::notice;
use crate::effects::{Chain, chain};
use crate::nodeset::claims;
use crate::nodeset::live::{Live, numbered};
use crate::owner::Owner;
use crate::world::{KafkaChange, Kind, Verb, Write};

/// As in the schema.
const LARGEST_POOL: NodeId = 1000;

/// A node that has given up the lead of the quorum may never find its successor. Its broker then waits five minutes for
/// leave to stop, though it has nothing to hand over.
const EMPTY_NODES_GRACE_SECONDS: u32 = 30;

fn hurry(pod: &Pod) -> Option<Write> {
    let verb = Verb::DeletePod { uid: pod.uid()?, version: None, grace_seconds: Some(EMPTY_NODES_GRACE_SECONDS) };
    let is_slow = pod.metadata.deletion_grace_period_seconds? > i64::from(EMPTY_NODES_GRACE_SECONDS);
    is_slow.then(|| Write { kind: Kind::Pod, name: pod.name_any(), verb })
}

/// Whether the cluster may still need what is on it.
pub(super) fn is_in_use(claim: &PersistentVolumeClaim) -> bool {
    claim.annotations().contains_key(keys::CLUSTER_ID) && !claims::is_retired(claim)
}

/// How many nodes of the pool have yet to leave for good, counted from its first.
fn members(owner: &Owner, pool: &Pool, live: &Live) -> i32 {
    let set = format!("{}-{}", owner.name, pool.name);
    let used = claims::of_set(live, &set).filter(|(_, claim)| is_in_use(claim)).map(|(id, _)| id);
    let ends = numbered(&live.pods, &set).map(|(id, _)| id).chain(used).map(|id| id.saturating_add(1));
    let counts = ends.chain(live.running_end(&set)).map(|end| end.saturating_sub(pool.first_node_id));
    counts.filter(|count| *count <= LARGEST_POOL).max().unwrap_or_default().max(0)
}

fn lingers(owner: &Owner, pool: &Pool, live: &Live) -> bool {
    let mut own = claims::of_set(live, &format!("{}-{}", owner.name, pool.name));
    members(owner, pool, live) > 0
        || pool.storage.goes_with_node()
            && own.any(|(_, claim)| claims::is_retired(claim) && claim.metadata.deletion_timestamp.is_none())
}

pub(super) fn former_pools(owner: &Owner, spec: &KafkaClusterSpec, accepted: Option<&Input>, live: &Live) -> Vec<Pool> {
    let earlier =
        accepted.into_iter().flat_map(|accepted| accepted.former_pools.iter().chain(&accepted.intent.spec.pools));
    let former = earlier.filter(|earlier| spec.pools.iter().all(|pool| pool.name != earlier.name));
    former.filter(|pool| lingers(owner, pool, live)).cloned().collect()
}

/// The spec with all the nodes that have yet to leave, and which those are.
pub(super) fn with_leavers(owner: &Owner, input: &Input, live: &Live) -> (Intent, Nodes) {
    let (mut intent, mut leaving) = (input.intent.clone(), Nodes::new());
    let former = input.former_pools.iter().filter(|pool| lingers(owner, pool, live));
    intent.spec.pools.extend(former.map(|pool| Pool { replicas: 0, ..pool.clone() }));
    for pool in &mut intent.spec.pools {
        let wanted = pool.node_ids();
        pool.replicas = pool.replicas.max(members(owner, pool, live));
        leaving.extend(wanted.end..pool.node_ids().end);
    }
    (intent, leaving)
}

#[derive(Default)]
pub(super) struct Departures {
    /// To be written before a StatefulSet forgets the nodes.
    pub retirements: Vec<Write>,
    pub actions: Vec<Action>,
    pub unregistrations: Vec<Chain>,
    pub blockers: Vec<Notice>,
}

/// Takes the nodes that can stop, or have, out of `rendered` and `servers`.
pub(super) fn release(
    rendered: &mut Rendered,
    servers: &mut Servers,
    live: &Live,
    facts: &KafkaFacts,
    ledger: &Ledger,
) -> Departures {
    let (mut departures, mut released, mut stopping) = (Departures::default(), Nodes::new(), Nodes::new());
    let is_throttled =
        |id: NodeId| facts.rebalance.moves.iter().any(|step| step.from.contains(&id) || step.to.contains(&id));
    for (pool, set) in rendered.intent.spec.pools.iter_mut().zip(rendered.pools.iter_mut().map(|pool| &mut pool.set)) {
        let running_end = live.running_end(&set.name()).unwrap_or(set.ids.end);
        // Pods go from the highest id down.
        for id in set.ids.clone().rev().take_while(|id| rendered.leaving.contains(id)) {
            let (pod, claim, verdict) =
                (set.pod_name(id), live.claims.get(&set.claim_name(id)), servers.kafka.can_leave(id));
            let is_bound = claim.is_some_and(claims::is_bound);
            let obstacle = match &verdict {
                // Also one that has stopped already: a new topic may have landed on it just before.
                Err(holds @ Blocker::HoldsData { .. }) => Some(holds.to_string()),
                Err(unknown) => {
                    (id < running_end && is_bound && facts.cluster_id.is_some()).then(|| unknown.to_string())
                }
                Ok(()) => (id < running_end && is_throttled(id)).then(|| "its last move is being concluded".to_owned()),
            };
            if obstacle.is_some() || id + 1 < set.ids.end {
                departures.blockers.extend(
                    obstacle.map(|why| notice(StatusReason::Scaling, format!("pod {pod} stays for now: {why}"))),
                );
                continue;
            }
            (set.ids.end, pool.replicas) = (id, pool.replicas - 1);
            released.insert(id);
            let has_stopped =
                !live.pods.contains_key(&pod) && live.settled_end(&set.name()).is_some_and(|end| end <= id);
            stopping.extend((!has_stopped).then_some(id));
            let is_forgotten = has_stopped && !servers.registered.contains_key(&id);
            let is_spent = |claim: &&PersistentVolumeClaim| match is_in_use(claim) {
                true => verdict.is_ok() && is_forgotten,
                false => verdict.is_ok() || !is_bound,
            };
            departures.retirements.extend(claim.filter(is_spent).and_then(|claim| claims::retire(claim, true)));
            let empty = live.pods.get(&pod).filter(|_| verdict.is_ok());
            departures.actions.extend(empty.and_then(hurry).map(Action::Write));
            departures
                .blockers
                .push(notice(StatusReason::Scaling, format!("pod {pod} is no longer needed, and is being removed")));
        }
    }
    for nodes in [&mut servers.kafka.brokers, &mut servers.kafka.controllers, &mut rendered.leaving] {
        nodes.retain(|id| !released.contains(id));
    }
    servers.reports.retain(|id, _| !released.contains(id));

    if let (Ok(placement), Some((broker, _))) = (&servers.kafka.placement, &servers.informed) {
        let gone = servers
            .registered
            .keys()
            .copied()
            .filter(|id| !servers.kafka.brokers.contains(id) && !stopping.contains(id));
        let idle =
            gone.filter(|id| !placement.is_unfenced(*id) && placement.replicas_on(*id) == 0 && !is_throttled(*id));
        // Kafka keeps an id's dynamic settings for the next broker that has it, and takes no change once it is unregistered.
        let unregister = |id| {
            let changes: ConfigChanges = ledger.keys_of(id).into_iter().map(|key| (key, None)).collect();
            let clearing = servers.leader.clone().filter(|_| !changes.is_empty()).map(|leader| {
                Action::Kafka(
                    leader,
                    KafkaChange::Config { target: ConfigTarget::Node(id), changes, mode: AlterMode::Apply },
                )
            });
            chain(clearing.into_iter().chain([Action::Kafka(broker.clone(), KafkaChange::Unregister(id))]))
        };
        departures.unregistrations.extend(idle.map(unregister));
    }
    departures
}
