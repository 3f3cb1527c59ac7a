//! A pool of nodes as it should be, whatever server they run.

use std::ops::Range;

use k8s_openapi::api::core::v1::{Container, ContainerPort, Probe, ResourceRequirements, Volume, VolumeMount};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_api::{LAUNCHER_CONTAINER, PodSettings, Sizing, Storage, ZoneAwareness, keys};
use quorate_node_spec::{NodeSpec, Settings};
use quorate_planner::NodeId;

use crate::layout::PoolLayout;
use crate::nodes::revision::{Revision, RevisionPart};
use crate::objects::child::Labels;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::overrides::rules::Overrides;
use crate::ports::kubernetes::Kind;
use crate::state::NODE_LABEL;

/// One pool of nodes, which runs as one StatefulSet.
pub struct NodeSet {
    pub owner: Owner,
    pub pool: String,
    /// What stands for the pool in the names of its pods and PVCs. If it is not `pool`, the operator creates them.
    pub name_in_pods: String,
    /// Where the pool stands in the spec, for messages.
    pub field: String,
    /// Every node that is to run. That includes those which the spec has dropped, and which cannot stop yet.
    pub ids: Range<NodeId>,
    /// Whether its nodes vote in a quorum.
    pub votes: bool,

    /// The kind's own labels on each pod.
    pub labels: Labels,
    /// The kind's own annotations on each pod. They describe the revision, and go with it.
    pub annotations: Labels,
    pub server: Server,
    pub resources: Option<ResourceRequirements>,
    /// What each node keeps its data on, or once did. The others follow the first by name. Empty if it keeps none.
    pub volumes: Vec<DataVolume>,
    pub pod: PodSettings,
    /// The node label to spread the pods over.
    pub spread_over: Option<String>,
    /// A new node may not share a Kubernetes node with those pods of the resource that have this label.
    pub apart_from: &'static str,
    pub shares_hosts: bool,
    /// Whether its PVC is deleted only after the server has stopped and a second safety check has passed. A broker
    /// needs that, as it can acknowledge a write alone until it stops.
    pub stops_before_erasure: bool,
    /// The name, image and variables of `install-launcher`.
    pub installer: Container,
    /// Whether `install-launcher` runs the operator's own image.
    pub has_own_installer: bool,
    pub node_spec: NodeSpec,
    pub secret_settings: Settings,
    pub revision: Revision,
}

/// The main container.
pub struct Server {
    pub container: &'static str,
    pub image: String,
    pub image_source: ImageSource,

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
    /// Whether the server is told its zone, which makes `zoneAwareness` part of its revision.
    pub reads_zone: bool,
    /// More volumes and mounts, besides those that every node has.
    pub mounts: Vec<(Volume, VolumeMount)>,
}

/// What decides the main container's image, for messages.
#[derive(Clone, Copy)]
pub enum ImageSource {
    /// `spec.version`, as the tag of the stock image.
    Version,
    /// `spec.image`.
    Image,
    Override,
}

/// Each node has a PVC for it.
pub struct DataVolume {
    pub name: String,
    pub mount_path: String,
    /// The pool's, with this volume's own size and class.
    pub storage: Storage,
    pub state: VolumeState,
}

/// A volume that is removed from the spec goes through these in order, and can go back from any.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum VolumeState {
    Wanted,
    /// A node may still have data on it, so the revision keeps it.
    Leaving,
    /// No node uses it, but a pod or a pod template still mounts it.
    Unmounting,
    /// Only its PVCs are left.
    Removed,
}

impl DataVolume {
    pub fn is_first(&self) -> bool {
        self.name == self.storage.first_volume()
    }

    pub fn is_wanted(&self) -> bool {
        self.state == VolumeState::Wanted
    }

    pub fn is_in_revision(&self) -> bool {
        matches!(self.state, VolumeState::Wanted | VolumeState::Leaving)
    }

    /// Whether it has left the spec, and its removal is not over.
    pub fn is_being_removed(&self) -> bool {
        matches!(self.state, VolumeState::Leaving | VolumeState::Unmounting)
    }

    /// Whether the pod or the pod template with these annotations mounts it.
    pub fn is_mounted_by(&self, annotations: &Labels) -> bool {
        let further = annotations.get(keys::VOLUMES);
        self.is_first() || further.is_some_and(|names| names.split(',').any(|name| name == self.name))
    }
}

/// What the user's spec says of a pool, whatever its kind.
pub struct PoolSpec<'a> {
    pub name: &'a str,
    pub field: String,
    pub ids: Range<NodeId>,
    pub sizing: Sizing<'a>,
    pub pod: Option<&'a PodSettings>,
    pub zones: Option<&'a ZoneAwareness>,
    pub shares_hosts: bool,
}

