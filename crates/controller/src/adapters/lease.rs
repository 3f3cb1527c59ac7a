//! The time for which this process may write.

use std::time::Instant;

use tokio::sync::watch;

/// Until when this process is sure to be the leader. It is checked before each write, since a process that was frozen
/// wakes up in the middle of a reconcile.
#[derive(Clone)]
pub struct LeaseDeadline(pub watch::Receiver<Instant>);

impl LeaseDeadline {
    pub(super) fn holds(&self) -> bool {
        Instant::now() < *self.0.borrow()
    }
}
