use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::world::{Http, HttpError};

const DEADLINE: Duration = Duration::from_secs(2);
const LARGEST_BODY: usize = 1 << 20;

pub(super) struct Client(reqwest::Client);

impl Client {
    pub fn new() -> reqwest::Result<Self> {
        // What answers is in a user's namespace, and must not send the operator elsewhere.
        let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        builder.no_proxy().timeout(DEADLINE).pool_max_idle_per_host(0).build().map(Self)
    }
}

#[async_trait]
impl Http for Client {
    async fn get(&self, url: &str) -> Result<Value, HttpError> {
        let mut response = self.0.get(url).send().await.map_err(|_| HttpError::Unanswered)?;
        if !response.status().is_success() {
            return Err(HttpError::Status(response.status().as_u16()));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| HttpError::Unanswered)? {
            body.extend(chunk);
            if body.len() > LARGEST_BODY {
                return Err(HttpError::Malformed);
            }
        }
        serde_json::from_slice(&body).map_err(|_| HttpError::Malformed)
    }
}
