//! People put secrets where they do not belong: in variables, in settings, and on command lines.

use std::collections::BTreeSet;

use serde_json::Value;

const BLANK: &str = "<redacted>";
const TELLING_WORDS: [&str; 14] = [
    "password",
    "passwd",
    "secret",
    "token",
    "jaas",
    "credential",
    "keystore.key",
    "apikey",
    "api.key",
    "access.key",
    "account.key",
    "private.key",
    "user.info",
    "connection.string",
];
/// They name a Secret, or are Quorate's own.
const HARMLESS_KEYS: [&str; 3] = ["secretName", "clientCaSecret", "token"];
/// A shorter value would be found in everything.
const SHORTEST_SOUGHT: usize = 6;

/// Remembers what it has blanked, since a log or a message may repeat it.
#[derive(Default)]
pub struct Redactor(BTreeSet<String>);

fn is_telling(text: &str) -> bool {
    let text = text.to_lowercase().replace(['_', '-'], ".");
    TELLING_WORDS.iter().any(|word| text.contains(word))
}

impl Redactor {
    pub fn blank(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.blank(item)),
            Value::Object(fields) => {
                fields.remove("managedFields");
                // A variable or a header. Its name need not tell.
                let named = fields.get("name").and_then(Value::as_str).map(is_telling);
                for (key, value) in fields {
                    match key.as_str() {
                        "value" if named.is_some() => self.take(value, named == Some(true)),
                        "args" | "command" => self.take(value, false),
                        key if is_telling(key) && !HARMLESS_KEYS.contains(&key) && is_plain(value) => {
                            self.take(value, true)
                        }
                        _ => self.blank(value),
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

    fn take(&mut self, value: &mut Value, is_secret: bool) {
        let taken = std::mem::replace(value, BLANK.into());
        for item in taken.as_array().map_or(std::slice::from_ref(&taken), Vec::as_slice) {
            let text = item.as_str().map_or_else(|| item.to_string(), str::to_owned);
            // A login module's options, or `-Dpassword=...` among other flags.
            let options =
                text.split_whitespace().filter_map(|word| word.split_once('=')).filter(|(key, _)| is_telling(key));
            let mut sought: Vec<&str> = options.map(|(_, value)| value.trim_matches(['"', '\'', ';'])).collect();
            sought.extend(is_secret.then_some(text.trim()));
            self.0.extend(sought.into_iter().filter(|it| it.len() >= SHORTEST_SOUGHT).map(str::to_owned));
        }
    }

    /// The longest first, as one may hold another.
    pub fn scrub(&self, text: &str) -> String {
        let mut secrets = Vec::from_iter(&self.0);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, BLANK))
    }

    pub fn scrub_all(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_all(item)),
            Value::Object(fields) => fields.values_mut().for_each(|item| self.scrub_all(item)),
            Value::String(text) => *text = self.scrub(text),
            _ => {}
        }
    }
}

/// Not a structure or a switch, such as `secretKeyRef` or `automountServiceAccountToken`.
fn is_plain(value: &Value) -> bool {
    value.is_string() || value.is_number() || value.as_array().is_some_and(|items| items.iter().all(is_plain))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_goes_from_wherever_it_stands_or_is_repeated() {
        let spec = json!({
            "config": {"plain.sasl.jaas.config": "Module required password=\"hunter-1\";", "SSL_KEY_PASSWORD": 22_222_222, "num.io.threads": 8},
            "env": [{"name": "DSN", "value": "db://u:hunter-3@h"}, {"name": "OPTS", "value": "-Xmx1g -Dx.password=hunter-4"}],
            "args": ["--token=hunter-5"],
            "secretName": "kept-name",
        });
        let mut object = json!({"spec": spec, "annotations": {"kept": spec.to_string()}, "message": "bad: hunter-1"});
        let mut redactor = Redactor::default();
        redactor.blank(&mut object);
        redactor.scrub_all(&mut object);
        let text = object.to_string() + &redactor.scrub("log: -Xmx1g hunter-4 hunter-5 22222222");
        assert!(!text.contains("hunter") && !text.contains("2222"), "{text}");
        assert!(["num.io.threads\":8", "kept-name", "log: -Xmx1g"].iter().all(|kept| text.contains(kept)), "{text}");
    }
}
