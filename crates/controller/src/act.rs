//! Every write is an [`Action`], and this is the one place that carries them out.

use std::collections::BTreeMap;
use std::fmt;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event as KubernetesEvent;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::ResourceExt;
use quorate_api::{Notice, StatusReason};
use serde_json::{Value, json};

use crate::children::Existing;
use crate::conditions::{notice, shortened};
use crate::effects::Chain;
use crate::metrics::Tally;
use crate::nodeset::live::Live;
use crate::owner::Owner;
use crate::pass::Decision;
use crate::world::{
    ApiError, BatchChange, Endpoint, HttpChange, KafkaChange, Kind, Verb, World, Write, ZooKeeperChange,
};

/// Counted from when the ISRs and the quorum were read. With a write's own deadline, this stays within the planner's `SETTLING_TIME`.
const CHECKS_HOLD_FOR: SignedDuration = SignedDuration::from_secs(10);

/// An observation that is older than this when planning starts leaves too little time to act, and is made again.
pub(crate) const OBSERVE_AGAIN_AFTER: SignedDuration = SignedDuration::from_secs(2);

/// What a reconcile's safety checks rest on.
pub(crate) struct Observation {
    /// When the ISRs and the quorum were read.
    at: Timestamp,
    /// The uids of the nodes' pods, by name. They were listed earlier still.
    pods: BTreeMap<String, Option<String>>,
}

impl Observation {
    pub fn new(at: Timestamp, live: &Live) -> Self {
        Self { at, pods: live.node_pods().map(|pod| (pod.name_any(), pod.uid())).collect() }
    }

    /// A server answers, and stays in the ISR, for a while after its pod was deleted. Only Kubernetes knows that it is going.
    async fn check_pods(&self, world: &World, owner: &Owner) -> Result<(), String> {
        let mut existing = Existing::new(world, owner);
        existing.list(&[Kind::Pod]).await.map_err(|error| format!("the pods cannot be listed again ({error})"))?;
        let stays = |name: &str, uid: &Option<String>| {
            let metadata = existing.get(Kind::Pod, name).map(|pod| &pod["metadata"]);
            metadata.is_some_and(|it| it["uid"] == json!(uid) && it["deletionTimestamp"].is_null())
        };
        let deleted = self.pods.iter().find(|(name, uid)| !stays(name, uid));
        deleted.map_or(Ok(()), |(name, _)| Err(format!("pod {name} was deleted during the safety check")))
    }
}

pub enum Action {
    Write(Write),
    /// Replaces the status by compare-and-swap, to record that the actions before it are done.
    Remember(Value),
    /// Updates the ledger of rolling clusters, by compare-and-swap.
    Book {
        namespace: String,
        write: Write,
    },
    Kafka(Endpoint, KafkaChange),
    /// Kafka answers for each item, and the executor keeps that.
    Batch(Endpoint, BatchChange),
    ZooKeeper(ZooKeeperChange),
    Http(HttpChange),
    Publish(Event),
    Count(Tally),
}

impl From<Write> for Action {
    fn from(write: Write) -> Self {
        Self::Write(write)
    }
}

impl Action {
    /// A chain that counts the action if it lands.
    pub(crate) fn counted(self, tally: Tally) -> Chain {
        vec![self, Self::Count(tally)]
    }

