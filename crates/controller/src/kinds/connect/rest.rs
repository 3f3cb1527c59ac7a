//! Where a worker's REST API is, and how the operator is let in.

use std::sync::Arc;

use quorate_clients::connect::Worker;
use quorate_clients::http::Trust;
use quorate_node_spec::connect::REST_PORT;
use quorate_node_spec::file;

use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;

/// The name of the workers' one pool.
pub const POOL: &str = "connect";

/// `operator` is the Secret with the operator's credentials.
pub fn trust(operator: &SecretData) -> Arc<Trust> {
    let identity = (operator.text(file::CERTIFICATE), operator.text(file::KEY));
    Arc::new(Trust { ca: Some(operator.text(file::CA)), identity: Some(identity) })
}

/// What Connect calls the worker in this pod.
pub fn worker_id(owner: &Owner, pod: &str) -> String {
    format!("{pod}.{}:{REST_PORT}", owner.layout().domain(POOL))
}

pub fn worker(owner: &Owner, pod: &str, trust: &Arc<Trust>) -> Worker {
    Worker { url: format!("https://{}", worker_id(owner, pod)), trust: trust.clone() }
}
