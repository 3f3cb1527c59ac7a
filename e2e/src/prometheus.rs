//! A real Prometheus. It is configured from the chart's PodMonitors, as the Prometheus operator would.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::block_on;
use crate::shell::variable;

pub struct Prometheus {
    process: Child,
    address: String,
    _directory: TempDir,
}

fn jobs(monitor: &Value) -> impl Iterator<Item = Result<Value>> {
    let endpoints = monitor["spec"]["podMetricsEndpoints"].as_array().into_iter().flatten();
    endpoints.map(|endpoint| job(monitor, endpoint))
}

fn job(monitor: &Value, endpoint: &Value) -> Result<Value> {
    let spec = &monitor["spec"];
    let keep = |label: String, value: &Value| json!({"action": "keep", "source_labels": [label], "regex": value});
    let labels = spec["selector"]["matchLabels"].as_object().context("no selector")?;
    let mut steps: Vec<Value> = labels
        .iter()
        .map(|(key, value)| keep(format!("__meta_kubernetes_pod_label_{}", key.replace(['.', '/', '-'], "_")), value))
        .collect();
    steps.push(keep("__meta_kubernetes_pod_container_port_name".into(), &endpoint["port"]));
    steps.push(json!({"source_labels": ["__meta_kubernetes_pod_name"], "target_label": "pod"}));
    let own = endpoint["relabelings"].as_array().into_iter().flatten();
    steps.extend(own.map(|it| json!({"source_labels": it["sourceLabels"], "target_label": it["targetLabel"]})));
    let names = &spec["namespaceSelector"]["matchNames"];
    let discovery = json!({"role": "pod", "kubeconfig_file": variable("KUBECONFIG")?, "namespaces": {"names": names}});
    let name = [&monitor["metadata"]["name"], &endpoint["port"]].map(|it| it.as_str().unwrap_or_default()).join("/");
    Ok(json!({"job_name": name, "kubernetes_sd_configs": [discovery], "relabel_configs": steps}))
}

impl Prometheus {
    /// `rules` is the spec of a PrometheusRule.
    pub fn start(monitors: &[&Value], rules: &Value) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let jobs = monitors.iter().flat_map(|monitor| jobs(monitor)).collect::<Result<Vec<_>>>()?;
        let global = json!({"scrape_interval": "5s", "evaluation_interval": "2s"});
        let config = json!({"global": global, "rule_files": ["rules.yaml"], "scrape_configs": jobs});
        fs::write(directory.path().join("prometheus.yml"), config.to_string())?;
        fs::write(directory.path().join("rules.yaml"), rules.to_string())?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.to_string();
        let mut command = Command::new("prometheus");
        command.args(["--web.listen-address", &address, "--log.level=error"]).stdin(Stdio::null());
        Ok(Self { process: command.current_dir(directory.path()).spawn()?, address, _directory: directory })
    }

    pub fn api(&self, path: &str, form: &[(&str, &str)]) -> Result<Value> {
        let url = reqwest::Url::parse_with_params(&format!("http://{}/api/v1/{path}", self.address), form)?;
        let http = reqwest::Client::builder().no_proxy().build()?;
        let mut answer: Value = block_on(async { http.get(url).send().await?.json().await })?;
        ensure!(answer["status"] == "success", "{form:?}: {}", answer["error"]);
        Ok(answer["data"].take())
    }

    /// The value of each series.
    pub fn query(&self, expression: &str) -> Result<Vec<f64>> {
        let data = self.api("query", &[("query", expression)])?;
        let value = |series: &Value| Ok(series["value"][1].as_str().context("no value")?.parse()?);
        data["result"].as_array().into_iter().flatten().map(value).collect()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}
