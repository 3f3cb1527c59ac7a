//! The frame of every cluster's pass: read the resource, decide, act, and report.

use quorate_api::{Notice, Problem, Status, StatusReason};
use quorate_planner::{Blocker, Forecast};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::act::{Action, Executor, Observation};
use crate::admission::Objection;
use crate::children::Existing;
use crate::conditions::{Standing, conditions, notice};
use crate::effects::{Chain, Effects, independent};
use crate::nodeset::budget;
use crate::owner::Owner;
use crate::world::{ApiError, Kind, World, decode, decode_resource};
use crate::{Outcome, report};

/// What a status can hold.
pub(crate) trait Stored: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync {}

impl<T: Serialize + DeserializeOwned + Clone + PartialEq + Send + Sync> Stored for T {}

/// A kind's own part of a status. Some of it is seen anew in each pass, and some is remembered by `Effects::commit`.
pub(crate) trait Facts: Stored + Default {
    fn with_memory_of(self, stored: Self) -> Self;
}

pub(crate) struct Decision<R, F> {
    /// Takes or gives up a slot among the clusters that roll out an override.
    pub booking: Option<Action>,
    pub effects: Effects,
    /// `None` if the reconcile stopped before it had asked the servers.
    pub observation: Option<Observation>,
    /// What was seen. The conditions come after acting.
    pub status: Status<R, F>,
    /// Why the spec is refused.
    pub problems: Vec<Problem>,
    /// What the canary says, if there is one.
    pub serving: Option<(Option<bool>, Notice)>,
    pub paused: bool,
    /// Empty but in a preview.
    pub forecast: Forecast,
}

impl<R: Stored, F: Facts> Decision<R, F> {
    pub fn stopped_by(problem: Problem, previous: &Status<R, F>) -> Self {
        Self::refusing(Objection::refusal(vec![problem]), previous)
    }

    /// For when there is no spec to go on with.
    pub fn refusing(objection: Objection, previous: &Status<R, F>) -> Self {
        let mut status = Status { blockers: objection.unvalidated.into_iter().collect(), ..previous.clone() };
        // Nobody has looked.
        status.nodes.iter_mut().for_each(|node| node.caught_up = false);
        Self {
            booking: None,
            effects: Effects::default(),
            observation: None,
            status,
            problems: objection.problems,
            serving: None,
            paused: false,
            forecast: Forecast::default(),
        }
    }
}

/// Holds planned restarts while the objects that they need are refused, so that the plan is left with the repairs.
pub(crate) fn hold_while_refused(prepare: &[Chain], previous: &[Notice]) -> Option<Blocker> {
    let has_failed = previous.iter().any(|blocker| blocker.reason == StatusReason::ActionFailed);
    (has_failed && prepare.iter().flatten().next().is_some()).then_some(Blocker::WriteRefused)
}

pub(crate) async fn run<K: DeserializeOwned, R: Stored, F: Facts, D>(
    world: &World,
    kind: Kind,
    namespace: &str,
    name: &str,
    decide: impl FnOnce(Owner, K, Status<R, F>) -> D,
) -> Result<Outcome, ApiError>
where
    D: Future<Output = Result<Decision<R, F>, ApiError>>,
{
    let Some((owner, resource)) = Owner::read(world, kind, namespace, name).await? else {
        world.metrics.forget(kind, namespace, name);
        return Ok(Outcome::Gone);
    };
    let generation = resource["metadata"]["generation"].as_i64().unwrap_or_default();
    let previous = match decode_resource::<Option<Status<R, F>>>(&resource["status"]) {
        Ok(previous) => previous.unwrap_or_default(),
        Err(problem) => return stall(world, &owner, resource, problem, generation).await,
    };

    let decision = match decode_resource(&resource).map(|typed| decide(owner.clone(), typed, previous.clone())) {
        Ok(decision) => decision.await,
        Err(problem) => Ok(Decision::stopped_by(problem, &previous)),
    };

    let mut executor = Executor::new(world, &owner, resource);
    if !decision.as_ref().is_ok_and(|decision| decision.observation.is_some()) {
        close_pdb(world, &owner, &mut executor).await?;
    }
    let decision = decision?;
    executor.apply(&decision).await?;
    let failures = std::mem::take(&mut executor.failures);

    let stored = decode::<Option<Status<R, F>>>(executor.stored_status())?.unwrap_or_default();
    let status = report::after(&decision, failures, stored, generation, world.clock.now());
    executor.store_status(&json!(status)).await?;
    world.metrics.note_status(&owner, executor.stored(), &status, world.clock.now());
    for event in report::news(&previous, &status) {
        executor.publish(&event).await;
    }
    Ok(report::outcome(&decision, &status))
}

/// A reconcile that stops early has not seen whether a pod can be spared, so it lets none be evicted.
async fn close_pdb(world: &World, owner: &Owner, executor: &mut Executor<'_>) -> Result<(), ApiError> {
    let mut existing = Existing::new(world, owner);
    existing.list(&[Kind::PodDisruptionBudget]).await?;
    executor.run_all(&Vec::from_iter(independent(budget::close_as_they_are(&existing)))).await.map(drop)
}

/// The status is the only record of who is down and who may found, so one that cannot be read is not begun anew.
async fn stall(
    world: &World,
    owner: &Owner,
    resource: Value,
    why: Problem,
    generation: i64,
) -> Result<Outcome, ApiError> {
    let mut executor = Executor::new(world, owner, resource);
    close_pdb(world, owner, &mut executor).await?;
    let mut status = executor.stored_status().clone();
    let earlier: Vec<_> = decode(&status["conditions"]).unwrap_or_default();
    let why =
        notice(StatusReason::StatusUnreadable, format!("nothing is done until the status is mended by hand: {why}"));
    let conditions = conditions(&Standing::Stalled(why.clone()), generation, &earlier, world.clock.now());
    status["conditions"] = json!(conditions);
    let readable = Status::<(), ()> { conditions, ..Default::default() };
    world.metrics.note_status(owner, executor.stored(), &readable, world.clock.now());
    status["observedGeneration"] = json!(generation);
    executor.store_status(&status).await?;
    Ok(Outcome::Waiting(why.message))
}
