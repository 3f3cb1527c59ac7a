//! The reconcile of an `OperandOverride`. Each cluster applies overrides in its own reconcile, so this one only sums up
//! their statuses.

use quorate_api::{
    AppliedOverride, Notice, OperandOverrideStatus, OverrideProgress, OverrideState, Reached, StatusReason, TargetKind,
};
use serde_json::{Value, json};

use crate::conditions::{Phase, RESTART_DEFERRED, capped, condition, conditions, notice, refusal};
use crate::digest::digest;
use crate::effects::status_writer::StatusWriter;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::outcome::Outcome;
use crate::overrides::deferral::{Deferral, TargetRestarts};
use crate::overrides::rules::OverrideRule;
use crate::ports::kubernetes::{ApiError, Kind, decode, metadata_of};
use crate::reader::Reader;
use crate::text::counted;
use crate::world::World;

const MOST_LISTED: usize = 200;

pub async fn reconcile(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let Some((owner, resource)) = Owner::read(&world.reader, Kind::OperandOverride, namespace, name).await? else {
        return Ok(Outcome::Gone);
    };
    let generation = owner.generation;
    let previous = decode::<OperandOverrideStatus>(&resource["status"]).unwrap_or_default();
    let (phase, mut reached, warnings, deferral) = match OverrideRule::read(&resource, &options.namespace) {
        Ok(rule) => {
            let (reached, deferral) = reached(&world.reader, options, &rule).await?;
            let warnings = warnings(&rule, &reached);
            (phase(&reached), reached, warnings, deferral)
        }
        Err(problems) => (Phase::Stalled(refusal(&problems)), Vec::new(), Vec::new(), Deferral::NotDeferred),
    };
    reached.truncate(MOST_LISTED);
    let now = world.reader.clock.now();
    let deferred = match &phase {
        Phase::Reconciling(why) if deferral != Deferral::NotDeferred => Some(why.clone()),
        _ => None,
    };
    let shown = deferred.clone().filter(|_| deferral == Deferral::Ready).map_or_else(|| phase.clone(), Phase::Ready);
    let mut conditions = conditions(&shown, generation, &previous.conditions, now);
    conditions.extend(
        deferred.map(|why| condition(RESTART_DEFERRED, Some(true), why, generation, &previous.conditions, now)),
    );
    let status = json!(OperandOverrideStatus {
        observed_generation: generation,
        conditions,
        reached,
        warnings: capped(warnings)
    });
    StatusWriter::new(world, &owner, resource).store(&status).await?;
    Ok(if matches!(phase, Phase::Ready(_)) { Outcome::Settled } else { Outcome::Waiting(digest(&status)) })
}

/// The resources that it concerns, those in the worst state first.
async fn reached(io: &Reader, options: &Options, rule: &OverrideRule) -> Result<(Vec<Reached>, Deferral), ApiError> {
    let reach = |Concerned { target, namespace, name, is_targeted, entry, restarts, .. }| {
        let current = entry.filter(|entry| entry.version.as_ref() == is_targeted.then_some(&rule.effect.version));
        let progress = current.map_or_else(unseen, |entry| entry.progress);
        let deferral = restarts.deferral(&progress);
        (Reached { kind: target, namespace, name, progress }, deferral)
    };
    let concerned = concerned(io, options, rule).await?;
    let (mut reached, deferrals): (Vec<Reached>, Vec<Option<Deferral>>) = concerned.into_iter().map(reach).unzip();
    reached.sort_by(|a, b| (a.progress.state, &a.namespace, &a.name).cmp(&(b.progress.state, &b.namespace, &b.name)));
    Ok((reached, deferrals.into_iter().flatten().min().unwrap_or(Deferral::NotDeferred)))
}

/// A resource that an override targets, or that still has it.
pub struct Concerned {
    pub kind: Kind,
    target: TargetKind,
    pub namespace: String,
    pub name: String,
    is_targeted: bool,
    entry: Option<AppliedOverride>,
    restarts: TargetRestarts,
}

pub async fn concerned(io: &Reader, options: &Options, rule: &OverrideRule) -> Result<Vec<Concerned>, ApiError> {
    let effect = &rule.effect;
    let namespaces = if effect.fleet_wide { options.scopes() } else { vec![effect.namespace.clone()] };
    let mut concerned = Vec::new();
    for (namespace, (kind, target)) in namespaces
        .iter()
        .flat_map(|namespace| Kind::CLUSTERS.iter().map(move |kind| (namespace, *kind)))
        .collect::<Vec<_>>()
    {
        for cluster in none_without_crd(io.kubernetes.list(kind, namespace, "").await)? {
            let metadata = metadata_of(&cluster)?;
            let (namespace, name) = (metadata.namespace.unwrap_or_default(), metadata.name.unwrap_or_default());
            let labels = metadata.labels.unwrap_or_default();
            let entries = decode::<Vec<AppliedOverride>>(&cluster["status"]["overrides"]).unwrap_or_default();
            let entry =
                entries.into_iter().find(|entry| entry.namespace == effect.namespace && entry.name == effect.name);
            let is_targeted = rule.targets(kind, &namespace, &name, &labels);
            if metadata.deletion_timestamp.is_none() && (is_targeted || entry.is_some()) {
                let restarts = TargetRestarts::of(&cluster);
                concerned.push(Concerned { kind, target, namespace, name, is_targeted, entry, restarts });
            }
        }
    }
    Ok(concerned)
}

/// A list gets a 404 only if the kind has no CRD, as when the operator is upgraded before its CRDs are.
fn none_without_crd(listed: Result<Vec<Value>, ApiError>) -> Result<Vec<Value>, ApiError> {
    match listed {
        Err(ApiError::Refused { code: 404, .. }) => Ok(Vec::new()),
        listed => listed,
    }
}

fn unseen() -> OverrideProgress {
    OverrideProgress {
        state: OverrideState::Waiting,
        deferred: false,
        message: Some("it has not seen the override yet".into()),
        containers: Vec::new(),
        shadowed: Vec::new(),
    }
}

fn phase(reached: &[Reached]) -> Phase {
    let done = reached.iter().filter(|each| each.progress.state == OverrideState::InForce).count();
    let Some(worst) = reached.first().filter(|_| done < reached.len()) else {
        return Phase::Ready(notice(StatusReason::InForce, format!("in force on {}", counted(done, "resource"))));
    };
    let total = counted(reached.len(), "resource");
    let why = worst.progress.message.as_deref().unwrap_or("it is taking the change");
    let message = format!("in force on {done} of {total}; {}/{}: {why}", worst.namespace, worst.name);
    match worst.progress.state {
        OverrideState::Refused => Phase::Stalled(notice(StatusReason::Refused, message)),
        OverrideState::Failing => Phase::Stalled(notice(StatusReason::Failing, message)),
        OverrideState::Rolling => Phase::Reconciling(notice(StatusReason::Rolling, message)),
        OverrideState::Waiting | OverrideState::InForce => Phase::Reconciling(notice(StatusReason::Waiting, message)),
    }
}

fn warnings(rule: &OverrideRule, reached: &[Reached]) -> Vec<Notice> {
    if reached.is_empty() {
        return vec![notice(
            StatusReason::NothingTargeted,
            "spec.target matches no resource in the namespaces that this override covers",
        )];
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

#[test]
fn only_a_kind_without_a_crd_counts_as_having_no_resources() {
    for (code, expected) in [(404, Some(0)), (403, None), (500, None)] {
        let listed = none_without_crd(Err(ApiError::Refused { code, message: String::new() }));
        assert_eq!(listed.ok().map(|resources| resources.len()), expected, "{code}");
    }
}
