//! A hash of what the user asked for that only a restart can change.
//!
//! Nothing that Quorate chooses goes in, and a field that is not set leaves no trace. So neither a new release nor a new
//! field restarts a node.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ResourceRequirements;
use quorate_api::{PodSettings, quantity};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::digest::digest;

/// Each part has a hash of its own, so that a restart can name what changed.
#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Eq, Default)]
pub struct Revision(BTreeMap<String, String>);

/// A part of a revision. Its text is stored on pods and enters the hash, so it must not change.
#[derive(Debug, Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "camelCase")]
pub enum RevisionPart<'a> {
    Image,
    Resources,
    Heap,
    /// One field of the `pod` block.
    #[strum(to_string = "pod.{0}")]
    Pod(&'a str),
    #[strum(to_string = "install-launcher image")]
    InstallerImage,
    #[strum(to_string = "install-launcher env")]
    InstallerEnv,
    /// The names of the further volumes that the pods mount.
    #[strum(to_string = "storage.volumes")]
    Volumes,
    ZoneAwareness,
    Metrics,
    /// Whether the user has rules of their own. The rules themselves change live.
    #[strum(to_string = "metrics.rulesFrom")]
    MetricRules,
    /// A setting that the server reads only at its start.
    #[strum(to_string = "config {0}")]
    Config(&'a str),
    #[strum(to_string = "configFrom {0}")]
    ConfigFrom(&'a str),
    Version,
    Listeners,
    Authorization,
    #[strum(to_string = "authorization.className")]
    Authorizer,
    JvmOptions,
    #[strum(to_string = "plugin {0}")]
    Plugin(&'a str),
    ClientTls,
    ClientAuthentication,
    /// Those of an ensemble's users, an app's own for ZooKeeper, or a worker's for Kafka, with the users' names.
    Passwords,
    Command,
    #[strum(to_string = "health.port")]
    HealthPort,
    #[strum(to_string = "health.scheme")]
    HealthScheme,
    Zookeeper,
    /// How Connect's workers reach Kafka, apart from a password: the addresses, the CAs and a client certificate.
    #[strum(to_string = "the connection to Kafka")]
    Connection,
}

impl RevisionPart<'_> {
    /// The key in the text of a `Config` or a `ConfigFrom`.
    pub fn setting_in(text: &str) -> Option<&str> {
        text.strip_prefix("config ").or_else(|| text.strip_prefix("configFrom "))
    }
}

impl Revision {
    pub fn new(image: &str, resources: Option<&ResourceRequirements>, pod: &PodSettings) -> Self {
        let mut revision = Self::default();
        revision.add(RevisionPart::Image, &image);
        revision.add(RevisionPart::Resources, &by_value(json!({"resources": resources}))["resources"]);
        let in_place = PodSettings { labels: BTreeMap::new(), annotations: BTreeMap::new(), ..pod.clone() };
        for (field, value) in by_value(json!(in_place)).as_object().into_iter().flatten() {
            revision.add(RevisionPart::Pod(field), value);
        }
        revision
    }

    pub fn add(&mut self, part: RevisionPart<'_>, value: &impl Serialize) {
        let value = json!(value);
        if !(value.is_null() || value == json!({}) || value == json!([])) {
            self.0.insert(part.to_string(), digest(&value));
        }
    }

    pub fn has(&self, part: RevisionPart<'_>) -> bool {
        self.0.contains_key(&part.to_string())
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn hash(&self) -> String {
        digest(&json!(self.0))
    }

    pub fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a str> {
        self.0
            .keys()
            .chain(other.0.keys())
            .filter(|part| self.0.get(*part) != other.0.get(*part))
            .map(String::as_str)
            .collect()
    }
}

/// Replaces each request and limit with its value, so that writing `1Gi` as `1024Mi` restarts nothing.
fn by_value(value: Value) -> Value {
    let amount = |(name, amount): (&String, &Value)| {
        (
            name.clone(),
            amount
                .as_str()
                .and_then(quantity::millis)
                .map_or_else(|| amount.clone(), |millis| millis.to_string().into()),
        )
    };
    let side = |(name, value): (String, Value)| match value.as_object() {
        Some(amounts) if amounts.is_empty() => None,
        Some(amounts) => Some((name, amounts.iter().map(amount).collect())),
        None => Some((name, value)),
    };
    let field = |(name, value): (String, Value)| match value {
        Value::Object(sides) if name == "resources" => (name, sides.into_iter().filter_map(side).collect()),
        _ => (name, by_value(value)),
    };
    match value {
        Value::Object(fields) => fields.into_iter().map(field).collect(),
        Value::Array(items) => items.into_iter().map(by_value).collect(),
        scalar => scalar,
    }
}
