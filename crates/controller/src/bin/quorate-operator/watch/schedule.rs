//! When a reconcile runs. kube's `Controller` will not do: it has one queue, in which a change would wait behind every
//! resync, and it runs nothing for the topics of a cluster that does not exist.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, Stream, StreamExt};
use quorate_controller::ports::kubernetes::ApiError;
use quorate_controller::{Controller, Options, Outcome, World};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use crate::telemetry;

const SOONEST: Duration = Duration::from_millis(250);
const LATEST: Duration = Duration::from_secs(10);
/// A resource that is polled at least this often has made progress lately, and gets priority.
const BRISK: Duration = Duration::from_secs(1);
/// No watch reports a failed task or a changed Secret, so connectors are looked at this often.
const TASK_POLL: Duration = Duration::from_secs(15);
/// Watch events come in bursts, so a reconcile waits this long for more.
const GATHERING: Duration = Duration::from_millis(50);
const GATHERING_MEMBERS: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// A reconcile that takes longer gives up its slot and goes on, so that a cluster which hangs delays no other.
const TURN: Duration = Duration::from_secs(1);

// The slots for reconciles. Memory grows with the number that run at once, not with the number of clusters.
static FOR_ANY: Semaphore = Semaphore::const_new(4);
static FOR_PROMPT: Semaphore = Semaphore::const_new(8);
static FOR_SLOW: Semaphore = Semaphore::const_new(12);
static FOR_BATCHES: Semaphore = Semaphore::const_new(8);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Job {
    pub controller: Controller,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    #[default]
    None,
    InTurn,
    Promptly,
}

pub enum Trigger {
    One(Job, Priority),
    AllClusters,
}

#[derive(Clone, Default)]
struct Wakeup(watch::Sender<Priority>);

impl Wakeup {
    fn request(&self, priority: Priority) {
        self.0.send_modify(|requested| *requested = priority.max(*requested));
    }

    async fn requested(&self, at_least: Priority) {
        drop(self.0.subscribe().wait_for(|requested| *requested >= at_least).await);
    }

    fn take(&self) -> Priority {
        self.0.send_replace(Priority::None)
    }
}

pub struct Operator {
    pub world: World,
    pub options: Options,
    pub resync: Duration,
}

impl Operator {
    pub async fn serve(&self, triggers: impl Stream<Item = Trigger>) {
        let mut triggers = pin!(triggers);
        let mut wakeups = HashMap::<Job, Wakeup>::new();
        let mut running = FuturesUnordered::new();
        loop {
            let trigger = tokio::select! {
                Some(trigger) = triggers.next() => trigger,
                Some(ended) = running.next() => match wakeups.remove(&ended).map(|wakeup| wakeup.take()) {
                    None | Some(Priority::None) => continue,
                    // Another reconcile was requested during the last one.
                    Some(priority) => Trigger::One(ended, priority),
                },
                else => return,
            };
            match trigger {
                Trigger::One(job, priority) => {
                    let start = |job: &Job| {
                        let wakeup = Wakeup::default();
                        running.push(self.keep(job.clone(), wakeup.clone()));
                        wakeup
                    };
                    wakeups.entry(job).or_insert_with_key(start).request(priority);
                }
                Trigger::AllClusters => {
                    let clusters = wakeups.iter().filter(|(job, _)| matches!(job.controller, Controller::Cluster(_)));
                    clusters.for_each(|(_, wakeup)| wakeup.request(Priority::InTurn));
                }
            }
        }
    }

    /// Reconciles a resource again and again, until it is gone.
    async fn keep(&self, job: Job, wakeup: Wakeup) -> Job {
        // What it waits for, and since when.
        let mut waiting: Option<(String, Instant)> = None;
        let mut took = Duration::ZERO;
        for round in 0.. {
            let reconcile = self.attempt(&job, round);
            let outcome;
            (outcome, took) = match job.controller {
                Controller::Topics | Controller::Users | Controller::Connectors => as_batch(&wakeup, reconcile).await,
                _ if took > TURN => among_the_slow(&wakeup, reconcile).await,
                _ => in_turn(&wakeup, reconcile).await,
            };
            let earlier = waiting.take();
            let pause = match outcome {
                Outcome::Gone => break,
                Outcome::Settled if job.controller == Controller::Connectors => self.resync.min(TASK_POLL),
                Outcome::Settled => self.resync,
                // The longer it makes no progress, the less often it is polled.
                Outcome::Waiting(what) => {
                    let same = earlier.filter(|(earlier, _)| *earlier == what);
                    let (_, since) = waiting.insert(same.unwrap_or_else(|| (what, Instant::now())));
                    (since.elapsed() / 10).clamp(SOONEST, LATEST)
                }
            };
            if timeout(pause, wakeup.requested(Priority::InTurn)).await.is_err() && waiting.is_some() && pause <= BRISK
            {
                wakeup.request(Priority::Promptly);
            }
        }
        job
    }

