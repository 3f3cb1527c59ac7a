//! The CAs that Quorate makes for a cluster, and their replacement.
//!
//! The old CA cross-signs the new one, so whoever trusts only the old CA accepts what the new one issues. That saves a
//! rolling restart to distribute trust first. All the state is in one Secret, so a crash cannot leave a step half done.
//!
//! With Strimzi's layout, the internal CA starts as a copy of Strimzi's cluster CA.

use jiff::{SignedDuration, Timestamp};
use quorate_api::{ClusterLayout, Problem, keys};
use quorate_node_spec::file;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, KeyUsagePurpose};

use crate::digest::digest;
use crate::objects::child::{Child, Labels};
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::adopted_ca::{AdoptedCa, Stage};
use crate::pki::brought_ca::BroughtCa;
use crate::pki::signer::{Origin, Signer};
use crate::pki::x509::{self, Summary};
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;
use crate::state::{CA_KEY, CA_SALT, CA_TOKEN, CROSS_SIGNED_CA, PREVIOUS_CA, PREVIOUS_CA_DISTRUSTED};

const VALIDITY: SignedDuration = SignedDuration::from_hours(10 * 8760);
const REPLACED_BEFORE: SignedDuration = SignedDuration::from_hours(2 * 8760);

#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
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

    /// A hash of the token in the annotation that asks for a replacement.
    fn token(self, annotations: Option<&Labels>) -> Option<String> {
        let request = if self == Self::Internal { keys::REPLACE_CA } else { keys::REPLACE_CLIENTS_CA };
        Some(digest(&annotations?.get(request)?.as_str().into()))
    }

    pub fn secret_name(self, owner: &Owner) -> (Kind, String) {
        let name = match self {
            Self::Internal => owner.layout().internal_ca(),
            Self::Clients => owner.layout().clients_ca(),
        };
        (Kind::Secret, name)
    }
}

#[derive(Clone)]
pub struct Authority {
    pub owner: Owner,
    trust: Trust,
    pub(super) entries: SecretData,
    pub own: Summary,
}

impl Authority {
    /// `None` if its Secret is missing or holds no certificate.
    pub fn read(owner: &Owner, existing: &Existing, trust: Trust) -> Option<Self> {
        Self::from(owner, trust, SecretData::read(existing, &trust.secret_name(owner).1)?)
    }

    fn from(owner: &Owner, trust: Trust, entries: SecretData) -> Option<Self> {
        Some(Self { owner: owner.clone(), trust, own: Summary::of_first(&entries.text(file::CA))?, entries })
    }

    /// Loads the CA, and begins a replacement that is due. A missing CA is generated, unless `relied_on` is set: that
    /// is then the remedy to tell the user.
    pub fn open(
        io: &Reader,
        owner: &Owner,
        existing: &Existing,
        trust: Trust,
        relied_on: Option<String>,
        annotations: Option<&Labels>,
    ) -> Result<Self, Problem> {
        let (kind, name) = trust.secret_name(owner);
        existing.foreign(kind, &name).map_or(Ok(()), Err)?;
        let token = trust.token(annotations);
        let entries = match (existing.metadata(kind, &name), Self::read(owner, existing, trust)) {
            (Some(_), None) => None,
            (None, _) => match relied_on {
                Some(remedy) => return Err(missing(&name, &remedy)),
                None => first(io, trust, token).ok(),
            },
            (_, Some(current)) => {
                let is_asked = current.is_asked_to_replace(annotations);
                let is_due = current.own.not_after.duration_since(io.clock.now()) < REPLACED_BEFORE;
                if annotations.is_none() || current.is_being_replaced() || !(is_asked || is_due) {
                    return Ok(current);
                }
                current.successor(io, token.filter(|_| is_asked)).ok()
            }
        };
        entries.and_then(|entries| Self::from(owner, trust, entries)).ok_or_else(|| unusable(owner, trust))
    }

