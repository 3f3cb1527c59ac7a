//! A connector goes with its resource. Its offsets stay in Kafka.

use quorate_api::{Notice, StatusReason};
use quorate_clients::connect::{Change, Worker};

use crate::conditions::notice;
use crate::connectors::admission::Request;
use crate::connectors::member::Member;
use crate::effects::direct::{change_connector, write_all};
use crate::effects::event::{Event, publish};
use crate::world::World;

/// It is sent even for a connector that is not listed, as one that has just been created is not.
pub async fn delete(world: &World, worker: &Worker, connector: &str) -> Result<(), Notice> {
    match change_connector(world, worker, connector, &Change::Delete).await {
        Err(error) if !error.is_not_found() => Err(waiting(format!("deleting {connector} has failed: {error}"))),
        _ => Ok(()),
    }
}

/// It waits for as long as the `KafkaConnect` exists, since a connector that is left would run again with its workers.
pub async fn finish(world: &World, worker: Result<&Worker, &str>, request: &Request<'_>) -> Result<(), Notice> {
    if !request.member.has_finalizer() {
        return Ok(());
    }
    for connector in &request.names {
        delete(world, worker.map_err(waiting)?, connector).await?;
    }
    write_all(world, request.member.owner(), [request.member.set_finalizer(false)]).await
}

/// Lets a deleted resource go, when there are no workers that it may ask.
pub async fn release(world: &World, member: &Member, why: &str) -> Result<(), Notice> {
    if member.has_finalizer() {
        write_all(world, member.owner(), [member.set_finalizer(false)]).await?;
        let note = format!("Its connectors stay in the workers' config topic, as {why}");
        publish(world, member.owner(), &Event::warning("ConnectorKept", note)).await;
    }
    Ok(())
}

pub fn waiting(cause: impl std::fmt::Display) -> Notice {
    let way_out = "to leave the connector in Connect, remove the finalizer quorate.dev/delete-connector";
    notice(StatusReason::Deleting, format!("cannot delete it yet: {cause}; {way_out}"))
}
