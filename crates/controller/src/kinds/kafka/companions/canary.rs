//! Reads the canary's last result, which sets the `Serving` condition and can hold the next wave.

use jiff::{SignedDuration, Timestamp};
use quorate_api::{Notice, RollStatus, StatusReason};
use quorate_planner::Blocker;
use serde::Deserialize;

use crate::conditions::notice;
use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::kinds::kafka::companions::workload::PORT;
use crate::kinds::kafka::desired::Rendered;
use crate::ports::kubernetes::decode;
use crate::reader::Reader;

/// How long the next wave waits for the canary to finish a round. After that the canary counts as broken, and is
/// ignored.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    last_round: Option<Round>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Round {
    started_ms_ago: u32,
    delivered: bool,
    #[serde(default)]
    failing_brokers: Vec<i32>,
}

pub enum CanaryVerdict {
    Absent,
    /// With the cause.
    Broken(String),
    Finished {
        started: Timestamp,
        round: Round,
    },
}

pub async fn ask(io: &Reader, rendered: &Rendered) -> CanaryVerdict {
    if !rendered.has(CompanionKind::Canary) {
        return CanaryVerdict::Absent;
    }
    let url =
        format!("http://{}:{PORT}/status", rendered.owner.layout().host(&CompanionKind::Canary.name(&rendered.owner)));
    // Read before the request, so that a round never seems to have started later than it did.
    let asked = io.clock.now();
    match io.http.get(&url).await.map(|body| decode::<Answer>(&body)) {
        Ok(Ok(Answer { last_round: Some(round) })) => {
            let started = asked.checked_sub(SignedDuration::from_millis(round.started_ms_ago.into())).unwrap_or(asked);
            CanaryVerdict::Finished { started, round }
        }
        Ok(Ok(_)) => CanaryVerdict::Broken("it has finished no round yet".into()),
        Ok(Err(_)) => CanaryVerdict::Broken("its answer is malformed".into()),
        Err(cause) => CanaryVerdict::Broken(cause.to_string()),
    }
}

impl CanaryVerdict {
    /// For the `Serving` condition: whether it holds, if that is known, and why.
    pub fn serving(&self) -> Option<(Option<bool>, Notice)> {
        Some(match self {
            Self::Absent => return None,
            Self::Broken(cause) => {
                (None, notice(StatusReason::CanaryUnavailable, format!("the canary has no result: {cause}")))
            }
            Self::Finished { round, .. } if round.delivered => {
                (Some(true), notice(StatusReason::Delivering, "the canary's records come back from every broker"))
            }
            Self::Finished { round, .. } => (
                Some(false),
                notice(StatusReason::NotDelivering, Blocker::CanaryFailing { brokers: round.failing_brokers.clone() }),
            ),
        })
    }

    /// Whether the next wave of `change` must wait. The canary holds it only if its records came back before the last
    /// wave, and only for the same change, so that a revert goes ahead.
    pub fn hold(&self, roll: &RollStatus, change: &str, now: Timestamp) -> Option<Blocker> {
        let Self::Finished { started, round } = self else { return None };
        if roll.canary_watches.as_deref() != Some(change) {
            return None;
        }
        if !roll.wave.is_empty() {
            // The planner may find the wave back in this very reconcile, so the next one is held already. A wave whose
            // pods have yet to be deleted is not held, or it could not finish.
            return roll.wave.iter().all(|member| member.since.is_some()).then_some(Blocker::AwaitingCanary);
        }
        let ended = roll.last_wave_ended.as_ref()?.0;
        if *started < ended {
            (now.duration_since(ended) < LONGEST_WAIT).then_some(Blocker::AwaitingCanary)
        } else {
            (!round.delivered).then(|| Blocker::CanaryFailing { brokers: round.failing_brokers.clone() })
        }
    }

    /// Called when a wave of `change` is chosen. Records whether the canary was healthy before it.
    pub fn watch(&self, roll: &mut RollStatus, change: &str) {
        roll.canary_watches =
            matches!(self, Self::Finished { round, .. } if round.delivered).then(|| change.to_owned());
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn round(started: i64, delivered: bool) -> CanaryVerdict {
        CanaryVerdict::Finished {
            started: at(started),
            round: Round { started_ms_ago: 0, delivered, failing_brokers: vec![] },
        }
    }

    /// The wave ended at second 100.
    #[test]
    fn only_a_canary_that_starts_failing_holds_the_next_wave() {
        let (failing, awaited) = (Some(Blocker::CanaryFailing { brokers: vec![] }), Some(Blocker::AwaitingCanary));
        let cases = [
            ("healthy before and after", round(0, true), round(101, true), "c", 102, None),
            ("starts failing", round(0, true), round(101, false), "c", 9999, failing),
            ("has not tried since", round(0, true), round(99, true), "c", 102, awaited),
            ("is stuck", round(0, true), round(99, false), "c", 161, None),
            ("failed already", round(0, false), round(101, false), "c", 102, None),
            ("breaks", round(0, true), CanaryVerdict::Broken(String::new()), "c", 102, None),
            ("is removed", round(0, true), CanaryVerdict::Absent, "c", 102, None),
            ("the change is reverted", round(0, true), round(101, false), "revert", 102, None),
        ];
        for (case, before, after, change, now, expected) in cases {
            let mut roll = RollStatus { last_wave_ended: Some(Time(at(100))), ..Default::default() };
            before.watch(&mut roll, "c");
            assert_eq!(after.hold(&roll, change, at(now)), expected, "{case}");
        }
    }
}
