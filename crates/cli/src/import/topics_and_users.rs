//! Topics and users.

use serde_json::{Value, json};

use super::fields::Severity::{Error, Gap, IfNew, Note};
use super::fields::{Fields, compact, scalar};
use super::source::{Source, belongs_to, cluster_name};
use super::{Input, check, metadata, settings};
use crate::manifests::Manifest;

const MOST_ACLS: usize = 500;
const OPERATIONS: &str =
    "All Read Write Create Delete Alter Describe ClusterAction DescribeConfigs AlterConfigs IdempotentWrite";

/// Older releases of Strimzi made a resource for every topic, Kafka's and their own included.
pub fn is_internal_topic(topic: &Manifest) -> bool {
    topic.object["spec"]["topicName"].as_str().is_some_and(|name| name.starts_with("__"))
}

pub fn topic(source: &mut Source, input: &Input) -> (&'static str, Value) {
    let cluster = cluster(source, input, "topicOperator");
    if source.annotations.flag("strimzi.io/managed") == Some(false) {
        source.annotations.say(Error, "strimzi.io/managed", "Quorate would manage the topic: remove this to let it");
    }
    let message = "a KafkaTopic's records now stay when it is deleted, unless you add whenDeleted: Delete";
    source.spec.report.add(Note, message.into());
    let spec = &mut source.spec;
    let topic = compact(json!({
        "cluster": cluster,
        "topicName": spec.text("topicName"),
        "partitions": count(spec, "partitions"),
        "replicas": count(spec, "replicas"),
        "config": settings::of_topic(spec.at_most("config", settings::MOST_KEYS).child("config")),
    }));
    ("KafkaTopic", topic)
}

fn count(spec: &mut Fields, key: &str) -> Option<i64> {
    let count = spec.number(key);
    if count == Some(0) {
        spec.say(Error, key, "give 1 or more");
    }
    count
}

fn cluster(source: &mut Source, input: &Input, operator: &str) -> Value {
    let (resource, name) = (source.manifest, cluster_name(source.manifest));
    if name.is_none() {
        source.say(Error, "metadata.labels: add strimzi.io/cluster, with the name of its Kafka");
    }
    if source.is_paused() {
        source
            .say(Error, "it has strimzi.io/pause-reconciliation, and Quorate pauses only whole clusters: remove that");
    }
    let is_elsewhere = input.namespace.is_none() && !input.has_cluster_of(resource);
    let watcher = input.named_by(resource).iter().filter(|_| is_elsewhere).find(|cluster| {
        cluster.object["spec"]["entityOperator"][operator]["watchedNamespace"].as_str() == resource.namespace()
    });
    compact(json!({"name": name, "namespace": watcher.and_then(|cluster| cluster.namespace())}))
}

#[derive(Clone, Copy, PartialEq)]
enum Login {
    Scram,
    Certificate,
    OwnCertificate,
}

pub fn user(source: &mut Source, input: &Input) -> (&'static str, Value) {
    let cluster = cluster(source, input, "userOperator");
    let message = "a KafkaUser gets a new password or certificate, unless it has passwordFrom. Its Secret's keys differ: \
                   see docs/reference/users.md";
    source.spec.report.add(IfNew, message.into());
    let [mut login, mut authorization, mut quotas] =
        ["authentication", "authorization", "quotas"].map(|key| source.spec.child(key));
    let logins =
        [("scram-sha-512", Login::Scram), ("tls", Login::Certificate), ("tls-external", Login::OwnCertificate)];
    let kind = if login.is_present { login.require("type").choice("type", &logins) } else { None };
    let authentication = match kind {
        Some(Login::Scram) => {
            let mut from = login.child("password").child("valueFrom").child("secretKeyRef");
            let from = compact(json!({"name": from.needed("name", "Secret"), "key": from.text("key")}));
            compact(json!({"type": "Scram", "passwordFrom": from}))
        }
        Some(Login::Certificate) => json!({"type": "MutualTls"}),
        Some(Login::OwnCertificate) => {
            login.say(IfNew, "type", "name the CA that signs its certificate in the listener's clientCaSecret");
            Value::Null
        }
        None => Value::Null,
    };
    authorization.choice("type", &[("simple", ())]);
    let acls: Vec<_> = authorization.at_most("acls", MOST_ACLS).children("acls").into_iter().filter_map(acl).collect();
    let user = compact(json!({
        "cluster": cluster,
        "username": (kind == Some(Login::OwnCertificate)).then(|| format!("CN={}", source.manifest.name())),
        "secretName": secret_name(source.manifest, input).filter(|_| !authentication.is_null()),
        "authentication": authentication,
        "acls": acls,
        "quotas": compact(json!({
            "producerByteRate": quotas.number("producerByteRate"),
            "consumerByteRate": quotas.number("consumerByteRate"),
            "requestPercentage": quotas.decimal("requestPercentage"),
            "controllerMutationRate": quotas.decimal("controllerMutationRate"),
        })),
    }));
    let secret = source.spec.child("template").child("secret");
    ("KafkaUser", metadata::with_secret_template(user, secret))
}

