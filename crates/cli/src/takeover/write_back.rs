//! What has changed under Quorate, as changes to Strimzi's resources or as reasons not to go back.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use quorate_api::{
    AclPattern, AclPermission, AclRule, KafkaTopicSpec, KafkaUserSpec, Login, Quotas, UserAuthentication, quantity,
};
use quorate_kafka_config::spelling::flattened;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::cluster::{key_of, spec_of};
use super::conversion::Dependent;
use super::kinds;
use super::object::{Object, remove};
use super::record::{Record, Stage};
use super::strimzi::{self, CLUSTER_LABEL, TOPIC_OPERATOR, USER_OPERATOR, Watched};

/// The fields of a `KafkaCluster` whose undoing can shut clients out, or lose records.
const NOTICED: [&str; 4] = ["authorization", "listeners", "plugins", "tieredStorage"];

/// Changes to Strimzi's topics and users.
#[derive(Default)]
pub struct WriteBack {
    /// Manifests to create, or whose spec an existing resource gets.
    pub writes: Vec<Value>,
    pub deletions: Vec<Value>,
    pub refusals: Vec<String>,
}

pub struct Now<'a> {
    pub strimzis: &'a [Value],
    pub quorates: &'a [Value],
    /// Without the `KafkaCluster`, its topics and users are taken to have been pruned with it.
    pub has_cluster: bool,
    /// Whether a user that was deleted under Quorate may lose its password.
    pub may_erase_users: bool,
}

pub fn plan(record: &Record, now: &Now) -> WriteBack {
    let strimzis = BTreeMap::from_iter(now.strimzis.iter().map(|it| (key_of(it), it)));
    let mut quorates =
        BTreeMap::from_iter(now.quorates.iter().filter(|it| !it.is_being_deleted()).map(|it| (key_of(it), it)));
    let counts_deletions = record.stage == Stage::Applied && now.has_cluster;
    let mut plan = WriteBack::default();
    let mut wanted = Vec::new();
    for saved in &record.dependents {
        let key = key_of(&saved.strimzi);
        match (quorates.remove(&key), &saved.quorate) {
            (Some(current), Some(converted)) if is_unchanged(current, converted) => {
                wanted.push(Ok(saved.strimzi.clone()))
            }
            (Some(current), _) => wanted.push(as_strimzis(current, Some(saved), &record.kafka)),
            (None, Some(_)) if counts_deletions => plan.deletions.extend(strimzis.get(&key).map(|it| (*it).clone())),
            (None, _) if !strimzis.contains_key(&key) => wanted.push(Ok(saved.strimzi.clone())),
            (None, _) => {}
        }
    }
    wanted.extend(quorates.into_values().map(|new| as_strimzis(new, None, &record.kafka)));

    for manifest in wanted {
        match manifest {
            Ok(manifest) if strimzis.get(&key_of(&manifest)).is_some_and(|it| it["spec"] == manifest["spec"]) => {}
            Ok(manifest) => plan.writes.push(manifest),
            Err(refusal) => plan.refusals.push(refusal),
        }
    }
    for user in plan.deletions.iter().filter(|it| it.kind() == kinds::USER.name && !now.may_erase_users) {
        plan.refusals.push(format!(
            "{} was deleted under Quorate, and Strimzi would now erase its password and ACLs: give --yes if that is \
             meant, or else apply it again from --dry-run -o yaml",
            key_of(user)
        ));
    }
    plan
}

fn typed<T: DeserializeOwned>(resource: &Value) -> Result<T, String> {
    T::deserialize(&resource["spec"]).map_err(|_| "its spec cannot be read: use a newer plugin".to_owned())
}

/// By type, since the API server may write a number differently.
fn is_unchanged(current: &Value, converted: &Value) -> bool {
    match current.kind() == kinds::TOPIC.name {
        true => typed::<KafkaTopicSpec>(current).is_ok_and(|spec| typed(converted) == Ok(spec)),
        false => typed::<KafkaUserSpec>(current).is_ok_and(|spec| typed(converted) == Ok(spec)),
    }
}

