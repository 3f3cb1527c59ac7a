//! An ensemble loses disks and members, and no acknowledged write.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};

use anyhow::{Context, Result, ensure};
use quorate_clients::zookeeper::Health;
use quorate_e2e::shell::{project_file, run};
use quorate_e2e::zookeeper::{Ledger, Writer};
use quorate_e2e::{Cluster, eventually, operator, throughout};
use serde_json::json;

use crate::apps::logs;
use crate::shared;
use crate::zookeeper::PODS;

/// The leader, then the followers.
fn ranks(zk: &Cluster) -> Result<[i32; 3]> {
    let leader = zk.ensemble()?.facts.leader.context("no leader")?;
    Ok([leader, leader % 3 + 1, (leader + 1) % 3 + 1])
}

fn is_idle(zk: &Cluster, id: i32) -> Result<()> {
    let health = zk.member_health(id)?;
    ensure!(health == Health::NotServing, "member {id} is {health:?}");
    Ok(())
}

fn waits_empty(zk: &Cluster, id: i32) -> Result<()> {
    let health = zk.member_health(id)?;
    ensure!(matches!(&health, Health::Other(line) if line.contains("empty disk")), "member {id} is {health:?}");
    Ok(())
}

pub fn a_wiped_leader_heals_unaided() -> Result<()> {
    let zk = shared::ensemble()?;
    let (before, writer, pod) = (zk.processes()?, Writer::start(&zk)?, zk.member_pod(ranks(&zk)?[0]));
    zk.lose_disk(&pod)?;
    zk.has_restarted(&before, &[&pod])?;
    ensure!(zk.log(&pod)?.contains("waiting for the operator's permit"), "its disk was not empty");
    writer.finish()
}

pub fn all_members_return_while_the_operator_is_away() -> Result<()> {
    let zk = shared::ensemble()?;
    let (before, writer) = (zk.processes()?, Writer::start(&zk)?);
    operator::with(&["replicas=0"], || {
        zk.delete_pods(&PODS)?;
        eventually("the members serve", || PODS.iter().try_for_each(|pod| zk.pod_is_ready(pod)))?;
        ensure!(zk.restarted_since(&before)? == PODS);
        writer.finish()
    })?;
    zk.ready()
}

/// Only the leader and the member that is wiped have the last writes. With the leader away, the empty member and the
/// one that lags would be a majority.
pub fn an_empty_disk_beside_a_lagging_member_does_not_vote() -> Result<()> {
    let zk = shared::ensemble()?;
    let ([leader, wiped, lagging], mut ledger) = (ranks(&zk)?, Ledger::default());
    zk.signal(&zk.member_pod(lagging), "STOP")?;
    eventually("the leader has dropped the frozen member", || {
        ensure!(zk.member_health(leader)? == Health::Leading { synced_voters: 2 });
        Ok(())
    })?;
    ledger.write(&zk.member_address(leader), 20)?;
    zk.signal(&zk.member_pod(leader), "STOP")?;
    zk.lose_disk(&zk.member_pod(wiped))?;
    zk.signal(&zk.member_pod(lagging), "CONT")?;
    let withheld = zk.blocker("PermitWithheld")?;
    ensure!(withheld.contains(&format!("the members {} have empty disks", zk.member_pod(wiped))), "{withheld}");

    // It still answers `ruok` with `imok`, so readiness must not rest on that.
    eventually("the lagging member is not ready", || {
        ensure!(zk.pod_is_ready(&zk.member_pod(lagging)).is_err());
        is_idle(&zk, lagging)
    })?;
    zk.change(json!({"replicas": 1}))?;
    ensure!(zk.blocker("Scaling")?.contains("waits for a quorum"));
    throughout(8, || {
        ensure!(
            zk.pods()?.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()).count() == 3,
            "a member was stopped"
        );
        is_idle(&zk, lagging).and_then(|()| waits_empty(&zk, wiped))
    })?;
    zk.change(json!({"replicas": 3}))?;
    zk.signal(&zk.member_pod(leader), "CONT")?;
    zk.ready()?;
    ledger.is_whole(&zk)
}

