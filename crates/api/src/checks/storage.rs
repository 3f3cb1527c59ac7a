//! A pool's `storage`: its further volumes, and the labels and annotations of its PVCs. Those of Secrets have the same rules.

use std::collections::BTreeMap;
use std::path::Path;

use crate::sizing::volume_size_problem;
use crate::{ClusterLayout, DATA_VOLUME, OWN_VOLUME_PREFIX, Pool, Problem, Role, Storage, StorageVolume, keys};

const LONGEST_NAME: usize = 63;
const LONGEST_DOMAIN: usize = 253;
/// Quorate finds its PVCs by some of these, and Kubernetes records the binding of a PVC in the others.
const OWN_KEYS: [&str; 3] = [keys::PREFIX, "app.kubernetes.io/managed-by", "pv.kubernetes.io/"];
/// Kubernetes takes 256 KiB of annotations, and a user's Secret has a record of both maps among them.
const MOST_SECRET_METADATA_BYTES: usize = 64 << 10;

pub(crate) fn of_pool(layout: ClusterLayout, pool: &Pool) -> Vec<Problem> {
    let (at, is_strimzis) = (pool.field(), layout == ClusterLayout::Strimzi);
    // Strimzi lets a controller have further volumes, although Kafka puts nothing on them.
    if !pool.has(Role::Broker) && !is_strimzis {
        return of_single_volume(&at, &pool.storage);
    }
    let mut problems = metadata_problems(&at, &pool.storage);
    problems.extend(renamed_first_volume(&at, &pool.storage).filter(|_| !is_strimzis));
    let directories = layout.of_node(pool.storage.first_volume());
    for (index, volume) in pool.storage.volumes.iter().enumerate() {
        let field = format!("{at}.storage.volumes[{}]", volume.name);
        let objection = name_objection(pool, volume, &pool.storage.volumes[..index]);
        problems.extend(objection.map(|message| Problem::new(format!("{field}.name"), message)));
        problems.extend(volume_size_problem(format!("{field}.size"), &volume.size));

        let own = directories.further_volume(&volume.name).mount_path;
        let mounts = pool.pod.iter().flat_map(|pod| &pod.volume_mounts);
        problems.extend(mounts.filter(|mount| Path::new(&mount.mount_path).starts_with(&own)).map(|mount| {
            let message = format!("{own} is where the volume {} is mounted: choose another path", volume.name);
            Problem::new(format!("{at}.pod.volumeMounts[{}].mountPath", mount.name), message)
        }));
    }
    problems
}

/// For nodes that are no Kafka brokers.
pub(crate) fn of_single_volume(at: &str, storage: &Storage) -> Vec<Problem> {
    let mut problems = metadata_problems(at, storage);
    problems.extend(renamed_first_volume(at, storage));
    if !storage.volumes.is_empty() {
        let message = "only Kafka brokers can use further volumes: remove it, and raise storage.size instead";
        problems.push(Problem::new(format!("{at}.storage.volumes"), message));
    }
    problems
}

fn renamed_first_volume(at: &str, storage: &Storage) -> Option<Problem> {
    let message = "is only for a Kafka cluster that was taken over from Strimzi: remove it";
    (storage.first_volume() != DATA_VOLUME).then(|| Problem::new(format!("{at}.storage.name"), message))
}

fn name_objection(pool: &Pool, volume: &StorageVolume, earlier: &[StorageVolume]) -> Option<&'static str> {
    let name = &volume.name;
    let is_reserved = name == DATA_VOLUME || name.starts_with(OWN_VOLUME_PREFIX);
    let mut in_pod = pool.pod.iter().flat_map(|pod| &pod.volumes);
    if !is_dns_label(name) {
        Some("becomes part of PVCs' names: use lower-case letters, digits and hyphens")
    } else if name == pool.storage.first_volume() {
        Some("is the name of the first volume, which storage.size describes: choose another")
    } else if is_reserved || earlier.iter().any(|other| other.name == *name) {
        Some("this name is taken: choose another")
    } else if in_pod.any(|other| other.name == *name) {
        Some("pod.volumes has a volume of this name: rename one of the two")
    } else {
        None
    }
}

/// No dry run can find these, since a StatefulSet's `volumeClaimTemplates` never change.
fn metadata_problems(at: &str, storage: &Storage) -> Vec<Problem> {
    let mut problems = label_problems(&format!("{at}.storage.labels"), &storage.labels);
    problems.extend(annotation_problems(&format!("{at}.storage.annotations"), &storage.annotations));
    problems
}

/// For the `secretLabels` and `secretAnnotations` in `at`.
pub(crate) fn secret_metadata_problems(
    at: &str,
    labels: &BTreeMap<String, String>,
    annotations: &BTreeMap<String, String>,
) -> Vec<Problem> {
    let (of_labels, of_annotations) = (format!("{at}.secretLabels"), format!("{at}.secretAnnotations"));
    let mut problems = label_problems(&of_labels, labels);
    for key in keys::NAMING_LABELS.into_iter().filter(|key| labels.contains_key(*key)) {
        problems.push(Problem::new(format!("{of_labels}[{key}]"), "Quorate sets this label: remove it"));
    }
    problems.extend(annotation_problems(&of_annotations, annotations));
    for (field, map) in [(of_labels, labels), (of_annotations, annotations)] {
        if serde_json::to_string(map).is_ok_and(|text| text.len() > MOST_SECRET_METADATA_BYTES) {
            problems.push(Problem::new(field, "is larger than 64 KiB: remove some entries"));
        }
    }
    problems
}

