//! `KafkaCluster` as a kind of the engine.

use std::collections::BTreeSet;

use async_trait::async_trait;
use jiff::Timestamp;
use quorate_api::{ClusterLayout, KafkaClusterSpec, KafkaClusterStatus, KafkaFacts, Notice, Pool, Problem, Role};
use quorate_planner::Nodes;

use crate::engine::context::Context;
use crate::engine::custody::Custody;
use crate::engine::desired::{CheckedChild, Desired};
use crate::engine::kind::{Candidate, ClusterKind, KindPlan, Membership};
use crate::engine::restarts::RestartPlanner;
use crate::engine::spec::SpecOrigin;
use crate::engine::stop::Stop;
use crate::kinds::kafka::companions::upkeep;
use crate::kinds::kafka::desired::{KafkaInput, KafkaSnapshot, Rendered, RenderedPool};
use crate::kinds::kafka::listeners::{certificates, cluster_services, exposure, network_policy, support};
use crate::kinds::kafka::observe::{Observed, observe};
use crate::kinds::kafka::plan::plan;
use crate::kinds::kafka::pools::{changes, leaving, recorded_layout, scale_down};
use crate::kinds::kafka::quorum::cluster_id;
use crate::kinds::kafka::render::{Secrets, render};
use crate::kinds::kafka::security::identities;
use crate::kinds::kafka::security::keys::Keys;
use crate::kinds::kafka::storage::{replacement, volumes};
use crate::kinds::kafka::takeover::{custody, refusals};
use crate::kinds::kafka::tenants;
use crate::kinds::kafka::validate::{Validated, Validator};
use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::NodeSet;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::overrides::rules::RenderedPod;
use crate::pki::brought_ca;
use crate::ports::kubernetes::{ApiError, Kind, Write};
use crate::reader::Reader;

pub struct KafkaKind {
    keys: Keys,
    may_be_reverted: bool,
}

#[async_trait]
impl ClusterKind for KafkaKind {
    const KIND: Kind = Kind::KafkaCluster;
    type Spec = KafkaClusterSpec;
    type Role = Role;
    type Facts = KafkaFacts;
    type Desired = Rendered;
    type Validated = Validated;
    /// These keys have the clients' CA that the spec in force asks for.
    type Observed = (Keys, Observed);

    fn secrets_to_open(owner: &Owner) -> Vec<(Kind, String)> {
        identities::secret_names(owner)
    }

    async fn custody(
        io: &Reader,
        context: &Context<'_, Self::Spec>,
        existing: &Existing,
        status: &mut KafkaClusterStatus,
    ) -> Custody<KafkaFacts> {
        match context.owner.cluster_layout {
            ClusterLayout::Quorate => Custody::default(),
            ClusterLayout::Strimzi => custody::observe(io, context, existing, status).await,
        }
    }

    fn open(
        io: &Reader,
        context: &Context<'_, Self::Spec>,
        existing: &Existing,
        facts: &mut KafkaFacts,
    ) -> Result<Self, Problem> {
        recorded_layout::check(context.owner, &context.inventory, facts)?;
        cluster_id::recall(facts, &context.inventory)?;
        Ok(Self { keys: Keys::open(io, context, existing, facts)?, may_be_reverted: facts.may_be_reverted() })
    }

    fn former_pools(context: &Context<'_, Self::Spec>) -> Vec<Pool> {
        leaving::former_pools(context.owner, &context.requested, context.accepted.as_ref(), &context.inventory)
    }

    fn render(
        &self,
        context: &Context<'_, Self::Spec>,
        input: &KafkaInput,
        origin: SpecOrigin,
    ) -> Result<Rendered, Vec<Problem>> {
        let (intent, leaving) = leaving::with_leaving_nodes(context.owner, input, &context.inventory);
        let secrets = Secrets { values: &input.secrets, salt: &self.keys.cas.internal.salt() };
        let mut rendered = render(origin, context.owner, &intent, &secrets, context.options)?;
        for (pool, RenderedPool { set, .. }) in intent.spec.pools.iter().zip(&mut rendered.pools) {
            volumes::attach(set, &pool.storage, &context.inventory);
        }
        if self.may_be_reverted {
            rendered.retain_data();
        }
        let leaving_brokers = &rendered.nodes_with(Role::Broker) & &leaving;
        rendered.companions.iter_mut().for_each(|companion| companion.keep_off(&leaving_brokers));
        Ok(Rendered { leaving, ..rendered })
    }

    fn refusals(
        context: &Context<'_, Self::Spec>,
        candidate: &Candidate<'_, Self>,
        facts: &KafkaFacts,
    ) -> Vec<Problem> {
        let accepted = context.accepted.as_ref().map(|accepted| &accepted.intent);
        let mut problems = changes::problems(candidate.desired, accepted, &context.inventory, facts);
        if candidate.origin == SpecOrigin::Requested {
            problems.extend(tenants::problems(candidate.desired));
            problems.extend(refusals::changes(&candidate.input.intent.spec, context.accepted_spec(), facts));
            let sets = candidate.desired.pools.iter().map(|pool| &pool.set);
            problems.extend(sets.filter_map(|set| volumes::launcher_may_be_too_old(set, &context.inventory)));
        }
        problems
    }

