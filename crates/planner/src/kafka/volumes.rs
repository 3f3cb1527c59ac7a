//! Which of a broker's volumes each replica belongs on. Kafka only counts replicas when it chooses one, and never moves any.

use std::collections::{BTreeMap, BTreeSet};

use super::{Disk, Progress};

/// A topic's name and a partition's index.
pub type PartitionId = (String, i32);

/// Added to each replica's size, so that empty replicas are spread too.
const OVERHEAD: u64 = 1 << 20;
/// Two volumes count as even if their fills differ by less than this share of the higher one.
const TOLERANCE: f64 = 0.1;
/// Kafka copies a replica into `<topic>-<index>.<32 characters>-future`, and a file's name has at most 255.
const LONGEST_MOVABLE_NAME: usize = 215;

/// A log directory that is online.
#[derive(Debug, Clone)]
pub struct Volume<'a> {
    pub name: &'a str,
    pub disk: Disk,
    /// False for one that is being removed or replaced.
    pub takes_replicas: bool,
    /// The bytes of each replica.
    pub replicas: &'a BTreeMap<PartitionId, u64>,
    /// The copies that are being made on it, of replicas on the broker's other volumes.
    pub arriving: &'a BTreeMap<PartitionId, u64>,
    /// Those of `replicas` that cannot stay.
    pub must_leave: BTreeSet<&'a PartitionId>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VolumeMove {
    pub partition: PartitionId,
    pub to: String,
    pub bytes: u64,
}

/// Why a replica that must leave its volume cannot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stuck {
    NoRoom(PartitionId),
    NameTooLong(PartitionId),
}

/// One broker's.
pub struct Volumes<'a>(pub Vec<Volume<'a>>);

/// A volume that takes replicas, with the moves that have been chosen so far.
struct Target<'v, 'a> {
    volume: &'v Volume<'a>,
    /// Replicas that leave free no space until their old copies have been deleted.
    disk: Disk,
    /// The sum of its replicas' weights. Unlike `disk`, it has no old copies, and no files of others.
    load: u64,
}

impl Target<'_, '_> {
    fn share(&self, bytes: u64) -> f64 {
        bytes as f64 / self.disk.total.max(1) as f64
    }

    fn book(&mut self, bytes: u64) {
        self.disk = self.disk.with(weight(bytes));
        self.load = self.load.saturating_add(weight(bytes));
    }
}

fn weight(bytes: u64) -> u64 {
    bytes.saturating_add(OVERHEAD)
}

fn is_movable((topic, index): &PartitionId) -> bool {
    format!("{topic}-{index}").len() <= LONGEST_MOVABLE_NAME
}

/// The emptiest of those that have room.
fn best_target<'t, 'v, 'a>(targets: &'t mut [Target<'v, 'a>], bytes: u64) -> Option<&'t mut Target<'v, 'a>> {
    let fitting = targets.iter_mut().filter(|target| target.disk.fits(bytes));
    fitting.min_by(|a, b| a.share(a.disk.used).total_cmp(&b.share(b.disk.used)))
}

impl<'a> Volumes<'a> {
    fn targets(&self) -> Vec<Target<'_, 'a>> {
        let takers = self.0.iter().filter(|volume| volume.takes_replicas);
        let load =
            |volume: &Volume<'_>| volume.replicas.values().map(|bytes| weight(*bytes)).fold(0, u64::saturating_add);
        takers.map(|volume| Target { volume, disk: volume.disk, load: load(volume) }).collect()
    }

