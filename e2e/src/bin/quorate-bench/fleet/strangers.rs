//! Pods and Secrets that are not Quorate's, in the clusters' own namespaces.

use anyhow::Result;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::Api;
use kube::api::{DeleteParams, ListParams, PostParams};
use kube::core::PartialObjectMeta;
use quorate_e2e::client;
use serde_json::{from_value, json};

pub async fn create(namespace: &str, number: usize) -> Result<()> {
    let metadata = json!({"name": format!("stranger-{number}"), "labels": {"app": "stranger"}});
    let container = json!({
        "name": "app",
        "image": "stranger",
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    });
    let spec = json!({
        "schedulerName": "nobody",
        "containers": [container],
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
    });
    let pod: Pod = from_value(json!({"metadata": metadata, "spec": spec}))?;
    let secret: Secret = from_value(json!({"metadata": metadata, "stringData": {"token": "x".repeat(1024)}}))?;
    Api::namespaced(client(), namespace).create(&PostParams::default(), &pod).await?;
    Api::namespaced(client(), namespace).create(&PostParams::default(), &secret).await?;
    Ok(())
}

/// The Secrets go with the namespace.
pub async fn remove(namespace: &str) -> Result<()> {
    let pods = Api::<PartialObjectMeta<Pod>>::namespaced(client(), namespace);
    pods.delete_collection(&DeleteParams::default(), &ListParams::default().labels("app=stranger")).await?;
    Ok(())
}
