//! `import`: Strimzi's and pravega's manifests as Quorate's. What cannot be carried over is named, and fails closed.

mod certificates;
mod check;
mod connect;
mod dependents;
mod fields;
mod jvm;
mod kafka;
mod listeners;
mod logging;
mod metadata;
mod monitoring;
mod node_ids;
mod old_kafka;
mod pod;
mod pod_labels;
mod pools;
mod selectors;
mod settings;
mod source;
mod storage;
mod tiered_storage;
mod topics_and_users;
mod windows;
mod zookeeper;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use self::fields::Report;
pub use self::fields::Severity;
use self::source::{Further, Kind, Source, subject};
use crate::manifests::{Files, Manifest};

#[derive(clap::Args)]
pub struct Import {
    #[command(flatten)]
    files: Files,
}

pub struct Converted {
    pub resources: Vec<Value>,
    pub notes: Vec<String>,
    /// `false` if a resource is left out, if something that may protect one is, or if the operator would stall on one.
    pub is_complete: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    NewCluster,
    /// The result runs on the old cluster's volumes, so it keeps their names and the node ids.
    Takeover,
}

/// What a takeover makes of one manifest.
pub struct Conversion {
    /// Null if it is left out, or is no resource of its own.
    pub resource: Value,
    pub findings: Vec<(Severity, String)>,
}

/// One for each manifest. Topics and users are not fitted to their cluster, as that could change their rights.
pub fn for_takeover(manifests: &[Manifest]) -> Vec<Conversion> {
    let input = Input::new(manifests, None, Purpose::Takeover);
    let convert = |manifest| {
        let report = Report::default();
        let resource = input.convert(manifest, &report).into_iter().next().unwrap_or_default();
        let mut findings = report.0.take();
        findings.retain(|(severity, _)| *severity != Severity::IfNew);
        Conversion { resource, findings }
    };
    manifests.iter().map(convert).collect()
}

impl Import {
    /// With a `namespace`, every resource goes there. Without, each keeps its own.
    pub fn convert(&self, namespace: Option<&str>) -> Result<Converted> {
        let manifests = self.files.read()?;
        ensure!(
            manifests.iter().any(|manifest| Kind::of(manifest).is_some()),
            "the input has nothing to import: give Strimzi's Kafka, KafkaNodePool, KafkaTopic, KafkaUser, KafkaConnect, \
             KafkaConnector or KafkaMirrorMaker2, or pravega's ZookeeperCluster"
        );
        let input = Input::new(&manifests, namespace, Purpose::NewCluster);
        let (mut outcomes, mut names) = (Vec::new(), BTreeSet::new());
        for manifest in &manifests {
            let mut report = Report::default();
            let mut resources = input.convert(manifest, &report);
            if resources.is_empty() {
                resources.push(Value::Null);
            }
            // They go together, or a mirror would end up on another resource's workers.
            let is_taken = !resources.iter().filter(|it| !it.is_null()).all(|resource| {
                let metadata = &resource["metadata"];
                names.insert(json!([resource["kind"], metadata["namespace"], metadata["name"]]).to_string())
            });
            if is_taken {
                let message = format!("is left out, as an earlier one has its name: remove {}", manifest.origin);
                report.add(Severity::Error, format!("{}: {message}", subject(manifest)));
                resources = vec![Value::Null];
            }
            for resource in resources {
                outcomes.push(Outcome { manifest, resource, report: std::mem::take(&mut report) });
            }
        }
        dependents::fit(&mut outcomes, &input);
        let mut findings = Vec::from_iter(outcomes.iter().flat_map(|outcome| outcome.report.0.take()));
        let resources = outcomes.into_iter().map(|it| it.resource).filter(|resource| !resource.is_null()).collect();
        let is_complete = findings.iter().all(|(severity, _)| *severity <= Severity::Note);
        // The worst come last, where a terminal shows them.
        findings.sort_by_key(|(severity, _)| Severity::Note.max(*severity));
        let mut said = BTreeSet::new();
        let notes = findings.into_iter().map(|(severity, text)| match severity {
            Severity::IfNew | Severity::Note => format!("note: {text}"),
            Severity::Gap => format!("review: {text}"),
            Severity::Error => format!("error: {text}"),
        });
        Ok(Converted { resources, notes: notes.filter(|note| said.insert(note.clone())).collect(), is_complete })
    }
}

/// What became of one manifest.
struct Outcome<'a> {
    manifest: &'a Manifest,
    /// Null if it is left out.
    resource: Value,
    report: Report,
}

impl Outcome<'_> {
    fn say(&self, severity: Severity, message: &str) {
        self.report.add(severity, format!("{}: {message}", subject(self.manifest)));
    }
}

/// An index, so that no resource is compared with every other.
type ByName<'a> = BTreeMap<String, Vec<&'a Manifest>>;

struct Input<'a> {
    manifests: &'a [Manifest],
    clusters: ByName<'a>,
    /// By the name of their `Kafka`.
    pools: ByName<'a>,
    config_maps: ByName<'a>,
    connects: ByName<'a>,
    /// The names of the ConfigMaps that have a resource's metric rules.
    metric_rules: BTreeSet<&'a str>,
    namespace: Option<&'a str>,
    purpose: Purpose,
}

