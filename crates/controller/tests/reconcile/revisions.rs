//! Running pods carry these hashes. If one changes, upgrading Quorate restarts them: fix the code, never the fixture.

use std::collections::{BTreeMap, BTreeSet};

use quorate_controller::ports::kubernetes::Kind;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rig::Rig;

#[derive(Deserialize)]
struct Pins {
    /// The smallest spec of each kind.
    bases: BTreeMap<String, Value>,
    /// Secrets that the cases refer to.
    objects: Vec<Value>,
    cases: BTreeMap<String, Case>,
}

#[derive(Deserialize)]
struct Case {
    kind: String,
    /// Merged into the base.
    #[serde(default)]
    spec: Value,
    /// Merged into each of a Kafka cluster's pools.
    #[serde(default)]
    pools: Value,
    /// The spec of an `OperandOverride`.
    #[serde(default, rename = "override")]
    operand_override: Value,
    /// Of each StatefulSet, in the order of their names.
    revisions: String,
}

fn pins() -> Pins {
    serde_saphyr::from_str(include_str!("../fixtures/released/revisions.yaml")).unwrap()
}

fn resource(kind: &str, spec: &Value) -> Value {
    json!({"apiVersion": "quorate.dev/v1", "kind": kind, "metadata": {"name": "a", "generation": 1}, "spec": spec})
}

fn merge(into: &mut Value, patch: &Value) {
    if !patch.is_null() {
        json_patch::merge(into, patch);
    }
}

/// The annotations of each StatefulSet's pod template.
fn templates(pins: &Pins, case: &Case) -> Vec<Value> {
    let mut spec = pins.bases[&case.kind].clone();
    merge(&mut spec, &case.spec);
    for pool in spec.get_mut("pools").and_then(Value::as_array_mut).into_iter().flatten() {
        merge(pool, &case.pools);
    }
    let overrides = (!case.operand_override.is_null()).then(|| resource("OperandOverride", &case.operand_override));
    let rig = Rig::new(pins.objects.iter().cloned().chain(overrides).chain([resource(&case.kind, &spec)]));
    rig.reconcile();
    let sets = rig.all(Kind::StatefulSet);
    let resources = Kind::CLUSTERS.iter().flat_map(|(kind, _)| rig.all(*kind));
    let statuses = Vec::from_iter(resources.map(|resource| resource["status"].clone()));
    assert!(!sets.is_empty(), "{spec} is refused: {statuses:?}");
    sets.iter().map(|set| set["spec"]["template"]["metadata"]["annotations"].clone()).collect()
}

#[test]
fn the_released_revisions_of_every_kind_and_field_are_pinned() {
    let (pins, mut changed, mut parts) = (pins(), Vec::new(), BTreeSet::new());
    for (name, case) in &pins.cases {
        let templates = templates(&pins, case);
        let annotation = |key: &'static str| templates.iter().map(move |template| template[key].as_str().unwrap());
        let revisions = Vec::from_iter(annotation("quorate.dev/revision")).join(" ");
        if revisions != case.revisions {
            changed.push(format!("{name}: {revisions}"));
        }
        for by_part in annotation("quorate.dev/revision-parts") {
            let names = serde_json::from_str::<BTreeMap<String, String>>(by_part).unwrap().into_keys();
            parts.extend(names.map(|name| name.split(' ').next().unwrap().to_owned()));
        }
    }
    assert!(changed.is_empty(), "these would restart on an upgrade:\n{}", changed.join("\n"));

    // Every part that the release can put in a revision.
    let released = "authorization clientTls command config configFrom health.port health.scheme heap image \
        install-launcher listeners metrics pod.affinity pod.automountServiceAccountToken pod.env pod.imagePullSecrets \
        pod.initContainers pod.nodeSelector pod.priorityClassName pod.probes pod.securityContext \
        pod.serviceAccountName pod.sidecars pod.terminationGracePeriodSeconds pod.tolerations \
        pod.topologySpreadConstraints pod.volumeMounts pod.volumes resources version zoneAwareness zookeeper";
    let unpinned = Vec::from_iter(released.split(' ').filter(|part| !parts.contains(*part)));
    assert_eq!(unpinned, [""; 0]);
}
