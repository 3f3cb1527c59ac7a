//! Everything outside a reconcile. Only [`crate::effects`] uses the [`Writer`].

use std::sync::Arc;

use crate::metrics::figures::Metrics;
use crate::ports::http::HttpWrites;
use crate::ports::kafka::KafkaWrites;
use crate::ports::kafka_batches::KafkaBatchWrites;
use crate::ports::kubernetes::KubernetesWrites;
use crate::ports::zookeeper::ZooKeeperWrites;
use crate::reader::Reader;

#[derive(Clone)]
pub struct World {
    pub reader: Reader,
    pub writer: Writer,
    pub metrics: Arc<Metrics>,
}

#[derive(Clone)]
pub struct Writer {
    pub kubernetes: Arc<dyn KubernetesWrites>,
    pub kafka: Arc<dyn KafkaWrites>,
    pub batches: Arc<dyn KafkaBatchWrites>,
    pub zookeeper: Arc<dyn ZooKeeperWrites>,
    pub http: Arc<dyn HttpWrites>,
}
