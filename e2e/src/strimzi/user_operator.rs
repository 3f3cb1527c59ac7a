//! Stands in for Strimzi's user operator. Like it, it erases the password, ACLs and quotas of every principal that has
//! no `KafkaUser`.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use anyhow::{Context, Result, bail};
use quorate_clients::kafka::{
    Acl, Connection, Operation, Password, Pattern, Permission, QuotaChanges, Quotas, ResourceType, Results,
};
use serde_json::{Value, json};

use super::NAME;
use super::certificates::Ca;
use super::model::of_cluster;
use super::objects::{Kind, Objects, conditions, encoded, items, name, text};
use super::openssl::{self, Identity, STORE_PASSWORD};
use crate::block_on;

const ITERATIONS: u32 = 4096;
const QUOTAS: [(&str, &str); 2] =
    [("producerByteRate", "producer_byte_rate"), ("consumerByteRate", "consumer_byte_rate")];

pub(super) fn reconcile(objects: &Objects, kafka: &mut Connection) -> Result<()> {
    let users = objects.list(Kind::USER, &of_cluster())?;
    let stored = block_on(kafka.describe_passwords())?;
    for user in &users {
        let password = write_secret(objects, user).with_context(|| format!("the Secret of {}", name(user)))?;
        // Kafka does not tell a password, so one is set again only if someone else has set it.
        if let Some(password) = password.filter(|_| stored.get(name(user)) != Some(&ITERATIONS)) {
            let iterations = NonZeroU32::new(ITERATIONS).context("no iterations")?;
            all(block_on(kafka.set_passwords(vec![Password { user: name(user).to_owned(), password }], iterations))?)?;
        }
    }
    let strangers = Vec::from_iter(stored.into_keys().filter(|known| users.iter().all(|user| name(user) != known)));
    if !strangers.is_empty() {
        all(block_on(kafka.delete_passwords(&strangers))?)?;
    }
    write_acls(kafka, &users)?;
    write_quotas(kafka, &users)?;
    users.iter().try_for_each(|user| {
        let status = json!({
            "conditions": conditions(user, "Ready"),
            "observedGeneration": user["metadata"]["generation"],
            "secret": name(user),
            "username": username(user),
        });
        objects.set_status(Kind::USER, user, status)
    })
}

fn all(results: Results) -> Result<()> {
    Ok(results.into_iter().collect::<Result<(), _>>()?)
}

fn has_certificate(user: &Value) -> bool {
    user["spec"]["authentication"]["type"] == "tls"
}

fn username(user: &Value) -> String {
    if has_certificate(user) { format!("CN={}", name(user)) } else { name(user).to_owned() }
}

