//! Topics and users, beside their cluster.

use serde_json::{Value, json};

use crate::strimzi::{clean, import_all, kafka, merged, one_node, resource};

fn user(name: &str, login: &str) -> Value {
    resource("KafkaUser", name, json!({"authentication": {"type": login}}))
}

#[test]
fn what_the_operator_would_stall_on_is_reviewed() {
    let topic = |name: &str, spec: Value| resource("KafkaTopic", name, spec);
    let placed = |name: &str| merged(topic(name, json!({})), json!({"metadata": {"namespace": name}}));
    let stray = merged(topic("a", json!({})), json!({"metadata": {"labels": {"strimzi.io/cluster": "other"}}}));
    for (dependents, message) in [
        (vec![user("app", "tls")], "its cluster has no listener with MutualTls"),
        (vec![topic("a", json!({"replicas": 3}))], "is more than the cluster's brokers: lower it to 1"),
        (vec![topic("a", json!({"config": {"remote.storage.enable": true}}))], "has no tieredStorage"),
        (vec![topic("a", json!({"config": {"confluent.placement.constraints": "x"}}))], "is no setting"),
        (vec![topic("a.b", json!({})), topic("c", json!({"topicName": "a_b"}))], "an earlier KafkaTopic has its topic"),
        (vec![placed("east"), placed("west")], "look for it in several"),
        (vec![stray], "the input has no Kafka of this name"),
    ] {
        import_all(&[], &[vec![kafka(json!({})), one_node()], dependents].concat()).fails_with(message);
    }
}

#[test]
fn a_cluster_without_an_authorizer_gets_one_for_certificates_and_nobody_loses_a_right() {
    let open = json!({"name": "open", "port": 9092, "type": "internal", "tls": false});
    let closed =
        json!({"name": "tls", "port": 9093, "type": "internal", "tls": true, "authentication": {"type": "tls"}});
    let cluster = kafka(json!({"listeners": [open, closed]}));
    let run = clean(&[cluster.clone(), one_node(), user("app", "tls")]);
    run.notes("had no authorization");
    assert_eq!(run.cluster()["authorization"], json!({"superUsers": ["ANONYMOUS"]}));
    let rules = json!([
        {"topic": "*", "operations": ["All"]},
        {"group": "*", "operations": ["All"]},
        {"transactionalId": "*", "operations": ["All"]},
        {"cluster": true, "operations": ["All"]},
    ]);
    assert_eq!(run.spec("app").unwrap()["acls"], rules);

    assert!(clean(&[cluster, one_node()]).cluster()["authorization"].is_null());
    let run = clean(&[kafka(json!({})), one_node(), user("app", "scram-sha-512")]);
    assert!(run.cluster()["authorization"].is_null() && run.spec("app").unwrap()["acls"].is_null());
}

#[test]
fn a_part_of_a_rule_that_kafka_never_checked_is_left_out() {
    let acls = json!([
        {"resource": {"type": "group", "name": "g"}, "operations": ["Write", "Create"]},
        {"resource": {"type": "group", "name": "h"}, "operations": ["Write", "Read"], "type": "deny"},
        {"resource": {"type": "topic", "name": "*", "patternType": "prefix"}, "operations": ["Read"]},
    ]);
    let run = clean(&[resource("KafkaUser", "app", json!({"authorization": {"type": "simple", "acls": acls}}))]);
    let expected = json!([
        {"group": "g", "operations": ["Describe"]},
        {"group": "h", "operations": ["Read"], "permission": "Deny"},
    ]);
    assert_eq!(run.spec("app").unwrap()["acls"], expected);
    run.notes("acls[2].resource.name: matched no topic");
}

#[test]
fn a_users_secret_keeps_its_prefix() {
    let prefix = json!({"spec": {"entityOperator": {"userOperator": {"secretPrefix": "kafka-"}}}});
    let run = clean(&[merged(kafka(json!({})), prefix), one_node(), user("app", "scram-sha-512")]);
    assert_eq!(run.spec("app").unwrap()["secretName"], "kafka-app");
}

#[test]
fn topics_and_users_of_the_older_versions_are_read() {
    for version in ["kafka.strimzi.io/v1alpha1", "kafka.strimzi.io/v1beta1"] {
        let both = [resource("KafkaTopic", "frames", json!({"partitions": 2})), user("app", "tls")];
        let old = both.clone().map(|it| merged(it, json!({"apiVersion": version})));
        assert_eq!(clean(&old).resources(), clean(&both).resources());
    }
}

#[test]
fn the_templates_of_secrets_are_carried_over() {
    let (labels, annotations) = (json!({"team": "shop"}), json!({"example.com/copy-to": "a,b"}));
    let template = json!({"metadata": {"labels": labels, "annotations": annotations}});
    let app = merged(user("app", "scram-sha-512"), json!({"spec": {"template": {"secret": template}}}));
    let run = clean(&[kafka(json!({"template": {"clusterCaCert": template}})), one_node(), app]);
    for spec in [run.cluster()["certificates"].clone(), run.spec("app").unwrap()] {
        assert_eq!((&spec["secretLabels"], &spec["secretAnnotations"]), (&labels, &annotations));
    }
    run.notes("shop-ca-cert");
}
