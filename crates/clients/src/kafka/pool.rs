//! Reuses connections, because a TLS handshake costs a broker more than the requests that follow it.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;

use super::tls::Fingerprint;
use super::{Connection, Credentials, Error};

/// Each connection holds tens of kilobytes. Above this number, the one that has been idle longest is closed.
const MAX_IDLE_CONNECTIONS: usize = 512;

/// A broker or controller to connect to.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub host: &'a str,
    pub port: u16,
    /// Identifies the server process, or is empty if that is unknown. A restarted pod keeps its host name, and a
    /// connection to its old IP address would hang until the timeout.
    pub process: &'a str,
    pub credentials: &'a Credentials,
}

/// Keeps at most one idle connection for each target. It serves any number of clusters.
pub struct Pool {
    timeout: Duration,
    max_idle_time: Duration,
    idle: Mutex<BTreeMap<Key, Idle>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    host: String,
    port: u16,
    process: String,
}

struct Idle {
    connection: Connection,
    credentials: Fingerprint,
    since: Instant,
}

/// A connection that one caller has to itself.
///
/// Dropping it closes it, so a call that fails or is cancelled leaves nothing behind. Only [`Self::release`] returns it
/// to the pool.
pub struct PooledConnection<'a> {
    pool: &'a Pool,
    key: Key,
    credentials: Fingerprint,
    connection: Connection,
    reused: bool,
}

impl Target<'_> {
    fn key(&self) -> Key {
        Key { host: self.host.to_owned(), port: self.port, process: self.process.to_owned() }
    }
}

impl Pool {
    /// `timeout` limits connecting, and each request. A connection that has been idle for `max_idle_time` is closed
    /// when the pool is next used.
    pub fn new(timeout: Duration, max_idle_time: Duration) -> Self {
        Self { timeout, max_idle_time, idle: Mutex::default() }
    }

    /// Runs `request` on an idle connection to `target`, or on a new one.
    ///
    /// The request must be safe to send twice: Kafka closes idle connections, so if a reused one turns out to be
    /// closed, the request is repeated on a new one.
    pub async fn call<T>(
        &self,
        target: Target<'_>,
        request: impl for<'c> Fn(&'c mut Connection) -> BoxFuture<'c, Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut connection = self.checkout(target).await?;
        let mut result = request(&mut connection).await;
        if connection.is_stale(&result) {
            connection = self.open(target).await?;
            result = request(&mut connection).await;
        }
        connection.release_unless_broken(result)
    }

    pub(super) async fn checkout(&self, target: Target<'_>) -> Result<PooledConnection<'_>, Error> {
        match self.take_idle(target) {
            Some(connection) => Ok(connection),
            None => self.open(target).await,
        }
    }

    pub(super) fn take_idle(&self, target: Target<'_>) -> Option<PooledConnection<'_>> {
        let (key, Idle { connection, credentials, .. }) = self.idle().remove_entry(&target.key())?;
        let is_current = credentials == target.credentials.fingerprint();
        is_current.then_some(PooledConnection { pool: self, key, credentials, connection, reused: true })
    }

    pub(super) async fn open(&self, target: Target<'_>) -> Result<PooledConnection<'_>, Error> {
        let connection = Connection::open(target.host, target.port, &target.credentials.tls()?, self.timeout).await?;
        let credentials = target.credentials.fingerprint();
        Ok(PooledConnection { pool: self, key: target.key(), credentials, connection, reused: false })
    }

    fn idle(&self) -> MutexGuard<'_, BTreeMap<Key, Idle>> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.retain(|_, idle| idle.since.elapsed() < self.max_idle_time);
        idle
    }
}

impl PooledConnection<'_> {
    /// Returns the connection to the pool, unless a request on it was left unanswered.
    pub fn release(self) {
        let Self { pool, key, credentials, connection, .. } = self;
        if connection.is_interrupted() {
            return;
        }
        let mut idle = pool.idle();
        idle.insert(key, Idle { connection, credentials, since: Instant::now() });
        if idle.len() > MAX_IDLE_CONNECTIONS {
            let oldest = idle.values().map(|idle| idle.since).min();
            idle.retain(|_, idle| Some(idle.since) != oldest);
        }
    }

    pub(super) fn release_unless_broken<T>(self, result: Result<T, Error>) -> Result<T, Error> {
        if !result.as_ref().is_err_and(Error::breaks_connection) {
            self.release();
        }
        result
    }

    /// Whether `result` suggests that the server closed this connection while it was idle.
    pub(super) fn is_stale<T>(&self, result: &Result<T, Error>) -> bool {
        self.reused && matches!(result, Err(Error::Closed))
    }
}

impl Deref for PooledConnection<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for PooledConnection<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}
