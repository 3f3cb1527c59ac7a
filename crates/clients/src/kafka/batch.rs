//! Requests about many things at once, which Kafka answers one by one.

use std::collections::BTreeMap;

use super::Error;

/// One for each thing that was asked about, in that order.
pub type Results<T = ()> = Vec<Result<T, Error>>;

/// Kafka answers in any order.
pub(super) fn in_order<K: Ord, T>(
    asked: impl IntoIterator<Item = K>,
    answered: impl IntoIterator<Item = (K, Result<T, Error>)>,
) -> Results<T> {
    let mut answered = BTreeMap::from_iter(answered);
    asked.into_iter().map(|key| answered.remove(&key).unwrap_or(Err(Error::Incomplete("a result")))).collect()
}

pub(super) fn only<T>(mut results: Results<T>) -> Result<T, Error> {
    results.pop().ok_or(Error::Incomplete("a result"))?
}
