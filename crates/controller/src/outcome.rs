//! How a reconcile left a resource.

/// It decides how soon the resource is reconciled again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Gone,
    /// Nothing will change unless the resource or the world does.
    Settled,
    /// It waits for something that no watch reports. The same text twice in a row means that there was no progress.
    Waiting(String),
}
