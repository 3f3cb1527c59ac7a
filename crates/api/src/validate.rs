//! The rules that need no live data, but that CEL cannot express.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::EnvVar;

use crate::sizing::resource_problems;
use crate::{
    ADMIN_SERVER_CONTAINER, CANARY_CONTAINER, ClusterLayout, Companion, DATA_VOLUME, EXPORTER_CONTAINER,
    KAFKA_CONTAINER, KafkaClusterSpec, LAUNCHER_CONTAINER, Lifetimes, OWN_VOLUME_PREFIX, PodSettings, Pool, Problem,
    Restarts, Role, SetSpec, keys,
};

/// The log cleaner alone takes half of it.
const SMALLEST_HEAP_MEBIBYTES: u64 = 256;
/// As many as Kubernetes is tested with in a whole cluster.
const MOST_SERVICES: usize = 10_000;

impl KafkaClusterSpec {
    /// Refuses a spec that is too large. Call it first, as even rendering such a spec would cost too much.
    pub fn excess(&self) -> Option<Problem> {
        let brokers = self.pools.iter().filter(|pool| pool.has(Role::Broker)).map(|pool| pool.node_ids().len());
        let exposed = self.listeners.iter().filter(|listener| listener.expose.is_some()).count();
        let services = exposed * (brokers.sum::<usize>() + 1);
        (services > MOST_SERVICES).then(|| {
            let message = format!("would need {services} Services, and the limit is {MOST_SERVICES}: expose fewer");
            Problem::new("spec.listeners", message)
        })
    }

    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<Problem> =
            self.pools.iter().flat_map(|pool| pool_problems(self.layout(), pool)).collect();
        problems.extend(common_problems(&self.common_labels, &self.common_annotations, self.restarts.as_ref()));
        problems.extend(self.rebalance.as_ref().and_then(|rebalance| rebalance.bytes_per_second().err()));
        Lifetimes::of(self.certificates.as_ref(), &mut problems);
        problems.extend(self.certificates.iter().flat_map(|it| it.secret_problems()));
        for (at, container, companion) in [
            ("spec.canary", CANARY_CONTAINER, self.canary.as_ref()),
            ("spec.adminServer", ADMIN_SERVER_CONTAINER, self.admin_server.as_ref().map(|it| &it.companion)),
            ("spec.exporter", EXPORTER_CONTAINER, self.exporter.as_ref().map(|it| &it.companion)),
        ] {
            let Some(Companion { resources, pod }) = companion else { continue };
            problems.extend(
                resources.iter().flat_map(|resources| resource_problems(&format!("{at}.resources"), resources)),
            );
            problems.extend(pod.iter().flat_map(|pod| pod.problems(&format!("{at}.pod"), container)));
        }
        problems
    }
}

impl SetSpec {
    pub fn problems(&self, container: &str, data_path: &str, smallest_heap_mebibytes: u64) -> Vec<Problem> {
        let mut problems = self.sizing().problems("spec", smallest_heap_mebibytes);
        problems.extend(crate::checks::storage::of_single_volume("spec", &self.storage));
        problems.extend(
            self.pod.iter().flat_map(|pod| pod.problems_beside("spec.pod", container, (DATA_VOLUME, data_path))),
        );
        problems.extend(common_problems(&self.common_labels, &self.common_annotations, self.restarts.as_ref()));
        problems
    }
}

pub(crate) fn common_problems(
    labels: &BTreeMap<String, String>,
    annotations: &BTreeMap<String, String>,
    restarts: Option<&Restarts>,
) -> Vec<Problem> {
    let mut problems = own_keys("spec.commonLabels", labels, &SELECTING_LABELS);
    problems.extend(own_keys("spec.commonAnnotations", annotations, &[]));
    let durations = restarts.into_iter().flat_map(|restarts| {
        [
            ("soak", &restarts.soak, restarts.soak_duration()),
            ("probation", &restarts.probation, restarts.probation_duration()),
        ]
    });
    for (field, text, _) in durations.filter(|(.., duration)| duration.is_none()) {
        let text = text.as_deref().unwrap_or_default();
        problems.push(Problem::new(
            format!("spec.restarts.{field}"),
            format!("{text:?} is not a duration: write it like 90s, 2m or 1h30m"),
        ));
    }
    for (index, window) in restarts.iter().flat_map(|restarts| &restarts.windows).enumerate() {
        if let Err(Problem { field, message }) = window.opening(jiff::Timestamp::UNIX_EPOCH) {
            problems.push(Problem::new(format!("spec.restarts.windows[{index}].{field}"), message));
        }
    }
    problems
}

