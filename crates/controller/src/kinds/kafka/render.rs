//! From what the user asked for to what should exist. Pure.

use std::collections::BTreeSet;

use quorate_api::checks::kafka::{Checked, SecretValues, check, hosts_for_one_broker};
use quorate_api::{
    Authorization, ClusterLayout, KAFKA_CONTAINER, Listener, Plugin, Pool, Problem, Role, StatusReason, TieredStorage,
    ZoneAwareness,
};
use quorate_kafka_config::{Catalog, Roles, Version};
use quorate_node_spec::{self as node_spec, CONTROLLER_PORT, METRICS_PORT, REPLICATION_PORT, path};
use serde_json::json;

use crate::conditions::notice;
use crate::engine::spec::SpecOrigin;
use crate::kinds::kafka::companions::{exporter, workload};
use crate::kinds::kafka::config::pool_settings::PoolSettings;
use crate::kinds::kafka::desired::{KafkaIntent, Rendered, RenderedPool};
use crate::kinds::kafka::listeners::cluster_services::{self, role_label};
use crate::kinds::kafka::listeners::listener_settings;
use crate::nodes::node_set::{ImageSource, NodeSet, PoolSpec, Server};
use crate::nodes::plugins;
use crate::nodes::pod_template::{STOCK_USER, port_is_open, tls_volume};
use crate::nodes::revision::{Revision, RevisionPart};
use crate::objects::child::{Labels, labels};
use crate::objects::network::{self, Port};
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::overrides::rules::Overrides;
use crate::state::{AUTHORIZER_ANNOTATION, NODE_LABEL, PORTS_ANNOTATION, TLS_ANNOTATION, VERSION_ANNOTATION};

/// A broker's controlled shutdown needs a running controller. So when a whole cluster is deleted, the controllers outlast the brokers.
const LINGER_SECONDS: i64 = 6;

/// What rendering needs from Secrets.
pub struct Secrets<'a> {
    pub values: &'a SecretValues,
    /// Hashed with each value, so that a pod's revision cannot be used to guess a secret.
    pub salt: &'a str,
}

pub fn render(
    origin: SpecOrigin,
    owner: &Owner,
    intent: &KafkaIntent,
    secrets: &Secrets<'_>,
    options: &Options,
) -> Result<Rendered, Vec<Problem>> {
    let spec = &intent.spec;
    let Checked { version, settings, loggers, mut problems } =
        check(&owner.name, spec, secrets.values).map_err(|problem| vec![problem])?;
    let owner = &owner.with_common(&spec.common_labels, &spec.common_annotations, spec.storage());
    let (node_labels, unexposed) = options.exposed_node_labels.check(&intent.node_labels, spec.zone_awareness.as_ref());
    problems.extend(unexposed);
    problems.extend(spec.exporter.iter().flat_map(exporter::problems));

    let mut listeners = spec.listeners.clone();
    listeners.sort_by(|a, b| a.name.cmp(&b.name));
    // Sorted, so that their order in the spec restarts nothing.
    let mut plugins = Vec::from_iter(&spec.plugins);
    plugins.sort_by(|a, b| a.name.cmp(&b.name));
    let shared = Shared {
        owner,
        version,
        image: spec.image.as_deref(),
        listeners: &listeners,
        super_users: spec.authorization.as_ref().map(Authorization::super_principals),
        authorizer: spec.authorization.as_ref().and_then(|it| it.class_name.as_deref()).map(str::trim),
        plugins,
        tiered_storage: spec.tiered_storage.as_ref(),
        zones: spec.zone_awareness.as_ref(),
        metrics: spec.metrics.is_some(),
        own_metric_rules: spec.metrics.as_ref().is_some_and(|metrics| metrics.rules_from.is_some()),
        shares_hosts: spec.shared_hosts,
        salt: secrets.salt,
        overrides: &intent.overrides,
        options,
    };
    let catalog = Catalog::for_version(version);
    let mut pools = Vec::new();
    for ((pool, config), loggers) in spec.pools.iter().zip(&settings.pools).zip(loggers) {
        let settings = PoolSettings::new(catalog, pool.kafka_roles(), config.clone(), settings.secret_for(pool));
        pools.push(RenderedPool { set: shared.node_set(pool, &settings), settings, loggers });
    }
    problems.extend(settings.conflicts(spec, pools.iter().map(|pool| &pool.set.pod.env[..])));
    let unknown = settings.unknown.iter().map(|message| notice(StatusReason::UnknownSetting, message));
    let hosts = hosts_for_one_broker(spec).into_iter().map(|message| notice(StatusReason::HostWithoutId, message));
    let warnings = unknown.chain(hosts).collect();
    let pools = origin.admit(pools, problems)?;

    let companions = workload::render(owner, spec, &intent.overrides, options);
    Ok(Rendered {
        intent: intent.clone(),
        leaving: BTreeSet::new(),
        version,
        pools,
        companions,
        owner: owner.clone(),
        node_labels,
        warnings,
    })
}