    /// As [`Self::open`], for the internal CA of a cluster whose nodes trust Strimzi's cluster CA.
    pub fn adopt(
        io: &Reader,
        owner: &Owner,
        existing: &Existing,
        (source, stage): (&Result<AdoptedCa, Problem>, Stage),
        relied_on: Option<String>,
        annotations: Option<&Labels>,
    ) -> Result<Self, Problem> {
        let trust = Trust::Internal;
        let (kind, name) = trust.secret_name(owner);
        existing.foreign(kind, &name).map_or(Ok(()), Err)?;
        let copy = |salt: String| -> Result<Self, Problem> {
            let Signer { key, tail, roots, .. } = &source.as_ref().map_err(Problem::clone)?.ca.signer;
            let chain = tail.clone() + &String::from_iter(roots.iter().map(Summary::pem));
            let entries = SecretData::new([(file::CA, chain), (CA_KEY, key.clone()), (CA_SALT, salt)]);
            Self::from(owner, trust, entries).ok_or_else(|| unusable(owner, trust))
        };
        let Some(current) = Self::read(owner, existing, trust) else {
            return match relied_on {
                _ if existing.has(kind, &name) => Err(unusable(owner, trust)),
                Some(remedy) => Err(missing(&name, &remedy)),
                None => copy(io.entropy.token()),
            };
        };
        if !current.is_adopted() {
            return Self::open(io, owner, existing, trust, None, annotations);
        }
        let has_same_key = source.as_ref().ok().map(|source| current.is_copy_of(source));
        let is_asked = current.is_asked_to_replace(annotations);
        match copy_step(stage, has_same_key, is_asked) {
            _ if annotations.is_none() => Ok(current),
            CopyStep::Keep => Ok(current),
            CopyStep::Refresh => copy(current.salt()),
            CopyStep::Replace => {
                let entries = current.successor(io, trust.token(annotations).filter(|_| is_asked)).ok();
                entries.and_then(|entries| Self::from(owner, trust, entries)).ok_or_else(|| unusable(owner, trust))
            }
        }
    }

    /// Whether it is a copy of Strimzi's cluster CA.
    pub fn is_adopted(&self) -> bool {
        let is_quorates = self.own.common_name.starts_with(&format!("quorate-{}-", self.trust.name()));
        self.owner.cluster_layout == ClusterLayout::Strimzi && !is_quorates
    }

    pub fn is_copy_of(&self, source: &AdoptedCa) -> bool {
        self.own.identity() == source.ca.signer.certificate.identity()
    }

    pub fn is_asked_to_replace(&self, annotations: Option<&Labels>) -> bool {
        self.trust.token(annotations).is_some_and(|token| token != self.entries.text(CA_TOKEN))
    }

    /// A new CA in its place, with no overlap. For one that nobody trusts any more.
    pub fn afresh(&self, io: &Reader, annotations: Option<&Labels>) -> Result<Self, Problem> {
        let mut entries = first(io, self.trust, self.trust.token(annotations)).map_err(|_| self.unusable())?;
        entries.set(CA_SALT, self.salt());
        Self::from(&self.owner, self.trust, entries).ok_or_else(|| self.unusable())
    }

    fn successor(&self, io: &Reader, token: Option<String>) -> Result<SecretData, rcgen::Error> {
        let (key, mut parameters) = new_ca(io, self.trust)?;
        let mut entries = SecretData::new([
            (file::CA, parameters.self_signed(&key)?.pem()),
            (CA_KEY, key.serialize_pem()),
            (CA_SALT, self.salt()),
            (PREVIOUS_CA, self.entries.text(file::CA)),
            (PREVIOUS_CA_DISTRUSTED, token.is_some().to_string()),
            (CA_TOKEN, token.unwrap_or_else(|| self.entries.text(CA_TOKEN))),
        ]);
        parameters.use_authority_key_identifier_extension = true;
        entries.set(CROSS_SIGNED_CA, self.signer().sign(&parameters, &key)?);
        Ok(entries)
    }

    pub fn signer(&self) -> Signer {
        if self.is_adopted()
            && let Ok(ca) = BroughtCa::try_from([CA_KEY, file::CA].map(|key| self.entries.text(key)).concat())
        {
            return ca.signer.outlived();
        }
        Signer {
            origin: Origin::Quorate,
            certificate: self.own.clone(),
            key: self.entries.text(CA_KEY),
            // Empty unless a replacement is under way.
            tail: self.entries.text(CROSS_SIGNED_CA),
            roots: x509::summaries(&self.bundle()),
            end: self.own.not_after,
        }
    }

    pub fn unusable(&self) -> Problem {
        unusable(&self.owner, self.trust)
    }

    /// It is kept across replacements.
    pub fn salt(&self) -> String {
        self.entries.text(CA_SALT)
    }

    /// What to trust, in PEM.
    pub fn bundle(&self) -> String {
        [file::CA, PREVIOUS_CA].map(|key| self.entries.text(key)).concat()
    }

