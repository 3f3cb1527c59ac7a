//! `import`: Strimzi's and pravega's manifests as Quorate's. What cannot be carried over is named, and fails closed.

mod check;
mod fields;
mod kafka;
mod listeners;
mod members;
mod pod;
mod pools;
mod settings;
mod source;
mod windows;
mod zookeeper;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use self::fields::{Report, Severity};
use self::source::{Kind, Source, subject};
use crate::manifests::{Files, Manifest};

#[derive(clap::Args)]
pub struct Import {
    #[command(flatten)]
    files: Files,
}

pub struct Converted {
    pub resources: Vec<Value>,
    pub notes: Vec<String>,
    /// `false` if a resource is left out, or something that may protect one is.
    pub is_complete: bool,
}

impl Import {
    /// With a `namespace`, every resource goes there. Without, each keeps its own.
    pub fn convert(&self, namespace: Option<&str>) -> Result<Converted> {
        let manifests = self.files.read()?;
        ensure!(
            manifests.iter().any(|manifest| Kind::of(manifest).is_some()),
            "the input has nothing to import: give Strimzi's Kafka, KafkaNodePool, KafkaTopic or KafkaUser, or pravega's \
             ZookeeperCluster"
        );
        let all = |kind| Vec::from_iter(manifests.iter().filter(|manifest| Kind::of(manifest) == Some(kind)));
        let input = Input { clusters: all(Kind::Kafka), pools: all(Kind::Pool), namespace };
        let (mut resources, mut findings, mut names) = (Vec::new(), Vec::new(), BTreeSet::new());
        for manifest in &manifests {
            let report = Report::default();
            let resource = input.convert(manifest, &report);
            if let Some(resource) = resource {
                let metadata = &resource["metadata"];
                if names.insert(json!([resource["kind"], metadata["namespace"], metadata["name"]]).to_string()) {
                    resources.push(resource);
                } else {
                    let message = format!("is left out, as an earlier one has its name: remove {}", manifest.origin);
                    report.add(Severity::Error, format!("{}: {message}", subject(manifest)));
                }
            }
            findings.extend(report.0.take());
        }
        let is_complete = findings.iter().all(|(severity, _)| *severity == Severity::Note);
        // The worst come last, where a terminal shows them.
        findings.sort_by_key(|(severity, _)| *severity);
        let mut said = BTreeSet::new();
        let notes = findings.into_iter().map(|(severity, text)| match severity {
            Severity::Note => format!("note: {text}"),
            Severity::Gap => format!("review: {text}"),
            Severity::Error => format!("error: {text}"),
        });
        Ok(Converted { resources, notes: notes.filter(|note| said.insert(note.clone())).collect(), is_complete })
    }
}

struct Input<'a> {
    clusters: Vec<&'a Manifest>,
    pools: Vec<&'a Manifest>,
    namespace: Option<&'a str>,
}

impl Input<'_> {
    fn convert(&self, manifest: &Manifest, report: &Report) -> Option<Value> {
        let say = |severity, message: &str| report.add(severity, format!("{}: {message}", subject(manifest)));
        let convert = match Kind::of(manifest) {
            Some(Kind::Kafka) => kafka::cluster,
            Some(Kind::Topic) if members::is_internal_topic(manifest) => {
                say(Severity::Note, "skipped, as the topic is an internal one");
                return None;
            }
            Some(Kind::Topic) => members::topic,
            Some(Kind::User) => members::user,
            Some(Kind::ZooKeeper) => zookeeper::ensemble,
            Some(Kind::Pool) => {
                if !self.clusters.iter().any(|cluster| source::belongs_to(manifest, cluster)) {
                    say(Severity::Error, "is left out: also give the Kafka that its label strimzi.io/cluster names");
                }
                return None;
            }
            None => {
                say(Severity::Note, &format!("skipped, as this kind ({}) is not converted", manifest.api_version()));
                return None;
            }
        };
        let converted = report.unless(Severity::Error, || {
            let mut source = Source::open(manifest, report);
            let (kind, spec) = convert(&mut source, self);
            let mut metadata = source.metadata.take();
            metadata["namespace"] = json!(self.namespace.or(manifest.namespace()));
            json!({"apiVersion": "quorate.dev/v1", "kind": kind, "metadata": fields::compact(metadata), "spec": spec})
        });
        let problems = converted.as_ref().map(check::problems).unwrap_or_default();
        problems.iter().for_each(|problem| say(Severity::Error, &format!("Quorate would refuse {problem}")));
        let converted = converted.filter(|_| problems.is_empty());
        if converted.is_none() {
            say(Severity::Error, &format!("is left out ({})", manifest.origin));
        }
        converted
    }
}
