//! A real Traefik as a Gateway, and the CRDs of routes.

use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::shell::{kubectl, project_file, run};
use crate::{eventually, operator};

/// The name of the Gateway, and of the headless Service under which its hosts resolve.
pub const GATEWAY: &str = "edge";
pub const PORT: u16 = 9443;

const GROUP: &str = "gateway.networking.k8s.io";
/// Traefik serves nothing until it can list all of these, each in this version.
const ALSO_LISTED: [(&str, &str, &str); 6] = [
    ("GatewayClass", "gatewayclasses", "v1"),
    ("Gateway", "gateways", "v1"),
    ("HTTPRoute", "httproutes", "v1"),
    ("GRPCRoute", "grpcroutes", "v1"),
    ("BackendTLSPolicy", "backendtlspolicies", "v1"),
    ("ReferenceGrant", "referencegrants", "v1beta1"),
];

/// The suite's own stand-ins for the CRDs of the Gateway API and of OpenShift's Route. They go when this is dropped.
pub struct RouteCrds(String);

impl RouteCrds {
    /// Also removes those that an interrupted run has left.
    pub fn absent() -> Result<Self> {
        let mut all: Vec<Value> =
            serde_saphyr::from_multiple(&std::fs::read_to_string(project_file("e2e/fixtures/route-crds.yaml")?)?)?;
        all.extend(ALSO_LISTED.map(|(kind, plural, version)| schemaless(kind, plural, version)));
        let crds = Self(list(&all));
        crds.remove()?;
        Ok(crds)
    }

    pub fn install(&self) -> Result<()> {
        run("kubectl", &["apply", "-f", "-"], &self.0)?;
        eventually("the CRDs are served", || {
            run("kubectl", &["wait", "--for=condition=Established", "-f", "-"], &self.0)
        })?;
        Ok(())
    }

    fn remove(&self) -> Result<()> {
        run("kubectl", &["delete", "--ignore-not-found", "-f", "-"], &self.0).map(drop)
    }
}

impl Drop for RouteCrds {
    fn drop(&mut self) {
        drop(self.remove());
    }
}

fn schemaless(kind: &str, plural: &str, version: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": version, "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema});
    let scope = if kind == "GatewayClass" { "Cluster" } else { "Namespaced" };
    let annotations = json!({"api-approved.kubernetes.io": "unapproved, for tests"});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{GROUP}"), "annotations": annotations},
        "spec": {"group": GROUP, "names": {"kind": kind, "plural": plural}, "scope": scope, "versions": [version]},
    })
}

fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// The name under which `label` resolves to the proxy.
pub fn host(label: &str, namespace: &str) -> String {
    format!("{label}.{GATEWAY}.{namespace}.svc")
}

/// It runs on the sandbox's node, which reaches every pod, and learns all that it routes from the API server.
pub struct Traefik(Child);

impl Traefik {
    /// The Gateway admits every [`host`] of the namespace, and those of `labels` resolve.
    pub fn start(namespace: &str, labels: &[&str]) -> Result<Self> {
        let node = kubectl(&[
            "get",
            "pod",
            &operator::leader()?,
            "-n",
            operator::NAMESPACE,
            "-o",
            "jsonpath={.status.hostIP}",
        ])?;
        let objects = [gateway(namespace), dns(&node, labels)].concat();
        eventually("the Gateway is stored", || {
            run("kubectl", &["apply", "-n", namespace, "-f", "-"], &list(&objects))
        })?;
        let mut command = Command::new("traefik");
        command
            .args(["--global.checknewversion=false", "--global.sendanonymoususage=false", "--log.level=ERROR"])
            .arg(format!("--entrypoints.kafka.address={node}:{PORT}"))
            .args(["--providers.kubernetesgateway=true", "--providers.providersthrottleduration=100ms"])
            .arg(format!("--providers.kubernetesgateway.namespaces={namespace}"))
            .stdin(Stdio::null());
        Ok(Self(command.spawn().context("cannot start traefik, which xtask has only for x86-64")?))
    }
}

impl Drop for Traefik {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

fn gateway(namespace: &str) -> Vec<Value> {
    let (version, metadata) = (format!("{GROUP}/v1"), json!({"name": GATEWAY}));
    let object =
        |kind: &str, spec: Value| json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
    let listener = json!({
        "name": "kafka", "port": PORT, "protocol": "TLS", "hostname": host("*", namespace),
        "tls": {"mode": "Passthrough"}, "allowedRoutes": {"namespaces": {"from": "Same"}},
    });
    vec![
        object("GatewayClass", json!({"controllerName": "traefik.io/gateway-controller"})),
        object("Gateway", json!({"gatewayClassName": GATEWAY, "listeners": [listener]})),
    ]
}

/// The cluster's DNS has a record for each endpoint of a headless Service.
fn dns(address: &str, labels: &[&str]) -> Vec<Value> {
    let ports = json!([{"name": "tls", "port": PORT}]);
    let spec = json!({"clusterIP": "None", "ports": ports});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": GATEWAY}, "spec": spec});
    let record = |label: &&str| {
        json!({
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": format!("{GATEWAY}-{label}"), "labels": {"kubernetes.io/service-name": GATEWAY}},
            "addressType": "IPv4",
            "ports": ports,
            "endpoints": [{"addresses": [address], "hostname": label, "conditions": {"ready": true}}],
        })
    };
    labels.iter().map(record).chain([service]).collect()
}
