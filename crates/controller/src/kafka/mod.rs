//! The pass over a `KafkaCluster`.

mod addresses;
pub(crate) mod admin;
mod authorization;
pub mod batch;
mod canary;
pub(crate) mod certificates;
pub mod companions;
pub(crate) mod decide;
mod door;
mod exposure;
mod growth;
mod identity;
mod in_force;
mod input;
mod keys;
mod leadership;
mod listeners;
mod live;
mod logging;
mod membership;
mod moves_backup;
mod network_policy;
mod observe;
mod preconditions;
mod rebalance;
pub mod render;
mod replacement;
mod replica_requests;
mod restarts;
mod scram;
mod services;
mod settings;
mod status;
mod unsupported;
mod upgrade;
mod validation;

use crate::world::{ApiError, Kind, World};
use crate::{Options, Outcome, Owner};

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let decide = |owner, cluster, previous| decide::decide(world, options, owner, cluster, previous);
    let outcome = crate::pass::run(world, Kind::KafkaCluster, namespace, name, decide).await?;
    if outcome == Outcome::Gone {
        replacement::release_all(world, &Owner::new(Kind::KafkaCluster, namespace, name, "")).await?;
    }
    Ok(outcome)
}
