//! What to ask about each namespace. Only Quorate's own kinds are sent to the cluster, as a file may hold Secrets.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use quorate_api::{ChangePreviewSpec, MOST_PREVIEWED, ResourceName};
use serde_json::Value;

use crate::manifests::Manifest;
use crate::target::{GROUP, KAFKA, KINDS};

const OTHER_KINDS: [&str; 5] = ["OperandOverride", "KafkaTopic", "KafkaUser", "KafkaConnector", "KafkaMirror"];
/// etcd takes objects of 1.5 MiB, and a preview's status may need 1 MiB of that.
const MOST_BYTES_IN_A_PART: usize = 256 << 10;

#[derive(Default)]
pub struct Question {
    /// One for each `ChangePreview`.
    pub parts: Vec<ChangePreviewSpec>,
    /// The manifests of the clusters in other namespaces that its resources belong to, by namespace, kind and name.
    pub clusters: BTreeMap<[String; 3], Value>,
    bytes_in_last_part: usize,
}

impl Question {
    fn part_with_room(&mut self, bytes: usize) -> &mut ChangePreviewSpec {
        let has_room = self.parts.last().is_some_and(|last| {
            last.resources.len() + last.deletions.len() < MOST_PREVIEWED
                && self.bytes_in_last_part + bytes <= MOST_BYTES_IN_A_PART
        });
        if !has_room {
            self.parts.push(ChangePreviewSpec::default());
            self.bytes_in_last_part = 0;
        }
        self.bytes_in_last_part += bytes;
        let last = self.parts.len() - 1;
        &mut self.parts[last]
    }
}

/// `base` is the same files before the change. `chosen` is the namespace of `-n`.
pub fn by_namespace(
    manifests: &[Manifest],
    base: &[Manifest],
    chosen: Option<&str>,
    default: &str,
) -> Result<BTreeMap<String, Question>> {
    let ours = checked(manifests, chosen, default)?;
    let key = |manifest: &Manifest| {
        [manifest.namespace().unwrap_or(default), manifest.kind(), manifest.name()].map(str::to_owned)
    };
    let mut given = BTreeMap::new();
    for &manifest in &ours {
        let (origin, kind, name) = (&manifest.origin, manifest.kind(), manifest.name());
        let twin = given.insert(key(manifest), manifest);
        ensure!(twin.is_none(), "{origin}: the {kind} {name} is given twice: keep one");
    }

    let mut questions = BTreeMap::<String, Question>::new();
    for &manifest in &ours {
        let namespace = manifest.namespace().unwrap_or(default);
        let question = questions.entry(namespace.to_owned()).or_default();
        let object = to_send(manifest);
        question.part_with_room(object.to_string().len()).resources.push(object);

        let (field, parent) = match manifest.kind() {
            "KafkaConnector" | "KafkaMirror" => ("connect", "KafkaConnect"),
            "KafkaTopic" | "KafkaUser" => ("cluster", KAFKA),
            _ => continue,
        };
        let named = &manifest.object["spec"][field];
        if let (Some(home), Some(name)) = (named["namespace"].as_str(), named["name"].as_str())
            && home != namespace
            && let Some((key, cluster)) = given.get_key_value(&[home, parent, name].map(str::to_owned))
        {
            question.clusters.entry(key.clone()).or_insert_with(|| to_send(cluster));
        }
    }
    // A manifest that could not be applied has made no resource, so a change that removes or mends it deletes none.
    let applicable = base.iter().filter(|manifest| {
        manifest.api_version() == format!("{GROUP}/v1") && known_kind(manifest) == Some(manifest.kind())
    });
    let deleted = BTreeSet::from_iter(applicable.map(key).filter(|key| !given.contains_key(key)));
    for [namespace, kind, name] in deleted {
        let question = questions.entry(namespace).or_default();
        question.part_with_room(kind.len() + name.len()).deletions.push(ResourceName { kind, name });
    }

    warn_of_secrets(manifests, &ours, default);
    ensure!(!questions.is_empty(), "the files hold none of {}, {}", KINDS.join(", "), OTHER_KINDS.join(", "));
    for (namespace, question) in &questions {
        ensure!(
            question.parts.len() <= MOST_PREVIEWED && question.clusters.len() <= MOST_PREVIEWED,
            "{namespace} has more than plan takes for one namespace, which is {} resources, {} MiB, and \
             {MOST_PREVIEWED} clusters of other namespaces: split the files",
            MOST_PREVIEWED * MOST_PREVIEWED,
            (MOST_PREVIEWED * MOST_BYTES_IN_A_PART) >> 20
        );
    }
    Ok(questions)
}

fn known_kind(manifest: &Manifest) -> Option<&'static str> {
    KINDS.into_iter().chain(OTHER_KINDS).find(|known| known.eq_ignore_ascii_case(manifest.kind()))
}

