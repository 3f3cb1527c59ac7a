//! An ensemble's everyday life.

use std::net::TcpStream;

use anyhow::{Context, Result, ensure};
use quorate_api::MemberRole;
use quorate_e2e::tls::{Ca, Session};
use quorate_e2e::zookeeper::{Writer, connect};
use quorate_e2e::{Cluster, Override, block_on, eventually};
use serde_json::json;
use zookeeper_client::EnsembleUpdate;

use crate::network_policies::reaches;
use crate::shared;

pub const PODS: [&str; 3] = ["zk-zookeeper-1", "zk-zookeeper-2", "zk-zookeeper-3"];

pub fn three_members_form_and_keep_strangers_out() -> Result<()> {
    let zk = shared::ensemble()?;
    let status = zk.ensemble()?;
    let in_advance = [1, 2, 3].map(|id| zk.member_address(id)).join(",");
    ensure!(status.facts.connection_string == Some(in_advance) && status.facts.founders.is_empty(), "{status:?}");
    let leaders = status.nodes.iter().filter(|node| node.roles == [MemberRole::Leader]).map(|node| node.id);
    ensure!(leaders.eq(status.facts.leader) && status.facts.leader.is_some(), "{status:?}");
    let zones: std::collections::BTreeSet<_> = status.nodes.iter().filter_map(|node| node.zone.as_ref()).collect();
    ensure!(
        zones.len() == 3 && status.nodes.iter().all(|node| node.caught_up && node.votes == Some(true)),
        "{status:?}"
    );

    let log = zk.log(PODS[0])?;
    let entries = log.lines().filter(|line| line.starts_with('[') && line.ends_with(')'));
    ensure!(entries.count() > 20, "the log does not have a line for each entry: {log}");

    let update = EnsembleUpdate::Incremental { joinings: None.into_iter(), leavings: Some("3").into_iter() };
    let refused = block_on(connect(&zk.member_address(1))?.update_ensemble(update, None));
    ensure!(matches!(refused, Err(zookeeper_client::Error::NoAuth)), "a stranger's reconfiguration gave {refused:?}");
    ensure!(TcpStream::connect((zk.member_host(1), 8080)).is_err(), "the admin port is open");
    let mut election = Session::open(&zk.member_host(1), 3888, &zk.secret("zk-zookeeper-internal-ca", "ca.crt")?)?;
    let refusal = election.ask("hello").err().context("the election port took a client with no certificate")?;
    ensure!(!format!("{refusal}").contains("temporarily unavailable"), "the election port waits for more");

    let [plain, election] = [2181, 3888].map(|port| format!("{}:{port}", zk.member_host(1)));
    reaches("search", json!({}), &[&plain, &election], &[&plain])?;
    eventually("the PDB allows one eviction", || {
        let allowed = zk.kubectl(&["get", "pdb", "zk-zookeeper", "-o", "jsonpath={.status.disruptionsAllowed}"])?;
        ensure!(allowed == "1", "it allows {allowed}");
        Ok(())
    })
}

fn scale(zk: &Cluster, members: i32) -> Result<()> {
    zk.change(json!({"replicas": members}))?;
    zk.ready()?;
    ensure!(zk.voters()?.into_iter().eq(1..=members), "{:?} vote", zk.voters()?);
    ensure!(zk.pods()?.len() == usize::try_from(members)?, "a pod is left over");
    Ok(())
}

pub fn scaling_restarts_no_member_that_stays() -> Result<()> {
    let zk = shared::ensemble()?;
    let (before, writer) = (zk.processes()?, Writer::start(&zk)?);
    scale(&zk, 5)?;
    scale(&zk, 3)?;
    zk.untouched_since(&before)?;
    writer.finish()
}

pub fn it_shrinks_to_one_and_grows_over_the_old_volumes() -> Result<()> {
    let zk = shared::ensemble()?;
    let (before, writer) = (zk.processes()?, Writer::start(&zk)?);
    scale(&zk, 1)?;
    scale(&zk, 4)?;
    ensure!(zk.ensemble()?.warnings.iter().any(|warning| warning.message.starts_with("spec.replicas: 4 members")));
    scale(&zk, 3)?;
    ensure!(zk.restarted_since(&before)? == PODS[1..], "the first member restarted");
    writer.finish()
}

pub fn a_roll_costs_one_election() -> Result<()> {
    let zk = shared::ensemble()?;
    let (before, writer, epoch) = (zk.processes()?, Writer::start(&zk)?, zk.epoch()?);
    let leader = zk.member_pod(zk.ensemble()?.facts.leader.context("no leader")?);
    zk.change(json!({"config": {"maxClientCnxns": "300"}, "clientTls": {}, "metrics": {}}))?;
    zk.has_restarted(&before, &PODS)?;
    ensure!(
        zk.events("Restart")?.last().is_some_and(|note| note.contains(&format!("pod {leader},"))),
        "{:?}",
        zk.events("Restart")?
    );
    ensure!(zk.epoch()? == epoch + 1, "there were {} elections", zk.epoch()? - epoch);

    let ca = zk.secret("zk-zookeeper-ca-cert", "ca.crt")?;
    let answer = Session::open("zk-zookeeper.zookeeper.svc", 2281, &ca)?.ask("ruok")?;
    ensure!(answer == "imok", "the TLS port answers {answer:?}");
    let http = reqwest::Client::builder().no_proxy().build()?;
    let metrics =
        block_on(async { http.get(format!("http://{}:9404/metrics", zk.member_host(1))).send().await?.text().await })?;
    ensure!(metrics.contains("znode_count"), "{metrics}");
    writer.finish()
}

