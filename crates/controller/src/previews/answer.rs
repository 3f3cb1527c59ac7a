//! Previews overrides, then clusters, and then the topics, users and connectors against the clusters as those would be.

use std::collections::BTreeMap;

use quorate_api::{Destructive, DestructiveReason, Effect, KafkaCluster, StatusReason};
use serde_json::Value;

use crate::conditions::notice;
use crate::dependents::cluster::NamedCluster;
use crate::kinds::registry::cluster_kind;
use crate::objects::owner::Owner;
use crate::options::{Options, Purpose};
use crate::overrides::reconcile::concerned;
use crate::overrides::rules::OverrideRule;
use crate::ports::kubernetes::{ApiError, Kind, decode, metadata_of};
use crate::previews::applying::Applied;
use crate::previews::connectors::{self, ProposedConnect};
use crate::previews::dependents::{Proposed, Scope};
use crate::previews::question::{Asked, ClusterName, Key, Question};
use crate::previews::{access, remote_data, retention, takeover, topics, users};
use crate::reader::Reader;

pub struct Answer {
    pub effects: Vec<Effect>,
    /// How many topics, users, connectors and mirrors are left out of `effects`.
    pub unchanged: usize,
}

/// What the same files would make of the resources that others belong to.
#[derive(Default)]
struct Proposals {
    clusters: BTreeMap<ClusterName, Proposed>,
    connects: BTreeMap<ClusterName, ProposedConnect>,
}

impl Proposals {
    /// The effect is a `KafkaConnect`'s, which is previewed only against a cluster that exists.
    fn explain_missing_cluster(&self, effect: &mut Effect) {
        let Some(connect) = self.connects.get(&(effect.namespace.clone(), effect.name.clone())) else { return };
        let Some((namespace, name)) = connect.spec.access.cluster_in(&connect.owner.namespace) else { return };
        if !self.clusters.contains_key(&(namespace.to_owned(), name.to_owned())) {
            return;
        }
        for blocker in effect.blockers.iter_mut().filter(|blocker| blocker.reason == StatusReason::ClusterMissing) {
            blocker.message = format!(
                "spec.cluster: the KafkaCluster {namespace}/{name} comes with this change, and the workers can be \
                 previewed only once it exists"
            );
        }
    }
}

/// `elsewhere` has the clusters of other namespaces as they would be. Nothing is reported of those.
pub async fn answer(
    io: &Reader,
    options: &Options,
    namespace: &str,
    question: Question,
    elsewhere: Question,
) -> Result<Answer, ApiError> {
    let (mut effects, mut clusters, mut tried) = (question.refused, question.clusters, Vec::new());
    for Asked { effect, resource } in question.overrides {
        let effect = preview_override(io, options, effect, &resource.after, &mut clusters).await?;
        tried.extend(effect.refusals.is_empty().then_some(resource.after));
        effects.push(effect);
    }

    let options = &Options { purpose: Purpose::Preview(tried), ..options.clone() };
    let mut proposed = Proposals::default();
    for ((kind, ..), asked) in clusters {
        effects.push(preview_cluster(io, options, kind, asked, &mut proposed).await?);
    }
    for ((kind, ..), asked) in elsewhere.clusters {
        if asked.effect.is_edited() {
            preview_cluster(io, options, kind, asked, &mut proposed).await?;
        }
    }

    for effect in effects.iter_mut().filter(|effect| effect.kind == Kind::KafkaConnect.to_string()) {
        proposed.explain_missing_cluster(effect);
    }

    let mut dependents = Vec::<Effect>::new();
    for (cluster, asked) in question.topics {
        let scope = Scope { io, options, namespace, cluster: &cluster, proposed: proposed.clusters.get(&cluster) };
        dependents.extend(topics::preview(&scope, asked).await?);
    }
    for (cluster, asked) in question.users {
        let scope = Scope { io, options, namespace, cluster: &cluster, proposed: proposed.clusters.get(&cluster) };
        dependents.extend(users::preview(&scope, asked).await?);
    }
    for (connect, asked) in question.connectors {
        let proposed = proposed.connects.get(&connect);
        dependents.extend(Box::pin(connectors::preview(io, options, namespace, &connect, proposed, asked)).await?);
    }
    let all = dependents.len();
    dependents.retain(|it| it.is_edited() || !(it.changes.is_empty() && it.refusals.is_empty()));
    let unchanged = all - dependents.len();
    effects.extend(dependents);
    Ok(Answer { effects, unchanged })
}

/// Adds the clusters that the override reaches to `clusters`.
async fn preview_override(
    io: &Reader,
    options: &Options,
    effect: Effect,
    resource: &Value,
    clusters: &mut BTreeMap<Key, Asked<Applied>>,
) -> Result<Effect, ApiError> {
    let rule = match OverrideRule::read(resource, &options.namespace) {
        Ok(rule) => rule,
        Err(_) if effect.is_deleted => return Ok(effect),
        Err(problems) => {
            let refusals = problems.iter().map(|problem| notice(StatusReason::Refused, problem)).collect();
            return Ok(Effect { refusals, ..effect });
        }
    };
    let reached = concerned(io, options, &rule).await?;
    let live = vec![format!("it reaches {} of the resources that exist", reached.len())];
    for cluster in reached {
        let key = (cluster.kind, cluster.namespace, cluster.name);
        if !clusters.contains_key(&key)
            && let Some(stored) = io.kubernetes.get(key.0, &key.1, &key.2).await?
        {
            let (kind, namespace, name) = key.clone();
            let effect = Effect { kind: kind.to_string(), namespace, name, ..Effect::default() };
            clusters.insert(key, Asked { effect, resource: Applied { before: Some(stored.clone()), after: stored } });
        }
    }
    Ok(Effect { live, ..effect })
}

