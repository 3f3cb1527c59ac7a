//! What goes wrong with nodes, and with Kubernetes.

use Fault::*;
use quorate_controller::ports::kubernetes::Kind;
use serde_json::json;

use crate::brokers::Partition;
use crate::machine::{Disk, Phase};
use crate::revisions::set_of;
use crate::sabotage::Sabotage;
use crate::store::text;
use crate::universe::{NodeId, Universe};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Fault {
    Crash,
    Lag,
    CutOff,
    Hang,
    ReplicaFails,
    DiskFull,
    Drain,
    Taint,
    PodDeleted,
    PvcLost,
    DiskWiped,
    WritesRefused,
    SetOrphaned,
    TemplateDamaged,
    VolumeFails,
    VolumeWiped,
}

/// With their weights.
const FAULTS: [(Fault, usize); 14] = [
    (Crash, 4),
    (Lag, 4),
    (CutOff, 2),
    (Hang, 1),
    (ReplicaFails, 1),
    (DiskFull, 1),
    (Drain, 6),
    (Taint, 2),
    (PodDeleted, 2),
    (PvcLost, 2),
    (DiskWiped, 2),
    (WritesRefused, 2),
    (SetOrphaned, 1),
    (TemplateDamaged, 1),
];

/// PDBs are left out: the operator could not stop evictions if it could not write them.
const REFUSABLE: [Kind; 6] =
    [Kind::ConfigMap, Kind::Secret, Kind::Service, Kind::StatefulSet, Kind::Pod, Kind::PersistentVolumeClaim];

impl Universe {
    /// No disk is lost during a reconcile, which may be about to delete the only other replica.
    pub fn make_a_fault(&mut self, is_under_a_reconcile: bool) {
        let faults = FAULTS.iter().filter(|(fault, _)| !self.omissions.faults.contains(fault));
        let faults = Vec::from_iter(faults.flat_map(|(fault, weight)| std::iter::repeat_n(*fault, *weight)));
        let (Some(fault), ticks) = (self.dice.choice(faults), self.dice.u32(2..9)) else { return };
        let Some((id, machine)) = self.dice.choice(&self.machines).filter(|(_, machine)| machine.runs()) else {
            return;
        };
        let (id, pod) = (*id, machine.pod.clone());
        let loses_disk = matches!(fault, PvcLost | DiskWiped);
        // Until the operator has seen a leader, an initial voter's wiped disk cannot be told from a new one.
        let is_mistaken = matches!(fault, DiskWiped) && !self.resource()["status"]["founders"].is_null();
        if loses_disk && (is_under_a_reconcile || is_mistaken || !self.can_lose_disk(id)) {
            return;
        }
        self.note(format_args!("FAULT: {fault:?} {pod}, {ticks}"));
        match fault {
            // Not modelled: an evicted pod would have no StatefulSet to recreate it.
            Drain if self.is_orphaned => {}
            Drain => {
                let mut nodes = Vec::from_iter(self.machines.keys().copied());
                self.dice.shuffle(&mut nodes);
                nodes.into_iter().for_each(|node| self.evict(node));
            }
            Taint => {
                let host = self.store.get(Kind::Pod, &pod).map(|pod| text(pod, "/spec/nodeName").to_owned());
                self.tainted.extend(host);
            }
            WritesRefused => {
                let kind = REFUSABLE[self.dice.usize(..REFUSABLE.len())];
                self.note(format_args!("  of every {kind}"));
                self.refused = Some((kind, self.tick + 3 * ticks));
            }
            SetOrphaned => {
                self.is_orphaned = true;
                self.seen_sets.remove(set_of(&pod));
                self.store.remove(Kind::StatefulSet, set_of(&pod));
            }
            TemplateDamaged => self.store.edit(Kind::StatefulSet, set_of(&pod), |set| {
                set["metadata"]["annotations"]["quorate.dev/kept-template"] = json!("{");
            }),
            CutOff => drop(self.machines.entry(id).and_modify(|machine| machine.cut_off = ticks)),
            // Not modelled: each broker could be needed for the replicas that the other lacks.
            ReplicaFails if self.has_failed_volume() => {}
            ReplicaFails => self.fail_replica(id),
            Crash | Lag | Hang | DiskFull | PodDeleted | PvcLost | DiskWiped => self.take_down(id, fault, ticks),
            VolumeFails | VolumeWiped => unreachable!("the volumes' dice draw these"),
        }
    }

