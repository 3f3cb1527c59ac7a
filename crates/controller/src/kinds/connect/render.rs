//! From a completed spec to the workers' pool, their Services and their NetworkPolicy. Pure.

use k8s_openapi::api::core::v1::{KeyToPath, Volume, VolumeMount};
use quorate_api::checks::connect as checks;
use quorate_api::{CONNECT_CONTAINER, KafkaConnectSpec, Problem, StatusReason};
use quorate_kafka_config::Version;
use quorate_node_spec::connect::{CONNECTOR_SECRETS, REST_PORT, Worker};
use quorate_node_spec::{METRICS_PORT, Settings, file};

use crate::conditions::notice;
use crate::engine::spec::SpecOrigin;
use crate::kinds::connect::connection::{self, LOGIN};
use crate::kinds::connect::desired::{ConnectContext, ConnectInput};
use crate::kinds::connect::rest::POOL;
use crate::kinds::connect::settings::settings;
use crate::kinds::single_pool::{SinglePool, Surroundings};
use crate::nodes::node_set::{ImageSource, NodeSet, PoolSpec, Server};
use crate::nodes::plugins;
use crate::nodes::pod_template::{STOCK_USER, port_is_open, tls_volume};
use crate::nodes::revision::{Revision, RevisionPart};
use crate::objects::child::Child;
use crate::objects::network::{self, Port, Rule};
use crate::objects::owner::Owner;
use crate::objects::pod_spec::{Access, own_volume, secret_source};
use crate::options::Options;
use crate::ports::kubernetes::Kind;
use crate::state::NODE_LABEL;

/// `salt` is hashed with each secret value, so that a pod's revision cannot be used to guess one.
pub fn render(
    context: &ConnectContext<'_>,
    input: &ConnectInput,
    origin: SpecOrigin,
    salt: &str,
) -> Result<SinglePool, Vec<Problem>> {
    let (spec, options) = (&input.intent.spec, context.options);
    let (node_labels, mut problems) = options.exposed_node_labels.check(&input.intent.node_labels, None);
    problems.extend(checks::problems(spec));
    origin.admit((), problems)?;
    let owner = context.owner.with_common(&spec.common_labels, &spec.common_annotations, std::iter::empty());
    let set = node_set(&owner, input, salt, options).map_err(|problem| vec![problem])?;

    let layout = owner.layout();
    // Connectors could read a Secret that only happens to have this name.
    let mut other_names = vec![(Kind::Secret, layout.connector_secrets())];
    other_names.extend(spec.access.cluster.as_ref().map(|_| (Kind::KafkaUser, layout.workers_user())));
    let alone = "spec.replicas: every task stops while the only worker restarts, or its machine is down: set 2 or more";
    let surroundings = Surroundings {
        client_ports: vec![rest_port()],
        node_ports: Vec::from_iter(metrics_port(spec)),
        policy: ("networkPolicyPeers of spec.console or spec.metrics".into(), network_policy(&owner, spec, options)),
        other_names,
        node_labels,
        warnings: Vec::from_iter((spec.replicas == 1).then(|| notice(StatusReason::SingleWorker, alone))),
    };
    let mut pool = SinglePool::new(set, &context.inventory, surroundings);
    if input.bootstrap_servers().is_none() && !context.is_preview() {
        pool.set.ids.end = pool.set.running_end(&context.inventory);
    }
    Ok(pool)
}

