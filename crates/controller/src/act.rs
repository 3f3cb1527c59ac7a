//! Every write is an [`Action`], and this is the one place that carries them out.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event as KubernetesEvent;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use quorate_api::Notice;
use serde_json::{Value, json};

use crate::conditions::{notice, shortened};
use crate::metrics::Tally;
use crate::owner::Owner;
use crate::world::{
    ApiError, BatchChange, Endpoint, HttpChange, KafkaChange, Kind, Verb, World, Write, ZooKeeperChange,
};

/// With a write's own deadline, this stays within the planner's `SETTLING_TIME`.
const CHECKS_HOLD_FOR: SignedDuration = SignedDuration::from_secs(10);

pub enum Action {
    /// A write that later actions depend on: if it fails, they are dropped.
    Ensure(Write),
    /// The same, for a write that only keeps harm away. It goes ahead under a pause too.
    Guard(Write),
    /// Stores what the next pass must know, by compare-and-swap. If it fails, later actions are dropped.
    Remember(Value),
    /// Updates the ledger of rolling clusters, by compare-and-swap. If it fails, later actions are dropped.
    Book {
        namespace: String,
        write: Write,
    },
    /// A write that stands alone, and the events to publish if it lands.
    Attempt(Write, Vec<Event>),
    Kafka(Endpoint, KafkaChange),
    /// The same, but if it fails, later actions are dropped.
    Require(Endpoint, KafkaChange),
    /// Kafka answers for each item, and the executor keeps that.
    Batch(Endpoint, BatchChange),
    ZooKeeper(ZooKeeperChange),
    Http(HttpChange),
    Publish(Event),
    /// Counts the action before it, if that landed.
    Count(Tally),
}

impl Action {
    /// A write that stands alone, and calls for no event.
    pub(crate) fn quietly(write: Write) -> Self {
        Self::Attempt(write, Vec::new())
    }

    pub(crate) fn counted(self, tally: Tally) -> [Self; 2] {
        [self, Self::Count(tally)]
    }

