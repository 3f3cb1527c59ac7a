use std::collections::BTreeMap;

use serde_json::Value;

use crate::catalog::split_listener;
use crate::conflicts::{USE_CONFIG_FROM, has_placeholder};
use crate::reserved::{key_objection, value_objection};
use crate::value::{Kind, flattened, shortened};
use crate::{Catalog, MIN_IN_SYNC, Settings};

const MOST_KEYS: usize = 1000;
const LONGEST_KEY: usize = 255;
const LONGEST_VALUE: usize = 64 * 1024;

/// Whether a setting is given for the whole cluster or for one pool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Pool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// As the user wrote it.
    pub key: String,
    /// A sentence that names the key, what is wrong, and how to fix it.
    pub message: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Normalized {
    /// Everything that was not refused.
    pub settings: Settings,
    pub refusals: Vec<Refusal>,
    /// Keys of `settings` that this release does not define. A plugin may read them.
    pub unknown: Vec<String>,
    /// Keys of `settings` whose values the newest known release would refuse, each with the values that it takes.
    pub out_of_range: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Plain(Scope),
    Secret,
}

struct Setting {
    key: String,
    value: String,
    /// Among synonyms the lowest wins.
    rank: usize,
}

impl Catalog {
    /// Gives settings their canonical spelling, which is what revisions hash, and refuses what cannot work.
    pub fn normalize(&self, raw: &BTreeMap<String, Value>, scope: Scope) -> Normalized {
        let mut normalized = Normalized::default();
        if let Some(first_over) = raw.keys().nth(MOST_KEYS) {
            let excess = format!("is beyond the limit of {MOST_KEYS} settings; remove some");
            normalized.refusals.push(refusal(first_over, &excess));
            return normalized;
        }
        let mut accepted = Vec::new();
        for (key, value) in raw {
            match self.check(key, flattened(value).as_deref(), Source::Plain(scope)) {
                Ok(setting) => accepted.push(setting),
                Err(objection) => normalized.refusals.push(refusal(key, &objection)),
            }
        }
        accepted.sort_by_key(|setting| setting.rank);
        for Setting { key, value, .. } in accepted {
            normalized.settings.entry(key).or_insert(value);
        }
        let keys = normalized.settings.keys();
        normalized.unknown = keys.filter(|key| self.definition(key).is_none()).cloned().collect();
        let expected =
            |(key, value): (&String, &String)| Some((key.clone(), self.definition(key)?.check(value).err()?));
        normalized.out_of_range = normalized.settings.iter().filter_map(expected).collect();
        normalized
    }

    /// The canonical key and value of a setting from `configFrom`. A refusal never holds the value.
    pub fn check_secret(&self, key: &str, value: &str) -> Result<(String, String), Refusal> {
        match self.check(key, Some(value), Source::Secret) {
            Ok(setting) => Ok((setting.key, setting.value)),
            Err(objection) => Err(refusal(key, &objection)),
        }
    }

    /// An error is the rest of a sentence that starts with the key.
    fn check(&self, name: &str, text: Option<&str>, source: Source) -> Result<Setting, String> {
        self.check_key(name, source)?;
        let text = text.ok_or(
            "must be a string, a number, a boolean or a flat list; write a nested key with dots, \
             and remove a key to get its default",
        )?;
        if text.len() > LONGEST_VALUE {
            return Err(format!("has a value of more than {LONGEST_VALUE} bytes; shorten it"));
        }
        let value = match self.definition(name) {
            Some(key) => self.check_value(key, text).map_err(|expected| match source {
                Source::Plain(_) if has_placeholder(text) => {
                    format!("must be {expected}, not a config provider's placeholder{USE_CONFIG_FROM}")
                }
                Source::Plain(_) => format!("is {:?}, but must be {expected}", shortened(text)),
                Source::Secret => format!("must be {expected}"),
            })?,
            None => text.to_owned(),
        };
        if let Some(objection) = value_objection(name, &value) {
            return Err(objection);
        }
        let (key, value, rank) = match self.main_key(name) {
            Some((main, synonym, rank)) => (main.name, synonym.convert(&value).ok_or("is too large; lower it")?, rank),
            None => (name, value, 0),
        };
        Ok(Setting { key: key.to_owned(), value, rank })
    }

    fn check_key(&self, name: &str, source: Source) -> Result<(), String> {
        if name.len() > LONGEST_KEY {
            return Err(format!("is longer than {LONGEST_KEY} bytes; shorten it"));
        }
        if let Some(objection) = key_objection(name) {
            return Err(objection.into());
        }
        if name == MIN_IN_SYNC && source != Source::Plain(Scope::Cluster) {
            return Err("holds for the whole cluster; move it to spec.config".into());
        }
        if let Some((listener, setting)) = split_listener(name)
            && listener.contains(|c: char| c.is_ascii_uppercase())
        {
            return Err(format!(
                "is ignored by Kafka unless the listener is in lower case; write listener.name.{}.{setting}",
                listener.to_ascii_lowercase()
            ));
        }
        match self.definition(name).or_else(|| Self::definition_in_any_release(name)) {
            Some(key) if key.kind == Kind::Password && source != Source::Secret => {
                Err("is a secret; put it in a Secret and name that in configFrom".into())
            }
            Some(_) => Ok(()),
            None => match self.correction(name) {
                Some(correction) => Err(correction),
                None if name.is_empty() || name.contains(|c: char| c <= ' ' || c == '=') => {
                    Err("is not a key; write it as `key: value`, with no space or = in the key".into())
                }
                None => Ok(()),
            },
        }
    }
}

fn refusal(key: &str, objection: &str) -> Refusal {
    let key = if key.len() > LONGEST_KEY { shortened(key) } else { key.to_owned() };
    let shown = if key.is_empty() { "\"\"" } else { &key };
    Refusal { message: format!("{shown} {objection}"), key }
}
