//! What each broker is to advertise on the exposed listeners, and whether it does.

use std::collections::{BTreeMap, BTreeSet};

use kube::ResourceExt;
use quorate_api::{Listener, Notice, Role, ServiceKind, StatusReason};
use quorate_node_spec::{Settings, annotation};
use quorate_planner::{NodeId, Reason};
use serde_json::{Value, json};

use super::door::{self, Address, Door, LISTENER_LABEL};
use super::exposure::{self, ADVERTISED};
use super::observe::Servers;
use super::render::Rendered;
use super::services::Front;
use crate::children::Existing;
use crate::conditions::notice;
use crate::metadata::{self, Changes};
use crate::nodeset::live::Live;
use crate::nodeset::node::Node;
use crate::nodeset::pods;
use crate::nodeset::roll::Fleet;
use crate::world::{Kind, World, Write};

/// The most that `status.listeners[].bootstrap` names.
const MOST_BOOTSTRAP_HOSTS: usize = 5;

#[derive(Default)]
pub(super) struct Addresses {
    /// By listener. An address that is not known yet is left out.
    pub brokers: BTreeMap<String, BTreeMap<NodeId, Address>>,
    pub bootstrap: BTreeMap<String, Vec<Address>>,
    pub blockers: Vec<Notice>,
    /// The brokers that would wait for an address if they restarted now, each with the listener.
    pub awaited: BTreeMap<NodeId, String>,
}

impl Addresses {
    pub async fn find(world: &World, rendered: &Rendered, fleet: &Fleet<'_>, existing: &Existing<'_>) -> Self {
        let mut found = Self::default();
        for listener in &rendered.intent.spec.listeners {
            found.of_listener(world, rendered, listener, fleet, existing).await;
        }
        found
    }

    async fn of_listener(
        &mut self,
        world: &World,
        rendered: &Rendered,
        listener: &Listener,
        fleet: &Fleet<'_>,
        existing: &Existing<'_>,
    ) {
        let (owner, name) = (&rendered.owner, &listener.name);
        let Some(bootstrap) = Door::new(owner, listener, None) else {
            self.bootstrap
                .insert(name.clone(), vec![Address { host: Front::Bootstrap.host(owner), port: listener.port.into() }]);
            return;
        };
        let service = |door: &Door<'_>| existing.get(Kind::Service, &door.service).unwrap_or(&Value::Null);
        let waits = |door: &Door<'_>| {
            notice(
                StatusReason::AddressPending,
                format!("the Service {} has not been given its address; see its events", door.service),
            )
        };
        let mut brokers = BTreeMap::new();
        for node in rendered.nodes_with(Role::Broker).iter().filter_map(|id| fleet.nodes.get(id)) {
            let Some(door) = Door::new(owner, listener, Some(node.id)) else { continue };
            let host = door.host.clone().or_else(|| door.assigned_host(owner, service(&door)));
            let follows_pod = host.is_none() && door.expose.kind == ServiceKind::NodePort;
            let host = if follows_pod { host_address(world, node).await } else { host };
            match (host, door.port(service(&door))) {
                (Some(host), Some(port)) => drop(brokers.insert(node.id, Address { host, port })),
                // It comes with the pod.
                (None, Some(_)) if follows_pod => {}
                _ => {
                    self.blockers.push(waits(&door));
                    self.awaited.insert(node.id, name.clone());
                }
            }
        }
        let hosts: BTreeSet<String> =
            match bootstrap.host.clone().or_else(|| bootstrap.assigned_host(owner, service(&bootstrap))) {
                Some(host) => [host].into(),
                None if bootstrap.expose.kind == ServiceKind::NodePort => {
                    brokers.values().map(|address| address.host.clone()).collect()
                }
                None => BTreeSet::new(),
            };
        let port = bootstrap.port(service(&bootstrap));
        let addresses: Vec<_> = hosts
            .into_iter()
            .take(MOST_BOOTSTRAP_HOSTS)
            .filter_map(|host| Some(Address { host, port: port? }))
            .collect();
        self.blockers.extend(addresses.is_empty().then(|| waits(&bootstrap)));
        self.bootstrap.insert(name.clone(), addresses);
        self.brokers.insert(name.clone(), brokers);
    }

    fn of_node(&self, id: NodeId) -> Settings {
        self.brokers.iter().filter_map(|(listener, all)| Some((listener.clone(), all.get(&id)?.to_string()))).collect()
    }

    /// Tells each pod its addresses. One of a listener that has left the spec stays, as the container may start again.
    pub fn patches(&self, fleet: &Fleet<'_>) -> Vec<Write> {
        let patch = |node: &Node<'_>| {
            let pod = node.pod.filter(|pod| pod.metadata.deletion_timestamp.is_none())?;
            // A pod from a backup has the addresses of its original, which may still run.
            let is_own =
                pod.annotations().get(annotation::ADDRESSES_FOR).is_none_or(|uid| Some(uid) == pod.uid().as_ref());
            let given = pods::json_annotation(pod, annotation::ADDRESSES).filter(|_| is_own);
            let mut addresses: Settings = given.unwrap_or_default();
            addresses.extend(self.of_node(node.id));
            let addresses = (!addresses.is_empty()).then(|| json!(addresses).to_string());
            let wanted =
                [(annotation::ADDRESSES_FOR, addresses.as_ref().and(pod.uid())), (annotation::ADDRESSES, addresses)];
            let changes = wanted.into_iter().filter(|(key, value)| pod.annotations().get(*key) != value.as_ref());
            metadata::patch(
                Kind::Pod,
                &pod.metadata,
                Changes::new(),
                changes.map(|(key, value)| (key.to_owned(), value)).collect(),
            )
        };
        fleet.nodes.values().filter_map(patch).collect()
    }

    /// Kafka takes a new address only at start.
    pub fn restart(&self, id: NodeId, servers: &Servers) -> Option<Reason> {
        let running = advertised(id, servers)?;
        let wanted = self.of_node(id);
        let differs =
            wanted.iter().any(|(listener, address)| running.get(listener).is_some_and(|running| running != address));
        differs.then(|| Reason::Address(wanted.into_values().collect::<Vec<_>>().join(", ")))
    }
}

