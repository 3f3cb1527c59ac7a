//! The pass over a `ChangePreview`. For each resource that it concerns, it runs a pass that stops before acting.

mod applying;
mod effect;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use quorate_api::{ChangePreview, ChangePreviewStatus, Effect, ForeseenRestart, Notice, Status, StatusReason, keys};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::applying::Applied;
use crate::act::{Action, Executor};
use crate::app::StatefulApp;
use crate::conditions::{Standing, conditions, notice};
use crate::overrides::Rule;
use crate::overrides::status::concerned;
use crate::owner::Owner;
use crate::pass::{Decision, Facts, Stored};
use crate::single::decide::decide;
use crate::tls::TAKES_NEW_CA;
use crate::world::{ApiError, Kind, Verb, World, Write, decode, decode_resource};
use crate::{Options, Outcome, Purpose, kafka, zookeeper};

/// For one whose asker did not stay to delete it.
const KEPT_FOR: SignedDuration = SignedDuration::from_mins(10);
const LARGEST_ANSWER: usize = 1 << 20;
const KINDS: [Kind; 4] = [Kind::KafkaCluster, Kind::ZooKeeperEnsemble, Kind::StatefulApp, Kind::OperandOverride];

/// A kind, a namespace and a name.
type Key = (Kind, String, String);

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    let Some((owner, resource)) = Owner::read(world, Kind::ChangePreview, namespace, name).await? else {
        return Ok(Outcome::Gone);
    };
    let (created, now): (Timestamp, _) = (decode(&resource["metadata"]["creationTimestamp"])?, world.clock.now());
    let preview: ChangePreview = decode(&resource)?;
    let generation = preview.metadata.generation.unwrap_or_default();
    let mut executor = Executor::new(world, &owner, resource);
    if now.duration_since(created) > KEPT_FOR {
        let deletion = Write { kind: owner.kind, name: name.to_owned(), verb: Verb::Delete { uid: owner.uid.clone() } };
        executor.run(&[Action::Write(deletion)]).await?;
    } else if preview.status.is_none_or(|status| status.observed_generation != generation) {
        let stalled = |reason, why: &str| (Standing::Stalled(notice(reason, why)), Vec::new());
        let (standing, effects) = match answer(world, options, namespace, &preview.spec.resources).await {
            Ok(effects) if json!(effects).to_string().len() > LARGEST_ANSWER => {
                stalled(StatusReason::TooLarge, "the answer takes over 1 MiB: ask about fewer resources at once")
            }
            Ok(effects) => (
                Standing::Ready(notice(StatusReason::Answered, format!("{} resources are concerned", effects.len()))),
                effects,
            ),
            // Such as for a namespace that is not watched. Another try would not help.
            Err(ApiError::Refused { code: 400 | 403 | 404, message }) => stalled(StatusReason::Failed, &message),
            Err(error) => return Err(error),
        };
        let conditions = conditions(&standing, generation, &[], now);
        let status = ChangePreviewStatus { observed_generation: generation, conditions, effects };
        executor.store_status(&json!(status)).await?;
    }
    Ok(Outcome::Settled)
}

