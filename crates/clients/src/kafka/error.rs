use std::io;

use kafka_protocol::{ResponseError, protocol::StrBytes};
use rustls::CertificateError;

const LONGEST_MESSAGE: usize = 600;

/// Why a call failed. The text is the same from one attempt to the next, so it can go in a status.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Kafka understood the request and said no.
    #[error("{message}")]
    Refused { code: i16, message: String },
    #[error("unusable TLS credentials: {0}")]
    Credentials(&'static str),
    #[error("the host name does not resolve")]
    Unresolved,
    #[error("connection failed: {0}")]
    Network(io::ErrorKind),
    #[error("TLS failed: {0}")]
    Tls(String),
    #[error("no answer in time")]
    TimedOut,
    #[error("the connection was closed")]
    Closed,
    #[error("the answer is too large")]
    Oversized,
    #[error("the answer is malformed")]
    Malformed,
    #[error("the answer lacks {0}")]
    Incomplete(&'static str),
    #[error("the node does not take {0} requests")]
    Unsupported(String),
    /// Holds the partition's name, such as `orders-3`.
    #[error("{0} has no leader")]
    NoLeader(String),
}

impl Error {
    /// Kafka rejected a setting. Brokers use either code for that.
    pub fn is_invalid_config(&self) -> bool {
        self.is(ResponseError::InvalidConfig) || self.is(ResponseError::InvalidRequest)
    }

    /// The connection must be dropped and opened again.
    pub fn breaks_connection(&self) -> bool {
        !matches!(self, Self::Refused { .. })
    }

    /// Why Kafka said no, if it did.
    pub fn refusal(&self) -> Option<ResponseError> {
        match self {
            Self::Refused { code, .. } => ResponseError::try_from_code(*code),
            _ => None,
        }
    }

    pub(super) fn is_retriable(&self) -> bool {
        self.refusal().is_some_and(|refusal| refusal.is_retriable())
    }

    fn is(&self, error: ResponseError) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == error.code())
    }

    fn from_tls(error: &rustls::Error) -> Self {
        use rustls::Error::InvalidCertificate;
        // These two would otherwise print the current time, or every name in the certificate.
        Self::Tls(match error {
            InvalidCertificate(
                CertificateError::ExpiredContext { .. } | CertificateError::NotValidYetContext { .. },
            ) => "the node's certificate has expired or is not valid yet".into(),
            InvalidCertificate(CertificateError::NotValidForNameContext { .. }) => {
                "the node's certificate is for another name".into()
            }
            other => other.to_string(),
        })
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match (error.get_ref().and_then(|e| e.downcast_ref()), error.kind()) {
            (Some(tls), _) => Self::from_tls(tls),
            (None, io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe) => Self::Closed,
            (None, io::ErrorKind::ConnectionReset) => Self::Closed,
            (None, kind) => Self::Network(kind),
        }
    }
}

/// Turns the error fields of an answer into a result.
pub(super) fn accepted(code: i16, message: Option<&StrBytes>) -> Result<(), Error> {
    let Some(error) = ResponseError::try_from_code(code) else {
        return Ok(());
    };
    let message = match message.filter(|text| !text.is_empty()) {
        Some(text) => text.chars().take(LONGEST_MESSAGE).collect(),
        None => error.to_string(),
    };
    Err(Error::Refused { code, message })
}
