//! A listener's `expose`. A field is taken only for the types that have it, so that elsewhere it is reported.

use quorate_api::{ExposeKind, ParentRef};
use serde_json::{Value, json};

use super::{Surroundings, brokers};
use crate::import::fields::Severity::Note;
use crate::import::fields::{Fields, compact};
use crate::import::metadata;

const ADDRESS_TYPES: [&str; 5] = ["ExternalDNS", "ExternalIP", "InternalDNS", "InternalIP", "Hostname"];
const IP_FAMILY_POLICIES: [&str; 3] = ["SingleStack", "PreferDualStack", "RequireDualStack"];

pub fn convert(kind: ExposeKind, has_tls: bool, configuration: &mut Fields, around: &Surroundings) -> Value {
    let mut expose = match kind {
        ExposeKind::LoadBalancer => json!({
            "loadBalancerClass": configuration.text("class"),
            "sourceRanges": configuration.texts("loadBalancerSourceRanges"),
            "allocateLoadBalancerNodePorts": configuration.flag("allocateLoadBalancerNodePorts").filter(|it| !it),
            "finalizers": configuration.texts("finalizers"),
            "externalTrafficPolicy": traffic_policy(configuration),
        }),
        ExposeKind::NodePort => json!({
            "nodeAddressType": configuration.one_of("preferredNodePortAddressType", ADDRESS_TYPES),
            "externalTrafficPolicy": traffic_policy(configuration),
        }),
        ExposeKind::Ingress => json!({"ingressClass": configuration.text("class")}),
        ExposeKind::TLSRoute => json!({"parentRefs": gateways(configuration, around)}),
        ExposeKind::ClusterIP | ExposeKind::Route => json!({}),
    };
    expose["type"] = json!(kind);
    expose["ipFamilyPolicy"] = configuration.one_of("ipFamilyPolicy", IP_FAMILY_POLICIES).into();
    expose["ipFamilies"] = configuration.texts("ipFamilies").into();
    expose["bootstrap"] = bootstrap(kind, has_tls, configuration, around);
    expose["brokers"] = brokers::convert(kind, configuration, around.brokers);
    compact(expose)
}

/// `Cluster` is the default.
fn traffic_policy(configuration: &mut Fields) -> Option<&'static str> {
    configuration.one_of("externalTrafficPolicy", ["Cluster", "Local"]).filter(|policy| *policy == "Local")
}

fn gateways(configuration: &mut Fields, around: &Surroundings) -> Value {
    let mut gateways = configuration.kubernetes::<Vec<ParentRef>>("parentRefs");
    if let Some(left) = around.namespace_left {
        for gateway in gateways.as_array_mut().into_iter().flatten().filter(|it| it.get("namespace").is_none()) {
            gateway["namespace"] = left.into();
        }
        configuration.say(Note, "parentRefs", "each Gateway must allow routes from the new cluster's namespace");
    }
    gateways
}

fn bootstrap(kind: ExposeKind, has_tls: bool, configuration: &mut Fields, around: &Surroundings) -> Value {
    let mut old = configuration.child("bootstrap");
    let mut service = brokers::ips(kind, &mut old);
    service["nodePort"] = old.number("nodePort").into();
    service["publishNotReadyAddresses"] = configuration.flag("publishNotReadyAddresses").filter(|it| *it).into();
    let mut metadata = around.bootstrap.merged(kind);
    metadata.extend(metadata::read(&mut old));
    metadata::write(&metadata, &mut service);
    if kind == ExposeKind::LoadBalancer && configuration.flag("createBootstrapService") == Some(false) {
        service = json!({"createService": false});
    }
    service["host"] = old.text("host").into();
    // They are for the certificate, and so mean nothing without TLS.
    let names = old.texts("alternativeNames");
    service["alternativeNames"] = has_tls.then_some(names).into();
    compact(service)
}
