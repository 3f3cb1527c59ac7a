//! The order in which a pod's containers start and stop.

use anyhow::Result;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use k8s_openapi::api::core::v1::{Container, PodSpec};
use kube::ResourceExt;
use tokio::sync::SetOnce;

use super::container::{self, Role};
use super::pod::Running;
use super::status::Outcome;

/// A pod with this annotation cannot dial out until its init containers are done, as under a mesh.
const CUT_NETWORK: &str = "sandbox.quorate.dev/cut-network-during-init";

pub fn is_sidecar(pod: &PodSpec, name: &str) -> bool {
    let mut init = pod.init_containers.iter().flatten();
    init.any(|init| init.name == name && init.restart_policy.as_deref() == Some("Always"))
}

pub(super) async fn run(pod: &Running<'_>) -> Result<Outcome> {
    let is_cut = pod.worker.latest().annotations().contains_key(CUT_NETWORK);
    if is_cut {
        pod.network.cut().await?;
    }
    Sequence { pod, is_cut }.run_from(pod.worker.spec.init_containers.as_deref().unwrap_or_default()).await
}

struct Sequence<'a> {
    pod: &'a Running<'a>,
    is_cut: bool,
}

impl Sequence<'_> {
    fn run_from<'a>(&'a self, init: &'a [Container]) -> BoxFuture<'a, Result<Outcome>> {
        async move {
            match init {
                [] => self.run_main().await,
                [next, rest @ ..] if is_sidecar(&self.pod.worker.spec, &next.name) => self.run_around(next, rest).await,
                [next, rest @ ..] => match container::run(self.pod, next, Role::Init).await {
                    Outcome::Succeeded => self.run_from(rest).await,
                    Outcome::Failed => Ok(Outcome::Failed),
                },
            }
        }
        .boxed()
    }

    /// A sidecar outlives all that comes after it, so sidecars stop in reverse order.
    async fn run_around(&self, sidecar: &Container, rest: &[Container]) -> Result<Outcome> {
        let (worker, dismissed) = (self.pod.worker, SetOnce::new());
        let started = async {
            let _ = worker.progress.subscribe().wait_for(|progress| progress.has_started(&sidecar.name)).await;
        };
        let others = async {
            let outcome = match worker.unless_deleted(started).await {
                Some(()) => self.run_from(rest).await,
                None => Ok(Outcome::Failed),
            };
            let _ = dismissed.set(());
            outcome
        };
        tokio::join!(others, container::run(self.pod, sidecar, Role::Sidecar { dismissed: &dismissed })).0
    }

    async fn run_main(&self) -> Result<Outcome> {
        if self.is_cut {
            self.pod.network.mend().await?;
        }
        let runs = self.pod.worker.spec.containers.iter().map(|main| container::run(self.pod, main, Role::Main));
        Ok(if join_all(runs).await.contains(&Outcome::Failed) { Outcome::Failed } else { Outcome::Succeeded })
    }
}
