//! Quorate's own certificates are renewed, and its CAs replaced.

use anyhow::{Context, Result, ensure};
use quorate_e2e::tls::{Ca, Session};
use quorate_e2e::zookeeper::Writer;
use quorate_e2e::{Admin, Cluster, Traffic, Witness, eventually, operator, throughout};
use serde_json::{Value, json};

use crate::shared;

const NAMESPACE: &str = "rotation";

fn with_tls(mut manifest: Value) -> Value {
    manifest["spec"]["listeners"] = json!([{"name": "tls", "port": 9093, "tls": {}}]);
    manifest
}

fn served(node: i32, ca: &str) -> Result<Vec<u8>> {
    let session = Session::open(&format!("demo-node-{node}.demo-nodes.{NAMESPACE}.svc"), 9093, ca)?;
    Ok(session.certificate().context("no certificate")?.to_vec())
}

fn authorities(cluster: &Cluster, secret: &str) -> Result<usize> {
    Ok(cluster.secret(secret, "ca.crt")?.matches("BEGIN CERTIFICATE").count())
}

fn has_restarts(cluster: &Cluster, since: usize, count: usize) -> Result<()> {
    let restarts = cluster.events("Restart")?;
    ensure!(restarts.len() - since == count, "{restarts:#?}");
    Ok(())
}

pub fn renewal_restarts_nothing_and_a_new_ca_takes_two_rolls() -> Result<()> {
    let mut manifest = with_tls(Cluster::example("kafka-minimal.yaml")?);
    manifest["spec"]["config"] = json!({"controller.quorum.fetch.timeout.ms": 10_000});
    let cluster = Cluster::create(NAMESPACE, &manifest)?;
    let (before, witness, ca) =
        (cluster.processes()?, Witness::start(&cluster)?, cluster.secret("demo-ca-cert", "ca.crt")?);
    let all_served = || (0..3).map(|node| served(node, &ca)).collect::<Result<Vec<_>>>();
    let is_renewed = |earlier: Vec<Vec<u8>>| {
        eventually("every broker serves a new certificate", || {
            ensure!(all_served()?.iter().all(|now| !earlier.contains(now)));
            Ok(())
        })
    };
    let earlier = all_served()?;
    cluster.change(json!({"certificates": {"validity": "30d"}}))?;
    is_renewed(earlier)?;
    // A client that trusts only the old CA goes on connecting.
    let earlier = all_served()?;
    cluster.annotate("kafkacluster/demo", "quorate.dev/replace-clients-ca=1")?;
    is_renewed(earlier)?;
    ensure!(authorities(&cluster, "demo-ca-cert")? == 2);
    cluster.ready()?;
    cluster.untouched_since(&before)?;

    let old = Admin::new(&cluster)?;
    cluster.annotate("kafkacluster/demo", "quorate.dev/replace-ca=1")?;
    for restarts in [2, 4] {
        eventually("the roll is part-way", || {
            ensure!(cluster.events("Restart")?.len() >= restarts);
            operator::signal(&operator::leader()?, "KILL")
        })?;
    }
    eventually("both rolls have begun their last wave", || has_restarts(&cluster, 0, 6))?;
    cluster.ready()?;
    ensure!(witness.finish()?.restarted() == [0, 0, 1, 1, 2, 2]);
    ensure!(authorities(&cluster, "demo-operator")? == 1 && (0..3).all(|node| old.connect(node).is_err()));

    // An election opens new Raft connections, which would fail if a node had kept an old certificate.
    let (traffic, leader) = (Traffic::start(&cluster)?, Admin::new(&cluster)?.quorum()?.leader);
    let before = cluster.processes()?;
    cluster.signal(&cluster.pod_of(leader)?, "KILL")?;
    cluster.has_restarted(&before, &[&cluster.pod_of(leader)?])?;
    has_restarts(&cluster, 0, 6)?;
    traffic.finish().map(drop)
}

pub fn an_aging_node_restarts_despite_a_hold_and_an_aging_ca_is_replaced() -> Result<()> {
    let mut manifest = with_tls(Cluster::single_node()?);
    manifest["spec"]["certificates"] = json!({"internalValidity": "2m", "validity": "2m", "renewBefore": "30s"});
    manifest["spec"]["restarts"] = json!({"hold": true});
    let cluster = Cluster::create(NAMESPACE, &manifest)?;
    let (before, first_ca) = (cluster.processes()?, cluster.secret("demo-ca-cert", "ca.crt")?);
    cluster.annotate("kafkacluster/demo", "quorate.dev/replace-clients-ca=1")?;
    cluster.has_restarted(&before, &["demo-node-0"])?;
    ensure!(cluster.events("Restart")?.iter().all(|note| note.contains("started with expires")));
    let ca = cluster.secret("demo-ca-cert", "ca.crt")?;
    ensure!(
        !ca.contains(&first_ca) && served(0, &ca).is_ok() && served(0, &first_ca).is_err(),
        "the old clients' CA is not retired"
    );

    // The node starts afresh under a CA that has little time left.
    let (certificate, key) = Ca::aging()?;
    cluster.change(json!({"certificates": null, "restarts": null}))?;
    cluster.ready()?;
    cluster.kubectl(&["delete", "kafkacluster", "demo", "--cascade=foreground"])?;
    let salt = cluster.secret("demo-internal-ca", "salt")?;
    cluster.put_secret("demo-internal-ca", &[("ca.crt", &certificate), ("ca.key", &key), ("salt", &salt)])?;
    let earlier = cluster.events("Restart")?.len();
    Cluster::create(NAMESPACE, &with_tls(Cluster::single_node()?))?;
    eventually("the aging CA is retired", || {
        ensure!(!cluster.secret("demo-operator", "ca.crt")?.contains(&certificate));
        cluster.ready()
    })?;
    throughout(5, || has_restarts(&cluster, earlier, 0))
}

pub fn an_ensembles_ca_is_replaced() -> Result<()> {
    let zk = shared::ensemble()?;
    let (writer, earlier, ca) =
        (Writer::start(&zk)?, zk.events("Restart")?.len(), zk.secret("zk-zookeeper-node-tls", "ca.crt")?);
    zk.annotate("zookeeperensemble/zk", "quorate.dev/replace-ca=1")?;
    eventually("both rolls have begun their last wave", || has_restarts(&zk, earlier, 6))?;
    zk.ready()?;
    throughout(5, || has_restarts(&zk, earlier, 6))?;
    ensure!(!zk.secret("zk-zookeeper-node-tls", "ca.crt")?.contains(&ca), "the old CA is still trusted");
    writer.finish()
}
