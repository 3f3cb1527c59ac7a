//! Step 5: carries out a decision.

use quorate_api::Notice;
use serde_json::Value;

use crate::effects::direct::write_each;
use crate::effects::executor::Executor;
use crate::effects::status_writer::StatusWriter;
use crate::engine::decision::Decision;
use crate::nodes::pdb;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::world::World;

pub struct Applied<'a> {
    /// Holds the status as the effects left it.
    pub status: StatusWriter<'a>,
    pub failures: Vec<Notice>,
}

pub async fn apply<'a, R, F>(
    world: &'a World,
    owner: &'a Owner,
    resource: Value,
    decision: Result<Decision<R, F>, ApiError>,
) -> Result<(Decision<R, F>, Applied<'a>), ApiError> {
    let has_observed = decision.as_ref().is_ok_and(|decision| decision.check.is_some());
    let mut failures = if has_observed { Vec::new() } else { close_pdbs(world, owner).await? };
    let decision = decision?;
    let mut status = StatusWriter::new(world, owner, resource);
    let executor = Executor::new(world, owner, &mut status, decision.check.as_ref());
    failures.extend(executor.apply(&decision.effects, decision.paused).await?);
    Ok((decision, Applied { status, failures }))
}

/// A reconcile that stops early has not seen whether any pod can be spared, so it lets none be evicted. Returns what failed.
pub async fn close_pdbs(world: &World, owner: &Owner) -> Result<Vec<Notice>, ApiError> {
    let mut existing = Existing::new(&world.reader, owner);
    existing.list(&world.reader, &[Kind::PodDisruptionBudget]).await?;
    Ok(write_each(world, owner, pdb::close_all(&existing)).await)
}
