//! The annotations that the operator puts on a node's pod for its launcher. They are JSON, unless it says otherwise.

/// A [`crate::Permit`], a [`crate::zookeeper::Permit`] or a [`crate::app::Permit`], depending on the server.
pub const PERMIT: &str = "quorate.dev/permit";
/// [`crate::NodeLabels`]. They are in one annotation, so that the launcher sees all of them or none.
pub const NODE_LABELS: &str = "quorate.dev/node-labels";
/// [`crate::Addresses`].
pub const ADDRESSES: &str = "quorate.dev/addresses";
/// Plain text: the uid of the pod that was given those addresses. A pod that is restored from a backup has a new uid, so
/// its launcher can tell that they are not its own.
pub const ADDRESSES_FOR: &str = "quorate.dev/addresses-for";
