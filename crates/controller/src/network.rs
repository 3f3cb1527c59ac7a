//! Services and network policies, whatever the kind.

use k8s_openapi::api::core::v1::{ContainerPort, Service, ServicePort, ServiceSpec};
use k8s_openapi::api::networking::v1::{
    NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use quorate_api::EVERY_NAMESPACE;
use serde_json::Value;

use crate::Options;
use crate::children::{Child, Labels, labels};
use crate::nodeset::NODE_LABEL;
use crate::owner::Owner;
use crate::world::{Kind, decode};

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
const LAST_PORT: i32 = 65535;

/// A port's name in a Service, and its number.
pub(crate) type Port = (String, i32);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    /// Headless, and ready or not: nodes need each other's names in order to become ready.
    EachPod,
    AnyReadyPod,
}

/// A Service finds a container's port by this name, so it leads only to the pods that listen there.
fn port_name(port: i32) -> String {
    format!("tcp-{port}")
}

pub(crate) fn container_ports(ports: &[Port]) -> Vec<ContainerPort> {
    let port =
        |(_, port): &Port| ContainerPort { name: Some(port_name(*port)), container_port: *port, ..Default::default() };
    ports.iter().map(port).collect()
}

/// Selects the owner's pods that have `label`.
pub(crate) fn pods_with(owner: &Owner, label: &str) -> Labels {
    owner.selector().into_iter().chain([(label.to_owned(), "true".to_owned())]).collect()
}

pub(crate) fn service_spec(selector: Labels, ports: &[Port], reach: Reach) -> ServiceSpec {
    let port = |(name, port): &Port| ServicePort {
        name: Some(name.clone()),
        port: *port,
        target_port: Some(IntOrString::String(port_name(*port))),
        app_protocol: Some("tcp".into()),
        ..Default::default()
    };
    let headless = reach == Reach::EachPod;
    ServiceSpec {
        selector: Some(selector),
        ports: Some(ports.iter().map(port).collect()),
        cluster_ip: headless.then(|| "None".into()),
        publish_not_ready_addresses: headless.then_some(true),
        ..Default::default()
    }
}

pub(crate) fn service(owner: &Owner, name: &str, label: &str, ports: &[Port], reach: Reach) -> Child {
    let spec = service_spec(pods_with(owner, label), ports, reach);
    Child::new(Kind::Service, &Service { metadata: owner.child(name), spec: Some(spec), status: None })
}

fn matching(labels: Labels) -> LabelSelector {
    LabelSelector { match_labels: Some(labels), ..Default::default() }
}

/// Pods of the policy's own namespace.
pub(crate) fn pods_peer(selector: Labels) -> NetworkPolicyPeer {
    NetworkPolicyPeer { pod_selector: Some(matching(selector)), ..Default::default() }
}

pub(crate) fn operator_peer(options: &Options) -> NetworkPolicyPeer {
    let namespace_selector = Some(matching(labels([(NAMESPACE_NAME, &options.namespace)])));
    NetworkPolicyPeer { namespace_selector, ..pods_peer(labels([("app.kubernetes.io/name", "quorate")])) }
}

pub(crate) fn namespaces_peer(names: Vec<String>) -> NetworkPolicyPeer {
    let listed = names.iter().all(|name| name != EVERY_NAMESPACE).then(|| {
        vec![LabelSelectorRequirement { key: NAMESPACE_NAME.into(), operator: "In".into(), values: Some(names) }]
    });
    NetworkPolicyPeer {
        namespace_selector: Some(LabelSelector { match_expressions: listed, match_labels: None }),
        ..Default::default()
    }
}

/// Some ports, and who may reach them.
pub(crate) type Guard = (Vec<i32>, Vec<NetworkPolicyPeer>);

/// Those of a [`policy`] that exists.
pub(crate) fn guards(policy: &Value) -> Vec<Guard> {
    let guard = |rule: &Value| {
        let ports = rule["ports"].as_array()?.iter().map(|port| decode(&port["port"]).ok()).collect::<Option<_>>()?;
        Some((ports, decode(&rule["from"]).ok()?))
    };
    policy["spec"]["ingress"].as_array().into_iter().flatten().filter_map(guard).collect()
}

/// Keeps each guarded port of the owner's nodes to its peers. Every other port stays open, for sidecars and meshes.
pub(crate) fn policy(owner: &Owner, name: &str, guarded: Vec<Guard>) -> Child {
    let range = |protocol: &str, first: i32, last: i32| NetworkPolicyPort {
        protocol: Some(protocol.into()),
        port: Some(IntOrString::Int(first)),
        end_port: (last > first).then_some(last),
    };
    let mut bounds: Vec<i32> = guarded.iter().flat_map(|(ports, _)| ports.clone()).chain([0, LAST_PORT + 1]).collect();
    bounds.sort_unstable();
    let between =
        bounds.windows(2).filter(|pair| pair[1] - pair[0] > 1).map(|pair| range("TCP", pair[0] + 1, pair[1] - 1));
    let open =
        NetworkPolicyIngressRule { from: None, ports: Some(between.chain([range("UDP", 1, LAST_PORT)]).collect()) };
    let rule = |(ports, peers): (Vec<i32>, _)| NetworkPolicyIngressRule {
        from: Some(peers),
        ports: Some(ports.into_iter().map(|port| range("TCP", port, port)).collect()),
    };
    let spec = NetworkPolicySpec {
        pod_selector: Some(matching(pods_with(owner, NODE_LABEL))),
        policy_types: Some(vec!["Ingress".into()]),
        ingress: Some(guarded.into_iter().map(rule).chain([open]).collect()),
        egress: None,
    };
    Child::new(Kind::NetworkPolicy, &NetworkPolicy { metadata: owner.child(name), spec: Some(spec) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_guarded_ports_are_closed_to_others() {
        let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "uid");
        let policy = policy(&owner, "k", vec![(vec![9091, 9090, LAST_PORT], vec![pods_peer(owner.selector())])]);
        let open = json!({"ports": [
            {"protocol": "TCP", "port": 1, "endPort": 9089},
            {"protocol": "TCP", "port": 9092, "endPort": 65534},
            {"protocol": "UDP", "port": 1, "endPort": 65535},
        ]});
        assert_eq!(policy.body["spec"]["ingress"][1], open);
        assert_eq!(guards(&policy.body), [(vec![9091, 9090, LAST_PORT], vec![pods_peer(owner.selector())])]);
    }
}
