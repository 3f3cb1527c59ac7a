//! How a reconcile left a resource.

/// How a pass left a resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Gone,
    /// Nothing will change unless the resource or the world does.
    Settled,
    /// Something is awaited that no watch reports. Equal values mean that nothing has moved.
    Waiting(String),
}
