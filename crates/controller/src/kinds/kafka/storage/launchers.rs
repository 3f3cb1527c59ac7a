//! Asks the launchers that have not started their servers what they wait for.

use std::collections::BTreeMap;

use futures::future::join_all;
use quorate_api::{KafkaFacts, Notice};
use quorate_clients::http::Request;
use quorate_node_spec::{EmptyReport, Loss, Refusal, WAITING_PORT};
use quorate_planner::kafka::Kafka;
use quorate_planner::{NodeId, Nodes};

use crate::kinds::kafka::pools::leaving::is_in_use;
use crate::nodes::node::{Node, NodeVolume};
use crate::nodes::node_sets::NodeSets;
use crate::nodes::{pods, pvcs, refused_volumes};
use crate::reader::Reader;

/// A broker with several volumes names each partition that it still has.
const LARGEST_ANSWER: usize = 16 << 20;

/// The answers of the launchers that have not started their servers.
#[derive(Default)]
pub struct Launchers {
    /// From those that wait for a format permit.
    pub reports: BTreeMap<NodeId, EmptyReport>,
    /// Those of them that report their first volume.
    without_first: Nodes,
    /// The blockers for the nodes whose launchers refuse their volumes.
    pub refusals: Vec<Notice>,
}

pub async fn ask_launchers(io: &Reader, sets: &NodeSets<'_>, status: &KafkaFacts) -> Launchers {
    let may_wait =
        |node: &&Node<'_>| !node.serves() && node.process().is_some() && !node.pod.is_some_and(pods::is_inherited);
    let asked = sets.nodes.values().filter(may_wait).map(|node| async move {
        let url = format!("http://{}:{WAITING_PORT}/", node.set.host(node.id));
        let answer = io.http.send(&Request { largest_body: LARGEST_ANSWER, ..Request::get(url) }).await;
        Some((node, String::from_utf8(answer.ok()?).ok()?))
    });
    let answers: Vec<_> = join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect();
    // Until the cluster has an id, nothing has been formatted, so an empty volume does not mean that data was lost.
    let reports = answers.iter().filter(|_| status.cluster_id.is_some());
    let reports = reports.filter_map(|(node, answer)| Some((node.id, EmptyReport::from_text(answer)?)));
    let reports = BTreeMap::from_iter(reports);
    let lacks_first =
        |node: &&Node<'_>| reports.get(&node.id).is_some_and(|it| it.volumes.contains(node.set.first_volume()));
    let without_first = sets.nodes.values().filter(lacks_first).map(|node| node.id).collect();
    let refusals = answers.iter().filter_map(|(node, answer)| Some((*node, Refusal::from_line(answer)?)));
    Launchers { reports, without_first, refusals: refused_volumes::blockers(refusals.collect()) }
}

impl Launchers {
    /// Tells the planner what the nodes have lost.
    pub fn note_losses(&self, kafka: &mut Kafka) {
        for (id, report) in &self.reports {
            let has_lost_first = self.without_first.contains(id);
            kafka.empty.extend(has_lost_first.then_some(*id));
            if let (Loss::AllBut(remains), Ok(placement)) = (&report.loss, &mut kafka.placement)
                && !(has_lost_first && remains.is_empty())
            {
                placement.note_remains(*id, remains.clone());
            }
        }
    }

    /// For a launcher that waits: a volume that may have the node's data, and that its pod does not mount. That is so if
    /// the scout of a new volume is recreated on the kept template. No permit can help it, but another pod does.
    pub fn left_out<'n, 'a>(&self, node: &'n Node<'a>) -> Option<&'n NodeVolume<'a>> {
        let report = self.reports.get(&node.id)?;
        node.volumes.iter().filter(|volume| !node.mounts(volume.spec) && !volume.is_being_deleted()).find(|volume| {
            let is_missed = report.volumes.contains(&volume.spec.name);
            volume.pvc.is_some_and(|pvc| is_in_use(pvc) || is_missed && pvcs::is_bound(pvc) && !pvcs::is_retired(pvc))
        })
    }
}

#[cfg(test)]
mod tests {
    use quorate_api::DATA_VOLUME;
    use quorate_node_spec::KafkaLayout;

    use super::*;

    #[test]
    fn the_answers_of_this_launcher_and_of_the_last_release_are_understood() {
        for (answer, is_empty) in [
            ("quorate: the disk is empty", true),
            ("quorate: these volumes are empty: data,more", true),
            ("quorate: these volumes are empty: more", false),
            ("quorate: these volumes are empty: data-0", false),
            ("quorate: refused, as there is unknown data in data", false),
            ("", false),
        ] {
            let report = EmptyReport::from_text(answer);
            assert_eq!(report.is_some_and(|it| it.volumes.contains(DATA_VOLUME)), is_empty, "{answer}");
        }
    }

    /// Otherwise a launcher would wait for a permit for a volume that the operator does not know.
    #[test]
    fn the_operator_and_the_launcher_give_the_volume_one_name() {
        assert_eq!(KafkaLayout::default().volumes[0].name, DATA_VOLUME);
    }
}
