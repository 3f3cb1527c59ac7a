//! Connect's REST API, in memory. As the real one does, it resolves placeholders, quotes values in its errors, and
//! restarts a connector for any config that it is sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use quorate_clients::http::{Request, Response};
use quorate_controller::ports::http::{HttpChange, HttpError, HttpReads, HttpWrites};
use quorate_node_spec::connect::{secret_in, secret_placeholder};
use serde_json::{Value, json};

use crate::rig::NAMESPACE;

pub const CLASS: &str = "example.Sink";
/// Its validation never answers.
pub const HANGING_CLASS: &str = "example.Hanging";
const BUILT_IN_CLASS: &str = "org.apache.kafka.connect.mirror.MirrorHeartbeatConnector";

#[derive(Default)]
pub struct Workers(Mutex<State>);

#[derive(Default)]
pub struct State {
    pub connectors: BTreeMap<String, Connector>,
    /// The connectors' Secret as each pod has it mounted.
    pub mounted: BTreeMap<String, BTreeMap<String, String>>,
    /// The pods that do not answer.
    pub down: BTreeSet<String>,
    pub is_kafka_down: bool,
    /// The pod that runs every connector. Default: the second.
    pub busy: Option<&'static str>,
    /// Each as its method and path.
    pub writes: Vec<String>,
    /// The configs that a plugin's code has been run on, with their placeholders resolved.
    pub validated: Vec<Value>,
}

#[derive(Clone, Default)]
pub struct Connector {
    pub config: Value,
    pub state: String,
    /// Its one task has failed with this.
    pub trace: Option<String>,
    pub offsets: Value,
}

impl Workers {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn answer(&self, request: &Request, is_write: bool) -> Result<Response, HttpError> {
        let (host, path) = request.url.trim_start_matches("https://").split_once('/').unwrap();
        let (pod, mut state) = (host.split('.').next().unwrap(), self.state());
        if state.down.contains(pod) || path.contains(HANGING_CLASS) {
            return Err(HttpError::Unanswered);
        }
        let body = request.json.as_deref().map_or(Value::Null, |json| serde_json::from_str(json).unwrap());
        let segments = Vec::from_iter(path.split('/'));
        let (status, body) = if is_write {
            state.writes.push(format!("{} /{path}", request.method));
            state.write(request.method.as_str(), &segments, body)
        } else {
            state.read(pod, &segments, body)
        };
        Ok(Response { status, body: body.to_string().into_bytes() })
    }
}

impl State {
    fn read(&mut self, pod: &str, path: &[&str], body: Value) -> (u16, Value) {
        match path {
            ["health"] if self.is_kafka_down => (500, json!({"status": "unhealthy"})),
            ["health"] => (200, json!({"status": "healthy"})),
            ["connectors?expand=status&expand=info"] => {
                let busy = self.busy.unwrap_or("pipes-connect-1");
                (200, self.connectors.iter().map(|(name, it)| (name.clone(), it.expanded(busy))).collect())
            }
            ["connectors", name, "offsets"] => (200, json!({"offsets": self.connectors[*name].offsets})),
            ["connector-plugins", CLASS | BUILT_IN_CLASS, "config", "validate"] => (200, self.validate(pod, body)),
            ["connector-plugins", ..] => {
                (400, json!({"message": "Failed to find any class that implements Connector"}))
            }
            _ => panic!("not modelled: {path:?}"),
        }
    }

    /// `port` must be a number, and `host` needs a `password` to log in with.
    fn validate(&mut self, pod: &str, mut config: Value) -> Value {
        for (file, content) in self.mounted.get(pod).into_iter().flatten() {
            let values = config.as_object_mut().unwrap().values_mut();
            values
                .filter(|value| **value == secret_placeholder(file))
                .for_each(|value| *value = json!(secret_in(content)));
        }
        let entry = |(key, value): (&String, &Value)| {
            let text = value.as_str().unwrap();
            let errors = match key.as_str() {
                "port" if text.parse::<u16>().is_err() => vec![format!("Invalid value {text} for configuration port")],
                "host" if config["password"].is_null() => vec!["the login is refused".to_owned()],
                _ => Vec::new(),
            };
            json!({"value": {"name": key, "value": value, "errors": errors}})
        };
        let configs = Vec::from_iter(config.as_object().unwrap().iter().map(entry));
        if config["connector.class"] == CLASS {
            self.validated.push(config);
        }
        json!({"configs": configs})
    }

    fn write(&mut self, method: &str, path: &[&str], body: Value) -> (u16, Value) {
        let ["connectors", name, rest @ ..] = path else {
            let (config, state) = (body["config"].clone(), body["initial_state"].as_str().unwrap().to_owned());
            let connector = Connector { config, state, trace: None, offsets: json!([]) };
            assert!(self.connectors.insert(body["name"].as_str().unwrap().to_owned(), connector).is_none());
            return (201, Value::Null);
        };
        let Some(connector) = self.connectors.get_mut(*name) else { return (404, Value::Null) };
        match (method, rest) {
            ("DELETE", []) => drop(self.connectors.remove(*name)),
            ("PUT", ["config"]) => (connector.config, connector.trace) = (body, None),
            ("PUT", ["resume"]) => connector.state = "RUNNING".into(),
            ("PUT", ["pause"]) => connector.state = "PAUSED".into(),
            ("PUT", ["stop"]) => connector.state = "STOPPED".into(),
            ("POST", _) => connector.trace = None,
            (_, ["offsets"]) if connector.state != "STOPPED" => return (400, json!({"message": "not stopped"})),
            ("PATCH", ["offsets"]) => connector.offsets = body["offsets"].clone(),
            ("DELETE", ["offsets"]) => connector.offsets = json!([]),
            _ => panic!("not modelled: {method} {path:?}"),
        }
        (200, Value::Null)
    }
}

impl Connector {
    fn expanded(&self, pod: &str) -> Value {
        let worker = format!("{pod}.pipes-connect-nodes.{NAMESPACE}.svc:8083");
        let task_state = if self.trace.is_some() { "FAILED" } else { self.state.as_str() };
        let (configured, tasks) = match self.state.as_str() {
            "STOPPED" => (json!([]), json!([])),
            _ => (
                json!([{"task": 0}]),
                json!([{"id": 0, "state": task_state, "worker_id": worker, "trace": self.trace}]),
            ),
        };
        json!({
            "info": {"config": self.config, "tasks": configured},
            "status": {"connector": {"state": self.state, "worker_id": worker}, "tasks": tasks},
        })
    }
}

#[async_trait]
impl HttpReads for Workers {
    async fn send(&self, request: &Request) -> Result<Vec<u8>, HttpError> {
        Ok(self.answer(request, false)?.body)
    }

    async fn exchange(&self, request: &Request) -> Result<Response, HttpError> {
        self.answer(request, false)
    }
}

#[async_trait]
impl HttpWrites for Workers {
    async fn change(&self, change: &HttpChange) -> Result<(), HttpError> {
        self.answer(&change.request, true).map(drop)
    }

    async fn submit(&self, change: &HttpChange) -> Result<Response, HttpError> {
        self.answer(&change.request, true)
    }
}
