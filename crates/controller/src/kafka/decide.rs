//! Render, observe and plan: the part of a pass that changes nothing.

use kube::ResourceExt;
use quorate_api::{KafkaCluster, KafkaClusterSpec, KafkaClusterStatus, Notice, Problem, keys};
use quorate_planner::Blocker;
use serde_json::json;

use super::admission::{self, Admission};
use super::certificates::{self, Authority, Holder};
use super::in_force::{InForce, Objection};
use super::render::Intent;
use super::restarts::{self, Roll};
use super::{accepted, canary, companions, identity, live_config, status};
use crate::Options;
use crate::act::{Action, Event};
use crate::children::Existing;
use crate::conditions::notice;
use crate::nodeset::live::Live;
use crate::nodeset::node_labels;
use crate::nodeset::roll::Fleet;
use crate::overrides::adoption::{self, Adoption, Willing};
use crate::overrides::ledger::{Faring, Progress};
use crate::overrides::references;
use crate::owner::Owner;
use crate::world::{ApiError, World};

pub(super) struct Decision {
    /// Comes first, since a slot is booked before anything is done in it. It goes ahead under a pause too.
    pub booking: Option<Action>,
    pub actions: Vec<Action>,
    /// What was seen. The conditions come after acting.
    pub status: KafkaClusterStatus,
    /// Why the spec is refused.
    pub problems: Vec<Problem>,
    /// What the canary says, if there is one.
    pub serving: Option<(Option<bool>, Notice)>,
    pub paused: bool,
}

impl Decision {
    /// For when there is no spec to go on with.
    pub fn refusing(objection: Objection, previous: &KafkaClusterStatus) -> Self {
        let status = KafkaClusterStatus { blockers: objection.unvalidated.into_iter().collect(), ..previous.clone() };
        Self { booking: None, actions: Vec::new(), status, problems: objection.problems, serving: None, paused: false }
    }
}

