//! Copying labels from a Kubernetes node onto the pod that runs there.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{Node as KubernetesNode, Pod};
use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys};
use quorate_node_spec::annotation;
use serde_json::json;

use crate::conditions::notice;
use crate::nodes::pods;
use crate::objects::child::Labels;
use crate::objects::metadata::{self, Changes};
use crate::ports::kubernetes::{Kind, Write};
use crate::reader::Reader;

/// The labels that a resource's annotation asks for.
pub fn requested(annotations: &Labels) -> BTreeSet<String> {
    let list = annotations.get(keys::DOWNWARD_NODE_LABELS).into_iter().flat_map(|list| list.split([',', '\n']));
    list.map(str::trim).filter(|label| !label.is_empty()).map(str::to_owned).collect()
}

pub fn copied(pod: &Pod) -> Labels {
    pods::json_annotation(pod, annotation::NODE_LABELS).unwrap_or_default()
}

#[derive(Default)]
pub struct CopiedLabels {
    pub patches: Vec<Write>,
    pub blockers: Vec<Notice>,
}

/// A Kubernetes node is read only for a pod that lacks a label, since a value that was copied is never changed.
pub async fn copy(io: &Reader, wanted: &BTreeSet<String>, pods: Vec<&Pod>) -> CopiedLabels {
    let mut copies = CopiedLabels::default();
    for pod in pods {
        let Some(host) = pods::scheduled_on(pod).filter(|_| pod.metadata.deletion_timestamp.is_none()) else {
            continue;
        };
        let before = copied(pod);
        let mut after = before.clone();
        after.retain(|label, _| wanted.contains(label));
        if after.len() < wanted.len() {
            let node = match io.get::<KubernetesNode>("", host).await {
                Ok(node) => node.unwrap_or_default(),
                Err(error) => {
                    copies.blockers.push(notice(
                        StatusReason::NodeUnreadable,
                        format!("cannot read the labels of node {host}: {error}"),
                    ));
                    continue;
                }
            };
            for label in wanted.iter().filter(|label| !before.contains_key(*label)) {
                match node.labels().get(label).filter(|value| !value.is_empty()) {
                    Some(value) => drop(after.insert(label.clone(), value.to_owned())),
                    None => copies.blockers.push(notice(StatusReason::NodeLabelMissing,
                        format!("node {host} has no label {label}, which pod {} needs: label the node, or stop asking for it", pod.name_any()),
                    )),
                }
            }
        }
        let mut changes = metadata::changes(&before, &after);
        if !changes.is_empty() {
            changes.insert(annotation::NODE_LABELS.into(), (!after.is_empty()).then(|| json!(after).to_string()));
        }
        copies.patches.extend(metadata::patch(Kind::Pod, &pod.metadata, Changes::new(), changes));
    }
    copies
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::objects::child::labels;
    use crate::options::exposed_labels::ExposedLabels;

    #[test]
    fn a_pattern_matches_the_whole_key() {
        let exposed =
            ExposedLabels::new(&["topology.kubernetes.io/.*".into(), "a, rack|r.{1,2}".into(), String::new()]).unwrap();
        let allowed = ["topology.kubernetes.io/zone", "row", "x.topology.kubernetes.io/zone", "rack-secret", ""]
            .map(|label| exposed.refuse("f", label).is_none());
        assert_eq!(allowed, [true, true, false, false, false]);
    }

    #[test]
    fn the_list_is_read_as_people_write_it() {
        let annotations = labels([(keys::DOWNWARD_NODE_LABELS, " b, a,\r\nc\nb,,")]);
        assert_eq!(Vec::from_iter(requested(&annotations)), ["a", "b", "c"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_list_reads_back_and_exposes_only_what_it_names(
            names in prop::collection::btree_set("[ab]{1,2}(/[ab-]{1,2})?", 0..4),
            other in "[ab]{1,2}(/[ab-]{1,2})?\n?",
            comma in r"[ \t]?,[ ,]?(\r?\n)?",
        ) {
            let list = names.iter().map(|name| format!("{name}{comma}")).collect::<String>();
            prop_assert_eq!(&requested(&labels([(keys::DOWNWARD_NODE_LABELS, list.as_str())])), &names);
            let exposed = ExposedLabels::new(&[list])?;
            prop_assert_eq!(exposed.check(&names, None).1, []);
            prop_assert_eq!(exposed.refuse("f", &other).is_none(), names.contains(&other));
        }
    }
}
