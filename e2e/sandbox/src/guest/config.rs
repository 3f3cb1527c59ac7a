//! The guest's init, and the configuration of what it starts.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::images::PAUSE;
use crate::network::{GUEST_POD_RANGE, NODE_ADDRESS};
use crate::state::{Settings, State};

pub const INIT: &str = "init";

pub fn write(state: &State, settings: &Settings, root: &Path) -> Result<()> {
    let kubelet = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": "/etc/kubernetes/ca.crt"}},
        "authorization": {"mode": "AlwaysAllow"},
        "cgroupDriver": "cgroupfs",
        "clusterDNS": [NODE_ADDRESS],
        "clusterDomain": settings.domain,
        "resolvConf": "",
    });
    let containerd = format!(
        r#"version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE}"
cni.bin_dir = "/usr/lib/cni"
"#
    );
    let network = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [{
        "type": "bridge",
        "isDefaultGateway": true,
        "hairpinMode": true,
        "ipam": {"type": "host-local", "subnet": GUEST_POD_RANGE},
    }]});
    let files = [
        (INIT, include_str!("../../guest/init.sh").to_owned()),
        ("etc/hosts", "127.0.0.1 localhost\n".to_owned()),
        ("etc/passwd", "root:x:0:0::/:/bin/sh\n".to_owned()),
        ("etc/machine-id", uuid::Uuid::new_v4().simple().to_string()),
        ("etc/containerd/config.toml", containerd),
        ("etc/cni/net.d/pods.conflist", network.to_string()),
        ("etc/kubernetes/kubelet.json", kubelet.to_string()),
        ("etc/kubernetes/kubeconfig", fs::read_to_string(state.kubeconfig())?),
        ("etc/kubernetes/ca.crt", fs::read_to_string(state.control_plane().join("ca.crt"))?),
    ];
    for (path, content) in files {
        let path = root.join(path);
        fs::create_dir_all(path.parent().context("no directory")?)?;
        // A package's file is a hard link to the cache's.
        if path.exists() {
            fs::remove_file(&path)?;
        }
        fs::write(path, content)?;
    }
    fs::create_dir_all(root.join("dev"))?;
    Ok(fs::set_permissions(root.join(INIT), fs::Permissions::from_mode(0o755))?)
}
