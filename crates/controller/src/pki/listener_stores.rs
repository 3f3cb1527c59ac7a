//! Which certificate a client-facing port should present, and whose clients it should take.

use jiff::Timestamp;
use quorate_api::adoption::{self, ORGANIZATION};
use quorate_api::{Notice, Problem, StatusReason, Tls};
use quorate_node_spec::file;

use crate::conditions::notice;
use crate::digest::digest;
use crate::objects::existing::Existing;
use crate::objects::secrets::SecretData;
use crate::pki::authorities::Authorities;
use crate::pki::keystore::users_keystore;
use crate::pki::signer::{Subject, Usage};
use crate::pki::stores::{MARKER, Stores, marker};
use crate::pki::x509::{self, CERTIFICATE_BEGINS, Summary};
use crate::reader::Reader;

/// The common name of each certificate that Quorate issues for a listener.
const LISTENER: &str = "quorate-listener";

/// A server names them all in one handshake message.
const MOST_CLIENT_CAS: usize = 50;

pub struct Request<'a> {
    /// Where `tls` stands in the spec.
    pub field: String,
    pub tls: &'a Tls,
    /// The names that Quorate's own certificate gets.
    pub hosts: Vec<String>,
    /// The names that clients connect to, which a user's certificate should cover.
    pub advertised: Vec<String>,
    pub earlier: Stores,
}

/// What is wrong with the certificates that the user supplied.
#[derive(Default)]
pub struct Faults {
    pub refusals: Vec<Notice>,
    pub warnings: Vec<Notice>,
}

impl Authorities {
    /// A user's certificate that is refused leaves the earlier one in place, or else Quorate's.
    pub fn keystore(
        &self,
        io: &Reader,
        existing: &Existing,
        request: &Request<'_>,
        faults: &mut Faults,
    ) -> Result<String, Problem> {
        let (earlier, now) = (&request.earlier.keystore, io.clock.now());
        let earlier_leaf = Summary::of_first(earlier);
        let subject = self.listener_subject(request.hosts.clone());
        let is_issued_here = |leaf: &Summary| {
            leaf.common_name == subject.common_name && subject.organization.is_none_or(|it| leaf.organization == it)
        };
        if let Some(secret) = &request.tls.secret_name {
            let checked = users_keystore(existing, secret, now).and_then(|keystore| {
                if self.clients.source.as_ref() == Some(secret) {
                    return Err(format!(
                        "the Secret {secret} is the clients' CA, whose key no node may have: name another"
                    ));
                }
                let leaf = Summary::of_first(&keystore).ok_or("it cannot be read")?;
                let was_covered = |host: &&String| earlier_leaf.as_ref().is_some_and(|earlier| earlier.covers(host));
                let uncovered =
                    request.advertised.iter().filter(|host| !leaf.covers(host)).min_by_key(|host| !was_covered(host));
                let lacks = |host| format!("the certificate in the Secret {secret} does not name {host}");
                match uncovered {
                    // The current certificate covers this host, so the new one would break clients that work today.
                    Some(host) if was_covered(&host) => {
                        return Err(lacks(host));
                    }
                    Some(host) => faults.warnings.push(notice(
                        StatusReason::CertificateLacksName,
                        format!("{}: {}, so clients that check names will refuse it", request.field, lacks(host)),
                    )),
                    None => {}
                }
                Ok(keystore)
            });
            match checked {
                Ok(keystore) => return Ok(keystore),
                Err(fault) => faults.refusals.push(notice(
                    StatusReason::CertificateRefused,
                    format!("{}.secretName: {fault}; the earlier certificate stays", request.field),
                )),
            }
            if earlier_leaf.as_ref().is_some_and(|leaf| !is_issued_here(leaf)) {
                return Ok(earlier.clone());
            }
        }
        let pair = earlier.find(CERTIFICATE_BEGINS).map(|at| (earlier[at..].to_owned(), earlier[..at].to_owned()));
        let signer = match &self.adopted {
            Some(adopted) => adopted.for_listeners.clone().outlived(),
            None => self.clients.for_listener(earlier_leaf.filter(is_issued_here).as_ref(), self.overlap(now)).clone(),
        };
        let issued = signer.keep_or_issue(io, pair, &subject, self.lifetimes.client_facing);
        let (chain, key) = issued.map_err(|_| self.clients.generated.unusable())?;
        Ok(key + &chain)
    }

    /// Strimzi's listeners present the nodes' subject. This certificate is only for a server, so it cannot log in as one.
    fn listener_subject(&self, hosts: Vec<String>) -> Subject {
        match self.adopted {
            None => Subject::new(LISTENER, hosts, Usage::Server),
            Some(_) => {
                let name = adoption::node_common_name(&self.internal.owner.name);
                Subject { organization: Some(ORGANIZATION), ..Subject::new(&name, hosts, Usage::Server) }
            }
        }
    }

    /// The clients' CAs, and the listener's own from `secret`. `field` is where that stands in the spec.
    ///
    /// The CAs of `certificates.clientsCa` come before the marker, so that they are never taken for the listener's own.
    pub fn truststore(
        &self,
        io: &Reader,
        existing: &Existing,
        (field, secret): (&str, Option<&String>),
        earlier: &str,
        faults: &mut Faults,
    ) -> Result<String, Problem> {
        let theirs = secret.map(|secret| users_cas(existing, secret)).transpose().unwrap_or_else(|fault| {
            faults.refusals.push(notice(
                StatusReason::CertificateRefused,
                format!("{field}: {fault}; the earlier CAs stay trusted"),
            ));
            let is_named =
                |der: &[u8], start: &str| Summary::of(der).is_some_and(|ca| ca.common_name.starts_with(start));
            let from_marker = x509::chain(earlier).into_iter().skip_while(|der| !is_named(der, MARKER));
            Some(from_marker.filter(|der| !is_named(der, "quorate-")).collect())
        });
        let theirs = theirs.into_iter().flatten().map(|der| pem::encode(&pem::Pem::new("CERTIFICATE", der)));
        let trusted: String = [self.clients.own_issuers()].into_iter().chain(theirs).collect();
        let brought = self.clients.brought_issuers();

        // A handshake shows only the CAs' names, which a renewal keeps. To tell truststores apart, each gets a marker
        // certificate named after its content. The marker's key is discarded, so it signs nothing.
        let name = format!("{MARKER}{}", digest(&format!("{brought}{trusted}").into()));
        if marker(earlier).as_ref() == Some(&name) && earlier.starts_with(&brought) && earlier.ends_with(&trusted) {
            return Ok(earlier.to_owned());
        }
        let sign = |now: Timestamp| {
            x509::parameters(Vec::new(), &name, now, self.clients.generated.own.not_after)?
                .self_signed(&io.entropy.private_key()?)
        };
        let marker = sign(io.clock.now()).map_err(|_| self.clients.generated.unusable())?.pem();
        Ok([brought, marker, trusted].concat())
    }
}

fn users_cas(existing: &Existing, secret: &str) -> Result<Vec<Vec<u8>>, String> {
    let text = SecretData::users_text(existing, secret, file::CA)?;
    let all = x509::chain(&text);
    if all.is_empty()
        || all.len() != text.matches(CERTIFICATE_BEGINS).count()
        || all.iter().any(|der| Summary::of(der).is_none())
    {
        Err(format!("in the Secret {secret}, ca.crt is not a list of certificates in PEM"))
    } else if all.len() > MOST_CLIENT_CAS {
        Err(format!(
            "in the Secret {secret}, ca.crt holds more than {MOST_CLIENT_CAS} certificates: keep those that sign for clients"
        ))
    } else {
        Ok(all)
    }
}
