//! The certificates that a CA issues.

use quorate_api::{Lifetime, Problem};
use quorate_node_spec::file;
use rcgen::{ExtendedKeyUsagePurpose, KeyUsagePurpose};

use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::authority::Authority;
use crate::pki::x509::{self, Summary};
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Client,
    Server,
    Peer,
}

/// Whom a certificate is for.
pub struct Subject {
    pub common_name: String,
    pub hosts: Vec<String>,
    pub usage: Usage,
}

/// A certificate that has a Secret of its own.
#[derive(Clone)]
pub struct Certificate {
    secret_name: String,
    pub entries: SecretData,
}

impl Authority {
    /// A certificate with its chain, and its key, in PEM. The `earlier` pair is kept unless it is unreadable, is due
    /// for renewal, lacks a host name, or predates a step of the CA's replacement.
    pub fn keep_or_issue(
        &self,
        io: &Reader,
        earlier: Option<(String, String)>,
        subject: &Subject,
        lifetime: Lifetime,
    ) -> Result<(String, String), Problem> {
        let is_current = |(chain, key): &(String, String)| {
            let chain = x509::chain(chain);
            let Some(leaf) = chain.first().and_then(|der| Summary::of(der)) else { return false };
            let left = leaf.not_after.duration_since(io.clock.now());
            !key.is_empty()
                && leaf.issuer == self.own.common_name
                && chain[1..] == x509::chain(&self.chain_tail())
                && leaf.common_name == subject.common_name
                && subject.hosts.iter().all(|host| leaf.hosts.contains(host))
                && left > lifetime.renew_before
                && left < lifetime.validity + lifetime.validity / 100
        };
        earlier.filter(is_current).map_or_else(|| self.issue(io, subject, lifetime).map_err(|_| self.unusable()), Ok)
    }

    fn issue(&self, io: &Reader, subject: &Subject, lifetime: Lifetime) -> Result<(String, String), rcgen::Error> {
        let now = io.clock.now();
        let end = now.saturating_add(lifetime.validity).unwrap_or(now);
        let mut parameters = x509::parameters(subject.hosts.clone(), &subject.common_name, now, end)?;
        let purposes = [
            (Usage::Client, ExtendedKeyUsagePurpose::ServerAuth),
            (Usage::Server, ExtendedKeyUsagePurpose::ClientAuth),
        ];
        parameters.extended_key_usages =
            purposes.into_iter().filter(|(unless, _)| subject.usage != *unless).map(|(_, purpose)| purpose).collect();
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.use_authority_key_identifier_extension = true;
        let key = io.entropy.private_key()?;
        Ok((parameters.signed_by(&key, &self.issuer()?)?.pem() + &self.chain_tail(), key.serialize_pem()))
    }

    /// [`Self::keep_or_issue`] for a Secret with `tls.crt`, `tls.key` and `ca.crt`.
    pub fn certificate(
        &self,
        io: &Reader,
        existing: &Existing,
        secret_name: String,
        subject: &Subject,
        lifetime: Lifetime,
    ) -> Result<Certificate, Problem> {
        existing.foreign(Kind::Secret, &secret_name).map_or(Ok(()), Err)?;
        let earlier = SecretData::read(existing, &secret_name)
            .map(|entries| (entries.text(file::CERTIFICATE), entries.text(file::KEY)));
        let (chain, key) = self.keep_or_issue(io, earlier, subject, lifetime)?;
        Ok(Certificate {
            secret_name,
            entries: SecretData::new([(file::CERTIFICATE, chain), (file::KEY, key), (file::CA, self.bundle())]),
        })
    }
}

impl Certificate {
    pub fn child(&self, owner: &Owner) -> Child {
        self.entries.child(owner.child(&self.secret_name))
    }
}
