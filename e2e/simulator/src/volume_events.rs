//! What users do to further volumes, and what goes wrong with them.
//!
//! These are drawn from dice of their own, which most schedules lack. So they shift nothing in those schedules.

use fastrand::Rng;
use quorate_api::{DATA_VOLUME, keys};
use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::changes::Change;
use crate::faults::Fault;
use crate::machine::{Disk, Machine, Phase};
use crate::revisions::set_of;
use crate::store::{annotation, is_going, node_of, text};
use crate::universe::{NodeId, Omissions, Universe};

/// They are few, so that a volume often comes back while it is being removed, or afterwards.
const NAMES: [&str; 2] = ["a", "b"];

const CHANGES: [Change; 7] = {
    use Change::*;
    [AddVolume, AddVolume, RemoveVolume, RemoveVolume, GrowVolume, ReplaceVolume, ReplaceVolume]
};
const FAULTS: [Fault; 2] = [Fault::VolumeFails, Fault::VolumeWiped];

/// For every fourth seed.
pub fn dice_for(seed: u64, omissions: &Omissions) -> Option<Rng> {
    (seed % 4 == 3 && !omissions.changes.contains(&Change::AddVolume)).then(|| Rng::with_seed(!seed))
}

fn is_broker(pool: &Value) -> bool {
    pool["roles"].as_array().is_some_and(|roles| roles.contains(&json!("broker")))
}

/// The same spec, with one further volume on each broker.
pub fn with_a_volume(spec: &Value) -> Value {
    let mut spec = spec.clone();
    for pool in spec["pools"].as_array_mut().into_iter().flatten().filter(|pool| is_broker(pool)) {
        pool["storage"]["volumes"] = json!([{"name": NAMES[0], "size": "1Gi"}]);
    }
    spec
}

/// The further volumes that a spec gives the pod's pool, by name.
pub fn volumes_in<'a>(spec: &'a Value, pod: &str) -> Vec<&'a str> {
    let pools = spec["pools"].as_array().into_iter().flatten();
    let own = pools.filter(|pool| set_of(pod).ends_with(&format!("-{}", text(pool, "/name"))));
    let volumes = own.flat_map(|pool| pool["storage"]["volumes"].as_array()).flatten();
    let mut names = Vec::from_iter(volumes.map(|volume| text(volume, "/name")));
    names.sort_unstable();
    names
}

impl Universe {
    /// As with any other disk, none is lost during a reconcile.
    pub fn disturb_volumes(&mut self, must_change: bool, is_under_a_reconcile: bool) {
        let Some(mut dice) = self.volume_dice.take() else { return };
        let changes = CHANGES.into_iter().filter(|change| !self.omissions.changes.contains(change));
        if let Some(change) = dice.choice(Vec::from_iter(changes)).filter(|_| must_change || dice.u8(..6) == 0) {
            self.change_volumes(change, &mut dice);
        }
        let faults = FAULTS.into_iter().filter(|fault| !self.omissions.faults.contains(fault));
        if let Some(fault) = dice.choice(Vec::from_iter(faults)).filter(|_| !is_under_a_reconcile && dice.u8(..8) == 0)
        {
            self.strike_a_volume(fault, &mut dice);
        }
        self.volume_dice = Some(dice);
    }

    fn change_volumes(&mut self, change: Change, dice: &mut Rng) {
        let (name, size) = (NAMES[dice.usize(..NAMES.len())], format!("{}Gi", dice.u8(1..=3)));
        if change == Change::ReplaceVolume {
            let candidates = Vec::from_iter(self.machines.values().filter(|machine| !machine.mounts.is_empty()));
            let Some(machine) = dice.choice(candidates) else { return };
            let volume = if machine.mounts.contains_key(name) { name } else { DATA_VOLUME };
            return self.ask_to_replace_volume(&machine.pod.clone(), volume);
        }
        let mut resource = self.resource().clone();
        let mut pools = resource["spec"]["pools"].as_array_mut().into_iter().flatten();
        let Some(pool) = pools.find(|pool| is_broker(pool)) else { return };
        let mut volumes = pool["storage"]["volumes"].as_array().cloned().unwrap_or_default();
        match (change, volumes.iter().position(|volume| volume["name"] == name)) {
            (Change::AddVolume, None) => volumes.push(json!({"name": name, "size": "1Gi"})),
            (Change::GrowVolume, Some(index)) => volumes[index]["size"] = json!(size),
            (Change::RemoveVolume, Some(index)) => drop(volumes.remove(index)),
            _ => return,
        }
        let volumes = (!volumes.is_empty()).then_some(volumes);
        json_patch::merge(&mut pool["storage"], &json!({"volumes": volumes}));
        self.ledger.change += u32::from(change != Change::GrowVolume);
        self.note(format_args!("USER: {change:?} {name} {size}"));
        self.edit_resource(|old| *old = resource);
    }

