//! A CA that a cluster had under Strimzi. It stays in Strimzi's two Secrets, where clients and users look for it.
//!
//! Its path length forbids cross-signing, and clients have copies of it. So it is renewed with the same key and subject,
//! which lets the old certificate and the new one stand in for each other.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_api::adoption::{ORGANIZATION, StrimziCa};
use quorate_api::{CaRenewal, Notice, Problem, StatusReason};
use quorate_node_spec::file;

use crate::conditions::notice;
use crate::objects::child::{Child, labels};
use crate::objects::existing::Existing;
use crate::objects::secrets::SecretData;
use crate::pki::brought_ca::{self, BroughtCa, is_root};
use crate::pki::pkcs12;
use crate::pki::signer::Signer;
use crate::pki::x509::{Signature, Summary};
use crate::ports::system::Entropy;
use crate::state::{CA_KEY, STORES_CHECKSUM};

/// Strimzi, and tools that copy its CAs, tell a renewal by this count.
const GENERATION: &str = "strimzi.io/ca-cert-generation";

/// How much rests on Quorate's copy of an adopted CA.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stage {
    /// No pod of Quorate's runs yet, so a copy is only left over from an earlier takeover.
    Unused,
    /// Strimzi must be able to take the cluster back, so the CA keeps its key.
    Reversible,
    Finished,
}

#[derive(Debug, PartialEq)]
enum Upkeep {
    NotDue,
    Renew,
    Warn,
}

/// Has no `Debug`, as it holds a key.
#[derive(Clone)]
pub struct AdoptedCa {
    pub ca: BroughtCa,
    /// The first certificate of each further `.crt` in its Secret, in PEM. Strimzi trusts those too.
    pub also_trusted: String,
    secret: String,
    published: SecretData,
    generation: u64,
}

impl AdoptedCa {
    /// The problem quotes nothing from the Secrets.
    pub fn read(existing: &Existing, cluster: &str, which: StrimziCa) -> Result<Self, Problem> {
        let (secret, key_secret) = (which.certificate_secret(cluster), which.key_secret(cluster));
        let missing = |name: &str| Problem::new(format!("Secret {name}"), "is missing: restore it from a backup");
        let Secret { metadata, data, .. } = existing.get::<Secret>(&secret).ok_or_else(|| missing(&secret))?;
        let key = SecretData::read(existing, &key_secret).ok_or_else(|| missing(&key_secret))?.text(CA_KEY);
        let published = SecretData::read(existing, &secret).unwrap_or_default();
        let ca = from_entries(&published, &key)
            .map_err(|fault| Problem::new(format!("Secrets {secret} and {key_secret}"), fault))?;

        let others = data.unwrap_or_default().into_keys().filter(|name| name.ends_with(".crt") && name != file::CA);
        let also_trusted = others.filter_map(|name| Some(Summary::of_first(&published.text(&name))?.pem())).collect();
        let generation = metadata.annotations.unwrap_or_default().get(GENERATION).and_then(|it| it.trim().parse().ok());
        Ok(Self { ca, also_trusted, secret, published, generation: generation.unwrap_or_default() })
    }

    /// What to write to Strimzi's Secret, if the CA is Quorate's to renew and is due. A later reconcile reads it back.
    pub fn renewal(&self, settings: CaRenewal, now: Timestamp, entropy: &dyn Entropy) -> Option<Child> {
        if upkeep(&self.ca.signer, settings, now) != Upkeep::Renew {
            return None;
        }
        let mut entries = SecretData::new([(file::CA, self.ca.signer.renewed(now)?)]);
        pkcs12::add_stores(&mut entries, &self.published, entropy);
        // Strimzi can be told to leave the PKCS#12 store out.
        entries.retain(|key| key != STORES_CHECKSUM && !self.published.bytes(key).is_empty());
        let annotations = labels([(GENERATION, self.generation.saturating_add(1).to_string().as_str())]);
        let name = Some(self.secret.clone());
        Some(entries.child(ObjectMeta { name, annotations: Some(annotations), ..Default::default() }))
    }

    pub fn warning(&self, settings: CaRenewal, now: Timestamp) -> Option<Notice> {
        let (secret, end) = (&self.secret, self.ca.signer.end);
        let message = format!("the CA in the Secret {secret} is your own, and lasts until {end}: renew it there");
        (upkeep(&self.ca.signer, settings, now) == Upkeep::Warn).then(|| notice(StatusReason::CaExpiring, message))
    }

    /// Why a new key is not followed yet.
    pub fn too_early(&self) -> Problem {
        let cure = "put the earlier one back, or run kubectl quorate takeover --finish";
        Problem::new(format!("Secret {}", self.secret), format!("has another CA than at the takeover: {cure}"))
    }
}

/// Clients work with this CA today, so it is refused only if it cannot sign. Even one that has expired is taken, as Java
/// does not look at the dates of a CA that it trusts.
fn from_entries(published: &SecretData, key: &str) -> Result<BroughtCa, String> {
    let mut chain = brought_ca::certificates(published, file::CA)?;
    let first = chain.first().ok_or("there is no certificate in ca.crt: add the CA")?;
    let key = brought_ca::key_of(first, key).map_err(|fault| format!("{CA_KEY} {fault}"))?;
    let is_link = |pair: &&[Summary]| !is_root(&pair[0]) && pair[0].signature_by(&pair[1]) != Signature::Foreign;
    let links = chain.windows(2).take_while(is_link).count();
    chain.truncate(links + 1);
    BroughtCa::able_to_sign(key, &chain)
}

