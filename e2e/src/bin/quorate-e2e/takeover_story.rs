//! A long scenario on the Strimzi fixture, in stages that each have a time budget and explain their failure.

use std::cell::{Cell, OnceCell};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use quorate_e2e::shell::{clusterctl, kubectl};
use quorate_e2e::strimzi::manifests::Manifests;
use quorate_e2e::strimzi::objects::{Kind, Objects};
use quorate_e2e::strimzi::{Clients, NAME, Strimzi};
use quorate_e2e::{Cluster, budget, eventually, operator};

/// Set to anything, it keeps everything running after a stage has failed, until the namespace gets [`NEXT`].
pub const HOLD: &str = "QUORATE_HOLD";
const NEXT: &str = "next";
const LONGEST_HOLD_SECONDS: u32 = 86_400;
const LAST_LINES: usize = 40;

enum Next {
    Retry,
    Skip,
    Stop,
}

pub struct Story {
    /// These stop before the fixture does.
    clients: OnceCell<Clients>,
    pub strimzi: Strimzi,
    /// The one that a takeover makes.
    pub cluster: Cluster,
    has_failed: Cell<bool>,
}

impl Story {
    /// Nothing runs yet.
    pub fn declare(namespace: &str, manifests: Manifests) -> Result<Self> {
        Ok(Self {
            clients: OnceCell::new(),
            strimzi: Strimzi::declare(namespace, manifests)?,
            cluster: Cluster { kind: "KafkaCluster".into(), namespace: namespace.into(), name: NAME.into() },
            has_failed: Cell::new(false),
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
        loop {
            println!("    {what}");
            let start = Instant::now();
            let with_clients = || work().and_then(|()| self.clients.get().map_or(Ok(()), Clients::are_served));
            let Err(error) = budget::within(seconds, with_clients).0 else {
                println!("      {} s", start.elapsed().as_secs());
                return Ok(());
            };
            self.has_failed.set(true);
            println!("    FAILED: {what}: {error:#}");
            self.report();
            match self.hold()? {
                Next::Retry => {}
                Next::Skip => return Ok(()),
                Next::Stop => return Err(error.context(format!("at the stage {what:?}"))),
            }
        }
    }

    pub fn end(&self) -> Result<()> {
        self.stage("no record is lost", 120, || self.clients()?.have_lost_nothing())?;
        ensure!(!self.has_failed.get(), "a stage failed, and was retried or skipped");
        Ok(())
    }

    /// With [`HOLD`], leaves the cluster, the stand-ins and the clients running until told otherwise.
    pub fn stand(&self) -> Result<()> {
        self.hold().map(drop)
    }

    fn hold(&self) -> Result<Next> {
        if std::env::var_os(HOLD).is_none() {
            return Ok(Next::Stop);
        }
        let namespace = self.cluster.namespace.as_str();
        println!("    holding, until: kubectl annotate namespace {namespace} {NEXT}=retry (or skip, or stop)");
        let answer = || -> Result<Next> {
            let path = format!("jsonpath={{.metadata.annotations.{NEXT}}}");
            Ok(match kubectl(&["get", "namespace", namespace, "-o", &path])?.as_str() {
                "retry" => Next::Retry,
                "skip" => Next::Skip,
                "stop" => Next::Stop,
                other => bail!("{NEXT} is {other:?}"),
            })
        };
        // A single wait gives up long before a person does.
        let wait = || loop {
            let outcome = eventually("the namespace says what is next", answer);
            if outcome.is_ok() || budget::overrun().is_some() {
                break outcome;
            }
        };
        let next = budget::within(LONGEST_HOLD_SECONDS, wait).0?;
        kubectl(&["annotate", "namespace", namespace, &format!("{NEXT}-")])?;
        Ok(next)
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

fn tail(log: &str) -> String {
    let lines = Vec::from_iter(log.lines());
    lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")
}

fn show(title: &str, text: Result<String>) {
    println!("    {title}:");
    for line in text.unwrap_or_else(|error| format!("{error:#}")).lines() {
        println!("      {line}");
    }
}
