//! Step 2: which spec is in force. A refused spec reaches nothing, and the last accepted one stays in force.

use std::collections::BTreeSet;

use quorate_api::Problem;

use crate::engine::accepted::Input;
use crate::engine::context::Context;
use crate::engine::desired::Desired;
use crate::engine::dry_run;
use crate::engine::kind::{Candidate, ClusterKind};
use crate::engine::spec::SpecOrigin;
use crate::engine::stop::{Rejection, Stop};
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::ports::kubernetes::ApiError;
use crate::reader::Reader;

pub struct InForce<K: ClusterKind> {
    pub input: Input<K::Spec>,
    pub desired: K::Desired,
    /// The Services, NetworkPolicies and immutable ConfigMaps.
    pub children: Vec<Child>,
    /// Why the accepted spec is used in place of the resource's own. Empty if it is not.
    pub rejection: Rejection,
}

/// Fails only if there is no spec at all to go on with.
pub async fn validate<K: ClusterKind>(
    kind: &K,
    io: &Reader,
    context: &Context<'_, K::Spec>,
    rendered: Result<(Input<K::Spec>, K::Desired), Stop>,
    facts: &K::Facts,
    existing: &mut Existing,
) -> Result<(InForce<K>, K::Validated), Stop> {
    let mut validator = Validator { kind, io, context, facts, existing };
    let requested = match rendered {
        Ok((input, desired)) => validator.check(input, desired, SpecOrigin::Requested).await,
        Err(stop) => Err(stop),
    };
    let rejection = match requested {
        Ok(valid) => return Ok(valid),
        Err(stop) => stop.into_rejection()?,
    };
    match validator.fall_back().await {
        Ok((in_force, validated)) => Ok((InForce { rejection, ..in_force }, validated)),
        Err(Stop::Rejected(_)) => Err(Stop::Rejected(rejection)),
        Err(failure) => Err(failure),
    }
}

struct Validator<'a, K: ClusterKind> {
    kind: &'a K,
    io: &'a Reader,
    context: &'a Context<'a, K::Spec>,
    facts: &'a K::Facts,
    existing: &'a mut Existing,
}

impl<K: ClusterKind> Validator<'_, K> {
    async fn fall_back(&mut self) -> Result<(InForce<K>, K::Validated), Stop> {
        let mut input = self.context.accepted.clone().ok_or(Stop::Rejected(Rejection::default()))?;
        // The copy of its secret settings may have been deleted.
        if input.secrets.is_empty() {
            input = Input::with_secrets(self.io, input.intent, input.former_pools, self.existing)
                .await?
                .salted(self.io, None);
        }
        // New credentials still reach a cluster whose spec is refused. If there are none, it keeps those that it has.
        if let Err(stop) = K::complete(self.io, self.context, &mut input, self.existing, self.facts).await {
            stop.into_rejection()?;
        }
        let desired = self.kind.render(self.context, &input, SpecOrigin::Accepted)?;
        self.check(input, desired, SpecOrigin::Accepted).await
    }

    /// The cheap checks come first: the kind's rules, then Kubernetes, and then the servers.
    async fn check(
        &mut self,
        input: Input<K::Spec>,
        desired: K::Desired,
        origin: SpecOrigin,
    ) -> Result<(InForce<K>, K::Validated), Stop> {
        let Context { options, inventory, accepted, paused, .. } = self.context;
        let mut children = desired.network(options, inventory, self.existing);
        children.extend(desired.sets().iter().flat_map(|set| set.fixed_config()));
        let candidate = Candidate { input: &input, desired: &desired, origin };

        let mut problems = Vec::from_iter(desired.sets().iter().filter_map(|set| set.class_change(inventory)));
        problems.extend(K::refusals(self.context, &candidate, self.facts));
        problems.extend(input.size_problems());
        problems.extend(self.foreign_objects(&candidate, &children).await?);
        let is_known = accepted.as_ref().is_some_and(|accepted| accepted.intent == input.intent);
        if problems.is_empty() && !paused && !is_known {
            problems = dry_run::problems(self.io, &desired, options, inventory).await?;
        }
        if !problems.is_empty() {
            return Err(problems.into());
        }
        let validated = self.kind.validate(self.io, self.context, &candidate, self.existing, self.facts).await?;
        Ok((InForce { input, desired, children, rejection: Rejection::default() }, validated))
    }

    /// Refuses a spec that would overwrite an object of someone else's.
    async fn foreign_objects(
        &mut self,
        candidate: &Candidate<'_, K>,
        children: &[Child],
    ) -> Result<Vec<Problem>, ApiError> {
        let Candidate { input, desired, .. } = candidate;
        let accepted_spec = input.children(desired.owner());
        let mut names =
            BTreeSet::from_iter(accepted_spec.iter().chain(children).map(|child| (child.kind, child.name.clone())));
        names.extend(desired.sets().iter().flat_map(|set| set.object_names()).chain(desired.other_names()));
        self.existing.look_up(self.io, names.iter().cloned().collect()).await?;
        Ok(names.iter().filter_map(|(kind, name)| self.existing.foreign(*kind, name)).collect())
    }
}
