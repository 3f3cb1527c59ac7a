//! Stands in for kube-proxy: a TCP relay on each ClusterIP and each node port.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::{Service, ServicePort};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::{Client, ResourceExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};

use crate::mirror::mirror;
use crate::network::NODE_ADDRESS;
use crate::policies::Openings;

type Routes = HashMap<SocketAddr, Vec<SocketAddr>>;

const RETRY: Duration = Duration::from_secs(5);

pub async fn run(client: &Client, openings: watch::Receiver<Openings>) -> Result<()> {
    let changed = Arc::new(Notify::new());
    let services = mirror::<Service>(client, &changed).await?;
    let slices = mirror::<EndpointSlice>(client, &changed).await?;
    let mut relays: HashMap<SocketAddr, watch::Sender<Vec<SocketAddr>>> = HashMap::new();
    loop {
        let routes = routes(&services.state(), &slices.state());
        relays.retain(|address, _| routes.contains_key(address));
        for (address, backends) in routes {
            if let Some(relay) = relays.get(&address) {
                relay.send_replace(backends);
                continue;
            }
            match TcpListener::bind(address).await {
                Ok(listener) => {
                    let (sender, receiver) = watch::channel(backends);
                    relays.insert(address, sender);
                    tokio::spawn(relay(listener, receiver, openings.clone()));
                }
                Err(error) => tracing::warn!(%address, %error, "cannot serve a ClusterIP"),
            }
        }
        let _ = tokio::time::timeout(RETRY, changed.notified()).await;
    }
}

/// A port without a ready endpoint gets no route, so that it refuses connections.
fn routes(services: &[Arc<Service>], slices: &[Arc<EndpointSlice>]) -> Routes {
    let mut routes = Routes::new();
    for service in services {
        let Some(spec) = &service.spec else { continue };
        let Some(Ok(ip)) = spec.cluster_ip.as_deref().map(str::parse::<IpAddr>) else {
            continue;
        };
        let is_own = |slice: &&Arc<EndpointSlice>| {
            slice.metadata.namespace == service.metadata.namespace
                && slice.labels().get("kubernetes.io/service-name") == service.metadata.name.as_ref()
        };
        for port in spec.ports.iter().flatten() {
            let own = slices.iter().filter(is_own);
            let backends: Vec<_> = own.flat_map(|slice| ready(slice, port)).collect();
            if port.protocol.as_deref() == Some("TCP")
                && !backends.is_empty()
                && let Ok(number) = u16::try_from(port.port)
            {
                let on_node = port.node_port.and_then(|number| u16::try_from(number).ok());
                routes.extend(on_node.map(|number| ((NODE_ADDRESS, number).into(), backends.clone())));
                routes.insert(SocketAddr::new(ip, number), backends);
            }
        }
    }
    routes
}

fn ready(slice: &EndpointSlice, port: &ServicePort) -> Vec<SocketAddr> {
    let name = port.name.as_deref().unwrap_or_default();
    let mut targets = slice.ports.iter().flatten();
    let target = targets.find(|target| target.name.as_deref().unwrap_or_default() == name);
    let Some(number) = target.and_then(|target| u16::try_from(target.port?).ok()) else {
        return Vec::new();
    };
    slice
        .endpoints
        .iter()
        .filter(|endpoint| endpoint.conditions.iter().all(|c| c.ready != Some(false)))
        .filter_map(|endpoint| endpoint.addresses.first()?.parse().ok())
        .map(|ip| SocketAddr::new(ip, number))
        .collect()
}

/// Accepts until the route is withdrawn. Open connections outlive it.
async fn relay(
    listener: TcpListener,
    mut backends: watch::Receiver<Vec<SocketAddr>>,
    openings: watch::Receiver<Openings>,
) {
    let mut turn = 0;
    loop {
        tokio::select! {
            route = backends.changed() => if route.is_err() { return },
            Ok((client, from)) = listener.accept() => {
                let backends = backends.borrow();
                turn = (turn + 1) % backends.len();
                // The backend sees the node's address, so its policies are enforced here.
                if openings.borrow().allow(from.ip(), backends[turn]) {
                    tokio::spawn(forward(client, backends[turn]));
                }
            }
        }
    }
}

async fn forward(mut client: TcpStream, backend: SocketAddr) -> std::io::Result<()> {
    let mut server = TcpStream::connect(backend).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
