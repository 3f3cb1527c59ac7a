use std::time::Duration;

use async_trait::async_trait;
use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Node, PersistentVolumeClaim, Pod, Secret, Service};
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::Resource;
use kube::api::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::Request;
use quorate_api::{
    ChangePreview, KafkaCluster, KafkaTopic, KafkaUser, OperandOverride, StatefulApp, ZooKeeperEnsemble,
};
use serde_json::Value;

use super::{Mandate, traced};
use crate::world::{ApiError, Kind, Kubernetes, Verb, Write};

const DEADLINE: Duration = Duration::from_secs(10);
const PAGE: u32 = 100;
const FIELD_MANAGER: &str = "quorate";

pub(super) struct ApiServer {
    pub client: kube::Client,
    pub mandate: Mandate,
}

fn collection(kind: Kind, namespace: &str) -> Request {
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    Request::new(match kind {
        Kind::KafkaCluster => KafkaCluster::url_path(&(), namespace),
        Kind::StatefulApp => StatefulApp::url_path(&(), namespace),
        Kind::KafkaTopic => KafkaTopic::url_path(&(), namespace),
        Kind::KafkaUser => KafkaUser::url_path(&(), namespace),
        Kind::OperandOverride => OperandOverride::url_path(&(), namespace),
        Kind::ZooKeeperEnsemble => ZooKeeperEnsemble::url_path(&(), namespace),
        Kind::ChangePreview => ChangePreview::url_path(&(), namespace),
        Kind::NetworkPolicy => NetworkPolicy::url_path(&(), namespace),
        Kind::Deployment => Deployment::url_path(&(), namespace),
        Kind::StatefulSet => StatefulSet::url_path(&(), namespace),
        Kind::Service => Service::url_path(&(), namespace),
        Kind::ConfigMap => ConfigMap::url_path(&(), namespace),
        Kind::Secret => Secret::url_path(&(), namespace),
        Kind::PodDisruptionBudget => PodDisruptionBudget::url_path(&(), namespace),
        Kind::Pod => Pod::url_path(&(), namespace),
        Kind::PersistentVolumeClaim => PersistentVolumeClaim::url_path(&(), namespace),
        Kind::Event => Event::url_path(&(), namespace),
        Kind::Node => Node::url_path(&(), None),
        Kind::Namespace => Namespace::url_path(&(), None),
    })
}

fn items(list: &mut Value) -> Vec<Value> {
    let mut items = list.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
    // Often half of an object, and never read.
    for metadata in items.iter_mut().filter_map(|item| item.get_mut("metadata")?.as_object_mut()) {
        metadata.remove("managedFields");
    }
    items
}

impl ApiServer {
    async fn send(
        &self,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<Value, ApiError> {
        let request = request.map_err(|error| ApiError::Refused { code: 400, message: error.to_string() })?;
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        // As text, because kube logs a body that it cannot parse, and that may be a Secret.
        let answer = async {
            match tokio::time::timeout(DEADLINE, self.client.request_text(request)).await {
                Ok(Ok(body)) => Ok(serde_json::from_str(&body)?),
                Ok(Err(kube::Error::Api(status))) => {
                    Err(ApiError::Refused { code: status.code, message: status.message })
                }
                Ok(Err(error)) => Err(ApiError::Unanswered(error.to_string())),
                Err(_) => Err(ApiError::Unanswered("timed out".into())),
            }
        };
        traced(("kubernetes", method.as_str(), &path), answer).await
    }
}

#[async_trait]
impl Kubernetes for ApiServer {
    async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>, ApiError> {
        match self.send(collection(kind, namespace).get(name, &GetParams::default())).await {
            Err(ApiError::Refused { code: 404, .. }) => Ok(None),
            other => other.map(Some),
        }
    }

    async fn list(&self, kind: Kind, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
        let mut list = self.send(collection(kind, namespace).list(&ListParams::default().labels(selector))).await?;
        Ok(items(&mut list))
    }

    async fn page(
        &self,
        kind: Kind,
        namespace: &str,
        fields: &str,
        token: Option<String>,
    ) -> Result<(Vec<Value>, Option<String>), ApiError> {
        let parameters = ListParams { continue_token: token, ..ListParams::default().fields(fields).limit(PAGE) };
        let mut list = self.send(collection(kind, namespace).list(&parameters)).await?;
        let next = list["metadata"]["continue"].as_str().filter(|token| !token.is_empty()).map(str::to_owned);
        Ok((items(&mut list), next))
    }

    async fn write(&self, namespace: &str, write: &Write) -> Result<Value, ApiError> {
        if !self.mandate.holds() {
            return Err(ApiError::Unanswered("this operator is no longer the leader".into()));
        }
        let (collection, name) = (collection(write.kind, namespace), &write.name);
        let apply = PatchParams::apply(FIELD_MANAGER).force();
        let post = PostParams { field_manager: Some(FIELD_MANAGER.into()), dry_run: false };
        let only = |uid: &String| Preconditions { uid: Some(uid.clone()), resource_version: None };
        let request = match &write.verb {
            Verb::Apply(body) => collection.patch(name, &apply, &Patch::Apply(body)),
            Verb::ApplyTo { body, version } => {
                let mut body = body.clone();
                body["metadata"]["resourceVersion"] = version.clone();
                collection.patch(name, &apply, &Patch::Apply(body))
            }
            Verb::DryRun(body) => collection.patch(name, &apply.dry_run(), &Patch::Apply(body)),
            Verb::Patch(body) => collection.patch(name, &PatchParams::apply(FIELD_MANAGER), &Patch::Merge(body)),
            Verb::DryPatch(body) => {
                let parameters = PatchParams::apply(FIELD_MANAGER).dry_run().validation_strict();
                collection.patch(name, &parameters, &Patch::Merge(body))
            }
            Verb::Create(body) => collection.create(&post, serde_json::to_vec(body)?),
            Verb::ReplaceStatus(body) => {
                collection.replace_subresource("status", name, &post, serde_json::to_vec(body)?)
            }
            Verb::Delete { uid } => collection.delete(name, &DeleteParams::default().preconditions(only(uid))),
            Verb::DeletePod { uid, version, grace_seconds } => {
                let parameters = DeleteParams { grace_period_seconds: *grace_seconds, ..Default::default() };
                let as_read = Preconditions { resource_version: version.clone(), ..only(uid) };
                collection.delete(name, &parameters.preconditions(as_read))
            }
            Verb::Orphan { uid } => collection.delete(name, &DeleteParams::orphan().preconditions(only(uid))),
            Verb::Resize { patch, dry_run } => {
                let parameters = PatchParams { dry_run: *dry_run, ..PatchParams::apply(FIELD_MANAGER) };
                collection.patch_subresource("resize", name, &parameters, &Patch::Strategic(patch))
            }
        };
        self.send(request).await
    }
}
