//! Disks are lost, and replaced.

use anyhow::{Context, Result, ensure};
use quorate_e2e::shell::{kubectl, run};
use quorate_e2e::zookeeper::Writer;
use quorate_e2e::{Admin, Cluster, TOPIC, Traffic, Witness, block_on, eventually, operator, throughout};
use serde_json::{Value, json};

use crate::shared::{self, CONTROLLERS};

fn follower(cluster: &Cluster) -> Result<String> {
    let leader = Admin::new(cluster)?.quorum()?.leader;
    cluster.pod_of(CONTROLLERS.into_iter().find(|id| *id != leader).context("no follower")?)
}

pub fn a_broker_that_loses_its_disk_is_formatted_by_permit_and_refilled() -> Result<()> {
    let cluster = shared::elastic()?;
    let (traffic, before, pod) = (Traffic::start(&cluster)?, cluster.processes()?, cluster.pod_of(101)?);
    let records = || cluster.files(&pod)?.size(&format!("log/{TOPIC}-0/00000000000000000000.log"));
    let (old_directory, old_bytes) = (cluster.formatted_with(&pod, "directory.id")?, records()?);
    ensure!(old_bytes > 0, "the broker has no record to lose");

    // While the cluster is paused, the operator gives no format permit.
    cluster.change(json!({"paused": true}))?;
    eventually("the pause is seen", || cluster.status())?;
    cluster.signal(&pod, "STOP")?;
    cluster.files(&pod)?.remove("log")?;
    cluster.signal(&pod, "KILL")?;
    eventually("the launcher waits on the empty disk", || cluster.waits_on_empty_disk(&pod))?;
    throughout(3, || cluster.may_not_format(&pod))?;

    cluster.change(json!({"paused": false}))?;
    cluster.has_restarted(&before, &[&pod])?;
    cluster.is_whole()?;
    ensure!(cluster.formatted_with(&pod, "directory.id")? != old_directory, "it was not formatted");
    ensure!(Some(cluster.formatted_with(&pod, "cluster.id")?) == cluster.status()?.facts.cluster_id);
    ensure!(records()? >= old_bytes, "the disk lacks records");
    traffic.finish().map(drop)
}

pub fn a_volume_is_replaced_unless_it_has_a_last_copy() -> Result<()> {
    let cluster = shared::zones()?;
    let witness = Witness::start(&cluster)?;
    cluster.ensure_topic("lone", 1, 1)?;
    let holder = eventually("the topic is placed", || {
        let topics = Admin::new(&cluster)?.placement()?.topics;
        Ok(topics.iter().find(|topic| topic.name == "lone").context("no topic")?.partitions[0].replicas[0])
    })?;
    let pods = [cluster.pod_of(holder)?, follower(&cluster)?];
    let (before, volumes) = (cluster.processes()?, [cluster.volume(&pods[0])?, cluster.volume(&pods[1])?]);
    // This lets the only replica's broker restart, but must not let its volume be deleted.
    cluster.change(json!({"restarts": {"unprotected": "Allow"}}))?;
    cluster.annotate(&format!("pod/{}", pods[0]), "quorate.dev/replace=true")?;
    ensure!(cluster.blocker("Irreplaceable")?.contains("last replica of lone-0"));
    throughout(3, || cluster.untouched_since(&before))?;

    cluster.annotate(&format!("pod/{}", pods[1]), "quorate.dev/replace=true")?;
    cluster.delete_topic("lone")?;
    cluster.change(json!({"restarts": null}))?;
    cluster.has_restarted(&before, &[&pods[0], &pods[1]])?;
    for (pod, old) in pods.iter().zip(volumes) {
        ensure!(cluster.volume(pod)? != old, "{pod} kept its volume");
    }
    witness.finish().map(drop)
}

pub fn a_members_volume_is_replaced() -> Result<()> {
    let zk = shared::ensemble()?;
    let (writer, before, pod) = (Writer::start(&zk)?, zk.processes()?, zk.member_pod(2));
    let old = zk.volume(&pod)?;
    zk.annotate(&format!("pod/{pod}"), "quorate.dev/replace=true")?;
    zk.has_restarted(&before, &[&pod])?;
    ensure!(zk.volume(&pod)? != old, "it kept its volume");
    writer.finish()
}

