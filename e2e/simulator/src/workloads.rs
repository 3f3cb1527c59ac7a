//! Kubernetes' own controllers: StatefulSets, PVCs, PDBs and evictions.

use quorate_api::{DATA_VOLUME, keys};
use quorate_controller::ports::kubernetes::{ApiError, Kind};
use serde_json::{Value, json};

use crate::ledger::Blame;
use crate::machine::{Disk, Machine};
use crate::revisions::set_of;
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

/// The volume and the pod that a PVC is for. No volume here has a hyphen in its name.
pub fn claim_of(pvc: &str) -> (&str, &str) {
    pvc.split_once('-').unwrap_or_default()
}

/// The `volumeClaimTemplates` of a StatefulSet's spec.
pub fn claims(set: &Value) -> impl Iterator<Item = (&str, &Value)> {
    set["volumeClaimTemplates"].as_array().into_iter().flatten().map(|claim| (text(claim, "/metadata/name"), claim))
}

fn mounts(pod: &Value, volume: &str) -> bool {
    volume == DATA_VOLUME || pod["spec"]["volumes"].as_array().into_iter().flatten().any(|it| it["name"] == volume)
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
            // It goes through its pods in batches of 1, 2, 4 and so on, and gives up after one in which a pod lacks a claim.
            let lacks_a_claim = |id: NodeId| {
                let pod = self.store.get(Kind::Pod, &format!("{name}-{id}"));
                pod.is_some_and(|pod| claims(spec).any(|(volume, _)| !mounts(pod, volume)))
            };
            if let Some(index) = wanted.clone().position(lacks_a_claim) {
                let reached = wanted.take((index + 2).next_power_of_two() - 1);
                reached.for_each(|id| self.create_pod(format!("{name}-{id}"), spec));
                continue;
            }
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
        let pvc_name = |volume: &str| format!("{volume}-{name}");
        let is_deleted =
            |volume: &str| self.store.get(Kind::PersistentVolumeClaim, &pvc_name(volume)).is_some_and(is_going);
        if self.store.get(Kind::Pod, &name).is_some() || claims(set).any(|(volume, _)| is_deleted(volume)) {
            return;
        }
        for (volume, template) in claims(set) {
            if self.store.get(Kind::PersistentVolumeClaim, &pvc_name(volume)).is_none() {
                let mut pvc = template.clone();
                json_patch::merge(&mut pvc["metadata"]["labels"], &set["selector"]["matchLabels"]);
                self.provision(&pvc_name(volume), pvc);
            }
        }
        let further = Vec::from_iter(claims(set).map(|(volume, _)| volume).filter(|volume| *volume != DATA_VOLUME));
        self.start_pod("Kubernetes", name, &set["template"], &further);
    }

    fn provision(&mut self, name: &str, mut pvc: Value) {
        pvc["spec"]["volumeName"] = json!("volume");
        pvc["status"] = json!({"capacity": pvc["spec"]["resources"]["requests"]});
        let uid = uid(self.store.put(Kind::PersistentVolumeClaim, name, pvc)).to_owned();
        self.disks.insert(uid, Disk::default());
    }

    /// Its PVCs exist. `further` names its volumes other than the first.
    fn start_pod(&mut self, creator: &str, name: String, template: &Value, further: &[&str]) {
        let id = node_of(&name);
        let disk_for = |volume: &str| {
            let pvc = self.store.get(Kind::PersistentVolumeClaim, &format!("{volume}-{name}"));
            pvc.map(uid).unwrap_or_default().to_owned()
        };
        let disk = disk_for(DATA_VOLUME);
        let mounts = further.iter().map(|volume| ((*volume).to_owned(), disk_for(volume))).collect();
        let host = (0..).map(|number| format!("{}-{number}", zone_of(id))).find(|host| !self.tainted.contains(host));
        let main = &template["spec"]["containers"][0];
        // Only what the operator reads, as each reconcile copies and decodes it.
        let containers = json!([{"name": main["name"], "image": main["image"], "resources": main["resources"]}]);
        let mut spec = json!({"nodeName": host, "containers": containers, "topologySpreadConstraints": template["spec"]["topologySpreadConstraints"]});
        if !further.is_empty() {
            spec["volumes"] = further.iter().map(|volume| json!({"name": volume})).collect();
        }
        self.store.put(Kind::Pod, &name, json!({"metadata": template["metadata"], "spec": spec}));
        self.note(format_args!(
            "{creator} creates {name}, {}",
            text(template, "/metadata/annotations/quorate.dev~1revision")
        ));
        let machine = Machine { mounts, ..Machine::new(name, disk, self.ledger.moment()) };
        self.count_harmful_pods(&machine);
        self.machines.insert(id, machine);
    }

    /// A pod or a PVC that the operator creates in a StatefulSet's place.
    pub fn admit(&mut self, kind: Kind, name: &str, object: &Value) -> Result<Value, ApiError> {
        let conflict = |message: &str| Err(ApiError::Refused { code: 409, message: message.into() });
        if self.store.get(kind, name).is_some() {
            return conflict("it exists");
        }
        if kind == Kind::PersistentVolumeClaim {
            self.provision(name, object.clone());
            return Ok(object.clone());
        }
        let volumes = object["spec"]["volumes"].as_array().into_iter().flatten();
        let claimed = volumes.filter(|it| !it["persistentVolumeClaim"].is_null()).map(|it| text(it, "/name"));
        let mut claimed = Vec::from_iter(claimed);
        let has_pvc = |volume: &&str| {
            self.store.get(Kind::PersistentVolumeClaim, &format!("{volume}-{name}")).is_some_and(|it| !is_going(it))
        };
        let owner = self.store.get(Kind::StatefulSet, set_of(name)).filter(|set| !is_going(set)).map(uid);
        // Such a pod would never run: it would not be scheduled, or the garbage collector would take it.
        if !claimed.iter().all(has_pvc) || owner != Some(text(object, "/metadata/ownerReferences/0/uid")) {
            return conflict("its PVC or its StatefulSet is gone");
        }
        self.ledger.count("pods created for a StatefulSet");
        let mut pod = object.clone();
        // The StatefulSets here give their pods none of these.
        let identity = json!({"statefulset.kubernetes.io/pod-name": null, "apps.kubernetes.io/pod-index": null});
        json_patch::merge(&mut pod["metadata"], &json!({"ownerReferences": null, "labels": identity}));
        claimed.retain(|volume| *volume != DATA_VOLUME);
        self.start_pod("the operator", name.to_owned(), &pod, &claimed);
        Ok(pod)
    }

    /// The pod that mounts the PVC.
    pub fn pod_with(&self, pvc: &str) -> Option<&Value> {
        let (volume, pod) = claim_of(pvc);
        self.store.get(Kind::Pod, pod).filter(|pod| mounts(pod, volume))
    }

    pub fn step_pvcs(&mut self) {
        for name in self.store.names(Kind::PersistentVolumeClaim) {
            let Some(pvc) = self.store.get(Kind::PersistentVolumeClaim, &name) else { continue };
            if !is_going(pvc) {
                self.grow(&name, &pvc.clone());
            } else if self.pod_with(&name).is_none() {
                self.disks.remove(uid(pvc));
                self.store.remove(Kind::PersistentVolumeClaim, &name);
                if claim_of(&name).0 == DATA_VOLUME {
                    self.write_off(node_of(&name));
                }
            }
        }
    }

    /// A full volume stands for storage that grows only offline: when a pod that was made after the request mounts it.
    fn grow(&mut self, name: &str, pvc: &Value) {
        let wanted = &pvc["spec"]["resources"]["requests"];
        let pod = self.pod_with(name).map(|pod| uid(pod).to_owned());
        let Some(disk) = self.disks.get_mut(uid(pvc)).filter(|_| *wanted != pvc["status"]["capacity"]) else {
            return;
        };
        let pod = pod.as_deref();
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
