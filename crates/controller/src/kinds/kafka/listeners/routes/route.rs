//! One route, which leads one host to one Service.

use quorate_api::{ClusterLayout, ExposeKind, plain_host};
use serde_json::{Value, json};

use crate::digest::digest;
use crate::drift::without_nulls;
use crate::kinds::kafka::listeners::service::ListenerService;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::Kind;

/// The Ingress API cannot ask for TLS to be passed through, so controllers go by annotations.
const PASSTHROUGH: [(&str, &str); 3] = [
    ("ingress.kubernetes.io/ssl-passthrough", "true"),
    ("nginx.ingress.kubernetes.io/ssl-passthrough", "true"),
    ("nginx.ingress.kubernetes.io/backend-protocol", "HTTPS"),
];

pub struct Route {
    /// `None` leaves it to OpenShift's router.
    pub host: Option<String>,
    pub child: Child,
    /// The same under Strimzi's name for the Service's route.
    as_strimzis: Option<Child>,
}

impl Route {
    /// What to look up before [`Self::adopt`].
    pub fn names(&self) -> impl Iterator<Item = (Kind, String)> {
        [&self.child].into_iter().chain(&self.as_strimzis).map(|child| (child.kind, child.name.clone()))
    }

    /// Takes the name of Strimzi's route, if that is the one for this host.
    pub fn adopt(&mut self, found: &Existing) {
        let live = self.as_strimzis.as_ref().and_then(|child| found.json(child.kind, &child.name));
        self.adopt_if_same_host(live);
    }

    fn adopt_if_same_host(&mut self, live: Option<&Value>) {
        let live_host = live.map(|live| plain_host(host_and_service(self.child.kind, live).0));
        if let Some(child) = self.as_strimzis.take().filter(|_| live_host == self.host) {
            self.child = child;
        }
    }
}

pub fn kind_of(exposure: ExposeKind) -> Option<Kind> {
    match exposure {
        ExposeKind::ClusterIP | ExposeKind::NodePort | ExposeKind::LoadBalancer => None,
        ExposeKind::TLSRoute => Some(Kind::TLSRoute),
        ExposeKind::Ingress => Some(Kind::Ingress),
        ExposeKind::Route => Some(Kind::Route),
    }
}

/// The routes that a Service should have: the one for its own host, and then those for its alternative names.
pub fn wanted(owner: &Owner, service: &ListenerService<'_>) -> Vec<Route> {
    let Some(kind) = kind_of(service.expose.kind) else { return Vec::new() };
    let left_to_router = (kind == Kind::Route && service.settings.host.is_none()).then_some(None);
    let hosts = left_to_router.into_iter().chain(service.settings.server_names().into_iter().map(Some));
    let route = |host: Option<&str>| {
        let named = |name: &str| child(owner, service, kind, name, host);
        let may_be_strimzis = host.is_some() && owner.cluster_layout == ClusterLayout::Strimzi;
        let as_strimzis = may_be_strimzis.then(|| named(&service.route_name));
        Route { host: host.map(str::to_owned), child: named(&name(service, host)), as_strimzis }
    };
    hosts.map(route).collect()
}

/// A route is named after its host. So a new host gets a route of its own, and the old one serves until its broker has
/// restarted. OpenShift also needs a further right to change a Route's host.
fn name(service: &ListenerService<'_>, host: Option<&str>) -> String {
    match host {
        Some(host) => format!("{}-{}", service.name, digest(&host.into())),
        None => service.route_name.clone(),
    }
}

fn child(owner: &Owner, service: &ListenerService<'_>, kind: Kind, name: &str, host: Option<&str>) -> Child {
    let mut metadata = service.metadata(owner, name);
    if kind == Kind::Ingress {
        let annotations = metadata.annotations.get_or_insert_default();
        for (key, value) in PASSTHROUGH {
            annotations.entry(key.to_owned()).or_insert_with(|| value.to_owned());
        }
    }
    Child::untyped(kind, &metadata, without_nulls(&spec(owner.cluster_layout, service, kind, host)))
}