async fn answer(world: &World, options: &Options, namespace: &str, asked: &[Value]) -> Result<Vec<Effect>, ApiError> {
    let (mut effects, mut overrides, mut clusters) = (Vec::new(), Vec::new(), BTreeMap::<Key, Applied>::new());
    for manifest in asked {
        let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (kind, name) = (text("/kind"), text("/metadata/name"));
        let named = Effect { kind, namespace: namespace.to_owned(), name, ..Effect::default() };
        let tried = match kind_of(manifest, &named) {
            Ok(kind) => applying::apply(world, (kind, namespace, &named.name), manifest).await?.map(|it| (kind, it)),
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
        let rule = match Rule::read(&after, &options.namespace) {
            Ok(rule) => rule,
            Err(problems) => {
                effects.push(Effect {
                    refusals: problems.iter().map(|it| notice(StatusReason::Refused, it)).collect(),
                    ..named
                });
                continue;
            }
        };
        let reached = concerned(world, options, &rule).await?;
        effects
            .push(Effect { live: vec![format!("it reaches {} of the resources that exist", reached.len())], ..named });
        for key in reached.into_iter().map(|it| (it.kind, it.namespace, it.name)) {
            if !clusters.contains_key(&key)
                && let Some(live) = world.kubernetes.get(key.0, &key.1, &key.2).await?
            {
                clusters.insert(key, Applied { before: Some(live.clone()), after: live });
            }
        }
        valid.push(after);
    }

    let options = &Options { purpose: Purpose::Preview(valid), ..options.clone() };
    let world = &World { metrics: Arc::default(), ..world.clone() };
    for ((kind, namespace, name), applied) in clusters {
        let owner = Owner::new(kind, &namespace, &name, applied.after["metadata"]["uid"].as_str().unwrap_or_default());
        let effect = match kind {
            Kind::KafkaCluster => {
                foresee(&applied, |spec, status| kafka::decide::decide(world, options, owner, spec, status)).await?
            }
            Kind::ZooKeeperEnsemble => {
                foresee(&applied, |spec, status| decide::<zookeeper::ZooKeeper>(world, options, owner, spec, status))
                    .await?
            }
            _ => foresee(&applied, |spec, status| decide::<StatefulApp>(world, options, owner, spec, status)).await?,
        };
        effects.push(Effect { kind: kind.to_string(), namespace, name, is_new: applied.before.is_none(), ..effect });
    }
    Ok(effects)
}

/// The right to ask is given by namespace, so a preview must not look into another.
fn kind_of(manifest: &Value, named: &Effect) -> Result<Kind, Notice> {
    let refuse = |why: String| Err(notice(StatusReason::Refused, why));
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "-.".contains(letter);
    let given = manifest["metadata"]["namespace"].as_str().filter(|given| !given.is_empty());
    match KINDS.into_iter().find(|kind| kind.to_string() == named.kind) {
        None => refuse(format!("kind: give one of {KINDS:?}")),
        _ if given.is_some_and(|given| given != named.namespace) => {
            refuse(format!("metadata.namespace: a preview in {} is about that namespace alone", named.namespace))
        }
        _ if !named.name.starts_with(char::is_alphanumeric) || !named.name.chars().all(is_plain) => {
            refuse("metadata.name: give one, of lower-case letters, digits, hyphens and dots".into())
        }
        Some(kind) => Ok(kind),
    }
}

async fn foresee<K: DeserializeOwned, R: Stored, F: Facts, D>(
    Applied { before, after }: &Applied,
    decide: impl FnOnce(K, Status<R, F>) -> D,
) -> Result<Effect, ApiError>
where
    D: Future<Output = Result<Decision<R, F>, ApiError>>,
{
    let status = decode_resource::<Option<Status<R, F>>>(&after["status"]).map(Option::unwrap_or_default);
    let (resource, previous) = match decode_resource(after).and_then(|resource| Ok((resource, status?))) {
        Ok(decoded) => decoded,
        Err(problem) => {
            return Ok(Effect { refusals: vec![notice(StatusReason::Refused, problem)], ..Effect::default() });
        }
    };
    let mut effect = effect::of(Box::pin(decide(resource, previous.clone())).await?, &previous);

    // The second roll falls due only as the replacement goes on.
    let token = |resource: &Value| resource["metadata"]["annotations"].get(keys::REPLACE_CA).cloned();
    let is_in_first_roll = |it: &&ForeseenRestart| it.reasons.iter().any(|why| why.starts_with(TAKES_NEW_CA));
    let again: u32 = effect.waves.iter().flatten().chain(&effect.blocked).filter(is_in_first_roll).map(|_| 1).sum();
    if again > 0 && token(after).is_some() && before.as_ref().is_some_and(|it| token(it) != token(after)) {
        effect.restarts += again;
        effect
            .warnings
            .push(notice(StatusReason::CaReplaced, format!("for {}, every node restarts twice", keys::REPLACE_CA)));
    }
    Ok(effect)
}
