//! The passes over all the topics of one cluster, and over all its users. They share nothing with the cluster's own
//! pass but the thread, and work in slices, so that none holds that for long.

mod cluster;
mod member;
mod requests;
pub mod topics;
mod unseen;
pub mod users;

use futures::{StreamExt, stream};
use quorate_api::{Notice, StatusReason};
pub use requests::{BatchChange, KafkaBatches, Results};

use self::cluster::Named;
use crate::Outcome;
use crate::act::Executor;
use crate::conditions::notice;
use crate::effects::chain;
use crate::owner::Owner;
use crate::world::{World, Write};

/// Leaves the API server's patience to the clusters' own passes.
const MOST_AT_ONCE: usize = 8;

/// The results come in the order of the work.
async fn bounded<T>(work: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(work).buffered(MOST_AT_ONCE).collect().await
}

/// In the owner's namespace. The first failure drops the rest.
async fn write(world: &World, owner: &Owner, writes: Vec<Write>) -> Result<(), Notice> {
    let mut executor = Executor::new(world, owner, serde_json::Value::Null);
    executor.run(&chain(writes)).await.map_err(|error| notice(StatusReason::ActionFailed, error))?;
    executor.failures.pop().map_or(Ok(()), Err)
}

/// How much a pass left undone, or did and has yet to see.
#[derive(Default)]
struct Unsettled(usize);

impl Unsettled {
    fn count(&mut self, is_unsettled: bool) {
        self.0 += usize::from(is_unsettled);
    }

    fn outcome(&self, named: &Named<'_>) -> Outcome {
        match (self.0, &named.cluster) {
            // A watch tells when it comes.
            (0, None) => Outcome::Gone,
            (0, Some(_)) => Outcome::Settled,
            (count, _) => Outcome::Waiting(count.to_string()),
        }
    }
}
