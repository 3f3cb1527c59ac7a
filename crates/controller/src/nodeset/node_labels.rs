//! Copying labels from a Kubernetes node onto the pod that runs there.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{Notice, Problem, StatusReason, ZoneAwareness, keys};
use quorate_node_spec::annotation;
use regex::{Regex, RegexSet};
use serde_json::json;

use super::pods;
use crate::children::Labels;
use crate::conditions::notice;
use crate::metadata::{self, Changes};
use crate::world::{Kind, Kubernetes, Write};

/// The node labels that users may see. A pattern must match the whole key.
#[derive(Debug, Clone, Default)]
pub struct ExposedLabels {
    patterns: Vec<String>,
    set: RegexSet,
}

impl ExposedLabels {
    /// Each list is comma-separated. A comma within braces, as in `x{1,3}`, separates nothing.
    pub fn new(lists: &[String]) -> Result<Self, regex::Error> {
        let pattern = Regex::new(r"(?:\{[^}]*\}|[^,])+")?;
        let found = lists.iter().flat_map(|list| pattern.find_iter(list)).map(|found| found.as_str().trim().to_owned());
        let patterns: Vec<String> = found.filter(|pattern| !pattern.is_empty()).collect();
        Ok(Self { set: RegexSet::new(patterns.iter().map(|pattern| format!("^(?:{pattern})$")))?, patterns })
    }

    /// The requested labels and the zone's, as far as they are exposed, and why the others are refused.
    pub(crate) fn check(
        &self,
        requested: &BTreeSet<String>,
        zones: Option<&ZoneAwareness>,
    ) -> (BTreeSet<String>, Vec<Problem>) {
        let annotation = format!("metadata.annotations[{}]", keys::DOWNWARD_NODE_LABELS);
        let zone = zones.map(|zones| ("spec.zoneAwareness.nodeLabel", &zones.node_label));
        let all = || requested.iter().map(|label| (annotation.as_str(), label)).chain(zone);
        (
            all()
                .filter(|(field, label)| self.refuse(field, label).is_none())
                .map(|(_, label)| label.clone())
                .collect(),
            all().filter_map(|(field, label)| self.refuse(field, label)).collect(),
        )
    }

    fn refuse(&self, field: &str, label: &str) -> Option<Problem> {
        let message = || {
            format!(
                "the node label {label} is not exposed: the operator's --exposed-node-labels allows {:?}",
                self.patterns
            )
        };
        (!self.set.is_match(label) || label.starts_with(keys::PREFIX)).then(|| Problem::new(field, message()))
    }
}

/// The labels that a resource's annotation asks for.
pub(crate) fn requested(annotations: &Labels) -> BTreeSet<String> {
    let list = annotations.get(keys::DOWNWARD_NODE_LABELS).into_iter().flat_map(|list| list.split([',', '\n']));
    list.map(str::trim).filter(|label| !label.is_empty()).map(str::to_owned).collect()
}

pub(super) fn copied(pod: &Pod) -> Labels {
    pods::json_annotation(pod, annotation::NODE_LABELS).unwrap_or_default()
}

#[derive(Default)]
pub(crate) struct Copies {
    pub patches: Vec<Write>,
    pub blockers: Vec<Notice>,
}

/// A node is read only for a pod that lacks a label: a pod's values never change under it.
pub(crate) async fn copy(kubernetes: &dyn Kubernetes, wanted: &BTreeSet<String>, pods: Vec<&Pod>) -> Copies {
    let mut copies = Copies::default();
    for pod in pods {
        let Some(host) = pods::scheduled_on(pod).filter(|_| pod.metadata.deletion_timestamp.is_none()) else {
            continue;
        };
        let before = copied(pod);
        let mut after = before.clone();
        after.retain(|label, _| wanted.contains(label));
        if after.len() < wanted.len() {
            let node = match kubernetes.get(Kind::Node, "", host).await {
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
                match node["metadata"]["labels"][label].as_str().filter(|value| !value.is_empty()) {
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
    use crate::children::labels;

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
