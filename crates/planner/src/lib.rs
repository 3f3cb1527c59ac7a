//! Decides which nodes may restart, and when.
//!
//! [`plan`] is synchronous and deterministic, and knows nothing of Kubernetes or of any client. Each kind of cluster
//! supplies a [`Safety`] check. `docs/concepts/restarts.md` gives the rules in words.

pub mod app;
mod blocker;
pub mod connect;
mod drain;
mod forecast;
mod health;
mod input;
pub mod kafka;
mod majority;
mod messages;
mod node;
mod outcome;
mod output;
mod probation;
mod repair;
mod safety;
mod view;
mod wave;
pub mod zookeeper;

use std::time::Duration;

pub use blocker::{Blocker, Warning};
pub use forecast::{Forecast, forecast};
pub use health::{HUNG_AFTER, LAGGING_AFTER};
pub use input::*;
pub use output::*;
pub use safety::{Safety, Silence};

use crate::view::ClusterView;

/// How long after it was ordered a deletion may still land, and how long Kubernetes gets to recreate a pod.
pub const SETTLING_TIME: Duration = Duration::from_secs(30);

pub fn plan(desired: &Desired, observed: &Observed<'_>) -> Plan {
    let mut view = ClusterView::new(desired, observed);
    let mut blockers = view.waiting_for();

    let (mut restarts, refused) = repair::restarts(&view);
    blockers.extend(refused);
    for choose in [wave::resume, drain::next] {
        let (chosen, refused) = choose(&view, &restarts);
        restarts.extend(chosen);
        blockers.extend(refused);
    }
    view.withdraw_all_but(&restarts);
    repair::choose_missing_scouts(&mut view);

    if restarts.is_empty() {
        let (next, refused) = wave::next(&view);
        restarts = next;
        blockers.extend(refused);
    }
    view.into_plan(restarts, blockers)
}
