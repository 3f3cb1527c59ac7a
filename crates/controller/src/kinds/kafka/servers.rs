//! Asking the servers. Whatever does not answer is recorded with the cause, and counts as unsafe.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{KAFKA_CONTAINER, Role};
use quorate_clients::kafka as wire;
use quorate_kafka_config::{Reported, Settings, Version};
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};
use quorate_planner::kafka::{Disk, Kafka, Partition, Placement, Quorum, Reassigning, Replica, Topic};
use quorate_planner::{NodeId, Nodes};

use crate::kinds::kafka::desired::{Rendered, RenderedPool};
use crate::nodes::inventory::Inventory;
use crate::nodes::pods;
use crate::nodes::rolling_restart::allows_unprotected;
use crate::ports::kafka::{Credentials, Endpoint, KafkaError, KafkaReads};
use crate::reader::Reader;
use crate::state::VERSION_ANNOTATION;

/// Kafka's default fetch timeout. A healthy follower fetches every half second.
const CAUGHT_UP_WITHIN_MS: i64 = 2000;

/// A follower learns that a record is committed only with its next fetch, so it is always this many records behind.
const COMMIT_NOTICE_LAG: i64 = 2;
const MOST_BROKERS_TRIED: usize = 2;

/// What one node's process said.
#[cfg_attr(test, derive(Default))]
pub struct Report {
    /// A broker's replication port, or else the controller port.
    pub endpoint: Endpoint,
    pub version: Option<Version>,
    pub config: BTreeMap<String, Reported>,
    pub loggers: Settings,
    /// From a broker, if it can tell.
    pub disk: Option<Disk>,
    /// From a controller.
    pub view: Option<wire::ControllerView>,
}

pub struct Servers {
    pub kafka: Kafka,
    pub reports: BTreeMap<NodeId, Report>,
    pub leader: Option<Endpoint>,
    /// A broker whose metadata is current, with the cluster's dynamic defaults as it has them.
    pub informed: Option<(Endpoint, Settings)>,
    /// The brokers that Kafka knows, up or not, each with its rack.
    pub registered: BTreeMap<NodeId, Option<String>>,
    pub metadata_level: Option<wire::MetadataLevel>,
    /// When the quorum was read. The ISRs were read after it.
    pub observed_at: Timestamp,
}

impl Servers {
    /// Leaves out the nodes that have been scaled away.
    pub fn forget(&mut self, removed: &Nodes) {
        for nodes in [&mut self.kafka.brokers, &mut self.kafka.controllers] {
            nodes.retain(|id| !removed.contains(id));
        }
        self.reports.retain(|id, _| !removed.contains(id));
    }

    /// From a controller that is in a working quorum.
    pub fn cluster_id(&self) -> Option<&String> {
        let views = self.reports.values().filter_map(|report| report.view.as_ref());
        views.filter(|view| view.leader.is_some()).map(|view| &view.cluster_id).next()
    }
}