/// What a running broker advertises, by listener.
pub(super) fn advertised(id: NodeId, servers: &Servers) -> Option<Settings> {
    let list = servers.reports.get(&id)?.config.get(ADVERTISED)?.effective.as_ref()?;
    let entries = list.split(',').filter_map(|entry| entry.trim().split_once("://"));
    Some(entries.map(|(listener, address)| (listener.to_lowercase(), address.to_owned())).collect())
}

/// Of the Kubernetes node that the pod runs on: its outside address, if it has one and the operator may read nodes.
async fn host_address(world: &World, node: &Node<'_>) -> Option<String> {
    let pod = node.pod?;
    let host = match world.kubernetes.get(Kind::Node, "", pod.spec.as_ref()?.node_name.as_ref()?).await {
        Err(crate::world::ApiError::Refused { code: 403, .. }) => Value::Null,
        // After any other failure the pod's own address could be mistaken for a change.
        other => other.ok()??,
    };
    let of_type = |kind: &str| {
        host["status"]["addresses"].as_array()?.iter().find(|address| address["type"] == kind)?["address"].as_str()
    };
    let address = ["ExternalDNS", "ExternalIP", "InternalIP"].into_iter().find_map(of_type).or(pod
        .status
        .as_ref()?
        .host_ip
        .as_deref());
    address.map(door::plain_host).filter(|host| door::is_host(host))
}

/// Creates and updates the Services, and removes those that no broker advertises any more.
pub(super) fn service_writes(rendered: &Rendered, live: &Live, existing: &Existing<'_>) -> Vec<Write> {
    let wanted = exposure::services(rendered);
    let brokers = rendered.pools.iter().filter(|pool| pool.settings.roles.broker);
    // Until a roll is over, some brokers still send their clients there.
    let is_settled = brokers
        .flat_map(|pool| {
            live.in_use(&pool.set, quorate_api::keys::REVISION)
                .into_iter()
                .map(|revision| revision == pool.set.revision.hash())
        })
        .all(|is_current| is_current);
    let names: BTreeSet<&str> = wanted.iter().map(|(_, child)| child.name.as_str()).collect();
    let unwanted = existing.all(Kind::Service).filter(|(name, service)| {
        is_settled && service["metadata"]["labels"][LISTENER_LABEL].is_string() && !names.contains(name)
    });
    let deletions = unwanted.filter_map(|(name, _)| existing.delete(Kind::Service, name));
    wanted.iter().filter_map(|(_, child)| existing.apply(child)).chain(deletions).collect()
}