    async fn validate(
        &self,
        io: &Reader,
        context: &Context<'_, Self::Spec>,
        candidate: &Candidate<'_, Self>,
        existing: &Existing,
        facts: &KafkaFacts,
    ) -> Result<Validated, Stop> {
        let Candidate { input, desired: rendered, origin } = *candidate;
        support::check(io, context, rendered).await?;
        let wanted = input.intent.spec.certificates.as_ref();
        let accepted = context.accepted_spec().and_then(|spec| spec.certificates.as_ref());
        brought_ca::refusal(io, context.owner, wanted, accepted).await?.map_or(Ok(()), Err)?;
        let validator = Validator { io, context, existing, facts, input, rendered, origin };
        validator.validate(&self.keys.operator.entries.credentials()).await
    }

    fn secrets_to_observe(
        _: &Context<'_, Self::Spec>,
        _: &Self::Spec,
        rendered: &Rendered,
        existing: &Existing,
    ) -> Vec<(Kind, String)> {
        let clients_ca = brought_ca::secret_names(rendered.intent.spec.certificates.as_ref());
        [clients_ca, upkeep::secret_names(rendered, existing), certificates::secret_names(rendered)].concat()
    }

    async fn observe(
        &self,
        io: &Reader,
        snapshot: &KafkaSnapshot<'_>,
        validated: Validated,
        status: &KafkaClusterStatus,
    ) -> Result<Self::Observed, Stop> {
        let keys = self.keys.following(io, snapshot)?;
        let observed = observe(io, snapshot, &keys, validated, status).await?;
        Ok((keys, observed))
    }

    fn observed_at((_, observed): &Self::Observed) -> Timestamp {
        observed.servers.observed_at
    }

    fn plan_membership(
        snapshot: &KafkaSnapshot<'_>,
        (_, observed): &Self::Observed,
        facts: &mut KafkaFacts,
    ) -> Membership {
        scale_down::membership(snapshot, &observed.servers, facts)
    }

    fn plan(
        &self,
        snapshot: &KafkaSnapshot<'_>,
        (keys, observed): Self::Observed,
        restarts: RestartPlanner<'_>,
        state: &mut KafkaClusterStatus,
    ) -> KindPlan<Role, KafkaFacts> {
        plan(snapshot, &keys, observed, restarts, state)
    }

    fn merge_facts(seen: KafkaFacts, stored: KafkaFacts) -> KafkaFacts {
        let KafkaFacts { listeners, active_controller, tenants, .. } = seen;
        KafkaFacts { listeners, active_controller, tenants, ..stored }
    }

    async fn clean_up(io: &Reader, owner: &Owner) -> Result<Vec<Write>, ApiError> {
        replacement::release_all(io, owner).await
    }
}

impl Desired for Rendered {
    fn owner(&self) -> &Owner {
        &self.owner
    }

    fn sets(&self) -> Vec<&NodeSet> {
        self.pools.iter().map(|pool| &pool.set).collect()
    }

    fn sets_mut(&mut self) -> Vec<&mut NodeSet> {
        self.pools.iter_mut().map(|pool| &mut pool.set).collect()
    }

    fn leaving(&self) -> &Nodes {
        &self.leaving
    }

    /// Emptying a broker can take hours, and restarting it would only slow that down.
    fn spared(&self) -> Nodes {
        self.leaving.clone()
    }

    fn scale_down(&mut self, needed: &Nodes) -> Nodes {
        let mut removed = Nodes::new();
        for (spec, RenderedPool { set, .. }) in self.intent.spec.pools.iter_mut().zip(&mut self.pools) {
            removed.extend(set.shrink(&self.leaving, needed));
            spec.replicas = set.ids.end - set.ids.start;
        }
        self.leaving.retain(|id| !removed.contains(id));
        removed
    }

    fn node_labels(&self) -> &BTreeSet<String> {
        &self.node_labels
    }

    fn warnings(&self) -> &[Notice] {
        &self.warnings
    }

    fn rendered_pods(&self) -> Vec<RenderedPod> {
        let companions =
            self.companions.iter().map(|it| RenderedPod { pool: None, spec: it.spec.clone(), revision: None });
        self.pools.iter().map(|pool| pool.set.rendered_pod()).chain(companions).collect()
    }

    fn network(&self, options: &Options, inventory: &Inventory, existing: &Existing) -> Vec<Child> {
        cluster_services::render(self, inventory, options, existing)
    }

    fn checked_children(&self, options: &Options) -> Vec<CheckedChild> {
        let companions = self.companions.iter().flat_map(|companion| {
            let field = format!("the {}", companion.which.container());
            [(field.clone(), companion.deployment(&self.owner, None)), (field, companion.policy.clone())]
        });
        let policy = network_policy::render(self, options, &Default::default());
        let policy = ("networkPolicyPeers of spec.listeners or spec.metrics".to_owned(), policy);
        companions.chain(exposure::services(self)).chain([policy]).collect()
    }

    fn other_names(&self) -> Vec<(Kind, String)> {
        let companions = self.companions.iter().flat_map(|companion| companion.which.objects(&self.owner));
        companions.chain(exposure::service_names(self)).collect()
    }
}
