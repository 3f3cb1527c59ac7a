//! A cluster's CAs, and their replacement.
//!
//! The old CA signs the new one, so whoever trusts only the old accepts what the new one issues. That saves the roll
//! that would spread trust first. All the state is in one Secret, so a step happens once whenever the operator stops.

use jiff::{SignedDuration, Timestamp};
use quorate_api::{Problem, keys};
use quorate_node_spec::file;
use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair, KeyUsagePurpose};

use super::x509::{self, Summary};
use crate::children::{Child, Existing, Labels};
use crate::digest::digest;
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::world::{Kind, World};

const VALIDITY: SignedDuration = SignedDuration::from_hours(10 * 8760);
const REPLACED_BEFORE: SignedDuration = SignedDuration::from_hours(2 * 8760);

const CA_KEY: &str = "ca.key";
const SALT: &str = "salt";
/// While a replacement is under way: the old CA, and the new one as the old has signed it.
const PREVIOUS: &str = "previous.crt";
const CROSS_SIGNED: &str = "cross-signed.crt";
/// A hash of the last token that asked for a replacement.
const TOKEN: &str = "token";
/// There if the last replacement was asked for, and so the old key may be in the wrong hands.
const DISTRUSTED: &str = "previous-distrusted";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    /// For the nodes' own ports.
    Internal,
    /// For listeners and users, so that no user can pose as a node.
    Clients,
}

impl Trust {
    fn name(self) -> &'static str {
        match self {
            Self::Internal => "internal-ca",
            Self::Clients => "clients-ca",
        }
    }

    pub fn secret_name(self, owner: &Owner) -> (Kind, String) {
        (Kind::Secret, owner.name_for(self.name()))
    }
}

pub(crate) struct Authority {
    pub(super) owner: Owner,
    trust: Trust,
    entries: Entries,
    pub(super) own: Summary,
}

impl Authority {
    /// As it is stored.
    pub fn read(owner: &Owner, existing: &Existing<'_>, trust: Trust) -> Option<Self> {
        Self::from(owner, trust, Entries::read(existing, &trust.secret_name(owner).1)?)
    }

    fn from(owner: &Owner, trust: Trust, entries: Entries) -> Option<Self> {
        Some(Self { owner: owner.clone(), trust, own: Summary::of_first(&entries.text(file::CA))?, entries })
    }

    /// Makes the CA if there is none, unless `relied_on` says what to do instead. Begins a replacement that is due.
    pub(super) fn open(
        world: &World,
        owner: &Owner,
        existing: &Existing<'_>,
        trust: Trust,
        relied_on: Option<String>,
        annotations: Option<&Labels>,
    ) -> Result<Self, Problem> {
        let (kind, name) = trust.secret_name(owner);
        existing.foreign(kind, &name).map_or(Ok(()), Err)?;
        let request = if trust == Trust::Internal { keys::REPLACE_CA } else { keys::REPLACE_CLIENTS_CA };
        let token = annotations.and_then(|all| all.get(request)).map(|token| digest(&token.as_str().into()));
        let entries = match (existing.get(kind, &name), Self::read(owner, existing, trust)) {
            (Some(_), None) => None,
            (None, _) => match relied_on {
                Some(cure) => {
                    return Err(Problem::new(format!("Secret {name}"), format!("is missing: restore it, or {cure}")));
                }
                None => first(world, trust, token).ok(),
            },
            (_, Some(current)) => {
                let is_asked = token.as_ref().is_some_and(|token| *token != current.entries.text(TOKEN));
                let is_due = current.own.not_after.duration_since(world.clock.now()) < REPLACED_BEFORE;
                if annotations.is_none() || current.is_being_replaced() || !(is_asked || is_due) {
                    return Ok(current);
                }
                current.successor(world, token.filter(|_| is_asked)).ok()
            }
        };
        entries.and_then(|entries| Self::from(owner, trust, entries)).ok_or_else(|| unusable(owner, trust))
    }

    fn successor(&self, world: &World, token: Option<String>) -> Result<Entries, rcgen::Error> {
        let (key, mut parameters) = new_ca(world, self.trust)?;
        let mut entries = Entries::new([
            (file::CA, parameters.self_signed(&key)?.pem()),
            (CA_KEY, key.serialize_pem()),
            (SALT, self.salt()),
            (PREVIOUS, self.entries.text(file::CA)),
            (DISTRUSTED, token.is_some().to_string()),
            (TOKEN, token.unwrap_or_else(|| self.entries.text(TOKEN))),
        ]);
        parameters.use_authority_key_identifier_extension = true;
        entries.set(CROSS_SIGNED, parameters.signed_by(&key, &self.issuer()?)?.pem());
        Ok(entries)
    }

    pub(super) fn issuer(&self) -> Result<Issuer<'static, KeyPair>, rcgen::Error> {
        Issuer::from_ca_cert_pem(&self.entries.text(file::CA), KeyPair::from_pem(&self.entries.text(CA_KEY))?)
    }

    pub(super) fn unusable(&self) -> Problem {
        unusable(&self.owner, self.trust)
    }

    /// It is kept across replacements.
    pub fn salt(&self) -> String {
        self.entries.text(SALT)
    }

    /// What to trust, in PEM.
    pub fn bundle(&self) -> String {
        [file::CA, PREVIOUS].map(|key| self.entries.text(key)).concat()
    }

    /// What follows each certificate that it issues.
    pub(super) fn chain_tail(&self) -> String {
        self.entries.text(CROSS_SIGNED)
    }

    pub(super) fn is_being_replaced(&self) -> bool {
        !self.entries.text(PREVIOUS).is_empty()
    }

    pub(super) fn distrusts_previous(&self) -> bool {
        self.entries.text(DISTRUSTED) == "true"
    }

    pub(super) fn made(&self) -> Timestamp {
        self.own.not_before.saturating_add(x509::BACKDATED).unwrap_or(Timestamp::MAX)
    }

    /// Like the volumes, it outlives the resource. `retire` ends a replacement.
    pub(super) fn child(&self, owner: &Owner, retire: bool) -> Child {
        let mut entries = self.entries.clone();
        entries.retain(|key| !retire || ![PREVIOUS, CROSS_SIGNED].contains(&key));
        entries.child(owner.heir(&self.trust.secret_name(owner).1))
    }
}

fn unusable(owner: &Owner, trust: Trust) -> Problem {
    Problem::new(
        format!("Secret {}", trust.secret_name(owner).1),
        "does not hold a usable CA: restore it from a backup",
    )
}

fn first(world: &World, trust: Trust, token: Option<String>) -> Result<Entries, rcgen::Error> {
    let (key, parameters) = new_ca(world, trust)?;
    let entries =
        [(file::CA, parameters.self_signed(&key)?.pem()), (CA_KEY, key.serialize_pem()), (SALT, world.entropy.token())];
    Ok(Entries::new(entries.into_iter().chain(token.map(|token| (TOKEN, token)))))
}

fn new_ca(world: &World, trust: Trust) -> Result<(KeyPair, CertificateParams), rcgen::Error> {
    // Each has a name of its own, so a certificate tells which of them signed it.
    let (name, now) =
        (format!("quorate-{}-{}", trust.name(), digest(&world.entropy.token().into())), world.clock.now());
    let mut parameters = x509::parameters(Vec::new(), &name, now, now.saturating_add(VALIDITY).unwrap_or(now))?;
    // Room for its successor.
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(1));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok((world.entropy.private_key()?, parameters))
}
