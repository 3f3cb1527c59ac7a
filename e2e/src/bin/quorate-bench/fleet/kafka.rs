//! What a healthy Kafka of three nodes says to the operator. It keeps the settings that it is given.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, bail};
use bytes::Bytes;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Encodable, HeaderVersion, Request, StrBytes, decode_request_header_from_buffer};
use tokio::sync::watch;

const NODES: [i32; 3] = [0, 1, 2];
const TOPICS: usize = 20;
const PARTITIONS: i32 = 6;
/// That of Kafka 4.3.
const METADATA_LEVEL: i16 = 30;
const TOPIC_RESOURCE: i8 = 2;
const FROM_NODE_OVERRIDE: i8 = 2;
const FROM_CLUSTER_DEFAULT: i8 = 3;
/// The resource name of the cluster's defaults.
const CLUSTER: &str = "";

/// By resource name and key.
type Settings = BTreeMap<(String, String), StrBytes>;

#[derive(Default)]
pub struct Kafka {
    settings: watch::Sender<Settings>,
    looks: AtomicUsize,
    changes: AtomicUsize,
}

impl Kafka {
    /// How often its partitions were asked for.
    pub fn looks(&self) -> usize {
        self.looks.load(Relaxed)
    }

    pub fn changes(&self) -> usize {
        self.changes.load(Relaxed)
    }

    pub async fn has_everywhere(&self, key: &str, value: &str) {
        let has = |settings: &Settings, node: &i32| {
            settings.get(&(node.to_string(), key.to_owned())).is_some_and(|set| set.as_str() == value)
        };
        drop(self.settings.subscribe().wait_for(|settings| NODES.iter().all(|node| has(settings, node))).await);
    }

    pub fn answer(&self, request: Vec<u8>) -> Result<Vec<u8>> {
        let mut body = Bytes::from(request);
        let header = decode_request_header_from_buffer(&mut body)?;
        let call = Call { header, body };
        match call.header.request_api_key {
            ApiVersionsRequest::KEY => call.reply(versions),
            DescribeClusterRequest::KEY => call.reply(cluster),
            DescribeQuorumRequest::KEY => call.reply(quorum),
            ListPartitionReassignmentsRequest::KEY => {
                call.reply(|_: ListPartitionReassignmentsRequest| Default::default())
            }
            DescribeLogDirsRequest::KEY => call.reply(log_dirs),
            MetadataRequest::KEY => call.reply(|_: MetadataRequest| self.metadata()),
            DescribeConfigsRequest::KEY => call.reply(|request| self.describe(request)),
            IncrementalAlterConfigsRequest::KEY => call.reply(|request| self.alter(request)),
            other => bail!("it does not offer the API {other}"),
        }
    }

    fn metadata(&self) -> MetadataResponse {
        use metadata_response::*;
        self.looks.fetch_add(1, Relaxed);
        let all = Vec::from(NODES.map(BrokerId));
        let partition = MetadataResponsePartition::default().with_replica_nodes(all.clone()).with_isr_nodes(all);
        let topic = |number| {
            MetadataResponseTopic::default()
                .with_name(Some(StrBytes::from(format!("topic-{number}")).into()))
                .with_partitions((0..PARTITIONS).map(|index| partition.clone().with_partition_index(index)).collect())
        };
        MetadataResponse::default()
            .with_brokers(NODES.map(|id| MetadataResponseBroker::default().with_node_id(BrokerId(id))).into())
            .with_topics((0..TOPICS).map(topic).collect())
    }

