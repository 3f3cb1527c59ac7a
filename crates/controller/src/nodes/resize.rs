//! Changing a pod's CPU and memory in place. A pool's pods are resized one at a time, so that a bad value reaches only
//! one.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Pod, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys, quantity};
use quorate_node_spec::{NodeSpec, file};
use quorate_planner::{Nodes, Plan};
use serde_json::{Value, json};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::classes::{Chain, chain};
use crate::effects::event::Event;
use crate::metrics::measurement::{LiveChangeKind, Measurement};
use crate::nodes::node::Node;
use crate::nodes::pods;
use crate::nodes::revision::RevisionPart;
use crate::objects::existing::Existing;
use crate::objects::metadata::{self, Changes};
use crate::ports::kubernetes::{ApiError, Kind, Verb, Write, decode};
use crate::reader::Reader;
use crate::state::{FIXED_CONFIG, RESIZING, REVISION_PARTS};
use crate::text::counted;

/// A resize that is pending for this long is given up for a restart, which may find a Kubernetes node with room.
const PATIENCE: SignedDuration = SignedDuration::from_mins(5);

#[derive(Default)]
pub struct Resizes {
    /// The nodes that need no restart for their revision.
    pub in_place: Nodes,
    pub chains: Vec<Chain>,
    pub blockers: Vec<Notice>,
    /// The writes that would begin a pod's resize. Only these wait for a probation: one that has begun must finish.
    beginnings: Vec<Chain>,
}

impl Resizes {
    /// New resources are a new revision, even in place. So no further pod begins its resize until the probation is
    /// over.
    pub fn unless_on_probation(mut self, plan: &Plan) -> Self {
        if !plan.is_on_probation() {
            self.chains.append(&mut self.beginnings);
        }
        self
    }

    /// `nodes` are those of one set.
    pub async fn add(&mut self, io: &Reader, nodes: &[&Node<'_>], existing: &Existing, paused: bool) {
        let due: Vec<_> = nodes.iter().filter_map(|node| Resize::of(node, existing)).collect();
        let Some(next) = due.iter().find(|resize| resize.has_begun()).or(due.first()) else { return };
        let is_unsettled = |node: &&Node<'_>| {
            let has_change = |pod: &Pod| pod.annotations().contains_key(RESIZING) || node.outdated_parts().is_empty();
            node.id != next.node.id && node.pod.is_none_or(has_change) && !node.serves()
        };
        let chains = if next.has_begun() { &mut self.chains } else { &mut self.beginnings };
        let (pod, mut stuck) = (next.pod.name_any(), None);
        if !paused && (next.has_begun() || !nodes.iter().any(is_unsettled)) {
            let outcome = io.kubernetes_dry_runs.dry_run(&next.node.set.owner.namespace, &next.write()).await;
            // A LimitRange or a webhook may add to what is asked for.
            match outcome.and_then(|resized| decode::<Pod>(&resized)).map(|resized| resources_of(&resized, next.node)) {
                Ok(admitted) if amounts(&admitted) != amounts(&next.asked) => {
                    let mark = next.node.annotate(RESIZING, Some("true".into()));
                    chains.push(chain(mark.into_iter().chain([next.write()])));
                }
                Ok(_) if next.is_done() => {
                    let event = Event::normal("Resize", format!("Pod {pod} has its new resources, with no restart"));
                    let news =
                        [Action::Publish(event), Action::Count(Measurement::on_one_node(LiveChangeKind::Resources))];
                    chains.extend(next.conclusion().map(|write| chain([Action::Write(write)].into_iter().chain(news))));
                }
                Ok(_) => stuck = next.is_stuck(io.clock.now()).then_some(next.node.id),
                // Kubernetes is too old, or cannot make this change in place: a restart can.
                Err(ApiError::Refused { code: 400 | 403 | 404 | 405 | 422, .. }) => return,
                Err(_) => {}
            }
        }
        self.in_place.extend(due.iter().map(|resize| resize.node.id).filter(|id| Some(*id) != stuck));
        self.blockers.push(notice(
            StatusReason::Resizing,
            format!("resizing {pod} in place; {} in all, one at a time", counted(due.len(), "pod")),
        ));
    }
}

