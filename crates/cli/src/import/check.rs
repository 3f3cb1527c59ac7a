//! Runs the operator's own checks on a converted resource, as far as they need no cluster.

use quorate_api::{KafkaConnectorSpec, KafkaTopicSpec, Problem, checks};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub fn problems(resource: &Value) -> Vec<Problem> {
    let name = resource["metadata"]["name"].as_str().unwrap_or_default();
    let spec = &resource["spec"];
    match resource["kind"].as_str() {
        Some("KafkaCluster") => decoded(spec, |spec| checks::kafka::problems(name, &spec)),
        Some("ZooKeeperEnsemble") => decoded(spec, |spec| checks::zookeeper::problems(&spec)),
        Some("KafkaUser") => user(spec),
        Some("KafkaConnect") => decoded(spec, |spec| checks::connect::problems(&spec)),
        Some("KafkaConnector") => decoded(spec, |_: KafkaConnectorSpec| Vec::new()),
        Some("KafkaMirror") => decoded(spec, |spec| checks::mirror::problems(&spec)),
        _ => decoded(spec, |spec: KafkaTopicSpec| {
            let refusal = super::settings::default_catalog().normalize_topic(&spec.config).err();
            Vec::from_iter(refusal.map(|refusal| Problem::new("spec.config", refusal.message)))
        }),
    }
}

pub fn user(spec: &Value) -> Vec<Problem> {
    decoded(spec, |spec| Vec::from_iter(checks::user::problem(&spec)))
}

/// Why the operator would refuse this entry of a pool's `jvmOptions`.
pub fn jvm_option(option: &str) -> Option<String> {
    let (roles, storage) = (["broker", "controller"], json!({"size": "1Gi"}));
    let pool = json!({"name": "a", "roles": roles, "replicas": 1, "storage": storage, "jvmOptions": [option]});
    let spec = json!({"version": super::settings::DEFAULT_VERSION.to_string(), "pools": [pool], "listeners": []});
    decoded(&spec, |spec| checks::kafka::problems("a", &spec)).pop().map(|problem| problem.message)
}

fn decoded<T: DeserializeOwned>(spec: &Value, problems: impl FnOnce(T) -> Vec<Problem>) -> Vec<Problem> {
    let undecoded = |error: serde_path_to_error::Error<_>| {
        vec![Problem::new(format!("spec.{}", error.path()), "it is incomplete, or out of range")]
    };
    serde_path_to_error::deserialize(spec).map_or_else(undecoded, problems)
}