impl<'a> Input<'a> {
    fn new(manifests: &'a [Manifest], namespace: Option<&'a str>, purpose: Purpose) -> Self {
        let (mut clusters, mut pools, mut config_maps) = (ByName::new(), ByName::new(), ByName::new());
        let (mut connects, mut metric_rules) = (ByName::new(), BTreeSet::new());
        for manifest in manifests {
            let name = manifest.name().to_owned();
            match (Kind::of(manifest), source::cluster_name(manifest)) {
                (Some(Kind::Kafka), _) => {
                    clusters.entry(name).or_default().push(manifest);
                    metric_rules.extend(monitoring::rules_name(manifest));
                }
                (Some(Kind::Connect), _) => {
                    connects.entry(name).or_default().push(manifest);
                    metric_rules.extend(monitoring::rules_name(manifest));
                }
                (Some(Kind::MirrorMaker), _) => metric_rules.extend(monitoring::rules_name(manifest)),
                (Some(Kind::Pool), Some(cluster)) => pools.entry(cluster).or_default().push(manifest),
                _ if manifest.kind() == "ConfigMap" => config_maps.entry(name).or_default().push(manifest),
                _ => {}
            }
        }
        Self { manifests, clusters, pools, config_maps, connects, metric_rules, namespace, purpose }
    }

    /// The resource's old namespace, if that is known and the resource moves to another.
    fn namespace_left_by<'m>(&self, resource: &'m Manifest) -> Option<&'m str> {
        resource.namespace().filter(|old| self.namespace.is_some_and(|new| new != *old))
    }

    fn config_map(&self, name: &str, beside: &Manifest) -> Option<&'a Manifest> {
        self.config_maps.get(name)?.iter().copied().find(|found| source::may_share_namespace(found, beside))
    }

    /// The `Kafka`s, in any namespace, that have the name in a pool's, a topic's or a user's label.
    fn named_by(&self, resource: &Manifest) -> &[&'a Manifest] {
        source::cluster_name(resource).and_then(|name| self.clusters.get(&name)).map_or(&[], Vec::as_slice)
    }

    fn has_cluster_of(&self, resource: &Manifest) -> bool {
        self.named_by(resource).iter().any(|cluster| source::belongs_to(resource, cluster))
    }

    fn connect_of(&self, connector: &Manifest) -> Option<&'a Manifest> {
        let named = self.connects.get(&source::cluster_name(connector)?)?;
        named.iter().copied().find(|connect| source::may_share_namespace(connect, connector))
    }

    /// Empty if it is left out. The resource with the manifest's name comes first.
    fn convert(&self, manifest: &Manifest, report: &Report) -> Vec<Value> {
        let say = |severity, message: &str| report.add(severity, format!("{}: {message}", subject(manifest)));
        let convert = match Kind::of(manifest) {
            Some(Kind::Kafka) => kafka::cluster,
            Some(Kind::Topic) if topics_and_users::is_internal_topic(manifest) => {
                say(Severity::Note, "skipped, as the topic is an internal one");
                return Vec::new();
            }
            Some(Kind::Topic) => topics_and_users::topic,
            Some(Kind::User) => topics_and_users::user,
            Some(Kind::Connect) => connect::workers::connect,
            Some(Kind::Connector) => connect::connector::connector,
            Some(Kind::MirrorMaker) => connect::mirror_maker::mirror_maker,
            Some(Kind::ZooKeeper) => zookeeper::ensemble,
            Some(Kind::Pool) => {
                if !self.has_cluster_of(manifest) {
                    say(Severity::Error, "is left out: also give the Kafka that its label strimzi.io/cluster names");
                }
                return Vec::new();
            }
            None if manifest.kind() == "ConfigMap" && self.metric_rules.contains(manifest.name()) => {
                return vec![monitoring::rules(manifest, self)];
            }
            None => {
                say(Severity::Note, &format!("skipped, as this kind ({}) is not converted", manifest.api_version()));
                return Vec::new();
            }
        };
        let converted = report.unless(Severity::Error, || {
            let mut source = Source::open(manifest, report);
            let (kind, spec) = convert(&mut source, self);
            let mut metadata = source.metadata.take();
            metadata["namespace"] = json!(self.namespace.or(manifest.namespace()));
            let own = Further { kind, name: manifest.name().to_owned(), spec };
            let resources =
                [own].into_iter().chain(std::mem::take(&mut source.further)).map(|Further { kind, name, spec }| {
                    metadata["name"] = name.into();
                    let metadata = fields::compact(metadata.clone());
                    json!({"apiVersion": "quorate.dev/v1", "kind": kind, "metadata": metadata, "spec": spec})
                });
            Vec::from_iter(resources)
        });
        let problems = Vec::from_iter(converted.iter().flatten().flat_map(check::problems));
        problems.iter().for_each(|problem| say(Severity::Error, &format!("Quorate would refuse {problem}")));
        let converted = converted.filter(|_| problems.is_empty());
        if converted.is_none() {
            say(Severity::Error, &format!("is left out ({})", manifest.origin));
        }
        converted.unwrap_or_default()
    }
}
