//! Every failure is JSON with a code, and a message that says what went wrong and how to fix it.

use axum::response::{IntoResponse, Response};
use axum::{Json, http::StatusCode, http::header};
use quorate_clients::kafka::{self, ResponseError};
use serde::Serialize;
use utoipa::ToSchema;

const LONGEST_REJECTION: usize = 128 << 10;
const LONGEST_MESSAGE: usize = 1000;

pub type Result<T> = std::result::Result<T, ApiError>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
pub enum Code {
    Invalid,
    Unauthorized,
    ReadOnly,
    InternalTopic,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    AlreadyExists,
    GroupActive,
    TooLarge,
    NotJson,
    Busy,
    Internal,
    KafkaRefused,
    KafkaUnavailable,
    TimedOut,
}

impl Code {
    fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::ReadOnly | Self::InternalTopic | Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::AlreadyExists | Self::GroupActive => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::NotJson => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::Busy => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::KafkaRefused => StatusCode::BAD_GATEWAY,
            Self::KafkaUnavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::TimedOut => StatusCode::GATEWAY_TIMEOUT,
        }
    }

    pub fn with(self, message: impl AsRef<str>) -> ApiError {
        ApiError { code: self, message: message.as_ref().chars().take(LONGEST_MESSAGE).collect() }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ApiError {
    pub code: Code,
    pub message: String,
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.code == Code::Unauthorized).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.code.status(), challenge, Json(self)).into_response()
    }
}

impl From<kafka::Error> for ApiError {
    fn from(error: kafka::Error) -> Self {
        use ResponseError::*;
        let unavailable = "check that the cluster is Ready, and try again";
        let (code, cure) = match error.refusal() {
            None if error == kafka::Error::TimedOut => return timed_out(),
            None if matches!(error, kafka::Error::NoLeader(_)) => {
                return Code::KafkaUnavailable.with(format!("{error}; start its brokers"));
            }
            None => return Code::KafkaUnavailable.with(format!("cannot talk to Kafka: {error}; {unavailable}")),
            Some(RequestTimedOut) => return timed_out(),
            Some(UnknownTopicOrPartition | UnknownTopicId | GroupIdNotFound) => (Code::NotFound, "check the name"),
            Some(TopicAlreadyExists) => (Code::AlreadyExists, "choose another name, or change it with PATCH"),
            Some(NonEmptyGroup | UnknownMemberId | RebalanceInProgress | StaleMemberEpoch) => {
                (Code::GroupActive, "the group has members, so stop its consumers first")
            }
            Some(
                InvalidConfig
                | InvalidRequest
                | InvalidPartitions
                | InvalidReplicationFactor
                | InvalidTopicException
                | InvalidGroupId
                | PolicyViolation,
            ) => (Code::Invalid, "correct the request"),
            Some(
                TopicAuthorizationFailed
                | GroupAuthorizationFailed
                | ClusterAuthorizationFailed
                | TopicDeletionDisabled,
            ) => (Code::Forbidden, "the cluster's settings or ACLs must allow it"),
            Some(ThrottlingQuotaExceeded) => (Code::Busy, "try again later"),
            Some(refusal) if refusal.is_retriable() => (Code::KafkaUnavailable, unavailable),
            Some(_) => (Code::KafkaRefused, "the brokers' logs may say more"),
        };
        code.with(format!("Kafka refused: {}; {cure}", error.to_string().trim_end_matches('.')))
    }
}

pub fn timed_out() -> ApiError {
    Code::TimedOut.with("no answer in time; a change may still take effect, so look before you send it again")
}

/// axum refuses a bad path, query or body in plain text. This gives those refusals the same form as all others.
pub async fn as_json(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let status = response.status();
    let text = axum::body::to_bytes(response.into_body(), LONGEST_REJECTION).await.unwrap_or_default();
    let see = "see /api/v1/openapi.json";
    let error = match status {
        StatusCode::NOT_FOUND => Code::NotFound.with(format!("there is no such route; {see}")),
        StatusCode::METHOD_NOT_ALLOWED => Code::MethodNotAllowed.with(format!("the route takes other methods; {see}")),
        StatusCode::PAYLOAD_TOO_LARGE => Code::TooLarge.with(format!("send at most {} bytes", crate::LARGEST_BODY)),
        StatusCode::UNSUPPORTED_MEDIA_TYPE => Code::NotJson.with("send JSON, with `Content-Type: application/json`"),
        _ => Code::Invalid.with(format!("{}; {see}", String::from_utf8_lossy(&text))),
    };
    error.into_response()
}
