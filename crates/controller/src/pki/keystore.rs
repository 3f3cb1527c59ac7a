//! A user's certificate, checked and put in the one form that Java reads.

use jiff::Timestamp;
use pem::{EncodeConfig, LineEnding, Pem};
use pkcs8::der::Encode;
use pkcs8::{PrivateKeyInfo, SubjectPublicKeyInfoRef};
use quorate_node_spec::file;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_parser::prelude::{FromDer, X509Certificate, X509Version};

use crate::objects::existing::Existing;
use crate::objects::secrets::SecretData;

const LONGEST_CHAIN: usize = 10;

/// The key in PKCS#8 and then the chain, in PEM; or what is wrong with the Secret.
pub fn users_keystore(existing: &Existing, secret: &str, now: Timestamp) -> Result<String, String> {
    let read = |key| SecretData::users_text(existing, secret, key);
    keystore(&read(file::CERTIFICATE)?, &read(file::KEY)?, now)
        .map_err(|fault| format!("in the Secret {secret}, {fault}"))
}

/// The same from a chain and a key in PEM, which its messages call `tls.crt` and `tls.key`.
pub fn keystore(chain: &str, key: &str, now: Timestamp) -> Result<String, &'static str> {
    const NO_CERTIFICATE: &str = "tls.crt is not a certificate in PEM";
    let chain: Vec<_> =
        CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<_, _>>().map_err(|_| NO_CERTIFICATE)?;
    if chain.len() > LONGEST_CHAIN {
        return Err("tls.crt holds more than 10 certificates: keep the server's and those that signed it");
    }
    let parsed = chain.iter().map(|der| X509Certificate::from_der(der).map(|(_, certificate)| certificate));
    let parsed: Vec<_> = parsed.collect::<Result<_, _>>().map_err(|_| NO_CERTIFICATE)?;
    let leaf = parsed.first().ok_or(NO_CERTIFICATE)?;
    // An older version has no subjectAltName. Many clients refuse it, and so does Quorate's own handshake.
    if leaf.version() != X509Version::V3 {
        return Err(
            "the first certificate in tls.crt is X.509 version 1 or 2: issue it as version 3, with the hosts in \
                    subjectAltName (for openssl x509 -req, add -extfile)",
        );
    }
    // Java refuses to load any other order.
    if parsed.windows(2).any(|pair| pair[0].issuer() != pair[1].subject()) {
        return Err("tls.crt is out of order: put the server's certificate first, and each signer after it");
    }
    if leaf.validity().not_after.timestamp() < now.as_second() {
        return Err("the certificate has expired: renew it");
    }
    if leaf.validity().not_before.timestamp() > now.as_second() + 60 {
        return Err("the certificate is not valid yet");
    }

    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| "tls.key is not an unencrypted key in PEM")?;
    #[allow(deprecated, reason = "ring builds without cmake")]
    CertifiedKey::from_der(chain.clone(), key.clone_key(), &rustls::crypto::ring::default_provider()).map_err(
        |error| match error {
            rustls::Error::InconsistentKeys(_) => "tls.key is not the key of the first certificate in tls.crt",
            rustls::Error::InvalidCertificate(_) => {
                "the first certificate in tls.crt is malformed, or has a critical extension that is not known: issue it again"
            }
            _ => "tls.key is of a kind that is not supported: use RSA with 2048 to 4096 bits, P-256 or P-384",
        },
    )?;
    let key = match &key {
        PrivateKeyDer::Pkcs8(key) => key.secret_pkcs8_der().to_vec(),
        bare => as_pkcs8(bare.secret_der(), leaf.public_key().raw).ok_or(NO_CERTIFICATE)?,
    };
    let blocks =
        [Pem::new("PRIVATE KEY", key)].into_iter().chain(chain.iter().map(|der| Pem::new("CERTIFICATE", der.to_vec())));
    Ok(pem::encode_many_config(&blocks.collect::<Vec<_>>(), EncodeConfig::new().set_line_ending(LineEnding::LF)))
}

/// PKCS#8 is a PKCS#1 or SEC1 key behind the name of its algorithm, which the public key has too.
pub fn as_pkcs8(bare_key: &[u8], public_key: &[u8]) -> Option<Vec<u8>> {
    let algorithm = SubjectPublicKeyInfoRef::try_from(public_key).ok()?.algorithm;
    PrivateKeyInfo::new(algorithm, bare_key).to_der().ok()
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, KeyPair};

    use super::*;

    fn certified(edit: impl Fn(&mut CertificateParams)) -> (String, KeyPair) {
        let (key, mut parameters) = (KeyPair::generate().unwrap(), CertificateParams::default());
        edit(&mut parameters);
        (parameters.self_signed(&key).unwrap().pem(), key)
    }

    #[test]
    fn a_sec1_key_and_crlf_give_the_same_keystore() {
        let (certificate, key) = certified(|_| {});
        let (_, _, bare) = yasna::parse_der(&key.serialize_der(), |reader| {
            reader.read_sequence(|fields| {
                Ok((fields.next().read_u8()?, fields.next().read_der()?, fields.next().read_bytes()?))
            })
        })
        .unwrap();
        let sec1 = pem::encode(&Pem::new("EC PRIVATE KEY", bare));
        let clean = keystore(&certificate, &key.serialize_pem(), Timestamp::now()).unwrap();
        assert_eq!(keystore(&certificate.replace('\n', "\r\n"), &sec1, Timestamp::now()), Ok(clean));
    }

    /// Version 1 is the default, so such a certificate lacks the first field of its body.
    fn as_version_1(certificate: &str) -> String {
        let fields = |der: &[u8]| yasna::parse_der(der, |reader| reader.collect_sequence_of(|field| field.read_der()));
        let sequence = |fields: &[Vec<u8>]| {
            yasna::construct_der(|writer| {
                writer.write_sequence(|to| fields.iter().for_each(|it| to.next().write_der(it)))
            })
        };
        let mut parts = fields(pem::parse(certificate).unwrap().contents()).unwrap();
        parts[0] = sequence(&fields(&parts[0]).unwrap()[1..7]);
        pem::encode(&Pem::new("CERTIFICATE", sequence(&parts)))
    }

    #[test]
    fn each_fault_is_named() {
        let (certificate, key) = certified(|_| {});
        let (expired, its_key) = certified(|parameters| parameters.not_after = rcgen::date_time_ymd(2001, 1, 1));
        let (stranger, other_key) =
            certified(|parameters| parameters.distinguished_name.push(rcgen::DnType::CommonName, "x"));
        let (unusual, unusual_key) = certified(|parameters| {
            let mut extension = rcgen::CustomExtension::from_oid_content(&[2, 5, 29, 99], vec![5, 0]);
            extension.set_criticality(true);
            parameters.custom_extensions.push(extension);
        });
        let cases = [
            (as_version_1(&certificate), key.serialize_pem(), "version 1"),
            (unusual, unusual_key.serialize_pem(), "critical extension"),
            (certificate.clone(), other_key.serialize_pem(), "not the key"),
            (certificate[..200].to_owned(), key.serialize_pem(), "not a certificate"),
            (certificate.clone(), "secret".to_owned(), "not an unencrypted key"),
            (expired, its_key.serialize_pem(), "expired"),
            (format!("{certificate}{stranger}"), key.serialize_pem(), "out of order"),
        ];
        for (chain, key, expected) in cases {
            let fault = keystore(&chain, &key, Timestamp::now()).unwrap_err();
            assert!(fault.contains(expected), "{fault}");
        }
    }
}
