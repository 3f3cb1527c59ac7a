//! The CA that a user brings in `certificates.clientsCa`: read from their Secret, and checked.

use jiff::Timestamp;
use quorate_api::{Certificates, ClusterLayout, Problem};
use quorate_node_spec::file;
use rcgen::KeyPair;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::{Deserialize, Serialize};
use x509_parser::prelude::ParsedExtension;

use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::keystore::as_pkcs8;
use crate::pki::signer::{Origin, Signer};
use crate::pki::x509::{self, Signature, Summary};
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;
use crate::state::CA_KEY;

pub const FIELD: &str = "spec.certificates.clientsCa.secretName";

const MOST_CERTIFICATES: usize = 50;
/// Java builds no longer path by default.
const LONGEST_CHAIN: usize = 5;
/// For an issuer whose clock runs ahead.
const LEEWAY_SECONDS: i64 = 60;

/// Stored as PEM: the key, the CA, and each CA above it up to the root. Has no `Debug`, as it holds a key.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct BroughtCa {
    pem: String,
    pub signer: Signer,
}

pub fn secret_name(settings: Option<&Certificates>) -> Option<&String> {
    Some(&settings?.clients_ca.as_ref()?.secret_name)
}

/// What to look up before [`BroughtCa::read`].
pub fn secret_names(settings: Option<&Certificates>) -> Vec<(Kind, String)> {
    secret_name(settings).map(|name| (Kind::Secret, name.clone())).into_iter().collect()
}

/// Refuses the name of a Secret that Quorate writes.
pub fn check_name(owner: &Owner, settings: Option<&Certificates>) -> Result<(), Problem> {
    let Some(name) = secret_name(settings) else { return Ok(()) };
    let layout = owner.layout();
    if [layout.internal_ca(), layout.clients_ca(), layout.ca_certificate(), layout.node_tls()].contains(name) {
        let message = format!("Quorate needs the name {name} for a Secret of its own: keep your CA under another");
        return Err(Problem::new(FIELD, message));
    }
    Ok(())
}

/// Refuses the field that is for the other layout.
fn misplaced(layout: ClusterLayout, settings: Option<&Certificates>) -> Option<Problem> {
    let Certificates { clients_ca, adopted, .. } = settings?;
    match layout {
        ClusterLayout::Quorate => {
            let message = "is for a Kafka cluster that was taken over from Strimzi: remove it";
            adopted.as_ref().map(|_| Problem::new("spec.certificates.adopted", message))
        }
        ClusterLayout::Strimzi => {
            let message = "with layout: Strimzi the CAs stay in Strimzi's Secrets: remove it, and put your CA there";
            clients_ca.as_ref().map(|_| Problem::new(FIELD, message))
        }
    }
}

/// Why a spec that names a new Secret is refused. A Secret that goes bad later refuses no spec, as the copy of it signs
/// meanwhile.
pub async fn refusal(
    io: &Reader,
    owner: &Owner,
    wanted: Option<&Certificates>,
    accepted: Option<&Certificates>,
) -> Result<Option<Problem>, ApiError> {
    if let Some(problem) = misplaced(owner.cluster_layout, wanted) {
        return Ok(Some(problem));
    }
    let Some(name) = secret_name(wanted).filter(|name| Some(*name) != secret_name(accepted)) else { return Ok(None) };
    let mut existing = Existing::new(io, owner);
    existing.look_up(io, secret_names(wanted)).await?;
    let fault = || BroughtCa::read(&existing, name, io.clock.now()).err().map(|fault| Problem::new(FIELD, fault));
    Ok(check_name(owner, wanted).err().or_else(fault))
}

impl BroughtCa {
    /// An error says what is wrong with the Secret, and quotes nothing from it.
    pub fn read(existing: &Existing, secret: &str, now: Timestamp) -> Result<Self, String> {
        let entries = SecretData::read(existing, secret).ok_or(format!("there is no Secret {secret}: create it"))?;
        Self::from_entries(&entries, now).map_err(|fault| format!("in the Secret {secret}, {fault}"))
    }

    pub fn from_entries(entries: &SecretData, now: Timestamp) -> Result<Self, String> {
        let (certificate_file, key_file) = files(entries)?;
        let mut all = certificates(entries, certificate_file)?;
        let ca = all.first().cloned().ok_or(format!("there is no certificate in {certificate_file}: add the CA"))?;
        if !ca.parsed().is_some_and(|ca| ca.is_ca()) {
            return Err(format!(
                "the first certificate in {certificate_file} is not a CA: issue it with CA:TRUE, which is isCA in cert-manager"
            ));
        }
        let key = key_of(&ca, &entries.text(key_file)).map_err(|fault| format!("{key_file} {fault}"))?;
        all.extend(certificates(entries, file::CA)?);

        let chain = path_to_root(ca, &all, now)?;
        for (depth, ca) in chain.iter().enumerate() {
            let which = if depth == 0 { "the CA" } else { "a certificate above the CA" };
            check(ca, depth, now).map_err(|fault| format!("{which} {fault}"))?;
        }
        Self::able_to_sign(key, &chain)
    }

