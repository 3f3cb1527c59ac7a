//! A Secret's certificate and CAs once more, as the PKCS#12 stores that Java clients expect.

use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use quorate_node_spec::file::{self, KEYSTORE, KEYSTORE_PASSWORD, TRUSTSTORE, TRUSTSTORE_PASSWORD};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use sha2::{Digest, Sha256};

use crate::objects::secrets::SecretData;
use crate::pki::x509::{self, Summary};
use crate::ports::system::Entropy;
use crate::state::STORES_CHECKSUM;

pub const KEYS: [&str; 5] = [KEYSTORE, KEYSTORE_PASSWORD, TRUSTSTORE, TRUSTSTORE_PASSWORD, STORES_CHECKSUM];

/// Iterations slow down the guessing of a weak password. These passwords are random, and lie beside their stores.
const ITERATIONS: u32 = 16;
/// A Secret holds its CAs several times over, and has room for 1 MiB.
const MOST_CERTIFICATES: usize = 200;

/// Adds a keystore for the `tls.crt` and `tls.key` in `entries`, and a truststore for its `ca.crt`.
///
/// Each store is salted anew, so those in `earlier` are kept while their checksum shows that they hold the same.
pub fn add_stores(entries: &mut SecretData, earlier: &SecretData, entropy: &dyn Entropy) {
    if earlier.text(STORES_CHECKSUM) == checksum(entries, earlier) {
        for key in KEYS.into_iter().filter(|key| !earlier.bytes(key).is_empty()) {
            entries.set_bytes(key, earlier.bytes(key).to_vec());
        }
        return;
    }
    let stores =
        [(KEYSTORE, KEYSTORE_PASSWORD, keystore(entries)), (TRUSTSTORE, TRUSTSTORE_PASSWORD, truststore(entries))];
    for (key, password_key, store) in stores {
        let Some(store) = store else { continue };
        // A client may have been given the password once, and read only the store again.
        let password = Some(earlier.text(password_key)).filter(|it| is_usable(it)).unwrap_or_else(|| entropy.token());
        if let Ok(bytes) = store.writer(&password).encryption_iterations(ITERATIONS).mac_iterations(ITERATIONS).write()
        {
            entries.set_bytes(key, bytes);
            entries.set(password_key, password);
        }
    }
    let checksum = checksum(entries, entries);
    entries.set(STORES_CHECKSUM, checksum);
}

/// Puts back the keystore that Strimzi made, if `entries` still have the certificate that came with it.
pub fn keep_strimzis_keystore(entries: &mut SecretData, earlier: &SecretData) {
    let is_strimzis = earlier.bytes(STORES_CHECKSUM).is_empty() && !earlier.bytes(KEYSTORE).is_empty();
    let is_same = |key: &str| entries.bytes(key) == earlier.bytes(key);
    if is_strimzis && [file::CERTIFICATE, file::KEY, KEYSTORE_PASSWORD].into_iter().all(is_same) {
        entries.set_bytes(KEYSTORE, earlier.bytes(KEYSTORE).to_vec());
        let checksum = checksum(entries, entries);
        entries.set(STORES_CHECKSUM, checksum);
    }
}

fn checksum(pems: &SecretData, stores: &SecretData) -> String {
    let contents = [file::CERTIFICATE, file::KEY, file::CA].map(|key| pems.bytes(key));
    let stores = [KEYSTORE, KEYSTORE_PASSWORD, TRUSTSTORE, TRUSTSTORE_PASSWORD].map(|key| stores.bytes(key));
    let mut hash = Sha256::new();
    for part in contents.into_iter().chain(stores) {
        hash.update(Sha256::digest(part));
    }
    hex::encode(hash.finalize())
}

/// Java takes only printable ASCII.
fn is_usable(password: &str) -> bool {
    (1..=128).contains(&password.len()) && password.bytes().all(|byte| byte.is_ascii_graphic())
}

/// `None` if there is none, or one cannot be read.
fn certificates(pem: &str) -> Option<Vec<Certificate>> {
    let all = Some(x509::chain(pem)).filter(|all| (1..=MOST_CERTIFICATES).contains(&all.len()))?;
    all.iter().map(|der| Certificate::from_der(der).ok()).collect()
}

/// Its one entry has the user's name as its alias.
fn keystore(entries: &SecretData) -> Option<KeyStore> {
    let chain = entries.text(file::CERTIFICATE);
    let alias = Summary::of_first(&chain)?.common_name;
    let key = PrivatePkcs8KeyDer::from_pem_slice(entries.bytes(file::KEY)).ok()?;
    let key = PrivateKey::from_der(key.secret_pkcs8_der()).ok()?;
    let entry = PrivateKeyChain::new(alias.as_str(), key, certificates(&chain)?);
    let mut store = KeyStore::new();
    store.add_entry(&alias, KeyStoreEntry::PrivateKeyChain(entry));
    Some(store)
}

