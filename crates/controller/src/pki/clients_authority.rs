//! The clients' CA of a cluster: Quorate's own, or the user's, and those that it has lately replaced.
//!
//! Quorate's Secret holds a copy of each CA of the user's that is still trusted. So certificates are still issued while
//! the user's Secret is bad, and a former CA can sign for listeners until clients trust the new one.
//!
//! With Strimzi's layout, Strimzi's clients' CA takes the place of the user's, and signs only for users.

use jiff::Timestamp;
use quorate_api::adoption::StrimziCa;
use quorate_api::{ClusterLayout, Notice, Problem, StatusReason, keys};
use serde_json::json;

use crate::conditions::notice;
use crate::objects::child::{Child, Labels};
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::adopted_ca::{AdoptedCa, Stage};
use crate::pki::authority::{Authority, Trust, unusable};
use crate::pki::brought_ca::{BroughtCa, FIELD};
use crate::pki::signer::{Origin, Signer};
use crate::pki::succession::{Overlap, Succession};
use crate::pki::x509::Summary;
use crate::ports::kubernetes::{Kind, decode_text};
use crate::reader::Reader;
use crate::state::CA_SUCCESSION;

/// A listener names them all in one handshake message.
const MOST_FORMER: usize = 10;

#[derive(Clone)]
pub struct ClientsAuthority {
    /// Quorate's. It is there even while nobody trusts it.
    pub generated: Authority,
    own_signer: Signer,
    succession: Succession,
    /// The user's Secret, if the spec names one.
    pub source: Option<String>,
    /// Why the user's Secret is not followed.
    pub refusal: Option<Notice>,
    is_asked_to_replace: bool,
    /// More CAs whose clients a listener takes, in PEM.
    also_trusted: String,
}

fn stored_succession(owner: &Owner, existing: &Existing) -> Option<Succession> {
    let entries = SecretData::read(existing, &owner.layout().clients_ca()).unwrap_or_default();
    let text = entries.text(CA_SUCCESSION);
    if text.is_empty() { Some(Succession::default()) } else { decode_text(&text) }
}

impl ClientsAuthority {
    /// `None` if its Secret is missing or unreadable.
    pub fn read(owner: &Owner, existing: &Existing) -> Option<Self> {
        Some(Self::new(Authority::read(owner, existing, Trust::Clients)?, stored_succession(owner, existing)?))
    }

    /// As [`Authority::open`]. Quorate's CA is not replaced while the user's has taken its place.
    pub fn open(
        io: &Reader,
        owner: &Owner,
        existing: &Existing,
        relied_on: Option<String>,
        annotations: Option<&Labels>,
    ) -> Result<Self, Problem> {
        let succession = stored_succession(owner, existing).ok_or_else(|| unusable(owner, Trust::Clients))?;
        let requests = annotations.filter(|_| succession.current.is_none());
        let own = Authority::open(io, owner, existing, Trust::Clients, relied_on, requests)?;
        Ok(Self { is_asked_to_replace: own.is_asked_to_replace(annotations), ..Self::new(own, succession) })
    }

    fn new(own: Authority, succession: Succession) -> Self {
        Self {
            own_signer: own.signer(),
            generated: own,
            succession,
            source: None,
            refusal: None,
            is_asked_to_replace: false,
            also_trusted: String::new(),
        }
    }

