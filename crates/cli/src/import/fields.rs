//! Reading a source by taking its fields out. Whatever is still there when a [`Fields`] is dropped gets reported.

use std::cell::RefCell;
use std::fmt::Display;

use quorate_kafka_config::spelling::integer;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Fields whose loss leaves nothing less protected. Any other, known or not, is a gap.
const HARMLESS: &str = "accessModes adminServerService bootstrapService brokerRackInitImage brokersService \
    certificateExpirationPolicy clientService clusterRoleBinding createBootstrapService cruiseControl domainName \
    gcLoggingEnabled generateSecretOwnerReference headlessService image initContainer ipFamilies ipFamilyPolicy \
    jmxOptions jmxSecret jmxTrans kubernetesClusterDomain livenessProbe logging nodesService ownerReferences podSet \
    ports probes publishNotReadyAddresses pullPolicy quorumListenOnAllIPs readinessProbe repository statefulset \
    tlsSidecar tlsSidecarContainer tmpDirSizeLimit topicOperator triggerRollingRestart useServiceDnsDomain";

/// Strimzi's and Kubernetes' defaults, which say no more than leaving the field out.
const DEFAULTS: &str = "allocateLoadBalancerNodePorts=true certificateExpirationPolicy=renew-certificate \
    createBootstrapService=true dnsPolicy=ClusterFirst enableServiceLinks=false enableServiceLinks=true \
    externalTrafficPolicy=Cluster failureThreshold=3 gcLoggingEnabled=false generateSecretOwnerReference=true \
    hostUsers=true initialDelaySeconds=15 ipFamilyPolicy=SingleStack logging=info periodSeconds=10 \
    podManagementPolicy=Parallel privileged=false procMount=Default publishNotReadyAddresses=false \
    renewalDays=30 schedulerName=default-scheduler strimzi.io/manual-rolling-update=false \
    strimzi.io/pause-reconciliation=false strimzi.io/skip-broker-scaledown-check=false successThreshold=1 \
    timeoutSeconds=5 tmpDirSizeLimit=5Mi useServiceDnsDomain=false";

/// Fields that turn something on even as `{}`.
const SWITCHES: [&str; 3] = ["cruiseControl", "jmxOptions", "jmxTrans"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A note that is true only if a new cluster is started from the result, and so not in a takeover.
    IfNew,
    Note,
    /// Something that may protect the cluster is not carried over, or the operator would stall on the result.
    Gap,
    /// The resource cannot be converted safely, and is left out.
    Error,
}

/// What there is to say about one converted resource.
#[derive(Default)]
pub struct Report(pub RefCell<Vec<(Severity, String)>>);

impl Report {
    pub fn add(&self, severity: Severity, text: String) {
        self.0.borrow_mut().push((severity, text));
    }

    /// The result of `convert`, unless it reports something this severe.
    pub fn unless<T>(&self, severity: Severity, convert: impl FnOnce() -> T) -> Option<T> {
        let before = self.0.borrow().len();
        let converted = convert();
        self.0.borrow()[before..].iter().all(|(found, _)| *found < severity).then_some(converted)
    }
}

/// An object in a source. One that is absent reads as empty. A value of the wrong type is an error, and reads as absent.
pub struct Fields<'a> {
    pub report: &'a Report,
    pub is_present: bool,
    /// What goes before a key in a message.
    prefix: String,
    rest: Map<String, Value>,
}

impl<'a> Fields<'a> {
    pub fn new(report: &'a Report, prefix: String, value: Value) -> Self {
        let is_present = !value.is_null();
        if is_present && !value.is_object() {
            report.add(Severity::Error, format!("{}: write it as a map of fields", prefix.trim_end_matches('.')));
        }
        Self { report, is_present, prefix, rest: if let Value::Object(rest) = value { rest } else { Map::new() } }
    }

    pub fn say(&self, severity: Severity, key: &str, message: impl Display) {
        self.report.add(severity, format!("{}{}: {message}", self.prefix, key.escape_debug()));
    }

