//! The result of the first four steps of a reconcile. Nothing has been written yet.

use std::collections::BTreeMap;

use quorate_api::{Notice, Problem, Status};
use quorate_planner::{Forecast, NodeId, Reason};
use serde_json::json;

use crate::effects::action::Action;
use crate::effects::classes::Effects;
use crate::effects::safety_check::SafetyCheck;
use crate::engine::custody::{Custody, ForeseenTakeover, Undoing};
use crate::engine::history::recorder::Recorder;
use crate::engine::spec::Stored;
use crate::engine::stop::Rejection;
use crate::metrics::figures::Gauges;
use crate::ports::kubernetes::{ApiError, decode};

pub struct Decision<R, F> {
    pub effects: Effects,
    /// `None` if the reconcile stopped before it had observed the servers.
    pub check: Option<SafetyCheck>,
    /// What was seen. The conditions are worked out after the effects have been applied.
    pub status: Status<R, F>,
    /// Why the spec is refused.
    pub problems: Vec<Problem>,
    /// Whether a canary finds that the cluster serves, if that is known, and why.
    pub serving: Option<(Option<bool>, Notice)>,
    pub gauges: Option<Gauges>,
    pub paused: bool,
    /// `restarts.readyWhileDeferred`.
    pub is_ready_while_deferred: bool,
    /// `None` if the history is to stay as it is.
    pub history: Option<Recorder>,
    /// Each node's reasons to restart.
    pub pending: BTreeMap<NodeId, Vec<Reason>>,
    /// All the waves to come. It is computed only for a preview.
    pub forecast: Forecast,
    /// Also only for a preview.
    pub takeover: Option<ForeseenTakeover>,
}

impl<R: Stored, F: Stored + Default> Decision<R, F> {
    /// Changes nothing, and reports why. For when neither the resource's spec nor the accepted spec can be used.
    pub fn rejected(rejection: Rejection, previous: &Status<R, F>) -> Self {
        let mut status = Status { blockers: rejection.unvalidated.into_iter().collect(), ..previous.clone() };
        // The nodes were not observed, so none may be reported as caught up.
        status.nodes.iter_mut().for_each(|node| node.caught_up = false);
        Self {
            effects: Effects::default(),
            check: None,
            status,
            problems: rejection.problems,
            serving: None,
            gauges: None,
            paused: false,
            is_ready_while_deferred: false,
            history: None,
            pending: BTreeMap::new(),
            forecast: Forecast::default(),
            takeover: None,
        }
    }

    /// Leaves out what Quorate may not do, and adds what `custody` itself calls for.
    pub fn within(mut self, custody: Custody<F>, previous: &Status<R, F>) -> Result<Self, ApiError> {
        let Custody { scope, blockers, warnings, effects, undoing, .. } = custody;
        scope.limit(&mut self.effects);
        self.effects.merge(effects);
        if let Some(Undoing { mut actions, then }) = undoing {
            let committed = self.effects.commit.as_ref().map(decode::<Option<Status<R, F>>>).transpose()?;
            let mut status = committed.flatten().unwrap_or_else(|| previous.clone());
            then(&mut status.facts);
            actions.push(Action::RecordStatus(json!(status)));
            self.effects.recover.push(actions);
        }

        if !scope.pursues_the_spec() {
            self.problems.clear();
        }
        // A reconcile that stops early carries the last one's warnings over.
        self.status.warnings.retain(|warning| !warnings.contains(warning));
        self.status.warnings.extend(warnings);
        self.status.blockers.retain(|blocker| scope.reports(blocker));
        self.status.blockers.splice(..0, blockers);
        Ok(self)
    }
}
