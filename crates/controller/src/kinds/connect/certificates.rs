//! The certificates for the REST port: the workers', the operator's and a console's. Their CA signs nothing else.

use std::collections::BTreeMap;

use quorate_api::{Lifetime, Lifetimes, Problem, StatusReason};
use quorate_node_spec::connect::REST_PORT;

use crate::conditions::notice;
use crate::kinds::connect::desired::ConnectSnapshot;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::authority::Authority;
use crate::pki::leaf::Certificate;
use crate::pki::pkcs12;
use crate::pki::renewal::{self, CertificatePlan};
use crate::pki::served::{Served, port_of};
use crate::pki::signer::{Subject, Usage};
use crate::ports::kubernetes::{Kind, Write};
use crate::reader::Reader;

pub fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
    let layout = owner.layout();
    [layout.node_tls(), layout.operator_credentials(), layout.console()].map(|name| (Kind::Secret, name)).into()
}

pub struct RestCertificates {
    pub operator: Certificate,
    workers: Certificate,
    console: Option<Certificate>,
    /// A worker reads its certificate only at its start.
    served: Served,
}

impl RestCertificates {
    /// Issues the certificates that are due, and asks each worker by handshake what it presents.
    pub async fn observe(io: &Reader, snapshot: &ConnectSnapshot<'_>, ca: &Authority) -> Result<Self, Problem> {
        let (set, spec, existing) = (&snapshot.desired.set, snapshot.spec(), snapshot.existing);
        let (layout, lifetimes) = (set.owner.layout(), Lifetimes::of(spec.certificates.as_ref(), &mut Vec::new()));
        let with_stores = |name: String, subject: Subject, lifetime: Lifetime| -> Result<Certificate, Problem> {
            let earlier = SecretData::read(existing, &name).unwrap_or_default();
            let mut certificate = ca.certificate(io, existing, name, &subject, lifetime)?;
            pkcs12::add_stores(&mut certificate.entries, &earlier, io.entropy.as_ref());
            Ok(certificate)
        };
        let client = |name: &str| Subject::new(name, Vec::new(), Usage::Client);
        let hosts = vec![format!("*.{}", set.node_spec.domain), layout.host(&set.name()), set.name()];
        let mut hosts = snapshot.context.options.cluster_domain.with_full_names(hosts);
        // For `kubectl port-forward`.
        hosts.push("localhost".into());
        let workers =
            with_stores(layout.node_tls(), Subject::new("quorate-worker", hosts, Usage::Peer), lifetimes.internal)?;
        let console = match spec.console {
            Some(_) => Some(with_stores(layout.console(), client("quorate-console"), lifetimes.client_facing)?),
            None => None,
        };
        let name = layout.operator_credentials();
        let operator = ca.certificate(io, existing, name, &client("quorate-operator"), lifetimes.internal)?;
        let serving = snapshot.sets.nodes.values().filter(|node| node.serves());
        let ports = Vec::from_iter(serving.filter_map(|node| port_of(node, REST_PORT)));
        Ok(Self { operator, workers, console, served: Served::since_start(io, ports).await })
    }

    pub fn plan(&self, snapshot: &ConnectSnapshot<'_>, ca: &Authority) -> CertificatePlan {
        let (owner, sets) = (&snapshot.desired.set.owner, &snapshot.sets);
        // The old CA goes once every worker has restarted.
        let switched = self.served.issued_by(ca);
        let mut secrets = vec![ca.child(owner, sets.nodes.keys().all(|id| switched.contains(id)))];
        secrets.extend([&self.workers, &self.operator].into_iter().chain(&self.console).map(|it| it.child(owner)));
        let mut blockers = Vec::from_iter(renewal::expired(&self.served, sets, snapshot.now));
        if ca.is_being_replaced() {
            let message =
                "the REST port's CA is being replaced: the old one stays trusted until every worker has restarted";
            blockers.push(notice(StatusReason::ReplacingCa, message));
        }
        CertificatePlan {
            secrets,
            restarts: self.served.restarts(ca, snapshot.now),
            blockers,
            warnings: Vec::new(),
            expiries: BTreeMap::from_iter(self.served.first_expiry().map(|end| ("rest".to_owned(), end))),
        }
    }

    pub fn delete_unused(&self, snapshot: &ConnectSnapshot<'_>) -> Option<Write> {
        let name = snapshot.context.owner.layout().console();
        snapshot.existing.delete(Kind::Secret, &name).filter(|_| self.console.is_none())
    }
}
