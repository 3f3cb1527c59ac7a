//! A `KafkaMirror`'s patterns and settings.

use crate::checks::connect::access_problems;
use crate::mirror_keys::{OFFSET_SYNCS_LOCATION, POLICY, SEPARATOR, SYNCS_ACLS};
use crate::{KafkaMirrorSpec, NamePattern, Problem};

/// The settings that follow from a field.
const FROM_FIELDS: [(&str, &str); 10] = [
    ("name", "spec.connectorName"),
    ("tasks.max", "spec.tasks"),
    ("topics", "spec.topics"),
    ("topics.exclude", "spec.excludeTopics"),
    ("topics.blacklist", "spec.excludeTopics"),
    ("groups", "spec.groups"),
    ("groups.exclude", "spec.excludeGroups"),
    ("groups.blacklist", "spec.excludeGroups"),
    ("source.cluster.alias", "spec.alias"),
    ("target.cluster.alias", "spec.targetAlias"),
];
const NO_LITERAL_START: &str = "starts with no literal text, so only a wildcard ACL could cover it: give each start \
    as an entry of its own, such as shop\\..*, or write .* to allow every name, and exclude the others";

/// Those that do not depend on the target.
pub fn problems(spec: &KafkaMirrorSpec) -> Vec<Problem> {
    let mut problems = access_problems("spec.source", &spec.source);
    if spec.topics.is_empty() {
        problems.push(Problem::new("spec.topics", "is empty: list the topics to copy"));
    }
    for (field, pattern) in patterns(spec) {
        problems.extend(pattern.objection().map(|objection| Problem::new(field, objection)));
    }
    let secret_keys = spec.config_from.iter().map(|setting| ("spec.configFrom", &setting.key));
    for (field, key) in spec.config.keys().map(|key| ("spec.config", key)).chain(secret_keys) {
        problems.extend(key_objection(key).map(|objection| Problem::new(format!("{field}[{key}]"), objection)));
    }
    problems.extend(name_problem(spec));
    problems
}

/// The further ones if Quorate makes the ACLs on either side.
pub fn acl_problems(spec: &KafkaMirrorSpec) -> Vec<Problem> {
    let included = [("spec.topics", spec.topics.as_slice()), ("spec.groups", spec.groups.as_deref().unwrap_or(&[]))];
    let unbounded = entries(&included).into_iter().filter(|(_, pattern)| pattern.reaches().is_none());
    let mut problems = Vec::from_iter(unbounded.map(|(field, _)| Problem::new(field, NO_LITERAL_START)));
    if spec.config.contains_key(POLICY) {
        let message = "Quorate could not tell which topics need ACLs: remove it, and set spec.topicNames";
        problems.push(Problem::new(format!("spec.config[{POLICY}]"), message));
    }
    if spec.flag(SYNCS_ACLS) == Some(true) {
        let message = "a KafkaCluster's ACLs come from KafkaUsers: remove it, and apply those on the target too";
        problems.push(Problem::new(format!("spec.config[{SYNCS_ACLS}]"), message));
    }
    problems
}

/// Every pattern, with its field.
pub fn patterns(spec: &KafkaMirrorSpec) -> Vec<(String, &NamePattern)> {
    entries(&[
        ("spec.topics", spec.topics.as_slice()),
        ("spec.excludeTopics", spec.exclude_topics.as_slice()),
        ("spec.groups", spec.groups.as_deref().unwrap_or(&[])),
        ("spec.excludeGroups", spec.exclude_groups.as_deref().unwrap_or(&[])),
    ])
}

fn entries<'a>(lists: &[(&str, &'a [NamePattern])]) -> Vec<(String, &'a NamePattern)> {
    let mut entries = Vec::new();
    for (field, patterns) in lists {
        entries.extend(patterns.iter().enumerate().map(|(index, pattern)| (format!("{field}[{index}]"), pattern)));
    }
    entries
}