/// What all the pools of a cluster have in common.
struct Shared<'a> {
    owner: &'a Owner,
    version: Version,
    image: Option<&'a str>,
    listeners: &'a [Listener],
    super_users: Option<Vec<String>>,
    authorizer: Option<&'a str>,
    plugins: Vec<&'a Plugin>,
    tiered_storage: Option<&'a TieredStorage>,
    zones: Option<&'a ZoneAwareness>,
    metrics: bool,
    own_metric_rules: bool,
    shares_hosts: bool,
    salt: &'a str,
    overrides: &'a Overrides,
    options: &'a Options,
}

impl Shared<'_> {
    fn node_set(&self, pool: &Pool, settings: &PoolSettings) -> NodeSet {
        let (Roles { controller, broker }, layout) = (settings.roles, self.owner.cluster_layout);
        let is_tiering =
            |plugin: &Plugin| self.tiered_storage.is_some_and(|it| it.plugin.as_ref() == Some(&plugin.name));
        let wanted = Vec::from_iter(self.plugins.iter().copied().filter(|plugin| broker || !is_tiering(plugin)));
        let launch = node_spec::Kafka {
            version: self.version.to_string(),
            controller,
            broker,
            heap_mebibytes: pool.heap_mebibytes(),
            listeners: self.listeners.iter().filter(|_| broker).filter_map(listener_settings::for_launcher).collect(),
            settings: settings.restart_only.clone(),
            super_users: self.super_users.clone(),
            authorizer: self.authorizer.map(str::to_owned),
            jvm_options: pool.jvm_options.iter().map(|option| option.trim().to_owned()).collect(),
            plugins: wanted.iter().map(|plugin| plugins::for_launcher(plugin, is_tiering(plugin))).collect(),
            tiered_storage: broker && self.tiered_storage.is_some(),
            metrics: self.metrics,
            own_metric_rules: self.own_metric_rules,
            layout: layout.of_node(pool.storage.first_volume()),
        };
        let ports = cluster_services::ports(&pool.roles, self.listeners);
        let spec = PoolSpec {
            name: &pool.name,
            field: pool.field(),
            ids: pool.node_ids(),
            sizing: pool.sizing(),
            pod: pool.pod.as_ref(),
            zones: self.zones,
            shares_hosts: self.shares_hosts,
        };
        let server = self.server(pool, ports.clone());
        let mut set = NodeSet {
            name_in_pods: pool.name_in_pods().to_owned(),
            votes: controller,
            labels: pool.roles.iter().map(|role| (role_label(*role).to_owned(), "true".to_owned())).collect(),
            annotations: annotations(&launch, &ports),
            apart_from: if let [role] = pool.roles[..] { role_label(role) } else { NODE_LABEL },
            stops_before_erasure: broker,
            secret_settings: settings.secret.clone(),
            ..NodeSet::new(
                self.owner,
                spec,
                server,
                node_spec::Server::Kafka(launch.clone()),
                self.overrides,
                self.options,
            )
        };
        set.labels.extend(layout.pod_labels(&self.owner.name, pool));
        for (volume, directories) in set.volumes.iter_mut().zip(&launch.layout.volumes) {
            volume.mount_path.clone_from(&directories.mount_path);
        }
        set.installer.args = self.metrics.then(|| vec!["--jmx-agent".into()]);
        set.add_plugins(&wanted, self.options);
        self.add_to_revision(&mut set.revision, &launch, settings);
        set
    }

    fn server(&self, pool: &Pool, mut ports: Vec<Port>) -> Server {
        let is_broker = pool.has(Role::Broker);
        ports.extend(self.metrics.then(|| ("metrics".to_owned(), METRICS_PORT.into())));
        let grace = pool.pod.as_ref().and_then(|pod| pod.termination_grace_period_seconds);
        let lingers = !is_broker && grace.is_none_or(|grace| grace > 2 * LINGER_SECONDS);
        let mut ports = network::container_ports(&ports);
        for port in &mut ports {
            port.name = Some(self.owner.cluster_layout.port_name(port.container_port, self.listeners));
        }
        Server {
            container: KAFKA_CONTAINER,
            image: self.image.map_or_else(|| format!("apache/kafka:{}", self.version), str::to_owned),
            image_source: if self.image.is_some() { ImageSource::Image } else { ImageSource::Version },
            ports,
            check: port_is_open(if is_broker { REPLICATION_PORT } else { CONTROLLER_PORT }),
            linger_seconds: lingers.then_some(LINGER_SECONDS),
            data_path: path::KAFKA_DATA,
            writable_root: false,
            user: Some(STOCK_USER),
            // Only a broker has a rack. A controller is spread when it is first scheduled, and its volume keeps it there.
            reads_zone: is_broker,
            mounts: vec![tls_volume(self.owner.layout().node_tls())],
        }
    }

    /// Whatever is added here restarts the pool when it changes.
    fn add_to_revision(&self, revision: &mut Revision, launch: &node_spec::Kafka, settings: &PoolSettings) {
        revision.add(RevisionPart::Version, &launch.version);
        revision.add(RevisionPart::Metrics, &self.metrics.then_some(true));
        revision.add(RevisionPart::MetricRules, &self.own_metric_rules.then_some(true));
        revision
            .add(RevisionPart::Listeners, &Vec::from_iter(launch.listeners.iter().map(listener_settings::in_revision)));
        revision.add(RevisionPart::Authorization, &launch.super_users.as_ref().map(|users| [users]));
        revision.add(RevisionPart::Authorizer, &launch.authorizer);
        revision.add(RevisionPart::JvmOptions, &launch.jvm_options);
        for (key, value) in &settings.restart_only {
            revision.add(RevisionPart::Config(key), value);
        }
        for (key, value) in &settings.secret {
            revision.add(RevisionPart::ConfigFrom(key), &(self.salt, value));
        }
    }
}

/// The pod's annotations say what it really runs, which differs from the spec until the pod has restarted.
fn annotations(launch: &node_spec::Kafka, ports: &[Port]) -> Labels {
    let numbers = Vec::from_iter(ports.iter().map(|(_, port)| port.to_string()));
    let mut annotations = labels([(VERSION_ANNOTATION, &launch.version), (PORTS_ANNOTATION, &numbers.join(","))]);
    let with_tls = Vec::from_iter(launch.listeners.iter().filter(|listener| listener.tls));
    annotations.extend((!with_tls.is_empty()).then(|| (TLS_ANNOTATION.to_owned(), json!(with_tls).to_string())));
    annotations.extend(launch.super_users.as_ref().map(|_| (AUTHORIZER_ANNOTATION.to_owned(), "true".to_owned())));
    if launch.layout.from_strimzi {
        annotations.insert(ClusterLayout::STRIMZI_VERSION.to_owned(), launch.version.clone());
    }
    annotations
}
