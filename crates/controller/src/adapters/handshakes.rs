use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use quorate_clients::handshake::{self, Presented};

use crate::adapters::spans::traced;
use crate::ports::tls::{Handshakes, TlsPort};

/// Handshakes are cached, since a port that requires a client certificate counts each as a failed login.
const REMEMBERED_FOR: Duration = Duration::from_secs(3600);

/// By process and port.
type Seen = BTreeMap<(String, u16), (Presented, Instant)>;

#[derive(Default)]
pub struct Remembering(Mutex<Seen>);

impl Remembering {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Handshakes for Remembering {
    async fn presented(
        &self,
        at: &TlsPort,
        is_current: &(dyn for<'p> Fn(&'p Presented) -> bool + Sync),
    ) -> Option<Presented> {
        let key = (at.process.clone(), at.number);
        let is_fresh = |(_, when): &(Presented, Instant)| when.elapsed() < REMEMBERED_FOR;
        let earlier = self.seen().get(&key).filter(|seen| is_fresh(seen)).map(|(presented, _)| presented.clone());
        if let Some(earlier) = earlier.filter(is_current) {
            return Some(earlier);
        }
        let handshake = async { handshake::presented(&at.host, at.number).await.ok_or(()) };
        let presented = traced(("tls", "handshake", &at.host), handshake).await.ok()?;
        let mut seen = self.seen();
        seen.retain(|_, seen| is_fresh(seen));
        seen.insert(key, (presented.clone(), Instant::now()));
        Some(presented)
    }
}
