//! A `KafkaMirrorMaker2` as a `KafkaConnect`, and a `KafkaMirror` for each of its mirrors.

use quorate_api::checks::mirror::key_objection;
use quorate_api::mirror_keys::{OFFSET_SYNCS_LOCATION, POLICY, SYNCS_ACLS, SYNCS_CONFIGS, SYNCS_OFFSETS};
use quorate_kafka_config::spelling::flattened;
use serde_json::{Map, Value, json};

use super::connector::{Common, common};
use super::placeholders::Providers;
use super::workers::{self, Flavour};
use super::{access, plugins};
use crate::import::Input;
use crate::import::fields::Severity::{Error, Gap, Note};
use crate::import::fields::{Fields, compact, scalar};
use crate::import::source::{Further, Source};

const MIRROR_MAKER: Flavour = Flavour {
    default_group: "mirrormaker2-cluster",
    converter: "org.apache.kafka.connect.converters.ByteArrayConverter",
    converted: &["key.converter", "value.converter", "header.converter"],
    component: ["mirrormaker2", "kafka-mirror-maker-2"],
};
const MOST_MIRRORS: usize = 100;
const LONGEST_NAME: usize = 50;
const CONNECT_PACKAGE: &str = "org.apache.kafka.connect.mirror.";
/// MirrorMaker's defaults where Quorate has others, and the old ACLs or the old offsets may depend on it.
const OLD_DEFAULTS: [(&str, &str); 4] =
    [(OFFSET_SYNCS_LOCATION, "source"), (SYNCS_ACLS, "true"), (SYNCS_CONFIGS, "true"), (SYNCS_OFFSETS, "false")];

/// A cluster that is copied from.
#[derive(Clone)]
struct Origin {
    alias: String,
    external: Value,
    /// Its clients' settings, as a connector's.
    config: Map<String, Value>,
}

struct Surroundings<'a> {
    name: &'a str,
    target_alias: String,
    /// Those of `spec.clusters`, which only the older API has.
    origins: Vec<Origin>,
    providers: Providers<'a>,
    namespace_left: Option<&'a str>,
}

pub fn mirror_maker(source: &mut Source, input: &Input) -> (&'static str, Value) {
    let (manifest, old) = (source.manifest, &source.manifest.object["spec"]);
    let namespace_left = input.namespace_left_by(manifest);
    let connect_cluster = source.spec.text("connectCluster");
    let (mut target, mut origins) = (source.spec.child("target"), Vec::new());
    let (mut target_alias, mut workers_config) = (target.text("alias"), &old["target"]["config"]);
    for (index, mut cluster) in
        source.spec.at_most("clusters", MOST_MIRRORS).children("clusters").into_iter().enumerate()
    {
        let alias = cluster.require("alias").text("alias");
        if !target.is_present && alias == connect_cluster {
            (target, target_alias, workers_config) = (cluster, alias, &old["clusters"][index]["config"]);
        } else {
            origins.push(origin(alias, cluster, namespace_left));
        }
    }
    let Some(target_alias) = target_alias else {
        source.say(Error, "spec.target: give it with an alias, or name one of spec.clusters in spec.connectCluster");
        source.spec.take_all();
        target.take_all();
        return ("KafkaConnect", Value::Null);
    };

    let providers = Providers { spec: old, config: workers_config, resource: manifest };
    let external = access::external(&mut target, namespace_left);
    let state = workers::state(&mut target, external, &providers, &MIRROR_MAKER);
    let around = Surroundings { name: manifest.name(), target_alias, origins, providers, namespace_left };
    let mirrors = source.spec.at_most("mirrors", MOST_MIRRORS).children("mirrors");
    source.further = mirrors.into_iter().filter_map(|old| mirror(old, &around)).collect();
    ("KafkaConnect", workers::workers(source, input, state, &MIRROR_MAKER))
}

