use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::messages::{ApiKey, RequestHeader, ResponseHeader, api_versions_response::ApiVersion};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::client::TlsStream;

use super::{Error, Tls, answer::Answer, error::accepted, features::introduction, text};

/// Enough for the metadata of about a million partitions.
const LARGEST_ANSWER: u32 = 64 << 20;
/// Every supported Kafka takes this version, so it needs no negotiation of its own.
const API_VERSIONS_VERSION: i16 = 3;
/// The request header version that marks the flexible encoding.
const FLEXIBLE_HEADER: i16 = 2;

/// A mutually authenticated connection to one broker or controller.
#[derive(Debug)]
pub struct Connection {
    stream: TlsStream<TcpStream>,
    deadline: Duration,
    offered: Vec<ApiVersion>,
    correlation_id: i32,
    /// A call failed or was dropped half way, so the stream is at an unknown position.
    interrupted: bool,
}

impl Connection {
    /// Connects within `deadline`, which then also limits each request.
    pub async fn open(host: &str, port: u16, tls: &Tls, deadline: Duration) -> Result<Self, Error> {
        let opening = async {
            let mut connection = Self {
                stream: tls.connect(host, port).await?,
                deadline,
                offered: Vec::new(),
                correlation_id: 0,
                interrupted: false,
            };
            let answer = connection.exchange(&introduction(), API_VERSIONS_VERSION).await?;
            accepted(answer.error_code, None)?;
            connection.offered = answer.api_keys;
            Ok(connection)
        };
        within(deadline, opening).await
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupted
    }

    pub(super) fn deadline(&self) -> Duration {
        self.deadline
    }

    /// How long Kafka may work on a request, so that its own timeout reaches us before ours fires.
    pub(super) fn server_timeout_ms(&self) -> i32 {
        i32::try_from(self.deadline.as_millis() * 3 / 4).unwrap_or(i32::MAX)
    }

    pub(super) async fn call<R: Request>(&mut self, request: &R) -> Result<R::Response, Error> {
        let version = self.negotiate::<R>().ok_or_else(unsupported::<R>)?;
        within(self.deadline, self.exchange(request, version)).await
    }

    fn negotiate<R: Request>(&self) -> Option<i16> {
        let offered = self.offered.iter().find(|api| api.api_key == R::KEY)?;
        let version = offered.max_version.min(R::VERSIONS.max);
        let shared = version >= offered.min_version.max(R::VERSIONS.min);
        (shared && R::header_version(version) == FLEXIBLE_HEADER).then_some(version)
    }

    async fn exchange<R: Request>(&mut self, request: &R, version: i16) -> Result<R::Response, Error> {
        if self.interrupted {
            return Err(Error::Closed);
        }
        self.correlation_id = self.correlation_id.wrapping_add(1);
        let frame = encode(request, version, self.correlation_id).ok_or_else(unsupported::<R>)?;

        tracing::trace!(api = R::KEY, "asking Kafka");
        self.interrupted = true;
        self.stream.write_all(&frame).await?;
        self.stream.flush().await?;
        let mut answer = Answer::new(self.read_frame().await?);
        let header = ResponseHeader::decode(&mut answer, R::Response::header_version(version));
        if !header.is_ok_and(|header| header.correlation_id == self.correlation_id) {
            return Err(Error::Malformed);
        }
        self.interrupted = false;

        R::Response::decode(&mut answer, version).map_err(|error| {
            tracing::debug!(api = R::KEY, version, %error, "cannot decode Kafka's answer");
            Error::Malformed
        })
    }

    /// Memory follows the bytes that arrive, not the length that is announced.
    async fn read_frame(&mut self) -> Result<Bytes, Error> {
        let length = self.stream.read_u32().await?;
        if length > LARGEST_ANSWER {
            return Err(Error::Oversized);
        }
        let mut frame = Vec::new();
        let mut body = (&mut self.stream).take(length.into());
        body.read_to_end(&mut frame).await?;
        if body.limit() > 0 {
            return Err(Error::Closed);
        }
        Ok(frame.into())
    }
}

pub(super) async fn within<T>(deadline: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(deadline, work).await.map_err(|_| Error::TimedOut)?
}

fn encode<R: Request>(request: &R, version: i16, correlation_id: i32) -> Option<Vec<u8>> {
    let header = RequestHeader::default()
        .with_request_api_key(R::KEY)
        .with_request_api_version(version)
        .with_correlation_id(correlation_id)
        .with_client_id(Some(text("quorate")));
    let mut frame = vec![0; 4];
    header.encode(&mut frame, R::header_version(version)).ok()?;
    request.encode(&mut frame, version).ok()?;
    let length = i32::try_from(frame.len() - 4).ok()?;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    Some(frame)
}

fn unsupported<R: Request>() -> Error {
    Error::Unsupported(api_name(R::KEY).map_or_else(|| format!("API key {}", R::KEY), str::to_owned))
}

/// The name in Kafka's protocol guide, for the requests that this client sends.
fn api_name(key: i16) -> Option<&'static str> {
    Some(match ApiKey::try_from(key).ok()? {
        ApiKey::AddRaftVoter => "AddRaftVoter",
        ApiKey::AlterClientQuotas => "AlterClientQuotas",
        ApiKey::AlterPartitionReassignments => "AlterPartitionReassignments",
        ApiKey::AlterReplicaLogDirs => "AlterReplicaLogDirs",
        ApiKey::AlterUserScramCredentials => "AlterUserScramCredentials",
        ApiKey::ApiVersions => "ApiVersions",
        ApiKey::ConsumerGroupDescribe => "ConsumerGroupDescribe",
        ApiKey::CreateAcls => "CreateAcls",
        ApiKey::CreatePartitions => "CreatePartitions",
        ApiKey::CreateTopics => "CreateTopics",
        ApiKey::DeleteAcls => "DeleteAcls",
        ApiKey::DeleteGroups => "DeleteGroups",
        ApiKey::DeleteTopics => "DeleteTopics",
        ApiKey::DescribeAcls => "DescribeAcls",
        ApiKey::DescribeClientQuotas => "DescribeClientQuotas",
        ApiKey::DescribeCluster => "DescribeCluster",
        ApiKey::DescribeConfigs => "DescribeConfigs",
        ApiKey::DescribeGroups => "DescribeGroups",
        ApiKey::DescribeLogDirs => "DescribeLogDirs",
        ApiKey::DescribeQuorum => "DescribeQuorum",
        ApiKey::DescribeUserScramCredentials => "DescribeUserScramCredentials",
        ApiKey::ElectLeaders => "ElectLeaders",
        ApiKey::Fetch => "Fetch",
        ApiKey::FindCoordinator => "FindCoordinator",
        ApiKey::IncrementalAlterConfigs => "IncrementalAlterConfigs",
        ApiKey::ListGroups => "ListGroups",
        ApiKey::ListOffsets => "ListOffsets",
        ApiKey::ListPartitionReassignments => "ListPartitionReassignments",
        ApiKey::ListTransactions => "ListTransactions",
        ApiKey::Metadata => "Metadata",
        ApiKey::OffsetCommit => "OffsetCommit",
        ApiKey::OffsetFetch => "OffsetFetch",
        ApiKey::RemoveRaftVoter => "RemoveRaftVoter",
        ApiKey::UnregisterBroker => "UnregisterBroker",
        ApiKey::UpdateFeatures => "UpdateFeatures",
        _ => return None,
    })
}
