//! Zones come and go.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use quorate_api::StatusReason;
use quorate_e2e::shell::kubectl;
use quorate_e2e::zookeeper::Writer;
use quorate_e2e::{Closed, Cluster, Zone, eventually};

use crate::zookeeper::PODS;

const LATE_ZONE: &str = "zone-c";

fn pods_by_zone(zk: &Cluster) -> Result<BTreeMap<String, Vec<String>>> {
    let mut zones = BTreeMap::<_, Vec<_>>::new();
    for node in zk.ensemble()?.nodes {
        zones.entry(node.zone.context("a member has no zone")?).or_default().push(node.pod);
    }
    Ok(zones)
}

fn warns_of_zones(zk: &Cluster) -> Result<bool> {
    Ok(zk.ensemble()?.warnings.iter().any(|warning| warning.reason == StatusReason::UnevenZones))
}

pub fn an_ensemble_that_formed_in_two_zones_restarts_once_there_are_three() -> Result<()> {
    let selector = format!("topology.kubernetes.io/zone={LATE_ZONE}");
    let hosts = kubectl(&["get", "nodes", "-l", &selector, "-o", "jsonpath={.items[*].metadata.name}"])?;
    let full = Closed::cordoned(hosts.split_whitespace().map(str::to_owned))?;
    let zk = Cluster::apply("late-zone", &Cluster::example("zookeeper.yaml")?)?;
    let why = zk.blocker("PodUnschedulable")?;
    ensure!(why.contains("make room in the emptiest zone") && why.contains("topology spread constraints"), "{why}");

    let absent = Zone::absent(LATE_ZONE)?;
    zk.ready()?;
    let zones = pods_by_zone(&zk)?;
    ensure!(zones.len() == 2 && warns_of_zones(&zk)?, "{zones:?}");
    let forbidden = zk.kubectl(&["get", "pdb", "-o", "jsonpath={..maxUnavailable}"])?;
    ensure!(forbidden.is_empty(), "AKS and common policies refuse maxUnavailable: {forbidden}");

    drop((absent, full));
    let (before, writer) = (zk.processes()?, Writer::start(&zk)?);
    zk.annotate("zookeeperensemble/zk", "quorate.dev/restart=1")?;
    zk.has_restarted(&before, &PODS)?;
    ensure!(pods_by_zone(&zk)? == zones, "a member has left its volume's zone");

    let crowded = zones.values().find(|pods| pods.len() == 2).context("no zone has two members")?;
    zk.annotate(&format!("pod/{}", crowded[0]), "quorate.dev/replace=true")?;
    eventually("the warning's advice has evened out the zones", || {
        ensure!(pods_by_zone(&zk)?.len() == 3 && !warns_of_zones(&zk)?, "{:?}", pods_by_zone(&zk)?);
        Ok(())
    })?;
    zk.ready()?;
    writer.finish()
}
