//! Kafka can start without its SCRAM users, after one has been deleted.

use std::num::NonZeroU32;

use anyhow::{Result, ensure};
use quorate_clients::kafka::Password;
use quorate_e2e::login::{Login, delivers};
use quorate_e2e::{Admin, Cluster, block_on, eventually, throughout};
use serde_json::json;

use crate::users::{login, user};

const BROKERS: [&str; 2] = ["demo-broker-100", "demo-broker-101"];

fn users_of(cluster: &Cluster, broker: i32) -> Result<Vec<String>> {
    Ok(block_on(Admin::new(cluster)?.connect(broker)?.describe_passwords())?.into_keys().collect())
}

fn set_by_hand(cluster: &Cluster, name: &str) -> Result<()> {
    let password = Password { user: name.into(), password: "by hand".into() };
    let iterations = NonZeroU32::try_from(4096)?;
    Ok(block_on(Admin::new(cluster)?.broker()?.set_passwords(vec![password], iterations))?.remove(0)?)
}

pub fn a_roll_restores_the_users_that_a_broker_loses_and_stops_at_one_that_it_cannot() -> Result<()> {
    let mut manifest = Cluster::with_brokers(2)?;
    let scram = json!({"name": "passwords", "port": 9093, "tls": {}, "authentication": {"type": "Scram"}});
    manifest["spec"]["listeners"] = json!([{"name": "plain", "port": 9092}, scram]);
    let cluster = Cluster::create("scram", &manifest)?;
    cluster.ensure_topic("orders", 1, 2)?;
    // Kafka drops the others if the deleted name comes first in a HashMap.
    let spec = json!({"authentication": {"type": "Scram"}});
    let (kept, deleted) = (login(&cluster, "b", spec.clone())?, user(&cluster, "a", spec)?);
    deleted.condition("Ready")?;
    set_by_hand(&cluster, "c")?;
    deleted.delete()?;
    eventually("the user has gone", || {
        ensure!(users_of(&cluster, 101)? == ["b", "c"], "it is there");
        Ok(())
    })?;

    let before = cluster.processes()?;
    cluster.annotate("kafkacluster/demo", "quorate.dev/restart=1")?;
    for (id, pod) in (100..).zip(BROKERS) {
        eventually("the roll stops at the broker", || {
            let stalled = cluster.condition("Stalled")?;
            ensure!(stalled.contains(&format!("pod {pod} has lost the SCRAM users c,")), "{stalled}");
            Ok(())
        })?;
        ensure!(users_of(&cluster, id)? == ["b"], "Quorate's own user is not back");
        throughout(5, || {
            let restarted = cluster.restarted_since(&before)?;
            ensure!(restarted.last().is_some_and(|last| last == pod), "{restarted:?} restarted");
            Ok(())
        })?;
        set_by_hand(&cluster, "c")?;
    }
    cluster.has_restarted(&before, &[BROKERS[0], BROKERS[1], "demo-controller-0"])?;
    ensure!(users_of(&cluster, 100)? == ["b", "c"] && users_of(&cluster, 101)? == ["b", "c"], "a user is missing");
    ensure!(Login::read(&cluster.namespace, "b")?.get("password")? == kept.get("password")?, "the password changed");
    delivers(&kept.librdkafka()?, "orders", "after the roll")
}