/// `None` if it is the user's own name.
fn secret_name(user: &Manifest, input: &Input) -> Option<String> {
    let cluster = input.named_by(user).iter().find(|it| belongs_to(user, it)).or(input.named_by(user).first())?;
    let prefix = scalar(&cluster.object["spec"]["entityOperator"]["userOperator"]["secretPrefix"])?;
    (!prefix.is_empty()).then(|| prefix + user.name())
}

/// Leaving out what a rule allows is safe. Leaving out what it denies, or a part of it, is not.
fn acl(mut acl: Fields) -> Option<Value> {
    let is_denial = acl.choice("type", &[("allow", false), ("deny", true)]) == Some(true);
    let mut resource = acl.require("resource").child("resource");
    let kinds = ["topic", "group", "transactionalId", "cluster"].map(|kind| (kind, kind));
    let kind = resource.require("type").choice("type", &kinds);
    let is_prefix = resource.choice("patternType", &[("literal", false), ("prefix", true)]) == Some(true);
    let mut rule = compact(json!({
        "host": acl.text("host").filter(|host| host != "*"),
        "pattern": (is_prefix && kind != Some("cluster")).then_some("Prefixed"),
        "permission": is_denial.then_some("Deny"),
    }));
    let (name, mut written) = (resource.text("name"), acl.texts("operations"));
    written.extend(acl.text("operation"));
    for fields in [&mut acl, &mut resource] {
        fields.take_all().keys().for_each(|key| fields.say(Error, key, "is no field of a rule: correct it"));
    }
    if name.is_none() && kind? != "cluster" {
        resource.say(Error, "name", "is missing: add it");
        return None;
    }
    let is_wildcard = !is_prefix && name.as_deref() == Some("*");
    if kind? == "topic" && !is_denial && !is_wildcard && name.as_ref().is_some_and(|name| name.contains('*')) {
        resource.say(Note, "name", "matched no topic, as * is a wildcard only as a whole literal name: it is left out");
        return None;
    }
    rule[kind?] = if kind? == "cluster" { true.into() } else { name.into() };
    if written.is_empty() {
        acl.say(Error, "operations", "is missing: add it");
    }
    if let Some(problem) = refusal(&rule, "All") {
        acl.say(if is_denial { Error } else { Gap }, "operations", format_args!("not carried over: {problem}"));
        return None;
    }
    let operations = operations(&acl, &rule, &written, is_denial);
    rule["operations"] = json!(operations);
    (!operations.is_empty()).then_some(rule)
}

/// Quorate refuses an operation that Kafka never checks on the rule's kind of resource.
fn operations(acl: &Fields, rule: &Value, written: &[String], is_denial: bool) -> Vec<&'static str> {
    let mut operations = Vec::new();
    for written in written {
        let Some(operation) = OPERATIONS.split(' ').find(|known| known.eq_ignore_ascii_case(written)) else {
            acl.say(Error, "operations", format_args!("choose from {}", OPERATIONS.replace(' ', ", ")));
            continue;
        };
        let is_checked = refusal(rule, operation).is_none();
        let kept = match operation {
            _ if is_checked => Some(operation),
            // To Kafka, whoever is allowed one of these is also allowed to describe the resource.
            "Read" | "Write" | "Delete" | "Alter" if !is_denial => Some("Describe"),
            _ => None,
        };
        if !is_checked {
            let effect = if kept.is_some() { "only allowed Describe, which is kept" } else { "had no effect" };
            acl.say(Note, "operations", format_args!("{operation} is left out: on this kind of resource it {effect}"));
        }
        if let Some(kept) = kept.filter(|kept| !operations.contains(kept)) {
            operations.push(kept);
        }
    }
    operations
}

fn refusal(rule: &Value, operation: &str) -> Option<String> {
    let mut rule = rule.clone();
    rule["operations"] = json!([operation]);
    check::user(&json!({"cluster": {"name": ""}, "acls": [rule]})).pop().map(|problem| problem.message)
}
