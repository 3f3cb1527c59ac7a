//! The label selectors in affinity and spread rules. Each is rewritten so that it selects the same pods as before, and
//! then checked against the old and the new labels of every pool.

use std::slice;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement as Requirement};
use kube::core::{Expression, SelectorExt};
use quorate_api::{EXPORTER_CONTAINER, keys};
use serde_json::{Value, json};

use super::Input;
use super::fields::Severity::{self, Gap, Note};
use super::pod_labels::{Labels, Meaning, Pods};
use super::source::Source;

const IN: &str = "In";
const NO_EQUIVALENT: &str = "selects by labels that the new pods lack, and Quorate's cannot say the same: rewrite it";

/// Rewrites the rules of a converted `pod` block, which messages call `field`.
pub fn translate(pod: &mut Value, field: &str, pods: &Pods, source: &Source, input: &Input) {
    for (key, is_affinity) in [("affinity", true), ("topologySpreadConstraints", false)] {
        for rule in pod.get_mut(key).map(rules).unwrap_or_default() {
            if let Some((severity, message)) = translate_rule(rule, is_affinity, pods, source, input) {
                source.say(severity, &format!("a rule in the new {}.{key} {message}", field.escape_debug()));
            }
        }
    }
}

fn rules(value: &mut Value) -> Vec<&mut Value> {
    if value.get("labelSelector").is_some() {
        return vec![value];
    }
    match value {
        Value::Object(fields) => fields.values_mut().flat_map(rules).collect(),
        Value::Array(items) => items.iter_mut().flat_map(rules).collect(),
        _ => Vec::new(),
    }
}

fn translate_rule(
    rule: &mut Value,
    is_affinity: bool,
    pods: &Pods,
    source: &Source,
    input: &Input,
) -> Option<(Severity, &'static str)> {
    let namespaces = rule["namespaces"].as_array().cloned().unwrap_or_default();
    let is_by_name = !namespaces.is_empty() && rule.get("namespaceSelector").is_none();
    let leaves_out = |namespace: &str| is_by_name && !namespaces.contains(&json!(namespace));
    if source.manifest.namespace().is_some_and(leaves_out) {
        return None;
    }
    let old = requirements(serde_json::from_value(rule["labelSelector"].clone()).ok()?);
    let Some(new) = pods.equivalent(&old) else { return Some((Gap, NO_EQUIVALENT)) };
    if new != old {
        rule["labelSelector"] = json!(selector(new));
    }
    if pods.groups.iter().any(|group| holds(&old, &group.old)) {
        if input.namespace.is_some_and(leaves_out) {
            return Some((Gap, "lists namespaces, and the new cluster's is not among them: add it"));
        }
        return translate_label_keys(rule);
    }
    // The pods that it is about stay where they are.
    let is_local = namespaces.is_empty() && rule.get("namespaceSelector").is_none();
    if let Some(left) = input.namespace_left_by(source.manifest).filter(|_| is_affinity && is_local) {
        rule["namespaces"] = json!([left]);
    }
    let severity = if input.clusters.len() > 1 { Gap } else { Note };
    let is_strimzis = old.iter().any(|requirement| requirement.key.starts_with("strimzi.io/"));
    is_strimzis
        .then_some((severity, "selects no pod of this cluster, and is kept: it finds only pods that Strimzi runs"))
}

/// These lists name the labels in which other pods must equal the pod itself, or differ from it.
fn translate_label_keys(rule: &mut Value) -> Option<(Severity, &'static str)> {
    let mut finding = None;
    for list in ["matchLabelKeys", "mismatchLabelKeys"] {
        for key in rule.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            if *key == "strimzi.io/pool-name" {
                *key = keys::POOL.into();
            } else if *key == "strimzi.io/cluster" {
                *key = keys::CLUSTER.into();
            } else if key.as_str().is_some_and(|key| key.starts_with("strimzi.io/")) {
                finding = Some((Gap, NO_EQUIVALENT));
            }
        }
    }
    finding
}

impl Pods {
    fn select_alike(&self, old: &[Requirement], new: &[Requirement]) -> bool {
        self.groups.iter().all(|group| holds(old, &group.old) == holds(new, &group.new))
    }

