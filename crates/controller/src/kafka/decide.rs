//! Render, observe and plan: the part of a pass that changes nothing.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use quorate_api::{KafkaCluster, KafkaClusterSpec, KafkaClusterStatus, Problem, keys};
use quorate_planner::kafka::{Replica, VoterChange};
use quorate_planner::{Blocker, NodeId, Plan, Policy, Reason};
use serde_json::json;
use uuid::Uuid;

use super::admission::{self, Admission};
use super::in_force::{InForce, Objection};
use super::live_config::{self, LiveChanges};

use super::observe::Servers;
use super::render::{Intent, Rendered};
use super::{accepted, certificates, identity, status};
use crate::Options;
use crate::act::{Action, Event};
use crate::children::{Existing, Owner};
use crate::conditions::notice;
use crate::nodeset::node_labels;
use crate::nodeset::roll::{Findings, Fleet, Live};
use crate::world::{ApiError, KafkaChange, World, Write};

const RESIZE_SETTLES_IN: SignedDuration = SignedDuration::from_secs(4);

pub(super) struct Decision {
    pub actions: Vec<Action>,
    /// What was seen. The conditions come after acting.
    pub status: KafkaClusterStatus,
    /// Why the spec is refused.
    pub problems: Vec<Problem>,
    pub paused: bool,
}

