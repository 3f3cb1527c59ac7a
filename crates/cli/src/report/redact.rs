//! People put secrets where they do not belong: in variables, settings, annotations and command lines. Wherever users choose the
//! keys, a value is shown only if its key is known to be harmless. What is blanked there is also sought in logs and messages.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use quorate_api::Secrecy;
use quorate_api::checks::zookeeper;
use quorate_kafka_config::Catalog;
use regex::{Captures, Regex};
use serde_json::Value;

const BLANK: &str = "<redacted>";
/// A shorter value is not searched for, as it would match almost everywhere.
const SHORTEST_SOUGHT: usize = 6;
/// The fields whose keys are settings of a server or a storage driver. Quorate's own files have them by version.
const SETTINGS: [&str; 7] = ["config", "settings", "defaults", "volumeAttributes", "options", "parameters", "trial"];
/// Quorate's own keys that appear among those settings.
const RECORD_KEYS: [&str; 5] = ["scout", "serving", "process", "since", "all_down_since"];
/// This annotation has a hash of each setting, from which a weak secret could be guessed.
const REVISION_PARTS: &str = "/revision-parts";
const HARMLESS_DOMAINS: [&str; 4] = ["quorate.dev", "kubernetes.io", "k8s.io", "argoproj.io"];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static URL_CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| pattern(r"://([^\s/]+)@"));
static URL_QUERY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(://[^\s"'?]+\?)[^\s"'\\]+"#));
static PRINCIPAL_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(quorate-[a-z-]+@)[0-9a-f]{32}"));
/// How Kafka and its plugins print their settings as they start. A value may go on until the next setting or log record.
static LOGGED_SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(\t([\w.-]+) = ).+(?:\n[^\t\[\n].*)*"));

#[derive(Clone, Copy, PartialEq)]
enum Keys {
    /// Field names, which come from a schema and not from users.
    Fields,
    Settings,
    Annotations,
}

/// Remembers what it has blanked, since a log or a message may repeat it.
#[derive(Default)]
pub struct Redactor {
    sought: BTreeSet<String>,
    /// The keys of `configFrom`, whose values the report never sees.
    secret_keys: BTreeSet<String>,
}

impl Keys {
    fn shows(self, key: &str) -> bool {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        match self {
            Self::Fields => !matches!(key, "args" | "command" | "jvmOptions" | "value"),
            Self::Settings => Catalog::is_harmless(key) || zookeeper::is_harmless(key) || RECORD_KEYS.contains(&key),
            // Those of an ingress controller can hold whole snippets of its configuration.
            Self::Annotations => {
                !key.ends_with(REVISION_PARTS)
                    && !domain.contains("ingress")
                    && HARMLESS_DOMAINS.iter().any(|own| domain.ends_with(own))
            }
        }
    }
}

impl Redactor {
    pub fn blank(&mut self, value: &mut Value) {
        self.blank_among(Keys::Fields, value);
    }

    fn blank_among(&mut self, keys: Keys, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.blank_among(keys, item)),
            Value::Object(fields) => {
                fields.remove("managedFields");
                let secret_key =
                    fields.get("key").and_then(Value::as_str).filter(|_| fields.contains_key("secretKeyRef"));
                self.secret_keys.extend(secret_key.map(str::to_owned));
                for (key, value) in fields {
                    let inner = match key.as_str() {
                        key if keys == Keys::Settings || SETTINGS.contains(&key) => Keys::Settings,
                        "annotations" | "commonAnnotations" | "secretAnnotations" => Keys::Annotations,
                        _ => Keys::Fields,
                    };
                    match keys.shows(key) || value.is_object() {
                        true => self.blank_among(inner, value),
                        false => self.take(key, value),
                    }
                }
            }
            // Specs and templates are kept as JSON in annotations and ConfigMaps.
            Value::String(text) if text.starts_with(['{', '[']) => {
                if let Ok(mut inner) = serde_json::from_str::<Value>(text) {
                    self.blank(&mut inner);
                    *text = inner.to_string();
                }
            }
            _ => {}
        }
    }

    fn take(&mut self, key: &str, value: &mut Value) {
        let taken = std::mem::replace(value, BLANK.into());
        let items = taken.as_array().map_or(std::slice::from_ref(&taken), Vec::as_slice);
        let texts =
            Vec::from_iter(items.iter().map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned)));
        let mut before = key;
        for text in &texts {
            self.seek(before, text.trim());
            before = if text.trim().contains(' ') { "" } else { before };
            // A login module's options, `-Dpassword=...` among other flags, or a word after `--password`.
            for word in text.split_whitespace() {
                let (name, value) = word.split_once('=').unwrap_or((before, word));
                self.seek(name, value.trim_matches(['"', '\'', ';']));
                before = word;
            }
            for credentials in URL_CREDENTIALS.captures_iter(text) {
                self.seek("password", credentials[1].rsplit(':').next().unwrap_or_default());
            }
        }
    }

    /// Plain words and paths are common in logs, so they are searched for only if their name suggests a secret.
    fn seek(&mut self, name: &str, value: &str) {
        // A weaker hint would blank the `required` after every login module. Each variable is under the name `value`.
        let is_telling = Secrecy::of(name) >= Secrecy::Likely || name.to_lowercase().contains("value");
        let is_common =
            value.starts_with(['/', '-']) && !value.contains('=') || value.bytes().all(|it| it.is_ascii_lowercase());
        if value.len() >= SHORTEST_SOUGHT && (is_telling || !is_common) {
            self.sought.insert(value.to_owned());
        }
    }

    /// For a log or a message.
    pub fn scrub(&self, text: &str) -> String {
        let is_secret =
            |key: &str| !Catalog::is_harmless(key) || self.secret_keys.iter().any(|secret| secret.ends_with(key));
        let logged =
            |line: &Captures<'_>| if is_secret(&line[2]) { format!("{}{BLANK}", &line[1]) } else { line[0].to_owned() };
        let mut text = without_credentials(&LOGGED_SETTING.replace_all(text, logged));
        for key in &self.secret_keys {
            let assignment = pattern(&format!(r"({}\s*[=:]\s*)[^\n]+", regex::escape(key)));
            text = assignment.replace_all(&text, format!("${{1}}{BLANK}")).into_owned();
        }
        // The longest first, as one may hold another.
        let mut sought = Vec::from_iter(&self.sought);
        sought.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        sought.into_iter().fold(text, |text, secret| text.replace(secret, BLANK))
    }

    pub fn scrub_all(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_all(item)),
            Value::Object(fields) => {
                for (key, value) in fields {
                    match value {
                        Value::String(text) if key == "message" || key == "note" => *text = self.scrub(text),
                        _ => self.scrub_all(value),
                    }
                }
            }
            Value::String(text) => *text = without_credentials(text),
            _ => {}
        }
    }
}

