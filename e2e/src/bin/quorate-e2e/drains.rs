//! Kubernetes nodes go away.

use anyhow::{Context, Result, ensure};
use quorate_api::StatusReason;
use quorate_e2e::zookeeper::Writer;
use quorate_e2e::{Closed, Disrupted, Witness, eventually, operator, throughout};
use serde_json::json;

use crate::shared::{self, BROKERS};

pub fn no_second_pod_is_evicted_until_the_first_is_seen_in_sync() -> Result<()> {
    let cluster = shared::zones()?;
    let (witness, before) = (Witness::start(&cluster)?, cluster.processes()?);
    let (first, others) = (cluster.pod_of(100)?, cluster.hosts()?.into_values().flatten().collect::<Vec<_>>());
    let cordoned = Closed::cordoned(cluster.hosts()?.into_keys())?;
    throughout(3, || cluster.untouched_since(&before))?;
    drop(cordoned);
    operator::with(&["replicas=0"], || {
        ensure!(cluster.evict(&first)?, "the first eviction was refused");
        let all_are_refused = || {
            others.iter().filter(|pod| **pod != first).try_for_each(|pod| {
                ensure!(!cluster.evict(pod)?, "{pod} was evicted too");
                Ok(())
            })
        };
        all_are_refused()?;
        eventually("the first is ready again", || cluster.pod_is_ready(&first))?;
        throughout(2, all_are_refused)?;
        ensure!(!cluster.evict(&first)?, "it was evicted again");
        Ok(())
    })?;
    cluster.is_whole()?;
    ensure!(witness.finish()?.waves == [[100]]);
    Ok(())
}

pub fn a_tainted_zone_is_left_in_one_wave_despite_a_hold() -> Result<()> {
    let cluster = shared::zones()?;
    let (witness, status) = (Witness::start(&cluster)?, cluster.status()?);
    let leader =
        status.nodes.iter().find(|node| Some(node.id) == status.facts.active_controller).context("no leader")?;
    let zone = &status.nodes.iter().find(|node| node.zone != leader.zone).context("one zone")?.zone;
    let leaving: Vec<_> = status.nodes.iter().filter(|node| node.zone == *zone).collect();
    let hosts = cluster.hosts()?.into_iter().filter(|(_, pods)| leaving.iter().any(|node| pods.contains(&node.pod)));
    let hosts: Vec<String> = hosts.map(|(host, _)| host).collect();
    let before = cluster.processes()?;
    cluster.change(json!({"restarts": {"hold": true}, "config": {"queued.max.request.bytes": 777_000_000}}))?;
    cluster.blocker("Held")?;

    // Paused, so that the taints are seen together, however slow kubectl is.
    cluster.change(json!({"paused": true}))?;
    let tainted = Closed::tainted(hosts)?;
    cluster.change(json!({"paused": false}))?;
    eventually("the zone's pods wait for new nodes", || {
        let waiting =
            cluster.status()?.blockers.into_iter().filter(|blocker| blocker.reason == StatusReason::PodUnschedulable);
        ensure!(
            cluster.restarted_since(&before)?.len() == 3 && waiting.count() > 0,
            "{:?}",
            cluster.status()?.blockers
        );
        Ok(())
    })?;
    drop(tainted);
    // They must have come back on the old revision, or this revert would restart them again.
    cluster.change(json!({"restarts": null, "config": {"queued.max.request.bytes": null}}))?;
    cluster.is_whole()?;
    let roll = witness.finish()?;
    ensure!(
        roll.waves.len() == 1 && roll.restarted() == Vec::from_iter(leaving.iter().map(|node| node.id)),
        "{roll:?}"
    );
    Ok(())
}

pub fn karpenters_taint_moves_a_pod_only_once_its_node_is_being_deleted() -> Result<()> {
    let zk = shared::ensemble()?;
    let (before, writer) = (zk.processes()?, Writer::start(&zk)?);
    let (host, pods) = zk.hosts()?.pop_first().context("no host")?;
    let disrupted = Disrupted::by_karpenter(&host)?;
    throughout(10, || zk.untouched_since(&before))?;
    disrupted.delete()?;
    zk.has_restarted(&before, &Vec::from_iter(pods.iter().map(String::as_str)))?;
    ensure!(!zk.hosts()?.contains_key(&host), "a member is still on {host}");
    drop(disrupted);
    writer.finish()
}

pub fn every_node_is_drained_with_no_pause() -> Result<()> {
    let cluster = shared::zones()?;
    let witness = Witness::start(&cluster)?;
    cluster.drain_all()?;
    witness.finish().map(drop)
}

pub fn an_ensemble_is_drained_with_no_pause() -> Result<()> {
    let zk = shared::ensemble()?;
    let writer = Writer::start(&zk)?;
    let pods = [1, 2].map(|id| zk.member_pod(id));
    ensure!(zk.evict(&pods[0])? && !zk.evict(&pods[1])?, "not just one of two members was evicted");
    zk.drain_all()?;
    writer.finish()
}

pub fn a_broken_pod_does_not_block_a_drain() -> Result<()> {
    let cluster = shared::zones()?;
    let witness = Witness::start(&cluster)?;
    // Each is valid alone; together Kafka refuses to start.
    cluster
        .change_pool(1, json!({"config": {"replica.fetch.wait.max.ms": 20_000, "replica.lag.time.max.ms": 10_000}}))?;
    let failure = cluster.blocker("PodFailing")?;
    let broken = BROKERS
        .iter()
        .map(|id| format!("orders-broker-{id}"))
        .find(|pod| failure.contains(pod))
        .context("no broker")?;
    let (host, _) = cluster.hosts()?.into_iter().find(|(_, pods)| pods.contains(&broken)).context("no host")?;
    // kubectl evicts by name, and asks every 5 s. It ends once it meets the successor while that is Pending, which a real
    // pod is until its volume has been attached. The sandbox's volumes move at once, so cordons supply that wait.
    let others = Closed::cordoned(cluster.hosts()?.into_keys().filter(|other| *other != host))?;
    let drained = cluster.drain(&host)?;
    drop(others);
    eventually("the successor is on another machine", || {
        let hosts = cluster.hosts()?;
        ensure!(!hosts.contains_key(&host) && hosts.values().any(|pods| pods.contains(&broken)), "{hosts:?}");
        Ok(())
    })?;
    cluster.change_pool(1, json!({"config": null}))?;
    drop(drained);
    cluster.is_whole()?;
    witness.finish().map(drop)
}
