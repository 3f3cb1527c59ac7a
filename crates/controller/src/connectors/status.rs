//! A connector's part of a status, and what it means for the resource's conditions. Pure.

use quorate_api::{ConnectorState, ConnectorStatus, Notice, RunState, StatusReason, TaskStatus};
use quorate_clients::connect::{Connector, Instance, State};

use crate::conditions::{Phase, notice};
use crate::connectors::redaction::Redactor;
use crate::text::{counted, listed};

/// Keeps a status small when a thousand tasks fail at once.
const MOST_CAUSES: usize = 20;

/// Puts what the workers say into the record of a connector that the resource holds.
pub fn update(record: &mut ConnectorStatus, running: Option<&Connector>, redactor: &Redactor) {
    let unassigned = Connector::default();
    let Connector { instance, tasks, .. } = running.unwrap_or(&unassigned);
    let cause = |instance: &Instance| {
        instance.trace.as_ref().filter(|_| instance.state == State::Failed).map(|trace| redactor.cause(trace))
    };
    (record.state, record.worker, record.cause) = (Some(state(instance)), pod(instance), cause(instance));
    record.tasks.clear();
    let mut failed = 0;
    for (id, task) in tasks {
        failed += usize::from(task.state == State::Failed);
        let cause = if failed <= MOST_CAUSES { cause(task) } else { None };
        record.tasks.push(TaskStatus { id: *id, state: state(task), worker: pod(task), cause });
    }
}

fn state(instance: &Instance) -> RunState {
    match instance.state {
        State::Running => RunState::Running,
        State::Paused => RunState::Paused,
        State::Stopped => RunState::Stopped,
        State::Failed => RunState::Failed,
        State::Restarting => RunState::Restarting,
        State::Unassigned => RunState::Unassigned,
    }
}

fn pod(instance: &Instance) -> Option<String> {
    let host = instance.worker_id.split(['.', ':']).next().filter(|host| !host.is_empty());
    host.filter(|_| instance.state != State::Unassigned).map(str::to_owned)
}

pub fn failure(record: &ConnectorStatus) -> Option<Notice> {
    let failed = Vec::from_iter(record.tasks.iter().filter(|task| task.state == RunState::Failed));
    let (what, cause) = match failed[..] {
        _ if record.state == Some(RunState::Failed) => (format!("the connector {} has", record.name), &record.cause),
        [] => return None,
        [only] => (format!("task {} of {} has", only.id, record.name), &only.cause),
        [first, ..] => {
            let ids = listed(failed.iter().map(|task| task.id)).unwrap_or_default();
            (format!("the tasks {ids} of {} have", record.name), &first.cause)
        }
    };
    let cause = cause.as_deref().unwrap_or("see the worker's log");
    Some(notice(StatusReason::ConnectorFailed, format!("{what} failed: {cause}")))
}

pub fn phase(record: &ConnectorStatus, wanted: ConnectorState, may_have_no_tasks: bool) -> Phase {
    if let Some(failure) = failure(record) {
        return Phase::Stalled(failure);
    }
    let (name, state) = (&record.name, record.state.unwrap_or_default());
    let goal = match wanted {
        ConnectorState::Running => RunState::Running,
        ConnectorState::Paused => RunState::Paused,
        ConnectorState::Stopped => RunState::Stopped,
    };
    let word = |state: RunState| state.to_string().to_lowercase();
    let pending = match record.tasks.iter().find(|task| task.state != goal) {
        _ if state != goal => format!("{name} is {}, and not yet {}", word(state), word(goal)),
        Some(task) => format!("task {} of {name} is {}, and not yet {}", task.id, word(task.state), word(goal)),
        None if record.tasks.is_empty() && goal == RunState::Running && !may_have_no_tasks => {
            format!("{name} has no task yet; if that lasts, see the workers' logs")
        }
        None => {
            let tasks = counted(record.tasks.len(), "task");
            return Phase::Ready(notice(StatusReason::InForce, format!("{name} is {}, with {tasks}", word(goal))));
        }
    };
    Phase::Reconciling(notice(StatusReason::ConnectorPending, pending))
}

/// The first of the gravest.
pub fn gravest(phases: Vec<Phase>) -> Phase {
    let rank = |phase: &Phase| match phase {
        Phase::Stalled(_) => 0,
        Phase::Reconciling(_) => 1,
        Phase::Ready(_) => 2,
    };
    phases.into_iter().min_by_key(rank).unwrap_or_else(|| Phase::Ready(notice(StatusReason::InForce, "nothing to run")))
}

#[cfg(test)]
mod tests {
    use quorate_clients::connect::Quoted;

    use super::*;

    fn record(own: State, tasks: &[State]) -> ConnectorStatus {
        let instance = |state| Instance { state, worker_id: "p-0.p.svc:8083".into(), trace: Some(Quoted::new("why")) };
        let tasks = (0..).zip(tasks.iter().copied().map(instance)).collect();
        let mut record = ConnectorStatus { name: "c".into(), ..Default::default() };
        let running = Connector { instance: instance(own), tasks, ..Default::default() };
        update(&mut record, Some(&running), &Redactor::default());
        record
    }

    #[test]
    fn it_is_ready_only_when_the_connector_and_each_task_are_as_asked() {
        use State::*;

        let (running, paused, stopped) = (ConnectorState::Running, ConnectorState::Paused, ConnectorState::Stopped);
        for (wanted, own, tasks, expected) in [
            (running, Running, &[Running][..], "Ready: c is running, with 1 task"),
            (running, Running, &[][..], "Reconciling: c has no task yet"),
            (running, Running, &[Running, Unassigned][..], "Reconciling: task 1 of c is unassigned"),
            (running, Running, &[Running, Failed][..], "Stalled: task 1 of c has failed: why"),
            (running, Running, &[Failed, Failed][..], "Stalled: the tasks 0, 1 of c have failed: why"),
            (running, Failed, &[Running][..], "Stalled: the connector c has failed: why"),
            (paused, Paused, &[Running][..], "Reconciling: task 0 of c is running, and not yet paused"),
            (stopped, Running, &[][..], "Reconciling: c is running, and not yet stopped"),
            (stopped, Stopped, &[][..], "Ready: c is stopped"),
        ] {
            let found = match phase(&record(own, tasks), wanted, false) {
                Phase::Ready(why) => format!("Ready: {}", why.message),
                Phase::Reconciling(why) => format!("Reconciling: {}", why.message),
                Phase::Stalled(why) => format!("Stalled: {}", why.message),
            };
            assert!(found.starts_with(expected), "{found}");
        }
        assert!(matches!(phase(&record(Running, &[]), running, true), Phase::Ready(_)));
    }

    #[test]
    fn a_task_names_its_pod_and_only_the_first_failures_have_a_cause() {
        let record = record(State::Running, &[State::Failed; 30]);
        assert_eq!((record.worker.as_deref(), record.cause), (Some("p-0"), None));
        assert_eq!(record.tasks.iter().filter(|task| task.cause.is_some()).count(), MOST_CAUSES);
    }
}
