//! Stands in for Strimzi's topic operator. Like it, it deletes the topic of a managed `KafkaTopic` that is deleted.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use quorate_clients::kafka::{AlterMode, ConfigChanges, Connection, TopicShape};
use serde_json::{Value, json};

use super::model::of_cluster;
use super::objects::{Kind, Objects, annotation, conditions, is_going, items, name};
use crate::block_on;

pub const FINALIZER: &str = "strimzi.io/topic-operator";

pub(super) fn reconcile(objects: &Objects, kafka: &mut Connection) -> Result<()> {
    for resource in objects.list(Kind::TOPIC, &of_cluster())? {
        reconcile_one(objects, kafka, &resource).with_context(|| format!("the KafkaTopic {}", name(&resource)))?;
    }
    Ok(())
}

fn reconcile_one(objects: &Objects, kafka: &mut Connection, resource: &Value) -> Result<()> {
    let topic = resource["spec"]["topicName"].as_str().unwrap_or(name(resource));
    let is_managed = annotation(resource, "strimzi.io/managed") != "false";
    let set_finalizers =
        |list: Value| objects.edit(Kind::TOPIC, name(resource), |it| it["metadata"]["finalizers"] = list.clone());
    if is_going(resource) {
        if is_managed && block_on(kafka.describe_topic(topic))?.is_some() {
            block_on(kafka.delete_topic(topic))?;
        }
        return set_finalizers(json!([]));
    }
    let mut status = json!({"observedGeneration": resource["metadata"]["generation"]});
    if !is_managed {
        status["conditions"] = conditions(resource, "Unmanaged");
        return objects.set_status(Kind::TOPIC, resource, status);
    }
    let id = converge(kafka, topic, &resource["spec"])?;
    if items(&resource["metadata"]["finalizers"]).is_empty() {
        return set_finalizers(json!([FINALIZER]));
    }
    status["conditions"] = conditions(resource, "Ready");
    status["topicName"] = json!(topic);
    status["topicId"] = json!(id);
    objects.set_status(Kind::TOPIC, resource, status)
}

/// Returns the topic's id. Settings that the spec lacks are removed.
fn converge(kafka: &mut Connection, topic: &str, spec: &Value) -> Result<String> {
    let written = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let config = spec["config"].as_object().into_iter().flatten();
    let config = BTreeMap::from_iter(config.map(|(key, value)| (key.clone(), written(value))));
    let partitions: Option<i32> = serde_json::from_value(spec["partitions"].clone())?;
    if block_on(kafka.describe_topic(topic))?.is_none() {
        let shape = TopicShape::Sized { partitions, replicas: serde_json::from_value(spec["replicas"].clone())? };
        block_on(kafka.create_topic(topic, shape, &config))?;
    }
    let found = block_on(kafka.describe_topic(topic))?.context("the broker has not heard of it yet")?;
    let present = i32::try_from(found.partitions.len())?;
    if let Some(total) = partitions.filter(|total| *total > present) {
        block_on(kafka.grow_topic(topic, total, None))?;
    }
    let own = block_on(kafka.describe_topic_config(topic))?.own;
    if own != config {
        let changes: ConfigChanges =
            own.keys().chain(config.keys()).map(|key| (key.clone(), config.get(key).cloned())).collect();
        block_on(kafka.alter_topic_config(topic, &changes, AlterMode::Apply))?;
    }
    Ok(BASE64_URL_SAFE_NO_PAD.encode(found.id.as_bytes()))
}
