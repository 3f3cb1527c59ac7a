//! The two disruption budgets. One allows a single eviction among the pods that could be spared, and one allows none of
//! the rest. A new pod has no label, so after that eviction both stay shut until the operator has seen it caught up.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec, PodDisruptionBudgetStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString::{self, Int};
use kube::ResourceExt;
use quorate_api::keys::EVICTABLE;
use serde_json::{Value, json};

use super::live::Live;
use super::{NODE_LABEL, NodeSet};
use crate::children::{Child, Existing};
use crate::digest::digest;
use crate::metadata;
use crate::network::pods_with;
use crate::world::{Kind, Verb, Write, decode};

/// Not used all the time, as alerts take a budget that cannot be met for a fault.
const ALL: i32 = 1_000_000;

/// On the gate, and on the pods that it leaves out. It changes whenever other pods are evictable, and so fails the
/// preconditions of any earlier write, to open the gate or to label a pod, that is still on its way.
const ROUND: &str = "quorate.dev/eviction-round";

/// Of the budget for evictable pods, and of that for the rest. No resource's name has a dot.
pub(super) fn names(set: &NodeSet) -> [String; 2] {
    let name = if set.owner.kind == Kind::KafkaCluster { set.owner.name.clone() } else { set.name() };
    [name.clone(), format!("{name}.rest")]
}

/// Closes each PDB that is open, with no need of a spec.
pub(crate) fn close_as_they_are(existing: &Existing<'_>) -> Vec<Write> {
    let close = |(_, live): (&str, &Value)| {
        let PodDisruptionBudget { metadata, spec, .. } = decode(live).ok().filter(|_| existing.is_ours(live))?;
        let selector = spec.filter(|spec| !allows_none(spec))?.selector;
        let ObjectMeta { name, labels, annotations, owner_references, .. } = metadata;
        let closed = PodDisruptionBudget {
            metadata: ObjectMeta { name, labels, annotations, owner_references, ..Default::default() },
            spec: Some(PodDisruptionBudgetSpec { selector, min_available: Some(Int(ALL)), ..Default::default() }),
            status: None,
        };
        existing.apply(&Child::new(Kind::PodDisruptionBudget, &closed))
    };
    existing.all(Kind::PodDisruptionBudget).filter_map(close).collect()
}

fn allows_none(spec: &PodDisruptionBudgetSpec) -> bool {
    spec.max_unavailable == Some(Int(0)) || matches!(spec.min_available, Some(Int(ALL..)))
}

/// The budgets of the resource that a set belongs to.
pub(super) struct Budgets<'a> {
    pub set: &'a NodeSet,
    pub live: &'a Live,
    /// Whether every pod has its place in a StatefulSet, and will keep it. Kubernetes miscounts `maxUnavailable` otherwise.
    pub are_owned: bool,
}

pub(super) struct Step {
    pub gate: Child,
    pub rest: Child,
    /// To be written after both.
    pub labels: Vec<Write>,
    pub opens: bool,
    pub is_settled: bool,
}

