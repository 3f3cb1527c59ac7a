//! The HTTP APIs of apps, Connect workers, companions and launchers.

use async_trait::async_trait;
use quorate_clients::http;
use serde_json::Value;

#[async_trait]
pub trait HttpReads: Send + Sync {
    /// For a request that changes nothing, whatever its method.
    async fn send(&self, request: &http::Request) -> Result<Vec<u8>, HttpError>;

    /// As [`Self::send`], but an error's status and body are an answer too.
    async fn exchange(&self, request: &http::Request) -> Result<http::Response, HttpError> {
        Ok(http::Response { status: 200, body: self.send(request).await? })
    }

    async fn get(&self, url: &str) -> Result<Value, HttpError> {
        serde_json::from_slice(&self.send(&http::Request::get(url.to_owned())).await?).map_err(|_| HttpError::Malformed)
    }

    /// The answer may be that of an earlier exchange, whether a token or a refusal.
    async fn token(&self, exchange: &TokenExchange) -> Result<String, HttpError> {
        token_in(self.send(&exchange.request).await)
    }
}

#[async_trait]
pub trait HttpWrites: Send + Sync {
    async fn change(&self, change: &HttpChange) -> Result<(), HttpError>;

    /// As [`Self::change`], but an error's status and body are an answer too.
    async fn submit(&self, change: &HttpChange) -> Result<http::Response, HttpError> {
        self.change(change).await.map(|()| http::Response { status: 204, body: Vec::new() })
    }
}

pub type HttpError = http::Error;

/// Has no `Debug`, as it holds credentials.
pub struct HttpChange {
    pub purpose: String,
    pub request: http::Request,
}

/// A login that gives a token for a password. Has no `Debug`, as it holds credentials.
pub struct TokenExchange {
    /// The same for all the nodes that know the same users.
    pub app: String,
    pub request: http::Request,
    /// Whether the node has rejected its last token.
    pub renew: bool,
}

pub(crate) fn token_in(answer: Result<Vec<u8>, HttpError>) -> Result<String, HttpError> {
    if matches!(answer, Err(HttpError::Status(400 | 401))) {
        return Err(HttpError::LoginRefused);
    }
    let token = String::from_utf8(answer?).map(|text| text.trim().to_owned()).ok();
    token.filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic())).ok_or(HttpError::Malformed)
}

#[test]
fn only_one_word_is_a_token() {
    for (answer, expected) in [
        (Ok("eyJ.token\n"), Ok("eyJ.token")),
        (Ok("<h1>System Error</h1>"), Err(HttpError::Malformed)),
        (Ok(""), Err(HttpError::Malformed)),
        (Err(HttpError::Status(400)), Err(HttpError::LoginRefused)),
        (Err(HttpError::Status(500)), Err(HttpError::Status(500))),
    ] {
        assert_eq!(token_in(answer.map(|text| text.as_bytes().to_vec())), expected.map(str::to_owned));
    }
}
