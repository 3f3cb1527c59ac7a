//! Where the topic's replicas belong.

use std::collections::BTreeSet;

use quorate_clients::kafka::RegisteredBroker;

const MOST_REPLICAS: usize = 3;

/// The replicas of each partition, preferred leader first, with as few changes to `current` as will do.
///
/// Every broker gets a partition. Kafka cannot remove one, so those of removed brokers are kept, and go to the next
/// new brokers. A partition that is well placed stays as it is, even if a broker is fenced.
pub fn assign(brokers: &[RegisteredBroker], current: &[Vec<i32>]) -> Vec<Vec<i32>> {
    let find = |id: &i32| brokers.iter().find(|broker| broker.id == *id);
    let mut partitions: Vec<Vec<_>> = current.iter().map(|ids| ids.iter().filter_map(find).collect()).collect();
    partitions.resize(current.len().max(brokers.len()), Vec::new());

    let mut leading = BTreeSet::new();
    let has_own_leader = |index: usize| current.get(index).and_then(|ids| find(ids.first()?));
    let spare: Vec<_> = (0..partitions.len())
        .filter(|index| !has_own_leader(*index).is_some_and(|leader| leading.insert(leader.id)))
        .collect();
    for (broker, index) in brokers.iter().filter(|broker| !leading.contains(&broker.id)).zip(spare) {
        partitions[index].retain(|replica| replica.id != broker.id);
        partitions[index].insert(0, broker);
    }
    partitions.iter().map(|held| replicas(brokers, held)).collect()
}

/// The highest `min.insync.replicas` that lets any one rack restart at once, and at least 1.
pub fn min_in_sync(brokers: &[RegisteredBroker], partitions: &[Vec<i32>]) -> usize {
    let survivors = |ids: &Vec<i32>| {
        let held: Vec<_> = brokers.iter().filter(|broker| ids.contains(&broker.id)).collect();
        held.len() - held.iter().map(|broker| neighbours(broker, &held)).max().unwrap_or(0)
    };
    partitions.iter().map(survivors).min().unwrap_or(1).clamp(1, MOST_REPLICAS - 1)
}

/// Keeps the leader, then prefers a new rack, a replica that is already there, a running broker, and the next id.
fn replicas(brokers: &[RegisteredBroker], held: &[&RegisteredBroker]) -> Vec<i32> {
    let Some(leader) = held.first().copied().or(brokers.first()) else {
        return Vec::new();
    };
    let mut chosen = vec![leader];
    while chosen.len() < MOST_REPLICAS {
        let next = brokers.iter().filter(|broker| !chosen.contains(broker)).min_by_key(|broker| {
            let place = held.iter().position(|replica| replica == broker).unwrap_or(usize::MAX);
            (neighbours(broker, &chosen), place, broker.fenced, broker.id < leader.id, broker.id)
        });
        let Some(next) = next else { break };
        chosen.push(next);
    }
    chosen.iter().map(|broker| broker.id).collect()
}

/// How many of `others` share the broker's rack. A broker without one is a rack of its own.
fn neighbours(broker: &RegisteredBroker, others: &[&RegisteredBroker]) -> usize {
    others.iter().filter(|other| other.id == broker.id || (other.rack.is_some() && other.rack == broker.rack)).count()
}

#[cfg(test)]
mod tests {
    use quorate_clients::kafka::Address;

    use super::*;

    /// One letter for each broker's rack, or `-` for none. Ids start at 0.
    fn cluster(racks: &str) -> Vec<RegisteredBroker> {
        let broker = |(rack, id): (char, i32)| RegisteredBroker {
            id,
            address: Address { host: "localhost".into(), port: 9091 },
            rack: (rack != '-').then(|| rack.to_string()),
            fenced: false,
        };
        racks.chars().zip(0..).map(broker).collect()
    }

    fn assert_sound(brokers: &[RegisteredBroker], partitions: &[Vec<i32>]) {
        let leaders: BTreeSet<_> = partitions.iter().map(|replicas| replicas[0]).collect();
        assert_eq!(leaders, brokers.iter().map(|broker| broker.id).collect());
        let rack = |broker: &RegisteredBroker| broker.rack.clone().unwrap_or(broker.id.to_string());
        let racks: BTreeSet<_> = brokers.iter().map(rack).collect();
        for replicas in partitions {
            let held: Vec<_> = brokers.iter().filter(|broker| replicas.contains(&broker.id)).map(rack).collect();
            assert_eq!((held.len(), replicas.len()), (brokers.len().min(3), brokers.len().min(3)));
            assert_eq!(BTreeSet::from_iter(held).len(), racks.len().min(3), "{replicas:?}");
        }
    }

    #[test]
    fn any_cluster_can_become_any_other_and_then_rests() {
        let shapes = ["-", "--", "---", "-----", "aaa", "aabb", "aaab", "abc", "aabbcc", "abcabc", "aaaabc", "abcd"];
        for (from, to) in shapes.iter().flat_map(|from| shapes.map(|to| (cluster(from), cluster(to)))) {
            let before = assign(&from, &[]);
            assert_sound(&from, &before);
            let after = assign(&to, &before);
            assert_sound(&to, &after);
            assert_eq!(after.len(), from.len().max(to.len()));
            assert_eq!(assign(&to, &after), after);
        }
    }

    #[test]
    fn a_fenced_broker_moves_nothing() {
        let mut brokers = cluster("aabbcc");
        let before = assign(&brokers, &[]);
        brokers[2].fenced = true;
        assert_eq!(assign(&brokers, &before), before);
    }

    #[test]
    fn growth_leaves_sound_partitions_alone() {
        let before = assign(&cluster("abc"), &[]);
        assert_eq!(assign(&cluster("abcabc"), &before)[..3], before);
    }

    #[test]
    fn min_insync_replicas_lets_any_one_rack_restart() {
        for (racks, expected) in [("-", 1), ("--", 1), ("---", 2), ("aaa", 1), ("aabb", 1), ("aabbcc", 2)] {
            let brokers = cluster(racks);
            assert_eq!(min_in_sync(&brokers, &assign(&brokers, &[])), expected, "{racks}");
        }
    }
}