    /// `chain` starts with the CA whose `key` this is.
    pub(super) fn able_to_sign(key: String, chain: &[Summary]) -> Result<Self, String> {
        let brought = Self::try_from(key + &String::from_iter(chain.iter().map(Summary::pem)))?;
        if brought.signer.issuer().is_err() {
            return Err("the CA's subject has a part that is not one plain attribute: give it a simpler one".into());
        }
        Ok(brought)
    }

    /// A quarter of its life, and at most 30 days. cert-manager renews with a third left, which is before that.
    pub fn is_expiring(&self, now: Timestamp) -> bool {
        let (start, end) = (self.signer.certificate.not_before.as_second(), self.signer.end.as_second());
        end - now.as_second() < ((end - start) / 4).min(30 * 86_400)
    }
}

impl TryFrom<String> for BroughtCa {
    type Error = &'static str;

    fn try_from(pem: String) -> Result<Self, Self::Error> {
        const UNREADABLE: &str = "the CA cannot be read";
        let key = pem[..pem.find(x509::CERTIFICATE_BEGINS).ok_or(UNREADABLE)?].to_owned();
        let chain = x509::summaries(&pem);
        let (root, below) = chain.split_last().ok_or(UNREADABLE)?;
        let signer = Signer {
            origin: Origin::User,
            certificate: below.first().unwrap_or(root).clone(),
            key,
            tail: below.iter().map(Summary::pem).collect(),
            roots: vec![root.clone()],
            end: below.iter().map(|ca| ca.not_after).fold(root.not_after, Ord::min),
        };
        Ok(Self { pem, signer })
    }
}

impl From<BroughtCa> for String {
    fn from(ca: BroughtCa) -> Self {
        ca.pem
    }
}

/// The Secret's keys for the CA's certificate and for its private key.
fn files(entries: &SecretData) -> Result<(&'static str, &'static str), &'static str> {
    let pairs = [(file::CERTIFICATE, file::KEY), (file::CA, CA_KEY)];
    let found = pairs.into_iter().find(|(_, key)| !entries.text(key).trim().is_empty());
    found.ok_or("there is neither tls.key nor ca.key: add the CA's private key")
}

pub(super) fn certificates(entries: &SecretData, file: &str) -> Result<Vec<Summary>, String> {
    let text = entries.text(file);
    let count = text.matches(x509::CERTIFICATE_BEGINS).count();
    if count > MOST_CERTIFICATES {
        return Err(format!("{file} holds more than {MOST_CERTIFICATES} certificates: keep the CA and those above it"));
    }
    let all: Option<Vec<_>> =
        CertificateDer::pem_slice_iter(text.as_bytes()).map(|der| Summary::of(&der.ok()?)).collect();
    let is_whole = |all: &Vec<Summary>| all.len() == count && (count > 0 || text.trim().is_empty());
    all.filter(is_whole).ok_or(format!("{file} is not a list of certificates in PEM"))
}

/// The key in PKCS#8 and PEM, which is all that rcgen takes.
pub(super) fn key_of(ca: &Summary, pem: &str) -> Result<String, &'static str> {
    const UNFIT: &str = "is not the CA's key, or is of a kind that is not supported: use RSA with 2048, 3072 or 4096 \
                         bits, P-256 or P-384";
    let ca = ca.parsed().ok_or(UNFIT)?;
    let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| "is not an unencrypted key in PEM")? {
        PrivateKeyDer::Pkcs8(key) => key.secret_pkcs8_der().to_vec(),
        bare => as_pkcs8(bare.secret_der(), ca.public_key().raw).ok_or(UNFIT)?,
    };
    let key = KeyPair::try_from(key).map_err(|_| UNFIT)?;
    if *key.public_key_raw() != *ca.public_key().subject_public_key.data {
        return Err("is not the CA's key: put the certificate that goes with it first");
    }
    Ok(key.serialize_pem())
}