/// Adds a Kafka or Connect cluster whose new spec would be accepted to `proposed`.
async fn preview_cluster(
    io: &Reader,
    options: &Options,
    kind: Kind,
    asked: Asked<Applied>,
    proposed: &mut Proposals,
) -> Result<Effect, ApiError> {
    let Asked { effect: named, resource: Applied { before, after } } = asked;
    if named.is_deleted && kind == Kind::KafkaConnect {
        let loss = "every worker stops, and so does every connector; their configs and offsets stay in Kafka";
        let loss = Destructive::new(DestructiveReason::ClusterDeleted, [&named.name], loss.into());
        return Ok(Effect { destructive: vec![loss], ..named });
    }
    if named.is_deleted {
        return Ok(Effect { destructive: vec![deletion(&named.name, &after["spec"])], ..named });
    }
    let Some(&(_, target)) = Kind::CLUSTERS.iter().find(|(known, _)| *known == kind) else { return Ok(named) };
    let owner = Owner::new(kind, &named.namespace, &named.name, &metadata_of(&after)?.uid.unwrap_or_default());
    let owner = owner.with_layout_of(&after);
    let detached = if before.is_none() { takeover::as_if_detached(io, &owner, &after).await? } else { None };
    let view = detached.as_ref().unwrap_or(io);
    let mut decided = cluster_kind(target).preview(view, options, &owner, before.as_ref(), &after).await?;
    decided.takeover.iter_mut().for_each(takeover::redact);
    let Effect { namespace, name, is_new, fields, more_fields, .. } = named;
    let mut effect = Effect { kind: kind.to_string(), namespace, name, is_new, fields, more_fields, ..decided };

    if kind == Kind::KafkaCluster && effect.is_edited() && effect.refusals.is_empty() {
        let spec = decode::<KafkaCluster>(&after)?.spec;
        // The stored spec may be a refused one, so the new spec is compared with the one in force.
        let running = NamedCluster::read(io, options, &owner.namespace, &owner.name).await?.cluster;
        if let Some(running) = running {
            effect.destructive.extend(access::of_cluster(&owner.namespace, &running.intent.spec, &spec));
            effect.destructive.extend(retention::of_cluster(&running.intent.spec, &spec));
            effect.destructive.extend(remote_data::of_cluster(&running.intent.spec, &spec));
        }
        proposed.clusters.insert((owner.namespace.clone(), owner.name.clone()), Proposed { owner, spec });
    } else if kind == Kind::KafkaConnect && effect.is_edited() && effect.refusals.is_empty() {
        let spec = decode(&after["spec"])?;
        proposed.connects.insert((owner.namespace.clone(), owner.name.clone()), ProposedConnect { owner, spec });
    }
    Ok(effect)
}

fn deletion(name: &str, spec: &Value) -> Destructive {
    let mut pools = spec["pools"].as_array().into_iter().flatten().chain([spec]);
    let message = match pools.any(|pool| pool["storage"]["whenDeleted"] == "Delete") {
        true => "every node stops, and the volumes that have whenDeleted: Delete are deleted with their data",
        false => "every node stops; the volumes are kept",
    };
    Destructive::new(DestructiveReason::ClusterDeleted, [name], message.into())
}

#[test]
fn a_deletion_says_whether_the_data_goes_too() {
    let deleting = serde_json::json!({"storage": {"whenDeleted": "Delete"}});
    for (spec, is_kept) in [
        (serde_json::json!({"pools": [{"storage": {}}]}), true),
        (serde_json::json!({"pools": [{"storage": {}}, deleting]}), false),
        (deleting, false),
    ] {
        assert_eq!(deletion("k", &spec).message.ends_with("kept"), is_kept, "{spec}");
    }
}

#[test]
fn workers_are_not_told_to_create_a_cluster_that_comes_with_them() {
    use serde_json::json;

    let key = |name: &str| ("shop".to_owned(), name.to_owned());
    for (created, expected) in [("orders", "comes with this change"), ("other", "create it")] {
        let mut proposed = Proposals::default();
        let spec = decode(&json!({"version": "4.3.1", "pools": [], "listeners": []})).unwrap();
        let owner = Owner::new(Kind::KafkaCluster, "shop", created, "uid");
        proposed.clusters.insert(key(created), Proposed { owner, spec });
        let spec = decode(&json!({"cluster": {"name": "orders"}})).unwrap();
        let owner = Owner::new(Kind::KafkaConnect, "shop", "pipes", "uid");
        proposed.connects.insert(key("pipes"), ProposedConnect { owner, spec });

        let blockers = vec![notice(StatusReason::ClusterMissing, "create it")];
        let mut effect = Effect { namespace: "shop".into(), name: "pipes".into(), blockers, ..Effect::default() };
        proposed.explain_missing_cluster(&mut effect);
        assert!(effect.blockers[0].message.contains(expected), "{created}: {effect:?}");
    }
}
