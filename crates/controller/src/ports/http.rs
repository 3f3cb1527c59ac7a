//! The HTTP APIs of apps, companions and launchers.

use async_trait::async_trait;
use quorate_clients::http;
use serde_json::Value;

#[async_trait]
pub trait HttpReads: Send + Sync {
    /// For a request that changes nothing, whatever its method.
    async fn send(&self, request: &http::Request) -> Result<Vec<u8>, HttpError>;

    async fn get(&self, url: &str) -> Result<Value, HttpError> {
        serde_json::from_slice(&self.send(&http::Request::get(url.to_owned())).await?).map_err(|_| HttpError::Malformed)
    }
}

#[async_trait]
pub trait HttpWrites: Send + Sync {
    async fn change(&self, change: &HttpChange) -> Result<(), HttpError>;
}

pub type HttpError = http::Error;

/// Has no `Debug`, as it holds credentials.
pub struct HttpChange {
    pub purpose: String,
    pub request: http::Request,
}