impl Budgets<'_> {
    fn gate(&self) -> Option<&PodDisruptionBudget> {
        self.live.budgets.get(&names(self.set)[0])
    }

    /// The gate's status, if it is shut, Kubernetes knows, and no eviction is in flight.
    fn shut(&self) -> Option<&PodDisruptionBudgetStatus> {
        let gate = self.gate()?;
        let status = gate.status.as_ref().filter(|status| status.observed_generation == gate.metadata.generation)?;
        let is_quiet = status.disrupted_pods.as_ref().is_none_or(|pods| pods.is_empty());
        (is_quiet && allows_none(gate.spec.as_ref()?)).then_some(status)
    }

    pub fn are_closed(&self) -> bool {
        self.shut().is_some()
    }

    /// The round of these pods, and whether the gate has it already.
    fn round(&self, evictable: &[&Pod]) -> (String, bool) {
        let pods = digest(&evictable.iter().map(|pod| pod.uid()).collect());
        match self.gate().and_then(|gate| gate.annotations().get(ROUND)).filter(|round| round.starts_with(&pods)) {
            Some(round) => (round.clone(), true),
            None => {
                (format!("{pods}-{}", self.gate().and_then(ResourceExt::resource_version).unwrap_or_default()), false)
            }
        }
    }

    /// Labels change only behind a shut gate, and it opens only on what was observed while it was shut.
    pub fn step(&self, evictable: &[&Pod]) -> Step {
        let (round, has_begun) = self.round(evictable);
        let relabel = |pod: &Pod| match evictable.iter().any(|it| it.metadata.uid == pod.metadata.uid) {
            true => let_go(pod),
            false => hold_back(pod, &round),
        };
        // While the gate stays shut, labels mean nothing.
        let labels: Vec<Write> = self.live.node_pods().filter(|_| !evictable.is_empty()).filter_map(relabel).collect();

        let count = i32::try_from(evictable.len()).unwrap_or(i32::MAX);
        let all_but_one = Some(Int(count - 1));
        let minimum = self.gate().and_then(|gate| gate.spec.as_ref()?.min_available.clone());
        let is_open = minimum == all_but_one;
        // An opening comes last in a reconcile, too late to replace a `maxUnavailable` that is about to be miscounted.
        let stays_shut = self.are_owned || minimum.is_some();
        let may_open = stays_shut && self.shut().is_some_and(|status| status.current_healthy == count);
        let is_prepared = count > 0 && has_begun && labels.is_empty();
        let opens = is_prepared && (is_open || may_open);
        // Kubernetes does not count again when a pod loses its label, but does when the budget changes.
        let is_miscounted = is_prepared && !opens && self.are_closed();
        let recount = is_miscounted.then_some(Int(ALL + i32::from(minimum == Some(Int(ALL)))));
        let [gate, rest] = names(self.set);
        let mut gate = self.budget(&gate, "In", if opens { all_but_one } else { recount });
        gate.annotations_mut().insert(ROUND.into(), round);
        let [gate, rest] =
            [gate, self.budget(&rest, "NotIn", None)].map(|budget| Child::new(Kind::PodDisruptionBudget, &budget));
        Step { gate, rest, labels, opens, is_settled: self.are_owned && (count == 0 || opens) }
    }

    fn budget(&self, name: &str, operator: &str, min_available: Option<IntOrString>) -> PodDisruptionBudget {
        let (owner, min_available) = (&self.set.owner, min_available.or((!self.are_owned).then_some(Int(ALL))));
        let label = LabelSelectorRequirement {
            key: EVICTABLE.into(),
            operator: operator.into(),
            values: Some(vec!["true".into()]),
        };
        let spec = PodDisruptionBudgetSpec {
            selector: Some(LabelSelector {
                match_labels: Some(pods_with(owner, NODE_LABEL)),
                match_expressions: Some(vec![label]),
            }),
            max_unavailable: min_available.is_none().then_some(Int(0)),
            min_available,
            ..Default::default()
        };
        PodDisruptionBudget { metadata: owner.child(name), spec: Some(spec), status: None }
    }
}

fn is_labelled(pod: &Pod) -> bool {
    pod.labels().get(EVICTABLE).is_some_and(|value| value == "true")
}

fn let_go(pod: &Pod) -> Option<Write> {
    (!is_labelled(pod)).then(|| {
        let (uid, version) = (pod.uid(), pod.resource_version());
        let metadata =
            json!({"uid": uid, "resourceVersion": version, "labels": {EVICTABLE: "true"}, "annotations": {ROUND: null}});
        Write { kind: Kind::Pod, name: pod.name_any(), verb: Verb::Patch(json!({"metadata": metadata})) }
    })
}

fn hold_back(pod: &Pod, round: &String) -> Option<Write> {
    let (label, mark) = ((EVICTABLE.to_owned(), None), (ROUND.to_owned(), Some(round.clone())));
    metadata::patch(Kind::Pod, &pod.metadata, [label].into(), [mark].into())
        .filter(|_| is_labelled(pod) || pod.annotations().get(ROUND) != Some(round))
}
