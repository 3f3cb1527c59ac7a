//! Receives traces, over HTTP and gRPC.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::trace::v1::ResourceSpans;
use prost::Message;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tonic::transport::server::TcpIncoming;

use crate::block_on;
use crate::shell::kubectl;

#[derive(Clone, Default)]
struct Inbox(Arc<Mutex<Vec<ResourceSpans>>>);

impl Inbox {
    fn put(&self, request: ExportTraceServiceRequest) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(request.resource_spans);
    }
}

#[tonic::async_trait]
impl TraceService for Inbox {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> Result<tonic::Response<ExportTraceServiceResponse>, tonic::Status> {
        self.put(request.into_inner());
        Ok(ExportTraceServiceResponse::default().into())
    }
}

pub struct Receiver {
    pub http: SocketAddr,
    pub grpc: SocketAddr,
    inbox: Inbox,
    _servers: JoinSet<()>,
}

impl Receiver {
    /// On the API server's address, which the suite shares and pods can reach.
    pub fn start() -> Result<Self> {
        let address = kubectl(&["get", "endpointslice", "kubernetes", "-o", "jsonpath={.endpoints[0].addresses[0]}"])?;
        let address: IpAddr = address.parse().context("the API server's address")?;
        block_on(async {
            let [http, grpc] = [TcpListener::bind((address, 0)).await?, TcpListener::bind((address, 0)).await?];
            let (inbox, mut servers) = (Inbox::default(), JoinSet::new());
            let (for_http, addresses) = (inbox.clone(), (http.local_addr()?, grpc.local_addr()?));
            let export = async move |body: Bytes| Message::decode(body).into_iter().for_each(|it| for_http.put(it));
            let routes = axum::Router::new().route("/v1/traces", post(export));
            servers.spawn(async { drop(axum::serve(http, routes).await) });
            let (service, connections) = (TraceServiceServer::new(inbox.clone()), TcpIncoming::from(grpc));
            servers.spawn(async {
                drop(tonic::transport::Server::builder().serve_with_incoming(service, connections).await)
            });
            Ok(Self { http: addresses.0, grpc: addresses.1, inbox, _servers: servers })
        })
    }

    pub fn received(&self) -> Vec<ResourceSpans> {
        self.inbox.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
