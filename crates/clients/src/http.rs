//! One request to a server in a user's namespace, bounded in time and size.

use std::sync::Arc;
use std::time::Duration;

pub use reqwest::Method;

use crate::tls;

/// Its text ends up in status, so it never quotes a server.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it does not answer")]
    Unanswered,
    #[error("it answers with the status {0}")]
    Status(u16),
    #[error("its answer is malformed")]
    Malformed,
    #[error("its answer is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("TLS fails: its certificate must come from the CA and have its name, and it must accept ours")]
    Tls,
    #[error("it has not joined its cluster")]
    NotJoined,
    #[error("its cluster has not loaded its state yet")]
    StateNotLoaded,
    #[error("it refuses the user name or the password")]
    LoginRefused,
    #[error("{0}")]
    Credentials(&'static str),
}

/// Has no `Debug`, as it holds credentials.
#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: String,
    /// The body.
    pub json: Option<String>,
    pub login: Option<Login>,
    pub trust: Arc<Trust>,
    pub deadline: Duration,
    pub largest_body: usize,
}

/// Has no `Debug`, as a server may quote a secret.
pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub enum Login {
    Basic {
        username: String,
        password: String,
    },
    /// A user name and password, sent as a form in the body.
    Form {
        username: String,
        password: String,
    },
    Bearer(String),
}

/// In PEM. Without a CA nobody is trusted.
#[derive(Default)]
pub struct Trust {
    pub ca: Option<String>,
    /// A certificate and its key.
    pub identity: Option<(String, String)>,
}

impl Request {
    /// For a small answer from a server that needs no credentials.
    pub fn get(url: String) -> Self {
        Self {
            method: Method::GET,
            url,
            json: None,
            login: None,
            trust: Arc::default(),
            deadline: Duration::from_secs(2),
            largest_body: 1 << 20,
        }
    }

    pub async fn send(&self) -> Result<Vec<u8>, Error> {
        let response = self.start().await?;
        if !response.status().is_success() {
            return Err(Error::Status(response.status().as_u16()));
        }
        self.body_of(response).await
    }

    /// For a server whose errors have a body worth reading.
    pub async fn exchange(&self) -> Result<Response, Error> {
        let response = self.start().await?;
        Ok(Response { status: response.status().as_u16(), body: self.body_of(response).await? })
    }

    async fn start(&self) -> Result<reqwest::Response, Error> {
        let identity = self.trust.identity.as_ref().map(|(certificate, key)| (certificate.as_bytes(), key.as_bytes()));
        let tls = tls::config(self.trust.ca.as_deref().map(str::as_bytes), identity).map_err(Error::Credentials)?;
        // No redirects and no proxy, so that the request and its credentials reach only this server.
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy();
        let client = client.tls_backend_preconfigured(tls).timeout(self.deadline).build().map_err(failure)?;
        let mut request = client.request(self.method.clone(), &self.url);
        if let Some(json) = &self.json {
            request = request.header(reqwest::header::CONTENT_TYPE, "application/json").body(json.clone());
        }
        let request = match &self.login {
            Some(Login::Basic { username, password }) => request.basic_auth(username, Some(password)),
            Some(Login::Form { username, password }) => request.form(&[("username", username), ("password", password)]),
            Some(Login::Bearer(token)) => request.bearer_auth(token),
            None => request,
        };
        request.send().await.map_err(failure)
    }

    async fn body_of(&self, mut response: reqwest::Response) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failure)? {
            body.extend(chunk);
            if body.len() > self.largest_body {
                return Err(Error::TooLarge(self.largest_body));
            }
        }
        Ok(body)
    }
}

fn failure(error: reqwest::Error) -> Error {
    type Cause = dyn std::error::Error + 'static;
    // An I/O error hides what it wraps from `source`.
    fn cause(error: &Cause) -> Option<&Cause> {
        let wrapped = error.downcast_ref::<std::io::Error>().and_then(|error| Some(error.get_ref()? as &Cause));
        wrapped.or_else(|| error.source())
    }
    let mut causes = std::iter::successors(Some(&error as &Cause), |error| cause(*error));
    if causes.any(|error| error.is::<rustls::Error>()) { Error::Tls } else { Error::Unanswered }
}