pub fn a_lost_majority_waits_for_a_person() -> Result<()> {
    let zk = shared::ensemble()?;
    let mut ledger = Ledger::default();
    ledger.write(&zk.member_address(1), 20)?;
    operator::with(&["replicas=0"], || PODS[1..].iter().try_for_each(|pod| zk.lose_disk(pod)))?;
    let advice = zk.blocker("QuorumLost")?;
    zk.condition("Stalled")?;
    throughout(5, || [2, 3].into_iter().try_for_each(|id| waits_empty(&zk, id)))?;
    let command =
        advice.split('`').nth(1).and_then(|command| command.strip_prefix("kubectl ")).context(advice.clone())?;
    zk.kubectl(&command.split(' ').collect::<Vec<_>>())?;
    zk.ready()?;
    ledger.is_whole(&zk)
}

pub fn an_ensemble_returns_over_its_volumes() -> Result<()> {
    let zk = shared::ensemble()?;
    let mut ledger = Ledger::default();
    ledger.write(&zk.connection_string()?, 20)?;
    zk.kubectl(&["delete", "zookeeperensemble", "zk", "--cascade=foreground"])?;
    // Fewer than before: the others must run until they have been voted out.
    let mut manifest = Cluster::example("zookeeper.yaml")?;
    manifest["spec"]["replicas"] = json!(1);
    Cluster::create(&zk.namespace, &manifest)?;
    ledger.is_whole(&zk)?;
    zk.change(json!({"replicas": 3}))?;
    zk.ready()
}

pub fn a_member_on_a_full_disk_purges_and_starts() -> Result<()> {
    let mut manifest = Cluster::example("zookeeper.yaml")?;
    (manifest["spec"]["replicas"], manifest["spec"]["storage"]) = (json!(1), json!({"size": "32Mi"}));
    manifest["spec"]["config"] = json!({"snapCount": 20, "preAllocSize": 64});
    let (zk, mut ledger) = (Cluster::create("full-disk", &manifest)?, Ledger::default());
    ledger.write(&zk.member_address(1), 500)?;

    let volume = zk.volume_path(PODS[0])?;
    zk.signal(PODS[0], "STOP")?;
    // So that the launcher has to write it again, as after a change of a setting.
    File::options().append(true).open(volume.join("quorate/zoo.cfg"))?.write_all(b"\n")?;
    let filled = io::copy(&mut io::repeat(1).take(64 << 20), &mut File::create(volume.join("filler"))?);
    zk.signal(PODS[0], "KILL")?;
    ensure!(filled.is_err_and(|error| error.kind() == ErrorKind::StorageFull), "the volume did not fill up");

    logs(&zk, PODS[0], "the volume is full, so all but the newest 3 snapshots are removed")?;
    ledger.is_whole_at(&zk.member_address(1))?;
    fs::remove_file(volume.join("filler"))?;
    zk.ready()
}

/// The steps of `docs/guides/zookeeper-migration.md`.
pub fn data_moves_in_from_a_plain_zookeeper() -> Result<()> {
    const NAMESPACE: &str = "moving";
    Cluster::create_namespace(NAMESPACE)?;
    let kubectl = |arguments: &[&str], input: &str| run("kubectl", &[&["-n", NAMESPACE], arguments].concat(), input);
    kubectl(&["apply", "-f", &project_file("e2e/fixtures/plain-zookeeper.yaml")?], "")?;
    let mut ledger = Ledger::default();
    ledger.write("old.moving.svc:2181", 50)?;

    kubectl(&["delete", "pod", "old"], "")?;
    let image = run(
        "kubectl",
        &["get", "deployment", "quorate", "-n", operator::NAMESPACE, "-o", "jsonpath={..containers[0].image}"],
        "",
    )?;
    let import = std::fs::read_to_string(project_file("docs/examples/zookeeper-import.yaml")?)?;
    kubectl(&["apply", "-f", "-"], &import.replace("QUORATE_IMAGE", &image).replace("OLD_CLAIM", "old"))?;
    kubectl(&["wait", "pod/zk-import", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=5m"], "")?;
    kubectl(&["delete", "pod", "zk-import"], "")?;
    let zk = Cluster::create(NAMESPACE, &Cluster::example("zookeeper.yaml")?)?;
    ensure!(zk.voters()? == [1, 2, 3]);
    ledger.is_whole(&zk)
}
