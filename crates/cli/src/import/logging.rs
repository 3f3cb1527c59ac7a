//! Log levels, from the keys of log4j 1 and of log4j 2.

use quorate_api::checks::kafka::log_level;
use serde_json::{Map, Value, json};

use super::Input;
use super::fields::Severity::Note;
use super::fields::{Fields, compact, scalar};
use crate::manifests::Manifest;

/// The loggers that Strimzi's own log4j 2 file declares, so that the source gives only their levels.
const DECLARED: [(&str, &str); 8] = [
    ("logger.kafka", "kafka"),
    ("logger.orgapachekafka", "org.apache.kafka"),
    ("logger.requestlogger", "kafka.request.logger"),
    ("logger.requestchannel", "kafka.network.RequestChannel$"),
    ("logger.controller", "org.apache.kafka.controller"),
    ("logger.logcleaner", "kafka.log.LogCleaner"),
    ("logger.statechange", "state.change.logger"),
    ("logger.authorizer", "kafka.authorizer.logger"),
];

pub fn convert(mut logging: Fields, cluster: &Manifest, input: &Input) -> Value {
    logging.discard(&["type"]);
    let mut levels = Map::new();
    if let Some(from) = logging.take("valueFrom") {
        match file(&from["configMapKeyRef"], cluster, input) {
            Some(file) => {
                logging.say(Note, "valueFrom", "only the levels in the ConfigMap are carried over");
                levels.extend(file.keys().filter_map(|key| level(&file, key)));
            }
            None => logging.say(Note, "valueFrom", "not carried over: also give the ConfigMap, to keep its levels"),
        }
    }
    let mut loggers = logging.child("loggers");
    let written = loggers.take_all();
    for key in written.keys() {
        let is_name = key.strip_suffix(".name").is_some_and(|logger| written.contains_key(&format!("{logger}.level")));
        match level(&written, key) {
            Some((name, level)) => drop(levels.insert(name, level)),
            None if is_name => {}
            None => loggers.say(Note, key, "not carried over: give the logger's class and a level in logging.loggers"),
        }
    }
    compact(json!({"loggers": levels}))
}

/// The properties in a ConfigMap of the input.
fn file(reference: &Value, cluster: &Manifest, input: &Input) -> Option<Map<String, Value>> {
    let config_map = input.config_map(reference["name"].as_str()?, cluster)?;
    let text = config_map.object["data"][reference["key"].as_str().unwrap_or("log4j.properties")].as_str()?;
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    Some(pairs.map(|(key, value)| (key.trim().to_owned(), Value::from(value))).collect())
}

/// The logger's name and its level, if that is what the key sets.
fn level(properties: &Map<String, Value>, key: &str) -> Option<(String, Value)> {
    let of_log4j_2 = || {
        let logger = key.strip_suffix(".level").filter(|logger| logger.starts_with("logger."))?;
        let declared = DECLARED.iter().find(|(id, _)| *id == logger).map(|(_, name)| (*name).to_owned());
        properties.get(&format!("{logger}.name")).and_then(scalar).or(declared)
    };
    let name = match key {
        "connect.root.logger.level" | "kafka.root.logger.level" => "root".to_owned(),
        "log4j.rootLogger" | "rootLogger.level" => "root".to_owned(),
        _ => key.strip_prefix("log4j.logger.").map(str::to_owned).or_else(of_log4j_2)?,
    };
    // An appender may follow the level.
    let level = log_level(scalar(properties.get(key)?)?.split(',').next()?)?;
    Some((name, level.into()))
}
