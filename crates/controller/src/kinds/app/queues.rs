//! Whether a NiFi node's volume may hold queued data. No other node has a copy of it.
//!
//! NiFi lets a user delete a node that is only disconnected, with its queues intact. So a node that it does not list is
//! empty only if it was seen offloaded, and its PVC records that.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_api::keys;
use quorate_planner::NodeId;

use crate::kinds::app::profile::{Connection, View};
use crate::kinds::app::snapshot::AppSnapshot;
use crate::nodes::node::Node;
use crate::nodes::pvcs;
use crate::ports::kubernetes::Write;
use crate::state::OFFLOADED;

struct Queues<'a> {
    /// `None` if NiFi does not list the node.
    connection: Option<Connection>,
    pvc: Option<&'a PersistentVolumeClaim>,
    process: Option<String>,
}

/// What each node holds, for a blocker. Empty for the other systems.
pub fn held(snapshot: &AppSnapshot<'_>, view: &View) -> BTreeMap<NodeId, String> {
    of_each_node(snapshot, view).into_iter().filter_map(|(id, queues)| Some((id, queues.held()?))).collect()
}

/// Keeps the PVCs' annotations true.
pub fn writes(snapshot: &AppSnapshot<'_>, view: &View) -> Vec<Write> {
    of_each_node(snapshot, view).values().flat_map(Queues::writes).collect()
}

fn of_each_node<'a>(snapshot: &AppSnapshot<'a>, view: &View) -> BTreeMap<NodeId, Queues<'a>> {
    let Some(connections) = &view.connections else { return BTreeMap::new() };
    let queues = |node: &Node<'a>| Queues {
        connection: connections.get(&node.id).copied(),
        pvc: node.pvc(),
        process: node.process(),
    };
    snapshot.sets.nodes.values().map(|node| (node.id, queues(node))).collect()
}

impl Queues<'_> {
    fn may_hold_data(&self) -> bool {
        let annotation = |key: &str| self.pvc.and_then(|pvc| pvc.annotations().get(key));
        match self.connection {
            // An empty queue proves nothing while the node can still take data in.
            Some(Connection::Connected) => true,
            Some(Connection::Offloaded) => false,
            _ if annotation(keys::DISCARD_DATA).is_some_and(|value| value == "true") => false,
            Some(Connection::Other) => true,
            None => {
                // A later process may have joined again and taken data in, while the operator was away.
                let is_offloaded = self.process.is_some() && annotation(OFFLOADED) == self.process.as_ref();
                self.pvc.is_some_and(pvcs::is_bound) && !is_offloaded
            }
        }
    }

    fn held(&self) -> Option<String> {
        let way_out = self.pvc.filter(|_| self.connection != Some(Connection::Connected)).map(|pvc| {
            let annotation = format!("{} with {}=true", pvc.name_any(), keys::DISCARD_DATA);
            format!(" (to give them up, annotate the PVC {annotation})")
        });
        self.may_hold_data().then(|| format!("queues that were not seen offloaded{}", way_out.unwrap_or_default()))
    }

    fn writes(&self) -> Vec<Write> {
        let (Some(connection), Some(pvc)) = (self.connection, self.pvc) else { return Vec::new() };
        let mark = pvcs::annotate(pvc, OFFLOADED, self.process.clone().filter(|_| connection == Connection::Offloaded));
        // The user gave up what the node held then, not what it takes in from now on.
        let withdrawal = pvcs::annotate(pvc, keys::DISCARD_DATA, None).filter(|_| connection == Connection::Connected);
        mark.into_iter().chain(withdrawal).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::ports::kubernetes::Verb;

    fn pvc(annotations: Value) -> PersistentVolumeClaim {
        let metadata = json!({"name": "data-a-2", "annotations": annotations});
        serde_json::from_value(json!({"metadata": metadata, "spec": {"volumeName": "pv"}})).unwrap()
    }

    #[test]
    fn a_volume_is_empty_only_if_it_was_seen_offloaded_or_is_given_up() {
        let (plain, marked) = (pvc(json!({})), pvc(json!({OFFLOADED: "uid/0"})));
        let (given_up, kept) = (pvc(json!({keys::DISCARD_DATA: "true"})), pvc(json!({keys::DISCARD_DATA: "no"})));
        let unbound = PersistentVolumeClaim::default();
        for (case, connection, pvc, process, expected) in [
            ("connected", Some(Connection::Connected), &marked, Some("uid/0"), true),
            ("connected, and given up", Some(Connection::Connected), &given_up, Some("uid/0"), true),
            ("disconnected", Some(Connection::Other), &marked, Some("uid/0"), true),
            ("disconnected, and given up", Some(Connection::Other), &given_up, None, false),
            ("offloaded", Some(Connection::Offloaded), &plain, Some("uid/0"), false),
            ("deleted, with no mark", None, &plain, Some("uid/0"), true),
            ("deleted and down, with no mark", None, &plain, None, true),
            ("deleted after it was offloaded", None, &marked, Some("uid/0"), false),
            ("restarted since it was offloaded", None, &marked, Some("uid/1"), true),
            ("deleted, and given up", None, &given_up, None, false),
            ("deleted, with another value than true", None, &kept, None, true),
            ("never had a volume", None, &unbound, None, false),
        ] {
            let queues = Queues { connection, pvc: Some(pvc), process: process.map(str::to_owned) };
            assert_eq!(queues.held().is_some(), expected, "{case}");
        }
        let held = Queues { connection: None, pvc: Some(&plain), process: None }.held().unwrap();
        assert!(held.contains("the PVC data-a-2 with quorate.dev/discard-data=true"), "{held}");
    }

    #[test]
    fn the_mark_follows_what_nifi_lists_and_outlasts_the_nodes_entry() {
        let (plain, both) = (pvc(json!({})), pvc(json!({OFFLOADED: "uid/0", keys::DISCARD_DATA: "true"})));
        for (connection, pvc, expected) in [
            (Some(Connection::Offloaded), &plain, json!([{OFFLOADED: "uid/0"}])),
            (Some(Connection::Offloaded), &both, json!([])),
            (None, &both, json!([])),
            (Some(Connection::Other), &both, json!([{OFFLOADED: null}])),
            (Some(Connection::Connected), &both, json!([{OFFLOADED: null}, {keys::DISCARD_DATA: null}])),
            (Some(Connection::Connected), &plain, json!([])),
        ] {
            let writes = Queues { connection, pvc: Some(pvc), process: Some("uid/0".into()) }.writes();
            let patches = writes.iter().map(|write| match &write.verb {
                Verb::Patch(patch) => patch["metadata"]["annotations"].clone(),
                _ => Value::Null,
            });
            assert_eq!(Value::from_iter(patches), expected, "{connection:?}");
        }
    }
}