pub async fn observe(
    io: &Reader,
    credentials: &Arc<Credentials>,
    rendered: &Rendered,
    inventory: &Inventory,
    keys: &BTreeSet<String>,
) -> Servers {
    let admin = &*io.kafka;
    let keys = Vec::from_iter(keys.iter().cloned());
    let nodes = rendered.pools.iter().flat_map(|pool| pool.set.ids.clone().map(move |id| (id, pool)));
    let asked = nodes.map(|(id, pool)| {
        let (keys, pod) = (&keys, inventory.pods.get(&pool.set.pod_name(id)));
        async move { (id, ask(admin, credentials, id, pool, pod, keys).await) }
    });
    let (mut answers, mut reports) = (BTreeMap::new(), BTreeMap::new());
    for (id, answer) in join_all(asked.collect::<Vec<_>>()).await {
        answers.insert(id, answer.map(|report| drop(reports.insert(id, report))));
    }

    let (controllers, brokers) = (rendered.nodes_with(Role::Controller), rendered.nodes_with(Role::Broker));
    let silence = |role: &str, nodes: &BTreeSet<NodeId>| match nodes
        .iter()
        .find_map(|id| Some((id, answers.get(id)?.as_ref().err()?)))
    {
        Some((id, cause)) => format!("no {role} that is up to date answers (node {id}: {cause})"),
        None => format!("no {role} is up to date"),
    };
    let (quorum, leader) = match ask_quorum(admin, &reports, &brokers).await {
        Some(Ok((quorum, at))) => (Ok(quorum), Some(at)),
        Some(Err(error)) => (Err(error.to_string()), None),
        None => (Err(silence("controller", &controllers)), None),
    };
    let observed_at = io.clock.now();

    // A broker that is cut off from the quorum goes on answering, with what it last knew.
    let rows = quorum
        .iter()
        .flat_map(|quorum| quorum.voters.iter().chain(&quorum.observers).filter(|row| is_caught_up(quorum, row)));
    let mut sources: Vec<_> = rows
        .filter(|row| brokers.contains(&row.id))
        .filter_map(|row| Some((row.log_end_offset, reports.get(&row.id)?)))
        .collect();
    sources.sort_by_key(|(offset, _)| *offset);
    let offset = quorum.as_ref().map_or(0, |quorum| quorum.high_watermark - 1 - COMMIT_NOTICE_LAG);
    let mut described = Err(silence("broker", &brokers));
    for (_, report) in sources.iter().rev().take(MOST_BROKERS_TRIED) {
        let answer = describe(admin, &report.endpoint, offset).await;
        described = answer
            .map(|(placement, cluster)| (placement, (report.endpoint.clone(), cluster)))
            .map_err(|error| error.to_string());
        if described.is_ok() {
            break;
        }
    }
    let (placement, informed, cluster) = match described {
        Ok((placement, (broker, cluster))) => (Ok(placement), Some((broker, cluster.defaults.clone())), Some(cluster)),
        Err(cause) => (Err(cause), None, None),
    };

    let restarts = rendered.intent.spec.restarts.as_ref();
    let kafka = Kafka {
        allow_unprotected: allows_unprotected(restarts, rendered.staying_brokers().len()),
        quorum: quorum.map(|quorum| plannable_quorum(&quorum)),
        placement,
        empty: BTreeSet::new(),
        losing_disks: BTreeSet::new(),
        leaving: rendered.leaving.clone(),
        controllers,
        brokers,
        answers,
    };
    let metadata_level = cluster.as_ref().map(|cluster| cluster.metadata_level);
    let registered =
        cluster.into_iter().flat_map(|cluster| cluster.brokers).map(|broker| (broker.id, broker.rack)).collect();
    Servers { kafka, reports, leader, informed, registered, metadata_level, observed_at }
}

async fn ask(
    admin: &dyn KafkaReads,
    credentials: &Arc<Credentials>,
    id: NodeId,
    pool: &RenderedPool,
    pod: Option<&Pod>,
    keys: &[String],
) -> Result<Report, String> {
    let (pod, process) =
        pod.and_then(|pod| Some((pod, pods::process(pod, KAFKA_CONTAINER)?))).ok_or("its container is not running")?;
    let roles = pool.settings.roles;
    let port = if roles.broker { REPLICATION_PORT } else { CONTROLLER_PORT };
    let endpoint = Endpoint { host: pool.set.host(id), port, process, credentials: credentials.clone() };
    let answer = async {
        // A controller that has not found the quorum fails this, though its port is open.
        let view = match roles.controller {
            true => Some(admin.describe_controller(&controller_port(&endpoint)).await?),
            false => None,
        };
        let config = admin.node_config(&endpoint, id, keys).await?;
        let loggers = if pool.loggers.is_empty() { Settings::new() } else { admin.loggers(&endpoint, id).await? };
        Ok::<_, KafkaError>((view, config, loggers))
    };
    let (view, config, loggers) = answer.await.map_err(|error| error.to_string())?;
    let reported = |(key, entry): (String, wire::ConfigEntry)| {
        (
            key,
            Reported {
                effective: entry.effective,
                node_override: entry.node_override,
                cluster_default: entry.cluster_default,
                file: entry.file,
            },
        )
    };
    let version = pod.annotations().get(VERSION_ANNOTATION).and_then(|version| version.parse().ok());
    let space = if roles.broker { admin.disk_space(&endpoint).await.ok() } else { None };
    let disk = space.map(|it| Disk { total: it.total_bytes, used: it.total_bytes.saturating_sub(it.usable_bytes) });
    Ok(Report { endpoint, disk, version, config: config.into_iter().map(reported).collect(), loggers, view })
}

