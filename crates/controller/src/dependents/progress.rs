//! Works through many resources a few at a time, and counts what is left.

use futures::{StreamExt, stream};

use crate::dependents::cluster::NamedCluster;
use crate::outcome::Outcome;

/// Leaves the API server's patience to the clusters' own passes.
const MOST_AT_ONCE: usize = 8;

/// The results come in the order of the work.
pub async fn bounded<T>(work: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(work).buffered(MOST_AT_ONCE).collect().await
}

/// How much a pass left undone, or did and has yet to see.
#[derive(Default)]
pub struct Unsettled(pub usize);

impl Unsettled {
    pub fn count(&mut self, is_unsettled: bool) {
        self.0 += usize::from(is_unsettled);
    }

    pub fn outcome(&self, named: &NamedCluster<'_>) -> Outcome {
        match (self.0, &named.cluster) {
            // A watch tells when it comes.
            (0, None) => Outcome::Gone,
            (0, Some(_)) => Outcome::Settled,
            (count, _) => Outcome::Waiting(count.to_string()),
        }
    }
}
