//! What nodes really present, by handshake, and the restarts that follow from it.

use std::collections::BTreeMap;

use futures::future::join_all;
use jiff::Timestamp;
use quorate_clients::handshake::Presented;
use quorate_planner::{NodeId, Nodes, Reason};

use crate::nodes::node::Node;
use crate::pki::authority::Authority;
use crate::pki::stores::Stores;
use crate::pki::x509::{BACKDATED, Summary};
use crate::ports::tls::TlsPort;
use crate::reader::Reader;

/// A status stores these words to tell whether a restart has had its effect, so they must not change.
const TAKES_NEW_CA: &str = "it is to take a certificate from the CA";

/// `None` if the node's server is not running.
pub fn port_of(node: &Node<'_>, number: u16) -> Option<(NodeId, TlsPort)> {
    Some((node.id, TlsPort { host: node.set.host(node.id), number, process: node.process()? }))
}

/// Whether this is the first of the two restarts that the replacement of a CA takes.
pub fn is_first_step_to_new_ca(reason: &Reason) -> bool {
    matches!(reason, Reason::Certificate(step) if step.starts_with(TAKES_NEW_CA))
}

/// What some nodes present on one listener. A node that does not answer is left out.
#[derive(Default)]
pub struct Served(BTreeMap<NodeId, Presented>);

impl Served {
    /// For a port whose certificate is the one that the process started with.
    pub async fn since_start(io: &Reader, ports: Vec<(NodeId, TlsPort)>) -> Self {
        Self::ask(io, ports, &|_| true).await
    }

    /// For a port whose certificate is reloaded. A cached handshake is used only if it matches `stores`.
    pub async fn now(io: &Reader, ports: Vec<(NodeId, TlsPort)>, stores: &Stores) -> Self {
        Self::ask(io, ports, &|presented| stores.are(presented)).await
    }

    async fn ask(
        io: &Reader,
        ports: Vec<(NodeId, TlsPort)>,
        is_current: &(dyn for<'p> Fn(&'p Presented) -> bool + Sync),
    ) -> Self {
        let asked = ports
            .into_iter()
            .map(|(id, port)| async move { Some((id, io.handshakes.presented(&port, is_current).await?)) });
        Self(join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect())
    }

    fn leaves(&self) -> impl Iterator<Item = (NodeId, &Presented, Summary)> {
        self.0.iter().filter_map(|(id, presented)| Some((*id, presented, Summary::of(presented.chain.first()?)?)))
    }

    pub fn leaf(&self, node: NodeId) -> Option<Summary> {
        Summary::of(self.0.get(&node)?.chain.first()?)
    }

    pub fn first_expiry(&self) -> Option<Timestamp> {
        self.leaves().map(|(.., leaf)| leaf.not_after).min()
    }

    pub fn expired(&self, now: Timestamp) -> impl Iterator<Item = NodeId> {
        self.leaves().filter(move |(.., leaf)| leaf.not_after < now).map(|(id, ..)| id)
    }

    pub fn has_seen(&self, node: NodeId) -> bool {
        self.0.contains_key(&node)
    }

    /// The nodes that have yet to load `stores`.
    pub fn behind(&self, stores: &Stores) -> Vec<NodeId> {
        self.0.iter().filter(|(_, presented)| !stores.are(presented)).map(|(id, _)| *id).collect()
    }

    /// The nodes that present a certificate from the present CA.
    pub fn issued_by(&self, authority: &Authority) -> Nodes {
        self.leaves().filter(|(.., leaf)| leaf.issuer == authority.own.common_name).map(|(id, ..)| id).collect()
    }

    /// A node loads its certificate and its trusted CAs together, so the certificate shows which CAs it trusts.
    pub fn restarts(&self, authority: &Authority, now: Timestamp) -> BTreeMap<NodeId, Vec<Reason>> {
        let reasons = |(id, presented, leaf): (NodeId, &Presented, Summary)| {
            let name = &authority.own.common_name;
            // A CA that was replaced only for its age needs no second restart: it expires by itself.
            let trusts_the_old =
                presented.chain.len() > 1 && !authority.is_being_replaced() && authority.distrusts_previous();
            let step = match leaf.issuer == *name {
                false => Some(format!("{TAKES_NEW_CA} {name}")),
                true => trusts_the_old.then(|| format!("it is to trust only the CA {name}")),
            };
            let lifetime = leaf.not_after.duration_since(leaf.not_before) - BACKDATED;
            let expires = leaf.not_after.duration_since(now) < lifetime / 4;
            (
                id,
                step.map(Reason::Certificate)
                    .into_iter()
                    .chain(expires.then(|| Reason::Expiry(leaf.not_after.to_string())))
                    .collect(),
            )
        };
        self.leaves().map(reasons).collect()
    }
}
