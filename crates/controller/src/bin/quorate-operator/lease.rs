//! Leader election. The crates for it do not tell a leader that it has failed to renew, so it would go on acting.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::Api;
use kube::api::PostParams;
use quorate_controller::adapters::LeaseDeadline;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

/// How long others wait for a silent leader.
const DURATION_SECONDS: u8 = 30;
/// How long a leader acts after a renewal began. The rest of the duration is for its last write to land.
const ACTS_FOR: Duration = Duration::from_secs(20);
const RENEW_EVERY: Duration = Duration::from_secs(5);
const RETRY_EVERY: Duration = Duration::from_secs(1);
const DEADLINE: Duration = Duration::from_secs(5);

pub struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    until: watch::Sender<Instant>,
    was_answered: AtomicBool,
}

impl Election {
    pub fn new(client: kube::Client, name: String, identity: String) -> Self {
        let (leases, until) = (Api::default_namespaced(client), watch::Sender::new(Instant::now()));
        Self { leases, name, identity, until, was_answered: AtomicBool::new(false) }
    }

    /// Whether the API server took the last attempt to win or renew.
    pub fn reaches_the_lease(&self) -> bool {
        self.was_answered.load(Ordering::Relaxed)
    }

    pub async fn win(&self) -> LeaseDeadline {
        // Expiry is measured from when this process saw the lease change, so no two clocks are compared.
        let mut seen: Option<(Option<String>, Instant)> = None;
        let mut has_expired = |lease: &Lease| {
            let version = &lease.metadata.resource_version;
            seen.take_if(|(earlier, _)| earlier != version);
            seen.get_or_insert_with(|| (version.clone(), Instant::now())).1.elapsed().as_secs()
                >= DURATION_SECONDS.into()
        };
        loop {
            match self.take(&mut has_expired).await {
                Ok(true) => return LeaseDeadline(self.until.subscribe()),
                Ok(false) => {}
                Err(error) => tracing::warn!("cannot take the lease: {error:#}"),
            }
            sleep(RETRY_EVERY).await;
        }
    }

    /// Renews until it cannot, and returns why.
    pub async fn hold(&self) -> anyhow::Error {
        let mut pause = RENEW_EVERY;
        loop {
            sleep(pause).await;
            if *self.until.borrow() <= Instant::now() {
                return anyhow!("could not renew the lease in time; stopping, so that another operator can lead");
            }
            pause = match self.take(&mut |_| false).await {
                Ok(true) => RENEW_EVERY,
                Ok(false) => return anyhow!("another operator has taken the lease"),
                Err(error) => {
                    tracing::warn!("cannot renew the lease: {error:#}");
                    RETRY_EVERY
                }
            };
        }
    }

    /// Releases the Lease, so that the next leader need not wait for it to expire.
    pub async fn resign(&self) {
        // The reconciler's thread may still run, and must begin no write from here on.
        self.until.send_replace(Instant::now());
        let resign = async {
            let lease = self.leases.get(&self.name).await?;
            if holder(&lease) == Some(&self.identity) {
                self.leases
                    .replace(&self.name, &PostParams::default(), &Lease { spec: Some(LeaseSpec::default()), ..lease })
                    .await?;
            }
            Ok::<_, kube::Error>(())
        };
        if !matches!(timeout(DEADLINE, resign).await, Ok(Ok(()))) {
            tracing::warn!("cannot give up the lease; it will expire");
        }
    }

    async fn take(&self, has_expired: &mut impl FnMut(&Lease) -> bool) -> Result<bool> {
        let began = Instant::now();
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION_SECONDS.into()),
            renew_time: Some(MicroTime(Timestamp::now())),
            ..Default::default()
        });
        let attempt = async {
            match self.leases.get_opt(&self.name).await? {
                Some(lease)
                    if holder(&lease).is_some_and(|holder| *holder != self.identity) && !has_expired(&lease) =>
                {
                    return Ok(false);
                }
                // The resource version in it makes this a compare-and-swap.
                Some(lease) => {
                    self.leases.replace(&self.name, &PostParams::default(), &Lease { spec, ..lease }).await?
                }
                None => {
                    let metadata = ObjectMeta { name: Some(self.name.clone()), ..Default::default() };
                    self.leases.create(&PostParams::default(), &Lease { metadata, spec }).await?
                }
            };
            self.until.send_replace(began + ACTS_FOR);
            Ok(true)
        };
        let outcome = timeout(DEADLINE, attempt).await;
        self.was_answered.store(matches!(outcome, Ok(Ok(_))), Ordering::Relaxed);
        outcome?
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}
