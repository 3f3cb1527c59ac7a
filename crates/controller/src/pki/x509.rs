//! Reading and shaping certificates.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pem::{EncodeConfig, LineEnding, Pem};
use rcgen::{CertificateParams, DnType};
use rustls::client::verify_server_name;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;
use x509_parser::prelude::{FromDer, GeneralName, ParsedExtension, X509Certificate, X509Error, X509Name};

use crate::digest::digest;

pub const CERTIFICATE_BEGINS: &str = "-----BEGIN CERTIFICATE-----";

/// Certificates are valid from this long before they are issued, for machines whose clocks lag.
pub const BACKDATED: SignedDuration = SignedDuration::from_hours(1);

/// Whether a certificate is from a given CA.
#[derive(PartialEq)]
pub enum Signature {
    Verified,
    /// It names that CA, and is signed by an algorithm that Quorate does not have.
    Unchecked,
    Foreign,
}

/// What Quorate needs to know of a certificate.
#[derive(Clone)]
pub struct Summary {
    pub common_name: String,
    /// Empty if its subject has none.
    pub organization: String,
    pub issuer: String,
    pub hosts: BTreeSet<String>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    der: Vec<u8>,
}

impl Summary {
    pub fn of(der: &[u8]) -> Option<Self> {
        let (_, certificate) = X509Certificate::from_der(der).ok()?;
        let common_name = |name: &X509Name<'_>| {
            name.iter_common_name().find_map(|part| part.as_str().ok()).unwrap_or_default().to_owned()
        };
        let host = |name: &GeneralName<'_>| match *name {
            GeneralName::DNSName(name) => Some(name.to_owned()),
            GeneralName::IPAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                Some(v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_string())
            }
            _ => None,
        };
        let organization = certificate.subject().iter_organization().find_map(|part| part.as_str().ok());
        let organization = organization.unwrap_or_default().to_owned();
        let names = certificate.subject_alternative_name().ok()?;
        Some(Self {
            der: der.to_vec(),
            common_name: common_name(certificate.subject()),
            organization,
            issuer: common_name(certificate.issuer()),
            hosts: names.iter().flat_map(|names| &names.value.general_names).filter_map(host).collect(),
            not_before: Timestamp::from_second(certificate.validity().not_before.timestamp()).ok()?,
            not_after: Timestamp::from_second(certificate.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX),
        })
    }

    pub fn of_first(pem: &str) -> Option<Self> {
        Self::of(chain(pem).first()?)
    }

    pub fn parsed(&self) -> Option<X509Certificate<'_>> {
        Some(X509Certificate::from_der(&self.der).ok()?.1)
    }

    pub fn der(&self) -> &[u8] {
        &self.der
    }

    pub fn pem(&self) -> String {
        to_pem(&self.der)
    }

    /// A hash of what a client goes by to find a certificate's CA. Two copies of a CA that share it stand in for each
    /// other. It is stored, so it never changes.
    pub fn identity(&self) -> String {
        let Some(ca) = self.parsed() else { return String::new() };
        let parts = [ca.subject().as_raw(), ca.public_key().raw, key_id(&ca).unwrap_or_default()];
        digest(&parts.concat().into())
    }

    pub fn signature_by(&self, ca: &Self) -> Signature {
        let Some((certificate, ca)) = self.parsed().zip(ca.parsed()) else { return Signature::Foreign };
        let names_another_key = issuers_key_id(&certificate).zip(key_id(&ca)).is_some_and(|(named, own)| named != own);
        // Compared as text, since a name may be encoded in more than one way.
        if names_another_key || certificate.issuer().to_string() != ca.subject().to_string() {
            return Signature::Foreign;
        }
        match certificate.verify_signature(Some(ca.public_key())) {
            Ok(()) => Signature::Verified,
            Err(X509Error::SignatureUnsupportedAlgorithm) => Signature::Unchecked,
            Err(_) => Signature::Foreign,
        }
    }

    /// Whether a client that dials `host` would accept it.
    pub fn covers(&self, host: &str) -> bool {
        let (der, name) = (CertificateDer::from(self.der.as_slice()), ServerName::try_from(host));
        let leaf = ParsedCertificate::try_from(&der);
        leaf.ok().zip(name.ok()).is_some_and(|(leaf, name)| verify_server_name(&leaf, &name).is_ok())
    }
}

fn key_id<'a>(certificate: &'a X509Certificate<'_>) -> Option<&'a [u8]> {
    certificate.extensions().iter().find_map(|extension| match extension.parsed_extension() {
        ParsedExtension::SubjectKeyIdentifier(id) => Some(id.0),
        _ => None,
    })
}

fn issuers_key_id<'a>(certificate: &'a X509Certificate<'_>) -> Option<&'a [u8]> {
    certificate.extensions().iter().find_map(|extension| match extension.parsed_extension() {
        ParsedExtension::AuthorityKeyIdentifier(issuer) => issuer.key_identifier.as_ref().map(|id| id.0),
        _ => None,
    })
}

pub fn to_pem(certificate: &[u8]) -> String {
    pem::encode_config(&Pem::new("CERTIFICATE", certificate), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// The certificates in a PEM text that can be read.
pub fn summaries(pem: &str) -> Vec<Summary> {
    chain(pem).iter().filter_map(|der| Summary::of(der)).collect()
}

/// The certificates in a PEM text, in DER.
pub fn chain(pem: &str) -> Vec<Vec<u8>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).map_while(Result::ok).map(|der| der.to_vec()).collect()
}

pub fn parameters(
    hosts: Vec<String>,
    common_name: &str,
    now: Timestamp,
    end: Timestamp,
) -> Result<CertificateParams, rcgen::Error> {
    let time = |second: i64| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(second.unsigned_abs());
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    (parameters.not_before, parameters.not_after) =
        (time(now.as_second() - BACKDATED.as_secs()), time(end.as_second()));
    Ok(parameters)
}

#[test]
fn a_wildcard_covers_one_label_and_case_does_not_matter() {
    let names = ["*.kafka.example.com", "one.example.com", "10.0.0.1", "::1"].map(str::to_owned);
    let certificate = CertificateParams::new(names).unwrap().self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap();
    let summary = Summary::of(certificate.der()).unwrap();
    for host in ["b0.kafka.example.com", "One.Example.com", "10.0.0.1", "0:0:0:0:0:0:0:1"] {
        assert!(summary.covers(host), "{host}");
    }
    for host in ["kafka.example.com", "a.b0.kafka.example.com", "10.0.0.2", ""] {
        assert!(!summary.covers(host), "{host}");
    }
}
