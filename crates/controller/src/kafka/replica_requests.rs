//! The topics that are to get another number of replicas. The pass over topics writes them, and the cluster's moves them.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;

use crate::children::{Child, Existing};
use crate::owner::Owner;
use crate::world::{Kind, Write};

const FILE: &str = "replicas.json";
/// A ConfigMap holds a mebibyte. The rest follow as these are done.
const MOST: usize = 2000;

/// By topic.
pub(super) type Requests = BTreeMap<String, usize>;

/// No pool's ConfigMap has a dot.
pub(super) fn name(owner: &Owner) -> (Kind, String) {
    (Kind::ConfigMap, format!("{}.replicas", owner.name))
}

pub(super) fn read(existing: &Existing<'_>, owner: &Owner) -> Requests {
    let config = existing.get(Kind::ConfigMap, &name(owner).1).filter(|config| existing.is_ours(config));
    let mut requests: Requests =
        config.and_then(|config| serde_json::from_str(config["data"][FILE].as_str()?).ok()).unwrap_or_default();
    requests.retain(|_, replicas| *replicas > 0);
    requests
}

pub(super) fn write(existing: &Existing<'_>, owner: &Owner, requests: Requests) -> Option<Write> {
    let (kind, name) = name(owner);
    if requests.is_empty() || existing.foreign(kind, &name).is_some() {
        return existing.delete(kind, &name);
    }
    let data = [(FILE.to_owned(), json!(Requests::from_iter(requests.into_iter().take(MOST))).to_string())].into();
    existing
        .apply(&Child::new(kind, &ConfigMap { metadata: owner.child(&name), data: Some(data), ..Default::default() }))
}
