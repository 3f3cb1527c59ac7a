//! The Kafka client against a scripted node on loopback.

#![allow(clippy::unwrap_used)]

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use kafka_protocol::messages::{
    api_versions_response::ApiVersion,
    describe_configs_response::{DescribeConfigsResourceResult, DescribeConfigsResult, DescribeConfigsSynonym},
    metadata_response::{MetadataResponsePartition, MetadataResponseTopic},
    *,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, StrBytes, decode_request_header_from_buffer};
use quorate_clients::kafka::{AlterMode, ConfigEntry, ConfigTarget, Connection, Error, Partition, Tls};
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::{net::TcpListener, sync::mpsc};

const DEADLINE: Duration = Duration::from_secs(2);

enum Reply {
    /// A body, which gets its length and the request's correlation id.
    Body(Vec<u8>),
    RawThenClose(Vec<u8>),
    RawThenSilence(Vec<u8>),
}

fn reply<M: Encodable + HeaderVersion>(message: M, version: i16) -> Reply {
    let tagged_fields_of_header = M::header_version(version) as usize;
    let mut body = vec![0; tagged_fields_of_header];
    message.encode(&mut body, version).unwrap();
    Reply::Body(body)
}

fn text(value: &'static str) -> StrBytes {
    StrBytes::from_static_str(value)
}

/// Connects to a node that gives these replies in turn. Also returns the requests that it gets.
async fn node(replies: Vec<Reply>) -> (Connection, mpsc::UnboundedReceiver<Bytes>) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (pem, key) = (identity.cert.pem(), identity.signing_key);
    let tls = Tls::from_pem(pem.as_bytes(), pem.as_bytes(), key.serialize_pem().as_bytes()).unwrap();
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key)
        .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();

    let offered = [(3, 12), (32, 99), (43, 2), (44, 1), (55, 2)];
    let offered = offered.map(|(key, max)| ApiVersion::default().with_api_key(key).with_max_version(max));
    let greeting = reply(ApiVersionsResponse::default().with_api_keys(offered.into()), 3);
    let (seen, mut requests) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let (socket, _) = listener.accept().await.unwrap();
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
        let mut stream = acceptor.accept(socket).await.unwrap();
        for reply in [greeting].into_iter().chain(replies) {
            let mut request = vec![0; stream.read_u32().await.unwrap() as usize];
            stream.read_exact(&mut request).await.unwrap();
            let bytes = match &reply {
                Reply::Body(body) => [&(body.len() as u32 + 4).to_be_bytes(), &request[4..8], body].concat(),
                Reply::RawThenClose(raw) | Reply::RawThenSilence(raw) => raw.clone(),
            };
            seen.send(Bytes::from(request)).ok();
            stream.write_all(&bytes).await.unwrap();
            stream.flush().await.unwrap();
            if let Reply::RawThenClose(_) = reply {
                return stream.shutdown().await.unwrap();
            }
        }
        std::future::pending().await
    });
    let connection = Connection::open("127.0.0.1", port, &tls, DEADLINE).await.unwrap();
    requests.recv().await;
    (connection, requests)
}

fn decode<M: Decodable>(mut request: Bytes) -> M {
    let header = decode_request_header_from_buffer(&mut request).unwrap();
    M::decode(&mut request, header.request_api_version).unwrap()
}