fn pool_problems(layout: ClusterLayout, pool: &Pool) -> Vec<Problem> {
    let at = pool.field();
    let mut problems = pool.sizing().problems(&at, SMALLEST_HEAP_MEBIBYTES);
    problems.extend(crate::checks::storage::of_pool(layout, pool));
    for first in layout.of_node(pool.storage.first_volume()).volumes {
        let (at, data) = (format!("{at}.pod"), (first.name.as_str(), first.mount_path.as_str()));
        problems.extend(pool.pod.iter().flat_map(|pod| pod.problems_beside(&at, KAFKA_CONTAINER, data)));
    }
    problems
}

impl PodSettings {
    /// Kubernetes finds most of these only when it creates the pod, which is after the old one has gone.
    pub fn problems(&self, at: &str, main_container: &str) -> Vec<Problem> {
        self.problems_beside(at, main_container, (DATA_VOLUME, "/var/lib/kafka/data"))
    }

    fn problems_beside(&self, at: &str, main_container: &str, (data_volume, data_path): (&str, &str)) -> Vec<Problem> {
        let mut problems = own_keys(&format!("{at}.labels"), &self.labels, &SELECTING_LABELS);
        problems.extend(own_keys(&format!("{at}.annotations"), &self.annotations, &[]));

        problems.extend(env_problems(&format!("{at}.env"), &self.env));

        let taken = |path: &str| ["/quorate", data_path].iter().any(|own| std::path::Path::new(path).starts_with(own));
        for mount in self.volume_mounts.iter().filter(|mount| taken(&mount.mount_path)) {
            let field = format!("{at}.volumeMounts[{}].mountPath", mount.name);
            problems.push(Problem::new(field, format!("{} is Quorate's: choose another path", mount.mount_path)));
        }

        let mut volumes = BTreeSet::from([data_volume]);
        for volume in &self.volumes {
            if volume.name.starts_with(OWN_VOLUME_PREFIX) || !volumes.insert(&volume.name) {
                problems
                    .push(Problem::new(format!("{at}.volumes[{}]", volume.name), "this name is taken: choose another"));
            }
        }
        let mut mounts = vec![(format!("{at}.volumeMounts"), self.volume_mounts.as_slice())];
        let mut names = BTreeSet::from([main_container, LAUNCHER_CONTAINER]);
        for (list, containers) in [("sidecars", &self.sidecars), ("initContainers", &self.init_containers)] {
            for container in containers {
                let field = format!("{at}.{list}[{}]", container.name);
                if !names.insert(&container.name) {
                    problems.push(Problem::new(&field, "this name is taken: choose another"));
                }
                if container.image.as_deref().unwrap_or_default().is_empty() {
                    problems.push(Problem::new(format!("{field}.image"), "is missing: name an image"));
                }
                problems.extend(
                    container
                        .resources
                        .iter()
                        .flat_map(|resources| resource_problems(&format!("{field}.resources"), resources)),
                );
                mounts.push((format!("{field}.volumeMounts"), container.volume_mounts.as_deref().unwrap_or_default()));
            }
        }
        for (field, mounts) in mounts {
            let unknown = mounts
                .iter()
                .filter(|mount| !volumes.contains(mount.name.as_str()) && !mount.name.starts_with(OWN_VOLUME_PREFIX));
            problems.extend(unknown.map(|mount| {
                Problem::new(format!("{field}[{}]", mount.name), format!("no such volume: add it to {at}.volumes"))
            }));
        }
        problems
    }
}

pub(crate) fn env_problems(at: &str, env: &[EnvVar]) -> Vec<Problem> {
    let is_name = |name: &String| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c))
    };
    let problem = |variable: &EnvVar| {
        let sources = variable.value_from.iter();
        let mut objects = sources.flat_map(|from| {
            from.secret_key_ref
                .iter()
                .map(|from| &from.name)
                .chain(from.config_map_key_ref.iter().map(|from| &from.name))
        });
        let message = if variable.name.is_empty() || !variable.name.chars().all(|c| c.is_ascii_graphic() && c != '=') {
            "is not a variable's name: use ASCII with no space and no ="
        } else if variable.value_from.is_some() && variable.value.as_ref().is_some_and(|value| !value.is_empty()) {
            "has both value and valueFrom: keep one of the two"
        } else if !objects.all(is_name) {
            "its valueFrom names no Secret or ConfigMap: use lower-case letters, digits, dots and hyphens"
        } else {
            return None;
        };
        Some(Problem::new(format!("{at}[{}]", variable.name), message))
    };
    env.iter().filter_map(problem).collect()
}

/// Quorate and Kubernetes find their pods by these.
const SELECTING_LABELS: [&str; 5] = [
    "pod-template-hash",
    "app.kubernetes.io/managed-by",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
];

fn own_keys(at: &str, entries: &BTreeMap<String, String>, reserved: &[&str]) -> Vec<Problem> {
    let own = entries.keys().filter(|key| key.starts_with(keys::PREFIX) || reserved.contains(&key.as_str()));
    own.map(|key| Problem::new(format!("{at}[{key}]"), "this key belongs to Quorate or Kubernetes: remove it"))
        .collect()
}
