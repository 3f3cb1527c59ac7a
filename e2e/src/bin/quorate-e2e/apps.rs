//! What the scenarios of `StatefulApp` share, and its bad input.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use quorate_api::{StatefulAppStatus, StatusReason};
use quorate_e2e::{Cluster, block_on, eventually};
use reqwest::Method;
use serde_json::{Value, json};

/// Over a new connection, as the pod behind a name may have changed.
pub fn call(method: Method, url: &str, body: &str) -> Result<Value> {
    let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(60)).build()?;
    let request = http.request(method, url).header("content-type", "application/json").body(body.to_owned());
    let response = block_on(async { request.send().await })?;
    let (status, text) = (response.status(), block_on(response.text())?);
    ensure!(status.is_success(), "{url} answers {status}: {text}");
    Ok(serde_json::from_str(&text)?)
}

pub fn get(url: &str) -> Result<Value> {
    call(Method::GET, url, "")
}

pub fn status(app: &Cluster) -> Result<StatefulAppStatus> {
    app.status_as()
}

/// Restarts every node, and fails if `check` ever does meanwhile, or if the leader does not go last.
pub fn roll(app: &Cluster, check: impl Fn() -> Result<()> + Sync) -> Result<()> {
    app.ready()?;
    let (before, StatefulAppStatus { nodes, facts, .. }) = (app.processes()?, status(app)?);
    let pods: Vec<&str> = nodes.iter().map(|node| node.pod.as_str()).collect();
    let leader = &nodes.iter().find(|node| Some(node.id) == facts.leader).context("there is no leader")?.pod;
    let (done, start) = (AtomicBool::new(false), Instant::now());
    let checks = thread::scope(|scope| {
        let checker = scope.spawn(|| {
            let mut checks = 0;
            while !done.load(Ordering::Relaxed) {
                check().with_context(|| format!("{} s into the roll", start.elapsed().as_secs()))?;
                checks += 1;
                thread::sleep(Duration::from_millis(200));
            }
            anyhow::Ok(checks)
        });
        let rolled = app.change(json!({"heap": "512Mi"})).and_then(|()| app.has_restarted(&before, &pods));
        done.store(true, Ordering::Relaxed);
        rolled.and(checker.join().map_err(|_| anyhow!("the check panicked"))?)
    })?;
    println!("    {} nodes in {} s, with {checks} checks", pods.len(), start.elapsed().as_secs());
    let last = app.pods()?.into_iter().max_by_key(|pod| pod.metadata.creation_timestamp.as_ref().map(|time| time.0));
    ensure!(last.and_then(|pod| pod.metadata.name).as_ref() == Some(leader), "{leader} led, and did not go last");
    Ok(())
}

pub fn ensemble(namespace: &str, allowed: &[&str]) -> Result<Cluster> {
    let spec = json!({"version": "3.9.4", "replicas": 1, "storage": {"size": "1Gi"}, "allowedNamespaces": allowed});
    let manifest =
        json!({"apiVersion": "quorate.dev/v1", "kind": "ZooKeeperEnsemble", "metadata": {"name": "zk"}, "spec": spec});
    Cluster::apply(namespace, &manifest)
}

pub fn logs(app: &Cluster, pod: &str, text: &str) -> Result<()> {
    eventually(&format!("{pod} logs {text:?}"), || {
        let log = app.log(pod)?;
        ensure!(log.contains(text), "it logs {log}");
        Ok(())
    })
}

fn stalls(app: &Cluster, text: &str) -> Result<()> {
    let message = app.condition("Stalled")?;
    ensure!(message.contains(text), "the condition does not say {text:?}: {message}");
    Ok(())
}

pub fn bad_input_is_named() -> Result<()> {
    let mut manifest = Cluster::example("solr.yaml")?;
    manifest["spec"]["replicas"] = json!(1);
    manifest["spec"]["zookeeper"] = json!({"connectionString": "a:2181;b:2181"});
    let app = Cluster::apply("bad-app", &manifest)?;
    stalls(&app, "spec.zookeeper.connectionString: \"a:2181;b:2181\" is not host:port")?;
    ensure!(app.pods()?.is_empty(), "a refused spec has pods");

    app.change(
        json!({"zookeeper": {"connectionString": null, "ensemble": {"name": "zk", "namespace": "bad-app-zk"}}}),
    )?;
    let missing = app.blocker("EnsembleMissing")?;
    ensure!(missing.contains("bad-app-zk/zk does not exist"), "{missing}");
    let ensemble = ensemble("bad-app-zk", &["another"])?;
    ensure!(app.blocker("EnsembleForbidden")?.contains("add bad-app to its spec.allowedNamespaces"));
    stalls(&app, "does not allow this namespace")?;
    logs(&app, "catalog-solr-0", "waiting for ZooKeeper's address")?;
    ensemble.kubectl(&["delete", "zookeeperensemble", "zk"])?;

    app.change(json!({"zookeeper": {"chroot": "/other"}}))?;
    stalls(&app, "spec.zookeeper.chroot")?;
    let refusal = app.change(json!({"system": "NiFi"})).err().context("the system could be changed")?;
    ensure!(refusal.to_string().contains("make a new StatefulApp"), "{refusal}");
    Ok(())
}

/// Their pods are made under restricted Pod Security, and no image is pulled. The sandbox has no NiFi.
pub fn the_examples_of_nifi_and_elasticsearch_are_accepted() -> Result<()> {
    for example in ["nifi.yaml", "elasticsearch.yaml"] {
        let mut manifest = Cluster::example(example)?;
        manifest["spec"]["pod"]["nodeSelector"] = json!({"quorate.dev/nowhere": "true"});
        let app = Cluster::apply("app-examples", &manifest)?;
        app.blocker("PodUnschedulable")?;
        eventually("every node has its pod", || (app.pods()?.len() == 3).then_some(()).context("not yet"))?;
        let blockers = status(&app)?.blockers;
        ensure!(
            blockers.iter().all(|blocker| blocker.reason != StatusReason::Refused),
            "{example} is refused: {blockers:?}"
        );
    }
    Ok(())
}
