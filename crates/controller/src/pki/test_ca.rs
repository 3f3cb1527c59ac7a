//! CAs that a user might bring, for tests.

use jiff::{SignedDuration, Timestamp};
use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair};

use crate::pki::x509;
use crate::ports::system::Entropy;

pub struct Random;

impl Entropy for Random {
    fn private_key(&self) -> Result<KeyPair, rcgen::Error> {
        KeyPair::generate()
    }

    fn token(&self) -> String {
        uuid::Uuid::new_v4().to_string()
    }
}

/// Day 0 is when every CA here is made.
pub fn day(number: i64) -> Timestamp {
    "2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(24 * number)
}

pub struct TestCa {
    pub pem: String,
    pub key: KeyPair,
    parameters: CertificateParams,
}

impl TestCa {
    /// It expires on the day `end`.
    pub fn root(name: &str, end: i64) -> Self {
        Self::root_with(name, end, |_| {})
    }

    pub fn root_with(name: &str, end: i64, edit: impl FnOnce(&mut CertificateParams)) -> Self {
        let mut parameters = parameters(name, end);
        edit(&mut parameters);
        Self::self_signed(parameters, KeyPair::generate().unwrap())
    }

    /// With the subject and the path length that Strimzi gives its own.
    pub fn strimzis(end: i64) -> Self {
        Self::root_with("", end, |parameters| {
            parameters.distinguished_name = DistinguishedName::new();
            parameters.distinguished_name.push(DnType::OrganizationName, "io.strimzi");
            parameters.distinguished_name.push(DnType::CommonName, "cluster-ca v0");
            parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        })
    }

    /// A root with the same name and key.
    pub fn renewed(&self, end: i64) -> Self {
        let mut renewed = self.parameters.clone();
        renewed.not_after = parameters("", end).not_after;
        Self::self_signed(renewed, KeyPair::from_pem(&self.key.serialize_pem()).unwrap())
    }

    pub fn intermediate(&self, name: &str, end: i64) -> Self {
        let (parameters, key) = (parameters(name, end), KeyPair::generate().unwrap());
        let pem = parameters.signed_by(&key, &Issuer::from_params(&self.parameters, &self.key)).unwrap().pem();
        Self { pem, key, parameters }
    }

    fn self_signed(parameters: CertificateParams, key: KeyPair) -> Self {
        Self { pem: parameters.self_signed(&key).unwrap().pem(), key, parameters }
    }
}

fn parameters(name: &str, end: i64) -> CertificateParams {
    let mut parameters = x509::parameters(Vec::new(), name, day(0), day(end)).unwrap();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters
}
