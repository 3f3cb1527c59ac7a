//! Putting a Kafka cluster's spec in force.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use quorate_api::{KafkaClusterSpec, KafkaFacts, Problem, Role, StatusReason};

use super::growth::{self, Growth, Progress};
use super::input::{self, Input};
use super::live::{self, Ledger, LiveRecord, RecordChange};
use super::observe::{Servers, observe};
use super::render::{Rendered, Secrets, render_at};
use super::validation::Verdict;
use super::{authorization, exposure, membership, network_policy, rebalance, services, unsupported, upgrade};
use crate::act::Action;
use crate::admission::{Age, Context, Judge, Objection, Workloads};
use crate::children::{Child, Existing};
use crate::conditions::notice;
use crate::nodeset::object_names;
use crate::overrides::Shape;
use crate::world::{ApiError, Credentials};

pub(super) struct Admission<'a> {
    pub context: Context<'a, KafkaClusterSpec>,
    pub facts: &'a KafkaFacts,
    pub salt: &'a str,
    pub credentials: Arc<Credentials>,
}

pub(super) struct InForce {
    pub input: Input,
    pub rendered: Rendered,
    /// Those that depend on the spec alone.
    pub children: Vec<Child>,
    /// By pool.
    pub records: Vec<LiveRecord>,
    pub ledger: Ledger,
    pub servers: Servers,
    /// The settings that each node was asked about.
    pub asked_keys: BTreeSet<String>,
    /// Tells of the live keys whose new values this pass records.
    pub news: Vec<Action>,
    pub growth: Growth,
}

