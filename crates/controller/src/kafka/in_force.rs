//! Which spec a pass works to: the resource's, or else the last accepted one.

use std::collections::BTreeSet;

use async_trait::async_trait;
use quorate_api::{Notice, Problem};

use super::accepted::Input;
use super::admission::{Admission, Verdict};
use super::growth;
use super::live_record::LiveRecord;
use super::observe::{Servers, observe};
use super::render::{Intent, Rendered};
use crate::children::Existing;
use crate::overrides::adoption::{Adoption, Subject};
use crate::overrides::{Overrides, Shape};
use crate::world::ApiError;

pub(super) struct InForce {
    pub input: Input,
    pub rendered: Rendered,
    /// By pool.
    pub records: Vec<LiveRecord>,
    pub servers: Servers,
    /// The live keys whose new values this pass records.
    pub changed: BTreeSet<String>,
}

/// Why the resource's own spec is not in force.
#[derive(Default)]
pub(super) struct Objection {
    pub problems: Vec<Problem>,
    pub unvalidated: Option<Notice>,
}

impl Objection {
    pub fn refusal(problems: Vec<Problem>) -> Self {
        Self { problems, unvalidated: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    New,
    /// Its live settings stay as they are recorded.
    Accepted,
}

impl Admission<'_> {
    /// Tries the resource's spec with the overrides that it can take now, and then the last accepted spec.
    pub async fn choose(
        &self,
        intent: Intent,
        adoption: &mut Adoption,
        existing: &mut Existing<'_>,
    ) -> Result<(Option<InForce>, Objection), ApiError> {
        let outcome = match self.with_secrets(intent, existing).await? {
            Ok(input) => {
                let candidate = Candidate { admission: self, input };
                adoption.take(self.world, self.options, existing, &candidate).await?;
                self.put_in_force(candidate.under(&adoption.taken), Age::New, existing).await?
            }
            Err(problems) => Err(Objection::refusal(problems)),
        };
        Ok(match (outcome, self.accepted) {
            (Ok(in_force), _) => (Some(in_force), Objection::default()),
            (Err(objection), Some(earlier)) => {
                (self.put_in_force(earlier.clone(), Age::Accepted, existing).await?.ok(), objection)
            }
            (Err(objection), None) => (None, objection),
        })
    }

    async fn put_in_force(
        &self,
        input: Input,
        age: Age,
        existing: &mut Existing<'_>,
    ) -> Result<Result<InForce, Objection>, ApiError> {
        let mut rendered = match self.admit(&input, existing).await? {
            Ok(rendered) => rendered,
            Err(problems) => return Ok(Err(Objection::refusal(problems))),
        };
        let change = |pool| {
            let before = LiveRecord::read(existing, pool);
            let after = match &before {
                Some(before) if age == Age::Accepted => before.clone(),
                _ => before.clone().unwrap_or_default().next(&rendered, pool, self.live),
            };
            (before, after)
        };
        let mut changes: Vec<(Option<LiveRecord>, LiveRecord)> = rendered.pools.iter().map(change).collect();
        let recorded =
            changes.iter().flat_map(|(before, after)| before.iter().chain([after])).flat_map(LiveRecord::keys);
        let keys = recorded.chain([growth::REPLICATION.to_owned()]).collect();
        let servers = observe(&*self.world.kafka, &self.credentials, &rendered, self.live, &keys).await;
        let warnings = growth::defer_defaults(&rendered, &mut changes, &servers);
        rendered.warnings.extend(warnings);

        if age == Age::New {
            match self.ask_kafka(&rendered, &changes, &servers).await {
                Verdict::Valid => {}
                Verdict::Unknown(why) => return Ok(Err(Objection { problems: Vec::new(), unvalidated: Some(why) })),
                Verdict::Invalid(problem) => return Ok(Err(Objection::refusal(vec![problem]))),
            }
        }
        let changed = changes
            .iter()
            .filter_map(|(before, after)| Some(after.changed_since(before.as_ref()?)))
            .flatten()
            .collect();
        let records = changes.into_iter().map(|(_, after)| after).collect();
        Ok(Ok(InForce { input, rendered, records, servers, changed }))
    }
}

/// The resource's own spec, to try overrides on.
struct Candidate<'a> {
    admission: &'a Admission<'a>,
    input: Input,
}

impl Candidate<'_> {
    fn under(&self, overrides: &Overrides) -> Input {
        Input { intent: Intent { overrides: overrides.clone(), ..self.input.intent.clone() }, ..self.input.clone() }
    }
}

#[async_trait]
impl Subject for Candidate<'_> {
    fn shapes(&self, overrides: &Overrides) -> Option<Vec<Shape>> {
        Some(self.admission.render(&self.under(overrides)).ok()?.shapes())
    }

    async fn problems(&self, overrides: &Overrides) -> Result<Vec<Problem>, ApiError> {
        match self.admission.render(&self.under(overrides)) {
            Ok(rendered) => self.admission.ask_kubernetes(&rendered).await,
            Err(problems) => Ok(problems),
        }
    }
}
