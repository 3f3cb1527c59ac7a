use async_trait::async_trait;
use quorate_clients::http::Request;

use super::{Mandate, traced};
use crate::world::{Http, HttpChange, HttpError};

pub(super) struct Client(pub Mandate);

#[async_trait]
impl Http for Client {
    async fn send(&self, request: &Request) -> Result<Vec<u8>, HttpError> {
        traced(("http", "send", &request.url), request.send()).await
    }

    async fn change(&self, change: &HttpChange) -> Result<(), HttpError> {
        if !self.0.holds() {
            return Err(HttpError::Unanswered);
        }
        self.send(&change.request).await.map(drop)
    }
}
