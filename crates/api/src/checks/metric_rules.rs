//! The file of `metrics.rulesFrom`, checked against what the JMX exporter 1.0.1 reads.
//!
//! Only keys that choose and name series pass. They are written out anew as JSON, so the exporter's own YAML parser meets
//! no tag, alias or key that was not checked here.

pub(crate) mod pattern;

use quorate_kafka_config::spelling::nearest;
use serde_json::{Map, Value};

/// The live ConfigMap holds 1 MiB, and the pool's settings too.
const MOST_BYTES: usize = 128 * 1024;
/// Bounds what aliases expand to. A rule has about 15 keys and values, so an ordinary file reaches the size limit first.
const MOST_VALUES: usize = 25_000;
/// A name or a label is repeated in every series that its rule makes, on the server's heap.
const LONGEST_TEXT: usize = 1024;

#[derive(Clone, Copy)]
enum Shape {
    Flag,
    Seconds,
    Factor,
    Text,
    Pattern,
    MetricType,
    ObjectNames,
    /// Lists of attributes, by object name.
    Attributes,
    Labels,
    Rules,
}

const FILE_KEYS: [(&str, Shape); 10] = [
    ("rules", Shape::Rules),
    ("lowercaseOutputName", Shape::Flag),
    ("lowercaseOutputLabelNames", Shape::Flag),
    ("includeObjectNames", Shape::ObjectNames),
    ("excludeObjectNames", Shape::ObjectNames),
    ("whitelistObjectNames", Shape::ObjectNames),
    ("blacklistObjectNames", Shape::ObjectNames),
    ("excludeObjectNameAttributes", Shape::Attributes),
    ("autoExcludeObjectNameAttributes", Shape::Flag),
    ("startDelaySeconds", Shape::Seconds),
];

const RULE_KEYS: [(&str, Shape); 9] = [
    ("pattern", Shape::Pattern),
    ("name", Shape::Text),
    ("help", Shape::Text),
    ("labels", Shape::Labels),
    ("value", Shape::Text),
    ("valueFactor", Shape::Factor),
    ("type", Shape::MetricType),
    ("attrNameSnakeCase", Shape::Flag),
    ("cache", Shape::Flag),
];

/// The exporter ends the JVM on `hostPort` or `jmxUrl`, even in a reload. The others are for logins and ports.
const CONNECTION_KEYS: [&str; 6] = ["hostPort", "jmxUrl", "username", "password", "ssl", "httpServer"];

/// The file for the exporter, or else what is wrong and how to fix it.
pub fn checked(text: &str) -> Result<String, String> {
    if text.len() > MOST_BYTES {
        return Err(format!("the file has {} bytes, and the limit is 128 KiB: remove some rules", text.len()));
    }
    let mut file = parsed(text)?;
    // Many examples spell out this default.
    file.retain(|key, value| key != "ssl" || flag(value) != Some(false));
    if let Some(key) = CONNECTION_KEYS.iter().find(|key| file.contains_key(**key)) {
        return Err(format!("{key} sets up a connection or a port, which Quorate does itself: remove it"));
    }
    Ok(Value::Object(fields("", &file, &FILE_KEYS)?).to_string())
}

fn parsed(text: &str) -> Result<Map<String, Value>, String> {
    let options = serde_saphyr::options! {
        // A label's value may be `on` or `n`.
        strict_booleans: true,
        emit_comments: false,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MOST_VALUES,
            max_total_scalar_bytes: 2 * MOST_BYTES,
            enforce_alias_anchor_ratio: false,
        },
    };
    // The library's own message may quote the file, which could hold a password.
    let documents: Vec<Value> = serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |at| at.line());
        format!(
            "line {line} is not valid YAML, or makes the file too large once aliases are expanded: check its indentation, look for a key that is given twice, and put patterns in single quotes"
        )
    })?;
    match <[Value; 1]>::try_from(documents) {
        Ok([Value::Object(file)]) => Ok(file),
        _ => Err("the file is not one YAML map: write the key rules, with a list of rules under it".into()),
    }
}

