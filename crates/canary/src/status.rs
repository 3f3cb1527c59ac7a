//! What `/status` says.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

/// Rounds are added up in slices of the window, so that a longer window needs no more memory.
const SLICES: u32 = 300;

pub struct Round {
    pub started: Instant,
    pub produced: usize,
    pub delivered: usize,
    pub failing_brokers: BTreeSet<i32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    window_seconds: u64,
    produced: usize,
    delivered: usize,
    share: Option<f64>,
    last_round: Option<LastRound>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LastRound {
    started_ms_ago: u128,
    delivered: bool,
    failing_brokers: BTreeSet<i32>,
}

struct Slice {
    opened: Instant,
    produced: usize,
    delivered: usize,
}

pub struct History {
    window: Duration,
    slices: VecDeque<Slice>,
    last: Option<Round>,
}

impl History {
    pub fn new(window: Duration) -> Self {
        Self { window, slices: VecDeque::new(), last: None }
    }

    pub fn record(&mut self, round: Round, now: Instant) {
        self.slices.retain(|slice| now - slice.opened < self.window);
        match self.slices.back_mut().filter(|slice| now - slice.opened < self.window / SLICES) {
            Some(slice) => {
                slice.produced += round.produced;
                slice.delivered += round.delivered;
            }
            None => self.slices.push_back(Slice { opened: now, produced: round.produced, delivered: round.delivered }),
        }
        self.last = Some(round);
    }

    /// For a canary that cannot work, and so has no verdict.
    pub fn withdraw_last_round(&mut self) {
        self.last = None;
    }

    pub fn status(&self, now: Instant) -> Status {
        let recent = || self.slices.iter().filter(|slice| now - slice.opened < self.window);
        let produced = recent().map(|slice| slice.produced).sum();
        let delivered = recent().map(|slice| slice.delivered).sum();
        Status {
            window_seconds: self.window.as_secs(),
            produced,
            delivered,
            share: (produced > 0).then(|| delivered as f64 / produced as f64),
            last_round: self.last.as_ref().map(|round| LastRound {
                started_ms_ago: (now - round.started).as_millis(),
                delivered: round.delivered == round.produced,
                failing_brokers: round.failing_brokers.clone(),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const WINDOW: Duration = Duration::from_secs(300);

    fn round(started: Instant, failing: &[i32]) -> Round {
        Round { started, produced: 2, delivered: 2 - failing.len(), failing_brokers: failing.iter().copied().collect() }
    }

    #[test]
    fn nothing_is_claimed_before_the_first_round() {
        assert_eq!(
            json!(History::new(WINDOW).status(Instant::now())),
            json!({"windowSeconds": 300, "produced": 0, "delivered": 0, "share": null, "lastRound": null})
        );
    }

    #[test]
    fn rounds_count_until_they_leave_the_window() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut history = History::new(WINDOW);
        history.record(round(at(0), &[]), at(0));
        history.record(round(at(90), &[101]), at(100));
        assert_eq!(
            json!(history.status(at(101))),
            json!({"windowSeconds": 300, "produced": 4, "delivered": 3, "share": 0.75,
                   "lastRound": {"startedMsAgo": 11_000, "delivered": false, "failingBrokers": [101]}})
        );
        assert_eq!(history.status(at(301)).share, Some(0.5));
        assert_eq!(history.status(at(401)).share, None);
    }

    #[test]
    fn memory_does_not_follow_the_number_of_rounds() {
        let start = Instant::now();
        let mut history = History::new(WINDOW);
        for now in (0..4000).map(|tick| start + Duration::from_millis(tick * 100)) {
            history.record(round(now, &[]), now);
        }
        assert_eq!(history.slices.len(), SLICES as usize);
    }
}
