//! A long scenario on the Strimzi fixture, in stages that each have a time budget and explain their failure.

use std::cell::OnceCell;

use anyhow::{Context, Result};
use quorate_e2e::shell::clusterctl;
use quorate_e2e::stages::{Stages, show, tail};
use quorate_e2e::strimzi::manifests::Manifests;
use quorate_e2e::strimzi::objects::{Kind, Objects};
use quorate_e2e::strimzi::{Clients, NAME, Strimzi};
use quorate_e2e::{Cluster, operator};

pub struct Story {
    /// These stop before the fixture does.
    clients: OnceCell<Clients>,
    pub strimzi: Strimzi,
    /// The one that a takeover makes.
    pub cluster: Cluster,
    stages: Stages,
}

impl Story {
    /// Nothing runs yet.
    pub fn declare(namespace: &str, manifests: Manifests) -> Result<Self> {
        Ok(Self {
            clients: OnceCell::new(),
            strimzi: Strimzi::declare(namespace, manifests)?,
            cluster: Cluster { kind: "KafkaCluster".into(), namespace: namespace.into(), name: NAME.into() },
            stages: Stages::new(namespace),
        })
    }

    /// Starts Kafka under the stand-in for Strimzi, and then its clients.
    pub fn begin(&mut self) -> Result<()> {
        self.strimzi.operate()?;
        self.stage("the fixture starts", 300, || {
            self.strimzi.ready()?;
            self.strimzi.leave_live_setting()
        })?;
        self.stage("it serves its clients", 120, || {
            drop(self.clients.set(self.strimzi.clients()?));
            Ok(())
        })
    }

    pub fn objects(&self) -> &Objects {
        &self.strimzi.objects
    }

    pub fn clients(&self) -> Result<&Clients> {
        self.clients.get().context("the clients have not started")
    }

    /// From now on, a partition that falls below `min.insync.replicas` fails the stage.
    pub fn watch_in_sync(&mut self) -> Result<()> {
        self.clients.get_mut().context("the clients have not started")?.watch_in_sync()
    }

    /// A stage also fails if a send fails, or the clients are not served after it.
    pub fn stage(&self, what: &str, seconds: u32, work: impl Fn() -> Result<()>) -> Result<()> {
        let with_clients = || work().and_then(|()| self.clients.get().map_or(Ok(()), Clients::are_served));
        self.stages.run(what, seconds, with_clients, || self.report())
    }

    pub fn end(&self) -> Result<()> {
        self.stage("no record is lost", 120, || self.clients()?.have_lost_nothing())?;
        self.stages.end()
    }

    /// With `QUORATE_HOLD`, leaves the cluster, the stand-ins and the clients running until told otherwise.
    pub fn stand(&self) -> Result<()> {
        self.stages.stand()
    }

    /// The plugin's output has been printed as it came.
    fn report(&self) {
        let mut complaints = self.strimzi.complaints();
        complaints.extend(self.clients.get().map(Clients::complaints).unwrap_or_default());
        show("what the stand-ins and the clients last failed at", Ok(complaints.join("\n")));
        show("the workloads", self.cluster.kubectl(&["get", "strimzipodsets,statefulsets,deployments,pods,pvc"]));
        for kind in [Kind::KAFKA, Kind::QUORATE_CLUSTER] {
            let status = self.objects().get(kind, NAME).and_then(|it| Ok(serde_saphyr::to_string(&it["status"])?));
            // Strimzi's status has each listener's certificates.
            let short = |status: String| status.split("\nlisteners:").next().unwrap_or_default().to_owned();
            show(
                &format!("the status of the {}", kind.1),
                if kind == Kind::KAFKA { status.map(short) } else { status },
            );
        }
        show("the operator's log", operator::log().map(|log| tail(&log)));
        for node in self.objects().nodes().unwrap_or_default().iter().filter(|node| !node.is_ready()) {
            let log = clusterctl(&["logs", node.name(), "-n", &self.cluster.namespace, "-c", "kafka"]);
            show(&format!("the log of {}, which is not ready", node.name()), log.map(|log| tail(&log)));
            show("its status", Ok(node.pod["status"].to_string()));
        }
    }
}
