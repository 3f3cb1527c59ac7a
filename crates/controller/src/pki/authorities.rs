//! Both CAs of a cluster, as one reconcile has them.

use quorate_api::{Certificates, Lifetimes, Problem};

use crate::objects::child::Labels;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::pki::authority::{Authority, Trust};
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

pub struct Authorities {
    pub internal: Authority,
    pub clients: Authority,
    pub lifetimes: Lifetimes,
}

impl Authorities {
    pub fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
        vec![
            Trust::Internal.secret_name(owner),
            Trust::Clients.secret_name(owner),
            (Kind::Secret, owner.layout().ca_certificate()),
        ]
    }

    /// `annotations` are the resource's, or `None` while it is paused: a new CA could not be stored then.
    pub fn open(
        io: &Reader,
        owner: &Owner,
        existing: &Existing,
        annotations: Option<&Labels>,
        settings: Option<&Certificates>,
    ) -> Result<Self, Problem> {
        let public = owner.layout().ca_certificate();
        existing.foreign(Kind::Secret, &public).map_or(Ok(()), Err)?;
        // A missing CA is not generated again while pods exist: a node that restarted under it would be cut off from
        // the rest.
        let running = existing
            .all_metadata(Kind::Pod)
            .next()
            .map(|_| format!("delete the {} and apply it again (its volumes are kept)", owner.kind));
        let handed_out = existing
            .metadata(Kind::Secret, &public)
            .map(|_| format!("delete the Secret {public} too, and give every client the new one"));
        Ok(Self {
            internal: Authority::open(io, owner, existing, Trust::Internal, running, annotations)?,
            clients: Authority::open(io, owner, existing, Trust::Clients, handed_out, annotations)?,
            lifetimes: Lifetimes::of(settings, &mut Vec::new()),
        })
    }
}
