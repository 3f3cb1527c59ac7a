//! How clients that cannot reach the pods by name get to a listener: its Services, and the routes to them.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::embedded;

#[derive(KubeSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("self.type == 'LoadBalancer' || !(has(self.loadBalancerClass) || has(self.sourceRanges))")
    .message("loadBalancerClass and sourceRanges are for the type LoadBalancer: remove them"))]
pub struct Expose {
    /// The type of the Services. With `TLSRoute`, `Ingress` or `Route` they are `ClusterIP`, and each host gets such a route, which passes TLS through.
    #[serde(rename = "type")]
    pub kind: ExposeKind,

    /// `true`: a listener that lacks TLS or authentication may be exposed outside Kubernetes. A route always needs TLS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_insecure: bool,

    /// The Service `<cluster>-<listener>-bootstrap`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bootstrap: Option<BootstrapService>,

    /// The Services `<cluster>-<listener>-<id>`. `{id}` is replaced throughout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub brokers: Option<BrokerServices>,

    /// For `TLSRoute`, which needs it: the Gateways that the routes attach to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub parent_refs: Vec<ParentRef>,

    /// For `Ingress`: its `ingressClassName`. Default: the cluster's default class.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub ingress_class: Option<String>,

    /// As in a Service. Fixed once the Services exist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 317))]
    pub load_balancer_class: Option<String>,

    /// As a Service's `loadBalancerSourceRanges`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200))]
    pub source_ranges: Vec<String>,

    /// For `LoadBalancer`, as in a Service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allocate_load_balancer_node_ports: Option<bool>,

    /// For `LoadBalancer`: on each Service, such as `service.kubernetes.io/load-balancer-cleanup`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub finalizers: Vec<String>,

    /// For `NodePort` and `LoadBalancer`, as in a Service. `Local` keeps the client's address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external_traffic_policy: Option<TrafficPolicy>,

    /// For `NodePort`: which address of its Kubernetes node a broker advertises, if the node has one of that type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_address_type: Option<NodeAddressType>,

    /// As in a Service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ip_family_policy: Option<IpFamilyPolicy>,

    /// As in a Service. The first is fixed once the Services exist.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 2))]
    pub ip_families: Vec<IpFamily>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum ExposeKind {
    ClusterIP,
    NodePort,
    LoadBalancer,
    TLSRoute,
    Ingress,
    Route,
}

impl ExposeKind {
    /// Whether clients come through a proxy, which tells the brokers apart by the TLS server name.
    pub fn is_routed(self) -> bool {
        matches!(self, Self::TLSRoute | Self::Ingress | Self::Route)
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum TrafficPolicy {
    Cluster,
    Local,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum NodeAddressType {
    ExternalDNS,
    ExternalIP,
    InternalDNS,
    InternalIP,
    Hostname,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum IpFamilyPolicy {
    SingleStack,
    PreferDualStack,
    RequireDualStack,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum IpFamily {
    IPv4,
    IPv6,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct ParentRef {
    /// The Gateway's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,

    /// Default: the cluster's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub namespace: Option<String>,

    /// Only the Gateway's listener of this name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub section_name: Option<String>,

    /// Only the Gateway's listeners on this port. Brokers still advertise `brokers.advertisedPort`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<i32>,

    /// Default: `gateway.networking.k8s.io`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub group: Option<String>,

    /// Default: `Gateway`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63))]
    pub kind: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct BootstrapService {
    /// The name that clients use. `TLSRoute` and `Ingress` need it. Default: the address that is assigned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub host: Option<String>,

    /// More names or IP addresses for the certificate. Where there are routes, each name without a wildcard gets one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 50), inner(length(max = 253)))]
    pub alternative_names: Vec<String>,

    /// For `LoadBalancer`. `false` saves this load balancer: clients then bootstrap from the brokers' own addresses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub create_service: Option<bool>,

    /// Default: any free one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub node_port: Option<i32>,

    /// For `LoadBalancer`, as in a Service.
    #[serde(default, rename = "loadBalancerIP", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 45))]
    pub load_balancer_ip: Option<String>,

    /// For `NodePort` and `LoadBalancer`, as in a Service.
    #[serde(default, rename = "externalIPs", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub external_ips: Vec<String>,

    /// `true`: it also leads to brokers that are not ready. A broker's own Service always does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub publish_not_ready_addresses: bool,

    /// On the Service and its routes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,

    /// On the Service and its routes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct BrokerServices {
    /// The name that a broker advertises, such as `kafka-{id}.example.com`. `TLSRoute` and `Ingress` need one for each broker. Default: the address that is assigned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub host: Option<String>,

    /// The port that a broker advertises, such as `443` or `"19{id}"`. Default: 443 behind a route, and otherwise the Service's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<IntOrString>")]
    pub advertised_port: Option<IntOrString>,

    /// A broker's node port is this plus its id. Default: any free one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub first_node_port: Option<i32>,

    /// On each Service and its route.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,

    /// On each Service and its route.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,

    /// Whatever differs for a single broker.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub overrides: Vec<BrokerOverride>,
}

#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct BrokerOverride {
    /// The broker's node id.
    #[schemars(range(min = 0))]
    pub id: i32,

    /// In place of `brokers.host`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253))]
    pub host: Option<String>,

    /// In place of `brokers.advertisedPort`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "embedded::<IntOrString>")]
    pub advertised_port: Option<IntOrString>,

    /// In place of the one that follows from `brokers.firstNodePort`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub node_port: Option<i32>,

    /// For `LoadBalancer`, as in a Service.
    #[serde(default, rename = "loadBalancerIP", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 45))]
    pub load_balancer_ip: Option<String>,

    /// For `NodePort` and `LoadBalancer`, as in a Service.
    #[serde(default, rename = "externalIPs", skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20))]
    pub external_ips: Vec<String>,

    /// Added to `brokers.labels`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,

    /// Added to `brokers.annotations`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}
