//! What commit 7907c75 stored, taken from a cluster that ran `e2e/fixtures/released.yaml`. Every later build must read it.

use std::fmt::Debug;

use quorate_api::{
    DependentStatus, KafkaClusterStatus, OperandOverrideStatus, StatefulAppStatus, TopicFacts, UserFacts,
    ZooKeeperEnsembleStatus,
};
use quorate_controller::Controller;
use quorate_controller::ports::kafka_batches::BatchChange;
use quorate_controller::ports::kubernetes::{Kind, Verb};
use quorate_node_spec::{LiveSpec, NodeSpec, Permit, Principals, app, zookeeper};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::rig::{NAMESPACE, Rig, released};

/// Fails unless `new` has all that `old` has. It may have more.
#[track_caller]
fn assert_keeps(new: &Value, old: &Value, at: &str) {
    match (new, old) {
        (Value::Object(_), Value::Object(old)) => {
            old.iter().for_each(|(key, old)| assert_keeps(&new[key], old, &format!("{at}.{key}")));
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).for_each(|(new, old)| assert_keeps(new, old, &format!("{at}[]")));
        }
        (Value::String(_), Value::String(_)) if at.ends_with("applied-metadata") => {
            assert_keeps(&parsed(new), &parsed(old), at)
        }
        _ => assert_eq!(new, old, "{at}"),
    }
}

#[track_caller]
fn assert_reads<T: DeserializeOwned + Serialize>(stored: &Value, at: impl Debug) {
    let read = T::deserialize(stored).unwrap_or_else(|error| panic!("{at:?}: {error}"));
    assert_keeps(&json!(read), stored, &format!("{at:?}"));
}

fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

#[test]
fn every_field_of_every_record_is_read() {
    let passing: Vec<Value> = serde_saphyr::from_multiple(include_str!("../fixtures/released/passing.yaml")).unwrap();
    let at_rest = released().into_iter().flat_map(|object| {
        let files = ["node.json", "live.json"]
            .into_iter()
            .filter(|file| object["kind"] == "ConfigMap" && object["data"][file].is_string());
        let files = Vec::from_iter(files.map(|file| json!({"kind": file, "stored": parsed(&object["data"][file])})));
        let status = (object["apiVersion"] == "quorate.dev/v1")
            .then(|| json!({"kind": object["kind"], "stored": object["status"]}));
        files.into_iter().chain(status)
    });
    for record in at_rest.chain(passing) {
        let (kind, stored) = (record["kind"].as_str().unwrap(), &record["stored"]);
        match kind {
            "KafkaCluster" => assert_reads::<KafkaClusterStatus>(stored, kind),
            "ZooKeeperEnsemble" => assert_reads::<ZooKeeperEnsembleStatus>(stored, kind),
            "StatefulApp" => assert_reads::<StatefulAppStatus>(stored, kind),
            "KafkaTopic" => assert_reads::<DependentStatus<TopicFacts>>(stored, kind),
            "KafkaUser" => assert_reads::<DependentStatus<UserFacts>>(stored, kind),
            "OperandOverride" => assert_reads::<OperandOverrideStatus>(stored, kind),
            "node.json" => assert_reads::<NodeSpec>(stored, kind),
            "live.json" => assert_reads::<LiveSpec>(stored, kind),
            "principals.json" => assert_reads::<Principals>(stored, kind),
            "Kafka's permit" => assert_reads::<Permit>(stored, kind),
            "ZooKeeper's permit" => assert_reads::<zookeeper::Permit>(stored, kind),
            "an app's permit" => assert_reads::<app::Permit>(stored, kind),
            _ => panic!("no type for {kind}"),
        }
    }
}

