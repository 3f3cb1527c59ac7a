use std::{collections::BTreeMap, sync::OnceLock};

use crate::Version;
use crate::key::{Key, Synonym};
use crate::value::Kind;

/// Oldest first.
static CATALOGS: [Catalog; 5] = [
    Catalog::new((4, 0), include_str!("../keys/4.0.tsv")),
    Catalog::new((4, 1), include_str!("../keys/4.1.tsv")),
    Catalog::new((4, 2), include_str!("../keys/4.2.tsv")),
    Catalog::new((4, 3), include_str!("../keys/4.3.tsv")),
    Catalog::new((4, 4), include_str!("../keys/4.4.tsv")),
];

/// For a release that came after the tables.
static LATER: Catalog = Catalog {
    release: CATALOGS[CATALOGS.len() - 1].release,
    table: CATALOGS[CATALOGS.len() - 1].table,
    is_a_guess: true,
    keys: OnceLock::new(),
};

/// The server settings of one Kafka release.
pub struct Catalog {
    release: (u32, u32),
    table: &'static str,
    /// The table is that of an earlier release.
    is_a_guess: bool,
    keys: OnceLock<BTreeMap<&'static str, Key>>,
}

impl Catalog {
    const fn new(release: (u32, u32), table: &'static str) -> Self {
        Self { release, table, is_a_guess: false, keys: OnceLock::new() }
    }

    /// The table of that release, or the newest one for a release that came after it.
    pub fn for_version(v: Version) -> &'static Catalog {
        let exact = CATALOGS.iter().find(|c| c.release == (v.major, v.minor));
        exact.unwrap_or(&LATER)
    }

    /// Whether this release knows the key and takes the value.
    pub fn accepts(&self, key: &str, value: &str) -> bool {
        self.definition(key).is_some_and(|key| self.check_value(key, value).is_ok())
    }

    /// The canonical value, or else a description of the valid ones. A later release may have widened a range, so a
    /// range from an earlier table refuses nothing.
    pub(crate) fn check_value(&self, key: &Key, text: &str) -> Result<String, String> {
        let may_have_widened = self.is_a_guess && !key.has_rules_of_quorate();
        key.check(text).or_else(|expected| key.kind.canonical(text).filter(|_| may_have_widened).ok_or(expected))
    }

    /// Whether the key is one of Kafka's own, for a server or a topic, and no password. A plugin's could be anything.
    pub fn is_harmless(name: &str) -> bool {
        let of_topic = || LATER.keys().values().find(|key| key.topic_name == Some(name));
        Self::definition_in_any_release(name).or_else(of_topic).is_some_and(|key| key.kind != Kind::Password)
    }

    /// Whether topics inherit the key, so that a wrong value on a broker can cost records.
    pub fn is_topic_default(&self, key: &str) -> bool {
        self.keys().get(key).is_some_and(|key| key.topic_name.is_some())
    }

    pub(crate) fn keys(&self) -> &BTreeMap<&'static str, Key> {
        self.keys.get_or_init(|| {
            let lines = self.table.lines().filter(|line| !line.starts_with('#'));
            lines.filter_map(Key::parse).map(|key| (key.name, key)).collect()
        })
    }

    /// The key itself, or the one that it sets for a single listener.
    pub(crate) fn definition(&self, name: &str) -> Option<&Key> {
        let Some((_, setting)) = split_listener(name) else {
            return self.keys().get(name);
        };
        self.keys().get(setting).or_else(|| {
            let (_mechanism, setting) = setting.split_once('.')?;
            let per_mechanism = setting.starts_with("sasl.") || setting == "connections.max.reauth.ms";
            self.keys().get(setting).filter(|_| per_mechanism)
        })
    }

    pub(crate) fn definition_in_any_release(name: &str) -> Option<&'static Key> {
        CATALOGS.iter().rev().find_map(|catalog| catalog.definition(name))
    }

    /// For a synonym such as `log.retention.hours`: its main key, and its rank among the synonyms, where 1 wins.
    pub(crate) fn main_key(&self, name: &str) -> Option<(&Key, &Synonym, usize)> {
        self.keys().values().find_map(|key| {
            let index = key.synonyms.iter().position(|s| s.name == name)?;
            Some((key, &key.synonyms[index], index + 1))
        })
    }

    /// Kafka's default for the key, if it has one. It may come from a synonym's default.
    pub fn built_in(&self, name: &str) -> Option<String> {
        let key = self.keys().get(name)?;
        match key.default {
            Some(default) => key.kind.canonical(default),
            None => (key.synonyms.iter()).find_map(|synonym| synonym.convert(self.keys().get(synonym.name)?.default?)),
        }
    }
}

impl std::fmt::Debug for Catalog {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Catalog({}.{})", self.release.0, self.release.1)
    }
}

/// Splits `listener.name.<listener>.<setting>`.
pub(crate) fn split_listener(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("listener.name.")?.split_once('.')
}

/// Whether a list names the key. An entry that ends with a dot names every key under it.
pub(crate) fn listed(list: &[&str], name: &str) -> bool {
    (list.iter()).any(|entry| *entry == name || entry.ends_with('.') && name.starts_with(entry))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_parses_and_every_default_passes_its_own_rules() {
        for catalog in &CATALOGS {
            assert_eq!(catalog.keys().len(), catalog.table.lines().count() - 1, "{catalog:?}");
            for key in catalog.keys().values() {
                let verdict = key.default.map(|default| key.check(default));
                assert!(verdict.is_none_or(|v| v.is_ok()), "{catalog:?} {key:?}");
            }
        }
    }
}
