//! A set of nodes, whatever server they run: its StatefulSet, its pods, and their restarts.

pub(crate) mod budget;
pub(crate) mod claims;
mod customized;
mod fallback;
pub(crate) mod hosts;
pub(crate) mod live;
pub(crate) mod node;
pub(crate) mod node_labels;
pub(crate) mod pods;
pub(crate) mod record;
pub(crate) mod resize;
mod revision;
pub(crate) mod roll;
mod separation;
pub(crate) mod statefulset;
mod storage_class;
mod template;
mod writes;

use std::collections::BTreeMap;
use std::ops::Range;

use k8s_openapi::api::core::v1::{
    ConfigMap, Container, ContainerPort, Probe, ResourceRequirements, Secret, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_api::{PodSettings, Storage, keys};
use quorate_node_spec::{LiveSpec, NodeSpec, Settings, file};
use serde_json::json;

pub(crate) use self::customized::Customized;
pub use self::revision::Revision;
pub(crate) use self::template::{STOCK_USER, Spread, port_is_open, tls_volume};
use crate::children::{Child, Labels, labels};
use crate::digest::digest;
use crate::overrides::Shape;
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::world::Kind;

/// On every pod of every set, and on no companion's.
pub(crate) const NODE_LABEL: &str = "quorate.dev/node";
/// On a pod: the name of its immutable ConfigMap, and of the Secret beside it.
const FIXED_ANNOTATION: &str = "quorate.dev/fixed-config";
/// On those two. The value says whether there is a Secret.
const FIXED_LABEL: &str = "quorate.dev/fixed-config";
const WITH_SECRET: &str = "with-secret";

/// What a kind of cluster asks of one set.
pub struct NodeSet {
    pub owner: Owner,
    pub pool: String,
    pub ids: Range<i32>,
    /// Whether its nodes vote in a quorum.
    pub votes: bool,
    /// The headless Service that gives its pods their names.
    pub service: String,
    /// The kind's own labels on each pod.
    pub labels: Labels,
    /// The kind's own annotations on each pod. They describe the revision, and go with it.
    pub annotations: Labels,
    pub server: Server,
    pub storage: Storage,
    pub pod: PodSettings,
    /// The node label to spread the pods over.
    pub spread_over: Option<String>,
    /// The label of the owner's pods that a new node is kept apart from.
    pub apart_from: &'static str,
    pub shares_hosts: bool,
    /// Whether a server can acknowledge a write alone, so that its volume is checked again once it has stopped.
    pub stops_before_erasure: bool,
    /// The name, image and variables of `install-launcher`.
    pub installer: Container,
    pub node_spec: NodeSpec,
    pub secret_settings: Settings,
    pub revision: Revision,
}

/// The main container.
pub struct Server {
    pub container: &'static str,
    pub image: String,
    pub resources: Option<ResourceRequirements>,
    pub ports: Vec<ContainerPort>,
    /// The handler of each probe that names none. It passes once the server is up.
    pub check: Probe,
    /// How long it goes on serving after its pod is deleted.
    pub linger_seconds: Option<i64>,
    pub data_path: &'static str,
    /// For an image that writes to its own directories as it starts.
    pub writable_root: bool,
    /// The image's user.
    pub user: Option<i64>,
    /// Beside those that every node has.
    pub volumes: Vec<(Volume, VolumeMount)>,
}

/// The objects of one resource's sets, but for their fixed config. The sets share their budgets.
pub(crate) fn object_names(sets: &[&NodeSet]) -> Vec<(Kind, String)> {
    let own = sets.iter().flat_map(|set| [(Kind::StatefulSet, set.name()), (Kind::ConfigMap, set.live_config_name())]);
    let budgets = sets.iter().take(1).flat_map(|set| budget::names(set));
    own.chain(budgets.map(|name| (Kind::PodDisruptionBudget, name))).collect()
}

impl NodeSet {
    pub fn name(&self) -> String {
        format!("{}-{}", self.owner.name, self.pool)
    }

    pub fn pod_name(&self, id: i32) -> String {
        format!("{}-{id}", self.name())
    }

    pub fn claim_name(&self, id: i32) -> String {
        format!("{}-{}", quorate_api::DATA_VOLUME, self.pod_name(id))
    }

    pub fn host(&self, id: i32) -> String {
        format!("{}.{}", self.pod_name(id), self.node_spec.domain)
    }

    pub fn live_config_name(&self) -> String {
        format!("{}-live", self.name())
    }

    /// The revision stands in for the secret settings, so the name gives nothing away.
    pub fn fixed_config_name(&self) -> String {
        format!("{}-{}", self.name(), digest(&json!([self.node_spec, self.revision.hash()])))
    }

    /// The mutable ConfigMap: `live`, and the kind's other files.
    pub(crate) fn live_config(&self, live: &LiveSpec, others: Vec<(&str, String)>) -> Child {
        let files = others
            .into_iter()
            .chain([(file::LIVE, format!("{:#}", json!(live))), (file::RESOURCE_UID, self.owner.uid.clone())]);
        let data = files.map(|(name, content)| (name.to_owned(), content)).collect();
        let config =
            ConfigMap { metadata: self.child(&self.live_config_name()), data: Some(data), ..Default::default() };
        Child::new(Kind::ConfigMap, &config)
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape {
            pool: Some(self.pool.clone()),
            spec: self.pod_spec(Spread::Required),
            revision: Some(self.revision.hash()),
        }
    }

    pub(crate) fn selector(&self) -> Labels {
        let mut selector = self.owner.selector();
        selector.insert(keys::POOL.into(), self.pool.clone());
        selector
    }

    pub(crate) fn child(&self, name: &str) -> ObjectMeta {
        let mut metadata = self.owner.child(name);
        metadata.labels.get_or_insert_default().extend(self.selector());
        metadata
    }

    fn fixed_child(&self, name: &str, marker: &str) -> ObjectMeta {
        let mut metadata = self.child(name);
        metadata.labels.get_or_insert_default().extend(labels([(FIXED_LABEL, marker)]));
        metadata
    }

    /// Secret settings are copied, so that a new value reaches a node only by way of the planner.
    pub(crate) fn fixed_config(&self) -> Vec<Child> {
        let has_secret = !self.secret_settings.is_empty();
        let metadata = self.fixed_child(&self.fixed_config_name(), if has_secret { WITH_SECRET } else { "plain" });
        let data = BTreeMap::from([(file::NODE.to_owned(), format!("{:#}", json!(self.node_spec)))]);
        let config =
            ConfigMap { metadata: metadata.clone(), immutable: Some(true), data: Some(data), ..Default::default() };
        let mut children = vec![Child::new(Kind::ConfigMap, &config)];
        if has_secret {
            let secret =
                Entries::new([(file::SECRET_SETTINGS, json!(self.secret_settings).to_string())]).secret(metadata);
            children.push(Child::new(Kind::Secret, &Secret { immutable: Some(true), ..secret }));
        }
        children
    }

    /// The config of an earlier revision, with today's labels and annotations.
    fn earlier_fixed_config(&self, kind: Kind, name: &str, live: &serde_json::Value) -> Child {
        let metadata = self.fixed_child(name, live["metadata"]["labels"][FIXED_LABEL].as_str().unwrap_or_default());
        Child::new(
            kind,
            &json!({"apiVersion": "v1", "kind": kind.to_string(), "metadata": metadata, "immutable": true, "data": live["data"]}),
        )
    }
}
