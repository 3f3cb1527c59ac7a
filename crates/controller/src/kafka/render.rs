//! From what the user asked for to what should exist. Pure.

use std::collections::BTreeSet;

use quorate_api::{Authorization, KAFKA_CONTAINER, KafkaClusterSpec, Listener, Notice, Pool, Problem, Role};
use quorate_kafka_config::{Catalog, Settings, Version};
use quorate_node_spec::{self as node_spec, CONTROLLER_PORT, METRICS_PORT, NodeSpec, REPLICATION_PORT, path};
use serde_json::json;

use super::companions::{self, Companion, Which};
use super::services::{self, Front};
use super::settings::Resolver;
pub use super::settings::{PoolSettings, SecretValues};
use super::{certificates, exposure, listeners, logging, settings, upgrade};
use crate::Options;
use crate::admission::Age;
use crate::children::labels;
use crate::network;
use crate::nodeset::{Customized, NODE_LABEL, NodeSet, STOCK_USER, Server, port_is_open, tls_volume};
use crate::overrides::{Overrides, Shape};
use crate::owner::Owner;

/// On a pod: the Kafka version that its settings were validated for.
pub(super) const VERSION_ANNOTATION: &str = "quorate.dev/version";

/// On a pod whose server enforces ACLs.
pub(super) const AUTHORIZER_ANNOTATION: &str = "quorate.dev/authorizer";

pub(super) const LISTENERS_PART: &str = "listeners";

/// When a whole cluster is deleted, a broker that finds the controllers gone waits five minutes for leave to shut down.
const LINGER_SECONDS: i64 = 6;

pub type Intent = crate::admission::Intent<KafkaClusterSpec>;

/// What rendering needs from Secrets.
pub struct Secrets<'a> {
    pub values: &'a SecretValues,
    /// Keeps a revision from being used to guess a value.
    pub salt: &'a str,
}

pub struct Rendered {
    /// Its pools have every node that runs, wanted or not.
    pub intent: Intent,
    /// The nodes that the user's spec no longer asks for.
    pub leaving: BTreeSet<i32>,
    pub version: Version,
    pub pools: Vec<RenderedPool>,
    pub companions: Vec<Companion>,
    /// With the labels and annotations that every child gets.
    pub owner: Owner,
    /// The requested labels, and the zone's.
    pub node_labels: BTreeSet<String>,
    pub warnings: Vec<Notice>,
}

pub struct RenderedPool {
    pub set: NodeSet,
    pub settings: PoolSettings,
    pub loggers: Settings,
}

impl Rendered {
    pub(super) fn has(&self, which: Which) -> bool {
        self.companions.iter().any(|companion| companion.which == which)
    }

    /// The pools first.
    pub(super) fn shapes(&self) -> Vec<Shape> {
        let nodes = self.pools.iter().map(|pool| pool.set.shape());
        nodes
            .chain(self.companions.iter().map(|companion| Shape {
                pool: None,
                spec: companion.spec.clone(),
                revision: None,
            }))
            .collect()
    }
    pub(super) fn nodes_with(&self, role: Role) -> BTreeSet<i32> {
        self.intent.spec.nodes_with(role)
    }

    pub(super) fn staying_brokers(&self) -> BTreeSet<i32> {
        &self.nodes_with(Role::Broker) - &self.leaving
    }

    /// Each controller, then the Service, which still leads to the quorum when they have all gone.
    pub(super) fn peers(&self) -> Vec<String> {
        let voting = self.pools.iter().map(|pool| &pool.set).filter(|set| set.votes);
        let mut hosts: Vec<String> = voting.flat_map(|set| set.ids.clone().map(|id| set.host(id))).collect();
        hosts.sort();
        hosts.push(Front::Controllers.host(&self.owner));
        hosts.iter().map(|host| format!("{host}:{CONTROLLER_PORT}")).collect()
    }
}

pub fn render(
    owner: &Owner,
    intent: &Intent,
    secrets: &Secrets<'_>,
    options: &Options,
) -> Result<Rendered, Vec<Problem>> {
    render_at(Age::New, owner, intent, secrets, options)
}

