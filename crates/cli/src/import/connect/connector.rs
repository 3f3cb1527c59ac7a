//! A `KafkaConnector`. It keeps its name, under which Connect has its offsets.

use serde_json::{Value, json};

use super::placeholders::Providers;
use super::workers::USES_RESOURCES;
use crate::import::Input;
use crate::import::fields::Severity::{Error, Gap, Note};
use crate::import::fields::{Fields, compact, scalar};
use crate::import::settings::MOST_KEYS;
use crate::import::source::{Source, cluster_name};

/// The starts of the client settings that are not on the workers' default allowlist, whatever their release.
const GUARDED: [&str; 5] = ["bootstrap.", "interceptor.", "sasl.", "security.", "ssl."];

/// What a `KafkaConnector` and each connector of a `KafkaMirrorMaker2` have.
pub struct Common<'a> {
    pub tasks: Option<i64>,
    /// `None` is running.
    pub state: Option<&'static str>,
    /// What is left of the settings.
    pub config: Fields<'a>,
    pub version: Option<String>,
}

pub fn common<'a>(spec: &mut Fields<'a>) -> Common<'a> {
    let mut config = spec.at_most("config", MOST_KEYS).child("config");
    config.discard(&["name", "connector.class"]);
    let (tasks, in_config) = (spec.number("tasksMax"), config.number("tasks.max"));
    let state = spec.choice("state", &[("running", None), ("paused", Some("Paused")), ("stopped", Some("Stopped"))]);
    let by_older_field = (spec.flag("pause") == Some(true)).then_some("Paused");

    let mut restarts = spec.child("autoRestart");
    restarts.discard_if("enabled", "true");
    if !restarts.take_all().is_empty() {
        spec.say(Note, "autoRestart", "not carried over: a failed task is always restarted, with back-off");
    }
    for key in ["listOffsets", "alterOffsets"] {
        spec.mention(key, "not carried over: see kubectl quorate offsets");
    }
    for key in config.keys() {
        let Some((_, setting)) = key.split_once(".override.") else { continue };
        let severity = if GUARDED.iter().any(|start| setting.starts_with(start)) { Gap } else { Note };
        let rule = "needs Kafka 4.2 or later, and is refused unless the workers' allowlist has it";
        config.say(severity, &key, format_args!("{rule}: see docs/reference/connect.md"));
    }
    Common { tasks: tasks.or(in_config), state: state.unwrap_or(by_older_field), config, version: spec.text("version") }
}

impl Common<'_> {
    pub fn take_settings(&mut self) -> serde_json::Map<String, Value> {
        let mut settings = self.config.take_all();
        settings.extend(self.version.take().map(|version| ("connector.plugin.version".to_owned(), version.into())));
        settings
    }
}

pub fn connector(source: &mut Source, input: &Input) -> (&'static str, Value) {
    let (manifest, connect) = (source.manifest, cluster_name(source.manifest));
    if connect.is_none() {
        source.say(Error, "metadata.labels: add strimzi.io/cluster, with the name of its KafkaConnect");
    }
    if source.is_paused() {
        source
            .say(Error, "it has strimzi.io/pause-reconciliation, and Quorate pauses only a KafkaConnect: remove that");
    }
    let workers = input.connect_of(manifest).map_or(&Value::Null, |workers| &workers.object);
    let uses_resources = scalar(&workers["metadata"]["annotations"][USES_RESOURCES]);
    if !workers.is_null() && !uses_resources.is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
        source
            .say(Gap, &format!("Strimzi ignores it, as its KafkaConnect lacks {USES_RESOURCES}. Quorate will run it"));
    }

    let class = source.spec.require("class").text("class");
    let mut common = common(&mut source.spec);
    let providers = Providers { spec: &workers["spec"], config: &workers["spec"]["config"], resource: manifest };
    let settings = providers.convert(common.take_settings(), &common.config);
    let spec = compact(json!({
        "connect": {"name": connect},
        "class": class,
        "tasks": common.tasks,
        "state": common.state,
        "config": settings.config,
        "configFrom": settings.config_from,
    }));
    ("KafkaConnector", spec)
}
