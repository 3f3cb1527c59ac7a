//! Which address each broker advertises.
//!
//! On a listener without `expose` it is the pod's DNS name, which the launcher fills in (see its `kafka/properties.rs`).
//! On an exposed one [`broker_address`] decides. That, or the pod's full name for `useClusterDomain`, reaches the
//! launcher as an annotation on the pod. Kafka reads it only at its start.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Node as KubernetesNode, Service};
use kube::ResourceExt;
use quorate_api::{
    ClusterLayout, ExposeKind, Listener, NodeAddressType, Notice, Role, StatusReason, is_host, keys, plain_host,
};
use quorate_node_spec::{Settings, annotation};
use quorate_planner::{NodeId, Reason};
use serde_json::json;

use crate::conditions::notice;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::listeners::exposure::ADVERTISED;
use crate::kinds::kafka::listeners::routes::observe::{Routes, Running};
use crate::kinds::kafka::listeners::service::{Address, ListenerService};
use crate::kinds::kafka::listeners::support::NO_DOMAIN;
use crate::kinds::kafka::servers::Servers;
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;
use crate::objects::metadata::{self, Changes};
use crate::objects::owner::Owner;
use crate::options::cluster_domain::ClusterDomain;
use crate::ports::kubernetes::{ApiError, Kind, Write};
use crate::reader::Reader;
use crate::text::listed;

/// The most that `status.listeners[].bootstrap` names.
const MOST_BOOTSTRAP_HOSTS: usize = 5;

#[derive(Debug, PartialEq)]
enum BrokerAddress {
    Known(Address),
    /// The host is that of the Kubernetes node which the pod runs on.
    OnKubernetesNode {
        port: i32,
    },
    /// Kubernetes has yet to give the Service its address or its node port, or a router to choose the host.
    Pending,
}

/// What gives a Service its host, if the spec does not.
#[derive(Clone, Copy)]
struct Hosts<'a> {
    owner: &'a Owner,
    domain: &'a ClusterDomain,
    routes: &'a Routes,
}

impl Hosts<'_> {
    /// A NodePort has none of its own, as that depends on where the pod runs.
    fn of(self, wanted: &ListenerService<'_>, existing: Option<&Service>) -> Option<String> {
        wanted.settings.host.clone().or_else(|| match wanted.expose.kind {
            ExposeKind::ClusterIP => self.inside(wanted.listener, self.owner.layout().host(&wanted.name)),
            ExposeKind::LoadBalancer => ListenerService::load_balancer_host(existing),
            ExposeKind::Route => self.routes.assigned_host(&wanted.name),
            ExposeKind::NodePort | ExposeKind::TLSRoute | ExposeKind::Ingress => None,
        })
    }

    /// A name that ends in `.svc`, as the listener advertises it.
    fn inside(self, listener: &Listener, host: String) -> Option<String> {
        if listener.use_cluster_domain { self.domain.full_name(&host) } else { Some(host) }
    }
}

/// The spec's `host` wins. Without one, the host is what has been given to the broker's own Service or route.
fn broker_address(hosts: Hosts<'_>, wanted: &ListenerService<'_>, existing: Option<&Service>) -> BrokerAddress {
    match (hosts.of(wanted, existing), wanted.port(existing)) {
        (Some(host), Some(port)) => BrokerAddress::Known(Address { host, port }),
        (None, Some(port)) if wanted.expose.kind == ExposeKind::NodePort => BrokerAddress::OnKubernetesNode { port },
        _ => BrokerAddress::Pending,
    }
}

/// A running broker keeps its address until the route for the new one is accepted, so that a wrong host or Gateway
/// restarts nothing.
fn once_routed(routes: &Routes, wanted: &ListenerService<'_>, new: Address, running: Option<Address>) -> Address {
    running.filter(|_| wanted.expose.kind.is_routed() && !routes.serves(&wanted.name, &new.host)).unwrap_or(new)
}