fn controller_port(endpoint: &Endpoint) -> Endpoint {
    Endpoint { port: CONTROLLER_PORT, ..endpoint.clone() }
}

/// Only the leader can describe the quorum. A broker forwards to it, which helps while the leader's own broker starts.
async fn ask_quorum(
    admin: &dyn KafkaReads,
    reports: &BTreeMap<NodeId, Report>,
    brokers: &BTreeSet<NodeId>,
) -> Option<Result<(wire::Quorum, Endpoint), KafkaError>> {
    let leaders = reports
        .iter()
        .filter(|(id, report)| report.view.as_ref().is_some_and(|view| view.leader == Some(**id)))
        .map(|(_, report)| controller_port(&report.endpoint));
    let broker = brokers.iter().find_map(|id| reports.get(id)).map(|report| report.endpoint.clone());
    let mut last = None;
    for at in leaders.chain(broker).collect::<Vec<_>>() {
        last = Some(admin.quorum(&at).await.map(|quorum| (quorum, at)));
        if matches!(last, Some(Ok(_))) {
            break;
        }
    }
    last
}

/// What a broker knows of the whole cluster, besides its partitions.
struct ClusterMetadata {
    defaults: Settings,
    brokers: Vec<wire::RegisteredBroker>,
    metadata_level: wire::MetadataLevel,
}

async fn describe(
    admin: &dyn KafkaReads,
    broker: &Endpoint,
    offset: i64,
) -> Result<(Placement, ClusterMetadata), KafkaError> {
    admin.await_metadata(broker, offset).await?;
    // In this order, so that the placement's minimums are no older than the default, nor it than the moves.
    let (defaults, metadata_level) = (admin.cluster_defaults(broker).await?, admin.metadata_level(broker).await?);
    let cluster = ClusterMetadata { defaults, metadata_level, brokers: admin.brokers(broker).await? };
    let mut moving = BTreeMap::<_, BTreeMap<_, _>>::new();
    for ((topic, index), wire::Reassignment { adding, removing, .. }) in admin.reassignments(broker).await? {
        moving.entry(topic).or_default().insert(index, Reassigning { adding, removing });
    }
    Ok((plannable_placement(admin.placement(broker).await?).with_reassigning(moving), cluster))
}

/// By the leader's clock alone.
fn is_caught_up(quorum: &wire::Quorum, row: &wire::Replica) -> bool {
    let now = quorum.voters.iter().find(|voter| voter.id == quorum.leader).and_then(|leader| leader.last_caught_up_ms);
    now.zip(row.last_caught_up_ms).is_some_and(|(now, then)| now.saturating_sub(then) < CAUGHT_UP_WITHIN_MS)
}

fn plannable_quorum(quorum: &wire::Quorum) -> Quorum {
    let replicas = |rows: &[wire::Replica]| {
        rows.iter()
            .map(|row| Replica { id: row.id, directory: row.directory.as_u128(), caught_up: is_caught_up(quorum, row) })
            .collect()
    };
    Quorum { leader: quorum.leader, voters: replicas(&quorum.voters), observers: replicas(&quorum.observers) }
}

fn plannable_placement(placement: wire::Placement) -> Placement {
    let partition = |partition: wire::Partition| Partition {
        index: partition.index,
        leader: partition.leader,
        replicas: partition.replicas,
        in_sync: partition.in_sync,
    };
    let topic = |topic: wire::Topic| Topic {
        name: topic.name,
        min_in_sync: topic.min_in_sync,
        partitions: topic.partitions.into_iter().map(partition).collect(),
    };
    Placement::new(
        placement.brokers.iter().map(|broker| broker.id).collect(),
        placement.topics.into_iter().map(topic).collect(),
    )
}
