//! `jvmOptions`, as a pool's `heap` and `jvmOptions`.

use quorate_api::quantity;
use quorate_kafka_config::tiered::looks_secret;
use serde_json::Value;

use super::check;
use super::fields::Fields;
use super::fields::Severity::{Gap, Note};

const MOST_OPTIONS: usize = 50;
/// These two are the operator's limits, in mebibytes.
const SMALLEST_HEAP: u64 = 256;
const BESIDE_HEAP: u64 = 128;
/// Starts of flags that the JVM in Kafka's image no longer has, and does not start with.
const REMOVED_FLAGS: &str = "AggressiveOpts CMS MaxPermSize PermSize PrintGCDateStamps PrintGCTimeStamps \
    UseCGroupMemoryLimitForHeap UseCMS UseConcMarkSweepGC UseParNewGC";

#[derive(Clone, Default)]
pub struct Jvm {
    /// In Kubernetes' spelling.
    heap: Option<String>,
    /// The heap's share of the memory limit.
    percentage: Option<f64>,
    pub options: Vec<String>,
}

impl Jvm {
    pub fn read(jvm: &mut Fields) -> Self {
        let [heap, initial] = ["-Xmx", "-Xms"].map(|key| jvm.text(key).map(|size| in_kubernetes_spelling(&size)));
        let bytes = |size: &Option<String>| size.as_deref().and_then(quantity::millis);
        if initial.is_some() && bytes(&initial) != bytes(&heap) {
            jvm.say(Note, "-Xms", "not carried over: the heap has its full size from the start");
        }
        jvm.discard(&["-server"]);
        let mut flags = jvm.at_most("-XX", MOST_OPTIONS).child("-XX");
        let percentage = flags.decimal("MaxRAMPercentage");
        let mut options = xx_options(&mut flags);
        let properties = jvm.at_most("javaSystemProperties", MOST_OPTIONS).children("javaSystemProperties");
        options.extend(properties.into_iter().filter_map(property));
        Self { heap, percentage, options }
    }

    /// The pool's `heap`, and a note for each change to it or to the memory limit that the operator's checks call for.
    pub fn fit(&self, resources: &mut Value) -> (Option<String>, Vec<String>) {
        let memory = |side: &str| resources[side]["memory"].as_str().and_then(quantity::mebibytes);
        let [limit, request] = ["limits", "requests"].map(|side| memory(side).filter(|amount| *amount > 0));
        let share = self.percentage.zip(limit).map(|(percentage, limit)| (limit as f64 * percentage / 100.0) as u64);
        let (written, size) = match (&self.heap, share) {
            (Some(heap), _) => (Some(heap.clone()), quantity::mebibytes(heap)),
            (None, Some(share)) => (Some(format!("{share}Mi")), Some(share)),
            (None, None) => (None, limit.or(request).map(|memory| memory / 2)),
        };
        let mut notes = Vec::new();
        if self.percentage.is_some() && written.is_none() {
            notes.push("MaxRAMPercentage is not carried over, as there is no memory limit: set heap".to_owned());
        }
        let Some(size) = size else { return (written, notes) };
        let mut room = limit.map_or(u64::MAX, |limit| limit.saturating_sub(BESIDE_HEAP));
        if room < SMALLEST_HEAP {
            let raised = 2 * SMALLEST_HEAP;
            resources["limits"]["memory"] = format!("{raised}Mi").into();
            notes.push(format!("the memory limit is raised to {raised}Mi, for the smallest heap that Kafka runs in"));
            room = SMALLEST_HEAP;
        }
        let heap = size.clamp(SMALLEST_HEAP, room);
        if heap > size {
            notes.push(format!("the heap is raised from {size}Mi to {heap}Mi, the least that Quorate takes"));
        } else if heap < size {
            notes.push(format!("the heap is lowered from {size}Mi to {heap}Mi, so that the JVM fits in its limit"));
        }
        (if heap == size { written } else { Some(format!("{heap}Mi")) }, notes)
    }
}

/// To the JVM, m and M are both mebibytes.
fn in_kubernetes_spelling(size: &str) -> String {
    let size = size.to_uppercase();
    if size.ends_with(['K', 'M', 'G']) { size + "i" } else { size }
}

fn xx_options(flags: &mut Fields) -> Vec<String> {
    let mut names = flags.keys();
    // The JVM takes a diagnostic or an experimental flag only after the one that unlocks it.
    names.sort_by_key(|name| !name.starts_with("Unlock"));
    let mut options = Vec::new();
    for name in names {
        let Some(value) = flags.text(&name) else { continue };
        let option = match value.to_ascii_lowercase().as_str() {
            "true" => format!("-XX:+{name}"),
            "false" => format!("-XX:-{name}"),
            _ => format!("-XX:{name}={value}"),
        };
        if REMOVED_FLAGS.split(' ').any(|removed| name.starts_with(removed)) {
            flags.say(Note, &name, "not carried over, as the JVM no longer has it");
        } else if let Some(objection) = check::jvm_option(&option) {
            flags.say(Note, &name, format_args!("not carried over: {objection}"));
        } else {
            options.push(option);
        }
    }
    options
}

fn property(mut property: Fields) -> Option<String> {
    let (name, value) = (property.require("name").text("name"), property.text("value"));
    let name = name?;
    let option = format!("-D{name}={}", value.unwrap_or_default());
    // A pool's options end up in a ConfigMap and on a command line.
    let objection = match looks_secret(&name.to_lowercase()) {
        true => Some("it looks like a secret: put it in KAFKA_OPTS, in pod.env, from a Secret".to_owned()),
        false => check::jvm_option(&option),
    };
    if let Some(objection) = &objection {
        property.say(Gap, "value", format_args!("not carried over: {objection}"));
    }
    objection.is_none().then_some(option)
}

#[test]
fn a_heap_changes_only_if_the_operator_would_refuse_it() {
    // The heap, its percentage and the limit; and then the new heap, the new limit and the number of notes.
    for (heap, percentage, limit, expected) in [
        (Some("1Gi"), None, Some("2Gi"), (Some("1Gi"), Some("2Gi"), 0)),
        (None, None, Some("2Gi"), (None, Some("2Gi"), 0)),
        (None, Some(75.0), Some("2Gi"), (Some("1536Mi"), Some("2Gi"), 0)),
        (None, Some(75.0), None, (None, None, 1)),
        (Some("192Mi"), None, None, (Some("256Mi"), None, 1)),
        (Some("2Gi"), None, Some("2Gi"), (Some("1920Mi"), Some("2Gi"), 1)),
        (None, None, Some("400Mi"), (Some("256Mi"), Some("400Mi"), 1)),
        (None, None, Some("256Mi"), (Some("256Mi"), Some("512Mi"), 2)),
    ] {
        let jvm = Jvm { heap: heap.map(str::to_owned), percentage, options: Vec::new() };
        let mut resources = serde_json::json!({"limits": {"memory": limit}});
        let (fitted, notes) = jvm.fit(&mut resources);
        assert_eq!((fitted.as_deref(), resources["limits"]["memory"].as_str(), notes.len()), expected);
    }
}
