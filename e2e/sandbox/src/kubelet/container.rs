//! The life of one container: pull, start, probe, stop and restart.

use std::convert::Infallible;
use std::fs;
use std::future::pending;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::{Container, ContainerStateTerminated, Probe};
use rustix::process::Signal;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep};

use super::launch::Launch;
use super::pod::Running;
use super::probe::{Prober, Target};
use super::process::{Exit, Process};
use super::status::{Event, Outcome, Waiting, now};
use crate::backoff::{Backoff, as_reported};
use crate::images::Image;

/// About how long a kubelet takes to act on a change.
const SYNC: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum Role<'a> {
    Init,
    /// It is stopped once every container after it has ended for good.
    Sidecar {
        dismissed: &'a SetOnce<()>,
    },
    Main,
}

/// Returns once the container will not run again.
pub(super) async fn run(pod: &Running<'_>, spec: &Container, role: Role<'_>) -> Outcome {
    let life = Life { pod, spec, role };
    let mut backoff = Backoff::default();
    let mut attempt = 0;
    while let Some(launch) = life.unless_ending(life.prepare()).await {
        let start = Instant::now();
        let outcome = life.run_once(&launch, attempt).await;
        if !life.restarts_after(outcome) {
            return outcome;
        }
        let pause = life.back_off(backoff.after(start.elapsed()));
        if life.unless_ending(pause).await.is_none() {
            return outcome;
        }
        attempt += 1;
    }
    Outcome::Failed
}

struct Life<'a> {
    pod: &'a Running<'a>,
    spec: &'a Container,
    role: Role<'a>,
}

