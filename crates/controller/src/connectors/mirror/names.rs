//! What MirrorMaker calls the clusters, the connectors and the topics. Pure.

use quorate_api::mirror_keys::{OFFSET_SYNCS_LOCATION, SEPARATES_INTERNAL_TOPICS, SEPARATOR};
use quorate_api::{KafkaMirrorSpec, NamePattern, Problem, Reach};

use crate::objects::owner::Owner;

pub const SOURCE_CONNECTOR: &str = "MirrorSourceConnector";
pub const CHECKPOINT_CONNECTOR: &str = "MirrorCheckpointConnector";
/// MirrorMaker prefixes a topic whose name ends so, even with `IdentityReplicationPolicy`.
const HEARTBEATS: &str = "heartbeats";
const UNNAMED_TARGET: &str = "target";

pub struct Names {
    pub source_alias: String,
    pub target_alias: String,
    /// Whether the topic that maps the source's offsets to the target's is on the source.
    pub syncs_on_source: bool,
    is_prefixed: bool,
    separator: String,
    internal_separator: String,
}

/// `class` is one of the two above.
pub fn connector(mirror: &Owner, spec: &KafkaMirrorSpec, class: &str) -> String {
    match &spec.connector_name {
        Some(start) => format!("{start}.{class}"),
        None => format!("{}.{}.{class}", mirror.namespace, mirror.name),
    }
}

/// A pattern with no literal start can match anywhere.
pub fn reaches(patterns: &[NamePattern]) -> Vec<Reach> {
    patterns.iter().flat_map(|pattern| pattern.reaches().unwrap_or_else(|| vec![Reach::Every])).collect()
}

pub fn separator(spec: &KafkaMirrorSpec) -> String {
    spec.setting(SEPARATOR).unwrap_or_else(|| ".".to_owned())
}

impl Names {
    /// `target` is the name of the workers' `KafkaCluster`, if they have one.
    pub fn new(mirror: &str, spec: &KafkaMirrorSpec, target: Option<&str>) -> Result<Self, Problem> {
        let (source_alias, separator) = (spec.source_alias(mirror).to_owned(), separator(spec));
        let target_alias = match &spec.target_alias {
            Some(alias) => alias.as_str(),
            None => default_target_alias(spec, &source_alias, target, &separator)?,
        };
        if target_alias == source_alias {
            return Err(Problem::new("spec.targetAlias", format!("the source is {source_alias} too: choose another")));
        }
        let has_own_separator = spec.flag(SEPARATES_INTERNAL_TOPICS) != Some(false);
        Ok(Self {
            target_alias: target_alias.to_owned(),
            source_alias,
            syncs_on_source: spec.setting(OFFSET_SYNCS_LOCATION).is_some_and(|it| it.eq_ignore_ascii_case("source")),
            is_prefixed: spec.is_prefixed(),
            internal_separator: if has_own_separator { separator.clone() } else { ".".to_owned() },
            separator,
        })
    }

    fn prefix(&self) -> String {
        format!("{}{}", self.source_alias, self.separator)
    }

    pub fn on_target(&self, topic: &str) -> String {
        if self.is_prefixed || topic.ends_with(HEARTBEATS) { self.prefix() + topic } else { topic.to_owned() }
    }

    /// All that these topics of the source can be called on the target.
    pub fn reaches_on_target(&self, reach: &Reach) -> Vec<Reach> {
        match reach {
            Reach::Name(topic) => vec![Reach::Name(self.on_target(topic))],
            _ if self.is_prefixed => vec![reach.after(&self.prefix())],
            Reach::Prefix(_) => vec![reach.clone(), reach.after(&self.prefix())],
            Reach::Every => vec![Reach::Every],
        }
    }

    pub fn offset_syncs_topic(&self) -> String {
        let other = if self.syncs_on_source { &self.target_alias } else { &self.source_alias };
        ["mm2-offset-syncs", other.as_str(), "internal"].join(self.internal_separator.as_str())
    }

    /// It is on the target.
    pub fn checkpoints_topic(&self) -> String {
        [self.source_alias.as_str(), "checkpoints", "internal"].join(self.internal_separator.as_str())
    }

