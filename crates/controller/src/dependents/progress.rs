//! Works through many resources a few at a time, and counts what is left.

use futures::{StreamExt, stream};

use crate::dependents::cluster::NamedCluster;
use crate::outcome::Outcome;

/// Low, so that the API server does not throttle the operator and delay the clusters' own reconciles.
const MOST_AT_ONCE: usize = 8;

/// Runs a few futures at a time, and returns their results in order.
pub async fn bounded<T>(work: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(work).buffered(MOST_AT_ONCE).collect().await
}

/// As [`bounded`], in the order in which they end. One that is slow then takes up only its own place.
pub async fn unordered<T>(work: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(work).buffer_unordered(MOST_AT_ONCE).collect().await
}

/// How many things need another reconcile soon, because they are unfinished or their result is not yet confirmed.
#[derive(Default)]
pub struct Unsettled(pub usize);

impl Unsettled {
    pub fn count(&mut self, is_unsettled: bool) {
        self.0 += usize::from(is_unsettled);
    }

    pub fn outcome(&self, named: &NamedCluster<'_>) -> Outcome {
        match (self.0, &named.cluster) {
            // There is no need to poll for a missing cluster: a watch triggers a reconcile when it is created.
            (0, None) => Outcome::Gone,
            (0, Some(_)) => Outcome::Settled,
            (count, _) => Outcome::Waiting(count.to_string()),
        }
    }
}