fn node_set(owner: &Owner, input: &ConnectInput, salt: &str, options: &Options) -> Result<NodeSet, Problem> {
    let spec = &input.intent.spec;
    let (version, identity) = checks::version(spec)?
        .zip(spec.identity())
        .ok_or_else(|| Problem::new("spec.cluster", "its version and its names are not known yet"))?;
    let chosen = checks::chosen(spec, &mut Vec::new());
    // Sorted, so that their order in the spec restarts nothing.
    let mut wanted = Vec::from_iter(&spec.plugins);
    wanted.sort_by(|a, b| a.name.cmp(&b.name));
    let worker = Worker {
        heap_mebibytes: spec.sizing().heap_mebibytes(),
        settings: settings(chosen.clone(), &identity, version),
        metrics: spec.metrics.is_some(),
        own_metric_rules: spec.metrics.as_ref().is_some_and(|metrics| metrics.rules_from.is_some()),
        jvm_options: spec.jvm_options.iter().map(|option| option.trim().to_owned()).collect(),
        plugins: wanted.iter().map(|plugin| plugins::for_launcher(plugin, true)).collect(),
    };
    let revision = revision(&worker, version, &chosen, &input.secrets, salt);
    let pool = PoolSpec {
        name: POOL,
        field: "spec".into(),
        ids: 0..spec.replicas,
        sizing: spec.sizing(),
        pod: spec.pod.as_ref(),
        zones: spec.zone_awareness.as_ref(),
        shares_hosts: true,
    };
    let launch = quorate_node_spec::Server::Connect(worker);
    let mut set = NodeSet::new(owner, pool, server(owner, spec, version), launch, &input.intent.overrides, options);
    set.votes = false;
    set.secret_settings.clone_from(&input.secrets);
    set.installer.args = spec.metrics.as_ref().map(|_| vec!["--jmx-agent".into()]);
    set.add_plugins(&wanted, options);
    set.revision.extend(revision);
    Ok(set)
}

/// Whatever is added here restarts the workers when it changes.
fn revision(worker: &Worker, version: Version, chosen: &Settings, secrets: &Settings, salt: &str) -> Revision {
    let mut revision = Revision::default();
    revision.add(RevisionPart::Version, &version.to_string());
    revision.add(RevisionPart::Metrics, &worker.metrics.then_some(true));
    revision.add(RevisionPart::MetricRules, &worker.own_metric_rules.then_some(true));
    revision.add(RevisionPart::JvmOptions, &worker.jvm_options);
    for (key, value) in chosen {
        revision.add(RevisionPart::Config(key), value);
    }
    let mut of_connection = Settings::new();
    for (key, value) in secrets {
        if key == LOGIN {
            revision.add(RevisionPart::Passwords, &(salt, value));
        } else if connection::is_setting(key) {
            of_connection.insert(key.clone(), value.clone());
        } else {
            revision.add(RevisionPart::ConfigFrom(key), &(salt, value));
        }
    }
    revision.add(RevisionPart::Connection, &(salt, of_connection));
    revision
}

fn rest_port() -> Port {
    ("rest".to_owned(), REST_PORT.into())
}

fn metrics_port(spec: &KafkaConnectSpec) -> Option<Port> {
    spec.metrics.as_ref().map(|_| ("metrics".to_owned(), METRICS_PORT.into()))
}

fn server(owner: &Owner, spec: &KafkaConnectSpec, version: Version) -> Server {
    let ports = Vec::from_iter([rest_port()].into_iter().chain(metrics_port(spec)));
    Server {
        container: CONNECT_CONTAINER,
        image: spec.image.clone().unwrap_or_else(|| format!("apache/kafka:{version}")),
        image_source: if spec.image.is_some() { ImageSource::Image } else { ImageSource::Version },
        ports: network::container_ports(&ports),
        // `/health` needs a client certificate, and fails while Kafka is down.
        check: port_is_open(REST_PORT),
        linger_seconds: None,
        data_path: "",
        writable_root: false,
        user: Some(STOCK_USER),
        reads_zone: false,
        mounts: mounts(owner),
    }
}

fn mounts(owner: &Owner) -> Vec<(Volume, VolumeMount)> {
    // Without the key in PEM, which a connector that takes the path of a key could use with no password.
    let stores = [file::KEYSTORE, file::KEYSTORE_PASSWORD, file::TRUSTSTORE, file::TRUSTSTORE_PASSWORD];
    let item = |name: &str| KeyToPath { key: name.into(), path: name.into(), mode: None };
    let mut tls = tls_volume(owner.layout().node_tls());
    if let Some(secret) = &mut tls.0.secret {
        secret.items = Some(stores.map(item).into());
    }
    // It may not exist yet.
    let mut values = secret_source(owner.layout().connector_secrets());
    if let Some(secret) = &mut values.secret {
        secret.optional = Some(true);
    }
    vec![tls, own_volume("connector-secrets", CONNECTOR_SECRETS, Access::ReadOnly, values)]
}

