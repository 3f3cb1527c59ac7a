//! The life of one pod, from binding to removal.

use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Pod, PodSpec};
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::Instrument;

use super::Kubelet;
use super::sequence;
use super::status::{Outcome, Progress};
use super::volumes::{self, Volumes};
use crate::inspect::PodRecord;
use crate::network::{self, PodNetwork};

const RETRY: Duration = Duration::from_secs(1);
/// A kubelet allows this much even after a forced deletion.
const SHORTEST_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Worker {
    pub kubelet: Arc<Kubelet>,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub spec: PodSpec,
    pub progress: watch::Sender<Progress>,
    updates: watch::Receiver<Arc<Pod>>,
}

/// A pod whose network and volumes are in place.
pub(super) struct Running<'a> {
    pub worker: &'a Worker,
    pub network: &'a PodNetwork,
    pub volumes: Volumes,
    pub record: PodRecord,
    pub hostname: String,
}

pub(super) async fn work(kubelet: Arc<Kubelet>, updates: watch::Receiver<Arc<Pod>>) {
    let pod = updates.borrow().clone();
    let spec = pod.spec.clone().unwrap_or_default();
    let worker = Worker {
        kubelet,
        namespace: pod.namespace().unwrap_or_default(),
        name: pod.name_any(),
        uid: pod.uid().unwrap_or_default(),
        progress: watch::Sender::new(Progress::new(&spec)),
        spec,
        updates,
    };
    let span = tracing::info_span!("pod", namespace = worker.namespace, name = worker.name);
    let life = async {
        tokio::join!(worker.live(), worker.report());
        worker.deleted().await;
        worker.remove().await;
    };
    life.instrument(span).await;
}

impl Worker {
    pub fn latest(&self) -> Arc<Pod> {
        self.updates.borrow().clone()
    }

    pub fn dir(&self) -> PathBuf {
        self.kubelet.state.pod(&self.uid)
    }

    pub async fn deleted(&self) {
        let is_deleted = |pod: &Arc<Pod>| pod.metadata.deletion_timestamp.is_some();
        let _ = self.updates.clone().wait_for(is_deleted).await;
    }