    /// The same without the CAs above an adopted one, as those sign for others too. Only OpenSSL needs them.
    pub fn issuers(&self) -> String {
        let firsts = [file::CA, PREVIOUS_CA].map(|key| Summary::of_first(&self.entries.text(key)));
        firsts.iter().flatten().map(Summary::pem).collect()
    }

    pub fn is_being_replaced(&self) -> bool {
        !self.entries.text(PREVIOUS_CA).is_empty()
    }

    pub fn distrusts_previous(&self) -> bool {
        self.entries.text(PREVIOUS_CA_DISTRUSTED) == "true"
    }

    pub fn made(&self) -> Timestamp {
        self.own.not_before.saturating_add(x509::BACKDATED).unwrap_or(Timestamp::MAX)
    }

    /// Like the volumes, it outlives the resource. `retire` ends a replacement.
    pub fn child(&self, owner: &Owner, retire: bool) -> Child {
        let mut entries = self.entries.clone();
        entries.retain(|key| !retire || ![PREVIOUS_CA, CROSS_SIGNED_CA].contains(&key));
        entries.child(owner.retained_child(&self.trust.secret_name(owner).1))
    }
}

/// What becomes of the internal CA while it is a copy of Strimzi's cluster CA.
#[derive(Debug, PartialEq)]
enum CopyStep {
    Keep,
    Refresh,
    /// By a CA of Quorate's. Only Java and the operator see the cross-signed certificate, and both take it although
    /// Strimzi's path length forbids it.
    Replace,
}

/// `has_same_key` is `None` while Strimzi's Secrets hold no usable CA. Running nodes cannot be made to trust a new key
/// there, so they move to a CA of Quorate's instead.
fn copy_step(stage: Stage, has_same_key: Option<bool>, is_asked: bool) -> CopyStep {
    match (stage, has_same_key) {
        (Stage::Finished, _) if is_asked => CopyStep::Replace,
        (Stage::Finished, Some(false)) => CopyStep::Replace,
        (Stage::Unused, _) | (_, Some(true)) => CopyStep::Refresh,
        _ => CopyStep::Keep,
    }
}

fn missing(secret: &str, remedy: &str) -> Problem {
    Problem::new(format!("Secret {secret}"), format!("is missing: restore it, or {remedy}"))
}

pub fn unusable(owner: &Owner, trust: Trust) -> Problem {
    Problem::new(
        format!("Secret {}", trust.secret_name(owner).1),
        "does not hold a usable CA: restore it from a backup",
    )
}

fn first(io: &Reader, trust: Trust, token: Option<String>) -> Result<SecretData, rcgen::Error> {
    let (key, parameters) = new_ca(io, trust)?;
    let entries =
        [(file::CA, parameters.self_signed(&key)?.pem()), (CA_KEY, key.serialize_pem()), (CA_SALT, io.entropy.token())];
    Ok(SecretData::new(entries.into_iter().chain(token.map(|token| (CA_TOKEN, token)))))
}

fn new_ca(io: &Reader, trust: Trust) -> Result<(KeyPair, CertificateParams), rcgen::Error> {
    // Each has a name of its own, so a certificate tells which of them signed it.
    let (name, now) = (format!("quorate-{}-{}", trust.name(), digest(&io.entropy.token().into())), io.clock.now());
    let mut parameters = x509::parameters(Vec::new(), &name, now, now.saturating_add(VALIDITY).unwrap_or(now))?;
    // A path length of 1 lets it cross-sign its replacement.
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(1));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok((io.entropy.private_key()?, parameters))
}

#[test]
fn an_adopted_ca_is_replaced_only_once_the_takeover_is_finished_and_someone_has_asked() {
    for (stage, has_same_key, is_asked, expected) in [
        (Stage::Unused, Some(false), true, CopyStep::Refresh),
        (Stage::Reversible, Some(true), true, CopyStep::Refresh),
        (Stage::Reversible, Some(false), false, CopyStep::Keep),
        (Stage::Finished, Some(true), false, CopyStep::Refresh),
        (Stage::Finished, None, false, CopyStep::Keep),
        (Stage::Finished, None, true, CopyStep::Replace),
        (Stage::Finished, Some(true), true, CopyStep::Replace),
        (Stage::Finished, Some(false), false, CopyStep::Replace),
    ] {
        assert_eq!(copy_step(stage, has_same_key, is_asked), expected, "{stage:?} {has_same_key:?} {is_asked}");
    }
}
