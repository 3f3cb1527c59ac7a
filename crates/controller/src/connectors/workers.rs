//! What the workers say: their connectors, and which secret values have reached each of them.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_api::{CONNECT_CONTAINER, Notice, StatusReason};
use quorate_clients::connect::{CLASS, Config, Connector, NAME, Worker};
use quorate_node_spec::connect::secret_placeholder;
use serde_json::json;

use crate::conditions::notice;
use crate::connectors::connect::Connect;
use crate::digest::digest;
use crate::kinds::connect::rest;
use crate::nodes::pods;
use crate::objects::existing::Existing;
use crate::objects::metadata;
use crate::objects::secrets::SecretData;
use crate::ports::connect::{ConnectError, ConnectReads};
use crate::ports::kubernetes::{Kind, Write};
use crate::reader::Reader;
use crate::state::{CONNECTOR_SECRETS_ANNOTATION, CONNECTOR_SECRETS_INDEX};

/// Kafka has it built in, and its validation connects to nothing.
const HARMLESS_CLASS: &str = "org.apache.kafka.connect.mirror.MirrorHeartbeatConnector";

pub struct Workers {
    /// The one to ask. It passes each change on to the leader.
    pub chosen: Worker,
    pub connectors: BTreeMap<String, Connector>,
    /// Changes when a worker restarts, as it does to get a plugin.
    pub revision: String,
    pods: Vec<WorkerPod>,
}

/// One whose server has been started.
struct WorkerPod {
    name: String,
    metadata: ObjectMeta,
    worker: Worker,
    is_ready: bool,
}

/// What each worker reads in the index of the secret values, by pod.
#[derive(Default)]
pub struct Indexes(BTreeMap<String, String>);

fn unavailable(cause: impl std::fmt::Display) -> Notice {
    notice(StatusReason::WorkersUnavailable, format!("waiting for the KafkaConnect's workers: {cause}"))
}

impl Workers {
    pub async fn observe(io: &Reader, connect: &Connect) -> Result<Self, Notice> {
        let owner = &connect.owner;
        let credentials = SecretData::read(&connect.existing, &owner.layout().operator_credentials());
        let trust = rest::trust(&credentials.ok_or_else(|| unavailable("they have no certificates yet"))?);
        let mut existing = Existing::new(io, owner);
        existing.list(io, &[Kind::Pod]).await.map_err(unavailable)?;

        let (mut pods, mut processes) = (Vec::new(), Vec::new());
        for (name, pod) in existing.all::<Pod>().map_err(unavailable)? {
            if let Some(process) = pods::process(&pod, CONNECT_CONTAINER) {
                let (worker, is_ready) = (rest::worker(owner, &name, &trust), pods::reads_ready(&pod));
                pods.push(WorkerPod { name, metadata: pod.metadata, worker, is_ready });
                processes.push(process);
            }
        }
        let chosen = first_healthy(io, &pods).await?;
        let connectors = io.http.connectors(&chosen).await;
        let connectors =
            connectors.map_err(|error| unavailable(format!("one was asked for its tasks, and {error}")))?;
        Ok(Self { chosen, connectors, revision: digest(&json!(processes)), pods })
    }

    /// A validation resolves placeholders on the worker that is asked, and its answer has the result. A worker that is
    /// neither ready nor answers runs no task, and is left out, so that one which cannot start holds up nothing.
    pub async fn indexes(&self, io: &Reader) -> Indexes {
        let probe = [(CLASS, HARMLESS_CLASS.to_owned()), (NAME, secret_placeholder(CONNECTOR_SECRETS_INDEX))];
        let probe = Config::from(probe.map(|(key, value)| (key.to_owned(), value)));
        let questions = Vec::from_iter(self.pods.iter().map(|pod| io.http.validate_briefly(&pod.worker, &probe)));
        let answers = join_all(questions).await;
        let mut indexes = BTreeMap::new();
        for (pod, answer) in self.pods.iter().zip(answers) {
            if answer.is_ok() || pod.is_ready {
                indexes.insert(pod.name.clone(), answer.unwrap_or_default().name.unredacted().to_owned());
            }
        }
        Indexes(indexes)
    }

    /// A changed annotation makes the kubelet refresh a pod's Secrets at once, and not within a minute or two.
    pub fn refreshes(&self, index: &str) -> Vec<Write> {
        let mark = || Some(digest(&json!(index)));
        let refresh =
            |pod: &WorkerPod| metadata::annotate(Kind::Pod, &pod.metadata, CONNECTOR_SECRETS_ANNOTATION, mark());
        self.pods.iter().filter_map(refresh).collect()
    }
}

/// A worker that is starting may list no connector, and one that cannot reach Kafka lists stale states.
async fn first_healthy(io: &Reader, pods: &[WorkerPod]) -> Result<Worker, Notice> {
    let mut checks = FuturesUnordered::new();
    for pod in pods.iter().filter(|pod| pod.is_ready) {
        checks.push(async move { (pod, io.http.health(&pod.worker).await) });
    }
    let mut failures = BTreeMap::new();
    while let Some((pod, health)) = checks.next().await {
        match health {
            Ok(()) => return Ok(pod.worker.clone()),
            Err(error) => failures.insert(pod.name.as_str(), error),
        };
    }
    Err(match failures.first_key_value() {
        Some((pod, ConnectError::Http(error))) => unavailable(format!("{pod} was asked, and {error}")),
        Some((pod, error)) => unavailable(format!("{pod} is starting, or cannot reach Kafka: {error}")),
        None => unavailable("none is ready"),
    })
}

impl Indexes {
    /// The first pod that does not have all of these files.
    pub fn lacking(&self, marks: &[String]) -> Option<&str> {
        let lacks = |index: &str| marks.iter().any(|mark| !index.contains(mark.as_str()));
        self.0.iter().find(|(_, index)| lacks(index)).map(|(pod, _)| pod.as_str())
    }
}
