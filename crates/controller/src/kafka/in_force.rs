//! Which spec a pass works to: the resource's, or else the last accepted one.

use std::collections::BTreeSet;
use std::sync::Arc;

use quorate_api::{Notice, Problem};

use super::accepted::Input;
use super::admission::{Admission, Verdict};
use super::growth;
use super::live_record::LiveRecord;
use super::observe::{Servers, observe};
use super::render::{Intent, Rendered};
use crate::children::Existing;
use crate::world::{ApiError, Credentials};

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
    pub async fn choose(
        &self,
        intent: Intent,
        credentials: &Arc<Credentials>,
        existing: &mut Existing<'_>,
    ) -> Result<(Option<InForce>, Objection), ApiError> {
        let outcome = match self.with_secrets(intent, existing).await? {
            Ok(input) => self.put_in_force(input, Age::New, credentials, existing).await?,
            Err(problems) => Err(Objection::refusal(problems)),
        };
        Ok(match (outcome, self.accepted) {
            (Ok(in_force), _) => (Some(in_force), Objection::default()),
            (Err(objection), Some(earlier)) => {
                (self.put_in_force(earlier.clone(), Age::Accepted, credentials, existing).await?.ok(), objection)
            }
            (Err(objection), None) => (None, objection),
        })
    }

    async fn put_in_force(
        &self,
        input: Input,
        age: Age,
        credentials: &Arc<Credentials>,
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
        let servers = observe(&*self.world.kafka, credentials, &rendered, self.live, &keys).await;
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
