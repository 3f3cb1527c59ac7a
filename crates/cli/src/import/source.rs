//! The kinds that are converted, and what they have in common.

use serde_json::{Map, Value, json};

use super::fields::{Fields, Report, Severity, compact, scalar};
use super::old_kafka;
use crate::manifests::Manifest;

const CLUSTER_LABEL: &str = "strimzi.io/cluster";

/// Keys that say who made or tracks the old object. On the new one they would have it pruned, or refused.
const BOOKKEEPING: [&str; 6] = [
    "app.kubernetes.io/managed-by",
    "argocd.argoproj.io/tracking-id",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kustomize.toolkit.fluxcd.io/name",
    "meta.helm.sh/",
    "strimzi.io/",
];

const OLD_VERSIONS: [&str; 2] = ["kafka.strimzi.io/v1alpha1", "kafka.strimzi.io/v1beta1"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Kafka,
    Pool,
    Topic,
    User,
    Connect,
    Connector,
    MirrorMaker,
    ZooKeeper,
}

impl Kind {
    pub fn of(manifest: &Manifest) -> Option<Self> {
        let group = manifest.api_version().split('/').next()?;
        match format!("{}.{group}", manifest.kind()).to_ascii_lowercase().as_str() {
            "kafka.kafka.strimzi.io" => Some(Self::Kafka),
            "kafkanodepool.kafka.strimzi.io" => Some(Self::Pool),
            "kafkatopic.kafka.strimzi.io" => Some(Self::Topic),
            "kafkauser.kafka.strimzi.io" => Some(Self::User),
            "kafkaconnect.kafka.strimzi.io" => Some(Self::Connect),
            "kafkaconnector.kafka.strimzi.io" => Some(Self::Connector),
            "kafkamirrormaker2.kafka.strimzi.io" => Some(Self::MirrorMaker),
            "zookeepercluster.zookeeper.pravega.io" => Some(Self::ZooKeeper),
            _ => None,
        }
    }
}

/// How messages name it.
pub fn subject(manifest: &Manifest) -> String {
    let namespace = manifest.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{} {namespace}{}", manifest.kind(), manifest.name()).escape_debug().to_string()
}

pub fn cluster_name(resource: &Manifest) -> Option<String> {
    scalar(&resource.object["metadata"]["labels"][CLUSTER_LABEL]).filter(|name| !name.is_empty())
}

/// A manifest without a namespace gets one when it is applied, so it may be in any.
pub fn may_share_namespace(one: &Manifest, other: &Manifest) -> bool {
    one.namespace().zip(other.namespace()).is_none_or(|(own, other)| own == other)
}

pub fn belongs_to(resource: &Manifest, cluster: &Manifest) -> bool {
    may_share_namespace(resource, cluster) && cluster_name(resource).as_deref() == Some(cluster.name())
}

/// Labels or annotations to keep.
pub fn own_keys(fields: &mut Fields, key: &str) -> Map<String, Value> {
    let mut entries = fields.text_map(key);
    entries.retain(|key, _| !BOOKKEEPING.iter().any(|start| key.starts_with(start)));
    entries
}

/// A resource that a source becomes besides the one with its name. It has the same labels and annotations.
pub struct Further {
    pub kind: &'static str,
    pub name: String,
    pub spec: Value,
}

pub struct Source<'a> {
    pub manifest: &'a Manifest,
    /// The new resource's metadata.
    pub metadata: Value,
    /// The `strimzi.io/` annotations, which control Strimzi's behaviour.
    pub annotations: Fields<'a>,
    pub spec: Fields<'a>,
    pub further: Vec<Further>,
}

impl<'a> Source<'a> {
    pub fn open(manifest: &'a Manifest, report: &'a Report) -> Self {
        let subject = subject(manifest);
        let (kind, mut object) = (Kind::of(manifest), manifest.object.clone());
        if kind == Some(Kind::Kafka) && OLD_VERSIONS.contains(&manifest.api_version()) {
            report
                .add(Severity::Note, format!("{subject}: is read as v1beta2, and messages name that version's fields"));
            old_kafka::upgrade(&mut object);
        }
        let mut root = Fields::new(report, format!("{subject}: "), object);
        let [alpha, beta] = OLD_VERSIONS;
        match kind {
            Some(Kind::ZooKeeper) => root.one_of("apiVersion", ["zookeeper.pravega.io/v1beta1"]),
            _ => root.one_of("apiVersion", ["kafka.strimzi.io/v1", "kafka.strimzi.io/v1beta2", beta, alpha]),
        };
        root.discard(&["kind", "status"]);

        let mut old = root.child("metadata");
        old.discard(&["namespace", "creationTimestamp", "generation", "managedFields", "resourceVersion"]);
        old.discard(&["selfLink", "uid"]);
        for finalizer in old.texts("finalizers") {
            if !["strimzi.io/topic-operator", "cleanUpZookeeperPVC"].contains(&finalizer.as_str()) {
                old.say(Severity::Gap, &format!("finalizers[{finalizer}]"), "not carried over");
            }
        }
        let (name, is_plain) = (manifest.name(), |c: char| c.is_ascii_lowercase() || c.is_ascii_digit());
        if !name.split('.').all(|part| part.starts_with(is_plain) && part.ends_with(is_plain))
            || !name.chars().all(|c| is_plain(c) || ".-".contains(c))
        {
            old.say(Severity::Error, "name", "give one of lower-case letters and digits, with hyphens or dots between");
        }
        let (labels, annotations) = (own_keys(&mut old, "labels"), own_keys(&mut old, "annotations"));
        let metadata = compact(json!({"name": old.text("name"), "labels": labels, "annotations": annotations}));

        let mut steering = manifest.object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        steering.retain(|key, _| key.starts_with("strimzi.io/"));
        let annotations = Fields::new(report, format!("{subject}: metadata.annotations."), steering.into());
        Self { manifest, metadata, annotations, spec: root.child("spec"), further: Vec::new() }
    }

    /// The resource's labels that Strimzi copies to its pods.
    pub fn pod_labels(&self) -> Map<String, Value> {
        let mut labels = self.metadata["labels"].as_object().cloned().unwrap_or_default();
        let is_copied = |key: &str| match key.strip_prefix("app.kubernetes.io/") {
            Some(name) => name == "part-of",
            None => !key.starts_with("kustomize.toolkit.fluxcd.io"),
        };
        labels.retain(|key, _| is_copied(key));
        labels
    }

    pub fn is_paused(&mut self) -> bool {
        self.annotations.flag("strimzi.io/pause-reconciliation") == Some(true)
    }

    /// About the resource as a whole.
    pub fn say(&self, severity: Severity, message: &str) {
        self.spec.report.add(severity, format!("{}: {message}", subject(self.manifest)));
    }
}
