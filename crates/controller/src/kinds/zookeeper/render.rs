//! Renders an ensemble's pool and its NetworkPolicy from the spec. Pure.

use k8s_openapi::api::core::v1::{ExecAction, Probe};
use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use quorate_api::checks::zookeeper as settings;
use quorate_api::{
    ClientAuthentication, ClusterLayout, Lifetimes, Problem, StatusReason, ZOOKEEPER_CONTAINER, ZooKeeperEnsembleSpec,
};
use quorate_node_spec::zookeeper::{
    CLIENT_PORT, DATA, ELECTION_PORT, INIT_LIMIT, QUORUM_PORT, TLS_CLIENT_PORT, ZooKeeper,
};
use quorate_node_spec::{METRICS_PORT, Settings, path};
use serde_json::json;

use crate::conditions::notice;
use crate::digest::digest;
use crate::kinds::single_pool::PoolDesign;
use crate::layout::Layout;
use crate::nodes::node_set::{ImageSource, Server};
use crate::nodes::pod_template::{STOCK_USER, tls_volume};
use crate::nodes::revision::{Revision, RevisionPart};
use crate::objects::child::{Child, Labels};
use crate::objects::network::{self, Port, Rule};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::Kind;
use crate::state::{NODE_LABEL, ZOOKEEPER_CLIENT_LABEL};

const POOL: &str = "zookeeper";

/// It depends only on the ensemble's name and size, so clients can be configured before the ensemble exists.
pub fn connection_string(layout: Layout<'_>, members: i32, port: u16) -> String {
    Vec::from_iter((1..=members).map(|id| format!("{}:{port}", layout.pod_host(POOL, id)))).join(",")
}

pub fn version(spec: &ZooKeeperEnsembleSpec) -> &str {
    spec.version.trim_start_matches('v')
}

pub fn design(owner: &Owner, spec: &ZooKeeperEnsembleSpec, problems: &mut Vec<Problem>) -> PoolDesign {
    let (chosen, unknown) = settings::chosen(&spec.config, problems);
    let mut warnings = Vec::from_iter(unknown.iter().map(|message| notice(StatusReason::UnknownSetting, message)));
    Lifetimes::of(spec.certificates.as_ref(), problems);
    problems.extend(spec.certificates.iter().flat_map(|it| it.secret_problems()));
    problems.extend(settings::authentication_problems(spec));
    let members = spec.set.replicas;
    if members % 2 == 0 {
        let message = format!(
            "spec.replicas: {members} members survive no more failures than {}: use an odd number, such as 3 or 5",
            members - 1
        );
        warnings.push(notice(StatusReason::EvenMembers, message));
    }

    let mut revision = Revision::default();
    revision.add(RevisionPart::ClientTls, &spec.client_tls.as_ref().map(|_| true));
    revision.add(RevisionPart::Metrics, &spec.metrics.as_ref().map(|_| true));
    let authentication = spec.client_authentication.as_ref();
    revision.add(RevisionPart::ClientAuthentication, &authentication.map(|it| it.allow_anonymous));
    for (key, value) in &chosen {
        revision.add(RevisionPart::Config(key), value);
    }
    let keeps_init_limit = spec.config.contains_key(INIT_LIMIT) && !chosen.contains_key(INIT_LIMIT);
    let mut zoo_cfg = settings::with_defaults(chosen);
    zoo_cfg.extend(authentication.map(sasl_settings).unwrap_or_default());
    let ports = |ports: &[(&str, u16, bool)]| -> Vec<Port> {
        ports.iter().filter(|(.., is_on)| *is_on).map(|(name, port, _)| ((*name).to_owned(), (*port).into())).collect()
    };
    let (client_tls, metrics) = (spec.client_tls.is_some(), spec.metrics.is_some());
    let serves = ExecAction { command: Some(vec![path::LAUNCHER.into(), "zookeeper-serves".into()]) };
    PoolDesign {
        pool: POOL,
        first_id: 1,
        server: Server {
            container: ZOOKEEPER_CONTAINER,
            image: spec.image.clone().unwrap_or_else(|| format!("zookeeper:{}", version(spec))),
            image_source: if spec.image.is_some() { ImageSource::Image } else { ImageSource::Version },
            ports: Vec::new(),
            check: Probe { exec: Some(serves), ..Default::default() },
            linger_seconds: None,
            data_path: DATA,
            writable_root: false,
            user: Some(STOCK_USER),
            reads_zone: false,
            mounts: vec![tls_volume(owner.layout().node_tls())],
        },
        client_ports: ports(&[("client", CLIENT_PORT, true), ("client-tls", TLS_CLIENT_PORT, client_tls)]),
        node_ports: ports(&[
            ("quorum", QUORUM_PORT, true),
            ("election", ELECTION_PORT, true),
            ("metrics", METRICS_PORT, metrics),
        ]),
        smallest_heap_mebibytes: settings::SMALLEST_HEAP_MEBIBYTES,
        launcher_logs_in: false,
        launch: quorate_node_spec::Server::ZooKeeper(ZooKeeper {
            heap_mebibytes: spec.set.sizing().heap_mebibytes(),
            client_tls,
            metrics,
            settings: zoo_cfg,
            keeps_init_limit,
            sasl: authentication.is_some(),
        }),
        revision,
        warnings,
    }
}

/// These are not left to the launcher. One that an override has pinned to an earlier release then lets nobody in,
/// rather than everybody.
fn sasl_settings(authentication: &ClientAuthentication) -> Settings {
    let provider = "org.apache.zookeeper.server.auth.SASLAuthenticationProvider";
    Settings::from([
        ("authProvider.quorate".to_owned(), provider.to_owned()),
        ("sessionRequireClientSASLAuth".to_owned(), (!authentication.allow_anonymous).to_string()),
    ])
}

