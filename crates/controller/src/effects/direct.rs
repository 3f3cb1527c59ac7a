//! Writes that rest on no safety check and belong to no plan, as those for topics, users and connectors.

use std::fmt::Display;

use quorate_api::{Notice, StatusReason};
use quorate_clients::connect::{Change, Worker};

use crate::conditions::notice;
use crate::objects::owner::Owner;
use crate::ports::connect::{ConnectError, ConnectWrites};
use crate::ports::kafka::Endpoint;
use crate::ports::kafka_batches::{BatchChange, Results};
use crate::ports::kubernetes::{ApiError, Verb, Write};
use crate::world::World;

/// In the owner's namespace. The first failure drops the rest.
pub async fn write_all(world: &World, owner: &Owner, writes: impl IntoIterator<Item = Write>) -> Result<(), Notice> {
    for write in writes {
        write_one(world, owner, &write).await.map_err(|error| action_failed(&write, error))?;
    }
    Ok(())
}

/// Tries every write, and returns the failures.
pub async fn write_each(world: &World, owner: &Owner, writes: Vec<Write>) -> Vec<Notice> {
    let mut failures = Vec::new();
    for write in writes {
        failures.extend(write_all(world, owner, [write]).await.err());
    }
    failures
}

pub(super) async fn write_one(world: &World, owner: &Owner, write: &Write) -> Result<(), ApiError> {
    tracing::info!("{write}");
    let stored = world.writer.kubernetes.write(&owner.namespace, write).await?;
    if let Verb::Apply(body) | Verb::ApplyUnlessChanged { body, .. } = &write.verb {
        world.reader.rewrites.note(&stored, body);
    }
    Ok(())
}

/// Returns one result for each item. An empty change is not sent.
pub async fn send_batch(world: &World, at: &Endpoint, change: BatchChange) -> Results {
    if change.items() == 0 {
        return Vec::new();
    }
    tracing::info!("{change}");
    world.writer.batches.change_all(at, &change).await.unwrap_or_else(|error| {
        action_failed(&change, &error);
        vec![Err(error); change.items()]
    })
}

pub async fn change_connector(
    world: &World,
    worker: &Worker,
    connector: &str,
    change: &Change,
) -> Result<(), ConnectError> {
    tracing::info!("{change} the connector {connector}");
    let outcome = world.writer.http.change_connector(worker, connector, change).await;
    outcome.inspect_err(|error| tracing::warn!("cannot {change} the connector {connector}: {error}"))
}

/// Logs the failure, and gives the blocker for it.
pub(super) fn action_failed(action: &impl Display, cause: impl Display) -> Notice {
    let failure = notice(StatusReason::ActionFailed, format!("cannot {action}: {cause}"));
    tracing::warn!("{}", failure.message);
    failure
}
