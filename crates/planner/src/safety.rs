use crate::{Blocker, NodeId, Nodes, Warning};

/// What "safe" means for one kind of cluster. Whatever was not observed is an `Err`.
pub trait Safety {
    /// Whether the process that runs now holds all that it should.
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker>;

    /// The node that leads the quorum, and so goes last.
    fn leader(&self) -> Option<NodeId>;

    /// Whether all that `node` takes part in survives without it and without `gone`.
    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker>;
}
