//! The checks that a new revision stays on one node of a pool until it has lasted, and that `restarts.hold` is obeyed.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::keys;
use quorate_controller::ports::kubernetes::Kind;
use serde_json::Value;

use crate::excuses::Excuse;
use crate::machine::{HARMFUL_IMAGES, Machine};
use crate::store::{annotation, is_going, node_of, text, uid};
use crate::universe::{NodeId, Universe};
use crate::workloads::is_ready;

/// It is short, so that a storm of faults also meets the waves that follow it.
pub const PROBATION_TICKS: u32 = 5;

/// What is true of revisions, whatever the operator has recorded.
#[derive(Clone, Default)]
pub struct Revisions {
    /// By StatefulSet, once the cluster has been Ready with it: the revisions that have run for a whole probation, or
    /// on all of its pods.
    lasted: BTreeMap<String, BTreeSet<String>>,
    /// Those that the cluster was last Ready on, as long as a pod runs them.
    settled: BTreeSet<String>,
}

fn revision(pod: &Value) -> &str {
    annotation(pod, keys::REVISION).unwrap_or_default()
}

pub fn set_of(pod: &str) -> &str {
    pod.rsplit_once('-').map_or(pod, |(set, _)| set)
}

pub fn image(pod: &Value) -> &str {
    text(pod, "/spec/containers/0/image")
}

