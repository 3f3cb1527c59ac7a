//! A resource, as its children name it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use quorate_api::{Storage, keys};
use serde_json::Value;

use crate::children::{Labels, labels};
use crate::metadata::Metadata;
use crate::world::{ApiError, Kind, World};

/// The resource that a pass is about.
#[derive(Debug, Clone)]
pub struct Owner {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub(crate) generation: i64,
    /// What the user wants on every child.
    pub common: Metadata,
    /// Whether all its data goes with it, so that nothing is worth outliving it.
    pub leaves_nothing: bool,
}

impl Owner {
    pub fn new(kind: Kind, namespace: &str, name: &str, uid: &str) -> Self {
        Self {
            kind,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            uid: uid.to_owned(),
            generation: 0,
            common: Metadata::default(),
            leaves_nothing: false,
        }
    }

    /// `None` once its deletion has begun: nothing is then made again, or a foreground deletion would never end.
    pub(crate) async fn read(
        world: &World,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<(Self, Value)>, ApiError> {
        let resource = world
            .kubernetes
            .get(kind, namespace, name)
            .await?
            .filter(|resource| resource["metadata"]["deletionTimestamp"].is_null());
        Ok(resource.map(|resource| {
            let metadata = &resource["metadata"];
            let owner = Self::new(kind, namespace, name, metadata["uid"].as_str().unwrap_or_default());
            (Self { generation: metadata["generation"].as_i64().unwrap_or_default(), ..owner }, resource)
        }))
    }

    fn application(&self) -> String {
        self.kind
            .to_string()
            .trim_end_matches("Cluster")
            .trim_end_matches("Ensemble")
            .trim_start_matches("Stateful")
            .to_lowercase()
    }

    /// The name of a child that every kind has. Resources of two kinds may share a name, so only Kafka's is bare.
    pub(crate) fn name_for(&self, purpose: &str) -> String {
        match self.kind {
            Kind::KafkaCluster => format!("{}-{purpose}", self.name),
            _ => format!("{}-{}-{purpose}", self.name, self.application()),
        }
    }

    /// Without the cluster's domain, which a pod's search path supplies, whatever it is.
    pub(crate) fn host(&self, service: &str) -> String {
        format!("{service}.{}.svc", self.namespace)
    }

    /// With what a spec says about all of its children.
    pub(crate) fn with_common<'a>(
        &self,
        labels: &Labels,
        annotations: &Labels,
        storage: impl IntoIterator<Item = &'a Storage>,
    ) -> Self {
        let common = Metadata { labels: labels.clone(), annotations: annotations.clone() };
        Self { common, leaves_nothing: storage.into_iter().all(Storage::goes_with_resource), ..self.clone() }
    }

    /// Selects all of its children.
    pub(crate) fn selector(&self) -> Labels {
        labels([(keys::KIND, &self.kind.to_string()), (keys::CLUSTER, &self.name)])
    }

    /// What every child carries.
    pub(crate) fn metadata(&self) -> Metadata {
        let mut all = labels([
            ("app.kubernetes.io/name", &self.application()),
            ("app.kubernetes.io/instance", &self.name),
            ("app.kubernetes.io/managed-by", "quorate"),
        ]);
        all.extend(self.common.labels.clone().into_iter().chain(self.selector()));
        Metadata { labels: all, annotations: self.common.annotations.clone() }
    }

    pub(crate) fn reference(&self) -> OwnerReference {
        OwnerReference {
            api_version: "quorate.dev/v1".into(),
            kind: self.kind.to_string(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }

    pub(crate) fn child(&self, name: &str) -> ObjectMeta {
        ObjectMeta { owner_references: Some(vec![self.reference()]), ..named(name, self.metadata()) }
    }

    /// For an object that lasts as long as the resource's data.
    pub(crate) fn heir(&self, name: &str) -> ObjectMeta {
        let owner_references = self.leaves_nothing.then(|| vec![self.reference()]);
        ObjectMeta { owner_references, ..named(name, self.metadata().never_pruned()) }
    }
}

fn named(name: &str, Metadata { labels, annotations }: Metadata) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.to_owned()),
        labels: Some(labels),
        annotations: Some(annotations),
        ..Default::default()
    }
}
