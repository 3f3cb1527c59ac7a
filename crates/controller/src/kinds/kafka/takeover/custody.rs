//! The first step of a reconcile of a cluster with Strimzi's layout: who is in charge of it now.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::TakeoverPhase::{Finished, Observing, Released, Reverting, Rolling};
use quorate_api::{KafkaClusterSpec, KafkaClusterStatus, KafkaFacts, NodeMarks, StatusReason, keys};
use serde_json::{Value, json};

use crate::conditions::notice;
use crate::effects::classes::independent;
use crate::engine::context::Context;
use crate::engine::custody::Custody;
use crate::kinds::kafka::takeover::phase::{self, Signs};
use crate::kinds::kafka::takeover::revert;
use crate::kinds::kafka::takeover::strimzi::{self, Strimzi};
use crate::objects::child::Labels;
use crate::objects::existing::Existing;
use crate::objects::metadata::{self, Changes};
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::reader::Reader;

pub async fn observe(
    io: &Reader,
    context: &Context<'_, KafkaClusterSpec>,
    existing: &Existing,
    status: &mut KafkaClusterStatus,
) -> Custody<KafkaFacts> {
    let (owner, signs) = (context.owner, Signs::new(&context.annotations, &context.inventory));
    // A new cluster is previewed as it would be once Strimzi has let go.
    let is_foreseen = context.is_preview() && status.facts.takeover.is_none();
    let mut takeover = status.facts.takeover.take().unwrap_or_default();
    let earlier = takeover.phase;
    let strimzi =
        if is_foreseen || earlier == Released { Ok(Strimzi::default()) } else { Strimzi::read(io, owner).await };
    if earlier != Released {
        phase::advance(&mut takeover, signs, strimzi.as_ref().ok().copied());
    }

    let mut custody = Custody::<KafkaFacts>::default();
    match (takeover.phase, &strimzi) {
        (Reverting | Released, _) => {
            custody = revert::step(io, context, existing, status, &mut takeover, earlier).await;
        }
        (_, Ok(strimzi)) => custody.blockers = strimzi.blockers(owner, takeover.adopted),
        (_, Err(error)) => {
            let message = format!("cannot see whether Strimzi acts on this cluster, so no node is restarted: {error}");
            custody.blockers.push(notice(StatusReason::NotObserved, message));
        }
    }
    custody.scope = phase::scope(&takeover, strimzi.is_ok());
    custody.holds_restarts = !takeover.is_in_charge();
    if takeover.phase == Finished && signs.asks_to_revert {
        let message = format!("{} is ignored, as the takeover is finished: remove it", keys::TAKEOVER_REVERT);
        custody.warnings.push(notice(StatusReason::Reverting, message));
    }

    // Both only make up for what Strimzi has done since the plugin ran. If a read fails, the next reconcile tries again.
    if let Some(spec) = context.accepted_spec().filter(|_| !matches!(takeover.phase, Reverting | Released)) {
        if !custody.scope.pursues_the_spec() {
            let selector = strimzi::selector(&owner.name);
            let pvcs = io.kubernetes.list(Kind::PersistentVolumeClaim, &owner.namespace, &selector).await;
            custody.effects.protect.extend(independent(pvcs.iter().flatten().filter_map(disown)));
        } else if matches!(takeover.phase, Observing | Rolling) {
            let pods = strimzi::pods(io, owner).await.unwrap_or_default();
            custody.effects.recover.extend(independent(labels_for_new_pods(&owner.name, spec, &pods)));
        }
    }
    if takeover.phase == Released {
        status.roll.wave.clear();
    }
    status.facts.takeover = Some(takeover);
    custody
}

/// With `deleteClaim`, Strimzi makes its pool the owner of the PVC again, and deleting that pool would delete the data.
fn disown(pvc: &Value) -> Option<Write> {
    let metadata = &pvc["metadata"];
    let is_strimzis =
        |owner: &&Value| owner["apiVersion"].as_str().is_some_and(|it| it.starts_with("kafka.strimzi.io/"));
    let (strimzis, others): (Vec<&Value>, Vec<&Value>) =
        metadata["ownerReferences"].as_array()?.iter().partition(is_strimzis);
    // The patch replaces the whole list, so it needs a precondition.
    let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"], "ownerReferences": others}});
    let name = metadata["name"].as_str()?.to_owned();
    (!strimzis.is_empty()).then_some(Write { kind: Kind::PersistentVolumeClaim, name, verb: Verb::Patch(patch) })
}

/// A pod that its pod set has made again lacks Quorate's labels. Quorate would not see it, and no StatefulSet would adopt it.
fn labels_for_new_pods(cluster: &str, spec: &KafkaClusterSpec, pods: &[Pod]) -> Vec<Write> {
    let mut marks = NodeMarks::of_pods(cluster, spec);
    let setting = |pairs: Labels| -> Changes { pairs.into_iter().map(|(key, value)| (key, Some(value))).collect() };
    let mark = |pod: &Pod| {
        let NodeMarks { labels, annotations } = marks.remove(&pod.name_any())?;
        metadata::patch(Kind::Pod, &pod.metadata, setting(labels), setting(annotations))
    };
    let unlabelled = pods.iter().filter(|pod| !pod.labels().contains_key(keys::CLUSTER));
    unlabelled.filter(|pod| pod.metadata.deletion_timestamp.is_none()).filter_map(mark).collect()
}

#[test]
fn a_pvc_loses_only_strimzis_owners() {
    let (pool, other) = (json!({"apiVersion": "kafka.strimzi.io/v1"}), json!({"apiVersion": "example.com/v1"}));
    for (owners, expected) in
        [(json!([pool, other]), Some(json!([other]))), (json!([other]), None), (Value::Null, None)]
    {
        let left =
            disown(&json!({"metadata": {"name": "a", "ownerReferences": owners}})).map(|write| match write.verb {
                Verb::Patch(patch) => patch["metadata"]["ownerReferences"].clone(),
                _ => Value::Null,
            });
        assert_eq!(left, expected, "{owners}");
    }
}