fn bootstrap_addresses(
    hosts: Hosts<'_>,
    wanted: &ListenerService<'_>,
    service: Option<&Service>,
    brokers: &BTreeMap<NodeId, Address>,
) -> Vec<Address> {
    let hosts: BTreeSet<String> = match hosts.of(wanted, service) {
        _ if wanted.settings.host.is_none() && !wanted.expose.has_bootstrap_service() => {
            return brokers.values().take(MOST_BOOTSTRAP_HOSTS).cloned().collect();
        }
        Some(host) => [host].into(),
        // It is reached on the brokers' Kubernetes nodes.
        None if wanted.expose.kind == ExposeKind::NodePort => {
            brokers.values().map(|address| address.host.clone()).collect()
        }
        None => BTreeSet::new(),
    };
    let port = wanted.port(service);
    hosts.into_iter().take(MOST_BOOTSTRAP_HOSTS).filter_map(|host| Some(Address { host, port: port? })).collect()
}

/// `None` where the cause is reported otherwise: by the route, or for the cluster's domain.
fn pending(wanted: &ListenerService<'_>) -> Option<Notice> {
    let message = format!("the Service {} has not been given its address; see its events", wanted.name);
    matches!(wanted.expose.kind, ExposeKind::NodePort | ExposeKind::LoadBalancer)
        .then(|| notice(StatusReason::AddressPending, message))
}

/// A takeover changes no address, so a pod of Strimzi's that would come back with another is not restarted.
fn moved_by_takeover(listener: &Listener, pod: &str, old: Option<&Address>, new: Option<&Address>) -> Option<Notice> {
    let (old, new) =
        old.zip(new).filter(|(old, new)| (plain_host(&old.host), old.port) != (new.host.clone(), new.port))?;
    let message = format!(
        "{}.expose: pod {pod} advertises {old}, and would come back with {new}: give it the former in brokers.overrides, \
         or annotate it with {}=true",
        listener.field(),
        keys::FORCE_RESTART
    );
    Some(notice(StatusReason::Refused, message))
}

/// Only a warning, since an override may be written ahead of a scale-up, or outlast a scale-down.
fn unused_overrides(listener: &Listener, running: &Running) -> Option<Notice> {
    let ids = listener.expose.as_ref()?.overrides().iter().map(|own| own.id).filter(|id| !running.contains_key(id));
    let message = format!("{}.expose.brokers.overrides: no broker has the id {}", listener.field(), listed(ids)?);
    Some(notice(StatusReason::UnknownBroker, message + ": correct the id, or remove the entry"))
}

#[derive(Default)]
pub struct Addresses {
    /// By listener. An address that is not known yet is left out.
    pub brokers: BTreeMap<String, BTreeMap<NodeId, Address>>,
    pub bootstrap: BTreeMap<String, Vec<Address>>,
    pub routes: Routes,
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
    /// The brokers that would wait for an address if they restarted now, each with the listener.
    pub awaited: BTreeMap<NodeId, String>,
    /// Whether a broker has yet to be seen with its full name. Trading `expose` for `useClusterDomain` changes no
    /// revision, so only this tells that it may still advertise its Service.
    pub awaits_full_names: bool,
}

impl Addresses {
    pub async fn observe(io: &Reader, snapshot: &KafkaSnapshot<'_>, servers: &Servers) -> Self {
        let rendered = snapshot.desired;
        let running: Running =
            rendered.nodes_with(Role::Broker).into_iter().map(|id| (id, advertised(id, servers))).collect();
        let routes = Routes::observe(io, rendered, snapshot.existing, &running).await;
        let hosts = Hosts { owner: &rendered.owner, domain: &snapshot.context.options.cluster_domain, routes: &routes };

        let mut found =
            Self { blockers: routes.blockers.clone(), warnings: routes.warnings.clone(), ..Self::default() };
        for listener in &snapshot.spec().listeners {
            if listener.use_cluster_domain && !hosts.domain.is_known() {
                let message = format!("{}.useClusterDomain: {NO_DOMAIN}", listener.field());
                found.blockers.push(notice(StatusReason::AddressPending, message));
            }
            found.warnings.extend(unused_overrides(listener, &running));
            match ListenerService::new(hosts.owner, listener, None) {
                Some(bootstrap) => found.observe_exposed(io, snapshot, hosts, &bootstrap, &running).await,
                None => found.add_internal(snapshot, hosts, listener, &running),
            }
        }
        Self { routes, ..found }
    }

