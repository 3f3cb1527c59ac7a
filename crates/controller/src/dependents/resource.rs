//! Lists topics, users, connectors or mirrors, and writes their status.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_api::{DependentStatus, Notice, Problem, StatusReason, keys};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::conditions::{Phase, conditions, notice, refusal};
use crate::dependents::unseen::Forbidden;
use crate::effects::status_writer::StatusWriter;
use crate::engine::spec::Stored;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind, decode, decode_resource};
use crate::reader::Reader;
use crate::world::World;

/// A topic, a user, a connector or a mirror. Only these fields are kept, since there may be thousands.
pub struct Dependent<S, F> {
    pub owner: Owner,
    pub spec: Result<S, Problem>,
    pub status: DependentStatus<F>,
    pub deleted: Option<Timestamp>,
    pub finalizers: Vec<String>,
    pub resource_version: String,
    /// Whether it has `quorate.dev/adopt: "true"`.
    pub adopts: bool,
    /// The annotations `quorate.dev/restart` and `quorate.dev/offsets`, which connectors take.
    pub restart_token: Option<String>,
    pub offsets_request: Option<String>,
    pub generation: i64,
    pub created: Option<Timestamp>,
}

pub struct Report<F> {
    pub phase: Phase,
    pub warnings: Vec<Notice>,
    pub facts: F,
}

impl<F> Report<F> {
    pub fn new(phase: Phase, facts: F) -> Self {
        Self { phase, warnings: Vec::new(), facts }
    }
}

pub fn refused(problem: Problem) -> Phase {
    Phase::Stalled(refusal(&[problem]))
}

/// The field of the spec in which this kind names what it belongs to.
pub fn parent_field(kind: Kind) -> &'static str {
    if matches!(kind, Kind::KafkaConnector | Kind::KafkaMirror) { "connect" } else { "cluster" }
}

/// The resources that name the cluster, oldest first, and the watched namespaces in which listing them is forbidden.
pub async fn list<S: DeserializeOwned, F: Stored + Default>(
    io: &Reader,
    options: &Options,
    kind: Kind,
    namespace: &str,
    name: &str,
) -> Result<(Vec<Dependent<S, F>>, Forbidden), ApiError> {
    let mut forbidden = Forbidden::default();
    let parent = parent_field(kind);
    let (mut dependents, selector) = (Vec::new(), format!("spec.{parent}.name={name}"));
    for scope in options.scopes() {
        let mut token = None;
        loop {
            let (resources, next) = match io.kubernetes.page(kind, &scope, &selector, token).await {
                // One tenant's namespace must not stop the others.
                Err(ApiError::Refused { code: 403, .. }) if !scope.is_empty() && scope != namespace => {
                    forbidden.0.push(scope.clone());
                    break;
                }
                page => page?,
            };
            for resource in resources {
                let named = resource["spec"][parent]["namespace"].as_str();
                if named.or(resource["metadata"]["namespace"].as_str()) == Some(namespace) {
                    dependents.push(Dependent::new(kind, &resource)?);
                }
            }
            token = next;
            if token.is_none() {
                break;
            }
        }
    }
    dependents.sort_by(|a, b| a.age().cmp(&b.age()));
    Ok((dependents, forbidden))
}

impl<S: DeserializeOwned, F: Stored + Default> Dependent<S, F> {
    pub fn new(kind: Kind, resource: &Value) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        struct WithSpec<S> {
            spec: S,
        }
        let metadata: ObjectMeta = decode(&resource["metadata"])?;
        let [namespace, name, uid] = [metadata.namespace, metadata.name, metadata.uid].map(Option::unwrap_or_default);
        let mut annotations = metadata.annotations.unwrap_or_default();
        Ok(Self {
            owner: Owner::new(kind, &namespace, &name, &uid),
            spec: decode_resource(resource).map(|WithSpec { spec }| spec),
            status: decode(&resource["status"]).unwrap_or_default(),
            deleted: metadata.deletion_timestamp.map(|time| time.0),
            adopts: annotations.get(keys::ADOPT).is_some_and(|it| it.trim().eq_ignore_ascii_case("true")),
            restart_token: annotations.remove(keys::RESTART),
            offsets_request: annotations.remove(keys::OFFSETS),
            finalizers: metadata.finalizers.unwrap_or_default(),
            resource_version: metadata.resource_version.unwrap_or_default(),
            generation: metadata.generation.unwrap_or_default(),
            created: metadata.creation_timestamp.map(|time| time.0),
        })
    }

    fn age(&self) -> impl Ord {
        (self.created, &self.owner.namespace, &self.owner.name)
    }

    /// Whether Kafka has taken this generation.
    pub fn is_ready(&self) -> bool {
        self.status.observed_generation == self.generation
            && self.status.conditions.iter().any(|condition| condition.type_ == "Ready" && condition.status == "True")
    }

    /// The conflict to report on another resource that asks for `what`, which this one manages.
    pub fn holds(&self, field: &str, what: &str) -> Phase {
        let Owner { kind, namespace, name, .. } = &self.owner;
        let message = format!("{field}: the {kind} {namespace}/{name} holds {what}: remove one of the two");
        Phase::Stalled(notice(StatusReason::Conflict, message))
    }

    /// Writes the status if it has changed. Returns `false` if that fails.
    pub async fn report(&self, world: &World, Report { phase, warnings, facts }: Report<F>) -> bool {
        let conditions = match &phase {
            // A Ready resource stays Ready while its cluster is unavailable or paused. Otherwise each restart of a
            // broker could rewrite every status twice.
            Phase::Reconciling(why)
                if self.is_ready()
                    && [StatusReason::ClusterUnavailable, StatusReason::Paused].contains(&why.reason) =>
            {
                self.status.conditions.clone()
            }
            _ => conditions(&phase, self.generation, &self.status.conditions, world.reader.clock.now()),
        };
        let status = DependentStatus { observed_generation: self.generation, conditions, warnings, facts };
        if status == self.status {
            return true;
        }
        let Owner { kind, namespace, name, uid, .. } = &self.owner;
        let outcome = async {
            let status = json!(status);
            let listed = json!({"metadata": {"resourceVersion": self.resource_version}});
            match StatusWriter::new(world, &self.owner, listed).store(&status).await {
                // The status records what has been done in Kafka, so it is stored even if the resource was edited
                // meanwhile.
                Err(error) if error.is_conflict() => match world.reader.kubernetes.get(*kind, namespace, name).await? {
                    Some(fresh) if fresh["metadata"]["uid"] == *uid => {
                        StatusWriter::new(world, &self.owner, fresh).store(&status).await
                    }
                    _ => Ok(()),
                },
                Err(ApiError::Refused { code: 404, .. }) => Ok(()),
                outcome => outcome,
            }
        };
        outcome
            .await
            .inspect_err(|error| tracing::warn!("cannot write the status of {namespace}/{name}: {error}"))
            .is_ok()
    }
}
