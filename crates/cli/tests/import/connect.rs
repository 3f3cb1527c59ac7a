use quorate_api::{KafkaConnect, KafkaConnector};
use serde_json::{Value, json};

use crate::conversion::decoded;
use crate::{edited, fixture, import, import_with};

const PASSWORD: &str = "${secrets:shop/shop-db:password}";

fn from_secret(setting: &str, name: &str, key: &str) -> Value {
    json!({"key": setting, "secretKeyRef": {"name": name, "key": key}})
}

#[test]
fn workers_keep_their_group_topics_converters_login_and_plugins() {
    let run = import(fixture("connect"));
    assert!(run.is_success, "{}", run.stderr);
    decoded::<KafkaConnect>(&run.resources()[0]);
    let volume = json!({"name": "external-certs", "secret": {"secretName": "shop-db-certs"}});
    let mount =
        json!({"name": "external-certs", "mountPath": "/opt/kafka/external-configuration/certs", "readOnly": true});
    let variable = json!({"name": "DB_USER", "valueFrom": {"secretKeyRef": {"name": "shop-db", "key": "user"}}});
    let expected = json!({
        "version": "4.3.1",
        "replicas": 2,
        "external": {
            "bootstrapServers": "orders-kafka-bootstrap:9093",
            "tls": {"caFrom": {"name": "orders-cluster-ca-cert", "key": "ca.crt"}},
            "sasl": {
                "mechanism": "SCRAM-SHA-512",
                "username": "pipes",
                "passwordFrom": {"name": "pipes", "key": "password"},
            },
        },
        "groupId": "pipes",
        "configStorageTopic": "connect-cluster-configs",
        "offsetStorageTopic": "pipes-offsets",
        "statusStorageTopic": "connect-cluster-status",
        "config": {
            "key.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter": "org.apache.kafka.connect.storage.StringConverter",
            "config.providers": "vault",
            "config.providers.vault.class": "com.example.VaultProvider",
        },
        "plugins": [
            {
                "name": "debezium-postgres",
                "image": "registry.example.com/pipes:7",
                "path": "/opt/kafka/plugins/debezium_postgres",
            },
            {"name": "lake", "image": "registry.example.com/lake:2"},
        ],
        "heap": "1Gi",
        "logging": {"loggers": {"root": "WARN"}},
        "pod": {"volumes": [volume], "volumeMounts": [mount], "env": [variable]},
    });
    assert_eq!(run.spec("pipes").unwrap(), expected);
}

#[test]
fn a_connector_keeps_its_name_and_takes_its_secrets_from_config_from() {
    let run = import(fixture("connect"));
    decoded::<KafkaConnector>(&run.resources()[1]);
    let expected = json!({
        "connect": {"name": "pipes"},
        "class": "io.debezium.connector.postgresql.PostgresConnector",
        "tasks": 1,
        "state": "Paused",
        "config": {
            "database.hostname": "shop-db",
            "signal.token": "${vault:shop/db:token}",
            "transforms.outbox.route.topic.replacement": "outbox.${routedByValue}",
        },
        "configFrom": [
            from_secret("database.password", "shop-db", "password"),
            from_secret("database.sslpassword", "shop-db-certs", "pin"),
            from_secret("database.user", "shop-db", "user"),
        ],
    });
    assert_eq!(run.spec("shop-db").unwrap(), expected);
}

#[test]
fn the_newer_api_and_other_spellings_give_the_same() {
    let edits = [
        ("kafka.strimzi.io/v1beta2", "kafka.strimzi.io/v1"),
        ("    group.id: pipes\n    offset.storage.topic: pipes-offsets\n", ""),
        ("  replicas: 2\n", "  replicas: '2'\n  groupId: pipes\n  offsetStorageTopic: pipes-offsets\n"),
        ("scram-sha-512", "SCRAM-SHA-512"),
        ("state: paused", "pause: 'True'"),
        (PASSWORD, "${strimzisecrets:shop-db:password}"),
        ("\n", "\r\n"),
    ];
    let run = import(edited("connect", &edits));
    assert!(run.is_success, "{}", run.stderr);
    assert_eq!(run.resources(), import(fixture("connect")).resources());
}

#[test]
fn a_placeholder_that_is_no_one_key_of_a_secret_waits_for_a_new_one() {
    for value in [format!("hunter2-{PASSWORD}"), "${strimzifile:/mnt/db.properties:pin}".into(), "${env:PIN}".into()] {
        let run = import(edited("connect", &[(PASSWORD, value.as_str())]));
        run.fails_with("spec.config.database.password: its config provider is gone");
        let connector = run.spec("shop-db").unwrap();
        assert_eq!(connector["configFrom"][0], from_secret("database.password", "shop-db-config", "database.password"));
        assert_eq!(connector["config"].get("database.password"), None);
    }
}

#[test]
fn what_is_not_carried_over_is_named() {
    for (from, to, message, left) in [
        ("secrets:shop/", "secrets:vault/", "configFrom reads no other namespace", 2),
        ("type: scram-sha-512", "type: oauth", "spec.authentication.type: not carried over", 2),
        ("type: maven", "type: other", "only jars are installed", 2),
        ("orders-cluster-ca-cert", "our-cas", "trustedCertificates[0].pattern", 2),
        ("  replicas: 2\n", "  tracing: {type: opentelemetry}\n", "spec.tracing: not carried over", 2),
        ("resources: \"true\"", "resources: \"false\"", "Strimzi ignores it", 2),
        ("database.hostname", "producer.override.ssl.keystore.location", "the workers' allowlist", 2),
        ("group.id: pipes", "connector.client.config.override.policy: All", "override.policy: not carried over", 2),
        ("{strimzi.io/cluster: pipes}", "{}", "add strimzi.io/cluster", 1),
        ("  bootstrapServers: orders-kafka-bootstrap:9093\n", "", "spec.bootstrapServers: is missing", 1),
        ("name: lake", "name: debezium.postgres", "rename or remove some", 1),
    ] {
        let run = import(edited("connect", &[(from, to)]));
        run.fails_with(message);
        assert_eq!(run.resources().len(), left, "{message}");
    }
}

#[test]
fn in_another_namespace_the_workers_find_the_same_cluster_and_keep_apart() {
    let rule = "{topologyKey: zone, labelSelector: {matchLabels: {strimzi.io/name: pipes-connect}}}";
    let affinity = format!("{{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{rule}]}}}}");
    let template = format!("  template:\n    pod:\n      affinity: {affinity}\n");
    let run = import_with(&["-n", "next"], edited("connect", &[("  replicas: 2\n", template.as_str())]));
    assert!(run.is_success, "{}", run.stderr);
    let workers = run.spec("pipes").unwrap();
    assert_eq!(workers["external"]["bootstrapServers"], "orders-kafka-bootstrap.shop.svc:9093");
    let rule = &workers["pod"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0];
    assert_eq!(rule["labelSelector"]["matchLabels"]["quorate.dev/cluster"], "pipes");
}