/// Why a mirror's `config` and `configFrom` refuse this key. MirrorMaker makes clients of its own, which the workers'
/// override policy does not reach.
pub fn key_objection(key: &str) -> Option<String> {
    let key = key.trim();
    if let Some((_, field)) = FROM_FIELDS.iter().find(|(managed, _)| *managed == key) {
        return Some(format!("follows from {field}: set that instead"));
    }
    let objection = if key == "connector.class" {
        "is set by Quorate: remove it"
    } else if key.ends_with("bootstrap.servers") || key.ends_with("bootstrap.controllers") {
        "would send credentials to another cluster: the source is spec.source, and the target is the workers' cluster"
    } else if key.ends_with("store.location") || key.contains("config.providers") {
        "could read the workers' own files: give certificates and keys in PEM, in spec.source or spec.configFrom"
    } else {
        return None;
    };
    Some(objection.to_owned())
}

fn name_problem(spec: &KafkaMirrorSpec) -> Option<Problem> {
    let separator = spec.setting(SEPARATOR).unwrap_or_else(|| ".".to_owned());
    let fits_a_topic = separator.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
    let is_a_side = |side: &String| ["source", "target"].contains(&side.to_ascii_lowercase().as_str());
    if !fits_a_topic {
        Some(Problem::new(format!("spec.config[{SEPARATOR}]"), "use ASCII letters, digits, '.', '_' and '-'"))
    } else if !spec.setting(OFFSET_SYNCS_LOCATION).as_ref().is_none_or(is_a_side) {
        Some(Problem::new(format!("spec.config[{OFFSET_SYNCS_LOCATION}]"), "write source or target"))
    } else if spec.is_prefixed() && spec.alias.is_none() && spec.source.cluster.is_none() {
        Some(Problem::new("spec.alias", "becomes the topics' prefix: give the source cluster's name"))
    } else {
        None
    }
}

#[test]
fn a_problem_names_its_field() {
    use serde_json::json;

    let external = json!({"external": {"bootstrapServers": "east:9092"}});
    // The field, and whether it is a problem only where Quorate makes ACLs.
    for (more, expected) in [
        (json!({"groups": [".*"], "excludeTopics": [".*-tmp"], "config": {"offset.lag.max": 0}}), None),
        (json!({"config": {"offset-syncs.topic.location": "Source", "sync.topic.acls.enabled": "False"}}), None),
        (json!({"topics": []}), Some(("spec.topics", false))),
        (json!({"topics": ["a", "b,c"]}), Some(("spec.topics[1]", false))),
        (json!({"excludeGroups": ["*"]}), Some(("spec.excludeGroups[0]", false))),
        (json!({"topics": [".*-events"]}), Some(("spec.topics[0]", true))),
        (json!({"groups": ["(a|b)-.*"]}), Some(("spec.groups[0]", true))),
        (json!({"config": {"topics": "a"}}), Some(("spec.config[topics]", false))),
        (json!({"config": {"admin.bootstrap.servers": "a:1"}}), Some(("spec.config[admin.bootstrap.servers]", false))),
        (json!({"config": {"ssl.keystore.location": "/a"}}), Some(("spec.config[ssl.keystore.location]", false))),
        (json!({"config": {"sync.topic.acls.enabled": "TRUE"}}), Some(("spec.config[sync.topic.acls.enabled]", true))),
        (json!({"config": {"replication.policy.class": "a.B"}}), Some(("spec.config[replication.policy.class]", true))),
        (json!({"source": external, "topicNames": "Prefixed"}), Some(("spec.alias", false))),
    ] {
        let mut spec = json!({"connect": {"name": "c"}, "source": {"cluster": {"name": "east"}}, "topics": ["a"]});
        spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let spec = serde_json::from_value(spec).unwrap();
        let always = problems(&spec).into_iter().map(|problem| (problem.field, false));
        let found = Vec::from_iter(always.chain(acl_problems(&spec).into_iter().map(|problem| (problem.field, true))));
        assert_eq!(found, Vec::from_iter(expected.map(|(field, for_acls)| (field.to_owned(), for_acls))), "{more}");
    }
}
