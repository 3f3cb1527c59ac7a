//! When something that has failed is tried again. Pure.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::{Attempts, Notice};

const FIRST_WAIT: SignedDuration = SignedDuration::from_secs(10);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);
/// A failure this long after the last attempt starts a new series. So the count needs no write to be reset.
const FORGOTTEN_AFTER: SignedDuration = SignedDuration::from_mins(15);

/// The attempts that keep `revision` from being tried now.
pub fn waiting<'a>(earlier: Option<&'a Attempts>, revision: &str, now: Timestamp) -> Option<&'a Attempts> {
    earlier.filter(|earlier| {
        let wait = LONGEST_WAIT.min(FIRST_WAIT * (1_i32 << earlier.count.saturating_sub(1).min(10)));
        earlier.revision == revision && now.duration_since(earlier.last_time.0).abs() < wait
    })
}

pub fn one_more(earlier: Option<&Attempts>, revision: &str, cause: Notice, now: Timestamp) -> Attempts {
    let series = earlier.filter(|it| it.revision == revision && now.duration_since(it.last_time.0) < FORGOTTEN_AFTER);
    let count = series.map_or(1, |series| series.count.saturating_add(1));
    Attempts { count, last_time: Time(now), cause, revision: revision.to_owned() }
}

#[test]
fn the_wait_doubles_up_to_five_minutes_and_starts_again_for_something_new() {
    let at = |second: i64| Timestamp::from_second(second).unwrap();
    let cause = crate::conditions::notice(quorate_api::StatusReason::ConnectorFailed, "why");
    let (mut attempts, mut times) = (None, Vec::new());
    for second in 0..1000 {
        if waiting(attempts.as_ref(), "a", at(second)).is_none() {
            attempts = Some(one_more(attempts.as_ref(), "a", cause.clone(), at(second)));
            times.push(second);
        }
    }
    assert_eq!(times, [0, 10, 30, 70, 150, 310, 610, 910]);
    assert!(waiting(attempts.as_ref(), "b", at(911)).is_none());
    for (revision, second, expected) in [("a", 1300, 9), ("b", 1300, 1), ("a", 2000, 1)] {
        assert_eq!(one_more(attempts.as_ref(), revision, cause.clone(), at(second)).count, expected);
    }
}
