//! Asks Kafka whether it can take a spec. This also settles what each pool's live settings become.

use std::collections::BTreeSet;
use std::sync::Arc;

use quorate_api::{KafkaClusterSpec, KafkaFacts, Problem, Role, StatusReason};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::engine::context::Context;
use crate::engine::spec::SpecOrigin;
use crate::engine::stop::Stop;
use crate::kinds::kafka::config::live::ledger::Ledger;
use crate::kinds::kafka::config::live::record::{LiveRecord, RecordChange, announcements};
use crate::kinds::kafka::config::live::validation::{self, Verdict};
use crate::kinds::kafka::config::size_keys;
use crate::kinds::kafka::desired::{KafkaInput, Rendered, RenderedPool};
use crate::kinds::kafka::listeners::exposure;
use crate::kinds::kafka::metric_rules;
use crate::kinds::kafka::quorum::metadata_version;
use crate::kinds::kafka::reassignment::goal::{too_few_brokers, too_little_room};
use crate::kinds::kafka::reassignment::growth::{self, Growth, GrowthCheck};
use crate::kinds::kafka::security::authorization;
use crate::kinds::kafka::servers::{self, Servers};
use crate::kinds::kafka::takeover::{refusals, strimzi};
use crate::kinds::kafka::tiered_storage::guard::LocationChange;
use crate::objects::existing::Existing;
use crate::ports::kafka::Credentials;
use crate::reader::Reader;

pub struct Validated {
    pub live_config: LiveConfig,
    pub growth: Growth,
    /// Validation has already read the servers, and the observe step reuses those answers.
    pub servers: Servers,
    /// The settings that each node is asked about.
    pub asked_keys: BTreeSet<String>,
}

pub struct LiveConfig {
    /// By pool.
    pub records: Vec<LiveRecord>,
    pub ledger: Ledger,
    /// The event and the metric for the live keys that this reconcile records.
    pub announcements: Vec<Action>,
    /// The user's rules for the JMX exporter, as the nodes are to get them.
    pub metric_rules: Option<String>,
}

pub struct Validator<'a> {
    pub io: &'a Reader,
    pub context: &'a Context<'a, KafkaClusterSpec>,
    pub existing: &'a Existing,
    pub facts: &'a KafkaFacts,
    pub input: &'a KafkaInput,
    pub rendered: &'a Rendered,
    pub origin: SpecOrigin,
}

