//! The old and the new value of each field that a manifest changes. Secrets are blanked here, so that none reaches a
//! preview's status. Pure.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::FieldChange;
use quorate_api::checks::kafka::log_level;
use serde_json::Value;

use crate::previews::applying::LAST_APPLIED;
use crate::previews::secrecy::Place;

const BLANK: &str = "<redacted>";
const LONGEST_TEXT: usize = 200;
/// The fields by which the entries of a list are told apart.
const IDENTIFIERS: [&str; 3] = ["name", "key", "namespace"];
/// An ACL reads better whole than field by field.
const ACLS: &str = "spec.acls";
const LOGGERS: &str = ".logging.loggers";

/// `before` is null for a new resource.
pub fn changed(before: &Value, after: &Value) -> Vec<FieldChange> {
    let secret_settings = [before, after].into_iter().flat_map(|resource| entries(&resource["spec"]["configFrom"]));
    let secret_keys = secret_settings.filter_map(|setting| setting["key"].as_str()).collect();
    let mut comparison = Comparison { secret_keys, changes: Vec::new() };
    for (key, place) in [("labels", Place::Known), ("annotations", Place::Annotations)] {
        let (old, new) = (&before["metadata"][key], &after["metadata"][key]);
        comparison.fields(&format!("metadata.{key}"), place, None, old, new);
    }
    comparison.values("spec", Place::Known, None, &before["spec"], &after["spec"]);
    comparison.changes
}

struct Comparison<'a> {
    /// The keys of `configFrom`. A value that moves from `config` to there was a secret all along.
    secret_keys: Vec<&'a str>,
    changes: Vec<FieldChange>,
}

impl Comparison<'_> {
    fn values(&mut self, path: &str, place: Place<'_>, item: Option<&str>, old: &Value, new: &Value) {
        if old == new {
            return;
        }
        let sides = [old, new];
        let has_fields = sides.iter().any(|side| keys(side).next().is_some());
        let has_objects = sides.iter().any(|side| entries(side).iter().any(Value::is_object));
        if has_fields && sides.iter().all(|side| side.is_object() || side.is_null()) {
            self.fields(path, place, item, old, new);
        } else if has_objects && place == Place::Known {
            self.lists(path, entries(old), entries(new));
        } else {
            self.note(path, place, old, new);
        }
    }

    fn fields(&mut self, path: &str, place: Place<'_>, item: Option<&str>, old: &Value, new: &Value) {
        for key in BTreeSet::from_iter(keys(old).chain(keys(new))) {
            if key == LAST_APPLIED || old[key] == new[key] {
                continue;
            }
            // A listener's own settings lack the prefix that they have in `configFrom`.
            let is_secret = place == Place::Settings && self.secret_keys.iter().any(|secret| secret.ends_with(key));
            let is_field = place == Place::Known && key.chars().all(|letter| letter.is_ascii_alphanumeric());
            let path = if is_field { format!("{path}.{key}") } else { format!("{path}[{key}]") };
            let inner = if is_secret { Place::Hidden } else { place.of(key, item) };
            self.values(&path, inner, None, &old[key], &new[key]);
        }
    }

    fn lists(&mut self, path: &str, old: &[Value], new: &[Value]) {
        if let Some((old, new)) = by_name(old).zip(by_name(new)) {
            for name in BTreeSet::from_iter(old.keys().chain(new.keys()).copied()) {
                let [old, new] = [&old, &new].map(|side| side.get(name).copied().unwrap_or(&Value::Null));
                self.values(&format!("{path}[{name}]"), Place::Known, Some(name), old, new);
            }
            return;
        }
        // An entry that has only moved is no change. The others are paired in their order.
        let mut removed = old.iter().enumerate().filter(|(_, entry)| !new.contains(entry));
        let mut added = new.iter().enumerate().filter(|(_, entry)| !old.contains(entry));
        loop {
            let (old, new) = (removed.next(), added.next());
            let Some((index, _)) = new.or(old) else { return };
            let [old, new] = [old, new].map(|side| side.map_or(&Value::Null, |(_, entry)| entry));
            let entry = format!("{path}[{index}]");
            match path {
                ACLS => self.note(&entry, Place::Known, old, new),
                _ => self.values(&entry, Place::Known, None, old, new),
            }
        }
    }

    fn note(&mut self, path: &str, place: Place<'_>, old: &Value, new: &Value) {
        // YAML reads an unquoted `OFF` as `false`.
        let level = |written: &str| log_level(written).filter(|_| path.contains(LOGGERS)).map(str::to_owned);
        let [old, new] = [old, new].map(|side| text(side).map(|written| level(&written).unwrap_or(written)));
        // As when a number is only put in quotes.
        if old == new {
            return;
        }
        let shown = |value: String| if place.shows(&value) { shortened(&value) } else { BLANK.to_owned() };
        self.changes.push(FieldChange { path: shortened(path), old: old.map(shown), new: new.map(shown) });
    }
}

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flat_map(|fields| fields.keys()).map(String::as_str)
}

