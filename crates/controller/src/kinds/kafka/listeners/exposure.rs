//! The Services that a cluster's exposed listeners need.

use std::collections::BTreeSet;

use quorate_api::Role;

use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::listeners::cluster_services::role_label;
use crate::kinds::kafka::listeners::service::ListenerService;
use crate::nodes::inventory::Inventory;
use crate::objects::child::{Child, labels};
use crate::objects::existing::{Existing, label};
use crate::objects::network;
use crate::ports::kubernetes::{Kind, Write};
use crate::state::LISTENER_LABEL;

pub const ADVERTISED: &str = "advertised.listeners";

/// Each Service with the name of its broker's pod, or `None` for a bootstrap Service.
fn listener_services(rendered: &Rendered) -> Vec<(ListenerService<'_>, Option<String>)> {
    let (owner, mut all) = (&rendered.owner, Vec::new());
    for listener in &rendered.intent.spec.listeners {
        let Some(bootstrap) = ListenerService::new(owner, listener, None) else { continue };
        for pool in rendered.pools.iter().filter(|pool| pool.settings.roles.broker) {
            for id in pool.set.ids.clone() {
                all.extend(
                    ListenerService::new(owner, listener, Some(id))
                        .map(|service| (service, Some(pool.set.pod_name(id)))),
                );
            }
        }
        all.push((bootstrap, None));
    }
    all
}

pub fn service_names(rendered: &Rendered) -> Vec<(Kind, String)> {
    listener_services(rendered).into_iter().map(|(service, _)| (Kind::Service, service.service)).collect()
}

/// Each Service with the field of the spec that it comes from.
pub fn services(rendered: &Rendered) -> Vec<(String, Child)> {
    let owner = &rendered.owner;
    let service = |(service, pod): (ListenerService<'_>, Option<String>)| {
        let child = match pod {
            Some(pod) => {
                let mut selector = owner.selector();
                selector.extend(labels([("statefulset.kubernetes.io/pod-name", pod.as_str())]));
                service.child(owner, selector, true)
            }
            None => service.child(owner, network::pods_with(owner, role_label(Role::Broker)), false),
        };
        (format!("{}.expose", service.listener.field()), child)
    };
    listener_services(rendered).into_iter().map(service).collect()
}

/// Creates and updates the Services, and removes those that no broker advertises any more.
pub fn service_writes(rendered: &Rendered, inventory: &Inventory, existing: &Existing) -> Vec<Write> {
    let wanted = services(rendered);
    let brokers = rendered.pools.iter().filter(|pool| pool.settings.roles.broker);
    // Until the rolling restart is over, some brokers still advertise the Services that the spec has dropped.
    let is_settled = brokers
        .flat_map(|pool| {
            inventory
                .in_use(&pool.set, quorate_api::keys::REVISION)
                .into_iter()
                .map(|revision| revision == pool.set.revision.hash())
        })
        .all(|is_current| is_current);
    let names: BTreeSet<&str> = wanted.iter().map(|(_, child)| child.name.as_str()).collect();
    let unwanted = existing
        .all_metadata(Kind::Service)
        .filter(|(name, service)| is_settled && label(service, LISTENER_LABEL).is_some() && !names.contains(name));
    let deletions = unwanted.filter_map(|(name, _)| existing.delete(Kind::Service, name));
    wanted.iter().filter_map(|(_, child)| existing.apply(child)).chain(deletions).collect()
}
