//! From what the user asked for to what a member runs. Pure.

use k8s_openapi::api::core::v1::{ExecAction, Probe};
use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use quorate_api::{Lifetimes, Problem, StatusReason, ZOOKEEPER_CONTAINER, ZooKeeperEnsembleSpec};
use quorate_node_spec::zookeeper::{CLIENT_PORT, DATA, ELECTION_PORT, QUORUM_PORT, TLS_CLIENT_PORT, ZooKeeper};
use quorate_node_spec::{METRICS_PORT, Server, path};
use serde_json::json;

use super::{secrets, settings};
use crate::Options;
use crate::children::{Child, Labels};
use crate::conditions::notice;
use crate::digest::digest;
use crate::network::{self, Port, Rule};
use crate::nodeset::{NODE_LABEL, Revision, STOCK_USER, tls_volume};
use crate::owner::Owner;
use crate::single::{Design, nodes_service};

const POOL: &str = "zookeeper";
pub(super) const CLIENT_TLS_PART: &str = "clientTls";

/// It follows from the name and the size alone, so it can be written down in advance.
pub(crate) fn connection_string(name: &str, namespace: &str, members: i32, port: u16) -> String {
    let member = |id| format!("{name}-{POOL}-{id}.{}.{namespace}.svc:{port}", nodes_service(name, POOL));
    (1..=members).map(member).collect::<Vec<_>>().join(",")
}

pub(super) fn version(spec: &ZooKeeperEnsembleSpec) -> &str {
    spec.version.trim_start_matches('v')
}

pub(super) fn design(owner: &Owner, spec: &ZooKeeperEnsembleSpec, problems: &mut Vec<Problem>) -> Design {
    let (chosen, mut warnings) = settings::chosen(&spec.config, problems);
    Lifetimes::of(spec.certificates.as_ref(), problems);
    let members = spec.set.replicas;
    if members % 2 == 0 {
        let message = format!(
            "spec.replicas: {members} members survive no more failures than {}: use an odd number, such as 3 or 5",
            members - 1
        );
        warnings.push(notice(StatusReason::EvenMembers, message));
    }

    let mut revision = Revision::default();
    revision.add(CLIENT_TLS_PART, &spec.client_tls.as_ref().map(|_| true));
    revision.add("metrics", &spec.metrics.as_ref().map(|_| true));
    for (key, value) in &chosen {
        revision.add(&format!("config {key}"), value);
    }
    let ports = |ports: &[(&str, u16, bool)]| -> Vec<Port> {
        ports.iter().filter(|(.., is_on)| *is_on).map(|(name, port, _)| ((*name).to_owned(), (*port).into())).collect()
    };
    let (client_tls, metrics) = (spec.client_tls.is_some(), spec.metrics.is_some());
    let serves = ExecAction { command: Some(vec![path::LAUNCHER.into(), "zookeeper-serves".into()]) };
    Design {
        pool: POOL,
        first_id: 1,
        container: ZOOKEEPER_CONTAINER,
        image: spec.image.clone().unwrap_or_else(|| format!("zookeeper:{}", version(spec))),
        client_ports: ports(&[("client", CLIENT_PORT, true), ("client-tls", TLS_CLIENT_PORT, client_tls)]),
        node_ports: ports(&[
            ("quorum", QUORUM_PORT, true),
            ("election", ELECTION_PORT, true),
            ("metrics", METRICS_PORT, metrics),
        ]),
        check: Probe { exec: Some(serves), ..Default::default() },
        linger_seconds: None,
        data_path: DATA,
        writable_root: false,
        smallest_heap_mebibytes: 64,
        user: STOCK_USER,
        volumes: vec![tls_volume(secrets::member_secret(owner))],
        reads_zone: false,
        server: Server::ZooKeeper(ZooKeeper {
            heap_mebibytes: spec.set.sizing().heap_mebibytes(),
            client_tls,
            metrics,
            settings: settings::with_defaults(chosen),
        }),
        revision,
        warnings,
    }
}

/// The label of a pod that uses this ensemble.
fn client_label(name: &str, namespace: &str) -> (String, String) {
    (format!("zookeeper.quorate.dev/{}", digest(&json!([namespace, name]))), "true".to_owned())
}

/// For a pod in `namespace` that connects to these servers, by the names of an ensemble's members or of its Service.
pub(crate) fn client_labels(servers: &str, namespace: &str) -> Labels {
    let label = |server: &str| {
        let parts = Vec::from_iter(server.split(':').next()?.split('.'));
        let (members, service) = (nodes_service("", POOL), format!("-{POOL}"));
        let named = |(at, part): (usize, &&str)| {
            Some((at, part.strip_suffix(&members).or(part.strip_suffix(&service))?.to_owned()))
        };
        let (at, name) = parts.iter().enumerate().find_map(named)?;
        Some(client_label(&name, parts.get(at + 1).unwrap_or(&namespace)))
    };
    servers.split(',').filter_map(label).collect()
}

pub(super) fn network_policy(owner: &Owner, spec: &ZooKeeperEnsembleSpec, options: &Options) -> Child {
    let (nodes, operator) = (network::pods_with(owner, NODE_LABEL), network::operator_peer(options));
    let clients = network::neighbours(owner, &spec.allowed_namespaces, &[]);
    // Apps cannot use the TLS port yet. Anyone else who reached the plain one would get around its checks.
    let apps = network::pods_peer([client_label(&owner.name, &owner.namespace)].into()).pod_selector;
    let pod_selector = spec.client_tls.as_ref().and(apps);
    let plain = clients.iter().map(|peer| NetworkPolicyPeer { pod_selector: pod_selector.clone(), ..peer.clone() });
    let mut rules = vec![
        Rule::new(QUORUM_PORT, [network::pods_peer(nodes.clone())]),
        // The operator sees there which certificate a member started with.
        Rule::new(ELECTION_PORT, [network::pods_peer(nodes.clone()), operator.clone()]),
        Rule::new(CLIENT_PORT, plain.chain([operator.clone()])),
        // Also without `clientTls`, as a member keeps the port until it restarts.
        Rule::new(TLS_CLIENT_PORT, clients.iter().cloned().chain([operator])),
    ];
    rules.extend(spec.metrics.as_ref().map(|it| Rule::new(METRICS_PORT, network::scrapers(owner, options, Some(it)))));
    network::policy(owner, &format!("{}-{POOL}", owner.name), nodes, rules)
}

#[test]
fn a_client_is_labelled_by_any_name_of_the_ensemble() {
    let expected = Labels::from([client_label("zk", "data")]);
    for servers in [&connection_string("zk", "data", 3, CLIENT_PORT), "zk-zookeeper.data.svc.cluster.local:2181"] {
        assert_eq!(client_labels(servers, "other"), expected, "{servers}");
    }
    assert_eq!(client_labels("zk-zookeeper:2181", "data"), expected);
    assert_eq!(client_labels("zookeeper.example.com:2181", "data"), Labels::new());
}
