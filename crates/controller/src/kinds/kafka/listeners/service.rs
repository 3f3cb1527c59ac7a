//! One Service of an exposed listener, and the address that it was given.

use k8s_openapi::api::core::v1::{Service, ServiceSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_api::{Expose, ExposeKind, ExposedService, Listener, Pool, is_host, plain_host};
use quorate_planner::NodeId;

use crate::kinds::kafka::desired::Rendered;
use crate::kinds::kafka::listeners::service_style;
use crate::objects::child::{Child, Labels};
use crate::objects::network::Reach;
use crate::objects::owner::Owner;
use crate::objects::pod_spec::unless_empty;
use crate::state::LISTENER_LABEL;

/// Where a proxy takes TLS, unless the spec says otherwise.
const PROXY_PORT: i32 = 443;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub host: String,
    pub port: i32,
}

impl Address {
    /// The reverse of how it is displayed.
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = text.rsplit_once(':')?;
        Some(Self { host: host.trim_matches(['[', ']']).to_owned(), port: port.parse().ok()? })
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// The Service of one broker, or the bootstrap Service.
pub struct ListenerService<'a> {
    pub listener: &'a Listener,
    pub expose: &'a Expose,
    pub name: String,
    /// The name of the route that leads to it, unless that is named after its host.
    pub route_name: String,
    pub settings: ExposedService,
}

impl<'a> ListenerService<'a> {
    /// `broker` is `None` for the bootstrap Service. A listener that is not exposed has no Service of its own.
    pub fn new(owner: &Owner, listener: &'a Listener, broker: Option<(&Pool, NodeId)>) -> Option<Self> {
        let (expose, layout) = (listener.expose.as_ref()?, owner.layout());
        let (name, route_name) = (layout.listener_service(listener, broker), layout.listener_route(listener, broker));
        Some(Self {
            listener,
            expose,
            name,
            route_name,
            settings: ExposedService::new(expose, broker.map(|(_, id)| id)),
        })
    }

    pub fn of_broker(rendered: &Rendered, listener: &'a Listener, id: NodeId) -> Option<Self> {
        let pool = rendered.intent.spec.pools.iter().find(|pool| pool.node_ids().contains(&id))?;
        Self::new(&rendered.owner, listener, Some((pool, id)))
    }

    /// The Services that the listener needs, each with the name of its broker's pod, or `None` for bootstrap.
    pub fn all_of(rendered: &Rendered, listener: &'a Listener) -> Vec<(Self, Option<String>)> {
        let (owner, mut all) = (&rendered.owner, Vec::new());
        let Some(bootstrap) = Self::new(owner, listener, None) else { return all };
        for pool in rendered.pools.iter().filter(|pool| pool.settings.roles.broker) {
            for id in pool.set.ids.clone() {
                all.extend(Self::of_broker(rendered, listener, id).map(|it| (it, Some(pool.set.pod_name(id)))));
            }
        }
        if bootstrap.expose.has_bootstrap_service() {
            all.push((bootstrap, None));
        }
        all
    }

    /// For the Service, or one of its routes.
    pub fn metadata(&self, owner: &Owner, name: &str) -> ObjectMeta {
        let mut metadata = service_style::metadata(owner, name);
        let labels = metadata.labels.get_or_insert_default();
        labels.extend(self.settings.labels.clone());
        labels.insert(LISTENER_LABEL.into(), self.listener.name.clone());
        metadata.annotations.get_or_insert_default().extend(self.settings.annotations.clone());
        metadata
    }

    /// `records` are annotations of Quorate's own.
    pub fn child(&self, owner: &Owner, selector: Labels, records: Labels) -> Child {
        let Self { listener, expose, settings, .. } = self;
        let kind = if expose.kind.is_routed() { ExposeKind::ClusterIP } else { expose.kind };
        let (ports, listeners) = ([(listener.name.clone(), listener.port)], std::slice::from_ref(*listener));
        let mut spec = ServiceSpec {
            type_: Some(kind.to_string()),
            publish_not_ready_addresses: settings.publishes_unready.then_some(true),
            load_balancer_class: expose.load_balancer_class.clone(),
            load_balancer_source_ranges: unless_empty(expose.source_ranges.clone()),
            load_balancer_ip: settings.load_balancer_ip.clone(),
            allocate_load_balancer_node_ports: expose.allocate_load_balancer_node_ports,
            external_ips: unless_empty(settings.external_ips.clone()),
            external_traffic_policy: expose.external_traffic_policy.map(|policy| policy.to_string()),
            ip_family_policy: expose.ip_family_policy.map(|policy| policy.to_string()),
            ip_families: unless_empty(expose.ip_families.iter().map(ToString::to_string).collect()),
            ..service_style::spec(owner, selector, &ports, listeners, Reach::AnyReadyPod)
        };
        spec.ports.iter_mut().flatten().for_each(|port| port.node_port = settings.node_port);
        let mut metadata = self.metadata(owner, &self.name);
        metadata.annotations.get_or_insert_default().extend(records);
        metadata.finalizers = unless_empty(expose.finalizers.clone());
        Child::new(&Service { metadata, spec: Some(spec), status: None })
    }