    /// The volume that has the replica.
    pub fn holder(&self, partition: &PartitionId) -> Option<&Volume<'a>> {
        self.0.iter().find(|volume| volume.replicas.contains_key(partition))
    }

    /// A volume for each of the replicas that other brokers are about to send, by their sizes. A batch of reassignments
    /// is chosen to fit on the volume with the most room alone, so that one takes whatever fits nowhere else.
    pub fn for_arrivals(&self, sizes: &[u64]) -> Vec<&'a str> {
        let mut targets = self.targets();
        let roomiest = targets.iter().max_by_key(|target| target.disk.room()).map(|target| target.volume.name);
        let mut choose = |bytes: u64| {
            let Some(target) = best_target(&mut targets, bytes) else { return roomiest };
            target.book(bytes);
            Some(target.volume.name)
        };
        sizes.iter().filter_map(|bytes| choose(*bytes)).collect()
    }

    /// The next batch, of at most `most` moves. Those that are required come before those for balance.
    pub fn next_moves(&self, evens_out: bool, most: usize) -> Result<Vec<VolumeMove>, Stuck> {
        let mut batch = self.under_way(evens_out);
        batch.truncate(most);
        if !batch.is_empty() {
            return Ok(batch);
        }
        let (mut targets, mut stuck) = (self.targets(), None);
        let required = self.0.iter().flat_map(|volume| {
            volume.replicas.iter().filter(move |(partition, _)| volume.must_leave.contains(partition))
        });
        for (partition, bytes) in required {
            if batch.len() >= most {
                break;
            } else if !is_movable(partition) {
                stuck.get_or_insert_with(|| Stuck::NameTooLong(partition.clone()));
            } else if let Some(target) = best_target(&mut targets, *bytes) {
                target.book(*bytes);
                batch.push(VolumeMove { partition: partition.clone(), to: target.volume.name.into(), bytes: *bytes });
            } else {
                stuck.get_or_insert_with(|| Stuck::NoRoom(partition.clone()));
            }
        }
        if let Some(stuck) = stuck.filter(|_| batch.is_empty()) {
            return Err(stuck);
        }
        let balances = evens_out && batch.is_empty();
        while balances && batch.len() < most {
            let Some(step) = next_for_balance(&mut targets, &batch) else { break };
            batch.push(step);
        }
        Ok(batch)
    }

    /// The copies under way that no batch has, as after a restart of the broker. They are finished or cancelled first.
    /// One that has nothing to do with Quorate's work is left alone.
    fn under_way(&self, evens_out: bool) -> Vec<VolumeMove> {
        let mut moves = Vec::new();
        for volume in &self.0 {
            for partition in volume.arriving.keys() {
                let Some(holder) = self.holder(partition) else { continue };
                if evens_out || !volume.takes_replicas || holder.must_leave.contains(partition) {
                    let bytes = holder.replicas.get(partition).copied().unwrap_or_default();
                    moves.push(VolumeMove { partition: partition.clone(), to: volume.name.into(), bytes });
                }
            }
        }
        moves
    }

    pub fn progress(&self, partition: &PartitionId, to: &str, evens_out: bool) -> Progress {
        let holder = self.holder(partition).filter(|holder| holder.name != to);
        let Some((holder, target)) = holder.zip(self.0.iter().find(|volume| volume.name == to)) else {
            return Progress::Over;
        };
        let has_purpose = evens_out || holder.must_leave.contains(partition);
        let is_wanted = has_purpose && target.takes_replicas && !target.disk.is_critical();
        match (target.arriving.contains_key(partition), is_wanted) {
            (false, true) => Progress::Due,
            (true, true) => Progress::Copying,
            (true, false) => Progress::ToCancel,
            (false, false) => Progress::Over,
        }
    }
}