/// `saved` has Strimzi's resource as it was. Its metadata is kept, and so is its template, which may say more than was
/// carried over, unless the Secret's labels or annotations have changed.
fn as_strimzis(resource: &Value, saved: Option<&Dependent>, kafka: &Value) -> Result<Value, String> {
    let mut spec = strimzis_spec(resource, kafka).map_err(|why| format!("{}: {why}", key_of(resource)))?;
    let metadata =
        json!({"name": resource.name(), "namespace": resource.namespace(), "labels": {CLUSTER_LABEL: kafka.name()}});
    let mut manifest =
        saved.map_or_else(|| json!({"kind": resource.kind(), "metadata": metadata}), |it| it.strimzi.clone());
    let keeps_template = saved.and_then(|it| it.quorate.as_ref()).is_some_and(|converted| {
        ["secretLabels", "secretAnnotations"].into_iter().all(|key| converted["spec"][key] == resource["spec"][key])
    });
    if let Some(template) = remove(&mut manifest, "/spec", "template").filter(|_| keeps_template) {
        spec["template"] = template;
    }
    manifest["spec"] = spec;
    Ok(manifest)
}

fn strimzis_spec(resource: &Value, kafka: &Value) -> Result<Value, String> {
    let (is_topic, watched) = (resource.kind() == kinds::TOPIC.name, Watched::of(kafka));
    let (operator, namespace) =
        if is_topic { (TOPIC_OPERATOR, watched.topics) } else { (USER_OPERATOR, watched.users) };
    if !strimzi::has_operator(kafka, operator) {
        return Err(format!("the Kafka has no entityOperator.{operator} to manage it: delete the resource"));
    }
    if resource.namespace() != namespace {
        return Err(format!("Strimzi watches only the namespace {namespace}: move the resource there, or delete it"));
    }
    if resource.condition("Stalled").is_some() {
        return Err("Quorate has refused its spec, and Strimzi might not: correct the resource, or delete it".into());
    }
    let spec = if is_topic { topic(&typed(resource)?) } else { user(resource.name(), &typed(resource)?, kafka)? };
    Ok(without_nulls(spec))
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, it)| !it.is_null()).map(|(key, it)| (key, without_nulls(it))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

fn topic(spec: &KafkaTopicSpec) -> Value {
    let scalar = |value: &Value| if value.is_array() { json!(flattened(value)) } else { value.clone() };
    let config: Value = spec.config.iter().map(|(key, value)| (key.clone(), scalar(value))).collect();
    json!({
        "topicName": spec.topic_name,
        "partitions": spec.partitions,
        "replicas": spec.replicas,
        "config": (!spec.config.is_empty()).then_some(config),
    })
}

fn user(name: &str, spec: &KafkaUserSpec, kafka: &Value) -> Result<Value, String> {
    let username = spec.username.as_deref().unwrap_or(name);
    let secret = strimzi::secret_of_user(kafka, name);
    let authentication = match &spec.authentication {
        None if username == format!("CN={name}") => json!({"type": "tls-external"}),
        _ if username != name => {
            return Err("Strimzi names a principal after its resource: give the resource the user's name".into());
        }
        Some(_) if spec.secret_name.as_deref().unwrap_or(name) != secret => {
            return Err(format!("Strimzi would make new credentials in the Secret {secret}: set secretName to that"));
        }
        Some(UserAuthentication { kind: Login::MutualTls, .. }) => json!({"type": "tls"}),
        Some(UserAuthentication { password_from, .. }) => {
            let password = password_from.as_ref().map(|source| json!({"valueFrom": {"secretKeyRef": source}}));
            json!({"type": "scram-sha-512", "password": password})
        }
        None => Value::Null,
    };
    if !spec.acls.is_empty() && kafka["spec"]["kafka"]["authorization"].is_null() {
        return Err("the Kafka has no authorization, so Strimzi refuses a user with ACLs: remove spec.acls".into());
    }
    let acls = Vec::from_iter(spec.acls.iter().map(acl));
    let [labels, annotations] =
        [&spec.secret_labels, &spec.secret_annotations].map(|it| (!it.is_empty()).then_some(it));
    let metadata = json!({"labels": labels, "annotations": annotations});
    Ok(json!({
        "template": labels.or(annotations).map(|_| json!({"secret": {"metadata": metadata}})),
        "authentication": authentication,
        "authorization": (!acls.is_empty()).then(|| json!({"type": "simple", "acls": acls})),
        "quotas": spec.quotas.as_ref().map(quotas).transpose()?,
    }))
}

fn acl(rule: &AclRule) -> Value {
    let named = [("topic", &rule.topic), ("group", &rule.group), ("transactionalId", &rule.transactional_id)];
    let pattern = if rule.pattern == Some(AclPattern::Prefixed) { "prefix" } else { "literal" };
    let resource = match named.into_iter().find(|(_, name)| name.is_some()) {
        Some((kind, name)) => json!({"type": kind, "name": name, "patternType": pattern}),
        None => json!({"type": "cluster"}),
    };
    let permission = if rule.permission == Some(AclPermission::Deny) { "deny" } else { "allow" };
    json!({"type": permission, "resource": resource, "operations": rule.operations, "host": rule.host})
}

/// Strimzi keeps all but the last as 32-bit integers.
fn quotas(quotas: &Quotas) -> Result<Value, String> {
    let mut converted = json!({"controllerMutationRate": quotas.controller_mutation_rate});
    let amounts = [
        ("producerByteRate", quotas.producer_byte_rate.as_ref().map(|rate| rate.0.clone())),
        ("consumerByteRate", quotas.consumer_byte_rate.as_ref().map(|rate| rate.0.clone())),
        ("requestPercentage", quotas.request_percentage.map(|share| share.to_string())),
    ];
    for (key, amount) in amounts {
        let Some(amount) = amount else { continue };
        let whole = quantity::millis(&amount).filter(|millis| millis.is_multiple_of(1000));
        let number = whole.and_then(|millis| i32::try_from(millis / 1000).ok());
        let refusal = || format!("Strimzi takes only a whole number below 2Gi for quotas.{key}: change it");
        converted[key] = number.ok_or_else(refusal)?.into();
    }
    Ok(converted)
}

/// The fields of the `KafkaCluster` that have changed since the takeover, all of which Strimzi undoes.
pub struct Undone {
    /// Clients or data would notice.
    pub grave: Vec<String>,
    pub slight: Vec<String>,
}

pub fn undone(created: &Value, current: &Value) -> Result<Undone> {
    let (before, after) = (spec_of(created)?, spec_of(current)?);
    let has_other_volumes = before.pools.iter().any(|old| {
        after.pools.iter().any(|new| {
            new.name == old.name && (new.storage.size != old.storage.size || new.storage.volumes != old.storage.volumes)
        })
    });
    let (before, after) = (serde_json::to_value(before)?, serde_json::to_value(after)?);
    let keys = BTreeSet::from_iter([&before, &after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()));
    let (mut grave, mut slight) = (Vec::new(), Vec::new());
    for key in keys.into_iter().filter(|key| before[key.as_str()] != after[key.as_str()]) {
        match key.as_str() {
            "pools" if has_other_volumes => grave.push("spec.pools[].storage".to_owned()),
            noticed if NOTICED.contains(&noticed) => grave.push(format!("spec.{key}")),
            _ => slight.push(format!("spec.{key}")),
        }
    }
    Ok(Undone { grave, slight })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::takeover::{conversion, sample};

    /// Quorate's topic `orders` and user `alice`, and then Strimzi's.
    type Change = fn(&mut Vec<Value>, &mut Vec<Value>);

    fn record() -> Record {
        let strimzi = sample::strimzi();
        let (dependents, _) = conversion::dependents(&strimzi.kafka, &strimzi.topics, &strimzi.users);
        Record { stage: Stage::Applied, ..Record::new(&strimzi, conversion::cluster(&strimzi).0.unwrap(), dependents) }
    }

    fn plan_after(record: &Record, has_cluster: bool, change: Change) -> WriteBack {
        let mut quorates = Vec::from_iter(record.converted().cloned());
        let mut strimzis = Vec::from_iter(record.dependents.iter().map(|it| it.strimzi.clone()));
        change(&mut quorates, &mut strimzis);
        plan(record, &Now { strimzis: &strimzis, quorates: &quorates, has_cluster, may_erase_users: false })
    }

    fn summary(plan: &WriteBack) -> String {
        let writes = plan.writes.iter().map(|it| format!("write {}", it.name()));
        Vec::from_iter(writes.chain(plan.deletions.iter().map(|it| format!("delete {}", it.name())))).join(", ")
    }

    #[test]
    fn only_what_has_changed_or_was_pruned_is_written() {
        let cases: &[(Change, Stage, bool, &str)] = &[
            (|_, _| {}, Stage::Applied, true, ""),
            (|quorates, _| quorates[0]["spec"]["partitions"] = 9.into(), Stage::Applied, true, "write orders"),
            (
                |quorates, _| quorates[0]["metadata"]["name"] = "new".into(),
                Stage::Applied,
                true,
                "write new, delete orders",
            ),
            (|_, strimzis| strimzis.clear(), Stage::Applied, true, "write orders, write alice"),
            (|quorates, _| quorates.clear(), Stage::Frozen, true, ""),
            (|quorates, _| quorates.clear(), Stage::Applied, false, ""),
        ];
        for (change, stage, has_cluster, expected) in cases {
            let plan = plan_after(&Record { stage: *stage, ..record() }, *has_cluster, *change);
            assert_eq!((summary(&plan).as_str(), plan.refusals.len()), (*expected, 0));
        }
    }

    #[test]
    fn what_strimzi_would_get_wrong_is_refused() {
        let cases: &[(Change, &str)] = &[
            (|quorates, _| quorates.truncate(1), "erase its password"),
            (|quorates, _| quorates[1]["spec"]["username"] = "Alice".into(), "names a principal"),
            (|quorates, _| quorates[1]["spec"]["secretName"] = "other".into(), "new credentials"),
            (|quorates, _| quorates[1]["spec"]["quotas"] = json!({"producerByteRate": "4Gi"}), "producerByteRate"),
            (|quorates, _| quorates[1]["spec"]["quotas"] = json!({"requestPercentage": 0.5}), "requestPercentage"),
            (|quorates, _| quorates[0]["metadata"]["namespace"] = "team".into(), "watches only"),
        ];
        for (change, reason) in cases {
            sample::assert_only(&plan_after(&record(), true, *change).refusals, reason);
        }
    }

    #[test]
    fn a_user_that_is_written_back_converts_to_the_same_user() {
        let acls = json!([
            {"group": "app-", "pattern": "Prefixed", "operations": ["Read"]},
            {"cluster": true, "permission": "Deny", "host": "192.0.2.1", "operations": ["Alter"]},
        ]);
        for (key, value) in [
            ("authentication", json!({"type": "MutualTls"})),
            ("authentication", json!({"type": "Scram", "passwordFrom": {"name": "own", "key": "word"}})),
            ("username", json!("CN=bob")),
            ("secretLabels", json!({"team": "shop"})),
            ("secretAnnotations", json!({"example.com/copy-to": "a,b"})),
            ("quotas", json!({"consumerByteRate": 1024, "requestPercentage": 50, "controllerMutationRate": 0.5})),
        ] {
            let mut user =
                sample::object("KafkaUser", "bob", json!({"spec": {"cluster": {"name": "my"}, "acls": acls}}));
            user["spec"][key] = value;
            let kafka = sample::strimzi().kafka;
            let mut written = as_strimzis(&user, None, &kafka).unwrap();
            written["apiVersion"] = kafka["apiVersion"].clone();
            let (converted, _) = conversion::dependents(&kafka, &[], &[written]);
            assert!(is_unchanged(&user, converted[0].quorate.as_ref().unwrap()), "{user}");
        }
    }

    #[test]
    fn a_change_of_the_cluster_is_grave_if_clients_or_volumes_would_notice_its_undoing() {
        for (pointer, value, grave, slight) in [
            ("/spec/config/min.insync.replicas", json!(2), "", "spec.config"),
            ("/spec/pools/0/pod/serviceAccountName", json!("other"), "", "spec.pools"),
            ("/spec/pools/0/storage/size", json!("9Gi"), "spec.pools[].storage", ""),
            ("/spec/authorization", json!({"superUsers": ["admin"]}), "spec.authorization", ""),
        ] {
            let created = record().cluster;
            let mut current = created.clone();
            *current.pointer_mut(pointer).unwrap() = value;
            let undone = undone(&created, &current).unwrap();
            assert_eq!([undone.grave.concat(), undone.slight.concat()], [grave, slight]);
        }
    }
}
