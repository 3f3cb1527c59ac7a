//! What the operator does for nodes whose volumes or pods come from elsewhere.

use quorate_controller::ports::kubernetes::Kind;
use quorate_node_spec::{EMPTY_DISK, Refusal};
use serde_json::{Value, json};

use crate::rig::{Rig, released};

const KAFKA: [&str; 2] = ["demo-controller-0", "demo-broker-100"];

/// The released objects with no status, and with launchers that give these answers in place of servers.
fn restored(answers: &[(&str, String)]) -> Rig {
    let rig = Rig::new(released());
    rig.edit("KafkaCluster", "demo", |cluster| drop(cluster["status"].take()));
    rig.edit("ZooKeeperEnsemble", "zk", |ensemble| drop(ensemble["status"].take()));
    for (pod, answer) in answers {
        rig.servers.state().launchers.insert((*pod).to_owned(), answer.clone());
        rig.edit("Pod", pod, |pod| {
            pod["status"]["conditions"] = json!([{"type": "Ready", "status": "False"}]);
            pod["status"]["containerStatuses"][0]["ready"] = json!(false);
        });
    }
    rig
}

fn permits(rig: &Rig) -> Vec<Value> {
    let all = rig.all(Kind::Pod).into_iter().map(|pod| pod["metadata"]["annotations"]["quorate.dev/permit"].clone());
    all.filter(|permit| !permit.is_null()).collect()
}

#[test]
fn a_copy_is_stalled_with_the_name_of_its_original() {
    let copy = |domain: &str| Refusal::Copy { domain: domain.into() }.line();
    let kafka = copy("orders-nodes.prod.svc");
    let rig = restored(&[
        (KAFKA[0], kafka.clone()),
        (KAFKA[1], kafka),
        ("zk-zookeeper-1", copy("a-zookeeper-nodes.prod.svc")),
    ]);
    rig.reconcile();
    for (kind, name, words) in [
        (
            "KafkaCluster",
            "demo",
            "in demo-controller-0, demo-broker-100: the volume or the pod is a copy from the KafkaCluster prod/orders,",
        ),
        (
            "ZooKeeperEnsemble",
            "zk",
            "in zk-zookeeper-1: the volume or the pod is a copy from the ZooKeeperEnsemble prod/a,",
        ),
    ] {
        let stalled = rig.stalled(kind, name).unwrap();
        assert!(stalled.contains(words), "{stalled}");
    }
    assert_eq!(permits(&rig), [Value::Null; 0]);
}

#[test]
fn no_cluster_is_bootstrapped_on_unknown_data_and_one_is_on_a_new_pvc() {
    let unknown = Refusal::UnknownData { path: "/var/lib/kafka/data/kafka-log0".into() }.line();
    // The operator may see the pod run before its launcher answers.
    for first_answer in [unknown.as_str(), ""] {
        let rig = restored(&KAFKA.map(|pod| (pod, first_answer.to_owned())));
        for pod in KAFKA {
            rig.edit("PersistentVolumeClaim", &format!("data-{pod}"), |pvc| {
                drop(pvc["metadata"]["annotations"].take())
            });
        }
        rig.reconcile();
        assert_eq!(permits(&rig).len(), usize::from(first_answer.is_empty()));
        rig.servers.state().launchers.insert(KAFKA[0].into(), unknown.clone());
        rig.reconcile();
        assert!(rig.stalled("KafkaCluster", "demo").unwrap().contains("/var/lib/kafka/data/kafka-log0"));

        rig.edit("PersistentVolumeClaim", "data-demo-controller-0", |pvc| pvc["metadata"]["uid"] = json!("new"));
        rig.servers.state().launchers = KAFKA.map(|pod| (pod.into(), EMPTY_DISK.into())).into();
        rig.reconcile();
        assert_eq!(rig.get("KafkaCluster", "demo")["status"]["founders"], json!([{"id": 0, "claimUid": "new"}]));
        assert_eq!((permits(&rig).len(), rig.stalled("KafkaCluster", "demo")), (1, None));
    }
}

#[test]
fn a_restored_pod_loses_the_addresses_of_its_original() {
    let rig = Rig::new(released());
    let addresses = || rig.get("Pod", KAFKA[1])["metadata"]["annotations"]["quorate.dev/addresses"].clone();
    rig.edit("Pod", KAFKA[1], |pod| {
        pod["metadata"]["annotations"]["quorate.dev/addresses"] = json!(r#"{"balanced":"original:9094"}"#)
    });
    rig.reconcile();
    assert!(addresses().as_str().unwrap().contains("original"), "a pod keeps the address of a listener that has left");
    rig.edit("Pod", KAFKA[1], |pod| pod["metadata"]["uid"] = json!("restored"));
    rig.reconcile();
    assert!(!addresses().as_str().unwrap().contains("original"));
    assert_eq!(rig.get("Pod", KAFKA[1])["metadata"]["annotations"]["quorate.dev/addresses-for"], "restored");
    let uid = rig.get("KafkaCluster", "demo")["metadata"]["uid"].clone();
    assert_eq!(rig.get("ConfigMap", "demo-broker-live")["data"]["resource-uid"], uid);
}

#[test]
fn a_volume_that_comes_with_an_upgrade_waits_until_the_kept_template_has_the_new_launcher() {
    let rig = Rig::new(released());
    let volumes = json!([{"name": "more", "size": "1Gi"}]);
    rig.edit("KafkaCluster", "demo", |cluster| cluster["spec"]["pools"][1]["storage"]["volumes"] = volumes);
    rig.reconcile();
    let set = rig.get("StatefulSet", "demo-broker");
    let kept = set["metadata"]["annotations"]["quorate.dev/kept-template"].as_str().unwrap();
    assert!(kept.contains("quorate:later") && !kept.contains("quorate:dev"), "{kept}");
    let accepted = rig.get("ConfigMap", "demo-accepted-spec");
    assert!(accepted["data"]["accepted.json"].as_str().unwrap().contains("\"more\""), "{accepted}");
}

#[test]
fn a_users_copy_of_a_pvc_is_not_taken_for_a_further_volume() {
    let mut objects = released();
    let mut copy = objects.iter().find(|it| it["metadata"]["name"] == "data-demo-broker-100").unwrap().clone();
    let labels = copy["metadata"]["labels"].take();
    copy["metadata"] = json!({"name": "backup-demo-broker-100", "uid": "copy", "labels": labels});
    objects.push(copy);
    let rig = Rig::new(objects);
    let before = rig.get("PersistentVolumeClaim", "backup-demo-broker-100");
    rig.reconcile();
    assert_eq!(rig.get("PersistentVolumeClaim", "backup-demo-broker-100"), before);
}