#[async_trait]
impl Judge for Admission<'_> {
    type Spec = KafkaClusterSpec;
    type Rendered = Rendered;
    type InForce = InForce;

    fn context(&self) -> &Context<'_, KafkaClusterSpec> {
        &self.context
    }

    fn render(&self, input: &Input, age: Age) -> Result<Rendered, Vec<Problem>> {
        let Context { owner, live, options, .. } = self.context;
        let (intent, leaving) = membership::with_leavers(owner, input, live);
        let mut rendered =
            render_at(age, owner, &intent, &Secrets { values: &input.secrets, salt: self.salt }, options)?;
        let brokers = &rendered.nodes_with(Role::Broker) & &leaving;
        rendered.companions.iter_mut().for_each(|companion| companion.keep_off(&brokers));
        Ok(Rendered { leaving, ..rendered })
    }

    fn shapes(rendered: &Rendered) -> Vec<Shape> {
        rendered.shapes()
    }

    fn workloads(&self, rendered: &Rendered) -> Workloads {
        let pools = rendered.intent.spec.pools.iter().zip(&rendered.pools);
        let pools = pools.map(|(pool, rendered)| (pool.field(), rendered.set.final_statefulset(self.context.live)));
        let companions = rendered.companions.iter().flat_map(|companion| {
            let field = format!("the {}", companion.which.container());
            [(field.clone(), companion.deployment(&rendered.owner, None)), (field, companion.policy.clone())]
        });
        let policy = network_policy::render(rendered, self.context.options, &Default::default());
        pools
            .chain(companions)
            .chain(exposure::services(rendered))
            .chain([("networkPolicyPeers of spec.listeners or spec.metrics".to_owned(), policy)])
            .collect()
    }

    async fn put_in_force(
        &self,
        input: Input,
        age: Age,
        existing: &mut Existing<'_>,
    ) -> Result<Result<InForce, Objection>, ApiError> {
        let Context { world, options, owner, live, accepted, .. } = self.context;
        // The copy of the accepted spec's secret settings may have been deleted.
        let input = match input.secrets.is_empty() && !input.intent.spec.config_from.is_empty() {
            true => input::with_secrets(input.intent, input.former_pools, existing).await?,
            false => Ok(input),
        };
        let (mut rendered, input) = match input.and_then(|input| Ok((self.render(&input, age)?, input))) {
            Ok(rendered) => rendered,
            Err(problems) => return Ok(Err(Objection::refusal(problems))),
        };
        let sets = || rendered.pools.iter().map(|pool| &pool.set);
        let mut children = services::render(&rendered, live, options, existing);
        children.extend(sets().flat_map(|set| set.fixed_config()));
        let accepted_spec = input.children(&rendered.owner);
        let names = (accepted_spec.iter().chain(&children).map(|child| (child.kind, child.name.clone())))
            .chain(object_names(&Vec::from_iter(sets())))
            .chain(rendered.companions.iter().flat_map(|companion| companion.which.objects(owner)))
            .chain(exposure::service_names(&rendered))
            .collect();
        let problems = unsupported::problems(&rendered, accepted.map(|accepted| &accepted.intent), live, self.facts);
        let problems = self.context.vet(&input, problems, names, || self.workloads(&rendered), existing).await?;
        if !problems.is_empty() {
            return Ok(Err(Objection::refusal(problems)));
        }

        let change = |pool| {
            let before = LiveRecord::read(existing, pool);
            let after = match &before {
                // Its live settings stay as they are recorded.
                Some(before) if age == Age::Accepted => before.clone(),
                _ => before.clone().unwrap_or_default().next(&rendered, pool, live),
            };
            RecordChange { before, after }
        };
        let mut changes: Vec<RecordChange> = rendered.pools.iter().map(change).collect();
        let recorded =
            changes.iter().flat_map(|change| change.before.iter().chain([&change.after])).flat_map(LiveRecord::keys);
        let ledger = Ledger::read(live);
        let keys = recorded
            .chain(ledger.keys())
            .chain(growth::keys())
            .chain([exposure::ADVERTISED, authorization::LENIENT].map(str::to_owned))
            .collect();
        let servers = observe(world, &self.credentials, &rendered, live, &keys).await;
        let is_widening =
            !growth::requests(&rendered, &servers, existing).is_empty() || !self.facts.rebalance.moves.is_empty();
        let progress =
            Progress { rendered: &rendered, servers: &servers, is_widening, is_preview: options.purpose.is_preview() };
        let mut growth = progress.step(&mut changes);
        rendered.warnings.append(&mut growth.warnings);

        // A move that ends between two of Kafka's answers leaves its partition looking wider than it is.
        let is_under_way = accepted == Some(&input) && !self.facts.rebalance.moves.is_empty();
        let too_few =
            || rebalance::too_few_brokers(&rendered, &servers, existing).filter(|_| age == Age::New && !is_under_way);
        if let Some(problem) = upgrade::refusal(&rendered, self.facts, &servers, age).or_else(too_few) {
            return Ok(Err(Objection::refusal(vec![problem])));
        }
        // Only when it is first asked for: later edits, such as larger volumes, must get through.
        let starts_leaving =
            |accepted: &Input| !accepted.intent.spec.nodes_with(Role::Broker).is_disjoint(&rendered.leaving);
        if age == Age::New
            && accepted.is_some_and(starts_leaving)
            && let Some(problem) = rebalance::too_little_room(world, &rendered, &servers, existing).await
        {
            return Ok(Err(Objection::refusal(vec![problem])));
        }
        if age == Age::New && accepted.is_some_and(|accepted| accepted.intent.spec.version != input.intent.spec.version)
        {
            match upgrade::unreadable_topics(world, &rendered, &servers).await {
                Ok(None) => {}
                Ok(Some(problem)) => return Ok(Err(Objection::refusal(vec![problem]))),
                Err(error) => {
                    let why = notice(
                        StatusReason::NotValidated,
                        format!("the new version waits until the topics' settings can be read: {error}"),
                    );
                    return Ok(Err(Objection { problems: Vec::new(), unvalidated: Some(why) }));
                }
            }
        }
        if age == Age::New {
            match self.ask_kafka(&rendered, &changes, &servers).await {
                Verdict::Valid => {}
                // With no earlier spec to fall back on, waiting would hold back the very objects that Kafka needs to answer.
                Verdict::Unknown(_) if accepted.is_none() => changes.iter_mut().for_each(RecordChange::postpone),
                Verdict::Unknown(why) => return Ok(Err(Objection { problems: Vec::new(), unvalidated: Some(why) })),
                Verdict::Invalid(problem) => return Ok(Err(Objection::refusal(vec![problem]))),
            }
        }
        let news = live::news(&rendered, &changes);
        let records = changes.into_iter().map(|change| change.after).collect();
        Ok(Ok(InForce { input, rendered, children, records, ledger, servers, asked_keys: keys, news, growth }))
    }
}