pub fn a_disk_that_is_wiped_under_its_pvc_rejoins() -> Result<()> {
    let cluster = shared::zones()?;
    let (traffic, before) = (Traffic::start(&cluster)?, cluster.processes()?);
    let pods = [cluster.pod_of(101)?, follower(&cluster)?];
    for pod in &pods {
        let files = cluster.files(pod)?;
        cluster.signal(pod, "STOP")?;
        files.remove("log")?;
        cluster.signal(pod, "KILL")?;
    }
    for pod in &pods {
        eventually("it is formatted again", || cluster.formatted_with(pod, "directory.id"))?;
    }
    cluster.has_restarted(&before, &[&pods[0], &pods[1]])?;
    traffic.finish().map(drop)
}

/// A broker stands in for a controller that lost an election and was then removed: neither is a voter.
pub fn a_former_candidate_starts_without_a_vote() -> Result<()> {
    let cluster = shared::zones()?;
    let (before, pod) = (cluster.processes()?, cluster.pod_of(101)?);
    let files = cluster.files(&pod)?;
    let directory = cluster.formatted_with(&pod, "directory.id")?;
    cluster.signal(&pod, "STOP")?;
    let file = "log/__cluster_metadata-0/quorum-state";
    let mut state: serde_json::Value = serde_json::from_str(&files.read(file)?)?;
    (state["votedId"], state["votedDirectoryId"]) = (json!(101), json!(directory));
    files.write(file, &state.to_string())?;
    cluster.signal(&pod, "KILL")?;
    eventually("it withdraws", || cluster.log(&pod)?.find("withdrawing from the election").context("not yet"))?;
    cluster.has_restarted(&before, &[&pod])
}

pub fn a_pvc_that_goes_during_a_roll_is_repaired_first() -> Result<()> {
    let cluster = shared::zones()?;
    let (traffic, before) = (Traffic::start(&cluster)?, cluster.processes()?);
    cluster.change(json!({"restarts": {"soak": "1h"}, "config": {"group.max.size": 5000}}))?;
    cluster.blocker("Soaking")?;
    let rolled = cluster.restarted_since(&before)?;
    let victim = [104, 105]
        .map(|id| format!("orders-broker-{id}"))
        .into_iter()
        .find(|pod| !rolled.contains(pod))
        .context("none")?;
    cluster.lose_disk(&victim)?;
    let waiting = cluster.processes()?;
    cluster.change(json!({"restarts": null}))?;
    eventually("the next wave goes", || {
        ensure!(cluster.restarted_since(&waiting)?.iter().any(|pod| *pod != victim), "not yet");
        Ok(())
    })?;
    let status = cluster.status()?;
    ensure!(
        status.nodes.iter().any(|node| node.pod == victim && node.caught_up),
        "the roll went on without it: {status:?}"
    );
    cluster.ready()?;
    traffic.finish().map(drop)
}

pub fn a_lost_majority_is_not_formatted_and_returns_with_a_volume() -> Result<()> {
    let cluster = Cluster::create("majority", &Cluster::example("kafka-minimal.yaml")?)?;
    let records_are_there = Traffic::start(&cluster)?.finish()?;
    let (kept, pods) = (cluster.volume("demo-node-1")?, ["demo-node-1", "demo-node-2"]);
    let patch =
        |spec: Value| kubectl(&["patch", "pv", &kept, "--type=merge", "-p", &json!({"spec": spec}).to_string()]);
    patch(json!({"persistentVolumeReclaimPolicy": "Retain"}))?;
    operator::with(&["replicas=0"], || {
        pods.iter().try_for_each(|pod| cluster.signal(pod, "KILL"))?;
        pods.iter().try_for_each(|pod| cluster.lose_disk(pod))
    })?;
    ensure!(cluster.blocker("QuorumLost")?.contains("the controllers demo-node-1, demo-node-2 have lost their disks"));
    cluster.condition("Stalled")?;
    throughout(10, || pods.iter().try_for_each(|pod| cluster.may_not_format(pod)))?;

    // The manual's steps.
    let reserved = json!({"claimRef": {"namespace": cluster.namespace, "name": "data-demo-node-1", "uid": null, "resourceVersion": null}});
    cluster.change(json!({"paused": true}))?;
    cluster.kubectl(&["delete", "statefulset", "demo-node", "--cascade=orphan"])?;
    cluster.kubectl(&["delete", "pod/demo-node-1", "pvc/data-demo-node-1"])?;
    patch(reserved)?;
    cluster.change(json!({"paused": false}))?;
    cluster.is_whole()?;
    ensure!(cluster.volume("demo-node-1")? == kept, "it got another volume");
    patch(json!({"persistentVolumeReclaimPolicy": "Delete"}))?;
    records_are_there()
}

