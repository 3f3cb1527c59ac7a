//! All that a reconcile may use before it applies its plan. Nothing here changes a cluster.

use std::sync::Arc;

use crate::memory::draining::DrainingNodes;
use crate::memory::rewrites::Rewrites;
use crate::ports::http::HttpReads;
use crate::ports::kafka::{KafkaDryRuns, KafkaReads};
use crate::ports::kafka_batches::KafkaBatchReads;
use crate::ports::kafka_offsets::KafkaOffsetReads;
use crate::ports::kubernetes::{ApiError, KubernetesDryRuns, KubernetesReads, Typed, decode};
use crate::ports::system::{Clock, Entropy};
use crate::ports::tls::Handshakes;
use crate::ports::zookeeper::ZooKeeperReads;

#[derive(Clone)]
pub struct Reader {
    pub kubernetes: Arc<dyn KubernetesReads>,
    pub kubernetes_dry_runs: Arc<dyn KubernetesDryRuns>,
    pub kafka: Arc<dyn KafkaReads>,
    pub kafka_dry_runs: Arc<dyn KafkaDryRuns>,
    pub batches: Arc<dyn KafkaBatchReads>,
    pub offsets: Arc<dyn KafkaOffsetReads>,
    pub zookeeper: Arc<dyn ZooKeeperReads>,
    pub http: Arc<dyn HttpReads>,
    pub handshakes: Arc<dyn Handshakes>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<dyn Entropy>,
    pub draining: Arc<DrainingNodes>,
    pub rewrites: Arc<Rewrites>,
}

impl Reader {
    /// The namespace is ignored for a kind that has none.
    pub(crate) async fn get<T: Typed>(&self, namespace: &str, name: &str) -> Result<Option<T>, ApiError> {
        self.kubernetes.get(T::KIND, namespace, name).await?.as_ref().map(decode).transpose()
    }
}
