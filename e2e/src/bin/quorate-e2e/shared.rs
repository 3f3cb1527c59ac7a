//! The clusters that scenarios share, since starting JVMs is the cost.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use quorate_e2e::{Cluster, budget, shell};
use serde_json::{Value, json};

const ZONES: &str = "zones";
const SINGLE: &str = "single";
const ENSEMBLE: &str = "zookeeper";
const SECURED: &str = "secured";
const ELASTIC: &str = "elastic";
/// The other namespace that [`secured`] takes topics and users from, and its canary's topic.
pub const ALLOWED: &str = "shop";
pub const CANARY_TOPIC: &str = "probe";
pub const CONTROLLERS: [i32; 3] = [0, 1, 2];
pub const BROKERS: [i32; 6] = [100, 101, 102, 103, 104, 105];
/// The pod of [`single`].
pub const ONLY_POD: &str = "demo-node-0";
/// The time budget for starting one. Whichever scenario comes first is not charged for it.
const STARTING_SECONDS: u32 = 600;

static RUNNING: Mutex<BTreeMap<&str, Cluster>> = Mutex::new(BTreeMap::new());

/// These are removed after the first scenario that does not use them. `USED` has those that the current one has used.
const PASSING: [&str; 3] = [ENSEMBLE, SECURED, ELASTIC];
static USED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

fn keep(namespace: &'static str) {
    USED.lock().unwrap_or_else(PoisonError::into_inner).insert(namespace);
}

/// One controller, and three brokers in three zones that scenarios add to and take from.
pub fn elastic() -> Result<Cluster> {
    keep(ELASTIC);
    shared(ELASTIC, || {
        let mut manifest = Cluster::in_zones()?;
        let spec = &mut manifest["spec"];
        (spec["pools"][0]["replicas"], spec["pools"][1]["replicas"]) = (json!(1), json!(3));
        (spec["rebalance"], spec["canary"]) = (json!({"onScaleUp": true}), json!({}));
        Ok(manifest)
    })
}

/// Three controllers and six brokers in three zones.
pub fn zones() -> Result<Cluster> {
    shared(ZONES, Cluster::in_zones)
}

/// One node with both roles.
pub fn single() -> Result<Cluster> {
    shared(SINGLE, Cluster::single_node)
}

/// Three ZooKeeper members. They go after the first scenario that does not use them.
pub fn ensemble() -> Result<Cluster> {
    keep(ENSEMBLE);
    shared(ENSEMBLE, || Cluster::example("zookeeper.yaml"))
}

/// One node with logins, `authorization` and both companions. It goes after the first scenario that does not use it.
pub fn secured() -> Result<Cluster> {
    keep(SECURED);
    secured_for_the_last_time()
}

pub fn secured_for_the_last_time() -> Result<Cluster> {
    shared(SECURED, || {
        let mut manifest = Cluster::single_node()?;
        let spec = &mut manifest["spec"];
        spec["listeners"] = json!([
            {"name": "passwords", "port": 9093, "tls": {}, "authentication": {"type": "Scram"}},
            {"name": "certificates", "port": 9094, "tls": {}, "authentication": {"type": "MutualTls"}},
        ]);
        spec["authorization"] = json!({"superUsers": ["admin"]});
        spec["allowedNamespaces"] = json!([ALLOWED]);
        spec["config"] = json!({"offsets.topic.num.partitions": 1, "transaction.state.log.num.partitions": 1, "group.initial.rebalance.delay.ms": 0});
        spec["canary"] = json!({"pod": {"env": [{"name": "TOPIC", "value": CANARY_TOPIC}]}});
        spec["adminServer"] = json!({});
        Ok(manifest)
    })
}

fn shared(namespace: &'static str, manifest: fn() -> Result<Value>) -> Result<Cluster> {
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    let cluster = match running.get(namespace) {
        Some(cluster) => cluster.clone(),
        None => Cluster::apply(namespace, &manifest()?)?,
    };
    running.insert(namespace, cluster.clone());
    budget::within(STARTING_SECONDS, || cluster.ready()).0?;
    Ok(cluster)
}

/// For a scenario that needs the operator to itself.
pub fn remove_all() -> Result<()> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner).clear();
    Cluster::remove_all_but(&[])
}

/// Removes a scenario's own clusters. After a failure the shared ones go too, so that it spreads no further.
pub fn tidy(passed: bool) -> Result<()> {
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    let used = std::mem::take(&mut *USED.lock().unwrap_or_else(PoisonError::into_inner));
    running.retain(|namespace, _| !PASSING.contains(namespace) || used.contains(namespace));
    if !passed {
        println!("{}", shell::kubectl(&["get", "quorate,pods", "-A"])?);
        running.clear();
    }
    Cluster::remove_all_but(&Vec::from_iter(running.keys().copied()))
}
