//! Render, observe and plan: the part of a pass that changes nothing.

use kube::ResourceExt;
use quorate_api::keys::{REBALANCE, RESTART};
use quorate_api::{KafkaCluster, KafkaClusterSpec, KafkaClusterStatus, KafkaFacts, Role};
use quorate_planner::Blocker;
use serde_json::json;

use super::addresses::{self, Addresses};
use super::in_force::{Admission, InForce};
use super::input;
use super::keys::{self, Keys, Sight};
use super::leadership::{self, Resuming};
use super::observe::observe;
use super::rebalance::{self, Mover};
use super::render::Intent;
use super::restarts::{self, Roll};
use super::{
    authorization, canary, certificates, companions, identity, live, membership, moves_backup, replacement, scram,
    status, upgrade,
};
use crate::Options;
use crate::act::{Action, OBSERVE_AGAIN_AFTER, Observation};
use crate::admission::{Context, Judge, accepted};
use crate::children::{Child, Existing};
use crate::conditions::notice_of;
use crate::effects::{Effects, chain, independent};
use crate::nodeset::live::Live;
use crate::nodeset::roll::Fleet;
use crate::nodeset::{claims, node_labels};
use crate::overrides::adoption::{self, Adoption, Willing};
use crate::overrides::ledger::Faring;
use crate::overrides::references;
use crate::owner::Owner;
use crate::pass::{Decision, hold_while_refused};
use crate::report::progress;
use crate::world::{ApiError, World};

