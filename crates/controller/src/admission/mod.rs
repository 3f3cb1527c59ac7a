//! Whether a spec may take effect. A refused one reaches nothing, and the last accepted one stays in force.

pub(crate) mod accepted;

use std::collections::BTreeSet;

use async_trait::async_trait;
use quorate_api::{Notice, Problem, Restarts};
use quorate_planner::Blocker;

pub(crate) use self::accepted::Input;
pub use self::accepted::Intent;
use crate::Options;
use crate::children::{Child, Existing};
use crate::nodeset::live::Live;
use crate::nodeset::node_labels::Copies;
use crate::overrides::adoption::{Adoption, Subject};
use crate::overrides::{Overrides, Shape};
use crate::owner::Owner;
use crate::pass::Stored;
use crate::world::{ApiError, Kind, Verb, World};

/// Why the resource's own spec is not in force.
#[derive(Default)]
pub(crate) struct Objection {
    pub problems: Vec<Problem>,
    pub unvalidated: Option<Notice>,
}

impl Objection {
    pub fn refusal(problems: Vec<Problem>) -> Self {
        Self { problems, unvalidated: None }
    }

    /// Why planned restarts must wait, whatever the servers say. `missing` is what pods need to start.
    pub fn hold(&self, restarts: Option<&Restarts>, labels: &Copies, missing: &BTreeSet<String>) -> Option<Blocker> {
        let holds = [
            (!self.problems.is_empty() || self.unvalidated.is_some()).then_some(Blocker::SpecRefused),
            restarts.is_some_and(|restarts| restarts.hold).then_some(Blocker::Held),
            (!labels.blockers.is_empty()).then_some(Blocker::NodeLabelsMissing),
            missing.first().map(|what| Blocker::ReferenceMissing { what: what.clone() }),
        ];
        Blocker::firmest(holds)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Age {
    /// The resource's own spec.
    New,
    /// The last accepted spec. It runs already, so a rule that has become stricter since does not stop it.
    Accepted,
}

impl Age {
    /// What is rendered, unless the problems that were found on the way count for a spec of this age.
    pub fn admit<T>(self, rendered: T, problems: Vec<Problem>) -> Result<T, Vec<Problem>> {
        if problems.is_empty() || self == Self::Accepted { Ok(rendered) } else { Err(problems) }
    }
}

/// The children of a spec that Kubernetes might refuse, each with the field to blame for it.
pub(crate) type Workloads = Vec<(String, Child)>;

pub(crate) struct Context<'a, S> {
    pub world: &'a World,
    pub options: &'a Options,
    pub owner: &'a Owner,
    pub live: &'a Live,
    pub accepted: Option<&'a Input<S>>,
    pub paused: bool,
}

impl<S: Stored> Context<'_, S> {
    /// Adds what Kubernetes has against a spec to its `problems`. `children` are all the objects that it would write.
    pub async fn vet(
        &self,
        input: &Input<S>,
        mut problems: Vec<Problem>,
        children: Vec<(Kind, String)>,
        workloads: impl FnOnce() -> Workloads,
        existing: &mut Existing<'_>,
    ) -> Result<Vec<Problem>, ApiError> {
        problems.extend(input.excess());
        existing.look_up(children.clone()).await?;
        problems.extend(children.iter().filter_map(|(kind, name)| existing.foreign(*kind, name)));
        let is_known = self.accepted.is_some_and(|accepted| accepted.intent == input.intent);
        if problems.is_empty() && !self.paused && !is_known { self.dry_run(workloads()).await } else { Ok(problems) }
    }

    async fn dry_run(&self, workloads: Workloads) -> Result<Vec<Problem>, ApiError> {
        let mut problems = Vec::new();
        for (field, child) in workloads {
            match self.world.kubernetes.write(&self.owner.namespace, &child.write(Verb::DryRun)).await {
                // Server-side apply answers 500 to a list with two entries of one name.
                Err(ApiError::Refused { code: 400 | 403 | 413 | 422 | 500, message }) => {
                    problems.push(Problem::new(field, format!("Kubernetes refuses it: {message}")))
                }
                other => drop(other?),
            }
        }
        Ok(problems)
    }
}

/// What a kind makes of a spec.
#[async_trait]
pub(crate) trait Judge: Sync + Sized {
    type Spec: Stored;
    type Rendered;
    type InForce: Send;

    fn context(&self) -> &Context<'_, Self::Spec>;
    fn render(&self, input: &Input<Self::Spec>, age: Age) -> Result<Self::Rendered, Vec<Problem>>;
    fn shapes(rendered: &Self::Rendered) -> Vec<Shape>;
    fn workloads(&self, rendered: &Self::Rendered) -> Workloads;
    async fn put_in_force(
        &self,
        input: Input<Self::Spec>,
        age: Age,
        existing: &mut Existing<'_>,
    ) -> Result<Result<Self::InForce, Objection>, ApiError>;

    /// Tries the resource's spec with the overrides that it can take now, and then the last accepted spec.
    async fn choose(
        &self,
        input: Result<Input<Self::Spec>, Vec<Problem>>,
        adoption: &mut Adoption,
        existing: &mut Existing<'_>,
    ) -> Result<(Option<Self::InForce>, Objection), ApiError> {
        let Context { world, options, accepted, .. } = self.context();
        let outcome = match input {
            Ok(input) => {
                adoption.take(world, options, existing, &Candidate { judge: self, input: &input }).await?;
                match adoption.unknown_override() {
                    Some(why) => Err(Objection { problems: Vec::new(), unvalidated: Some(why) }),
                    None => self.put_in_force(input.under(&adoption.taken), Age::New, existing).await?,
                }
            }
            Err(problems) => Err(Objection::refusal(problems)),
        };
        Ok(match (outcome, *accepted) {
            (Ok(in_force), _) => (Some(in_force), Objection::default()),
            (Err(objection), Some(earlier)) => {
                (self.put_in_force(earlier.clone(), Age::Accepted, existing).await?.ok(), objection)
            }
            (Err(objection), None) => (None, objection),
        })
    }
}

/// The resource's own spec, to try overrides on.
struct Candidate<'a, J: Judge> {
    judge: &'a J,
    input: &'a Input<J::Spec>,
}

#[async_trait]
impl<J: Judge> Subject for Candidate<'_, J> {
    fn shapes(&self, overrides: &Overrides) -> Option<Vec<Shape>> {
        Some(J::shapes(&self.judge.render(&self.input.under(overrides), Age::New).ok()?))
    }

    async fn problems(&self, overrides: &Overrides) -> Result<Vec<Problem>, ApiError> {
        let workloads =
            self.judge.render(&self.input.under(overrides), Age::New).map(|rendered| self.judge.workloads(&rendered));
        match workloads {
            Ok(workloads) => self.judge.context().dry_run(workloads).await,
            Err(problems) => Ok(problems),
        }
    }
}
