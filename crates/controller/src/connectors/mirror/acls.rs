//! What MirrorMaker's clients must be allowed on each side. Pure.

use quorate_api::AclOperation::{self, Alter, AlterConfigs, Create, Describe, DescribeConfigs, Read, Write};
use quorate_api::mirror_keys::{COPIES_HEARTBEATS, SYNCS_CONFIGS, SYNCS_OFFSETS};
use quorate_api::{AclRule, KafkaMirrorSpec, Reach};

use crate::connectors::acls;
use crate::connectors::mirror::names::{Names, reaches};

const INTERNAL: [AclOperation; 3] = [Read, Write, Create];

/// `found` are the groups that count if the spec names none.
pub fn on_source(spec: &KafkaMirrorSpec, names: &Names, found: &[String]) -> Vec<AclRule> {
    // The consumer is given its partitions, so it needs no group. A new topic takes the source's settings.
    let mut rules = Vec::from_iter(topics(spec).into_iter().map(|reach| topic(reach, &[Read, DescribeConfigs])));
    if names.syncs_on_source {
        rules.push(topic(Reach::Name(names.offset_syncs_topic()), &INTERNAL));
    }
    rules.extend(groups(spec, found).into_iter().map(|reach| group(reach, Describe)));
    rules
}

pub fn on_target(spec: &KafkaMirrorSpec, names: &Names, found: &[String]) -> Vec<AclRule> {
    let syncs_offsets = spec.has_groups() && spec.flag(SYNCS_OFFSETS) != Some(false);
    // `Alter` adds partitions, and committing a group's offset takes `Read` on the topic.
    let mut operations = vec![Write, Create, Alter];
    operations.extend(syncs_offsets.then_some(Read));
    operations.extend((spec.flag(SYNCS_CONFIGS) == Some(true)).then_some(AlterConfigs));

    let copies = topics(spec).into_iter().flat_map(|reach| names.reaches_on_target(&reach));
    let mut rules = Vec::from_iter(copies.map(|reach| topic(reach, &operations)));
    if !names.syncs_on_source {
        rules.push(topic(Reach::Name(names.offset_syncs_topic()), &INTERNAL));
    }
    if spec.has_groups() {
        rules.push(topic(Reach::Name(names.checkpoints_topic()), &INTERNAL));
    }
    if syncs_offsets {
        rules.extend(groups(spec, found).into_iter().map(|reach| group(reach, Read)));
    }
    rules
}

/// Whether an ACL can name this group and no other.
pub fn can_name(group: &str) -> bool {
    let is_odd = group.ends_with('*') || group.trim() != group || group.contains(char::is_control);
    (1..=255).contains(&group.len()) && !is_odd
}

fn topics(spec: &KafkaMirrorSpec) -> Vec<Reach> {
    let mut topics = reaches(&spec.topics);
    if spec.flag(COPIES_HEARTBEATS) == Some(true) {
        topics.push(Reach::Name("heartbeats".to_owned()));
    }
    topics
}

fn groups(spec: &KafkaMirrorSpec, found: &[String]) -> Vec<Reach> {
    match &spec.groups {
        Some(patterns) => reaches(patterns),
        None => found.iter().filter(|group| can_name(group)).cloned().map(Reach::Name).collect(),
    }
}

fn topic(reach: Reach, operations: &[AclOperation]) -> AclRule {
    acls::topic(&starred(reach), operations)
}

fn group(reach: Reach, operation: AclOperation) -> AclRule {
    acls::group(&starred(reach), &[operation])
}

fn starred(reach: Reach) -> String {
    match reach {
        Reach::Name(name) => name,
        Reach::Prefix(prefix) => prefix + "*",
        Reach::Every => "*".to_owned(),
    }
}

#[test]
fn each_side_allows_only_what_the_patterns_reach() {
    use serde_json::json;

    let words = |rules: Vec<AclRule>| Vec::from_iter(rules.iter().map(acls::text));
    let found = ["till", "*", "a*"].map(str::to_owned);
    for (more, source, target) in [
        (
            json!({}),
            vec!["topic shop.*: Read, DescribeConfigs", "group till: Describe"],
            vec![
                "topic shop.*: Write, Create, Alter, Read",
                "topic east.shop.*: Write, Create, Alter, Read",
                "topic mm2-offset-syncs.east.internal: Read, Write, Create",
                "topic east.checkpoints.internal: Read, Write, Create",
                "group till: Read",
            ],
        ),
        (
            json!({"topics": [".*"], "groups": [".*"], "topicNames": "Prefixed"}),
            vec!["topic *: Read, DescribeConfigs", "group *: Describe"],
            vec![
                "topic east.*: Write, Create, Alter, Read",
                "topic mm2-offset-syncs.east.internal: Read, Write, Create",
                "topic east.checkpoints.internal: Read, Write, Create",
                "group *: Read",
            ],
        ),
        (
            json!({"topics": ["a.b"], "groups": [], "config": {"offset-syncs.topic.location": "source"}}),
            vec!["topic a.b: Read, DescribeConfigs", "topic mm2-offset-syncs.west.internal: Read, Write, Create"],
            vec!["topic a.b: Write, Create, Alter"],
        ),
    ] {
        let spec = crate::connectors::mirror::sample::spec(more.clone());
        let names = Names::new("m", &spec, Some("west")).unwrap();
        assert_eq!(words(on_source(&spec, &names, &found)), source, "{more}");
        assert_eq!(words(on_target(&spec, &names, &found)), target, "{more}");
    }
}
