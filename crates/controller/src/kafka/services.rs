//! A cluster's Services and its disruption budget.

use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use quorate_api::{Listener, Role};
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};

use super::render::Rendered;
use crate::children::{Child, Labels};
use crate::nodeset::NODE_LABEL;
use crate::nodeset::live::Live;
use crate::owner::Owner;
use crate::world::Kind;

/// On a pod: the comma-separated ports that its server listens on.
pub(super) const PORTS_ANNOTATION: &str = "quorate.dev/ports";

#[derive(Clone, Copy)]
pub(super) enum Front {
    Nodes,
    Controllers,
    Bootstrap,
}

impl Front {
    pub fn name(self, owner: &Owner) -> String {
        let suffix = match self {
            Self::Nodes => "nodes",
            Self::Controllers => "controllers",
            Self::Bootstrap => "bootstrap",
        };
        format!("{}-{suffix}", owner.name)
    }

    /// Without the cluster's domain, which a pod's search path supplies, whatever it is.
    pub fn host(self, owner: &Owner) -> String {
        format!("{}.{}.svc", self.name(owner), owner.namespace)
    }
}

/// On the pods that have the role.
pub(super) fn role_label(role: Role) -> &'static str {
    match role {
        Role::Controller => "quorate.dev/controller",
        Role::Broker => "quorate.dev/broker",
    }
}

/// The ports that nodes with these roles listen on.
pub(super) fn ports(roles: &[Role], listeners: &[Listener]) -> Vec<(String, i32)> {
    let mut ports = Vec::new();
    if roles.contains(&Role::Controller) {
        ports.push(("controller".to_owned(), CONTROLLER_PORT.into()));
    }
    if roles.contains(&Role::Broker) {
        ports.push(("replication".to_owned(), REPLICATION_PORT.into()));
        ports.extend(listeners.iter().map(|listener| (listener.name.clone(), listener.port)));
    }
    ports
}

/// A Service finds a container's port by this name, so it leads only to the pods that listen there.
pub(super) fn port_name(port: i32) -> String {
    format!("tcp-{port}")
}

/// The spec's listeners, and those that brokers keep until they restart.
fn listeners_in_use(rendered: &Rendered, live: &Live) -> Vec<Listener> {
    let mut listeners = rendered.intent.spec.listeners.clone();
    let lists: Vec<String> = rendered.pools.iter().flat_map(|pool| live.in_use(&pool.set, PORTS_ANNOTATION)).collect();
    for port in lists.iter().flat_map(|list| list.split(',')).filter_map(|port| port.parse::<i32>().ok()) {
        let own = [CONTROLLER_PORT, REPLICATION_PORT].map(i32::from).contains(&port);
        if !own && listeners.iter().all(|listener| listener.port != port) {
            // No listener's name starts with a digit.
            listeners.push(Listener { name: format!("{port}-retiring"), port });
        }
    }
    listeners
}

pub(super) fn render(rendered: &Rendered, live: &Live) -> Vec<Child> {
    let (owner, listeners) = (&rendered.owner, &listeners_in_use(rendered, live));
    let selector = |label: &str| -> Labels {
        owner.selector().into_iter().chain([(label.to_owned(), "true".to_owned())]).collect()
    };
    let service = |front: Front, label: &str, roles: &[Role]| {
        let port = |(name, port)| ServicePort {
            name: Some(name),
            port,
            target_port: Some(IntOrString::String(port_name(port))),
            app_protocol: Some("tcp".into()),
            ..Default::default()
        };
        // Nodes need each other's names in order to become ready.
        let headless = !matches!(front, Front::Bootstrap);
        let spec = ServiceSpec {
            selector: Some(selector(label)),
            ports: Some(ports(roles, listeners).into_iter().map(port).collect()),
            cluster_ip: headless.then(|| "None".into()),
            publish_not_ready_addresses: headless.then_some(true),
            ..Default::default()
        };
        Child::new(
            Kind::Service,
            &Service { metadata: owner.child(&front.name(owner)), spec: Some(spec), status: None },
        )
    };
    let budget = PodDisruptionBudgetSpec {
        max_unavailable: Some(IntOrString::Int(1)),
        selector: Some(LabelSelector { match_labels: Some(selector(NODE_LABEL)), ..Default::default() }),
        ..Default::default()
    };
    vec![
        service(Front::Nodes, NODE_LABEL, &[Role::Controller, Role::Broker]),
        service(Front::Controllers, role_label(Role::Controller), &[Role::Controller]),
        service(Front::Bootstrap, role_label(Role::Broker), &[Role::Broker]),
        Child::new(
            Kind::PodDisruptionBudget,
            &PodDisruptionBudget { metadata: owner.child(&owner.name), spec: Some(budget), status: None },
        ),
    ]
}
