//! One Service of an exposed listener, as the spec describes it.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use rustls_pki_types::DnsName;

use crate::{BootstrapService, BrokerOverride, BrokerServices, Expose};

pub(crate) const ID: &str = "{id}";

/// The settings of a broker's Service, with its override and `{id}` filled in, or those of the bootstrap Service.
#[derive(Debug, Default, PartialEq)]
pub struct ExposedService {
    pub host: Option<String>,
    pub alternative_names: Vec<String>,
    pub advertised_port: Option<String>,
    pub node_port: Option<i32>,
    pub load_balancer_ip: Option<String>,
    pub external_ips: Vec<String>,
    pub publishes_unready: bool,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl Expose {
    pub fn overrides(&self) -> &[BrokerOverride] {
        self.brokers.as_ref().map_or(&[], |brokers| brokers.overrides.as_slice())
    }

    pub fn override_of(&self, id: i32) -> Option<&BrokerOverride> {
        self.overrides().iter().find(|own| own.id == id)
    }

    pub fn has_bootstrap_service(&self) -> bool {
        self.bootstrap.as_ref().and_then(|bootstrap| bootstrap.create_service).unwrap_or(true)
    }
}

impl ExposedService {
    /// `broker` is `None` for the bootstrap Service.
    pub fn new(expose: &Expose, broker: Option<i32>) -> Self {
        let (no_template, no_override) = (BrokerServices::default(), BrokerOverride::default());
        let template = expose.brokers.as_ref().unwrap_or(&no_template);
        if let Some(id) = broker {
            return Self::of_broker(template, expose.override_of(id).unwrap_or(&no_override), id);
        }
        // Behind a proxy, clients bootstrap on the port that all the brokers advertise.
        let shared_port = template.advertised_port.as_ref().map(port_text).filter(|port| !port.contains(ID));
        Self {
            advertised_port: shared_port.filter(|_| expose.kind.is_routed()),
            ..expose.bootstrap.as_ref().map(Self::bootstrap).unwrap_or_default()
        }
    }

    /// What follows the cluster's name in the Service's name.
    pub fn suffix(listener: &str, broker: Option<i32>) -> String {
        broker.map_or_else(|| format!("{listener}-bootstrap"), |id| format!("{listener}-{id}"))
    }

    /// The names that a proxy can tell from a TLS handshake, each once. A client sends no IP address there.
    pub fn server_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for name in self.host.iter().chain(&self.alternative_names).map(String::as_str) {
            if is_host(name) && name.parse::<IpAddr>().is_err() && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    fn bootstrap(service: &BootstrapService) -> Self {
        Self {
            host: service.host.as_deref().map(plain_host),
            alternative_names: plain_hosts(&service.alternative_names),
            advertised_port: None,
            node_port: service.node_port,
            load_balancer_ip: service.load_balancer_ip.as_deref().map(plain_host),
            external_ips: plain_hosts(&service.external_ips),
            publishes_unready: service.publish_not_ready_addresses,
            labels: service.labels.clone(),
            annotations: service.annotations.clone(),
        }
    }

    fn of_broker(template: &BrokerServices, own: &BrokerOverride, id: i32) -> Self {
        let fill = |text: &str| text.replace(ID, &id.to_string());
        let merged = |shared: &BTreeMap<String, String>, own: &BTreeMap<String, String>| {
            shared.iter().chain(own).map(|(key, value)| (fill(key), fill(value))).collect::<BTreeMap<_, _>>()
        };
        let port = own.advertised_port.as_ref().or(template.advertised_port.as_ref());
        Self {
            host: own.host.as_ref().or(template.host.as_ref()).map(|host| plain_host(&fill(host))),
            alternative_names: Vec::new(),
            advertised_port: port.map(|port| fill(&port_text(port))),
            node_port: own.node_port.or(template.first_node_port.map(|first| first.saturating_add(id))),
            load_balancer_ip: own.load_balancer_ip.as_deref().map(plain_host),
            external_ips: plain_hosts(&own.external_ips),
            // Kafka's metadata tells clients whether a broker is up, and does so sooner than a readiness probe.
            publishes_unready: true,
            labels: merged(&template.labels, &own.labels),
            annotations: merged(&template.annotations, &own.annotations),
        }
    }
}

pub(crate) fn port_text(port: &IntOrString) -> String {
    match port {
        IntOrString::Int(port) => port.to_string(),
        IntOrString::String(port) => port.trim().to_owned(),
    }
}

fn plain_hosts(hosts: &[String]) -> Vec<String> {
    hosts.iter().map(|host| plain_host(host)).collect()
}

/// The host as a certificate and Kafka will spell it: in lower case, and with no trailing dot.
pub fn plain_host(host: &str) -> String {
    let host = host.trim().trim_end_matches('.');
    host.parse::<IpAddr>().map_or_else(|_| host.to_ascii_lowercase(), |address| address.to_string())
}

pub fn is_host(host: &str) -> bool {
    host.parse::<IpAddr>().is_ok() || DnsName::try_from(host).is_ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn service(expose: Value, broker: Option<i32>) -> ExposedService {
        ExposedService::new(&serde_json::from_value(expose).unwrap(), broker)
    }

    #[test]
    fn an_override_replaces_only_what_it_names_and_only_for_its_broker() {
        let own = json!({"id": 7, "host": " Legacy.example.com. ", "nodePort": 31000, "labels": {"tier": "old"}});
        let brokers = json!({
            "host": "b{id}.example.com", "advertisedPort": "190{id}", "firstNodePort": 32000,
            "labels": {"tier": "new", "broker": "{id}"}, "overrides": [own],
        });
        let cases = [(7, "legacy.example.com", 31000, "old"), (8, "b8.example.com", 32008, "new")];
        for (id, host, node_port, tier) in cases {
            let expected = ExposedService {
                host: Some(host.into()),
                advertised_port: Some(format!("190{id}")),
                node_port: Some(node_port),
                publishes_unready: true,
                labels: [("tier".into(), tier.into()), ("broker".into(), id.to_string())].into(),
                ..Default::default()
            };
            assert_eq!(service(json!({"type": "NodePort", "brokers": brokers}), Some(id)), expected);
        }
    }

    #[test]
    fn bootstrap_shares_the_brokers_port_only_behind_a_proxy() {
        let cases = [
            ("TLSRoute", json!(8443), Some("8443")),
            ("Route", json!(" 8443"), Some("8443")),
            ("TLSRoute", json!("844{id}"), None),
            ("LoadBalancer", json!(8443), None),
        ];
        for (kind, port, expected) in cases {
            let bootstrap = service(json!({"type": kind, "brokers": {"advertisedPort": port}}), None);
            assert_eq!(bootstrap.advertised_port.as_deref(), expected, "{kind} {port}");
        }
    }

    #[test]
    fn addresses_wildcards_and_repeats_are_no_server_names() {
        let names = ["K.example.com", "k.example.org", "*.example.org", "192.0.2.1"];
        let expose = json!({"type": "Ingress", "bootstrap": {"host": "k.example.com", "alternativeNames": names}});
        assert_eq!(service(expose, None).server_names(), ["k.example.com", "k.example.org"]);
    }
}
