use serde_json::{Value, json};

use crate::{command, edited, fixture, fixtures, import, run};

#[test]
fn every_way_to_keep_a_file_gives_the_same_resources() {
    let text = fixture("pools");
    let documents: Vec<Value> = serde_saphyr::from_str_multiple(&text).unwrap();
    let in_a_row: String = documents.iter().map(|document| format!("{document:#}\n")).collect();
    let between_dashes: String = documents.iter().map(|document| format!("{document}\n---\n")).collect();
    let merged = [
        ("- {id: 0, type", "- &disk {id: 0, type"),
        (
            "{id: 1, type: persistent-claim, size: 200Gi, class: fast}",
            "{<<: *disk, id: 1, size: 200Gi, deleteClaim: no}",
        ),
    ];
    let expected = import(&text).resources();
    assert_eq!(expected.len(), 4);
    for (form, bytes) in [
        ("CRLF", text.replace('\n', "\r\n").into_bytes()),
        ("a BOM", format!("\u{feff}{in_a_row}").into_bytes()),
        ("UTF-16", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("empty documents", format!("---\n---\n{}---\n", text.replace("---", "---\n# Nothing.\n---")).into_bytes()),
        ("JSON in a row", in_a_row.into_bytes()),
        ("JSON as YAML", between_dashes.into_bytes()),
        ("a List", json!({"apiVersion": "v1", "kind": "List", "items": documents}).to_string().into_bytes()),
        ("whole floats", edited("pools", &[("maxSkew: 1", "maxSkew: 1.0"), ("86400000", "8.64e+07")]).into_bytes()),
        ("a LIST", json!({"apiVersion": "v1", "kind": "LIST", "items": documents}).to_string().into_bytes()),
        ("merge keys", edited("pools", &merged).into_bytes()),
    ] {
        let run = import(bytes);
        assert_eq!(run.resources(), expected, "{form}: {}", run.stderr);
    }
}

#[test]
fn the_items_of_a_typed_list_have_its_kind() {
    let topic = json!({"metadata": {"name": "a", "labels": {"strimzi.io/cluster": "b"}}});
    let run =
        import(json!({"apiVersion": "kafka.strimzi.io/v1", "kind": "KafkaTopicList", "items": [topic]}).to_string());
    assert_eq!(run.spec("a"), Some(json!({"cluster": {"name": "b"}})));
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl() {
    let pod = &import(fixture("pravega")).spec("search").unwrap()["pod"];
    assert_eq!(pod["volumes"][0]["secret"]["defaultMode"], 0o440);
    assert_eq!(pod["volumeMounts"][0]["readOnly"], true);
}

#[test]
fn a_directory_gives_its_manifests_and_files_add_up() {
    let directory = tempfile::tempdir().unwrap();
    for (index, document) in fixture("pools").split("---").enumerate() {
        std::fs::write(directory.path().join(format!("{index}.{}", ["yaml", "YML"][index % 2])), document).unwrap();
    }
    std::fs::write(directory.path().join("README.md"), "Not: a: manifest").unwrap();
    let both = run(command().arg("-f").arg(directory.path()).arg("--filename").arg(fixtures().join("pravega.yaml")));
    assert_eq!(both.resources(), ["pools", "pravega"].map(|name| import(fixture(name)).resources()).concat());
    run(command().args(["-f", "absent.yaml"])).fails_with("absent.yaml cannot be read");
}

#[test]
fn an_error_gives_the_place_and_the_fix_and_never_the_text() {
    for (content, place, fix) in [
        (&b"kind: Secret\ndata:\n  a: hunter2: b\n"[..], "line 3", "not YAML"),
        (b"kind: Secret\nhunter2: 1\nhunter2: 2\n", "line 3", "given twice"),
        (b"kind: Secret\na: *hunter2\n", "line 2", "no anchor"),
        (b"kind: Secret\n\na: hunter2\xe9\n", "line 3", "not UTF-8"),
        (b"{\"kind\": \"Secret\",\n\"a\": \"hunter2\" \"b\"}", "line 2", "not JSON"),
        (b"---\n---\nword: hunter2\n", "line 3", "needs apiVersion and kind"),
        (b"{\"apiVersion\": \"v1\", \"kind\": \"Secret\"}\n\n\"hunter2\"", "line 3", "needs apiVersion and kind"),
        (b"{apiVersion: v1, kind: List, items: [hunter2]}", "line 1, item 1", "needs apiVersion and kind"),
        (b"{apiVersion: v1, kind: Secret, metadata: {namespace: 7}}", "line 1", "metadata.namespace is not text"),
    ] {
        let run = import(content);
        run.fails_with(&format!("standard input, {place}"));
        run.fails_with(fix);
    }
    import("# Nothing.\n").fails_with("has no resource");
}

#[test]
fn input_past_a_limit_is_refused() {
    import(vec![b' '; (32 << 20) + 1]).fails_with("larger than 32 MiB");
    import(format!("a: {}{}", "[".repeat(70), "]".repeat(70))).fails_with("64 levels");
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n},").repeat(10));
    import(format!("a0: &a0 x\n{}", String::from_iter((0..12).map(level)))).fails_with("aliases repeat too much");
    import(format!("a: &a {}\nb: [{}]", "x".repeat(1 << 18), "*a,".repeat(40_000)))
        .fails_with("aliases repeat too much");
}

#[test]
fn json_has_the_limits_of_yaml() {
    let list = |items: String| format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{items}0]}}"#);
    import(list("0,".repeat(4_000_000))).fails_with("more than 4000000 values");
    import(list("0,".repeat(100_000))).fails_with("more than 100000 items");
    // What is in a string is no value.
    let text = format!(r#"\"{}"#, ",".repeat(4_000_001));
    import(format!(r#"{{"apiVersion": "v1", "kind": "Secret", "a": "{text}"}}"#)).fails_with("nothing to import");
}

#[test]
fn more_entries_than_quorate_takes_are_refused_at_once() {
    let keys = Value::Object((0..20_000).map(|n| (format!("my.plugin.setting.{n}"), json!("x"))).collect());
    let rules = vec![json!({"resource": {"type": "cluster"}, "operations": ["Describe"]}); 501];
    let (strimzi, pravega) = ("kafka.strimzi.io/v1", "zookeeper.pravega.io/v1beta1");
    for (version, kind, spec, refusal) in [
        (
            strimzi,
            "Kafka",
            json!({"kafka": {"config": keys}}),
            "kafka.config: has 20000 entries, and the limit is 1000",
        ),
        (strimzi, "Kafka", json!({"kafka": {"listeners": vec![0; 21]}}), "listeners: has 21 entries"),
        (strimzi, "KafkaTopic", json!({"config": keys}), "spec.config: has 20000 entries"),
        (strimzi, "KafkaUser", json!({"authorization": {"acls": rules}}), "acls: has 501 entries"),
        (pravega, "ZookeeperCluster", json!({"config": {"additionalConfig": keys}}), "additionalConfig: has 20000"),
    ] {
        let metadata = json!({"name": "a", "labels": {"strimzi.io/cluster": "a"}});
        let run = import(json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}).to_string());
        assert!(run.stderr.contains(refusal) && run.stderr.lines().count() < 20, "{kind}: {}", run.stderr);
        assert_eq!(run.spec("a"), None);
    }
}
