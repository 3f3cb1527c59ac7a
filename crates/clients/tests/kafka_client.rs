//! Connection pooling and request routing, against a mock cluster on loopback.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes, decode_request_header_from_buffer};
use quorate_clients::kafka::{
    Address, Client, Credentials, Error, LogPosition, Partition, Pool, ResponseError, Target,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

const HOST: &str = "127.0.0.1";
/// Longer than any test.
const LONG: Duration = Duration::from_secs(60);
const VERSIONS: [(ApiKey, i16); 8] = [
    (ApiKey::DescribeCluster, 2),
    (ApiKey::ListOffsets, 8),
    (ApiKey::FindCoordinator, 4),
    (ApiKey::ConsumerGroupDescribe, 0),
    (ApiKey::DescribeGroups, 6),
    (ApiKey::OffsetFetch, 8),
    (ApiKey::ListGroups, 4),
    (ApiKey::DeleteGroups, 2),
];

/// What happens to a request, instead of a normal answer.
enum Fault {
    Close,
    Silence,
    Garbage,
    Refusal,
}

/// Brokers 0 and 1 run. Broker 2 is registered and fenced, and closes every connection.
///
/// A group's coordinator is the digit that ends its id. Each offset is 100 times the broker's id, plus the partition.
struct Cluster {
    ports: Vec<u16>,
    credentials: Credentials,
    state: Mutex<State>,
    went_silent: Notify,
}

#[derive(Default)]
struct State {
    connections: usize,
    requests: Vec<(i32, ApiKey)>,
    /// For the next requests, last first.
    faults: Vec<Fault>,
    /// FindCoordinator names the wrong broker for this group, once.
    misdirected: Option<&'static str>,
}

impl Cluster {
    async fn start() -> Arc<Self> {
        let identity = rcgen::generate_simple_self_signed([HOST.to_owned()]).unwrap();
        let (certificate, key) = (identity.cert.pem(), identity.signing_key.serialize_pem());
        let config = quorate_clients::tls::server(format!("{key}{certificate}").as_bytes()).unwrap();
        let acceptor = TlsAcceptor::from(Arc::new(config));
        let mut listeners = Vec::new();
        for _ in 0..3 {
            listeners.push(TcpListener::bind((HOST, 0)).await.unwrap());
        }
        let cluster = Arc::new(Self {
            ports: listeners.iter().map(|listener| listener.local_addr().unwrap().port()).collect(),
            credentials: Credentials { ca: certificate.clone(), certificate, key },
            state: Mutex::default(),
            went_silent: Notify::new(),
        });
        for (listener, broker) in listeners.into_iter().zip(0..) {
            let (cluster, acceptor) = (cluster.clone(), acceptor.clone());
            tokio::spawn(async move {
                while let Ok((socket, _)) = listener.accept().await {
                    cluster.state().connections += 1;
                    if broker != 2 {
                        tokio::spawn(cluster.clone().serve(broker, acceptor.clone(), socket));
                    }
                }
            });
        }
        cluster
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The brokers that got this kind of request, once for each request.
    fn asked(&self, api: ApiKey) -> Vec<i32> {
        let mut brokers: Vec<_> = self.state().requests.iter().filter(|it| it.1 == api).map(|it| it.0).collect();
        brokers.sort();
        brokers
    }

    fn target(&self) -> Target<'_> {
        Target { host: HOST, port: self.ports[0], process: "first", credentials: &self.credentials }
    }

    fn client(&self, bootstrap: &[usize]) -> Client {
        let servers = bootstrap.iter().map(|broker| Address { host: HOST.into(), port: self.ports[*broker] });
        let credentials = self.credentials.clone();
        Client::new(Pool::new(LONG, LONG), servers.collect(), move || Ok(credentials.clone()))
    }

    async fn serve(self: Arc<Self>, broker: i32, acceptor: TlsAcceptor, socket: TcpStream) -> std::io::Result<()> {
        socket.set_nodelay(true)?;
        let mut stream = acceptor.accept(socket).await?;
        loop {
            let mut request = vec![0; stream.read_u32().await? as usize];
            stream.read_exact(&mut request).await?;
            let mut request = Bytes::from(request);
            let header = decode_request_header_from_buffer(&mut request).unwrap();
            let (api, version) = (ApiKey::try_from(header.request_api_key).unwrap(), header.request_api_version);
            self.state().requests.push((broker, api));
            let fault = if api == ApiKey::ApiVersions { None } else { self.state().faults.pop() };
            let body = match fault {
                None => self.answer(broker, api, version, request),
                Some(Fault::Close) => return Ok(()),
                Some(Fault::Garbage) => vec![0],
                Some(Fault::Refusal) => encode(DescribeClusterResponse::default().with_error_code(31), version),
                Some(Fault::Silence) => {
                    self.went_silent.notify_one();
                    continue;
                }
            };
            let length = body.len() as u32 + 4;
            stream
                .write_all(&[&length.to_be_bytes()[..], &header.correlation_id.to_be_bytes(), &body].concat())
                .await?;
            stream.flush().await?;
        }
    }

    fn answer(&self, broker: i32, api: ApiKey, version: i16, mut request: Bytes) -> Vec<u8> {
        let not_coordinator = |group: &str| (coordinator(group) != broker).then_some(ResponseError::NotCoordinator);
        match api {
            ApiKey::ApiVersions => {
                let offered = VERSIONS.map(|(api, max)| {
                    api_versions_response::ApiVersion::default().with_api_key(api as i16).with_max_version(max)
                });
                encode(ApiVersionsResponse::default().with_api_keys(offered.into()), version)
            }
            ApiKey::DescribeCluster => {
                let brokers = self.ports.iter().zip(0..).map(|(port, id)| {
                    describe_cluster_response::DescribeClusterBroker::default()
                        .with_broker_id(BrokerId(id))
                        .with_host(HOST.into())
                        .with_port((*port).into())
                        .with_is_fenced(id == 2)
                });
                encode(DescribeClusterResponse::default().with_brokers(brokers.collect()), version)
            }
            ApiKey::ListOffsets => list_offsets(broker, Decodable::decode(&mut request, version).unwrap(), version),
            ApiKey::FindCoordinator => {
                let misdirected = self.state().misdirected.take();
                let groups = FindCoordinatorRequest::decode(&mut request, version).unwrap().coordinator_keys;
                let found = groups.into_iter().rev().map(|group| {
                    let id = coordinator(&group) ^ i32::from(misdirected == Some(group.as_str()));
                    let error = group.starts_with("denied").then_some(ResponseError::GroupAuthorizationFailed);
                    find_coordinator_response::Coordinator::default()
                        .with_host(HOST.into())
                        .with_port(self.ports[id as usize].into())
                        .with_error_code(code(error))
                        .with_key(group)
                });
                encode(FindCoordinatorResponse::default().with_coordinators(found.collect()), version)
            }
            ApiKey::ConsumerGroupDescribe => {
                let groups = ConsumerGroupDescribeRequest::decode(&mut request, version).unwrap().group_ids;
                let found = groups.into_iter().map(|group| {
                    let unknown = (!group.starts_with("new")).then_some(ResponseError::GroupIdNotFound);
                    consumer_group_describe_response::DescribedGroup::default()
                        .with_error_code(code(not_coordinator(&group).or(unknown)))
                        .with_group_state("Stable".into())
                        .with_group_id(group)
                });
                encode(ConsumerGroupDescribeResponse::default().with_groups(found.collect()), version)
            }
            ApiKey::DescribeGroups => {
                let groups = DescribeGroupsRequest::decode(&mut request, version).unwrap().groups;
                let found = groups.into_iter().map(|group| {
                    let unknown = (!group.starts_with("classic")).then_some(ResponseError::GroupIdNotFound);
                    describe_groups_response::DescribedGroup::default()
                        .with_error_code(code(unknown))
                        .with_group_state("Empty".into())
                        .with_group_id(group)
                });
                encode(DescribeGroupsResponse::default().with_groups(found.collect()), version)
            }
            ApiKey::OffsetFetch => {
                use offset_fetch_response::*;
                let partition = OffsetFetchResponsePartitions::default().with_committed_offset((broker * 100).into());
                let topic = OffsetFetchResponseTopics::default()
                    .with_name(TopicName("orders".into()))
                    .with_partitions(vec![partition]);
                let groups = OffsetFetchRequest::decode(&mut request, version).unwrap().groups;
                let found = groups.into_iter().map(|group| {
                    OffsetFetchResponseGroup::default()
                        .with_error_code(code(not_coordinator(&group.group_id)))
                        .with_topics(vec![topic.clone()])
                        .with_group_id(group.group_id)
                });
                encode(OffsetFetchResponse::default().with_groups(found.collect()), version)
            }
            ApiKey::ListGroups => {
                let id = StrBytes::from_string(format!("group-{broker}"));
                let group = list_groups_response::ListedGroup::default().with_group_id(id.into());
                encode(ListGroupsResponse::default().with_groups(vec![group]), version)
            }
            ApiKey::DeleteGroups => {
                let group = DeleteGroupsRequest::decode(&mut request, version).unwrap().groups_names.remove(0);
                let result = delete_groups_response::DeletableGroupResult::default()
                    .with_error_code(code(not_coordinator(&group)));
                encode(DeleteGroupsResponse::default().with_results(vec![result]), version)
            }
            other => panic!("unexpected request {other:?}"),
        }
    }
}

/// Partition 7 has an error, partition 8 has no such offset, and partition 9 is left out of the answer.
fn list_offsets(broker: i32, request: ListOffsetsRequest, version: i16) -> Vec<u8> {
    use list_offsets_response::*;
    let partition = |index: i32| {
        ListOffsetsPartitionResponse::default()
            .with_partition_index(index)
            .with_error_code(code((index == 7).then_some(ResponseError::NotLeaderOrFollower)))
            .with_offset(if index == 8 { -1 } else { (broker * 100 + index).into() })
    };
    let topics = request.topics.into_iter().map(|topic| {
        let indexes = topic.partitions.iter().map(|asked| asked.partition_index).filter(|index| *index != 9);
        ListOffsetsTopicResponse::default().with_partitions(indexes.map(partition).collect()).with_name(topic.name)
    });
    encode(ListOffsetsResponse::default().with_topics(topics.collect()), version)
}

fn coordinator(group: &str) -> i32 {
    group[group.len() - 1..].parse().unwrap()
}

fn code(error: Option<ResponseError>) -> i16 {
    error.map_or(0, |error| error.code())
}

fn encode<M: Encodable + HeaderVersion>(message: M, version: i16) -> Vec<u8> {
    let tagged_fields_of_header = M::header_version(version) as usize;
    let mut body = vec![0; tagged_fields_of_header];
    message.encode(&mut body, version).unwrap();
    body
}

fn ids(groups: &[&str]) -> BTreeSet<String> {
    groups.iter().map(ToString::to_string).collect()
}

async fn ask(pool: &Pool, target: Target<'_>) -> Result<(), Error> {
    pool.call(target, |connection| connection.describe_brokers().boxed()).await.map(drop)
}

#[tokio::test]
async fn a_connection_is_reused_even_after_a_refusal() {
    let (cluster, pool) = (Cluster::start().await, Pool::new(LONG, LONG));
    ask(&pool, cluster.target()).await.unwrap();
    cluster.state().faults.push(Fault::Refusal);
    assert!(ask(&pool, cluster.target()).await.unwrap_err().refusal().is_some());
    ask(&pool, cluster.target()).await.unwrap();
    assert_eq!(cluster.state().connections, 1);
}

#[tokio::test]
async fn a_new_process_or_new_credentials_get_a_new_connection() {
    let (cluster, pool) = (Cluster::start().await, Pool::new(LONG, LONG));
    ask(&pool, cluster.target()).await.unwrap();
    ask(&pool, Target { process: "second", ..cluster.target() }).await.unwrap();
    assert_eq!(cluster.state().connections, 2);

    let another_ca = Credentials { ca: Cluster::start().await.credentials.ca.clone(), ..cluster.credentials.clone() };
    let outcome = ask(&pool, Target { credentials: &another_ca, ..cluster.target() }).await;
    assert!(matches!(outcome, Err(Error::Tls(_))), "{outcome:?}");
}

#[tokio::test]
async fn an_idle_connection_expires() {
    let (cluster, pool) = (Cluster::start().await, Pool::new(LONG, Duration::ZERO));
    ask(&pool, cluster.target()).await.unwrap();
    ask(&pool, cluster.target()).await.unwrap();
    assert_eq!(cluster.state().connections, 2);
}

#[tokio::test]
async fn a_broken_or_cancelled_connection_is_never_reused() {
    let (cluster, pool) = (Cluster::start().await, Pool::new(LONG, LONG));
    cluster.state().faults = vec![Fault::Silence, Fault::Garbage];
    assert_eq!(ask(&pool, cluster.target()).await, Err(Error::Malformed));
    tokio::select! {
        outcome = ask(&pool, cluster.target()) => panic!("a silent broker gave {outcome:?}"),
        () = cluster.went_silent.notified() => {}
    }
    ask(&pool, cluster.target()).await.unwrap();
    assert_eq!(cluster.state().connections, 3);
}

#[tokio::test]
async fn only_a_reused_connection_that_closes_gets_a_second_attempt() {
    let (cluster, pool) = (Cluster::start().await, Pool::new(LONG, LONG));
    cluster.state().faults.push(Fault::Close);
    assert_eq!(ask(&pool, cluster.target()).await, Err(Error::Closed));
    ask(&pool, cluster.target()).await.unwrap();

    cluster.state().faults.push(Fault::Close);
    ask(&pool, cluster.target()).await.unwrap();
    cluster.state().faults = vec![Fault::Close, Fault::Close];
    assert_eq!(ask(&pool, cluster.target()).await, Err(Error::Closed));
    assert_eq!(cluster.state().connections, 4);
}

#[tokio::test]
async fn a_dead_bootstrap_server_is_skipped_and_only_a_released_connection_is_kept() {
    let cluster = Cluster::start().await;
    let client = cluster.client(&[2, 1]);
    client.any_broker().await.unwrap().release();
    assert_eq!(cluster.state().connections, 2);
    drop(client.any_broker().await.unwrap());
    assert_eq!(cluster.state().connections, 2);
    client.any_broker().await.unwrap().release();
    assert_eq!(cluster.state().connections, 4);

    client.connect(&Address { host: HOST.into(), port: cluster.ports[1] }).await.unwrap();
    assert_eq!(cluster.state().connections, 5);
}

#[tokio::test]
async fn each_leader_is_asked_once_and_each_partition_has_its_own_result() {
    let cluster = Cluster::start().await;
    let leaders = [(0, Some(0)), (1, Some(1)), (2, Some(2)), (3, None), (7, Some(1)), (8, Some(1)), (9, Some(1))];
    let partitions =
        leaders.map(|(index, leader)| Partition { index, leader, replicas: vec![], in_sync: vec![], offline: vec![] });
    let asked: Vec<_> = partitions.iter().map(|partition| ("orders", partition)).collect();
    let offsets = cluster.client(&[0]).list_offsets(&asked, LogPosition::End).await.unwrap();

    let of = |index| offsets[&("orders".to_owned(), index)].clone();
    assert_eq!([of(0), of(1), of(8)], [Ok(Some(0)), Ok(Some(101)), Ok(None)]);
    assert_eq!(of(2), Err(Error::Closed));
    assert_eq!(of(3).unwrap_err().to_string(), "orders-3 has no leader");
    assert_eq!(of(7).unwrap_err().refusal(), Some(ResponseError::NotLeaderOrFollower));
    assert!(matches!(of(9), Err(Error::Incomplete(_))));
    assert_eq!(cluster.asked(ApiKey::ListOffsets), [0, 1]);
}

#[tokio::test]
async fn each_coordinator_is_asked_once_and_each_group_has_its_own_result() {
    let cluster = Cluster::start().await;
    let groups = ids(&["new-0", "classic-0", "absent-0", "denied-0", "new-1", "new-2"]);
    let described = cluster.client(&[0]).describe_groups(groups).await;

    let state = |id: &str| described[id].clone().map(|group| group.map(|group| group.state));
    assert_eq!([state("new-0"), state("new-1")], [Ok(Some("Stable".into())), Ok(Some("Stable".into()))]);
    assert_eq!([state("classic-0"), state("absent-0")], [Ok(Some("Empty".into())), Ok(None)]);
    assert_eq!(state("denied-0").unwrap_err().refusal(), Some(ResponseError::GroupAuthorizationFailed));
    assert_eq!(state("new-2"), Err(Error::Closed));
    assert_eq!(cluster.asked(ApiKey::FindCoordinator), [0]);
    assert_eq!(cluster.asked(ApiKey::ConsumerGroupDescribe), [0, 1]);
    assert_eq!(cluster.asked(ApiKey::DescribeGroups), [0]);
}

#[tokio::test]
async fn a_read_follows_a_coordinator_that_has_moved() {
    let cluster = Cluster::start().await;
    cluster.state().misdirected = Some("moved-1");
    let offsets = cluster.client(&[0]).committed_offsets(ids(&["a-0", "b-0", "moved-1"])).await;
    let offsets: Vec<_> = offsets.into_values().flat_map(|offsets| offsets.unwrap().into_values()).collect();
    assert_eq!(offsets, [0, 0, 100]);
    assert_eq!(cluster.asked(ApiKey::OffsetFetch), [0, 1]);
    assert_eq!(cluster.state().connections, 2);
}

#[tokio::test]
async fn a_write_goes_to_the_coordinator_and_is_not_retried() {
    let cluster = Cluster::start().await;
    let client = cluster.client(&[0]);
    assert_eq!(client.delete_group("old-1").await, Ok(()));
    cluster.state().misdirected = Some("old-1");
    assert_eq!(client.delete_group("old-1").await.unwrap_err().refusal(), Some(ResponseError::NotCoordinator));
    assert_eq!(cluster.asked(ApiKey::DeleteGroups), [0, 1]);
}

#[tokio::test]
async fn groups_are_listed_from_every_unfenced_broker() {
    let cluster = Cluster::start().await;
    let client = cluster.client(&[0]);
    client.any_broker().await.unwrap().release();
    cluster.state().faults.push(Fault::Close);
    assert_eq!(Vec::from_iter(client.list_groups().await.unwrap().into_keys()), ["group-0", "group-1"]);
}
