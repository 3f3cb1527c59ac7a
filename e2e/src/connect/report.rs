//! What a failed stage says of the workers and their connectors.

use anyhow::Result;
use kube::ResourceExt;
use serde_json::Value;

use crate::shell::kubectl;
use crate::stages::{show, tail};
use crate::{Cluster, operator};

const KINDS: &str = "kafkaconnects.quorate.dev,kafkaconnectors.quorate.dev,kafkamirrors.quorate.dev";
const SIGNS_OF_TROUBLE: [&str; 4] = [" WARN ", " ERROR ", "Exception", "quorate:"];

pub fn report(workers: &Cluster) {
    show("the resources", kubectl(&["get", "quorate,pods", "-A"]));
    show("their statuses", statuses());
    show("the operator's log", operator::log().map(|log| tail(&log)));
    for pod in workers.pods().unwrap_or_default().iter().map(ResourceExt::name_any) {
        // Each client that starts prints its config, which would bury these.
        show(&format!("the troubles in the log of {pod}"), workers.log(&pod).map(|log| troubles(&log)));
        show(&format!("the log of {pod}"), workers.log(&pod).map(|log| tail(&log)));
    }
}

fn statuses() -> Result<String> {
    let list: Value = serde_json::from_str(&kubectl(&["get", KINDS, "-A", "-o", "json"])?)?;
    let status = |item: &Value| -> Result<String> {
        Ok(format!("# {} {}\n{}", item["kind"], item["metadata"]["name"], serde_saphyr::to_string(&item["status"])?))
    };
    list["items"].as_array().into_iter().flatten().map(status).collect()
}

fn troubles(log: &str) -> String {
    let lines = log.lines().filter(|line| SIGNS_OF_TROUBLE.iter().any(|sign| line.contains(sign)));
    tail(&Vec::from_iter(lines).join("\n"))
}
