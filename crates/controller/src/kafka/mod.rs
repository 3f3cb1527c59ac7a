//! The pass over a `KafkaCluster`.

mod accepted;
mod admission;
mod canary;
mod certificates;
pub mod companions;
mod decide;
mod growth;
mod identity;
mod in_force;
mod live_config;
mod live_record;
mod logging;
mod observe;
pub mod render;
mod restarts;
mod services;
mod settings;
mod status;
mod unsupported;

use quorate_api::{KafkaCluster, KafkaClusterStatus};
use serde_json::json;

use self::decide::{Decision, decide};
use self::in_force::Objection;
use crate::act::Executor;
use crate::owner::Owner;
use crate::world::{ApiError, Kind, World, decode, decode_resource};
use crate::{Options, Outcome};

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let Some((owner, resource)) = Owner::read(world, Kind::KafkaCluster, namespace, name).await? else {
        return Ok(Outcome::Gone);
    };
    let generation = resource["metadata"]["generation"].as_i64().unwrap_or_default();
    let previous = decode::<Option<KafkaClusterStatus>>(&resource["status"])?.unwrap_or_default();

    let decision = match decode_resource::<KafkaCluster>(&resource) {
        Ok(cluster) => decide(world, options, &owner, &cluster).await?,
        Err(problem) => Decision::refusing(Objection::refusal(vec![problem]), &previous),
    };

    let mut executor = Executor::new(world, &owner, resource);
    let actions = decision.booking.iter().chain(decision.actions.iter().filter(|_| !decision.paused));
    let failures = executor.run(actions.collect()).await?;

    let stored = decode::<Option<KafkaClusterStatus>>(executor.stored_status())?.unwrap_or_default();
    let status = status::after(&decision, failures, stored, generation, world.clock.now());
    executor.store_status(&json!(status)).await?;
    for event in status::news(&previous, &status) {
        executor.publish(&event).await;
    }
    Ok(status::outcome(&decision, &status))
}