    /// Takes up Strimzi's clients' CA. A lost copy is made again, and Quorate's own CA never signs.
    pub fn adopt(
        io: &Reader,
        owner: &Owner,
        existing: &Existing,
        (source, stage): (&Result<AdoptedCa, Problem>, Stage),
        annotations: Option<&Labels>,
    ) -> Result<Self, Problem> {
        let mut clients = Self::open(io, owner, existing, None, None)?;
        clients.is_asked_to_replace = annotations.is_some_and(|all| all.contains_key(keys::REPLACE_CLIENTS_CA));
        clients.also_trusted = source.as_ref().map(|it| it.also_trusted.clone()).unwrap_or_default();
        if stage == Stage::Unused || clients.succession.current.is_none() {
            clients.succession = Succession::starting_with(Some(source.as_ref().map_err(Problem::clone)?.ca.clone()));
            return Ok(clients);
        }
        let wanted = source.as_ref().map_err(Problem::to_string).and_then(|source| match stage {
            _ if clients.succession.is_current(Some(&source.ca)) => Ok(source.ca.clone()),
            Stage::Finished => clients.with_room_for(source.ca.clone(), &StrimziCa::Clients.key_secret(&owner.name)),
            _ => Err(source.too_early().to_string()),
        });
        match wanted {
            // While paused, no change could be stored.
            _ if annotations.is_none() => {}
            Ok(ca) => clients.succession.follow(Some(ca), &clients.own_signer),
            Err(fault) => {
                let message = format!("{fault}; the earlier CA goes on signing");
                clients.refusal = Some(notice(StatusReason::CertificateRefused, message));
            }
        }
        Ok(clients)
    }

    fn is_adopted(&self) -> bool {
        self.generated.owner.cluster_layout == ClusterLayout::Strimzi
    }

    /// Takes up the CA in the Secret `source`, or without one goes back to Quorate's.
    pub fn follow(
        &mut self,
        io: &Reader,
        existing: &Existing,
        source: Option<&String>,
        annotations: Option<&Labels>,
    ) -> Result<(), Problem> {
        self.source = source.cloned();
        // While paused, no change could be stored.
        if annotations.is_none() {
            return Ok(());
        }
        let wanted = match source.map(|secret| self.wanted(existing, secret, io.clock.now())).transpose() {
            Ok(wanted) => wanted,
            Err(fault) => {
                let message = format!("{FIELD}: {fault}; the earlier CA goes on signing");
                self.refusal = Some(notice(StatusReason::CertificateRefused, message));
                return Ok(());
            }
        };
        // Trusting the old one again would revive the certificates that it issued.
        if wanted.is_none() && !self.succession.trusts_quorates() {
            self.generated = self.generated.afresh(io, annotations)?;
            self.own_signer = self.generated.signer();
        }
        match existing.has(Kind::Secret, &self.generated.owner.layout().clients_ca()) {
            true => self.succession.follow(wanted, &self.own_signer),
            false => self.succession = Succession::starting_with(wanted),
        }
        Ok(())
    }

    fn wanted(&self, existing: &Existing, secret: &str, now: Timestamp) -> Result<BroughtCa, String> {
        self.with_room_for(BroughtCa::read(existing, secret, now)?, secret)
    }

    fn with_room_for(&self, ca: BroughtCa, secret: &str) -> Result<BroughtCa, String> {
        if self.succession.former_count() >= MOST_FORMER && !self.succession.is_current(Some(&ca)) {
            return Err(format!(
                "the Secret {secret} has a new CA while {MOST_FORMER} former ones are still trusted: lower certificates.renewBefore"
            ));
        }
        Ok(ca)
    }

    /// What clients trust, in PEM.
    pub fn bundle(&self) -> String {
        match self.succession.current.is_none() && self.succession.former_count() == 0 {
            true => self.generated.bundle(),
            false => self.succession.roots(&self.own_signer).into_iter().map(Summary::pem).collect(),
        }
    }

    /// The user's CAs whose clients a listener takes, in PEM. Those above them are left out, as they sign for others too.
    pub fn brought_issuers(&self) -> String {
        let brought = self.succession.all(&self.own_signer).into_iter().filter(|ca| ca.origin == Origin::User);
        String::from_iter(brought.map(|ca| ca.certificate.pem())) + &self.also_trusted
    }

    /// The same for Quorate's.
    pub fn own_issuers(&self) -> String {
        if self.succession.trusts_quorates() { self.generated.bundle() } else { String::new() }
    }

