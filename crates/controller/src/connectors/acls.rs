//! ACLs for the workers' principal, one at a time.

use quorate_api::{AclOperation, AclPattern, AclRule};

const LONGEST_TOPIC: usize = 249;
const LONGEST_GROUP: usize = 255;

/// A name that ends in `*` is a prefix, and `*` alone is every topic.
pub fn topic(name: &str, operations: &[AclOperation]) -> AclRule {
    let (name, rule) = named(name, operations);
    AclRule { topic: Some(name), ..rule }
}

/// As [`topic`].
pub fn group(name: &str, operations: &[AclOperation]) -> AclRule {
    let (name, rule) = named(name, operations);
    AclRule { group: Some(name), ..rule }
}

/// As [`topic`].
pub fn transactional_id(name: &str, operations: &[AclOperation]) -> AclRule {
    let (name, rule) = named(name, operations);
    AclRule { transactional_id: Some(name), ..rule }
}

fn named(name: &str, operations: &[AclOperation]) -> (String, AclRule) {
    let name = name.trim();
    let prefix = name.strip_suffix('*').filter(|prefix| !prefix.is_empty());
    let rule = AclRule {
        topic: None,
        group: None,
        transactional_id: None,
        cluster: None,
        pattern: prefix.map(|_| AclPattern::Prefixed),
        operations: operations.to_vec(),
        permission: None,
        host: None,
    };
    (prefix.unwrap_or(name).to_owned(), rule)
}

/// As a status records it, such as `topic shop.*: Read, DescribeConfigs`.
pub fn text(rule: &AclRule) -> String {
    let resource = match (&rule.topic, &rule.group, &rule.transactional_id) {
        (Some(topic), ..) => format!("topic {topic}"),
        (_, Some(group), _) => format!("group {group}"),
        (.., Some(id)) => format!("transactionalId {id}"),
        _ => "cluster".to_owned(),
    };
    let star = if rule.pattern == Some(AclPattern::Prefixed) { "*" } else { "" };
    let operations = Vec::from_iter(rule.operations.iter().map(AclOperation::to_string));
    format!("{resource}{star}: {}", operations.join(", "))
}

/// Why a `KafkaUser` with this rule would be refused. All connectors share one, so each rule is checked before it joins.
pub fn flaw(rule: &AclRule) -> Option<&'static str> {
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    match (rule.topic.as_deref(), rule.group.as_deref()) {
        (Some("*"), _) | (_, Some("*")) if rule.pattern != Some(AclPattern::Prefixed) => None,
        (Some(name), _) if name.is_empty() || name.len() > LONGEST_TOPIC || !name.chars().all(is_legal) => {
            Some("give a topic's name, or the start of one and then *; it is no regular expression")
        }
        (_, Some(name)) if name.is_empty() || name.len() > LONGEST_GROUP || name.ends_with('*') => {
            Some("give a group's name of up to 255 bytes, or the start of one and then *")
        }
        _ => None,
    }
}

#[test]
fn a_star_at_the_end_makes_a_prefix_and_is_wrong_anywhere_else() {
    for (name, expected) in [
        (" orders ", Some("topic orders: Read")),
        ("shop.*", Some("topic shop.*: Read")),
        ("*", Some("topic *: Read")),
        ("**", None),
        ("*-events", None),
        (r"shop\..*", None),
        ("", None),
    ] {
        let rule = topic(name, &[AclOperation::Read]);
        assert_eq!(flaw(&rule).is_none().then(|| text(&rule)).as_deref(), expected, "{name}");
    }
    assert_eq!(topic("shop.*", &[]).topic.as_deref(), Some("shop."));
    assert!(flaw(&group("a b", &[])).is_none() && flaw(&group("a**", &[])).is_some());
}
