use quorate_api::{KafkaCluster, KafkaTopic, KafkaUser, ZooKeeperEnsemble};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{edited, fixture, import, import_with};

const FIXTURES: [(&str, bool); 4] = [("pools", true), ("zookeeper-based", true), ("pravega", true), ("gaps", false)];

#[test]
fn each_fixture_converts_as_pinned() {
    for (name, is_complete) in FIXTURES {
        let run = import(fixture(name));
        assert_eq!(run.is_success, is_complete, "{}", run.stderr);
        assert!(!run.stdout.contains("hunter2") && !run.stderr.contains("hunter2"));
        let resources = serde_saphyr::to_string_multiple(&run.resources()).unwrap();
        insta::assert_snapshot!(name, format!("{resources}\n{}", run.stderr));
    }
}

/// Decoding skips a field that the type lacks, so this also looks for each one afterwards.
pub fn decoded<T: DeserializeOwned + Serialize>(resource: &Value) -> T {
    fn assert_kept(path: &str, written: &Value, kept: &Value) {
        assert!(!written.is_null() && !kept.is_null(), "{path} is null, or no field");
        let fields = written.as_object().into_iter().flatten();
        fields.for_each(|(key, value)| assert_kept(&format!("{path}.{key}"), value, &kept[key]));
        let items = written.as_array().into_iter().flatten().enumerate();
        items.for_each(|(index, value)| assert_kept(path, value, &kept[index]));
    }
    let typed = serde_json::from_value(resource.clone()).expect("it decodes");
    assert_kept("", resource, &json!(typed));
    typed
}

#[test]
fn every_output_is_a_valid_resource() {
    let resources: Vec<_> = FIXTURES.iter().flat_map(|(name, _)| import(fixture(name)).resources()).collect();
    assert_eq!(resources.len(), 10);
    for resource in resources {
        match resource["kind"].as_str().unwrap() {
            "KafkaCluster" => {
                assert_eq!(decoded::<KafkaCluster>(&resource).spec.problems(), []);
            }
            "KafkaTopic" => drop(decoded::<KafkaTopic>(&resource)),
            "KafkaUser" => drop(decoded::<KafkaUser>(&resource)),
            _ => assert_eq!(decoded::<ZooKeeperEnsemble>(&resource).spec.set.problems("zookeeper", "/data", 64), []),
        }
    }
}

#[test]
fn what_cannot_be_carried_over_fails_closed() {
    let run = import(fixture("gaps"));
    let cluster = run.spec("guarded").unwrap();
    let only = json!({"name": "inside", "port": 9092, "tls": {}, "authentication": {"type": "MutualTls"}});
    assert_eq!(cluster["listeners"], json!([only]));
    assert_eq!(cluster["authorization"], json!({"superUsers": ["ops"]}));
    assert_eq!(cluster["config"], json!({"min.insync.replicas": 2}));
    assert_eq!(cluster["restarts"], json!({"hold": true}));
    assert_eq!(["half-denied", "hands-off", "logins"].map(|name| run.spec(name)), [None, None, None]);

    let run = import(edited(
        "gaps",
        &[("tls: true, authentication: {type: tls}", "tls: true, authentication: {type: custom}")],
    ));
    run.fails_with("stand-in");
    assert_eq!(run.spec("guarded").unwrap()["listeners"][0]["authentication"]["type"], "Scram");
}

#[test]
fn a_load_balancer_that_might_become_public_is_left_out() {
    let own_service = "  jvmOptions: {-Xmx: 4096m}\n";
    let second_pool = "  roles: [controller, broker]\n";
    for (edits, field) in [
        (&[("loadBalancerSourceRanges", "loadBalancerSourceRange")][..], "configuration.loadBalancerSourceRange"),
        (
            &[("  roles: [controller]\n", second_pool), (own_service, "  template: {perPodService: {}}\n")],
            "perPodService templates differ",
        ),
    ] {
        let run = import(edited("pools", edits));
        run.fails_with(field);
        assert_eq!(run.spec("orders").unwrap()["listeners"].as_array().unwrap().len(), 1, "{field}");
    }
}

#[test]
fn a_bad_value_leaves_out_its_resource_alone_and_names_the_field() {
    for (from, to, left_out, message) in [
        ("tls: true", "tls: hunter2", "orders", "listeners[0].tls: write it as true or false"),
        ("{type: scram-sha-512}", "hunter2", "orders", "listeners[0].authentication: write it as a map"),
        ("maxSkew: 1", "maxSkew: hunter2", "orders", "topologySpreadConstraints[0].maxSkew: has the wrong type"),
        ("version: 4.1.1", "version: 4.1", "orders", "spec.kafka.version"),
        ("-Xmx: 4096m", "-Xmx: lots", "orders", "spec.pools[store].heap"),
        ("roles: [controller]", "roles: [broker]", "orders", "has no controller"),
        ("replicas: 3\n  roles", "replicas: 9000000000\n  roles", "orders", "at most 1000 nodes"),
        ("name: refunds", "name: Refunds", "Refunds", "metadata.name"),
        ("partitions: 12", "partitions: 0", "refunds", "spec.partitions"),
        ("retention.ms: 86400000", "retention.ms: 1d", "refunds", "retention.ms"),
        ("- type: deny", "- typ: deny", "till", "acls[1].typ"),
        ("[All]", "[Everything]", "till", "acls[1].operations"),
        ("v1\nkind: KafkaTopic", "v2\nkind: KafkaTopic", "refunds", "apiVersion"),
    ] {
        let run = import(edited("pools", &[(from, to)]));
        run.fails_with(message);
        assert_eq!((run.spec(left_out), run.resources().len()), (None, 3), "{message}");
    }
}

