//! The Services that a cluster's exposed listeners need, and what is refused of them.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{KafkaClusterSpec, Listener, Pool, Problem, Role, ServiceKind};

use super::door::{Door, ID, is_host};
use super::render::Rendered;
use super::services::role_label;
use crate::children::{Child, labels};
use crate::network;
use crate::owner::Owner;
use crate::world::Kind;

pub(super) const ADVERTISED: &str = "advertised.listeners";

/// Each with its broker's pod, or `None` for one to bootstrap from.
fn doors(rendered: &Rendered) -> Vec<(Door<'_>, Option<String>)> {
    let (owner, mut all) = (&rendered.owner, Vec::new());
    for listener in &rendered.intent.spec.listeners {
        let Some(bootstrap) = Door::new(owner, listener, None) else { continue };
        for pool in rendered.pools.iter().filter(|pool| pool.settings.roles.broker) {
            for id in pool.set.ids.clone() {
                all.extend(Door::new(owner, listener, Some(id)).map(|door| (door, Some(pool.set.pod_name(id)))));
            }
        }
        all.push((bootstrap, None));
    }
    all
}

pub(super) fn service_names(rendered: &Rendered) -> Vec<(Kind, String)> {
    doors(rendered).into_iter().map(|(door, _)| (Kind::Service, door.service)).collect()
}

/// Each with the field that it comes from.
pub(super) fn services(rendered: &Rendered) -> Vec<(String, Child)> {
    let owner = &rendered.owner;
    let service = |(door, pod): (Door<'_>, Option<String>)| {
        let child = match pod {
            Some(pod) => {
                let mut selector = owner.selector();
                selector.extend(labels([("statefulset.kubernetes.io/pod-name", pod.as_str())]));
                door.child(owner, selector, true)
            }
            None => door.child(owner, network::pods_with(owner, role_label(Role::Broker)), false),
        };
        (format!("{}.expose", door.listener.field()), child)
    };
    doors(rendered).into_iter().map(service).collect()
}

pub(super) fn problems(owner: &Owner, spec: &KafkaClusterSpec) -> BTreeSet<Problem> {
    let brokers = || spec.pools.iter().filter(|pool| pool.has(Role::Broker)).flat_map(Pool::node_ids).map(Some);
    let mut problems = BTreeMap::new();
    for listener in &spec.listeners {
        problems.extend(insecurity(listener).map(|message| (format!("{}.expose", listener.field()), message)));
        let mut taken = BTreeSet::new();
        for (broker, door) in
            brokers().chain([None]).filter_map(|broker| Some((broker, Door::new(owner, listener, broker)?)))
        {
            let part = if broker.is_some() { "brokers" } else { "bootstrap" };
            let mut refuse = |field: String, message: String| {
                _ = problems.entry(format!("{}.{field}", listener.field())).or_insert(message)
            };
            if door.service.len() > 63 {
                refuse(
                    "name".into(),
                    format!("makes the Service {}, which is over 63 characters: shorten it", door.service),
                );
            }
            if let Some(host) = door.host.as_ref().filter(|host| !is_host(host)) {
                refuse(
                    format!("expose.{part}.host"),
                    format!("{host:?} is not a host name or an IP address: give no scheme and no port"),
                );
            }
            if let Some(port) =
                door.advertised_port.as_ref().filter(|port| !port.parse::<u16>().is_ok_and(|port| port > 0))
            {
                refuse("expose.brokers.advertisedPort".into(), format!("{port:?} is not a port: give 1 to 65535"));
            }
            let own_port = door
                .advertised_port
                .clone()
                .or((door.expose.kind == ServiceKind::NodePort).then(|| door.service.clone()));
            if broker.is_some() && door.host.is_some() && !taken.insert((door.host.clone(), own_port)) {
                refuse(
                    "expose.brokers.host".into(),
                    format!("gives two brokers the same address: put {ID} in it, or in advertisedPort"),
                );
            }
        }
    }
    problems.into_iter().map(|(field, message)| Problem::new(field, message)).collect()
}

pub(super) fn leaves_kubernetes(listener: &Listener) -> bool {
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
        "a {:?} would expose a listener without {lacking}: add that, or set expose.allowInsecure: true",
        expose.kind
    ))
}
