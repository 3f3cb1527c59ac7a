//! What a spec renders to, and above all which changes of it cost a restart.

use quorate_api::KafkaCluster;
use serde_json::{Value, json};

use crate::engine::accepted::Intent;
use crate::engine::spec::SpecOrigin;
use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::render::{Secrets, render};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::options::exposed_labels::ExposedLabels;
use crate::ports::kubernetes::Kind;

const MINIMAL: &str = include_str!("../../../tests/fixtures/minimal.yaml");
const EVERY_FIELD: &str = include_str!("../../../tests/fixtures/every-field.yaml");

fn rendered_by(image: &str, manifest: &str, secret: &str, edit: impl Fn(&mut Value)) -> Rendered {
    let mut manifest: Value = serde_saphyr::from_str(manifest).expect("the fixture is YAML");
    edit(&mut manifest["spec"]);
    let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "uid").with_layout_of(&manifest);
    let cluster: KafkaCluster = serde_json::from_value(manifest).expect("the fixture is a cluster");
    let values = cluster.spec.config_from.iter().map(|setting| (setting.key.clone(), secret.to_owned())).collect();
    let options = Options {
        image: image.into(),
        exposed_node_labels: ExposedLabels::new(&[".*".into()]).expect("a pattern"),
        ..Default::default()
    };
    let intent = Intent { spec: cluster.spec, node_labels: Default::default(), overrides: Default::default() };
    let outcome = render(SpecOrigin::Requested, &owner, &intent, &Secrets { values: &values, salt: "salt" }, &options);
    outcome.unwrap_or_else(|problems| panic!("{problems:?}"))
}

fn revisions(rendered: &Rendered) -> Vec<String> {
    rendered.pools.iter().map(|pool| pool.set.revision.hash()).collect()
}

/// Running pods carry these hashes. If one changes, upgrading Quorate restarts them: fix the code, never this table.
#[test]
fn released_revisions_are_pinned() {
    for image in ["quorate:0.1.0", "quorate:later"] {
        assert_eq!(revisions(&rendered_by(image, MINIMAL, "", |_| {})), ["3ba0fce0e3f7"]);
        assert_eq!(revisions(&rendered_by(image, EVERY_FIELD, "s3cret", |_| {})), ["d26326b3754e", "6e652987baf2"]);
    }
}

/// The smallest spec with Strimzi's layout, as the nodes 6 to 8 of its pool `old`.
fn taken_over() -> Rendered {
    rendered_by("q", MINIMAL, "", |spec| {
        spec["layout"] = json!("Strimzi");
        let pool = &mut spec["pools"][0];
        (pool["name"], pool["formerPool"]) = (json!("old-6"), json!("old"));
        (pool["firstNodeId"], pool["replicas"]) = (json!(6), json!(3));
        pool["storage"]["name"] = json!("data-0");
        pool["storage"]["whenDeleted"] = json!("Delete");
    })
}

#[test]
fn strimzis_layout_adds_nothing_to_a_revision() {
    assert_eq!(revisions(&taken_over()), ["3ba0fce0e3f7"]);
}

#[test]
fn a_pool_beyond_a_gap_keeps_strimzis_names_and_its_statefulset_creates_no_pod() {
    let rendered = taken_over();
    assert_eq!(rendered.static_voters()[0], "6@k-old-6.k-kafka-brokers.ns.svc:9090");
    assert_eq!(rendered.pools[0].set.pvc_name(7), "data-0-k-old-7");

    let set = rendered.pools[0].set.first_statefulset().body;
    for (pointer, value) in [
        ("/metadata/name", json!("k-old-6")),
        ("/metadata/annotations/quorate.dev~1replicas", json!("3")),
        ("/spec/replicas", json!(0)),
        ("/spec/serviceName", json!("k-kafka-brokers")),
        ("/spec/volumeClaimTemplates/0/metadata/name", json!("data-0")),
        ("/spec/volumeClaimTemplates/0/metadata/annotations/quorate.dev~1layout", json!("Strimzi")),
        ("/spec/template/metadata/labels/strimzi.io~1pool-name", json!("old")),
        ("/spec/template/metadata/annotations/strimzi.io~1kafka-version", json!(rendered.version.to_string())),
        ("/spec/template/spec/containers/0/ports/0/name", json!("tcp-ctrlplane")),
    ] {
        assert_eq!(set.pointer(pointer), Some(&value), "{pointer}");
    }
    let mounts = set["spec"]["template"]["spec"]["containers"][0]["volumeMounts"].as_array().unwrap();
    assert!(mounts.contains(&json!({"name": "data-0", "mountPath": "/var/lib/kafka/data-0"})), "{mounts:?}");
}

#[test]
fn no_data_goes_with_a_resource_that_may_be_given_back() {
    let deletes = |rendered: &Rendered| {
        [rendered.owner.deletes_all_data, rendered.pools[0].set.volumes[0].storage.goes_with_resource()]
    };
    let mut rendered = taken_over();
    assert_eq!(deletes(&rendered), [true, true]);
    rendered.retain_data();
    assert_eq!(deletes(&rendered), [false, false]);
}

