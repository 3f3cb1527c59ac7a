//! A broker's further volumes: what its launcher makes of them, and which of them Kafka keeps each replica on.

use std::collections::BTreeSet;

use quorate_api::DATA_VOLUME;
use quorate_clients::kafka::{ByPartition, DiskSpace, LogDir, LogDirDetail};
use quorate_controller::ports::kafka::KafkaError;
use quorate_node_spec::{EmptyReport, EmptyVolumes, Loss};

use crate::brokers::Partition;
use crate::machine::{Disk, Machine};
use crate::universe::{NodeId, Universe};

pub const MOVE_THROTTLE: &str = "replica.alter.log.dirs.io.max.bytes.per.second";

const DISK_BYTES: u64 = 1 << 40;

pub fn size_of_replica(partition: &Partition) -> u64 {
    u64::from(partition.index.unsigned_abs()) << 30
}

/// What a launcher has decided about its pod's volumes.
#[derive(Default)]
pub struct Inspection {
    /// The further volumes that become log directories.
    used: Vec<String>,
    released: Vec<String>,
    /// What it needs a permit for, if anything.
    pub report: Option<EmptyReport>,
}

impl Machine {
    /// The uid of the volume's PVC.
    fn pvc_of(&self, volume: &str) -> Option<&String> {
        if volume == DATA_VOLUME { Some(&self.disk) } else { self.mounts.get(volume) }
    }
}

impl Universe {
    fn mounted(&self, machine: &Machine, volume: &str) -> Option<&Disk> {
        self.disks.get(machine.pvc_of(volume)?)
    }

    pub fn volume_mut(&mut self, node: NodeId, volume: &str) -> Option<&mut Disk> {
        self.disks.get_mut(self.machines.get(&node)?.pvc_of(volume)?)
    }

    /// The log directories of the node's process, by the names of their volumes.
    pub fn log_dirs_of(&self, node: NodeId) -> impl Iterator<Item = (&str, &Disk)> {
        self.machines.get(&node).into_iter().flat_map(move |machine| {
            let volumes = [DATA_VOLUME].into_iter().chain(machine.further_log_dirs.iter().map(String::as_str));
            volumes.filter_map(move |volume| Some((volume, self.mounted(machine, volume)?)))
        })
    }

    fn holder(&self, node: NodeId, key: usize) -> Option<(&str, &Disk)> {
        self.log_dirs_of(node).find(|(_, disk)| disk.logs.contains_key(&key))
    }

    /// How much of the partition the node has.
    pub fn log_of(&self, node: NodeId, key: usize) -> u64 {
        self.holder(node, key).map_or(0, |(_, disk)| disk.logs[&key])
    }

    pub fn is_offline(&self, node: NodeId, key: usize) -> bool {
        self.holder(node, key).is_some_and(|(_, disk)| disk.has_failed)
    }

    fn volume_with(&self, node: NodeId, key: usize) -> Option<String> {
        self.holder(node, key).map(|(volume, _)| volume.to_owned())
    }

    pub fn write_log(&mut self, node: NodeId, key: usize, offset: u64) {
        self.create_replica(node, key);
        if let Some(disk) = self.volume_with(node, key).and_then(|volume| self.volume_mut(node, &volume)) {
            disk.logs.insert(key, offset);
        }
    }

    /// Unless it has been told where, Kafka takes the directory with the fewest replicas. It knows of no removal.
    fn create_replica(&mut self, node: NodeId, key: usize) {
        if self.holder(node, key).is_some() {
            return;
        }
        let told = self.machines.get_mut(&node).and_then(|machine| machine.chosen_volumes.remove(&key));
        let online = self.log_dirs_of(node).filter(|(_, disk)| !disk.has_failed);
        let best = online.min_by_key(|(volume, disk)| (Some(*volume) != told.as_deref(), disk.logs.len()));
        let volume = best.map(|(volume, _)| volume.to_owned());
        if let Some(disk) = volume.and_then(|volume| self.volume_mut(node, &volume)) {
            disk.logs.insert(key, 0);
        }
    }

    pub fn delete_replica(&mut self, node: NodeId, key: usize) {
        self.each_online_disk(node, |disk| {
            disk.logs.remove(&key);
            disk.copies.remove(&key);
        });
    }