    pub fn take(&mut self, key: &str) -> Option<Value> {
        let other_case = || self.rest.keys().find(|written| written.eq_ignore_ascii_case(key)).cloned();
        let written = if self.rest.contains_key(key) { key.to_owned() } else { other_case()? };
        self.rest.remove(&written).filter(|value| !value.is_null())
    }

    /// Takes a field that is not carried over, with a note. For fields whose loss is harmless only in this place.
    pub fn mention(&mut self, key: &str, message: &str) {
        if self.take(key).is_some_and(|value| !says_nothing(key, &value)) {
            self.say(Severity::Note, key, message);
        }
    }

    /// Whether the field is there, and says more than its default.
    pub fn has(&self, key: &str) -> bool {
        self.rest.iter().any(|(written, value)| written.eq_ignore_ascii_case(key) && !says_nothing(key, value))
    }

    /// Those that have not been taken.
    pub fn keys(&self) -> Vec<String> {
        self.rest.keys().cloned().collect()
    }

    /// For fields that say nothing, or that Quorate has no need of.
    pub fn discard(&mut self, keys: &[&str]) {
        keys.iter().for_each(|key| drop(self.take(key)));
    }

    /// Drops a field whose value asks for what Quorate does anyway. With another value it stays, to be reported.
    pub fn discard_if(&mut self, key: &str, usual: &str) {
        let is_usual = |value: &Value| scalar(value).is_some_and(|text| text.eq_ignore_ascii_case(usual));
        self.rest.retain(|written, value| !(written.eq_ignore_ascii_case(key) && is_usual(value)));
    }

    pub fn take_all(&mut self) -> Map<String, Value> {
        std::mem::take(&mut self.rest)
    }

    /// Refuses a list or a map with more entries than Quorate takes, and drops it, as each entry would cost a check.
    pub fn at_most(&mut self, key: &str, most: usize) -> &mut Self {
        let size = |value: &Value| value.as_array().map(Vec::len).or(value.as_object().map(Map::len));
        let written = self.rest.iter().find(|(written, _)| written.eq_ignore_ascii_case(key));
        if let Some(size) = written.and_then(|(_, value)| size(value)).filter(|size| *size > most) {
            self.say(Severity::Error, key, format_args!("has {size} entries, and the limit is {most}: remove some"));
            self.take(key);
        }
        self
    }

    pub fn child(&mut self, key: &str) -> Self {
        let value = self.take(key).unwrap_or_default();
        Self::new(self.report, format!("{}{key}.", self.prefix), value)
    }

    pub fn children(&mut self, key: &str) -> Vec<Self> {
        let items = self.read(key, "a list", |value| value.as_array().cloned()).into_iter().flatten().enumerate();
        items.map(|(index, item)| Self::new(self.report, format!("{}{key}[{index}].", self.prefix), item)).collect()
    }

    fn read<T>(&mut self, key: &str, expected: &str, parse: impl FnOnce(&Value) -> Option<T>) -> Option<T> {
        let parsed = parse(&self.take(key)?);
        if parsed.is_none() {
            self.say(Severity::Error, key, format_args!("write it as {expected}"));
        }
        parsed
    }

    pub fn require(&mut self, key: &str) -> &mut Self {
        if !self.rest.iter().any(|(written, value)| written.eq_ignore_ascii_case(key) && !value.is_null()) {
            self.say(Severity::Error, key, "is missing: add it");
        }
        self
    }

    pub fn text(&mut self, key: &str) -> Option<String> {
        self.read(key, "text", scalar).filter(|text| !text.is_empty())
    }

    /// The name of an object of this `kind` that the operator waits for.
    pub fn needed(&mut self, key: &str, kind: &str) -> Option<String> {
        let name = self.text(key)?;
        self.say(Severity::IfNew, key, format_args!("copy the {kind} {} to the new namespace", name.escape_debug()));
        Some(name)
    }

    pub fn texts(&mut self, key: &str) -> Vec<String> {
        self.read(key, "a list of text", |list| list.as_array()?.iter().map(scalar).collect()).unwrap_or_default()
    }