fn origin(alias: Option<String>, mut cluster: Fields, namespace_left: Option<&str>) -> Origin {
    let (external, mut old) = (access::external(&mut cluster, namespace_left), cluster.child("config"));
    let mut config = Map::new();
    for (key, value) in old.take_all() {
        if key.starts_with("ssl.") || key.starts_with("sasl.") {
            config.insert(format!("source.cluster.{key}"), value);
        } else {
            old.say(Note, &key, "not carried over: here MirrorMaker reads only the settings of TLS and SASL");
        }
    }
    Origin { alias: alias.unwrap_or_default(), external, config }
}

fn origin_of(mirror: &mut Fields, around: &Surroundings) -> Option<Origin> {
    if mirror.text("targetCluster").is_some_and(|alias| alias != around.target_alias) {
        mirror.say(Error, "targetCluster", "must be the connectCluster, as a mirror writes to its workers' cluster");
    }
    let (named, mut own) = (mirror.text("sourceCluster"), mirror.child("source"));
    if own.is_present {
        return Some(origin(own.require("alias").text("alias"), own, around.namespace_left));
    }
    let found = around.origins.iter().find(|origin| Some(&origin.alias) == named.as_ref());
    if found.is_none() {
        mirror.say(Error, "source", "is missing: add it, or name another of spec.clusters in sourceCluster");
    }
    found.cloned()
}

fn mirror(mut old: Fields, around: &Surroundings) -> Option<Further> {
    let Some(origin) = origin_of(&mut old, around) else {
        old.take_all();
        return None;
    };
    let name = format!("{}-{}", around.name, plugins::label(&origin.alias));
    if name.len() > LONGEST_NAME {
        let rule = format!("its KafkaMirror's name would have over {LONGEST_NAME} characters");
        old.say(Error, "source", format_args!("{rule}: shorten metadata.name, on which no offset depends"));
    }
    if old.take("heartbeatConnector").is_some() {
        let cure = "remove it under Strimzi first, or it is left on the workers with no resource";
        old.say(Gap, "heartbeatConnector", format_args!("not carried over: {cure}"));
    }
    let (mut records, mut offsets) =
        (old.require("sourceConnector").child("sourceConnector"), old.child("checkpointConnector"));
    let has_groups = offsets.is_present;
    let (mut records, mut offsets) = (common(&mut records), common(&mut offsets));
    if has_groups && records.state != offsets.state {
        old.say(Gap, "checkpointConnector.state", "not carried over: both connectors now have the same");
    }

    let mut config = merged(&mut records, &mut offsets);
    config.extend(origin.config);
    let mut spec = json!({
        "connect": {"name": around.name},
        "source": {"external": origin.external},
        "connectorName": format!("{}->{}", origin.alias, around.target_alias),
        "alias": alias(&mut config, "source.cluster.alias", &origin.alias, &old),
        "targetAlias": alias(&mut config, "target.cluster.alias", &around.target_alias, &old),
        "topicNames": topic_names(&mut config, &old),
        "topics": patterns(&mut old, &mut config, "topics", "").unwrap_or_else(|| vec![".*".to_owned()]),
        "excludeTopics": patterns(&mut old, &mut config, "topics", "Exclude"),
        "excludeGroups": patterns(&mut old, &mut config, "groups", "Exclude"),
        "tasks": records.tasks.unwrap_or(1),
        "state": records.state,
    });
    let groups = patterns(&mut old, &mut config, "groups", "");
    drop_refused(&mut config, &records.config);
    keep_old_defaults(&mut config, &old);
    let settings = around.providers.convert(config, &records.config);
    spec["config"] = settings.config.into();
    spec["configFrom"] = settings.config_from.into();

    // An empty list says more than none.
    let mut spec = compact(spec);
    if let Some(groups) = if has_groups { groups } else { Some(Vec::new()) } {
        spec["groups"] = groups.into();
    }
    Some(Further { kind: "KafkaMirror", name, spec })
}