/// `prefix` goes before a key in a message.
fn fields(prefix: &str, written: &Map<String, Value>, known: &[(&str, Shape)]) -> Result<Map<String, Value>, String> {
    let mut fields = Map::new();
    for (key, value) in written.iter().filter(|(_, value)| !value.is_null()) {
        let Some((_, shape)) = known.iter().find(|(name, _)| *name == key.as_str()) else {
            let cure = nearest(key, known.iter().map(|(name, _)| *name)).map(|name| format!("write {name}"));
            let cure = cure.unwrap_or_else(|| "remove it".into());
            return Err(format!("{prefix}{key:.64} is no key of the JMX exporter 1.0.1: {cure}"));
        };
        fields.insert(key.clone(), shape.canonical(&format!("{prefix}{key}"), value)?);
    }
    Ok(fields)
}

impl Shape {
    /// The value with the type that the exporter casts it to.
    fn canonical(self, at: &str, value: &Value) -> Result<Value, String> {
        let (canonical, expected) = match self {
            Self::Flag => (flag(value).map(Value::from), "true or false"),
            Self::Seconds => (text(value).and_then(|it| it.trim().parse::<u16>().ok()).map(Value::from), "seconds"),
            Self::Factor => (text(value).filter(|it| it.trim().parse::<f64>().is_ok()).map(Value::from), "a number"),
            Self::Text => (text(value).map(Value::from), "text of at most 1024 bytes"),
            Self::Pattern => (
                value.as_str().filter(|it| pattern::groups(it).is_some()).map(Value::from),
                "a regular expression whose parentheses and brackets pair up",
            ),
            Self::MetricType => (metric_type(value), "GAUGE, COUNTER or UNTYPED"),
            Self::ObjectNames => (object_names(value), "a list of names such as 'kafka.server:*'"),
            Self::Attributes => (map_of(value, texts), "a list of attributes for each object name"),
            Self::Labels => {
                (map_of(value, |it| text(it).map(Value::from)), "a map of quoted text, at most 1024 bytes each")
            }
            Self::Rules => return rules(value),
        };
        canonical.ok_or_else(|| format!("{at} is not valid: write it as {expected}"))
    }
}

fn rules(list: &Value) -> Result<Value, String> {
    let list = list.as_array().ok_or("rules is not a list: start each rule with a hyphen")?;
    list.iter().enumerate().map(|(index, written)| rule(&format!("rules[{index}]"), written)).collect()
}

fn rule(at: &str, written: &Value) -> Result<Value, String> {
    let written = written.as_object().ok_or_else(|| format!("{at} is not a map: give it a pattern and a name"))?;
    let rule = Value::Object(fields(&format!("{at}."), written, &RULE_KEYS)?);
    for (key, needed) in [("labels", "name"), ("help", "name"), ("name", "pattern")] {
        if !rule[key].is_null() && rule[needed].is_null() {
            return Err(format!("{at} has {key} and no {needed}: add one"));
        }
    }
    // The exporter would load such a rule, and then fail every scrape.
    let labels = rule["labels"].as_object().into_iter().flatten();
    let labels = labels.flat_map(|(name, value)| [Some(name.as_str()), value.as_str()]);
    let templates = ["name", "help", "value"].map(|key| rule[key].as_str()).into_iter().chain(labels).flatten();
    let highest = templates.map(pattern::highest_reference).max().unwrap_or(0);
    if highest > rule["pattern"].as_str().and_then(pattern::groups).unwrap_or(0) {
        return Err(format!("{at} uses ${highest}, and its pattern has no such group: add the group, or use another"));
    }
    Ok(rule)
}

fn text(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return None,
    };
    (text.len() <= LONGEST_TEXT).then_some(text)
}

fn texts(list: &Value) -> Option<Value> {
    list.as_array()?.iter().map(text).collect()
}

fn map_of(map: &Value, convert: fn(&Value) -> Option<Value>) -> Option<Value> {
    let entries = map.as_object()?.iter().map(|(key, value)| {
        let value = convert(value).filter(|_| key.len() <= LONGEST_TEXT)?;
        Some((key.clone(), value))
    });
    entries.collect()
}

