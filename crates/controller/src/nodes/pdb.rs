//! When a pod may be evicted. `docs/architecture.md` has a diagram.
//!
//! A cluster has two PodDisruptionBudgets. The *evictable* PDB selects the pods with the label `quorate.dev/evictable`, and while
//! it is open it allows one eviction among them. The *rest* PDB selects the other pods, and allows none. A recreated pod has no
//! label, so after one eviction both allow none until Quorate has checked the ISRs and the quorum again.
//!
//! - `evictable` in the planner's `drain.rs` chooses the pods that the cluster could spare. While a wave is due, it gets none.
//! - [`Pdbs::step`] takes the labels and the PDB one step towards that choice.
//! - `nodes/writes.rs` writes a closed PDB before anything else, and an open one last.
//! - `engine/apply.rs` calls [`close_all`] when a reconcile stops before it has a plan.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec, PodDisruptionBudgetStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString::Int;
use kube::ResourceExt;
use quorate_api::keys::EVICTABLE;
use serde_json::json;

use crate::digest::digest;
use crate::nodes::inventory::Inventory;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::metadata;
use crate::objects::network::pods_with;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::state::{EVICTION_ROUND, NODE_LABEL};

/// The default of `unhealthyPodEvictionPolicy`. Setting or clearing it changes a PDB's generation, and nothing else.
const IF_HEALTHY_BUDGET: &str = "IfHealthyBudget";

/// Closes each PDB that is open, with no need of a spec.
pub fn close_all(existing: &Existing) -> Vec<Write> {
    let close = |(name, _): (&str, _)| {
        let PodDisruptionBudget { metadata, spec, .. } =
            existing.get(name).filter(|_| existing.is_ours(Kind::PodDisruptionBudget, name))?;
        let selector = spec.filter(|spec| !allows_none(spec))?.selector;
        let ObjectMeta { name, labels, annotations, owner_references, .. } = metadata;
        let closed = PodDisruptionBudget {
            metadata: ObjectMeta { name, labels, annotations, owner_references, ..Default::default() },
            spec: Some(PodDisruptionBudgetSpec { selector, ..Default::default() }),
            status: None,
        };
        existing.apply(&Child::new(&closed))
    };
    existing.all_metadata(Kind::PodDisruptionBudget).filter_map(close).collect()
}

/// With neither number, Kubernetes expects no pod and allows no eviction. `maxUnavailable: 0` would say so more plainly,
/// but AKS refuses to upgrade a cluster that has it, common policies deny it, and it is miscounted over a pod that has
/// lost its StatefulSet.
fn allows_none(spec: &PodDisruptionBudgetSpec) -> bool {
    spec.max_unavailable.is_none() && spec.min_available.is_none()
}

/// What a PDB is to be.
#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    Closed,
    /// Closed, and changed so that Kubernetes counts its pods again. It does not when a pod only loses its label.
    Recounting {
        sets_policy: bool,
    },
    Open {
        min_available: i32,
    },
}

/// The two PDBs of a resource.
pub struct Pdbs<'a> {
    pub owner: &'a Owner,
    /// Any of its pools. A kind with one pool names its PDBs after that.
    pub pool: &'a str,
    pub inventory: &'a Inventory,
}

pub struct PdbStep {
    pub evictable: Child,
    pub rest: Child,
    /// The pods' labels, to be written after both PDBs.
    pub labels: Vec<Write>,
    /// Whether `evictable` allows an eviction.
    pub opens: bool,
    pub is_settled: bool,
}

