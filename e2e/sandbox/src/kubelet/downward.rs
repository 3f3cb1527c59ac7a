//! The downward API: a pod's own fields and resources, as text.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::{Pod, ResourceFieldSelector};
use kube::ResourceExt;
use kube_quantity::ParsedQuantity;

use crate::network::NODE_ADDRESS;
use crate::nodes::ALLOCATABLE;

pub fn field(pod: &Pod, address: Ipv4Addr, path: &str) -> Result<String> {
    let spec = pod.spec.as_ref().context("no spec")?;
    let keyed = path.strip_suffix("']").and_then(|path| path.split_once("['"));
    let value = match keyed {
        Some(("metadata.labels", key)) => pod.labels().get(key).cloned(),
        Some(("metadata.annotations", key)) => pod.annotations().get(key).cloned(),
        _ => match path {
            "metadata.name" => pod.metadata.name.clone(),
            "metadata.namespace" => pod.namespace(),
            "metadata.uid" => pod.uid(),
            "metadata.labels" => Some(lines(pod.labels())),
            "metadata.annotations" => Some(lines(pod.annotations())),
            "spec.nodeName" => spec.node_name.clone(),
            "spec.serviceAccountName" => spec.service_account_name.clone(),
            "status.hostIP" | "status.hostIPs" => Some(NODE_ADDRESS.to_string()),
            "status.podIP" | "status.podIPs" => Some(address.to_string()),
            _ => bail!("unsupported fieldPath {path}"),
        },
    };
    Ok(value.unwrap_or_default())
}

fn lines(map: &BTreeMap<String, String>) -> String {
    let lines = map.iter().map(|(key, value)| format!("{key}={}", quote(value)));
    lines.collect::<Vec<_>>().join("\n")
}

/// As Go's `%q`.
fn quote(value: &str) -> String {
    let escaped = value.chars().map(|character| match character {
        '"' | '\\' | '\n' | '\r' | '\t' => character.escape_default().to_string(),
        '\x07' => r"\a".into(),
        '\x08' => r"\b".into(),
        '\x0b' => r"\v".into(),
        '\x0c' => r"\f".into(),
        _ if character.is_ascii_control() => format!(r"\x{:02x}", u32::from(character)),
        _ if character.is_control() => format!(r"\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// `asker` is the container meant when the selector names none.
pub fn resource(pod: &Pod, asker: &str, selector: &ResourceFieldSelector) -> Result<String> {
    let spec = pod.spec.as_ref().context("no spec")?;
    let name = selector.container_name.as_deref().unwrap_or(asker);
    let mut containers = spec.init_containers.iter().flatten().chain(&spec.containers);
    let container = containers.find(|container| container.name == name);
    let container = container.with_context(|| format!("no container {name}"))?;
    let resources = container.resources.clone().unwrap_or_default();
    let (amounts, key, fallback) = match selector.resource.split_once('.') {
        Some(("requests", key)) => (resources.requests, key, None),
        Some(("limits", key)) => {
            let of_node = BTreeMap::from(ALLOCATABLE).get(key).copied();
            (resources.limits, key, of_node)
        }
        _ => bail!("unsupported resource {}", selector.resource),
    };
    let amount = amounts.as_ref().and_then(|amounts| amounts.get(key));
    let amount = amount.map(|amount| amount.0.as_str()).or(fallback);
    // The API server stores an omitted divisor as zero.
    let divisor = selector.divisor.as_ref().map(|divisor| divisor.0.as_str());
    let divisor = divisor.filter(|divisor| *divisor != "0").unwrap_or("1");
    let quotient = thousandths(amount.unwrap_or("0"))? / thousandths(divisor)?;
    Ok(quotient.ceil().to_string())
}

fn thousandths(quantity: &str) -> Result<f64> {
    let units = ParsedQuantity::try_from(quantity)?.to_bytes_f64();
    Ok((units.context("quantity out of range")? * 1000.0).round())
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn pod() -> Pod {
        from_value(json!({
            "metadata": {"annotations": {"b": "say \"hi\"\n", "a/x": "1"}},
            "spec": {"containers": [{"name": "app", "resources": {
                "requests": {"cpu": "250m", "memory": "3Gi"},
            }}]},
        }))
        .unwrap()
    }

    #[test]
    fn annotations_are_quoted_together_and_raw_alone() {
        let read = |path| field(&pod(), Ipv4Addr::LOCALHOST, path).unwrap();
        assert_eq!(read("metadata.annotations"), "a/x=\"1\"\nb=\"say \\\"hi\\\"\\n\"");
        assert_eq!(read("metadata.annotations['b']"), "say \"hi\"\n");
        assert_eq!(read("metadata.annotations['absent']"), "");
    }

    #[test]
    fn resources_round_up_and_limits_default_to_the_node() {
        for (name, divisor, expected) in [
            ("requests.cpu", "0", "1"),
            ("requests.cpu", "1m", "250"),
            ("requests.memory", "1", "3221225472"),
            ("requests.memory", "1Mi", "3072"),
            ("limits.cpu", "1", "64"),
        ] {
            let selector = from_value(json!({"resource": name, "divisor": divisor})).unwrap();
            assert_eq!(resource(&pod(), "app", &selector).unwrap(), expected);
        }
    }
}
