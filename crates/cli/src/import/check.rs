//! The operator's own verdict on a converted resource, as far as it needs no cluster.

use quorate_api::{KafkaClusterSpec, KafkaTopicSpec, Problem};
use quorate_controller::kafka::batch::users::rights_problem;
use quorate_controller::kafka::render::{Intent, Secrets, render};
use quorate_controller::{ExposedLabels, Options, Owner, world::Kind, zookeeper};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub fn problems(resource: &Value) -> Vec<Problem> {
    let owner = |kind| Owner::new(kind, "default", resource["metadata"]["name"].as_str().unwrap_or_default(), "");
    let spec = &resource["spec"];
    match resource["kind"].as_str() {
        Some("KafkaCluster") => judge(spec, |spec| cluster(&owner(Kind::KafkaCluster), spec)),
        Some("ZooKeeperEnsemble") => judge(spec, |spec| zookeeper::problems(&owner(Kind::ZooKeeperEnsemble), &spec)),
        Some("KafkaUser") => user(spec),
        _ => judge(spec, |spec: KafkaTopicSpec| {
            let refusal = super::settings::default_catalog().normalize_topic(&spec.config).err();
            Vec::from_iter(refusal.map(|refusal| Problem::new("spec.config", refusal.message)))
        }),
    }
}

pub fn user(spec: &Value) -> Vec<Problem> {
    judge(spec, |spec| Vec::from_iter(rights_problem(&spec)))
}

fn cluster(owner: &Owner, spec: KafkaClusterSpec) -> Vec<Problem> {
    // Which node labels are exposed depends on the installation.
    let exposed_node_labels = ExposedLabels::new(&[".*".into()]).unwrap_or_default();
    let options = Options { exposed_node_labels, ..Default::default() };
    let intent = Intent { spec, node_labels: Default::default(), overrides: Default::default() };
    render(owner, &intent, &Secrets { values: &Default::default(), salt: "" }, &options).err().unwrap_or_default()
}

fn judge<T: DeserializeOwned>(spec: &Value, problems: impl FnOnce(T) -> Vec<Problem>) -> Vec<Problem> {
    let undecoded = |error: serde_path_to_error::Error<_>| {
        vec![Problem::new(format!("spec.{}", error.path()), "it is incomplete, or out of range")]
    };
    serde_path_to_error::deserialize(spec).map_or_else(undecoded, problems)
}
