//! Restarts under a producer. The [`Witness`] fails a scenario if a partition or the quorum ever loses too many nodes.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quorate_e2e::{Admin, Cluster, Witness, eventually, operator, plugin, throughout};
use serde_json::{Value, json};

use crate::shared::{self, BROKERS, CONTROLLERS};

/// Every node reads this key, and none can take it live.
const READ_BY_ALL: &str = "queued.max.requests";

fn all_nine() -> Vec<i32> {
    [CONTROLLERS.as_slice(), &BROKERS].concat()
}

pub fn a_broker_key_restarts_no_controller() -> Result<()> {
    let cluster = shared::zones()?;
    let (before, witness) = (cluster.processes()?, Witness::start(&cluster)?);
    let foreseen = cluster.foresee(|it| it["spec"]["config"]["auto.create.topics.enable"] = json!(false))?;
    cluster.change(json!({"config": {"auto.create.topics.enable": false}}))?;
    cluster.ready()?;
    let roll = witness.finish()?;
    ensure!(roll.restarted() == BROKERS && cluster.restarted_since(&before)?.len() == BROKERS.len(), "{roll:?}");
    let foreseen = BTreeSet::from_iter(plugin::waves(&foreseen).into_iter().flatten());
    ensure!(foreseen == BTreeSet::from_iter(cluster.restarted_since(&before)?), "{foreseen:?} were foreseen");
    Admin::new(&cluster)?.in_effect(&BROKERS, "auto.create.topics.enable", "false")?;
    let events = cluster.events("Restart")?;
    ensure!(
        events.iter().filter(|note| note.contains("config auto.create.topics.enable changed")).count() == BROKERS.len(),
        "{events:?}"
    );
    Ok(())
}

pub fn nine_nodes_take_five_waves() -> Result<()> {
    let cluster = shared::zones()?;
    let admin = Admin::new(&cluster)?;
    let (witness, leader) = (Witness::start(&cluster)?, admin.quorum()?.leader);
    // Two reasons, for the price of one restart.
    let change = |resource: &mut Value| {
        resource["spec"]["config"][READ_BY_ALL] = json!(501);
        resource["metadata"]["annotations"]["quorate.dev/restart"] = json!("also");
    };
    let foreseen = plugin::waves(&cluster.foresee(change)?);
    cluster.edit(change)?;
    cluster.ready()?;
    let roll = witness.finish()?;
    let pods = |wave: &Vec<i32>| wave.iter().map(|id| cluster.pod_of(*id)).collect::<Result<BTreeSet<_>>>();
    ensure!(roll.waves.iter().map(pods).collect::<Result<Vec<_>>>()? == foreseen, "{foreseen:?} were foreseen");
    ensure!(roll.restarted() == all_nine() && roll.waves.len() <= 5, "{roll:?}");
    ensure!(roll.waves[0].len() == 1 && roll.waves.last() == Some(&vec![leader]), "{roll:?}, led by {leader}");
    let placement = admin.placement()?;
    for wave in &roll.waves {
        let zones: BTreeSet<_> =
            placement.brokers.iter().filter(|broker| wave.contains(&broker.id)).map(|broker| &broker.rack).collect();
        ensure!(zones.len() <= 1, "the wave {wave:?} spans {zones:?}");
    }
    let mut partitions = placement.topics.iter().flat_map(|topic| &topic.partitions);
    ensure!(
        partitions.all(|partition| partition.leader == partition.replicas.first().copied()),
        "leadership was not given back"
    );
    admin.in_effect(&all_nine(), READ_BY_ALL, "501")
}

pub fn a_lagging_broker_blocks_only_what_is_unsafe() -> Result<()> {
    const LAGGARD: i32 = 105;
    let cluster = shared::zones()?;
    let admin = Admin::new(&cluster)?;
    let (witness, pod) = (Witness::start(&cluster)?, cluster.pod_of(LAGGARD)?);
    let placement = admin.placement()?;
    let partitions =
        placement.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |partition| (topic, partition)));
    let held: Vec<_> = partitions.filter(|(_, partition)| partition.replicas.contains(&LAGGARD)).collect();
    let needed: BTreeSet<i32> = held.iter().flat_map(|(_, partition)| partition.replicas.clone()).collect();
    let peer = *needed.iter().find(|id| **id != LAGGARD).context("it shares no partition")?;
    let spare = *BROKERS.iter().find(|id| !needed.contains(id)).context("it shares partitions with all")?;
    let (peer_pod, spare_pod) = (cluster.pod_of(peer)?, cluster.pod_of(spare)?);

    let before = cluster.processes()?;
    // No pause here: for some seconds Kafka goes on listing the frozen broker in the ISR.
    cluster.signal(&pod, "STOP")?;
    cluster.annotate(&format!("pod/{peer_pod}"), "quorate.dev/restart=now")?;
    let blocker = cluster.blocker("PartitionAtRisk")?;
    cluster.annotate(&format!("pod/{spare_pod}"), "quorate.dev/restart=now")?;
    let names_one = held
        .iter()
        .any(|(topic, partition)| blocker.contains(&format!("partition {}-{} ", topic.name, partition.index)));
    ensure!(names_one && blocker.ends_with(&format!("; waiting for pod {pod}")), "{blocker}");
    let foreseen = cluster.foresee(|_| {})?;
    ensure!(!foreseen.blocked.is_empty() && !foreseen.blockers.is_empty(), "{foreseen:?}");

    // The frozen broker stays so until Quorate restarts it as hung. Only then can its peer go.
    cluster.has_restarted(&before, &Vec::from_iter(BTreeSet::from([&*pod, &peer_pod, &spare_pod])))?;
    let roll = witness.finish()?;
    let order = roll.waves.concat();
    ensure!(order.first() == Some(&spare) && order.last() == Some(&peer), "{roll:?}");
    Ok(())
}

/// Freezes the first node that comes back, before it is ready, as if it recovered a large log.
fn freeze_the_scout(cluster: &Cluster, before: &quorate_e2e::Processes) -> Result<String> {
    eventually("the scout's new server runs", || {
        let pod = cluster.restarted_since(before)?.pop().context("nothing has restarted")?;
        ensure!(
            cluster.pod(&pod)?.metadata.deletion_timestamp.is_none()
                && cluster.log(&pod)?.contains("quorate: starting node")
        );
        cluster.signal(&pod, "STOP")?;
        Ok(pod)
    })
}

pub fn a_slow_node_is_left_alone_and_a_killed_operator_carries_on() -> Result<()> {
    let cluster = shared::zones()?;
    let (before, witness) = (cluster.processes()?, Witness::start(&cluster)?);
    cluster.change(json!({"config": {READ_BY_ALL: 503}}))?;
    let scout = freeze_the_scout(&cluster, &before)?;
    let waiting = cluster.processes()?;
    operator::signal(&operator::leader()?, "KILL")?;
    throughout(45, || cluster.untouched_since(&waiting))?;
    let blocker = cluster.blocker("PodNotReady")?;
    ensure!(blocker.contains(&scout) && blocker.contains("left alone"), "{blocker}");

    cluster.signal(&scout, "CONT")?;
    eventually("a later wave is under way", || {
        ensure!(cluster.restarted_since(&before)?.len() > 3);
        operator::signal(&operator::leader()?, "KILL")
    })?;
    cluster.ready()?;
    let roll = witness.finish()?;
    ensure!(roll.restarted() == all_nine(), "{roll:?}");
    Ok(())
}
