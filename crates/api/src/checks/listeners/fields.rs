//! Which fields of `expose` each type takes, and which it needs.

use crate::ExposeKind::{ClusterIP, Ingress, LoadBalancer, NodePort, TLSRoute};
use crate::{BootstrapService, Expose, ExposeKind, Listener};

const BALANCED: &[ExposeKind] = &[LoadBalancer];
const ON_NODES: &[ExposeKind] = &[NodePort, LoadBalancer];

/// A field below the listener, and what is wrong with it.
pub type Fault = (String, String);

/// A field's name, whether it is set, and the types that take it.
type Row = (&'static str, bool, &'static [ExposeKind]);

pub fn faults(listener: &Listener, expose: &Expose) -> Vec<Fault> {
    let mut faults = misplaced(listener, expose);
    let mut refuse = |field: &str, message: &str| faults.push((field.to_owned(), message.to_owned()));
    let bootstrap = expose.bootstrap.clone().unwrap_or_default();
    if expose.kind.is_routed() && listener.tls.is_none() {
        refuse("tls", "a proxy tells the brokers apart by the TLS server name: add tls: {}");
    } else if let Some(message) = insecurity(listener, expose) {
        refuse("expose", &message);
    }
    if expose.kind == TLSRoute && expose.parent_refs.is_empty() {
        refuse("expose.parentRefs", "a TLSRoute needs a Gateway: name it, as in [{name: edge, namespace: gateways}]");
    }
    if listener.tls.is_none() && !bootstrap.alternative_names.is_empty() {
        refuse("expose.bootstrap.alternativeNames", "are for the certificate: add tls: {}, or remove them");
    }
    for (field, is_set, _) in of_bootstrap_address(&bootstrap) {
        if is_set && !expose.has_bootstrap_service() {
            refuse(&format!("expose.bootstrap.{field}"), "is for the Service that createService turns off: remove it");
        }
    }
    faults
}

fn of_bootstrap_address(bootstrap: &BootstrapService) -> [Row; 3] {
    [
        ("nodePort", bootstrap.node_port.is_some(), ON_NODES),
        ("loadBalancerIP", bootstrap.load_balancer_ip.is_some(), BALANCED),
        ("externalIPs", !bootstrap.external_ips.is_empty(), ON_NODES),
    ]
}

fn misplaced(listener: &Listener, expose: &Expose) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut check = |at: &str, rows: &[Row]| {
        for (field, _, kinds) in rows.iter().filter(|(_, is_set, kinds)| *is_set && !kinds.contains(&expose.kind)) {
            let kinds = Vec::from_iter(kinds.iter().map(ToString::to_string)).join(" or ");
            let message = format!("is for the type {kinds}, and not for {}: remove it", expose.kind);
            faults.push((format!("{at}{field}"), message));
        }
    };
    let has_first_node_port = expose.brokers.as_ref().is_some_and(|brokers| brokers.first_node_port.is_some());
    check("", &[("useClusterDomain", listener.use_cluster_domain, &[ClusterIP])]);
    check(
        "expose.",
        &[
            ("parentRefs", !expose.parent_refs.is_empty(), &[TLSRoute]),
            ("ingressClass", expose.ingress_class.is_some(), &[Ingress]),
            ("allocateLoadBalancerNodePorts", expose.allocate_load_balancer_node_ports.is_some(), BALANCED),
            ("finalizers", !expose.finalizers.is_empty(), BALANCED),
            ("externalTrafficPolicy", expose.external_traffic_policy.is_some(), ON_NODES),
            ("nodeAddressType", expose.node_address_type.is_some(), &[NodePort]),
            ("bootstrap.createService", !expose.has_bootstrap_service(), BALANCED),
            ("brokers.firstNodePort", has_first_node_port, ON_NODES),
        ],
    );
    if let Some(bootstrap) = &expose.bootstrap {
        check("expose.bootstrap.", &of_bootstrap_address(bootstrap));
    }
    for own in expose.overrides() {
        check(
            &format!("expose.brokers.overrides[{}].", own.id),
            &[
                ("nodePort", own.node_port.is_some(), ON_NODES),
                ("loadBalancerIP", own.load_balancer_ip.is_some(), BALANCED),
                ("externalIPs", !own.external_ips.is_empty(), ON_NODES),
            ],
        );
    }
    faults
}