/// The library marks each entry with the attribute without which Java does not trust it.
fn truststore(entries: &SecretData) -> Option<KeyStore> {
    let mut store = KeyStore::new();
    for (index, ca) in certificates(&entries.text(file::CA))?.into_iter().enumerate() {
        let alias = if index == 0 { file::CA.to_owned() } else { format!("ca-{index}.crt") };
        store.add_entry(&alias, KeyStoreEntry::Certificate(ca));
    }
    Some(store)
}

#[cfg(test)]
mod tests {
    use p12_keystore::Pkcs12ImportPolicy;

    use super::*;
    use crate::pki::test_ca::{Random, TestCa};

    fn secret(user: &TestCa, tail: &str, trusted: &str, earlier: &SecretData) -> SecretData {
        let mut entries = SecretData::new([
            (file::CERTIFICATE, format!("{}{tail}", user.pem)),
            (file::KEY, user.key.serialize_pem()),
            (file::CA, trusted.to_owned()),
        ]);
        add_stores(&mut entries, earlier, &Random);
        entries
    }

    /// A strict import leaves out a certificate that lacks Java's attribute for trust.
    fn open(entries: &SecretData, store: &str, password: &str) -> KeyStore {
        KeyStore::from_pkcs12(entries.bytes(store), &entries.text(password), Pkcs12ImportPolicy::Strict).unwrap()
    }

    #[test]
    fn the_stores_hold_the_key_with_its_chain_and_every_ca() {
        let (root, other) = (TestCa::root("root", 9), TestCa::root("other", 9));
        let ca = root.intermediate("kafka", 9);
        let user = ca.intermediate("audit", 9);
        let entries = secret(&user, &ca.pem, &format!("{}{}", root.pem, other.pem), &SecretData::default());

        let keystore = open(&entries, KEYSTORE, KEYSTORE_PASSWORD);
        let (alias, entry) = keystore.private_key_chain().unwrap();
        assert_eq!((alias, entry.key().as_der()), ("audit", user.key.serialized_der()));
        assert_eq!(Vec::from_iter(entry.certs().iter().map(Certificate::subject)), ["CN=audit", "CN=kafka"]);
        let truststore = open(&entries, TRUSTSTORE, TRUSTSTORE_PASSWORD);
        assert_eq!(Vec::from_iter(truststore.entries().map(|(alias, _)| alias.as_str())), ["ca-1.crt", "ca.crt"]);
    }

    #[test]
    fn strimzis_keystore_stays_for_as_long_as_its_certificate() {
        let ca = TestCa::root("root", 9);
        let (user, renewed) = (ca.intermediate("audit", 8), ca.intermediate("audit", 9));
        let mut strimzis = secret(&user, "", "", &SecretData::default());
        strimzis.retain(|key| key != STORES_CHECKSUM);
        for (user, is_kept) in [(&user, true), (&renewed, false)] {
            let mut adopted = secret(user, "", &ca.pem, &strimzis);
            keep_strimzis_keystore(&mut adopted, &strimzis);
            let at_rest = secret(user, "", &ca.pem, &adopted);
            assert_eq!(at_rest.bytes(KEYSTORE) == strimzis.bytes(KEYSTORE), is_kept);
            assert_eq!(at_rest.text(KEYSTORE_PASSWORD), strimzis.text(KEYSTORE_PASSWORD));
        }
    }

    #[test]
    fn the_stores_change_only_with_their_content_and_the_passwords_stay() {
        let ca = TestCa::root("root", 9);
        let (user, renewed) = (ca.intermediate("audit", 8), ca.intermediate("audit", 9));
        let first = secret(&user, "", &ca.pem, &SecretData::default());
        let mut spoilt = first.clone();
        spoilt.set(KEYSTORE, "spoilt".into());
        for (case, user, earlier, is_kept) in [
            ("at rest", &user, &first, true),
            ("a new certificate", &renewed, &first, false),
            ("a spoilt store", &user, &spoilt, false),
        ] {
            let next = secret(user, "", &ca.pem, earlier);
            assert_eq!(KEYS.iter().all(|key| next.bytes(key) == earlier.bytes(key)), is_kept, "{case}");
            assert_eq!(next.text(KEYSTORE_PASSWORD), first.text(KEYSTORE_PASSWORD), "{case}");
            let keystore = open(&next, KEYSTORE, KEYSTORE_PASSWORD);
            assert_eq!(keystore.private_key_chain().unwrap().1.key().as_der(), user.key.serialized_der(), "{case}");
        }
        assert!(secret(&user, "", "", &first).bytes(TRUSTSTORE).is_empty(), "there is no CA to trust");
    }
}