    fn add_internal(&mut self, snapshot: &KafkaSnapshot<'_>, hosts: Hosts<'_>, listener: &Listener, running: &Running) {
        let name = &listener.name;
        let address = |host: String| Some(Address { host: hosts.inside(listener, host)?, port: listener.port });
        self.bootstrap.insert(name.clone(), Vec::from_iter(address(hosts.owner.layout().bootstrap_host())));
        if !listener.use_cluster_domain {
            return;
        }
        let mut brokers = BTreeMap::new();
        for (id, advertised) in running {
            let Some(node) = snapshot.sets.nodes.get(id) else { continue };
            let address = address(node.set.host(node.id));
            self.awaits_full_names |= advertised.as_ref().and_then(|all| Address::parse(all.get(name)?)) != address;
            self.awaited.extend(address.is_none().then(|| (node.id, name.clone())));
            brokers.extend(address.map(|address| (node.id, address)));
        }
        self.brokers.insert(name.clone(), brokers);
    }

    async fn observe_exposed(
        &mut self,
        io: &Reader,
        snapshot: &KafkaSnapshot<'_>,
        hosts: Hosts<'_>,
        bootstrap: &ListenerService<'_>,
        running: &Running,
    ) {
        let (listener, existing, name) = (bootstrap.listener, snapshot.existing, &bootstrap.listener.name);
        let mut brokers = BTreeMap::new();
        for (id, advertised) in running {
            let Some(node) = snapshot.sets.nodes.get(id) else { continue };
            let Some(wanted) = ListenerService::of_broker(snapshot.desired, listener, node.id) else { continue };
            let running = advertised.as_ref().and_then(|all| Address::parse(all.get(name)?));
            let address = match broker_address(hosts, &wanted, existing.get(&wanted.name).as_ref()) {
                // A preview shows the restart that follows once the route is accepted.
                BrokerAddress::Known(address) if snapshot.context.is_preview() => Some(address),
                BrokerAddress::Known(address) => Some(once_routed(hosts.routes, &wanted, address, running.clone())),
                BrokerAddress::OnKubernetesNode { port } => {
                    match kubernetes_node_address(io, node, wanted.expose.node_address_type).await {
                        Ok(host) => host.map(|host| Address { host, port }),
                        Err(error) => {
                            let pod = node.pod_name();
                            let message = format!("cannot read the address of the Kubernetes node of {pod}: {error}");
                            self.blockers.push(notice(StatusReason::AddressPending, message));
                            self.awaited.insert(node.id, name.clone());
                            None
                        }
                    }
                }
                BrokerAddress::Pending => {
                    // A leaving broker's Service may have been deleted already, so it is no blocker.
                    self.blockers.extend(pending(&wanted).filter(|_| !snapshot.desired.leaving.contains(&node.id)));
                    self.awaited.insert(node.id, name.clone());
                    None
                }
            };
            let under_strimzi = running.filter(|_| node.pod.is_some_and(pods::is_inherited));
            if let Some(why) = moved_by_takeover(listener, &node.pod_name(), under_strimzi.as_ref(), address.as_ref()) {
                self.blockers.push(why);
                self.awaited.insert(node.id, name.clone());
            }
            brokers.extend(address.map(|address| (node.id, address)));
        }
        let addresses = bootstrap_addresses(hosts, bootstrap, existing.get(&bootstrap.name).as_ref(), &brokers);
        self.blockers
            .extend(pending(bootstrap).filter(|_| addresses.is_empty() && bootstrap.expose.has_bootstrap_service()));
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
    Some(by_listener(servers.reports.get(&id)?.config.get(ADVERTISED)?.effective.as_ref()?))
}

/// By the names in the spec. With Strimzi's layout each name ends in its port, as the replication listener's shows.
fn by_listener(list: &str) -> Settings {
    let entries = list.split(',').filter_map(|entry| entry.trim().split_once("://"));
    let all = Settings::from_iter(entries.map(|(listener, address)| (listener.to_lowercase(), address.to_owned())));
    let has_replication =
        |layout: ClusterLayout| all.contains_key(&layout.of_node("").replication_listener.to_lowercase());
    if has_replication(ClusterLayout::Quorate) || !has_replication(ClusterLayout::Strimzi) {
        return all;
    }
    all.into_iter().filter_map(|(name, address)| Some((name.rsplit_once('-')?.0.to_owned(), address))).collect()
}

async fn kubernetes_node_address(
    io: &Reader,
    node: &Node<'_>,
    preferred: Option<NodeAddressType>,
) -> Result<Option<String>, ApiError> {
    let Some((pod, name)) = node.pod.and_then(|pod| Some((pod, pod.spec.as_ref()?.node_name.as_ref()?))) else {
        return Ok(None);
    };
    let host = match io.get::<KubernetesNode>("", name).await {
        // Without the right to read Nodes, the pod's `hostIP` is used, unless the spec asks for something else.
        Err(ApiError::Refused { code: 403, .. }) if preferred.is_none_or(|it| it == NodeAddressType::InternalIP) => {
            Some(KubernetesNode::default())
        }
        // After any other failure, that could be mistaken for a change of address.
        other => other?,
    };
    Ok(host.and_then(|host| {
        let address = chosen_address(&host, preferred, node.set.owner.cluster_layout)
            .or_else(|| pod.status.as_ref()?.host_ip.as_ref());
        Some(plain_host(address?)).filter(|host| is_host(host))
    }))
}

/// The node's address of the preferred type, or else its external one, or else its internal one.
fn chosen_address(node: &KubernetesNode, preferred: Option<NodeAddressType>, layout: ClusterLayout) -> Option<&String> {
    use NodeAddressType::{ExternalDNS, ExternalIP, Hostname, InternalDNS, InternalIP};
    let usual: &[NodeAddressType] = match layout {
        ClusterLayout::Quorate => &[ExternalDNS, ExternalIP, InternalIP],
        ClusterLayout::Strimzi => &[ExternalDNS, ExternalIP, InternalDNS, InternalIP, Hostname],
    };
    let addresses = node.status.as_ref()?.addresses.as_ref()?;
    let mut types = preferred.into_iter().chain(usual.iter().copied()).map(|kind| kind.to_string());
    types.find_map(|kind| Some(&addresses.iter().find(|address| address.type_ == kind)?.address))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn listener(expose: &Value) -> Listener {
        serde_json::from_value(json!({"name": "out", "port": 9094, "expose": expose})).unwrap()
    }

    fn address(host: &str, port: i32) -> Address {
        Address { host: host.into(), port }
    }

    /// With no route accepted.
    fn with_hosts(check: impl FnOnce(Hosts<'_>)) {
        let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "uid");
        let domain = ClusterDomain::of_search_path("search ns.svc.cluster.local svc.cluster.local");
        check(Hosts { owner: &owner, domain: &domain, routes: &Routes::default() });
    }

    #[test]
    fn the_spec_wins_over_what_kubernetes_assigns() {
        let known = |host: &str, port| BrokerAddress::Known(address(host, port));
        let assigned = json!({
            "spec": {"ports": [{"port": 9094, "nodePort": 31000}]},
            "status": {"loadBalancer": {"ingress": [{"hostname": "LB.example.com."}]}},
        });
        let assigned: Service = serde_json::from_value(assigned).unwrap();
        let own = json!({"host": "b{id}.example.com", "advertisedPort": 443});
        let cases = [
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
            (json!({"type": "Ingress", "brokers": {"host": "b{id}.example.com"}}), None, known("b7.example.com", 443)),
            (json!({"type": "Route"}), Some(&assigned), BrokerAddress::Pending),
        ];
        with_hosts(|hosts| {
            for (expose, service, expected) in cases {
                let listener = listener(&expose);
                let wanted = ListenerService::for_test(hosts.owner, &listener, Some(7));
                assert_eq!(broker_address(hosts, &wanted, service), expected, "{expose}");
            }
        });
    }

    #[test]
    fn a_full_name_waits_for_the_clusters_domain() {
        let listener = Listener { use_cluster_domain: true, ..listener(&json!({"type": "ClusterIP"})) };
        with_hosts(|hosts| {
            let wanted = ListenerService::for_test(hosts.owner, &listener, Some(7));
            assert_eq!(hosts.of(&wanted, None).as_deref(), Some("k-out-7.ns.svc.cluster.local"));
            assert_eq!(Hosts { domain: &ClusterDomain::default(), ..hosts }.of(&wanted, None), None);
        });
    }

    #[test]
    fn only_a_running_broker_waits_for_its_new_route() {
        let (old, new) = (address("old.example.com", 443), address("new.example.com", 443));
        with_hosts(|hosts| {
            for (kind, running, expected) in
                [("Route", Some(&old), &old), ("Route", None, &new), ("ClusterIP", Some(&old), &new)]
            {
                let listener = listener(&json!({"type": kind}));
                let wanted = ListenerService::for_test(hosts.owner, &listener, Some(7));
                assert_eq!(&once_routed(hosts.routes, &wanted, new.clone(), running.cloned()), expected, "{kind}");
            }
        });
    }

    #[test]
    fn without_a_bootstrap_service_clients_start_from_the_brokers_or_the_users_name() {
        let brokers = BTreeMap::from([(1, address("a.example.com", 1)), (2, address("b.example.com", 2))]);
        let cases = [
            (Value::Null, Vec::from_iter(brokers.values().cloned())),
            (json!("k.example.com"), vec![address("k.example.com", 9094)]),
        ];
        with_hosts(|hosts| {
            for (host, expected) in cases {
                let bootstrap = json!({"createService": false, "host": host});
                let listener = listener(&json!({"type": "LoadBalancer", "bootstrap": bootstrap}));
                let wanted = ListenerService::new(hosts.owner, &listener, None).unwrap();
                assert_eq!(bootstrap_addresses(hosts, &wanted, None, &brokers), expected);
            }
        });
    }

    #[test]
    fn a_nodes_preferred_address_wins_if_it_has_one() {
        let addresses = ["Hostname", "InternalIP", "ExternalIP"].map(|kind| json!({"type": kind, "address": kind}));
        let node: KubernetesNode = serde_json::from_value(json!({"status": {"addresses": addresses}})).unwrap();
        let cases = [
            (None, "ExternalIP"),
            (Some(NodeAddressType::Hostname), "Hostname"),
            (Some(NodeAddressType::InternalDNS), "ExternalIP"),
        ];
        for (preferred, expected) in cases {
            assert_eq!(chosen_address(&node, preferred, ClusterLayout::Quorate).unwrap(), expected, "{preferred:?}");
        }
    }

    #[test]
    fn strimzi_prefers_a_nodes_internal_name_to_its_address() {
        let addresses = ["InternalIP", "InternalDNS"].map(|kind| json!({"type": kind, "address": kind}));
        let node: KubernetesNode = serde_json::from_value(json!({"status": {"addresses": addresses}})).unwrap();
        for (layout, expected) in [(ClusterLayout::Quorate, "InternalIP"), (ClusterLayout::Strimzi, "InternalDNS")] {
            assert_eq!(chosen_address(&node, None, layout).unwrap(), expected);
        }
    }

    #[test]
    fn a_listener_is_found_by_its_name_in_the_spec() {
        for (list, name) in [
            ("REPLICATION://a:9091,OUT-9094://b:1", "out-9094"),
            ("REPLICATION://a:9091,REPLICATION-9091://b:1", "replication-9091"),
            ("REPLICATION-9091://a:9091,OUT-9094://b:1", "out"),
            ("REPLICATION-9091://a:9091, OUT-2-9094://b:1", "out-2"),
        ] {
            assert_eq!(by_listener(list).get(name).map(String::as_str), Some("b:1"), "{list}");
        }
    }

    #[test]
    fn a_pod_of_strimzis_is_held_only_if_its_address_would_change() {
        let (listener, new) = (listener(&json!({"type": "NodePort"})), address("a.example.com", 31000));
        for (old, is_held) in [
            (Some(address("A.example.com", 31000)), false),
            (Some(address("b.example.com", 31000)), true),
            (Some(address("a.example.com", 31001)), true),
            (None, false),
        ] {
            assert_eq!(moved_by_takeover(&listener, "p", old.as_ref(), Some(&new)).is_some(), is_held, "{old:?}");
        }
    }

    #[test]
    fn an_override_for_no_broker_is_a_warning() {
        let listener = listener(&json!({"type": "ClusterIP", "brokers": {"overrides": [{"id": 1}, {"id": 7}]}}));
        let warning = unused_overrides(&listener, &Running::from([(1, None)])).unwrap();
        assert!(warning.message.contains("no broker has the id 7:"), "{warning:?}");
        assert_eq!(unused_overrides(&listener, &Running::from([(1, None), (7, None)])), None);
    }
}
