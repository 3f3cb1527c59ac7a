//! Asks Kubernetes whether it would take what a spec renders to.

use quorate_api::Problem;

use crate::engine::desired::Desired;
use crate::nodes::inventory::Inventory;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;

pub async fn problems(
    io: &Reader,
    desired: &impl Desired,
    options: &Options,
    inventory: &Inventory,
) -> Result<Vec<Problem>, ApiError> {
    let statefulsets = desired.sets().into_iter().map(|set| (set.field.clone(), set.final_statefulset(inventory)));
    let children = statefulsets.chain(desired.checked_children(options));
    let mut writes = Vec::from_iter(children.map(|(field, child)| (field, child.apply())));
    for set in desired.sets() {
        writes.extend(set.added_pvcs(inventory).map(|write| (format!("{}.storage.volumes", set.field), write)));
    }
    let mut problems = Vec::new();
    for (field, write) in writes {
        match io.kubernetes_dry_runs.dry_run(&desired.owner().namespace, &write).await {
            // Server-side apply answers 500 to a list with two entries of one name.
            Err(ApiError::Refused { code: 400 | 403 | 413 | 422 | 500, message }) => {
                problems.push(Problem::new(field, format!("Kubernetes refuses it: {message}")));
            }
            // A PVC that has been created since it was listed.
            Err(ApiError::Refused { code: 409, .. }) if write.kind == Kind::PersistentVolumeClaim => {}
            other => drop(other?),
        }
    }
    Ok(problems)
}
