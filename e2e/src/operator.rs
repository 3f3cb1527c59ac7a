//! The Helm release `quorate`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use crate::shell::{clusterctl, kubectl, project_file, run};
use crate::{block_on, budget, client, eventually};

pub const NAMESPACE: &str = "quorate";
/// Putting the release back has a time budget of its own, as the scenario's may be spent.
const RESTORING_SECONDS: u32 = 300;

pub fn pods() -> Result<Vec<String>> {
    let pods = block_on(Api::<Pod>::namespaced(client(), NAMESPACE).list(&ListParams::default()))?;
    Ok(pods.iter().map(ResourceExt::name_any).collect())
}

pub fn leader() -> Result<String> {
    let lease = block_on(Api::<Lease>::namespaced(client(), NAMESPACE).get("quorate"))?;
    let holder = lease.spec.and_then(|spec| spec.holder_identity).context("nobody holds the lease")?;
    ensure!(pods()?.contains(&holder), "the lease is still held by {holder}");
    Ok(holder)
}

pub fn signal(pod: &str, signal: &str) -> Result<()> {
    clusterctl(&["signal", pod, "-n", NAMESPACE, "-c", "operator", signal]).map(drop)
}

/// Its container starts again, and takes the lease back.
pub fn kill() -> Result<()> {
    eventually("the operator runs", || signal(&leader()?, "KILL"))
}

/// Gives it a new pod, in which the next [`kill`] meets no back-off.
pub fn replace_pod() -> Result<()> {
    kubectl(&["delete", "pods", "--all", "-n", NAMESPACE])?;
    eventually("the operator leads again", leader).map(drop)
}

pub fn log() -> Result<String> {
    clusterctl(&["logs", &leader()?, "-n", NAMESPACE, "-c", "operator"])
}

pub fn resident_kib() -> Result<u64> {
    Ok(clusterctl(&["rss", &leader()?, "-n", NAMESPACE, "-c", "operator"])?.trim().parse()?)
}

pub fn cpu_time() -> Result<Duration> {
    Ok(Duration::from_millis(clusterctl(&["cpu", &leader()?, "-n", NAMESPACE, "-c", "operator"])?.trim().parse()?))
}

/// The leader's `/metrics`.
pub fn metrics() -> Result<String> {
    let pod = block_on(Api::<Pod>::namespaced(client(), NAMESPACE).get(&leader()?))?;
    let url = format!("http://{}:8080/metrics", pod.status.and_then(|status| status.pod_ip).context("no address")?);
    block_on(async { Ok(reqwest::Client::builder().no_proxy().build()?.get(url).send().await?.text().await?) })
}

pub fn values() -> Result<String> {
    run("helm", &["get", "values", "quorate", "-n", NAMESPACE, "-o", "yaml"], "")
}

/// Installs or upgrades the chart with these values, and waits until the earlier pods have gone.
pub fn install(values: &str, settings: &[&str]) -> Result<()> {
    install_chart(&project_file("charts/quorate")?, values, settings)
}

pub fn install_chart(chart: &str, values: &str, settings: &[&str]) -> Result<()> {
    let mut arguments =
        vec!["upgrade", "--install", "quorate", chart, "-n", NAMESPACE, "--wait", "--reset-values", "-f", "-"];
    arguments.extend(settings.iter().flat_map(|setting| ["--set", setting]));
    run("helm", &arguments, values)?;
    let replicas: usize =
        settings.iter().find_map(|setting| setting.strip_prefix("replicas=")).unwrap_or("1").parse()?;
    eventually("the operator's earlier pods have gone", || {
        ensure!(pods()?.len() == replicas, "there are {:?}", pods()?);
        if replicas > 0 { leader().map(drop) } else { Ok(()) }
    })
}

/// Runs `scenario` with other chart values, and puts the release back whatever happens.
pub fn with<T>(settings: &[&str], scenario: impl FnOnce() -> Result<T>) -> Result<T> {
    let values = values()?;
    let outcome = install(&values, settings).and_then(|()| scenario());
    budget::within(RESTORING_SECONDS, || install(&values, &[])).0?;
    outcome
}

/// What the chart makes of these flags of `helm template`, without the CRDs.
pub fn templates(flags: &[&str]) -> Result<Vec<serde_json::Value>> {
    let chart = project_file("charts/quorate")?;
    let arguments = ["template", "quorate", &chart, "-n", NAMESPACE, "--set=crds.install=false"];
    Ok(serde_saphyr::from_multiple(&run("helm", &[&arguments, flags].concat(), "")?)?)
}
