//! What nodes really present, by handshake, and the restarts that follow from it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use futures::future::join_all;
use jiff::Timestamp;
use quorate_api::{Notice, StatusReason, keys};
use quorate_clients::handshake::Presented;
use quorate_planner::{NodeId, Reason};

use super::x509::{BACKDATED, Summary};
use super::{Authority, Stores};
use crate::conditions::notice;
use crate::nodeset::node::Node;
use crate::world::World;

pub(crate) const TAKES_NEW_CA: &str = "it is to take a certificate from the CA";

/// A port of one process.
pub struct Port {
    pub host: String,
    pub number: u16,
    /// Differs for each process behind the name.
    pub process: String,
}

#[async_trait]
pub trait Handshakes: Send + Sync {
    /// What the process presented lately, if that `will_do`; otherwise what it presents now.
    async fn presented(&self, at: &Port, will_do: &(dyn for<'p> Fn(&'p Presented) -> bool + Sync))
    -> Option<Presented>;
}

impl Port {
    pub(crate) fn of(node: &Node<'_>, number: u16) -> Option<Self> {
        Some(Self { host: node.set.host(node.id), number, process: node.process()? })
    }
}

/// What some nodes present on one listener. A node that does not answer is left out.
#[derive(Default)]
pub(crate) struct Served(BTreeMap<NodeId, Presented>);

impl Served {
    /// For a port whose certificate is the one that the process started with.
    pub async fn since_start(world: &World, ports: Vec<(NodeId, Port)>) -> Self {
        Self::ask(world, ports, &|_| true).await
    }

    /// For a port that reloads.
    pub async fn now(world: &World, ports: Vec<(NodeId, Port)>, stores: &Stores) -> Self {
        Self::ask(world, ports, &|presented| stores.are(presented)).await
    }

    async fn ask(
        world: &World,
        ports: Vec<(NodeId, Port)>,
        will_do: &(dyn for<'p> Fn(&'p Presented) -> bool + Sync),
    ) -> Self {
        let asked = ports
            .into_iter()
            .map(|(id, port)| async move { Some((id, world.handshakes.presented(&port, will_do).await?)) });
        Self(join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().collect())
    }

    fn leaves(&self) -> impl Iterator<Item = (NodeId, &Presented, Summary)> {
        self.0.iter().filter_map(|(id, presented)| Some((*id, presented, Summary::of(presented.chain.first()?)?)))
    }

    pub fn first_expiry(&self) -> Option<Timestamp> {
        self.leaves().map(|(.., leaf)| leaf.not_after).min()
    }

    /// Such a node cannot be observed, and so is never restarted unasked.
    pub fn expired(&self, now: Timestamp) -> Option<Notice> {
        let nodes: Vec<NodeId> = self.leaves().filter(|(.., leaf)| leaf.not_after < now).map(|(id, ..)| id).collect();
        let cure = format!("annotate their pods with {}=true, one at a time", keys::FORCE_RESTART);
        (!nodes.is_empty()).then(|| {
            notice(
                StatusReason::CertificateExpired,
                format!("the nodes {nodes:?} run with an expired certificate: {cure}"),
            )
        })
    }

    pub fn has_seen(&self, node: NodeId) -> bool {
        self.0.contains_key(&node)
    }

    /// The nodes that have yet to load `stores`.
    pub fn behind(&self, stores: &Stores) -> Vec<NodeId> {
        self.0.iter().filter(|(_, presented)| !stores.are(presented)).map(|(id, _)| *id).collect()
    }

    /// Whether each of `nodes` started with a certificate from the present CA.
    pub fn all_from(&self, authority: &Authority, nodes: usize) -> bool {
        self.leaves().filter(|(.., leaf)| leaf.issuer == authority.own.common_name).count() == nodes
    }

    /// A certificate comes in one Secret with the CAs to trust, so it tells which of them its node knows.
    pub fn restarts(&self, authority: &Authority, now: Timestamp) -> BTreeMap<NodeId, Vec<Reason>> {
        let reasons = |(id, presented, leaf): (NodeId, &Presented, Summary)| {
            let name = &authority.own.common_name;
            // A CA that was replaced for its age ends by itself, and any restart before that drops it.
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
