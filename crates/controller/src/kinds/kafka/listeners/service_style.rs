//! How a cluster's Services select its pods, name their ports and are owned, in each layout.
//!
//! Strimzi's Services are adopted in place. They must lead to Strimzi's pods and to Quorate's alike, also on the way back.

use k8s_openapi::api::core::v1::{Pod, Service, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use quorate_api::{ClusterLayout, Listener, NodeMarks, Role};

use crate::objects::child::{Labels, labels};
use crate::objects::network::{self, Port, Reach};
use crate::objects::owner::Owner;
use crate::state::{BROKER_LABEL, CONTROLLER_LABEL, NODE_LABEL};

/// Ends the name of a port that has left the spec. It starts with the port's number, as no listener's name does.
pub const RETIRING: &str = "-retiring";
const STATEFULSET_POD_NAME: &str = NodeMarks::POD_NAME;

/// The label on the pods that have the role.
pub fn role_label(role: Role) -> &'static str {
    match role {
        Role::Controller => CONTROLLER_LABEL,
        Role::Broker => BROKER_LABEL,
    }
}

/// Selects the nodes that have the role, or with `None` all of them.
pub fn nodes(owner: &Owner, role: Option<Role>) -> Labels {
    if owner.cluster_layout == ClusterLayout::Quorate {
        return network::pods_with(owner, role.map_or(NODE_LABEL, role_label));
    }
    let role = role.map(|role| match role {
        Role::Controller => "strimzi.io/controller-role",
        Role::Broker => "strimzi.io/broker-role",
    });
    let mut selector = strimzis_components(owner);
    selector.insert("strimzi.io/name".into(), format!("{}-kafka", owner.name));
    selector.extend(role.map(|label| (label.to_owned(), "true".to_owned())));
    selector
}

/// Selects the nodes of a cluster with Strimzi's layout, and whatever else Strimzi runs for it.
pub fn strimzis_components(owner: &Owner) -> Labels {
    labels([("strimzi.io/cluster", owner.name.as_str()), ("strimzi.io/kind", "Kafka")])
}

/// Selects the pod of this `name`. `live` is its Service.
///
/// Only Strimzi creates a pod with Strimzi's label, and only a StatefulSet one with the other. So the selector follows the
/// pod that is there, and stays as it is while there is none.
pub fn one_broker(owner: &Owner, name: &str, pod: Option<&Pod>, live: Option<&Service>) -> Labels {
    let live = live.and_then(|service| service.spec.as_ref()?.selector.as_ref());
    let needs_strimzis = pod.map(Pod::labels).or(live).is_some_and(|it| !it.contains_key(STATEFULSET_POD_NAME));
    let (mut selector, label) = match owner.cluster_layout {
        ClusterLayout::Quorate => (owner.selector(), STATEFULSET_POD_NAME),
        ClusterLayout::Strimzi if needs_strimzis => (nodes(owner, None), ClusterLayout::STRIMZI_POD_NAME),
        ClusterLayout::Strimzi => (nodes(owner, None), STATEFULSET_POD_NAME),
    };
    selector.insert(label.to_owned(), name.to_owned());
    selector
}

/// For a Service or a route that clients use. An address that they had under Strimzi lasts only as long as its object,
/// so that outlives the resource as the volumes do.
pub fn metadata(owner: &Owner, name: &str) -> ObjectMeta {
    match owner.cluster_layout {
        ClusterLayout::Quorate => owner.child(name),
        ClusterLayout::Strimzi => owner.retained_child(name),
    }
}

/// Strimzi's names for ports change with a listener's type, so its Services target them by number.
pub fn spec(owner: &Owner, selector: Labels, ports: &[Port], listeners: &[Listener], reach: Reach) -> ServiceSpec {
    let mut spec = network::service_spec(selector, ports, reach);
    if owner.cluster_layout == ClusterLayout::Quorate {
        return spec;
    }
    for port in spec.ports.iter_mut().flatten() {
        if listeners.iter().any(|it| it.port == port.port)
            || !port.name.as_ref().is_some_and(|it| it.ends_with(RETIRING))
        {
            port.name = Some(owner.cluster_layout.port_name(port.port, listeners));
        }
        port.target_port = Some(IntOrString::Int(port.port));
        // A cloud may build another load balancer for it.
        port.app_protocol = None;
    }
    spec
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ports::kubernetes::Kind;

    fn owner() -> Owner {
        Owner { cluster_layout: ClusterLayout::Strimzi, ..Owner::new(Kind::KafkaCluster, "ns", "my", "uid") }
    }

    #[test]
    fn a_selector_takes_the_pods_of_its_role_by_labels_that_strimzi_gives() {
        let pool = json!({"name": "brk", "roles": ["broker"], "replicas": 1, "storage": {"size": "1Gi"}});
        let pod = ClusterLayout::Strimzi.pod_labels("my", &serde_json::from_value(pool).unwrap());
        for (role, expected) in [(None, true), (Some(Role::Broker), true), (Some(Role::Controller), false)] {
            let is_selected = nodes(&owner(), role).iter().all(|(key, value)| pod.get(key) == Some(value));
            assert_eq!(is_selected, expected, "{role:?}");
        }
    }

    #[test]
    fn a_brokers_service_changes_its_label_only_for_a_pod_that_has_the_new_one() {
        let (old, new) = (ClusterLayout::STRIMZI_POD_NAME, STATEFULSET_POD_NAME);
        let pod = |key: &str| serde_json::from_value::<Pod>(json!({"metadata": {"labels": {key: "p"}}})).unwrap();
        let service = |key: &str| serde_json::from_value::<Service>(json!({"spec": {"selector": {key: "p"}}})).unwrap();
        for (case, pod, live, expected) in [
            ("Strimzi's pod", Some(pod(old)), Some(service(old)), old),
            ("it has been adopted", Some(pod(new)), Some(service(old)), new),
            ("Strimzi creates it again", None, Some(service(old)), old),
            ("it restarts", None, Some(service(new)), new),
            ("Strimzi has created it again", Some(pod(old)), Some(service(new)), old),
            ("a new broker", None, None, new),
        ] {
            let selector = one_broker(&owner(), "p", pod.as_ref(), live.as_ref());
            let keys = Vec::from_iter(selector.keys().map(String::as_str).filter(|key| key.ends_with("pod-name")));
            assert_eq!(keys, [expected], "{case}");
        }
    }

    #[test]
    fn ports_keep_strimzis_names_and_nothing_that_kubernetes_assigned_is_written() {
        let listeners = [Listener { name: "tls".into(), port: 9093, ..Listener::default() }];
        let ports = [("replication", 9091), ("tls", 9093), ("9094-retiring", 9094)].map(|(it, port)| (it.into(), port));
        let port = |name: &str, port: i32| json!({"name": name, "port": port, "targetPort": port});
        let expected = [port("tcp-replication", 9091), port("tcp-clientstls", 9093), port("9094-retiring", 9094)];
        let spec = spec(&owner(), Labels::new(), &ports, &listeners, Reach::AnyReadyPod);
        assert_eq!(json!(spec), json!({"selector": {}, "ports": expected}));
        assert_eq!(metadata(&owner(), "my-kafka-bootstrap").owner_references, None);
    }
}
