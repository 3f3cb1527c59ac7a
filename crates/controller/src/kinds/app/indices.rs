//! The few settings of Elasticsearch's and OpenSearch's indices that matter for a restart.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::kinds::app::api::Api;
use crate::ports::http::{HttpError, HttpReads};
use crate::state::DELAYED_TIMEOUT;

pub const REPLICAS: &str = "index.number_of_replicas";
/// With any of these, an index refuses a change of its settings, and fails the request for the other indices too.
const READ_ONLY: [(&str, &str); 3] = [
    ("index.blocks.read_only", "true"),
    ("index.blocks.read_only_allow_delete", "true"),
    ("index.store.type", "remote_snapshot"),
];

/// By name.
pub type Indices = BTreeMap<String, Index>;

#[derive(Debug, Deserialize)]
pub struct Index {
    pub settings: BTreeMap<String, Value>,
}

impl Index {
    pub fn has(&self, key: &str, value: &str) -> bool {
        self.settings.get(key).and_then(Value::as_str) == Some(value)
    }

    pub fn is_writable(&self) -> bool {
        !READ_ONLY.iter().any(|(key, value)| self.has(key, value))
    }
}

/// The pattern covers data streams, and no hidden index.
pub async fn read(http: &dyn HttpReads, api: &Api) -> Result<Indices, HttpError> {
    let read_only = READ_ONLY.map(|(key, _)| key).join(",");
    api.get(http, &format!("/*/_settings/{DELAYED_TIMEOUT},{REPLICAS},{read_only}?flat_settings=true")).await
}
