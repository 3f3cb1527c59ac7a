//! What a worker's answers mean.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use crate::connect::Config;
use crate::http;

/// A worker's own words, which may quote a secret. It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Quoted(String);

impl Quoted {
    pub fn new(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn unredacted(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Quoted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// Its text never quotes the worker.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Http(#[from] http::Error),
    /// Any 409. It is also the answer to creating a connector that exists.
    #[error("the workers are rebalancing")]
    Conflict,
    #[error("it answers with the status {status}")]
    Refused { status: u16, message: Quoted },
}

impl Error {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { status: 404, .. })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum State {
    Running,
    Paused,
    Stopped,
    Failed,
    Restarting,
    /// Also any state that is not known here.
    #[default]
    Unassigned,
}

/// A connector itself, or one of its tasks.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Instance {
    pub state: State,
    /// The advertised host and port.
    pub worker_id: String,
    pub trace: Option<Quoted>,
}

/// Has no `Debug`, as a config that was not Quorate's may hold a password.
#[derive(Clone, PartialEq, Default)]
pub struct Connector {
    /// With its placeholders.
    pub config: Config,
    pub instance: Instance,
    /// By number. A task that has a config and no status yet is `Unassigned`.
    pub tasks: BTreeMap<i32, Instance>,
}

#[derive(Debug, Clone, PartialEq, Default)]
pub struct Validation {
    /// Each with the key that it is about.
    pub errors: BTreeSet<(String, Quoted)>,
    /// The value of `name`, with its placeholders resolved.
    pub name: Quoted,
}

/// Null for a success with no body.
pub fn body_of(response: &http::Response) -> Result<Value, Error> {
    let body = serde_json::from_slice::<Value>(&response.body);
    match response.status {
        200..300 if response.body.is_empty() => Ok(Value::Null),
        200..300 => body.map_err(|_| http::Error::Malformed.into()),
        409 => Err(Error::Conflict),
        status => Err(Error::Refused { status, message: quoted(&body.unwrap_or_default()["message"]) }),
    }
}

pub fn connectors_in(body: &Value) -> Result<BTreeMap<String, Connector>, Error> {
    let all = body.as_object().ok_or(http::Error::Malformed)?;
    Ok(all.iter().map(|(name, expanded)| (name.clone(), connector(&expanded["info"], &expanded["status"]))).collect())
}

pub fn config_in(body: &Value) -> Config {
    let settings = body.as_object().into_iter().flatten();
    settings.map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().to_owned())).collect()
}

fn connector(info: &Value, status: &Value) -> Connector {
    let number = |value: &Value| i32::try_from(value.as_i64()?).ok();
    let configured = items(&info["tasks"]).filter_map(|task| number(&task["task"]));
    let mut tasks = BTreeMap::from_iter(configured.map(|id| (id, Instance::default())));
    // A task that has been removed can leave its status behind, and is not counted.
    for task in items(&status["tasks"]) {
        if let Some(known) = number(&task["id"]).and_then(|id| tasks.get_mut(&id)) {
            *known = instance(task);
        }
    }
    Connector { config: config_in(&info["config"]), instance: instance(&status["connector"]), tasks }
}

fn instance(status: &Value) -> Instance {
    let state = match status["state"].as_str() {
        Some("RUNNING") => State::Running,
        Some("PAUSED") => State::Paused,
        Some("STOPPED") => State::Stopped,
        Some("FAILED") => State::Failed,
        Some("RESTARTING") => State::Restarting,
        _ => State::Unassigned,
    };
    let worker_id = status["worker_id"].as_str().unwrap_or_default().to_owned();
    Instance { state, worker_id, trace: status["trace"].as_str().map(Quoted::new) }
}

impl Validation {
    pub fn read(body: &Value) -> Result<Self, Error> {
        let mut validation = Self::default();
        for entry in body["configs"].as_array().ok_or(http::Error::Malformed)? {
            let (setting, key) = (&entry["value"], entry["value"]["name"].as_str().unwrap_or_default());
            validation.errors.extend(items(&setting["errors"]).map(|error| (key.to_owned(), quoted(error))));
            if key == "name" {
                validation.name = quoted(&setting["value"]);
            }
        }
        Ok(validation)
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn quoted(text: &Value) -> Quoted {
    Quoted::new(text.as_str().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_keeps_the_workers_words_and_shows_none_of_them() {
        let refused = |status, message| Err(Error::Refused { status, message: Quoted::new(message) });
        for (status, body, expected) in [
            (204, "", Ok(Value::Null)),
            (200, "{}", Ok(json!({}))),
            (200, "<html>", Err(Error::Http(http::Error::Malformed))),
            (409, r#"{"message": "hunter"}"#, Err(Error::Conflict)),
            (400, r#"{"message": "hunter"}"#, refused(400, "hunter")),
            (404, "<html>hunter", refused(404, "")),
        ] {
            let answer = body_of(&http::Response { status, body: body.into() });
            assert_eq!(answer, expected, "{status} {body}");
            assert!(answer.err().is_none_or(|error| !format!("{error} {error:?}").contains("hunter")));
        }
    }

    #[test]
    fn the_tasks_are_those_that_have_a_config() {
        let info = json!({"config": {"name": "a"}, "tasks": [{"task": 0}, {"task": 1}]});
        let tasks = json!([{"id": 0, "state": "FAILED", "trace": "why"}, {"id": 7, "state": "RUNNING"}]);
        let status = json!({"connector": {"state": "RUNNING", "worker_id": "w:8083"}, "tasks": tasks});
        let found = connectors_in(&json!({"a": {"info": info, "status": status}})).unwrap();
        let states = Vec::from_iter(found["a"].tasks.iter().map(|(id, task)| (*id, task.state)));
        assert_eq!(states, [(0, State::Failed), (1, State::Unassigned)]);
        assert_eq!(found["a"].instance.worker_id, "w:8083");
        assert!(connectors_in(&Value::Null).is_err(), "an empty answer does not mean that there are none");
    }
}
