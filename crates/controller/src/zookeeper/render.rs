//! From what the user asked for to what a member runs. Pure.

use k8s_openapi::api::core::v1::{ExecAction, Probe};
use quorate_api::{Lifetimes, Problem, StatusReason, ZOOKEEPER_CONTAINER, ZooKeeperEnsembleSpec};
use quorate_node_spec::zookeeper::{CLIENT_PORT, DATA, ELECTION_PORT, QUORUM_PORT, TLS_CLIENT_PORT, ZooKeeper};
use quorate_node_spec::{METRICS_PORT, Server, path};

use super::{Scene, secrets, settings};
use crate::children::Child;
use crate::conditions::notice;
use crate::network::{self, Port};
use crate::nodeset::{NODE_LABEL, Revision, STOCK_USER, tls_volume};
use crate::owner::Owner;
use crate::single::{Design, nodes_service};

const POOL: &str = "zookeeper";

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
    revision.add("clientTls", &spec.client_tls.as_ref().map(|_| true));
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

pub(super) fn network_policy(scene: &Scene<'_>) -> Child {
    let owner = &scene.set.owner;
    let namespaces = [vec![owner.namespace.clone()], scene.spec.allowed_namespaces.clone()].concat();
    let (members, operator) =
        (network::pods_peer(network::pods_with(owner, NODE_LABEL)), network::operator_peer(scene.options));
    let guarded = vec![
        (vec![QUORUM_PORT.into()], vec![members.clone()]),
        (
            vec![CLIENT_PORT.into(), TLS_CLIENT_PORT.into()],
            vec![network::namespaces_peer(namespaces), operator.clone()],
        ),
        // The operator sees there which certificate a member started with.
        (vec![ELECTION_PORT.into()], vec![members, operator]),
    ];
    network::policy(owner, &scene.set.name(), guarded)
}
