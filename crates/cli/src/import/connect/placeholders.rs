//! The placeholders of config providers in a `config`, as `configFrom`.

use quorate_kafka_config::spelling::flattened;
use serde_json::{Map, Value, json};

use crate::import::fields::Severity::{Gap, IfNew};
use crate::import::fields::{Fields, scalar};
use crate::manifests::Manifest;

/// Where Strimzi mounts `externalConfiguration.volumes`.
pub const EXTERNAL_VOLUMES: &str = "/opt/kafka/external-configuration";

#[derive(Clone, Copy, PartialEq)]
pub enum Provider {
    Secret,
    Variable,
    Directory,
    /// Kafka's or Strimzi's, for values that are no whole key of a Secret.
    Unconvertible,
    /// From a plugin or the image, so it goes on working.
    Own,
}

impl Provider {
    pub fn of_class(class: &str) -> Self {
        let is_builtin = class.starts_with("org.apache.kafka.") || class.starts_with("io.strimzi.");
        match class.rsplit('.').next() {
            _ if !is_builtin => Self::Own,
            Some("KubernetesSecretConfigProvider") => Self::Secret,
            Some("EnvVarConfigProvider") => Self::Variable,
            Some("DirectoryConfigProvider") => Self::Directory,
            _ => Self::Unconvertible,
        }
    }
}

#[derive(Default)]
pub struct Settings {
    pub config: Map<String, Value>,
    pub config_from: Vec<Value>,
}

/// What the old workers could resolve.
pub struct Providers<'a> {
    /// Their resource's `spec`. Null if the input lacks it.
    pub spec: &'a Value,
    /// Their settings.
    pub config: &'a Value,
    /// The resource whose settings are converted.
    pub resource: &'a Manifest,
}

struct Placeholder<'a> {
    provider: &'a str,
    path: &'a str,
    key: &'a str,
}

impl Providers<'_> {
    /// Messages name the keys as those of `at`.
    pub fn convert(&self, written: Map<String, Value>, at: &Fields) -> Settings {
        let mut settings = Settings::default();
        for (key, value) in written.into_iter().filter(|(_, value)| !value.is_null()) {
            let text = flattened(&value).unwrap_or_default();
            let mut found = placeholders(&text);
            found.retain(|placeholder| self.provider(placeholder.provider).is_some_and(|it| it != Provider::Own));
            let Some(first) = found.first() else {
                if self.spec.is_null() && !placeholders(&text).is_empty() {
                    at.say(Gap, &key, "may need a config provider: also give the KafkaConnect, which declares them");
                }
                settings.config.insert(key, value);
                continue;
            };
            let is_whole = text.trim().strip_prefix("${").and_then(|rest| rest.split_once('}')).is_some_and(is_last);
            let reference = if is_whole { self.secret(first, &key, at) } else { None };
            let reference = reference.unwrap_or_else(|| {
                // The connector waits for this Secret, where it would otherwise run with a placeholder as its value.
                let name = format!("{}-config", self.resource.name());
                let cure = format!("create the Secret {}, with the whole value under this key", name.escape_debug());
                at.say(
                    Gap,
                    &key,
                    format_args!("its config provider is gone, and it is no one key of a Secret: {cure}"),
                );
                json!({"name": name, "key": key})
            });
            settings.config_from.push(json!({"key": key, "secretKeyRef": reference}));
        }
        settings
    }

    /// `None` if there was none of that name, so that the placeholder was plain text.
    fn provider(&self, name: &str) -> Option<Provider> {
        let declared = scalar(&self.config[format!("config.providers.{name}.class")]);
        declared.map(|class| Provider::of_class(&class)).or(match name {
            "strimzisecrets" => Some(Provider::Secret),
            "strimzienv" => Some(Provider::Variable),
            "strimzidir" => Some(Provider::Directory),
            "strimzifile" => Some(Provider::Unconvertible),
            _ => None,
        })
    }

    /// The key of a Secret that the placeholder stands for.
    fn secret(&self, placeholder: &Placeholder, setting: &str, at: &Fields) -> Option<Value> {
        let Placeholder { provider, path, key } = *placeholder;
        let (name, key) = match self.provider(provider)? {
            Provider::Secret => {
                let (namespace, name) = path.split_once('/').map_or((None, path), |(own, name)| (Some(own), name));
                if namespace.zip(self.resource.namespace()).is_some_and(|(its, own)| its != own) {
                    let name = name.escape_debug();
                    at.say(Gap, setting, format_args!("configFrom reads no other namespace: copy the Secret {name}"));
                }
                (name, key)
            }
            Provider::Variable => self.variable(key)?,
            Provider::Directory => self.file(path.trim_end_matches('/'), key)?,
            Provider::Unconvertible | Provider::Own => return None,
        };
        let is_key = |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
        if name.is_empty() || !is_key(name) || !is_key(key) {
            return None;
        }
        at.say(IfNew, setting, format_args!("becomes configFrom, with the Secret {name} in the new namespace"));
        Some(json!({"name": name, "key": key}))
    }

    fn variable(&self, name: &str) -> Option<(&str, &str)> {
        let lists = [&self.spec["template"]["connectContainer"]["env"], &self.spec["externalConfiguration"]["env"]];
        let variable = lists.into_iter().flat_map(items).find(|variable| variable["name"] == name)?;
        let reference = &variable["valueFrom"]["secretKeyRef"];
        reference["name"].as_str().zip(reference["key"].as_str())
    }

    fn file<'s>(&'s self, directory: &str, file: &'s str) -> Option<(&'s str, &'s str)> {
        let template = &self.spec["template"];
        let (volumes, name) = match directory.strip_prefix(EXTERNAL_VOLUMES).and_then(|rest| rest.strip_prefix('/')) {
            Some(name) => (&self.spec["externalConfiguration"]["volumes"], name),
            None => {
                let is_it = |mount: &&Value| {
                    let path = mount["mountPath"].as_str().map(|path| path.trim_end_matches('/'));
                    path == Some(directory) && mount["subPath"].is_null()
                };
                let mount = items(&template["connectContainer"]["volumeMounts"]).iter().find(is_it)?;
                (&template["pod"]["volumes"], mount["name"].as_str()?)
            }
        };
        let secret = &items(volumes).iter().find(|volume| volume["name"] == name)?["secret"];
        let key = match items(&secret["items"]) {
            [] => file,
            renamed => renamed.iter().find(|item| item["path"] == file)?["key"].as_str()?,
        };
        Some((secret["secretName"].as_str()?, key))
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn is_last((_, after): (&str, &str)) -> bool {
    after.is_empty()
}

/// Each is `${provider:path:key}` or `${provider:key}`.
fn placeholders(text: &str) -> Vec<Placeholder<'_>> {
    let mut found = Vec::new();
    for (inner, _) in text.split("${").skip(1).filter_map(|rest| rest.split_once('}')) {
        if let Some((provider, rest)) = inner.split_once(':') {
            let (path, key) = rest.split_once(':').unwrap_or(("", rest));
            found.push(Placeholder { provider, path, key });
        }
    }
    found
}
