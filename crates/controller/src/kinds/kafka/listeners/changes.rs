//! Changes of a listener that cannot be made safely.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{Listener, Problem};
use quorate_node_spec as node_spec;

use crate::kinds::kafka::desired::KafkaIntent;
use crate::nodes::inventory::Inventory;
use crate::nodes::pods;
use crate::state::{PORTS_ANNOTATION, TLS_ANNOTATION};

/// Refuses to expose a port that a pod still serves without TLS or authentication. The Services would be created at
/// once, but each broker gets those settings only when it restarts.
pub fn exposed_too_early(intent: &KafkaIntent, accepted: &KafkaIntent, inventory: &Inventory) -> Vec<Problem> {
    let problem = |listener: &Listener| {
        let was_public = accepted.spec.listeners.iter().any(|it| it.port == listener.port && it.leaves_kubernetes());
        let is_open_on = |pod: &Pod| {
            let with_tls: Vec<node_spec::Listener> = pods::json_annotation(pod, TLS_ANNOTATION).unwrap_or_default();
            pod.annotations()
                .get(PORTS_ANNOTATION)
                .is_some_and(|all| all.split(',').any(|it| it == listener.port.to_string()))
                && !with_tls.iter().any(|it| i32::from(it.port) == listener.port && it.authentication.is_some())
        };
        let is_guarded = listener.leaves_kubernetes() && !listener.expose.as_ref()?.allow_insecure;
        let pod = inventory.node_pods().find(|pod| is_guarded && !was_public && is_open_on(pod))?.name_any();
        let message = format!(
            "pod {pod} still serves this port without TLS or authentication: add expose once the cluster is Ready with both"
        );
        Some(Problem::new(format!("{}.expose", listener.field()), message))
    };
    intent.spec.listeners.iter().filter_map(problem).collect()
}

/// Refuses a new port for an exposed listener. Its Services have one port, so external clients would be cut off until
/// the rolling restart is over.
pub fn moved_ports(intent: &KafkaIntent, accepted: &KafkaIntent) -> Vec<Problem> {
    let moved = |listener: &Listener| {
        let earlier =
            accepted.spec.listeners.iter().find(|earlier| earlier.name == listener.name && earlier.expose.is_some())?;
        let message = format!(
            "cannot be changed on an exposed listener: put it back to {}, and add another listener",
            earlier.port
        );
        (earlier.port != listener.port).then(|| Problem::new(format!("{}.port", listener.field()), message))
    };
    intent.spec.listeners.iter().filter_map(moved).collect()
}

#[test]
fn only_an_exposed_listener_may_not_change_its_port() {
    let intent = |port: i32, is_exposed: bool| -> KafkaIntent {
        let expose = is_exposed.then(|| serde_json::json!({"type": "NodePort"}));
        let listener = serde_json::json!({"name": "out", "port": port, "expose": expose});
        let spec = serde_json::json!({"version": "4.3.1", "pools": [], "listeners": [listener]});
        serde_json::from_value(serde_json::json!({"spec": spec})).unwrap()
    };
    for (was_exposed, port, problems) in [(true, 9094, 0), (true, 9095, 1), (false, 9095, 0)] {
        let found = moved_ports(&intent(port, true), &intent(9094, was_exposed));
        assert_eq!(found.len(), problems, "to {port}, exposed before: {was_exposed}");
    }
}
