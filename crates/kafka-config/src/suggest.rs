//! Recognises a misspelt key, which Kafka would silently ignore.

use crate::{Catalog, catalog::split_listener};

const MOST_TYPOS: usize = 2;

impl Catalog {
    /// The rest of a sentence that starts with `name`, which no release knows.
    pub(crate) fn correction(&self, name: &str) -> Option<String> {
        if let Some(key) = self.keys().values().find(|key| key.topic_name == Some(name)) {
            return Some(format!("is a topic's setting; for all topics, write {}", key.name));
        }
        let likely = match split_listener(name) {
            Some((listener, setting)) => {
                format!("listener.name.{listener}.{}", self.nearest(setting)?)
            }
            None => self.nearest(name)?.to_owned(),
        };
        Some(format!("is not a Kafka setting; did you mean {likely}?"))
    }

    fn nearest(&self, name: &str) -> Option<&'static str> {
        nearest(name, self.keys().keys().copied())
    }
}

/// The known key that `name` is within two typos of.
pub fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let plain = name.trim().to_ascii_lowercase().replace(['_', '-'], ".");
    known
        .filter(|known| known.len().abs_diff(plain.len()) <= MOST_TYPOS)
        .map(|known| (strsim::osa_distance(&known.to_ascii_lowercase(), &plain), known))
        .filter(|(typos, _)| *typos <= MOST_TYPOS)
        .min()
        .map(|(_, known)| known)
}
