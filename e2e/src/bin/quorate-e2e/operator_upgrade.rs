//! Clusters that the last release made, under this checkout's operator and then its launcher.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quorate_e2e::backup::{Backup, DATA_AND_RESOURCES};
use quorate_e2e::login::{Login, delivers};
use quorate_e2e::shell::{clusterctl, kubectl, project_file, variable};
use quorate_e2e::zookeeper::Writer;
use quorate_e2e::{Admin, Cluster, Resource, Traffic, eventually, operator, throughout};
use reqwest::Method;
use serde_json::json;

use crate::{apps, restores, shared, solr};

const NAMESPACE: &str = "from-release";
const USERS: [&str; 2] = ["checkout", "audit"];
const SECRETS: [&str; 6] =
    ["checkout", "audit", "demo-internal-ca", "demo-clients-ca", "zk-zookeeper-internal-ca", "zk-zookeeper-operator"];

/// Runs `scenario` on the last release's chart and image, and puts this checkout's back whatever happens.
pub fn on_the_last_release<T>(scenario: impl FnOnce() -> Result<T>) -> Result<T> {
    let released = variable("QUORATE_RELEASED")?;
    clusterctl(&["load", &format!("{released}/image.tar")]).context("build it with `cargo xtask released`")?;
    shared::remove_all()?;
    let values = operator::values()?;
    operator::with(&[], || {
        operator::install_chart(&format!("{released}/chart"), &values, &["image.tag=released"])?;
        scenario()
    })
}

/// The images that the cluster's nodes took their launchers from.
fn launchers(cluster: &Cluster) -> Result<Vec<String>> {
    let installers = cluster.pods()?.into_iter().filter_map(|pod| pod.spec?.init_containers?.remove(0).image);
    let mut images = Vec::from_iter(installers);
    images.dedup();
    Ok(images)
}

/// A line for each key of each Secret.
fn credentials() -> Result<BTreeSet<String>> {
    let lines = r#"go-template={{range $it := .items}}{{range $key, $value := .data}}{{$it.metadata.name}} {{$key}} {{$value}}{{"\n"}}{{end}}{{end}}"#;
    let all = kubectl(&[&["get", "secrets", "-n", NAMESPACE, "-o", lines], &SECRETS[..]].concat())?;
    Ok(all.lines().map(str::to_owned).collect())
}

/// A new generation that restarts nothing, so that `Ready` comes from the operator that runs now.
fn reconciled(cluster: &Cluster) -> Result<()> {
    cluster.change(json!({"commonLabels": {"upgraded": "true"}}))?;
    cluster.ready()
}

pub fn from_the_last_release_nothing_restarts_and_nothing_is_lost() -> Result<()> {
    let clusters = [("KafkaCluster", "demo"), ("ZooKeeperEnsemble", "zk"), ("StatefulApp", "catalog")]
        .map(|(kind, name)| Cluster { kind: kind.into(), namespace: NAMESPACE.into(), name: name.into() });
    let [kafka, zk, catalog] = &clusters;
    let books = format!("http://catalog-solr.{NAMESPACE}.svc:8983/solr");
    let nodes = |cluster: &Cluster| {
        let mut processes = cluster.processes()?;
        processes.retain(|pod| !pod.contains("canary"));
        anyhow::Ok(processes)
    };

    let (before, secrets, logins, backup, traffic, writer) = on_the_last_release(|| {
        Cluster::create_namespace(NAMESPACE)?;
        kafka.kubectl(&["apply", "-f", &project_file("e2e/fixtures/released.yaml")?])?;
        clusters.iter().try_for_each(Cluster::ready)?;
        let login = |user| {
            Resource::new("KafkaUser", NAMESPACE, user).condition("Ready")?;
            Login::read(NAMESPACE, user)
        };
        let logins = USERS.map(login).into_iter().collect::<Result<Vec<_>>>()?;
        logins.iter().try_for_each(|login| delivers(&login.librdkafka()?, "payments", "before"))?;
        solr::upload_config(catalog)?;
        apps::get(&format!(
            "{books}/admin/collections?action=CREATE&name=books&numShards=1&collection.configName=books"
        ))?;
        apps::call(Method::POST, &format!("{books}/books/update?commit=true"), r#"[{"id": "kept"}]"#)?;
        let before = clusters.iter().map(nodes).collect::<Result<Vec<_>>>()?;
        Ok((before, credentials()?, logins, Backup::take(NAMESPACE)?, Traffic::start(kafka)?, Writer::start(zk)?))
    })?;
    let logins_work = || logins.iter().try_for_each(|login| delivers(&login.librdkafka()?, "payments", "after"));

    clusters.iter().try_for_each(reconciled)?;
    // A pod that still has the old launcher takes a live change, and starts on what the new operator has written.
    kafka.change(json!({"config": {"log.cleaner.backoff.ms": 17_000}}))?;
    kafka.ready()?;
    Admin::new(kafka)?.in_effect(&[100], "log.cleaner.backoff.ms", "17000")?;
    throughout(15, || clusters.iter().zip(&before).try_for_each(|(cluster, before)| cluster.untouched_since(before)))?;
    for cluster in &clusters {
        let invented = cluster.restarts_in_history()?;
        ensure!(invented.is_empty(), "{invented:?}");
    }
    restores::copy_stays_down(&backup, [kafka, zk], "drill", &DATA_AND_RESOURCES)?;
    logins_work()?;
    let (records_are_there, znodes) = (traffic.finish()?, writer.stop()?);
    for (cluster, pod) in [(kafka, "demo-broker-100"), (zk, "zk-zookeeper-1")] {
        ensure!(launchers(cluster)? == ["quorate:released"], "{:?}", launchers(cluster)?);
        let before = nodes(cluster)?;
        cluster.signal(pod, "TERM")?;
        cluster.has_restarted(&before, &[pod])?;
    }

    for cluster in &clusters {
        cluster.annotate(&format!("{}/{}", cluster.kind, cluster.name), "quorate.dev/restart=new-launcher")?;
        eventually("every node has the new launcher", || {
            ensure!(launchers(cluster)? == ["quorate:dev"], "{:?}", launchers(cluster)?);
            Ok(())
        })?;
        cluster.is_whole()?;
    }
    let now = credentials()?;
    ensure!(now.is_superset(&secrets), "a credential has changed");
    let gained = Vec::from_iter(now.difference(&secrets).filter_map(|line| Some(line.rsplit_once(' ')?.0)));
    let stores = ["audit ca.p12", "audit ca.password", "audit p12.checksum", "audit user.p12", "audit user.password"];
    ensure!(gained == stores, "the Secrets have gained {gained:?}");
    logins_work()?;
    records_are_there()?;
    znodes.is_whole(zk)?;
    eventually("Solr has its document", || {
        let found = apps::get(&format!("{books}/books/select?q=id:kept"))?;
        ensure!(found["response"]["numFound"] == 1, "{found}");
        Ok(())
    })
}