    pub fn for_users(&self, now: Timestamp) -> Signer {
        let signer = self.succession.for_users(&self.own_signer, now).clone();
        // Strimzi gives a user its certificate with no chain, as the listeners trust the CA itself.
        if self.is_adopted() { Signer { tail: String::new(), ..signer.outlived() } } else { signer }
    }

    /// Whether the certificate is from a CA that the listeners trust for users.
    pub fn has_signed(&self, leaf: &Summary) -> bool {
        self.succession.all(&self.own_signer).into_iter().any(|ca| ca.has_signed(leaf))
    }

    /// `earlier` is the port's last certificate from Quorate. A port that has none has no clients to wait for.
    pub fn for_listener(&self, earlier: Option<&Summary>, overlap: Overlap) -> &Signer {
        let newest = self.succession.newest(&self.own_signer);
        match earlier.is_some_and(|leaf| !newest.has_signed(leaf)) {
            true => self.succession.for_listeners(&self.own_signer, overlap),
            false => newest,
        }
    }

    /// When the user's CA expires.
    pub fn brought_expiry(&self) -> Option<Timestamp> {
        Some(self.succession.current.as_ref()?.signer.end)
    }

    fn own_overlap_ends(&self, overlap: Overlap) -> Timestamp {
        self.generated.made().saturating_add(overlap.length).unwrap_or(Timestamp::MAX)
    }

    /// Its Secret. A former CA goes once the listeners have loaded their stores, and clients have had their time.
    pub fn child(&self, owner: &Owner, is_loaded: bool, overlap: Overlap) -> Child {
        let (mut own, mut succession) = (self.generated.clone(), self.succession.clone());
        if is_loaded {
            succession.advance(&self.own_signer, overlap);
        }
        // Once there, the key is overwritten and never left out: after a restore, an apply could not remove it.
        if succession.current.is_some() || succession.former_count() > 0 || !own.entries.text(CA_SUCCESSION).is_empty()
        {
            own.entries.set(CA_SUCCESSION, json!(succession).to_string());
        }
        own.child(owner, is_loaded && self.own_overlap_ends(overlap) < overlap.now)
    }

    pub fn warnings(&self, overlap: Overlap) -> Vec<Notice> {
        let mut warnings = Vec::new();
        let own_deadline = self.generated.is_being_replaced().then(|| self.own_overlap_ends(overlap));
        if let Some(deadline) =
            self.succession.deadline(&self.own_signer, overlap).into_iter().chain(own_deadline).min()
        {
            let public = self.generated.owner.layout().ca_certificate();
            let message = format!(
                "the clients' CA is being replaced: clients must load the Secret {public} and their own again before {deadline}"
            );
            warnings.push(notice(StatusReason::ReplacingClientsCa, message));
        }
        if self.is_adopted() && self.is_asked_to_replace {
            let (ca, cluster) = (StrimziCa::Clients, &self.generated.owner.name);
            let message = format!(
                "{} replaces nothing with layout: Strimzi. Put a new CA in the Secrets {} and {}, and remove the annotation",
                keys::REPLACE_CLIENTS_CA,
                ca.certificate_secret(cluster),
                ca.key_secret(cluster)
            );
            warnings.push(notice(StatusReason::ClientsCaNotReplaced, message));
        }
        let (Some(ca), Some(secret)) = (&self.succession.current, &self.source) else { return warnings };
        if ca.is_expiring(overlap.now) {
            let message = format!(
                "{FIELD}: the CA lasts until {}, and so does every certificate from it: renew it in the Secret {secret}",
                ca.signer.end
            );
            warnings.push(notice(StatusReason::ClientsCaExpiring, message));
        }
        if self.is_asked_to_replace {
            let message = format!(
                "{} replaces nothing, as the CA is your own: put a new one in the Secret {secret}, and remove the annotation",
                keys::REPLACE_CLIENTS_CA
            );
            warnings.push(notice(StatusReason::ClientsCaNotReplaced, message));
        }
        warnings
    }
}
