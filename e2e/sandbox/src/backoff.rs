//! The kubelet's delays between restarts, and between pulls of an image.

use std::time::Duration;

const FIRST: Duration = Duration::from_secs(10);
const LONGEST: Duration = Duration::from_secs(300);
const FORGIVEN_AFTER: Duration = Duration::from_secs(600);
const RESYNC: Duration = Duration::from_secs(60);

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

/// How long a crashed container reads `terminated` during this delay, and how long `CrashLoopBackOff` after that. Since
/// Kubernetes 1.35 the kubelet looks at the pod again only when the delay ends, or at its next resync.
pub fn as_reported(delay: Duration) -> [Duration; 2] {
    [delay.min(RESYNC), delay.saturating_sub(RESYNC)]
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

    #[test]
    fn only_what_is_left_after_a_minute_is_reported_as_a_back_off() {
        for (delay, expected) in [(0, [0, 0]), (10, [10, 0]), (40, [40, 0]), (80, [60, 20]), (300, [60, 240])] {
            assert_eq!(as_reported(Duration::from_secs(delay)).map(|part| part.as_secs()), expected);
        }
    }
}