/// The manifests of Quorate's kinds. The others are counted on standard error.
fn checked<'a>(manifests: &'a [Manifest], chosen: Option<&str>, default: &str) -> Result<Vec<&'a Manifest>> {
    let (mut ours, mut skipped) = (Vec::new(), BTreeMap::<&str, usize>::new());
    for manifest in manifests {
        let (origin, kind, name) = (&manifest.origin, manifest.kind(), manifest.name());
        let known = known_kind(manifest);
        let is_ours = manifest.api_version().to_lowercase().starts_with(GROUP);
        match known {
            _ if !is_ours && (known.is_none() || manifest.api_version().contains('.')) => {
                *skipped.entry(kind).or_default() += 1;
                continue;
            }
            Some(known) => ensure!(known == kind, "{origin}: write the kind as {known}"),
            None => bail!("{origin}: plan takes no {kind}: check the kind"),
        }
        ensure!(manifest.api_version() == format!("{GROUP}/v1"), "{origin}: write the apiVersion as {GROUP}/v1");
        let namespace = manifest.namespace().unwrap_or(default);
        ensure!(
            chosen.is_none_or(|it| it == namespace),
            "{origin}: {name} is for the namespace {namespace}: leave -n out"
        );
        ours.push(manifest);
    }
    for (kind, count) in skipped {
        eprintln!("not looked at: {count} of the kind {kind}");
    }
    Ok(ours)
}

/// Without the bulk that `kubectl get` adds.
fn to_send(manifest: &Manifest) -> Value {
    let mut object = manifest.object.clone();
    object.as_object_mut().map(|fields| fields.remove("status"));
    object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("managedFields"));
    object
}

fn warn_of_secrets(manifests: &[Manifest], ours: &[&Manifest], default: &str) {
    for secret in manifests.iter().filter(|manifest| manifest.kind() == "Secret") {
        let (namespace, name) = (secret.namespace().unwrap_or(default), secret.name());
        let beside = ours.iter().filter(|manifest| manifest.namespace().unwrap_or(default) == namespace);
        let specs = Vec::from_iter(beside.map(|manifest| &manifest.object["spec"]));
        let mut settings = specs.iter().filter_map(|spec| spec["configFrom"].as_array()).flatten();
        if settings.any(|setting| setting["secretKeyRef"]["name"] == name) {
            eprintln!("warning: plan sees the Secret {name} as the cluster has it; a new value restarts what uses it");
        }
        if specs.iter().any(|spec| spec["authentication"]["passwordFrom"]["name"] == name) {
            eprintln!("warning: plan sees the Secret {name} as the cluster has it; a new value replaces a password");
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn manifest(kind: &str, namespace: &str, name: &str, spec: Value) -> Manifest {
        let metadata = json!({"namespace": namespace, "name": name});
        let object = json!({"apiVersion": "quorate.dev/v1", "kind": kind, "metadata": metadata, "spec": spec});
        Manifest { origin: "file".into(), object }
    }

    fn topics(count: usize, bytes: usize) -> Vec<Manifest> {
        let spec = json!({"config": {"key": "x".repeat(bytes)}});
        (0..count).map(|n| manifest("KafkaTopic", "", &format!("t{n}"), spec.clone())).collect()
    }

    #[test]
    fn a_part_is_bounded_in_count_and_in_bytes_and_so_is_their_number() {
        for (count, bytes, expected) in [
            (100, 1, Some(1)),
            (101, 1, Some(2)),
            (2000, 1, Some(20)),
            (5, 100_000, Some(3)),
            (10_000, 1, Some(100)),
            (10_001, 1, None),
        ] {
            let parts = by_namespace(&topics(count, bytes), &[], None, "shop").map(|it| it["shop"].parts.len());
            assert_eq!(parts.ok(), expected, "{count} of {bytes} bytes");
        }
    }

    #[test]
    fn what_only_the_base_has_is_deleted_even_if_its_namespace_has_no_file_left() {
        let mut base = topics(2, 1);
        base.push(manifest("KafkaUser", "gone", "u", json!({})));
        base.push(manifest("Kafkatopic", "", "misspelt", json!({})));
        let kept = [manifest("KafkaTopic", "shop", "t0", json!({}))];
        let questions = by_namespace(&kept, &base, None, "shop").unwrap();
        let deleted = |namespace: &str| json!(questions[namespace].parts[0].deletions);
        assert_eq!(deleted("shop"), json!([{"kind": "KafkaTopic", "name": "t1"}]));
        assert_eq!(deleted("gone"), json!([{"kind": "KafkaUser", "name": "u"}]));
    }

    #[test]
    fn a_question_carries_only_the_foreign_clusters_that_it_names() {
        let named = json!({"cluster": {"namespace": "kafka", "name": "orders"}});
        let manifests = [
            manifest("KafkaTopic", "shop", "t", named.clone()),
            manifest("KafkaTopic", "kafka", "t", named),
            manifest(KAFKA, "kafka", "orders", json!({})),
            manifest(KAFKA, "kafka", "other", json!({})),
        ];
        let questions = by_namespace(&manifests, &[], None, "default").unwrap();
        assert_eq!(Vec::from_iter(questions["shop"].clusters.keys()), [&["kafka", KAFKA, "orders"].map(str::to_owned)]);
        assert!(questions["kafka"].clusters.is_empty());
    }

    #[test]
    fn a_resource_that_is_given_twice_is_an_error() {
        let twins = ["", "shop"].map(|namespace| manifest("KafkaUser", namespace, "u", json!({})));
        assert!(by_namespace(&twins, &[], None, "shop").is_err_and(|error| error.to_string().contains("twice")));
    }
}