    fn equivalent(&self, old: &[Requirement]) -> Option<Vec<Requirement>> {
        if self.select_alike(old, old) {
            return Some(old.to_vec());
        }
        let mut new = Vec::new();
        for requirement in old {
            let alone = slice::from_ref(requirement);
            let mut candidates = [alone.to_vec()].into_iter().chain(self.candidates(requirement));
            new.extend(candidates.find(|candidate| self.select_alike(alone, candidate))?);
        }
        Some(new)
    }

    /// Ways to say it with Quorate's labels. Those that also hold for a pool that is added later come first.
    fn candidates(&self, old: &Requirement) -> Vec<Vec<Requirement>> {
        let Some(meaning) = Meaning::of(&old.key) else { return Vec::new() };
        let values = old.values.as_deref().unwrap_or_default();
        let renamed = |key: &str| vec![vec![Requirement { key: key.to_owned(), ..old.clone() }]];
        let (cluster, kind) = (equals(keys::CLUSTER, &self.cluster), equals(keys::KIND, self.kind));
        match (meaning, old.operator.as_str()) {
            (Meaning::Pool, _) => renamed(keys::POOL),
            (Meaning::Role(key), _) if values == ["true"] => renamed(key),
            // A value of another cluster's, or of another program's, would be lost.
            _ if !values.iter().all(|value| self.is_own(meaning, &old.key, value)) => Vec::new(),
            (Meaning::Cluster, IN | "NotIn") => vec![vec![Requirement { operator: old.operator.clone(), ..cluster }]],
            (Meaning::Operator, IN | "Exists") | (Meaning::Cluster, "Exists") => vec![vec![kind]],
            (Meaning::PodSet, IN) => vec![vec![cluster, self.pools_selected_by(old)]],
            (Meaning::ComponentOfCluster, IN) => self.parts_of(cluster, old),
            (_, IN | "Exists") => self.parts_of(kind, old),
            _ => Vec::new(),
        }
    }

    /// `whole`, narrowed in each way that Quorate's labels allow.
    fn parts_of(&self, whole: Requirement, old: &Requirement) -> Vec<Vec<Requirement>> {
        let parts = [
            equals(keys::NODE, "true"),
            equals(keys::BROKER, "true"),
            equals(keys::CONTROLLER, "true"),
            equals(keys::COMPANION, EXPORTER_CONTAINER),
            self.pools_selected_by(old),
        ];
        let mut candidates = Vec::from_iter(parts.map(|part| vec![whole.clone(), part]));
        candidates.push(vec![whole]);
        candidates
    }

    fn pools_selected_by(&self, old: &Requirement) -> Requirement {
        let selected = self.groups.iter().filter(|group| holds(slice::from_ref(old), &group.old));
        let pools = selected.filter_map(|group| group.new.get(keys::POOL).cloned());
        Requirement { key: keys::POOL.into(), operator: IN.into(), values: Some(pools.collect()) }
    }
}

fn equals(key: &str, value: &str) -> Requirement {
    Requirement { key: key.into(), operator: IN.into(), values: Some(vec![value.into()]) }
}

fn holds(requirements: &[Requirement], labels: &Labels) -> bool {
    requirements.iter().all(|it| Expression::try_from(it.clone()).is_ok_and(|expression| expression.matches(labels)))
}

fn requirements(selector: LabelSelector) -> Vec<Requirement> {
    let labels = selector.match_labels.into_iter().flatten().map(|(key, value)| equals(&key, &value));
    labels.chain(selector.match_expressions.into_iter().flatten()).collect()
}

fn selector(requirements: Vec<Requirement>) -> LabelSelector {
    let (mut labels, mut expressions) = (Labels::new(), Vec::new());
    for requirement in requirements {
        match (requirement.operator.as_str(), requirement.values.as_deref()) {
            (IN, Some([value])) if labels.get(&requirement.key).is_none_or(|earlier| earlier == value) => {
                labels.insert(requirement.key.clone(), value.clone());
            }
            _ => expressions.push(requirement.clone()),
        }
    }
    LabelSelector {
        match_labels: (!labels.is_empty()).then_some(labels),
        match_expressions: (!expressions.is_empty()).then_some(expressions),
    }
}