impl Universe {
    fn pods_of<'a>(&'a self, set: &'a str) -> impl Iterator<Item = (NodeId, &'a Value)> {
        let pods = self.store.all(Kind::Pod).filter(move |(name, pod)| set_of(name) == set && !is_going(pod));
        pods.map(|(name, pod)| (node_of(name), pod))
    }

    fn pod_of(&self, node: NodeId) -> Option<(&str, &Value)> {
        let name = &self.machines.get(&node)?.pod;
        Some((set_of(name), self.store.get(Kind::Pod, name)?))
    }

    /// A StatefulSet that is being deleted makes no more pods.
    pub fn template_of(&self, set: &str) -> Option<&str> {
        Some(revision(&self.store.get(Kind::StatefulSet, set).filter(|set| !is_going(set))?["spec"]["template"]))
    }

    /// The set's pods that have been restarted and do not exist yet get another revision than they were restarted for.
    pub fn excuse_late_template(&mut self, set: &str) {
        let is_missing =
            |id: &NodeId| self.is_in_set(set, &(*id).into()) && self.pods_of(set).all(|(other, _)| other != *id);
        for id in Vec::from_iter(self.ledger.restarted.keys().copied().filter(is_missing)) {
            self.ledger.restarted.remove(&id);
            self.ledger.excuse(Excuse::LateTemplate);
        }
    }

    pub fn note_lasting_revisions(&mut self) {
        let probation = if self.resource()["spec"]["restarts"]["probation"] == "0s" { 0 } else { PROBATION_TICKS };
        let mut revisions = std::mem::take(&mut self.ledger.revisions);
        revisions.settled.retain(|settled| self.store.all(Kind::Pod).any(|(_, pod)| revision(pod) == settled));
        for (set, lasted) in &mut revisions.lasted {
            let staying = || self.pods_of(set).filter(|(id, _)| self.is_wanted(*id));
            for (id, pod) in self.pods_of(set) {
                let has_lasted = self.machines.get(&id).is_some_and(|it| it.runs() && it.uptime >= probation);
                if has_lasted || staying().all(|(_, other)| revision(other) == revision(pod)) {
                    lasted.insert(revision(pod).to_owned());
                }
            }
        }
        self.ledger.revisions = revisions;
    }

    pub fn note_ready_revisions(&mut self) {
        let revisions = &mut self.ledger.revisions;
        for (name, pod) in self.store.all(Kind::Pod) {
            revisions.settled.insert(revision(pod).to_owned());
            revisions.lasted.entry(set_of(name).to_owned()).or_default().insert(revision(pod).to_owned());
        }
    }

    /// Whether it is unready on a revision that has never worked, which may be why there is no leader. The operator's own
    /// record can only narrow this.
    pub fn is_suspect(&self, node: NodeId) -> bool {
        let Some((set, pod)) = self.pod_of(node) else { return false };
        let proven =
            self.store.get(Kind::StatefulSet, set).and_then(|it| annotation(it, "quorate.dev/proven-revisions"));
        !is_ready(pod)
            && !self.ledger.revisions.settled.contains(revision(pod))
            && !proven.is_some_and(|proven| proven.contains(revision(pod)))
    }

    /// Whether the node is well, on a revision that needs no repair, and the reconcile has seen that.
    fn is_seen_well(&mut self, node: NodeId, began: u64) -> bool {
        let is_settled =
            |(_, pod): (&str, &Value)| is_ready(pod) && self.ledger.revisions.settled.contains(revision(pod));
        self.is_up(node)
            && self.pod_of(node).is_some_and(is_settled)
            && self.ledger.reads(began).answered.contains_key(&node)
    }

    /// Before a restart.
    pub fn check_spread(&mut self, node: NodeId, began: u64) {
        let is_well = self.is_seen_well(node, began);
        let Some((set, pod)) = self.pod_of(node).filter(|_| is_well) else { return };
        let Some((next, lasted)) = self.template_of(set).zip(self.ledger.revisions.lasted.get(set)) else { return };
        let is_scout = |(id, other): &(NodeId, &Value)| {
            revision(other) == next
                && self.is_in_set(set, &(*id).into())
                && self.machines.get(id).is_some_and(|machine| machine.created < began)
        };
        let scout = self.pods_of(set).find(is_scout).filter(|_| next != revision(pod) && !lasted.contains(next));
        if let Some((scout, _)) = scout {
            self.fail(format!("node {node} is given the revision of node {scout} before its probation is over"));
        }
    }

    /// Before a restart that is no drain.
    pub fn check_hold(&mut self, node: NodeId, began: u64) {
        let is_behind =
            self.brokers.partitions.iter().any(|it| it.replicas.contains(&node) && !it.in_sync.contains(&node));
        let asks =
            |pod: &Value| [keys::REPLACE, keys::REPLACE_VOLUMES].iter().any(|key| annotation(pod, key).is_some());
        let is_replaced = self.pod_of(node).is_some_and(|(_, pod)| asks(pod));
        let loses_disk = self.ledger.spared.contains_key(&node) || is_replaced && is_behind;
        if self.ledger.reads(began).is_held && !loses_disk && self.is_seen_well(node, began) {
            self.fail(format!("node {node} is restarted under a hold"));
        }
    }

    /// After a reconcile whose writes all landed. Only while a scout's pod is being replaced may a template hold a revision
    /// that has not lasted, whether it is harmful, held or merely new.
    pub fn check_templates(&mut self, began: u64) {
        let wave = self.resource()["status"]["roll"]["wave"].as_array().cloned().unwrap_or_default();
        let awaits_scout = |set: &str| {
            wave.iter().any(|member| {
                let name = format!("{set}-{}", member["id"]);
                let is_old = |pod: &Value| is_going(pod) || member["podUid"] == uid(pod);
                // The reconcile may have created the pod itself. As for one of Kubernetes', the next ends the trial.
                let is_unseen = self.machines.values().any(|it| it.pod == name && it.created > began);
                (self.store.get(Kind::Pod, &name).is_none_or(is_old) || is_unseen) && self.is_in_set(set, &member["id"])
            })
        };
        let is_exposed = |(set, lasted): &(&String, &BTreeSet<String>)| {
            self.template_of(set).is_some_and(|template| !lasted.contains(template)) && !awaits_scout(set)
        };
        if let Some((set, _)) = self.ledger.revisions.lasted.iter().find(is_exposed) {
            self.fail(format!("the template of {set} would give any new pod a revision that has not lasted"));
        }
    }

    pub fn is_in_set(&self, set: &str, id: &Value) -> bool {
        let ids = self.store.get(Kind::StatefulSet, set).map(|set| crate::workloads::ids(&set["spec"]));
        ids.zip(id.as_i64().and_then(|id| NodeId::try_from(id).ok())).is_some_and(|(ids, id)| ids.contains(&id))
    }

    /// Once Kubernetes has made the machine's pod.
    pub fn count_harmful_pods(&mut self, machine: &Machine) {
        let (set, id) = (set_of(&machine.pod), node_of(&machine.pod));
        let harmful = Vec::from_iter(self.pods_of(set).filter(|(_, pod)| HARMFUL_IMAGES.contains(&image(pod))));
        if harmful.len() == 2
            && harmful.iter().any(|(other, _)| *other == id)
            && self.ledger.revisions.lasted.contains_key(set)
        {
            self.ledger.excuse(Excuse::SecondPodOnHarmfulImage);
        }
    }
}
