//! Brokers that have started without some SCRAM users.
//!
//! When Kafka replays the deletion of one user in the same batch as the creation of others, as at a start, it can drop them
//! all from that node's view (`ScramDelta.apply`). The other nodes still know them. Setting a password again mends it.

use std::collections::BTreeMap;

use futures::future::join_all;
use quorate_api::AuthenticationKind;
use quorate_planner::{Blocker, NodeId};

use super::batch::users::ITERATIONS;
use super::observe::Servers;
use super::render::Rendered;
use super::status::listed;
use crate::world::{Endpoint, World};

/// The iterations of each user's password.
type Users = BTreeMap<String, u32>;

/// Why each such broker is not back.
pub(super) async fn missing_users(world: &World, rendered: &Rendered, servers: &Servers) -> BTreeMap<NodeId, Blocker> {
    let mut kinds = rendered.intent.spec.listeners.iter().filter_map(|listener| listener.authentication_kind());
    if !kinds.any(|kind| kind != AuthenticationKind::MutualTls) {
        return BTreeMap::new();
    }
    let mut missing = compare(world, servers).await;
    // A user that is being created or deleted reaches the nodes a moment apart.
    if !missing.is_empty() && all_have_applied_the_log(world, servers).await {
        let again = compare(world, servers).await;
        for (id, users) in &mut missing {
            users.retain(|user, _| again.get(id).is_some_and(|still| still.contains_key(user)));
        }
    }
    missing.into_iter().filter_map(|(id, users)| Some((id, blocker(id, &users)?))).collect()
}

async fn all_have_applied_the_log(world: &World, servers: &Servers) -> bool {
    let Some(leader) = &servers.leader else { return false };
    let Ok(quorum) = world.kafka.quorum(leader).await else { return false };
    let waits =
        servers.reports.values().map(|report| world.kafka.await_metadata(&report.endpoint, quorum.high_watermark - 1));
    join_all(waits.collect::<Vec<_>>()).await.iter().all(Result::is_ok)
}

async fn compare(world: &World, servers: &Servers) -> BTreeMap<NodeId, Users> {
    let ask = async |at: &Endpoint| world.batches.passwords(at).await.ok();
    // One that is cut off from the quorum would still list users that have been deleted.
    let is_current = |id: &NodeId| servers.kafka.placement.as_ref().is_ok_and(|all| all.is_unfenced(*id));
    let brokers = servers.reports.iter().filter(|(id, _)| is_current(id));
    let asked = brokers.map(async |(id, report)| Some((*id, ask(&report.endpoint).await?)));
    let brokers = join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect();
    let controller = match &servers.leader {
        Some(leader) => ask(leader).await,
        None => None,
    };
    gaps(&brokers, controller.unwrap_or_default())
}

/// The active controller may have restarted into the same fault, so any node's word counts.
fn gaps(brokers: &BTreeMap<NodeId, Users>, mut all: Users) -> BTreeMap<NodeId, Users> {
    all.extend(brokers.values().flat_map(Users::clone));
    let lacking =
        |known: &Users| all.clone().into_iter().filter(|(user, _)| !known.contains_key(user)).collect::<Users>();
    brokers.iter().map(|(id, known)| (*id, lacking(known))).filter(|(_, users)| !users.is_empty()).collect()
}

/// Quorate's own users come first, since they need nobody's help.
fn blocker(node: NodeId, missing: &Users) -> Option<Blocker> {
    let of = |managed: bool| {
        let users = missing.iter().filter(|(_, iterations)| (**iterations == ITERATIONS.get()) == managed);
        Some(Blocker::UsersMissing { node, users: listed(users.map(|(user, _)| user.as_str()))?, managed })
    };
    of(true).or_else(|| of(false))
}

#[test]
fn a_broker_is_named_with_the_users_that_any_other_node_knows() {
    let (ours, theirs) = (("ours".to_owned(), ITERATIONS.get()), ("theirs".to_owned(), 4096));
    let brokers = [(1, Users::from([ours.clone()])), (2, Users::new()), (3, [ours, theirs.clone()].into())].into();
    let found: Vec<_> = gaps(&brokers, [theirs].into()).iter().filter_map(|(id, users)| blocker(*id, users)).collect();
    let expected = |node, users: &str, managed| Blocker::UsersMissing { node, users: users.into(), managed };
    assert_eq!(found, [expected(1, "theirs", false), expected(2, "ours", true)]);
}
