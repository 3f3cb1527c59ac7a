//! The patterns by which a mirror picks topics and groups: Java regular expressions, or plain names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::checks::metric_rules::pattern::groups;

const EVERY_NAME: &str = ".*";

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct NamePattern(#[schemars(length(min = 1, max = 1000))] pub String);

/// The narrowest resource of an ACL that covers all that a pattern can match.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Name(String),
    Prefix(String),
    Every,
}

impl NamePattern {
    pub fn every() -> Self {
        Self(EVERY_NAME.to_owned())
    }

    /// What Kafka is given. In a plain name a dot stands for itself.
    pub fn regex(&self) -> String {
        let text = self.0.trim();
        match text.chars().all(|letter| is_plain(letter) || letter == '.') {
            true => text.replace('.', r"\."),
            false => text.to_owned(),
        }
    }

    /// Why Kafka could not take it.
    pub fn objection(&self) -> Option<&'static str> {
        let text = self.0.trim();
        if text.is_empty() {
            Some("is empty: remove it")
        } else if text.contains(',') {
            Some("has a comma, at which Kafka would split it: make each pattern an entry of the list")
        } else if text.contains("${") || text.contains(char::is_control) {
            Some("has ${ or a control character: remove that")
        } else if text.starts_with(['*', '+', '?']) || groups(text).is_none() {
            Some(r"is no regular expression: write it like shop\..*")
        } else {
            None
        }
    }

    /// One for each alternative. `None` if one of them starts with no literal text, and is not `.*`.
    pub fn reaches(&self) -> Option<Vec<Reach>> {
        alternatives(&self.regex()).into_iter().map(reach).collect()
    }
}

impl Reach {
    /// Whether some name is within both.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Every, _) | (_, Self::Every) => true,
            (Self::Name(one), Self::Name(other)) => one == other,
            (Self::Name(name), Self::Prefix(prefix)) | (Self::Prefix(prefix), Self::Name(name)) => {
                name.starts_with(prefix)
            }
            (Self::Prefix(one), Self::Prefix(other)) => one.starts_with(other) || other.starts_with(one),
        }
    }

    /// The same names, with `start` before each.
    pub fn after(&self, start: &str) -> Self {
        match self {
            Self::Name(name) => Self::Name(format!("{start}{name}")),
            Self::Prefix(prefix) => Self::Prefix(format!("{start}{prefix}")),
            Self::Every => Self::Prefix(start.to_owned()),
        }
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_".contains(letter)
}

/// Splits at each `|` that is outside every group and class.
fn alternatives(regex: &str) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (bar, _) in regex.match_indices('|') {
        // What comes before it is complete only if it leaves no group, class or escape open.
        if groups(&regex[start..bar]).is_some() {
            parts.push(&regex[start..bar]);
            start = bar + 1;
        }
    }
    parts.push(&regex[start..]);
    parts
}

fn reach(alternative: &str) -> Option<Reach> {
    let mut rest = alternative.strip_prefix('^').unwrap_or(alternative);
    let mut literal = String::new();
    while let Some((letter, after)) = first_literal(rest) {
        if after.starts_with(['?', '*', '{']) {
            break;
        }
        literal.push(letter);
        rest = after;
    }
    match (literal.is_empty(), rest.strip_suffix('$').unwrap_or(rest)) {
        (true, EVERY_NAME) => Some(Reach::Every),
        (true, _) => None,
        (false, "") => Some(Reach::Name(literal)),
        (false, _) => Some(Reach::Prefix(literal)),
    }
}

/// The first character, if it stands for itself and a topic's name can have it, and what follows it.
fn first_literal(regex: &str) -> Option<(char, &str)> {
    for (spelling, letter) in [(r"\.", '.'), ("[.]", '.'), (r"\-", '-'), (r"\_", '_')] {
        if let Some(after) = regex.strip_prefix(spelling) {
            return Some((letter, after));
        }
    }
    let mut letters = regex.chars();
    let letter = letters.next().filter(|letter| is_plain(*letter))?;
    Some((letter, letters.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> Reach {
        Reach::Name(text.to_owned())
    }

    fn prefix(text: &str) -> Reach {
        Reach::Prefix(text.to_owned())
    }

    #[test]
    fn a_pattern_reaches_as_far_as_its_literal_start() {
        for (pattern, expected) in [
            ("orders", Some(vec![name("orders")])),
            (" shop.orders\r\n", Some(vec![name("shop.orders")])),
            (r"^shop\.orders$", Some(vec![name("shop.orders")])),
            (r"shop\..*", Some(vec![prefix("shop.")])),
            ("shop[.](eu|us)", Some(vec![prefix("shop.")])),
            ("shop.*", Some(vec![prefix("shop")])),
            (r"shop-\d+", Some(vec![prefix("shop-")])),
            ("orders?", Some(vec![prefix("order")])),
            ("ab{0}c", Some(vec![prefix("a")])),
            ("ab+", Some(vec![prefix("ab")])),
            (r"a|b-.*|c[|]|d\|", Some(vec![name("a"), prefix("b-"), prefix("c"), prefix("d")])),
            (".*", Some(vec![Reach::Every])),
            ("^.*$", Some(vec![Reach::Every])),
            (".*-events", None),
            ("shop|.+", None),
            ("s?hop", None),
            ("(?i)shop", None),
            ("(shop|billing)-.*", None),
        ] {
            assert_eq!(NamePattern(pattern.to_owned()).reaches(), expected, "{pattern}");
        }
    }

    #[test]
    fn what_kafka_would_misread_is_refused() {
        for pattern in [" ", "a,b", "a{1,3}", "${dir:/a:b}", "a\nb", "*", "*.orders", "(a", r"a\"] {
            assert!(NamePattern(pattern.to_owned()).objection().is_some(), "{pattern}");
        }
        assert_eq!(NamePattern(r"(?!a)b\..*".to_owned()).objection(), None);
    }

    #[test]
    fn two_reaches_overlap_if_one_name_is_within_both() {
        for (one, other, expected) in [
            (name("a"), name("a"), true),
            (name("a"), name("ab"), false),
            (name("ab"), prefix("a"), true),
            (name("a"), prefix("ab"), false),
            (prefix("ab"), prefix("a"), true),
            (prefix("ab"), prefix("ac"), false),
            (Reach::Every, name("a"), true),
        ] {
            assert_eq!([one.overlaps(&other), other.overlaps(&one)], [expected; 2], "{one:?} {other:?}");
        }
    }
}