    /// Labels or annotations.
    pub fn text_map(&mut self, key: &str) -> Map<String, Value> {
        let entry = |(key, value): (&String, &Value)| match value {
            Value::String(_) => Some((key.clone(), value.clone())),
            other => Some((key.clone(), scalar(other)?.into())),
        };
        self.read(key, "a map of text", |map| map.as_object()?.iter().map(entry).collect()).unwrap_or_default()
    }

    pub fn number(&mut self, key: &str) -> Option<i64> {
        self.read(key, "a whole number, 0 or more", |value| integer(&scalar(value)?).filter(|number| *number >= 0))
    }

    pub fn decimal(&mut self, key: &str) -> Option<f64> {
        self.read(key, "a number", |value| scalar(value)?.parse().ok().filter(|number: &f64| number.is_finite()))
    }

    pub fn flag(&mut self, key: &str) -> Option<bool> {
        self.read(key, "true or false", |value| scalar(value)?.to_ascii_lowercase().parse().ok())
    }

    pub fn choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Option<T> {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        self.read(key, &format!("one of {}", names.join(", ")), |value| {
            let text = scalar(value)?;
            choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text)).map(|(_, choice)| *choice)
        })
    }

    /// A choice whose names are the same on both sides.
    pub fn one_of<const N: usize>(&mut self, key: &str, names: [&'static str; N]) -> Option<&'static str> {
        self.choice(key, &names.map(|name| (name, name)))
    }

    /// A field that has the same Kubernetes type on both sides. Null if it is absent or empty.
    pub fn kubernetes<T: DeserializeOwned + Serialize>(&mut self, key: &str) -> Value {
        let Some(written) = self.take(key).filter(|value| !is_empty(value)) else { return Value::Null };
        let decoded = serde_path_to_error::deserialize::<_, T>(&written).map_err(|error| {
            let path = format!("{key}.{}", error.path()).replace(".[", "[");
            let message = "has the wrong type, or lacks a field: quote text, and leave numbers and booleans bare";
            self.say(Severity::Error, path.trim_end_matches('.'), message);
        });
        let Some(kept) = decoded.ok().and_then(|decoded| serde_json::to_value(decoded).ok()) else {
            return Value::Null;
        };
        self.report_lost(key, &written, &kept);
        kept
    }

    fn report_lost(&self, path: &str, written: &Value, kept: &Value) {
        match written {
            _ if is_empty(written) => {}
            _ if kept.is_null() => self.say(Severity::Gap, path, "not carried over"),
            Value::Object(map) => {
                map.iter().for_each(|(key, it)| self.report_lost(&format!("{path}.{key}"), it, &kept[key]))
            }
            Value::Array(list) => list
                .iter()
                .enumerate()
                .for_each(|(index, it)| self.report_lost(&format!("{path}[{index}]"), it, &kept[index])),
            _ => {}
        }
    }
}

impl Drop for Fields<'_> {
    fn drop(&mut self) {
        for (key, _) in self.rest.iter().filter(|(key, value)| !says_nothing(key, value)) {
            let is_harmless = HARMLESS.split(' ').any(|harmless| harmless.eq_ignore_ascii_case(key));
            self.say(if is_harmless { Severity::Note } else { Severity::Gap }, key, "not carried over");
        }
    }
}

fn says_nothing(key: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => !SWITCHES.contains(&key) && fields.iter().all(|(key, value)| says_nothing(key, value)),
        _ => {
            let written = format!("{key}={}", scalar(value).unwrap_or_default());
            DEFAULTS.split(' ').any(|default| default.eq_ignore_ascii_case(&written))
        }
    }
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

/// An object without its empty fields, or null if it has no others.
pub fn compact(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !is_empty(value)));
    if is_empty(&object) { Value::Null } else { object }
}

/// Adds a field whose mere presence matters, so that it is kept even as `{}`.
pub fn with(mut object: Value, key: &str, is_present: bool, value: Value) -> Value {
    if is_present {
        object[key] = if value.is_null() { Map::new().into() } else { value };
    }
    object
}
