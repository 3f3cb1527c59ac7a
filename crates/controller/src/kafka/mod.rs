//! The pass over a `KafkaCluster`.

mod accepted;
mod admission;
mod certificates;
mod decide;
mod growth;
mod identity;
mod in_force;
mod live_config;
mod live_record;
mod logging;
mod observe;
pub mod render;
mod services;
mod settings;
mod status;
mod unsupported;

use quorate_api::{KafkaCluster, KafkaClusterStatus, Problem};
use serde_json::json;

use self::decide::{Decision, decide};
use crate::act::Executor;
use crate::children::Owner;
use crate::world::{ApiError, Kind, World, decode};
use crate::{Options, Outcome};

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let resource = world.kubernetes.get(Kind::KafkaCluster, namespace, name).await?;
    let Some(resource) = resource.filter(|resource| resource["metadata"]["deletionTimestamp"].is_null()) else {
        return Ok(Outcome::Gone);
    };
    let owner = owner(namespace, name, resource["metadata"]["uid"].as_str().unwrap_or_default());
    let generation = resource["metadata"]["generation"].as_i64().unwrap_or_default();
    let previous = decode::<Option<KafkaClusterStatus>>(&resource["status"])?.unwrap_or_default();

    let decision = match serde_path_to_error::deserialize::<_, KafkaCluster>(&resource) {
        Ok(cluster) => decide(world, options, &owner, &cluster).await?,
        Err(error) => {
            Decision::refusing(vec![Problem::new(error.path().to_string(), error.inner().to_string())], &previous)
        }
    };

    let mut executor = Executor::new(world, &owner, resource);
    let failures = if decision.paused { Vec::new() } else { executor.run(&decision.actions).await? };

    let stored = decode::<Option<KafkaClusterStatus>>(executor.stored_status())?.unwrap_or_default();
    let status = status::after(&decision, failures, stored, generation, world.clock.now());
    executor.store_status(&json!(status)).await?;
    for event in status::news(&previous, &status) {
        executor.publish(&event).await;
    }
    Ok(status::outcome(&decision, &status))
}

pub fn owner(namespace: &str, name: &str, uid: &str) -> Owner {
    Owner {
        kind: Kind::KafkaCluster,
        application: "kafka",
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        uid: uid.to_owned(),
    }
}