impl NodeSet {
    /// A pool of voters, with the overrides applied. The kind then adds its own labels and revision parts.
    pub fn new(
        owner: &Owner,
        pool: PoolSpec<'_>,
        mut server: Server,
        launch: quorate_node_spec::Server,
        overrides: &Overrides,
        options: &Options,
    ) -> Self {
        let mut pod = pool.pod.cloned().unwrap_or_default();
        let own_image = server.image.clone();
        overrides.customize(Some(pool.name), server.container, &mut server.image, &mut pod);
        if server.image != own_image {
            server.image_source = ImageSource::Override;
        }
        let mut installer = Container { name: LAUNCHER_CONTAINER.into(), ..Default::default() };
        overrides.apply(Some(pool.name), &mut installer);
        let spread_over = pool.zones.map(|zones| zones.node_label.clone());
        let zone_label = spread_over.clone().filter(|_| server.reads_zone);

        let mut revision = Revision::new(&server.image, pool.sizing.resources, &pod);
        revision.add(RevisionPart::InstallerImage, &installer.image);
        revision.add(RevisionPart::InstallerEnv, &installer.env);
        revision.add(RevisionPart::Heap, &pool.sizing.chosen_heap_mebibytes());
        revision.add(RevisionPart::ZoneAwareness, &zone_label);

        // What the installation adds comes after the revision, so that changing it restarts nothing.
        let platform = &options.platform;
        let has_own_installer = installer.image.is_none();
        installer.image.get_or_insert_with(|| options.image.clone());
        installer.image_pull_policy.clone_from(&platform.pull_policy);
        platform.add_pull_secrets(&mut pod);
        server.image = platform.mirrored(server.image);
        server.user = server.user.and_then(|user| platform.user(user));

        Self {
            owner: owner.clone(),
            pool: pool.name.to_owned(),
            name_in_pods: pool.name.to_owned(),
            field: pool.field,
            ids: pool.ids,
            votes: true,
            labels: Labels::new(),
            annotations: Labels::new(),
            volumes: Vec::from_iter(pool.sizing.storage.map(|storage| DataVolume {
                name: storage.first_volume().into(),
                mount_path: server.data_path.into(),
                storage: storage.clone(),
                state: VolumeState::Wanted,
            })),
            server,
            resources: pool.sizing.resources.cloned(),
            pod,
            spread_over,
            apart_from: NODE_LABEL,
            shares_hosts: pool.shares_hosts,
            stops_before_erasure: false,
            installer,
            has_own_installer,
            node_spec: NodeSpec { domain: owner.layout().domain(pool.name), zone_label, server: launch },
            secret_settings: Settings::new(),
            revision,
        }
    }

    pub fn layout(&self) -> PoolLayout {
        self.owner.layout().pool_with_pods(&self.pool, &self.name_in_pods)
    }

    /// The name of its StatefulSet.
    pub fn name(&self) -> String {
        self.layout().statefulset
    }

    pub fn pod_name(&self, id: NodeId) -> String {
        self.layout().pod(id)
    }

    pub fn first_volume(&self) -> &str {
        self.volumes.first().map_or("", |volume| volume.name.as_str())
    }

    /// The PVC of the node's first volume, which has the node's annotations.
    pub fn pvc_name(&self, id: NodeId) -> String {
        self.layout().pvc(self.first_volume(), id)
    }

    pub fn host(&self, id: NodeId) -> String {
        format!("{}.{}", self.pod_name(id), self.owner.layout().domain(&self.pool))
    }

    pub fn selector(&self) -> Labels {
        let mut selector = self.owner.selector();
        selector.insert(keys::POOL.into(), self.pool.clone());
        selector
    }

    pub fn child(&self, name: &str) -> ObjectMeta {
        let mut metadata = self.owner.child(name);
        metadata.labels.get_or_insert_default().extend(self.selector());
        metadata
    }

    /// The objects that it writes, except the immutable ConfigMap and Secret. A resource's pools share their PDBs.
    pub fn object_names(&self) -> impl Iterator<Item = (Kind, String)> + use<> {
        let pdbs = self.owner.layout().pdbs(&self.pool).map(|name| (Kind::PodDisruptionBudget, name));
        [(Kind::StatefulSet, self.name()), (Kind::ConfigMap, self.layout().live_config())].into_iter().chain(pdbs)
    }
}

/// The label that tells Kubernetes nodes apart.
pub const HOSTNAME: &str = "kubernetes.io/hostname";