    fn describe(&self, request: DescribeConfigsRequest) -> DescribeConfigsResponse {
        use describe_configs_response::*;
        let settings = self.settings.borrow();
        let result = |resource: describe_configs_request::DescribeConfigsResource| {
            let is_topic = resource.resource_type == TOPIC_RESOURCE;
            let name = if is_topic { CLUSTER } else { resource.resource_name.as_str() };
            let own = settings.keys().filter(|(owner, _)| owner == name).map(|(_, key)| key.clone().into());
            let keys: Vec<StrBytes> = resource.configuration_keys.clone().unwrap_or_else(|| own.collect());
            let entry = |key: StrBytes| {
                let synonym = |(owner, source): (&str, i8)| {
                    let value = settings.get(&(owner.to_owned(), key.to_string()))?.clone();
                    let synonym = DescribeConfigsSynonym::default().with_name(key.clone());
                    Some(synonym.with_source(source).with_value(Some(value)))
                };
                let sources = [(name, FROM_NODE_OVERRIDE), (CLUSTER, FROM_CLUSTER_DEFAULT)];
                let synonyms: Vec<_> = sources.into_iter().filter_map(synonym).collect();
                let value = synonyms.first().and_then(|first| first.value.clone()).or(is_topic.then(|| "1".into()));
                DescribeConfigsResourceResult::default().with_name(key).with_value(value).with_synonyms(synonyms)
            };
            let configs = keys.into_iter().map(entry).collect();
            DescribeConfigsResult::default().with_resource_name(resource.resource_name).with_configs(configs)
        };
        DescribeConfigsResponse::default().with_results(request.resources.into_iter().map(result).collect())
    }

    fn alter(&self, request: IncrementalAlterConfigsRequest) -> IncrementalAlterConfigsResponse {
        for resource in request.resources.iter().filter(|_| !request.validate_only) {
            self.changes.fetch_add(1, Relaxed);
            for config in &resource.configs {
                let key = (resource.resource_name.to_string(), config.name.to_string());
                self.settings.send_modify(|settings| match &config.value {
                    Some(value) => drop(settings.insert(key, value.clone())),
                    None => drop(settings.remove(&key)),
                });
            }
        }
        IncrementalAlterConfigsResponse::default().with_responses(vec![Default::default(); request.resources.len()])
    }
}

struct Call {
    header: RequestHeader,
    body: Bytes,
}

impl Call {
    fn reply<R: Request>(mut self, answer: impl FnOnce(R) -> R::Response) -> Result<Vec<u8>> {
        let (version, mut frame) = (self.header.request_api_version, Vec::new());
        let header = ResponseHeader::default().with_correlation_id(self.header.correlation_id);
        header.encode(&mut frame, R::Response::header_version(version))?;
        answer(R::decode(&mut self.body, version)?).encode(&mut frame, version)?;
        Ok(frame)
    }
}

fn versions(_: ApiVersionsRequest) -> ApiVersionsResponse {
    use api_versions_response::*;
    let offer = |api: ApiKey| ApiVersion::default().with_api_key(api as i16).with_max_version(api.valid_versions().max);
    let name = StrBytes::from("metadata.version");
    let supported = SupportedFeatureKey::default().with_name(name.clone()).with_max_version(METADATA_LEVEL);
    let in_force = FinalizedFeatureKey::default().with_name(name).with_max_version_level(METADATA_LEVEL);
    ApiVersionsResponse::default()
        .with_api_keys(ApiKey::iter().map(offer).collect())
        .with_supported_features(vec![supported])
        .with_finalized_features(vec![in_force])
}

fn cluster(request: DescribeClusterRequest) -> DescribeClusterResponse {
    let broker = |id| describe_cluster_response::DescribeClusterBroker::default().with_broker_id(BrokerId(id));
    DescribeClusterResponse::default()
        .with_endpoint_type(request.endpoint_type)
        .with_cluster_id("ZmFrZWZha2VmYWtlZmFrZQ".into())
        .with_controller_id(BrokerId(NODES[0]))
        .with_brokers(NODES.map(broker).into())
}

fn quorum(_: DescribeQuorumRequest) -> DescribeQuorumResponse {
    use describe_quorum_response::*;
    let now = jiff::Timestamp::now().as_millisecond();
    let voter = |id| ReplicaState::default().with_replica_id(BrokerId(id)).with_last_caught_up_timestamp(now);
    let log = PartitionData::default().with_leader_id(BrokerId(NODES[0])).with_current_voters(NODES.map(voter).into());
    DescribeQuorumResponse::default().with_topics(vec![TopicData::default().with_partitions(vec![log])])
}

fn log_dirs(_: DescribeLogDirsRequest) -> DescribeLogDirsResponse {
    let directory = describe_log_dirs_response::DescribeLogDirsResult::default();
    DescribeLogDirsResponse::default()
        .with_results(vec![directory.with_total_bytes(1 << 30).with_usable_bytes(1 << 29)])
}
