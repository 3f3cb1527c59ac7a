//! The checks of each exposed Service's name, addresses and labels, and that no two share an address.

use std::collections::BTreeSet;
use std::net::IpAddr;

use crate::checks::listeners::fields::Fault;
use crate::exposed_service::{ID, port_text};
use crate::{Expose, ExposeKind, ExposedService, Listener, is_host, keys};

const LONGEST_SERVICE_NAME: usize = 63;

/// What the Services that have been checked have taken.
#[derive(Default)]
pub struct Taken<'a> {
    claims: BTreeSet<String>,
    /// The `expose` of the first listener behind each proxy.
    proxies: Vec<&'a Expose>,
}

impl<'a> Taken<'a> {
    fn clashes(&mut self, claim: String) -> bool {
        !self.claims.insert(claim)
    }

    /// A number that is the same for the listeners behind one proxy.
    fn proxy(&mut self, expose: &'a Expose) -> usize {
        let is_same = |other: &&Expose| {
            other.kind == expose.kind
                && other.parent_refs == expose.parent_refs
                && other.ingress_class == expose.ingress_class
        };
        self.proxies.iter().position(is_same).unwrap_or_else(|| {
            self.proxies.push(expose);
            self.proxies.len() - 1
        })
    }
}

pub fn faults<'a>(
    cluster: &str,
    listener: &Listener,
    expose: &'a Expose,
    brokers: &[i32],
    taken: &mut Taken<'a>,
) -> Vec<Fault> {
    let (mut faults, proxy) = (Vec::new(), taken.proxy(expose));
    for id in expose.overrides().iter().map(|own| own.id) {
        if taken.clashes(format!("override {} {id}", listener.name)) {
            faults.push((format!("expose.brokers.overrides[{id}]"), "is listed twice: merge the two".to_owned()));
        }
    }
    // The later of two Services that clash is blamed, so the exceptions come last.
    let usual = brokers.iter().filter(|id| expose.override_of(**id).is_none());
    let overridden = brokers.iter().filter(|id| expose.override_of(**id).is_some());
    for broker in usual.chain(overridden).copied().map(Some).chain([None]) {
        let service = ExposedService::new(expose, broker);
        let mut check = ServiceCheck { listener, expose, broker, service: &service, faults: &mut faults };
        check.name(cluster);
        check.values();
        match expose.kind.is_routed() {
            true => check.server_names(proxy, taken),
            false => check.address(taken),
        }
    }
    faults
}

/// The cure for a template that gives every broker the same address. `None` if it does not.
pub fn shared_by_brokers(expose: &Expose) -> Option<&'static str> {
    let template = expose.brokers.as_ref()?;
    let has_own_port = match &template.advertised_port {
        _ if expose.kind.is_routed() => false,
        Some(port) => port_text(port).contains(ID),
        None => expose.kind == ExposeKind::NodePort,
    };
    (!template.host.as_ref()?.contains(ID) && !has_own_port).then_some(put_id(expose))
}

fn put_id(expose: &Expose) -> &'static str {
    match expose.kind.is_routed() {
        true => "put {id} in it, as in kafka-{id}.example.com",
        false => "put {id} in it, as in kafka-{id}.example.com, or in advertisedPort",
    }
}

struct ServiceCheck<'a> {
    listener: &'a Listener,
    expose: &'a Expose,
    /// `None` for the bootstrap Service.
    broker: Option<i32>,
    service: &'a ExposedService,
    faults: &'a mut Vec<Fault>,
}