/// The largest replica that can go from a fuller volume to an emptier one, and leave that one no fuller than the first.
/// Each such step narrows their gap, so balancing ends.
fn next_for_balance(targets: &mut [Target<'_, '_>], batch: &[VolumeMove]) -> Option<VolumeMove> {
    targets.sort_by(|a, b| a.share(a.load).total_cmp(&b.share(b.load)));
    let count = targets.len();
    let mut pairs = (0..count).flat_map(|to| (to + 1..count).rev().map(move |from| (from, to)));
    let (from, to, step) = pairs.find_map(|(from, to)| {
        let (source, target) = (&targets[from], &targets[to]);
        if target.share(target.load) >= source.share(source.load) * (1.0 - TOLERANCE) {
            return None;
        }
        let narrows = |bytes: u64| {
            let moved = weight(bytes);
            target.share(target.load.saturating_add(moved)) <= source.share(source.load.saturating_sub(moved))
        };
        let candidates = source.volume.replicas.iter().filter(|(partition, bytes)| {
            narrows(**bytes)
                && target.disk.fits(**bytes)
                && batch.iter().all(|chosen| chosen.partition != **partition)
                && is_movable(partition)
        });
        let (partition, bytes) = candidates.max_by_key(|(_, bytes)| **bytes)?;
        Some((from, to, VolumeMove { partition: partition.clone(), to: target.volume.name.into(), bytes: *bytes }))
    })?;
    targets[from].load = targets[from].load.saturating_sub(weight(step.bytes));
    targets[to].book(step.bytes);
    Some(step)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GI: u64 = 1 << 30;

    struct Model {
        name: &'static str,
        total: u64,
        is_leaving: bool,
        replicas: BTreeMap<PartitionId, u64>,
        arriving: BTreeMap<PartitionId, u64>,
    }

    /// Sizes are in gibibytes. Its replicas are those of the topic that has its name.
    fn volume(name: &'static str, total: u64, sizes: &[u64]) -> Model {
        let replicas = sizes.iter().zip(0..).map(|(size, index)| ((name.to_owned(), index), size * GI)).collect();
        Model { name, total: total * GI, is_leaving: false, replicas, arriving: BTreeMap::new() }
    }

    fn leaving(name: &'static str, sizes: &[u64]) -> Model {
        Model { is_leaving: true, ..volume(name, 100, sizes) }
    }

    fn observe(models: &[Model]) -> Volumes<'_> {
        Volumes(Vec::from_iter(models.iter().map(|model| Volume {
            name: model.name,
            disk: Disk { total: model.total, used: model.replicas.values().chain(model.arriving.values()).sum() },
            takes_replicas: !model.is_leaving,
            replicas: &model.replicas,
            arriving: &model.arriving,
            must_leave: model.replicas.keys().filter(|_| model.is_leaving).collect(),
        })))
    }

    /// Carries out batches of two until there is none, and returns each volume's gibibytes.
    fn settle(mut models: Vec<Model>, evens_out: bool) -> Result<Vec<u64>, Stuck> {
        for _ in 0..20 {
            let batch = observe(&models).next_moves(evens_out, 2)?;
            if batch.is_empty() {
                return Ok(models.iter().map(|model| model.replicas.values().sum::<u64>() / GI).collect());
            }
            assert!(batch.len() <= 2, "{batch:?}");
            for VolumeMove { partition, to, bytes } in batch {
                for model in &mut models {
                    model.replicas.remove(&partition);
                    model.replicas.extend((model.name == to).then(|| (partition.clone(), bytes)));
                }
            }
        }
        panic!("it never ends");
    }

    #[test]
    fn a_leaving_volume_is_emptied_onto_those_with_room() {
        let no_room = |index| Err(Stuck::NoRoom(("x".into(), index)));
        for (case, models, expected) in [
            ("one target", vec![volume("a", 100, &[10]), leaving("x", &[30, 20, 0])], Ok(vec![60, 0])),
            (
                "the emptier of two",
                vec![volume("a", 100, &[50]), volume("b", 100, &[]), leaving("x", &[20, 20])],
                Ok(vec![50, 40, 0]),
            ),
            ("up to the limit", vec![volume("a", 100, &[60]), leaving("x", &[25])], Ok(vec![85, 0])),
            ("past the limit", vec![volume("a", 100, &[60]), leaving("x", &[20, 6])], no_room(1)),
            ("no target", vec![leaving("x", &[0])], no_room(0)),
        ] {
            assert_eq!(settle(models, false), expected, "{case}");
        }
    }

    #[test]
    fn a_replica_whose_copy_could_have_no_name_is_reported() {
        for (length, is_stuck) in [(213, false), (214, true)] {
            let mut source = leaving("x", &[]);
            source.replicas.insert(("t".repeat(length), 0), 0);
            assert_eq!(settle(vec![volume("a", 100, &[]), source], false).is_err(), is_stuck, "{length}");
        }
    }

    #[test]
    fn volumes_are_evened_out_by_their_capacity_and_only_when_asked() {
        let six = || volume("a", 100, &[10; 6]);
        for (case, models, evens_out, expected) in [
            ("nobody asked", vec![six(), volume("b", 100, &[])], false, vec![60, 0]),
            ("the same size", vec![six(), volume("b", 100, &[])], true, vec![30, 30]),
            ("twice the size", vec![six(), volume("b", 200, &[])], true, vec![20, 40]),
            ("three", vec![six(), volume("b", 100, &[]), volume("c", 100, &[])], true, vec![20, 20, 20]),
            ("one replica", vec![volume("a", 100, &[50]), volume("b", 100, &[])], true, vec![50, 0]),
            ("even enough", vec![volume("a", 100, &[50, 1]), volume("b", 100, &[47])], true, vec![51, 47]),
        ] {
            assert_eq!(settle(models, evens_out), Ok(expected), "{case}");
        }
    }

    #[test]
    fn a_move_goes_on_only_while_it_is_wanted() {
        use Progress::*;
        let partition: PartitionId = ("a".into(), 0);
        let copying = |model: Model| Model { arriving: [(partition.clone(), 0)].into(), ..model };
        let (source, target) = (|| volume("a", 100, &[1]), || volume("b", 100, &[]));
        for (case, models, evens_out, expected) in [
            ("it is to begin", [leaving("a", &[1]), target()], false, Due),
            ("it has begun", [leaving("a", &[1]), copying(target())], false, Copying),
            ("for balance", [source(), copying(target())], true, Copying),
            ("the removal was taken back", [source(), copying(target())], false, ToCancel),
            ("taken back before it began", [source(), target()], false, Over),
            ("the target leaves", [source(), copying(leaving("b", &[]))], true, ToCancel),
            ("the target is nearly full", [leaving("a", &[1]), copying(volume("b", 100, &[96]))], false, ToCancel),
            ("the topic was deleted", [leaving("a", &[]), target()], false, Over),
        ] {
            assert_eq!(observe(&models).progress(&partition, "b", evens_out), expected, "{case}");
        }
        let arrived = [volume("a", 100, &[1])];
        assert_eq!(observe(&arrived).progress(&partition, "a", true), Over);
    }

    #[test]
    fn a_copy_onto_a_leaving_volume_is_taken_over_and_someone_elses_is_not() {
        for (target, expected) in [(leaving("b", &[]), 1), (volume("b", 100, &[]), 0)] {
            let models = [volume("a", 100, &[1]), Model { arriving: [(("a".into(), 0), 0)].into(), ..target }];
            assert_eq!(observe(&models).next_moves(false, 5).map(|batch| batch.len()), Ok(expected));
        }
    }

    #[test]
    fn new_replicas_go_where_they_fit_and_never_to_a_leaving_volume() {
        let models = [volume("a", 100, &[80]), volume("b", 10, &[]), volume("c", 100, &[20]), leaving("x", &[])];
        assert_eq!(observe(&models).for_arrivals(&[30 * GI, 6 * GI, 2 * GI]), ["c", "b", "c"]);
    }
}
