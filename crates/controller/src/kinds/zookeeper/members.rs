//! Reads each member's state with `mntr`, and the voters from the leader.
//!
//! A member that does not answer is recorded with the cause, and counts as down.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::Timestamp;
use quorate_api::{MemberRole, Notice};
use quorate_clients::zookeeper::{Health, Sasl, User};
use quorate_node_spec::Refusal;
use quorate_node_spec::zookeeper::{CLIENT_PORT, OPERATOR_USER, WAITS_EMPTY, WAITS_WITH_DATA, file};
use quorate_planner::NodeId;
use quorate_planner::zookeeper::{Ensemble, Quorum};

use crate::kinds::zookeeper::snapshot::EnsembleSnapshot;
use crate::nodes::node::Node;
use crate::nodes::node_set::NodeSet;
use crate::nodes::revision::RevisionPart;
use crate::nodes::{pods, refused_volumes};
use crate::objects::secrets::SecretData;
use crate::reader::Reader;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Leading {
        synced_voters: usize,
    },
    InSync(MemberRole),
    /// ZooKeeper runs, but serves no clients: it has no quorum, or has yet to catch up.
    Idle,
    /// ZooKeeper has not started, because the launcher waits for a format permit.
    Waiting(Disk),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Disk {
    Empty,
    Imported,
}

pub struct Members {
    /// Only for the members that answered.
    pub states: BTreeMap<NodeId, State>,
    pub ensemble: Ensemble,
    /// Blockers for the members whose launchers refuse to start on their volumes.
    pub refusals: Vec<Notice>,
    /// The version of the dynamic configuration. `None` unless it was read from a leader.
    pub version: Option<i64>,
    /// The time from which the age of the safety check is counted.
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

/// The operator's SASL login, from the Secret that the members read it from.
pub fn sasl(snapshot: &EnsembleSnapshot<'_>) -> Sasl {
    let secret = SecretData::read(snapshot.existing, &snapshot.set().owner.layout().node_tls()).unwrap_or_default();
    let is_changing = snapshot.sets.nodes.values().any(|node| node.is_outdated_in(RevisionPart::ClientAuthentication));
    Sasl {
        user: User { name: OPERATOR_USER.into(), password: secret.text(file::OPERATOR_PASSWORD) },
        is_expected: snapshot.spec().client_authentication.is_some() || is_changing,
    }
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

    // With no leader there is no quorum to protect. The time spent on members that timed out is then not counted, since
    // it could make every check too old for a repair.
    if !states.values().any(|state| matches!(state, State::Leading { .. })) {
        observed_at = io.clock.now();
    }
    let (mut quorum, mut version) = (Err("no member leads".to_owned()), None);
    // A leader that is cut off from its followers still reports that it leads. Reading the membership exposes it, since
    // that opens a session, which needs a quorum.
    for (&leader, state) in &states {
        if !matches!(state, State::Leading { .. }) {
            continue;
        }
        // Only the leader's count exposes a follower that is cut off, so it must be newer than the followers' answers.
        let health = io.zookeeper.health(&address(snapshot.set(), leader)).await;
        let Ok(Health::Leading { synced_voters }) = health else {
            quorum = Err(format!("pod {} stopped answering as the leader", snapshot.set().pod_name(leader)));
            continue;
        };
        match io.zookeeper.membership(&address(snapshot.set(), leader), &sasl(snapshot)).await {
            Ok(membership) => {
                // The leader reports only how many voters are in sync, not which. It may still count one that did not
                // answer here, which would hide another that is cut off. So such voters are subtracted.
                let may_be_counted = |id: &&NodeId| {
                    !states.contains_key(id)
                        && snapshot.sets.nodes.get(id).and_then(|node| node.pod).is_some_and(pods::reads_ready)
                };
                let reports_in_sync = |id: &&NodeId| states.get(id).is_some_and(|state| state.role().is_some());
                let counts_silent_voters = synced_voters > membership.voters.iter().filter(reports_in_sync).count();
                let synced_voters =
                    synced_voters.saturating_sub(membership.voters.iter().filter(may_be_counted).count());
                (quorum, version) = (
                    Ok(Quorum { leader, voters: membership.voters, synced_voters, counts_silent_voters }),
                    Some(membership.version),
                );
                break;
            }
            Err(error) => {
                let pod = snapshot.set().pod_name(leader);
                quorum = Err(format!("cannot read the voters from the leader, pod {pod}: {error}"));
            }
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
        Health::Other(line) if Refusal::from_line(&line).is_some() => {
            Err("its launcher refuses to start on its volume".into())
        }
        Health::Other(_) => Err("its answer to mntr is malformed".into()),
    }
}

#[test]
fn only_zookeepers_own_answers_and_a_waiting_launchers_give_a_state() {
    let other = |line: &str| Health::Other(line.to_owned());
    for (case, health, expected) in [
        ("a leader", Health::Leading { synced_voters: 2 }, Some(State::Leading { synced_voters: 2 })),
        ("a follower", Health::Following, Some(State::InSync(MemberRole::Follower))),
        ("no quorum", Health::NotServing, Some(State::Idle)),
        ("an empty disk", other(WAITS_EMPTY), Some(State::Waiting(Disk::Empty))),
        ("imported data", other(WAITS_WITH_DATA), Some(State::Waiting(Disk::Imported))),
        ("a refused volume", Health::Other(Refusal::Copy { domain: "a.ns.svc".into() }.line()), None),
        ("another server", other("HTTP/1.1 400 Bad Request"), None),
    ] {
        assert!(state(health).ok() == expected, "{case}");
    }
}