    /// Whether it is safe only while the cluster is as it was observed.
    fn rests_on_a_check(&self) -> bool {
        match self {
            Self::Write(write) => matches!(
                (write.kind, &write.verb),
                (Kind::Pod | Kind::PersistentVolumeClaim, Verb::Delete { .. } | Verb::DeletePod { .. })
                    | (Kind::StatefulSet | Kind::PodDisruptionBudget, Verb::ApplyTo { .. })
            ),
            Self::Kafka(_, change) => matches!(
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
            Self::Write(write) | Self::Book { write, .. } => write.fmt(f),
            Self::Remember(_) => f.write_str("record the plan"),
            Self::Kafka(_, change) => change.fmt(f),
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
    observation: Option<&'a Observation>,
    /// Made once, before the first step that needs it, so that this reconcile's own deletions do not count.
    pod_check: Option<Result<(), String>>,
    pub failures: Vec<Notice>,
    pub results: crate::kafka::batch::Results,
}

impl<'a> Executor<'a> {
    pub fn new(world: &'a World, owner: &'a Owner, resource: Value) -> Self {
        Self { world, owner, resource, observation: None, pod_check: None, failures: Vec::new(), results: Vec::new() }
    }

    pub fn stored(&self) -> &Value {
        &self.resource
    }

    pub fn stored_status(&self) -> &Value {
        &self.resource["status"]
    }

    /// An `Err` means that something has changed since it was read. Anything else that fails is added to `failures`.
    pub async fn apply<R, F>(&mut self, decision: &'a Decision<R, F>) -> Result<(), ApiError> {
        let Decision { booking, effects, paused, .. } = decision;
        self.observation = decision.observation.as_ref();
        let is_protected = self.run_all(&effects.protect).await?;
        let has_more = !paused && (effects.commit.is_some() || effects.held_by_a_pause().next().is_some());
        if has_more || booking.is_some() {
            self.confirm().await?;
        }
        // A slot among the rolling clusters is booked before anything is done in it, and given up under a pause too.
        let is_booked = self.run(booking.as_slice()).await?;
        if *paused || !is_booked {
            return Ok(());
        }
        let is_prepared = self.run_all(&effects.prepare).await? && is_protected;
        if let Some(status) = &effects.commit {
            self.store_status(status).await?;
        }
        if is_prepared {
            self.run_all(&effects.disrupt).await?;
        }
        self.run_all(&effects.recover).await?;
        if is_prepared {
            self.run_all(&effects.converge).await?;
        }
        Ok(())
    }

    /// Says whether every chain ran to its end.
    pub async fn run_all(&mut self, chains: &[Chain]) -> Result<bool, ApiError> {
        let mut have_landed = true;
        for chain in chains {
            have_landed &= self.run(chain).await?;
        }
        Ok(have_landed)
    }

    /// Says whether the chain ran to its end.
    pub async fn run(&mut self, chain: &[Action]) -> Result<bool, ApiError> {
        for action in chain {
            let failure = if let Err(why) = self.recheck(action).await {
                notice(
                    StatusReason::CheckExpired,
                    format!("{why}, so the check is made again before this step: {action}"),
                )
            } else if let Err(cause) = self.perform(action).await? {
                notice(StatusReason::ActionFailed, format!("cannot {action}: {cause}"))
            } else {
                continue;
            };
            tracing::warn!("{}", failure.message);
            self.failures.push(failure);
            return Ok(false);
        }
        Ok(true)
    }

    /// Whether the safety check that the action rests on still holds.
    async fn recheck(&mut self, action: &Action) -> Result<(), String> {
        let Some(observation) = self.observation.filter(|_| action.rests_on_a_check()) else { return Ok(()) };
        // Kubernetes itself counts the pods for a PDB.
        if !matches!(action, Action::Write(write) if write.kind == Kind::PodDisruptionBudget) {
            if self.pod_check.is_none() {
                self.pod_check = Some(observation.check_pods(self.world, self.owner).await);
            }
            self.pod_check.clone().transpose()?;
        }
        let is_fresh = self.world.clock.now().duration_since(observation.at) <= CHECKS_HOLD_FOR;
        is_fresh.then_some(()).ok_or_else(|| "the safety check is over 10 s old".to_owned())
    }

    async fn perform(&mut self, action: &Action) -> Result<Result<(), String>, ApiError> {
        Ok(match action {
            Action::Write(write) => match self.write(write).await {
                Err(error) if error.is_conflict() && matches!(write.verb, Verb::ApplyTo { .. }) => return Err(error),
                outcome => outcome.map_err(|error| error.to_string()),
            },
            Action::Book { namespace, write } => match self.world.kubernetes.write(namespace, write).await {
                Err(error) if error.is_conflict() => return Err(error),
                outcome => outcome.map(drop).map_err(|error| error.to_string()),
            },
            Action::Remember(status) => Ok(self.store_status(status).await?),
            Action::Kafka(at, change) => {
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
                self.world.metrics.count(self.owner, tally);
                Ok(())
            }
        })
    }

    pub async fn store_status(&mut self, status: &Value) -> Result<(), ApiError> {
        if status == self.stored_status() { Ok(()) } else { self.swap_status(status.clone()).await }
    }

    /// Fails if the spec, or another operator's record, has changed since it was read. Otherwise it stores nothing.
    async fn confirm(&mut self) -> Result<(), ApiError> {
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
