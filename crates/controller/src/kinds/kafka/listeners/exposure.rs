//! The Services that a cluster's exposed listeners need, and what is refused of them.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{KafkaClusterSpec, Listener, Pool, Problem, Role, ServiceKind};

use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::listeners::cluster_services::role_label;
use crate::kinds::kafka::listeners::service::{ID, ListenerService, is_host};
use crate::nodes::inventory::Inventory;
use crate::objects::child::{Child, labels};
use crate::objects::existing::{Existing, label};
use crate::objects::network;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{Kind, Write};
use crate::state::LISTENER_LABEL;

pub const ADVERTISED: &str = "advertised.listeners";

/// Each with its broker's pod, or `None` for one to bootstrap from.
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

/// Each with the field that it comes from.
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

pub fn problems(owner: &Owner, spec: &KafkaClusterSpec) -> BTreeSet<Problem> {
    let brokers = || spec.pools.iter().filter(|pool| pool.has(Role::Broker)).flat_map(Pool::node_ids).map(Some);
    let mut problems = BTreeMap::new();
    for listener in &spec.listeners {
        problems.extend(insecurity(listener).map(|message| (format!("{}.expose", listener.field()), message)));
        let mut taken = BTreeSet::new();
        for (broker, service) in
            brokers().chain([None]).filter_map(|broker| Some((broker, ListenerService::new(owner, listener, broker)?)))
        {
            let part = if broker.is_some() { "brokers" } else { "bootstrap" };
            let mut refuse = |field: String, message: String| {
                _ = problems.entry(format!("{}.{field}", listener.field())).or_insert(message)
            };
            if service.service.len() > 63 {
                refuse(
                    "name".into(),
                    format!("makes the Service {}, which is over 63 characters: shorten it", service.service),
                );
            }
            if let Some(host) = service.host.as_ref().filter(|host| !is_host(host)) {
                refuse(
                    format!("expose.{part}.host"),
                    format!("{host:?} is not a host name or an IP address: give no scheme and no port"),
                );
            }
            if let Some(port) =
                service.advertised_port.as_ref().filter(|port| !port.parse::<u16>().is_ok_and(|port| port > 0))
            {
                refuse("expose.brokers.advertisedPort".into(), format!("{port:?} is not a port: give 1 to 65535"));
            }
            let own_port = service
                .advertised_port
                .clone()
                .or((service.expose.kind == ServiceKind::NodePort).then(|| service.service.clone()));
            if broker.is_some() && service.host.is_some() && !taken.insert((service.host.clone(), own_port)) {
                refuse(
                    "expose.brokers.host".into(),
                    format!("gives two brokers the same address: put {ID} in it, or in advertisedPort"),
                );
            }
        }
    }
    problems.into_iter().map(|(field, message)| Problem::new(field, message)).collect()
}

pub fn leaves_kubernetes(listener: &Listener) -> bool {
    listener.expose.as_ref().is_some_and(|expose| expose.kind != ServiceKind::ClusterIP)
}

fn insecurity(listener: &Listener) -> Option<String> {
    let expose = listener.expose.as_ref().filter(|it| leaves_kubernetes(listener) && !it.allow_insecure)?;
    let lacking = match (&listener.tls, &listener.authentication) {
        (Some(_), Some(_)) => return None,
        (Some(_), None) => "authentication",
        (None, Some(_)) => "tls",
        (None, None) => "tls and authentication",
    };
    Some(format!(
        "a {} would expose a listener without {lacking}: add that, or set expose.allowInsecure: true",
        expose.kind
    ))
}

/// Creates and updates the Services, and removes those that no broker advertises any more.
pub fn service_writes(rendered: &Rendered, inventory: &Inventory, existing: &Existing) -> Vec<Write> {
    let wanted = services(rendered);
    let brokers = rendered.pools.iter().filter(|pool| pool.settings.roles.broker);
    // Until a rolling restart is over, some brokers still send their clients there.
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