impl Pdbs<'_> {
    fn evictable_pdb(&self) -> Option<&PodDisruptionBudget> {
        self.inventory.pdbs.get(&self.names()[0])
    }

    /// The evictable PDB's status, if it allows no eviction, Kubernetes has seen that, and no eviction is in flight.
    fn closed_status(&self) -> Option<&PodDisruptionBudgetStatus> {
        let pdb = self.evictable_pdb()?;
        let status = pdb.status.as_ref().filter(|status| status.observed_generation == pdb.metadata.generation)?;
        let is_quiet = status.disrupted_pods.as_ref().is_none_or(|pods| pods.is_empty());
        (is_quiet && allows_none(pdb.spec.as_ref()?)).then_some(status)
    }

    pub fn is_confirmed_closed(&self) -> bool {
        self.closed_status().is_some()
    }

    /// The annotation that names this set of evictable pods, and whether the PDB has it already.
    ///
    /// The PDB and every other pod get it before the PDB opens. That changes their resource versions, so a delayed write for
    /// an earlier set fails its precondition.
    fn round(&self, evictable: &[&Pod]) -> (String, bool) {
        let pods = digest(&evictable.iter().map(|pod| pod.uid()).collect());
        match self
            .evictable_pdb()
            .and_then(|pdb| pdb.annotations().get(EVICTION_ROUND))
            .filter(|round| round.starts_with(&pods))
        {
            Some(round) => (round.clone(), true),
            None => (
                format!("{pods}-{}", self.evictable_pdb().and_then(ResourceExt::resource_version).unwrap_or_default()),
                false,
            ),
        }
    }

    /// The next step towards letting one of the `evictable` pods be evicted.
    ///
    /// Labels change only while the PDB is closed. It opens once they are all in place, and Kubernetes has counted as many
    /// healthy pods as were planned for.
    pub fn step(&self, evictable: &[&Pod]) -> PdbStep {
        let count = i32::try_from(evictable.len()).unwrap_or(i32::MAX);
        let (round, pdb_has_round) = self.round(evictable);
        let labels = self.relabel(evictable, &round);
        let is_prepared = count > 0 && pdb_has_round && labels.is_empty();
        let state = if is_prepared { self.once_labelled(count) } else { State::Closed };
        let opens = matches!(state, State::Open { .. });

        let [evictable_name, rest_name] = self.names();
        let mut evictable = self.pdb(&evictable_name, "In", state);
        evictable.annotations_mut().insert(EVICTION_ROUND.into(), round);
        PdbStep {
            evictable: Child::new(&evictable),
            rest: Child::new(&self.pdb(&rest_name, "NotIn", State::Closed)),
            labels,
            opens,
            is_settled: count == 0 || opens,
        }
    }

    /// The evictable PDB's next state, when exactly the `count` evictable pods have the label.
    fn once_labelled(&self, count: i32) -> State {
        let spec = self.evictable_pdb().and_then(|pdb| pdb.spec.clone()).unwrap_or_default();
        let open = State::Open { min_available: count - 1 };
        match self.closed_status() {
            Some(status) if status.current_healthy == count => open,
            Some(_) => State::Recounting { sets_policy: spec.unhealthy_pod_eviction_policy.is_none() },
            None if spec.min_available == Some(Int(count - 1)) => open,
            None => State::Closed,
        }
    }

    fn relabel(&self, evictable: &[&Pod], round: &String) -> Vec<Write> {
        // With no evictable pod the PDB stays closed, and the labels do not matter.
        if evictable.is_empty() {
            return Vec::new();
        }
        let relabel = |pod: &Pod| match evictable.iter().any(|it| it.metadata.uid == pod.metadata.uid) {
            true => label_evictable(pod),
            false => unlabel(pod, round),
        };
        self.inventory.node_pods().filter_map(relabel).collect()
    }

    fn names(&self) -> [String; 2] {
        self.owner.layout().pdbs(self.pool)
    }

    fn pdb(&self, name: &str, operator: &str, state: State) -> PodDisruptionBudget {
        let owner = self.owner;
        let (min_available, sets_policy) = match state {
            State::Closed => (None, false),
            State::Recounting { sets_policy } => (None, sets_policy),
            State::Open { min_available } => (Some(Int(min_available)), false),
        };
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
            min_available,
            max_unavailable: None,
            unhealthy_pod_eviction_policy: sets_policy.then(|| IF_HEALTHY_BUDGET.into()),
        };
        PodDisruptionBudget { metadata: owner.child(name), spec: Some(spec), status: None }
    }
}

fn is_labelled(pod: &Pod) -> bool {
    pod.labels().get(EVICTABLE).is_some_and(|value| value == "true")
}

fn label_evictable(pod: &Pod) -> Option<Write> {
    (!is_labelled(pod)).then(|| {
        let (uid, version) = (pod.uid(), pod.resource_version());
        let metadata =
            json!({"uid": uid, "resourceVersion": version, "labels": {EVICTABLE: "true"}, "annotations": {EVICTION_ROUND: null}});
        Write { kind: Kind::Pod, name: pod.name_any(), verb: Verb::Patch(json!({"metadata": metadata})) }
    })
}

