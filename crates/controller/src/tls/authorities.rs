//! Both CAs of a cluster, in one pass.

use quorate_api::{Certificates, Lifetimes, Notice, Problem, StatusReason};
use quorate_node_spec::file;

use super::{Authority, Served, Trust};
use crate::children::{Child, Existing, Labels};
use crate::conditions::notice;
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::world::{Kind, World};

pub(crate) struct Authorities {
    pub internal: Authority,
    pub clients: Authority,
    pub lifetimes: Lifetimes,
}

/// What to write, and what a replacement waits for.
pub(crate) struct Outcome {
    pub children: Vec<Child>,
    pub blockers: Vec<Notice>,
    pub warning: Option<Notice>,
}

fn public_name(owner: &Owner) -> String {
    owner.name_for("ca-cert")
}

impl Authorities {
    pub fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
        vec![Trust::Internal.secret_name(owner), Trust::Clients.secret_name(owner), (Kind::Secret, public_name(owner))]
    }

    /// `annotations` are the resource's, or `None` while it is paused: a new CA could not be stored then.
    pub fn open(
        world: &World,
        owner: &Owner,
        existing: &Existing<'_>,
        annotations: Option<&Labels>,
        settings: Option<&Certificates>,
    ) -> Result<Self, Problem> {
        let public = public_name(owner);
        existing.foreign(Kind::Secret, &public).map_or(Ok(()), Err)?;
        // A node that restarted under a CA made from nothing would be cut off from the rest.
        let running = existing
            .all(Kind::Pod)
            .next()
            .map(|_| format!("delete the {} and apply it again (its volumes are kept)", owner.kind));
        let handed_out = existing
            .get(Kind::Secret, &public)
            .map(|_| format!("delete the Secret {public} too, and give every client the new one"));
        Ok(Self {
            internal: Authority::open(world, owner, existing, Trust::Internal, running, annotations)?,
            clients: Authority::open(world, owner, existing, Trust::Clients, handed_out, annotations)?,
            lifetimes: Lifetimes::of(settings, &mut Vec::new()),
        })
    }

    /// Ends the replacement of the internal CA once all `nodes` have a certificate from the new one, and that of the
    /// clients' CA once clients have had their time and the listeners are current.
    pub fn settle(
        &self,
        world: &World,
        owner: &Owner,
        startup: &Served,
        nodes: usize,
        listeners_are_current: bool,
    ) -> Outcome {
        let overlap_ends = self
            .clients
            .made()
            .saturating_add(self.lifetimes.client_facing.renew_before)
            .unwrap_or(jiff::Timestamp::MAX);
        let children = vec![
            self.internal.child(owner, startup.all_from(&self.internal, nodes)),
            self.clients.child(owner, listeners_are_current && overlap_ends < world.clock.now()),
            Entries::new([(file::CA, self.clients.bundle())]).child(owner.child(&public_name(owner))),
        ];
        let waiting = "the internal CA is being replaced: the old one stays trusted until every node has restarted";
        let overlap = || {
            format!(
                "the clients' CA is being replaced: clients must load the Secret {} and their own again before {overlap_ends}",
                public_name(owner)
            )
        };
        Outcome {
            children,
            blockers: startup
                .expired(world.clock.now())
                .into_iter()
                .chain(self.internal.is_being_replaced().then(|| notice(StatusReason::ReplacingCa, waiting)))
                .collect(),
            warning: self.clients.is_being_replaced().then(|| notice(StatusReason::ReplacingClientsCa, overlap())),
        }
    }
}
