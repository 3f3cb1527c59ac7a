//! The kubelet's delays between restarts, and between pulls of an image.

use std::time::Duration;

const FIRST: Duration = Duration::from_secs(10);
const LONGEST: Duration = Duration::from_secs(300);
const FORGIVEN_AFTER: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Backoff {
    next: Duration,
}

impl Backoff {
    /// The delay after a failure that ended a run of this length. The first failure has none.
    pub fn after(&mut self, run: Duration) -> Duration {
        let delay = if run < FORGIVEN_AFTER { self.next } else { Duration::ZERO };
        self.next = (delay * 2).clamp(FIRST, LONGEST);
        delay
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_to_five_minutes_and_forgives_a_long_run() {
        let mut backoff = Backoff::default();
        let delays = [1, 1, 1, 1, 1, 1, 1, 1, 600, 1].map(|run| backoff.after(Duration::from_secs(run)).as_secs());
        assert_eq!(delays, [0, 10, 20, 40, 80, 160, 300, 300, 0, 10]);
    }
}
