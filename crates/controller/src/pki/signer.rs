//! A CA with its key, whoever made it, and the certificates that it issues.

use jiff::{SignedDuration, Timestamp};
use pkcs8::der::asn1::{AnyRef, BitStringRef};
use pkcs8::der::{Decode, Encode};
use quorate_api::Lifetime;
use rcgen::{
    CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, Issuer, KeyPair, KeyUsagePurpose, SigningKey,
};

use crate::pki::x509::{self, Signature, Summary};
use crate::reader::Reader;

/// Places among the signed fields of a version 3 certificate.
const SERIAL_FIELD: usize = 1;
const ALGORITHM_FIELD: usize = 2;
const ISSUER_FIELD: usize = 3;
const VALIDITY_FIELD: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Client,
    Server,
    Peer,
}

/// Whom a certificate is for.
pub struct Subject {
    pub common_name: String,
    /// It comes before the common name, so Kafka writes the subject as `CN=…,O=…`.
    pub organization: Option<&'static str>,
    pub hosts: Vec<String>,
    pub usage: Usage,
}

impl Subject {
    pub fn new(common_name: &str, hosts: Vec<String>, usage: Usage) -> Self {
        Self { common_name: common_name.to_owned(), organization: None, hosts, usage }
    }

    fn name(&self) -> DistinguishedName {
        let mut name = DistinguishedName::new();
        if let Some(organization) = self.organization {
            name.push(DnType::OrganizationName, organization);
        }
        name.push(DnType::CommonName, self.common_name.as_str());
        name
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Quorate,
    User,
}

/// Has no `Debug`, as it holds a key.
#[derive(Clone)]
pub struct Signer {
    pub origin: Origin,
    pub certificate: Summary,
    /// PKCS#8, in PEM.
    pub key: String,
    /// What follows each certificate that it issues, in PEM.
    pub tail: String,
    /// What a client trusts in order to accept those.
    pub roots: Vec<Summary>,
    /// When it expires, or a CA above it does.
    pub end: Timestamp,
}

impl Signer {
    /// For a CA that is renewed with the same key. Its certificates stay valid under the renewed one, so they are not cut
    /// short, which would cost each node a restart in every life of the CA.
    pub fn outlived(self) -> Self {
        Self { end: Timestamp::MAX, ..self }
    }

    /// A certificate with its chain, and its key, in PEM. The `earlier` pair is kept while it is current.
    pub fn keep_or_issue(
        &self,
        io: &Reader,
        earlier: Option<(String, String)>,
        subject: &Subject,
        lifetime: Lifetime,
    ) -> Result<(String, String), rcgen::Error> {
        let now = io.clock.now();
        match earlier {
            Some((chain, key)) if !key.is_empty() && self.is_current(&chain, subject, lifetime, now) => {
                Ok((chain, key))
            }
            _ => {
                let key = io.entropy.private_key()?;
                Ok((self.issue(&key, subject, lifetime.validity, now)?, key.serialize_pem()))
            }
        }
    }

    /// Not if it is unreadable, is due for renewal, lacks a host name, or predates a change of the CA.
    pub fn is_current(&self, chain: &str, subject: &Subject, lifetime: Lifetime, now: Timestamp) -> bool {
        let chain = x509::chain(chain);
        let Some(leaf) = chain.first().and_then(|der| Summary::of(der)) else { return false };
        let left = leaf.not_after.duration_since(now);
        // One that ends with the CA is not renewed, as the next would last no longer.
        let is_due = left <= lifetime.renew_before && leaf.not_after < self.end;
        let lasts_too_long = left >= lifetime.validity + lifetime.validity / 100 || leaf.not_after > self.end;
        !is_due
            && !lasts_too_long
            && chain[1..] == x509::chain(&self.tail)
            && leaf.common_name == subject.common_name
            && leaf.organization == subject.organization.unwrap_or_default()
            && subject.hosts.iter().all(|host| leaf.hosts.contains(host))
            && self.has_signed(&leaf)
    }