fn network_policy(owner: &Owner, spec: &KafkaConnectSpec, options: &Options) -> Child {
    let workers = network::pods_with(owner, NODE_LABEL);
    let mut callers = vec![network::pods_peer(workers.clone()), network::operator_peer(options)];
    callers.extend(spec.console.iter().flat_map(|it| network::neighbours(owner, &[], &it.network_policy_peers)));
    let scrapers = spec.metrics.as_ref().map(|it| network::scrapers(owner, options, &it.network_policy_peers));
    let mut rules = vec![Rule::new(REST_PORT, callers)];
    rules.extend(scrapers.map(|scrapers| Rule::new(METRICS_PORT, scrapers)));
    network::policy(owner, &owner.layout().nodes_policy(POOL), workers, rules)
}

#[cfg(test)]
mod tests {
    use quorate_api::ConnectIdentity;
    use serde_json::{Value, json};

    use super::*;
    use crate::engine::accepted::Input;
    use crate::kinds::connect::connection::BOOTSTRAP_SERVERS;

    fn owner() -> Owner {
        Owner::new(Kind::KafkaConnect, "shop", "pipes", "uid")
    }

    fn input(fields: &Value, secret: Option<&str>) -> ConnectInput {
        let mut spec = json!({"cluster": {"name": "orders"}, "version": "4.3.1"});
        spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let secrets = [BOOTSTRAP_SERVERS].into_iter().chain(secret).map(|key| (key.to_owned(), "hunter".to_owned()));
        let intent = serde_json::from_value(json!({"spec": spec})).unwrap();
        let mut input: ConnectInput = Input { intent, secrets: secrets.collect(), former_pools: Vec::new() };
        input.intent.spec.set_identity(ConnectIdentity::derived("", "shop", "pipes"));
        input
    }

    fn rendered(fields: &Value, secret: Option<&str>) -> NodeSet {
        node_set(&owner(), &input(fields, secret), "salt", &Options::default()).unwrap()
    }

    #[test]
    fn only_what_a_worker_reads_at_its_start_restarts_it() {
        let plain = rendered(&json!({}), None);
        for (fields, secret, expected) in [
            (json!({"replicas": 5, "console": {}, "allowedNamespaces": ["a"], "zoneAwareness": {}}), None, ""),
            (json!({"logging": {"loggers": {"root": "DEBUG"}}, "version": "v4.3.1"}), None, ""),
            (json!({"config": {"offset.flush.interval.ms": "5000"}}), None, "config offset.flush.interval.ms"),
            (json!({"plugins": [{"name": "db", "image": "db:1"}]}), None, "plugin db"),
            (json!({"metrics": {}}), None, "metrics"),
            (json!({}), Some(LOGIN), "passwords"),
            (json!({}), Some("ssl.truststore.certificates"), "the connection to Kafka"),
            (json!({}), Some("registry.password"), "configFrom registry.password"),
        ] {
            let changed = rendered(&fields, secret);
            assert_eq!(Vec::from_iter(plain.revision.differences(&changed.revision)).join(", "), expected, "{fields}");
        }
    }

    /// If this changes, upgrading Quorate would restart every worker.
    #[test]
    fn the_revision_is_pinned() {
        assert_eq!(rendered(&json!({}), Some(LOGIN)).revision.hash(), "bb690f56c8ad");
    }

    #[test]
    fn a_worker_has_no_pvc_and_no_credential_outside_a_secret() {
        let set = rendered(&json!({}), Some(LOGIN));
        let statefulset = set.first_statefulset().body;
        assert_eq!(statefulset["spec"]["volumeClaimTemplates"], json!([]));
        assert!(statefulset["spec"]["template"]["spec"]["topologySpreadConstraints"].is_null());
        let config_map = set.fixed_config().into_iter().find(|child| child.kind == Kind::ConfigMap).unwrap();
        let public = format!("{statefulset}{}", config_map.body);
        assert!(!public.contains("hunter") && !public.contains(file::KEY), "{public}");
    }

    #[test]
    fn only_workers_and_the_operator_reach_the_rest_port_unless_there_is_a_console() {
        for (fields, expected) in [(json!({"allowedNamespaces": ["*"]}), 2), (json!({"console": {}}), 3)] {
            let policy = network_policy(&owner(), &input(&fields, None).intent.spec, &Options::default());
            let rules = policy.body["spec"]["ingress"].as_array().unwrap();
            assert_eq!((rules.len(), rules[0]["from"].as_array().unwrap().len()), (1, expected), "{fields}");
        }
    }
}