impl ServiceCheck<'_> {
    /// Blames the part of the spec that the Service has `field` from.
    fn refuse(&mut self, field: &str, message: String) {
        let own = self.broker.and_then(|id| self.expose.override_of(id)).filter(|own| match field {
            "host" => own.host.is_some(),
            "advertisedPort" => own.advertised_port.is_some(),
            "nodePort" => own.node_port.is_some(),
            "labels" => own.labels.keys().any(|key| key.starts_with(keys::PREFIX)),
            _ => true,
        });
        let field = match (self.broker, own, field) {
            (_, Some(own), _) => format!("expose.brokers.overrides[{}].{field}", own.id),
            (Some(_), None, "nodePort") => "expose.brokers.firstNodePort".to_owned(),
            (Some(_), None, _) | (None, None, "advertisedPort") => format!("expose.brokers.{field}"),
            (None, None, _) => format!("expose.bootstrap.{field}"),
        };
        self.faults.push((field, message));
    }

    fn name(&mut self, cluster: &str) {
        let name = format!("{cluster}-{}", ExposedService::suffix(&self.listener.name, self.broker));
        if name.len() > LONGEST_SERVICE_NAME {
            let message = format!("makes the Service {name}, which is over 63 characters: shorten it");
            self.faults.push(("name".to_owned(), message));
        }
    }

    fn values(&mut self) {
        let service = self.service;
        if let Some(host) = service.host.as_ref().filter(|host| !is_host(host)) {
            let cure = host_cure(host, self.broker);
            self.refuse("host", format!("{host:?} is not a host name or an IP address: {cure}"));
        }
        let is_certifiable = |name: &str| is_host(name.strip_prefix("*.").unwrap_or(name));
        if let Some(name) = service.alternative_names.iter().find(|name| !is_certifiable(name)) {
            let message = format!("{name:?} is not a host name or an IP address: give no scheme and no port");
            self.refuse("alternativeNames", message);
        }
        if let Some(port) = service.advertised_port.as_ref().filter(|port| !matches!(port.parse::<u16>(), Ok(1..))) {
            self.refuse("advertisedPort", format!("{port:?} is not a port: give 1 to 65535"));
        }
        let ips = [("loadBalancerIP", service.load_balancer_ip.as_slice()), ("externalIPs", &service.external_ips[..])];
        for (field, addresses) in ips {
            if let Some(address) = addresses.iter().find(|address| address.parse::<IpAddr>().is_err()) {
                self.refuse(field, format!("{address:?} is not an IP address: give one such as 192.0.2.1"));
            }
        }
        if let Some(key) = service.labels.keys().find(|key| key.starts_with(keys::PREFIX)) {
            self.refuse("labels", format!("{key} is Quorate's own: remove it"));
        }
    }

    /// Without a proxy, the port tells brokers apart too.
    fn address(&mut self, taken: &mut Taken<'_>) {
        let ExposedService { host, advertised_port, node_port, .. } = self.service;
        if let Some(port) = node_port.filter(|port| taken.clashes(format!("node port {port}"))) {
            self.refuse("nodePort", format!("gives two Services the node port {port}: choose another"));
        }
        let Some((id, host)) = self.broker.zip(host.as_ref()) else { return };
        let port = match (advertised_port, self.expose.kind) {
            (Some(port), _) => port.clone(),
            // Each NodePort Service gets a port of its own, which may not be known yet.
            (None, ExposeKind::NodePort) => format!("of {id}"),
            (None, _) => self.listener.port.to_string(),
        };
        if taken.clashes(format!("address {} {host} {port}", self.listener.name)) {
            let cure = shared_by_brokers(self.expose).unwrap_or("give each its own host or advertisedPort");
            self.refuse("host", format!("gives two brokers the same address: {cure}"));
        }
    }

    /// A proxy has only the name to go by, whichever listener or broker it is for.
    fn server_names(&mut self, proxy: usize, taken: &mut Taken<'_>) {
        let (service, expose, kind) = (self.service, self.expose, self.expose.kind);
        match (&service.host, self.broker) {
            (Some(host), _) if host.parse::<IpAddr>().is_ok() => {
                self.refuse("host", format!("a client sends no server name for {host}: give a host name"));
            }
            (None, Some(id)) if kind != ExposeKind::Route => {
                let cure =
                    "set it, as in kafka-{id}.example.com. A broker that is leaving needs its host until it has left";
                self.refuse("host", format!("the type {kind} needs a host for broker {id}: {cure}"));
            }
            (None, None) if kind != ExposeKind::Route => {
                self.refuse("host", format!("the type {kind} needs it: give the name that clients bootstrap from"));
            }
            _ => {}
        }
        for name in service.server_names() {
            if taken.clashes(format!("server name {proxy} {name}")) {
                let field = if service.host.as_deref() == Some(name) { "host" } else { "alternativeNames" };
                let cure = self.broker.and(shared_by_brokers(expose)).unwrap_or("choose another");
                self.refuse(field, format!("two routes would have the host {name}: {cure}"));
            }
        }
    }
}

