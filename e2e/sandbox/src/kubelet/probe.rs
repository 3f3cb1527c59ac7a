//! Startup, readiness and liveness probes.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::{Container, HTTPGetAction, Probe};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use tokio::net::TcpStream;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, timeout};

use super::env::expand;
use super::launch::Launch;
use super::pod::Running;
use super::process::Main;

/// One run of a container.
pub(super) struct Target<'a> {
    pub pod: &'a Running<'a>,
    pub container: &'a Container,
    pub launch: &'a Launch,
    pub main: Main,
    pub since: Instant,
}

pub(super) struct Prober<'a> {
    target: &'a Target<'a>,
    probe: &'a Probe,
    ticks: Interval,
    streak: Streak,
}

impl<'a> Prober<'a> {
    pub fn new(target: &'a Target<'a>, probe: &'a Probe) -> Self {
        let first = target.since + seconds(probe.initial_delay_seconds, 0);
        let mut ticks = interval_at(first, seconds(probe.period_seconds, 10));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { target, probe, ticks, streak: Streak::default() }
    }

    /// Probes until a threshold is met, and says whether it was the one for success.
    pub async fn verdict(&mut self) -> bool {
        loop {
            self.ticks.tick().await;
            let limit = seconds(self.probe.timeout_seconds, 1);
            let result = timeout(limit, self.target.check(self.probe)).await;
            let result = result.context("timed out").flatten();
            let verdict = self.streak.extend(result.is_ok(), self.probe);
            if let (Err(error), 1) = (result, self.streak.length) {
                tracing::info!(container = self.target.container.name, "probe failed: {error:#}");
            }
            if let Some(verdict) = verdict {
                return verdict;
            }
        }
    }
}

fn seconds(value: Option<i32>, default: i32) -> Duration {
    Duration::from_secs(value.unwrap_or(default).unsigned_abs().into())
}

#[derive(Default)]
struct Streak {
    passed: bool,
    length: i32,
}

impl Streak {
    fn extend(&mut self, passed: bool, probe: &Probe) -> Option<bool> {
        self.length = if passed == self.passed { self.length.saturating_add(1) } else { 1 };
        self.passed = passed;
        let threshold =
            if passed { probe.success_threshold.unwrap_or(1) } else { probe.failure_threshold.unwrap_or(3) };
        (self.length >= threshold).then_some(passed)
    }
}

impl Target<'_> {
    async fn check(&self, probe: &Probe) -> Result<()> {
        if let Some(exec) = &probe.exec {
            let words = exec.command.iter().flatten();
            let command: Vec<_> = words.map(|word| expand(word, &self.launch.declared)).collect();
            self.exec(&command).await
        } else if let Some(tcp) = &probe.tcp_socket {
            Ok(TcpStream::connect(self.address(tcp.host.as_deref(), &tcp.port)?).await.map(drop)?)
        } else if let Some(get) = &probe.http_get {
            self.get(get).await
        } else {
            bail!("the sandbox does not support this kind of probe")
        }
    }

    pub async fn exec(&self, command: &[String]) -> Result<()> {
        let nsenter = &self.pod.worker.kubelet.nsenter;
        self.main.exec(nsenter, &self.launch.env, command).await
    }

    pub async fn get(&self, get: &HTTPGetAction) -> Result<()> {
        let scheme = get.scheme.as_deref().unwrap_or("HTTP").to_lowercase();
        let path = get.path.as_deref().unwrap_or_default().trim_start_matches('/');
        let (host, port) = self.address(get.host.as_deref(), &get.port)?;
        // A kubelet checks no certificate.
        let http = reqwest::Client::builder().no_proxy().tls_danger_accept_invalid_certs(true);
        let request =
            http.redirect(reqwest::redirect::Policy::none()).build()?.get(format!("{scheme}://{host}:{port}/{path}"));
        let headers = get.http_headers.iter().flatten();
        headers
            .fold(request, |request, header| request.header(&header.name, &header.value))
            .send()
            .await?
            .error_for_status()?;
        Ok(())
    }

    fn address(&self, host: Option<&str>, port: &IntOrString) -> Result<(String, u16)> {
        let number = match port {
            IntOrString::Int(number) => *number,
            IntOrString::String(name) => {
                let mut ports = self.container.ports.iter().flatten();
                let port = ports.find(|port| port.name.as_ref() == Some(name));
                port.with_context(|| format!("no port {name}"))?.container_port
            }
        };
        Ok((host.map_or_else(|| self.pod.network.address.to_string(), str::to_owned), u16::try_from(number)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unbroken_streak_meets_a_threshold() {
        let probe = Probe { success_threshold: Some(2), failure_threshold: Some(3), ..Probe::default() };
        let mut streak = Streak::default();
        let verdicts =
            [false, false, true, false, false, false, true, true].map(|passed| streak.extend(passed, &probe));
        assert_eq!(verdicts, [None, None, None, None, None, Some(false), None, Some(true)]);
    }
}