pub fn a_users_certificate_is_renewed_live_and_a_bad_one_is_refused() -> Result<()> {
    let zk = shared::ensemble()?;
    zk.change(json!({"clientTls": {}}))?;
    zk.ready()?;
    let (before, ca, hosts) = (zk.processes()?, Ca::new("theirs")?, [1, 2, 3].map(|id| zk.member_host(id)));
    let is_served = |certificate: &str| {
        for host in &hosts {
            ensure!(Session::open(host, 2281, &ca.pem())?.presented(certificate), "{host} serves another");
        }
        Ok(())
    };
    let mut certificate = String::new();
    for round in 0..2 {
        let key;
        (certificate, key) = ca.issue("zk", &hosts)?;
        zk.put_secret("theirs", &[("tls.crt", &certificate), ("tls.key", &key)])?;
        zk.change(json!({"clientTls": {"secretName": "theirs"}, "commonLabels": {"round": round.to_string()}}))?;
        eventually("the certificate is served", || is_served(&certificate))?;
    }
    zk.put_secret("theirs", &[("tls.crt", &ca.issue("zk", &hosts)?.0), ("tls.key", &ca.issue("zk", &hosts)?.1)])?;
    let stalled = zk.condition("Stalled")?;
    ensure!(stalled.contains("spec.clientTls.secretName") && stalled.contains("not the key"), "{stalled}");
    is_served(&certificate)?;
    zk.change(json!({"clientTls": {"secretName": null}, "commonLabels": null}))?;
    zk.ready()?;
    zk.untouched_since(&before)
}

pub fn bad_input_harms_nothing() -> Result<()> {
    let zk = shared::ensemble()?;
    let before = zk.processes()?;
    let refusal = zk.change(json!({"version": "3.7.2"})).err().context("3.7 was taken")?;
    ensure!(refusal.to_string().contains("3.8 or 3.9"), "{refusal}");
    zk.change(json!({"config": {"skipACL": "yes", "tickTime": "soon"}, "replicas": 1}))?;
    let stalled = zk.condition("Stalled")?;
    ensure!(stalled.contains("spec.config[skipACL]") && stalled.contains("spec.config[tickTime]"), "{stalled}");
    ensure!(zk.voters()? == [1, 2, 3], "a refused spec took effect");
    zk.change(json!({"config": {"skipACL": null, "tickTime": "2000"}, "replicas": 3}))?;
    zk.ready()?;
    zk.untouched_since(&before)
}

pub fn an_override_and_node_labels_reach_the_members() -> Result<()> {
    let zk = shared::ensemble()?;
    let before = zk.processes()?;
    zk.annotate("zookeeperensemble/zk", "quorate.dev/downward-node-labels=topology.kubernetes.io/region")?;
    let containers = json!([{"name": "zookeeper", "env": [{"name": "ZK_SERVER_HEAP", "value": "100"}]}]);
    let change = Override::apply(
        &zk.namespace,
        "heap",
        json!({"target": {"kind": "ZooKeeperEnsemble"}, "containers": containers}),
    )?;
    zk.has_restarted(&before, &PODS)?;
    ensure!(change.condition("Ready")? == "in force on 1 resource");
    let pod = json!(zk.pod(PODS[0])?);
    ensure!(pod["spec"]["containers"][0]["env"][0]["value"] == "100", "{pod}");
    ensure!(pod["metadata"]["annotations"]["topology.kubernetes.io/region"].is_string(), "{pod}");
    change.delete()?;
    let before = zk.processes()?;
    zk.has_restarted(&before, &PODS)
}

pub fn version_3_8_runs_and_is_upgraded() -> Result<()> {
    let mut manifest = Cluster::example("zookeeper.yaml")?;
    manifest["spec"]["version"] = json!("3.8.4");
    manifest["spec"]["clientTls"] = json!({});
    let zk = Cluster::create("older", &manifest)?;
    let writer = Writer::start(&zk)?;
    let answer = Session::open(&zk.member_host(1), 2281, &zk.secret("zk-zookeeper-ca-cert", "ca.crt")?)?.ask("srvr")?;
    ensure!(answer.contains("3.8.4"), "{answer}");
    scale(&zk, 1)?;
    scale(&zk, 3)?;
    let before = zk.processes()?;
    zk.change(json!({"version": "3.9.4"}))?;
    zk.has_restarted(&before, &PODS)?;
    writer.finish()
}
