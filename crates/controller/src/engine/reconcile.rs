//! One reconcile of a cluster of any kind: render, validate, observe, plan, apply, status.
//!
//! It keeps nothing between runs, and never waits for a node. So a crash at any point is followed by just another reconcile.

use serde_json::{Value, json};

use crate::effects::direct::write_each;
use crate::engine::apply::{apply, close_pdbs};
use crate::engine::context::Context;
use crate::engine::custody::Scope;
use crate::engine::decision::Decision;
use crate::engine::history::recorder::Ending;
use crate::engine::kind::{ClusterKind, StatusOf};
use crate::engine::observe::observe;
use crate::engine::plan::{Findings, plan};
use crate::engine::render::{Rendering, render};
use crate::engine::status;
use crate::engine::stop::{Rejection, Stop};
use crate::engine::validate::validate;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::outcome::Outcome;
use crate::ports::kubernetes::ApiError;
use crate::reader::Reader;
use crate::world::World;

/// Steps 1 to 4, which write nothing. A preview runs only these.
pub async fn decide<K: ClusterKind>(
    io: &Reader,
    options: &Options,
    owner: &Owner,
    resource: &Value,
    previous: &StatusOf<K>,
) -> Result<Decision<K::Role, K::Facts>, ApiError> {
    // A step stops when there is no spec to go on with. The decision is then only to close the PDB, and to say why.
    let rejected = |stop: Stop| stop.into_rejection().map(|rejection| Decision::rejected(rejection, previous));
    let (context, mut existing) = match Context::read(io, options, owner, resource, K::secrets_to_open(owner)).await {
        Ok(read) => read,
        Err(stop) => return rejected(stop),
    };
    let mut state = previous.clone();
    let custody = K::custody(io, &context, &existing, &mut state).await;
    let noted = (state != *previous).then(|| json!(state));
    let (scope, is_shared) = (custody.scope, custody.holds_restarts);

    let steps = async {
        if scope == Scope::Nothing {
            return Err(Stop::Rejected(Rejection::default()));
        }
        let kind = K::open(io, &context, &existing, &mut state.facts)?;

        let Rendering { overrides, outcome: rendered } = render(&kind, io, &context, &state, &mut existing).await?;
        let (in_force, validated) = validate(&kind, io, &context, rendered, &state.facts, &mut existing).await?;
        let observation = observe(&kind, io, &context, (&in_force, validated), &state, &mut existing).await?;
        let (context, existing) = (&context, &existing);
        let findings = Findings { context, existing, previous, overrides, in_force, observation, is_shared };
        Ok(plan(&kind, findings, state))
    };
    let mut decision = steps.await.or_else(rejected)?;
    if decision.check.is_none() {
        decision.effects.commit = noted;
    }
    decision.within(custody, previous)
}

/// [`decide`], and then steps 5 and 6. The history is written after all else.
pub async fn reconcile<K: ClusterKind>(
    world: &World,
    options: &Options,
    namespace: &str,
    name: &str,
) -> Result<Outcome, ApiError> {
    let Some((owner, resource)) = Owner::read(&world.reader, K::KIND, namespace, name).await? else {
        return forget::<K>(world, &Owner::new(K::KIND, namespace, name, "")).await;
    };
    let previous = match status::read::<K>(&resource) {
        Ok(previous) => previous,
        Err(problem) => return status::stall_as_unreadable(world, &owner, resource, problem).await,
    };
    let mut decision = match decide::<K>(&world.reader, options, &owner, &resource, &previous).await {
        Ok(decision) => decision,
        Err(error) => return close_pdbs(world, &owner).await.and(Err(error)),
    };
    let (history, mut performed) = (decision.history.take(), Vec::new());
    let outcome = match apply(world, &owner, resource, &decision, &mut performed).await {
        Ok(applied) => status::write::<K>(world, &owner, &decision, applied, &previous).await,
        Err(error) => Err(error),
    };

    let ending = Ending {
        performed: &performed,
        blockers: &decision.status.blockers,
        has_pending_restarts: !decision.pending.is_empty(),
        is_complete: outcome.is_ok(),
    };
    let writes = Vec::from_iter(history.and_then(|history| history.finish(&ending)));
    // A failure is logged, and changes neither the status nor the outcome.
    write_each(world, &owner, writes).await;
    outcome
}

async fn forget<K: ClusterKind>(world: &World, owner: &Owner) -> Result<Outcome, ApiError> {
    world.metrics.forget(K::KIND, &owner.namespace, &owner.name);
    let mut failures = write_each(world, owner, K::clean_up(&world.reader, owner).await?).await;
    failures.pop().map_or(Ok(Outcome::Gone), |failure| Err(ApiError::Unanswered(failure.message)))
}
