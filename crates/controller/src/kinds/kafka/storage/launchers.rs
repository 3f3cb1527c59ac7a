//! Asks the launchers that have not started their servers what they wait for.

use futures::future::join_all;
use quorate_api::{KafkaFacts, Notice};
use quorate_clients::http::Request;
use quorate_node_spec::{EmptyVolumes, Refusal, WAITING_PORT};
use quorate_planner::Nodes;

use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::refused_volumes;
use crate::reader::Reader;

/// The answers of the launchers that have not started their servers.
#[derive(Default)]
pub struct Launchers {
    /// The nodes whose launchers report their first volume as empty. A Kafka node has no other volume today.
    pub empty: Nodes,
    /// The blockers for the nodes whose launchers refuse their volumes.
    pub refusals: Vec<Notice>,
}

pub async fn ask_launchers(io: &Reader, sets: &NodeSets<'_>, status: &KafkaFacts) -> Launchers {
    let may_wait = |node: &&Node<'_>| !node.serves() && node.process().is_some();
    let asked = sets.nodes.values().filter(may_wait).map(|node| async move {
        let answer = io.http.send(&Request::get(format!("http://{}:{WAITING_PORT}/", node.set.host(node.id)))).await;
        Some((node, String::from_utf8(answer.ok()?).ok()?))
    });
    let answers: Vec<_> = join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect();
    // Until the cluster has an id, nothing has been formatted, so an empty volume does not mean that data was lost.
    let empty = answers.iter().filter(|(node, answer)| {
        status.cluster_id.is_some()
            && node.volumes.first().is_some_and(|volume| reports_empty(answer, volume.spec.name))
    });
    let refusals = answers.iter().filter_map(|(node, answer)| Some((*node, Refusal::from_line(answer)?)));
    Launchers {
        empty: empty.map(|(node, _)| node.id).collect(),
        refusals: refused_volumes::blockers(refusals.collect()),
    }
}

fn reports_empty(answer: &str, volume: &str) -> bool {
    EmptyVolumes::from_line(answer).is_some_and(|empty| empty.contains(volume))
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
            assert_eq!(reports_empty(answer, DATA_VOLUME), is_empty, "{answer}");
        }
    }

    /// Otherwise a launcher would wait for a permit for a volume that the operator does not know.
    #[test]
    fn the_operator_and_the_launcher_give_the_volume_one_name() {
        assert_eq!(KafkaLayout::default().volumes[0].name, DATA_VOLUME);
    }
}
