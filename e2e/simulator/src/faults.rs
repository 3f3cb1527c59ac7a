//! What goes wrong with nodes.

use quorate_controller::world::Kind;

use crate::machine::{Disk, Phase};
use crate::store::{is_going, text};
use crate::universe::{NodeId, Universe};
use crate::workloads::is_labelled;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Crash,
    Lag,
    CutOff,
    Drain,
    Taint,
    PodDeleted,
    ClaimLost,
    DiskWiped,
}

use Fault::*;

const FAULTS: [Fault; 12] =
    [Crash, Crash, Lag, Lag, CutOff, Drain, Drain, Drain, Taint, PodDeleted, ClaimLost, DiskWiped];

impl Universe {
    /// No disk is lost under a pass: with what that pass is about to do, it could be the last copy.
    pub fn make_a_fault(&mut self, spares_disks: bool) {
        let (fault, ticks) = (FAULTS[self.dice.usize(..FAULTS.len())], self.dice.u32(2..9));
        let Some(id) = self.dice.choice(self.machines.keys().copied()) else { return };
        let loses_disk = matches!(fault, ClaimLost | DiskWiped);
        // Until the operator has seen a leader, a founder's disk that is wiped cannot be told from a new one.
        let is_mistaken = matches!(fault, DiskWiped) && !self.resource()["status"]["founders"].is_null();
        let is_harmless = !loses_disk || !spares_disks && !is_mistaken && self.can_lose_disk(id);
        let (is_kafka, was_up) = (self.is_kafka(), self.is_up(id));
        let Some(machine) = self.machines.get_mut(&id).filter(|machine| machine.runs() && is_harmless) else { return };
        let pod = machine.pod.clone();
        match fault {
            Drain => {
                let mut nodes = Vec::from_iter(self.machines.keys().copied());
                self.dice.shuffle(&mut nodes);
                return nodes.into_iter().for_each(|node| self.evict(node));
            }
            Taint => drop(self.tainted.insert(
                self.store.get(Kind::Pod, &pod).map(|pod| text(pod, "/spec/nodeName")).unwrap_or_default().to_owned(),
            )),
            CutOff => machine.cut_off = ticks,
            Lag if is_kafka => {
                machine.behind = ticks;
                self.brokers
                    .stale_views
                    .entry(id)
                    .or_insert((self.brokers.unfenced.clone(), self.brokers.partitions.clone()));
            }
            Lag => {
                machine.behind = ticks;
                self.quorum.deceived.extend((was_up && self.quorum.leader != Some(id)).then_some(id));
            }
            Crash => (machine.phase, machine.restarts) = (Phase::Starting(ticks / 2), machine.restarts + 1),
            DiskWiped => {
                (machine.phase, machine.restarts) = (Phase::Created, machine.restarts + 1);
                self.disks.insert(machine.disk.clone(), Disk::default());
            }
            PodDeleted | ClaimLost => {
                self.ledger.restarted.remove(&id);
                self.store.begin_deletion(Kind::Pod, &pod);
                if loses_disk {
                    let now = self.moment();
                    self.ledger.spared.insert(id, now);
                    self.store.begin_deletion(Kind::PersistentVolumeClaim, &format!("data-{pod}"));
                }
            }
        }
        self.note(format_args!("FAULT: {fault:?} {pod}, {ticks}"));
        if loses_disk || was_up && !matches!(fault, Taint | CutOff) {
            self.ledger.strike(id, was_up && !self.store.get(Kind::Pod, &pod).is_some_and(is_labelled));
        }
        // Kafka takes a moment to notice a lag, and nothing can see it sooner.
        if matches!(fault, Lag) && is_kafka {
            self.advance();
        }
    }

    /// Whether all would still be there without it, since nothing can bring back what is not.
    fn can_lose_disk(&self, node: NodeId) -> bool {
        let keeps_disk = |id: NodeId| {
            let claim = self
                .machines
                .get(&id)
                .and_then(|it| self.store.get(Kind::PersistentVolumeClaim, &format!("data-{}", it.pod)));
            id != node && claim.is_some_and(|claim| !is_going(claim))
        };
        let is_current = |id: &&NodeId| {
            self.is_seated(**id) && keeps_disk(**id) && self.disk_of(**id).is_some_and(|disk| disk.offset > 0)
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
