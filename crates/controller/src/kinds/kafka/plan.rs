//! Kafka's plan: it asks each feature for its decision, and collects the effects and blockers. Nothing here does I/O.

use quorate_api::{KafkaClusterStatus, KafkaFacts, Notice, RebalanceStatus, Role, TakeoverPhase, keys};
use serde_json::json;

use crate::effects::action::Action;
use crate::effects::classes::{Chain, Effects, chain, independent};
use crate::engine::kind::{KindPlan, Seen, Steps};
use crate::engine::restarts::{PlannedRestarts, Preparation, RestartPlanner};
use crate::kinds::kafka::companions::upkeep::{self, Upkeep};
use crate::kinds::kafka::config::live::converge::{LiveChanges, converge};
use crate::kinds::kafka::config::live::record::LiveRecord;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::listeners::{certificates, exposure};
use crate::kinds::kafka::observe::Observed;
use crate::kinds::kafka::pools::scale_down::{self, Departures};
use crate::kinds::kafka::quorum::{cluster_id, metadata_version, voters};
use crate::kinds::kafka::reassignment::backup;
use crate::kinds::kafka::reassignment::batches::{Reassigner, ReassignmentStep};
use crate::kinds::kafka::reassignment::growth::Growth;
use crate::kinds::kafka::reassignment::throttles::slowness;
use crate::kinds::kafka::reassignment::volume_moves::VolumeMover;
use crate::kinds::kafka::restarts::leadership;
use crate::kinds::kafka::restarts::rules::RestartRules;
use crate::kinds::kafka::security::authorization;
use crate::kinds::kafka::security::keys::Keys;
use crate::kinds::kafka::security::scram::ScramComparison;
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::status;
use crate::kinds::kafka::storage::replacement::{self, Replacements};
use crate::kinds::kafka::storage::{format, usage};
use crate::kinds::kafka::takeover;
use crate::kinds::kafka::validate::LiveConfig;
use crate::nodes::bootstrap::Permits;
use crate::nodes::node_sets::NodeSets;
use crate::objects::child::Child;
use crate::pki::renewal::CertificatePlan;
use crate::ports::kubernetes::Write;

pub fn plan(
    snapshot: &KafkaSnapshot<'_>,
    keys: &Keys,
    mut observed: Observed,
    planner: RestartPlanner<'_>,
    state: &mut KafkaClusterStatus,
) -> KindPlan<Role, KafkaFacts> {
    let departures = scale_down::departures(
        snapshot,
        &observed.servers,
        planner.removed,
        &state.facts,
        &observed.live_config.ledger,
    );
    observed.servers.forget(planner.removed);
    observed.returning.forget(planner.removed);
    if state.facts.may_be_reverted() {
        observed.growth = Growth::default();
    }

    let mut before = before_wave(snapshot, keys, &mut observed, state);
    let secrets = std::mem::take(&mut before.tls.secrets);
    let preparation = preparation(snapshot, &mut observed.live_config, secrets, &state.facts);
    let restarts = restart_rules(snapshot, &observed, &before).plan(planner, preparation, state);
    let after = after_wave(snapshot, &mut observed, &restarts, state);

    let mut steps = notices(snapshot, &observed, &before, &after, &state.facts);
    let found = observed.dynamic_settings.take();
    let foreseen = takeover::review::review(snapshot, &observed.servers, found, &restarts.plan, state, &mut steps);
    let seen = Seen {
        takeover: foreseen,
        serving: observed.canary.serving(),
        companion_blockers: after.companions.blockers.clone(),
        ..status::seen(snapshot, &observed.servers, &observed.addresses, before.tls.expiries.clone())
    };
    steps.effects = effects(snapshot, observed, departures, before, after, state);
    KindPlan { restarts, steps, seen }
}

/// The decisions that the choice of the next wave depends on.
struct BeforeWave {
    permits: Permits,
    /// What is noted on PVCs and pods about further volumes.
    volume_marks: Vec<Write>,
    live_changes: LiveChanges,
    tls: CertificatePlan,
    users: ScramComparison,
}

fn before_wave(
    snapshot: &KafkaSnapshot<'_>,
    keys: &Keys,
    observed: &mut Observed,
    state: &mut KafkaClusterStatus,
) -> BeforeWave {
    let (rendered, sets, now) = (snapshot.desired, &snapshot.sets, snapshot.now);
    let mut volume_marks = replacement::note_unaffected(sets, &observed.listings, &mut observed.servers.kafka);
    let (servers, config) = (&observed.servers, &mut observed.live_config);
    let release = metadata_version::first_release(rendered).to_string();
    cluster_id::bootstrap(&mut state.facts, sets, servers, &observed.launchers, release);
    state.facts.takeover.iter_mut().for_each(|it| takeover::quorum::note(it, servers));
    authorization::note_progress(&mut state.facts, snapshot, servers);
    volume_marks.extend(usage::marks(sets, servers, &state.facts));
    let live_changes = live_changes(snapshot, servers, config, &mut state.facts);
    BeforeWave {
        permits: format::permits(&state.facts, sets, &servers.kafka, &observed.launchers),
        volume_marks,
        live_changes,
        tls: observed.certificates.plan(&keys.cas, &rendered.owner, sets, now),
        users: ScramComparison::new(observed.users.take(), snapshot, &mut state.roll.restoring_users),
    }
}

