//! What a failed scenario says of the containers that have ended.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use quorate_e2e::shell::clusterctl;
use quorate_e2e::{block_on, client};

const LAST_LINES: usize = 30;
/// A client learns of a crash before the pod's status does.
const STATUS_LAG: Duration = Duration::from_secs(3);

/// Prints the exit code and the last log lines of every container that has ended or restarted.
pub fn report() {
    std::thread::sleep(STATUS_LAG);
    match block_on(Api::<Pod>::all(client()).list(&ListParams::default())) {
        Ok(pods) => pods.iter().for_each(report_pod),
        Err(error) => println!("cannot list the pods: {error}"),
    }
}

fn report_pod(pod: &Pod) {
    let Some(status) = &pod.status else { return };
    // An init container is meant to end.
    let init = status.init_container_statuses.iter().flatten();
    let init = init.filter(|container| container.restart_count > 0 || exit_codes(container).any(|code| code != 0));
    for container in init.chain(status.container_statuses.iter().flatten()) {
        let codes: Vec<_> = exit_codes(container).collect();
        if codes.is_empty() {
            continue;
        }
        let (namespace, pod) = (pod.namespace().unwrap_or_default(), pod.name_any());
        let ContainerStatus { name, restart_count, .. } = container;
        println!("{namespace}/{pod}, container {name}: exit codes {codes:?}, restarts {restart_count}");
        let logs = ["logs", &pod, "-n", &namespace, "-c", name];
        if *restart_count > 0 {
            print_log("previous", &[&logs[..], &["--previous"]].concat());
        }
        print_log("current", &logs);
    }
}

/// Oldest first. Kubernetes keeps two at most.
fn exit_codes(container: &ContainerStatus) -> impl Iterator<Item = i32> {
    let states = container.last_state.iter().chain(&container.state);
    states.filter_map(|state| Some(state.terminated.as_ref()?.exit_code))
}

fn print_log(which: &str, arguments: &[&str]) {
    let log = clusterctl(arguments).unwrap_or_else(|error| format!("{error:#}"));
    let lines: Vec<_> = log.lines().collect();
    println!("  {which} log:");
    for line in &lines[lines.len().saturating_sub(LAST_LINES)..] {
        println!("    {line}");
    }
}
