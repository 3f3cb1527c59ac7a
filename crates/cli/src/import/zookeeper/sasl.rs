//! A `ZookeeperCluster` that requires SASL of its clients, as `clientAuthentication`.
//!
//! pravega has no field for that. Its users set ZooKeeper's properties, and mount a JAAS file. Only the users' names are
//! taken from that file, so that no password is ever printed.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use quorate_api::ZooKeeperUser;
use quorate_api::checks::zookeeper::{needs_own_jaas, reserved_user};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::import::Input;
use crate::import::fields::Fields;
use crate::import::fields::Severity::{Error, Gap, Note};
use crate::manifests::Manifest;

const FLAG_VARIABLES: [&str; 3] = ["SERVER_JVMFLAGS", "JVMFLAGS", "JAVA_TOOL_OPTIONS"];
const JAAS_FLAG: &str = "-Djava.security.auth.login.config=";
const PLACEHOLDER_USER: &str = "client";
/// The field that the messages are about.
const FIELD: &str = "config";
/// A JAAS file's strings, comments, words and punctuation.
const TOKEN: &str = r#""(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|//.*|(?s:/\*.*?\*/)|[-\w$*.]+|\S"#;

/// Null unless the source requires SASL. Otherwise it also removes what the field replaces from `config` and `pod.env`.
pub fn take_over(
    source: &Manifest,
    input: &Input,
    spec: &Fields,
    config: &mut Map<String, Value>,
    pod: &mut Value,
) -> Value {
    if !is_required(config, &pod["env"]) {
        return Value::Null;
    }
    config.retain(|key, value| !is_replaced(key, value.as_str().unwrap_or_default()));
    if let Some(env) = pod["env"].as_array_mut() {
        env.retain_mut(|variable| {
            let Some(flags) = flags_in(variable) else { return true };
            let is_kept = |flag: &&str| {
                !flag.starts_with(JAAS_FLAG) && property(flag).is_none_or(|(key, value)| !is_replaced(key, value))
            };
            let kept = Vec::from_iter(flags.split_whitespace().filter(is_kept)).join(" ");
            variable["value"] = json!(kept);
            !kept.is_empty()
        });
    }

    let files = mounted_files(source, input, &pod["volumes"]);
    let section = Vec::from_iter(files.iter().flat_map(|file| server_section(file)));
    if section.iter().any(|token| token.ends_with(".Krb5LoginModule")) {
        spec.say(
            Error,
            FIELD,
            "its clients log in with Kerberos, and Quorate has only DIGEST-MD5: give them passwords first",
        );
        return Value::Null;
    }
    let (mut names, unusable): (BTreeSet<_>, BTreeSet<_>) = user_names(&section)
        .into_iter()
        .partition(|name| ZooKeeperUser::is_name(name) && reserved_user(name).is_none());
    if !unusable.is_empty() {
        let message = "a user of its JAAS file is not carried over: a name has only letters, digits and -_. and is not \
            super or quorate-*";
        spec.say(Gap, FIELD, message);
    }
    if names.is_empty() {
        let message = format!(
            "requires SASL, but the input has none of its users, so `{PLACEHOLDER_USER}` stands in for them: also give \
             the Secret or ConfigMap with its JAAS file, or edit clientAuthentication.users"
        );
        spec.say(Gap, FIELD, message);
        names.insert(PLACEHOLDER_USER.to_owned());
    }
    let secret = format!("{}-zookeeper-users", source.name());
    let message = format!(
        "SASL becomes clientAuthentication, and members use mutual TLS among themselves. No password is copied: create \
         the Secret {secret}, with each user's password under its name"
    );
    spec.say(Note, FIELD, message);
    let users = names.iter().map(|name| json!({"name": name, "passwordFrom": {"name": secret, "key": name}}));
    json!({"users": Vec::from_iter(users)})
}

fn flags_in(variable: &Value) -> Option<&str> {
    variable["value"].as_str().filter(|_| FLAG_VARIABLES.iter().any(|name| variable["name"] == *name))
}

/// A flag that sets one of ZooKeeper's properties, as `zoo.cfg` would spell it.
fn property(flag: &str) -> Option<(&str, &str)> {
    flag.strip_prefix("-Dzookeeper.")?.split_once('=')
}

fn is_required(config: &Map<String, Value>, env: &Value) -> bool {
    let flags = env.as_array().into_iter().flatten().filter_map(flags_in).flat_map(str::split_whitespace);
    // `zoo.cfg` overrides a flag.
    let written = config.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?.trim())));
    let properties = BTreeMap::from_iter(flags.filter_map(property).chain(written));
    let is = |key: &str, wanted: &str| properties.get(key).is_some_and(|value| value.eq_ignore_ascii_case(wanted));
    is("sessionRequireClientSASLAuth", "true")
        || is("enforce.auth.enabled", "true") && is("enforce.auth.schemes", "sasl")
}

fn is_replaced(key: &str, value: &str) -> bool {
    ["sessionRequireClientSASLAuth", "requireClientAuthScheme"].contains(&key)
        || key.starts_with("enforce.auth.")
        || key.starts_with("authProvider.") && value.trim().ends_with(".SASLAuthenticationProvider")
        || needs_own_jaas(key)
}

/// The files of the input's Secrets and ConfigMaps that these volumes name.
fn mounted_files(source: &Manifest, input: &Input, volumes: &Value) -> Vec<String> {
    let is_mounted = |manifest: &Manifest, pointer: &str| {
        let mut names = volumes.as_array().into_iter().flatten().filter_map(|volume| volume.pointer(pointer)?.as_str());
        names.any(|name| name == manifest.name())
            && manifest.namespace().zip(source.namespace()).is_none_or(|(its, own)| its == own)
    };
    let mut files = Vec::new();
    for manifest in input.manifests {
        if manifest.kind() == "Secret" && is_mounted(manifest, "/secret/secretName") {
            let Secret { data, string_data, .. } = Secret::deserialize(&manifest.object).unwrap_or_default();
            files.extend(data.unwrap_or_default().into_values().filter_map(|bytes| String::from_utf8(bytes.0).ok()));
            files.extend(string_data.unwrap_or_default().into_values());
        } else if manifest.kind() == "ConfigMap" && is_mounted(manifest, "/configMap/name") {
            let data = ConfigMap::deserialize(&manifest.object).unwrap_or_default().data;
            files.extend(data.unwrap_or_default().into_values());
        }
    }
    files
}

/// The tokens between `Server {` and its `}`, without comments.
fn server_section(file: &str) -> Vec<String> {
    let pattern = Regex::new(TOKEN).expect("the pattern is valid");
    let tokens = pattern.find_iter(file).map(|token| token.as_str());
    let tokens = Vec::from_iter(tokens.filter(|token| !token.starts_with("//") && !token.starts_with("/*")));
    let start = tokens.windows(2).position(|pair| pair == ["Server", "{"]).map_or(tokens.len(), |at| at + 2);
    tokens[start..].iter().take_while(|token| **token != "}").map(|token| (*token).to_owned()).collect()
}

/// From the options `user_<name>=<password>`.
fn user_names(section: &[String]) -> Vec<String> {
    let keys = section.windows(3).filter(|three| three[0] != "=" && three[2] == "=").map(|three| &three[1]);
    keys.filter_map(|key| Some(key.trim_matches(['"', '\'']).strip_prefix("user_")?.to_owned())).collect()
}