    /// Abandons `work` once the pod is deleted.
    pub async fn unless_deleted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.deleted() => None,
            result = work => Some(result),
        }
    }

    /// Waits out a grace period that starts now, which a later deletion may shorten.
    pub async fn grace_period(&self, of_probe: Option<i64>) {
        let start = Instant::now();
        let mut updates = self.updates.clone();
        loop {
            let of_deletion = self.latest().metadata.deletion_grace_period_seconds;
            let of_spec = self.spec.termination_grace_period_seconds;
            let seconds = of_deletion.or(of_probe).or(of_spec).unwrap_or(30);
            let grace = Duration::from_secs(seconds.unsigned_abs()).max(SHORTEST_GRACE);
            tokio::select! {
                () = sleep_until(start + grace) => return,
                update = updates.changed() => if update.is_err() {
                    return sleep_until(start + SHORTEST_GRACE).await;
                },
            }
        }
    }

    async fn live(&self) {
        let outcome = self.run().await.unwrap_or_else(|error| {
            tracing::error!("cannot run the pod: {error:#}");
            Outcome::Failed
        });
        self.progress.send_modify(|progress| progress.outcome = Some(outcome));
    }

    async fn run(&self) -> Result<Outcome> {
        fs::create_dir_all(self.dir())?;
        let network = PodNetwork::create(&self.dir()).await?;
        let outcome = self.run_in(&network).await;
        network.remove().await?;
        outcome
    }

    async fn run_in(&self, network: &PodNetwork) -> Result<Outcome> {
        let address = network.address;
        let prepare = async {
            for attempt in 0_u64.. {
                match volumes::prepare(self, address).await {
                    Ok(prepared) => return Some(prepared),
                    Err(error) if attempt % 30 == 0 => tracing::warn!("cannot mount: {error:#}"),
                    Err(_) => {}
                }
                sleep(RETRY).await;
            }
            None
        };
        let Some((volumes, projections)) = self.unless_deleted(prepare).await.flatten() else {
            return Ok(Outcome::Failed);
        };
        let first = self.spec.containers.first().context("no containers")?;
        let logs = self.kubelet.state.pod_logs(&self.namespace, &self.name);
        let running = Running {
            worker: self,
            network,
            volumes,
            record: PodRecord::create(&logs, &self.uid, &first.name)?,
            hostname: self.write_identity(address)?,
        };
        self.progress.send_modify(|progress| progress.address = Some(address));
        tokio::select! {
            outcome = sequence::run(&running) => outcome,
            never = volumes::keep_current(self, address, projections) => match never {},
        }
    }

    /// Writes the pod's files for /etc, and returns its host name.
    fn write_identity(&self, address: Ipv4Addr) -> Result<String> {
        let (namespace, domain) = (&self.namespace, &self.kubelet.settings.domain);
        let name = self.spec.hostname.as_ref().unwrap_or(&self.name);
        let short = name.get(..63).unwrap_or(name).trim_end_matches(['-', '.']);
        let mut names = vec![short.to_owned()];
        if let Some(subdomain) = &self.spec.subdomain {
            names.insert(0, format!("{short}.{subdomain}.{namespace}.svc.{domain}"));
        }
        let hostname = match self.spec.set_hostname_as_fqdn {
            Some(true) => &names[0],
            _ => short,
        };
        let mut hosts = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost\n".to_owned();
        hosts += &format!("{address}\t{}\n", names.join("\t"));
        for alias in self.spec.host_aliases.iter().flatten() {
            let names = alias.hostnames.as_deref().unwrap_or_default();
            hosts += &format!("{}\t{}\n", alias.ip, names.join("\t"));
        }
        let dir = self.dir();
        fs::write(dir.join("hosts"), hosts)?;
        fs::write(dir.join("hostname"), format!("{hostname}\n"))?;
        fs::write(dir.join("resolv.conf"), network::resolv_conf(namespace, domain))?;
        Ok(hostname.to_owned())
    }

    fn api(&self) -> Api<Pod> {
        Api::namespaced(self.kubelet.client.clone(), &self.namespace)
    }

    /// Keeps the pod's status current, until its last one is written.
    async fn report(&self) {
        let (mut progress, mut updates) = (self.progress.subscribe(), self.updates.clone());
        let mut reported = None;
        loop {
            let current = progress.borrow_and_update().clone();
            let status = current.status(&self.latest(), reported.as_ref());
            if reported.as_ref() != Some(&status) {
                // The uid keeps this from a successor of the same name. Conditions merge by type.
                let patch = json!({"metadata": {"uid": self.uid}, "status": status});
                let (params, patch) = (PatchParams::default(), Patch::Strategic(patch));
                if let Err(error) = self.api().patch_status(&self.name, &params, &patch).await {
                    sleep(RETRY).await;
                    if updates.has_changed().is_err() {
                        return;
                    }
                    tracing::warn!(%error, "cannot write status");
                    continue;
                }
                reported = Some(status);
            }
            if current.outcome.is_some() {
                return;
            }
            tokio::select! {
                _ = progress.changed() => {}
                update = updates.changed() => if update.is_err() { return },
            }
        }
    }

    async fn remove(&self) {
        let params = DeleteParams::default()
            .grace_period(0)
            .preconditions(Preconditions { uid: Some(self.uid.clone()), resource_version: None });
        while let Err(error) = self.api().delete_opt(&self.name, &params).await {
            sleep(RETRY).await;
            if self.updates.has_changed().is_err() {
                break;
            }
            tracing::warn!(%error, "cannot delete the pod");
        }
        if let Err(error) = tokio::fs::remove_dir_all(self.dir()).await {
            tracing::warn!(%error, "cannot remove the pod's files");
        }
    }
}
