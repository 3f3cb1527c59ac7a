//! The pass over an `OperandOverride`. Resources take overrides in their own passes; this one only sums up what they say.

use quorate_api::{
    AppliedOverride, Notice, OperandOverrideStatus, OverrideProgress, OverrideState, Reached, StatusReason, TargetKind,
};
use serde_json::json;

use super::Rule;
use crate::act::Executor;
use crate::children::Labels;
use crate::conditions::{Standing, capped, conditions, notice, refusal};
use crate::digest::digest;
use crate::owner::Owner;
use crate::world::{ApiError, Kind, World, decode};
use crate::{Options, Outcome};

const MOST_LISTED: usize = 200;

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let Some((owner, resource)) = Owner::read(world, Kind::OperandOverride, namespace, name).await? else {
        return Ok(Outcome::Gone);
    };
    let generation = resource["metadata"]["generation"].as_i64().unwrap_or_default();
    let previous = decode::<OperandOverrideStatus>(&resource["status"]).unwrap_or_default();
    let (standing, mut reached, warnings) = match Rule::read(&resource, &options.namespace) {
        Ok(rule) => {
            let reached = reached(world, options, &rule).await?;
            let warnings = warnings(&rule, &reached);
            (standing(&reached), reached, warnings)
        }
        Err(problems) => (Standing::Stalled(refusal(&problems)), Vec::new(), Vec::new()),
    };
    reached.truncate(MOST_LISTED);
    let conditions = conditions(&standing, generation, &previous.conditions, world.clock.now());
    let status = json!(OperandOverrideStatus {
        observed_generation: generation,
        conditions,
        reached,
        warnings: capped(warnings)
    });
    Executor::new(world, &owner, resource).store_status(&status).await?;
    Ok(if matches!(standing, Standing::Ready(_)) { Outcome::Settled } else { Outcome::Waiting(digest(&status)) })
}

/// The worst first.
async fn reached(world: &World, options: &Options, rule: &Rule) -> Result<Vec<Reached>, ApiError> {
    let reach = |Concerned { target, namespace, name, is_targeted, entry, .. }| {
        let current = entry.filter(|entry| entry.version.as_ref() == is_targeted.then_some(&rule.effect.version));
        Reached { kind: target, namespace, name, progress: current.map_or_else(unseen, |entry| entry.progress) }
    };
    let mut reached: Vec<_> = concerned(world, options, rule).await?.into_iter().map(reach).collect();
    reached.sort_by(|a, b| (a.progress.state, &a.namespace, &a.name).cmp(&(b.progress.state, &b.namespace, &b.name)));
    Ok(reached)
}

/// A resource that an override targets, or that still has it.
pub(crate) struct Concerned {
    pub kind: Kind,
    target: TargetKind,
    pub namespace: String,
    pub name: String,
    is_targeted: bool,
    entry: Option<AppliedOverride>,
}

pub(crate) async fn concerned(world: &World, options: &Options, rule: &Rule) -> Result<Vec<Concerned>, ApiError> {
    let effect = &rule.effect;
    let namespaces = if effect.fleet_wide { options.scopes() } else { vec![effect.namespace.clone()] };
    let mut concerned = Vec::new();
    for (namespace, (kind, target)) in
        namespaces.iter().flat_map(|namespace| Kind::CLUSTERS.map(|kind| (namespace, kind))).collect::<Vec<_>>()
    {
        for cluster in world.kubernetes.list(kind, namespace, "").await? {
            let metadata = &cluster["metadata"];
            let (namespace, name): (String, String) = (decode(&metadata["namespace"])?, decode(&metadata["name"])?);
            let labels = decode::<Option<Labels>>(&metadata["labels"])?.unwrap_or_default();
            let entries = decode::<Vec<AppliedOverride>>(&cluster["status"]["overrides"]).unwrap_or_default();
            let entry =
                entries.into_iter().find(|entry| entry.namespace == effect.namespace && entry.name == effect.name);
            let is_targeted = rule.targets(kind, &namespace, &name, &labels);
            if metadata["deletionTimestamp"].is_null() && (is_targeted || entry.is_some()) {
                concerned.push(Concerned { kind, target, namespace, name, is_targeted, entry });
            }
        }
    }
    Ok(concerned)
}

fn unseen() -> OverrideProgress {
    OverrideProgress {
        state: OverrideState::Waiting,
        message: Some("it has not seen the override yet".into()),
        containers: Vec::new(),
        shadowed: Vec::new(),
    }
}

fn standing(reached: &[Reached]) -> Standing {
    let done = reached.iter().filter(|each| each.progress.state == OverrideState::InForce).count();
    let Some(worst) = reached.first().filter(|_| done < reached.len()) else {
        return Standing::Ready(notice(StatusReason::InForce, format!("in force on {done} resources")));
    };
    let why = worst.progress.message.as_deref().unwrap_or("it is taking the change");
    let message =
        format!("in force on {done} of {} resources; {}/{}: {why}", reached.len(), worst.namespace, worst.name);
    match worst.progress.state {
        OverrideState::Refused => Standing::Stalled(notice(StatusReason::Refused, message)),
        OverrideState::Failing => Standing::Stalled(notice(StatusReason::Failing, message)),
        OverrideState::Rolling => Standing::Reconciling(notice(StatusReason::Rolling, message)),
        OverrideState::Waiting | OverrideState::InForce => {
            Standing::Reconciling(notice(StatusReason::Waiting, message))
        }
    }
}

fn warnings(rule: &Rule, reached: &[Reached]) -> Vec<Notice> {
    if reached.is_empty() {
        return vec![notice(StatusReason::NothingTargeted, "no resource in reach matches spec.target")];
    }
    let all_have_said = reached.iter().all(|each| each.progress != unseen());
    let names = rule.effect.containers.iter().map(|container| &container.name);
    let unmatched =
        names.filter(|name| all_have_said && reached.iter().all(|each| !each.progress.containers.contains(name)));
    let unmatched = unmatched.map(|name| {
        notice(
            StatusReason::ContainerNotFound,
            format!("spec.containers[{name}]: no targeted pod has a container of this name"),
        )
    });
    let shadowed = reached.iter().flat_map(|each| {
        each.progress
            .shadowed
            .iter()
            .map(|what| notice(StatusReason::Shadowed, format!("on {}/{}, {what}", each.namespace, each.name)))
    });
    unmatched.chain(shadowed).collect()
}