impl Decision {
    /// For when there is no spec to go on with.
    pub fn refusing(problems: Vec<Problem>, previous: &KafkaClusterStatus) -> Self {
        Self {
            actions: Vec::new(),
            status: KafkaClusterStatus { blockers: Vec::new(), ..previous.clone() },
            problems,
            paused: false,
        }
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
    let certificates = match identity::recall(&mut memory, &live)
        .and_then(|()| certificates::ensure(world, owner, &existing, !live.pods.is_empty()))
    {
        Ok(certificates) => certificates,
        Err(problem) => return Ok(Decision::refusing(vec![problem], &previous)),
    };

    let accepted = accepted::read(&existing, owner);
    let paused = cluster.spec.paused;
    let admission = Admission {
        world,
        options,
        owner,
        live: &live,
        status: &memory,
        salt: &certificates.salt,
        accepted: accepted.as_ref(),
        paused,
    };
    let spec = KafkaClusterSpec { paused: false, ..cluster.spec.clone() };
    let intent = Intent { spec, node_labels: node_labels::requested(cluster.annotations()) };
    let (in_force, Objection { problems, unvalidated }) =
        admission.choose(intent, &certificates.operator, &mut existing).await?;
    let Some(InForce { input, rendered, mut records, servers, changed }) = in_force else {
        let mut decision = Decision::refusing(problems, &previous);
        decision.status.blockers.extend(unvalidated);
        return Ok(decision);
    };

    let fleet = Fleet::new(rendered.pools.iter().map(|pool| &pool.set).collect(), &live);
    let labels = node_labels::copy(&*world.kubernetes, &rendered.node_labels, fleet.pods().collect()).await;
    identity::found(&mut memory, &fleet, &servers, rendered.version.release());
    let permits = identity::permits(&memory, &fleet, &servers.kafka);
    let changes = live_config::converge(&rendered, &mut records, &servers);

    let now = world.clock.now();
    if changes.resizes_handlers {
        memory.roll.last_resize = Some(Time(now));
    }
    let resizing =
        memory.roll.last_resize.as_ref().is_some_and(|at| now.duration_since(at.0).abs() < RESIZE_SETTLES_IN);
    let holds = [
        (!problems.is_empty()).then_some(Blocker::SpecRefused),
        cluster.spec.restarts.as_ref().is_some_and(|restarts| restarts.hold).then_some(Blocker::Held),
        (!labels.blockers.is_empty()).then_some(Blocker::NodeLabelsMissing),
        unvalidated.as_ref().map(|_| Blocker::NotObserved {
            what: "whether the spec is valid".into(),
            cause: "no broker has said".into(),
        }),
        changes
            .minimum_changes
            .then(|| Blocker::NotObserved { what: "min.insync.replicas".into(), cause: "it is being changed".into() }),
        resizing.then(|| Blocker::NotObserved { what: "num.io.threads".into(), cause: "it is being changed".into() }),
    ];
    let findings = findings(&rendered, &fleet, &servers, &changes);
    let zones = findings.iter().filter_map(|(id, findings)| Some((*id, findings.zone.clone()?))).collect();
    fleet.take_token(&mut memory.roll, cluster.annotations().get(keys::RESTART));
    let plan = fleet.plan(
        policy(&rendered, holds.into_iter().flatten().next()),
        &servers.kafka,
        findings,
        &mut memory.roll,
        now,
    );

    let live_configs = rendered.pools.iter().zip(&records).map(|(pool, record)| record.config_map(&rendered, pool));
    let children = admission::plain_children(&input, &rendered, &live)
        .into_iter()
        .chain(live_configs)
        .filter_map(|child| existing.apply(&child));
    let mut actions: Vec<Action> = certificates.writes.iter().cloned().chain(children).map(Action::Ensure).collect();
    if !changed.is_empty() {
        actions.push(Action::Publish(Event::normal(
            "LiveChange",
            format!("Applying with no restart: {}", Vec::from_iter(changed).join(", ")),
        )));
    }
    // Before the record forgets who has just come back.
    actions.extend(give_leadership_back(&plan, &servers));
    if memory != previous {
        actions.push(Action::Remember(json!(memory)));
    }
    actions.extend(fleet.actions(&plan, &existing));
    actions.extend(
        labels
            .patches
            .into_iter()
            .chain(permits.writes)
            .chain(input.leftover(&existing, owner))
            .map(|write: Write| Action::Attempt(write, Vec::new())),
    );
    actions.extend(seat_voter(&plan, &fleet, &servers));
    actions.extend(changes.actions);

    let planned = plan.blockers.iter().map(|blocker| notice(blocker.reason(), blocker));
    let blockers = labels
        .blockers
        .into_iter()
        .chain(permits.blockers)
        .chain(unvalidated)
        .chain(planned)
        .chain(changes.blockers)
        .collect();
    let status = KafkaClusterStatus { blockers, ..status::seen(owner, &rendered, &fleet, &servers, &plan, zones) };
    Ok(Decision { actions, status, problems, paused })
}

fn policy(rendered: &Rendered, hold: Option<Blocker>) -> Policy {
    let spec = &rendered.intent.spec;
    let restarts = spec.restarts.clone().unwrap_or_default();
    let by_default = if spec.zone_awareness.is_some() { usize::MAX } else { 1 };
    let max_parallel = restarts.max_parallel.and_then(|most| most.try_into().ok()).unwrap_or(by_default);
    Policy { max_parallel, soak: restarts.soak_duration().unwrap_or_default(), hold }
}

fn findings(
    rendered: &Rendered,
    fleet: &Fleet<'_>,
    servers: &Servers,
    changes: &LiveChanges,
) -> BTreeMap<NodeId, Findings> {
    let zone_label = rendered.intent.spec.zone_awareness.as_ref().map(|zones| &zones.node_label);
    let findings = fleet.nodes.values().map(|node| {
        // A broker keeps its first zone wherever its pod lands, so Kafka's word counts.
        let zone = zone_label.and_then(|label| {
            servers.racks.get(&node.id).cloned().or_else(|| node_labels::copied(node.pod?).remove(label))
        });
        let requests =
            changes.needs_restart.get(&node.id).into_iter().flatten().cloned().map(Reason::Setting).collect();
        (node.id, Findings { zone, requests })
    });
    findings.collect()
}

fn give_leadership_back(plan: &Plan, servers: &Servers) -> Option<Action> {
    let placement = servers.kafka.placement.as_ref().ok()?;
    let partitions: Vec<_> = plan.returned.iter().flat_map(|node| placement.owed_to(*node)).collect();
    let leader = servers.leader.clone().filter(|_| !partitions.is_empty())?;
    Some(Action::Kafka(leader, KafkaChange::ElectPreferredLeaders(partitions)))
}

/// A founder that was too slow, like a controller that lost its disk, joins as an observer.
fn seat_voter(plan: &Plan, fleet: &Fleet<'_>, servers: &Servers) -> Option<Action> {
    let change = match servers.kafka.voter_change(&plan.down)? {
        VoterChange::Remove(Replica { id, directory, .. }) => {
            KafkaChange::RemoveVoter { id, directory: Uuid::from_u128(directory) }
        }
        VoterChange::Add(Replica { id, directory, .. }) => KafkaChange::AddVoter {
            id,
            directory: Uuid::from_u128(directory),
            host: fleet.nodes.get(&id)?.set.host(id),
        },
    };
    Some(Action::Kafka(servers.leader.clone()?, change))
}
