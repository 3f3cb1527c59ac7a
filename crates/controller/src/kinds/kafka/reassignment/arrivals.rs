//! Chooses the volume of each replica that a reassignment brings to a broker with several. Kafka would take the one with
//! the fewest replicas, however full it is, and even if it is being removed.

use std::collections::BTreeMap;

use quorate_api::{PartitionReassignment, ReplicaVolume};
use quorate_clients::kafka::ByPartition;
use quorate_planner::NodeId;
use quorate_planner::kafka::{Disk, Sizes};

use crate::effects::action::Action;
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::storage::directories::Directory;
use crate::ports::kafka::KafkaChange;

pub fn choose(moves: &[PartitionReassignment], sizes: &Sizes, servers: &Servers) -> Vec<ReplicaVolume> {
    let size = |step: &PartitionReassignment| sizes.get(&step.topic)?.get(&step.partition).copied();
    let mut arrivals = Vec::new();
    for (id, report) in servers.reports.iter().filter(|(_, report)| report.directories.0.len() > 1) {
        let arriving = Vec::from_iter(moves.iter().filter(|step| step.to.contains(id) && !step.from.contains(id)));
        let bytes = Vec::from_iter(arriving.iter().map(|step| size(step).unwrap_or_default()));
        let volumes = report.directories.plannable(|_| false).for_arrivals(&bytes);
        arrivals.extend(arriving.into_iter().zip(volumes).map(|(step, volume)| ReplicaVolume {
            topic: step.topic.clone(),
            partition: step.partition,
            broker: *id,
            volume: volume.to_owned(),
        }));
    }
    arrivals
}

fn directory<'a>(arrival: &ReplicaVolume, servers: &'a Servers) -> Option<&'a Directory> {
    servers.reports.get(&arrival.broker)?.directories.get(&arrival.volume).filter(|it| it.disk.is_some())
}

/// For each broker, the fullest of the volumes that the batch fills.
pub fn fullest(arrivals: &[ReplicaVolume], servers: &Servers) -> BTreeMap<NodeId, Disk> {
    let mut disks = Vec::from_iter(arrivals.iter().filter_map(|it| Some((it.broker, directory(it, servers)?.disk?))));
    disks.sort_by_key(|(_, disk)| disk.percent());
    let mut fullest = BTreeMap::new();
    fullest.extend(disks);
    fullest
}

/// Tells the brokers those choices, for the reassignments that are about to begin.
pub fn announce(
    arrivals: &[ReplicaVolume],
    orders: &ByPartition<Option<Vec<NodeId>>>,
    servers: &Servers,
) -> Vec<Action> {
    let mut by_broker = BTreeMap::<NodeId, ByPartition<String>>::new();
    for arrival in arrivals {
        let partition = (arrival.topic.clone(), arrival.partition);
        let begins = orders.get(&partition).is_some_and(Option::is_some);
        if let Some(directory) = directory(arrival, servers).filter(|_| begins) {
            by_broker.entry(arrival.broker).or_default().insert(partition, directory.path.clone());
        }
    }
    move_replicas(by_broker, servers)
}

/// Each broker is asked itself. The paths are those of its log directories.
pub fn move_replicas(by_broker: BTreeMap<NodeId, ByPartition<String>>, servers: &Servers) -> Vec<Action> {
    let request = |(id, paths): (NodeId, ByPartition<String>)| {
        Some(Action::Kafka(servers.reports.get(&id)?.endpoint.clone(), KafkaChange::MoveReplicas(paths)))
    };
    by_broker.into_iter().filter_map(request).collect()
}

#[test]
fn a_new_replica_is_sent_to_a_volume_that_stays_and_only_when_its_reassignment_begins() {
    use crate::kinds::kafka::servers::Report;
    use crate::kinds::kafka::storage::directories::{Directories, Outlook};

    let mut servers = Servers::with_one_partition(&[1], &[1, 2, 3]);
    let first = Directory::with("data", Outlook::Stays, Some(50), &[]);
    let both = vec![first.clone(), Directory::with("old", Outlook::Removed, Some(0), &[])];
    for (id, directories) in [(1, both.clone()), (2, both), (3, vec![first])] {
        servers.reports.insert(id, Report { directories: Directories(directories), ..Report::default() });
    }
    let step =
        PartitionReassignment { topic: "t".into(), partition: 0, from: vec![1], to: vec![1, 2, 3], minimum: None };
    let arrivals = choose(&[step], &Sizes::new(), &servers);
    assert_eq!(arrivals, [ReplicaVolume { topic: "t".into(), partition: 0, broker: 2, volume: "data".into() }]);
    assert_eq!(fullest(&arrivals, &servers), BTreeMap::from([(2, Disk { total: 100, used: 50 })]));

    for (order, requests) in [(Some(vec![1, 2, 3]), 1), (None, 0)] {
        let orders = ByPartition::from([(("t".to_owned(), 0), order)]);
        assert_eq!(announce(&arrivals, &orders, &servers).len(), requests);
    }
}