/// The CA and those above it, which may be in any order among `all`. Any other certificate is left out, and so is
/// trusted by nobody.
fn path_to_root(ca: Summary, all: &[Summary], now: Timestamp) -> Result<Vec<Summary>, String> {
    let (mut chain, mut top) = (Vec::new(), ca);
    while !is_root(&top) {
        let signers = all.iter().filter(|signer| top.signature_by(signer) != Signature::Foreign);
        // OpenSSL, and so librdkafka, trusts an intermediate only through its root.
        let signer = signers.max_by_key(|signer| (signer.not_after > now, is_root(signer), signer.not_after));
        let signer = signer.ok_or("the chain does not reach a root: add each CA above it, and the root, to ca.crt")?;
        chain.push(std::mem::replace(&mut top, signer.clone()));
        if chain.len() >= LONGEST_CHAIN {
            return Err(format!("the chain has more than {LONGEST_CHAIN} CAs: use one that is nearer to the root"));
        }
    }
    chain.push(top);
    Ok(chain)
}

pub(super) fn is_root(ca: &Summary) -> bool {
    ca.signature_by(ca) != Signature::Foreign
}

/// Refuses what would make clients refuse the certificates. `depth` is the number of CAs below this one.
fn check(ca: &Summary, depth: usize, now: Timestamp) -> Result<(), String> {
    if ca.not_after <= now {
        return Err(format!("expired at {}: renew it", ca.not_after));
    }
    if ca.not_before.as_second() > now.as_second() + LEEWAY_SECONDS {
        return Err(format!("is not valid before {}", ca.not_before));
    }
    if ca.common_name.starts_with("quorate-internal-ca-") {
        return Err("is a cluster's internal CA, which would let users in on its nodes' own ports: use another".into());
    }
    let parsed = ca.parsed().ok_or("cannot be read")?;
    // An old root may be of version 1, which has no extensions.
    if !parsed.is_ca() && !parsed.extensions().is_empty() {
        return Err("is not a CA: issue it with CA:TRUE".into());
    }
    let fault = parsed.extensions().iter().find_map(|extension| match extension.parsed_extension() {
        ParsedExtension::BasicConstraints(it) if it.path_len_constraint.is_some_and(|most| depth > most as usize) => {
            Some("allows fewer CAs below it than there are: use one that is nearer to the root")
        }
        ParsedExtension::KeyUsage(it) if !it.key_cert_sign() => {
            Some("may not sign certificates: issue it with the key usage keyCertSign")
        }
        ParsedExtension::ExtendedKeyUsage(it) if !(it.server_auth && it.client_auth) => {
            Some("has extended key usages: give it both serverAuth and clientAuth, or none")
        }
        ParsedExtension::NameConstraints(_) => {
            Some("has name constraints, which the Services' short names would break: use a chain without them")
        }
        _ => None,
    });
    fault.map_or(Ok(()), |fault| Err(fault.into()))
}

#[cfg(test)]
mod tests {
    use pem::Pem;
    use pkcs8::PrivateKeyInfo;
    use rcgen::{
        BasicConstraints, CertificateParams, ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, KeyUsagePurpose,
        NameConstraints,
    };

    use super::*;
    use crate::pki::signer::{Subject, Usage};
    use crate::pki::test_ca::{TestCa, day};

    fn read(entries: &[(&str, &str)]) -> Result<String, String> {
        let entries = SecretData::new(entries.iter().map(|&(key, value)| (key, value.to_owned())));
        BroughtCa::from_entries(&entries, day(10)).map(String::from)
    }

    fn alone(ca: &TestCa) -> Result<String, String> {
        read(&[("tls.crt", &ca.pem), ("tls.key", &ca.key.serialize_pem())])
    }

    #[test]
    fn every_layout_of_the_secret_gives_the_same_ca() {
        let (root, stranger) = (TestCa::root("root", 300), TestCa::root("root", 900));
        let middle = root.intermediate("middle", 100);
        let ca = middle.intermediate("kafka", 200);
        let (key, der) = (ca.key.serialize_pem(), ca.key.serialize_der());
        let sec1 = pem::encode(&Pem::new("EC PRIVATE KEY", PrivateKeyInfo::try_from(&der[..]).unwrap().private_key));
        let below_root = format!("{}{}", ca.pem, middle.pem);
        let whole = format!("{below_root}{}", root.pem);
        let (crlf, shuffled) = (whole.replace('\n', "\r\n"), format!("{}{}{}", root.pem, stranger.pem, middle.pem));
        let layouts: [&[(&str, &str)]; 4] = [
            &[("tls.crt", &below_root), ("tls.key", &key), ("ca.crt", &root.pem)],
            &[("tls.crt", &crlf), ("tls.key", &sec1)],
            &[("tls.crt", &ca.pem), ("tls.key", &key), ("ca.crt", &shuffled)],
            &[("ca.crt", &whole), ("ca.key", &key)],
        ];
        for (index, layout) in layouts.into_iter().enumerate() {
            assert_eq!(read(layout), Ok(format!("{key}{whole}")), "layout {index}");
        }
        let signer = BroughtCa::try_from(format!("{key}{whole}")).unwrap().signer;
        assert_eq!((signer.tail, signer.roots[0].pem(), signer.end), (below_root, root.pem, day(100)));
    }

