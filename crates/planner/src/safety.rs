use std::collections::BTreeMap;

use crate::{Blocker, NodeId, Nodes, Warning};

/// What the rest of the cluster says about a node that does not answer the operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Silence {
    /// It still takes part, or nobody can tell. The fault may be in the operator's own network.
    Unconfirmed,
    /// It has dropped out of one role, but may still count as a voter or be in an ISR, so stopping it needs the usual
    /// check.
    PartlyOut,
    /// It has dropped out of every role, so stopping it takes nothing away.
    Out,
}

/// What "safe" means for one kind of cluster. Whatever was not observed is an `Err`.
pub trait Safety {
    /// Whether the node's current process has caught up with the quorum, and with all the data that it should have.
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker>;

    /// The node that leads the quorum, and so goes last.
    fn leader(&self) -> Option<NodeId>;

    /// Whether the quorum, and each partition or shard of `node`, stay available without it and without `gone`.
    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker>;

    /// Whether all the data on the node's disk is also on other nodes, not counting `gone`.
    fn can_erase(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        without_risk(node, self.can_spare(node, gone)?)
    }

    /// For a pod that is not ready: whether its server is a voter or in an ISR all the same, and is needed there
    /// because another node is down.
    fn depends_on(&self, _node: NodeId, _gone: &Nodes) -> bool {
        false
    }

    /// `Some` if the node's own process did not answer.
    fn silence(&self, node: NodeId) -> Option<Silence>;

    /// Whether a silent node gave no reply at all. One that replies that it has left may have been taken out on purpose.
    fn is_unresponsive(&self, _node: NodeId) -> bool {
        true
    }

    /// Whether it is out of the cluster, and cannot rejoin with the credentials that it started with.
    fn is_locked_out(&self, _node: NodeId) -> bool {
        false
    }

    /// For a forecast: the check as it will be once these nodes have restarted, if that differs.
    fn once_restarted<'a>(&'a self, _nodes: &Nodes) -> Option<Box<dyn Safety + 'a>> {
        None
    }
}

pub(crate) fn observed<'a, T>(what: &str, seen: &'a Result<T, String>) -> Result<&'a T, Blocker> {
    seen.as_ref().map_err(|cause| Blocker::NotObserved { what: what.to_owned(), cause: cause.clone() })
}

/// What a node's own process said. `noun` is what its kind calls a node.
pub(crate) fn answer_of<T: Clone>(
    noun: &str,
    node: NodeId,
    answers: &BTreeMap<NodeId, Result<T, String>>,
) -> Result<T, Blocker> {
    let answer = answers.get(&node).cloned().unwrap_or_else(|| Err("it was not asked".into()));
    answer.map_err(|cause| Blocker::NotObserved { what: format!("{noun} {node}"), cause })
}

/// Turns a restart's warning into a blocker: what is only unavailable during a restart would be lost with the disk.
pub(crate) fn without_risk(node: NodeId, warnings: impl IntoIterator<Item = Warning>) -> Result<(), Blocker> {
    let what = |warning| match warning {
        Warning::SmallQuorum { voters } => format!("a vote that a quorum of {voters} cannot do without"),
        Warning::UnprotectedPartition { partition } => {
            format!("a replica that partition {partition} cannot do without")
        }
        Warning::UnprotectedShard { shard } => format!("the only copy of {shard}"),
    };
    warnings.into_iter().next().map_or(Ok(()), |warning| Err(Blocker::Irreplaceable { node, what: what(warning) }))
}