/// The label by which this ensemble's NetworkPolicy recognises the pods of the apps that use it.
fn client_label(name: &str, namespace: &str) -> (String, String) {
    (format!("{ZOOKEEPER_CLIENT_LABEL}{}", digest(&json!([namespace, name]))), "true".to_owned())
}

/// The labels for a pod in `namespace` that connects to `servers`. There is one for each ensemble that a host name
/// belongs to, whether it names a member or the ensemble's Service.
pub fn client_labels(servers: &str, namespace: &str) -> Labels {
    // With an empty name, the layout gives the suffixes that every ensemble's Services end in.
    let unnamed = Layout { kind: Kind::ZooKeeperEnsemble, namespace, name: "", style: ClusterLayout::Quorate };
    let label = |server: &str| {
        let parts = Vec::from_iter(server.split(':').next()?.split('.'));
        let (members, service) = (unnamed.nodes_service(POOL), unnamed.pool(POOL).statefulset);
        let named = |(at, part): (usize, &&str)| {
            Some((at, part.strip_suffix(&members).or(part.strip_suffix(&service))?.to_owned()))
        };
        let (at, name) = parts.iter().enumerate().find_map(named)?;
        Some(client_label(&name, parts.get(at + 1).unwrap_or(&namespace)))
    };
    servers.split(',').filter_map(label).collect()
}

pub fn network_policy(owner: &Owner, spec: &ZooKeeperEnsembleSpec, options: &Options) -> Child {
    let (nodes, operator) = (network::pods_with(owner, NODE_LABEL), network::operator_peer(options));
    let clients = network::neighbours(owner, &spec.allowed_namespaces, &[]);
    // With `clientTls`, the plaintext port stays open only to apps, which cannot use TLS yet. Any other client could
    // use it to bypass TLS.
    let apps = network::pods_peer([client_label(&owner.name, &owner.namespace)].into()).pod_selector;
    let pod_selector = spec.client_tls.as_ref().and(apps);
    let plain = clients.iter().map(|peer| NetworkPolicyPeer { pod_selector: pod_selector.clone(), ..peer.clone() });
    let mut rules = vec![
        Rule::new(QUORUM_PORT, [network::pods_peer(nodes.clone())]),
        // The operator makes a TLS handshake on this port, to see which certificate a member started with.
        Rule::new(ELECTION_PORT, [network::pods_peer(nodes.clone()), operator.clone()]),
        Rule::new(CLIENT_PORT, plain.chain([operator.clone()])),
        // Open even without `clientTls`: after that is removed, a member keeps the port until it restarts.
        Rule::new(TLS_CLIENT_PORT, clients.iter().cloned().chain([operator])),
    ];
    rules.extend(
        spec.metrics
            .as_ref()
            .map(|it| Rule::new(METRICS_PORT, network::scrapers(owner, options, &it.network_policy_peers))),
    );
    network::policy(owner, &owner.layout().nodes_policy(POOL), nodes, rules)
}

#[test]
fn a_client_is_labelled_by_any_name_of_the_ensemble() {
    let expected = Labels::from([client_label("zk", "data")]);
    for servers in [
        &connection_string(Owner::new(Kind::ZooKeeperEnsemble, "data", "zk", "").layout(), 3, CLIENT_PORT),
        "zk-zookeeper.data.svc.cluster.local:2181",
    ] {
        assert_eq!(client_labels(servers, "other"), expected, "{servers}");
    }
    assert_eq!(client_labels("zk-zookeeper:2181", "data"), expected);
    assert_eq!(client_labels("zookeeper.example.com:2181", "data"), Labels::new());
}

#[test]
fn the_revision_and_the_launcher_get_only_what_the_spec_asks_for() {
    let render = |field: &str, value: serde_json::Value| {
        let spec = json!({"version": "3.9.4", "replicas": 3, "storage": {"size": "1Gi"}, field: value});
        let owner = Owner::new(Kind::ZooKeeperEnsemble, "ns", "zk", "uid");
        let design = design(&owner, &serde_json::from_value(spec).unwrap(), &mut Vec::new());
        let quorate_node_spec::Server::ZooKeeper(server) = design.launch else { panic!("it launches another server") };
        (design.revision, server)
    };
    let users = json!([{"name": "a", "passwordFrom": {"name": "s", "key": "k"}}]);
    let (plain, _) = render("config", json!({}));
    // Whether it restarts the members, whether their `initLimit` stays at 10, and whether they require SASL.
    for (field, value, expected) in [
        ("config", json!({}), (false, false, None)),
        ("config", json!({"initLimit": 10}), (false, true, None)),
        ("config", json!({"initLimit": 60}), (true, false, None)),
        ("clientAuthentication", json!({"users": users}), (true, false, Some("true"))),
        ("clientAuthentication", json!({"users": users, "allowAnonymous": true}), (true, false, Some("false"))),
    ] {
        let (revision, server) = render(field, value);
        let requires = server.settings.get("sessionRequireClientSASLAuth").map(String::as_str);
        assert_eq!((revision != plain, server.keeps_init_limit, requires), expected, "{field}");
        assert_eq!(server.sasl, requires.is_some());
    }
}

#[test]
fn any_spec_renders_or_is_refused_by_field() {
    let examples = [
        include_str!("../../../../../docs/examples/zookeeper.yaml"),
        "spec: {version: 3.9.4, replicas: 3, storage: {size: 1Gi}, \
         clientAuthentication: {allowAnonymous: true, users: [{name: a, passwordFrom: {name: s, key: k}}]}}",
    ];
    crate::kinds::bad_input::any_spec_renders_or_is_refused(Kind::ZooKeeperEnsemble, design, &examples);
}
