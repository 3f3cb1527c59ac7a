//! Services, routes and the NetworkPolicy, and the addresses that they give each listener.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::NAME;
use super::model::{AGENT_PORT, CONTROL_PORT, Exposure, Listener, Model, Node, REPLICATION_PORT, selector, with};
use super::objects::{Kind, Objects, name, text};

/// What a broker advertises as its host on a node port listener. Its init container writes that file.
const OWN_NODE: &str = "${strimzifile:/opt/kafka/init/external.address:nodeport.default.address}";

pub(super) struct Address {
    pub host: String,
    pub port: u64,
}

fn port(name: &str, number: u16) -> Value {
    json!({"name": name, "port": number, "targetPort": name, "protocol": "TCP"})
}

fn exposed(model: &Model) -> impl Iterator<Item = &Listener> {
    model.listeners.iter().filter(|listener| listener.exposure != Exposure::Internal)
}

pub(super) fn services(model: &Model) -> Vec<Value> {
    let internal = model.listeners.iter().filter(|listener| listener.exposure == Exposure::Internal);
    let mut ports = vec![port("tcp-replication", REPLICATION_PORT)];
    ports.extend(internal.map(|listener| port(&listener.port_name(), listener.port)));
    let brokers = with(selector(), &json!({"strimzi.io/broker-role": "true"}));
    let mut bootstrap = json!({
        "metadata": model.metadata(&format!("{NAME}-kafka-bootstrap")),
        "spec": {"ports": ports, "selector": brokers},
    });
    bootstrap["metadata"]["labels"]["strimzi.io/discovery"] = json!("true");

    ports.extend([port("tcp-ctrlplane", CONTROL_PORT), port("tcp-kafkaagent", AGENT_PORT)]);
    let headless = json!({
        "metadata": model.metadata(&format!("{NAME}-kafka-brokers")),
        "spec": {"clusterIP": "None", "publishNotReadyAddresses": true, "ports": ports, "selector": selector()},
    });

    let mut services = vec![bootstrap, headless];
    for listener in exposed(model) {
        services.push(service(listener, model.metadata(&listener.bootstrap_service()), &brokers));
        for node in model.brokers() {
            let only_it = with(node.pool.selector(), &json!({"strimzi.io/pod-name": node.pod()}));
            services.push(service(listener, node.pool.metadata(&listener.broker_service(node)), &only_it));
        }
    }
    services
}

fn service(listener: &Listener, metadata: Value, selector: &Value) -> Value {
    let kind = match listener.exposure {
        Exposure::LoadBalancer => "LoadBalancer",
        Exposure::NodePort => "NodePort",
        Exposure::Internal | Exposure::TlsRoute => "ClusterIP",
    };
    let ports = [port(&listener.port_name(), listener.port)];
    json!({"metadata": metadata, "spec": {"type": kind, "ports": ports, "selector": selector}})
}

pub(super) fn routes(model: &Model) -> Vec<Value> {
    let mut routes = Vec::new();
    for listener in exposed(model).filter(|listener| listener.exposure == Exposure::TlsRoute) {
        routes.push(route(listener, model.metadata(&listener.bootstrap_service()), &routed_host(listener, None)));
        for node in model.brokers() {
            let metadata = node.pool.metadata(&listener.broker_service(node));
            routes.push(route(listener, metadata, &routed_host(listener, Some(node))));
        }
    }
    routes
}

/// It leads to the Service of the same name.
fn route(listener: &Listener, metadata: Value, host: &str) -> Value {
    let rules = json!([{"backendRefs": [{"name": metadata["name"], "port": listener.port}]}]);
    let spec = json!({"parentRefs": listener.configuration["parentRefs"], "hostnames": [host], "rules": rules});
    json!({"metadata": metadata, "spec": spec})
}

