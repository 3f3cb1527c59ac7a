//! The thread that watches and reconciles. The Lease and /healthz are served on another, so that no resource, however
//! large, can keep them waiting.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

const PULSE: Duration = Duration::from_secs(5);
/// No reconcile computes this long. An operator whose thread is stuck must not keep the Lease from one that works.
pub const STUCK_AFTER: Duration = Duration::from_secs(300);

/// Runs `work` on a thread of its own until that ends or is stuck, and returns why.
pub async fn run<F: Future<Output = anyhow::Error>>(
    stuck_after: Duration,
    work: impl FnOnce() -> F + Send + 'static,
) -> Result<std::convert::Infallible> {
    let (pulse, mut felt) = watch::channel(());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // As much stack as a main thread has. A reconcile's futures are large in a debug build.
    let thread = std::thread::Builder::new().name("reconciler".into()).stack_size(8 << 20).spawn(move || {
        runtime.block_on(async {
            let beat = async {
                while pulse.send(()).is_ok() {
                    sleep(PULSE).await;
                }
            };
            tokio::select! {
                error = work() => error,
                () = beat => anyhow!("the operator is stopping"),
            }
        })
    })?;
    loop {
        match timeout(stuck_after, felt.changed()).await {
            Ok(Ok(())) => {}
            Ok(Err(_)) => return Err(thread.join().unwrap_or_else(|_| anyhow!("a reconcile panicked"))),
            Err(_) => return Err(anyhow!("a reconcile has held its thread for {} s", stuck_after.as_secs())),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn work_that_holds_its_thread_delays_nothing_here_until_it_counts_as_stuck() {
        let (release, held) = mpsc::channel::<()>();
        let work = async move || anyhow!("{:?}", held.recv());
        let mut running = Box::pin(run(Duration::from_secs(2), work));
        assert!(timeout(Duration::from_millis(100), &mut running).await.is_err(), "this thread's timers go on");
        assert!(running.await.unwrap_err().to_string().contains("has held its thread"));
        drop(release);
    }

    #[tokio::test]
    async fn the_end_of_the_work_is_reported() {
        let ended = run(STUCK_AFTER, async || anyhow!("the watches ended")).await;
        assert_eq!(ended.unwrap_err().to_string(), "the watches ended");
    }
}
