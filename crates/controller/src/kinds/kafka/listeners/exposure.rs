//! The Services that a cluster's exposed listeners need, and the writes of those and their routes.

use std::collections::BTreeSet;

use quorate_api::{ClusterLayout, Role};

use crate::effects::classes::{Chain, chain, independent};
use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::listeners::routes::observe::Routes;
use crate::kinds::kafka::listeners::service::ListenerService;
use crate::kinds::kafka::listeners::{cluster_services, service_style};
use crate::nodes::inventory::Inventory;
use crate::objects::child::Child;
use crate::objects::existing::{Existing, label};
use crate::ports::kubernetes::Kind;
use crate::state::LISTENER_LABEL;

pub const ADVERTISED: &str = "advertised.listeners";

fn listener_services(rendered: &Rendered) -> Vec<(ListenerService<'_>, Option<String>)> {
    rendered.intent.spec.listeners.iter().flat_map(|listener| ListenerService::all_of(rendered, listener)).collect()
}

pub fn service_names(rendered: &Rendered) -> Vec<(Kind, String)> {
    listener_services(rendered).into_iter().map(|(service, _)| (Kind::Service, service.name)).collect()
}

/// Each Service with the field of the spec that it comes from, for a dry run.
pub fn services(rendered: &Rendered) -> Vec<(String, Child)> {
    children(rendered, &Routes::default(), None)
}

fn children(rendered: &Rendered, routes: &Routes, existing: Option<&Existing>) -> Vec<(String, Child)> {
    let owner = &rendered.owner;
    // Only an adopted Service's selector depends on what exists.
    let existing = existing.filter(|_| owner.cluster_layout == ClusterLayout::Strimzi);
    let service = |(service, pod): (ListenerService<'_>, Option<String>)| {
        let selector = match pod {
            Some(name) => {
                let (pod, live) =
                    (existing.and_then(|it| it.get(&name)), existing.and_then(|it| it.get(&service.name)));
                service_style::one_broker(owner, &name, pod.as_ref(), live.as_ref())
            }
            None => service_style::nodes(owner, Some(Role::Broker)),
        };
        (format!("{}.expose", service.listener.field()), service.child(owner, selector, routes.record(&service.name)))
    };
    listener_services(rendered).into_iter().map(service).collect()
}

/// Creates and updates the Services and their routes, and removes those that no broker advertises any more.
pub fn writes(
    rendered: &Rendered,
    inventory: &Inventory,
    existing: &Existing,
    routes: &Routes,
    keeps_services: bool,
) -> Vec<Chain> {
    let wanted = children(rendered, routes, Some(existing));
    let mut chains = Vec::new();
    for (_, service) in &wanted {
        // A route is written only once its Service records it, or it could not be found again.
        let writes = chain(existing.apply(service).into_iter().chain(routes.writes(&service.name).iter().cloned()));
        chains.extend((!writes.is_empty()).then_some(writes));
    }
    chains.extend(independent(routes.deletions.iter().cloned()));
    chains.extend(independent(cluster_services::removals(rendered, inventory, existing)));

    if !keeps_services && is_settled(rendered, inventory) {
        let names: BTreeSet<&str> = wanted.iter().map(|(_, child)| child.name.as_str()).collect();
        let unwanted = existing.all_metadata(Kind::Service).filter(|(name, service)| {
            label(service, LISTENER_LABEL).is_some() && !names.contains(name) && routes.record(name).is_empty()
        });
        chains.extend(independent(unwanted.filter_map(|(name, _)| existing.delete(Kind::Service, name))));
    }
    chains
}

/// Until the rolling restart is over, some brokers still advertise the Services that the spec has dropped.
fn is_settled(rendered: &Rendered, inventory: &Inventory) -> bool {
    rendered.pools.iter().filter(|pool| pool.settings.roles.broker).all(|pool| {
        let in_use = inventory.in_use(&pool.set, quorate_api::keys::REVISION);
        in_use.into_iter().all(|revision| revision == pool.set.revision.hash())
    })
}
