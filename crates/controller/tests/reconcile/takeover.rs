//! The phases of a takeover from Strimzi, with the test in the part of the plugin.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use quorate_api::{KafkaClusterSpec, NodeMarks, keys};
use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::rig::{NAMESPACE, Rig};
use crate::servers::Kafka;

const CA: &str = include_str!("../../../../e2e/fixtures/clients-ca/tls.crt");
const KEY: &str = include_str!("../../../../e2e/fixtures/clients-ca/tls.key");
const ROOT: &str = include_str!("../../../../e2e/fixtures/clients-ca/ca.crt");
const PODS: [&str; 3] = ["my-node-0", "my-node-1", "my-node-2"];
const MIN_ISR: &str = "min.insync.replicas";

fn cluster() -> Value {
    let pool = json!({"name": "node", "roles": ["controller", "broker"], "replicas": 3, "storage": {"size": "1Gi"}});
    let listener = json!({"name": "plain", "port": 9092});
    let spec = json!({"version": "4.3.1", "layout": "Strimzi", "pools": [pool], "listeners": [listener]});
    let metadata = json!({"name": "my", "generation": 1});
    json!({"apiVersion": "quorate.dev/v1", "kind": "KafkaCluster", "metadata": metadata, "spec": spec})
}

/// The API server in memory files Strimzi's objects under the names that [`Kind`] has for them.
fn strimzis(kind: Kind, name: &str) -> Value {
    let labels = json!({"strimzi.io/cluster": "my", "strimzi.io/kind": "Kafka", "strimzi.io/name": "my-kafka"});
    let metadata = json!({"name": name, "labels": labels});
    json!({"apiVersion": kind.api_resource().api_version, "kind": kind.to_string(), "metadata": metadata})
}

fn pod(name: &str) -> Value {
    let mut pod = strimzis(Kind::Pod, name);
    for (label, value) in [("pod-name", name), ("broker-role", "true"), ("controller-role", "true")] {
        pod["metadata"]["labels"][format!("strimzi.io/{label}")] = json!(value);
    }
    let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": format!("data-{name}")}});
    pod["spec"] = json!({"containers": [{"name": "kafka"}], "volumes": [volume]});
    let container = json!({"name": "kafka", "state": {"running": {}}, "ready": true, "restartCount": 0, "image": "", "imageID": ""});
    pod["status"] = json!({"conditions": [{"type": "Ready", "status": "True"}], "containerStatuses": [container]});
    pod
}

