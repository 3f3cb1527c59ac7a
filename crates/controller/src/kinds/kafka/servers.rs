//! Reads the nodes, the quorum and the ISRs. Whatever does not answer is recorded with the cause, and counts as unsafe.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;
use jiff::Timestamp;
use kube::ResourceExt;
use quorate_api::{KAFKA_CONTAINER, Role};
use quorate_clients::kafka as wire;
use quorate_kafka_config::{Reported, Settings, Version};
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};
use quorate_planner::kafka::{Kafka, Partition, Placement, Quorum, Reassigning, Replica, Topic};
use quorate_planner::{NodeId, Nodes};

use crate::kinds::kafka::desired::{Rendered, RenderedPool};
use crate::kinds::kafka::storage::directories::Directories;
use crate::nodes::inventory::Inventory;
use crate::nodes::node::Node;
use crate::nodes::pods;
use crate::nodes::rolling_restart::allows_unprotected;
use crate::ports::kafka::{Credentials, Endpoint, KafkaError, KafkaReads};
use crate::reader::Reader;
use crate::state::VERSION_ANNOTATION;

/// A node has caught up with the metadata log if it had all of it this recently. This is Kafka's default fetch timeout,
/// and a healthy follower fetches every half second.
const CAUGHT_UP_WITHIN_MS: i64 = 2000;

/// A follower learns that a record is committed only with its next fetch, so it is always this many records behind.
const COMMIT_NOTICE_LAG: i64 = 2;
/// How many brokers are asked for the partitions before they count as not observed.
const MOST_BROKERS_TRIED: usize = 2;

/// What one node's process said.
#[cfg_attr(test, derive(Default))]
pub struct Report {
    /// A broker's replication port, or else the controller port.
    pub endpoint: Endpoint,
    pub version: Option<Version>,
    pub config: BTreeMap<String, Reported>,
    pub loggers: Settings,
    /// From a broker, if it can tell. They have no replicas listed.
    pub directories: Directories,
    /// From a controller.
    pub view: Option<wire::ControllerView>,
}

pub struct Servers {
    pub kafka: Kafka,
    pub reports: BTreeMap<NodeId, Report>,
    /// Where the quorum was read: the active controller, or a broker that forwards to it.
    pub leader: Option<Endpoint>,
    /// A broker whose metadata is current, with the cluster's dynamic defaults as it has them.
    pub current_broker: Option<(Endpoint, Settings)>,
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

    /// The cluster id, as reported by a controller that sees a leader.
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
        let (keys, node) = (&keys, Node::new(&pool.set, id, inventory));
        async move { (id, ask(admin, credentials, &node, pool, keys).await) }
    });
    let (mut answers, mut reports) = (BTreeMap::new(), BTreeMap::new());
    for (id, answer) in join_all(asked.collect::<Vec<_>>()).await {
        answers.insert(id, answer.map(|report| drop(reports.insert(id, report))));
    }

    let (controllers, brokers) = (rendered.nodes_with(Role::Controller), rendered.nodes_with(Role::Broker));
    let why_unobserved = |role: &str, nodes: &BTreeSet<NodeId>| match nodes
        .iter()
        .find_map(|id| Some((id, answers.get(id)?.as_ref().err()?)))
    {
        Some((id, cause)) => {
            format!("no {role} with current metadata answers ({}: {cause})", rendered.pod_names().of(*id))
        }
        None => format!("no {role} has current metadata"),
    };
    let (quorum, leader) = match ask_quorum(admin, &reports, &brokers).await {
        Some(Ok((quorum, at))) => (Ok(quorum), Some(at)),
        Some(Err(error)) => (Err(error.to_string()), None),
        None => (Err(why_unobserved("controller", &controllers)), None),
    };
    let observed_at = io.clock.now();

    // A broker that is cut off from the quorum still answers, with stale ISRs. So only those that the leader lists as
    // caught up are asked.
    let rows = quorum
        .iter()
        .flat_map(|quorum| quorum.voters.iter().chain(&quorum.observers).filter(|row| is_caught_up(quorum, row)));
    let mut sources: Vec<_> = rows
        .filter(|row| brokers.contains(&row.id))
        .filter_map(|row| Some((row.log_end_offset, reports.get(&row.id)?)))
        .collect();
    sources.sort_by_key(|(offset, _)| *offset);
    let offset = quorum.as_ref().map_or(0, |quorum| quorum.high_watermark - 1 - COMMIT_NOTICE_LAG);
    let mut described = Err(why_unobserved("broker", &brokers));
    for (_, report) in sources.iter().rev().take(MOST_BROKERS_TRIED) {
        let answer = describe(admin, &report.endpoint, offset).await;
        described = answer
            .map(|(placement, cluster)| (placement, (report.endpoint.clone(), cluster)))
            .map_err(|error| error.to_string());
        if described.is_ok() {
            break;
        }
    }
    let (placement, current_broker, cluster) = match described {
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
    Servers { kafka, reports, leader, current_broker, registered, metadata_level, observed_at }
}

