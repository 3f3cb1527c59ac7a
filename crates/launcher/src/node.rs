//! The node's id, DNS name and zone, whatever server it runs.

use std::path::Path;

use anyhow::{Context, Result};
use quorate_node_spec::{LiveSpec, NodeLabels, NodeSpec, Refusal, file, path};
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

    /// Refuses a pod that was restored into another namespace. It still has its original's config, and so its DNS name.
    pub fn restored_elsewhere(&self) -> Result<Option<Refusal>> {
        let namespace = files::read_text_if_present(path::POD, file::POD_NAMESPACE)?;
        let is_elsewhere = namespace.is_some_and(|namespace| !self.spec.domain.ends_with(&format!(".{namespace}.svc")));
        Ok(is_elsewhere.then(|| Refusal::Copy { domain: self.spec.domain.clone() }))
    }

    /// Waits for the node labels, and returns the zone. They are kept on the volume, so that the node can restart while the
    /// operator is down.
    pub fn wait_for_labels(&self, volume: &Path) -> Result<Option<String>> {
        let kept: NodeLabels = files::read_json_if_present(volume, KEPT_LABELS)?.unwrap_or_default();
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

/// Waits until the pod has a permit that `suffices`, and logs that it is waiting for `what`.
pub fn wait_for_permit<T: DeserializeOwned>(what: &str, suffices: impl Fn(&T) -> bool) -> Result<T> {
    waiting::until(|| {
        let permit: Option<T> = files::read_json_if_present(path::POD, file::PERMIT)?;
        Ok(permit.filter(&suffices).map_or_else(|| Poll::WaitingFor(what.into()), Poll::Done))
    })
}

/// The labels on the pod override those on the volume. The zone is the exception, as replicas were placed by the old one.
fn merge_labels(kept: &NodeLabels, mut given: NodeLabels, zone_label: Option<&String>) -> NodeLabels {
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

    fn labels(pairs: &[(&str, &str)]) -> NodeLabels {
        pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
    }

    #[test]
    fn the_labels_that_the_last_release_kept_are_read() {
        let kept: NodeLabels =
            files::read_json(Path::new(crate::RELEASED_VOLUMES).join("broker"), KEPT_LABELS).unwrap();
        assert!(kept["topology.kubernetes.io/zone"].starts_with("zone-"), "{kept:?}");
    }

    #[test]
    fn a_node_keeps_its_zone_and_takes_other_labels_anew() {
        let kept = labels(&[("zone", "a"), ("host", "old"), ("region", "eu")]);
        let merged = merge_labels(&kept, labels(&[("zone", "b"), ("host", "new")]), Some(&"zone".into()));
        assert_eq!(merged, labels(&[("zone", "a"), ("host", "new"), ("region", "eu")]));
    }
}
