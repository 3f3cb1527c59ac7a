//! Asking the members. Whatever does not answer is recorded with the cause, and counts as unsafe.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::Timestamp;
use quorate_api::{MemberRole, Notice};
use quorate_clients::zookeeper::Health;
use quorate_node_spec::Refusal;
use quorate_node_spec::zookeeper::{CLIENT_PORT, WAITS_EMPTY, WAITS_WITH_DATA};
use quorate_planner::NodeId;
use quorate_planner::zookeeper::{Ensemble, Quorum};

use crate::kinds::zookeeper::snapshot::EnsembleSnapshot;
use crate::nodes::node::Node;
use crate::nodes::node_set::NodeSet;
use crate::nodes::{pods, refused_volumes};
use crate::reader::Reader;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Leading {
        synced_voters: usize,
    },
    InSync(MemberRole),
    /// ZooKeeper runs, but does not serve.
    Idle,
    /// The launcher waits for a permit.
    Waiting(Disk),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Disk {
    Empty,
    Imported,
}

pub struct Members {
    /// Of those that answered.
    pub states: BTreeMap<NodeId, State>,
    pub ensemble: Ensemble,
    /// For the members that refuse their volumes.
    pub refusals: Vec<Notice>,
    /// Of the membership.
    pub version: Option<i64>,
    /// When the leader was heard.
    pub observed_at: Timestamp,
}

impl State {
    pub fn role(self) -> Option<MemberRole> {
        match self {
            Self::Leading { .. } => Some(MemberRole::Leader),
            Self::InSync(role) => Some(role),
            Self::Idle | Self::Waiting(_) => None,
        }
    }
}

impl Members {
    pub fn roles(&self) -> BTreeMap<NodeId, MemberRole> {
        self.states.iter().filter_map(|(id, state)| Some((*id, state.role()?))).collect()
    }
}

pub fn address(set: &NodeSet, id: NodeId) -> String {
    format!("{}:{CLIENT_PORT}", set.host(id))
}

pub async fn observe(io: &Reader, snapshot: &EnsembleSnapshot<'_>) -> Members {
    let mut observed_at = io.clock.now();
    let asked = snapshot.sets.nodes.values().map(|node| async move { (node, ask(io, node).await) });
    let healths = join_all(asked.collect::<Vec<_>>()).await;
    let refusals = healths.iter().filter_map(|(node, health)| match health {
        Ok(Health::Other(line)) => Some((*node, Refusal::from_line(line)?)),
        _ => None,
    });
    let refusals = refused_volumes::blockers(refusals.collect());
    let answers: Vec<_> = healths.into_iter().map(|(node, health)| (node.id, health.and_then(state))).collect();
    let states: BTreeMap<_, _> =
        answers.iter().filter_map(|(id, answer)| Some((*id, *answer.as_ref().ok()?))).collect();

    // With no leader there is no check to go stale, and repairs must not wait for members that time out.
    if !states.values().any(|state| matches!(state, State::Leading { .. })) {
        observed_at = io.clock.now();
    }
    let (mut quorum, mut version) = (Err("no member leads".to_owned()), None);
    // A leader that is cut off goes on saying that it leads, but cannot open a session.
    for (&leader, state) in &states {
        let State::Leading { synced_voters } = *state else { continue };
        match io.zookeeper.membership(&address(snapshot.set(), leader)).await {
            Ok(membership) => {
                // The leader may still count one that did not answer, and so hide a follower that is cut off.
                let may_be_counted = |id: &&NodeId| {
                    !states.contains_key(id)
                        && snapshot.sets.nodes.get(id).and_then(|node| node.pod).is_some_and(pods::reads_ready)
                };
                let says_so = |id: &&NodeId| states.get(id).is_some_and(|state| state.role().is_some());
                let counts_silent_voters = synced_voters > membership.voters.iter().filter(says_so).count();
                let synced_voters =
                    synced_voters.saturating_sub(membership.voters.iter().filter(may_be_counted).count());
                (quorum, version) = (
                    Ok(Quorum { leader, voters: membership.voters, synced_voters, counts_silent_voters }),
                    Some(membership.version),
                );
                break;
            }
            Err(error) => quorum = Err(format!("member {leader} leads, but gives no membership: {error}")),
        }
    }
    let in_sync = answers.into_iter().map(|(id, answer)| (id, answer.map(|state| state.role().is_some()))).collect();
    let ensemble = Ensemble {
        wanted: snapshot.desired.wanted.clone(),
        losing_disks: snapshot.sets.losing_disks(),
        in_sync,
        quorum,
    };
    Members { states, version, refusals, ensemble, observed_at }
}

async fn ask(io: &Reader, node: &Node<'_>) -> Result<Health, String> {
    node.process().ok_or("its container is not running")?;
    io.zookeeper.health(&address(node.set, node.id)).await.map_err(|error| error.to_string())
}

fn state(health: Health) -> Result<State, String> {
    match health {
        Health::Leading { synced_voters } => Ok(State::Leading { synced_voters }),
        Health::Following => Ok(State::InSync(MemberRole::Follower)),
        Health::Observing => Ok(State::InSync(MemberRole::Observer)),
        Health::NotServing => Ok(State::Idle),
        Health::Other(line) if line == WAITS_EMPTY => Ok(State::Waiting(Disk::Empty)),
        Health::Other(line) if line == WAITS_WITH_DATA => Ok(State::Waiting(Disk::Imported)),
        Health::Other(line) if Refusal::from_line(&line).is_some() => Err("it refuses its volume".into()),
        Health::Other(_) => Err("its answer to mntr is malformed".into()),
    }
}
