//! In-place resize, as far as status shows it. No limit is enforced here.

use k8s_openapi::api::core::v1::{Container, Pod, PodCondition};

use super::status::now;
use crate::nodes::ALLOCATABLE;

const PENDING: &str = "PodResizePending";

/// Whether the container asks for no more than a node has.
pub fn is_feasible(container: &Container) -> bool {
    let requests = container.resources.iter().flat_map(|resources| resources.requests.iter().flatten());
    let amount = |text: &str| quorate_api::quantity::millis(text);
    requests.into_iter().all(|(name, asked)| {
        ALLOCATABLE.iter().all(|(resource, most)| resource != name || amount(&asked.0) <= amount(most))
    })
}

/// `None` until a resize has been refused.
pub fn condition(pod: &Pod, before: Option<&PodCondition>) -> Option<PodCondition> {
    let is_refused = !pod.spec.iter().flat_map(|spec| &spec.containers).all(is_feasible);
    let status = if is_refused { "True" } else { "False" };
    if let Some(unchanged) =
        before.filter(|before| before.status == status && before.observed_generation == pod.metadata.generation)
    {
        return Some(unchanged.clone());
    }
    (is_refused || before.is_some()).then(|| PodCondition {
        type_: PENDING.into(),
        status: status.into(),
        reason: Some(if is_refused { "Infeasible" } else { "" }.into()),
        observed_generation: pod.metadata.generation,
        last_transition_time: Some(now()),
        ..PodCondition::default()
    })
}

pub fn is_pending(condition: &&PodCondition) -> bool {
    condition.type_ == PENDING
}
