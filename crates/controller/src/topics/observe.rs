//! Reads every topic's partitions and replicas from one broker.

use std::collections::BTreeMap;

use quorate_api::{Notice, Role};
use quorate_clients::kafka::{TopicLayout, TopicSize};
use quorate_kafka_config::Catalog;

use crate::dependents::cluster::{Cluster, unavailable};
use crate::kinds::kafka::config::size_keys;
use crate::ports::kafka::Endpoint;
use crate::reader::Reader;

pub struct ObservedTopics {
    pub broker: Endpoint,
    pub catalog: &'static Catalog,
    pub sizes: BTreeMap<String, TopicSize>,
    pub replica_counts: BTreeMap<String, ReplicaCounts>,
    /// The `default.replication.factor` that follows from the cluster's spec.
    pub default_replicas: Option<usize>,
}

/// The extremes over a topic's partitions. A partition has extra replicas while it is being reassigned.
#[derive(Clone, Copy)]
pub struct ReplicaCounts {
    pub fewest: usize,
    pub most: usize,
    pub fewest_in_sync: usize,
}

pub async fn observe(io: &Reader, cluster: &Cluster) -> Result<ObservedTopics, Notice> {
    cluster.pause().map_or(Ok(()), Err)?;
    let catalog = Catalog::for_version(cluster.intent.spec.version.parse().map_err(unavailable)?);
    let broker = cluster.broker()?;
    let (mut sizes, mut replica_counts) = (BTreeMap::new(), BTreeMap::new());
    for TopicLayout { name, id, partitions } in io.batches.topics(&broker).await.map_err(unavailable)? {
        let widths = || partitions.iter().map(|partition| partition.replicas.len());
        let [fewest, most, fewest_in_sync] =
            [widths().min(), widths().max(), partitions.iter().map(|it| it.in_sync.len()).min()]
                .map(Option::unwrap_or_default);
        let [partitions, replicas] = [partitions.len(), fewest].map(|n| n.try_into().unwrap_or(i32::MAX));
        sizes.insert(name.clone(), TopicSize { id, partitions, replicas });
        replica_counts.insert(name, ReplicaCounts { fewest, most, fewest_in_sync });
    }
    let spec = &cluster.intent.spec;
    let default_replicas = size_keys::count(spec, size_keys::REPLICATION, spec.nodes_with(Role::Broker).len());
    Ok(ObservedTopics { broker, catalog, sizes, replica_counts, default_replicas })
}