    fn fail_replica(&mut self, id: NodeId) {
        let follows = |it: &Partition| it.in_sync.contains(&id) && it.leader != Some(id) && it.moving.is_none();
        let followed = self.brokers.partitions.iter().enumerate().filter(|(_, it)| follows(it)).map(|(key, _)| key);
        let Some(key) = self.dice.choice(Vec::from_iter(followed)) else { return };
        self.strike(id);
        self.machines.entry(id).and_modify(|machine| machine.failed_replica = Some(key));
        // Kafka takes a moment to notice, and nothing can see it sooner.
        self.advance();
    }

    fn take_down(&mut self, id: NodeId, fault: Fault, ticks: u32) {
        let (is_kafka, was_up, forgets) = (self.is_kafka(), self.is_up(id), self.is_sabotaged(Sabotage::Fsync));
        self.strike(id);
        let Some(machine) = self.machines.get_mut(&id) else { return };
        let (pod, disk) = (machine.pod.clone(), self.disks.entry(machine.disk.clone()).or_default());
        match fault {
            Lag if is_kafka => {
                machine.behind = ticks;
                let view = (self.brokers.unfenced.clone(), self.brokers.partitions.clone());
                self.brokers.stale_views.entry(id).or_insert(view);
                // Kafka takes a moment to notice a lag, and nothing can see it sooner.
                self.advance();
            }
            Lag => {
                machine.behind = ticks;
                self.quorum.deceived.extend((was_up && self.quorum.leader != Some(id)).then_some(id));
            }
            Crash if forgets => {
                let (Self { machines, disks, .. }, phase) = (self, Phase::Starting(1));
                machines.values_mut().for_each(|machine| machine.crash(phase));
                disks
                    .values_mut()
                    .for_each(|disk| (disk.offset, disk.logs) = (if is_kafka { disk.offset } else { 0 }, [].into()));
            }
            Crash => machine.crash(Phase::Starting(ticks / 2)),
            Hang => machine.phase = Phase::Hung,
            DiskFull => {
                machine.crash(Phase::Failing);
                disk.is_full = true;
            }
            DiskWiped => {
                machine.crash(Phase::Created);
                *disk = Disk::default();
            }
            _ => {
                self.ledger.restarted.remove(&id);
                self.store.begin_deletion(Kind::Pod, &pod);
                if matches!(fault, PvcLost) {
                    let now = self.moment();
                    self.ledger.spared.insert(id, now);
                    self.store.begin_deletion(Kind::PersistentVolumeClaim, &format!("data-{pod}"));
                }
            }
        }
    }

    /// Whether the other disks hold all acknowledged data. No operator could recover from a loss beyond that.
    pub fn can_lose_disk(&self, node: NodeId) -> bool {
        let keeps_disk = |id: NodeId| id != node && self.machines.get(&id).is_some_and(|it| self.keeps_its_pvcs(it));
        let is_current = |id: &&NodeId| {
            self.is_voter(**id) && keeps_disk(**id) && self.disk_of(**id).is_some_and(|disk| disk.offset > 0)
        };
        let (voters, mut held) =
            (&self.quorum.voters, self.brokers.partitions.iter().filter(|it| it.replicas.contains(&node)));
        (!voters.contains_key(&node) || voters.keys().filter(is_current).count() * 2 > voters.len())
            && held.all(|partition| {
                partition.moving.is_none() && partition.in_sync.iter().any(|id| keeps_disk(*id) && self.is_up(*id))
            })
            && self.quorum.leader.is_some()
    }
}
