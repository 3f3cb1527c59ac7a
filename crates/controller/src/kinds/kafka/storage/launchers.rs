//! Asks the launchers that have not started their servers what they wait for.

use futures::future::join_all;
use quorate_api::{KafkaFacts, Notice};
use quorate_clients::http::Request;
use quorate_node_spec::{EMPTY_DISK, Refusal, WAITING_PORT};
use quorate_planner::Nodes;

use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::refused_volumes;
use crate::reader::Reader;

/// What the launchers say that have not started their servers.
#[derive(Default)]
pub struct Launchers {
    /// The nodes that wait on an empty disk.
    pub empty: Nodes,
    /// For the nodes that refuse their volumes.
    pub refusals: Vec<Notice>,
}

pub async fn ask_launchers(io: &Reader, sets: &NodeSets<'_>, status: &KafkaFacts) -> Launchers {
    let may_wait = |node: &&Node<'_>| !node.serves() && node.process().is_some();
    let asked = sets.nodes.values().filter(may_wait).map(|node| async move {
        let answer = io.http.send(&Request::get(format!("http://{}:{WAITING_PORT}/", node.set.host(node.id)))).await;
        Some((node, String::from_utf8(answer.ok()?).ok()?))
    });
    let answers: Vec<_> = join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect();
    // Before a cluster has its id, an empty disk is no loss.
    let empty = answers.iter().filter(|(_, answer)| status.cluster_id.is_some() && answer == EMPTY_DISK);
    let refusals = answers.iter().filter_map(|(node, answer)| Some((*node, Refusal::from_line(answer)?)));
    Launchers {
        empty: empty.map(|(node, _)| node.id).collect(),
        refusals: refused_volumes::blockers(refusals.collect()),
    }
}