async fn ask(
    admin: &dyn KafkaReads,
    credentials: &Arc<Credentials>,
    node: &Node<'_>,
    pool: &RenderedPool,
    keys: &[String],
) -> Result<Report, String> {
    let (id, pod) = (node.id, node.pod);
    let (pod, process) =
        pod.and_then(|pod| Some((pod, pods::process(pod, KAFKA_CONTAINER)?))).ok_or("its container is not running")?;
    let roles = pool.settings.roles;
    let port = if roles.broker { REPLICATION_PORT } else { CONTROLLER_PORT };
    let endpoint = Endpoint { host: pool.set.host(id), port, process, credentials: credentials.clone() };
    let answer = async {
        // A controller that has not found the quorum fails this request, although its port is open.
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
    let log_dirs = if roles.broker { admin.log_dirs(&endpoint, wire::LogDirDetail::Space).await.ok() } else { None };
    let directories = Directories::new(node, log_dirs.unwrap_or_default());
    Ok(Report { endpoint, directories, version, config: config.into_iter().map(reported).collect(), loggers, view })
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
    // The partitions are read last, so that their ISRs and `min.insync.replicas` are no older than the cluster defaults
    // and the reassignments that they are combined with.
    let (defaults, metadata_level) = (admin.cluster_defaults(broker).await?, admin.metadata_level(broker).await?);
    let cluster = ClusterMetadata { defaults, metadata_level, brokers: admin.brokers(broker).await? };
    let mut moving = BTreeMap::<_, BTreeMap<_, _>>::new();
    for ((topic, index), wire::Reassignment { adding, removing, .. }) in admin.reassignments(broker).await? {
        moving.entry(topic).or_default().insert(index, Reassigning { adding, removing });
    }
    Ok((plannable_placement(admin.placement(broker).await?).with_reassigning(moving), cluster))
}

/// Both timestamps are the leader's, so the operator's own clock does not matter.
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

#[cfg(test)]
impl Servers {
    /// Controller 0, the registered brokers 1 to 4, and the partition `t-0` with `min.insync.replicas` 2.
    ///
    /// The active controller's host is `leader`, and that of the broker with current metadata is `broker`.
    pub fn with_one_partition(replicas: &[NodeId], unfenced: &[NodeId]) -> Self {
        let endpoint = |host: &str| Endpoint { host: host.into(), ..Endpoint::default() };
        let partition = Partition {
            index: 0,
            leader: replicas.first().copied(),
            replicas: replicas.to_vec(),
            in_sync: replicas.to_vec(),
        };
        let topic = Topic { name: "t".into(), min_in_sync: 2, partitions: vec![partition] };
        let voter = Replica { id: 0, directory: 0, caught_up: true };
        let kafka = Kafka {
            controllers: Nodes::from([0]),
            brokers: (1..5).collect(),
            leaving: Nodes::new(),
            empty: Nodes::new(),
            losing_disks: Nodes::new(),
            answers: BTreeMap::new(),
            quorum: Ok(Quorum { leader: 0, voters: vec![voter], observers: Vec::new() }),
            placement: Ok(Placement::new(unfenced.iter().copied().collect(), vec![topic])),
            allow_unprotected: false,
        };
        Self {
            kafka,
            reports: BTreeMap::new(),
            leader: Some(endpoint("leader")),
            current_broker: Some((endpoint("broker"), Settings::new())),
            registered: (1..5).map(|id| (id, None)).collect(),
            metadata_level: None,
            observed_at: Timestamp::UNIX_EPOCH,
        }
    }
}

#[test]
fn a_replica_is_caught_up_if_it_was_so_within_two_seconds_of_the_leader() {
    let replica = |id: NodeId, last_caught_up_ms: Option<i64>| wire::Replica {
        id,
        directory: uuid::Uuid::nil(),
        log_end_offset: 0,
        last_caught_up_ms,
    };
    for (leader, follower, expected) in [
        (Some(10_000), Some(8_001), true),
        (Some(10_000), Some(8_000), false),
        (Some(10_000), None, false),
        (None, Some(10_000), false),
    ] {
        let quorum = wire::Quorum { leader: 0, high_watermark: 0, voters: vec![replica(0, leader)], observers: vec![] };
        assert_eq!(is_caught_up(&quorum, &replica(1, follower)), expected, "{leader:?}, {follower:?}");
    }
}
