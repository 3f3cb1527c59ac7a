//! What happens to topics while the `KafkaTopic`s of one namespace cannot be listed.

use quorate_clients::kafka::TopicLayout;
use quorate_controller::Controller;
use quorate_controller::ports::kafka_batches::BatchChange;
use serde_json::json;

use crate::rig::{NAMESPACE, Rig};
use crate::users::{delete_namespace, forbid};

fn with_payments(happen: fn(&mut Rig)) -> Rig {
    let mut rig = Rig::with_tenant();
    let id = rig.get("KafkaTopic", "payments")["status"]["topicId"].as_str().unwrap().parse().unwrap();
    rig.servers.state().topics.push(TopicLayout { name: "payments".into(), id, partitions: Vec::new() });
    happen(&mut rig);
    rig
}

#[tokio::test]
async fn no_records_are_deleted_that_an_unseen_resource_may_want() {
    for (happen, is_deleted) in [(forbid as fn(&mut Rig), false), (delete_namespace, true)] {
        let rig = with_payments(happen);
        let now = rig.world.reader.clock.now();
        rig.edit("KafkaTopic", "payments", |topic| topic["metadata"]["deletionTimestamp"] = json!(now));
        Controller::Topics.reconcile(&rig.world, &rig.options, NAMESPACE, "demo", 0).await.unwrap();
        assert_eq!(matches!(rig.servers.state().changes[..], [BatchChange::DeleteTopics(_)]), is_deleted);
    }
}

#[tokio::test]
async fn no_topic_is_adopted_that_an_unseen_resource_may_hold() {
    for (happen, waits) in [(forbid as fn(&mut Rig), true), (delete_namespace, false)] {
        let rig = with_payments(happen);
        rig.edit("KafkaTopic", "payments", |topic| drop(topic["status"].take()));
        Controller::Topics.reconcile(&rig.world, &rig.options, NAMESPACE, "demo", 0).await.unwrap();
        let status = rig.get("KafkaTopic", "payments")["status"].clone();
        assert_eq!(status["conditions"][0]["reason"] == "NamespaceUnreadable", waits, "{status}");
    }
}
