//! The real implementations of [`crate::ports`].

mod batches;
mod handshakes;
mod http;
mod kafka;
mod kubernetes;
mod lease;
mod offsets;
mod spans;
pub(crate) mod system;
mod zookeeper;

use std::sync::Arc;

use crate::metrics::figures::Metrics;
use crate::reader::Reader;
use crate::world::{World, Writer};

pub use self::lease::LeaseDeadline;

/// The client must not retry.
pub fn world(client: kube::Client, lease: LeaseDeadline, metrics: Arc<Metrics>) -> World {
    let kubernetes = Arc::new(kubernetes::ApiServer { client, lease: lease.clone() });
    let kafka = Arc::new(kafka::Connections::new(lease.clone()));
    // Topics and users have connections of their own, so that a large batch delays no safety check.
    let batches = Arc::new(kafka::Connections::new(lease.clone()));
    let zookeeper = Arc::new(zookeeper::Client(lease.clone()));
    let http = Arc::new(http::Client::new(lease));
    let reader = Reader {
        kubernetes: kubernetes.clone(),
        kubernetes_dry_runs: kubernetes.clone(),
        kafka: kafka.clone(),
        kafka_dry_runs: kafka.clone(),
        batches: batches.clone(),
        offsets: batches.clone(),
        zookeeper: zookeeper.clone(),
        http: http.clone(),
        handshakes: Arc::new(handshakes::Remembering::default()),
        clock: Arc::new(system::System),
        entropy: Arc::new(system::System),
        draining: Arc::default(),
        rewrites: Arc::default(),
    };
    World { reader, writer: Writer { kubernetes, kafka, batches, zookeeper, http }, metrics }
}
