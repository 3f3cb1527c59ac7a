//! Kubernetes events.

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event as KubernetesEvent;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use serde_json::json;

use crate::conditions::shortened;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::world::World;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Severity {
    Normal,
    Warning,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    pub severity: Severity,
    pub reason: String,
    pub note: String,
}

impl Event {
    pub fn normal(reason: &str, note: String) -> Self {
        Self { severity: Severity::Normal, reason: reason.to_owned(), note }
    }

    pub fn warning(reason: &str, note: String) -> Self {
        Self { severity: Severity::Warning, reason: reason.to_owned(), note }
    }
}

/// Not through kube's recorder, which would merge the restarts of a rolling restart into one event.
pub async fn publish(world: &World, owner: &Owner, event: &Event) {
    tracing::info!(reason = event.reason, "{}", event.note);
    let reference = owner.reference();
    let body = KubernetesEvent {
        metadata: ObjectMeta { generate_name: Some(format!("{}-", owner.name)), ..Default::default() },
        event_time: Some(MicroTime(world.reader.clock.now())),
        type_: Some(event.severity.to_string()),
        reason: Some(event.reason.clone()),
        action: Some(event.reason.clone()),
        note: Some(shortened(&event.note)),
        reporting_controller: Some("quorate.dev/operator".into()),
        reporting_instance: Some("quorate".into()),
        regarding: Some(ObjectReference {
            api_version: Some(reference.api_version),
            kind: Some(reference.kind),
            name: Some(reference.name),
            namespace: Some(owner.namespace.clone()),
            uid: Some(reference.uid),
            ..Default::default()
        }),
        ..Default::default()
    };
    let write = Write { kind: Kind::Event, name: owner.name.clone(), verb: Verb::Create(json!(body)) };
    if let Err(error) = world.writer.kubernetes.write(&owner.namespace, &write).await {
        tracing::warn!("cannot publish an event: {error}");
    }
}