/// `host` has had `{id}` filled in, so what is left of a placeholder is another one, such as `{nodeId}` or `${id}`.
fn host_cure(host: &str, broker: Option<i32>) -> &'static str {
    match (host.contains(['{', '$', '<', '%', '*']), broker) {
        (true, Some(_)) => "the only placeholder is {id}, in lower case, as in kafka-{id}.example.com",
        (true, None) => "this one name leads to every broker, so give it no placeholder",
        (false, _) => "give no scheme and no port",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The fields of the last listener that are refused, each once, for the brokers 0 to 2.
    fn refused(exposes: &[&Value]) -> Vec<String> {
        let listener =
            |expose: &&Value| serde_json::from_value(json!({"name": "out", "port": 9094, "expose": expose})).unwrap();
        let listeners: Vec<Listener> = exposes.iter().map(listener).collect();
        let (mut taken, mut found) = (Taken::default(), Vec::new());
        for listener in &listeners {
            found = faults("k", listener, listener.expose.as_ref().unwrap(), &[0, 1, 2], &mut taken);
        }
        let mut fields = Vec::from_iter(found.into_iter().map(|(field, _)| field.replace("expose.", "")));
        fields.dedup();
        fields
    }

    #[test]
    fn a_wrong_value_is_blamed_on_the_field_that_it_comes_from() {
        let (named, each) = (json!({"host": "k.example.com"}), json!({"host": "k{id}.example.com"}));
        let with = |own: Value| json!({"host": "k{id}.example.com", "overrides": own});
        let also = |names: Value| json!({"host": "k.example.com", "alternativeNames": names});
        let by_port = json!({"host": "b.example.com", "advertisedPort": "900{id}"});
        let cases = [
            ("TLSRoute", named.clone(), each.clone(), None),
            ("Route", json!({}), json!({}), None),
            ("Ingress", also(json!(["*.example.org", "192.0.2.1", "K.example.com"])), each.clone(), None),
            ("Ingress", json!({}), each.clone(), Some("bootstrap.host")),
            ("Ingress", json!({"host": "192.0.2.1"}), each.clone(), Some("bootstrap.host")),
            ("Ingress", json!({"host": "k1.example.com"}), each.clone(), Some("bootstrap.host")),
            ("Ingress", also(json!(["k1.example.com"])), each.clone(), Some("bootstrap.alternativeNames")),
            ("ClusterIP", also(json!(["k.example.org:443"])), each, Some("bootstrap.alternativeNames")),
            (
                "Ingress",
                named.clone(),
                json!({"overrides": [{"id": 0, "host": "a.example.com"}]}),
                Some("brokers.host"),
            ),
            ("Ingress", named.clone(), by_port, Some("brokers.host")),
            ("Ingress", named, with(json!([{"id": 0, "host": "k2.example.com"}])), Some("brokers.overrides[0].host")),
            (
                "ClusterIP",
                json!({}),
                with(json!([{"id": 0, "host": "k2.example.com"}])),
                Some("brokers.overrides[0].host"),
            ),
            ("ClusterIP", json!({}), with(json!([{"id": 0, "host": "k2.example.com", "advertisedPort": 1}])), None),
            ("ClusterIP", json!({}), with(json!([{"id": 1}, {"id": 1}])), Some("brokers.overrides[1]")),
            ("ClusterIP", json!({}), json!({"labels": {"quorate.dev/cluster": "other"}}), Some("brokers.labels")),
            ("NodePort", json!({"nodePort": 31002}), json!({"firstNodePort": 31000}), Some("bootstrap.nodePort")),
            ("LoadBalancer", json!({"loadBalancerIP": "192.0.2.0/24"}), json!({}), Some("bootstrap.loadBalancerIP")),
        ];
        for (kind, bootstrap, brokers, field) in cases {
            let expose = json!({"type": kind, "bootstrap": bootstrap, "brokers": brokers});
            assert_eq!(refused(&[&expose]), Vec::from_iter(field), "{expose}");
        }
    }

    #[test]
    fn two_listeners_share_a_host_only_behind_different_proxies() {
        let expose = |class: &str| {
            let (bootstrap, brokers) = (json!({"host": "k.example.com"}), json!({"host": "k{id}.example.com"}));
            json!({"type": "Ingress", "ingressClass": class, "bootstrap": bootstrap, "brokers": brokers})
        };
        let (public, private) = (expose("public"), expose("private"));
        assert_eq!(refused(&[&public, &private]), [""; 0]);
        assert_eq!(refused(&[&public, &private, &public]), ["brokers.host", "bootstrap.host"]);
    }
}
