//! The rules that need no live data, but that CEL cannot express.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{EnvVar, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use crate::{
    ADMIN_SERVER_CONTAINER, CANARY_CONTAINER, Companion, DATA_VOLUME, KAFKA_CONTAINER, KafkaClusterSpec,
    LAUNCHER_CONTAINER, OWN_VOLUME_PREFIX, PodSettings, Pool, Problem, keys, quantity,
};

/// The log cleaner alone takes half of it.
const SMALLEST_HEAP_MEBIBYTES: u64 = 256;

impl KafkaClusterSpec {
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems: Vec<Problem> = self.pools.iter().flat_map(pool_problems).collect();
        problems.extend(own_keys("spec.commonLabels", &self.common_labels, &SELECTING_LABELS));
        problems.extend(own_keys("spec.commonAnnotations", &self.common_annotations, &[]));
        for (at, container, companion) in [
            ("spec.canary", CANARY_CONTAINER, &self.canary),
            ("spec.adminServer", ADMIN_SERVER_CONTAINER, &self.admin_server),
        ] {
            let Some(Companion { resources, pod }) = companion else { continue };
            problems.extend(
                resources.iter().flat_map(|resources| resource_problems(&format!("{at}.resources"), resources)),
            );
            problems.extend(pod.iter().flat_map(|pod| pod.problems(&format!("{at}.pod"), container)));
        }
        if let Some(restarts) = self.restarts.as_ref().filter(|restarts| restarts.soak_duration().is_none()) {
            let soak = restarts.soak.as_deref().unwrap_or_default();
            problems.push(Problem::new(
                "spec.restarts.soak",
                format!("{soak:?} is not a duration: write it like 90s, 2m or 1h30m"),
            ));
        }
        problems
    }
}

fn pool_problems(pool: &Pool) -> Vec<Problem> {
    let at = pool.field();
    let mut problems = Vec::new();
    problems.extend(not_a_quantity(format!("{at}.storage.size"), &pool.storage.size));
    problems.extend(pool.heap.iter().filter_map(|heap| not_a_quantity(format!("{at}.heap"), heap)));
    problems
        .extend(pool.resources.iter().flat_map(|resources| resource_problems(&format!("{at}.resources"), resources)));
    if problems.is_empty() {
        problems.extend(size_problems(pool));
    }
    problems.extend(pool.pod.iter().flat_map(|pod| pod.problems(&format!("{at}.pod"), KAFKA_CONTAINER)));
    problems
}

fn not_a_quantity(field: String, amount: &Quantity) -> Option<Problem> {
    let message = || format!("{:?} is not a quantity: write it like 500m, 2, 512Mi or 8Gi", amount.0);
    quantity::millis(&amount.0).is_none().then(|| Problem::new(field, message()))
}

fn resource_problems(at: &str, resources: &ResourceRequirements) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (side, amounts) in [("requests", &resources.requests), ("limits", &resources.limits)] {
        problems.extend(
            amounts.iter().flatten().filter_map(|(name, amount)| not_a_quantity(format!("{at}.{side}.{name}"), amount)),
        );
    }
    for (name, request) in resources.requests.iter().flatten() {
        let Some(limit) = resources.limits.as_ref().and_then(|limits| limits.get(name)) else { continue };
        if quantity::millis(&request.0).zip(quantity::millis(&limit.0)).is_some_and(|(request, limit)| request > limit)
        {
            let message = format!("{} is above the limit of {}: lower it, or raise the limit", request.0, limit.0);
            problems.push(Problem::new(format!("{at}.requests.{name}"), message));
        }
    }
    problems
}

fn size_problems(pool: &Pool) -> Vec<Problem> {
    let at = pool.field();
    let mut problems = Vec::new();
    if quantity::mebibytes(&pool.storage.size.0) == Some(0) {
        let message = format!("{} is less than a mebibyte: give it a unit, such as 10Gi", pool.storage.size.0);
        problems.push(Problem::new(format!("{at}.storage.size"), message));
    }
    let heap = pool.heap_mebibytes();
    let limit =
        pool.resources.as_ref().and_then(|resources| quantity::mebibytes(&resources.limits.as_ref()?.get("memory")?.0));
    if heap < SMALLEST_HEAP_MEBIBYTES {
        let field = if pool.heap.is_some() { "heap" } else { "resources" };
        let message = format!(
            "gives a heap of {heap}Mi, and Kafka needs {SMALLEST_HEAP_MEBIBYTES}Mi or more: use a unit such as Mi or Gi (m means thousandths)"
        );
        problems.push(Problem::new(format!("{at}.{field}"), message));
    } else if let Some(limit) = limit.filter(|limit| heap >= *limit) {
        let message = format!("{heap}Mi does not fit in the memory limit of {limit}Mi: lower it, or raise the limit");
        problems.push(Problem::new(format!("{at}.heap"), message));
    }
    problems
}

impl PodSettings {
    /// Kubernetes finds most of these only when it creates the pod, which is after the old one has gone.
    pub fn problems(&self, at: &str, main_container: &str) -> Vec<Problem> {
        let mut problems = own_keys(&format!("{at}.labels"), &self.labels, &SELECTING_LABELS);
        problems.extend(own_keys(&format!("{at}.annotations"), &self.annotations, &[]));

        problems.extend(env_problems(&format!("{at}.env"), &self.env));

        let taken = |path: &str| OWN_PATHS.iter().any(|own| std::path::Path::new(path).starts_with(own));
        for mount in self.volume_mounts.iter().filter(|mount| taken(&mount.mount_path)) {
            let field = format!("{at}.volumeMounts[{}].mountPath", mount.name);
            problems.push(Problem::new(field, format!("{} is Quorate's: choose another path", mount.mount_path)));
        }

        let mut volumes = BTreeSet::from([DATA_VOLUME]);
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

const OWN_PATHS: [&str; 2] = ["/quorate", "/var/lib/kafka/data"];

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