pub(super) async fn decide(
    world: &World,
    options: &Options,
    owner: &Owner,
    cluster: &KafkaCluster,
) -> Result<Decision, ApiError> {
    let previous = cluster.status.clone().unwrap_or_default();
    let mut existing = Existing::new(world, owner);
    let live = Live::read(&mut existing).await?;
    existing.look_up([certificates::secret_names(owner), vec![accepted::secret_name(owner)]].concat()).await?;

    let mut memory = previous.clone();
    let opened = identity::recall(&mut memory, &live).and_then(|()| {
        let authority = Authority::open(world, owner, &existing, !live.pods.is_empty())?;
        Ok((
            authority.certificate(world, &existing, Holder::Node)?,
            authority.certificate(world, &existing, Holder::Operator)?,
            authority,
        ))
    });
    let (node_certificate, operator_certificate, authority) = match opened {
        Ok(opened) => opened,
        Err(problem) => return Ok(Decision::refusing(Objection::refusal(vec![problem]), &previous)),
    };

    let accepted = accepted::read(&existing, owner);
    let earlier_overrides = accepted.as_ref().map(|accepted| &accepted.intent.overrides);
    let held = cluster.spec.restarts.as_ref().is_some_and(|restarts| restarts.hold);
    let willing = match (cluster.spec.paused, held) {
        (true, _) => Willing::Nothing,
        (false, true) => Willing::NoRestartsInASlot,
        (false, false) => Willing::Anything,
    };
    let mut adoption = Adoption::read(world, options, owner, cluster.labels(), earlier_overrides, willing).await?;
    let (paused, salt, credentials) = (cluster.spec.paused, authority.salt(), operator_certificate.credentials());
    let admission = Admission {
        world,
        options,
        owner,
        live: &live,
        status: &memory,
        salt: &salt,
        credentials,
        accepted: accepted.as_ref(),
        paused,
    };
    let intent = Intent {
        spec: KafkaClusterSpec { paused: false, ..cluster.spec.clone() },
        node_labels: node_labels::requested(cluster.annotations()),
        overrides: adoption.taken.clone(),
    };
    let (in_force, objection) = admission.choose(intent, &mut adoption, &mut existing).await?;
    let Some(InForce { input, rendered, mut records, servers, changed }) = in_force else {
        return Ok(Decision::refusing(objection, &previous));
    };

    let shapes = rendered.shapes();
    let missing = references::missing(&shapes[..rendered.pools.len()], &mut existing).await?;
    existing.look_up(companions::secret_names(&rendered, &existing)).await?;
    let fleet = Fleet::new(rendered.pools.iter().map(|pool| &pool.set).collect(), &live);
    let labels = node_labels::copy(&*world.kubernetes, &rendered.node_labels, fleet.pods().collect()).await;
    let canary = canary::ask(world, &rendered).await;

    identity::found(&mut memory, &fleet, &servers, rendered.version.release());
    let permits = identity::permits(&memory, &fleet, &servers.kafka);
    let changes = live_config::converge(&rendered, &mut records, &servers);
    let upkeep = companions::keep_up(world, &rendered, &authority, &live, &existing);
    let holds = [
        (!objection.problems.is_empty() || objection.unvalidated.is_some()).then_some(Blocker::SpecRefused),
        held.then_some(Blocker::Held),
        (!labels.blockers.is_empty()).then_some(Blocker::NodeLabelsMissing),
        missing.first().map(|what| Blocker::ReferenceMissing { what: what.clone() }),
    ];
    fleet.take_token(&mut memory.roll, cluster.annotations().get(keys::RESTART));
    let roll = Roll { rendered: &rendered, fleet: &fleet, servers: &servers, changes: &changes, canary: &canary };
    let restarts::Planned { plan, zones, is_over } =
        roll.plan(holds.into_iter().flatten().next(), &mut memory.roll, world.clock.now());

    let mut blockers = [labels.blockers, permits.blockers, Vec::from_iter(objection.unvalidated)].concat();
    blockers.extend(plan.blockers.iter().map(|blocker| notice(blocker.reason(), blocker)));
    let is_stored = accepted.as_ref() == Some(&input);
    let progress = |blockers: &[Notice], is_done: bool| match blockers.iter().any(status::is_failure) {
        true => Progress::Failing,
        false if is_done && is_stored && upkeep.blockers.is_empty() => Progress::Back,
        false => Progress::Rolling,
    };
    blockers.extend(changes.blockers.iter().chain(&upkeep.blockers).cloned());
    let faring = Faring { whole: progress(&blockers, is_over), companions: progress(&upkeep.blockers, true) };
    let mut seen = status::seen(&rendered, &fleet, &servers, &plan, zones);
    seen.overrides = adoption.report(&input.intent.overrides, faring, &shapes, &previous.overrides);
    seen.warnings.extend(adoption::refusals(&seen.overrides));

    let mut actions = Vec::new();
    let secrets = [
        authority.child(&rendered.owner),
        node_certificate.child(&rendered.owner),
        operator_certificate.child(&rendered.owner),
    ];
    let live_configs = rendered.pools.iter().zip(&records).map(|(pool, record)| record.config_map(&rendered, pool));
    let children = secrets.into_iter().chain(admission::plain_children(&input, &rendered, &live)).chain(live_configs);
    actions.extend(children.filter_map(|child| existing.apply(&child)).map(Action::Ensure));
    if !changed.is_empty() {
        let note = format!("Applying with no restart: {}", Vec::from_iter(changed).join(", "));
        actions.push(Action::Publish(Event::normal("LiveChange", note)));
    }
    // Before the record forgets who has just come back.
    actions.extend(roll.give_leadership_back(&plan));
    actions.extend((memory != previous).then(|| Action::Remember(json!(memory))));
    actions.extend(fleet.actions(&plan, &existing));
    let patches = labels.patches.into_iter().chain(permits.writes).chain(input.leftover(&existing, owner));
    actions.extend(patches.map(|write| Action::Attempt(write, Vec::new())));
    actions.extend(roll.seat_voter(&plan));
    actions.extend(changes.actions.into_iter().chain(upkeep.actions));

    Ok(Decision {
        booking: adoption.ledger.action(options),
        actions,
        status: KafkaClusterStatus { blockers, ..seen },
        problems: objection.problems,
        serving: canary.serving(),
        paused,
    })
}