#[test]
fn quoted_numbers_and_other_letter_case_change_nothing() {
    let edits = [
        ("replicas: 3", "replicas: '3'"),
        ("port: 9093", "port: \"9093\""),
        ("tls: true", "TLS: 'True'"),
        ("authentication:", "Authentication:"),
        ("scram-sha-512", "SCRAM-SHA-512"),
        ("type: deny", "type: Deny"),
        ("[Read, Write]", "[read, WRITE]"),
        ("[broker]", "[Broker]"),
        ("kind: KafkaUser", "kind: kafkauser"),
        ("producerByteRate: 2000000", "producerByteRate: 2e+06"),
    ];
    let run = import(edited("pools", &edits));
    assert!(run.is_success, "{}", run.stderr);
    assert_eq!(run.resources(), import(fixture("pools")).resources());
}

#[test]
fn the_exporter_keeps_its_filters_resources_and_pod() {
    let (old, whole) = (r#"{groupRegex: ".*", topicRegex: shop}"#, |regex: &str| format!(".*(?:{regex}).*"));
    let cases = [
        ("{}", json!({})),
        (
            "{groupRegex: ^a, groupExcludeRegex: b$, topicExcludeRegex: '.*', showAllOffsets: true}",
            json!({"groups": whole("^a"), "excludeGroups": whole("b$"), "excludeTopics": whole(".*")}),
        ),
        (
            "{image: x, logging: debug, resources: {limits: {memory: 64Mi}}, template: {pod: {priorityClassName: low}}}",
            json!({"resources": {"limits": {"memory": "64Mi"}}, "pod": {"priorityClassName": "low"}}),
        ),
    ];
    for (written, expected) in cases {
        let run = import(edited("pools", &[(old, written), ("  labels: {team: shop}\n", "")]));
        assert!(run.is_success, "{}", run.stderr);
        assert_eq!(run.spec("orders").unwrap()["exporter"], expected);
    }
}

#[test]
fn metrics_without_the_jmx_exporters_rules_get_quorates_with_a_note() {
    for edit in [("jmxPrometheusExporter", "strimziMetricsReporter"), ("name: rules, key: kafka.yaml", "name: rules")] {
        let run = import(edited("pools", &[edit]));
        assert!(run.is_success && run.stderr.contains("spec.kafka.metricsConfig."), "{}", run.stderr);
        assert_eq!(run.spec("orders").unwrap()["metrics"], json!({}));
    }
}

#[test]
fn the_level_off_is_carried_over_with_or_without_quotes() {
    for level in ["logger.acl.level: OFF", "logger.acl.level: 'off'"] {
        let run = import(edited("pools", &[("logger.acl.level: DEBUG", level)]));
        assert_eq!(run.spec("orders").unwrap()["logging"]["loggers"]["kafka.authorizer.logger"], "OFF", "{level}");
    }
}

#[test]
fn quartz_windows_open_at_the_same_times() {
    for (quartz, schedule, duration) in [
        ("* * 22-23 ? * mon-fri", "0 22-23 * * MON-FRI", "1h"),
        ("* 0-29 3 1,15 * ?", "0-29 3 1,15 * *", "1m"),
        ("* * 1 ? * 7#2", "0 1 * * 6#2", "1h"),
    ] {
        let run = import(edited("pools", &[("* * 2-4 ? * 1,7 *", quartz)]));
        assert_eq!(
            run.spec("orders").unwrap()["restarts"],
            json!({"windows": [{"schedule": schedule, "duration": duration}]})
        );
    }
}

#[test]
fn topics_and_users_find_a_cluster_in_another_namespace_unless_all_move_to_one() {
    let text = edited(
        "pools",
        &[
            ("  name: orders\n", "  name: orders\n  namespace: kafka\n"),
            ("  name: till\n", "  name: till\n  namespace: shop\n"),
            ("userOperator: {}", "userOperator: {watchedNamespace: shop}"),
        ],
    );
    let run = import(&text);
    assert_eq!(run.spec("orders").unwrap()["allowedNamespaces"], json!(["shop"]));
    assert_eq!(run.spec("till").unwrap()["cluster"], json!({"name": "orders", "namespace": "kafka"}));

    let run = import_with(&["-n", "next"], &text);
    assert_eq!(run.spec("till").unwrap()["cluster"], json!({"name": "orders"}));
    assert_eq!(run.resources().iter().filter(|resource| resource["metadata"]["namespace"] == "next").count(), 4);

    let run = import(text.replace("topicOperator: {}", "topicOperator: {watchedNamespace: guests}"));
    run.fails_with("topicOperator.watchedNamespace");
    assert_eq!(run.spec("orders").unwrap()["allowedNamespaces"], json!(["shop"]));
}

#[test]
fn resources_that_do_not_add_up_are_named() {
    import(edited("pools", &[("  name: orders\n", "  name: other\n")])).fails_with("KafkaNodePool store: is left out");
    import(format!("{0}---\n{0}", fixture("pravega"))).fails_with("an earlier one has its name");
    import("{apiVersion: v1, kind: Secret}").fails_with("nothing to import");
}
