//! When a pass runs. kube's `Controller` will not do: it has one queue, in which a change would wait behind every
//! resync, and it runs nothing for the topics of a cluster that does not exist.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, Stream, StreamExt};
use quorate_controller::kafka::batch::{topics, users};
use quorate_controller::world::{ApiError, World};
use quorate_controller::{Options, Outcome, app, kafka, overrides, preview, zookeeper};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use crate::telemetry;

const SOONEST: Duration = Duration::from_millis(250);
const LATEST: Duration = Duration::from_secs(10);
/// A pause up to this long means that something has moved lately.
const BRISK: Duration = Duration::from_secs(1);
/// Events come in bursts.
const GATHERING: Duration = Duration::from_millis(50);
const GATHERING_MEMBERS: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// A pass that takes longer goes on without its place, so that a cluster which hangs holds up no other.
const TURN: Duration = Duration::from_secs(1);

// Memory follows the number of passes at once, and not that of clusters.
static FOR_ANY: Semaphore = Semaphore::const_new(4);
static FOR_PROMPT: Semaphore = Semaphore::const_new(8);
static FOR_SLOW: Semaphore = Semaphore::const_new(12);
static FOR_BATCHES: Semaphore = Semaphore::const_new(8);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
pub enum Subject {
    KafkaCluster,
    ZooKeeperEnsemble,
    StatefulApp,
    OperandOverride,
    ChangePreview,
    /// All those of the cluster that is named.
    Topics,
    Users,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Job {
    pub subject: Subject,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Due {
    #[default]
    No,
    InTurn,
    Promptly,
}

pub enum Trigger {
    One(Job, Due),
    AllClusters,
}

#[derive(Clone, Default)]
struct Bell(watch::Sender<Due>);

impl Bell {
    fn ring(&self, due: Due) {
        self.0.send_modify(|rung| *rung = due.max(*rung));
    }

    async fn rung(&self, at_least: Due) {
        drop(self.0.subscribe().wait_for(|rung| *rung >= at_least).await);
    }

    fn silence(&self) -> Due {
        self.0.send_replace(Due::No)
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
        let mut bells = HashMap::<Job, Bell>::new();
        let mut running = FuturesUnordered::new();
        loop {
            let trigger = tokio::select! {
                Some(trigger) = triggers.next() => trigger,
                Some(ended) = running.next() => match bells.remove(&ended).map(|bell| bell.silence()) {
                    None | Some(Due::No) => continue,
                    // It rang during the last pass.
                    Some(due) => Trigger::One(ended, due),
                },
                else => return,
            };
            match trigger {
                Trigger::One(job, due) => {
                    let start = |job: &Job| {
                        let bell = Bell::default();
                        running.push(self.keep(job.clone(), bell.clone()));
                        bell
                    };
                    bells.entry(job).or_insert_with_key(start).ring(due);
                }
                Trigger::AllClusters => {
                    let clusters = bells.iter().filter(|(job, _)| {
                        matches!(job.subject, Subject::KafkaCluster | Subject::ZooKeeperEnsemble | Subject::StatefulApp)
                    });
                    clusters.for_each(|(_, bell)| bell.ring(Due::InTurn));
                }
            }
        }
    }

    /// Runs passes until there is nothing to keep.
    async fn keep(&self, job: Job, bell: Bell) -> Job {
        // What it waits for, and since when.
        let mut waiting: Option<(String, Instant)> = None;
        let mut took = Duration::ZERO;
        for round in 0.. {
            let pass = self.attempt(&job, round);
            let outcome;
            (outcome, took) = match job.subject {
                Subject::Topics | Subject::Users => as_batch(&bell, pass).await,
                _ if took > TURN => among_the_slow(&bell, pass).await,
                _ => in_turn(&bell, pass).await,
            };
            let earlier = waiting.take();
            let pause = match outcome {
                Outcome::Gone => break,
                Outcome::Settled => self.resync,
                // The longer nothing moves, the less often it is worth a look.
                Outcome::Waiting(what) => {
                    let same = earlier.filter(|(earlier, _)| *earlier == what);
                    let (_, since) = waiting.insert(same.unwrap_or_else(|| (what, Instant::now())));
                    (since.elapsed() / 10).clamp(SOONEST, LATEST)
                }
            };
            if timeout(pause, bell.rung(Due::InTurn)).await.is_err() && waiting.is_some() && pause <= BRISK {
                bell.ring(Due::Promptly);
            }
        }
        job
    }

    async fn attempt(&self, job: &Job, round: usize) -> (Outcome, Duration) {
        let Job { subject, namespace, name } = job;
        let span = tracing::info_span!("pass", resource = format!("{subject:?}/{namespace}/{name}"));
        let started = Instant::now();
        // A pass keeps no state of its own, and one resource must not stop the others.
        let outcome = AssertUnwindSafe(self.pass(job, round)).catch_unwind().instrument(span.clone()).await;
        // A conflict only means that something changed during the pass.
        let has_failed = outcome.as_ref().map_or(true, |outcome| outcome.as_ref().is_err_and(|it| !it.is_conflict()));
        telemetry::note_pass(subject.into(), started.elapsed(), has_failed);
        let outcome = outcome.unwrap_or_else(|_| Ok(Outcome::Waiting("the pass panicked".into())));
        let _entered = span.enter();
        tracing::debug!(micros = started.elapsed().as_micros(), "the pass ended");
        let outcome = outcome.unwrap_or_else(|error| {
            if has_failed {
                tracing::warn!("the pass failed: {error}");
            }
            Outcome::Waiting(error.to_string())
        });
        (outcome, started.elapsed())
    }

    /// Boxed, so that a job is small between its passes.
    fn pass<'a>(&'a self, job: &'a Job, round: usize) -> BoxFuture<'a, Result<Outcome, ApiError>> {
        let (Self { world, options, .. }, Job { subject, namespace, name }) = (self, job);
        match subject {
            Subject::KafkaCluster => kafka::pass(world, options, namespace, name).boxed(),
            Subject::ZooKeeperEnsemble => zookeeper::pass(world, options, namespace, name).boxed(),
            Subject::StatefulApp => app::pass(world, options, namespace, name).boxed(),
            Subject::OperandOverride => overrides::status::pass(world, options, namespace, name).boxed(),
            Subject::ChangePreview => preview::pass(world, options, namespace, name).boxed(),
            Subject::Topics => topics::pass(world, options, namespace, name).boxed(),
            Subject::Users => users::pass(world, options, namespace, name, round).boxed(),
        }
    }
}

async fn in_turn<T>(bell: &Bell, pass: impl Future<Output = T>) -> T {
    sleep(GATHERING).await;
    let place = tokio::select! {
        place = FOR_ANY.acquire() => place,
        place = bell.rung(Due::Promptly).then(|()| FOR_PROMPT.acquire()) => place,
    };
    take_turn(bell, place, pass).await
}

/// However many clusters hang, they take no place from those that do not.
async fn among_the_slow<T>(bell: &Bell, pass: impl Future<Output = T>) -> T {
    take_turn(bell, FOR_SLOW.acquire().await, pass).await
}

async fn as_batch<T>(bell: &Bell, pass: impl Future<Output = T>) -> T {
    sleep(GATHERING_MEMBERS).await;
    let place = FOR_BATCHES.acquire().await;
    let started = Instant::now();
    let outcome = take_turn(bell, place, pass).await;
    // A large batch does not take all of the thread, however often it is due.
    sleep(started.elapsed().min(LONGEST_REST)).await;
    outcome
}

async fn take_turn<T>(bell: &Bell, place: impl Sized, pass: impl Future<Output = T>) -> T {
    // This pass will see what has rung so far.
    bell.silence();
    let mut pass = pin!(pass);
    if let Ok(outcome) = timeout(TURN, &mut pass).await {
        return outcome;
    }
    drop(place);
    pass.await
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures::future::join_all;

    use super::*;

    async fn runs(due: Due, within: Duration) -> bool {
        let bell = Bell::default();
        bell.ring(due);
        timeout(within, in_turn(&bell, ready(()))).await.is_ok()
    }

    /// One test, as the places are shared.
    #[tokio::test]
    async fn a_change_waits_for_no_resync_and_nothing_waits_for_good_on_passes_that_hang() {
        let (places, patience) = (FOR_ANY.available_permits(), TURN * 60);
        let taken = join_all((0..places).map(|_| FOR_ANY.acquire())).await;
        assert!(!runs(Due::InTurn, GATHERING * 3).await);
        assert!(runs(Due::Promptly, patience).await);
        drop(taken);

        let bell = Bell::default();
        let hanging = join_all((0..places).map(|_| in_turn(&bell, pending::<()>())));
        tokio::select! {
            biased;
            _ = hanging => unreachable!(),
            ran = runs(Due::InTurn, patience) => assert!(ran),
        }
    }
}
