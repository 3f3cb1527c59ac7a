//! Which address each broker advertises.
//!
//! On a listener without `expose` it is the pod's DNS name, which the launcher fills in (see its `kafka/properties.rs`).
//! On an exposed one [`broker_address`] decides, and the result reaches the launcher as an annotation on the pod.
//! Kafka reads it only at its start.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Node as KubernetesNode, Service};
use kube::ResourceExt;
use quorate_api::{Listener, Notice, Role, ServiceKind, StatusReason, is_host, plain_host};
use quorate_node_spec::{Settings, annotation};
use quorate_planner::{NodeId, Reason};
use serde_json::json;

use crate::conditions::notice;
use crate::engine::snapshot::Snapshot;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::listeners::exposure::ADVERTISED;
use crate::kinds::kafka::listeners::service::{Address, ListenerService};
use crate::kinds::kafka::servers::Servers;
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;
use crate::objects::metadata::{self, Changes};
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, Write};
use crate::reader::Reader;

/// The most that `status.listeners[].bootstrap` names.
const MOST_BOOTSTRAP_HOSTS: usize = 5;

#[derive(Debug, PartialEq)]
enum BrokerAddress {
    Known(Address),
    /// The host is that of the Kubernetes node which the pod runs on.
    OnKubernetesNode {
        port: i32,
    },
    /// Kubernetes has yet to give the Service its address or its node port.
    Pending,
}

/// The spec's `host` wins. Without one, the host is what Kubernetes has given the broker's own Service.
fn broker_address(owner: &Owner, wanted: &ListenerService<'_>, existing: Option<&Service>) -> BrokerAddress {
    let host = wanted.host.clone().or_else(|| wanted.assigned_host(owner, existing));
    match (host, wanted.port(existing)) {
        (Some(host), Some(port)) => BrokerAddress::Known(Address { host, port }),
        (None, Some(port)) if wanted.expose.kind == ServiceKind::NodePort => BrokerAddress::OnKubernetesNode { port },
        _ => BrokerAddress::Pending,
    }
}

/// A NodePort with no host of its own is reached on the brokers' Kubernetes nodes.
fn bootstrap_addresses(
    owner: &Owner,
    wanted: &ListenerService<'_>,
    service: Option<&Service>,
    brokers: &BTreeMap<NodeId, Address>,
) -> Vec<Address> {
    let hosts: BTreeSet<String> = match wanted.host.clone().or_else(|| wanted.assigned_host(owner, service)) {
        Some(host) => [host].into(),
        None if wanted.expose.kind == ServiceKind::NodePort => {
            brokers.values().map(|address| address.host.clone()).collect()
        }
        None => BTreeSet::new(),
    };
    let port = wanted.port(service);
    hosts.into_iter().take(MOST_BOOTSTRAP_HOSTS).filter_map(|host| Some(Address { host, port: port? })).collect()
}

fn pending(wanted: &ListenerService<'_>) -> Notice {
    notice(
        StatusReason::AddressPending,
        format!("the Service {} has not been given its address; see its events", wanted.service),
    )
}

#[derive(Default)]
pub struct Addresses {
    /// By listener. An address that is not known yet is left out.
    pub brokers: BTreeMap<String, BTreeMap<NodeId, Address>>,
    pub bootstrap: BTreeMap<String, Vec<Address>>,
    pub blockers: Vec<Notice>,
    /// The brokers that would wait for an address if they restarted now, each with the listener.
    pub awaited: BTreeMap<NodeId, String>,
}

impl Addresses {
    pub async fn observe(io: &Reader, snapshot: &KafkaSnapshot<'_>) -> Self {
        let mut found = Self::default();
        for listener in &snapshot.spec().listeners {
            found.observe_listener(io, snapshot, listener).await;
        }
        found
    }

    async fn observe_listener(&mut self, io: &Reader, snapshot: &KafkaSnapshot<'_>, listener: &Listener) {
        let Snapshot { desired, sets, existing, .. } = snapshot;
        let (owner, name) = (&desired.owner, &listener.name);
        let Some(bootstrap) = ListenerService::new(owner, listener, None) else {
            self.bootstrap
                .insert(name.clone(), vec![Address { host: owner.layout().bootstrap_host(), port: listener.port }]);
            return;
        };
        let mut brokers = BTreeMap::new();
        for node in desired.nodes_with(Role::Broker).iter().filter_map(|id| sets.nodes.get(id)) {
            let Some(wanted) = ListenerService::new(owner, listener, Some(node.id)) else { continue };
            let address = match broker_address(owner, &wanted, existing.get(&wanted.service).as_ref()) {
                BrokerAddress::Known(address) => Some(address),
                BrokerAddress::OnKubernetesNode { port } => match kubernetes_node_address(io, node).await {
                    Ok(host) => host.map(|host| Address { host, port }),
                    Err(error) => {
                        let message =
                            format!("cannot read the address of the Kubernetes node of {}: {error}", node.pod_name());
                        self.blockers.push(notice(StatusReason::AddressPending, message));
                        self.awaited.insert(node.id, name.clone());
                        None
                    }
                },
                BrokerAddress::Pending => {
                    // A leaving broker's Service may have been deleted already, so it is no blocker.
                    self.blockers.extend((!desired.leaving.contains(&node.id)).then(|| pending(&wanted)));
                    self.awaited.insert(node.id, name.clone());
                    None
                }
            };
            brokers.extend(address.map(|address| (node.id, address)));
        }
        let addresses = bootstrap_addresses(owner, &bootstrap, existing.get(&bootstrap.service).as_ref(), &brokers);
        self.blockers.extend(addresses.is_empty().then(|| pending(&bootstrap)));
        self.bootstrap.insert(name.clone(), addresses);
        self.brokers.insert(name.clone(), brokers);
    }

