//! The API server's certificate and keys, and the administrator's kubeconfig.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use k8s_openapi::ByteString;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::json;

use crate::network::{API_PORT, API_SERVICE_ADDRESS, NODE_ADDRESS};
use crate::state::State;

/// xtask and the suite refuse a kubeconfig with any other.
pub const CONTEXT: &str = "quorate-xtask";

pub fn write(state: &State, domain: &str) -> Result<()> {
    let dir = state.control_plane();
    fs::set_permissions(&dir, fs::Permissions::from_mode(0o700))?;

    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "sandbox-ca");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    fs::write(dir.join("ca.crt"), authority.pem())?;

    let server_key = KeyPair::generate()?;
    let server = CertificateParams::new([
        NODE_ADDRESS.to_string(),
        API_SERVICE_ADDRESS.to_string(),
        "kubernetes".into(),
        "kubernetes.default".into(),
        "kubernetes.default.svc".into(),
        format!("kubernetes.default.svc.{domain}"),
    ])?
    .signed_by(&server_key, &authority)?;
    fs::write(dir.join("server.crt"), server.pem())?;
    fs::write(dir.join("server.key"), server_key.serialize_pem())?;

    let accounts_key = KeyPair::generate()?;
    fs::write(dir.join("accounts.key"), accounts_key.serialize_pem())?;
    fs::write(dir.join("accounts.pub"), accounts_key.public_key_pem())?;

    let token = uuid::Uuid::new_v4().to_string();
    let tokens = format!("{token},admin,admin,system:masters\n");
    fs::write(dir.join("tokens.csv"), tokens)?;
    let kubeconfig = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": CONTEXT,
        "contexts": [{"name": CONTEXT, "context": {"cluster": CONTEXT, "user": "admin"}}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "clusters": [{"name": CONTEXT, "cluster": {
            "server": format!("https://{NODE_ADDRESS}:{API_PORT}"),
            "certificate-authority-data": ByteString(authority.pem().into_bytes()),
        }}],
    });
    fs::write(state.kubeconfig(), kubeconfig.to_string())?;
    fs::set_permissions(state.kubeconfig(), fs::Permissions::from_mode(0o600))?;
    Ok(())
}
