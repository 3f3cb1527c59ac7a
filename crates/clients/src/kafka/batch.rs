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

/// Gives exactly one result for each item that was asked about. An item that Kafka left out is an error.
pub(super) fn by_item<K: Ord, T>(
    asked: impl IntoIterator<Item = K>,
    answered: impl IntoIterator<Item = (K, Result<T, Error>)>,
) -> BTreeMap<K, Result<T, Error>> {
    let mut answered = BTreeMap::from_iter(answered);
    let with_result = |key| {
        let result = answered.remove(&key).unwrap_or(Err(Error::Incomplete("a result")));
        (key, result)
    };
    asked.into_iter().map(with_result).collect()
}

/// Gives every item the error of a request that failed as a whole.
pub(super) fn fail_all<K: Ord, T>(asked: impl IntoIterator<Item = K>, error: &Error) -> BTreeMap<K, Result<T, Error>> {
    asked.into_iter().map(|key| (key, Err(error.clone()))).collect()
}

pub(super) fn only<T>(mut results: Results<T>) -> Result<T, Error> {
    results.pop().ok_or(Error::Incomplete("a result"))?
}
