//! Pools' volumes, ids, JVMs and pods, and what every node is set up with.

use serde_json::{Value, json};

use crate::strimzi::{BOTH, clean, import_all, kafka, listener, merged, one_node, pool, resource};

#[track_caller]
fn converted_pool(more: Value) -> Value {
    clean(&[kafka(json!({})), pool("all", BOTH, 1, more)]).cluster()["pools"][0].take()
}

#[test]
fn each_volume_stays_one_and_that_of_the_metadata_log_comes_first() {
    let volumes = json!([
        {"id": 0, "type": "persistent-claim", "size": "5Gi", "class": "slow"},
        {"id": 4, "type": "persistent-claim", "size": "2Gi", "kraftMetadata": "shared"},
    ]);
    let metadata = json!({"labels": {"backup": "daily"}, "annotations": {"owner": "shop"}});
    let old = json!({
        "storage": {"type": "jbod", "size": null, "volumes": volumes},
        "template": {"persistentVolumeClaim": {"metadata": metadata}},
    });
    let new = json!({"size": "2Gi", "volumes": [{"name": "data-0", "size": "5Gi", "class": "slow"}]});
    assert_eq!(converted_pool(old)["storage"], merged(new, metadata));
}

#[test]
fn pools_keep_their_ids_and_one_that_cannot_grow_is_noted() {
    let (votes, disks) = (pool("votes", &["controller"], 1, json!({})), pool("disks", &["broker"], 2, json!({})));
    let run = clean(&[kafka(json!({})), votes, disks]);
    let new = run.cluster();
    assert_eq!([&new["pools"][0]["firstNodeId"], &new["pools"][1]["firstNodeId"]], [&json!(0), &json!(2)]);
    run.notes("the pool disks: its next node id, 2, belongs to the pool votes");
    run.notes("If you have fewer than 2, set sharedHosts: true");
}

#[test]
fn jvm_options_are_carried_over_but_for_secrets() {
    let flags = json!({"MaxGCPauseMillis": 50, "UnlockExperimentalVMOptions": true, "UseParNewGC": false});
    let jvm = json!({"-Xmx": "1g", "-XX": flags, "javaSystemProperties": [{"name": "a.b", "value": "c"}]});
    let new = converted_pool(json!({"jvmOptions": jvm}));
    assert_eq!(new["heap"], "1Gi");
    assert_eq!(new["jvmOptions"], json!(["-XX:+UnlockExperimentalVMOptions", "-XX:MaxGCPauseMillis=50", "-Da.b=c"]));

    let jvm = json!({"javaSystemProperties": [{"name": "javax.net.ssl.keyStorePassword", "value": "hunter2"}]});
    let run = import_all(&[], &[kafka(json!({"jvmOptions": jvm})), one_node()]);
    run.fails_with("looks like a secret");
    assert!(run.cluster()["pools"][0]["jvmOptions"].is_null());
}

#[test]
fn a_node_that_is_too_small_is_raised_to_what_the_operator_takes() {
    let run = clean(&[kafka(json!({"jvmOptions": {"-Xmx": "192m"}})), one_node()]);
    run.notes("the heap is raised from 192Mi to 256Mi");
    assert_eq!(run.cluster()["pools"][0]["heap"], "256Mi");
    let new = converted_pool(json!({"resources": {"limits": {"memory": "256Mi"}}}));
    assert_eq!(new["resources"], json!({"limits": {"memory": "512Mi"}}));
}

