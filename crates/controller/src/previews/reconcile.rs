//! The reconcile of a `ChangePreview`. For each cluster concerned it runs the steps of a reconcile that write nothing.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use quorate_api::{ChangePreview, ChangePreviewStatus, Effect, Notice, StatusReason};
use serde_json::{Value, json};

use crate::conditions::{Phase, conditions, notice};
use crate::effects::direct::write_all;
use crate::effects::status_writer::StatusWriter;
use crate::kinds::registry::cluster_kind;
use crate::objects::owner::Owner;
use crate::options::{Options, Purpose};
use crate::outcome::Outcome;
use crate::overrides::reconcile::concerned;
use crate::overrides::rules::OverrideRule;
use crate::ports::kubernetes::{ApiError, Kind, Verb, Write, decode, metadata_of};
use crate::previews::applying::{self, Applied};
use crate::reader::Reader;
use crate::text::{counted, listed};
use crate::world::World;

/// The plugin deletes its preview. One that it leaves behind is deleted after this long.
const KEPT_FOR: SignedDuration = SignedDuration::from_mins(10);
const LARGEST_ANSWER: usize = 1 << 20;

/// A kind, a namespace and a name.
type Key = (Kind, String, String);

pub async fn reconcile(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let Some((owner, resource)) = Owner::read(&world.reader, Kind::ChangePreview, namespace, name).await? else {
        return Ok(Outcome::Gone);
    };
    let (created, now): (Timestamp, _) =
        (decode(&resource["metadata"]["creationTimestamp"])?, world.reader.clock.now());
    let preview: ChangePreview = decode(&resource)?;
    let generation = preview.metadata.generation.unwrap_or_default();

    if now.duration_since(created) > KEPT_FOR {
        let deletion = Write { kind: owner.kind, name: name.to_owned(), verb: Verb::Delete { uid: owner.uid.clone() } };
        // A failure is logged, and the next resync tries again.
        drop(write_all(world, &owner, [deletion]).await);
    } else if preview.status.is_none_or(|status| status.observed_generation != generation) {
        let stalled = |reason, why: &str| (Phase::Stalled(notice(reason, why)), Vec::new());
        let (phase, effects) = match answer(&world.reader, options, namespace, &preview.spec.resources).await {
            Ok(effects) if json!(effects).to_string().len() > LARGEST_ANSWER => {
                stalled(StatusReason::TooLarge, "the answer takes over 1 MiB: ask about fewer resources at once")
            }
            Ok(effects) => (
                Phase::Ready(notice(
                    StatusReason::Answered,
                    format!("previewed {}", counted(effects.len(), "resource")),
                )),
                effects,
            ),
            // Such as for a namespace that is not watched. Another try would not help.
            Err(ApiError::Refused { code: 400 | 403 | 404, message }) => stalled(StatusReason::Failed, &message),
            Err(error) => return Err(error),
        };
        let conditions = conditions(&phase, generation, &[], now);
        let status = ChangePreviewStatus { observed_generation: generation, conditions, effects };
        StatusWriter::new(world, &owner, resource).store(&json!(status)).await?;
    }
    Ok(Outcome::Settled)
}

async fn answer(io: &Reader, options: &Options, namespace: &str, asked: &[Value]) -> Result<Vec<Effect>, ApiError> {
    let (mut effects, mut overrides, mut clusters) = (Vec::new(), Vec::new(), BTreeMap::<Key, Applied>::new());
    for manifest in asked {
        let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (kind, name) = (text("/kind"), text("/metadata/name"));
        let named = Effect { kind, namespace: namespace.to_owned(), name, ..Effect::default() };
        let tried = match kind_of(manifest, &named) {
            Ok(kind) => applying::apply(io, (kind, namespace, &named.name), manifest).await?.map(|it| (kind, it)),
            Err(refusal) => Err(refusal),
        };
        match tried {
            Err(refusal) => effects.push(Effect { refusals: vec![refusal], ..named }),
            Ok((Kind::OperandOverride, applied)) => overrides.push((named, applied)),
            Ok((kind, applied)) => drop(clusters.insert((kind, named.namespace, named.name), applied)),
        }
    }

    let mut valid = Vec::new();
    for (named, Applied { before, after }) in overrides {
        let named = Effect { is_new: before.is_none(), ..named };
        let rule = match OverrideRule::read(&after, &options.namespace) {
            Ok(rule) => rule,
            Err(problems) => {
                effects.push(Effect {
                    refusals: problems.iter().map(|it| notice(StatusReason::Refused, it)).collect(),
                    ..named
                });
                continue;
            }
        };
        let reached = concerned(io, options, &rule).await?;
        effects
            .push(Effect { live: vec![format!("it reaches {} of the resources that exist", reached.len())], ..named });
        for key in reached.into_iter().map(|it| (it.kind, it.namespace, it.name)) {
            if !clusters.contains_key(&key)
                && let Some(live) = io.kubernetes.get(key.0, &key.1, &key.2).await?
            {
                clusters.insert(key, Applied { before: Some(live.clone()), after: live });
            }
        }
        valid.push(after);
    }

    let options = &Options { purpose: Purpose::Preview(valid), ..options.clone() };
    for ((kind, namespace, name), applied) in clusters {
        let Some((_, target)) = Kind::CLUSTERS.iter().find(|(known, _)| *known == kind) else { continue };
        let owner = Owner::new(kind, &namespace, &name, &metadata_of(&applied.after)?.uid.unwrap_or_default());
        let effect =
            cluster_kind(*target).preview(io, options, &owner, applied.before.as_ref(), &applied.after).await?;
        effects.push(Effect { kind: kind.to_string(), namespace, name, is_new: applied.before.is_none(), ..effect });
    }
    Ok(effects)
}

/// RBAC grants previews by namespace, so a preview must not look into another.
fn kind_of(manifest: &Value, named: &Effect) -> Result<Kind, Notice> {
    let refuse = |why: String| Err(notice(StatusReason::Refused, why));
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "-.".contains(letter);
    let given = manifest["metadata"]["namespace"].as_str().filter(|given| !given.is_empty());
    let mut kinds = Kind::CLUSTERS.iter().map(|(kind, _)| *kind).chain([Kind::OperandOverride]);
    let known = listed(kinds.clone()).unwrap_or_default();
    match kinds.find(|kind| kind.to_string() == named.kind) {
        None => refuse(format!("kind: give one of {known}")),
        _ if given.is_some_and(|given| given != named.namespace) => {
            refuse(format!("metadata.namespace: a preview in {} is about that namespace alone", named.namespace))
        }
        _ if !named.name.starts_with(char::is_alphanumeric) || !named.name.chars().all(is_plain) => {
            refuse("metadata.name: give one, of lower-case letters, digits, hyphens and dots".into())
        }
        Some(kind) => Ok(kind),
    }
}
