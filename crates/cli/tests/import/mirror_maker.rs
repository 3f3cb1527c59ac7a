use quorate_api::{KafkaConnect, KafkaMirror};
use serde_json::json;

use crate::conversion::decoded;
use crate::strimzi::{clean, resource};
use crate::{edited, fixture, import};

const IDENTITY: &str = "org.apache.kafka.connect.mirror.IdentityReplicationPolicy";

#[test]
fn a_mirror_keeps_the_names_under_which_its_offsets_are_stored() {
    let run = import(fixture("mirror-maker"));
    assert!(run.is_success, "{}", run.stderr);
    let workers = decoded::<KafkaConnect>(&run.resources()[0]).spec;
    assert_eq!(workers.offset_storage_topic.as_deref(), Some("mirrormaker2-cluster-offsets"));
    assert_eq!(workers.config["header.converter"], "org.apache.kafka.connect.converters.ByteArrayConverter");
    assert_eq!(run.spec("dr").unwrap()["external"], json!({"bootstrapServers": "west-kafka-bootstrap:9092"}));

    decoded::<KafkaMirror>(&run.resources()[1]);
    let tls =
        json!({"certificateFrom": {"name": "dr", "key": "user.crt"}, "keyFrom": {"name": "dr", "key": "user.key"}});
    let expected = json!({
        "connect": {"name": "dr"},
        "source": {"external": {"bootstrapServers": "east.example.com:443", "tls": tls}},
        "connectorName": "east->west",
        "alias": "east",
        "targetAlias": "west",
        "topicNames": "Same",
        "topics": [r"shop\..*", "billing"],
        "excludeTopics": [".*-tmp"],
        "groups": [".*"],
        "tasks": 8,
        "config": {
            "offset-syncs.topic.location": "source",
            "sync.group.offsets.enabled": true,
            "sync.topic.acls.enabled": "false",
            "sync.topic.configs.enabled": "true",
        },
    });
    assert_eq!(run.spec("dr-east").unwrap(), expected);
}

#[test]
fn the_newer_api_gives_a_mirror_for_each_source() {
    let target = json!({
        "alias": "west",
        "bootstrapServers": "west:9092",
        "groupId": "dr",
        "configStorageTopic": "dr-configs",
        "offsetStorageTopic": "dr-offsets",
        "statusStorageTopic": "dr-status",
    });
    let mirrors = json!([
        {"source": {"alias": "East_1", "bootstrapServers": "east:9092"}, "sourceConnector": {}},
        {
            "source": {"alias": "north", "bootstrapServers": "north:9092", "config": {"ssl.protocol": "TLSv1.3"}},
            "sourceConnector": {"state": "stopped", "config": {"topics": "a", "source.cluster.alias": "n"}},
            "checkpointConnector": {"state": "stopped"},
        },
    ]);
    let run = clean(&[resource("KafkaMirrorMaker2", "dr", json!({"target": target, "mirrors": mirrors}))]);
    let [workers, east, north] = ["dr", "dr-east-1", "dr-north"].map(|name| run.spec(name).unwrap());
    assert_eq!([&workers["groupId"], &workers["offsetStorageTopic"]], ["dr", "dr-offsets"]);
    for (mirror, field, expected) in [
        (&east, "/connectorName", json!("East_1->west")),
        (&east, "/topicNames", json!("Prefixed")),
        (&east, "/topics", json!([".*"])),
        (&east, "/groups", json!([])),
        (&north, "/connectorName", json!("north->west")),
        (&north, "/alias", json!("n")),
        (&north, "/topics", json!(["a"])),
        (&north, "/state", json!("Stopped")),
        (&north, "/config/source.cluster.ssl.protocol", json!("TLSv1.3")),
        (&north, "/config/sync.group.offsets.enabled", json!("false")),
    ] {
        assert_eq!(mirror.pointer(field), Some(&expected), "{field}");
    }
    assert_eq!(north.get("groups"), None);
}

#[test]
fn what_a_mirror_cannot_keep_is_named() {
    let syncs = "sync.group.offsets.enabled: true";
    for (from, to, message, left) in [
        ("groupsPattern: .*", "heartbeatConnector: {}", "heartbeatConnector: not carried over", 2),
        (syncs, "sync.topic.acls.enabled: true", "both connectors now have the sourceConnector's value", 2),
        (syncs, "transforms: mask", "only the records can be transformed", 2),
        (syncs, "consumer.ssl.keystore.location: /mnt/a.p12", "could read the workers' own files", 2),
        (IDENTITY, "com.example.Policy", "the workers' image must have the class", 2),
        (syncs, "source.cluster.alias: ''", "Quorate takes no such source.cluster.alias", 0),
        ("targetCluster: west", "targetCluster: east", "must be the connectCluster", 0),
        ("sourceCluster: east", "sourceCluster: north", "name another of spec.clusters", 0),
        ("connectCluster: west", "connectCluster: north", "spec.target: give it", 0),
        (", billing", ", (billing", "Quorate would refuse spec.topics[1]", 0),
    ] {
        let run = import(edited("mirror-maker", &[(from, to)]));
        run.fails_with(message);
        assert_eq!(run.stdout.matches("apiVersion").count(), left, "{message}");
    }
}