    fn each_online_disk(&mut self, node: NodeId, change: impl Fn(&mut Disk)) {
        for volume in Vec::from_iter(self.log_dirs_of(node).map(|(volume, _)| volume.to_owned())) {
            self.volume_mut(node, &volume).filter(|disk| !disk.has_failed).into_iter().for_each(&change);
        }
    }

    /// Each broker with several log directories creates the replicas that it lacks, and finishes its copies.
    pub fn step_volumes(&mut self) {
        let has_several = |(id, machine): &(&NodeId, &Machine)| {
            !machine.further_log_dirs.is_empty() && machine.runs() && self.brokers.has_opened(**id, machine)
        };
        for id in Vec::from_iter(self.machines.iter().filter(has_several).map(|(id, _)| *id)) {
            for key in 0..self.brokers.partitions.len() {
                if self.brokers.partitions[key].replicas.contains(&id) {
                    self.create_replica(id, key);
                    self.finish_copy(id, key);
                } else {
                    self.delete_replica(id, key);
                }
            }
        }
    }

    fn finish_copy(&mut self, node: NodeId, key: usize) {
        let is_done = |disk: &Disk| disk.copies.get(&key).is_some_and(|done_at| *done_at <= self.tick);
        let target = self.log_dirs_of(node).find(|(_, disk)| is_done(disk)).map(|(volume, _)| volume.to_owned());
        let Some(target) = target else { return };
        let offset = self.log_of(node, key);
        self.delete_replica(node, key);
        if let Some(disk) = self.volume_mut(node, &target) {
            disk.logs.insert(key, offset);
        }
    }

    /// What is on it can never be read again, and the copies to and from it end.
    pub fn fail_volume(&mut self, node: NodeId, volume: &str) {
        let Some(disk) = self.volume_mut(node, volume) else { return };
        disk.has_failed = true;
        disk.copies.clear();
        disk.logs.values_mut().for_each(|offset| *offset = 0);
        let lost = BTreeSet::from_iter(disk.logs.keys().copied());
        self.each_online_disk(node, |disk| disk.copies.retain(|key, _| !lost.contains(key)));
        for key in lost {
            let partition = &mut self.brokers.partitions[key];
            partition.in_sync.retain(|id| *id != node);
            partition.leader = partition.leader.filter(|id| *id != node).or(partition.in_sync.first().copied());
        }
    }

    fn path_of(&self, node: NodeId, volume: &str) -> String {
        let layout = self.machines.get(&node).and_then(|machine| machine.kafka.as_ref()).map(|kafka| &kafka.layout);
        let found = layout.and_then(|layout| layout.volumes.iter().find(|it| it.name == volume));
        found.map(|volume| volume.log_path(node).display().to_string()).unwrap_or_default()
    }

    pub fn describe_log_dirs(&self, node: NodeId, detail: LogDirDetail) -> Vec<LogDir> {
        let has_one = self.log_dirs_of(node).count() == 1;
        let sizes = |has: &dyn Fn(usize, &Partition) -> bool| -> ByPartition<u64> {
            let held = self.brokers.partitions.iter().enumerate().filter(|(key, it)| has(*key, it));
            held.map(|(_, it)| ((it.topic.to_owned(), it.index), size_of_replica(it))).collect()
        };
        let describe = |(volume, disk): (&str, &Disk)| {
            let path = self.path_of(node, volume);
            if disk.has_failed {
                return LogDir { path, ..LogDir::default() };
            }
            let replicas =
                sizes(&|key, it| if has_one { it.replicas.contains(&node) } else { disk.logs.contains_key(&key) });
            let arriving = sizes(&|key, _| disk.copies.contains_key(&key));
            let used: u64 = replicas.values().chain(arriving.values()).sum();
            let space = Some(DiskSpace { total_bytes: DISK_BYTES, usable_bytes: DISK_BYTES.saturating_sub(used) });
            match detail {
                LogDirDetail::Space => LogDir { path, space, ..LogDir::default() },
                LogDirDetail::SpaceAndReplicas => LogDir { path, space, replicas, arriving },
            }
        };
        self.log_dirs_of(node).map(describe).collect()
    }

