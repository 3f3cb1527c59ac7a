//! One Service of an exposed listener, and the address that it was given.

use k8s_openapi::api::core::v1::{Service, ServiceSpec};
use quorate_api::{Expose, ExposedService, Listener, ServiceKind, is_host, plain_host};
use quorate_planner::NodeId;

use crate::objects::child::{Child, Labels};
use crate::objects::network::{self, Reach};
use crate::objects::owner::Owner;
use crate::objects::pod_spec;
use crate::state::LISTENER_LABEL;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub host: String,
    pub port: i32,
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// The Service of one broker, or the bootstrap Service. `{id}` has been replaced in its host, port and annotations.
pub struct ListenerService<'a> {
    pub listener: &'a Listener,
    pub expose: &'a Expose,
    pub service: String,
    pub host: Option<String>,
    pub advertised_port: Option<String>,
    node_port: Option<i32>,
    annotations: Labels,
}

impl<'a> ListenerService<'a> {
    /// `broker` is `None` for the bootstrap Service. A listener that is not exposed has no Service of its own.
    pub fn new(owner: &Owner, listener: &'a Listener, broker: Option<NodeId>) -> Option<Self> {
        let expose = listener.expose.as_ref()?;
        let ExposedService { host, advertised_port, node_port, annotations } = ExposedService::new(expose, broker);
        let service = owner.layout().listener_service(&listener.name, broker);
        Some(Self { listener, expose, service, host, advertised_port, node_port, annotations })
    }

    pub fn child(&self, owner: &Owner, selector: Labels, reach_unready: bool) -> Child {
        let mut spec = ServiceSpec {
            type_: Some(self.expose.kind.to_string()),
            publish_not_ready_addresses: reach_unready.then_some(true),
            load_balancer_class: self.expose.load_balancer_class.clone(),
            load_balancer_source_ranges: pod_spec::unless_empty(self.expose.source_ranges.clone()),
            ..network::service_spec(selector, &[(self.listener.name.clone(), self.listener.port)], Reach::AnyReadyPod)
        };
        spec.ports.iter_mut().flatten().for_each(|port| port.node_port = self.node_port);
        let mut metadata = owner.child(&self.service);
        metadata.labels.get_or_insert_default().insert(LISTENER_LABEL.into(), self.listener.name.clone());
        metadata.annotations.get_or_insert_default().extend(self.annotations.clone());
        Child::new(&Service { metadata, spec: Some(spec), status: None })
    }

    /// The host that Kubernetes gave the Service. A NodePort has none, as that depends on where the pod runs.
    pub fn assigned_host(&self, owner: &Owner, service: Option<&Service>) -> Option<String> {
        match self.expose.kind {
            ServiceKind::ClusterIP => Some(owner.layout().host(&self.service)),
            ServiceKind::LoadBalancer => {
                let ingress = service?.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?.first()?;
                Some(plain_host(ingress.hostname.as_ref().or(ingress.ip.as_ref())?)).filter(|host| is_host(host))
            }
            ServiceKind::NodePort => None,
        }
    }

    /// `advertisedPort` if it is set, or else the port that reaches the Service.
    pub fn port(&self, service: Option<&Service>) -> Option<i32> {
        match (&self.advertised_port, self.expose.kind) {
            (Some(port), _) => port.parse().ok(),
            (None, ServiceKind::NodePort) => {
                self.node_port.or_else(|| service?.spec.as_ref()?.ports.as_ref()?.first()?.node_port)
            }
            (None, _) => Some(self.listener.port),
        }
    }
}