#[test]
fn a_containers_user_goes_to_its_pod_and_root_can_start() {
    let container = json!({"runAsUser": 0, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let template =
        json!({"pod": {"securityContext": {"fsGroup": 0}}, "kafkaContainer": {"securityContext": container}});
    let expected = json!({"securityContext": {"fsGroup": 0, "runAsUser": 0, "runAsNonRoot": false}});
    assert_eq!(converted_pool(json!({"template": template}))["pod"], expected);
}

#[test]
fn a_field_at_its_default_changes_neither_the_output_nor_the_messages() {
    let defaults = json!({"createBootstrapService": true, "externalTrafficPolicy": "Cluster", "brokers": []});
    let more = json!({
        "listeners": [listener("internal", defaults)],
        "config": {"allow.everyone.if.no.acl.found": "false"},
        "jvmOptions": {"gcLoggingEnabled": false},
        "livenessProbe": {"initialDelaySeconds": 15, "timeoutSeconds": 5},
        "template": {
            "pod": {"schedulerName": "default-scheduler", "enableServiceLinks": true, "hostAliases": []},
            "podDisruptionBudget": {"maxUnavailable": 1},
            "serviceAccount": {"metadata": {"labels": {}}},
        },
    });
    let ca = json!({"generateCertificateAuthority": true, "certificateExpirationPolicy": "renew-certificate"});
    let spelt_out = clean(&[merged(kafka(more), json!({"spec": {"clusterCa": ca}})), one_node()]);
    let plain = clean(&[kafka(json!({})), one_node()]);
    assert_eq!((spelt_out.stdout, spelt_out.stderr), (plain.stdout, plain.stderr));
}

#[test]
fn a_setting_that_had_no_effect_gets_only_a_note() {
    let config = json!({"super.users": "User:a", "zz.unheard.of": 1, "log.message.timestamp.difference.max.ms": 9});
    let run = clean(&[kafka(json!({"config": config})), one_node()]);
    run.notes("super.users: not carried over: Strimzi ignores it");
    run.notes("zz.unheard.of: not carried over: Kafka 4 does not know it");
    let new = run.cluster();
    assert_eq!(new["config"]["log.message.timestamp.after.max.ms"], 9);
    assert!(new["config"]["super.users"].is_null());

    let config = json!({"metric.reporters": "com.example.Reporter", "zz.unheard.of": "hunter2"});
    let run = import_all(&[], &[kafka(json!({"config": config})), one_node()]);
    run.fails_with("metric.reporters: the image is now apache/kafka");
    run.fails_with("zz.unheard.of: not carried over: Kafka does not know it");
}

fn tiered(more: Value, config: Value) -> Value {
    let manager = json!({"className": "com.example.Store", "classPath": "/mnt/store/*", "config": config});
    kafka(merged(json!({"tieredStorage": {"type": "custom", "remoteStorageManager": manager}}), more))
}

#[test]
fn tiered_storage_takes_its_jars_from_the_old_image_or_a_volume() {
    let config = json!({"bucket": "shop"});
    let storage = json!({"className": "com.example.Store", "config": config});
    let key = "rlmm.config.remote.log.metadata.topic.replication.factor";

    let in_image = json!({"image": "example.com/kafka:1", "config": {key: 1}});
    let new = clean(&[tiered(in_image, config.clone()), one_node()]).cluster();
    assert_eq!(new["tieredStorage"], merged(storage.clone(), json!({"plugin": "tiered-storage"})));
    assert_eq!(
        new["plugins"],
        json!([{"name": "tiered-storage", "image": "example.com/kafka:1", "path": "/mnt/store"}])
    );
    assert_eq!(new["config"][key], 1);

    let template = json!({
        "pod": {"volumes": [{"name": "jars", "persistentVolumeClaim": {"claimName": "jars"}}]},
        "kafkaContainer": {"volumeMounts": [{"name": "jars", "mountPath": "/mnt/store"}]},
    });
    let new = clean(&[tiered(json!({"template": template}), config), one_node()]).cluster();
    assert_eq!(new["tieredStorage"], merged(storage, json!({"classPath": "/mnt/store/*"})));

    let run = import_all(&[], &[tiered(json!({}), json!({"aws.secret.access.key": "hunter2"})), one_node()]);
    run.fails_with("the new image lacks these jars");
    run.fails_with("aws.secret.access.key: not carried over");
    assert_eq!(run.cluster()["tieredStorage"], json!({"className": "com.example.Store"}));
}

#[test]
fn a_clients_ca_of_the_users_own_is_named() {
    let own = json!({"spec": {"clientsCa": {"generateCertificateAuthority": false}}});
    let run = clean(&[merged(kafka(json!({})), own), one_node()]);
    run.notes("create the Secret shop-own-clients-ca");
    assert_eq!(run.cluster()["certificates"]["clientsCa"], json!({"secretName": "shop-own-clients-ca"}));
}

fn config_map(text: &str) -> Value {
    merged(resource("ConfigMap", "files", Value::Null), json!({"apiVersion": "v1", "data": {"file": text}}))
}

#[test]
fn metric_rules_come_along_and_are_checked() {
    let from = json!({"configMapKeyRef": {"name": "files", "key": "file"}});
    let cluster = kafka(json!({"metricsConfig": {"type": "jmxPrometheusExporter", "valueFrom": from}}));
    let run = import_all(&["-n", "new"], &[cluster.clone(), one_node(), config_map("lowercaseOutputName: true")]);
    assert!(run.is_success, "{}", run.stderr);
    let (metadata, data) = (json!({"name": "files", "namespace": "new"}), json!({"file": "lowercaseOutputName: true"}));
    assert_eq!(
        run.resources()[1],
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    );

    let run = import_all(&[], &[cluster, one_node(), config_map("hostPort: localhost:9999")]);
    run.fails_with("Quorate would refuse the ConfigMap files: hostPort");
}

#[test]
fn log_levels_come_from_a_config_map_and_from_strimzis_own_loggers() {
    let from = json!({"configMapKeyRef": {"name": "files", "key": "file"}});
    let file =
        config_map("# Levels\nrootLogger.level = WARN\nlogger.raft.name = org.raft\r\nlogger.raft.level = debug\n");
    for (logging, loggers) in [
        (json!({"type": "external", "valueFrom": from}), json!({"root": "WARN", "org.raft": "DEBUG"})),
        (json!({"loggers": {"logger.authorizer.level": "TRACE"}}), json!({"kafka.authorizer.logger": "TRACE"})),
    ] {
        let run = clean(&[kafka(json!({"logging": logging})), one_node(), file.clone()]);
        assert_eq!(run.cluster()["logging"]["loggers"], loggers);
    }
}
