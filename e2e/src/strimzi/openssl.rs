//! RSA keys and certificates of the shape that Strimzi's have. rcgen cannot make an RSA key.

use std::fs;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use tempfile::tempdir;

use crate::shell::run;

const SIGNS: &str = "keyUsage=critical,keyCertSign,cRLSign";
/// Such a CA cannot sign another, so OpenSSL refuses a chain in which it cross-signs its successor.
pub(super) const CA: [&str; 2] = ["basicConstraints=critical,CA:TRUE,pathlen:0", SIGNS];
pub(super) const ROOT_CA: [&str; 2] = ["basicConstraints=critical,CA:TRUE", SIGNS];
pub(super) const CLIENT: [&str; 2] =
    ["basicConstraints=critical,CA:FALSE", "keyUsage=critical,digitalSignature,keyEncipherment"];
pub(super) const STORE_PASSWORD: &str = "fixture-store";
/// Every certificate lasts a year, and is this many days old. So a longer renewal period makes it due.
const AGE_DAYS: i64 = 200;

/// In PEM. The key is in PKCS#8.
pub(super) struct Identity {
    pub certificate: String,
    pub key: String,
}

impl Identity {
    /// With no issuer it signs itself. As under Strimzi, it ends a little after its issuer does.
    pub fn new(subject: &str, extensions: &[&str], issuer: Option<&Self>) -> Result<Self> {
        let directory = tempdir()?;
        let [key, ca, ca_key] = ["key", "ca", "ca-key"].map(|file| directory.path().join(file).display().to_string());
        let size = if extensions.contains(&SIGNS) { "rsa:4096" } else { "rsa:2048" };
        let [start, end] = [-AGE_DAYS, 365 - AGE_DAYS].map(in_days);
        let mut arguments = vec!["req", "-config", "/dev/null", "-x509", "-noenc", "-sha512"];
        arguments.extend(["-not_before", start.as_str(), "-not_after", end.as_str()]);
        arguments.extend(["-newkey", size, "-keyout", key.as_str(), "-subj", subject]);
        arguments.extend(["-addext", "subjectKeyIdentifier=hash"]);
        arguments.extend(extensions.iter().flat_map(|extension| ["-addext", *extension]));
        if let Some(issuer) = issuer {
            fs::write(&ca, &issuer.certificate)?;
            fs::write(&ca_key, &issuer.key)?;
            arguments.extend(["-CA", ca.as_str(), "-CAkey", ca_key.as_str()]);
            arguments.extend(["-addext", "authorityKeyIdentifier=keyid"]);
        }
        let certificate = run("openssl", &arguments, "")?;
        Ok(Self { certificate, key: fs::read_to_string(&key)? })
    }

    /// The issuer's certificates follow its own.
    pub fn chained(subject: &str, extensions: &[&str], issuer: &Self) -> Result<Self> {
        let mut identity = Self::new(subject, extensions, Some(issuer))?;
        identity.certificate.push_str(&issuer.certificate);
        Ok(identity)
    }

    pub fn trust_store(&self) -> Result<Vec<u8>> {
        pkcs12(&self.certificate, &["-nokeys", "-caname", "ca.crt", "-jdktrust", "anyExtendedKeyUsage"])
    }

    pub fn key_store(&self, alias: &str) -> Result<Vec<u8>> {
        pkcs12(&format!("{}{}", self.key, self.certificate), &["-name", alias])
    }
}

fn in_days(days: i64) -> String {
    (Timestamp::now() + SignedDuration::from_hours(24 * days)).strftime("%Y%m%d%H%M%SZ").to_string()
}

fn pkcs12(pem: &str, flags: &[&str]) -> Result<Vec<u8>> {
    let directory = tempdir()?;
    let [input, store] = ["input", "store"].map(|file| directory.path().join(file).display().to_string());
    fs::write(&input, pem)?;
    let password = format!("pass:{STORE_PASSWORD}");
    let export = ["pkcs12", "-export", "-in", input.as_str(), "-out", store.as_str(), "-passout", password.as_str()];
    run("openssl", &[&export[..], flags].concat(), "")?;
    Ok(fs::read(&store)?)
}
