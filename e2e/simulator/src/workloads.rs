//! Kubernetes' own controllers: StatefulSets, PVCs, PDBs and evictions.

use quorate_api::keys;
use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::ledger::Blame;
use crate::machine::{Disk, Machine};
use crate::store::{LONG_AGO, is_going, node_of, text, uid};
use crate::universe::{NodeId, Universe};

pub fn zone_of(node: NodeId) -> String {
    format!("zone-{}", node % 3)
}

pub fn ids(spec: &Value) -> std::ops::Range<NodeId> {
    let number = |value: &Value| value.as_i64().and_then(|number| NodeId::try_from(number).ok()).unwrap_or_default();
    let first = number(&spec["ordinals"]["start"]);
    first..first + number(&spec["replicas"])
}

pub fn is_labelled(pod: &Value) -> bool {
    pod["metadata"]["labels"][keys::EVICTABLE] == "true"
}

fn covers(pdb: &Value, pod: &Value) -> bool {
    (text(pdb, "/spec/selector/matchExpressions/0/operator") == "In") == is_labelled(pod)
}

pub fn is_ready(pod: &Value) -> bool {
    text(pod, "/status/conditions/1/status") == "True" && !is_going(pod)
}

impl Universe {
    pub fn step_sets(&mut self) {
        for name in self.store.names(Kind::StatefulSet) {
            let Some(set) = self.store.get(Kind::StatefulSet, &name) else { continue };
            if is_going(set) {
                self.store.remove(Kind::StatefulSet, &name);
                self.seen_sets.remove(&name);
            } else if set["status"]["observedGeneration"] != set["metadata"]["generation"] && self.dice.u8(..8) > 0 {
                self.seen_sets.insert(name.clone(), set["spec"].clone());
                self.store.set_status(
                    Kind::StatefulSet,
                    &name,
                    json!({"observedGeneration": set["metadata"]["generation"], "replicas": 0}),
                );
            }
        }
        let mut sets = std::mem::take(&mut self.seen_sets);
        for (name, spec) in &sets {
            // The garbage collector takes the pods of one that was deleted.
            let wanted = if self.store.get(Kind::StatefulSet, name).is_some() { ids(spec) } else { 0..0 };
            for pod in self.store.names(Kind::Pod).into_iter().filter(|pod| *pod == format!("{name}-{}", node_of(pod)))
            {
                if !wanted.contains(&node_of(&pod)) && self.store.get(Kind::Pod, &pod).is_some_and(|pod| !is_going(pod))
                {
                    self.note(format_args!("Kubernetes scales {pod} away"));
                    self.check_removal(node_of(&pod));
                    self.store.begin_deletion(Kind::Pod, &pod);
                }
            }
            wanted.for_each(|id| self.create_pod(format!("{name}-{id}"), spec));
        }
        sets.retain(|name, _| self.store.get(Kind::StatefulSet, name).is_some());
        self.seen_sets = sets;
    }

    fn create_pod(&mut self, name: String, set: &Value) {
        let (id, claim_name) = (node_of(&name), format!("data-{name}"));
        if self.store.get(Kind::Pod, &name).is_some()
            || self.store.get(Kind::PersistentVolumeClaim, &claim_name).is_some_and(is_going)
        {
            return;
        }
        if self.store.get(Kind::PersistentVolumeClaim, &claim_name).is_none() {
            let mut pvc = set["volumeClaimTemplates"][0].clone();
            json_patch::merge(&mut pvc["metadata"]["labels"], &set["selector"]["matchLabels"]);
            pvc["spec"]["volumeName"] = json!("volume");
            pvc["status"] = json!({"capacity": pvc["spec"]["resources"]["requests"]});
            let uid = uid(self.store.put(Kind::PersistentVolumeClaim, &claim_name, pvc)).to_owned();
            self.disks.insert(uid, Disk::default());
        }
        let disk = self.store.get(Kind::PersistentVolumeClaim, &claim_name).map(uid).unwrap_or_default().to_owned();
        let host = (0..).map(|number| format!("{}-{number}", zone_of(id))).find(|host| !self.tainted.contains(host));
        let (template, main) = (&set["template"], &set["template"]["spec"]["containers"][0]);
        // Only what the operator reads, as each reconcile copies and decodes it.
        let containers = json!([{"name": main["name"], "image": main["image"], "resources": main["resources"]}]);
        let spec = json!({"nodeName": host, "containers": containers, "topologySpreadConstraints": template["spec"]["topologySpreadConstraints"]});
        self.store.put(Kind::Pod, &name, json!({"metadata": template["metadata"], "spec": spec}));
        self.note(format_args!(
            "Kubernetes creates {name}, {}",
            text(template, "/metadata/annotations/quorate.dev~1revision")
        ));
        let machine = Machine::new(name, disk, self.ledger.moment());
        self.count_harmful_pods(&machine);
        self.machines.insert(id, machine);
    }