#[test]
fn only_the_pools_that_read_a_change_restart_for_it() {
    const NONE: [bool; 2] = [false, false];
    const CONTROLLERS: [bool; 2] = [true, false];
    const BROKERS: [bool; 2] = [false, true];
    const BOTH: [bool; 2] = [true, true];
    let cases = [
        ("/pools/1/pod/labels", json!({"other": "label"}), NONE),
        ("/pools/1/pod/annotations", json!({"a": "b"}), NONE),
        ("/pools/1/replicas", json!(9), NONE),
        ("/pools/1/heap", json!("4096Mi"), NONE),
        ("/pools/1/resources/requests", json!({"cpu": "2000m", "memory": 8_589_934_592_u64}), NONE),
        ("/pools/1/pod/sidecars/0/resources", json!({"requests": {"cpu": "0.1"}, "limits": {}}), NONE),
        ("/pools/0/resources", json!({}), NONE),
        ("/pools/0/pod", json!({"env": [], "probes": {}, "securityContext": {}}), NONE),
        ("/listeners", json!([{"name": "other", "port": 9093}, {"name": "plain", "port": 9092}]), NONE),
        ("/commonLabels", json!({"a": "b"}), NONE),
        ("/canary", json!({}), NONE),
        ("/exporter", json!({"topics": "orders-.*"}), NONE),
        ("/logging", json!({"loggers": {"root": "debug"}}), NONE),
        ("/restarts", json!({"hold": true, "maxParallel": 2}), NONE),
        ("/version", json!("v4.3.1"), NONE),
        ("/config/num.io.threads", json!(16), NONE),
        ("/config/log.retention.hours", json!(1), NONE),
        ("/config/min.insync.replicas", json!(3), NONE),
        ("/config/queued.max.requests", json!("6e+02"), NONE),
        ("/config/auto.create.topics.enable", json!("FALSE"), NONE),
        ("/config/auto.create.topics.enable", json!(true), BROKERS),
        ("/config/auto.leader.rebalance.enable", json!(false), CONTROLLERS),
        ("/config/queued.max.requests", json!(601), BOTH),
        ("/config/example.plugin.option", json!("off"), BOTH),
        ("/listeners/0/port", json!(9094), BROKERS),
        ("/zoneAwareness", json!(null), BROKERS),
        ("/pools/1/heap", json!("3Gi"), BROKERS),
        ("/pools/1/pod/probes", json!({"readiness": {"periodSeconds": 6}}), BROKERS),
        ("/pools/1/pod/sidecars", json!([]), BROKERS),
        ("/pools/0/resources", json!({"requests": {"cpu": 1}}), CONTROLLERS),
        ("/image", json!("other:1"), BOTH),
        ("/plugins", json!([]), NONE),
        ("/plugins", json!([{"name": "a", "image": "a:1"}]), BOTH),
        ("/pools/1/jvmOptions", json!([]), NONE),
        ("/pools/1/jvmOptions", json!(["-XX:MaxGCPauseMillis=50"]), BROKERS),
        ("/tieredStorage", json!({"className": "a.Store"}), BOTH),
    ];
    let before = revisions(&rendered_by("q", EVERY_FIELD, "s", |_| {}));
    for (pointer, value, expected) in cases {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let after = revisions(&rendered_by("q", EVERY_FIELD, "s", |spec| {
            spec.pointer_mut(parent).unwrap()[key] = value.clone()
        }));
        assert_eq!([before[0] != after[0], before[1] != after[1]], expected, "{pointer} = {value}");
    }
    assert_ne!(revisions(&rendered_by("q", EVERY_FIELD, "another secret", |_| {}))[1], before[1]);
}

#[test]
fn metric_rules_restart_nodes_only_when_they_are_first_named() {
    let with = |metrics: Value| revisions(&rendered_by("q", MINIMAL, "", |spec| spec["metrics"] = metrics.clone()));
    let from = |name: &str| with(json!({"rulesFrom": {"name": name, "key": name}}));
    assert_ne!(from("one"), with(json!({})));
    assert_eq!(from("one"), from("other"));
}

/// Three plugins, one from each kind of source, and tiered storage from the first.
fn with_plugins(secret: &str, edit: impl Fn(&mut Value)) -> Rendered {
    rendered_by("q", EVERY_FIELD, secret, |spec| {
        spec["plugins"] = json!([
            {"name": "tiering", "image": "tiering:1", "path": "/$(jars)"},
            {"name": "quotas", "url": "https://host/quotas.tgz", "sha256": "ab".repeat(32)},
            {"name": "audit", "urlFrom": {"name": "urls", "key": "audit"}, "sha256": "cd".repeat(32)},
        ]);
        spec["tieredStorage"] = json!({"plugin": "tiering", "className": "a.Store", "config": {"chunk.size": 1}});
        spec["authorization"] = json!({});
        edit(spec);
    })
}