fn live_changes(
    snapshot: &KafkaSnapshot<'_>,
    servers: &Servers,
    config: &mut LiveConfig,
    facts: &mut KafkaFacts,
) -> LiveChanges {
    let (rendered, records) = (snapshot.desired, &mut config.records);
    if facts.takeover.as_ref().is_some_and(|it| it.phase == TakeoverPhase::Observing) {
        // No node runs these settings yet, so none could try them first.
        rendered.pools.iter().zip(records).for_each(|(pool, record)| record.end_trial(pool.set.ids.clone()));
        return LiveChanges::default();
    }
    let mut changes = converge(rendered, records, &mut config.ledger, &snapshot.sets, servers, snapshot.now);
    if let Some(status) = &mut facts.takeover {
        takeover::settings::take_over(&mut changes, status, servers);
    }
    changes
}

/// What must be stored before a node restarts or Kafka is changed.
fn preparation(
    snapshot: &KafkaSnapshot<'_>,
    config: &mut LiveConfig,
    secrets: Vec<Child>,
    facts: &KafkaFacts,
) -> Preparation {
    let rendered = snapshot.desired;
    let config_map = |(pool, record): (_, &LiveRecord)| {
        let defaults = authorization::defaults(pool, facts.awaits_acls);
        record.config_map(rendered, pool, facts, defaults, config.metric_rules.as_deref())
    };
    let mut records = config.ledger.writes(&snapshot.sets, snapshot.inventory());
    records.extend(facts.takeover.iter().flat_map(|it| takeover::phase::marks(it, &snapshot.sets)));
    Preparation {
        secrets,
        live_configs: rendered.pools.iter().zip(&config.records).map(config_map).collect(),
        announcements: std::mem::take(&mut config.announcements),
        records,
    }
}

fn restart_rules<'a>(
    snapshot: &'a KafkaSnapshot<'a>,
    observed: &'a Observed,
    before: &'a BeforeWave,
) -> RestartRules<'a> {
    RestartRules {
        snapshot,
        servers: &observed.servers,
        live_changes: &before.live_changes,
        canary: &observed.canary,
        addresses: &observed.addresses,
        returning: &observed.returning,
        users: &before.users,
        growth: &observed.growth,
        launchers: &observed.launchers,
        listings: &observed.listings,
        certificates: &before.tls.restarts,
    }
}

/// The decisions that are made once the wave is chosen, so that they can count its nodes as down.
struct AfterWave {
    replacements: Replacements,
    reassignments: ReassignmentStep,
    /// The actions that raise `metadata.version`, or why it is not raised.
    metadata_version: Result<Chain, Notice>,
    voter_change: Option<Action>,
    /// If the quorum is to become dynamic: the request once that is safe, and the blocker.
    quorum_upgrade: Option<(Option<Action>, Notice)>,
    companions: Upkeep,
}

fn after_wave(
    snapshot: &KafkaSnapshot<'_>,
    observed: &mut Observed,
    restarts: &PlannedRestarts,
    state: &mut KafkaClusterStatus,
) -> AfterWave {
    let (sets, now, servers, plan) = (&snapshot.sets, snapshot.now, &observed.servers, &restarts.plan);
    let facts = &mut state.facts;
    let mut reassignments = ReassignmentStep::default();
    // Strimzi would not remove the throttles of a batch that it was given back in the middle of.
    if !facts.may_be_reverted() {
        let reassigner = Reassigner::new(snapshot, servers, &state.nodes, &mut facts.rebalance);
        reassignments =
            reassigner.plan(observed.measurements.take(), plan, sets.evictions_closed(), &mut facts.rebalance, now);
        if facts.rebalance.moves.is_empty() {
            let step = VolumeMover::new(snapshot, servers, &observed.listings).plan(plan, &mut facts.rebalance, now);
            reassignments = ReassignmentStep { blockers: [reassignments.blockers, step.blockers].concat(), ..step };
        }
    }
    let asks = takeover::phase::is_set(&snapshot.context.annotations, keys::DYNAMIC_QUORUM);
    let quorum_upgrade = (facts.takeover.as_ref().filter(|_| asks))
        .and_then(|status| takeover::quorum::upgrade(status, snapshot.desired.version, servers, &plan.down));
    let level = observed.metadata_level.take();
    AfterWave {
        replacements: replacement::finish(sets, &servers.kafka, plan, now),
        reassignments,
        metadata_version: metadata_version::raise(snapshot, servers, level, restarts.is_over, facts),
        voter_change: voters::change(sets, servers, plan, &facts.rebalance),
        quorum_upgrade,
        companions: upkeep::plan(snapshot, std::mem::take(&mut observed.companion_secrets)),
    }
}

