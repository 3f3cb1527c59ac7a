//! One TLS server for every node of every cluster. The name that a client asks for says which it is to play.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use quorate_e2e::{Cluster, client};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::Acceptor;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use tokio_rustls::LazyConfigAcceptor;

use super::kafka::Kafka;

const PORTS: [u16; 2] = [9090, 9091];

#[derive(Default)]
struct Fake {
    kafka: Arc<Kafka>,
    tls: OnceCell<Arc<ServerConfig>>,
}

/// By namespace and name.
type ByCluster = HashMap<(String, String), Arc<Fake>>;

#[derive(Default)]
pub struct Fakes(Mutex<ByCluster>);

impl Fakes {
    fn all(&self) -> MutexGuard<'_, ByCluster> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, namespace: &str, name: &str) -> Arc<Fake> {
        self.all().entry((namespace.to_owned(), name.to_owned())).or_default().clone()
    }

    pub fn of(&self, cluster: &Cluster) -> Arc<Kafka> {
        self.get(&cluster.namespace, &cluster.name).kafka.clone()
    }

    pub fn total_changes(&self) -> usize {
        self.all().values().map(|fake| fake.kafka.changes()).sum()
    }
}

pub async fn listen(address: IpAddr, fakes: &Arc<Fakes>, tasks: &mut JoinSet<()>) -> Result<()> {
    for port in PORTS {
        let (listener, fakes) = (TcpListener::bind((address, port)).await?, fakes.clone());
        tasks.spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((socket, _)) => drop(tokio::spawn(serve(socket, fakes.clone()))),
                    Err(error) => return eprintln!("the fake Kafka takes no more connections: {error}"),
                }
            }
        });
    }
    Ok(())
}

async fn serve(socket: TcpStream, fakes: Arc<Fakes>) {
    match converse(socket, &fakes).await {
        // Clients hang up when they like.
        Err(error) if !error.is::<std::io::Error>() => eprintln!("the fake Kafka cannot answer: {error:#}"),
        _ => {}
    }
}

async fn converse(socket: TcpStream, fakes: &Fakes) -> Result<()> {
    socket.set_nodelay(true)?;
    let handshake = LazyConfigAcceptor::new(Acceptor::default(), socket).await?;
    let host = handshake.client_hello().server_name().context("no name was asked for")?.to_owned();
    let [_pod, service, namespace, ..] = host.split('.').collect::<Vec<_>>()[..] else { bail!("{host} is no node") };
    let name = service.trim_end_matches("-nodes");
    let fake = fakes.get(namespace, name);
    let mut stream = handshake.into_stream(fake.tls.get_or_try_init(|| tls(namespace, name)).await?.clone()).await?;
    loop {
        let mut request = vec![0; stream.read_u32().await?.try_into()?];
        stream.read_exact(&mut request).await?;
        let answer = fake.kafka.answer(request)?;
        stream.write_all(&[&u32::try_from(answer.len())?.to_be_bytes()[..], &answer].concat()).await?;
        stream.flush().await?;
    }
}

async fn tls(namespace: &str, name: &str) -> Result<Arc<ServerConfig>> {
    let secret = Api::<Secret>::namespaced(client(), namespace).get(&format!("{name}-node-tls")).await?;
    let entry = |key: &str| secret.data.as_ref().and_then(|data| data.get(key)).with_context(|| format!("no {key}"));
    let chain = CertificateDer::pem_slice_iter(&entry("tls.crt")?.0).collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_slice(&entry("tls.key")?.0)?;
    Ok(Arc::new(quorate_e2e::tls::server(chain, key)?))
}