    fn of_node(&self, id: NodeId) -> Settings {
        self.brokers.iter().filter_map(|(listener, all)| Some((listener.clone(), all.get(&id)?.to_string()))).collect()
    }

    /// Annotates each pod with its addresses. The address of a listener that has left the spec is kept, since the
    /// container may restart on its old config.
    pub fn patches(&self, sets: &NodeSets<'_>) -> Vec<Write> {
        let patch = |node: &Node<'_>| {
            let pod = node.pod.filter(|pod| pod.metadata.deletion_timestamp.is_none())?;
            // A pod that was restored from a backup has the addresses of its original, which may still run, so they are
            // dropped.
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
        sets.nodes.values().filter_map(patch).collect()
    }

    /// The reason to restart a broker whose address has changed, since Kafka reads it only at its start.
    pub fn restart(&self, id: NodeId, servers: &Servers) -> Option<Reason> {
        let running = advertised(id, servers)?;
        let wanted = self.of_node(id);
        let differs =
            wanted.iter().any(|(listener, address)| running.get(listener).is_some_and(|running| running != address));
        differs.then(|| Reason::Address(wanted.into_values().collect::<Vec<_>>().join(", ")))
    }
}

/// What a running broker advertises, by listener.
pub fn advertised(id: NodeId, servers: &Servers) -> Option<Settings> {
    let list = servers.reports.get(&id)?.config.get(ADVERTISED)?.effective.as_ref()?;
    let entries = list.split(',').filter_map(|entry| entry.trim().split_once("://"));
    Some(entries.map(|(listener, address)| (listener.to_lowercase(), address.to_owned())).collect())
}

/// The external address of the Kubernetes node that the pod runs on, or else its internal one.
async fn kubernetes_node_address(io: &Reader, node: &Node<'_>) -> Result<Option<String>, ApiError> {
    let Some((pod, name)) = node.pod.and_then(|pod| Some((pod, pod.spec.as_ref()?.node_name.as_ref()?))) else {
        return Ok(None);
    };
    let host = match io.get::<KubernetesNode>("", name).await {
        // Without the right to read Nodes, the pod's `hostIP` is used.
        Err(ApiError::Refused { code: 403, .. }) => Some(KubernetesNode::default()),
        // After any other failure, that could be mistaken for a change of address.
        other => other?,
    };
    Ok(host.and_then(|host| {
        let addresses = host.status.and_then(|status| status.addresses).unwrap_or_default();
        let of_type = |kind: &str| Some(&addresses.iter().find(|address| address.type_ == kind)?.address);
        let address = ["ExternalDNS", "ExternalIP", "InternalIP"].into_iter().find_map(of_type);
        Some(plain_host(address.or(pod.status.as_ref()?.host_ip.as_ref())?)).filter(|host| is_host(host))
    }))
}

#[test]
fn the_spec_wins_over_what_kubernetes_assigns() {
    let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "uid");
    let known = |host: &str, port| BrokerAddress::Known(Address { host: host.into(), port });
    let assigned = json!({
        "spec": {"ports": [{"port": 9094, "nodePort": 31000}]},
        "status": {"loadBalancer": {"ingress": [{"hostname": "LB.example.com."}]}},
    });
    let assigned: Service = serde_json::from_value(assigned).unwrap();
    let own = json!({"host": "b{id}.example.com", "advertisedPort": 443});
    for (expose, service, expected) in [
        (json!({"type": "ClusterIP"}), None, known("k-out-7.ns.svc", 9094)),
        (json!({"type": "LoadBalancer"}), None, BrokerAddress::Pending),
        (json!({"type": "LoadBalancer"}), Some(&assigned), known("lb.example.com", 9094)),
        (json!({"type": "LoadBalancer", "brokers": own}), Some(&assigned), known("b7.example.com", 443)),
        (json!({"type": "NodePort"}), None, BrokerAddress::Pending),
        (json!({"type": "NodePort"}), Some(&assigned), BrokerAddress::OnKubernetesNode { port: 31000 }),
        (
            json!({"type": "NodePort", "brokers": {"firstNodePort": 32000}}),
            None,
            BrokerAddress::OnKubernetesNode { port: 32007 },
        ),
    ] {
        let listener = serde_json::from_value(json!({"name": "out", "port": 9094, "expose": expose})).unwrap();
        assert_eq!(
            broker_address(&owner, &ListenerService::new(&owner, &listener, Some(7)).unwrap(), service),
            expected,
            "{expose}"
        );
    }
}
