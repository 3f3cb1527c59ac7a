use crate::{Blocker, NodeId, Nodes, Warning};

/// What "safe" means for one kind of cluster. Whatever was not observed is an `Err`.
pub trait Safety {
    /// Whether the process that runs now holds all that it should.
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker>;

    /// The node that leads the quorum, and so goes last.
    fn leader(&self) -> Option<NodeId>;

    /// Whether all that `node` takes part in survives without it and without `gone`.
    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker>;

    /// Whether all that is on the node's disk could be had again from others than `gone`.
    fn can_erase(&self, node: NodeId, gone: &Nodes) -> Result<(), Blocker> {
        without_risk(node, self.can_spare(node, gone)?)
    }
}

/// What is merely unavailable while a node restarts would be lost with its disk.
pub(crate) fn without_risk(node: NodeId, warnings: impl IntoIterator<Item = Warning>) -> Result<(), Blocker> {
    let what = |warning| match warning {
        Warning::SmallQuorum { voters } => format!("a vote that a quorum of {voters} cannot do without"),
        Warning::UnprotectedPartition { partition } => format!("a copy that partition {partition} cannot do without"),
        Warning::UnprotectedShard { shard } => format!("the only copy of {shard}"),
    };
    warnings.into_iter().next().map_or(Ok(()), |warning| Err(Blocker::Irreplaceable { node, what: what(warning) }))
}
