//! A cluster's Services.

use quorate_api::{Listener, Role};
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};

use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::listeners::network_policy;
use crate::nodes::inventory::Inventory;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::network::{self, Port, Reach};
use crate::options::Options;
use crate::state::{BROKER_LABEL, CONTROLLER_LABEL, NODE_LABEL, PORTS_ANNOTATION};

/// The label on the pods that have the role.
pub fn role_label(role: Role) -> &'static str {
    match role {
        Role::Controller => CONTROLLER_LABEL,
        Role::Broker => BROKER_LABEL,
    }
}

/// The ports that nodes with these roles listen on.
pub fn ports(roles: &[Role], listeners: &[Listener]) -> Vec<Port> {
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
fn listeners_in_use(rendered: &Rendered, inventory: &Inventory) -> Vec<Listener> {
    let mut listeners = rendered.intent.spec.listeners.clone();
    let lists: Vec<String> =
        rendered.pools.iter().flat_map(|pool| inventory.in_use(&pool.set, PORTS_ANNOTATION)).collect();
    for port in lists.iter().flat_map(|list| list.split(',')).filter_map(|port| port.parse::<i32>().ok()) {
        let own = [CONTROLLER_PORT, REPLICATION_PORT].map(i32::from).contains(&port);
        if !own && listeners.iter().all(|listener| listener.port != port) {
            // This name cannot clash, since no listener's name starts with a digit.
            listeners.push(Listener { name: format!("{port}-retiring"), port, ..Default::default() });
        }
    }
    listeners
}

pub fn render(rendered: &Rendered, inventory: &Inventory, options: &Options, existing: &Existing) -> Vec<Child> {
    let (owner, listeners) = (&rendered.owner, &listeners_in_use(rendered, inventory));
    let retiring = listeners[rendered.intent.spec.listeners.len()..].iter().map(|listener| listener.port);
    let earlier = network_policy::Earlier::read(rendered, inventory, existing, retiring.collect());
    let service = |name: String, label: &str, roles: &[Role], reach| {
        network::service(owner, &name, label, &ports(roles, listeners), reach)
    };
    vec![
        service(owner.layout().kafka_nodes_service(), NODE_LABEL, &[Role::Controller, Role::Broker], Reach::EachPod),
        service(
            owner.layout().controllers_service(),
            role_label(Role::Controller),
            &[Role::Controller],
            Reach::EachPod,
        ),
        service(owner.layout().bootstrap_service(), role_label(Role::Broker), &[Role::Broker], Reach::AnyReadyPod),
        network_policy::render(rendered, options, &earlier),
    ]
}