pub(crate) fn render_at(
    age: Age,
    owner: &Owner,
    intent: &Intent,
    secrets: &Secrets<'_>,
    options: &Options,
) -> Result<Rendered, Vec<Problem>> {
    let spec = &intent.spec;
    spec.excess().map_or(Ok(()), |problem| Err(vec![problem]))?;
    let version: Version =
        spec.version.parse().map_err(|error| vec![Problem::new("spec.version", format!("{error}"))])?;
    let mut problems = spec.problems();
    problems.extend(upgrade::target(spec, version).err());
    let owner = &owner.with_common(&spec.common_labels, &spec.common_annotations, spec.storage());

    let zone_label = spec.zone_awareness.as_ref().map(|zones| zones.node_label.clone());
    let (node_labels, unexposed) = options.exposed_node_labels.check(&intent.node_labels, spec.zone_awareness.as_ref());
    problems.extend(unexposed.into_iter().chain(exposure::problems(owner, spec)));

    let taken = spec.listeners.iter().filter(|it| spec.metrics.is_some() && it.port == i32::from(METRICS_PORT));
    problems.extend(taken.map(|listener| {
        Problem::new(format!("{}.port", listener.field()), format!("spec.metrics uses {METRICS_PORT}: choose another"))
    }));

    let cluster_loggers = logging::levels("spec.logging", spec.logging.as_ref(), &mut problems);
    let mut loggers = |pool: &Pool| {
        let own = logging::levels(&format!("{}.logging", pool.field()), pool.logging.as_ref(), &mut problems);
        cluster_loggers.clone().into_iter().chain(own).collect()
    };
    let loggers: Vec<Settings> = spec.pools.iter().map(&mut loggers).collect();

    let mut listeners = spec.listeners.clone();
    listeners.sort_by(|a, b| a.name.cmp(&b.name));
    let shared = Shared {
        owner,
        version,
        image: spec.image.as_deref(),
        listeners: &listeners,
        super_users: spec.authorization.as_ref().map(Authorization::super_principals),
        zone_label: zone_label.as_ref(),
        metrics: spec.metrics.is_some(),
        shares_hosts: spec.shared_hosts,
        salt: secrets.salt,
        overrides: &intent.overrides,
        options,
    };
    let mut resolver = Resolver::new(Catalog::for_version(version), spec, secrets.values, &mut problems);
    let pool = |(pool, loggers)| {
        let settings = resolver.pool(pool);
        RenderedPool { set: shared.node_set(pool, &settings), settings, loggers }
    };
    let pools: Vec<RenderedPool> = spec.pools.iter().zip(loggers).map(pool).collect();
    let warnings = resolver.warnings;
    problems.extend(settings::conflicts(Catalog::for_version(version), spec, &pools));
    problems.extend(spec.pools.iter().filter_map(unguarded_liveness_probe));
    let pools = age.admit(pools, problems)?;

    let companions = companions::render(owner, spec, &intent.overrides, options);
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

/// A broker's ports are closed while it recovers its log, so such a probe would kill it at every attempt.
fn unguarded_liveness_probe(pool: &Pool) -> Option<Problem> {
    let probes =
        pool.pod.as_ref()?.probes.as_ref().filter(|probes| pool.has(Role::Broker) && probes.startup.is_none())?;
    let message = "checks a port that is closed while a broker recovers its log, and would kill it each time: remove it, or add a startup probe that outlasts a recovery";
    probes
        .liveness
        .as_ref()
        .filter(|probe| !crate::pod::has_handler(probe))
        .map(|_| Problem::new(format!("{}.pod.probes.liveness", pool.field()), message))
}

struct Shared<'a> {
    owner: &'a Owner,
    version: Version,
    image: Option<&'a str>,
    listeners: &'a [Listener],
    super_users: Option<Vec<String>>,
    zone_label: Option<&'a String>,
    metrics: bool,
    shares_hosts: bool,
    salt: &'a str,
    overrides: &'a Overrides,
    options: &'a Options,
}

