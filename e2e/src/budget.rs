//! The time that a scenario may take. Once it is spent, a wait gives up at its next failed check.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const FACTOR: &str = "QUORATE_BUDGET_FACTOR";

#[derive(Clone, Copy)]
struct Budget {
    start: Instant,
    allowed: Duration,
}

/// Global, since a scenario also waits on threads of its own.
static CURRENT: Mutex<Option<Budget>> = Mutex::new(None);

fn current() -> MutexGuard<'static, Option<Budget>> {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on a budget of its own, and returns how much of that it used. An enclosing budget stands still meanwhile.
pub fn within<T>(seconds: u32, work: impl FnOnce() -> T) -> (T, Duration) {
    let factor: u32 = std::env::var(FACTOR).ok().and_then(|factor| factor.parse().ok()).unwrap_or(1);
    let start = Instant::now();
    let outer = current().replace(Budget { start, allowed: Duration::from_secs(seconds.into()) * factor });
    let outcome = work();
    let resumed = outer.map(|outer| Budget { start: outer.start + start.elapsed(), ..outer });
    let own = std::mem::replace(&mut *current(), resumed);
    (outcome, own.map_or(start, |own| own.start).elapsed())
}

pub(crate) fn is_set() -> bool {
    current().is_some()
}

/// How long ago the budget ran out, if it has.
pub fn overrun() -> Option<Duration> {
    current().and_then(|budget| budget.start.elapsed().checked_sub(budget.allowed))
}

#[cfg(test)]
mod tests {
    use anyhow::{Result, bail};

    use super::*;
    use crate::eventually;

    #[test]
    fn a_spent_budget_ends_a_wait_and_a_nested_one_is_not_charged() {
        let never = || -> Result<()> { bail!("no") };
        let (outcome, _) = within(0, || eventually("it happens", never));
        assert!(outcome.unwrap_err().to_string().contains("time budget"));

        let pause = Duration::from_millis(500);
        let ((inner, outer_overrun), used) = within(0, || {
            let (inner, _) = within(60, || {
                std::thread::sleep(pause);
                overrun()
            });
            (inner, overrun())
        });
        assert!(inner.is_none() && outer_overrun.is_some() && used < pause, "{used:?}");
        assert_eq!(overrun(), None);
    }
}
