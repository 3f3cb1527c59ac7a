//! A listener as the launcher is told it, and as it enters a revision.

use quorate_api::{AuthenticationKind, Listener};
use quorate_node_spec::{self as node_spec, Authentication};
use serde_json::{Value, json};

pub fn for_launcher(listener: &Listener) -> Option<node_spec::Listener> {
    let authentication = listener.authentication_kind().map(|kind| match kind {
        AuthenticationKind::Scram => Authentication::Scram,
        AuthenticationKind::MutualTls => Authentication::MutualTls,
        AuthenticationKind::Custom => Authentication::Custom,
    });
    // The launcher takes such a listener's address from the operator, which also knows the cluster's domain.
    let exposed = listener.expose.is_some() || listener.use_cluster_domain;
    Some(node_spec::Listener {
        name: listener.name.clone(),
        port: listener.port.try_into().ok()?,
        tls: listener.tls.is_some(),
        authentication,
        exposed,
    })
}

/// The listener's part of a revision. For a plain listener that is only its name and port, which keeps released hashes
/// as they are.
pub fn in_revision(listener: &node_spec::Listener) -> Value {
    match (listener.tls, listener.authentication, listener.exposed) {
        (false, None, false) => json!([listener.name, listener.port]),
        more => json!([listener.name, listener.port, more]),
    }
}