    /// Whether it is safe only while the cluster is as it was observed.
    fn rests_on_a_check(&self) -> bool {
        match self {
            Self::Ensure(write) | Self::Attempt(write, _) => matches!(
                (write.kind, &write.verb),
                (Kind::Pod | Kind::PersistentVolumeClaim, Verb::Delete { .. }) | (_, Verb::ApplyTo { .. })
            ),
            Self::Kafka(_, change) | Self::Require(_, change) => matches!(
                change,
                KafkaChange::AddVoter { .. } | KafkaChange::RemoveVoter { .. } | KafkaChange::Reassign(_)
            ),
            Self::ZooKeeper(_) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ensure(write) | Self::Guard(write) | Self::Book { write, .. } | Self::Attempt(write, _) => {
                write.fmt(f)
            }
            Self::Remember(_) => f.write_str("record the plan"),
            Self::Kafka(_, change) | Self::Require(_, change) => change.fmt(f),
            Self::Batch(_, change) => change.fmt(f),
            Self::ZooKeeper(change) => change.fmt(f),
            Self::Http(change) => f.write_str(&change.purpose),
            Self::Publish(event) => write!(f, "publish {}", event.reason),
            Self::Count(_) => f.write_str("count that"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
    pub(crate) fn normal(reason: &str, note: String) -> Self {
        Self { severity: Severity::Normal, reason: reason.to_owned(), note }
    }

    pub(crate) fn warning(reason: &str, note: String) -> Self {
        Self { severity: Severity::Warning, reason: reason.to_owned(), note }
    }
}

pub(crate) struct Executor<'a> {
    world: &'a World,
    owner: &'a Owner,
    /// The resource as it is stored, after this pass's own writes.
    resource: Value,
    began: Timestamp,
    pub results: crate::kafka::batch::Results,
}

impl<'a> Executor<'a> {
    pub fn new(world: &'a World, owner: &'a Owner, resource: Value) -> Self {
        Self { world, owner, resource, began: world.clock.now(), results: Vec::new() }
    }

    pub fn stored(&self) -> &Value {
        &self.resource
    }

    pub fn stored_status(&self) -> &Value {
        &self.resource["status"]
    }

    /// Returns what failed. An `Err` means that something has changed under the pass.
    pub async fn run(&mut self, actions: Vec<&Action>) -> Result<Vec<Notice>, ApiError> {
        let (mut failures, mut has_landed) = (Vec::new(), false);
        for action in actions {
            if action.rests_on_a_check() && self.world.clock.now().duration_since(self.began) > CHECKS_HOLD_FOR {
                let why = format!("earlier steps were slow, so the check is made again before the next: {action}");
                tracing::warn!("{why}");
                failures.push(notice("CheckExpired", why));
                break;
            }
            let result = match action {
                Action::Ensure(write) | Action::Guard(write) => match self.write(write).await {
                    Err(error) if error.is_conflict() && matches!(write.verb, Verb::ApplyTo { .. }) => {
                        return Err(error);
                    }
                    outcome => outcome.map_err(|error| error.to_string()),
                },
                Action::Attempt(write, events) => self.attempt(write, events).await,
                Action::Book { namespace, write } => match self.world.kubernetes.write(namespace, write).await {
                    Err(error) if error.is_conflict() => return Err(error),
                    outcome => outcome.map(drop).map_err(|error| error.to_string()),
                },
                Action::Remember(status) => Ok(self.store_status(status).await?),
                Action::Kafka(at, change) | Action::Require(at, change) => {
                    tracing::info!("{change}");
                    self.world.kafka.change(at, change).await.map_err(|error| error.to_string())
                }
                Action::Batch(at, change) => {
                    tracing::info!("{change}");
                    let results = self.world.batches.change_all(at, change).await;
                    self.results.extend(results.clone().unwrap_or_else(|error| vec![Err(error); change.items()]));
                    results.map(drop).map_err(|error| error.to_string())
                }
                Action::ZooKeeper(change) => {
                    tracing::info!("{change}");
                    self.world.zookeeper.change(change).await.map_err(|error| error.to_string())
                }
                Action::Http(change) => {
                    tracing::info!("{}", change.purpose);
                    self.world.http.change(change).await.map_err(|error| error.to_string())
                }
                Action::Publish(event) => {
                    self.publish(event).await;
                    Ok(())
                }
                Action::Count(tally) => {
                    if has_landed {
                        self.world.metrics.count(self.owner, tally);
                    }
                    Ok(())
                }
            };
            has_landed = result.is_ok();
            if let Err(cause) = result {
                tracing::warn!("cannot {action}: {cause}");
                failures.push(notice("ActionFailed", format!("cannot {action}: {cause}")));
                if matches!(action, Action::Ensure(_) | Action::Guard(_) | Action::Book { .. } | Action::Require(..)) {
                    break;
                }
            }
        }
        Ok(failures)
    }

    pub async fn store_status(&mut self, status: &Value) -> Result<(), ApiError> {
        if status == self.stored_status() { Ok(()) } else { self.swap_status(status.clone()).await }
    }

    /// Fails if the spec, or another operator's record, has changed since it was read. Otherwise it stores nothing.
    pub async fn confirm(&mut self) -> Result<(), ApiError> {
        self.swap_status(self.stored_status().clone()).await
    }

    async fn swap_status(&mut self, status: Value) -> Result<(), ApiError> {
        let (resource, Owner { kind, name, namespace, uid, .. }) = (&self.resource, self.owner);
        let metadata = json!({"name": name, "uid": uid, "resourceVersion": resource["metadata"]["resourceVersion"]});
        let body = json!({"apiVersion": resource["apiVersion"], "kind": resource["kind"], "metadata": metadata, "status": status});
        let write = Write { kind: *kind, name: name.clone(), verb: Verb::ReplaceStatus(body) };
        self.resource = self.world.kubernetes.write(namespace, &write).await?;
        Ok(())
    }

    async fn write(&self, write: &Write) -> Result<(), ApiError> {
        tracing::info!("{write}");
        let stored = self.world.kubernetes.write(&self.owner.namespace, write).await?;
        if let Verb::Apply(body) | Verb::ApplyTo { body, .. } = &write.verb {
            self.world.rewrites.note(&stored, body);
        }
        Ok(())
    }

    async fn attempt(&self, write: &Write, events: &[Event]) -> Result<(), String> {
        self.write(write).await.map_err(|error| error.to_string())?;
        for event in events {
            self.publish(event).await;
        }
        Ok(())
    }

    /// Not through kube's recorder, which would merge the restarts of a roll into one event.
    pub async fn publish(&self, event: &Event) {
        tracing::info!(reason = event.reason, "{}", event.note);
        let reference = self.owner.reference();
        let body = KubernetesEvent {
            metadata: ObjectMeta { generate_name: Some(format!("{}-", self.owner.name)), ..Default::default() },
            event_time: Some(MicroTime(self.world.clock.now())),
            type_: Some(format!("{:?}", event.severity)),
            reason: Some(event.reason.clone()),
            action: Some(event.reason.clone()),
            note: Some(shortened(&event.note)),
            reporting_controller: Some("quorate.dev/operator".into()),
            reporting_instance: Some("quorate".into()),
            regarding: Some(ObjectReference {
                api_version: Some(reference.api_version),
                kind: Some(reference.kind),
                name: Some(reference.name),
                namespace: Some(self.owner.namespace.clone()),
                uid: Some(reference.uid),
                ..Default::default()
            }),
            ..Default::default()
        };
        let write = Write { kind: Kind::Event, name: self.owner.name.clone(), verb: Verb::Create(json!(body)) };
        if let Err(error) = self.world.kubernetes.write(&self.owner.namespace, &write).await {
            tracing::warn!("cannot publish an event: {error}");
        }
    }
}
