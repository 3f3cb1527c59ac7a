mod logins;

use std::time::Instant;

use async_trait::async_trait;
use quorate_clients::http::{Request, Response};

use self::logins::Logins;
use crate::adapters::lease::LeaseDeadline;
use crate::adapters::spans::traced;
use crate::ports::http::{HttpChange, HttpError, HttpReads, HttpWrites, TokenExchange};

pub struct Client {
    lease: LeaseDeadline,
    logins: Logins,
}

impl Client {
    pub fn new(lease: LeaseDeadline) -> Self {
        Self { lease, logins: Logins::default() }
    }
}

#[async_trait]
impl HttpReads for Client {
    async fn send(&self, request: &Request) -> Result<Vec<u8>, HttpError> {
        traced(("http", "send", &request.url), request.send()).await
    }

    async fn exchange(&self, request: &Request) -> Result<Response, HttpError> {
        traced(("http", "send", &request.url), request.exchange()).await
    }

    async fn token(&self, exchange: &TokenExchange) -> Result<String, HttpError> {
        self.logins.token(exchange, Instant::now(), self.send(&exchange.request)).await
    }
}

#[async_trait]
impl HttpWrites for Client {
    async fn change(&self, change: &HttpChange) -> Result<(), HttpError> {
        if !self.lease.holds() {
            return Err(HttpError::Unanswered);
        }
        self.send(&change.request).await.map(drop)
    }

    async fn submit(&self, change: &HttpChange) -> Result<Response, HttpError> {
        if !self.lease.holds() {
            return Err(HttpError::Unanswered);
        }
        self.exchange(&change.request).await
    }
}
