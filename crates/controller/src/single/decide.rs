//! Render, observe and plan: the part of a pass that changes nothing.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_api::{Status, StatusReason, keys};
use quorate_node_spec::LiveSpec;
use quorate_planner::{Blocker, NodeId};
use serde::Deserialize;
use serde_json::json;

use super::in_force::{Admission, Rendered};
use super::{Scene, System};
use crate::Options;
use crate::act::Observation;
use crate::admission::{Context, Input, Intent, Judge};
use crate::children::{Child, Existing};
use crate::conditions::{notice, notice_of};
use crate::effects::{Effects, chain, independent};
use crate::nodeset::live::{Live, numbered};
use crate::nodeset::roll::{self, Findings, Fleet};
use crate::nodeset::{NodeSet, claims, node_labels};
use crate::overrides::adoption::{self, Adoption, Willing};
use crate::overrides::ledger::Faring;
use crate::overrides::references;
use crate::owner::Owner;
use crate::pass::{Decision, hold_while_refused};
use crate::report::progress;
use crate::world::{ApiError, World};

#[derive(Deserialize)]
pub(crate) struct Resource<S> {
    metadata: ObjectMeta,
    spec: S,
}

pub(crate) async fn decide<S: System>(
    world: &World,
    options: &Options,
    owner: Owner,
    Resource { metadata, mut spec }: Resource<S::Spec>,
    previous: Status<S::Role, S::Facts>,
) -> Result<Decision<S::Role, S::Facts>, ApiError> {
    let (labels, annotations) = (metadata.labels.unwrap_or_default(), metadata.annotations.unwrap_or_default());
    let mut existing = Existing::new(world, &owner);
    let live = Live::read(&mut existing).await?;

    if let Some(problem) = claims::going_with_predecessor(&live, &owner) {
        return Ok(Decision::stopped_by(problem, &previous));
    }

    let mut accepted = Input::<S::Spec>::read(&existing, &owner, |_| false);
    if let Some(accepted) = &mut accepted {
        S::set_spec_mut(&mut accepted.intent.spec).storage.retain_like(&S::set_spec(&spec).storage);
    }
    let paused = std::mem::take(&mut S::set_spec_mut(&mut spec).paused);
    let own_restarts = S::set_spec(&spec).restarts.clone();
    let earlier_overrides = accepted.as_ref().map(|accepted| &accepted.intent.overrides);
    let willing = Willing::new(paused, own_restarts.as_ref(), world.clock.now());
    let mut adoption = Adoption::read(world, options, &owner, &labels, earlier_overrides, &previous, willing).await?;
    let intent = Intent { spec, node_labels: node_labels::requested(&annotations), overrides: adoption.taken.clone() };
    let context = Context { world, options, owner: &owner, live: &live, accepted: accepted.as_ref(), paused };
    let admission = Admission::<S> { context, memory: &previous.facts };
    let (in_force, objection) = admission
        .choose(Ok(Input { intent, secrets: [].into(), former_pools: Vec::new() }), &mut adoption, &mut existing)
        .await?;
    let Some((input, Rendered { mut set, children, node_labels: copied_labels, warnings, .. })) = in_force else {
        return Ok(Decision::refusing(objection, &previous));
    };
    let (spec, shapes) = (&input.intent.spec, [set.shape()]);
    let missing = references::missing(&shapes, &mut existing).await?;

    let (wanted, mut memory) = (set.ids.clone(), previous.clone());
    set.ids.end = wanted.end.max(running_end(&set, &live));
    let fleet = Fleet::new(vec![&set], &live, &existing);
    let down = fleet.down(&previous.roll);
    let scene = Scene {
        world,
        options,
        spec,
        accepted: accepted.as_ref().map(|accepted| &accepted.intent.spec),
        annotations: (!paused).then_some(&annotations),
        set: &set,
        live: &live,
        fleet: &fleet,
        wanted: wanted.clone().collect(),
        down,
    };
    let mut examined = match S::examine(&scene, &mut memory.facts, &mut existing).await? {
        Ok(examined) => examined,
        Err(problem) => return Ok(Decision::stopped_by(problem, &previous)),
    };
    set.labels.extend(examined.pod_labels);
    let members_end = set.ids.end;
    set.ids.end = wanted.end.max(examined.needed.last().map_or(0, |id| id + 1));

    let mut fleet = Fleet::new(vec![&set], &live, &existing);
    (fleet.is_complete, fleet.forecasts) = (examined.is_complete, options.purpose.is_preview());
    let copies = node_labels::copy(&*world.kubernetes, &copied_labels, fleet.pods().collect()).await;
    let live_spec = LiveSpec { node_labels: input.intent.node_labels.iter().cloned().collect(), ..examined.live };
    let keep_up = |children: Vec<Child>| chain(children.iter().filter_map(|child| existing.keep_up(child)));
    let mut prepare = vec![keep_up(examined.children), keep_up(input.children(&set.owner))];
    prepare.extend(
        children.into_iter().chain([set.live_config(&live_spec, Vec::new())]).map(|child| keep_up(vec![child])),
    );
    let refused = hold_while_refused(&prepare, &previous.blockers).filter(|_| !fleet.forecasts);
    let hold = Blocker::firmest([
        objection.hold(own_restarts.as_ref(), &copies, &missing),
        refused,
        examined.hold,
        fleet.awaited_host(),
    ]);
    let resizes = fleet.resizes(world, &existing, paused).await;
    let findings = fleet.nodes.values().map(|node| {
        (node.id, Findings { zone: node.zone(), requests: examined.requests.remove(&node.id).unwrap_or_default() })
    });
    fleet.take_token(&mut memory.roll, annotations.get(keys::RESTART));
    let policy = roll::policy(world, S::set_spec(spec).restarts.as_ref(), hold);
    let (plan, forecast) = fleet.plan(world, policy, &*examined.safety, findings.collect(), &resizes, &mut memory.roll);
    let stopping = (set.ids.end..members_end).filter_map(|id| live.claims.get(&set.claim_name(id)));
    let retirements = stopping.filter_map(|claim| claims::retire(claim, true)).collect();
    let (mut effects, awaited) = fleet.effects(&plan, resizes, retirements, &existing);

    let mut blockers =
        [Vec::from_iter(fleet.awaited_host().as_ref().map(notice_of)), copies.blockers, examined.blockers].concat();
    for blocker in plan.blockers.iter().map(notice_of) {
        if !blockers.contains(&blocker) {
            blockers.push(blocker);
        }
    }
    let leaving = live.pods.keys().filter(|name| fleet.nodes.keys().all(|id| **name != set.pod_name(*id)));
    blockers.extend(
        leaving.map(|name| {
            notice(StatusReason::PodTerminating, format!("pod {name} is no longer wanted, and shuts down"))
        }),
    );
    blockers.extend(awaited);
    let is_stored = accepted.as_ref() == Some(&input);
    let is_over = plan.is_over();
    let faring = Faring { whole: progress(&blockers, is_stored && is_over), companions: progress(&[], is_stored) };
    let overrides = adoption.report(&input.intent.overrides, faring, &shapes, &previous.overrides);
    let mut nodes: Vec<_> = fleet.nodes.values().map(|node| node.status(&plan, node.zone())).collect();
    for node in &mut nodes {
        node.leaving = !wanted.contains(&node.id);
        (examined.describe)(node);
    }
    let warnings = warnings
        .into_iter()
        .chain(examined.warnings)
        .chain(fleet.shared_hosts())
        .chain(adoption::refusals(&overrides))
        .collect();

    effects.merge(Effects {
        prepare,
        commit: (memory != previous).then(|| json!(memory)),
        recover: independent(copies.patches).collect(),
        ..Effects::default()
    });
    effects.merge(examined.effects);

    let status = Status { nodes, blockers, warnings, overrides, facts: examined.facts, ..Default::default() };
    Ok(Decision {
        booking: adoption.ledger.action(options),
        effects,
        observation: Some(Observation::new(examined.observed_at, &live)),
        status,
        problems: objection.problems,
        serving: None,
        paused,
        forecast,
    })
}

/// One more than the highest id that runs. A StatefulSet that is being made anew leaves only its pods to tell.
fn running_end(set: &NodeSet, live: &Live) -> NodeId {
    let staying = numbered(&live.pods, &set.name()).filter(|(_, pod)| pod.metadata.deletion_timestamp.is_none());
    live.running_end(&set.name()).or_else(|| staying.map(|(id, _)| id.saturating_add(1)).max()).unwrap_or_default()
}
