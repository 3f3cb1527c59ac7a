//! Kafka's plan: what each feature decides, in the order in which it is carried out. Nothing here does I/O.

use quorate_api::{KafkaClusterStatus, KafkaFacts, RebalanceStatus, Role};
use serde_json::json;

use crate::effects::action::Action;
use crate::effects::classes::{Chain, Effects, chain, independent};
use crate::engine::kind::{KindPlan, Seen, Steps};
use crate::engine::restarts::{Preparation, RestartPlanner};
use crate::engine::snapshot::Snapshot;
use crate::kinds::kafka::companions::upkeep;
use crate::kinds::kafka::config::live::converge::converge;
use crate::kinds::kafka::config::live::record::LiveRecord;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::listeners::{certificates, exposure};
use crate::kinds::kafka::observe::Observed;
use crate::kinds::kafka::pools::scale_down;
use crate::kinds::kafka::quorum::{cluster_id, metadata_version, voters};
use crate::kinds::kafka::reassignment::backup;
use crate::kinds::kafka::reassignment::batches::Reassigner;
use crate::kinds::kafka::reassignment::throttles::slowness;
use crate::kinds::kafka::restarts::leadership;
use crate::kinds::kafka::restarts::rules::RestartRules;
use crate::kinds::kafka::security::authorization;
use crate::kinds::kafka::security::keys::Keys;
use crate::kinds::kafka::security::scram::ScramComparison;
use crate::kinds::kafka::status;
use crate::kinds::kafka::storage::{format, replacement};
use crate::kinds::kafka::validate::LiveConfig;
use crate::nodes::node_sets::NodeSets;
use crate::objects::child::Child;

pub fn plan(
    snapshot: &KafkaSnapshot<'_>,
    keys: &Keys,
    observed: Observed,
    planner: RestartPlanner<'_>,
    state: &mut KafkaClusterStatus,
) -> KindPlan<Role, KafkaFacts> {
    let Snapshot { desired: rendered, sets, existing, now, .. } = snapshot;
    let Observed { mut servers, mut live_config, growth, canary, addresses, launchers, mut resuming, .. } = observed;
    let departures = scale_down::departures(snapshot, &servers, planner.removed, &state.facts, &live_config.ledger);
    servers.forget(planner.removed);
    resuming.forget(planner.removed);

    // What a restart depends on.
    cluster_id::bootstrap(
        &mut state.facts,
        sets,
        &servers,
        &launchers,
        metadata_version::first_release(rendered).to_string(),
    );
    authorization::note_progress(&mut state.facts, snapshot, &servers);
    let permits = format::permits(&state.facts, sets, &servers.kafka);
    let live_changes = converge(rendered, &mut live_config.records, &mut live_config.ledger, sets, &servers, *now);
    let tls = observed.certificates.plan(&keys.cas, &rendered.owner, sets, *now);
    let users = ScramComparison::new(observed.users, sets, &mut state.roll.restoring_users, *now);

    // The next wave.
    let preparation = preparation(snapshot, live_config, tls.secrets, state.facts.awaits_acls);
    let rules = RestartRules {
        snapshot,
        servers: &servers,
        live_changes: &live_changes,
        canary: &canary,
        addresses: &addresses,
        resuming: &resuming,
        users: &users,
        growth: &growth,
        certificates: &tls.restarts,
    };
    let restarts = rules.plan(planner, preparation, state);

    // What must not get in that wave's way.
    let replacements = replacement::finish(sets, &servers.kafka, &restarts.plan, *now);
    let reassigner = Reassigner::new(snapshot, &servers, &state.nodes, &mut state.facts.rebalance);
    let reassignments = reassigner.plan(
        observed.measurements,
        &restarts.plan,
        sets.evictions_closed(),
        &mut state.facts.rebalance,
        *now,
    );
    let raising =
        metadata_version::raise(snapshot, &servers, observed.metadata_level, restarts.is_over, &mut state.facts);
    let companions = upkeep::plan(snapshot, observed.companion_secrets);

    let mut steps = Steps::default();
    steps.causes(replacements.blockers).causes(launchers.refusals);
    let (failed, pending) = live_changes.blockers.into_iter().partition::<Vec<_>, _>(|it| it.reason.needs_a_person());
    steps.causes(failed).causes(permits.blockers).causes(sets.notices(users.missing.values()));
    let acls = state.facts.awaits_acls.then(|| authorization::notice_of_waiting(rendered));
    steps.progress(reassignments.blockers).progress(raising.as_ref().err().cloned()).progress(growth.blockers);
    steps.progress(acls.clone()).progress(pending).progress(addresses.blockers.clone()).progress(tls.blockers);
    steps.warnings = [status::warnings(sets, &servers), growth.warnings, tls.warnings, live_changes.warnings].concat();
    steps.warnings.extend(
        slowness(&state.facts.rebalance, *now).into_iter().chain(acls.filter(|_| snapshot.context.is_preview())),
    );

    let Effects { disrupt, recover, converge, .. } = &mut steps.effects;
    disrupt.extend(independent(resuming.elections(&servers)));
    recover.extend(independent(permits.writes.into_iter().chain(addresses.patches(sets))).chain(replacements.chains));
    converge.extend(independent(exposure::service_writes(rendered, snapshot.inventory(), existing)));
    converge.extend(independent(voters::change(sets, &servers, &restarts.plan, &state.facts.rebalance)));
    converge.extend(independent(departures.shortened_grace_periods).chain(raising.ok()));
    converge.extend(independent(leadership::elect_overlooked(&servers)).chain(departures.unregistrations));
    converge.extend(independent(growth.actions).chain(live_changes.chains));
    converge.extend(
        observed.certificates.listeners.iter().flat_map(|listener| certificates::reloads(listener, sets, &servers)),
    );
    converge.extend(independent(companions.writes).chain(independent(reassignments.election)));
    converge.push(reassigning(sets, reassignments.actions, reassignments.then, state));

    let seen = status::seen(snapshot, &servers, &addresses, tls.expiries);
    KindPlan {
        restarts,
        steps,
        seen: Seen { serving: canary.serving(), companion_blockers: companions.blockers, ..seen },
    }
}

fn preparation(
    snapshot: &KafkaSnapshot<'_>,
    config: LiveConfig,
    secrets: Vec<Child>,
    awaits_acls: bool,
) -> Preparation {
    let rendered = snapshot.desired;
    let config_map = |(pool, record): (_, &LiveRecord)| {
        record.config_map(rendered, pool, authorization::defaults(pool, awaits_acls))
    };
    Preparation {
        secrets,
        live_configs: rendered.pools.iter().zip(&config.records).map(config_map).collect(),
        announcements: config.announcements,
        records: config.ledger.writes(&snapshot.sets, snapshot.inventory()),
    }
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
