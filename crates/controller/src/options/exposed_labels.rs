//! Which labels of Kubernetes nodes users may see.

use std::collections::BTreeSet;

use quorate_api::{Problem, ZoneAwareness, keys};
use regex_lite::Regex;

/// The node labels that users may see. A pattern must match the whole key.
#[derive(Debug, Clone, Default)]
pub struct ExposedLabels {
    patterns: Vec<String>,
    compiled: Vec<Regex>,
}

impl ExposedLabels {
    /// Each list is comma-separated. A comma within braces, as in `x{1,3}`, separates nothing.
    pub fn new(lists: &[String]) -> Result<Self, regex_lite::Error> {
        let pattern = Regex::new(r"(?:\{[^}]*\}|[^,])+")?;
        let found = lists.iter().flat_map(|list| pattern.find_iter(list)).map(|found| found.as_str().trim().to_owned());
        let patterns: Vec<String> = found.filter(|pattern| !pattern.is_empty()).collect();
        let compiled = patterns.iter().map(|pattern| Regex::new(&format!("^(?:{pattern})$")));
        Ok(Self { compiled: compiled.collect::<Result<_, _>>()?, patterns })
    }

    /// The requested labels and the zone's, as far as they are exposed, and why the others are refused.
    pub fn check(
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

    pub(crate) fn refuse(&self, field: &str, label: &str) -> Option<Problem> {
        let message = || {
            format!(
                "the node label {label} is not exposed: the operator's --exposed-node-labels allows [{}]",
                self.patterns.join(", ")
            )
        };
        (!self.compiled.iter().any(|pattern| pattern.is_match(label)) || label.starts_with(keys::PREFIX))
            .then(|| Problem::new(field, message()))
    }
}
