//! Property tests: a valid spec with a few values corrupted must either render, or be refused with the name of a field.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use quorate_api::Problem;
use quorate_node_spec::{NodeSpec, file};
use serde_json::{Value, json};

use crate::engine::spec::SpecOrigin;
use crate::kinds::kafka::desired::{KafkaIntent, Rendered};
use crate::kinds::kafka::render::{Secrets, render};
use crate::kinds::single_pool::{HasOnePool, PoolDesign};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::options::exposed_labels::ExposedLabels;
use crate::ports::kubernetes::{Kind, decode_resource};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, format!("{at}/{}", key.replace('/', "~1")), found);
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        pointers(inner, format!("{at}/{index}"), found);
    }
    found.push(at);
}

/// Corrupts one to three values in one of the documents. Most keep their type, so that the document still decodes.
pub fn spoilt(documents: Vec<Value>) -> impl Strategy<Value = Value> {
    let text = r"-?[0-9]{1,22}(Gi|Ei|m|h|e99)?|(\{id\}|\$\(|[-./:, \n]|a-[0-9]|(?s:.)){0,6}|é{300}";
    let number = prop::sample::select(vec![i64::MIN, i32::MIN.into(), -1, 0, 1, 2, 65_536, i32::MAX.into(), i64::MAX]);
    let edits = prop::collection::vec((any::<Index>(), text, number, 0..8), 1..4);
    (prop::sample::select(documents), edits).prop_map(|(mut document, edits)| {
        let mut places = Vec::new();
        pointers(&document, String::new(), &mut places);
        for (place, text, number, change) in edits {
            let Some(value) = document.pointer_mut(place.get::<String>(&places)) else { continue };
            match (change, value) {
                (0, value) => *value = Value::Null,
                (1, Value::Array(items)) => items.clear(),
                (_, Value::Array(items)) => items.extend(items.clone()),
                (1, Value::Object(entries)) => entries.clear(),
                (_, Value::Object(entries)) => _ = entries.insert(text.clone(), json!(text)),
                (_, Value::Bool(flag)) => *flag = !*flag,
                (_, value @ Value::Number(_)) | (1, value) => *value = json!(number),
                (_, value) => *value = json!(text),
            }
        }
        document
    })
}

fn spec_of(manifest: &str) -> Value {
    serde_saphyr::from_str::<Value>(manifest).unwrap()["spec"].take()
}

/// The API server enforces the CRD's range for `replicas`, so the operator never sees another value.
fn has_possible_size(set: &Value) -> bool {
    set["replicas"].as_i64().is_none_or(|replicas| (1..=1000).contains(&replicas))
}

fn name_their_fields(problems: &[Problem]) -> bool {
    problems.iter().all(|problem| problem.field.starts_with("spec") && !problem.message.is_empty())
}

/// For a kind with one pool.
pub fn any_spec_renders_or_is_refused<S: HasOnePool>(
    kind: Kind,
    design: fn(&Owner, &S, &mut Vec<Problem>) -> PoolDesign,
    manifests: &[&str],
) {
    let specs = spoilt(manifests.iter().copied().map(spec_of).collect()).prop_filter("its size", has_possible_size);
    proptest!(seeded(), |(spec in specs)| {
        let Ok(spec) = decode_resource::<S>(&spec) else { return Ok(()) };
        let mut problems = Vec::new();
        let design = design(&Owner::new(kind, "ns", "a", "uid"), &spec, &mut problems);
        problems.extend(design.problems(spec.pool()));
        prop_assert!(name_their_fields(&problems), "{problems:?}");
        prop_assert_eq!(serde_json::from_value::<quorate_node_spec::Server>(json!(design.launch))?, design.launch);
    });
}

fn render_kafka(spec: &Value) -> Result<Rendered, Vec<Problem>> {
    let intent: KafkaIntent = decode_resource(&json!({"spec": spec})).map_err(|problem| vec![problem])?;
    let options = Options { exposed_node_labels: ExposedLabels::new(&[".*".into()]).unwrap(), ..Default::default() };
    let secrets = Secrets { values: &Default::default(), salt: "" };
    render(SpecOrigin::Requested, &Owner::new(Kind::KafkaCluster, "ns", "k", "uid"), &intent, &secrets, &options)
}

const LISTENERS: &str = include_str!("../../../../docs/examples/kafka-listeners.yaml");

#[test]
fn any_kafka_spec_is_refused_by_field_or_reaches_the_launcher_intact() {
    let manifests = [
        include_str!("../../tests/fixtures/every-field.yaml"),
        include_str!("../../../../docs/examples/kafka-companions.yaml"),
        LISTENERS,
    ];
    let specs = spoilt(manifests.map(spec_of).into())
        .prop_filter("its size", |spec| spec["pools"].as_array().into_iter().flatten().all(has_possible_size));
    proptest!(seeded(), |(spec in specs)| match render_kafka(&spec) {
        Err(problems) => prop_assert!(!problems.is_empty() && name_their_fields(&problems), "{problems:?}"),
        Ok(rendered) => for set in rendered.pools.iter().map(|pool| &pool.set) {
            prop_assert_eq!(&set.first_statefulset().body["spec"]["replicas"], set.ids.len());
            let file = set.fixed_config()[0].body["data"][file::NODE].clone();
            prop_assert_eq!(&serde_json::from_str::<NodeSpec>(file.as_str().unwrap())?, &set.node_spec);
        },
    });
}

#[test]
fn too_many_services_are_refused_before_any_is_rendered() {
    let with = |brokers: i32| {
        let mut spec = spec_of(LISTENERS);
        let exposed = |n: i32| json!({"name": format!("l{n}"), "port": 9100 + n, "expose": {"type": "ClusterIP"}});
        (spec["pools"][0]["replicas"], spec["listeners"]) = (json!(brokers), (0..10).map(exposed).collect());
        render_kafka(&spec).err().map(|problems| problems[0].to_string())
    };
    assert_eq!(with(999), None);
    assert_eq!(with(1000).unwrap(), "spec.listeners: would need 10010 Services, and the limit is 10000: expose fewer");
}
