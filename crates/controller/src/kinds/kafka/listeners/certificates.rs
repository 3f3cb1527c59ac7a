//! The listeners' certificates: those that brokers should present, those that they do, and the reloads in between.

use quorate_api::{AuthenticationKind, Listener, Problem, is_host};
use quorate_clients::kafka::ConfigTarget;
use quorate_node_spec::{self as node_spec, CONTROLLER_PORT, REPLICATION_PORT, file};
use quorate_planner::NodeId;
use serde_json::json;

use crate::digest::digest;
use crate::effects::action::Action;
use crate::effects::classes::Chain;
use crate::kinds::kafka::desired::{KafkaSnapshot, Rendered};
use crate::kinds::kafka::listeners::addresses::{self, Addresses};
use crate::kinds::kafka::listeners::service::{Address, ListenerService};
use crate::kinds::kafka::security::keys::Keys;
use crate::kinds::kafka::security::strimzi_names;
use crate::kinds::kafka::servers::Servers;
use crate::metrics::measurement::{LiveChangeKind, Measurement};
use crate::nodes::node::Node;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::secrets::SecretData;
use crate::pki::authorities::Authorities;
use crate::pki::keystore::users_keystore;
use crate::pki::listener_stores::{Faults, Request};
use crate::pki::renewal::{ObservedCertificates, ObservedListener};
use crate::pki::served::{Served, port_of};
use crate::pki::stores::Stores;
use crate::ports::kafka::KafkaChange;
use crate::ports::kubernetes::Kind;
use crate::ports::tls::TlsPort;
use crate::reader::Reader;
use crate::state::{CERTIFICATE_ANNOTATION, TLS_ANNOTATION};

/// The user's Secrets that the listeners name.
pub fn secret_names(rendered: &Rendered) -> Vec<(Kind, String)> {
    let names = rendered.intent.spec.listeners.iter().flat_map(|listener| {
        [listener.tls.as_ref().and_then(|tls| tls.secret_name.clone()), client_ca_secret(listener).cloned()]
    });
    names.flatten().map(|name| (Kind::Secret, name)).collect()
}

fn client_ca_secret(listener: &Listener) -> Option<&String> {
    listener.authentication.as_ref()?.client_ca_secret.as_ref()
}

/// Issues the certificates that are due, and asks each node by handshake what it presents.
pub async fn observe(
    io: &Reader,
    snapshot: &KafkaSnapshot<'_>,
    keys: &Keys,
    servers: &Servers,
    addresses: &Addresses,
) -> Result<ObservedCertificates, Problem> {
    let (owner, existing) = (&snapshot.desired.owner, snapshot.existing);
    let stored = SecretData::read(existing, &owner.layout().node_tls()).unwrap_or_default();
    let mut node = keys.node.clone();
    for name in files_in_use(snapshot).filter(|name| !stored.text(name).is_empty()) {
        node.entries.set(&name, stored.text(&name));
    }

    let (mut listeners, mut faults) = (Vec::new(), Faults::default());
    let domain = &snapshot.context.options.cluster_domain;
    for listener in &snapshot.spec().listeners {
        let Some(tls) = &listener.tls else { continue };
        let (keystore, truststore) = (file::keystore(&listener.name), file::truststore(&listener.name));
        let earlier = Stores { keystore: stored.text(&keystore), truststore: stored.text(&truststore) };
        let (advertised, hosts) = names(snapshot, servers, addresses, listener);
        let mut hosts = domain.with_full_names(hosts);
        let mut earlier_names = strimzi_names::all(owner, existing, domain);
        earlier_names.retain(|name| !hosts.contains(name));
        hosts.extend(earlier_names);
        let request = Request { field: format!("{}.tls", listener.field()), tls, hosts, advertised, earlier };
        replaces_users_certificate(snapshot, &request).map_or(Ok(()), Err)?;
        let stores = stores(io, &keys.cas, listener, &request, existing, &mut faults)?;
        node.entries.set(&keystore, stores.keystore.clone());
        if !stores.truststore.is_empty() {
            node.entries.set(&truststore, stores.truststore.clone());
        }
        let ports = Vec::from_iter(
            servers.reports.keys().filter_map(|id| listener_port(snapshot.sets.nodes.get(id)?, &listener.name)),
        );
        let expected = ports.iter().map(|(id, _)| *id).collect();
        let served = Served::now(io, ports, &stores).await;
        listeners.push(ObservedListener { name: listener.name.clone(), stores, expected, served });
    }

    // Nodes that do not answer the operator are asked too, since an expired certificate may be why.
    let listening = snapshot.sets.nodes.values().filter(|node| node.serves() || servers.reports.contains_key(&node.id));
    let own_port = |id| if servers.kafka.brokers.contains(&id) { REPLICATION_PORT } else { CONTROLLER_PORT };
    let own_ports =
        Served::since_start(io, listening.filter_map(|node| port_of(node, own_port(node.id))).collect()).await;
    let mut secrets = vec![node.child(owner), keys.operator.child(owner)];
    secrets.extend(strimzis_names(snapshot, &keys.cas, &own_ports));
    Ok(ObservedCertificates { secrets, faults, own_ports, listeners })
}

