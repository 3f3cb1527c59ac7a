//! One Service of an exposed listener, as the spec describes it.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use rustls_pki_types::DnsName;

use crate::{BootstrapService, BrokerServices, Expose};

pub(crate) const ID: &str = "{id}";

/// The settings of a broker's Service with `{id}` filled in, or those of the bootstrap Service.
pub struct ExposedService {
    pub host: Option<String>,
    pub advertised_port: Option<String>,
    pub node_port: Option<i32>,
    pub annotations: BTreeMap<String, String>,
}

impl ExposedService {
    /// `broker` is `None` for the bootstrap Service.
    pub fn new(expose: &Expose, broker: Option<i32>) -> Self {
        match broker {
            None => Self::bootstrap(expose.bootstrap.clone().unwrap_or_default()),
            Some(id) => Self::of_broker(expose.brokers.clone().unwrap_or_default(), id),
        }
    }

    /// What follows the cluster's name in the Service's name.
    pub fn suffix(listener: &str, broker: Option<i32>) -> String {
        broker.map_or_else(|| format!("{listener}-bootstrap"), |id| format!("{listener}-{id}"))
    }

    fn bootstrap(BootstrapService { host, node_port, annotations }: BootstrapService) -> Self {
        Self { host: host.as_deref().map(plain_host), advertised_port: None, node_port, annotations }
    }

    fn of_broker(template: BrokerServices, id: i32) -> Self {
        let fill = |text: &str| text.replace(ID, &id.to_string());
        Self {
            host: template.host.map(|host| plain_host(&fill(&host))),
            advertised_port: template.advertised_port.map(|port| match port {
                IntOrString::Int(port) => port.to_string(),
                IntOrString::String(port) => fill(port.trim()),
            }),
            node_port: template.first_node_port.map(|first| first.saturating_add(id)),
            annotations: template.annotations.iter().map(|(key, value)| (fill(key), fill(value))).collect(),
        }
    }
}

/// The host as a certificate and Kafka will spell it: in lower case, and with no trailing dot.
pub fn plain_host(host: &str) -> String {
    let host = host.trim().trim_end_matches('.');
    host.parse::<IpAddr>().map_or_else(|_| host.to_ascii_lowercase(), |address| address.to_string())
}

pub fn is_host(host: &str) -> bool {
    host.parse::<IpAddr>().is_ok() || DnsName::try_from(host).is_ok()
}
