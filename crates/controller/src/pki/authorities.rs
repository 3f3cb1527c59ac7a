//! The CAs of a cluster, as one reconcile has them.

use jiff::Timestamp;
use quorate_api::adoption::{self, StrimziCa};
use quorate_api::{CaRenewal, Certificates, ClusterLayout, Lifetimes, Notice, Problem, StatusReason};
use quorate_node_spec::file;

use crate::conditions::notice;
use crate::objects::child::{Child, Labels};
use crate::objects::existing::Existing;
use crate::objects::metadata::Metadata;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::adopted_ca::{AdoptedCa, Stage};
use crate::pki::authority::{Authority, Trust};
use crate::pki::clients_authority::ClientsAuthority;
use crate::pki::signer::Signer;
use crate::pki::succession::Overlap;
use crate::pki::x509::Summary;
use crate::pki::{brought_ca, pkcs12};
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

#[derive(Clone)]
pub struct Authorities {
    pub internal: Authority,
    pub clients: ClientsAuthority,
    /// What clients trust, as its Secret has it.
    pub public: SecretData,
    /// What the spec in force wants on that Secret. [`Self::following`] sets it.
    pub public_metadata: Metadata,
    pub lifetimes: Lifetimes,
    /// Only with Strimzi's layout.
    pub adopted: Option<Adopted>,
}

/// What a cluster that has Strimzi's CAs needs besides.
#[derive(Clone)]
pub struct Adopted {
    /// The cluster CA. It signs for the listeners, even once the internal CA is another.
    pub for_listeners: Signer,
    /// Why the cluster CA in Strimzi's Secrets is not followed.
    pub refusal: Option<Notice>,
    /// Strimzi's Secrets whose CAs are being renewed.
    pub renewals: Vec<Child>,
    pub warnings: Vec<Notice>,
    /// Those that could be read.
    sources: Vec<(StrimziCa, AdoptedCa)>,
}

impl Authorities {
    pub fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
        let layout = owner.layout();
        let mut names = vec![layout.internal_ca(), layout.clients_ca(), layout.ca_certificate()];
        if layout.style == ClusterLayout::Strimzi {
            names.extend(adoption::ca_secrets(&owner.name));
        }
        names.into_iter().map(|name| (Kind::Secret, name)).collect()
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
        let running = existing.all_metadata(Kind::Pod).next().map(|_| start_afresh(owner));
        let handed_out = existing
            .metadata(Kind::Secret, &public)
            .map(|_| format!("delete the Secret {public} too, and give every client the new one"));
        let internal = Authority::open(io, owner, existing, Trust::Internal, running, annotations)?;
        let clients = ClientsAuthority::open(io, owner, existing, handed_out, annotations)?;
        let lifetimes = Lifetimes::of(settings, &mut Vec::new());
        let public = published(io, owner, existing, clients.bundle());
        Ok(Self { internal, clients, public, public_metadata: Metadata::default(), lifetimes, adopted: None })
    }

    /// As [`Self::open`], for a cluster with Strimzi's layout. It needs nothing of Quorate's to exist.
    pub fn adopt(
        io: &Reader,
        owner: &Owner,
        existing: &Existing,
        annotations: Option<&Labels>,
        settings: Option<&Certificates>,
        (stage, runs_own_pods): (Stage, bool),
    ) -> Result<Self, Problem> {
        existing.foreign(Kind::Secret, &owner.layout().ca_certificate()).map_or(Ok(()), Err)?;
        let [cluster_ca, clients_ca] = StrimziCa::BOTH.map(|which| AdoptedCa::read(existing, &owner.name, which));
        let running = runs_own_pods.then(|| start_afresh(owner));
        let internal = Authority::adopt(io, owner, existing, (&cluster_ca, stage), running, annotations)?;
        let clients = ClientsAuthority::adopt(io, owner, existing, (&clients_ca, stage), annotations)?;

        // The listeners take a new key at once, since clients that mount Strimzi's Secret already have only that one.
        let followed = cluster_ca.as_ref().map_err(Problem::clone).and_then(|source| {
            let may_follow = stage == Stage::Finished || internal.is_copy_of(source);
            may_follow.then(|| source.ca.signer.clone()).ok_or_else(|| source.too_early())
        });
        let (for_listeners, refusal) = match followed {
            Ok(signer) => (signer, None),
            Err(problem) if internal.is_adopted() => {
                let message = format!("{problem}; the earlier CA goes on signing");
                let copy = Signer { end: internal.own.not_after, ..internal.signer() };
                (copy, Some(notice(StatusReason::CertificateRefused, message)))
            }
            Err(problem) => return Err(problem),
        };
        let public = published(io, owner, existing, for_listeners.roots.iter().map(Summary::pem).collect());
        let read = StrimziCa::BOTH.into_iter().zip([cluster_ca, clients_ca]);
        let sources = read.filter_map(|(which, source)| Some((which, source.ok()?))).collect();
        let adopted = Adopted { for_listeners, refusal, renewals: Vec::new(), warnings: Vec::new(), sources };
        let lifetimes = Lifetimes::of(settings, &mut Vec::new());
        Ok(Self { internal, clients, public, public_metadata: Metadata::default(), lifetimes, adopted: Some(adopted) })
    }

    /// With the clients' CA and the renewals that `settings` ask for. They must be in force, and their Secret looked up.
    pub fn following(
        mut self,
        io: &Reader,
        existing: &Existing,
        annotations: Option<&Labels>,
        settings: Option<&Certificates>,
    ) -> Result<Self, Problem> {
        if let Some(it) = settings {
            self.public_metadata =
                Metadata { labels: it.secret_labels.clone(), annotations: it.secret_annotations.clone() };
        }
        if let Some(Adopted { sources, renewals, warnings, .. }) = &mut self.adopted {
            for (which, source) in sources.iter() {
                let (settings, now) = (CaRenewal::of(settings, *which), io.clock.now());
                renewals.extend(source.renewal(settings, now, io.entropy.as_ref()));
                warnings.extend(source.warning(settings, now));
            }
            return Ok(self);
        }
        self.clients.follow(io, existing, brought_ca::secret_name(settings), annotations)?;
        if self.public.text(file::CA) != self.clients.bundle() {
            self.public = published(io, &self.internal.owner, existing, self.clients.bundle());
        }
        Ok(self)
    }

    pub fn overlap(&self, now: Timestamp) -> Overlap {
        Overlap { now, length: self.lifetimes.client_facing.renew_before }
    }
}

fn start_afresh(owner: &Owner) -> String {
    format!("delete the {} and apply it again (its volumes are kept)", owner.kind)
}

fn published(io: &Reader, owner: &Owner, existing: &Existing, bundle: String) -> SecretData {
    let earlier = SecretData::read(existing, &owner.layout().ca_certificate()).unwrap_or_default();
    let mut entries = SecretData::new([(file::CA, bundle)]);
    pkcs12::add_stores(&mut entries, &earlier, io.entropy.as_ref());
    entries
}