impl Validator<'_> {
    pub async fn validate(&self, credentials: &Arc<Credentials>) -> Result<Validated, Stop> {
        let Self { io, context, existing, facts, rendered, origin, .. } = *self;
        let metric_rules = metric_rules::source::in_force(io, rendered, existing, origin).await?;
        let mut changes = Vec::from_iter(rendered.pools.iter().map(|pool| self.record_change(pool)));
        let ledger = Ledger::read(&context.inventory);
        let asked_keys = keys_to_ask(&changes, &ledger);
        let servers = servers::observe(io, credentials, rendered, &context.inventory, &asked_keys).await;

        let awaits_replicas =
            !growth::requests(rendered, &servers, existing).is_empty() || !facts.rebalance.moves.is_empty();
        let growth = GrowthCheck { rendered, servers: &servers, awaits_replicas, is_preview: context.is_preview() }
            .step(&mut changes);
        self.check_takeover(&servers).await?;
        metadata_version::refusal(rendered, facts, &servers, origin).map_or(Ok(()), Err)?;
        if origin == SpecOrigin::Requested {
            self.check_scale_down(&servers).await?;
            self.check_upgrade(&servers).await?;
            self.check_remote_data(&servers).await?;
            self.check_live_settings(&mut changes, &servers).await?;
        }
        let announcements = announcements(rendered, &changes);
        let records = changes.into_iter().map(|change| change.after).collect();
        let live_config = LiveConfig { records, ledger, announcements, metric_rules };
        Ok(Validated { live_config, growth, servers, asked_keys })
    }

    fn record_change(&self, pool: &RenderedPool) -> RecordChange {
        let before = LiveRecord::read(self.existing, pool);
        let after = match &before {
            // The accepted spec's live settings stay as they are recorded.
            Some(before) if self.origin == SpecOrigin::Accepted => before.clone(),
            _ => before.clone().unwrap_or_default().next(self.rendered, pool, &self.context.inventory),
        };
        RecordChange { before, after }
    }

    /// Until the pods are adopted, the accepted spec is checked too: Strimzi may have changed the cluster since.
    async fn check_takeover(&self, servers: &Servers) -> Result<(), Stop> {
        let Self { io, context, facts, input, .. } = *self;
        if facts.takeover.as_ref().is_none_or(|takeover| takeover.adopted) {
            return Ok(());
        }
        let (spec, pods) = (&input.intent.spec, strimzi::pods(io, context.owner).await?);
        let mut problems = refusals::mismatches(&context.owner.name, spec, &pods, &context.inventory);
        problems.extend(refusals::contradictions(spec, facts, servers));
        if problems.is_empty() { Ok(()) } else { Err(problems.into()) }
    }

    async fn check_scale_down(&self, servers: &Servers) -> Result<(), Problem> {
        let Self { io, context, existing, facts, input, rendered, .. } = *self;
        // Not checked while reassignments run: if one ends between two reads, its partition seems to have more replicas
        // than it does.
        let is_under_way = context.accepted.as_ref() == Some(input) && !facts.rebalance.moves.is_empty();
        too_few_brokers(rendered, servers, existing).filter(|_| !is_under_way).map_or(Ok(()), Err)?;
        // Room is checked only when the scale-down is first asked for. Later edits, such as larger volumes, must get through.
        let begins =
            context.accepted_spec().is_some_and(|spec| !spec.nodes_with(Role::Broker).is_disjoint(&rendered.leaving));
        if begins { too_little_room(io, rendered, servers, existing).await.map_or(Ok(()), Err) } else { Ok(()) }
    }

    async fn check_upgrade(&self, servers: &Servers) -> Result<(), Stop> {
        if self.context.accepted_spec().is_none_or(|accepted| accepted.version == self.input.intent.spec.version) {
            return Ok(());
        }
        let unreadable =
            metadata_version::unreadable_topics(self.io, self.rendered, servers).await.map_err(|error| {
                let message = format!("the new version waits until the topics' settings can be read: {error}");
                Stop::unvalidated(notice(StatusReason::NotValidated, message))
            })?;
        unreadable.map_or(Ok(()), |problem| Err(problem.into()))
    }

    async fn check_remote_data(&self, servers: &Servers) -> Result<(), Stop> {
        let Self { io, context, input, rendered, .. } = *self;
        let accepted = context.accepted.as_ref();
        match accepted.and_then(|accepted| LocationChange::new(accepted, input, rendered, &context.inventory)) {
            Some(change) => change.check(io, servers).await,
            None => Ok(()),
        }
    }

    async fn check_live_settings(&self, changes: &mut [RecordChange], servers: &Servers) -> Result<(), Stop> {
        match validation::validate(self.io, &self.context.inventory, self.rendered, changes, servers).await {
            Verdict::Valid => {}
            // There is no accepted spec to fall back on. Waiting would also hold back the Services and Secrets that
            // Kafka needs in order to answer, so only the live settings wait.
            Verdict::Unknown(_) if self.context.accepted.is_none() => {
                changes.iter_mut().for_each(RecordChange::postpone)
            }
            Verdict::Unknown(why) => return Err(Stop::unvalidated(why)),
            Verdict::Invalid(problem) => return Err(problem.into()),
        }
        Ok(())
    }
}

fn keys_to_ask(changes: &[RecordChange], ledger: &Ledger) -> BTreeSet<String> {
    let records = changes.iter().flat_map(|change| change.before.iter().chain([&change.after]));
    let always = [exposure::ADVERTISED, authorization::LENIENT].map(str::to_owned);
    records.flat_map(LiveRecord::keys).chain(ledger.keys()).chain(size_keys::restart_keys()).chain(always).collect()
}