/// The blockers and warnings, in the order in which the status lists them.
fn notices(
    snapshot: &KafkaSnapshot<'_>,
    observed: &Observed,
    before: &BeforeWave,
    after: &AfterWave,
    facts: &KafkaFacts,
) -> Steps {
    let live_blockers = before.live_changes.blockers.iter().cloned();
    let (failed, pending): (Vec<Notice>, Vec<Notice>) = live_blockers.partition(|it| it.reason.needs_a_person());
    let acls = facts.awaits_acls.then(|| authorization::notice_of_waiting(snapshot.desired));
    let removals = usage::removals(&snapshot.sets);

    let mut steps = Steps::default();
    steps
        .causes(after.replacements.blockers.clone())
        .causes(observed.launchers.refusals.clone())
        .causes(usage::failures(&snapshot.sets, &observed.servers))
        .causes(failed)
        .causes(before.permits.blockers.clone())
        .causes(snapshot.sets.notices(before.users.missing.values()));
    steps
        .progress(after.reassignments.blockers.clone())
        .progress(removals.clone())
        .progress(after.metadata_version.as_ref().err().cloned())
        .progress(after.quorum_upgrade.as_ref().map(|(_, blocker)| blocker.clone()))
        .progress(observed.growth.blockers.clone())
        .progress(acls.clone())
        .progress(pending)
        .progress(observed.addresses.blockers.clone())
        .progress(before.tls.blockers.clone());
    steps.warnings = status::warnings(&snapshot.sets, &observed.servers);
    steps.warnings.extend_from_slice(&observed.growth.warnings);
    steps.warnings.extend_from_slice(&observed.addresses.warnings);
    steps.warnings.extend_from_slice(&before.tls.warnings);
    steps.warnings.extend_from_slice(&before.live_changes.warnings);
    steps.warnings.extend(status::impossible_super_users(snapshot.spec()));
    let has_put_off = facts.may_be_reverted() && observed.measurements.is_some();
    steps.warnings.extend(has_put_off.then(takeover::review::reassignments_put_off));
    steps.warnings.extend(slowness(&facts.rebalance, snapshot.now));
    steps.warnings.extend(acls.into_iter().chain(removals).filter(|_| snapshot.context.is_preview()));
    steps
}

/// The writes, by class.
fn effects(
    snapshot: &KafkaSnapshot<'_>,
    observed: Observed,
    departures: Departures,
    before: BeforeWave,
    after: AfterWave,
    state: &KafkaClusterStatus,
) -> Effects {
    let (sets, servers) = (&snapshot.sets, &observed.servers);
    let mut effects = Effects::default();
    let Effects { disrupt, recover, converge, .. } = &mut effects;

    disrupt.extend(independent(observed.returning.elections(servers)));

    recover.extend(independent(before.permits.writes));
    recover.extend(independent(before.volume_marks));
    recover.extend(independent(observed.addresses.patches(sets)));
    recover.extend(after.replacements.chains);

    let (routes, keeps_services) = (&observed.addresses.routes, observed.addresses.awaits_full_names);
    converge.extend(exposure::writes(
        snapshot.desired,
        snapshot.inventory(),
        snapshot.existing,
        routes,
        keeps_services,
    ));
    converge.extend(independent(after.voter_change));
    converge.extend(independent(after.quorum_upgrade.and_then(|(request, _)| request)));
    converge.extend(independent(departures.shortened_grace_periods));
    converge.extend(after.metadata_version.ok());
    converge.extend(independent(leadership::elect_overlooked(servers)));
    converge.extend(departures.unregistrations);
    converge.extend(independent(observed.growth.actions));
    converge.extend(before.live_changes.chains);
    for listener in &observed.certificates.listeners {
        converge.extend(certificates::reloads(listener, sets, servers));
    }
    converge.extend(independent(after.companions.writes));
    converge.extend(independent(after.reassignments.election));
    converge.push(reassigning(sets, after.reassignments.actions, after.reassignments.then, state));
    effects
}

/// The batch is backed up before its throttles are set, and the status moves on to `then` only if Kafka takes them all.
fn reassigning(
    sets: &NodeSets<'_>,
    actions: Chain,
    then: Option<RebalanceStatus>,
    state: &KafkaClusterStatus,
) -> Chain {
    let mut reassigning = chain(backup::back_up(sets, &state.facts.rebalance));
    reassigning.extend(actions);
    reassigning.extend(then.map(|rebalance| {
        let facts = KafkaFacts { rebalance, ..state.facts.clone() };
        Action::RecordStatus(json!(KafkaClusterStatus { facts, ..state.clone() }))
    }));
    reassigning
}
