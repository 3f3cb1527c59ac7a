//! What to do to one connector now. Pure.

use jiff::Timestamp;
use quorate_api::{ConnectorState, ConnectorStatus};
use quorate_clients::connect::{Config, Connector, State, TargetState};
use serde_json::json;

use crate::connectors::backoff;
use crate::digest::digest;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    /// Validate the config, and then create or reconfigure the connector.
    Apply,
    Enter(TargetState),
    RestartFailed,
    Restart,
}

pub struct Situation<'a> {
    pub record: &'a ConnectorStatus,
    pub running: Option<&'a Connector>,
    /// `None` while the spec is refused.
    pub config: Option<&'a Config>,
    /// Whether all that the config needs is in place.
    pub may_apply: bool,
    pub state: ConnectorState,
    pub is_restart_asked: bool,
    pub now: Timestamp,
}

pub fn target(state: ConnectorState) -> TargetState {
    match state {
        ConnectorState::Running => TargetState::Running,
        ConnectorState::Paused => TargetState::Paused,
        ConnectorState::Stopped => TargetState::Stopped,
    }
}

/// What a series of restarts is counted for.
pub fn revision(config: &Config) -> String {
    digest(&json!(config))
}

/// In order. The first failure drops the rest.
pub fn steps(situation: &Situation<'_>) -> Vec<Step> {
    let &Situation { record, running, config, state, now, .. } = situation;
    let is_current = running.is_some_and(|running| config == Some(&running.config));
    let apply = (config.is_some() && !is_current && situation.may_apply).then_some(Step::Apply);
    // Nothing else is done to a connector until it is this resource's.
    let Some(running) = running.filter(|_| is_current || record.state.is_some()) else { return Vec::from_iter(apply) };

    // A pause or a stop comes before a new config, and a start only after it, so no record meets the wrong one.
    let is_entering = match (state, running.instance.state) {
        (ConnectorState::Stopped, own) => own != State::Stopped,
        (ConnectorState::Paused, State::Running) => true,
        (ConnectorState::Paused, State::Stopped) | (ConnectorState::Running, State::Paused | State::Stopped) => {
            is_current
        }
        _ => false,
    };
    let enter = is_entering.then_some(Step::Enter(target(state)));
    if enter.is_some() || apply.is_some() || running.instance.state == State::Stopped {
        return enter.into_iter().chain(apply).collect();
    }

    let has_failed = running.tasks.values().chain([&running.instance]).any(|instance| instance.state == State::Failed);
    let is_due = has_failed && backoff::waiting(record.restarts.as_ref(), &revision(&running.config), now).is_none();
    let restart = if situation.is_restart_asked { Some(Step::Restart) } else { is_due.then_some(Step::RestartFailed) };
    // A connector that has failed does not show whether it is paused.
    let must_pause = restart.is_some() && state == ConnectorState::Paused && running.instance.state == State::Failed;
    must_pause.then_some(Step::Enter(TargetState::Paused)).into_iter().chain(restart).collect()
}

#[cfg(test)]
mod tests {
    use quorate_api::{RunState, StatusReason};
    use quorate_clients::connect::Instance;

    use super::*;
    use crate::conditions::notice;

    /// `facts` are words: how the config compares, and what else holds.
    fn steps_for(state: ConnectorState, own: Option<State>, facts: &str) -> Vec<Step> {
        let has = |word: &str| facts.split(' ').any(|fact| fact == word);
        let (same, other) = (Config::new(), Config::from([("a".to_owned(), "b".to_owned())]));
        let instance = |state| Instance { state, ..Default::default() };
        let task = instance(if has("task-failed") { State::Failed } else { State::Running });
        let running =
            own.map(|own| Connector { config: same.clone(), instance: instance(own), tasks: [(0, task)].into() });
        let now = Timestamp::UNIX_EPOCH;
        let restarted = || backoff::one_more(None, &revision(&same), notice(StatusReason::ConnectorFailed, ""), now);
        let record = ConnectorStatus {
            state: (!has("foreign")).then_some(RunState::Running),
            restarts: has("just-restarted").then(restarted),
            ..Default::default()
        };
        steps(&Situation {
            record: &record,
            running: running.as_ref(),
            config: (!has("refused")).then_some(if has("changed") { &other } else { &same }),
            may_apply: !has("blocked"),
            state,
            is_restart_asked: has("asked"),
            now,
        })
    }

    #[test]
    fn a_connector_gets_only_what_it_lacks() {
        use ConnectorState::{Paused, Running, Stopped};
        use Step::*;

        let [resume, pause, stop] = [Running, Paused, Stopped].map(|state| Enter(target(state)));
        for (state, own, facts, expected) in [
            (Running, Some(State::Running), "", vec![]),
            (Running, Some(State::Unassigned), "", vec![]),
            (Stopped, Some(State::Stopped), "asked task-failed", vec![]),
            (Running, None, "", vec![Apply]),
            (Running, None, "blocked", vec![]),
            (Running, None, "refused", vec![]),
            (Running, Some(State::Running), "changed task-failed asked", vec![Apply]),
            (Running, Some(State::Stopped), "", vec![resume]),
            (Running, Some(State::Stopped), "changed", vec![Apply]),
            (Running, Some(State::Paused), "refused", vec![]),
            (Paused, Some(State::Running), "changed", vec![pause, Apply]),
            (Stopped, Some(State::Failed), "refused", vec![stop]),
            (Stopped, Some(State::Running), "foreign refused", vec![]),
            (Stopped, Some(State::Running), "foreign", vec![stop]),
            (Running, Some(State::Running), "task-failed", vec![RestartFailed]),
            (Running, Some(State::Running), "task-failed refused", vec![RestartFailed]),
            (Running, Some(State::Running), "task-failed changed blocked", vec![RestartFailed]),
            (Running, Some(State::Failed), "just-restarted", vec![]),
            (Running, Some(State::Failed), "just-restarted asked", vec![Restart]),
            (Running, Some(State::Failed), "foreign refused", vec![]),
            (Paused, Some(State::Failed), "", vec![pause, RestartFailed]),
            (Paused, Some(State::Failed), "just-restarted", vec![]),
        ] {
            assert_eq!(steps_for(state, own, facts), expected, "{state} {own:?} {facts}");
        }
    }
}