    /// The name or address that the Service's load balancer was given.
    pub fn load_balancer_host(service: Option<&Service>) -> Option<String> {
        let ingress = service?.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?.first()?;
        Some(plain_host(ingress.hostname.as_ref().or(ingress.ip.as_ref())?)).filter(|host| is_host(host))
    }

    /// `advertisedPort` if it is set, or else the port that reaches the Service.
    pub fn port(&self, service: Option<&Service>) -> Option<i32> {
        match (&self.settings.advertised_port, self.expose.kind) {
            (Some(port), _) => port.parse().ok(),
            (None, ExposeKind::NodePort) => {
                self.settings.node_port.or_else(|| service?.spec.as_ref()?.ports.as_ref()?.first()?.node_port)
            }
            (None, kind) if kind.is_routed() => Some(PROXY_PORT),
            (None, _) => Some(self.listener.port),
        }
    }
}

#[cfg(test)]
impl<'a> ListenerService<'a> {
    /// With the broker in a pool named `p`.
    pub fn for_test(owner: &Owner, listener: &'a Listener, broker: Option<NodeId>) -> Self {
        let pool = serde_json::json!({"name": "p", "roles": ["broker"], "replicas": 1, "storage": {"size": "1Gi"}});
        let pool: Pool = serde_json::from_value(pool).unwrap();
        Self::new(owner, listener, broker.map(|id| (&pool, id))).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::ports::kubernetes::Kind;

    fn body(expose: &Value, broker: Option<NodeId>) -> Value {
        let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "uid");
        let listener = serde_json::from_value(json!({"name": "out", "port": 9094, "expose": expose})).unwrap();
        ListenerService::for_test(&owner, &listener, broker).child(&owner, Labels::new(), Labels::new()).body
    }

    #[test]
    fn each_field_reaches_the_service_that_it_is_for() {
        let own = json!({"id": 7, "loadBalancerIP": "192.0.2.7", "externalIPs": ["192.0.2.8"]});
        let expose = json!({
            "type": "LoadBalancer", "externalTrafficPolicy": "Local", "allocateLoadBalancerNodePorts": false,
            "ipFamilyPolicy": "PreferDualStack", "ipFamilies": ["IPv6", "IPv4"], "finalizers": ["example.com/keep"],
            "bootstrap": {"loadBalancerIP": "192.0.2.1", "publishNotReadyAddresses": true},
            "brokers": {"labels": {"broker": "{id}"}, "overrides": [own]},
        });
        let cases = [
            (None, "/spec/externalTrafficPolicy", json!("Local")),
            (None, "/spec/loadBalancerIP", json!("192.0.2.1")),
            (None, "/spec/publishNotReadyAddresses", json!(true)),
            (None, "/metadata/labels/broker", Value::Null),
            (Some(7), "/spec/loadBalancerIP", json!("192.0.2.7")),
            (Some(7), "/spec/externalIPs", json!(["192.0.2.8"])),
            (Some(8), "/spec/loadBalancerIP", Value::Null),
            (Some(8), "/spec/allocateLoadBalancerNodePorts", json!(false)),
            (Some(8), "/spec/ipFamilyPolicy", json!("PreferDualStack")),
            (Some(8), "/spec/ipFamilies", json!(["IPv6", "IPv4"])),
            (Some(8), "/metadata/finalizers", json!(["example.com/keep"])),
            (Some(8), "/metadata/labels/broker", json!("8")),
        ];
        for (broker, pointer, expected) in cases {
            assert_eq!(
                body(&expose, broker).pointer(pointer).unwrap_or(&Value::Null),
                &expected,
                "{broker:?} {pointer}"
            );
        }
    }

    #[test]
    fn a_service_has_no_field_that_was_not_asked_for() {
        let spec = body(&json!({"type": "Route"}), None)["spec"].take();
        assert_eq!(Vec::from_iter(spec.as_object().unwrap().keys()), ["ports", "selector", "type"]);
        assert_eq!(spec["type"], "ClusterIP");
    }
}
