//! Things go wrong, and heal.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_e2e::{Admin, Traffic, Witness, eventually, operator, throughout};
use serde_json::json;

use crate::shared::{self, CONTROLLERS, ONLY_POD};

pub fn a_bad_image_takes_one_node_and_heals_on_revert() -> Result<()> {
    let cluster = shared::zones()?;
    let (before, witness) = (cluster.processes()?, Witness::start(&cluster)?);
    cluster.change(json!({"image": "apache/kafka:no-such-tag"}))?;
    let stalled = cluster.condition("Stalled")?;
    let down = cluster.restarted_since(&before)?;
    ensure!(matches!(&down[..], [pod] if stalled.contains(pod)), "{down:?}: {stalled}");
    throughout(10, || {
        ensure!(cluster.restarted_since(&before)? == down, "the change spread");
        let templates = cluster.kubectl(&[
            "get",
            "statefulsets",
            "-o",
            "jsonpath={.items[*].spec.template.spec.containers[*].image}",
        ])?;
        ensure!(templates == "apache/kafka:4.3.1 apache/kafka:4.3.1", "a recreated pod would get {templates}");
        Ok(())
    })?;
    cluster.change(json!({"image": null}))?;
    cluster.has_restarted(&before, &[&down[0]])?;
    witness.finish().map(drop)
}

pub fn a_bad_setting_heals_on_revert() -> Result<()> {
    let cluster = shared::single()?;
    // Each is valid alone; together Kafka refuses to start.
    cluster.change(json!({"config": {"replica.fetch.wait.max.ms": 20_000, "replica.lag.time.max.ms": 10_000}}))?;
    let stalled = cluster.condition("Stalled")?;
    ensure!(stalled.contains(ONLY_POD) && stalled.contains("CrashLoopBackOff"), "{stalled}");
    cluster.change(json!({"config": {"replica.fetch.wait.max.ms": null, "replica.lag.time.max.ms": null}}))?;
    cluster.ready()
}

pub fn a_crash_loop_is_stalled_without_a_break() -> Result<()> {
    let cluster = shared::single()?;
    let restarts = || {
        let containers = cluster.pod(ONLY_POD)?.status.and_then(|status| status.container_statuses);
        Ok::<_, anyhow::Error>(containers.context("no container")?[0].restart_count)
    };
    cluster.change(json!({"config": {"replica.fetch.wait.max.ms": 20_000, "replica.lag.time.max.ms": 10_000}}))?;
    let stalled = cluster.condition("Stalled")?;
    ensure!(stalled.contains("exit code 1") && restarts()? <= 2, "after {} restarts: {stalled}", restarts()?);
    let since = || {
        let conditions = cluster.status()?.conditions;
        let stalled = conditions.into_iter().find(|it| it.type_ == "Stalled" && it.status == "True");
        stalled.map(|it| it.last_transition_time).context("it is not Stalled")
    };
    let (first, enough) = (since()?, restarts()? + 2);
    eventually("it has crashed twice more", || (restarts()? >= enough).then_some(()).context("not yet"))?;
    ensure!(since()? == first, "it stopped being Stalled in between");
    cluster.change(json!({"config": {"replica.fetch.wait.max.ms": null, "replica.lag.time.max.ms": null}}))?;
    cluster.ready()
}

pub fn nothing_restarts_while_kafka_is_unreachable() -> Result<()> {
    let cluster = shared::single()?;
    let before = cluster.processes()?;
    cluster.kubectl(&["patch", "secret", "demo-operator", "-p", r#"{"stringData": {"tls.key": "spoilt"}}"#])?;
    // Open connections would go on working.
    operator::signal(&operator::leader()?, "TERM")?;
    cluster.blocker("NotObserved")?;
    cluster.change(json!({"config": {"queued.max.requests": 300}}))?;
    cluster.blocker("NotObserved")?;
    ensure!(!cluster.status()?.nodes[0].pending_restart.is_empty(), "no restart is pending");
    throughout(10, || cluster.untouched_since(&before))?;
    cluster.kubectl(&["delete", "secret", "demo-operator"])?;
    cluster.has_restarted(&before, &[ONLY_POD])
}

pub fn a_pool_that_never_started_can_be_taken_back() -> Result<()> {
    let cluster = shared::single()?;
    let (before, first) = (cluster.processes()?, json!(cluster.get()?.spec.pools[0]));
    let pod = json!({"nodeSelector": {"no-such": "label"}});
    for replicas in [2, 1] {
        let typo = json!({"name": "typo", "roles": ["broker"], "replicas": replicas, "firstNodeId": 10, "storage": {"size": "1Gi"}, "pod": pod});
        cluster.change(json!({"pools": [first, typo]}))?;
        cluster.blocker("PodUnschedulable")?;
        ensure!(cluster.status()?.nodes.len() == 1 + replicas, "{:?}", cluster.status()?.blockers);
    }
    cluster.change(json!({"pools": [first]}))?;
    cluster.ready()?;
    let left = cluster.kubectl(&["get", "statefulsets,configmaps", "-l", "quorate.dev/pool=typo", "-o", "name"])?;
    ensure!(left.is_empty(), "{left}");
    cluster.untouched_since(&before)
}

pub fn lost_disks_rejoin_by_permit() -> Result<()> {
    let cluster = shared::zones()?;
    let admin = Admin::new(&cluster)?;
    let (traffic, quorum) = (Traffic::start(&cluster)?, admin.quorum()?);
    let follower = CONTROLLERS.into_iter().find(|id| *id != quorum.leader).unwrap_or_default();
    let pods = [cluster.pod_of(103)?, cluster.pod_of(follower)?];
    let before = cluster.processes()?;
    operator::with(&["replicas=0"], || {
        pods.iter().try_for_each(|pod| cluster.lose_disk(pod))?;
        eventually("the empty controller waits", || {
            cluster.log(&pods[1])?.find("quorate: waiting for").context("not yet")
        })?;
        throughout(3, || cluster.may_not_format(&pods[1]))
    })?;
    eventually("the controller votes with its new disk", || {
        let voters = admin.quorum()?.voters;
        let is_new =
            |voter: &&quorate_clients::kafka::Replica| quorum.voters.iter().all(|old| old.directory != voter.directory);
        ensure!(voters.len() == 3 && voters.iter().filter(is_new).map(|voter| voter.id).eq([follower]), "{voters:?}");
        Ok(())
    })?;
    cluster.has_restarted(&before, &[&pods[0], &pods[1]])?;
    traffic.finish().map(drop)
}

pub fn a_server_that_is_stopped_as_it_starts_does_stop() -> Result<()> {
    let cluster = shared::single()?;
    for _ in 0..3 {
        let asked = Instant::now();
        cluster.delete_pods(&[ONLY_POD])?;
        ensure!(asked.elapsed() < Duration::from_secs(120), "it stopped only after {:?}", asked.elapsed());
        // Poll with no pause, to delete the pod again before the JVM has its SIGTERM handler.
        let started = (0..20_000).any(|_| {
            cluster
                .log(ONLY_POD)
                .is_ok_and(|log| log.contains("quorate: starting") && !log.contains("Kafka Server started"))
        });
        ensure!(started, "it did not start");
    }
    cluster.is_whole()
}
