//! The two disruption budgets. One allows a single eviction among the pods that could be spared, and one allows none of
//! the rest. A new pod has no label, so after that eviction both stay shut until the operator has seen it caught up.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec, PodDisruptionBudgetStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString::{self, Int};
use kube::ResourceExt;
use quorate_api::keys::EVICTABLE;

use super::live::Live;
use super::{NODE_LABEL, NodeSet};
use crate::children::Child;
use crate::metadata::{self, Changes};
use crate::network::pods_with;
use crate::world::{Kind, Write};

/// Not used all the time, as alerts take a budget that cannot be met for a fault.
const ALL: i32 = 1_000_000;

/// Of the budget for evictable pods, and of that for the rest. No resource's name has a dot.
pub(super) fn names(set: &NodeSet) -> [String; 2] {
    let name = if set.owner.kind == Kind::KafkaCluster { set.owner.name.clone() } else { set.name() };
    [name.clone(), format!("{name}.rest")]
}

/// The budgets of the resource that a set belongs to.
pub(super) struct Budgets<'a> {
    pub set: &'a NodeSet,
    pub live: &'a Live,
    /// Whether every pod has its StatefulSet, and will keep it. Kubernetes miscounts `maxUnavailable` otherwise.
    pub are_owned: bool,
}

pub(super) struct Step {
    /// To be written before the labels, in this order, so that no pod is ever without a budget.
    pub budgets: [Child; 2],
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
        let spec = gate.spec.as_ref()?;
        (is_quiet && (spec.max_unavailable == Some(Int(0)) || matches!(spec.min_available, Some(Int(ALL..)))))
            .then_some(status)
    }

    pub fn are_closed(&self) -> bool {
        self.shut().is_some()
    }

    /// Labels change only behind a shut gate, and it opens only on what was observed while it was shut.
    pub fn step(&self, evictable: &[&Pod]) -> Step {
        let relabel = |pod: &Pod| {
            let wanted = evictable.iter().any(|it| it.metadata.uid == pod.metadata.uid).then(|| "true".to_owned());
            let labels = [(EVICTABLE.to_owned(), wanted.clone())].into();
            metadata::patch(Kind::Pod, &pod.metadata, labels, Changes::new())
                .filter(|_| pod.labels().get(EVICTABLE) != wanted.as_ref())
        };
        // While the gate stays shut, labels mean nothing.
        let staying =
            self.live.pods.values().filter(|pod| !evictable.is_empty() && pod.metadata.deletion_timestamp.is_none());
        let labels: Vec<Write> = staying.filter_map(relabel).collect();

        let count = i32::try_from(evictable.len()).unwrap_or(i32::MAX);
        let all_but_one = Some(Int(count - 1));
        let is_open =
            self.gate().and_then(|gate| gate.spec.as_ref()).is_some_and(|spec| spec.min_available == all_but_one);
        let may_open = self.shut().is_some_and(|status| status.current_healthy == count);
        let opens = count > 0 && labels.is_empty() && (is_open || may_open);
        // Kubernetes does not count again when a pod loses its label, but does when the budget changes.
        let is_miscounted = count > 0 && labels.is_empty() && !opens && self.are_closed();
        let generation = self.gate().and_then(|gate| gate.metadata.generation).unwrap_or_default();
        let recount = is_miscounted.then_some(Int(ALL + i32::from(generation % 2 == 0)));
        let [gate, rest] = names(self.set);
        let budgets =
            [self.budget(&rest, "NotIn", None), self.budget(&gate, "In", if opens { all_but_one } else { recount })];
        Step { budgets, labels, opens, is_settled: self.are_owned && (count == 0 || opens) }
    }

    fn budget(&self, name: &str, operator: &str, min_available: Option<IntOrString>) -> Child {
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
        Child::new(
            Kind::PodDisruptionBudget,
            &PodDisruptionBudget { metadata: owner.child(name), spec: Some(spec), status: None },
        )
    }
}
