//! A cluster's Services.

use k8s_openapi::api::core::v1::Service;
use quorate_api::{ClusterLayout, Listener, Role};
use quorate_node_spec::{CONTROLLER_PORT, REPLICATION_PORT};
use serde_json::json;

use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::listeners::network_policy;
pub use crate::kinds::kafka::listeners::service_style::role_label;
use crate::kinds::kafka::listeners::service_style::{self, RETIRING};
use crate::nodes::inventory::Inventory;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::network::{Port, Reach};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::state::PORTS_ANNOTATION;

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
            listeners.push(Listener { name: format!("{port}{RETIRING}"), port, ..Default::default() });
        }
    }
    listeners
}

pub fn render(rendered: &Rendered, inventory: &Inventory, options: &Options, existing: &Existing) -> Vec<Child> {
    let (owner, listeners) = (&rendered.owner, &listeners_in_use(rendered, inventory));
    let retiring = listeners[rendered.intent.spec.listeners.len()..].iter().map(|listener| listener.port);
    let earlier = network_policy::Earlier::read(rendered, inventory, existing, retiring.collect());
    let service = |name: String, role: Option<Role>, reach| {
        let mut ports = ports(&role.map_or(vec![Role::Controller, Role::Broker], |role| vec![role]), listeners);
        ports.extend(retired_ports(owner, existing.get(&name).as_ref(), listeners));
        let selector = service_style::nodes(owner, role);
        let spec = service_style::spec(owner, selector, &ports, &rendered.intent.spec.listeners, reach);
        // Strimzi has no Service for the controllers.
        let is_own = role == Some(Role::Controller);
        let metadata = if is_own { owner.child(&name) } else { service_style::metadata(owner, &name) };
        Child::new(&Service { metadata, spec: Some(spec), status: None })
    };
    vec![
        service(owner.layout().kafka_nodes_service(), None, Reach::EachPod),
        service(owner.layout().controllers_service(), Some(Role::Controller), Reach::EachPod),
        service(owner.layout().bootstrap_service(), Some(Role::Broker), Reach::AnyReadyPod),
        network_policy::render(rendered, options, &earlier),
    ]
}

/// The ports of an adopted Service that no broker listens on any more. Strimzi's field manager shares them, so leaving one
/// out of an apply would only take its name away, which Kubernetes refuses. They are applied until [`removals`] has worked.
fn retired_ports(owner: &Owner, live: Option<&Service>, in_use: &[Listener]) -> Vec<Port> {
    let spec = live.filter(|_| owner.cluster_layout == ClusterLayout::Strimzi).and_then(|it| it.spec.as_ref());
    let ports = spec.into_iter().flat_map(|spec| spec.ports.iter().flatten());
    let named = ports.filter_map(|port| Some((port.name.clone()?, port.port)));
    named.filter(|(name, port)| name.ends_with(RETIRING) && in_use.iter().all(|it| it.port != *port)).collect()
}

pub fn removals(rendered: &Rendered, inventory: &Inventory, existing: &Existing) -> Vec<Write> {
    let (owner, in_use) = (&rendered.owner, listeners_in_use(rendered, inventory));
    let names = [owner.layout().kafka_nodes_service(), owner.layout().bootstrap_service()];
    names.iter().filter_map(|name| removal(owner, existing.get(name)?, &in_use)).collect()
}

fn removal(owner: &Owner, live: Service, in_use: &[Listener]) -> Option<Write> {
    let retired = Some(retired_ports(owner, Some(&live), in_use)).filter(|ports| !ports.is_empty())?;
    let mut ports = live.spec?.ports?;
    ports.retain(|port| retired.iter().all(|(_, number)| *number != port.port));
    let patch = json!({"metadata": {"resourceVersion": live.metadata.resource_version}, "spec": {"ports": ports}});
    Some(Write { kind: Kind::Service, name: live.metadata.name?, verb: Verb::Patch(patch) })
}

#[test]
fn only_a_retired_port_is_taken_off_an_adopted_service() {
    let ports = [json!({"name": "tcp-kafkaagent", "port": 8443}), json!({"name": "9094-retiring", "port": 9094})];
    let live: Service = serde_json::from_value(json!({"metadata": {"name": "s"}, "spec": {"ports": ports}})).unwrap();
    for (layout, in_use, expected) in [
        (ClusterLayout::Strimzi, 9093, Some(json!([ports[0]]))),
        (ClusterLayout::Strimzi, 9094, None),
        (ClusterLayout::Quorate, 9093, None),
    ] {
        let owner = Owner { cluster_layout: layout, ..Owner::new(Kind::KafkaCluster, "ns", "my", "uid") };
        let left = match removal(&owner, live.clone(), &[Listener { port: in_use, ..Listener::default() }]) {
            Some(Write { verb: Verb::Patch(patch), .. }) => Some(patch["spec"]["ports"].clone()),
            _ => None,
        };
        assert_eq!(left, expected, "{layout} {in_use}");
    }
}