/// Keeps a credential that is there under Strimzi's key, and drops all other keys. Returns the password, if it has one.
fn write_secret(objects: &Objects, user: &Value) -> Result<Option<String>> {
    let found = objects.find(Kind::SECRET, name(user))?.unwrap_or_default();
    let (data, password) = if has_certificate(user) {
        (certificate_data(objects, user, &found["data"])?, None)
    } else {
        let password = match found["data"]["password"] {
            Value::Null => (0..32).map(|_| fastrand::alphanumeric()).collect(),
            _ => objects.secret(name(user), "password")?,
        };
        let module = "org.apache.kafka.common.security.scram.ScramLoginModule";
        let jaas = format!(r#"{module} required username="{}" password="{password}";"#, name(user));
        (encoded(&[("password", password.as_bytes()), ("sasl.jaas.config", jaas.as_bytes())]), Some(password))
    };
    let labels = json!({
        "app.kubernetes.io/instance": name(user),
        "app.kubernetes.io/managed-by": "strimzi-user-operator",
        "app.kubernetes.io/name": "strimzi-user-operator",
        "app.kubernetes.io/part-of": format!("strimzi-{}", name(user)),
        "strimzi.io/cluster": NAME,
        "strimzi.io/kind": "KafkaUser",
    });
    let metadata = json!({"name": name(user), "labels": labels, "ownerReferences": Kind::USER.owners(user)});
    if found["data"] != data || ["labels", "ownerReferences"].iter().any(|key| found["metadata"][key] != metadata[key])
    {
        objects.overwrite(Kind::SECRET, json!({"metadata": metadata, "data": data}))?;
    }
    Ok(password)
}

fn certificate_data(objects: &Objects, user: &Value, found: &Value) -> Result<Value> {
    const KEYS: [&str; 5] = ["ca.crt", "user.crt", "user.key", "user.p12", "user.password"];
    if KEYS.iter().all(|key| found[key].is_string()) {
        return Ok(Value::Object(KEYS.iter().map(|key| ((*key).to_owned(), found[key].clone())).collect()));
    }
    let ca = Ca::Clients.read(objects)?;
    let identity = Identity::new(&format!("/CN={}", name(user)), &openssl::CLIENT, Some(&ca))?;
    Ok(encoded(&[
        ("ca.crt", ca.certificate.as_bytes()),
        ("user.crt", identity.certificate.as_bytes()),
        ("user.key", identity.key.as_bytes()),
        ("user.p12", identity.key_store(name(user))?.as_slice()),
        ("user.password", STORE_PASSWORD.as_bytes()),
    ]))
}

fn write_acls(kafka: &mut Connection, users: &[Value]) -> Result<()> {
    let mut wanted = BTreeSet::new();
    for user in users {
        for rule in items(&user["spec"]["authorization"]["acls"]) {
            for operation in items(&rule["operations"]) {
                wanted.insert(acl(user, rule, text(operation))?);
            }
        }
    }
    let found = BTreeSet::from_iter(block_on(kafka.describe_acls(None))?);
    let missing = Vec::from_iter(wanted.difference(&found).cloned());
    if !missing.is_empty() {
        all(block_on(kafka.create_acls(&missing))?)?;
    }
    let unwanted = Vec::from_iter(found.difference(&wanted).cloned());
    if !unwanted.is_empty() {
        all(block_on(kafka.delete_acls(&unwanted))?)?;
    }
    Ok(())
}

fn acl(user: &Value, rule: &Value, operation: &str) -> Result<Acl> {
    let resource = &rule["resource"];
    Ok(Acl {
        principal: format!("User:{}", username(user)),
        permission: if rule["type"] == "deny" { Permission::Deny } else { Permission::Allow },
        resource_type: match text(&resource["type"]) {
            "topic" => ResourceType::Topic,
            "group" => ResourceType::Group,
            other => bail!("the stand-in knows no resource type {other:?}"),
        },
        name: text(&resource["name"]).to_owned(),
        pattern: if resource["patternType"] == "prefix" { Pattern::Prefixed } else { Pattern::Literal },
        operation: match operation {
            "Read" => Operation::Read,
            "Write" => Operation::Write,
            "Describe" => Operation::Describe,
            other => bail!("the stand-in knows no operation {other:?}"),
        },
        host: rule["host"].as_str().unwrap_or("*").to_owned(),
    })
}

fn write_quotas(kafka: &mut Connection, users: &[Value]) -> Result<()> {
    let quotas = |user: &Value| -> Quotas {
        let value = |field: &str| user["spec"]["quotas"][field].as_f64();
        QUOTAS.iter().filter_map(|(field, key)| Some(((*key).to_owned(), value(field)?))).collect()
    };
    let wanted = BTreeMap::from_iter(users.iter().map(|user| (username(user), quotas(user))));
    let found = block_on(kafka.describe_quotas())?;
    for user in BTreeSet::from_iter(wanted.keys().chain(found.keys())) {
        let [wanted, found] = [&wanted, &found].map(|all| all.get(user).cloned().unwrap_or_default());
        if wanted != found {
            let changes: QuotaChanges =
                wanted.keys().chain(found.keys()).map(|key| (key.clone(), wanted.get(key).copied())).collect();
            all(block_on(kafka.alter_quotas(&[(user.clone(), changes)]))?)?;
        }
    }
    Ok(())
}