    fn ask_to_replace_volume(&mut self, pod: &str, volume: &str) {
        self.note(format_args!("USER: replaces the volume {volume} of {pod}"));
        self.store.edit(Kind::Pod, pod, |pod| pod["metadata"]["annotations"][keys::REPLACE_VOLUMES] = json!(volume));
    }

    fn strike_a_volume(&mut self, fault: Fault, dice: &mut Rng) {
        let running = self.machines.iter().filter(|(_, machine)| machine.runs());
        let volumes = running.flat_map(|(id, it)| it.further_log_dirs.iter().map(|volume| (*id, volume.clone())));
        let Some((id, volume)) = dice.choice(Vec::from_iter(volumes)) else { return };
        // Two brokers that each lack replicas may each be needed for the other's, and then no restart is safe.
        let is_second = self.has_failed_volume() || self.machines.values().any(|it| it.failed_replica.is_some());
        if is_second || !self.resource()["status"]["founders"].is_null() || !self.can_lose_disk(id) {
            return;
        }
        self.note(format_args!("FAULT: {fault:?} {volume} of node {id}"));
        self.strike(id);
        if fault == Fault::VolumeFails {
            self.fail_volume(id, &volume);
            // Kafka takes a moment to notice, and nothing can see it sooner.
            self.advance();
        } else {
            self.volume_mut(id, &volume).into_iter().for_each(|disk| *disk = Disk::default());
            self.machines.entry(id).and_modify(|machine| machine.crash(Phase::Created));
        }
    }

    pub fn has_failed_volume(&self) -> bool {
        self.disks.values().any(|disk| disk.has_failed)
    }

    /// What the blocker `VolumeFailed` advises, or the log of a launcher that cannot read the volume.
    pub fn replace_failed_volume(&mut self, machine: &Machine) {
        let is_in_the_way =
            |volume: &String| machine.further_log_dirs.contains(volume) || machine.phase == Phase::Failing;
        let has_failed = |uid: &String| self.disks.get(uid).is_some_and(|disk| disk.has_failed);
        let Some((volume, _)) = machine.mounts.iter().find(|(volume, uid)| has_failed(uid) && is_in_the_way(volume))
        else {
            return;
        };
        let asked = self.store.get(Kind::Pod, &machine.pod).and_then(|pod| annotation(pod, keys::REPLACE_VOLUMES));
        if asked.is_none() {
            self.ask_to_replace_volume(&machine.pod, volume);
        }
    }

    /// Whether a restart would change the volumes that the pod mounts or uses. A removal takes two restarts.
    pub fn is_due_for_other_volumes(&self, pod: &str) -> bool {
        let Some(machine) = self.machines.get(&node_of(pod)).filter(|_| self.volume_dice.is_some()) else {
            return false;
        };
        let set = self.store.get(Kind::StatefulSet, set_of(pod));
        let offered = set.and_then(|set| annotation(&set["spec"]["template"], keys::VOLUMES)).unwrap_or_default();
        let accepted = self.accepted();
        !offered.split_terminator(',').eq(machine.mounts.keys().map(String::as_str))
            || [self.resource(), &accepted].iter().any(|it| machine.further_log_dirs != volumes_in(&it["spec"], pod))
    }

    /// How a broker's volumes differ from the spec's.
    pub fn wrong_volumes(&self, node: NodeId, machine: &Machine) -> Option<String> {
        let wanted = volumes_in(&self.resource()["spec"], &machine.pod);
        if machine.further_log_dirs != wanted || !machine.mounts.keys().eq(&machine.further_log_dirs) {
            return Some(format!("uses {:?} of the volumes {:?}", machine.further_log_dirs, machine.mounts.keys()));
        }
        self.log_dirs_of(node)
            .find(|(_, disk)| disk.has_failed)
            .map(|(volume, _)| format!("has lost the volume {volume}"))
    }

    /// Whether none of the PVCs that its pod mounts is gone or being deleted.
    pub fn keeps_its_pvcs(&self, machine: &Machine) -> bool {
        [DATA_VOLUME].into_iter().chain(machine.mounts.keys().map(String::as_str)).all(|volume| {
            let pvc = self.store.get(Kind::PersistentVolumeClaim, &format!("{volume}-{}", machine.pod));
            pvc.is_some_and(|pvc| !is_going(pvc))
        })
    }
}
