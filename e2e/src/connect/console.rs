//! A client of the workers' REST port.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Client, Identity, Method, StatusCode};
use serde_json::Value;

use crate::{Cluster, block_on, eventually};

pub struct Console {
    http: Client,
    url: String,
}

impl Console {
    /// With the certificate that `spec.console` gives.
    pub fn new(workers: &Cluster) -> Result<Self> {
        Self::presenting(workers, Some(&format!("{}-connect-console", workers.name)))
    }

    /// It trusts the workers, and presents the certificate in this Secret, if any.
    pub fn presenting(workers: &Cluster, secret: Option<&str>) -> Result<Self> {
        let ca = workers.secret(&format!("{}-connect-console", workers.name), "ca.crt")?;
        let trusting = Client::builder().no_proxy().tls_certs_only(Certificate::from_pem_bundle(ca.as_bytes())?);
        let mut http = trusting.timeout(Duration::from_secs(60)).pool_max_idle_per_host(0);
        if let Some(secret) = secret {
            let pair = [workers.secret(secret, "tls.crt")?, workers.secret(secret, "tls.key")?].join("\n");
            http = http.identity(Identity::from_pem(pair.as_bytes())?);
        }
        let status: Value = eventually("the status is current", || workers.status_as())?;
        Ok(Self { http: http.build()?, url: status["url"].as_str().context("the status has no url")?.to_owned() })
    }

    fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<(StatusCode, String)> {
        let mut request = self.http.request(method, format!("{}{path}", self.url));
        if let Some(body) = body {
            request = request.json(body);
        }
        block_on(async {
            let answer = request.send().await?;
            Ok((answer.status(), answer.text().await?))
        })
    }

    /// A rebalance answers any write with 409.
    fn write(&self, method: Method, path: &str, body: Option<&Value>) -> Result<(StatusCode, String)> {
        eventually("the workers are not rebalancing", || {
            let (status, text) = self.call(method.clone(), path, body)?;
            ensure!(status != StatusCode::CONFLICT, "{text}");
            Ok((status, text))
        })
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        let (status, text) = self.call(Method::GET, path, None)?;
        ensure!(status.is_success(), "{path}: {status} {text}");
        Ok(serde_json::from_str(&text)?)
    }

    pub fn connectors(&self) -> Result<Vec<String>> {
        Ok(serde_json::from_value(self.get("/connectors")?)?)
    }

    /// Creates or changes a connector. Returns the worker's words if it refuses.
    pub fn put(&self, connector: &str, config: &Value) -> Result<Option<String>> {
        let (status, text) = self.write(Method::PUT, &format!("/connectors/{connector}/config"), Some(config))?;
        Ok((!status.is_success()).then_some(text))
    }

    pub fn delete(&self, connector: &str) -> Result<()> {
        let (status, text) = self.write(Method::DELETE, &format!("/connectors/{connector}"), None)?;
        ensure!(status.is_success(), "{status} {text}");
        Ok(())
    }
}
