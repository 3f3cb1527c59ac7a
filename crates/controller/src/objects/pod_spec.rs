//! What the pods of nodes and of companions have in common: Quorate's part, completed by the user's `pod` block.

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Capabilities, Container, PodSecurityContext, PodSpec, Probe, SeccompProfile, SecretVolumeSource, SecurityContext,
    Volume, VolumeMount,
};
use quorate_api::has_handler;
use quorate_api::{OWN_VOLUME_PREFIX, PodSettings};

use crate::objects::child::Labels;
use crate::objects::metadata::Metadata;
use crate::objects::owner::Owner;

pub struct Parts {
    pub main: Container,
    pub installer: Option<Container>,
    /// Each with its mount in the main container.
    pub volumes: Vec<(Volume, VolumeMount)>,
    /// The handler of each probe that names none.
    pub check: Probe,
    /// `runAsNonRoot` needs a number, and stock images name their user. `None` if the platform gives one.
    pub user: Option<i64>,
    pub grace_seconds: i64,
}

pub fn unless_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

impl Parts {
    pub fn with(self, settings: &PodSettings) -> PodSpec {
        let user = settings.clone();
        let (volumes, mut mounts): (Vec<_>, Vec<_>) = self.volumes.into_iter().unzip();
        mounts.retain(|own| {
            own.mount_path != "/tmp" || user.volume_mounts.iter().all(|theirs| theirs.mount_path != "/tmp")
        });
        mounts.extend(self.main.volume_mounts.iter().flatten().cloned().chain(user.volume_mounts));

        let with_handler = |mut probe: Probe| {
            if !has_handler(&probe) {
                probe.merge_from(self.check.clone());
            }
            probe
        };
        let probes = user.probes.unwrap_or_default();
        let mut readiness = Probe { period_seconds: Some(2), timeout_seconds: Some(5), ..Default::default() };
        readiness.merge_from(probes.readiness.unwrap_or_default());
        let main = Container {
            env: unless_empty(user.env),
            readiness_probe: Some(with_handler(readiness)),
            liveness_probe: probes.liveness.map(with_handler),
            startup_probe: probes.startup.map(with_handler),
            volume_mounts: Some(mounts),
            ..self.main
        };

        let mut security = PodSecurityContext {
            run_as_non_root: Some(true),
            run_as_user: self.user,
            run_as_group: self.user,
            fs_group: self.user,
            // Otherwise the kubelet changes the owner of every file at each start.
            fs_group_change_policy: Some("OnRootMismatch".into()),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
            ..Default::default()
        };
        security.merge_from(user.security_context.unwrap_or_default());
        PodSpec {
            init_containers: unless_empty(
                self.installer.into_iter().map(restricted).chain(user.init_containers).collect(),
            ),
            containers: [vec![restricted(main)], user.sidecars].concat(),
            volumes: Some([volumes, user.volumes].concat()),
            affinity: user.affinity,
            topology_spread_constraints: unless_empty(user.topology_spread_constraints),
            security_context: Some(security),
            node_selector: (!user.node_selector.is_empty()).then_some(user.node_selector),
            tolerations: unless_empty(user.tolerations),
            image_pull_secrets: unless_empty(user.image_pull_secrets),
            priority_class_name: user.priority_class_name,
            service_account_name: user.service_account_name,
            automount_service_account_token: Some(user.automount_service_account_token.unwrap_or(false)),
            termination_grace_period_seconds: Some(user.termination_grace_period_seconds.unwrap_or(self.grace_seconds)),
            // A Service named `kafka` would otherwise set variables that look like Kafka's own.
            enable_service_links: Some(false),
            ..Default::default()
        }
    }
}

/// `selecting` are the labels that Quorate finds the pod by, which the user's cannot replace.
pub fn metadata(owner: &Owner, main: &str, settings: &PodSettings, selecting: Labels) -> Metadata {
    let mut metadata = owner.metadata();
    metadata.labels.extend(settings.labels.clone().into_iter().chain(selecting));
    metadata.annotations.entry("kubectl.kubernetes.io/default-container".into()).or_insert_with(|| main.into());
    metadata.annotations.extend(settings.annotations.clone());
    metadata
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

pub fn own_mount(name: &str, at: &str, access: Access) -> VolumeMount {
    let read_only = (access == Access::ReadOnly).then_some(true);
    VolumeMount { name: format!("{OWN_VOLUME_PREFIX}{name}"), mount_path: at.into(), read_only, ..Default::default() }
}

pub fn own_volume(name: &str, at: &str, access: Access, source: Volume) -> (Volume, VolumeMount) {
    let mount = own_mount(name, at, access);
    (Volume { name: mount.name.clone(), ..source }, mount)
}

pub fn secret_source(name: String) -> Volume {
    let secret = SecretVolumeSource { secret_name: Some(name), default_mode: Some(0o440), ..Default::default() };
    Volume { secret: Some(secret), ..Default::default() }
}

pub fn restricted(container: Container) -> Container {
    Container {
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: container
                .security_context
                .and_then(|own| own.read_only_root_filesystem)
                .or(Some(true)),
            capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
            ..Default::default()
        }),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..container
    }
}