fn entries(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// `None` unless each entry has a name of its own.
fn by_name(entries: &[Value]) -> Option<BTreeMap<&str, &Value>> {
    let mut named = BTreeMap::new();
    for entry in entries {
        named.insert(IDENTIFIERS.iter().find_map(|field| entry[*field].as_str())?, entry);
    }
    (named.len() == entries.len()).then_some(named)
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn shortened(text: &str) -> String {
    match text.len() > LONGEST_TEXT {
        true => format!("{}…", &text[..text.floor_char_boundary(LONGEST_TEXT)]),
        false => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(old: Value, new: Value) -> Vec<String> {
        let line = |FieldChange { path, old, new }| {
            format!("{path}: {} > {}", old.unwrap_or("none".into()), new.unwrap_or("none".into()))
        };
        changed(&json!({"spec": old}), &json!({"spec": new})).into_iter().map(line).collect()
    }

    #[test]
    fn each_change_has_its_path_and_both_values() {
        let pool = |name: &str, replicas: i32| json!({"name": name, "replicas": replicas});
        let rule = |topic: &str| json!({"topic": topic});
        for (old, new, expected) in [
            (
                json!({"config": {"retention.ms": 604_800_000, "segment.ms": 1}}),
                json!({"config": {"retention.ms": 168, "segment.ms": "1"}}),
                "spec.config[retention.ms]: 604800000 > 168",
            ),
            (
                json!({"pools": [pool("a", 1), pool("b", 3)]}),
                json!({"pools": [pool("b", 2), pool("a", 1)]}),
                "spec.pools[b].replicas: 3 > 2",
            ),
            (
                json!({"logging": {"loggers": {"root": "INFO", "kafka.log": "OFF"}}}),
                json!({"logging": {"loggers": {"root": false, "kafka.log": false}}}),
                "spec.logging.loggers.root: INFO > OFF",
            ),
            (json!({}), json!({"canary": {}}), "spec.canary: none > {}"),
            (json!({"restarts": {}}), json!({"restarts": {"hold": true}}), "spec.restarts.hold: none > true"),
            (
                json!({"acls": [rule("a"), rule("b")]}),
                json!({"acls": [rule("b")]}),
                r#"spec.acls[0]: {"topic":"a"} > none"#,
            ),
            (
                json!({"env": [{"name": "LEVEL", "value": "info"}]}),
                json!({"env": [{"name": "LEVEL", "value": "warn"}]}),
                "spec.env[LEVEL].value: info > warn",
            ),
            (
                json!({"env": [{"name": "PASSWORD", "value": "a"}]}),
                json!({"env": [{"name": "PASSWORD", "value": "b"}]}),
                "spec.env[PASSWORD].value: <redacted> > <redacted>",
            ),
        ] {
            assert_eq!(lines(old, new), [expected]);
        }
    }

    #[test]
    fn a_secret_is_shown_neither_as_it_comes_nor_as_it_goes() {
        let claim = "sasl.oauthbearer.sub.claim.name";
        let with_secrets = json!({
            "config": {
                "ssl.key.password": "hunter",
                "my.plugin.id": "hunter-1",
                "my.plugin.nested": {"a": "hunter"},
                "my.plugin.list": [{"a": "hunter"}],
                "sasl.oauthbearer.jwks.endpoint.url": "https://host/keys?client=hunter",
            },
            "listeners": [{"name": "a", "config": {claim: "hunter", "plain.sasl.jaas.config": "hunter"}}],
            "pod": {
                "annotations": {"agent.example.com/login": "hunter"},
                "env": [{"name": "A", "value": "hunter"}, {"name": "A", "value": "hunter"}],
                "sidecars": [{"name": "s", "args": ["-p", "hunter"], "env": [{"name": "TOKEN", "value": "hunter"}]}],
            },
            "zookeeper": {"connectionString": "zk://user:hunter@host"},
        });
        let without = json!({"configFrom": [{"key": format!("listener.name.a.{claim}")}]});
        for shown in [lines(with_secrets.clone(), without.clone()), lines(without, with_secrets)] {
            let shown = shown.join("\n");
            assert!(!shown.contains("hunter") && shown.matches(BLANK).count() == 13, "{shown}");
        }
    }
}