impl Life<'_> {
    fn record(&self, event: Event) {
        let progress = &self.pod.worker.progress;
        progress.send_modify(|progress| progress.record(&self.spec.name, event));
    }

    fn waits(&self, reason: Waiting, message: String) {
        self.record(Event::Waits(reason, Some(message)));
    }

    /// Abandons `work` once the pod is deleted, or has no more use for this sidecar.
    async fn unless_ending<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let work = self.pod.worker.unless_deleted(work);
        let Role::Sidecar { dismissed } = self.role else {
            return work.await;
        };
        tokio::select! {
            biased;
            _ = dismissed.wait() => None,
            result = work => result,
        }
    }

    fn restarts_after(&self, outcome: Outcome) -> bool {
        match (self.role, self.pod.worker.spec.restart_policy.as_deref()) {
            (Role::Sidecar { .. }, _) => true,
            (_, Some("Never")) => false,
            (Role::Init, _) | (_, Some("OnFailure")) => outcome == Outcome::Failed,
            (Role::Main, _) => true,
        }
    }

    async fn back_off(&self, delay: Duration) {
        let [terminated, waiting] = as_reported(delay);
        sleep(terminated.max(SYNC)).await;
        if !waiting.is_zero() {
            let name = &self.spec.name;
            let message = format!("back-off {delay:?} restarting failed container={name}");
            self.waits(Waiting::CrashLoopBackOff, message);
            sleep(waiting).await;
        }
    }

    async fn prepare(&self) -> Launch {
        loop {
            let image = self.pull().await;
            match Launch::prepare(self.pod, self.spec, &image).await {
                Ok(launch) => return launch,
                Err(error) => self.waits(Waiting::CreateContainerConfigError, format!("{error:#}")),
            }
            sleep(2 * SYNC).await;
        }
    }

    async fn pull(&self) -> Image {
        let reference = self.spec.image.as_deref().unwrap_or_default();
        let mut backoff = Backoff::default();
        loop {
            let error = match self.pod.worker.kubelet.images.pull(reference).await {
                Ok(image) => return image,
                Err(error) => error,
            };
            let message = format!("failed to pull image {reference:?}: {error:#}");
            self.waits(Waiting::ErrImagePull, message.clone());
            sleep(2 * SYNC).await;
            let delay = backoff.after(Duration::ZERO);
            if !delay.is_zero() {
                self.waits(Waiting::ImagePullBackOff, format!("Back-off: {message}"));
                sleep(delay).await;
            }
        }
    }

    async fn run_once(&self, launch: &Launch, attempt: i32) -> Outcome {
        let id = format!("sandbox://{}", uuid::Uuid::new_v4().simple());
        let since = now();
        let runs = Event::Runs { attempt, id: id.clone(), image_id: launch.image_id.clone(), since: since.clone() };
        let exit = self.execute(launch, attempt, runs).await;

        let log = self.pod.record.container(&self.spec.name).log(attempt);
        let written = tail(&launch.termination_log, 4096);
        let policy = self.spec.termination_message_policy.as_deref();
        let fallback = || tail(&log, 2048).filter(|_| policy == Some("FallbackToLogsOnError"));
        let (exit_code, reason, message) = match exit {
            Ok(Exit::Code(0)) => (0, "Completed", written),
            Ok(Exit::Code(code)) => (code, "Error", written.or_else(fallback)),
            Ok(Exit::NeverStarted) => (128, "StartError", tail(&log, 2048)),
            Err(error) => (128, "StartError", Some(format!("{error:#}"))),
        };
        tracing::info!(container = self.spec.name, exit_code, "ended");
        self.record(Event::Ended(ContainerStateTerminated {
            container_id: Some(id),
            exit_code,
            reason: Some(reason.into()),
            message,
            started_at: Some(since),
            finished_at: Some(now()),
            signal: None,
        }));
        match exit_code {
            0 => Outcome::Succeeded,
            _ => Outcome::Failed,
        }
    }

    async fn execute(&self, launch: &Launch, attempt: i32, runs: Event) -> Result<Exit> {
        let record = self.pod.record.container(&self.spec.name);
        let mut process = Process::spawn(self.pod, launch, record.create_log(attempt)?)?;
        let main = process.main().await?;
        tracing::info!(container = self.spec.name, attempt, "started");
        self.record(runs);
        let Some(main) = main else {
            return process.exit().await;
        };
        fs::write(record.pid_file(), main.id())?;
        let target = Target { pod: self.pod, container: self.spec, launch, main, since: Instant::now() };
        let exit = tokio::select! {
            biased;
            exit = process.exit() => exit,
            never = self.supervise(&target) => match never {},
        };
        fs::remove_file(record.pid_file())?;
        exit
    }

    /// Readiness is probed until the end. Startup and liveness stop at deletion.
    async fn supervise(&self, target: &Target<'_>) -> Infallible {
        match self.unless_ending(self.startup(target)).await {
            None => return self.stop(target, None).await,
            Some(Err(probe)) => return self.stop(target, Some(probe)).await,
            Some(Ok(())) => self.record(Event::PassedStartup),
        }
        let stop_when_due = async {
            let failed = self.unless_ending(self.liveness(target)).await;
            self.stop(target, failed).await
        };
        tokio::select! {
            never = self.readiness(target) => never,
            never = stop_when_due => never,
        }
    }

    async fn startup(&self, target: &Target<'_>) -> Result<(), &Probe> {
        match &self.spec.startup_probe {
            Some(probe) if !Prober::new(target, probe).verdict().await => Err(probe),
            _ => Ok(()),
        }
    }

    /// Resolves when the probe has failed.
    async fn liveness(&self, target: &Target<'_>) -> &Probe {
        let Some(probe) = &self.spec.liveness_probe else {
            return pending().await;
        };
        let mut prober = Prober::new(target, probe);
        while prober.verdict().await {}
        probe
    }

    async fn readiness(&self, target: &Target<'_>) -> Infallible {
        let Some(probe) = &self.spec.readiness_probe else {
            self.record(Event::Readiness(!matches!(self.role, Role::Init)));
            return pending().await;
        };
        let mut prober = Prober::new(target, probe);
        loop {
            self.record(Event::Readiness(prober.verdict().await));
        }
    }

    async fn stop(&self, target: &Target<'_>, failed: Option<&Probe>) -> Infallible {
        let by_probe = failed.is_some();
        tracing::info!(container = self.spec.name, by_probe, "stopping");
        let ask = async {
            if let Err(error) = self.pre_stop(target).await {
                tracing::warn!(container = self.spec.name, "preStop failed: {error:#}");
            }
            if let (Role::Sidecar { dismissed }, false) = (self.role, by_probe) {
                dismissed.wait().await;
            }
            target.main.signal(Signal::TERM);
            pending::<Infallible>().await
        };
        let grace = failed.and_then(|probe| probe.termination_grace_period_seconds);
        tokio::select! {
            never = ask => match never {},
            () = self.pod.worker.grace_period(grace) => target.main.signal(Signal::KILL),
        }
        pending().await
    }

    async fn pre_stop(&self, target: &Target<'_>) -> Result<()> {
        let lifecycle = self.spec.lifecycle.as_ref();
        let Some(hook) = lifecycle.and_then(|lifecycle| lifecycle.pre_stop.as_ref()) else {
            return Ok(());
        };
        if let Some(exec) = &hook.exec {
            target.exec(exec.command.as_deref().unwrap_or_default()).await?;
        } else if let Some(get) = &hook.http_get {
            target.get(get).await?;
        } else if let Some(pause) = &hook.sleep {
            sleep(Duration::from_secs(pause.seconds.unsigned_abs())).await;
        }
        Ok(())
    }
}

fn tail(file: &Path, limit: usize) -> Option<String> {
    let bytes = fs::read(file).ok().filter(|bytes| !bytes.is_empty())?;
    Some(String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(limit)..]).into_owned())
}