fn metadata(topics: &[&'static str]) -> Reply {
    let partition = MetadataResponsePartition::default()
        .with_leader_id((-1).into())
        .with_replica_nodes(vec![2.into(), 1.into()])
        .with_isr_nodes(vec![2.into(), 1.into()])
        .with_offline_replicas(vec![2.into()]);
    let topics = topics.iter().map(|name| {
        MetadataResponseTopic::default().with_name(Some(text(name).into())).with_partitions(vec![partition.clone()])
    });
    reply(MetadataResponse::default().with_topics(topics.collect()), 12)
}

fn minimums(topics: &[(&'static str, i16)]) -> Reply {
    let minimum =
        DescribeConfigsResourceResult::default().with_name(text("min.insync.replicas")).with_value(Some(text("2")));
    let results = topics.iter().map(|(name, code)| {
        DescribeConfigsResult::default()
            .with_resource_name(text(name))
            .with_error_code(*code)
            .with_error_message(None)
            .with_configs(vec![minimum.clone()])
    });
    reply(DescribeConfigsResponse::default().with_results(results.collect()), 4)
}

#[tokio::test]
async fn a_broken_answer_is_an_error_that_breaks_the_connection() {
    let four_billion_brokers = vec![0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x0f];
    for (reply, expected) in [
        (Reply::RawThenClose(vec![]), Error::Closed),
        (Reply::RawThenClose(vec![0, 0, 1, 0, 7]), Error::Closed),
        (Reply::RawThenSilence(vec![0x7f, 0xff, 0xff, 0xff]), Error::Oversized),
        (Reply::RawThenSilence(vec![0xff; 4]), Error::Oversized),
        (Reply::RawThenSilence(vec![0, 0, 0, 0]), Error::Malformed),
        (Reply::RawThenSilence(vec![0, 0, 0, 5, 9, 9, 9, 9, 0]), Error::Malformed),
        (Reply::Body(four_billion_brokers), Error::Malformed),
    ] {
        let error = node(vec![reply]).await.0.describe_placement().await.unwrap_err();
        assert_eq!(error, expected);
        assert!(error.breaks_connection());
    }
}

#[tokio::test]
async fn an_answer_cut_at_any_byte_is_malformed() {
    let Reply::Body(whole) = metadata(&["orders"]) else { unreachable!() };
    let cuts = (1..whole.len()).map(|length| Reply::Body(whole[..length].to_vec()));
    let (mut connection, _) = node(cuts.collect()).await;
    for _ in 1..whole.len() {
        assert_eq!(connection.describe_placement().await, Err(Error::Malformed));
    }
}

#[tokio::test]
async fn silence_ends_at_the_deadline_and_a_late_answer_is_never_read() {
    let (mut connection, _) = node(vec![Reply::RawThenSilence(vec![0, 0, 1, 0])]).await;
    assert_eq!(connection.describe_quorum().await, Err(Error::TimedOut));
    assert_eq!(connection.describe_quorum().await, Err(Error::Closed));
}

#[tokio::test]
async fn an_absurd_length_at_any_byte_spares_the_process_and_the_next_answer() {
    use describe_quorum_response::{PartitionData, ReplicaState, TopicData};
    let log = PartitionData::default().with_current_voters(vec![ReplicaState::default(); 2]);
    let answer = DescribeQuorumResponse::default().with_topics(vec![TopicData::default().with_partitions(vec![log])]);
    let Reply::Body(whole) = reply(answer, 2) else { unreachable!() };
    let corrupt = |at: usize| Reply::Body([&whole[..at], &[0xff, 0xff, 0xff, 0xff, 0x0f], &whole[at + 1..]].concat());
    let replies = (1..whole.len()).map(corrupt).chain([Reply::Body(whole.clone())]);
    let (mut connection, _) = node(replies.collect()).await;
    for at in 1..whole.len() {
        let outcome = connection.describe_quorum().await;
        assert!(!matches!(outcome, Err(Error::Closed | Error::TimedOut)), "at {at}");
    }
    assert_eq!(connection.describe_quorum().await.unwrap().voters.len(), 2);
}

#[tokio::test]
async fn a_port_that_never_shakes_hands_times_out() {
    let identity = rcgen::generate_simple_self_signed([]).unwrap();
    let (pem, key) = (identity.cert.pem(), identity.signing_key.serialize_pem());
    assert!(Tls::from_pem(b"", pem.as_bytes(), key.as_bytes()).is_err());
    let tls = Tls::from_pem(pem.as_bytes(), pem.as_bytes(), key.as_bytes()).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let opening = async move { Connection::open("127.0.0.1", port, &tls, DEADLINE / 10).await };
    assert_eq!(tokio::spawn(opening).await.unwrap().unwrap_err(), Error::TimedOut);
}

#[tokio::test]
async fn a_request_that_the_node_lacks_is_not_sent() {
    let error = node(vec![]).await.0.describe_controller().await.unwrap_err();
    assert_eq!(error.to_string(), "the node does not take DescribeCluster requests");
}

#[tokio::test]
async fn a_follower_hides_its_refusal_in_the_partition() {
    use describe_quorum_response::{PartitionData, TopicData};
    let log = TopicData::default().with_partitions(vec![PartitionData::default().with_error_code(6)]);
    let answer = reply(DescribeQuorumResponse::default().with_topics(vec![log]), 2);
    let error = node(vec![answer]).await.0.describe_quorum().await.unwrap_err();
    assert_eq!(error, Error::Refused { code: 6, message: "NotLeaderOrFollower".into() });
    assert!(!error.breaks_connection() && !error.is_invalid_config());
}

#[tokio::test]
async fn placement_drops_a_deleted_topic_and_no_other() {
    let (mut connection, mut requests) = node(vec![
        metadata(&["gone", "orders"]),
        minimums(&[("gone", 3), ("orders", 0)]),
        metadata(&["unanswered", "orders"]),
        minimums(&[("orders", 0)]),
        metadata(&["forbidden"]),
        minimums(&[("forbidden", 29)]),
    ])
    .await;
    let topics = connection.describe_placement().await.unwrap().topics;
    assert_eq!((topics.len(), &*topics[0].name, topics[0].min_in_sync), (1, "orders", 2));
    let partition = Partition { index: 0, leader: None, replicas: vec![2, 1], in_sync: vec![1], offline: vec![2] };
    assert_eq!(topics[0].partitions, [partition]);
    let request: MetadataRequest = decode(requests.recv().await.unwrap());
    assert!(request.topics.is_none() && !request.allow_auto_topic_creation);

    assert!(matches!(connection.describe_placement().await, Err(Error::Incomplete(_))));
    assert!(matches!(connection.describe_placement().await, Err(Error::Refused { code: 29, .. })));
}

#[tokio::test]
async fn only_synonyms_of_the_same_name_fill_an_entry() {
    let synonyms = [("log.retention.ms", 2, "07"), ("log.retention.ms", 3, "8"), ("log.retention.hours", 4, "9")];
    let synonyms = synonyms.map(|(name, source, value)| {
        DescribeConfigsSynonym::default().with_name(text(name)).with_source(source).with_value(Some(text(value)))
    });
    let key = DescribeConfigsResourceResult::default()
        .with_name(text("log.retention.ms"))
        .with_value(Some(text("7")))
        .with_synonyms(synonyms.into());
    let result = DescribeConfigsResult::default().with_configs(vec![key]);
    let answer = || reply(DescribeConfigsResponse::default().with_results(vec![result.clone()]), 4);
    let (mut connection, _) = node(vec![answer(), answer()]).await;

    let entries = connection.describe_node_config(1, &["log.retention.ms".into()]).await;
    let expected = ConfigEntry {
        effective: Some("7".into()),
        node_override: Some("07".into()),
        cluster_default: Some("8".into()),
        file: None,
    };
    assert_eq!(entries.unwrap()["log.retention.ms"], expected);
    assert_eq!(connection.describe_node_config(1, &[]).await, Ok(BTreeMap::new()));
}

#[tokio::test]
async fn a_nodes_dynamic_config_has_its_own_keys_even_if_their_values_are_hidden() {
    let keys = [("num.io.threads", 2, Some("9")), ("ssl.key.password", 2, None), ("log.retention.ms", 3, Some("8"))];
    let keys = keys.map(|(name, source, value)| {
        let synonym = DescribeConfigsSynonym::default().with_name(text(name)).with_source(source);
        let synonyms = vec![synonym.with_value(value.map(text))];
        DescribeConfigsResourceResult::default().with_name(text(name)).with_synonyms(synonyms)
    });
    let result = DescribeConfigsResult::default().with_configs(keys.into());
    let (mut connection, _) = node(vec![reply(DescribeConfigsResponse::default().with_results(vec![result]), 4)]).await;
    let expected = BTreeMap::from([("num.io.threads".into(), Some("9".into())), ("ssl.key.password".into(), None)]);
    assert_eq!(connection.describe_dynamic_config(Some(1)).await, Ok(expected));
}

#[tokio::test]
async fn the_root_logger_is_altered_first() {
    let refusal = incremental_alter_configs_response::AlterConfigsResourceResponse::default()
        .with_error_code(40)
        .with_error_message(Some(text("no such logger")));
    let answer = reply(IncrementalAlterConfigsResponse::default().with_responses(vec![refusal]), 1);
    let (mut connection, mut requests) = node(vec![answer]).await;
    let changes = BTreeMap::from([("kafka".into(), None), ("root".into(), Some("WARN".into()))]);
    let altered = connection.alter_config(ConfigTarget::Loggers(1), &changes, AlterMode::Apply);
    let error = altered.await.unwrap_err();
    assert!(error.is_invalid_config());
    assert_eq!(error.to_string(), "no such logger");

    let request: IncrementalAlterConfigsRequest = decode(requests.recv().await.unwrap());
    let sent = request.resources[0].configs.iter().map(|c| (c.name.as_str(), c.config_operation));
    assert_eq!(sent.collect::<Vec<_>>(), [("root", 0), ("kafka", 1)]);
}

#[tokio::test]
async fn an_election_that_is_not_needed_is_fine() {
    use elect_leaders_response::{PartitionResult, ReplicaElectionResult};
    let answer = |code| {
        let results = vec![PartitionResult::default().with_error_code(code)];
        let topics = vec![ReplicaElectionResult::default().with_partition_result(results)];
        reply(ElectLeadersResponse::default().with_replica_election_results(topics), 2)
    };
    let (mut connection, _) = node(vec![answer(84), answer(80)]).await;
    let partitions = [("orders".to_owned(), 0)];
    assert_eq!(connection.elect_preferred_leaders(&partitions).await, Ok(()));
    let unavailable = connection.elect_preferred_leaders(&partitions).await;
    assert!(matches!(unavailable, Err(Error::Refused { code: 80, .. })));
}