impl Shared<'_> {
    fn node_set(&self, pool: &Pool, settings: &PoolSettings) -> NodeSet {
        let broker = settings.roles.broker;
        let server = node_spec::Kafka {
            version: self.version.to_string(),
            controller: settings.roles.controller,
            broker,
            heap_mebibytes: pool.heap_mebibytes(),
            listeners: self.listeners.iter().filter(|_| broker).filter_map(listeners::for_launcher).collect(),
            settings: settings.fixed.clone(),
            super_users: self.super_users.clone(),
            metrics: self.metrics,
        };
        let image = self.image.map_or_else(|| format!("apache/kafka:{}", self.version), str::to_owned);
        let Customized { image, pod, mut installer, mut revision } = Customized::new(
            self.options,
            self.overrides,
            (&pool.name, KAFKA_CONTAINER),
            image,
            pool.pod.as_ref(),
            &pool.sizing(),
        );
        // Only a broker has a rack. A controller is spread when it is first scheduled, and its volume keeps it there.
        let zone_label = self.zone_label.filter(|_| broker).cloned();

        revision.add("version", &server.version);
        revision.add("metrics", &self.metrics.then_some(true));
        installer.args = self.metrics.then(|| vec!["--jmx-agent".into()]);
        revision.add(LISTENERS_PART, &server.listeners.iter().map(listeners::in_revision).collect::<Vec<_>>());
        revision.add("authorization", &server.super_users.as_ref().map(|users| [users]));
        revision.add("zoneAwareness", &zone_label);
        for (key, value) in &settings.fixed {
            revision.add(&format!("config {key}"), value);
        }
        for (key, value) in &settings.secret {
            revision.add(&format!("configFrom {key}"), &(self.salt, value));
        }

        let mut ports = services::ports(&pool.roles, self.listeners);
        let numbers: Vec<String> = ports.iter().map(|(_, port)| port.to_string()).collect();
        ports.extend(self.metrics.then(|| ("metrics".to_owned(), METRICS_PORT.into())));
        let mut annotations =
            labels([(VERSION_ANNOTATION, &server.version), (services::PORTS_ANNOTATION, &numbers.join(","))]);
        let with_tls: Vec<_> = server.listeners.iter().filter(|listener| listener.tls).collect();
        annotations.extend(
            (!with_tls.is_empty()).then(|| (listeners::TLS_ANNOTATION.to_owned(), json!(with_tls).to_string())),
        );
        annotations.extend(server.super_users.as_ref().map(|_| (AUTHORIZER_ANNOTATION.to_owned(), "true".to_owned())));
        NodeSet {
            owner: self.owner.clone(),
            pool: pool.name.clone(),
            ids: pool.node_ids(),
            votes: settings.roles.controller,
            service: Front::Nodes.name(self.owner),
            labels: pool.roles.iter().map(|role| (services::role_label(*role).to_owned(), "true".to_owned())).collect(),
            annotations,
            server: Server {
                container: KAFKA_CONTAINER,
                image,
                resources: pool.resources.clone(),
                ports: network::container_ports(&ports),
                check: port_is_open(if broker { REPLICATION_PORT } else { CONTROLLER_PORT }),
                linger_seconds: (!broker
                    && pod.termination_grace_period_seconds.is_none_or(|grace| grace > 2 * LINGER_SECONDS))
                .then_some(LINGER_SECONDS),
                data_path: path::KAFKA_DATA,
                writable_root: false,
                user: self.options.platform.user(STOCK_USER),
                volumes: vec![tls_volume(certificates::Holder::Node.secret_name(self.owner))],
            },
            storage: pool.storage.clone(),
            pod,
            spread_over: self.zone_label.cloned(),
            apart_from: if let [role] = pool.roles[..] { services::role_label(role) } else { NODE_LABEL },
            shares_hosts: self.shares_hosts,
            stops_before_erasure: broker,
            installer,
            node_spec: NodeSpec {
                domain: Front::Nodes.host(self.owner),
                zone_label,
                server: node_spec::Server::Kafka(server),
            },
            secret_settings: settings.secret.clone(),
            revision,
        }
    }
}
