//! What a pod has done so far, and the status that says so.

use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::{
    Container, ContainerState, ContainerStateRunning, ContainerStateTerminated, ContainerStateWaiting, ContainerStatus,
    HostIP, Pod, PodCondition, PodIP, PodSpec, PodStatus,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::resize;
use super::sequence::is_sidecar;
use crate::network::NODE_ADDRESS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Succeeded,
    Failed,
}

/// The variants' names are Kubernetes' reasons.
#[derive(Clone, Copy, Debug)]
pub enum Waiting {
    ContainerCreating,
    PodInitializing,
    ErrImagePull,
    ImagePullBackOff,
    CreateContainerConfigError,
    CrashLoopBackOff,
}

pub enum Event {
    Waits(Waiting, Option<String>),
    Runs { attempt: i32, id: String, image_id: String, since: Time },
    PassedStartup,
    Readiness(bool),
    Ended(ContainerStateTerminated),
}

#[derive(Clone)]
pub struct Progress {
    pub address: Option<Ipv4Addr>,
    pub outcome: Option<Outcome>,
    since: Time,
    init: Vec<ContainerStatus>,
    main: Vec<ContainerStatus>,
    /// The init containers that keep running.
    sidecars: Vec<String>,
}

pub fn now() -> Time {
    Time(jiff::Timestamp::now())
}

impl Progress {
    pub fn new(spec: &PodSpec) -> Self {
        let init = spec.init_containers.as_deref().unwrap_or_default();
        let reason = match init {
            [] => Waiting::ContainerCreating,
            _ => Waiting::PodInitializing,
        };
        let initial = |container: &Container| ContainerStatus {
            name: container.name.clone(),
            image: container.image.clone().unwrap_or_default(),
            started: Some(false),
            state: Some(waiting(reason, None)),
            ..ContainerStatus::default()
        };
        Self {
            address: None,
            outcome: None,
            since: now(),
            init: init.iter().map(initial).collect(),
            main: spec.containers.iter().map(initial).collect(),
            sidecars: init.iter().map(|init| init.name.clone()).filter(|name| is_sidecar(spec, name)).collect(),
        }
    }

    pub fn has_started(&self, sidecar: &str) -> bool {
        self.init.iter().any(|status| status.name == sidecar && status.started == Some(true))
    }

    /// A sidecar that fails later does not undo it.
    fn is_initialized(&self) -> bool {
        let is_done = |init: &ContainerStatus| {
            if self.sidecars.contains(&init.name) { init.started == Some(true) } else { init.ready }
        };
        self.init.iter().all(is_done) || self.main.iter().any(|main| main.container_id.is_some())
    }

    pub fn record(&mut self, container: &str, event: Event) {
        let runs_once =
            self.init.iter().any(|status| status.name == container && !self.sidecars.contains(&status.name));
        let mut all = self.init.iter_mut().chain(&mut self.main);
        let Some(status) = all.find(|status| status.name == container) else {
            return;
        };
        let mut state = ContainerState::default();
        match event {
            Event::PassedStartup => return status.started = Some(true),
            Event::Readiness(ready) => return status.ready = ready,
            Event::Waits(reason, message) => state = waiting(reason, message),
            Event::Runs { attempt, id, image_id, since } => {
                status.restart_count = attempt;
                status.container_id = Some(id);
                status.image_id = image_id;
                let started_at = Some(since);
                state.running = Some(ContainerStateRunning { started_at });
            }
            Event::Ended(exit) => {
                status.started = Some(false);
                status.ready = runs_once && exit.exit_code == 0;
                state.terminated = Some(exit);
            }
        }
        let before = status.state.replace(state);
        if before.iter().any(|state| state.terminated.is_some()) {
            status.last_state = before;
        }
    }

    pub fn status(&self, pod: &Pod, before: Option<&PodStatus>) -> PodStatus {
        let phase = match self.outcome {
            Some(Outcome::Succeeded) => "Succeeded",
            Some(Outcome::Failed) => "Failed",
            None if self.main.iter().all(|main| main.container_id.is_some()) => "Running",
            None => "Pending",
        };
        let ip = self.address.map(|address| address.to_string());
        let host = NODE_ADDRESS.to_string();
        PodStatus {
            phase: Some(phase.into()),
            conditions: Some(self.conditions(pod, before)),
            host_ip: Some(host.clone()),
            host_ips: Some(vec![HostIP { ip: host }]),
            pod_ip: ip.clone(),
            pod_ips: ip.map(|ip| vec![PodIP { ip }]),
            start_time: Some(self.since.clone()),
            init_container_statuses: Some(self.init.clone()),
            container_statuses: Some(self.with_resources(pod, before)),
            ..PodStatus::default()
        }
    }

    fn with_resources(&self, pod: &Pod, before: Option<&PodStatus>) -> Vec<ContainerStatus> {
        let mut statuses = self.main.clone();
        let asked = pod.spec.iter().flat_map(|spec| &spec.containers);
        for (index, (status, container)) in statuses.iter_mut().zip(asked).enumerate() {
            let earlier = || before?.container_statuses.as_ref()?.get(index)?.resources.clone();
            status.resources = if resize::is_feasible(container) { container.resources.clone() } else { earlier() };
        }
        statuses
    }

