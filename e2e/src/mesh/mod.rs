//! A mutating webhook that treats pods as the injectors of Istio and Linkerd do.

mod mutation;
mod server;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

pub use self::mutation::{IMAGE, INIT, PROXY, Placement, STATUS_PORT, mirrored, stand_in};
use self::server::Server;
use crate::eventually;
use crate::shell::{clusterctl, kubectl, run};

/// Of the webhook's configuration, and of the label on the namespaces that it serves.
const NAME: &str = "mesh.e2e.quorate.dev";

/// Registered until it is dropped.
pub struct Injector {
    _server: Server,
}

impl Injector {
    /// Creates the namespace, and returns once its new pods are injected.
    pub fn start(namespace: &str, placement: Placement) -> Result<Self> {
        clusterctl(&["load-stand-in"])?;
        let server = Server::start(placement)?;
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": NAME},
            "webhooks": [{
                "name": NAME,
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
                "clientConfig": {"url": server.url, "caBundle": BASE64_STANDARD.encode(&server.certificate)},
                "namespaceSelector": {"matchLabels": {NAME: namespace}},
                "rules": [
                    {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]},
                    {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["statefulsets"], "operations": ["CREATE", "UPDATE"]},
                ],
            }],
        });
        let injector = Self { _server: server };
        run("kubectl", &["create", "-f", "-"], &configuration.to_string())?;

        let labels =
            json!({NAME: namespace, "quorate.dev/e2e": "true", "pod-security.kubernetes.io/enforce": "restricted"});
        let space = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}});
        let spec = json!({"containers": [stand_in("app", &["app", "8080"])]});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec});
        // An earlier namespace of that name may be terminating, and the API server learns of a webhook by a watch.
        eventually("pods are injected", || {
            run("kubectl", &["apply", "--server-side", "--field-manager", NAME, "-f", "-"], &space.to_string())?;
            let arguments = ["create", "--dry-run=server", "-n", namespace, "-o", "json", "-f", "-"];
            ensure!(run("kubectl", &arguments, &pod.to_string())?.contains(PROXY), "there is no proxy");
            Ok(())
        })?;
        Ok(injector)
    }

    /// A run that was killed leaves its webhook registered.
    pub fn unregister() -> Result<()> {
        kubectl(&["delete", "mutatingwebhookconfiguration", NAME, "--ignore-not-found"]).map(drop)
    }
}

impl Drop for Injector {
    fn drop(&mut self) {
        if let Err(error) = Self::unregister() {
            eprintln!("cannot remove the webhook: {error:#}");
        }
    }
}
