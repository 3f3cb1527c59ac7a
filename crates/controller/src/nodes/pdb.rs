//! When a pod may be evicted. `docs/architecture.md` has a diagram.
//!
//! A cluster has two PodDisruptionBudgets. The *evictable* PDB selects the pods with the label `quorate.dev/evictable`, and while
//! it is open it allows one eviction among them. The *rest* PDB selects the other pods, and allows none. A recreated pod has no
//! label, so after one eviction both allow none until Quorate has seen that pod catch up.
//!
//! - `evictable` in the planner's `drain.rs` chooses the pods that the cluster could spare. While a wave is due, it gets none.
//! - [`Pdbs::step`] takes the labels and the PDB one step towards that choice.
//! - `nodes/writes.rs` writes a closed PDB before anything else, and an open one last.
//! - `engine/apply.rs` calls [`close_all`] when a reconcile stops before it has a plan.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec, PodDisruptionBudgetStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString::{self, Int};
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

/// As `minAvailable`, this allows no eviction even while the StatefulSet is missing. `maxUnavailable: 0` is used where
/// it can be, since common alerts report a PDB that cannot be met.
const MORE_THAN_ALL_PODS: i32 = 1_000_000;

/// Closes each PDB that is open, with no need of a spec.
pub fn close_all(existing: &Existing) -> Vec<Write> {
    let close = |(name, _): (&str, _)| {
        let PodDisruptionBudget { metadata, spec, .. } =
            existing.get(name).filter(|_| existing.is_ours(Kind::PodDisruptionBudget, name))?;
        let selector = spec.filter(|spec| !allows_none(spec))?.selector;
        let ObjectMeta { name, labels, annotations, owner_references, .. } = metadata;
        let closed = PodDisruptionBudget {
            metadata: ObjectMeta { name, labels, annotations, owner_references, ..Default::default() },
            spec: Some(PodDisruptionBudgetSpec {
                selector,
                min_available: Some(Int(MORE_THAN_ALL_PODS)),
                ..Default::default()
            }),
            status: None,
        };
        existing.apply(&Child::new(&closed))
    };
    existing.all_metadata(Kind::PodDisruptionBudget).filter_map(close).collect()
}

/// A `minAvailable` that allows no eviction, and differs from the current one.
fn another_closed_value(current: Option<IntOrString>) -> IntOrString {
    if current == Some(Int(MORE_THAN_ALL_PODS)) { Int(MORE_THAN_ALL_PODS + 1) } else { Int(MORE_THAN_ALL_PODS) }
}

fn allows_none(spec: &PodDisruptionBudgetSpec) -> bool {
    spec.max_unavailable == Some(Int(0)) || matches!(spec.min_available, Some(Int(MORE_THAN_ALL_PODS..)))
}

/// The two PDBs of a resource.
pub struct Pdbs<'a> {
    pub owner: &'a Owner,
    /// Any of its pools. A kind with one pool names its PDBs after that.
    pub pool: &'a str,
    pub inventory: &'a Inventory,
    /// Whether every pod belongs to a StatefulSet, and will go on doing so. Kubernetes counts `maxUnavailable` from the
    /// StatefulSets' sizes, so otherwise a PDB is closed with [`MORE_THAN_ALL_PODS`] instead.
    pub sizes_are_reliable: bool,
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

    pub fn are_closed(&self) -> bool {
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

        let all_but_one = Some(Int(count - 1));
        let min_available = self.evictable_pdb().and_then(|pdb| pdb.spec.as_ref()?.min_available.clone());
        let is_open = min_available == all_but_one;
        // Opening is a reconcile's last write, and may be skipped. A `maxUnavailable` that Kubernetes is about to miscount
        // has to be replaced first, by an ordinary closing write.
        let is_closed_reliably = self.sizes_are_reliable || min_available.is_some();
        let is_counted = self.closed_status().is_some_and(|status| status.current_healthy == count);
        let opens = is_prepared && (is_open || is_counted && is_closed_reliably);

        // Kubernetes does not count again when a pod loses its label, but it does whenever the PDB changes.
        let needs_recount = is_prepared && !opens && self.are_closed();
        let min_available =
            if opens { all_but_one } else { needs_recount.then(|| another_closed_value(min_available)) };

        let [evictable_name, rest_name] = self.names();
        let mut evictable = self.pdb(&evictable_name, "In", min_available);
        evictable.annotations_mut().insert(EVICTION_ROUND.into(), round);
        PdbStep {
            evictable: Child::new(&evictable),
            rest: Child::new(&self.pdb(&rest_name, "NotIn", None)),
            labels,
            opens,
            is_settled: self.sizes_are_reliable && (count == 0 || opens),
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

    fn pdb(&self, name: &str, operator: &str, min_available: Option<IntOrString>) -> PodDisruptionBudget {
        let (owner, min_available) =
            (self.owner, min_available.or((!self.sizes_are_reliable).then_some(Int(MORE_THAN_ALL_PODS))));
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
        /// `None` stands for `maxUnavailable: 0`.
        min_available: Option<i32>,
        healthy: i32,
        is_observed: bool,
        sizes_are_reliable: bool,
    }

    const COUNTED: Cluster =
        Cluster { is_labelled: true, min_available: None, healthy: 2, is_observed: true, sizes_are_reliable: true };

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
            let spec = self.min_available.map_or(json!({"maxUnavailable": 0}), |pods| json!({"minAvailable": pods}));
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
        const ALL: i32 = MORE_THAN_ALL_PODS;
        let open = Cluster { min_available: Some(1), ..COUNTED };
        // The evictable pods, and then the expected `minAvailable` and number of pods to patch.
        let cases = [
            ("not labelled", Cluster { is_labelled: false, ..COUNTED }, "ab", None, 3),
            ("not observed", Cluster { is_observed: false, ..COUNTED }, "ab", None, 0),
            ("miscounted", Cluster { healthy: 3, ..COUNTED }, "ab", Some(ALL), 0),
            ("miscounted again", Cluster { healthy: 3, min_available: Some(ALL), ..COUNTED }, "ab", Some(ALL + 1), 0),
            ("about to be miscounted", Cluster { sizes_are_reliable: false, ..COUNTED }, "ab", Some(ALL), 0),
            ("counted", COUNTED, "ab", Some(1), 0),
            ("open", open, "ab", Some(1), 0),
            ("open for other pods", open, "a", None, 2),
            ("open with none to spare", open, "", None, 0),
        ];
        let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "uid");
        let is_closed = |spec: &Value| allows_none(&serde_json::from_value(spec.clone()).unwrap());
        for (case, cluster, names, min_available, patches) in cases {
            let inventory = cluster.inventory();
            let evictable = Vec::from_iter(names.chars().map(|name| &inventory.pods[&name.to_string()]));
            let sizes_are_reliable = cluster.sizes_are_reliable;
            let step = Pdbs { owner: &owner, pool: "p", inventory: &inventory, sizes_are_reliable }.step(&evictable);

            let spec = &step.evictable.body["spec"];
            assert_eq!((&spec["minAvailable"], step.labels.len()), (&json!(min_available), patches), "{case}");
            assert_eq!(step.opens, !is_closed(spec), "{case}");
            assert!(is_closed(&step.rest.body["spec"]), "{case}");
        }
    }
}
