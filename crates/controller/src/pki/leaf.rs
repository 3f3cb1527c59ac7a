//! The certificates that Quorate's own CAs issue into Secrets of their own.

use quorate_api::{Lifetime, Problem};
use quorate_node_spec::file;

use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::authority::Authority;
use crate::pki::signer::Subject;
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

#[derive(Clone)]
pub struct Certificate {
    secret_name: String,
    pub entries: SecretData,
}

impl Authority {
    /// Keeps or issues what goes in a Secret with `tls.crt`, `tls.key` and `ca.crt`.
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
        let (chain, key) = self.signer().keep_or_issue(io, earlier, subject, lifetime).map_err(|_| self.unusable())?;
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
