//! The `KafkaConnect`, as its connectors need it.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use quorate_api::{KafkaConnectSpec, StatusReason, admits};
use serde_json::Value;

use crate::conditions::{Phase, notice};
use crate::connectors::values::Values;
use crate::engine::accepted::{Intent, accepted_secrets};
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;

pub struct Connect {
    pub owner: Owner,
    /// The accepted one. A spec that is refused, perhaps for taking another's group, must get no ACL.
    pub spec: KafkaConnectSpec,
    pub paused: bool,
    /// Whether every worker runs the resource's present spec.
    pub is_up_to_date: bool,
    /// Its `KafkaUser`, and the Secrets of its accepted spec, the operator's certificate and the connectors' values.
    pub existing: Existing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Absence {
    /// Also while it is being deleted.
    Missing,
    NotAccepted,
}

impl Absence {
    pub fn phase(self, namespace: &str, name: &str) -> Phase {
        Phase::Reconciling(match self {
            Self::Missing => notice(
                StatusReason::ClusterMissing,
                format!("spec.connect: there is no KafkaConnect {namespace}/{name} that Quorate runs: create it"),
            ),
            Self::NotAccepted => notice(
                StatusReason::WorkersUnavailable,
                format!("the KafkaConnect {namespace}/{name} has no accepted spec yet: see its status"),
            ),
        })
    }
}

impl Connect {
    pub async fn read(
        io: &Reader,
        options: &Options,
        namespace: &str,
        name: &str,
    ) -> Result<Result<Self, Absence>, ApiError> {
        if !options.watches(namespace) {
            return Ok(Err(Absence::Missing));
        }
        let Some((owner, resource)) = Owner::read(io, Kind::KafkaConnect, namespace, name).await? else {
            return Ok(Err(Absence::Missing));
        };
        let (mut existing, layout) = (Existing::new(io, &owner), owner.layout());
        let accepted = layout.accepted_spec();
        let names = vec![
            (Kind::ConfigMap, accepted.clone()),
            (Kind::Secret, accepted),
            (Kind::KafkaUser, layout.workers_user()),
            (Kind::Secret, layout.operator_credentials()),
            (Kind::Secret, layout.connector_secrets()),
        ];
        existing.look_up(io, names).await?;
        let Some(Intent { spec, .. }) = Intent::<KafkaConnectSpec>::accepted(&existing, &owner) else {
            return Ok(Err(Absence::NotAccepted));
        };
        Ok(Ok(Self {
            owner: owner.with_common(&spec.common_labels, &spec.common_annotations, []),
            spec,
            paused: resource["spec"]["paused"] == true,
            is_up_to_date: is_up_to_date(&resource),
            existing,
        }))
    }

    /// For a preview of one that does not exist yet.
    pub fn not_running(io: &Reader, owner: Owner, spec: KafkaConnectSpec) -> Self {
        Self { existing: Existing::new(io, &owner), owner, spec, paused: false, is_up_to_date: false }
    }

    pub fn admits(&self, namespace: &str) -> bool {
        admits(&self.owner.namespace, &self.spec.allowed_namespaces, namespace)
    }

    pub fn not_allowed(&self, namespace: &str) -> Phase {
        let Owner { namespace: home, name, .. } = &self.owner;
        let why = format!(
            "spec.connect: {home}/{name} does not allow the namespace {namespace}: add it to spec.allowedNamespaces there"
        );
        Phase::Stalled(notice(StatusReason::NamespaceNotAllowed, why))
    }

    pub fn pause(&self) -> Option<Phase> {
        self.paused.then(|| Phase::Reconciling(notice(StatusReason::Paused, "the KafkaConnect has spec.paused set")))
    }

    pub fn values(&self, io: &Reader) -> Values {
        let name = self.owner.layout().connector_secrets();
        let secret = self.existing.get::<Secret>(&name).filter(|_| self.existing.is_ours(Kind::Secret, &name));
        let entries = secret.and_then(|secret| secret.data).unwrap_or_default().into_iter();
        let entries = entries.map(|(key, bytes)| (key, String::from_utf8_lossy(&bytes.0).into_owned()));
        Values::new(BTreeMap::from_iter(entries), || io.entropy.token()).on_workers_with(self.own_secrets())
    }

    /// The values of the workers' own `configFrom`.
    fn own_secrets(&self) -> Vec<String> {
        let mut stored = accepted_secrets(&self.existing, &self.owner);
        self.spec.config_from.iter().filter_map(|setting| stored.remove(&setting.key)).collect()
    }
}

fn is_up_to_date(resource: &Value) -> bool {
    let status = &resource["status"];
    let items = |field: &str| status[field].as_array().into_iter().flatten();
    status["observedGeneration"] == resource["metadata"]["generation"]
        && items("conditions").any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
        && items("nodes").all(|node| node["pendingRestart"][0].is_null())
}