/// Notes the names in the certificates of Strimzi's pods, which present the same one on every port. The next reconcile
/// puts them in Quorate's.
fn strimzis_names(snapshot: &KafkaSnapshot<'_>, cas: &Authorities, own_ports: &Served) -> Option<Child> {
    let cluster_ca = &cas.adopted.as_ref()?.for_listeners;
    let strimzis = snapshot.sets.nodes.values().filter(|node| node.pod.is_some_and(pods::is_inherited));
    let leaves = strimzis.filter_map(|node| own_ports.leaf(node.id)).filter(|leaf| cluster_ca.has_signed(leaf));
    let (owner, domain) = (&snapshot.desired.owner, &snapshot.context.options.cluster_domain);
    Some(strimzi_names::record(owner, snapshot.existing, domain, leaves.flat_map(|leaf| leaf.hosts).collect()))
}

/// A new listener makes do with Quorate's certificate while the user's is refused. One that Strimzi's pods serve must not,
/// as its clients trust only the user's.
fn replaces_users_certificate(snapshot: &KafkaSnapshot<'_>, request: &Request<'_>) -> Option<Problem> {
    let is_first = request.earlier.keystore.is_empty() && snapshot.inventory().node_pods().any(pods::is_inherited);
    let secret = request.tls.secret_name.as_ref().filter(|_| is_first)?;
    let fault = users_keystore(snapshot.existing, secret, snapshot.now).err()?;
    Some(Problem::new(format!("{}.secretName", request.field), fault))
}

/// A broker keeps a listener until it restarts, and needs that listener's files if its container starts again.
fn files_in_use(snapshot: &KafkaSnapshot<'_>) -> impl Iterator<Item = String> {
    let lists = snapshot.desired.pools.iter().flat_map(|pool| snapshot.inventory().in_use(&pool.set, TLS_ANNOTATION));
    let listeners = lists.flat_map(|list| serde_json::from_str::<Vec<node_spec::Listener>>(&list).unwrap_or_default());
    listeners.flat_map(|listener| [file::keystore(&listener.name), file::truststore(&listener.name)])
}

fn stores(
    io: &Reader,
    cas: &Authorities,
    listener: &Listener,
    request: &Request<'_>,
    existing: &Existing,
    faults: &mut Faults,
) -> Result<Stores, Problem> {
    let field = format!("{}.authentication.clientCaSecret", listener.field());
    let truststore = match listener.authentication_kind() {
        Some(AuthenticationKind::MutualTls) => {
            cas.truststore(io, existing, (&field, client_ca_secret(listener)), &request.earlier.truststore, faults)?
        }
        _ => String::new(),
    };
    Ok(Stores { keystore: cas.keystore(io, existing, request, faults)?, truststore })
}

