//! What the webhook changes.

use serde_json::{Map, Value, json};

pub const IMAGE: &str = "quorate-stand-in:dev";
pub const INIT: &str = "mesh-init";
pub const PROXY: &str = "mesh-proxy";
pub const STATUS_PORT: u16 = 15020;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    /// Last in `containers`, as Istio's classic sidecar.
    Last,
    /// First in `containers`, as Linkerd's classic sidecar, or Istio's when it holds the application.
    First,
    /// An init container that keeps running, ahead of the pod's own.
    Native,
}

/// A container that meets restricted Pod Security.
pub fn stand_in(name: &str, arguments: &[&str]) -> Value {
    json!({
        "name": name,
        "image": IMAGE,
        "args": arguments,
        "securityContext": {
            "runAsNonRoot": true,
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    })
}

/// Another name for the same image.
pub fn mirrored(image: &str) -> String {
    if image.contains('/') { image.to_owned() } else { format!("library/{image}") }
}

pub(super) fn mirror_images(spec: &mut Value) {
    for list in ["initContainers", "containers"] {
        for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            container["image"] = json!(container["image"].as_str().map(mirrored));
        }
    }
}

pub(super) fn inject(pod: &mut Value, placement: Placement) {
    let default_container = pod["spec"]["containers"][0]["name"].clone();
    mark(&mut pod["metadata"], default_container);

    let spec = &mut pod["spec"];
    let [mut inits, mut mains, mut volumes] =
        ["initContainers", "containers", "volumes"].map(|list| spec[list].as_array().cloned().unwrap_or_default());
    let mut probes = Map::new();
    for container in &mut mains {
        container["resources"]["requests"]["cpu"] = json!("15m");
        redirect_probes(container, &mut probes);
    }
    let (init, mut proxy) = (stand_in(INIT, &["init"]), proxy(probes));
    match placement {
        Placement::Last | Placement::First => {
            inits.push(init);
            mains.insert(if placement == Placement::First { 0 } else { mains.len() }, proxy);
        }
        Placement::Native => {
            proxy["restartPolicy"] = json!("Always");
            proxy["startupProbe"] = proxy["readinessProbe"].clone();
            proxy["startupProbe"]["failureThreshold"] = json!(600);
            inits.splice(..0, [init, proxy]);
        }
    }
    let labels = json!({"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}});
    volumes.insert(0, json!({"name": "mesh-socket", "emptyDir": {"medium": "Memory"}}));
    volumes.push(json!({"name": "mesh-podinfo", "downwardAPI": {"items": [labels]}}));
    (spec["initContainers"], spec["containers"], spec["volumes"]) = (json!(inits), json!(mains), json!(volumes));
}

fn mark(metadata: &mut Value, default_container: Value) {
    metadata["labels"]["security.istio.io/tlsMode"] = json!("istio");
    metadata["labels"]["linkerd.io/control-plane-ns"] = json!("linkerd");
    for (key, value) in [
        ("sidecar.istio.io/status", json!(json!({"containers": [PROXY]}).to_string())),
        ("kubectl.kubernetes.io/default-container", default_container),
        ("prometheus.io/scrape", json!("true")),
        ("prometheus.io/port", json!(STATUS_PORT.to_string())),
        ("prometheus.io/path", json!("/stats/prometheus")),
        ("sandbox.quorate.dev/cut-network-during-init", json!("true")),
    ] {
        metadata["annotations"][key] = value;
    }
}

/// Points TCP probes at the proxy, and notes the port that each one had.
fn redirect_probes(container: &mut Value, originals: &mut Map<String, Value>) {
    let name = container["name"].as_str().unwrap_or_default().to_owned();
    for (kind, leaf) in [("readinessProbe", "readyz"), ("livenessProbe", "livez"), ("startupProbe", "startupz")] {
        let Some(tcp) = container.get_mut(kind).and_then(Value::as_object_mut).and_then(|it| it.remove("tcpSocket"))
        else {
            continue;
        };
        let named = container["ports"].as_array().into_iter().flatten().find(|port| port["name"] == tcp["port"]);
        let path = format!("/app-health/{name}/{leaf}");
        originals.insert(path.clone(), named.map_or(&tcp["port"], |port| &port["containerPort"]).clone());
        container[kind]["httpGet"] = json!({"path": path, "port": STATUS_PORT});
    }
}

fn proxy(probes: Map<String, Value>) -> Value {
    let mut proxy = stand_in(PROXY, &["proxy", &STATUS_PORT.to_string()]);
    proxy["env"] = json!([
        {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
        {"name": "APP_PROBES", "value": json!(probes).to_string()},
    ]);
    proxy["readinessProbe"] =
        json!({"httpGet": {"path": "/healthz/ready", "port": STATUS_PORT}, "periodSeconds": 1, "timeoutSeconds": 5});
    proxy["volumeMounts"] =
        json!([{"name": "mesh-socket", "mountPath": "/run/mesh"}, {"name": "mesh-podinfo", "mountPath": "/etc/mesh"}]);
    proxy
}