/// Removes a URL's credentials and query, and a principal's secret suffix. They can appear under any key.
fn without_credentials(text: &str) -> String {
    let text = URL_CREDENTIALS.replace_all(text, format!("://{BLANK}@"));
    let text = URL_QUERY.replace_all(&text, format!("${{1}}{BLANK}"));
    PRINCIPAL_KEY.replace_all(&text, format!("${{1}}{BLANK}")).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_plain_word_is_sought_in_logs_only_if_its_name_makes_a_secret_likely() {
        for (key, value, is_sought) in [
            ("my.plugin.key", "ordinary", true),
            ("my.plugin.pass", "ordinary", true),
            ("my.plugin.value", "ordinary", true),
            ("my.plugin.user.info", "ordinary", true),
            ("my.plugin.auth", "ordinary", false),
            ("my.plugin.jaas", "a.PlainLoginModule ordinary;", false),
        ] {
            let mut redactor = Redactor::default();
            redactor.blank(&mut json!({"config": {key: value}}));
            assert_eq!(redactor.scrub("ordinary") == BLANK, is_sought, "{key}");
        }
    }

    #[test]
    fn a_secret_goes_from_wherever_it_stands_or_is_repeated() {
        let spec = json!({
            "config": {
                "plain.sasl.jaas.config": "Module required password=\"hunter-1\";",
                "ssl.key.password": 22_222_222,
                "my.plugin.passphrase": "hunterplain",
                "my.plugin.accessKey": "hunter-6",
                "my.plugin.url": "https://u:hunter-7@h",
                "sasl.oauthbearer.jwks.endpoint.url": "https://u:hunter-8@kept-host/keys?client_secret=hunter-query",
                "token": "hunter-9",
                "num.io.threads": 8,
                "tickTime": 1234,
            },
            "configFrom": [{"key": "listener.name.a.sasl.oauthbearer.sub.claim.name", "secretKeyRef": {"name": "kept-name", "key": "k"}}],
            "env": [{"name": "DSN", "value": "db://u:hunter-3@h"}, {"name": "PW", "value": "hunterlower"}, {"name": "OPTS", "value": "-Xmx1g -Dx.password=hunter-4"}],
            "args": ["--token=hunter-5", "--password", "hunterword", "server"],
            "pod": {"annotations": {"agent.example.com/login": "hunter-10"}},
        });
        let live = json!({"settings": {"4.3.1": {"my.plugin.id": "hunter-11"}}}).to_string();
        let annotations = json!({"quorate.dev/kept": spec.to_string()});
        let mut object =
            json!({"spec": spec, "annotations": annotations, "data": {"live.json": live}, "message": "bad: hunter-1"});
        let mut redactor = Redactor::default();
        redactor.blank(&mut object);
        redactor.scrub_all(&mut object);
        let log = format!(
            "server: -Xmx1g hunter-3 hunter-4 hunter-5 hunter-6 hunter-7 hunterplain hunterword hunterlower 22222222\n\
             \tsasl.oauthbearer.sub.claim.name = hunter-12\n\tother.plugin.key = hunter-13\nhunter-14\n\tnum.io.threads = 8\n\
             [12:00] Principal = User:quorate-canary@{} is Denied",
            "2".repeat(32)
        );
        let text = object.to_string() + &redactor.scrub(&log);
        assert!(!text.contains("hunter") && !text.contains("2222"), "{text}");
        for kept in ["num.io.threads\":8", "1234", "kept-name", "kept-host", "server: -Xmx1g", "num.io.threads = 8"] {
            assert!(text.contains(kept), "{kept} in {text}");
        }
    }
}
