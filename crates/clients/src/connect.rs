//! Kafka Connect's REST API: its requests, and what their answers mean. [`crate::http`] sends them.

mod answers;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

pub use self::answers::{Connector, Error, Instance, Quoted, State, Validation, body_of, config_in, connectors_in};
use crate::http::{Method, Request, Trust};

pub type Config = BTreeMap<String, String>;

pub const NAME: &str = "name";
pub const CLASS: &str = "connector.class";
pub const TASKS: &str = "tasks.max";

/// For what a worker answers from memory.
const READ_DEADLINE: Duration = Duration::from_secs(5);
/// A worker gives its main loop 10 s.
const HEALTH_DEADLINE: Duration = Duration::from_secs(12);
/// For what runs a connector's own code, or waits for the leader.
pub const CALL_DEADLINE: Duration = Duration::from_secs(30);
const LARGEST_BODY: usize = 16 << 20;
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Has no `Debug`, as it holds credentials.
#[derive(Clone)]
pub struct Worker {
    /// Such as `https://host:8083`.
    pub url: String,
    pub trust: Arc<Trust>,
}

/// The state that a connector is asked to be in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetState {
    Running,
    Paused,
    Stopped,
}

/// Something to do to one connector. It displays as a verb that takes the connector as its object.
#[derive(Clone, PartialEq)]
pub enum Change {
    Create(Config, TargetState),
    /// This restarts the connector, even if the config is the same.
    Configure(Config),
    Enter(TargetState),
    Restart {
        only_failed: bool,
    },
    Delete,
    SetOffsets(Vec<Value>),
    ResetOffsets,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Create(..) => "create",
            Self::Configure(_) => "reconfigure",
            Self::Enter(TargetState::Running) => "resume",
            Self::Enter(TargetState::Paused) => "pause",
            Self::Enter(TargetState::Stopped) => "stop",
            Self::Restart { only_failed: true } => "restart what has failed of",
            Self::Restart { only_failed: false } => "restart",
            Self::Delete => "delete",
            Self::SetOffsets(_) => "set the offsets of",
            Self::ResetOffsets => "reset the offsets of",
        })
    }
}

impl Worker {
    pub fn health(&self) -> Request {
        Request { deadline: HEALTH_DEADLINE, ..self.request(Method::GET, "/health", None) }
    }

    /// Connect leaves out a connector that has no status yet.
    pub fn connectors(&self) -> Request {
        Request { deadline: READ_DEADLINE, ..self.request(Method::GET, "/connectors?expand=status&expand=info", None) }
    }

    pub fn config(&self, connector: &str) -> Request {
        self.request(Method::GET, &path(connector, "/config"), None)
    }

    pub fn offsets(&self, connector: &str) -> Request {
        self.request(Method::GET, &path(connector, "/offsets"), None)
    }

    /// The worker resolves the config's placeholders, and then runs the connector's own code on it.
    pub fn validation(&self, config: &Config) -> Request {
        let class = utf8_percent_encode(config.get(CLASS).map_or("", String::as_str), IN_A_PATH);
        self.request(Method::PUT, &format!("/connector-plugins/{class}/config/validate"), Some(json!(config)))
    }

    /// A validation by a class whose own code takes no time, so that a worker that hangs is not waited for.
    pub fn brief_validation(&self, config: &Config) -> Request {
        Request { deadline: READ_DEADLINE, ..self.validation(config) }
    }

    pub fn change(&self, connector: &str, change: &Change) -> Request {
        let (method, rest, body) = match change {
            Change::Create(config, state) => {
                let state = format!("{state:?}").to_uppercase();
                let body = json!({"name": connector, "config": config, "initial_state": state});
                return self.request(Method::POST, "/connectors", Some(body));
            }
            Change::Configure(config) => (Method::PUT, "/config", Some(json!(config))),
            Change::Enter(TargetState::Running) => (Method::PUT, "/resume", None),
            Change::Enter(TargetState::Paused) => (Method::PUT, "/pause", None),
            Change::Enter(TargetState::Stopped) => (Method::PUT, "/stop", None),
            Change::Restart { only_failed: true } => (Method::POST, "/restart?includeTasks=true&onlyFailed=true", None),
            Change::Restart { only_failed: false } => (Method::POST, "/restart?includeTasks=true", None),
            Change::Delete => (Method::DELETE, "", None),
            Change::SetOffsets(offsets) => (Method::PATCH, "/offsets", Some(json!({"offsets": offsets}))),
            Change::ResetOffsets => (Method::DELETE, "/offsets", None),
        };
        self.request(method, &path(connector, rest), body)
    }

    fn request(&self, method: Method, path: &str, body: Option<Value>) -> Request {
        Request {
            method,
            url: format!("{}{path}", self.url),
            json: body.map(|body| body.to_string()),
            login: None,
            trust: self.trust.clone(),
            deadline: CALL_DEADLINE,
            largest_body: LARGEST_BODY,
        }
    }
}

fn path(connector: &str, rest: &str) -> String {
    format!("/connectors/{}{rest}", utf8_percent_encode(connector, IN_A_PATH))
}

#[test]
fn a_name_stays_one_segment_of_the_path() {
    let worker = Worker { url: "https://w:8083".into(), trust: Arc::default() };
    for (name, expected) in [
        ("shop-db", "shop-db"),
        ("east->west.MirrorSourceConnector", "east-%3Ewest.MirrorSourceConnector"),
        ("a/../b?c#d", "a%2F..%2Fb%3Fc%23d"),
    ] {
        assert_eq!(worker.change(name, &Change::Delete).url, format!("https://w:8083/connectors/{expected}"));
    }
}
