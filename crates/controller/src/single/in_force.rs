//! Rendering a set's spec, and putting it in force.

use std::collections::BTreeSet;

use async_trait::async_trait;
use quorate_api::{Notice, Problem};
use quorate_node_spec::NodeSpec;

use super::{System, nodes_service};
use crate::admission::{Age, Context, Input, Judge, Objection, Workloads};
use crate::children::{Child, Existing};
use crate::network::{self, Reach};
use crate::nodeset::{Customized, NODE_LABEL, NodeSet, Server, object_names};
use crate::overrides::Shape;
use crate::world::ApiError;

pub(super) struct Admission<'a, S: System> {
    pub context: Context<'a, S::Spec>,
    pub memory: &'a S::Facts,
}

pub(super) struct Rendered {
    pub set: NodeSet,
    /// Those that depend on the spec alone.
    pub children: Vec<Child>,
    /// It is among them.
    pub policy: Child,
    /// The requested labels, and the zone's.
    pub node_labels: BTreeSet<String>,
    pub warnings: Vec<Notice>,
}

#[async_trait]
impl<S: System> Judge for Admission<'_, S> {
    type Spec = S::Spec;
    type Rendered = Rendered;
    type InForce = (Input<S::Spec>, Rendered);

    fn context(&self) -> &Context<'_, S::Spec> {
        &self.context
    }

    fn render(&self, input: &Input<S::Spec>, age: Age) -> Result<Rendered, Vec<Problem>> {
        let (intent, options) = (&input.intent, self.context.options);
        let spec = S::set_spec(&intent.spec);
        let owner = self.context.owner.with_common(&spec.common_labels, &spec.common_annotations, [&spec.storage]);
        let (node_labels, mut problems) =
            options.exposed_node_labels.check(&intent.node_labels, spec.zone_awareness.as_ref());
        let design = S::design(&owner, &intent.spec, &mut problems);
        let design = age.admit(design, problems)?;

        let Customized { image, pod, installer, mut revision } = Customized::new(
            options,
            &intent.overrides,
            (design.pool, design.container),
            design.image,
            spec.pod.as_ref(),
            &spec.sizing(),
        );
        let spread_over = spec.zone_awareness.as_ref().map(|zones| zones.node_label.clone());
        let zone_label = spread_over.clone().filter(|_| design.reads_zone);
        revision.add("zoneAwareness", &zone_label);
        revision.extend(design.revision);
        let ports = [design.client_ports.clone(), design.node_ports].concat();
        let service = nodes_service(&owner.name, design.pool);
        let set = NodeSet {
            pool: design.pool.into(),
            ids: design.first_id..design.first_id + spec.replicas,
            // So they restart one at a time, the leader last.
            votes: true,
            labels: [].into(),
            annotations: [].into(),
            server: Server {
                container: design.container,
                image,
                resources: spec.resources.clone(),
                ports: network::container_ports(&ports),
                check: design.check,
                linger_seconds: design.linger_seconds,
                writable_root: design.writable_root,
                data_path: design.data_path,
                user: options.platform.user(design.user),
                volumes: design.volumes,
            },
            storage: spec.storage.clone(),
            pod,
            spread_over,
            apart_from: NODE_LABEL,
            shares_hosts: spec.shared_hosts,
            stops_before_erasure: false,
            installer,
            node_spec: NodeSpec { domain: owner.host(&service), zone_label, server: design.server },
            secret_settings: [].into(),
            revision,
            service,
            owner,
        };
        let policy = S::network_policy(&set.owner, &intent.spec, options);
        let fronts = vec![
            network::service(&set.owner, &set.service, NODE_LABEL, &ports, Reach::EachPod),
            network::service(&set.owner, &set.name(), NODE_LABEL, &design.client_ports, Reach::AnyReadyPod),
            policy.clone(),
        ];
        let children = [fronts, set.fixed_config()].concat();
        Ok(Rendered { set, children, policy, node_labels, warnings: design.warnings })
    }

    fn shapes(rendered: &Rendered) -> Vec<Shape> {
        vec![rendered.set.shape()]
    }

    fn workloads(&self, rendered: &Rendered) -> Workloads {
        [rendered.set.final_statefulset(self.context.live), rendered.policy.clone()]
            .map(|it| ("spec".to_owned(), it))
            .into()
    }

    async fn put_in_force(
        &self,
        input: Input<S::Spec>,
        age: Age,
        existing: &mut Existing<'_>,
    ) -> Result<Result<Self::InForce, Objection>, ApiError> {
        let Context { live, accepted, .. } = self.context;
        let rendered = match self.render(&input, age) {
            Ok(rendered) => rendered,
            Err(problems) => return Ok(Err(Objection::refusal(problems))),
        };
        let set = &rendered.set;
        let mut problems = Vec::from_iter(set.class_change("spec", live));
        if let Some(accepted) = accepted.filter(|_| age == Age::New) {
            problems.extend(S::refusals(&input.intent.spec, &accepted.intent.spec, self.memory));
        }
        let accepted_spec = input.children(&set.owner);
        let names = accepted_spec.iter().chain(&rendered.children).map(|child| (child.kind, child.name.clone()));
        let names = names.chain(object_names(&[set])).collect();
        let problems = self.context.vet(&input, problems, names, || self.workloads(&rendered), existing).await?;
        Ok(if problems.is_empty() { Ok((input, rendered)) } else { Err(Objection::refusal(problems)) })
    }
}
