//! Both CAs of a cluster, as one reconcile has them.

use jiff::Timestamp;
use quorate_api::{Certificates, Lifetimes, Problem};
use quorate_node_spec::file;

use crate::objects::child::Labels;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::authority::{Authority, Trust};
use crate::pki::clients_authority::ClientsAuthority;
use crate::pki::succession::Overlap;
use crate::pki::{brought_ca, pkcs12};
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

#[derive(Clone)]
pub struct Authorities {
    pub internal: Authority,
    pub clients: ClientsAuthority,
    /// What clients trust, as its Secret has it.
    pub public: SecretData,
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
        brought_ca::check_name(owner, settings)?;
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
        let internal = Authority::open(io, owner, existing, Trust::Internal, running, annotations)?;
        let clients = ClientsAuthority::open(io, owner, existing, handed_out, annotations)?;
        let lifetimes = Lifetimes::of(settings, &mut Vec::new());
        Ok(Self { internal, public: published(io, existing, &clients), clients, lifetimes })
    }

    /// With the clients' CA that `settings` ask for. They must be in force, and their Secret looked up.
    pub fn following(
        mut self,
        io: &Reader,
        existing: &Existing,
        annotations: Option<&Labels>,
        settings: Option<&Certificates>,
    ) -> Result<Self, Problem> {
        self.clients.follow(io, existing, brought_ca::secret_name(settings), annotations)?;
        if self.public.text(file::CA) != self.clients.bundle() {
            self.public = published(io, existing, &self.clients);
        }
        Ok(self)
    }

    pub fn overlap(&self, now: Timestamp) -> Overlap {
        Overlap { now, length: self.lifetimes.client_facing.renew_before }
    }
}

fn published(io: &Reader, existing: &Existing, clients: &ClientsAuthority) -> SecretData {
    let earlier = SecretData::read(existing, &clients.generated.owner.layout().ca_certificate()).unwrap_or_default();
    let mut entries = SecretData::new([(file::CA, clients.bundle())]);
    pkcs12::add_stores(&mut entries, &earlier, io.entropy.as_ref());
    entries
}
