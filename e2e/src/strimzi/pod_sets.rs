//! Stands in for the controller of `StrimziPodSet`s, which works whether or not the `Kafka` is paused.

use anyhow::Result;
use serde_json::{Value, json};

use super::NAME;
use super::objects::{Kind, Objects, annotation, has_condition, is_going, items, name};
use super::workloads::REVISION;

pub(super) fn reconcile(objects: &Objects) -> Result<()> {
    // The pods are read first. A pod that was orphaned by then is not claimed for a set that has gone since.
    let pods = objects.list(Kind::POD, "strimzi.io/kind")?;
    let sets = objects.list(Kind::POD_SET, "")?;
    if sets.is_empty() || objects.find(Kind::KAFKA, NAME)?.is_none() {
        return Ok(());
    }
    let outcomes = Vec::from_iter(sets.iter().filter(|set| !is_going(set)).map(|set| keep(objects, set, &pods)));
    outcomes.into_iter().collect()
}

/// As in Strimzi, the first write that fails ends the set's turn. Kubernetes refuses a second controller for a pod, so
/// nothing is done beyond the first pod that a StatefulSet has.
fn keep(objects: &Objects, set: &Value, pods: &[Value]) -> Result<()> {
    let (listed, owners) = (items(&set["spec"]["pods"]), Kind::POD_SET.owners(set));
    let (mut ready, mut current) = (0, 0);
    for wanted in listed {
        let Some(pod) = pods.iter().find(|pod| name(pod) == name(wanted)) else {
            let mut pod = wanted.clone();
            pod["metadata"]["ownerReferences"] = owners.clone();
            objects.create(Kind::POD, pod)?;
            continue;
        };
        claim(objects, pod, &owners[0])?;
        ready += usize::from(has_condition(pod, "Ready"));
        current += usize::from(annotation(pod, REVISION) == annotation(wanted, REVISION));
    }
    for pod in pods.iter().filter(|pod| is_selected(set, pod) && !is_going(pod)) {
        if listed.iter().all(|wanted| name(wanted) != name(pod)) {
            objects.delete(Kind::POD, pod)?;
        }
    }
    let status = json!({
        "observedGeneration": set["metadata"]["generation"],
        "pods": listed.len(),
        "readyPods": ready,
        "currentPods": current,
    });
    objects.set_status(Kind::POD_SET, set, status)
}

fn claim(objects: &Objects, pod: &Value, owner: &Value) -> Result<()> {
    let mut owners = items(&pod["metadata"]["ownerReferences"]).to_vec();
    if owners.iter().all(|other| other["uid"] != owner["uid"]) {
        owners.retain(|other| other["kind"] != owner["kind"]);
        owners.push(owner.clone());
        let mut pod = pod.clone();
        pod["metadata"]["ownerReferences"] = Value::Array(owners);
        objects.replace(Kind::POD, pod)?;
    }
    Ok(())
}

fn is_selected(set: &Value, pod: &Value) -> bool {
    let mut wanted = set["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
    wanted.all(|(key, value)| pod["metadata"]["labels"][key.as_str()] == *value)
}
