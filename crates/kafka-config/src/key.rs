//! One line of a generated table, and the limits that Kafka checks outside its key definitions.

use crate::value::{Kind, Rule};

/// Kafka lets these at most double or halve in one change.
const THREAD_POOLS: &[&str] = &[
    "background.threads",
    "log.cleaner.threads",
    "num.io.threads",
    "num.network.threads",
    "num.recovery.threads.per.data.dir",
    "num.replica.fetchers",
    "remote.log.manager.copier.thread.pool.size",
    "remote.log.manager.expiration.thread.pool.size",
    "remote.log.manager.follower.thread.pool.size",
    "remote.log.reader.threads",
];

/// Limits that Kafka checks only when it uses the value. A controller would store one beyond them, and then fail to
/// start.
const LATE_RULES: &[(&str, &str)] = &[
    ("log.retention.ms", "non-zero"),
    ("log.retention.minutes", "non-zero"),
    ("log.retention.hours", "non-zero"),
    ("log.roll.ms", "range 1 -"),
    ("log.roll.jitter.ms", "range 0 -"),
    ("default.replication.factor", "range 1 32767"),
    ("metrics.recording.level", "any-case DEBUG INFO TRACE"),
];

#[derive(Debug)]
pub(crate) struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub rules: Vec<Rule>,
    /// Kafka takes it at run time under this very name, not only with a listener's prefix.
    pub dynamic: bool,
    /// The same setting in coarser units, by precedence.
    pub synonyms: Vec<Synonym>,
    /// What a topic calls it, if it is a default for topics.
    pub topic_name: Option<&'static str>,
}

#[derive(Debug)]
pub(crate) struct Synonym {
    pub name: &'static str,
    pub factor: i64,
}

impl Key {
    pub fn parse(line: &'static str) -> Option<Self> {
        let cells: Vec<_> = line.split('\t').collect();
        let [name, kind, default, rules, update, fallbacks, topic_name] = cells[..] else {
            return None;
        };
        let rules = match LATE_RULES.iter().find(|(key, _)| *key == name) {
            Some((_, stricter)) => stricter,
            None if THREAD_POOLS.contains(&name) => "range 1 -",
            None => rules,
        };
        let mut synonyms: Vec<_> = list(fallbacks, ',').map(Synonym::parse).collect::<Option<_>>()?;
        // A fallback in the same unit is a separate setting, and not a synonym.
        synonyms.retain(|synonym| synonym.factor > 1);
        Some(Self {
            name,
            kind: Kind::parse(kind)?,
            default: default.strip_prefix('='),
            rules: list(rules, ';').map(Rule::parse).collect::<Option<_>>()?,
            dynamic: update == "cluster-wide",
            synonyms,
            topic_name: Some(topic_name).filter(|name| *name != "-"),
        })
    }

    /// Whether its limits keep a node from failing, and do not come from Kafka's own definition.
    pub fn has_rules_of_quorate(&self) -> bool {
        self.is_thread_pool() || LATE_RULES.iter().any(|(key, _)| *key == self.name)
    }

    pub fn is_thread_pool(&self) -> bool {
        THREAD_POOLS.contains(&self.name)
    }
}

impl Synonym {
    fn parse(text: &'static str) -> Option<Self> {
        let (name, factor) = text.split_once('*')?;
        Some(Self { name, factor: factor.parse().ok()? })
    }

    /// The value in the main key's unit. Kafka reads any negative time as "no limit".
    pub fn convert(&self, value: &str) -> Option<String> {
        let converted = value.parse::<i64>().ok()?.checked_mul(self.factor)?;
        Some(converted.max(-1).to_string())
    }
}

fn list(cell: &'static str, separator: char) -> impl Iterator<Item = &'static str> {
    cell.split(separator).filter(|item| *item != "-")
}