fn routed_host(listener: &Listener, node: Option<Node<'_>>) -> String {
    match node {
        Some(node) => text(&listener.configuration["hostTemplate"]).replace("{nodeId}", &node.id.to_string()),
        None => text(&listener.configuration["bootstrap"]["host"]).to_owned(),
    }
}

/// A broker's address on a listener, or with `None` the bootstrap's. `services` are as they are stored.
pub(super) fn address(
    model: &Model,
    services: &[Value],
    listener: &Listener,
    node: Option<Node<'_>>,
) -> Result<Address> {
    let wanted = node.map_or_else(|| listener.bootstrap_service(), |node| listener.broker_service(node));
    let service = || services.iter().find(|service| name(service) == wanted).context("a Service is missing");
    let port = u64::from(listener.port);
    Ok(match listener.exposure {
        Exposure::Internal => {
            let host = node.map_or_else(|| format!("{wanted}.{}.svc", model.namespace), |node| model.host(node));
            Address { host, port }
        }
        Exposure::LoadBalancer => {
            let ip = service()?["status"]["loadBalancer"]["ingress"][0]["ip"].as_str();
            Address { host: ip.with_context(|| format!("the Service {wanted} has no address yet"))?.to_owned(), port }
        }
        Exposure::NodePort => {
            let port = service()?["spec"]["ports"][0]["nodePort"].as_u64().context("no node port")?;
            Address { host: OWN_NODE.to_owned(), port }
        }
        Exposure::TlsRoute => {
            let port = text(&listener.configuration["advertisedPortTemplate"]).parse()?;
            Address { host: routed_host(listener, node), port }
        }
    })
}

/// `status.listeners`. `node_address` is where node ports are reached.
pub(super) fn statuses(model: &Model, services: &[Value], node_address: &str, ca: &str) -> Result<Value> {
    let status = |listener: &Listener| -> Result<Value> {
        let Address { host, port } = address(model, services, listener, None)?;
        let host = host.replace(OWN_NODE, node_address);
        Ok(json!({
            "name": listener.name,
            "addresses": [{"host": host, "port": port}],
            "bootstrapServers": format!("{host}:{port}"),
            "certificates": [ca],
        }))
    };
    model.listeners.iter().map(status).collect::<Result<_>>().map(Value::Array)
}

/// Only Strimzi's own pods reach the ports of the controllers and of replication.
pub(super) fn policy(model: &Model) -> Value {
    let pods = |labels: Value| json!({"podSelector": {"matchLabels": labels}});
    let nodes = pods(selector());
    let operator = pods(json!({"strimzi.io/kind": "cluster-operator"}));
    let entity_operator = pods(json!({"strimzi.io/name": format!("{NAME}-entity-operator")}));
    let mut ingress = vec![
        json!({"ports": [{"port": CONTROL_PORT}], "from": [nodes, operator]}),
        json!({"ports": [{"port": REPLICATION_PORT}], "from": [nodes, operator, entity_operator]}),
        json!({"ports": [{"port": AGENT_PORT}], "from": [operator]}),
    ];
    ingress.extend(model.listeners.iter().map(|listener| json!({"ports": [{"port": listener.port}]})));
    json!({
        "metadata": model.metadata(&format!("{NAME}-network-policy-kafka")),
        "spec": {"podSelector": {"matchLabels": selector()}, "policyTypes": ["Ingress"], "ingress": ingress},
    })
}

/// Plays a cloud's controller. A load balancer's address is its Service's own, so a Service that is made anew loses it.
pub(super) fn assign_load_balancers(objects: &Objects) -> Result<()> {
    for service in objects.list(Kind::SERVICE, "")? {
        if service["spec"]["type"] == "LoadBalancer" && service["status"]["loadBalancer"]["ingress"].is_null() {
            let status = json!({"loadBalancer": {"ingress": [{"ip": service["spec"]["clusterIP"]}]}});
            objects.set_status(Kind::SERVICE, &service, status)?;
        }
    }
    Ok(())
}