    pub fn has_signed(&self, leaf: &Summary) -> bool {
        match self.origin {
            // Each has a name of its own.
            Origin::Quorate => leaf.issuer == self.certificate.common_name,
            Origin::User => leaf.signature_by(&self.certificate) == Signature::Verified,
        }
    }

    pub fn issuer(&self) -> Result<Issuer<'static, KeyPair>, rcgen::Error> {
        Issuer::from_ca_cert_pem(&self.certificate.pem(), KeyPair::from_pem(&self.key)?)
    }

    pub fn issue(
        &self,
        key: &KeyPair,
        subject: &Subject,
        validity: SignedDuration,
        now: Timestamp,
    ) -> Result<String, rcgen::Error> {
        let end = now.saturating_add(validity).unwrap_or(now).min(self.end);
        let mut parameters = x509::parameters(subject.hosts.clone(), &subject.common_name, now.min(end), end)?;
        parameters.distinguished_name = subject.name();
        let purposes = [
            (Usage::Client, ExtendedKeyUsagePurpose::ServerAuth),
            (Usage::Server, ExtendedKeyUsagePurpose::ClientAuth),
        ];
        parameters.extended_key_usages =
            purposes.into_iter().filter(|(unless, _)| subject.usage != *unless).map(|(_, purpose)| purpose).collect();
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.use_authority_key_identifier_extension = true;
        Ok(self.sign(&parameters, key)? + &self.tail)
    }

    /// Its own certificate, self-signed, for as long again as it lasted. Only the dates and the serial number change.
    pub fn renewed(&self, now: Timestamp) -> Option<String> {
        let (key, old) = (KeyPair::from_pem(&self.key).ok()?, &self.certificate);
        let end = now.saturating_add(old.not_after.duration_since(old.not_before)).ok()?;
        let mut parameters = x509::parameters(Vec::new(), &old.common_name, now, end).ok()?;
        parameters.serial_number = Some(now.as_second().unsigned_abs().into());
        let draft = parameters.self_signed(&key).ok()?;
        let (mut fields, drafted) = (signed_fields(old.der())?, signed_fields(draft.der())?);
        for place in [SERIAL_FIELD, ALGORITHM_FIELD, VALIDITY_FIELD] {
            *fields.get_mut(place)? = *drafted.get(place)?;
        }
        Some(x509::to_pem(&signed(fields, &key)?))
    }

    pub fn sign(&self, parameters: &CertificateParams, key: &KeyPair) -> Result<String, rcgen::Error> {
        let issuer = self.issuer()?;
        let draft = parameters.signed_by(key, &issuer)?;
        let exact =
            self.certificate.parsed().and_then(|ca| with_issuer(draft.der(), ca.subject().as_raw(), issuer.key()));
        Ok(x509::to_pem(&exact.ok_or(rcgen::Error::CouldNotParseCertificate)?))
    }
}

/// rcgen keeps one attribute of each type in the issuer's name, so it misspells one such as `DC=corp, DC=example`. The
/// certificate then gets the CA's own `name`, and is signed again.
fn with_issuer(certificate: &[u8], name: &[u8], key: &KeyPair) -> Option<Vec<u8>> {
    let mut fields = signed_fields(certificate)?;
    let (issuer, name) = (fields.get_mut(ISSUER_FIELD)?, AnyRef::from_der(name).ok()?);
    if *issuer == name {
        return Some(certificate.to_vec());
    }
    *issuer = name;
    signed(fields, key)
}

fn signed_fields(certificate: &[u8]) -> Option<Vec<AnyRef<'_>>> {
    let [body, _algorithm, _signature] = <[AnyRef<'_>; 3]>::from_der(certificate).ok()?;
    body.decode_as().ok()
}

