//! A broker's log directories, each traced to its volume.

use std::path::Path;

use quorate_clients::kafka::{ByPartition, LogDir};
use quorate_planner::kafka::{Disk, Volume, Volumes};

use crate::nodes::node::Node;

/// What is to become of a log directory.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outlook {
    Stays,
    /// Its volume has left the spec.
    Removed,
    /// Its volume is to be replaced, while the broker keeps another.
    Replaced,
}

#[derive(Debug, Clone)]
pub struct Directory {
    pub volume: String,
    pub path: String,
    pub outlook: Outlook,
    /// `None` if it has failed.
    pub disk: Option<Disk>,
    /// These two are empty unless the replicas were asked for.
    pub replicas: ByPartition<u64>,
    pub arriving: ByPartition<u64>,
}

/// Empty if they are not known.
#[derive(Debug, Clone, Default)]
pub struct Directories(pub Vec<Directory>);

impl Directories {
    /// Unknown if any of them is on no volume of the node's, since a volume would then seem to be out of use.
    pub fn new(node: &Node<'_>, reported: Vec<LogDir>) -> Self {
        let (is_alone, replaced) = (reported.len() == 1, node.partial_loss());
        let directory = |LogDir { path, space, replicas, arriving }| {
            let mut volumes = node.set.volumes.iter();
            let volume = volumes.find(|volume| is_alone || Path::new(&path).starts_with(&volume.mount_path))?;
            let outlook = match (volume.is_wanted(), replaced.contains(&volume.name.as_str())) {
                (false, _) => Outlook::Removed,
                (true, true) => Outlook::Replaced,
                (true, false) => Outlook::Stays,
            };
            let disk =
                space.map(|it| Disk { total: it.total_bytes, used: it.total_bytes.saturating_sub(it.usable_bytes) });
            Some(Directory { volume: volume.name.clone(), path, outlook, disk, replicas, arriving })
        };
        let mut all = reported.into_iter().map(directory).collect::<Option<Vec<_>>>().unwrap_or_default();
        // Kafka lists them in no fixed order.
        all.sort_by(|a, b| a.volume.cmp(&b.volume));
        Self(all)
    }

    pub fn get(&self, volume: &str) -> Option<&Directory> {
        self.0.iter().find(|directory| directory.volume == volume)
    }

    pub fn failed(&self) -> impl Iterator<Item = &Directory> {
        self.0.iter().filter(|directory| directory.disk.is_none())
    }

    pub fn has_failed(&self) -> bool {
        self.failed().next().is_some()
    }

    fn staying_disks(&self) -> impl Iterator<Item = Disk> {
        self.0.iter().filter(|directory| directory.outlook == Outlook::Stays).filter_map(|directory| directory.disk)
    }

    /// What one batch of reassignments must fit on.
    pub fn roomiest(&self) -> Option<Disk> {
        self.staying_disks().max_by_key(|disk| disk.room())
    }

    /// What all the batches must fit on.
    pub fn combined(&self) -> Option<Disk> {
        let add =
            |a: Disk, b: Disk| Disk { total: a.total.saturating_add(b.total), used: a.used.saturating_add(b.used) };
        self.staying_disks().reduce(add)
    }

    /// For the planner. `must_leave` tells whether a replica cannot stay on a volume that is being replaced.
    pub fn plannable(&self, must_leave: impl Fn(&(String, i32)) -> bool) -> Volumes<'_> {
        let mut volumes = Vec::new();
        for Directory { volume, outlook, disk, replicas, arriving, .. } in &self.0 {
            let Some(disk) = *disk else { continue };
            let leaves = |partition: &&(String, i32)| match outlook {
                Outlook::Stays => false,
                Outlook::Removed => true,
                Outlook::Replaced => must_leave(partition),
            };
            volumes.push(Volume {
                name: volume,
                disk,
                takes_replicas: *outlook == Outlook::Stays,
                replicas,
                arriving,
                must_leave: replicas.keys().filter(leaves).collect(),
            });
        }
        Volumes(volumes)
    }
}

#[cfg(test)]
impl Directory {
    /// With 100 bytes, of which `used` are taken by the partitions of the topic `t` that have these indexes.
    pub fn with(volume: &str, outlook: Outlook, used: Option<u64>, partitions: &[i32]) -> Self {
        Self {
            volume: volume.into(),
            path: format!("/{volume}/log"),
            outlook,
            disk: used.map(|used| Disk { total: 100, used }),
            replicas: partitions.iter().map(|index| (("t".to_owned(), *index), 0)).collect(),
            arriving: ByPartition::new(),
        }
    }
}

#[test]
fn only_volumes_that_work_and_stay_have_room() {
    let directories = Directories(vec![
        Directory::with("data", Outlook::Stays, Some(70), &[]),
        Directory::with("failed", Outlook::Stays, None, &[]),
        Directory::with("more", Outlook::Stays, Some(40), &[]),
        Directory::with("old", Outlook::Removed, Some(0), &[]),
        Directory::with("worn", Outlook::Replaced, Some(0), &[]),
    ]);
    assert_eq!(directories.roomiest(), Some(Disk { total: 100, used: 40 }));
    assert_eq!(directories.combined(), Some(Disk { total: 200, used: 110 }));
    assert_eq!(Directories::default().roomiest(), None);
}