fn label_problems(field: &str, labels: &BTreeMap<String, String>) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (key, value) in labels {
        let bad_value = (!value.is_empty() && !is_name(value)).then_some(
            "its value is no label value: use at most 63 letters, digits, hyphens, underscores and dots, or make it an annotation",
        );
        let objection = key_objection(key).or(bad_value);
        problems.extend(objection.map(|message| Problem::new(format!("{field}[{key}]"), message)));
    }
    problems
}

fn annotation_problems(field: &str, annotations: &BTreeMap<String, String>) -> Vec<Problem> {
    let mut problems = Vec::new();
    for key in annotations.keys() {
        let objection = key_objection(&key.to_ascii_lowercase());
        problems.extend(objection.map(|message| Problem::new(format!("{field}[{key}]"), message)));
    }
    problems
}

fn key_objection(key: &str) -> Option<&'static str> {
    let is_key = match key.split_once('/') {
        Some((domain, name)) => domain.len() <= LONGEST_DOMAIN && domain.split('.').all(is_dns_label) && is_name(name),
        None => is_name(key),
    };
    if !is_key {
        return Some("Kubernetes takes no such key: write it like backup or example.com/backup");
    }
    OWN_KEYS.iter().any(|own| key.starts_with(own)).then_some("this key belongs to Quorate or Kubernetes: remove it")
}

/// A label's value, or what follows the domain in a key.
fn is_name(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= LONGEST_NAME
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}

fn is_dns_label(text: &str) -> bool {
    is_name(text) && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The fields that are refused, without the pool's own path.
    fn refused(role: &str, storage: Value, pod: Value) -> String {
        refused_in(ClusterLayout::Quorate, role, storage, pod)
    }

    fn refused_in(layout: ClusterLayout, role: &str, mut storage: Value, pod: Value) -> String {
        storage["size"] = json!("1Gi");
        let pool = json!({"name": "p", "roles": [role], "replicas": 1, "storage": storage, "pod": pod});
        let problems = of_pool(layout, &serde_json::from_value(pool).unwrap());
        Vec::from_iter(problems.iter().map(|problem| problem.field.trim_start_matches("spec.pools[p]."))).join(" ")
    }

    #[test]
    fn a_further_volume_needs_a_broker_a_free_name_and_a_size() {
        let volume = |name: &str, size: &str| json!({"name": name, "size": size});
        let more = || volume("more", "1Gi");
        let mounted = |path: &str| json!({"volumeMounts": [{"name": "x", "mountPath": path}]});
        for (role, volumes, pod, expected) in [
            ("broker", json!([more(), volume("data-1", "2T")]), json!({}), ""),
            ("controller", json!([more()]), json!({}), "storage.volumes"),
            ("broker", json!([volume("data", "1Gi")]), json!({}), "storage.volumes[data].name"),
            ("broker", json!([volume("quorate-tmp", "1Gi")]), json!({}), "storage.volumes[quorate-tmp].name"),
            ("broker", json!([volume("a,b", "1Gi")]), json!({}), "storage.volumes[a,b].name"),
            ("broker", json!([more(), more()]), json!({}), "storage.volumes[more].name"),
            ("broker", json!([more()]), json!({"volumes": [{"name": "more"}]}), "storage.volumes[more].name"),
            ("broker", json!([volume("more", "1GB")]), json!({}), "storage.volumes[more].size"),
            ("broker", json!([volume("more", "100")]), json!({}), "storage.volumes[more].size"),
            ("broker", json!([more()]), mounted("/var/lib/kafka/volumes/more/log"), "pod.volumeMounts[x].mountPath"),
            ("broker", json!([more()]), mounted("/var/lib/kafka/volumes/more-2"), ""),
        ] {
            assert_eq!(refused(role, json!({"volumes": volumes}), pod), expected, "{volumes}");
        }
    }

    #[test]
    fn only_strimzis_layout_names_the_first_volume_and_gives_a_controller_more() {
        use ClusterLayout::{Quorate, Strimzi};

        let with = |further: &str| json!({"name": "data-0", "volumes": [{"name": further, "size": "1Gi"}]});
        let mounted = json!({"volumeMounts": [{"name": "x", "mountPath": "/var/lib/kafka/data-1/x"}]});
        for (layout, role, storage, pod, expected) in [
            (Quorate, "broker", json!({"name": "data"}), json!({}), ""),
            (Quorate, "broker", with("data-1"), json!({}), "storage.name"),
            (Quorate, "controller", with("data-1"), json!({}), "storage.name storage.volumes"),
            (Strimzi, "controller", with("data-1"), json!({}), ""),
            (Strimzi, "broker", with("fast"), json!({}), ""),
            (Strimzi, "broker", with("data-0"), json!({}), "storage.volumes[data-0].name"),
            (Strimzi, "broker", with("data"), json!({}), "storage.volumes[data].name"),
            (Strimzi, "broker", with("data-1"), mounted, "pod.volumeMounts[x].mountPath"),
        ] {
            assert_eq!(refused_in(layout, role, storage.clone(), pod), expected, "{layout}: {storage}");
        }
    }

    #[test]
    fn labels_and_annotations_are_those_that_kubernetes_would_take() {
        for (map, key, value, is_refused) in [
            ("labels", "example.com/Backup_1", "daily.0", false),
            ("labels", "backup", "", false),
            ("labels", "backup", "every day", true),
            ("labels", "Example.com/backup", "a", true),
            ("labels", "a/b/c", "a", true),
            ("labels", "quorate.dev/pool", "a", true),
            ("annotations", "Example.com/backup", "every day", false),
            ("annotations", "back up", "a", true),
            ("annotations", "pv.kubernetes.io/bind-completed", "yes", true),
        ] {
            let expected = if is_refused { format!("storage.{map}[{key}]") } else { String::new() };
            assert_eq!(refused("controller", json!({map: {key: value}}), json!({})), expected);
        }
    }
}
