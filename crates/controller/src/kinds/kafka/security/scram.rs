//! Brokers that have started without some SCRAM users.
//!
//! When Kafka replays the deletion of one user in the same batch as the creation of others, as at a start, it can drop them
//! all from that node's view (`ScramDelta.apply`). The other nodes still know them. Setting a password again fixes it.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use quorate_api::{AuthenticationKind, NodeTimer};
use quorate_planner::{Blocker, NodeId, Nodes};

use crate::kinds::kafka::desired::{KafkaSnapshot, PodNames, Rendered};
use crate::kinds::kafka::servers::{Report, Servers};
use crate::nodes::roll_record::stored_time;
use crate::reader::Reader;
use crate::state::SCRAM_ITERATIONS;
use crate::text::listed;

/// If no missing user has been restored for this long, Quorate is taken to be unable to, as when its Secret is gone.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(2);

/// The SCRAM iteration count of each user's password. That tells Quorate's users from those that others created.
type Users = BTreeMap<String, u32>;

pub struct ObservedUsers {
    /// For each broker, the users that it lacks and another broker knows.
    missing: BTreeMap<NodeId, Users>,
    /// The brokers that listed their users.
    compared: Nodes,
}

/// `None` if no listener takes passwords.
pub async fn observe(io: &Reader, rendered: &Rendered, servers: &Servers) -> Option<ObservedUsers> {
    let mut kinds = rendered.intent.spec.listeners.iter().filter_map(|listener| listener.authentication_kind());
    kinds.find(|kind| *kind != AuthenticationKind::MutualTls)?;
    let known = ask(io, servers).await;
    let mut missing = gaps(&known);
    // A user that is being created or deleted reaches the brokers at slightly different times, so a gap counts only if
    // it is still there once they have all applied the metadata log.
    if !missing.is_empty() && all_have_applied_the_log(io, servers).await {
        let again = ask(io, servers).await;
        let still = gaps(&again);
        for (id, users) in missing.iter_mut().filter(|(id, _)| again.contains_key(id)) {
            users.retain(|user, _| still.get(id).is_some_and(|still| still.contains_key(user)));
        }
    }
    Some(ObservedUsers { missing, compared: known.into_keys().collect() })
}

#[derive(Default)]
pub struct ScramComparison {
    /// The blocker for each broker that lacks users. Such a broker counts as down.
    pub missing: BTreeMap<NodeId, Blocker>,
    /// `None` if no listener takes passwords.
    compared: Option<Nodes>,
    pods: PodNames,
}

impl ScramComparison {
    /// Updates `timers`, which say since when each broker has lacked the same number of users.
    pub fn new(observed: Option<ObservedUsers>, snapshot: &KafkaSnapshot<'_>, timers: &mut Vec<NodeTimer>) -> Self {
        let Some(ObservedUsers { mut missing, compared }) = observed else {
            timers.clear();
            return Self::default();
        };
        missing.retain(|id, _| snapshot.sets.nodes.contains_key(id));
        Self {
            missing: blockers(&missing, timers, snapshot.now),
            compared: Some(compared),
            pods: snapshot.desired.pod_names(),
        }
    }

    pub fn knows_every_user(&self, broker: NodeId) -> Result<(), Blocker> {
        if self.compared.as_ref().is_some_and(|compared| !compared.contains(&broker)) {
            let what = format!("the SCRAM users of {}", self.pods.of(broker));
            return Err(Blocker::NotObserved { what, cause: "it has not listed them".into() });
        }
        self.missing.get(&broker).cloned().map_or(Ok(()), Err)
    }
}

/// Only unfenced brokers are compared. One that is cut off from the quorum would still list deleted users, and
/// controllers list none.
fn unfenced(servers: &Servers) -> impl Iterator<Item = (&NodeId, &Report)> {
    servers.reports.iter().filter(|(id, _)| servers.kafka.placement.as_ref().is_ok_and(|all| all.is_unfenced(**id)))
}

async fn all_have_applied_the_log(io: &Reader, servers: &Servers) -> bool {
    let Some(leader) = &servers.leader else { return false };
    let Ok(quorum) = io.kafka.quorum(leader).await else { return false };
    let waits = unfenced(servers).map(|(_, it)| io.kafka.await_metadata(&it.endpoint, quorum.high_watermark - 1));
    join_all(waits.collect::<Vec<_>>()).await.iter().all(Result::is_ok)
}

async fn ask(io: &Reader, servers: &Servers) -> BTreeMap<NodeId, Users> {
    let asked =
        unfenced(servers).map(async |(id, report)| Some((*id, io.batches.passwords(&report.endpoint).await.ok()?)));
    join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

/// For each broker, the users that it lacks and another broker knows.
fn gaps(brokers: &BTreeMap<NodeId, Users>) -> BTreeMap<NodeId, Users> {
    let all: Users = brokers.values().flat_map(Users::clone).collect();
    let lacking =
        |known: &Users| all.clone().into_iter().filter(|(user, _)| !known.contains_key(user)).collect::<Users>();
    brokers.iter().map(|(id, known)| (*id, lacking(known))).filter(|(_, users)| !users.is_empty()).collect()
}

/// While a broker lacks users that Quorate manages, its blocker names only those, since Quorate restores them by
/// itself.
fn blockers(
    missing: &BTreeMap<NodeId, Users>,
    timers: &mut Vec<NodeTimer>,
    now: Timestamp,
) -> BTreeMap<NodeId, Blocker> {
    let earlier = std::mem::take(timers);
    let blocker = |(&node, users): (&NodeId, &Users)| {
        let ours = || users.iter().filter(|(_, iterations)| **iterations == SCRAM_ITERATIONS.get());
        let (users, managed) = match listed(ours().map(|(user, _)| user.as_str())) {
            Some(names) => {
                // The timer is keyed by this stored text, so it starts again whenever a user is restored.
                let process = format!("{} users", ours().count());
                let timer = earlier.iter().find(|timer| timer.id == node && timer.process == process).cloned();
                let timer = timer.unwrap_or(NodeTimer { id: node, process, since: stored_time(now.into())? });
                let is_restorable = now.duration_since(timer.since.0) < LONGEST_WAIT;
                timers.push(timer);
                (names, is_restorable)
            }
            None => (listed(users.keys().map(String::as_str))?, false),
        };
        Some((node, Blocker::UsersMissing { node, users, managed }))
    };
    missing.iter().filter_map(blocker).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broker_is_named_with_the_users_that_another_knows_and_waited_for_only_so_long() {
        let (ours, theirs) = (("ours".to_owned(), SCRAM_ITERATIONS.get()), ("theirs".to_owned(), 4096));
        let missing = gaps(&[(1, Users::from([ours.clone()])), (2, Users::new()), (3, [ours, theirs].into())].into());
        let (mut timers, expected) =
            (Vec::new(), |node, users: &str, managed| Blocker::UsersMissing { node, users: users.into(), managed });
        for (seconds, is_restorable) in [(0, true), (119, true), (120, false)] {
            let found = blockers(&missing, &mut timers, Timestamp::constant(seconds, 0));
            assert_eq!(
                Vec::from_iter(found.into_values()),
                [expected(1, "theirs", false), expected(2, "ours", is_restorable)]
            );
        }
    }

    #[test]
    fn a_broker_that_was_not_compared_is_not_back() {
        let comparison = ScramComparison { compared: Some([1].into()), ..ScramComparison::default() };
        assert_eq!([1, 2].map(|broker| comparison.knows_every_user(broker).is_ok()), [true, false]);
    }
}