    /// OpenSSL made it, with a name that has two domain components.
    #[test]
    fn an_rsa_ca_in_pkcs1_signs() {
        let stored = read(&[
            ("tls.crt", include_str!("../../../../e2e/fixtures/clients-ca/tls.crt")),
            ("tls.key", include_str!("../../../../e2e/fixtures/clients-ca/tls.key")),
            ("ca.crt", include_str!("../../../../e2e/fixtures/clients-ca/ca.crt")),
        ]);
        let signer = BroughtCa::try_from(stored.unwrap()).unwrap().signer;
        let user = Subject::new("audit", Vec::new(), Usage::Client);
        let chain = signer.issue(&KeyPair::generate().unwrap(), &user, jiff::SignedDuration::from_hours(1), day(0));
        assert!(signer.has_signed(&Summary::of_first(&chain.unwrap()).unwrap()));
    }

    #[test]
    fn each_fault_is_named() {
        let (root, namesake) = (TestCa::root("root", 300), TestCa::root("root", 300));
        let key = root.key.serialize_pem();
        let edited = |edit: fn(&mut CertificateParams)| TestCa::root_with("root", 300, edit);
        let under = |root: &TestCa, trusted: &str| {
            let ca = root.intermediate("kafka", 200);
            read(&[("tls.crt", &ca.pem), ("tls.key", &ca.key.serialize_pem()), ("ca.crt", trusted)])
        };
        let (expired, last) =
            (TestCa::root("root", 9), edited(|it| it.is_ca = IsCa::Ca(BasicConstraints::Constrained(0))));
        let constrained = edited(|it| {
            let permitted_subtrees = vec![GeneralSubtree::DnsName("example.com".into())];
            it.name_constraints = Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });
        });
        let cases = [
            (read(&[("tls.crt", &root.pem)]), "neither tls.key nor ca.key"),
            (read(&[("tls.key", &key), ("ca.crt", &root.pem)]), "no certificate in tls.crt"),
            (read(&[("ca.crt", &root.pem[..200]), ("ca.key", &key)]), "ca.crt is not a list of certificates"),
            (read(&[("ca.crt", &root.pem.repeat(51)), ("ca.key", &key)]), "more than 50"),
            (read(&[("ca.crt", &root.pem), ("ca.key", "secret")]), "ca.key is not an unencrypted key"),
            (read(&[("tls.crt", &namesake.pem), ("tls.key", &key)]), "tls.key is not the CA's key"),
            (alone(&edited(|it| it.is_ca = IsCa::ExplicitNoCa)), "is not a CA"),
            (alone(&expired), "the CA expired at 2030-01-10"),
            (alone(&edited(|it| it.not_before = rcgen::date_time_ymd(2030, 2, 1))), "not valid before"),
            (alone(&edited(|it| it.key_usages = vec![KeyUsagePurpose::CrlSign])), "keyCertSign"),
            (alone(&edited(|it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth])), "serverAuth"),
            (alone(&TestCa::root("quorate-internal-ca-1", 300)), "internal CA"),
            (under(&root, ""), "does not reach a root"),
            (under(&root, &namesake.pem), "does not reach a root"),
            (under(&expired, &expired.pem), "a certificate above the CA expired"),
            (under(&last, &last.pem), "allows fewer CAs"),
            (under(&constrained, &constrained.pem), "name constraints"),
        ];
        for (outcome, expected) in cases {
            let fault = outcome.err().unwrap_or_default();
            assert!(fault.contains(expected), "{expected}: {fault}");
        }
    }

    #[test]
    fn each_layout_has_its_own_field_for_a_ca() {
        let settings = |json| serde_json::from_value::<Certificates>(json).unwrap();
        let brought = settings(serde_json::json!({"clientsCa": {"secretName": "company"}}));
        let adopted = settings(serde_json::json!({"adopted": {}}));
        for (layout, expected) in [(ClusterLayout::Quorate, [false, true]), (ClusterLayout::Strimzi, [true, false])] {
            assert_eq!([&brought, &adopted].map(|it| misplaced(layout, Some(it)).is_some()), expected, "{layout}");
        }
    }

    #[test]
    fn the_warning_comes_after_cert_manager_would_have_renewed() {
        for (end, on, is_expiring) in [(90, 61, false), (90, 68, true), (3650, 3619, false), (3650, 3621, true)] {
            let ca = TestCa::root("root", end);
            let ca = BroughtCa::try_from(ca.key.serialize_pem() + &ca.pem).unwrap();
            assert_eq!(ca.is_expiring(day(on)), is_expiring, "day {on} of {end}");
        }
    }
}
