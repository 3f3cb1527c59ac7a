//! Brokers come and go, and partitions are reassigned.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use quorate_api::Role;
use quorate_e2e::{Admin, Cluster, Resource, TOPIC, Traffic, Witness, block_on, eventually, operator, throughout};
use serde_json::json;

use crate::shared;

const BULK: &str = "bulk";
const FIRST_THREE: [i32; 3] = [100, 101, 102];

fn layout(cluster: &Cluster, topic: &str) -> Result<Vec<Vec<i32>>> {
    let found = Admin::new(cluster)?.placement()?.topics.into_iter().find(|found| found.name == topic);
    Ok(found.context("no such topic")?.partitions.into_iter().map(|partition| partition.replicas).collect())
}

fn counts(layout: &[Vec<i32>]) -> BTreeMap<i32, usize> {
    let mut counts = BTreeMap::new();
    layout.iter().flatten().for_each(|id| *counts.entry(*id).or_default() += 1);
    counts
}

fn is_over_all_zones(cluster: &Cluster, layout: &[Vec<i32>]) -> Result<()> {
    let nodes = cluster.status()?.nodes;
    let zone = |id: &i32| nodes.iter().find(|node| node.id == *id).and_then(|node| node.zone.clone());
    let narrow =
        layout.iter().find(|replicas| BTreeSet::from_iter(replicas.iter().filter_map(zone)).len() != replicas.len());
    ensure!(narrow.is_none(), "{narrow:?} share a zone");
    Ok(())
}

/// The topics and brokers that have a replication throttle.
fn throttles(cluster: &Cluster) -> Result<Vec<String>> {
    let (admin, mut found) = (Admin::new(cluster)?, Vec::new());
    for topic in admin.placement()?.topics {
        let own = block_on(admin.broker()?.describe_topic_config(&topic.name))?.own;
        found.extend(own.keys().any(|key| key.contains("throttled")).then_some(topic.name));
    }
    for id in admin.nodes(Role::Broker) {
        let keys = ["leader", "follower"].map(|side| format!("{side}.replication.throttled.rate"));
        let set = block_on(admin.connect(id)?.describe_node_config(id, &keys))?;
        found.extend(set.values().any(|entry| entry.node_override.is_some()).then(|| id.to_string()));
    }
    Ok(found)
}

fn is_at_rest(cluster: &Cluster) -> Result<()> {
    cluster.ready()?;
    eventually("no throttle is left", || {
        ensure!(throttles(cluster)?.is_empty(), "{:?}", throttles(cluster)?);
        Ok(())
    })
}

fn registered(cluster: &Cluster) -> Result<Vec<i32>> {
    Ok(block_on(Admin::new(cluster)?.broker()?.describe_brokers())?.iter().map(|broker| broker.id).collect())
}

fn pvcs(cluster: &Cluster) -> Result<String> {
    cluster.kubectl(&["get", "pvc", "-o", "jsonpath={.items[*].metadata.annotations.quorate\\.dev/node-id}"])
}

pub fn newcomers_get_their_share_and_leavers_are_emptied_first() -> Result<()> {
    let cluster = shared::elastic()?;
    let (before, witness) = (cluster.processes()?, Witness::of_partitions(&cluster)?);
    cluster.change_pool(1, json!({"replicas": 5}))?;
    is_at_rest(&cluster)?;
    let grown = layout(&cluster, TOPIC)?;
    // Each new broker takes half the replicas of the old one in its zone. The third zone gets no new broker.
    ensure!(
        [103, 104].iter().all(|id| counts(&grown).get(id).is_some_and(|count| (4..=8).contains(count))),
        "{grown:?}"
    );
    is_over_all_zones(&cluster, &grown)?;

    cluster.change_pool(1, json!({"replicas": 2}))?;
    let refusal = cluster.condition("Stalled")?;
    ensure!(refusal.contains("2 brokers would remain, and the topics ledger have"), "{refusal}");
    ensure!(layout(&cluster, TOPIC)? == grown, "a refused spec reassigned partitions");

    cluster.change_pool(1, json!({"replicas": 4}))?;
    is_at_rest(&cluster)?;
    let shrunk = layout(&cluster, TOPIC)?;
    let is_least =
        |(now, then): (&Vec<i32>, &Vec<i32>)| now.iter().zip(then).all(|(now, then)| (now == then) == (*then != 104));
    ensure!(shrunk.iter().zip(&grown).all(is_least), "{grown:?} became {shrunk:?}");
    is_over_all_zones(&cluster, &shrunk)?;
    ensure!(pvcs(&cluster)? == "100 101 102 103 104 0", "the PVCs are {}", pvcs(&cluster)?);

    cluster.change_pool(1, json!({"replicas": 3, "storage": {"size": "500Gi", "whenScaled": "Delete"}}))?;
    cluster.blocker("Scaling")?;
    operator::kill()?;
    is_at_rest(&cluster)?;
    ensure!(registered(&cluster)? == FIRST_THREE, "{:?} are registered", registered(&cluster)?);
    eventually("the removed brokers' PVCs have gone, and no other", || {
        ensure!(pvcs(&cluster)? == "100 101 102 0", "the PVCs are {}", pvcs(&cluster)?);
        Ok(())
    })?;
    cluster.condition("Serving")?;
    let restarted = cluster.restarted_since(&before)?;
    ensure!(restarted.iter().all(|pod| pod.contains("canary")), "{restarted:?} restarted");
    witness.finish().map(drop)
}