fn under_strimzi() -> Rig {
    let mut kafka = strimzis(Kind::StrimziKafka, "my");
    kafka["status"] = json!({"clusterId": "id", "kafkaMetadataVersion": "4.3-IV0"});
    let mut objects =
        vec![kafka, strimzis(Kind::StrimziPodSet, "my-node"), strimzis(Kind::Service, "my-kafka-brokers")];
    for name in PODS {
        let mut pvc = strimzis(Kind::PersistentVolumeClaim, &format!("data-{name}"));
        pvc["spec"] = json!({"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}});
        objects.extend([pod(name), pvc]);
    }
    for ca in ["my-cluster-ca", "my-clients-ca"] {
        let entries =
            [(ca.to_owned(), "ca.key", KEY.to_owned()), (format!("{ca}-cert"), "ca.crt", [CA, ROOT].concat())];
        for (name, key, pem) in entries {
            let mut secret = strimzis(Kind::Secret, &name);
            secret["data"] = json!({key: STANDARD.encode(pem)});
            objects.push(secret);
        }
    }
    let rig = Rig::new(objects);
    rig.servers.state().kafka = Some(Kafka { cluster_id: "id".into(), ..Kafka::default() });
    rig
}

fn extend(pairs: &mut Value, more: BTreeMap<String, String>) {
    more.into_iter().for_each(|(key, value)| pairs[key] = json!(value));
}

fn annotate(rig: &Rig, kind: &str, key: &str, value: &str) {
    rig.edit(kind, "my", |object| object["metadata"]["annotations"][key] = json!(value));
}

fn put(rig: &Rig, object: Value) {
    rig.api.state().put(NAMESPACE, object);
}

fn delete_pod_set(rig: &Rig) {
    rig.api.state().objects.retain(|(kind, ..), _| kind != "StrimziPodSet");
}

/// Frozen and detached, with a `KafkaCluster` that the operator has yet to see.
fn detached() -> Rig {
    let rig = under_strimzi();
    annotate(&rig, "StrimziKafka", "strimzi.io/pause-reconciliation", "true");
    let spec: KafkaClusterSpec = serde_json::from_value(cluster()["spec"].clone()).unwrap();
    let service = NodeMarks { labels: quorate_api::adoption::cluster_labels("my"), ..NodeMarks::default() };
    for (kind, all) in [
        ("Pod", NodeMarks::of_pods("my", &spec)),
        ("PersistentVolumeClaim", NodeMarks::of_pvcs("my", &spec, "id", "4.3-IV0")),
        ("Service", BTreeMap::from([("my-kafka-brokers".to_owned(), service)])),
    ] {
        for (name, NodeMarks { labels, annotations }) in all {
            rig.edit(kind, &name, |object| {
                extend(&mut object["metadata"]["labels"], labels);
                extend(&mut object["metadata"]["annotations"], annotations);
            });
        }
    }
    put(&rig, cluster());
    rig
}

fn adopted() -> Rig {
    let rig = detached();
    rig.reconcile();
    delete_pod_set(&rig);
    rig.reconcile();
    rig
}

/// Gives each pod the annotations that a restart would.
fn reversible() -> Rig {
    let rig = adopted();
    let annotations = rig.get("StatefulSet", "my-node")["spec"]["template"]["metadata"]["annotations"].clone();
    for name in PODS {
        rig.edit("Pod", name, |pod| pod["metadata"]["annotations"] = annotations.clone());
    }
    rig.reconcile();
    rig
}

fn status(rig: &Rig) -> Value {
    rig.get("KafkaCluster", "my")["status"].clone()
}

#[track_caller]
fn assert_phase(rig: &Rig, expected: &str) {
    assert_eq!(status(rig)["takeover"]["phase"], expected, "{}", status(rig));
}

/// The kinds that the next reconciles write.
fn written(rig: &Rig) -> BTreeSet<Kind> {
    rig.api.state().writes.clear();
    rig.reconcile();
    let state = rig.api.state();
    state.writes.iter().map(|write| write.kind).collect()
}

fn kafka<T>(rig: &Rig, read: impl FnOnce(&mut Kafka) -> T) -> T {
    read(rig.servers.state().kafka.as_mut().unwrap())
}

fn static_voters(rig: &Rig) -> bool {
    rig.get("ConfigMap", "my-node-live")["data"]["live.json"]
        .as_str()
        .unwrap()
        .contains("0@my-node-0.my-kafka-brokers.")
}

fn crash(rig: &Rig, name: &str) {
    rig.edit("Pod", name, |pod| {
        pod["status"]["conditions"][0]["status"] = json!("False");
        pod["status"]["containerStatuses"][0]["ready"] = json!(false);
        pod["status"]["containerStatuses"][0]["state"] = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    });
}

#[test]
fn while_strimzi_has_the_pods_nothing_is_written_to_them_or_to_kafka() {
    let rig = detached();
    let beside =
        BTreeSet::from([Kind::KafkaCluster, Kind::Secret, Kind::ConfigMap, Kind::Service, Kind::NetworkPolicy]);
    assert_eq!(written(&rig), beside);
    assert_phase(&rig, "Observed");
    assert!(static_voters(&rig));

    crash(&rig, PODS[1]);
    assert!(written(&rig).is_subset(&beside));
    assert_phase(&rig, "Observing");
    assert_eq!(kafka(&rig, |kafka| kafka.changes.clone()), [""; 0]);
}

#[test]
fn a_pod_that_its_pod_set_makes_again_gets_quorates_labels() {
    let rig = detached();
    rig.reconcile();
    put(&rig, pod(PODS[1]));
    rig.reconcile();
    assert_eq!(rig.get("Pod", PODS[1])["metadata"]["labels"][keys::POOL], "node");
    assert_phase(&rig, "Observed");
}

#[test]
fn a_cluster_that_is_not_the_one_in_the_spec_is_never_adopted() {
    let (other_id, more_pods) = (detached(), detached());
    kafka(&other_id, |kafka| kafka.cluster_id = "other".into());
    put(&more_pods, pod("my-node-3"));
    for (rig, words) in [(other_id, "belong to the Kafka cluster other"), (more_pods, "runs in pod my-node-3")] {
        delete_pod_set(&rig);
        rig.reconcile();
        assert!(rig.stalled("KafkaCluster", "my").is_some_and(|why| why.contains(words)), "{}", status(&rig));
        assert_eq!(rig.names(Kind::StatefulSet), [""; 0]);
    }
}

#[test]
fn while_strimzi_is_back_or_cannot_be_seen_not_even_a_crashing_pod_is_replaced() {
    type Change = fn(&Rig);
    let cases: [(Change, Change, Option<&str>); 3] = [
        (
            |rig| put(rig, strimzis(Kind::StrimziPodSet, "my-node")),
            delete_pod_set,
            Some("StrimziPodSets of my are back"),
        ),
        (
            |rig| annotate(rig, "StrimziKafka", "strimzi.io/pause-reconciliation", "false"),
            |rig| annotate(rig, "StrimziKafka", "strimzi.io/pause-reconciliation", "true"),
            Some("is not paused"),
        ),
        (
            |rig| rig.api.state().forbidden_kinds = BTreeSet::from([Kind::StrimziPodSet]),
            |rig| rig.api.state().forbidden_kinds.clear(),
            None,
        ),
    ];
    for (comes_back, leaves, words) in cases {
        let rig = adopted();
        comes_back(&rig);
        crash(&rig, PODS[1]);
        rig.reconcile();
        assert_eq!(rig.names(Kind::Pod), PODS);
        assert_eq!(status(&rig)["takeover"]["contested"], true);
        let stalled = rig.stalled("KafkaCluster", "my").unwrap_or_default();
        assert!(words.is_none_or(|words| stalled.contains(words)), "{stalled}");

        leaves(&rig);
        rig.reconcile();
        assert_eq!(rig.names(Kind::Pod), [PODS[0], PODS[2]], "{}", status(&rig));
    }
}

#[test]
fn a_revert_puts_the_settings_back_even_with_no_usable_spec_and_then_nothing_is_written() {
    for has_usable_spec in [true, false] {
        let rig = reversible();
        assert_phase(&rig, "Reversible");
        assert_eq!(kafka(&rig, |kafka| kafka.defaults[MIN_ISR].clone()), "2");
        if !has_usable_spec {
            // As an unpaused Strimzi writes it.
            put(&rig, strimzis(Kind::Service, "my-kafka-brokers"));
        }
        annotate(&rig, "KafkaCluster", keys::TAKEOVER_REVERT, "1");
        rig.reconcile();
        assert_phase(&rig, "Released");
        assert!(kafka(&rig, |kafka| kafka.defaults.is_empty()));

        rig.api.state().objects.retain(|(kind, ..), _| kind != "StatefulSet" && kind != "PodDisruptionBudget");
        rig.edit("KafkaCluster", "my", |cluster| drop(cluster["metadata"]["annotations"].take()));
        assert_eq!(written(&rig), BTreeSet::new());
    }
}

#[test]
fn with_kafka_down_a_revert_goes_on_only_when_it_is_told_to_leave_the_settings() {
    let rig = reversible();
    rig.servers.state().kafka = None;
    annotate(&rig, "KafkaCluster", keys::TAKEOVER_REVERT, "1");
    rig.reconcile();
    assert_phase(&rig, "Reverting");
    assert!(status(&rig)["blockers"].to_string().contains(keys::TAKEOVER_LEAVE_SETTINGS));
    annotate(&rig, "KafkaCluster", keys::TAKEOVER_LEAVE_SETTINGS, "true");
    rig.reconcile();
    assert_phase(&rig, "Released");
}

#[test]
fn the_quorum_becomes_dynamic_only_after_the_finish_and_the_pvcs_remember_both() {
    let rig = reversible();
    annotate(&rig, "KafkaCluster", keys::DYNAMIC_QUORUM, "true");
    rig.reconcile();
    assert!(static_voters(&rig) && !kafka(&rig, |kafka| kafka.has_dynamic_quorum));

    annotate(&rig, "KafkaCluster", keys::TAKEOVER_FINISHED, "true");
    rig.reconcile();
    let finished = json!({"phase": "Finished", "quorum": "Dynamic", "adopted": true});
    assert_eq!((status(&rig)["takeover"].clone(), static_voters(&rig)), (finished.clone(), false));

    rig.servers.state().kafka = None;
    put(&rig, cluster());
    rig.reconcile();
    assert_eq!((status(&rig)["takeover"].clone(), static_voters(&rig)), (finished, false));
}

#[test]
fn a_preview_needs_nothing_labelled_and_says_if_it_could_not_ask_kafka() {
    for is_reachable in [true, false] {
        let rig = under_strimzi();
        kafka(&rig, |kafka| kafka.defaults.insert("log.retention.ms".into(), "1000".into()));
        if !is_reachable {
            rig.servers.state().kafka = None;
        }
        let metadata = json!({"name": "p", "generation": 1, "creationTimestamp": "2026-12-30T01:40:00Z"});
        let spec = json!({"resources": [cluster()]});
        put(&rig, json!({"apiVersion": "quorate.dev/v1", "kind": "ChangePreview", "metadata": metadata, "spec": spec}));
        rig.answer_preview("p");

        let effect = rig.get("ChangePreview", "p")["status"]["effects"][0].clone();
        let takeover = &effect["takeover"];
        assert_eq!(effect["refusals"], json!([]), "{effect}");
        assert_eq!(takeover["settings"]["node"][MIN_ISR], "2");
        assert_eq!(takeover["unobserved"].is_null(), is_reachable, "{effect}");
        if is_reachable {
            assert_eq!(effect["waves"].as_array().unwrap().len(), 3, "{effect}");
            assert_eq!(takeover["unmanagedSettings"], json!([{"key": "log.retention.ms", "value": "1000"}]));
        }
        assert!(rig.api.state().writes.iter().all(|write| write.kind == Kind::ChangePreview));
    }
}