pub(crate) async fn decide(
    world: &World,
    options: &Options,
    owner: Owner,
    cluster: KafkaCluster,
    previous: KafkaClusterStatus,
) -> Result<Decision<Role, KafkaFacts>, ApiError> {
    let owner = &owner;
    let mut existing = Existing::new(world, owner);
    let live = Live::read(&mut existing).await?;
    existing.look_up([certificates::secret_names(owner), vec![accepted::secret_name(owner)]].concat()).await?;

    let mut memory = previous.clone();
    let accepted = input::accepted(&existing, owner, &cluster.spec);
    let lifetimes = accepted.as_ref().map_or(&cluster.spec, |accepted| &accepted.intent.spec).certificates.as_ref();
    let inherited =
        claims::going_with_predecessor(&live, owner).map_or_else(|| identity::recall(&mut memory.facts, &live), Err);
    let opened = inherited.and_then(|()| {
        Keys::open(world, owner, &existing, (!cluster.spec.paused).then(|| cluster.annotations()), lifetimes)
    });
    let mut keys = match opened {
        Ok(keys) => keys,
        Err(problem) => return Ok(Decision::stopped_by(problem, &previous)),
    };

    let earlier_overrides = accepted.as_ref().map(|accepted| &accepted.intent.overrides);
    let willing = Willing::new(cluster.spec.paused, cluster.spec.restarts.as_ref(), world.clock.now());
    let mut adoption =
        Adoption::read(world, options, owner, cluster.labels(), earlier_overrides, &previous, willing).await?;
    let (paused, salt, credentials) =
        (cluster.spec.paused, keys.cas.internal.salt(), keys.operator.entries.credentials());
    let context = Context { world, options, owner, live: &live, accepted: accepted.as_ref(), paused };
    let admission = Admission { context, facts: &memory.facts, salt: &salt, credentials: credentials.clone() };
    let intent = Intent {
        spec: KafkaClusterSpec { paused: false, ..cluster.spec.clone() },
        node_labels: node_labels::requested(cluster.annotations()),
        overrides: adoption.taken.clone(),
    };
    let former_pools = membership::former_pools(owner, &cluster.spec, accepted.as_ref(), &live);
    let input = input::with_secrets(intent, former_pools, &mut existing).await?;
    let (in_force, objection) = admission.choose(input, &mut adoption, &mut existing).await?;
    let Some(InForce { input, mut rendered, children, mut records, mut ledger, mut servers, asked_keys, news, growth }) =
        in_force
    else {
        return Ok(Decision::refusing(objection, &previous));
    };

    let departures = membership::release(&mut rendered, &mut servers, &live, &memory.facts, &ledger);
    let shapes = rendered.shapes();
    let missing = references::missing(&shapes[..rendered.pools.len()], &mut existing).await?;
    existing.look_up([companions::secret_names(&rendered, &existing), keys::secret_names(&rendered)].concat()).await?;
    let mut fleet = Fleet::new(rendered.pools.iter().map(|pool| &pool.set).collect(), &live, &existing);
    (fleet.leaving, fleet.forecasts) = (rendered.leaving.clone(), options.purpose.is_preview());
    let labels = node_labels::copy(&*world.kubernetes, &rendered.node_labels, fleet.pods().collect()).await;
    let canary = canary::ask(world, &rendered).await;
    let addresses = Addresses::find(world, &rendered, &fleet, &existing).await;
    let sight = Sight { rendered: &rendered, live: &live, fleet: &fleet, servers: &servers, addresses: &addresses };
    let tls = match keys.keep_up(world, &sight, &existing).await {
        Ok(upkeep) => upkeep,
        Err(problem) => return Ok(Decision::stopped_by(problem, &previous)),
    };

    let launchers = identity::ask_launchers(world, &fleet, &memory.facts).await;
    let users = scram::Comparison::observe(world, &rendered, &servers, &mut memory.roll.restoring_users).await;
    let resizes = fleet.resizes(world, &existing, paused).await;
    let resuming = Resuming::observe(world, &fleet, &servers, &memory.roll).await;
    // Handshakes and reads that time out would use up the time for which a safety check holds.
    if world.clock.now().duration_since(servers.observed_at) > OBSERVE_AGAIN_AFTER {
        servers = observe(world, &credentials, &rendered, &live, &asked_keys).await;
    }

    identity::found(&mut memory.facts, &fleet, &servers, &launchers, upgrade::first_release(&rendered).to_string());
    servers.kafka.empty = launchers.empty;
    servers.kafka.doomed = fleet.doomed();
    let permits = identity::permits(&memory.facts, &fleet, &servers.kafka);
    let changes = live::converge(&rendered, &mut records, &mut ledger, &fleet, &servers, world.clock.now());
    let upkeep = companions::keep_up(world, &rendered, &keys.cas, &live, &existing);
    let keep_up = |children: Vec<Child>| chain(children.iter().filter_map(|child| existing.keep_up(child)));
    let awaits_acls = authorization::awaits_acls(memory.facts.awaits_acls, &rendered, &fleet, &existing);
    memory.facts.awaits_acls = awaits_acls;
    memory.facts.enforces_acls =
        !awaits_acls && authorization::is_enforced(memory.facts.enforces_acls, &rendered, &fleet, &servers);
    let live_configs = rendered
        .pools
        .iter()
        .zip(&records)
        .map(|(pool, record)| record.config_map(&rendered, pool, authorization::defaults(pool, awaits_acls)));
    let mut accepting = keep_up(input.children(&rendered.owner).into_iter().chain(live_configs).collect());
    accepting.extend(news);
    let mut prepare = vec![keep_up(tls.secrets), accepting, chain(ledger.writes(&fleet, &live))];
    prepare.extend(children.into_iter().map(|child| keep_up(vec![child])));
    let hold = objection.hold(cluster.spec.restarts.as_ref(), &labels, &missing);
    let refused = hold_while_refused(&prepare, &previous.blockers).filter(|_| !fleet.forecasts);
    let hold = Blocker::firmest([
        hold,
        refused,
        users.missing.values().next().cloned(),
        rebalance::hold(&memory.facts.rebalance),
        fleet.awaited_host(),
    ]);
    fleet.take_token(&mut memory.roll, cluster.annotations().get(RESTART));
    let roll = Roll {
        rendered: &rendered,
        fleet: &fleet,
        servers: &servers,
        changes: &changes,
        canary: &canary,
        addresses: &addresses,
        resuming: &resuming,
        certificates: &tls.restarts,
        users: &users,
        growth: &growth,
        awaits_acls,
    };
    let restarts::Planned { plan, forecast, zones, is_over } = roll.plan(world, hold, &resizes, &mut memory.roll);
    let (mut effects, awaited) = fleet.effects(&plan, resizes, departures.retirements, &existing);
    let pods = Vec::from_iter(live.pods.values());
    let replacements = replacement::finish(&fleet, &pods, &servers.kafka, &plan, world.clock.now());
    let record = &mut memory.facts.rebalance;
    let mover =
        Mover::new(&rendered, &servers, &existing, cluster.annotations().get(REBALANCE), &previous.nodes, record);
    let moves = mover.step(world, &plan, fleet.evictions_closed(), record).await;
    let raising = upgrade::raise(world, &rendered, (&fleet, is_over), &servers, &mut memory.facts).await;

    let (failed, pending): (Vec<_>, Vec<_>) =
        changes.blockers.iter().cloned().partition(|blocker| blocker.reason.needs_a_person());
    let mut blockers = [
        Vec::from_iter(fleet.awaited_host().filter(|it| !plan.blockers.contains(it)).as_ref().map(notice_of)),
        replacements.blockers,
        launchers.refusals,
        failed,
        labels.blockers,
        permits.blockers,
        Vec::from_iter(objection.unvalidated),
    ]
    .concat();
    let unlisted = users.missing.values().filter(|blocker| !plan.blockers.contains(blocker));
    blockers.extend(unlisted.chain(&plan.blockers).map(notice_of));
    blockers.extend(
        [moves.blockers, departures.blockers, awaited].concat().into_iter().chain(raising.as_ref().err().cloned()),
    );
    let acls = awaits_acls.then(|| authorization::notice_of_waiting(&rendered));
    blockers.extend(growth.blockers.iter().cloned().chain(acls.clone()));
    let is_done = accepted.as_ref() == Some(&input) && upkeep.blockers.is_empty();
    blockers.extend(pending.iter().chain(&addresses.blockers).chain(&tls.blockers).chain(&upkeep.blockers).cloned());
    let faring =
        Faring { whole: progress(&blockers, is_done && is_over), companions: progress(&upkeep.blockers, is_done) };
    let mut seen = status::seen(&rendered, &fleet, &servers, &plan, zones, &addresses, &tls.expiries);
    seen.overrides = adoption.report(&input.intent.overrides, faring, &shapes, &previous.overrides);
    seen.warnings.extend(rebalance::slowness(&memory.facts.rebalance, world.clock.now()));
    seen.warnings.extend(fleet.shared_hosts().into_iter().chain(acls.filter(|_| fleet.forecasts)));
    world.metrics.note_volumes(owner, status::volumes_used(&fleet, &servers));
    seen.warnings.extend(adoption::refusals(&seen.overrides).chain(tls.warnings).chain(changes.warnings.clone()));

    let commit = (memory != previous).then(|| json!(memory));
    let mut reassigning = chain(moves_backup::back_up(&fleet, &memory.facts.rebalance));
    reassigning.extend(moves.actions);
    if let Some(record) = moves.then {
        memory.facts.rebalance = record;
        reassigning.push(Action::Remember(json!(memory)));
    }
    let pod_needs = labels.patches.into_iter().chain(permits.writes).chain(addresses.patches(&fleet));
    let children =
        input.leftover(&existing, owner).into_iter().chain(addresses::service_writes(&rendered, &live, &existing));
    let membership = roll.change_voters(&plan).into_iter().chain(departures.actions);
    let mut converge = Vec::from_iter(independent(children).chain(independent(membership)).chain(raising.ok()));
    let election = resuming.elections(&servers);
    converge.extend(independent(leadership::elect_overlooked(&servers)));
    converge.extend(departures.unregistrations.into_iter().chain(independent(growth.actions)));
    converge.extend(changes.chains.into_iter().chain(tls.reloads).chain(independent(upkeep.writes)));
    converge.extend(independent(moves.election).chain([reassigning]));
    // Leadership goes back before the next wave takes the present leaders down.
    effects.disrupt.splice(..0, independent(election));
    effects.merge(Effects {
        prepare,
        commit,
        recover: independent(pod_needs).chain(replacements.chains).collect(),
        converge,
        ..Effects::default()
    });

    Ok(Decision {
        booking: adoption.ledger.action(options),
        effects,
        observation: Some(Observation::new(servers.observed_at, &live)),
        status: KafkaClusterStatus { blockers, ..seen },
        problems: objection.problems,
        serving: canary.serving(),
        paused,
        forecast,
    })
}
