//! Asks Kubernetes whether it would take what a spec renders to.

use quorate_api::Problem;

use crate::engine::desired::Desired;
use crate::nodes::inventory::Inventory;
use crate::options::Options;
use crate::ports::kubernetes::ApiError;
use crate::reader::Reader;

pub async fn problems(
    io: &Reader,
    desired: &impl Desired,
    options: &Options,
    inventory: &Inventory,
) -> Result<Vec<Problem>, ApiError> {
    let statefulsets = desired.sets().into_iter().map(|set| (set.field.clone(), set.final_statefulset(inventory)));
    let children = Vec::from_iter(statefulsets.chain(desired.checked_children(options)));
    let mut problems = Vec::new();
    for (field, child) in children {
        match io.kubernetes_dry_runs.dry_run(&desired.owner().namespace, &child.apply()).await {
            // Server-side apply answers 500 to a list with two entries of one name.
            Err(ApiError::Refused { code: 400 | 403 | 413 | 422 | 500, message }) => {
                problems.push(Problem::new(field, format!("Kubernetes refuses it: {message}")));
            }
            other => drop(other?),
        }
    }
    Ok(problems)
}