/// The certificate with these fields, which must name the algorithm of `key`.
fn signed(fields: Vec<AnyRef<'_>>, key: &KeyPair) -> Option<Vec<u8>> {
    let algorithm = *fields.get(ALGORITHM_FIELD)?;
    let body = fields.to_der().ok()?;
    let signature = key.sign(&body).ok()?;
    let signature = BitStringRef::from_bytes(&signature).ok()?.to_der().ok()?;
    [AnyRef::from_der(&body).ok()?, algorithm, AnyRef::from_der(&signature).ok()?].to_der().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pki::test_ca::{TestCa, day};

    const LIFETIME: Lifetime =
        Lifetime { validity: SignedDuration::from_hours(90 * 24), renew_before: SignedDuration::from_hours(30 * 24) };

    fn signer(ca: &TestCa) -> Signer {
        let certificate = Summary::of_first(&ca.pem).unwrap();
        let (roots, end) = (vec![certificate.clone()], certificate.not_after);
        Signer { origin: Origin::User, certificate, key: ca.key.serialize_pem(), tail: String::new(), roots, end }
    }

    fn user() -> Subject {
        Subject::new("audit", Vec::new(), Usage::Client)
    }

    fn issue(signer: &Signer, on: i64) -> String {
        signer.issue(&KeyPair::generate().unwrap(), &user(), LIFETIME.validity, day(on)).unwrap()
    }

    #[test]
    fn nothing_outlives_the_ca_and_what_ends_with_it_is_not_issued_again() {
        let ca = TestCa::root("company", 40);
        let issued = issue(&signer(&ca), 0);
        assert_eq!(Summary::of_first(&issued).unwrap().not_after, day(40));
        for (case, ca, on, is_current) in [
            ("it is new", signer(&ca), 0, true),
            ("the CA is near its end", signer(&ca), 39, true),
            ("the CA has expired", signer(&ca), 41, true),
            ("the CA is renewed, and there is time", signer(&ca.renewed(400)), 5, true),
            ("the CA is renewed, and it is due", signer(&ca.renewed(400)), 11, false),
            ("the CA now ends sooner", signer(&ca.renewed(35)), 0, false),
            ("the CA has a new key and its old name", signer(&TestCa::root("company", 40)), 0, false),
        ] {
            assert_eq!(ca.is_current(&issued, &user(), LIFETIME, day(on)), is_current, "{case}");
        }
    }

    #[test]
    fn a_ca_that_keeps_its_key_cuts_nothing_short_and_the_organization_comes_first() {
        let ca = TestCa::strimzis(40);
        let subject = Subject { organization: Some("io.strimzi"), ..user() };
        let issued = signer(&ca).outlived().issue(&KeyPair::generate().unwrap(), &subject, LIFETIME.validity, day(0));
        let issued = issued.unwrap();
        let leaf = Summary::of_first(&issued).unwrap();
        assert_eq!(leaf.parsed().unwrap().subject().to_string(), "O=io.strimzi, CN=audit");
        assert_eq!(leaf.not_after, day(90));
        for (ca, subject, on, is_current) in [
            (signer(&ca), &subject, 39, true),
            (signer(&ca.renewed(400)), &subject, 59, true),
            (signer(&ca.renewed(400)), &subject, 61, false),
            (signer(&ca), &user(), 0, false),
        ] {
            assert_eq!(ca.outlived().is_current(&issued, subject, LIFETIME, day(on)), is_current, "day {on}");
        }
    }

    #[test]
    fn a_ca_whose_name_repeats_an_attribute_is_named_exactly() {
        let ca = signer(&TestCa::root_with("company", 400, |parameters| {
            let common_name_again = rcgen::DnType::CustomDnType(vec![2, 5, 4, 3]);
            parameters.distinguished_name.push(common_name_again, "issuing");
        }));
        assert_eq!(ca.certificate.parsed().unwrap().subject().iter_common_name().count(), 2);
        assert!(ca.is_current(&issue(&ca, 0), &user(), LIFETIME, day(0)));
    }
}
