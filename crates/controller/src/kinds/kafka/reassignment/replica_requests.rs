//! The topics whose replication factor is to change. The topics' reconcile writes them to a ConfigMap, and the
//! cluster's reconcile reassigns their partitions.

use std::collections::BTreeMap;

use serde_json::json;

use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{Kind, Write};
use crate::state::REPLICA_REQUESTS_FILE;

/// A ConfigMap holds only 1 MiB. Further topics are added as these are done.
const MOST_TOPICS: usize = 2000;

/// The replication factor, by topic.
pub type Requests = BTreeMap<String, usize>;

pub fn name(owner: &Owner) -> (Kind, String) {
    (Kind::ConfigMap, owner.layout().replica_requests())
}

pub fn read(existing: &Existing, owner: &Owner) -> Requests {
    let (kind, name) = name(owner);
    let mut requests: Requests =
        existing.json_file(&name, REPLICA_REQUESTS_FILE).filter(|_| existing.is_ours(kind, &name)).unwrap_or_default();
    requests.retain(|_, replicas| *replicas > 0);
    requests
}

pub fn write(existing: &Existing, owner: &Owner, requests: Requests) -> Option<Write> {
    let (kind, name) = name(owner);
    if requests.is_empty() || existing.foreign(kind, &name).is_some() {
        return existing.delete(kind, &name);
    }
    let first = Requests::from_iter(requests.into_iter().take(MOST_TOPICS));
    existing.apply(&Child::config_map(owner.child(&name), [(REPLICA_REQUESTS_FILE, json!(first).to_string())]))
}
