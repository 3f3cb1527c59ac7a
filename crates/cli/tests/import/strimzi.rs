//! Small sources, which a test adds its own fields to.

use serde_json::{Value, json};

use crate::{Run, import_with};

pub const BOTH: &[&str] = &["broker", "controller"];

/// `more` wins. Maps are merged, and anything else is replaced.
pub fn merged(mut base: Value, more: Value) -> Value {
    let (true, Value::Object(fields)) = (base.is_object(), &more) else { return more };
    for (key, value) in fields {
        let old = base[key.as_str()].take();
        base[key.as_str()] = merged(old, value.clone());
    }
    base
}

/// It belongs to the cluster `shop`.
pub fn resource(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "labels": {"strimzi.io/cluster": "shop"}});
    json!({"apiVersion": "kafka.strimzi.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
}

pub fn listener(kind: &str, configuration: Value) -> Value {
    let login = json!({"type": "scram-sha-512"});
    json!({"name": "out", "port": 9094, "type": kind, "tls": true, "authentication": login, "configuration": configuration})
}

/// `more` goes into `spec.kafka`.
pub fn kafka(more: Value) -> Value {
    let config = json!({"min.insync.replicas": 1, "default.replication.factor": 1});
    let base = json!({"version": "4.3.1", "listeners": [listener("internal", json!({}))], "config": config});
    resource("Kafka", "shop", json!({"kafka": merged(base, more)}))
}

pub fn pool(name: &str, roles: &[&str], replicas: u32, more: Value) -> Value {
    let base = json!({"roles": roles, "replicas": replicas, "storage": {"type": "persistent-claim", "size": "1Gi"}});
    resource("KafkaNodePool", name, merged(base, more))
}

pub fn one_node() -> Value {
    pool("all", BOTH, 1, json!({}))
}

pub fn import_all(arguments: &[&str], resources: &[Value]) -> Run {
    import_with(arguments, json!({"apiVersion": "v1", "kind": "List", "items": resources}).to_string())
}

/// Imports them, and expects nothing to review.
#[track_caller]
pub fn clean(resources: &[Value]) -> Run {
    let run = import_all(&[], resources);
    assert!(run.is_success, "{}", run.stderr);
    run
}

impl Run {
    #[track_caller]
    pub fn cluster(&self) -> Value {
        self.spec("shop").unwrap_or_else(|| panic!("the cluster is left out:\n{}", self.stderr))
    }

    #[track_caller]
    pub fn notes(&self, words: &str) {
        let is_noted = self.stderr.lines().any(|line| line.starts_with("note: ") && line.contains(words));
        assert!(is_noted, "no note with {words:?} in:\n{}", self.stderr);
    }
}