#[test]
fn taking_over_restarts_nothing_and_keeps_every_identity_and_credential() {
    let rig = Rig::new(released());
    rig.reconcile();
    let deleted: Vec<_> = (rig.api.state().writes.iter())
        .filter(|write| matches!(write.verb, Verb::Delete { .. } | Verb::DeleteOrphaning { .. }))
        .map(ToString::to_string)
        .collect();
    assert_eq!(deleted, [""; 0]);

    for old in released() {
        let (kind, name) = (old["kind"].as_str().unwrap(), old["metadata"]["name"].as_str().unwrap());
        let (new, at) = (rig.get(kind, name), format!("{kind} {name}"));
        let keeps = |pointer: &str| {
            let [new, old] = [&new, &old].map(|object| object.pointer(pointer).unwrap_or(&Value::Null));
            assert_keeps(new, old, &format!("{at} {pointer}"));
        };
        match kind {
            "KafkaCluster" | "ZooKeeperEnsemble" | "StatefulApp" => {
                ["/status/clusterId", "/status/metadataVersion", "/status/voters", "/status/formed"]
                    .into_iter()
                    .for_each(keeps);
                let nodes = new["status"]["nodes"].as_array().unwrap();
                assert!(
                    !nodes.is_empty() && nodes.iter().all(|node| node["pendingRestart"].is_null()),
                    "{at}: {nodes:?}"
                );
                assert_eq!(rig.stalled(kind, name), None, "{at}");
            }
            "StatefulSet" => {
                keeps("/spec/template/metadata/annotations/quorate.dev~1revision");
                keeps("/metadata/annotations/quorate.dev~1proven-revisions");
                keeps("/spec/selector");
            }
            "Secret" => keeps("/data"),
            "PersistentVolumeClaim" | "Pod" => keeps("/metadata/annotations"),
            // A pod that has not restarted reads these with the old launcher.
            "ConfigMap" if old["data"]["live.json"].is_string() => {
                assert_keeps(&parsed(&new["data"]["live.json"]), &parsed(&old["data"]["live.json"]), &at);
            }
            "ConfigMap" if old["immutable"] == true => keeps("/data"),
            _ => {}
        }
    }
}

#[test]
fn the_accepted_spec_stays_in_force_while_a_newer_one_is_refused() {
    let rig = Rig::new(released());
    for (kind, name, heap) in [
        ("KafkaCluster", "demo", "/spec/pools/0"),
        ("ZooKeeperEnsemble", "zk", "/spec"),
        ("StatefulApp", "catalog", "/spec"),
    ] {
        rig.edit(kind, name, |resource| resource.pointer_mut(heap).unwrap()["heap"] = json!("1Mi"));
    }
    // Only a spec that is in force can bring these back.
    let services = rig.names(Kind::Service);
    rig.api.state().objects.retain(|(kind, ..), _| kind != "Service");
    rig.reconcile();
    assert!(rig.stalled("KafkaCluster", "demo").unwrap().contains("heap"));
    assert_eq!(rig.names(Kind::Service), services);
}

#[test]
fn a_cluster_with_no_status_takes_its_identity_from_its_pvcs() {
    let rig = Rig::new(released());
    let before = ["KafkaCluster", "ZooKeeperEnsemble"]
        .map(|kind| rig.get(kind, if kind == "KafkaCluster" { "demo" } else { "zk" }));
    rig.edit("KafkaCluster", "demo", |cluster| drop(cluster["status"].take()));
    rig.edit("ZooKeeperEnsemble", "zk", |ensemble| drop(ensemble["status"].take()));
    rig.reconcile();
    let (kafka, zk) = (rig.get("KafkaCluster", "demo"), rig.get("ZooKeeperEnsemble", "zk"));
    for (new, old, field) in
        [(&kafka, &before[0], "clusterId"), (&kafka, &before[0], "metadataVersion"), (&zk, &before[1], "voters")]
    {
        assert!(!old["status"][field].is_null() && new["status"]["founders"].is_null());
        assert_eq!(new["status"][field], old["status"][field]);
    }
}

#[tokio::test]
async fn users_keep_their_credentials_and_one_that_was_deleted_meanwhile_is_revoked() {
    let rig = Rig::new(released());
    rig.servers.state().passwords.insert("checkout".into(), 4097);
    let secrets = rig.all(Kind::Secret);
    Controller::Users.reconcile(&rig.world, &rig.options, NAMESPACE, "demo", 0).await.unwrap();
    // The user with a certificate gains PKCS#12 stores, and its Secret is then left alone.
    let with_stores = rig.all(Kind::Secret);
    assert_eq!(with_stores.len(), secrets.len());
    for (new, old) in with_stores.iter().zip(&secrets) {
        if old["metadata"]["name"] == "audit" {
            assert_keeps(&new["data"], &old["data"], "audit");
            assert!(new["data"]["user.p12"].is_string() && new["data"]["ca.p12"].is_string());
        } else {
            assert_eq!(new, old);
        }
    }
    Controller::Users.reconcile(&rig.world, &rig.options, NAMESPACE, "demo", 0).await.unwrap();
    assert_eq!(rig.all(Kind::Secret), with_stores);
    assert!(rig.servers.state().changes.iter().all(|change| matches!(change, BatchChange::CreateAcls(_))));

    let rig = Rig::new(released().into_iter().filter(|object| object["kind"] != "KafkaUser"));
    rig.servers.state().passwords.insert("checkout".into(), 4097);
    Controller::Users.reconcile(&rig.world, &rig.options, NAMESPACE, "demo", 0).await.unwrap();
    assert!(rig.servers.state().passwords.is_empty());
}
