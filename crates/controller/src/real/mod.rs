//! The world as it is outside tests.

mod batches;
mod handshakes;
mod http;
mod kafka;
mod kubernetes;
mod zookeeper;

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use tokio::sync::watch;
use tracing::field::Empty;
use tracing::{Instrument, debug_span};

use crate::world::{Clock, Entropy, World};

/// Until when this process is sure to be the leader. It is checked before each write, since a process that was frozen
/// wakes up in the middle of a pass.
#[derive(Clone)]
pub struct Mandate(pub watch::Receiver<Instant>);

impl Mandate {
    fn holds(&self) -> bool {
        Instant::now() < *self.0.borrow()
    }
}

/// The client must not retry.
pub fn world(client: kube::Client, mandate: Mandate) -> World {
    World {
        http: Arc::new(http::Client(mandate.clone())),
        kubernetes: Arc::new(kubernetes::ApiServer { client, mandate: mandate.clone() }),
        zookeeper: Arc::new(zookeeper::Client(mandate.clone())),
        batches: Arc::new(kafka::Connections::new(mandate.clone())),
        kafka: Arc::new(kafka::Connections::new(mandate)),
        clock: Arc::new(System),
        entropy: Arc::new(System),
        hosts: Arc::default(),
        rewrites: Arc::default(),
        handshakes: Arc::new(handshakes::Remembering::default()),
        metrics: Arc::default(),
    }
}

/// Runs a call in a span. An error's text may quote what was sent, so the span says only that there was one.
async fn traced<T, E>(
    (system, operation, target): (&str, &str, &str),
    call: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let span = debug_span!(
        "call",
        otel.name = format!("{system} {operation}"),
        otel.kind = "client",
        target,
        otel.status_code = Empty
    );
    let outcome = call.instrument(span.clone()).await;
    if outcome.is_err() {
        span.record("otel.status_code", "ERROR");
    }
    outcome
}

struct System;

impl Clock for System {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

impl Entropy for System {
    fn private_key(&self) -> Result<rcgen::KeyPair, rcgen::Error> {
        rcgen::KeyPair::generate()
    }

    fn token(&self) -> String {
        uuid::Uuid::new_v4().to_string()
    }
}
