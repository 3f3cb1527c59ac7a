//! After a restart, a broker becomes the leader of its preferred partitions again, and loads the group and transaction
//! coordinators that come with them. The next wave waits for both. Otherwise one zone would load its own coordinators
//! and those of the next zone at once.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use quorate_api::{NodeTimer, RollStatus};
use quorate_planner::{Blocker, NodeId, Nodes, Safety};

use crate::effects::action::Action;
use crate::kinds::kafka::servers::Servers;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::roll_record::stored_time;
use crate::ports::kafka::{KafkaChange, KafkaError};
use crate::reader::Reader;

/// As many as Kafka's own rebalance elects at once. It refuses a request for more than 10,000 as a whole.
const ELECTIONS_PER_REQUEST: usize = 1000;
/// Neither step protects data, so the next wave waits no longer than this. Elections are still retried afterwards.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);

/// The brokers that have restarted, and have yet to lead their preferred partitions or to load their coordinators.
pub struct ReturningBrokers(BTreeMap<NodeId, (Step, NodeTimer)>);

enum Step {
    /// It awaits a preferred leader election for these partitions.
    Election(Vec<(String, i32)>),
    /// It is loading its group or transaction coordinators.
    Loading,
    /// An earlier reconcile saw it at one of the other steps, and now it lags or cannot be observed.
    Unknown,
}

impl ReturningBrokers {
    pub async fn observe(io: &Reader, sets: &NodeSets<'_>, servers: &Servers, roll: &RollStatus) -> Self {
        let asked = sets.nodes.values().filter(|node| servers.kafka.brokers.contains(&node.id)).map(|node| async {
            let (id, process, uid) = (node.id, node.process()?, &node.pod?.metadata.uid);
            let earlier = roll.resuming.iter().find(|timer| timer.id == id && timer.process == process);
            let is_new_pod = match roll.wave.iter().find(|member| member.id == id) {
                Some(member) if member.pod_uid == *uid => return None,
                Some(_) => true,
                None => roll.away.contains(&id),
            };
            let now = stored_time(io.clock.now().into())?;
            let timer = earlier.cloned().or(is_new_pod.then_some(NodeTimer { id, process, since: now }))?;
            let step = match servers.kafka.caught_up(id) {
                Ok(()) => next_step(io, servers, &timer).await?,
                Err(_) => earlier.map(|_| Step::Unknown)?,
            };
            Some((id, (step, timer)))
        });
        Self(join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect())
    }

    /// Leaves out the brokers that have been scaled away.
    pub fn forget(&mut self, removed: &Nodes) {
        self.0.retain(|id, _| !removed.contains(id));
    }

    pub fn timers(&self) -> Vec<NodeTimer> {
        self.0.values().map(|(_, timer)| timer.clone()).collect()
    }

    pub fn hold(&self, now: Timestamp) -> Option<Blocker> {
        self.0.iter().filter(|(_, (_, timer))| !is_overdue(timer, now)).find_map(|(&node, (step, _))| match step {
            Step::Election(_) => Some(Blocker::ElectingLeaders { node }),
            Step::Loading => Some(Blocker::CoordinatorsLoading { node }),
            Step::Unknown => None,
        })
    }

    pub fn elections(&self, servers: &Servers) -> Vec<Action> {
        let owed = self.0.values().flat_map(|(step, _)| match step {
            Step::Election(partitions) => partitions.clone(),
            Step::Loading | Step::Unknown => Vec::new(),
        });
        let Some(leader) = &servers.leader else { return Vec::new() };
        requests(&Vec::from_iter(owed)).map(|change| Action::Kafka(leader.clone(), change)).collect()
    }
}

fn requests(owed: &[(String, i32)]) -> impl Iterator<Item = KafkaChange> {
    owed.chunks(ELECTIONS_PER_REQUEST).map(|chunk| KafkaChange::ElectPreferredLeaders(chunk.to_vec()))
}

fn is_overdue(timer: &NodeTimer, now: Timestamp) -> bool {
    now.duration_since(timer.since.0) > LONGEST_WAIT
}

async fn next_step(io: &Reader, servers: &Servers, timer: &NodeTimer) -> Option<Step> {
    let owed = Vec::from_iter(servers.kafka.placement.as_ref().ok()?.owed_to(timer.id));
    if !owed.is_empty() {
        return Some(Step::Election(owed));
    }
    let report = servers.reports.get(&timer.id).filter(|_| !is_overdue(timer, io.clock.now()))?;
    match io.kafka.coordinators_are_loading(&report.endpoint).await {
        // A broker that refuses the request or does not support it will never answer, so it is not waited for.
        Ok(false) | Err(KafkaError::Refused { .. } | KafkaError::Unsupported(_)) => None,
        Ok(true) | Err(_) => Some(Step::Loading),
    }
}

/// Asks for an election for the partitions that have no leader although all their brokers are unfenced, which can
/// happen after a disk was replaced. The election is not unclean: Kafka picks the partition's last known leader.
pub fn elect_overlooked(servers: &Servers) -> Option<Action> {
    let (placement, (broker, _)) = (servers.kafka.placement.as_ref().ok()?, servers.current_broker.as_ref()?);
    let partitions = Vec::from_iter(placement.overlooked().take(ELECTIONS_PER_REQUEST));
    (!partitions.is_empty()).then(|| Action::Kafka(broker.clone(), KafkaChange::ElectPreferredLeaders(partitions)))
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;

    #[test]
    fn many_elections_go_a_thousand_at_a_time() {
        let owed = Vec::from_iter((0..10_400).map(|index| ("orders".to_owned(), index)));
        let chunks = requests(&owed).map(|change| match change {
            KafkaChange::ElectPreferredLeaders(partitions) => partitions,
            other => panic!("{other}"),
        });
        let chunks = Vec::from_iter(chunks);
        assert_eq!((chunks.len(), chunks[0].len(), chunks.concat()), (11, 1000, owed));
    }

    #[test]
    fn the_next_wave_waits_for_five_minutes_at_most() {
        let cases = [
            (Step::Election(Vec::new()), 299, Some(Blocker::ElectingLeaders { node: 1 })),
            (Step::Loading, 299, Some(Blocker::CoordinatorsLoading { node: 1 })),
            (Step::Loading, 301, None),
            (Step::Unknown, 0, None),
        ];
        for (step, seconds, expected) in cases {
            let timer = NodeTimer { id: 1, process: String::new(), since: Time(Timestamp::UNIX_EPOCH) };
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds);
            assert_eq!(ReturningBrokers([(1, (step, timer))].into()).hold(now), expected);
        }
    }
}
