//! Step 1: from the resource's own spec, with the overrides that it can take now, to what should exist.

use async_trait::async_trait;
use quorate_api::Problem;

use crate::engine::accepted::{Input, Intent};
use crate::engine::context::Context;
use crate::engine::desired::Desired;
use crate::engine::dry_run;
use crate::engine::kind::{ClusterKind, StatusOf};
use crate::engine::spec::{ClusterSpec, SpecOrigin};
use crate::engine::stop::Stop;
use crate::nodes::node_labels;
use crate::objects::existing::Existing;
use crate::overrides::rollout::{OverrideRollout, OverrideTarget, RolloutPolicy};
use crate::overrides::rules::{Overrides, RenderedPod};
use crate::ports::kubernetes::ApiError;
use crate::reader::Reader;

pub struct Rendering<K: ClusterKind> {
    pub overrides: OverrideRollout,
    pub outcome: Result<(Input<K::Spec>, K::Desired), Stop>,
}

pub async fn render<K: ClusterKind>(
    kind: &K,
    io: &Reader,
    context: &Context<'_, K::Spec>,
    status: &StatusOf<K>,
    existing: &mut Existing,
) -> Result<Rendering<K>, ApiError> {
    let Context { options, owner, labels, annotations, paused, requested, accepted, .. } = context;
    let in_force = accepted.as_ref().map(|accepted| &accepted.intent.overrides);
    let policy = RolloutPolicy::new(*paused, requested.restarts(), io.clock.now());
    let mut overrides = OverrideRollout::read(io, options, owner, labels, in_force, status, policy).await?;

    let intent = Intent {
        spec: requested.clone(),
        node_labels: node_labels::requested(annotations),
        overrides: overrides.taken.clone(),
    };
    let outcome = async {
        let mut input =
            Input::with_secrets(io, intent, K::former_pools(context), existing).await?.salted(io, accepted.as_ref());
        K::complete(io, context, &mut input, existing, &status.facts).await?;
        overrides.take(io, options, existing, &Trial { kind, io, context, input: &input }).await?;
        overrides.unknown_override().map_or(Ok(()), |why| Err(Stop::unvalidated(why)))?;
        let input = input.with_overrides(&overrides.taken);
        let desired = kind.render(context, &input, SpecOrigin::Requested)?;
        Ok((input, desired))
    };
    let outcome = outcome.await;
    Ok(Rendering { overrides, outcome })
}

/// The resource's own spec, to try overrides on.
struct Trial<'a, K: ClusterKind> {
    kind: &'a K,
    io: &'a Reader,
    context: &'a Context<'a, K::Spec>,
    input: &'a Input<K::Spec>,
}

impl<K: ClusterKind> Trial<'_, K> {
    fn render(&self, overrides: &Overrides) -> Result<K::Desired, Vec<Problem>> {
        self.kind.render(self.context, &self.input.with_overrides(overrides), SpecOrigin::Requested)
    }
}

#[async_trait]
impl<K: ClusterKind> OverrideTarget for Trial<'_, K> {
    fn rendered_pods(&self, overrides: &Overrides) -> Option<Vec<RenderedPod>> {
        Some(self.render(overrides).ok()?.rendered_pods())
    }

    async fn problems(&self, overrides: &Overrides) -> Result<Vec<Problem>, ApiError> {
        match self.render(overrides) {
            Ok(desired) => dry_run::problems(self.io, &desired, self.context.options, &self.context.inventory).await,
            Err(problems) => Ok(problems),
        }
    }
}
