//! A selector selects the same pods as before, or gets a line to review.

use serde_json::{Value, json};

use crate::strimzi::{BOTH, clean, import_all, kafka, listener, merged, one_node, pool};

const RULE: &str = "/pools/0/pod/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/0";

fn apart_from(selector: &Value) -> Value {
    let rule = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": selector});
    let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}});
    json!({"template": {"pod": {"affinity": affinity}}})
}

fn on_zookeeper(selector: &Value) -> Vec<Value> {
    let nodes = json!({"replicas": 3, "storage": {"type": "persistent-claim", "size": "1Gi"}});
    let cluster = kafka(merged(nodes.clone(), apart_from(selector)));
    vec![merged(cluster, json!({"metadata": {"labels": {"app": "shop"}}, "spec": {"zookeeper": nodes}}))]
}

fn with_pools(selector: &Value) -> Vec<Value> {
    let cluster = merged(kafka(apart_from(selector)), json!({"spec": {"kafkaExporter": {}}}));
    vec![cluster, pool("disks", &["broker"], 3, json!({})), pool("votes", &["controller"], 3, json!({}))]
}

fn labels(labels: Value) -> Value {
    json!({"matchLabels": labels})
}

fn expression(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
}

#[test]
fn brokers_and_zookeeper_are_still_told_apart() {
    let in_shop = |label: &str| labels(json!({"quorate.dev/cluster": "shop", label: "true"}));
    let brokers = labels(json!({"quorate.dev/kind": "KafkaCluster", "quorate.dev/broker": "true"}));
    for (old, new) in [
        (labels(json!({"strimzi.io/name": "shop-kafka"})), in_shop("quorate.dev/broker")),
        (expression("strimzi.io/name", "In", &["shop-zookeeper"]), in_shop("quorate.dev/controller")),
        (expression("strimzi.io/name", "In", &["shop-kafka", "shop-zookeeper"]), in_shop("quorate.dev/node")),
        (labels(json!({"app.kubernetes.io/name": "kafka"})), brokers),
        (labels(json!({"strimzi.io/cluster": "shop"})), labels(json!({"quorate.dev/cluster": "shop"}))),
        (labels(json!({"app": "shop"})), labels(json!({"app": "shop"}))),
    ] {
        let cluster = clean(&on_zookeeper(&old)).cluster();
        assert_eq!(cluster.pointer(RULE).unwrap()["labelSelector"], new, "{old}");
        assert_eq!(cluster["pools"][1]["pod"]["labels"], json!({"app": "shop"}));
    }
}

#[test]
fn pools_roles_and_the_exporter_are_still_told_apart() {
    let in_shop = |label: &str, value: &str| labels(json!({"quorate.dev/cluster": "shop", label: value}));
    let controllers = labels(json!({"quorate.dev/kind": "KafkaCluster", "quorate.dev/controller": "true"}));
    for (old, new) in [
        (labels(json!({"strimzi.io/name": "shop-kafka"})), in_shop("quorate.dev/node", "true")),
        (labels(json!({"strimzi.io/name": "shop-kafka-exporter"})), in_shop("quorate.dev/companion", "exporter")),
        (labels(json!({"strimzi.io/controller-name": "shop-votes"})), in_shop("quorate.dev/pool", "votes")),
        (labels(json!({"strimzi.io/broker-role": "true"})), labels(json!({"quorate.dev/broker": "true"}))),
        (labels(json!({"strimzi.io/broker-role": "false"})), controllers),
        (expression("strimzi.io/pool-name", "NotIn", &["votes"]), expression("quorate.dev/pool", "NotIn", &["votes"])),
    ] {
        assert_eq!(clean(&with_pools(&old)).cluster().pointer(RULE).unwrap()["labelSelector"], new, "{old}");
    }
}

#[test]
fn what_quorates_labels_cannot_say_is_reviewed() {
    for selector in [
        expression("strimzi.io/name", "In", &["shop-kafka", "billing-kafka"]),
        expression("strimzi.io/name", "NotIn", &["shop-kafka"]),
        labels(json!({"strimzi.io/controller": "strimzipodset"})),
    ] {
        import_all(&[], &with_pools(&selector)).fails_with("spec.pools[disks].pod.affinity selects by labels");
    }
}

#[test]
fn selectors_of_other_pods_stay_with_the_old_namespace() {
    let selector = labels(json!({"strimzi.io/kind": "KafkaConnect"}));
    let peers = json!({"networkPolicyPeers": [{"podSelector": selector}]});
    let listeners = json!({"listeners": [merged(listener("internal", json!({})), peers)]});
    let cluster = merged(kafka(merged(apart_from(&selector), listeners)), json!({"metadata": {"namespace": "old"}}));
    let run = import_all(&["-n", "new"], &[cluster, one_node()]);
    run.notes("finds only pods that Strimzi runs");
    let cluster = run.cluster();
    let rule = cluster.pointer(RULE).unwrap();
    assert_eq!((&rule["labelSelector"], &rule["namespaces"]), (&selector, &json!(["old"])));
    let namespace = labels(json!({"kubernetes.io/metadata.name": "old"}));
    let peers = json!([{"podSelector": selector, "namespaceSelector": namespace}]);
    assert_eq!(cluster["listeners"][0]["networkPolicyPeers"], peers);
}

#[test]
fn pods_keep_the_labels_that_they_had_from_their_pool() {
    let own = json!({"metadata": {"labels": {"tier": "hot", "app.kubernetes.io/name": "not-copied"}}});
    let run = clean(&[kafka(json!({})), merged(pool("all", BOTH, 1, json!({})), own)]);
    assert_eq!(run.cluster()["pools"][0]["pod"], json!({"labels": {"tier": "hot"}}));
}
