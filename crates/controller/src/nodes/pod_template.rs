//! The pod that a node runs in.

use k8s_openapi::api::core::v1::{
    ConfigMapVolumeSource, Container, DownwardAPIVolumeFile, DownwardAPIVolumeSource, EmptyDirVolumeSource, ExecAction,
    Lifecycle, LifecycleHandler, ObjectFieldSelector, PodAffinityTerm, PodAntiAffinity, PodSpec, Probe,
    SecurityContext, TCPSocketAction, Volume, VolumeMount, WeightedPodAffinityTerm,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use quorate_api::OWN_VOLUME_PREFIX;
use quorate_node_spec::{annotation, file, path};

use crate::nodes::node_set::{HOSTNAME, NodeSet};
use crate::objects::metadata::Metadata;
use crate::objects::pod_spec::{self, Access, Parts, own_mount, own_volume, secret_source};
use crate::overrides::rules::RenderedPod;
use crate::state::NODE_LABEL;

/// A server that is killed while it shuts down must recover its log, which takes far longer.
const GRACE_SECONDS: i64 = 600;
/// The user of most stock images.
pub const STOCK_USER: i64 = 1000;

/// The cluster autoscaler removes no Kubernetes node while a pod there has an `emptyDir` on disk that this does not list.
const SAFE_TO_EVICT_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
pub const LAUNCHER_VOLUME: &str = "launcher";
const TMP_VOLUME: &str = "tmp";

impl NodeSet {
    pub fn pod_metadata(&self) -> Metadata {
        let selecting =
            self.labels.clone().into_iter().chain(self.selector()).chain([(NODE_LABEL.into(), "true".into())]);
        let mut metadata = pod_spec::metadata(&self.owner, self.server.container, &self.pod, selecting.collect());
        let own = [LAUNCHER_VOLUME, TMP_VOLUME].map(|name| format!("{OWN_VOLUME_PREFIX}{name}"));
        let volumes = Vec::from_iter(own.into_iter().chain(metadata.annotations.remove(SAFE_TO_EVICT_VOLUMES)));
        metadata.annotations.insert(SAFE_TO_EVICT_VOLUMES.into(), volumes.join(","));
        metadata
    }

    /// How long its pods may take to shut down.
    pub fn grace_seconds(&self) -> i64 {
        self.pod.termination_grace_period_seconds.unwrap_or(GRACE_SECONDS)
    }

    pub fn rendered_pod(&self) -> RenderedPod {
        RenderedPod { pool: Some(self.pool.clone()), spec: self.pod_spec(), revision: Some(self.revision.hash()) }
    }

    pub fn pod_spec(&self) -> PodSpec {
        let installer = Container {
            command: Some(vec![path::IMAGE_LAUNCHER.into(), "install".into()]),
            volume_mounts: Some(vec![own_mount(LAUNCHER_VOLUME, path::LAUNCHER_DIR, Access::ReadWrite)]),
            // The server's own resources add nothing to the pod's total, and satisfy quotas and the Guaranteed QoS
            // class.
            resources: self.resources.clone(),
            ..self.installer.clone()
        };
        let data = self.volumes.iter().filter(|volume| volume.is_in_revision()).map(|volume| VolumeMount {
            name: volume.name.clone(),
            mount_path: volume.mount_path.clone(),
            ..Default::default()
        });
        let main = Container {
            name: self.server.container.into(),
            image: Some(self.server.image.clone()),
            command: Some(vec![path::LAUNCHER.into(), "run".into()]),
            ports: Some(self.server.ports.clone()),
            resources: self.resources.clone(),
            volume_mounts: Some(data.chain(self.hosts_mount()).collect()),
            security_context: self
                .server
                .writable_root
                .then(|| SecurityContext { read_only_root_filesystem: Some(false), ..Default::default() }),
            lifecycle: Some(before_stop(self.server.linger_seconds.unwrap_or_default())),
            ..Default::default()
        };
        let check = self.server.check.clone();
        let parts = Parts {
            main,
            installer: Some(installer),
            volumes: self.own_volumes(),
            check,
            user: self.server.user,
            grace_seconds: GRACE_SECONDS,
        };
        let mut spec = parts.with(&self.pod);
        self.keep_apart(&mut spec);
        spec
    }

    /// The file that `install-launcher` writes, in which the node finds its own name.
    fn hosts_mount(&self) -> Option<VolumeMount> {
        let is_free = self.pod.volume_mounts.iter().all(|theirs| theirs.mount_path != path::HOSTS);
        let mount = own_mount(LAUNCHER_VOLUME, path::HOSTS, Access::ReadOnly);
        // An override may name the image of a release that writes no such file.
        (is_free && self.has_own_installer).then(|| VolumeMount { sub_path: Some(file::HOSTS.into()), ..mount })
    }

    fn own_volumes(&self) -> Vec<(Volume, VolumeMount)> {
        let scratch = |medium: Option<&str>| Volume {
            empty_dir: Some(EmptyDirVolumeSource { medium: medium.map(str::to_owned), ..Default::default() }),
            ..Default::default()
        };
        let config = |name: String| Volume {
            config_map: Some(ConfigMapVolumeSource { name, ..Default::default() }),
            ..Default::default()
        };
        let mut volumes = vec![
            own_volume(LAUNCHER_VOLUME, path::LAUNCHER_DIR, Access::ReadOnly, scratch(None)),
            own_volume("run", path::RUN, Access::ReadWrite, scratch(Some("Memory"))),
            // The JVM unpacks compression libraries there.
            own_volume(TMP_VOLUME, "/tmp", Access::ReadWrite, scratch(None)),
            own_volume("fixed", path::FIXED, Access::ReadOnly, config(self.fixed_config_name())),
            own_volume("live", path::LIVE, Access::ReadOnly, config(self.layout().live_config())),
        ];
        volumes.extend(self.server.mounts.clone());
        volumes.push(own_volume("pod", path::POD, Access::ReadOnly, downward_api()));
        if !self.secret_settings.is_empty() {
            volumes.push(own_volume("secret", path::SECRET, Access::ReadOnly, secret_source(self.fixed_config_name())));
        }
        volumes
    }

    /// Prefers separate hosts and even zones, unless the user has set an anti-affinity or that constraint. `placement.rs`
    /// turns them into requirements for a new node.
    fn keep_apart(&self, spec: &mut PodSpec) {
        let term = PodAffinityTerm {
            label_selector: Some(self.pods_to_avoid()),
            topology_key: HOSTNAME.into(),
            ..Default::default()
        };
        spec.affinity.get_or_insert_default().pod_anti_affinity.get_or_insert(PodAntiAffinity {
            preferred_during_scheduling_ignored_during_execution: Some(vec![WeightedPodAffinityTerm {
                weight: 100,
                pod_affinity_term: term,
            }]),
            ..Default::default()
        });
        let is_free =
            |label: &&String| self.pod.topology_spread_constraints.iter().all(|theirs| theirs.topology_key != **label);
        if let Some(label) = self.spread_over.as_ref().filter(is_free) {
            spec.topology_spread_constraints.get_or_insert_default().push(self.preferred_spread(label));
        }
    }
}

pub fn tls_volume(secret: String) -> (Volume, VolumeMount) {
    own_volume("tls", path::TLS, Access::ReadOnly, secret_source(secret))
}

pub fn port_is_open(port: u16) -> Probe {
    Probe {
        tcp_socket: Some(TCPSocketAction { port: IntOrString::Int(port.into()), host: None }),
        ..Default::default()
    }
}

fn before_stop(linger_seconds: i64) -> Lifecycle {
    let command = vec![path::LAUNCHER.into(), "before-stop".into(), format!("--linger={linger_seconds}")];
    let hook = LifecycleHandler { exec: Some(ExecAction { command: Some(command) }), ..Default::default() };
    Lifecycle { pre_stop: Some(hook), ..Default::default() }
}

fn downward_api() -> Volume {
    let fields = [
        (file::POD_NAME, "metadata.name".to_owned()),
        (file::ANNOTATIONS, "metadata.annotations".to_owned()),
        (file::PERMIT, format!("metadata.annotations['{}']", annotation::PERMIT)),
        (file::NODE_LABELS, format!("metadata.annotations['{}']", annotation::NODE_LABELS)),
        (file::ADDRESSES, format!("metadata.annotations['{}']", annotation::ADDRESSES)),
        (file::ADDRESSES_FOR, format!("metadata.annotations['{}']", annotation::ADDRESSES_FOR)),
        (file::POD_NAMESPACE, "metadata.namespace".to_owned()),
        (file::POD_UID, "metadata.uid".to_owned()),
    ];
    let items = fields.map(|(path, field_path)| DownwardAPIVolumeFile {
        path: path.into(),
        field_ref: Some(ObjectFieldSelector { field_path, api_version: None }),
        ..Default::default()
    });
    Volume {
        downward_api: Some(DownwardAPIVolumeSource { items: Some(items.into()), default_mode: None }),
        ..Default::default()
    }
}
