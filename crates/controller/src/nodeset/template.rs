//! The pod that a node runs in.

use k8s_openapi::DeepMerge;
use k8s_openapi::api::core::v1::{
    Affinity, Capabilities, ConfigMapVolumeSource, Container, DownwardAPIVolumeFile, DownwardAPIVolumeSource,
    EmptyDirVolumeSource, ObjectFieldSelector, PodAffinityTerm, PodAntiAffinity, PodSecurityContext, PodSpec, Probe,
    SeccompProfile, SecretVolumeSource, SecurityContext, TCPSocketAction, TopologySpreadConstraint, Volume,
    VolumeMount, WeightedPodAffinityTerm,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use quorate_api::{DATA_VOLUME, LAUNCHER_CONTAINER, OWN_VOLUME_PREFIX};
use quorate_node_spec::{annotation, file, path};

use super::NodeSet;

/// A server that is killed while it shuts down must recover its log, which takes far longer.
const GRACE_SECONDS: i64 = 600;
/// The stock images name their user, and `runAsNonRoot` needs a number.
const USER: i64 = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spread {
    Required,
    /// Volumes that were placed unevenly would keep their pods from ever meeting a requirement.
    Preferred,
}

fn unless_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

impl NodeSet {
    pub(super) fn pod_spec(&self, spread: Spread) -> PodSpec {
        let user = self.pod.clone();
        let (volumes, mounts): (Vec<_>, Vec<_>) = self.volumes().into_iter().unzip();
        PodSpec {
            init_containers: Some([vec![self.installer()], user.init_containers].concat()),
            containers: [vec![self.main_container(mounts)], user.sidecars].concat(),
            volumes: Some([volumes, user.volumes].concat()),
            affinity: Some(self.affinity()),
            topology_spread_constraints: unless_empty(self.spread(spread)),
            security_context: Some(self.security_context()),
            node_selector: (!user.node_selector.is_empty()).then_some(user.node_selector),
            tolerations: unless_empty(user.tolerations),
            image_pull_secrets: unless_empty(user.image_pull_secrets),
            priority_class_name: user.priority_class_name,
            service_account_name: user.service_account_name,
            automount_service_account_token: Some(user.automount_service_account_token.unwrap_or(false)),
            termination_grace_period_seconds: Some(user.termination_grace_period_seconds.unwrap_or(GRACE_SECONDS)),
            // A Service named `kafka` would otherwise set variables that look like Kafka's own.
            enable_service_links: Some(false),
            ..Default::default()
        }
    }

    fn installer(&self) -> Container {
        Container {
            name: LAUNCHER_CONTAINER.into(),
            image: Some(self.launcher_image.clone()),
            command: Some(vec![path::IMAGE_LAUNCHER.into(), "install".into()]),
            volume_mounts: Some(vec![mount(&own_volume("launcher"), path::LAUNCHER_DIR, false)]),
            // The same as the server's cost nothing more, and satisfy quotas and the Guaranteed class.
            resources: self.server.resources.clone(),
            ..restricted_container()
        }
    }

    fn main_container(&self, mut mounts: Vec<VolumeMount>) -> Container {
        let probes = self.pod.probes.clone().unwrap_or_default();
        let mut readiness = Probe { period_seconds: Some(2), timeout_seconds: Some(5), ..Default::default() };
        readiness.merge_from(probes.readiness.unwrap_or_default());
        mounts.retain(|own| {
            own.mount_path != "/tmp" || self.pod.volume_mounts.iter().all(|theirs| theirs.mount_path != "/tmp")
        });
        mounts.push(mount(DATA_VOLUME, self.server.data_path, false));
        Container {
            name: self.server.container.into(),
            image: Some(self.server.image.clone()),
            command: Some(vec![path::LAUNCHER.into(), "run".into()]),
            env: unless_empty(self.pod.env.clone()),
            ports: Some(self.server.ports.clone()),
            resources: self.server.resources.clone(),
            readiness_probe: Some(self.with_handler(readiness)),
            liveness_probe: probes.liveness.map(|probe| self.with_handler(probe)),
            startup_probe: probes.startup.map(|probe| self.with_handler(probe)),
            volume_mounts: Some([mounts, self.pod.volume_mounts.clone()].concat()),
            ..restricted_container()
        }
    }

    fn with_handler(&self, mut probe: Probe) -> Probe {
        if probe.exec.is_none() && probe.http_get.is_none() && probe.grpc.is_none() {
            probe
                .tcp_socket
                .get_or_insert(TCPSocketAction { port: IntOrString::Int(self.server.ready_port.into()), host: None });
        }
        probe
    }

    fn volumes(&self) -> Vec<(Volume, VolumeMount)> {
        let scratch = |medium: Option<&str>| Volume {
            empty_dir: Some(EmptyDirVolumeSource { medium: medium.map(str::to_owned), ..Default::default() }),
            ..Default::default()
        };
        let config = |name: String| Volume {
            config_map: Some(ConfigMapVolumeSource { name, ..Default::default() }),
            ..Default::default()
        };
        let secret = |name: String| Volume {
            secret: Some(SecretVolumeSource {
                secret_name: Some(name),
                default_mode: Some(0o440),
                ..Default::default()
            }),
            ..Default::default()
        };
        let mut volumes = vec![
            ("launcher", path::LAUNCHER_DIR, true, scratch(None)),
            ("run", path::RUN, false, scratch(Some("Memory"))),
            // The JVM unpacks compression libraries there.
            ("tmp", "/tmp", false, scratch(None)),
            ("fixed", path::FIXED, true, config(self.fixed_config_name())),
            ("live", path::LIVE, true, config(self.live_config_name())),
            ("tls", path::TLS, true, secret(self.server.tls_secret.clone())),
            ("pod", path::POD, true, downward_api()),
        ];
        if !self.secret_settings.is_empty() {
            volumes.push(("secret", path::SECRET, true, secret(self.fixed_config_name())));
        }
        let named = |(name, at, read_only, source): (&str, &str, bool, Volume)| {
            (Volume { name: own_volume(name), ..source }, mount(&own_volume(name), at, read_only))
        };
        volumes.into_iter().map(named).collect()
    }

    fn peers(&self) -> Option<LabelSelector> {
        Some(LabelSelector { match_labels: Some(self.selector()), ..Default::default() })
    }

    fn affinity(&self) -> Affinity {
        let term = PodAffinityTerm {
            label_selector: self.peers(),
            topology_key: "kubernetes.io/hostname".into(),
            ..Default::default()
        };
        let mut affinity = self.pod.affinity.clone().unwrap_or_default();
        affinity.pod_anti_affinity.get_or_insert(PodAntiAffinity {
            preferred_during_scheduling_ignored_during_execution: Some(vec![WeightedPodAffinityTerm {
                weight: 100,
                pod_affinity_term: term,
            }]),
            ..Default::default()
        });
        affinity
    }

    fn spread(&self, spread: Spread) -> Vec<TopologySpreadConstraint> {
        let mut constraints = self.pod.topology_spread_constraints.clone();
        if let Some(label) =
            self.spread_over.as_ref().filter(|label| constraints.iter().all(|theirs| theirs.topology_key != **label))
        {
            constraints.push(TopologySpreadConstraint {
                topology_key: label.clone(),
                max_skew: 1,
                when_unsatisfiable: if spread == Spread::Required { "DoNotSchedule" } else { "ScheduleAnyway" }.into(),
                label_selector: self.peers(),
                ..Default::default()
            });
        }
        constraints
    }

    fn security_context(&self) -> PodSecurityContext {
        let mut context = PodSecurityContext {
            run_as_non_root: Some(true),
            run_as_user: Some(USER),
            run_as_group: Some(USER),
            fs_group: Some(USER),
            // Or every start would walk the whole volume.
            fs_group_change_policy: Some("OnRootMismatch".into()),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
            ..Default::default()
        };
        context.merge_from(self.pod.security_context.clone().unwrap_or_default());
        context
    }
}

fn own_volume(name: &str) -> String {
    format!("{OWN_VOLUME_PREFIX}{name}")
}

fn mount(name: &str, at: &str, read_only: bool) -> VolumeMount {
    VolumeMount { name: name.into(), mount_path: at.into(), read_only: read_only.then_some(true), ..Default::default() }
}

fn downward_api() -> Volume {
    let fields = [
        (file::POD_NAME, "metadata.name".to_owned()),
        (file::ANNOTATIONS, "metadata.annotations".to_owned()),
        (file::PERMIT, format!("metadata.annotations['{}']", annotation::PERMIT)),
        (file::NODE_LABELS, format!("metadata.annotations['{}']", annotation::NODE_LABELS)),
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

fn restricted_container() -> Container {
    Container {
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { drop: Some(vec!["ALL".into()]), add: None }),
            ..Default::default()
        }),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..Default::default()
    }
}