/// `None` if the node does not run the listener with TLS yet.
fn listener_port(node: &Node<'_>, listener: &str) -> Option<(NodeId, TlsPort)> {
    let running: Vec<node_spec::Listener> = pods::json_annotation(node.pod?, TLS_ANNOTATION)?;
    port_of(node, running.iter().find(|running| running.name == listener)?.port)
}

/// Has each broker that presents an outdated certificate on the listener load the current one.
pub fn reloads(listener: &ObservedListener, sets: &NodeSets<'_>, servers: &Servers) -> Vec<Chain> {
    let ObservedListener { name, stores, .. } = listener;
    let content = digest(&json!([stores.fingerprint(), stores.truststore]));
    let mut chains = Vec::new();
    for (node, report) in listener.behind().iter().filter_map(|id| sets.nodes.get(id).zip(servers.reports.get(id))) {
        // A changed annotation makes the kubelet refresh the pod's Secrets at once, and not within a minute or two.
        if let Some(write) = node.annotate(&format!("{CERTIFICATE_ANNOTATION}-{name}"), Some(content.clone())) {
            chains.push(Action::Write(write).counted(Measurement::Live {
                change: LiveChangeKind::Certificate,
                nodes: 1,
                keys: vec![name.clone()],
            }));
        }
        // Any change of a broker's dynamic config makes it reload its keystores. Deleting a key that is not set stores
        // nothing.
        let port = listener_port(node, name).map(|(_, port)| port.number).unwrap_or_default();
        let in_kafka = node.set.owner.cluster_layout.listener_name(name, port.into());
        let changes = [(format!("listener.name.{in_kafka}.ssl.keystore.location"), None)].into();
        let change = KafkaChange::Config { target: ConfigTarget::Node(node.id), changes };
        chains.push(vec![Action::Kafka(report.endpoint.clone(), change)]);
    }
    chains
}

/// The hosts that the listener advertises, and all the names that a certificate from Quorate must cover.
fn names(
    snapshot: &KafkaSnapshot<'_>,
    servers: &Servers,
    addresses: &Addresses,
    listener: &Listener,
) -> (Vec<String>, Vec<String>) {
    let (owner, brokers) = (&snapshot.desired.owner, &servers.kafka.brokers);
    let mut advertised: Vec<String> = match addresses.brokers.get(&listener.name) {
        Some(outside) => outside.values().map(|address| address.host.clone()).collect(),
        None => brokers.iter().filter_map(|id| Some(snapshot.sets.nodes.get(id)?.set.host(*id))).collect(),
    };
    let bootstrap = owner.layout().bootstrap_service();
    let mut all = vec![
        format!("*.{}", owner.layout().kafka_domain()),
        owner.layout().host(&bootstrap),
        format!("{bootstrap}.{}", owner.namespace),
        bootstrap,
    ];
    // Until it restarts, a broker goes on advertising the address that it had.
    let running = brokers.iter().filter_map(|id| addresses::advertised(*id, servers)?.remove(&listener.name));
    advertised.extend(running.filter_map(|address| Some(Address::parse(&address)?.host)));
    advertised
        .extend(addresses.bootstrap.get(&listener.name).into_iter().flatten().map(|address| address.host.clone()));
    if let Some(ListenerService { name, settings, .. }) = ListenerService::new(owner, listener, None) {
        all.push(owner.layout().host(&name));
        // No client connects to a wildcard, so a user's certificate cannot be checked against one.
        advertised.extend(settings.alternative_names.iter().filter(|name| is_host(name)).cloned());
        all.extend(settings.alternative_names);
    }
    let nodes_domain = vec![format!(".{}", owner.layout().kafka_domain())];
    let under_wildcard = snapshot.context.options.cluster_domain.with_full_names(nodes_domain);
    all.extend(
        advertised.iter().filter(|host| !under_wildcard.iter().any(|end| host.ends_with(end.as_str()))).cloned(),
    );
    all.sort();
    all.dedup();
    (advertised, all)
}
