//! A pool's volumes.

use quorate_api::quantity;
use serde_json::{Value, json};

use super::Purpose;
use super::fields::Severity::{Error, IfNew, Note};
use super::fields::{Fields, compact};

/// The first, and the most that `storage.volumes` takes.
const MOST_VOLUMES: usize = 33;

struct Volume {
    id: i64,
    has_metadata_log: bool,
    size: Option<String>,
    class: Option<String>,
    goes_with_node: bool,
}

pub fn convert(mut storage: Fields, is_broker: bool, purpose: Purpose) -> Value {
    let is_takeover = purpose == Purpose::Takeover;
    let listed = storage.at_most("volumes", MOST_VOLUMES).children("volumes");
    let mut volumes: Vec<Volume> = listed.into_iter().zip(0..).map(|(mut it, index)| volume(&mut it, index)).collect();
    let is_jbod = !volumes.is_empty();
    if !is_jbod {
        volumes.push(volume(&mut storage, 0));
    }
    storage.discard_if("type", "jbod");
    // Quorate keeps the metadata log on the first volume, and Strimzi on the marked one or else that with the lowest id.
    volumes.sort_by_key(|volume| (!volume.has_metadata_log, volume.id));
    if !is_broker && !is_takeover && volumes.len() > 1 {
        storage.say(Note, "volumes", "only that of the metadata log is carried over, as a controller uses no other");
        volumes.truncate(1);
    }
    let goes_with_node = !is_takeover && volumes.iter().all(|volume| volume.goes_with_node);
    let loses_policy = !goes_with_node && volumes.iter().any(|volume| volume.goes_with_node);
    if loses_policy && is_takeover {
        let message = "every PVC is now retained. After --finish you can set storage.whenDeleted and whenScaled";
        storage.say(Note, "deleteClaim", message);
    } else if loses_policy {
        storage.say(Note, "volumes", "differ in deleteClaim, and a pool has one policy: every PVC is now retained");
    }
    let [first, others @ ..] = volumes.as_slice() else { return Value::Null };
    let further = |it: &Volume| compact(json!({"name": format!("data-{}", it.id), "size": it.size, "class": it.class}));
    let policy = goes_with_node.then_some("Delete");
    compact(json!({
        "name": (is_takeover && is_jbod).then(|| format!("data-{}", first.id)),
        "size": first.size,
        "class": first.class,
        "volumes": Vec::from_iter(others.iter().map(further)),
        "whenDeleted": policy,
        "whenScaled": policy,
    }))
}

fn volume(volume: &mut Fields, index: i64) -> Volume {
    let is_persistent = volume.require("type").choice("type", &[("persistent-claim", true), ("ephemeral", false)]);
    let (size, goes_with_node) = match is_persistent {
        Some(true) => (volume.require("size").text("size"), volume.flag("deleteClaim") == Some(true)),
        Some(false) => {
            volume.say(IfNew, "type", "Quorate has no ephemeral storage, so it becomes a PVC that goes with the node");
            // Strimzi's schema takes a PVC's fields here too, and ignores them.
            volume.discard(&["deleteClaim"]);
            (volume.text("sizeLimit").or(volume.text("size")).or(Some("10Gi".into())), true)
        }
        None => (None, false),
    };
    if size.as_deref().is_some_and(|size| quantity::millis(size).is_none()) {
        volume.say(Error, "size", "write it like 100Gi");
    }
    Volume {
        id: volume.number("id").unwrap_or(index),
        has_metadata_log: volume.choice("kraftMetadata", &[("shared", ())]).is_some(),
        size,
        class: volume.text("class"),
        goes_with_node,
    }
}