fn spec(layout: ClusterLayout, service: &ListenerService<'_>, kind: Kind, host: Option<&str>) -> Value {
    let ListenerService { listener, expose, name, .. } = service;
    // A router looks this up among the endpoints' ports, which are named as the Service's are.
    let target_port = match layout {
        ClusterLayout::Quorate => json!(listener.name),
        ClusterLayout::Strimzi => json!(listener.port),
    };
    match kind {
        Kind::TLSRoute => json!({
            "parentRefs": expose.parent_refs,
            "hostnames": [host],
            "rules": [{"backendRefs": [{"name": name, "port": listener.port}]}],
        }),
        Kind::Ingress => {
            let backend = json!({"service": {"name": name, "port": {"number": listener.port}}});
            json!({
                "ingressClassName": expose.ingress_class,
                "rules": [{"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}],
                "tls": [{"hosts": [host]}],
            })
        }
        _ => json!({
            "host": host,
            "to": {"kind": "Service", "name": name},
            "port": {"targetPort": target_port},
            "tls": {"termination": "passthrough"},
        }),
    }
}

/// The host of a route that exists, and the Service that it leads to. Either is empty if it was edited away.
pub fn host_and_service(kind: Kind, route: &Value) -> (&str, &str) {
    let text = |pointer: &str| route.pointer(pointer).and_then(Value::as_str);
    let (host, service) = match kind {
        Kind::TLSRoute => (text("/spec/hostnames/0"), text("/spec/rules/0/backendRefs/0/name")),
        Kind::Ingress => (text("/spec/rules/0/host"), text("/spec/rules/0/http/paths/0/backend/service/name")),
        _ => (text("/spec/host").or_else(|| text("/status/ingress/0/host")), text("/spec/to/name")),
    };
    (host.unwrap_or_default(), service.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn routes(expose: &Value, broker: Option<i32>) -> Vec<Child> {
        let owner = Owner::new(Kind::KafkaCluster, "ns", "k", "uid");
        let listener = serde_json::from_value(json!({"name": "out", "port": 9094, "expose": expose})).unwrap();
        let service = ListenerService::for_test(&owner, &listener, broker);
        wanted(&owner, &service).into_iter().map(|route| route.child).collect()
    }

    #[test]
    fn each_kind_reads_back_and_is_named_after_its_host_alone() {
        let mut names = Vec::new();
        for kind in Kind::ROUTES {
            let expose = json!({"type": kind.to_string(), "brokers": {"host": "K{id}.example.com"}});
            let route = routes(&expose, Some(7)).remove(0);
            assert_eq!(host_and_service(*kind, &route.body), ("k7.example.com", "k-out-7"), "{kind}");
            assert!(!route.body.to_string().contains("null"), "{}", route.body);
            names.push(route.name);
        }
        names.dedup();
        assert_eq!(names, [format!("k-out-7-{}", digest(&"k7.example.com".into()))]);
    }

    #[test]
    fn every_server_name_gets_a_route_and_only_a_router_chooses_one() {
        let names = json!({"alternativeNames": ["k.example.org", "*.example.org"]});
        let both = json!({"host": "k.example.com", "alternativeNames": ["k.example.org"]});
        let cases = [
            ("Route", json!({}), vec![""]),
            ("Route", names, vec!["", "k.example.org"]),
            ("TLSRoute", both.clone(), vec!["k.example.com", "k.example.org"]),
            ("LoadBalancer", both, vec![]),
        ];
        for (kind, bootstrap, hosts) in cases {
            let found = routes(&json!({"type": kind, "bootstrap": bootstrap}), None);
            assert_eq!(Vec::from_iter(found.iter().map(|it| host_and_service(it.kind, &it.body).0)), hosts, "{kind}");
        }
    }

    #[test]
    fn strimzis_route_keeps_its_name_for_as_long_as_its_host() {
        let owner =
            Owner { cluster_layout: ClusterLayout::Strimzi, ..Owner::new(Kind::KafkaCluster, "ns", "k", "uid") };
        let live = json!({"spec": {"host": "K.example.com"}});
        for (host, live, is_strimzis) in [
            (Some("k.example.com"), Some(&live), true),
            (None, Some(&live), true),
            (Some("new.example.com"), Some(&live), false),
            (Some("k.example.com"), None, false),
        ] {
            let expose = json!({"type": "Route", "bootstrap": {"host": host}});
            let listener = serde_json::from_value(json!({"name": "external", "port": 9094, "expose": expose})).unwrap();
            let mut route = wanted(&owner, &ListenerService::for_test(&owner, &listener, None)).remove(0);
            route.adopt_if_same_host(live);
            assert_eq!(route.child.name == "k-kafka-bootstrap", is_strimzis, "{host:?}");
            assert_eq!(route.child.body["spec"]["to"]["name"], "k-kafka-external-bootstrap");
            assert_eq!(route.child.body["spec"]["port"]["targetPort"], 9094);
        }
    }

    #[test]
    fn an_ingress_asks_for_passthrough_unless_the_user_says_otherwise() {
        let [(first, _), _, (last, _)] = PASSTHROUGH;
        let bootstrap = json!({"host": "k.example.com", "annotations": {last: "TCP"}});
        let ingress = routes(&json!({"type": "Ingress", "bootstrap": bootstrap}), None).remove(0);
        let annotations = &ingress.body["metadata"]["annotations"];
        assert_eq!([&annotations[first], &annotations[last]], ["true", "TCP"]);
    }
}