struct Resize<'a> {
    node: &'a Node<'a>,
    pod: &'a Pod,
    /// From the spec, with each missing request defaulted to its limit, as Kubernetes does.
    wanted: ResourceRequirements,
    asked: ResourceRequirements,
}

impl<'a> Resize<'a> {
    /// `Some` if the server runs, and only its resources are to change. A heap size that changes with the memory needs
    /// a restart.
    fn of(node: &'a Node<'a>, existing: &Existing) -> Option<Self> {
        let (pod, server) = (node.pod?, &node.set.server);
        let parts = node.outdated_parts();
        if parts != [RevisionPart::Resources.to_string()]
            && !(parts.is_empty() && pod.annotations().contains_key(RESIZING))
        {
            return None;
        }
        pods::process(pod, server.container)?;
        let running: NodeSpec = existing.json_file(pod.annotations().get(FIXED_CONFIG)?, file::NODE)?;

        let (asked, mut wanted) = (resources_of(pod, node), node.set.resources.clone().unwrap_or_default());
        wanted.requests = Some([wanted.limits.clone(), wanted.requests].into_iter().flatten().flatten().collect());
        (running == node.set.node_spec && asked.claims == wanted.claims).then_some(Self { node, pod, wanted, asked })
    }

    fn has_begun(&self) -> bool {
        self.pod.annotations().contains_key(RESIZING)
    }

    fn is_done(&self) -> bool {
        let given =
            pods::container(self.pod, self.node.set.server.container).and_then(|status| status.resources.clone());
        amounts(&given.unwrap_or_default()) == amounts(&self.asked)
    }

    fn is_stuck(&self, now: Timestamp) -> bool {
        let conditions = ["PodResizePending", "PodResizeInProgress"].map(|kind| pods::condition(self.pod, kind));
        conditions.into_iter().flatten().filter(|condition| condition.status == "True").any(|condition| {
            let is_current =
                condition.observed_generation.is_none_or(|seen| Some(seen) == self.pod.metadata.generation);
            let is_old =
                condition.last_transition_time.as_ref().is_some_and(|since| now.duration_since(since.0) > PATIENCE);
            is_old || is_current && condition.reason.as_deref() == Some("Infeasible")
        })
    }

    fn write(&self) -> Write {
        type Side = Option<BTreeMap<String, Quantity>>;
        let side = |asked: &Side, wanted: &Side| -> Value {
            let removed = asked.iter().flatten().map(|(name, _)| (name.clone(), Value::Null));
            removed.chain(wanted.iter().flatten().map(|(name, amount)| (name.clone(), json!(amount)))).collect()
        };
        let resources = json!({
            "requests": side(&self.asked.requests, &self.wanted.requests),
            "limits": side(&self.asked.limits, &self.wanted.limits),
        });
        let containers = json!([{"name": self.node.set.server.container, "resources": resources}]);
        let patch = json!({"metadata": {"uid": self.pod.uid()}, "spec": {"containers": containers}});
        Write { kind: Kind::Pod, name: self.pod.name_any(), verb: Verb::Resize(patch) }
    }

    fn conclusion(&self) -> Option<Write> {
        let revision = &self.node.set.revision;
        let marks = [
            (keys::REVISION, Some(revision.hash())),
            (REVISION_PARTS, Some(json!(revision).to_string())),
            (RESIZING, None),
        ];
        metadata::patch(
            Kind::Pod,
            &self.pod.metadata,
            Changes::new(),
            marks.map(|(key, value)| (key.to_owned(), value)).into(),
        )
    }
}

fn resources_of(pod: &Pod, node: &Node<'_>) -> ResourceRequirements {
    let mut containers = pod.spec.iter().flat_map(|spec| &spec.containers);
    containers.find(|it| it.name == node.set.server.container).and_then(|it| it.resources.clone()).unwrap_or_default()
}

fn amounts(resources: &ResourceRequirements) -> [BTreeMap<&String, Option<u128>>; 2] {
    [&resources.requests, &resources.limits]
        .map(|side| side.iter().flatten().map(|(name, amount)| (name, quantity::millis(&amount.0))).collect())
}