#[test]
fn only_brokers_restart_for_tiered_storage_and_nobody_for_a_spelling() {
    let before = revisions(&with_plugins("s", |_| {}));
    let restarts = |after: Rendered| Vec::from_iter(revisions(&after).iter().zip(&before).map(|(new, old)| new != old));
    for (pointer, value, expected) in [
        ("/plugins/0/image", json!("tiering:2"), [false, true]),
        ("/tieredStorage/config/chunk.size", json!(2), [false, true]),
        ("/tieredStorage/config/chunk.size", json!("1"), [false, false]),
        ("/tieredStorage/allowOrphanedData", json!(true), [false, false]),
        ("/plugins/1/sha256", json!("AB".repeat(32)), [false, false]),
        ("/plugins/1/sha256", json!("ef".repeat(32)), [true, true]),
        ("/plugins/1/url", json!("https://mirror/quotas.tgz"), [true, true]),
        ("/authorization/className", json!("a.Authorizer"), [true, true]),
    ] {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let after = with_plugins("s", |spec| spec.pointer_mut(parent).unwrap()[key] = value.clone());
        assert_eq!(restarts(after), expected, "{pointer} = {value}");
    }
    assert_eq!(restarts(with_plugins("another secret", |_| {})), [false, true]);
    assert_eq!(restarts(with_plugins("s", |spec| spec["plugins"].as_array_mut().unwrap().reverse())), [false, false]);
}

#[test]
fn each_plugin_reaches_the_pod_and_the_launcher_by_its_source() {
    let rendered = with_plugins("s", |_| {});
    let [controllers, brokers] = [0, 1].map(|index| &rendered.pools[index].set);
    assert_eq!(controllers.pod_spec().init_containers.map(|containers| containers.len()), Some(1));

    let pod = json!(brokers.pod_spec());
    let [installer, copier, users] = [0, 1, 2].map(|index| &pod["initContainers"][index]);
    assert_eq!(installer["args"], json!(["--plugin-installer"]));
    assert_eq!(copier["command"], json!(["/quorate/bin/plugin-installer", "copy", "tiering", "/$$(jars)"]));
    assert_eq!(copier["securityContext"], installer["securityContext"]);
    assert_eq!(users["name"], "fetch");
    let secret = pod["volumes"].as_array().unwrap().iter().find(|volume| volume["name"] == "quorate-plugin-audit");
    assert_eq!(secret.unwrap()["secret"]["items"], json!([{"key": "audit", "path": "url"}]));

    let expected = json!([
        {"name": "audit", "download": {"sha256": "cd".repeat(32)}},
        {"name": "quotas", "download": {"sha256": "ab".repeat(32), "url": "https://host/quotas.tgz"}},
        {"name": "tiering", "hasOwnClassLoader": true},
    ]);
    assert_eq!(json!(brokers.node_spec)["server"]["kafka"]["plugins"], expected);
}

#[test]
fn the_statefulset_of_the_smallest_spec() {
    let mut set = rendered_by("quorate:0.1.0", MINIMAL, "", |_| {}).pools[0].set.first_statefulset().body;
    set["metadata"]["annotations"].take();
    insta::assert_snapshot!(serde_saphyr::to_string(&set).unwrap());
}

#[test]
fn every_pod_field_reaches_the_template_and_no_secret_does() {
    let rendered = rendered_by("q", EVERY_FIELD, "s3cret", |_| {});
    let set = rendered.pools[1].set.first_statefulset().body;
    assert!(!set.to_string().contains("s3cret"));
    let expected = [
        ("/metadata/labels/team", json!("payments")),
        ("/spec/containers/0/env/0/name", json!("KAFKA_OPTS")),
        (
            "/spec/containers/0/readinessProbe",
            json!({"periodSeconds": 5, "timeoutSeconds": 5, "tcpSocket": {"port": 9091}}),
        ),
        ("/spec/containers/0/resources/limits/memory", json!("8Gi")),
        ("/spec/containers/0/volumeMounts/10/mountPath", json!("/plugins")),
        ("/spec/containers/1/name", json!("agent")),
        ("/spec/initContainers/1/name", json!("fetch")),
        ("/spec/volumes/8/name", json!("plugins")),
        ("/spec/nodeSelector/disk", json!("ssd")),
        ("/spec/tolerations/0/key", json!("kafka")),
        (
            "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchExpressions/0/key",
            json!("arch"),
        ),
        ("/spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/0/weight", json!(100)),
        ("/spec/topologySpreadConstraints/0/topologyKey", json!("row")),
        ("/spec/topologySpreadConstraints/1/topologyKey", json!("topology.kubernetes.io/zone")),
        ("/spec/priorityClassName", json!("high")),
        ("/spec/serviceAccountName", json!("kafka")),
        ("/spec/automountServiceAccountToken", json!(true)),
        ("/spec/imagePullSecrets/0/name", json!("registry")),
        ("/spec/securityContext/runAsUser", json!(2000)),
        ("/spec/securityContext/runAsNonRoot", json!(true)),
        ("/spec/terminationGracePeriodSeconds", json!(900)),
    ];
    for (pointer, value) in expected {
        assert_eq!(set["spec"]["template"].pointer(pointer), Some(&value), "{pointer}");
    }
    assert_eq!(set["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"], "fast");
}