    pub fn step_pvcs(&mut self) {
        for name in self.store.names(Kind::PersistentVolumeClaim) {
            let Some(pvc) = self.store.get(Kind::PersistentVolumeClaim, &name) else { continue };
            if !is_going(pvc) {
                self.grow(&name, &pvc.clone());
            } else if self.store.get(Kind::Pod, name.trim_start_matches("data-")).is_none() {
                self.disks.remove(uid(pvc));
                self.store.remove(Kind::PersistentVolumeClaim, &name);
                self.write_off(node_of(&name));
            }
        }
    }

    /// A full volume stands for storage that grows only offline: when a pod that was made after the request mounts it.
    fn grow(&mut self, name: &str, pvc: &Value) {
        let wanted = &pvc["spec"]["resources"]["requests"];
        let Some(disk) = self.disks.get_mut(uid(pvc)).filter(|_| *wanted != pvc["status"]["capacity"]) else {
            return;
        };
        let pod = self.store.get(Kind::Pod, name.trim_start_matches("data-")).map(uid);
        let waits_for = pvc["status"]["conditions"][0]["message"].as_str().or(pod);
        let status = if disk.is_full && (pod.is_none() || pod == waits_for) {
            let pending = json!({"type": "FileSystemResizePending", "status": "True", "lastTransitionTime": LONG_AGO, "message": waits_for});
            json!({"capacity": pvc["status"]["capacity"], "conditions": [pending]})
        } else {
            disk.is_full = false;
            json!({"capacity": wanted})
        };
        self.store.set_status(Kind::PersistentVolumeClaim, name, status);
    }

    pub fn count_pdbs(&mut self) {
        let ready = self.store.all(Kind::Pod).filter(|(_, pod)| is_ready(pod));
        self.ledger.counted_in = ready.map(|(name, _)| node_of(name)).collect();
        for name in self.store.names(Kind::PodDisruptionBudget) {
            let Some(pdb) = self.store.get(Kind::PodDisruptionBudget, &name) else { continue };
            let pods: Vec<_> = self.store.all(Kind::Pod).filter(|(_, pod)| covers(pdb, pod)).collect();
            let healthy = pods.iter().filter(|(_, pod)| is_ready(pod)).count() as i64;
            // A pod without a StatefulSet counts as healthy, and not as expected.
            let owners = self
                .store
                .all(Kind::StatefulSet)
                .filter(|(set, _)| pods.iter().any(|(pod, _)| **pod == format!("{set}-{}", node_of(pod))));
            let expected = owners.map(|(_, set)| ids(&set["spec"]).len() as i64).sum::<i64>();
            let may_be_down = pdb["spec"]["maxUnavailable"].as_i64();
            // With neither number, no pod is expected.
            let (expected, may_be_down) = may_be_down.map_or((0, 0), |pods| (expected, pods));
            let desired = pdb["spec"]["minAvailable"].as_i64().unwrap_or((expected - may_be_down).max(0));
            let allowed =
                if pdb["spec"]["minAvailable"].is_null() && expected == 0 { 0 } else { (healthy - desired).max(0) };
            let status = json!({
                "observedGeneration": pdb["metadata"]["generation"], "currentHealthy": healthy, "desiredHealthy": desired,
                "disruptionsAllowed": allowed, "expectedPods": expected,
            });
            self.store.set_status(Kind::PodDisruptionBudget, &name, status);
        }
    }

    /// As the eviction API does, by the status that a PDB has now.
    pub fn evict(&mut self, node: NodeId) {
        let Some(name) = self.machines.get(&node).map(|machine| machine.pod.clone()) else { return };
        let Some(pod) = self.store.get(Kind::Pod, &name).filter(|pod| !is_going(pod)) else { return };
        let pdb = self.store.all(Kind::PodDisruptionBudget).find(|(_, pdb)| covers(pdb, pod));
        if let Some((pdb_name, pdb)) = pdb.filter(|_| !self.ignores_pdbs()) {
            let allowed = pdb["status"]["disruptionsAllowed"].as_i64().unwrap_or_default();
            if allowed == 0 || pdb["status"]["observedGeneration"] != pdb["metadata"]["generation"] {
                return;
            }
            self.store.edit(Kind::PodDisruptionBudget, &pdb_name.clone(), |pdb| {
                pdb["status"]["disruptionsAllowed"] = json!(allowed - 1);
                pdb["status"]["disruptedPods"][&name] = json!(LONG_AGO);
            });
        }
        self.note(format_args!("{name} is evicted"));
        self.check_stop(node, Blame::Eviction);
        self.store.begin_deletion(Kind::Pod, &name);
    }
}
