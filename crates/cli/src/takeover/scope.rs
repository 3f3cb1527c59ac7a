//! The cluster that a command is about, and the requests that it makes. Each write can be repeated.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, Client};
use quorate_api::keys;
use serde_json::{Value, json};

use super::kinds::{self, Kind, Served};
use super::object::{Object, merge_patch};
use super::strimzi::{CLUSTER_LABEL, KIND_LABEL};
use crate::connection::plainly;

/// Flux removes the fields of every manager whose name starts with `kubectl`.
const FIELD_MANAGER: &str = "quorate-takeover";
const ATTEMPTS: usize = 10;
const BETWEEN_ATTEMPTS: Duration = Duration::from_secs(2);
const AT_ONCE: usize = 16;

pub struct Scope {
    pub client: Client,
    pub namespace: String,
    /// That of the `Kafka`, and of the `KafkaCluster`.
    pub name: String,
    /// For each wait.
    pub timeout: Option<Duration>,
    pub served: Served,
}

impl Scope {
    pub fn objects(&self, kind: Kind) -> Objects {
        self.objects_in(kind, Some(&self.namespace))
    }

    /// `None` is every namespace, which can only be listed.
    pub fn objects_in(&self, kind: Kind, namespace: Option<&str>) -> Objects {
        let api = |resource: ApiResource| match namespace {
            Some(namespace) => (Api::namespaced_with(self.client.clone(), namespace, &resource), resource),
            None => (Api::all_with(self.client.clone(), &resource), resource),
        };
        Objects { kind, served: self.served.resource(kind).map(api) }
    }

    pub async fn kafka(&self) -> Result<Option<Value>> {
        self.objects(kinds::KAFKA).get(&self.name).await
    }

    pub async fn cluster(&self) -> Result<Option<Value>> {
        self.objects(kinds::CLUSTER).get(&self.name).await
    }

    /// The pools, topics, users or rebalances that name this `Kafka`.
    pub async fn members(&self, kind: Kind, namespace: &str) -> Result<Vec<Value>> {
        self.objects_in(kind, Some(namespace)).list(&format!("{CLUSTER_LABEL}={}", self.name)).await
    }

    /// What Strimzi has made for this `Kafka`. A `KafkaConnect` of the same name has another kind in its label.
    pub async fn strimzis(&self, kind: Kind) -> Result<Vec<Value>> {
        self.objects(kind).list(&format!("{CLUSTER_LABEL}={},{KIND_LABEL}=Kafka", self.name)).await
    }

    pub async fn users_secrets(&self, namespace: &str) -> Result<Vec<Value>> {
        let selector = format!("{CLUSTER_LABEL}={},{KIND_LABEL}=KafkaUser", self.name);
        self.objects_in(kinds::SECRET, Some(namespace)).list(&selector).await
    }

    /// What Quorate has made or adopted for this `KafkaCluster`.
    pub async fn quorates(&self, kind: Kind) -> Result<Vec<Value>> {
        let selector = format!("{}={},{}={}", keys::CLUSTER, self.name, keys::KIND, kinds::CLUSTER.name);
        self.objects(kind).list(&selector).await
    }

    /// `change` is given a copy of the object. Nothing is written if it changes nothing, or if the object has gone.
    pub async fn edit(&self, kind: Kind, object: &Value, change: impl Fn(&mut Value)) -> Result<()> {
        self.objects_in(kind, Some(object.namespace())).edit(object, change).await
    }

    pub async fn edit_all(&self, kind: Kind, objects: &[Value], change: impl Fn(&mut Value)) -> Result<()> {
        all(objects.iter().map(|object| self.edit(kind, object, &change))).await?;
        Ok(())
    }

    /// Leaves an object of that name as it is, if there is one.
    pub async fn create(&self, kind: Kind, manifest: &Value) -> Result<()> {
        self.objects_in(kind, Some(manifest.namespace())).create(manifest, false).await
    }

    pub async fn delete_all(&self, kind: Kind, objects: &[Value], how: DeleteParams) -> Result<()> {
        let how = &how;
        let deletions = objects
            .iter()
            .map(|object| async move { self.objects_in(kind, Some(object.namespace())).delete(object, how).await });
        all(deletions).await?;
        Ok(())
    }

    pub async fn delete_named(&self, kind: Kind, name: &str) -> Result<()> {
        let found = self.objects(kind).get(name).await?;
        self.delete_all(kind, found.as_slice(), DeleteParams::background()).await
    }

    /// The command line of this takeover, for a message.
    pub fn command(&self, flag: &str) -> String {
        format!("kubectl quorate takeover {} -n {} {flag}", self.name, self.namespace).trim_end().to_owned()
    }
}

/// Runs a few requests at a time, and returns their results in order.
pub async fn all<T>(requests: impl IntoIterator<Item = impl Future<Output = Result<T>>>) -> Result<Vec<T>> {
    stream::iter(requests).buffered(AT_ONCE).try_collect().await
}