pub fn a_topic_changes_its_replicas() -> Result<()> {
    let cluster = shared::elastic()?;
    let traffic = Traffic::start(&cluster)?;
    let apply = |replicas: usize| {
        let spec = json!({"cluster": {"name": cluster.name}, "replicas": replicas});
        Resource::apply("KafkaTopic", &cluster.namespace, TOPIC, spec)
    };
    ensure!(apply(2)?.condition("Stalled")?.contains("adopting it removes none"));
    for replicas in [3, 2, 3] {
        apply(replicas)?.condition("Ready")?;
        let now = layout(&cluster, TOPIC)?;
        ensure!(now.iter().all(|held| held.len() == replicas), "{now:?}");
        ensure!(counts(&now).values().all(|count| count.abs_diff(4 * replicas) <= 2), "{now:?} is uneven");
        is_at_rest(&cluster)?;
    }
    let topic = apply(4)?;
    ensure!(topic.condition("Stalled")?.contains("more than the cluster's 3 brokers"));
    topic.delete()?;
    traffic.finish().map(drop)
}

pub fn a_slow_scale_down_is_throttled_never_rolled_and_can_be_taken_back() -> Result<()> {
    let cluster = shared::elastic()?;
    let witness = Witness::of_partitions(&cluster)?;
    cluster.ensure_topic(BULK, 6, 3)?;
    cluster.fill_topic(BULK, 6, 12)?;
    cluster.change(json!({"rebalance": {"onScaleUp": false}}))?;
    cluster.change_pool(1, json!({"replicas": 4}))?;
    cluster.ready()?;
    ensure!(!counts(&layout(&cluster, BULK)?).contains_key(&103), "partitions were reassigned unasked");
    cluster.annotate("kafkacluster/orders", "quorate.dev/rebalance=1")?;
    eventually("the rebalance is done", || {
        ensure!(cluster.status()?.facts.rebalance.token.as_deref() == Some("1"), "{:?}", cluster.status()?.blockers);
        Ok(())
    })?;
    let spread = layout(&cluster, BULK)?;
    ensure!(counts(&spread).get(&103) == Some(&3), "{spread:?} is not even by size");

    cluster.change(json!({"rebalance": {"throttle": "100Ki", "maxMoves": 2}}))?;
    cluster.change_pool(1, json!({"replicas": 3}))?;
    let moving = || Ok::<_, anyhow::Error>(block_on(Admin::new(&cluster)?.broker()?.all_reassignments())?);
    let is_copying = || {
        let mut moving = moving()?;
        moving.retain(|(topic, _), _| topic == BULK);
        ensure!((1..=2).contains(&moving.len()), "{moving:?}");
        Ok(())
    };
    eventually("the large partitions are being reassigned", is_copying)?;
    operator::kill()?;
    throughout(15, is_copying)?;
    let throttled = throttles(&cluster)?;
    ensure!([BULK, "103"].iter().all(|name| throttled.iter().any(|found| found == name)), "{throttled:?}");
    cluster.change_pool(1, json!({"replicas": 4}))?;
    is_at_rest(&cluster)?;
    let sets = |layout: &[Vec<i32>]| Vec::from_iter(layout.iter().map(|held| BTreeSet::from_iter(held.clone())));
    ensure!(sets(&layout(&cluster, BULK)?) == sets(&spread), "{spread:?} became {:?}", layout(&cluster, BULK)?);

    cluster.edit(|resource| {
        resource["spec"]["pools"][1]["replicas"] = json!(3);
        resource["spec"]["config"]["auto.create.topics.enable"] = json!(false);
    })?;
    eventually("the large partitions are being reassigned again", is_copying)?;
    cluster.pod_is_ready("orders-broker-103")?;
    cluster.change(json!({"rebalance": {"throttle": "50Mi"}}))?;
    is_at_rest(&cluster)?;
    let restarts = cluster.events("Restart")?;
    let was_rolled = |id: &i32| restarts.iter().any(|event| event.contains(&format!("pod orders-broker-{id},")));
    ensure!(
        registered(&cluster)? == FIRST_THREE && restarts.len() == 3 && FIRST_THREE.iter().all(was_rolled),
        "{restarts:?}"
    );
    cluster.delete_topic(BULK)?;
    witness.finish().map(drop)
}
