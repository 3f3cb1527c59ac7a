//! Keeps tokens between reconciles, and tries a refused password only now and then. A directory such as LDAP would
//! otherwise lock the account within seconds.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use quorate_clients::http::Login;
use serde_json::json;

use crate::digest::digest;
use crate::ports::http::{HttpError, TokenExchange, token_in};

/// Each further refusal makes it four times as long.
const FIRST_PAUSE: Duration = Duration::from_secs(60);
/// Directories commonly forget a failed login after half an hour at most.
const LONGEST_PAUSE: Duration = Duration::from_secs(32 * 60);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(2 * 60 * 60);

/// By app and hash of the credentials, so that new ones are tried at once. Each with when it was last used.
type Accounts = BTreeMap<(String, String), (Instant, Arc<Account>)>;

#[derive(Default)]
pub struct Logins(Mutex<Accounts>);

#[derive(Default)]
struct Account {
    /// By the URL that issued them.
    tokens: Mutex<BTreeMap<String, String>>,
    /// Locked during a login, so that a wrong password goes to one node and not to all.
    refusal: tokio::sync::Mutex<Option<Refusal>>,
}

#[derive(Clone, Copy)]
struct Refusal {
    at: Instant,
    pause: Duration,
}

impl Logins {
    /// `login` sends the exchange's request, and is awaited only if that is needed.
    pub async fn token(
        &self,
        exchange: &TokenExchange,
        now: Instant,
        login: impl Future<Output = Result<Vec<u8>, HttpError>>,
    ) -> Result<String, HttpError> {
        let (account, url) = (self.account(exchange, now), &exchange.request.url);
        if exchange.renew {
            locked(&account.tokens).remove(url);
        }
        let kept = locked(&account.tokens).get(url).cloned();
        if let Some(token) = kept {
            return Ok(token);
        }

        let mut refusal = account.refusal.lock().await;
        let last = *refusal;
        if last.is_some_and(|last| now < last.at + last.pause) {
            return Err(HttpError::LoginRefused);
        }
        let outcome = token_in(login.await);
        match &outcome {
            Ok(token) => {
                locked(&account.tokens).insert(url.clone(), token.clone());
                *refusal = None;
            }
            Err(HttpError::LoginRefused) => {
                let pause = last.map_or(FIRST_PAUSE, |last| LONGEST_PAUSE.min(last.pause * 4));
                *refusal = Some(Refusal { at: now, pause });
            }
            Err(_) => {}
        }
        outcome
    }

    fn account(&self, exchange: &TokenExchange, now: Instant) -> Arc<Account> {
        let credentials = match &exchange.request.login {
            Some(Login::Basic { username, password } | Login::Form { username, password }) => {
                digest(&json!([username, password]))
            }
            _ => String::new(),
        };
        let mut accounts = locked(&self.0);
        accounts.retain(|_, (used, _)| now < *used + FORGOTTEN_AFTER);
        let entry = accounts.entry((exchange.app.clone(), credentials)).or_insert_with(|| (now, Arc::default()));
        entry.0 = now;
        Arc::clone(&entry.1)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::future::join_all;
    use quorate_clients::http::Request;

    use super::*;

    fn exchange(node: u32, password: &str, renew: bool) -> TokenExchange {
        let login = Some(Login::Form { username: "me".into(), password: password.into() });
        TokenExchange { app: "a".into(), request: Request { login, ..Request::get(format!("node-{node}")) }, renew }
    }

    #[tokio::test]
    async fn a_token_is_kept_for_its_node_and_password_until_it_is_rejected() {
        let (logins, now) = (Logins::default(), Instant::now());
        // One call after another: what is asked for, the token that the node would issue, and the one that is used.
        for (asked, issued, expected) in [
            (exchange(0, "right", false), "a", "a"),
            (exchange(0, "right", false), "b", "a"),
            (exchange(1, "right", false), "c", "c"),
            (exchange(0, "other", false), "d", "d"),
            (exchange(0, "right", true), "e", "e"),
            (exchange(0, "right", false), "f", "e"),
        ] {
            let token = logins.token(&asked, now, async { Ok(issued.as_bytes().to_vec()) }).await;
            assert_eq!(token.unwrap(), expected);
        }
    }

    #[tokio::test]
    async fn a_wrong_password_goes_to_one_node_and_less_and_less_often() {
        let (logins, start, attempts) = (Logins::default(), Instant::now(), Cell::new(Vec::new()));
        let nodes = [0, 1, 2].map(|node| exchange(node, "stale", false));
        for minute in 0..90u64 {
            let attempts = &attempts;
            let refuse = move || async move {
                tokio::task::yield_now().await;
                attempts.set([attempts.take(), vec![minute]].concat());
                Err::<Vec<u8>, _>(HttpError::Status(400))
            };
            let now = start + Duration::from_secs(60 * minute);
            let answers = join_all(nodes.iter().map(|node| logins.token(node, now, refuse()))).await;
            assert!(answers.iter().all(|answer| *answer == Err(HttpError::LoginRefused)));
        }
        assert_eq!(attempts.take(), [0, 1, 5, 21, 53, 85]);

        let (corrected, now) = (exchange(0, "right", false), start + Duration::from_secs(60 * 90));
        assert_eq!(logins.token(&corrected, now, async { Ok(b"a".to_vec()) }).await.unwrap(), "a");
    }
}