pub fn a_partition_whose_last_copy_in_sync_is_lost_waits_for_a_person() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    let pool = |name: &str, first: i32, replicas: i32| json!({"name": name, "roles": [name], "firstNodeId": first, "replicas": replicas, "storage": {"size": "1Gi"}});
    manifest["spec"]["pools"] = json!([pool("controller", 0, 1), pool("broker", 100, 2)]);
    manifest["spec"]["config"]["unclean.leader.election.interval.ms"] = json!(5000);
    let cluster = Cluster::create("leaderless", &manifest)?;
    let records_are_there = Traffic::start(&cluster)?.finish()?;
    let (behind, lost) = ("demo-broker-100", "demo-broker-101");
    cluster.signal(behind, "STOP")?;
    eventually("only broker 101 is in the ISRs", || {
        let placement = block_on(Admin::new(&cluster)?.connect(101)?.describe_placement())?;
        ensure!(placement.topics.iter().flat_map(|topic| &topic.partitions).all(|it| it.in_sync == [101]), "not yet");
        Ok(())
    })?;
    cluster.lose_disk(lost)?;
    cluster.signal(behind, "CONT")?;
    ensure!(cluster.blocker("LeaderLost")?.contains("pod demo-broker-101 has lost its disk"));
    cluster.condition("Stalled")?;
    throughout(10, || cluster.may_not_format(lost))?;

    // The manual's steps.
    cluster.change(json!({"config": {"unclean.leader.election.enable": true}}))?;
    cluster.kubectl(&["wait", "kafkacluster", "demo", "--for=condition=Stalled=false", "--timeout=10m"])?;
    cluster.change(json!({"config": {"unclean.leader.election.enable": null}}))?;
    cluster.is_whole()?;
    records_are_there()
}

pub fn a_cluster_returns_over_nothing_but_its_pvcs() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    let cluster = Cluster::create("returning", &manifest)?;
    let (records_are_there, id) = (Traffic::start(&cluster)?.finish()?, cluster.status()?.facts.cluster_id);
    cluster.kubectl(&["delete", "kafkacluster", "demo", "--cascade=foreground"])?;
    cluster.kubectl(&["delete", "secrets,configmaps", "-l", "quorate.dev/cluster=demo"])?;
    manifest["spec"]["pools"][0]["storage"]["whenDeleted"] = json!("Delete");
    Cluster::create("returning", &manifest)?;
    ensure!(cluster.status()?.facts.cluster_id == id, "the cluster id changed");
    records_are_there()?;

    let pvc = |name: &str, labels: Value| {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        let pvc = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name, "labels": labels}, "spec": spec});
        run("kubectl", &["create", "-n", "returning", "-f", "-"], &pvc.to_string())
    };
    pvc("data-demo-node-7", json!({}))?;
    pvc("data-demo-node-1-0", json!({"quorate.dev/kind": "KafkaCluster", "quorate.dev/cluster": "demo"}))?;
    cluster.change(json!({"commonLabels": {"seen": "again"}}))?;
    cluster.ready()?;
    cluster.kubectl(&["delete", "kafkacluster", "demo"])?;
    eventually("its own PVC and its CAs have gone, and nothing else", || {
        let left = cluster.kubectl(&["get", "pvc,secrets", "-o", "jsonpath={.items[*].metadata.name}"])?;
        ensure!(left == "data-demo-node-1-0 data-demo-node-7", "there are {left}");
        Ok(())
    })
}

