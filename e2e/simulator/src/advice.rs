//! What a user does once the faults have stopped: the natural fix, or what status advises.

use quorate_api::{keys, quantity};
use quorate_controller::ports::kubernetes::Kind;
use serde_json::json;

use crate::changes::LIVE_KEY;
use crate::excuses::Excuse;
use crate::machine::{Machine, Phase};
use crate::store::{annotation, is_going, text};
use crate::universe::{NodeId, Universe};

/// Two minutes.
const HUNG_TICKS: u32 = 24;

impl Universe {
    pub fn follow_advice(&mut self) {
        let blockers = self.resource()["status"]["blockers"].as_array().cloned().unwrap_or_default();
        let is_down = self.quorum.leader.is_none() && blockers.iter().any(|blocker| blocker["reason"] == "PodFailing");
        for blocker in &blockers {
            let named = text(blocker, "/message").split(' ').nth(1).unwrap_or_default();
            match text(blocker, "/reason") {
                "LeaderLost" => self.elect_uncleanly(named),
                "RepairHeld" => self.withdraw_replacement(named),
                "QuorumLost" if self.ask(named, keys::RECOVER) => {}
                "NotValidated" if is_down => self.put_live_setting_back(),
                _ => continue,
            }
            self.note(format_args!("USER: follows the advice of {}", blocker["reason"]));
            self.ledger.excuse(Excuse::AdviceFollowed);
        }
        // `put_live_setting_back` may have restored a harmful value, only to get the image's revert accepted.
        if self.accepted()["spec"]["image"].is_null() && self.quorum.leader.is_some() {
            self.revert_harmful_setting();
        }
        self.recover_from_harmful_settings();
        self.break_mutual_lag();
        for (id, machine) in self.machines.clone() {
            if self.store.get(Kind::Pod, &machine.pod).is_none_or(is_going) {
                continue;
            }
            if machine.phase == Phase::Hung {
                self.watch_hung_node(id, &machine);
            } else if machine.failed_replica.is_some() {
                self.ask(&machine.pod, keys::RESTART);
            }
            if self.disk_of(id).is_some_and(|disk| disk.is_full) {
                self.raise_storage_size(id, &machine);
            }
            self.replace_failed_volume(&machine);
        }
    }

    /// Each broker that has stopped fetching a partition is needed for one that another has stopped fetching. No restart is safe.
    fn break_mutual_lag(&mut self) {
        let failed = Vec::from_iter(self.machines.iter().filter_map(|(id, it)| Some((*id, it.failed_replica?))));
        let is_needed = |(id, _): &(NodeId, usize)| {
            let mut short = failed.iter().map(|(_, key)| &self.brokers.partitions[*key]);
            short.any(|partition| partition.in_sync.contains(id) && partition.in_sync.len() <= partition.minimum)
        };
        let Some((id, _)) = failed.first().filter(|_| failed.iter().all(is_needed)) else { return };
        if self.machines.keys().all(|id| self.is_up(*id))
            && self.ask(&self.machines[id].pod.clone(), keys::FORCE_RESTART)
        {
            self.ledger.excuse(Excuse::MutualLag);
        }
    }

    /// Annotates the pod. Returns whether it lacked that annotation.
    fn ask(&mut self, pod: &str, key: &str) -> bool {
        let is_new = self.store.get(Kind::Pod, pod).is_some_and(|pod| annotation(pod, key).is_none());
        if is_new {
            self.note(format_args!("USER: puts {key} on {pod}"));
            self.store.edit(Kind::Pod, pod, |pod| pod["metadata"]["annotations"][key] = json!("true"));
        }
        is_new
    }

    /// While all else is well, the operator must restart it in time. Otherwise the user forces that in the end.
    fn watch_hung_node(&mut self, id: NodeId, machine: &Machine) {
        let is_well = |other: &NodeId| *other == id || self.is_up(*other) && self.machines[other].cut_off == 0;
        let is_alone = self.quorum.leader.is_some()
            && self.machines.keys().all(is_well)
            && self.brokers.partitions.iter().all(|it| it.replicas.iter().all(|it| self.machines.contains_key(it)));
        let Some(hung) = self.machines.get_mut(&id) else { return };
        (hung.hung_alone, hung.hung_for) = (if is_alone { hung.hung_alone + 1 } else { 0 }, hung.hung_for + 1);
        if machine.hung_alone > HUNG_TICKS {
            self.fail(format!("{} hangs for over two minutes, and is not restarted", machine.pod));
        } else if machine.hung_alone > HUNG_TICKS / 2 && !machine.was_seen_serving {
            if self.ask(&machine.pod, keys::RESTART) {
                self.ledger.excuse(Excuse::HungUnseen);
            }
        } else if !is_alone && machine.hung_for > HUNG_TICKS && self.ask(&machine.pod, keys::FORCE_RESTART) {
            self.ledger.excuse(Excuse::HungUnconfirmed);
        }
    }

    /// Only the volumes of nodes that stay are grown, so on any other the user deletes files.
    fn raise_storage_size(&mut self, id: NodeId, machine: &Machine) {
        let Some(pointer) = self.pool_of(id) else {
            self.disk_of_mut(id).into_iter().for_each(|disk| disk.is_full = false);
            return;
        };
        let pvc = self.store.get(Kind::PersistentVolumeClaim, &format!("data-{}", machine.pod));
        let has = pvc.and_then(|pvc| quantity::millis(text(pvc, "/status/capacity/storage"))).unwrap_or_default();
        let pointer = format!("{pointer}/storage/size");
        if quantity::millis(text(self.resource(), &pointer)) <= Some(has) {
            let size = format!("{}Gi", ((has / 1000) >> 30) + 1);
            self.note(format_args!("USER: raises {pointer} to {size}"));
            self.edit_resource(|it| it.pointer_mut(&pointer).into_iter().for_each(|old| *old = json!(size)));
        }
    }

    fn put_live_setting_back(&mut self) {
        let accepted = self.accepted();
        self.edit_resource(|resource| {
            json_patch::merge(&mut resource["spec"]["config"], &json!({LIVE_KEY: accepted["spec"]["config"][LIVE_KEY]}))
        });
    }

    pub fn withdraw_replacement(&mut self, pod: &str) {
        self.store.edit(Kind::Pod, pod, |pod| {
            json_patch::merge(
                &mut pod["metadata"]["annotations"],
                &json!({keys::REPLACE: null, keys::REPLACE_VOLUMES: null}),
            )
        });
    }
}