/// The objects of one kind in one namespace.
pub struct Objects {
    kind: Kind,
    served: Option<(Api<DynamicObject>, ApiResource)>,
}

impl Objects {
    fn api(&self) -> Result<&(Api<DynamicObject>, ApiResource)> {
        let Kind { plural, group, .. } = self.kind;
        self.served.as_ref().with_context(|| format!("this cluster lacks the CRD {plural}.{group}: install it again"))
    }

    pub async fn get(&self, name: &str) -> Result<Option<Value>> {
        let Some((api, resource)) = &self.served else { return Ok(None) };
        let found = retried(|| api.get_opt(name)).await.map_err(plainly)?;
        found.map(|object| as_json(object, resource)).transpose()
    }

    /// An empty selector lists them all.
    pub async fn list(&self, selector: &str) -> Result<Vec<Value>> {
        let Some((api, resource)) = &self.served else { return Ok(Vec::new()) };
        let parameters = ListParams::default().labels(selector);
        let found = retried(|| api.list(&parameters)).await.map_err(plainly)?;
        found.into_iter().map(|object| as_json(object, resource)).collect()
    }

    pub async fn create(&self, manifest: &Value, dry_run: bool) -> Result<()> {
        let (api, resource) = self.api()?;
        let mut manifest = manifest.clone();
        manifest["apiVersion"] = resource.api_version.as_str().into();
        let object: DynamicObject = serde_json::from_value(manifest.clone())?;
        let parameters = PostParams { dry_run, field_manager: Some(FIELD_MANAGER.into()) };
        match retried(|| api.create(&parameters, &object)).await {
            Ok(_) => Ok(()),
            Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
            Err(error) => Err(plainly(error).context(format!("cannot create {}", manifest.id()))),
        }
    }

    async fn edit(&self, object: &Value, change: impl Fn(&mut Value)) -> Result<()> {
        let (api, _) = self.api()?;
        let mut current = object.clone();
        let parameters = PatchParams::apply(FIELD_MANAGER);
        for _ in 0..ATTEMPTS {
            let mut changed = current.clone();
            change(&mut changed);
            if changed == current {
                return Ok(());
            }
            // A merge patch replaces whole lists, so it must not land on a later version.
            let mut patch = merge_patch(&current, &changed);
            patch["metadata"]["resourceVersion"] = current["metadata"]["resourceVersion"].clone();
            let patch = Patch::Merge(patch);
            match retried(|| api.patch(object.name(), &parameters, &patch)).await {
                Ok(_) => return Ok(()),
                Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => {}
                Err(error) => return Err(plainly(error).context(format!("cannot change {}", object.id()))),
            }
            match self.get(object.name()).await? {
                Some(latest) if latest.uid() == object.uid() => current = latest,
                _ => return Ok(()),
            }
        }
        bail!("something else keeps changing {}: stop that, and run this again", object.id())
    }

    pub async fn merge_status(&self, name: &str, status: &Value) -> Result<()> {
        let (api, _) = self.api()?;
        let (parameters, patch) = (PatchParams::apply(FIELD_MANAGER), Patch::Merge(json!({"status": status})));
        let patched = retried(|| api.patch_status(name, &parameters, &patch)).await.map_err(plainly);
        patched.map(drop).with_context(|| format!("cannot write the status of {}/{name}", self.kind.name))
    }

    async fn delete(&self, object: &Value, how: &DeleteParams) -> Result<()> {
        let (api, _) = self.api()?;
        let this_one = Preconditions { uid: Some(object.uid().to_owned()), resource_version: None };
        let parameters = how.clone().preconditions(this_one);
        match retried(|| api.delete(object.name(), &parameters)).await {
            Ok(_) => Ok(()),
            Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => Ok(()),
            Err(error) => Err(plainly(error).context(format!("cannot delete {}", object.id()))),
        }
    }
}

/// The items of a list lack their kind.
fn as_json(object: DynamicObject, resource: &ApiResource) -> Result<Value> {
    let mut object = serde_json::to_value(object)?;
    object["apiVersion"] = resource.api_version.as_str().into();
    object["kind"] = resource.kind.as_str().into();
    Ok(object)
}

/// A takeover can last for hours, so it outlasts a short outage of the API server.
async fn retried<T, F: Future<Output = kube::Result<T>>>(request: impl Fn() -> F) -> kube::Result<T> {
    for _ in 1..ATTEMPTS {
        match request().await {
            Err(kube::Error::Api(status)) if status.code == 429 || status.code >= 500 => {}
            Err(kube::Error::HyperError(_) | kube::Error::Service(_)) => {}
            outcome => return outcome,
        }
        tokio::time::sleep(BETWEEN_ATTEMPTS).await;
    }
    request().await
}