    /// `AlterReplicaLogDirs`, for one replica.
    pub fn move_replica(&mut self, node: NodeId, (topic, index): &(String, i32), path: &str) -> Result<(), KafkaError> {
        let storage_error = || KafkaError::Refused { code: 56, message: "no such log directory is online".into() };
        let Some(key) = self.brokers.partitions.iter().position(|it| it.topic == topic && it.index == *index) else {
            return Ok(());
        };
        let target =
            self.log_dirs_of(node).find(|(volume, disk)| !disk.has_failed && self.path_of(node, volume) == path);
        let (target, is_under_way) = target
            .map(|(volume, disk)| (volume.to_owned(), disk.copies.contains_key(&key)))
            .ok_or_else(storage_error)?;
        let Some(source) = self.volume_with(node, key) else {
            self.machines.entry(node).and_modify(|machine| drop(machine.chosen_volumes.insert(key, target)));
            return Ok(());
        };
        if is_under_way {
            return Ok(());
        }
        self.each_online_disk(node, |disk| disk.copies.retain(|copied, _| *copied != key));
        if source == target {
            return Ok(());
        }
        if self.log_dirs_of(node).any(|(_, disk)| disk.has_failed) {
            return Err(storage_error());
        }
        self.ledger.count("moves between volumes");
        self.note(format_args!("    {topic}-{index} from {source} to {target} on node {node}"));
        let done_at = self.tick + self.dice.u32(..4);
        if let Some(disk) = self.volume_mut(node, &target) {
            disk.copies.insert(key, done_at);
        }
        Ok(())
    }

    /// As the launcher does before it starts a server. `None` if it fails, as a new volume cannot be read.
    pub fn inspect_volumes(&self, machine: &Machine, leaving: &[String]) -> Option<Inspection> {
        let Some(first) = self.disks.get(&machine.disk) else { return Some(Inspection::default()) };
        let mut inspection = Inspection::default();
        let mut empty = Vec::from_iter((!first.is_formatted).then(|| DATA_VOLUME.to_owned()));
        let mut remains = BTreeSet::from_iter(first.logs.keys());
        for (volume, uid) in &machine.mounts {
            let disk = self.disks.get(uid)?;
            let (was_used, stays) = (first.volumes_in_use.contains(volume), !leaving.contains(volume));
            let is_used = if disk.has_failed {
                if stays && !was_used {
                    return None;
                }
                was_used
            } else if disk.is_formatted {
                remains.extend(disk.logs.keys());
                let is_released = !stays && disk.logs.is_empty() && disk.copies.is_empty();
                inspection.released.extend(is_released.then(|| volume.clone()));
                !is_released
            } else {
                empty.extend((stays || was_used).then(|| volume.clone()));
                stays
            };
            inspection.used.extend(is_used.then(|| volume.clone()));
        }
        empty.extend(first.volumes_in_use.iter().filter(|volume| !machine.mounts.contains_key(*volume)).cloned());
        if !empty.is_empty() {
            let has_lost = !first.is_formatted || empty.iter().any(|volume| first.volumes_in_use.contains(volume));
            let remains = remains.into_iter().map(|key| self.brokers.partitions[*key].name());
            let loss = if has_lost { Loss::AllBut(remains.collect()) } else { Loss::Nothing };
            inspection.report = Some(EmptyReport { volumes: EmptyVolumes(empty), loss });
        }
        Some(inspection)
    }

    /// Once the launcher has any permit that it needs. It formats and releases further volumes, and lists those in use.
    pub fn take_up_volumes(&mut self, machine: &mut Machine, Inspection { used, released, .. }: Inspection) {
        let mut replicas = Vec::from_iter(self.disks.get(&machine.disk).iter().flat_map(|it| it.logs.keys().copied()));
        for (volume, uid) in &machine.mounts {
            let Some(disk) = self.disks.get_mut(uid) else { continue };
            if used.contains(volume) {
                disk.is_formatted = true;
                replicas.extend(disk.logs.keys().filter(|_| !disk.has_failed));
            } else if released.contains(volume) {
                *disk = Disk::default();
            }
        }
        if BTreeSet::from_iter(&replicas).len() < replicas.len() {
            self.fail(format!("{} has a partition on two volumes", machine.pod));
        }
        if let Some(first) = self.disks.get_mut(&machine.disk) {
            first.volumes_in_use.clone_from(&used);
        }
        machine.further_log_dirs = used;
    }
}