pub fn an_ensembles_pvcs_go_only_as_asked() -> Result<()> {
    let mut manifest = Cluster::example("zookeeper.yaml")?;
    (manifest["spec"]["storage"]["whenScaled"], manifest["spec"]["storage"]["whenDeleted"]) =
        (json!("Delete"), json!("Delete"));
    let zk = Cluster::create("scaled", &manifest)?;
    let (writer, pvcs) =
        (Writer::start(&zk)?, || zk.kubectl(&["get", "pvc", "-o", "jsonpath={.items[*].metadata.name}"]));
    zk.change(json!({"replicas": 1}))?;
    zk.ready()?;
    writer.finish()?;
    eventually("the removed members' PVCs have gone", || pvcs()?.ends_with("-1").then_some(()).context("not yet"))?;
    zk.change(json!({"paused": true, "heap": "1Mi", "storage": {"whenDeleted": "Retain"}}))?;
    zk.condition("Stalled")?;
    zk.kubectl(&["delete", "zookeeperensemble", "zk", "--cascade=foreground"])?;
    eventually("only the first PVC is left", || {
        ensure!(pvcs()? == "data-zk-zookeeper-1", "there are {}", pvcs()?);
        Ok(())
    })
}

pub fn a_broker_that_had_an_only_replica_waits_until_the_loss_is_accepted() -> Result<()> {
    let (cluster, pod) = (Cluster::create("only-replica", &Cluster::with_brokers(1)?)?, "demo-broker-100");
    let is_accepted = |words: &str| {
        cluster.lose_disk(pod)?;
        let stalled = cluster.blocker("DataLost")?;
        ensure!(stalled.contains(words) && cluster.condition("Stalled")? == stalled, "{stalled}");
        throughout(5, || cluster.may_not_format(pod))?;
        cluster.annotate(&format!("pod/{pod}"), "quorate.dev/recover=true")?;
        cluster.is_whole()
    };
    cluster.ensure_topic("lone", 1, 1)?;
    eventually("the topic is seen", || cluster.status()?.facts.has_topics.filter(|has| *has).context("not yet"))?;
    is_accepted("any topic")?;
    cluster.change_pool(1, json!({"replicas": 2}))?;
    cluster.ready()?;
    is_accepted("partition lone-0")
}

pub fn a_replaced_broker_keeps_its_volume_if_the_other_fails_while_it_stops() -> Result<()> {
    let cluster = Cluster::create("replaced-alone", &Cluster::with_brokers(2)?)?;
    let (traffic, [pod, other]) = (Traffic::start(&cluster)?, ["demo-broker-100", "demo-broker-101"]);
    let volume = cluster.volume(pod)?;

    // A frozen broker is slow to stop. The pause delays the check before its PVC's deletion until Kafka has fenced the other.
    cluster.signal(pod, "STOP")?;
    cluster.annotate(&format!("pod/{pod}"), "quorate.dev/replace=true")?;
    eventually("its pod is deleted", || cluster.pod(pod)?.metadata.deletion_timestamp.context("not yet"))?;
    cluster.change(json!({"paused": true}))?;
    cluster.signal(other, "STOP")?;
    drop(cluster.signal(pod, "KILL"));
    throughout(15, || cluster.pod(pod)?.metadata.deletion_timestamp.map(drop).context("the next pod has come"))?;
    cluster.change(json!({"paused": false}))?;
    let kept = eventually("the volume is kept", || cluster.events("VolumeKept")?.pop().context("no event"))?;
    cluster.signal(other, "CONT")?;
    ensure!(kept.contains(pod) && cluster.volume(pod)? == volume, "{kept}");
    cluster.is_whole()?;

    let before = cluster.processes()?;
    cluster.annotate(&format!("pod/{pod}"), "quorate.dev/replace=true")?;
    cluster.has_restarted(&before, &[pod])?;
    ensure!(cluster.volume(pod)? != volume, "it kept its volume");
    traffic.finish().map(drop)
}