/// A CA that Strimzi cannot have made is the user's, whatever the spec says.
fn upkeep(ca: &Signer, settings: CaRenewal, now: Timestamp) -> Upkeep {
    let certificate = &ca.certificate;
    // With a longer period, a renewed CA would soon be due again.
    let period = settings.period().min(certificate.not_after.duration_since(certificate.not_before) / 2);
    let is_strimzis = certificate.organization == ORGANIZATION && is_root(certificate);
    match ca.end.duration_since(now) < period {
        false => Upkeep::NotDue,
        true if is_strimzis && !settings.read_only => Upkeep::Renew,
        true => Upkeep::Warn,
    }
}

#[cfg(test)]
mod tests {
    use rcgen::KeyPair;

    use super::*;
    use crate::pki::signer::{Subject, Usage};
    use crate::pki::test_ca::{Random, TestCa, day};

    fn signer(certificates: &str, key: &str) -> Result<Signer, String> {
        Ok(from_entries(&SecretData::new([(file::CA, certificates.to_owned())]), key)?.signer)
    }

    fn of(ca: &TestCa) -> Signer {
        signer(&ca.pem, &ca.key.serialize_pem()).unwrap()
    }

    fn issue(ca: &Signer) -> Summary {
        let (subject, validity) = (Subject::new("audit", Vec::new(), Usage::Client), day(90).duration_since(day(0)));
        Summary::of_first(&ca.issue(&KeyPair::generate().unwrap(), &subject, validity, day(0)).unwrap()).unwrap()
    }

    #[test]
    fn a_chain_is_read_up_to_its_root_and_only_a_ca_that_cannot_sign_is_refused() {
        let (root, stranger) = (TestCa::root("root", 5), TestCa::root("stranger", 900));
        let ca = root.intermediate("kafka", 200);
        let key = ca.key.serialize_pem();
        let whole = signer(&[&ca, &root, &stranger].map(|it| it.pem.replace('\n', "\r\n")).concat(), &key).unwrap();
        assert_eq!((whole.tail, whole.roots[0].pem(), whole.end), (ca.pem.clone(), root.pem.clone(), day(5)));
        for (certificates, expected) in [(root.pem.as_str(), "ca.key is not the CA's key"), ("", "no certificate")] {
            let fault = signer(certificates, &key).err().unwrap_or_default();
            assert!(fault.contains(expected), "{fault}");
        }
    }

    #[test]
    fn only_a_ca_that_strimzi_made_is_renewed_and_only_near_its_end() {
        let settings = |read_only, renewal_days| CaRenewal { read_only, renewal_days };
        let (strimzis, company) = (of(&TestCa::strimzis(365)), of(&TestCa::root("company", 365)));
        for (case, ca, settings, on, expected) in [
            ("it is taken over", &strimzis, settings(false, None), 334, Upkeep::NotDue),
            ("it is due", &strimzis, settings(false, None), 336, Upkeep::Renew),
            ("it has expired", &strimzis, settings(false, None), 400, Upkeep::Renew),
            ("a longer period", &strimzis, settings(false, Some(90)), 280, Upkeep::Renew),
            ("a period that would never rest", &strimzis, settings(false, Some(900)), 180, Upkeep::NotDue),
            ("the spec says that it is the user's", &strimzis, settings(true, None), 336, Upkeep::Warn),
            ("its subject says so", &company, settings(false, None), 336, Upkeep::Warn),
        ] {
            assert_eq!(upkeep(ca, settings, day(on)), expected, "{case}");
        }
    }

    #[test]
    fn a_renewal_keeps_the_cas_identity_and_the_secrets_keys_and_counts_a_generation() {
        let made = TestCa::strimzis(365);
        let mut with_store = SecretData::new([(file::CA, made.pem.clone())]);
        let without_store = with_store.clone();
        pkcs12::add_stores(&mut with_store, &without_store, &Random);
        for (published, keys) in
            [(with_store, vec!["ca.crt", "ca.p12", "ca.password"]), (without_store, vec!["ca.crt"])]
        {
            let ca = from_entries(&published, &made.key.serialize_pem()).unwrap();
            let adopted = AdoptedCa { ca, also_trusted: String::new(), secret: "s".into(), published, generation: 3 };
            let body = adopted.renewal(CaRenewal::default(), day(340), &Random).unwrap().body;
            assert_eq!(body["metadata"]["annotations"][GENERATION], "4");
            let data = serde_json::from_value::<Secret>(body).unwrap().data.unwrap();
            assert_eq!(Vec::from_iter(data.keys().map(String::as_str)), keys);
            let text = |key: &str| data.get(key).map(|it| String::from_utf8(it.0.clone()).unwrap()).unwrap_or_default();
            assert_eq!(text("ca.password"), adopted.published.text("ca.password"));

            let (old, new) = (of(&made), signer(&text("ca.crt"), &made.key.serialize_pem()).unwrap());
            assert_eq!(new.certificate.identity(), old.certificate.identity());
            assert!(new.has_signed(&issue(&old)) && old.has_signed(&issue(&new)) && is_root(&new.certificate));
            assert!(new.end >= day(705) && upkeep(&new, CaRenewal::default(), day(340)) == Upkeep::NotDue);
        }
    }

    /// OpenSSL made it, as it makes Strimzi's.
    #[test]
    fn an_rsa_ca_signs_and_is_renewed() {
        let key = include_str!("../../../../e2e/fixtures/clients-ca/tls.key");
        let old = signer(include_str!("../../../../e2e/fixtures/clients-ca/tls.crt"), key).unwrap();
        let new = signer(&old.renewed(day(0)).unwrap(), key).unwrap();
        assert!(new.has_signed(&issue(&old)) && old.has_signed(&issue(&new)));
        let certificate = new.certificate.parsed().unwrap();
        assert!(certificate.verify_signature(Some(certificate.public_key())).is_ok());
    }
}
