//! A resource, as its children name it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use quorate_api::{ClusterLayout, Storage, keys};
use serde_json::Value;

use crate::layout::Layout;
use crate::objects::child::{Labels, labels};
use crate::objects::metadata::Metadata;
use crate::ports::kubernetes::{ApiError, Kind, metadata_of};
use crate::reader::Reader;

/// The resource that is being reconciled.
#[derive(Debug, Clone)]
pub struct Owner {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub generation: i64,
    /// Whose names its children have. It cannot change while the resource exists.
    pub cluster_layout: ClusterLayout,
    /// What the user wants on every child.
    pub common: Metadata,
    /// Whether every volume has `whenDeleted: Delete`, so that no child needs to outlive the resource.
    pub deletes_all_data: bool,
}

impl Owner {
    pub fn new(kind: Kind, namespace: &str, name: &str, uid: &str) -> Self {
        Self {
            kind,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            uid: uid.to_owned(),
            generation: 0,
            cluster_layout: ClusterLayout::default(),
            common: Metadata::default(),
            deletes_all_data: false,
        }
    }

    /// `None` once its deletion has begun. Nothing is recreated after that, or a foreground deletion would never end.
    pub async fn read(io: &Reader, kind: Kind, namespace: &str, name: &str) -> Result<Option<(Self, Value)>, ApiError> {
        let Some(resource) = io.kubernetes.get(kind, namespace, name).await? else { return Ok(None) };
        let metadata = metadata_of(&resource)?;
        let owner = Self::new(kind, namespace, name, metadata.uid.as_deref().unwrap_or_default());
        let owner = Self { generation: metadata.generation.unwrap_or_default(), ..owner.with_layout_of(&resource) };
        Ok(metadata.deletion_timestamp.is_none().then_some((owner, resource)))
    }

    /// With the layout that this resource's spec names.
    pub fn with_layout_of(self, resource: &Value) -> Self {
        let is_strimzis = self.kind == Kind::KafkaCluster && resource["spec"]["layout"] == "Strimzi";
        Self { cluster_layout: if is_strimzis { ClusterLayout::Strimzi } else { ClusterLayout::Quorate }, ..self }
    }

    pub fn layout(&self) -> Layout<'_> {
        Layout { kind: self.kind, namespace: &self.namespace, name: &self.name, style: self.cluster_layout }
    }

    /// With what a spec says about all of its children.
    pub fn with_common<'a>(
        &self,
        labels: &Labels,
        annotations: &Labels,
        storage: impl IntoIterator<Item = &'a Storage>,
    ) -> Self {
        let common = Metadata { labels: labels.clone(), annotations: annotations.clone() };
        Self { common, deletes_all_data: storage.into_iter().all(Storage::goes_with_resource), ..self.clone() }
    }

    /// Selects all of its children.
    pub fn selector(&self) -> Labels {
        labels([(keys::KIND, &self.kind.to_string()), (keys::CLUSTER, &self.name)])
    }

    /// What every child carries.
    pub fn metadata(&self) -> Metadata {
        let mut all = labels([
            ("app.kubernetes.io/name", &self.layout().application()),
            ("app.kubernetes.io/instance", &self.name),
            ("app.kubernetes.io/managed-by", "quorate"),
        ]);
        all.extend(self.common.labels.clone().into_iter().chain(self.selector()));
        Metadata { labels: all, annotations: self.common.annotations.clone() }
    }

    pub fn reference(&self) -> OwnerReference {
        OwnerReference {
            api_version: "quorate.dev/v1".into(),
            kind: self.kind.to_string(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }

    pub fn child(&self, name: &str) -> ObjectMeta {
        ObjectMeta { owner_references: Some(vec![self.reference()]), ..named(name, self.metadata()) }
    }

    /// For an object that lasts as long as the resource's data.
    pub fn retained_child(&self, name: &str) -> ObjectMeta {
        let owner_references = self.deletes_all_data.then(|| vec![self.reference()]);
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
