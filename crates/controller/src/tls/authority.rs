//! The CA that a cluster's own ports trust, and the certificates that it signs.

use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use quorate_api::Problem;
use quorate_node_spec::file;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};

use crate::children::{Child, Existing};
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::world::{Credentials, Kind, World};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const CA_VALIDITY_DAYS: i32 = 3650;
const VALIDITY_DAYS: i32 = 365;
/// Early, since a node keeps the certificate that it started with.
const REISSUE_AFTER_DAYS: i32 = 30;
const ISSUED: &str = "quorate.dev/issued";
const CA_KEY: &str = "ca.key";
const SALT: &str = "salt";

/// Whom a certificate is for.
pub(crate) struct Subject {
    pub secret_name: String,
    pub common_name: String,
    /// Empty for one that is only ever a client.
    pub hosts: Vec<String>,
}

fn ca_name(owner: &Owner) -> String {
    owner.name_for("internal-ca")
}

pub(crate) struct Authority {
    owner: Owner,
    entries: Entries,
}

pub(crate) struct Certificate {
    secret_name: String,
    pub entries: Entries,
    /// When, in RFC 3339.
    issued: String,
}

impl Authority {
    pub fn secret_name(owner: &Owner) -> (Kind, String) {
        (Kind::Secret, ca_name(owner))
    }

    /// Reads the CA, or makes one for a cluster that is not running.
    pub fn open(world: &World, owner: &Owner, existing: &Existing<'_>, has_pods: bool) -> Result<Self, Problem> {
        if let Some(problem) = existing.foreign(Kind::Secret, &ca_name(owner)) {
            return Err(problem);
        }
        let entries = match Entries::read(existing, &ca_name(owner)) {
            Some(entries) => entries,
            // A node that restarted under a new CA would be cut off from the rest.
            None if has_pods => {
                return Err(problem(
                    owner,
                    &format!(
                        "is missing: restore it, or delete the {:?} and apply it again (its volumes are kept)",
                        owner.kind
                    ),
                ));
            }
            None => new_ca(world).map_err(|error| problem(owner, &format!("cannot be made: {error}")))?,
        };
        Ok(Self { owner: owner.clone(), entries })
    }

    pub fn salt(&self) -> String {
        self.entries.text(SALT)
    }

    /// Like the volumes, it outlives the resource.
    pub fn child(&self, owner: &Owner) -> Child {
        self.entries.child(owner.heir(&ca_name(owner)))
    }

    /// The one that exists, or a new one if that is spoilt or due.
    pub fn certificate(
        &self,
        world: &World,
        existing: &Existing<'_>,
        subject: &Subject,
    ) -> Result<Certificate, Problem> {
        let (name, now) = (subject.secret_name.clone(), world.clock.now());
        existing.foreign(Kind::Secret, &name).map_or(Ok(()), Err)?;
        let issued = existing
            .get(Kind::Secret, &name)
            .and_then(|secret| secret["metadata"]["annotations"][ISSUED].as_str()?.parse::<Timestamp>().ok());
        let is_current = |(entries, issued): &(Entries, Timestamp)| {
            [file::CERTIFICATE, file::KEY].iter().all(|key| !entries.text(key).is_empty())
                && entries.text(file::CA) == self.entries.text(file::CA)
                && now.duration_since(*issued) < DAY * REISSUE_AFTER_DAYS
        };
        let unusable = |_| problem(&self.owner, "does not hold a usable CA: restore it from a backup");
        let (entries, issued) = match Entries::read(existing, &name).zip(issued).filter(is_current) {
            Some(current) => current,
            None => (issue(world, subject, &self.entries).map_err(unusable)?, now),
        };
        Ok(Certificate { secret_name: name, entries, issued: issued.to_string() })
    }
}

impl Certificate {
    pub fn child(&self, owner: &Owner) -> Child {
        let mut metadata = owner.child(&self.secret_name);
        metadata.annotations.get_or_insert_default().insert(ISSUED.into(), self.issued.clone());
        self.entries.child(metadata)
    }

    pub fn credentials(&self) -> Arc<Credentials> {
        let text = |key| self.entries.text(key);
        Arc::new(Credentials { ca: text(file::CA), certificate: text(file::CERTIFICATE), key: text(file::KEY) })
    }
}

fn problem(owner: &Owner, message: &str) -> Problem {
    Problem::new(format!("Secret {}", ca_name(owner)), message)
}

fn parameters(
    names: Vec<String>,
    common_name: &str,
    now: Timestamp,
    days: i32,
) -> Result<CertificateParams, rcgen::Error> {
    let midnight = |offset: i32| {
        let date = now.checked_add(DAY * offset).unwrap_or(now).to_zoned(TimeZone::UTC).date();
        rcgen::date_time_ymd(date.year().into(), date.month().unsigned_abs(), date.day().unsigned_abs())
    };
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    // From yesterday, for clocks that lag.
    (parameters.not_before, parameters.not_after) = (midnight(-1), midnight(days));
    Ok(parameters)
}

fn new_ca(world: &World) -> Result<Entries, rcgen::Error> {
    let key = world.entropy.private_key()?;
    let mut parameters = parameters(Vec::new(), "quorate-internal-ca", world.clock.now(), CA_VALIDITY_DAYS)?;
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(Entries::new([
        (file::CA, parameters.self_signed(&key)?.pem()),
        (CA_KEY, key.serialize_pem()),
        (SALT, world.entropy.token()),
    ]))
}

fn issue(world: &World, subject: &Subject, ca: &Entries) -> Result<Entries, rcgen::Error> {
    let mut parameters = parameters(subject.hosts.clone(), &subject.common_name, world.clock.now(), VALIDITY_DAYS)?;
    let serves = (!subject.hosts.is_empty()).then_some(ExtendedKeyUsagePurpose::ServerAuth);
    parameters.extended_key_usages = serves.into_iter().chain([ExtendedKeyUsagePurpose::ClientAuth]).collect();
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    parameters.use_authority_key_identifier_extension = true;
    let issuer = Issuer::from_ca_cert_pem(&ca.text(file::CA), KeyPair::from_pem(&ca.text(CA_KEY))?)?;
    let key = world.entropy.private_key()?;
    let certificate = parameters.signed_by(&key, &issuer)?.pem();
    Ok(Entries::new([
        (file::CERTIFICATE, certificate),
        (file::KEY, key.serialize_pem()),
        (file::CA, ca.text(file::CA)),
    ]))
}