fn unlabel(pod: &Pod, round: &String) -> Option<Write> {
    let (label, mark) = ((EVICTABLE.to_owned(), None), (EVICTION_ROUND.to_owned(), Some(round.clone())));
    metadata::patch(Kind::Pod, &pod.metadata, [label].into(), [mark].into())
        .filter(|_| is_labelled(pod) || pod.annotations().get(EVICTION_ROUND) != Some(round))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// The pods `a`, `b` and `c`, and a PDB that is in the round of `a` and `b`.
    #[derive(Clone, Copy)]
    struct Cluster {
        /// Whether `a` and `b` have the label, and `c` has the round.
        is_labelled: bool,
        spec: &'static str,
        healthy: i32,
        is_observed: bool,
    }

    const CLOSED: &str = "{}";
    const RECOUNTING: &str = r#"{"unhealthyPodEvictionPolicy":"IfHealthyBudget"}"#;
    const OPEN: &str = r#"{"minAvailable":1}"#;
    const COUNTED: Cluster = Cluster { is_labelled: true, spec: CLOSED, healthy: 2, is_observed: true };

    impl Cluster {
        fn inventory(self) -> Inventory {
            let round = format!("{}-1", digest(&json!(["a", "b"])));
            let mut inventory = Inventory::default();
            for name in ["a", "b", "c"] {
                let mut metadata = json!({"name": name, "uid": name, "labels": {NODE_LABEL: "true"}});
                if self.is_labelled && name == "c" {
                    metadata["annotations"] = json!({EVICTION_ROUND: round});
                } else if self.is_labelled {
                    metadata["labels"][EVICTABLE] = json!("true");
                }
                inventory.pods.insert(name.to_owned(), serde_json::from_value(json!({"metadata": metadata})).unwrap());
            }
            let spec = serde_json::from_str::<Value>(self.spec).unwrap();
            let observed_generation = if self.is_observed { 2 } else { 1 };
            let pdb = json!({
                "metadata": {"generation": 2, "annotations": {EVICTION_ROUND: round}},
                "spec": spec,
                "status": {"observedGeneration": observed_generation, "currentHealthy": self.healthy},
            });
            inventory.pdbs.insert("k".to_owned(), serde_json::from_value(pdb).unwrap());
            inventory
        }
    }

    #[test]
    fn the_pdb_opens_only_once_the_labels_are_in_place_and_kubernetes_has_counted_them() {
        let open = Cluster { spec: OPEN, ..COUNTED };
        // The evictable pods, and then the expected spec and number of pods to patch.
        let cases = [
            ("not labelled", Cluster { is_labelled: false, ..COUNTED }, "ab", CLOSED, 3),
            ("not observed", Cluster { is_observed: false, ..COUNTED }, "ab", CLOSED, 0),
            ("miscounted", Cluster { healthy: 3, ..COUNTED }, "ab", RECOUNTING, 0),
            ("miscounted again", Cluster { healthy: 3, spec: RECOUNTING, ..COUNTED }, "ab", CLOSED, 0),
            ("closed by an earlier release", Cluster { spec: r#"{"maxUnavailable":0}"#, ..COUNTED }, "ab", CLOSED, 0),
            ("counted", COUNTED, "ab", OPEN, 0),
            ("open", open, "ab", OPEN, 0),
            ("open for other pods", open, "a", CLOSED, 2),
            ("open with none to spare", open, "", CLOSED, 0),
        ];
        let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "uid");
        let without_selector = |pdb: &Child| {
            let mut spec = pdb.body["spec"].as_object().unwrap().clone();
            spec.remove("selector");
            Value::Object(spec).to_string()
        };
        for (case, cluster, names, spec, patches) in cases {
            let inventory = cluster.inventory();
            let evictable = Vec::from_iter(names.chars().map(|name| &inventory.pods[&name.to_string()]));
            let step = Pdbs { owner: &owner, pool: "p", inventory: &inventory }.step(&evictable);

            assert_eq!((without_selector(&step.evictable).as_str(), step.labels.len()), (spec, patches), "{case}");
            assert_eq!(step.opens, spec == OPEN, "{case}");
            assert_eq!(without_selector(&step.rest), CLOSED, "{case}");
        }
    }
}
