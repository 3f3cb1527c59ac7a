//! Listeners. One that cannot be fully converted is left out, since the missing part may be what restricted access to
//! it.

mod brokers;
mod expose;
mod formula;

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use quorate_api::ExposeKind;
use serde_json::{Value, json};

use super::fields::Severity::{Error, Gap, IfNew, Note};
use super::fields::{Fields, compact, with};
use super::metadata::AddressTemplates;
use super::pools::Broker;

const MOST_LISTENERS: usize = 20;

const TYPES: [(&str, Option<ExposeKind>); 7] = [
    ("internal", None),
    ("cluster-ip", Some(ExposeKind::ClusterIP)),
    ("nodeport", Some(ExposeKind::NodePort)),
    ("loadbalancer", Some(ExposeKind::LoadBalancer)),
    ("route", Some(ExposeKind::Route)),
    ("tlsroute", Some(ExposeKind::TLSRoute)),
    ("ingress", Some(ExposeKind::Ingress)),
];

/// The fields with which even an internal listener has addresses of its own.
const ADDRESS_FIELDS: [&str; 4] = ["advertisedHostTemplate", "advertisedPortTemplate", "bootstrap", "brokers"];

/// What a listener depends on in the rest of the source.
pub struct Surroundings<'a> {
    pub brokers: &'a [Broker],
    pub bootstrap: AddressTemplates,
    /// The cluster's old namespace, if it is known and the new one is another.
    pub namespace_left: Option<&'a str>,
    /// Whether the source names the cluster's namespace.
    pub has_namespace: bool,
}

pub fn convert(kafka: &mut Fields, around: &Surroundings) -> Vec<Value> {
    let written = kafka.require("listeners").at_most("listeners", MOST_LISTENERS).children("listeners");
    let mut listeners = Vec::new();
    for (index, fields) in written.into_iter().enumerate() {
        match kafka.report.unless(Gap, || listener(fields, around)) {
            Some(listener) => listeners.push(listener),
            None => {
                kafka.say(Gap, &format!("listeners[{index}]"), "is left out, so that it is not more open than it was")
            }
        }
    }
    if listeners.is_empty() {
        kafka.say(Gap, "listeners", "none is carried over, so there is a stand-in with TLS and SCRAM: replace it");
        listeners.push(json!({"name": "stand-in", "port": 9093, "tls": {}, "authentication": {"type": "Scram"}}));
    }
    listeners
}

fn listener(mut listener: Fields, around: &Surroundings) -> Value {
    let mut kind = listener.require("type").choice("type", &TYPES).flatten();
    let has_tls = listener.require("tls").flag("tls") == Some(true);
    let mut configuration = listener.child("configuration");
    if kind.is_none() && ADDRESS_FIELDS.iter().any(|key| configuration.has(key)) {
        listener.say(Note, "type", "gets ClusterIP Services, as only an exposed listener has addresses of its own");
        kind = Some(ExposeKind::ClusterIP);
    }
    if kind.is_some_and(ExposeKind::is_routed) && !has_tls {
        listener.say(
            Gap,
            "tls",
            "Quorate's routes pass TLS through: turn it on, or use cluster-ip and your own routes",
        );
    }
    let is_inside = matches!(kind, None | Some(ExposeKind::ClusterIP));
    let mut converted = compact(json!({
        "name": listener.require("name").text("name").map(|name| name.to_lowercase()),
        "port": listener.require("port").number("port"),
        "authentication": authentication(listener.child("authentication"), has_tls),
        "networkPolicyPeers": peers(&mut listener, around),
        "expose": kind.map(|kind| expose::convert(kind, has_tls, &mut configuration, around)),
        "useClusterDomain": (is_inside && configuration.flag("useServiceDnsDomain") == Some(true)).then_some(true),
        "config": compact(json!({
            "max.connections": configuration.number("maxConnections"),
            "max.connection.creation.rate": configuration.number("maxConnectionCreationRate"),
        })),
    }));
    let is_anonymous = converted.get("authentication").is_none();
    if !is_inside && (!has_tls || is_anonymous) {
        converted["expose"]["allowInsecure"] = json!(true);
        let message = "exposes a listener that lacks TLS or authentication, so expose.allowInsecure is set";
        listener.say(Note, "type", message);
    } else if kind.is_none() && is_anonymous && converted.get("networkPolicyPeers").is_none() {
        let message = "is not set, so only the cluster's namespace and spec.allowedNamespaces can reach this listener";
        listener.say(IfNew, "authentication", message);
    }
    with(converted, "tls", has_tls, certificate(configuration.child("brokerCertChainAndKey")))
}

/// A `podSelector` alone means the cluster's namespace. The clients that it stands for stay in the old one.
fn peers(listener: &mut Fields, around: &Surroundings) -> Value {
    let mut peers = listener.kubernetes::<Vec<NetworkPolicyPeer>>("networkPolicyPeers");
    for peer in peers.as_array_mut().into_iter().flatten() {
        if peer.get("podSelector").is_none() || peer.get("namespaceSelector").is_some() {
            continue;
        }
        if let Some(left) = around.namespace_left {
            peer["namespaceSelector"] = json!({"matchLabels": {"kubernetes.io/metadata.name": left}});
        } else if !around.has_namespace {
            listener.say(Note, "networkPolicyPeers", "a podSelector alone means pods in the new cluster's namespace");
        }
    }
    peers
}

fn certificate(mut own: Fields) -> Value {
    for (key, usual) in [("certificate", "tls.crt"), ("key", "tls.key")] {
        if own.text(key).is_some_and(|written| written != usual) {
            own.say(Note, key, format_args!("Quorate reads it from {usual}: put it there in the Secret"));
        }
    }
    compact(json!({"secretName": own.needed("secretName", "Secret")}))
}

fn authentication(mut authentication: Fields, has_tls: bool) -> Value {
    if !authentication.is_present {
        return Value::Null;
    }
    let types = [("scram-sha-512", "Scram"), ("tls", "MutualTls"), ("oauth", "Custom"), ("custom", "Custom")];
    let kind = authentication.require("type").choice("type", &types);
    if kind == Some("Custom") {
        let message =
            "not carried over, as it needs Strimzi's plugins or yours: see Custom in docs/reference/listeners.md";
        authentication.say(Gap, "type", message);
    } else if kind == Some("MutualTls") && !has_tls {
        authentication.say(Error, "type", "needs tls: true on the listener");
    }
    json!({"type": kind})
}