/// A `KafkaMirror` has one `config` for both connectors.
fn merged(records: &mut Common, offsets: &mut Common) -> Map<String, Value> {
    let mut config = records.take_settings();
    for (key, value) in offsets.take_settings() {
        let differs = config.get(&key).is_some_and(|other| flattened(other) != flattened(&value));
        if key.starts_with("transforms") || key.starts_with("predicates") {
            offsets.config.say(Gap, &key, "not carried over: only the records can be transformed");
        } else if differs {
            offsets.config.say(Gap, &key, "not carried over: both connectors now have the sourceConnector's value");
        } else {
            config.insert(key, value);
        }
    }
    config
}

/// A connector's own setting replaced Strimzi's. The source's is a part of the key of each offset.
fn alias(config: &mut Map<String, Value>, key: &str, strimzis: &str, at: &Fields) -> String {
    let alias = config.remove(key).as_ref().and_then(scalar).unwrap_or_else(|| strimzis.to_owned());
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    if !alias.starts_with(|letter: char| letter.is_ascii_alphanumeric()) || !alias.chars().all(is_legal) {
        let cure = "give one that starts with a letter. For topics with no prefix, use IdentityReplicationPolicy";
        at.say(Error, "sourceConnector", format_args!("Quorate takes no such {key}: {cure}"));
    }
    alias
}

fn topic_names(config: &mut Map<String, Value>, at: &Fields) -> &'static str {
    let Some(class) = config.get(POLICY).and_then(scalar) else { return "Prefixed" };
    let builtin = class.strip_prefix(CONNECT_PACKAGE).or(class.strip_prefix("io.strimzi.kafka.connect.mirror."));
    let names = match builtin {
        Some("DefaultReplicationPolicy") => "Prefixed",
        Some("IdentityReplicationPolicy") => "Same",
        _ => {
            at.say(
                Gap,
                "sourceConnector",
                format_args!("{POLICY} is kept, and the workers' image must have the class"),
            );
            return "Prefixed";
        }
    };
    config.remove(POLICY);
    names
}

/// `of` is `topics` or `groups`, and `which` is `Exclude` or empty. Strimzi's field replaces the connector's setting.
fn patterns(old: &mut Fields, config: &mut Map<String, Value>, of: &str, which: &str) -> Option<Vec<String>> {
    let spellings: &[&str] = if which.is_empty() { &[""] } else { &[which, "Blacklist"] };
    let (mut fields, mut settings) = (Vec::new(), Vec::new());
    for spelling in spellings {
        fields.extend(old.text(&format!("{of}{spelling}Pattern")));
        let key = format!("{of}.{}", spelling.to_ascii_lowercase());
        settings.extend(config.remove(key.trim_end_matches('.')).as_ref().and_then(flattened));
    }
    let list = fields.into_iter().chain(settings).next()?;
    Some(list.split(',').map(str::trim).filter(|pattern| !pattern.is_empty()).map(str::to_owned).collect())
}

fn drop_refused(config: &mut Map<String, Value>, at: &Fields) {
    config.retain(|key, value| {
        let is_strimzis = flattened(value).is_some_and(|text| text.contains("io.strimzi."));
        let objection = key_objection(key).or(is_strimzis.then(|| "it needs one of Strimzi's classes".to_owned()));
        if let Some(objection) = &objection {
            at.say(Gap, key, format_args!("not carried over: {objection}"));
        }
        objection.is_none()
    });
}

fn keep_old_defaults(config: &mut Map<String, Value>, at: &Fields) {
    for (key, value) in OLD_DEFAULTS {
        config.entry(key).or_insert_with(|| value.into());
    }
    let message = "config has MirrorMaker's old defaults for what is synced and where. Quorate's other defaults apply, \
                   such as the target's replication factor and read_committed: see docs/reference/mirrors.md";
    at.say(Note, "sourceConnector", message);
}