fn insecurity(listener: &Listener, expose: &Expose) -> Option<String> {
    let lacking = match (&listener.tls, &listener.authentication) {
        _ if !listener.leaves_kubernetes() || expose.allow_insecure => return None,
        (Some(_), Some(_)) => return None,
        (Some(_), None) => "authentication",
        (None, Some(_)) => "tls",
        (None, None) => "tls and authentication",
    };
    let (article, kind) = (if expose.kind == Ingress { "an" } else { "a" }, expose.kind);
    Some(format!(
        "{article} {kind} would expose a listener without {lacking}: add that, or set expose.allowInsecure: true"
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The fields that are refused, of a secure listener with these changes.
    fn refused(kind: &str, changes: &Value) -> Vec<String> {
        let mut listener = json!({"name": "out", "port": 9094, "tls": {}, "authentication": {"type": "Scram"}});
        listener.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        listener["expose"]["type"] = json!(kind);
        let listener: Listener = serde_json::from_value(listener).unwrap();
        faults(&listener, listener.expose.as_ref().unwrap()).into_iter().map(|(field, _)| field).collect()
    }

    #[test]
    fn a_field_is_taken_by_its_type_and_refused_by_name_by_another() {
        let cases = [
            ("parentRefs", json!([{"name": "edge"}]), "TLSRoute", "Ingress"),
            ("ingressClass", json!("nginx"), "Ingress", "Route"),
            ("allocateLoadBalancerNodePorts", json!(false), "LoadBalancer", "NodePort"),
            ("finalizers", json!(["example.com/keep"]), "LoadBalancer", "ClusterIP"),
            ("externalTrafficPolicy", json!("Local"), "NodePort", "Route"),
            ("nodeAddressType", json!("InternalDNS"), "NodePort", "LoadBalancer"),
            ("bootstrap.createService", json!(false), "LoadBalancer", "NodePort"),
            ("bootstrap.nodePort", json!(31000), "NodePort", "Route"),
            ("bootstrap.loadBalancerIP", json!("192.0.2.1"), "LoadBalancer", "NodePort"),
            ("bootstrap.externalIPs", json!(["192.0.2.1"]), "NodePort", "ClusterIP"),
            ("brokers.firstNodePort", json!(31000), "LoadBalancer", "Ingress"),
        ];
        for (field, value, right, wrong) in cases {
            let changes = json!({"expose": field.rsplit('.').fold(value, |inner, key| json!({key: inner}))});
            assert_eq!(refused(right, &changes), [""; 0], "{field}");
            assert_eq!(refused(wrong, &changes), [format!("expose.{field}")]);
        }
    }

    #[test]
    fn what_a_type_or_a_field_needs_is_named() {
        let own = json!({"overrides": [{"id": 7, "loadBalancerIP": "192.0.2.1"}]});
        let unused = json!({"createService": false, "nodePort": 31000});
        let names = json!({"alternativeNames": ["k.example.org"]});
        let cases = [
            ("TLSRoute", json!({}), "expose.parentRefs"),
            ("Route", json!({"tls": null, "expose": {"allowInsecure": true}}), "tls"),
            ("Ingress", json!({"authentication": null}), "expose"),
            ("NodePort", json!({"useClusterDomain": true}), "useClusterDomain"),
            ("NodePort", json!({"expose": {"brokers": own}}), "expose.brokers.overrides[7].loadBalancerIP"),
            ("LoadBalancer", json!({"expose": {"bootstrap": unused}}), "expose.bootstrap.nodePort"),
            ("ClusterIP", json!({"tls": null, "expose": {"bootstrap": names}}), "expose.bootstrap.alternativeNames"),
        ];
        for (kind, changes, field) in cases {
            assert_eq!(refused(kind, &changes), [field], "{changes}");
        }
    }
}
