use async_trait::async_trait;
use quorate_clients::http::Request;

use crate::adapters::lease::LeaseDeadline;
use crate::adapters::spans::traced;
use crate::ports::http::{HttpChange, HttpError, HttpReads, HttpWrites};

pub struct Client(pub LeaseDeadline);

#[async_trait]
impl HttpReads for Client {
    async fn send(&self, request: &Request) -> Result<Vec<u8>, HttpError> {
        traced(("http", "send", &request.url), request.send()).await
    }
}

#[async_trait]
impl HttpWrites for Client {
    async fn change(&self, change: &HttpChange) -> Result<(), HttpError> {
        if !self.0.holds() {
            return Err(HttpError::Unanswered);
        }
        self.send(&change.request).await.map(drop)
    }
}