    async fn attempt(&self, job: &Job, round: usize) -> (Outcome, Duration) {
        let Job { controller, namespace, name } = job;
        let span = tracing::info_span!("reconcile", resource = format!("{}/{namespace}/{name}", controller.name()));
        let started = Instant::now();
        // A panic must not stop other resources. Catching it is safe, as a reconcile keeps no state of its own.
        let outcome = AssertUnwindSafe(self.reconcile(job, round)).catch_unwind().instrument(span.clone()).await;
        // A conflict only means that something changed during the reconcile.
        let has_failed = outcome.as_ref().map_or(true, |outcome| outcome.as_ref().is_err_and(|it| !it.is_conflict()));
        telemetry::note_reconcile(controller.name(), started.elapsed(), has_failed);
        let outcome = outcome.unwrap_or_else(|_| Ok(Outcome::Waiting("the reconcile panicked".into())));
        let _entered = span.enter();
        tracing::debug!(micros = started.elapsed().as_micros(), "the reconcile ended");
        let outcome = outcome.unwrap_or_else(|error| {
            if has_failed {
                tracing::warn!("the reconcile failed: {error}");
            }
            Outcome::Waiting(error.to_string())
        });
        (outcome, started.elapsed())
    }

    /// Boxed, so that a job is small between its reconciles.
    fn reconcile<'a>(&'a self, job: &'a Job, round: usize) -> BoxFuture<'a, Result<Outcome, ApiError>> {
        job.controller.reconcile(&self.world, &self.options, &job.namespace, &job.name, round).boxed()
    }
}

async fn in_turn<T>(wakeup: &Wakeup, reconcile: impl Future<Output = T>) -> T {
    sleep(GATHERING).await;
    let slot = tokio::select! {
        slot = FOR_ANY.acquire() => slot,
        slot = wakeup.requested(Priority::Promptly).then(|()| FOR_PROMPT.acquire()) => slot,
    };
    take_turn(wakeup, slot, reconcile).await
}

/// Slow reconciles have slots of their own, so clusters that hang take none from the others.
async fn among_the_slow<T>(wakeup: &Wakeup, reconcile: impl Future<Output = T>) -> T {
    take_turn(wakeup, FOR_SLOW.acquire().await, reconcile).await
}

async fn as_batch<T>(wakeup: &Wakeup, reconcile: impl Future<Output = T>) -> T {
    sleep(GATHERING_MEMBERS).await;
    let slot = FOR_BATCHES.acquire().await;
    let started = Instant::now();
    let outcome = take_turn(wakeup, slot, reconcile).await;
    // A large batch does not take all of the thread, however often it is due.
    sleep(started.elapsed().min(LONGEST_REST)).await;
    outcome
}

async fn take_turn<T>(wakeup: &Wakeup, slot: impl Sized, reconcile: impl Future<Output = T>) -> T {
    // This reconcile will see whatever has happened so far.
    wakeup.take();
    let mut reconcile = pin!(reconcile);
    if let Ok(outcome) = timeout(TURN, &mut reconcile).await {
        return outcome;
    }
    drop(slot);
    reconcile.await
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures::future::join_all;

    use super::*;

    async fn runs(priority: Priority, within: Duration) -> bool {
        let wakeup = Wakeup::default();
        wakeup.request(priority);
        timeout(within, in_turn(&wakeup, ready(()))).await.is_ok()
    }

    /// One test, as the slots are shared.
    #[tokio::test]
    async fn a_change_waits_for_no_resync_and_reconciles_that_hang_give_up_their_slots() {
        let (slots, patience) = (FOR_ANY.available_permits(), TURN * 60);
        let taken = join_all((0..slots).map(|_| FOR_ANY.acquire())).await;
        assert!(!runs(Priority::InTurn, GATHERING * 3).await);
        assert!(runs(Priority::Promptly, patience).await);
        drop(taken);

        let wakeup = Wakeup::default();
        let hanging = join_all((0..slots).map(|_| in_turn(&wakeup, pending::<()>())));
        tokio::select! {
            biased;
            _ = hanging => unreachable!(),
            ran = runs(Priority::InTurn, patience) => assert!(ran),
        }
    }
}
