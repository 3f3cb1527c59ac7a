//! A cluster's Services.

use quorate_api::{Listener, Role};
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};

use super::network_policy;
use super::render::Rendered;
use crate::Options;
use crate::children::{Child, Existing};
use crate::network::{self, Port, Reach};
use crate::nodeset::NODE_LABEL;
use crate::nodeset::live::Live;
use crate::owner::Owner;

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

    pub fn host(self, owner: &Owner) -> String {
        owner.host(&self.name(owner))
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
pub(super) fn ports(roles: &[Role], listeners: &[Listener]) -> Vec<Port> {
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

/// The spec's listeners, and those that brokers keep until they restart.
fn listeners_in_use(rendered: &Rendered, live: &Live) -> Vec<Listener> {
    let mut listeners = rendered.intent.spec.listeners.clone();
    let lists: Vec<String> = rendered.pools.iter().flat_map(|pool| live.in_use(&pool.set, PORTS_ANNOTATION)).collect();
    for port in lists.iter().flat_map(|list| list.split(',')).filter_map(|port| port.parse::<i32>().ok()) {
        let own = [CONTROLLER_PORT, REPLICATION_PORT].map(i32::from).contains(&port);
        if !own && listeners.iter().all(|listener| listener.port != port) {
            // No listener's name starts with a digit.
            listeners.push(Listener { name: format!("{port}-retiring"), port, ..Default::default() });
        }
    }
    listeners
}

pub(super) fn render(rendered: &Rendered, live: &Live, options: &Options, existing: &Existing<'_>) -> Vec<Child> {
    let (owner, listeners) = (&rendered.owner, &listeners_in_use(rendered, live));
    let retiring = listeners[rendered.intent.spec.listeners.len()..].iter().map(|listener| listener.port);
    let earlier = network_policy::Earlier::read(rendered, live, existing, retiring.collect());
    let service = |front: Front, label: &str, roles: &[Role], reach| {
        network::service(owner, &front.name(owner), label, &ports(roles, listeners), reach)
    };
    vec![
        service(Front::Nodes, NODE_LABEL, &[Role::Controller, Role::Broker], Reach::EachPod),
        service(Front::Controllers, role_label(Role::Controller), &[Role::Controller], Reach::EachPod),
        service(Front::Bootstrap, role_label(Role::Broker), &[Role::Broker], Reach::AnyReadyPod),
        network_policy::render(rendered, options, &earlier),
    ]
}
