//! The HTTP API of one node.

use std::sync::Arc;
use std::time::Duration;

use quorate_api::Health;
use quorate_clients::http::{Login, Method, Request, Trust};
use quorate_planner::NodeId;
use serde::de::DeserializeOwned;

use crate::layout::PoolLayout;
use crate::objects::existing::Existing;
use crate::objects::secrets::SecretData;
use crate::ports::http::{HttpError, HttpReads};
use crate::ports::kubernetes::Kind;

const DEADLINE: Duration = Duration::from_secs(5);
/// Room for a hundred thousand shards.
const LARGEST_BODY: usize = 32 << 20;

#[derive(Clone, Default)]
pub struct Access {
    pub login: Option<Login>,
    pub trust: Arc<Trust>,
}

impl Access {
    pub fn secrets(health: &Health) -> Vec<(Kind, String)> {
        health.credentials_secret.iter().chain(&health.ca_secret).map(|name| (Kind::Secret, name.clone())).collect()
    }

    /// An error names the spec's field, and says how to fix it.
    pub fn read(health: &Health, existing: &Existing) -> Result<Self, String> {
        let ca = health.ca_secret.as_ref().map(|name| SecretData::users_text(existing, name, "ca.crt")).transpose();
        let mut trust = Trust { ca: ca.map_err(|cure| format!("spec.health.caSecret: {cure}"))?, identity: None };
        let mut login = None;
        if let Some(name) = &health.credentials_secret {
            let text = |key| SecretData::users_text(existing, name, key);
            // A file that a Secret is made from tends to end in a line break.
            let line = |key| text(key).map(|value| value.trim_end_matches(['\r', '\n']).to_owned());
            trust.identity = text("tls.crt").ok().zip(text("tls.key").ok());
            match line("username").and_then(|username| Ok(Login::Basic { username, password: line("password")? })) {
                Err(cure) if trust.identity.is_none() => return Err(format!("spec.health.credentialsSecret: {cure}")),
                basic => login = basic.ok(),
            }
        }
        Ok(Self { login, trust: Arc::new(trust) })
    }
}

/// Builds requests, and holds no connection.
pub struct Api {
    /// The scheme, the host and the port.
    pub base: String,
    pub access: Access,
    pub pool: PoolLayout,
    /// What follows a pod's name in its DNS name.
    pub domain: String,
}

impl Api {
    pub fn request(&self, method: Method, path: &str) -> Request {
        let Access { login, trust } = self.access.clone();
        Request {
            method,
            url: format!("{}{path}", self.base),
            json: None,
            login,
            trust,
            deadline: DEADLINE,
            largest_body: LARGEST_BODY,
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, http: &dyn HttpReads, path: &str) -> Result<T, HttpError> {
        serde_json::from_slice(&http.send(&self.request(Method::GET, path)).await?).map_err(|_| HttpError::Malformed)
    }

    pub fn pod(&self, id: NodeId) -> String {
        self.pool.pod(id)
    }

    /// The node with this pod name or DNS name.
    pub fn node(&self, name: &str) -> Option<NodeId> {
        let pod = name.strip_suffix(&self.domain).and_then(|pod| pod.strip_suffix('.')).unwrap_or(name);
        self.pool.node_of_pod(pod).filter(|id| self.pod(*id) == pod)
    }
}

#[cfg(test)]
impl Api {
    pub fn unauthenticated(pool: PoolLayout, domain: &str) -> Self {
        Self { base: String::new(), access: Access::default(), pool, domain: domain.into() }
    }
}
