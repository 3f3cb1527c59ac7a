//! Types, limits and the canonical spelling of values.
//!
//! Canonical values are hashed into pod revisions. Changing a spelling restarts clusters.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::key::Key;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Boolean,
    Short,
    Int,
    Long,
    Double,
    String,
    Class,
    List,
    Password,
}

#[derive(Debug)]
pub(crate) enum Rule {
    Range { min: Option<f64>, max: Option<f64> },
    OneOf(Vec<&'static str>),
    OneOfAnyCase(Vec<&'static str>),
    NonEmpty,
    NonZero,
}

impl Kind {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "boolean" => Self::Boolean,
            "short" => Self::Short,
            "int" => Self::Int,
            "long" => Self::Long,
            "double" => Self::Double,
            "string" => Self::String,
            "class" => Self::Class,
            "list" => Self::List,
            "password" => Self::Password,
            _ => return None,
        })
    }

    pub fn expectation(self) -> &'static str {
        match self {
            Self::Boolean => "a boolean (true or false)",
            Self::Short => "a short (a 16-bit integer)",
            Self::Int => "an int (a 32-bit integer)",
            Self::Long => "a long (a 64-bit integer)",
            Self::Double => "a double (a decimal number)",
            Self::String | Self::Password => "a string",
            Self::Class => "the name of a Java class",
            Self::List => "a list",
        }
    }

    /// The one spelling of `text`, if it is of this type.
    pub fn canonical(self, text: &str) -> Option<String> {
        let text = trimmed(text);
        let within = |max: i64| integer(text).filter(|n| (-max - 1..=max).contains(n));
        match self {
            Self::Boolean => Some(text.to_ascii_lowercase()).filter(|t| t == "true" || t == "false"),
            Self::Short => within(i16::MAX.into()).map(|n| n.to_string()),
            Self::Int => within(i32::MAX.into()).map(|n| n.to_string()),
            Self::Long => integer(text).map(|n| n.to_string()),
            Self::Double => finite(text).map(decimal),
            Self::String | Self::Password => Some(text.to_owned()),
            Self::Class => {
                let in_name = |c: char| c.is_alphanumeric() || "._$".contains(c);
                (!text.is_empty() && text.chars().all(in_name)).then(|| text.to_owned())
            }
            Self::List => {
                let mut seen = BTreeSet::new();
                let items = text.split(',').map(trimmed);
                let items: Vec<_> = items.filter(|i| !i.is_empty() && seen.insert(*i)).collect();
                Some(items.join(","))
            }
        }
    }
}

impl Rule {
    pub fn parse(text: &'static str) -> Option<Self> {
        let words: Vec<_> = text.split(' ').collect();
        Some(match words[..] {
            ["range", min, max] => Self::Range { min: finite(min), max: finite(max) },
            ["one-of", ref allowed @ ..] => Self::OneOf(allowed.to_vec()),
            ["any-case", ref allowed @ ..] => Self::OneOfAnyCase(allowed.to_vec()),
            ["non-empty"] => Self::NonEmpty,
            ["non-zero"] => Self::NonZero,
            _ => return None,
        })
    }

    /// The value as the rule spells it, if it passes.
    fn apply(&self, kind: Kind, value: String) -> Option<String> {
        let passes = match self {
            Self::Range { min, max } => {
                finite(&value).is_some_and(|n| min.is_none_or(|min| n >= min) && max.is_none_or(|max| n <= max))
            }
            Self::OneOf(allowed) if kind == Kind::List => {
                value.split_terminator(',').all(|item| allowed.contains(&item))
            }
            Self::OneOf(allowed) => allowed.contains(&value.as_str()),
            Self::OneOfAnyCase(allowed) => {
                let listed = allowed.iter().find(|word| word.eq_ignore_ascii_case(&value));
                return listed.map(ToString::to_string);
            }
            Self::NonEmpty => !value.is_empty(),
            Self::NonZero => value != "0",
        };
        passes.then_some(value)
    }

    fn expectation(&self, kind: Kind) -> String {
        let typed = kind.expectation();
        match self {
            Self::Range { min: Some(min), max: Some(max) } => format!("{typed} from {min} to {max}"),
            Self::Range { min: Some(min), .. } => format!("{typed} of at least {min}"),
            Self::Range { max: Some(max), .. } => format!("{typed} of at most {max}"),
            Self::Range { .. } => typed.to_owned(),
            Self::OneOf(allowed) if kind == Kind::List => {
                format!("a list of any of {}", allowed.join(", "))
            }
            Self::OneOf(allowed) | Self::OneOfAnyCase(allowed) => {
                format!("one of {}", allowed.join(", "))
            }
            Self::NonEmpty => format!("{typed} that is not empty"),
            Self::NonZero => format!("{typed} other than 0"),
        }
    }
}

impl Key {
    /// The canonical value, or else a description of the valid ones.
    pub fn check(&self, text: &str) -> Result<String, String> {
        let typed = self.kind.canonical(text).ok_or(self.kind.expectation())?;
        self.rules
            .iter()
            .try_fold(typed, |value, rule| (rule.apply(self.kind, value)).ok_or_else(|| rule.expectation(self.kind)))
    }
}

/// A YAML value as Kafka's properties would hold it. Null, maps and nested lists have no such form.
pub fn flattened(value: &Value) -> Option<String> {
    match value {
        Value::Array(items) => {
            let items: Option<Vec<_>> = items.iter().map(scalar).collect();
            Some(items?.join(","))
        }
        single => scalar(single),
    }
}

/// Short enough for a status message.
pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(decimal),
        Value::Number(number) => Some(number.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Trims what Java trims.
fn trimmed(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|n: &f64| n.is_finite())
}

/// Helm passes every number through a float, so `1.8e+06` is an integer, and the largest long
/// comes back rounded up.
pub fn integer(text: &str) -> Option<i64> {
    const ROUNDED_MAX: &str = "9223372036854776000";
    if !text.contains(['.', 'e', 'E']) && text != ROUNDED_MAX {
        return text.parse().ok();
    }
    let whole = finite(text).filter(|n| n.fract() == 0.0 && n.abs() <= i64::MAX as f64)?;
    Some(whole as i64)
}

fn decimal(number: f64) -> String {
    if number == 0.0 {
        "0".to_owned()
    } else if (1e-7..1e16).contains(&number.abs()) {
        format!("{number}")
    } else {
        format!("{number:e}")
    }
}