fn flag(value: &Value) -> Option<bool> {
    match text(value)?.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn metric_type(value: &Value) -> Option<Value> {
    let name = value.as_str()?.trim().to_ascii_uppercase();
    ["GAUGE", "COUNTER", "UNTYPED", "UNKNOWN"].contains(&name.as_str()).then(|| Value::from(name))
}

fn object_names(list: &Value) -> Option<Value> {
    let has_domain = |name: &Value| name.as_str().is_some_and(|name| name.contains(':'));
    list.as_array()?.iter().all(has_domain).then(|| list.clone())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn for_exporter(text: &str) -> Value {
        serde_json::from_str(&checked(text).unwrap()).unwrap()
    }

    #[test]
    fn quorates_own_rules_pass_unchanged() {
        let own = include_str!("../../../launcher/src/kafka/metrics.yaml");
        assert_eq!(for_exporter(own), serde_saphyr::from_str::<Value>(own).unwrap());
    }

    #[test]
    fn values_get_the_types_that_the_exporter_casts_them_to() {
        let written = "---\r\nssl: false\r\nlowercaseOutputName: 'Yes'\r\nstartDelaySeconds: '5'\r\nrules:\r\n\
            - &first {pattern: 'a(.+)', name: a_$1, type: gauge, value: 1, labels: {shard: 7, state: on}, help: }\r\n\
            - {<<: *first, valueFactor: 0.001}\r\n---\r\n";
        let labels = json!({"shard": "7", "state": "on"});
        let first = json!({"pattern": "a(.+)", "name": "a_$1", "type": "GAUGE", "value": "1", "labels": labels});
        let mut second = first.clone();
        second["valueFactor"] = json!("0.001");
        let expected = json!({"lowercaseOutputName": true, "startDelaySeconds": 5, "rules": [first, second]});
        assert_eq!(for_exporter(written), expected);
    }

    #[test]
    fn a_bad_file_is_refused_by_name_and_not_quoted() {
        let large = format!("rules: []\n#{}", "x".repeat(MOST_BYTES));
        let repeating = format!("a: &a {}\nb: [{}]", "x".repeat(10_000), "*a, ".repeat(1000));
        let long_name = format!("rules: [{{pattern: a, name: {}}}]", "x".repeat(LONGEST_TEXT + 1));
        let cases = [
            ("", "not one YAML map"),
            ("- pattern: a", "not one YAML map"),
            ("rules: []\n---\nhostPort: a:1", "not one YAML map"),
            ("rules: []\npassword: \"hunter2", "is not valid YAML"),
            (large.as_str(), "the limit is 128 KiB"),
            (repeating.as_str(), "too large once aliases are expanded"),
            ("hostPort: 'localhost:9999'", "hostPort sets up a connection"),
            ("<<: {jmxUrl: hunter2}", "jmxUrl sets up a connection"),
            ("httpServer: {authentication: {basic: {password: hunter2}}}", "httpServer sets up"),
            ("ssl: true", "ssl sets up"),
            ("rule: []", "rule is no key of the JMX exporter 1.0.1: write rules"),
            ("metricCustomizers: []", "metricCustomizers is no key of the JMX exporter 1.0.1: remove it"),
            ("includeObjectNames: [kafka.server]", "includeObjectNames is not valid"),
            ("rules: {pattern: a}", "rules is not a list"),
            ("rules: [{}, {patern: a}]", "rules[1].patern is no key of the JMX exporter 1.0.1: write pattern"),
            ("rules: [{pattern: '(a'}]", "rules[0].pattern is not valid"),
            ("rules: [{pattern: a, type: HISTOGRAM}]", "GAUGE, COUNTER or UNTYPED"),
            ("rules: [{name: a}]", "rules[0] has name and no pattern"),
            ("rules: [{pattern: a, labels: {b: c}}]", "rules[0] has labels and no name"),
            ("rules: [{pattern: '(a)', name: a, labels: {b: $2}}]", "rules[0] uses $2"),
            (long_name.as_str(), "rules[0].name is not valid"),
        ];
        for (text, expected) in cases {
            let message = checked(text).unwrap_err();
            assert!(message.contains(expected) && !message.contains("hunter2"), "{text:.80}: {message}");
        }
    }
}