    fn conditions(&self, pod: &Pod, before: Option<&PodStatus>) -> Vec<PodCondition> {
        let unless = |holds: bool, reason| (!holds).then_some(reason);
        let all_ready = |statuses: &[ContainerStatus]| statuses.iter().all(|status| status.ready);
        let containers = match self.outcome {
            Some(Outcome::Succeeded) => Some("PodCompleted"),
            Some(Outcome::Failed) => Some("PodFailed"),
            None => unless(all_ready(&self.init) && all_ready(&self.main), "ContainersNotReady"),
        };
        let mut gates = pod.spec.iter().flat_map(|spec| spec.readiness_gates.iter().flatten());
        let gates_open =
            gates.all(|gate| find(pod.status.as_ref(), &gate.condition_type).is_some_and(|it| it.status == "True"));
        let has_network = self.address.is_some() && self.outcome.is_none();
        let failures = [
            ("PodReadyToStartContainers", unless(has_network, "")),
            ("Initialized", unless(self.is_initialized(), "ContainersNotInitialized")),
            ("ContainersReady", containers),
            ("Ready", containers.or(unless(gates_open, "ReadinessGatesNotReady"))),
        ];
        let condition = |(kind, failure): (&str, Option<&str>)| {
            let status = if failure.is_some() { "False" } else { "True" };
            let unchanged = find(before, kind).filter(|before| before.status == status);
            let since = unchanged.and_then(|before| before.last_transition_time.clone());
            PodCondition {
                type_: kind.into(),
                status: status.into(),
                // Empty rather than absent, or the merge would keep the old reason.
                reason: Some(failure.unwrap_or_default().into()),
                last_transition_time: Some(since.unwrap_or_else(now)),
                ..PodCondition::default()
            }
        };
        let pending = before.iter().flat_map(|before| before.conditions.iter().flatten()).find(resize::is_pending);
        failures.map(condition).into_iter().chain(resize::condition(pod, pending)).collect()
    }
}

fn find<'a>(status: Option<&'a PodStatus>, kind: &str) -> Option<&'a PodCondition> {
    let conditions = status?.conditions.as_ref()?;
    conditions.iter().find(|condition| condition.type_ == kind)
}

fn waiting(reason: Waiting, message: Option<String>) -> ContainerState {
    let reason = Some(format!("{reason:?}"));
    ContainerState { waiting: Some(ContainerStateWaiting { reason, message }), ..ContainerState::default() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn runs(attempt: i32) -> Event {
        Event::Runs { attempt, id: "id".into(), image_id: "image".into(), since: now() }
    }

    fn ends(exit_code: i32) -> Event {
        Event::Ended(ContainerStateTerminated { exit_code, ..Default::default() })
    }

    #[test]
    fn a_pod_initialises_turns_ready_and_remembers_its_crash() {
        let spec = json!({"initContainers": [{"name": "init"}], "containers": [{"name": "app"}]});
        let mut progress = Progress::new(&serde_json::from_value(spec).unwrap());
        let crash_loop = Event::Waits(Waiting::CrashLoopBackOff, None);
        for (container, event, expected) in [
            ("init", runs(0), ["Pending", "False", "False"]),
            ("init", ends(0), ["Pending", "True", "False"]),
            ("app", runs(0), ["Running", "True", "False"]),
            ("app", Event::Readiness(true), ["Running", "True", "True"]),
            ("app", ends(3), ["Running", "True", "False"]),
            ("app", crash_loop, ["Running", "True", "False"]),
            ("app", runs(1), ["Running", "True", "False"]),
        ] {
            progress.record(container, event);
            let status = progress.status(&Pod::default(), None);
            let condition = |kind| find(Some(&status), kind).unwrap().status.as_str();
            let phase = status.phase.as_deref().unwrap();
            assert_eq!([phase, condition("Initialized"), condition("Ready")], expected);
        }
        let app = json!(progress.main[0]);
        assert_eq!(app["restartCount"], 1);
        assert_eq!(app["lastState"]["terminated"]["exitCode"], 3);
    }

    #[test]
    fn a_crash_is_the_state_until_a_back_off_is_reported_or_the_next_run_begins() {
        let mut progress = Progress::new(&serde_json::from_value(json!({"containers": [{"name": "app"}]})).unwrap());
        // The restart count, and the exit codes in the state and in the last state.
        for (event, expected) in [
            (runs(0), json!([0, null, null])),
            (ends(1), json!([0, 1, null])),
            (runs(1), json!([1, null, 1])),
            (ends(2), json!([1, 2, 1])),
            (Event::Waits(Waiting::CrashLoopBackOff, None), json!([1, null, 2])),
            (runs(2), json!([2, null, 2])),
        ] {
            progress.record("app", event);
            let app = json!(progress.main[0]);
            let [state, last] = ["state", "lastState"].map(|key| app[key]["terminated"]["exitCode"].clone());
            assert_eq!(json!([app["restartCount"], state, last]), expected);
        }
    }

    #[test]
    fn a_sidecar_initialises_by_starting_and_counts_in_readiness() {
        let spec =
            json!({"initContainers": [{"name": "proxy", "restartPolicy": "Always"}], "containers": [{"name": "app"}]});
        let mut progress = Progress::new(&serde_json::from_value(spec).unwrap());
        for (container, event, expected) in [
            ("proxy", runs(0), ["False", "False"]),
            ("proxy", Event::PassedStartup, ["True", "False"]),
            ("app", runs(0), ["True", "False"]),
            ("app", Event::Readiness(true), ["True", "False"]),
            ("proxy", Event::Readiness(true), ["True", "True"]),
            ("proxy", ends(0), ["True", "False"]),
        ] {
            progress.record(container, event);
            let status = progress.status(&Pod::default(), None);
            assert_eq!(
                ["Initialized", "Ready"].map(|kind| find(Some(&status), kind).unwrap().status.as_str()),
                expected
            );
        }
    }

    #[test]
    fn nothing_new_gives_the_same_status() {
        let progress = Progress::new(&PodSpec::default());
        let first = progress.status(&Pod::default(), None);
        assert_eq!(progress.status(&Pod::default(), Some(&first)), first);
    }
}
