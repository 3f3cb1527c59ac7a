//! Who this node is and where it stands, whatever server it runs.

use std::path::Path;

use anyhow::{Context, Result};
use quorate_node_spec::{LiveSpec, NodeSpec, Refusal, Settings, file, path};
use serde::de::DeserializeOwned;

use crate::files;
use crate::waiting::{self, Poll};

const KEPT_LABELS: &str = "quorate-node-labels.json";

pub struct Node {
    pub id: i32,
    pub host: String,
    pub spec: NodeSpec,
}

impl Node {
    pub fn read() -> Result<Self> {
        let spec: NodeSpec = files::read_json(path::FIXED, file::NODE)?;
        let pod = files::read_text(path::POD, file::POD_NAME)?;
        let id = pod
            .rsplit('-')
            .next()
            .and_then(|id| id.parse().ok())
            .with_context(|| format!("the pod name {pod:?} ends in no node id"))?;
        Ok(Self { id, host: format!("{pod}.{}", spec.domain), spec })
    }

    /// A pod that is restored into another namespace still has the config, and so the name, of its original.
    pub fn restored_elsewhere(&self) -> Result<Option<Refusal>> {
        let namespace = files::read_text_if_present(path::POD, file::POD_NAMESPACE)?;
        let is_elsewhere = namespace.is_some_and(|namespace| !self.spec.domain.ends_with(&format!(".{namespace}.svc")));
        Ok(is_elsewhere.then(|| Refusal::Copy { domain: self.spec.domain.clone() }))
    }

    /// Waits for the node labels, keeps them on the volume, and returns the zone.
    pub fn wait_for_labels(&self, volume: &Path) -> Result<Option<String>> {
        let kept: Settings = files::read_json_if_present(volume, KEPT_LABELS)?.unwrap_or_default();
        let zone_label = self.spec.zone_label.as_ref();
        let labels = waiting::until(|| {
            let live: LiveSpec = files::read_json(path::LIVE, file::LIVE)?;
            let given = files::read_json_if_present(path::POD, file::NODE_LABELS)?.unwrap_or_default();
            let labels = merge_labels(&kept, given, zone_label);
            Ok(match live.node_labels.iter().chain(zone_label).find(|key| !labels.contains_key(*key)) {
                Some(key) => Poll::WaitingFor(format!("the operator to copy the node label {key} to this pod")),
                None => Poll::Done(labels),
            })
        })?;
        if labels != kept {
            files::write_durably(&volume.join(KEPT_LABELS), &serde_json::to_vec(&labels)?)?;
        }
        Ok(zone_label.and_then(|key| labels.get(key).cloned()))
    }
}

/// `what` is logged meanwhile.
pub fn wait_for_permit<T: DeserializeOwned>(what: &str) -> Result<T> {
    waiting::until(|| {
        Ok(files::read_json_if_present(path::POD, file::PERMIT)?
            .map_or_else(|| Poll::WaitingFor(what.into()), Poll::Done))
    })
}

/// New values win, but for the zone: replicas were placed by it.
fn merge_labels(kept: &Settings, mut given: Settings, zone_label: Option<&String>) -> Settings {
    for (key, value) in kept {
        if Some(key) == zone_label || !given.contains_key(key) {
            given.insert(key.clone(), value.clone());
        }
    }
    given
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(pairs: &[(&str, &str)]) -> Settings {
        pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
    }

    #[test]
    fn the_labels_that_the_last_release_kept_are_read() {
        let kept: Settings = files::read_json(Path::new(crate::RELEASED_VOLUMES).join("broker"), KEPT_LABELS).unwrap();
        assert!(kept["topology.kubernetes.io/zone"].starts_with("zone-"), "{kept:?}");
    }

    #[test]
    fn a_node_keeps_its_zone_and_takes_other_labels_anew() {
        let kept = labels(&[("zone", "a"), ("host", "old"), ("region", "eu")]);
        let merged = merge_labels(&kept, labels(&[("zone", "b"), ("host", "new")]), Some(&"zone".into()));
        assert_eq!(merged, labels(&[("zone", "a"), ("host", "new"), ("region", "eu")]));
    }
}
