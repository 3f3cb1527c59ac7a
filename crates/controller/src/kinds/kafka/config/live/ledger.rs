//! Which dynamic settings Quorate has stored in Kafka, and for which node ids.
//!
//! Kafka keeps them by id in its metadata log, after the node, its pool and the resource itself have gone. So this record
//! is on the controllers' PVCs, which last exactly as long as that log.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use quorate_planner::{NodeId, Nodes};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::nodes::inventory::Inventory;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pvcs;
use crate::ports::kubernetes::Write;
use crate::state::DYNAMIC_CONFIG;

pub type Keys = BTreeSet<String>;

/// The overrides that one node id may have from Quorate.
#[derive(Serialize, Deserialize, Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default)]
pub struct NodeOverrides {
    /// Keys that were set to a value from a spec.
    pub set: Keys,
    /// Keys that left the spec and are set to Kafka's default, to hide the value in the file that the node started
    /// with. An override with any other value is someone else's.
    pub pinned: Keys,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger {
    pub nodes: BTreeMap<NodeId, NodeOverrides>,
    /// Keys that are set as cluster-wide defaults.
    pub cluster: Keys,
    /// Every live key that a spec has had. An id that the ledger does not know may have any of them, from a node that
    /// left before the ledger existed.
    ever: Keys,
}

/// Nodes with the same overrides share an entry, as annotations are limited in size.
#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
struct Stored {
    nodes: Vec<(Nodes, NodeOverrides)>,
    cluster: Keys,
    ever: Keys,
}

impl Ledger {
    /// The union of all the PVCs' copies. A stale copy is harmless: at worst, an override is removed a second time.
    pub fn read(inventory: &Inventory) -> Self {
        let copies = inventory.pvcs.values().filter_map(|pvc| pvc.annotations().get(DYNAMIC_CONFIG));
        Self::union(copies.map(String::as_str))
    }

    pub fn union<'a>(copies: impl Iterator<Item = &'a str>) -> Self {
        let mut ledger = Self::default();
        for stored in copies.filter_map(|copy| serde_json::from_str::<Stored>(copy).ok()) {
            for (id, overrides) in stored.nodes.iter().flat_map(|(ids, it)| ids.iter().map(move |id| (*id, it))) {
                let entry = ledger.nodes.entry(id).or_default();
                entry.set.extend(overrides.set.iter().cloned());
                entry.pinned.extend(overrides.pinned.iter().cloned());
            }
            ledger.cluster.extend(stored.cluster);
            ledger.ever.extend(stored.ever);
        }
        ledger
    }

    /// The keys to ask the nodes about.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        let of_nodes = self.nodes.values().flat_map(|overrides| overrides.set.union(&overrides.pinned));
        of_nodes.chain(&self.cluster).chain(&self.ever).cloned()
    }

    /// Every key that Quorate may have set for this id.
    pub fn keys_of(&self, id: NodeId) -> Keys {
        self.nodes.get(&id).map(|overrides| &overrides.set | &overrides.pinned).unwrap_or_default()
    }

    /// Adds the ids and the keys that are new to the ledger.
    pub fn admit(&mut self, ids: impl Iterator<Item = NodeId>, keys: impl Iterator<Item = String>) {
        for id in ids {
            self.nodes.entry(id).or_insert_with(|| NodeOverrides { set: self.ever.clone(), pinned: Keys::new() });
        }
        self.ever.extend(keys);
    }

    /// The annotation's value. `None` if the ledger has no keys.
    pub fn text(&self) -> Option<String> {
        let mut groups = BTreeMap::<&NodeOverrides, Nodes>::new();
        self.nodes.iter().for_each(|(id, overrides)| _ = groups.entry(overrides).or_default().insert(*id));
        let nodes = groups.into_iter().map(|(overrides, ids)| (ids, overrides.clone())).collect();
        let stored = Stored { nodes, cluster: self.cluster.clone(), ever: self.ever.clone() };
        self.keys().next().map(|_| json!(stored).to_string())
    }

    /// Writes the ledger to the controllers' PVCs. Then it removes the copy from any other PVC, where it would go
    /// stale.
    pub fn writes(&self, sets: &NodeSets<'_>, inventory: &Inventory) -> Vec<Write> {
        let voters = || sets.nodes.values().filter(|node| node.set.votes);
        // A new cluster can take a live change before any of its PVCs is marked as used.
        let has_marks = voters().any(|node| node.is_marked());
        let holders: Vec<&PersistentVolumeClaim> =
            voters().filter(|node| node.is_marked() || !has_marks).filter_map(|node| node.pvc()).collect();
        let others = inventory.pvcs.values().filter(|pvc| has_marks && !holders.contains(pvc));
        let text = self.text();
        let wanted = holders.iter().map(|pvc| (*pvc, text.clone())).chain(others.map(|pvc| (pvc, None)));
        wanted.filter_map(|(pvc, text)| pvcs::annotate(pvc, DYNAMIC_CONFIG, text)).collect()
    }
}