    /// Whether MirrorMaker leaves it out whatever the patterns say: it is internal, or has come from the target.
    pub fn is_never_copied(&self, topic: &str) -> bool {
        let dot = &self.internal_separator;
        let is_mirrormakers = topic.starts_with("mm2") && topic.ends_with(&format!("{dot}internal"))
            || topic.ends_with(&format!("{dot}checkpoints{dot}internal"));
        let is_echo = self.is_prefixed && has_passed(topic, &self.target_alias, &self.separator);
        topic.starts_with("__") || topic.starts_with('.') || is_mirrormakers || is_echo
    }
}

/// MirrorMaker takes each part of a name but the last for a cluster that the topic has come through.
fn has_passed(topic: &str, alias: &str, separator: &str) -> bool {
    topic.rsplit(separator).skip(1).any(|part| part == alias)
}

fn default_target_alias<'a>(
    spec: &KafkaMirrorSpec,
    source_alias: &str,
    target: Option<&'a str>,
    separator: &str,
) -> Result<&'a str, Problem> {
    let (reaches, target) = (reaches(&spec.topics), target.filter(|name| *name != source_alias));
    // With the cluster's name as the alias, MirrorMaker would silently leave out topics that the spec asks for.
    let hides_topics = |alias: &str| {
        reaches.iter().any(|reach| match reach {
            Reach::Name(start) | Reach::Prefix(start) => has_passed(start, alias, separator),
            Reach::Every => false,
        })
    };
    match target {
        Some(name) if !(spec.is_prefixed() && hides_topics(name)) => Ok(name),
        _ if spec.is_prefixed() && reaches.contains(&Reach::Every) => Err(Problem::new(
            "spec.targetAlias",
            "is needed, or a mirror in the other direction would send every topic round for ever: give the alias that \
             such a mirror has for this target",
        )),
        _ => Ok(UNNAMED_TARGET),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::connectors::mirror::sample::spec;

    #[test]
    fn the_targets_alias_hides_no_listed_topic_and_ends_an_echo() {
        let everything = json!({"topicNames": "Prefixed", "topics": [".*"]});
        for (more, target, expected) in [
            (json!({}), Some("west"), Some("west")),
            (json!({}), Some("shop"), Some("shop")),
            (json!({}), Some("east"), Some("target")),
            (json!({}), None, Some("target")),
            (json!({"topicNames": "Prefixed"}), Some("shop"), Some("target")),
            (everything.clone(), Some("west"), Some("west")),
            (everything.clone(), Some("east"), None),
            (everything, None, None),
            (json!({"targetAlias": "dr"}), Some("west"), Some("dr")),
            (json!({"targetAlias": "east"}), Some("west"), None),
        ] {
            let found = Names::new("m", &spec(more.clone()), target).ok().map(|names| names.target_alias);
            assert_eq!(found.as_deref(), expected, "{more} {target:?}");
        }
    }

    #[test]
    fn topics_are_named_as_mirrormaker_names_them() {
        let on_source = json!({"replication.policy.separator": "_", "offset-syncs.topic.location": "source"});
        for (more, expected) in [
            (json!({}), "a east.a-heartbeats mm2-offset-syncs.east.internal east.checkpoints.internal"),
            (
                json!({"topicNames": "Prefixed", "config": on_source}),
                "east_a east_a-heartbeats mm2-offset-syncs_west_internal east_checkpoints_internal",
            ),
        ] {
            let names = Names::new("m", &spec(more), Some("west")).unwrap();
            let [plain, beats] = ["a", "a-heartbeats"].map(|topic| names.on_target(topic));
            assert_eq!([plain, beats, names.offset_syncs_topic(), names.checkpoints_topic()].join(" "), expected);
        }
    }

    #[test]
    fn internal_topics_and_echoes_are_never_copied() {
        let names = Names::new("m", &spec(json!({"topicNames": "Prefixed"})), Some("west")).unwrap();
        for topic in ["__a", "mm2-offset-syncs.a.internal", "a.checkpoints.internal", "west.a", "north.west.a"] {
            assert!(names.is_never_copied(topic), "{topic}");
        }
        for topic in ["a", "a.internal", "a.west", "western.a"] {
            assert!(!names.is_never_copied(topic), "{topic}");
        }
    }
}
