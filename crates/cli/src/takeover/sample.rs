//! A small, healthy Strimzi cluster for the tests: controller 3, and brokers 0, 1 and 4 with two volumes each.

use quorate_api::adoption::ca_secrets;
use serde_json::{Value, json};

use super::object::Object;
use super::strimzi::{CLUSTER_LABEL, Strimzi};

pub fn object(kind: &str, name: &str, mut rest: Value) -> Value {
    rest["kind"] = kind.into();
    rest["metadata"] = json!({"name": name, "namespace": "shop", "uid": format!("uid-{name}"), "generation": 1});
    rest
}

/// One of Strimzi's resources for the `Kafka` `my`, reconciled and ready.
pub fn resource(kind: &str, name: &str, spec: Value) -> Value {
    let status = json!({"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True"}]});
    let mut resource = object(kind, name, json!({"apiVersion": "kafka.strimzi.io/v1", "spec": spec, "status": status}));
    resource["metadata"]["labels"] = json!({CLUSTER_LABEL: "my"});
    resource
}

fn kafka() -> Value {
    let listeners = json!([
        {"name": "plain", "port": 9092, "type": "internal", "tls": false},
        {"name": "out", "port": 9094, "type": "nodeport", "tls": true, "authentication": {"type": "scram-sha-512"}},
    ]);
    let spec = json!({
        "kafka": {"listeners": listeners, "authorization": {"type": "simple"}, "config": {"log.retention.hours": 1}},
        "entityOperator": {"topicOperator": {}, "userOperator": {}},
    });
    let mut kafka = resource("Kafka", "my", spec);
    for (key, value) in [("clusterId", "id"), ("kafkaVersion", "4.3.1"), ("kafkaMetadataVersion", "4.3-IV0")] {
        kafka["status"][key] = value.into();
    }
    kafka
}

fn add_pool(strimzi: &mut Strimzi, name: &str, role: &str, ids: &[i64], storage: Value, volumes: &[&str]) {
    let size = ids.len();
    let mut pool = resource("KafkaNodePool", name, json!({"replicas": size, "roles": [role], "storage": storage}));
    pool["status"]["nodeIds"] = json!(ids);
    strimzi.pools.push(pool);
    let status = json!({"pods": size, "readyPods": size, "currentPods": size});
    strimzi.pod_sets.push(object("StrimziPodSet", &format!("my-{name}"), json!({"status": status})));
    for id in ids {
        add_node(strimzi, &format!("my-{name}-{id}"), *id, volumes);
    }
}

fn add_node(strimzi: &mut Strimzi, pod: &str, id: i64, volumes: &[&str]) {
    let mut claims = Vec::new();
    for volume in volumes {
        let claim = format!("{volume}-{pod}");
        strimzi.pvcs.push(object("PersistentVolumeClaim", &claim, json!({"status": {"phase": "Bound"}})));
        claims.push(json!({"name": volume, "persistentVolumeClaim": {"claimName": claim}}));
    }
    let spec = json!({
        "nodeName": format!("machine-{id}"),
        "serviceAccountName": "my-kafka",
        "securityContext": {"fsGroup": 0},
        "containers": [{"name": "kafka", "image": "old/kafka:4.3.1"}],
        "volumes": claims,
    });
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    strimzi.pods.push(object("Pod", pod, json!({"spec": spec, "status": status})));
    let settings = format!("metadata.log.dir=/var/lib/kafka/{}/kafka-log{id}\nlog.retention.hours=1\n", volumes[0]);
    strimzi.config_maps.push(object("ConfigMap", pod, json!({"data": {"server.config": settings}})));
}

pub fn strimzi() -> Strimzi {
    let mut strimzi = Strimzi { kafka: kafka(), network_policy: Some(json!({})), ..Default::default() };
    let disks = json!([
        {"id": 0, "type": "persistent-claim", "size": "1Gi", "deleteClaim": true},
        {"id": 1, "type": "persistent-claim", "size": "2Gi", "deleteClaim": true, "kraftMetadata": "shared"},
    ]);
    let jbod = json!({"type": "jbod", "volumes": disks});
    add_pool(&mut strimzi, "brk", "broker", &[0, 1, 4], jbod, &["data-1", "data-0"]);
    add_pool(&mut strimzi, "ctl", "controller", &[3], json!({"type": "persistent-claim", "size": "1Gi"}), &["data"]);
    for (name, port) in
        [("kafka-out-bootstrap", 31000), ("brk-out-0", 31007), ("brk-out-1", 31001), ("brk-out-4", 31004)]
    {
        let spec = json!({"ports": [{"nodePort": port}]});
        strimzi.services.push(object("Service", &format!("my-{name}"), json!({"spec": spec})));
    }
    strimzi.ca_secrets = ca_secrets("my").iter().map(|name| object("Secret", name, json!({"data": {}}))).collect();

    strimzi.topics = vec![resource("KafkaTopic", "orders", json!({"partitions": 6, "config": {"retention.ms": 1000}}))];
    let acls = json!([{"resource": {"type": "topic", "name": "orders"}, "operations": ["Read"]}]);
    let alice = json!({"authentication": {"type": "scram-sha-512"}, "authorization": {"type": "simple", "acls": acls}});
    strimzi.users = vec![resource("KafkaUser", "alice", alice)];
    strimzi.users_secrets = vec![object("Secret", strimzi.users[0].name(), json!({}))];
    strimzi
}

/// Fails unless there is exactly one reason, and it has this text.
#[track_caller]
pub fn assert_only(reasons: &[String], text: &str) {
    assert!(matches!(reasons, [only] if only.contains(text)), "not only {text:?} in {reasons:#?}");
}
