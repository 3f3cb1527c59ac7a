//! An ensemble's certificates, and the operator's passwords: the super user's for `reconfig`, and its own for SASL.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use quorate_api::checks::zookeeper::needs_client_certificates;
use quorate_api::{Problem, StatusReason, ZooKeeperEnsembleSpec};
use quorate_clients::zookeeper::Pinned;
use quorate_node_spec::file::{CERTIFICATE, KEY};
use quorate_node_spec::zookeeper::{ELECTION_PORT, TLS_CLIENT_PORT, file};
use quorate_planner::{NodeId, Reason};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::conditions::notice;
use crate::kinds::zookeeper::members::{Members, State};
use crate::kinds::zookeeper::render;
use crate::kinds::zookeeper::snapshot::EnsembleSnapshot;
use crate::nodes::node::Node;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::pki::authorities::Authorities;
use crate::pki::brought_ca;
use crate::pki::listener_stores::{Faults, Request};
use crate::pki::renewal::{CertificatePlan, ObservedCertificates, ObservedListener};
use crate::pki::served::{Served, port_of};
use crate::pki::signer::{Subject, Usage};
use crate::pki::stores::Stores;
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;

const SUPER_USER: &str = "super";

pub fn names(owner: &Owner, spec: &ZooKeeperEnsembleSpec) -> Vec<(Kind, String)> {
    let users = spec.client_tls.as_ref().and_then(|tls| tls.secret_name.clone());
    let names = [owner.layout().node_tls(), owner.layout().operator_credentials()].into_iter().chain(users);
    let cas = [Authorities::secret_names(owner), brought_ca::secret_names(spec.certificates.as_ref())].concat();
    names.map(|name| (Kind::Secret, name)).chain(cas).collect()
}

pub struct Secrets {
    pub cas: Authorities,
    pub certificates: ObservedCertificates,
    /// `user:password`.
    pub login: String,
    /// The one certificate that the operator accepts on the TLS client port.
    pub tls: Pinned,
}

impl Secrets {
    /// Issues the certificates that are due, and asks each member by handshake what it presents.
    pub async fn observe(io: &Reader, snapshot: &EnsembleSnapshot<'_>, members: &Members) -> Result<Self, Problem> {
        let (set, spec, existing) = (snapshot.set(), snapshot.spec(), snapshot.existing);
        let (owner, layout) = (&set.owner, set.owner.layout());
        existing.foreign(Kind::Secret, &layout.operator_credentials()).map_or(Ok(()), Err)?;
        let (requests, settings) = (snapshot.context.requests(), spec.certificates.as_ref());
        let cas = Authorities::open(io, owner, existing, requests, settings)?;
        let cas = cas.following(io, existing, requests, settings)?;
        let hosts = vec![format!("*.{}", set.node_spec.domain), layout.host(&set.name()), set.name()];
        let subject = Subject::new("quorate-node", hosts.clone(), Usage::Peer);
        let mut member = cas.internal.certificate(io, existing, layout.node_tls(), &subject, cas.lifetimes.internal)?;
        member.entries.set(file::MEMBER_KEYSTORE, [KEY, CERTIFICATE].map(|key| member.entries.text(key)).join("\n"));

        // The passwords never change, as running members know only those that they started with.
        let derive = |purpose: &str| hex::encode(&Sha256::digest(format!("{purpose} {}", cas.internal.salt()))[..16]);
        // It is there even without `clientAuthentication`, which a member keeps until it restarts.
        member.entries.set(file::OPERATOR_PASSWORD, derive("zookeeper sasl"));
        let password = derive("zookeeper");
        let login = format!("{SUPER_USER}:{password}");
        member.entries.set(file::SUPER_DIGEST, format!("{SUPER_USER}:{}", STANDARD.encode(Sha1::digest(&login))));
        let operator = SecretData::new([("username", SUPER_USER.to_owned()), ("password", password)]);

        // The keystore is there with or without `clientTls`, since a member keeps its port until it restarts.
        let earlier = SecretData::read(existing, &layout.node_tls()).unwrap_or_default().text(file::CLIENT_KEYSTORE);
        let request = Request {
            field: "spec.clientTls".into(),
            tls: &spec.client_tls.clone().unwrap_or_default(),
            // Where a new certificate costs a restart, its names do not depend on the operator's own DNS settings.
            hosts: if reloads_certificates(spec) {
                snapshot.context.options.cluster_domain.with_full_names(hosts)
            } else {
                hosts
            },
            advertised: snapshot.desired.wanted.iter().map(|id| set.host(*id)).collect(),
            earlier: Stores { keystore: earlier, ..Default::default() },
        };
        let mut faults = Faults::default();
        let stores = Stores { keystore: cas.keystore(io, existing, &request, &mut faults)?, ..Default::default() };
        member.entries.set(file::CLIENT_KEYSTORE, stores.keystore.clone());
        let tls = Pinned { keystore: stores.keystore.clone(), presents_it: needs_client_certificates(&spec.config) };

        let runs =
            |node: &&Node<'_>| members.states.get(&node.id).is_some_and(|state| !matches!(state, State::Waiting(_)));
        let ports =
            |number| snapshot.sets.nodes.values().filter(runs).filter_map(|node| port_of(node, number)).collect();
        let own_ports = Served::since_start(io, ports(ELECTION_PORT)).await;
        let served =
            Served::now(io, spec.client_tls.as_ref().map_or_else(Vec::new, |_| ports(TLS_CLIENT_PORT)), &stores).await;
        // A member that has yet to restart for `clientTls` has no such port.
        let expected = snapshot.sets.nodes.keys().copied().filter(|id| served.has_seen(*id)).collect();
        let certificates = ObservedCertificates {
            secrets: vec![member.child(owner), operator.child(owner.child(&layout.operator_credentials()))],
            faults,
            own_ports,
            listeners: vec![ObservedListener { name: "client-tls".into(), stores, expected, served }],
        };
        Ok(Self { cas, certificates, login, tls })
    }

    pub fn serves_current_certificate(&self, id: NodeId) -> bool {
        self.certificates.listeners.iter().all(|it| it.expected.contains(&id) && !it.behind().contains(&id))
    }

    pub fn plan(&self, snapshot: &EnsembleSnapshot<'_>, members: &Members) -> CertificatePlan {
        let mut plan = self.certificates.plan(&self.cas, &snapshot.set().owner, &snapshot.sets, snapshot.now);
        for listener in self.certificates.listeners.iter().filter(|_| !reloads_certificates(snapshot.spec())) {
            let reason =
                Reason::Certificate(format!("it is to serve the certificate {}", listener.stores.fingerprint()));
            listener.behind().into_iter().for_each(|id| plan.restarts.entry(id).or_default().push(reason.clone()));
        }
        let unseen = members.roles().into_keys().filter(|id| !self.certificates.own_ports.has_seen(*id));
        plan.blockers.extend(snapshot.sets.pod_names(unseen).map(|pods| {
            notice(
                StatusReason::NotObserved,
                format!("cannot read the certificate of {pods}: there is no TLS handshake on port {ELECTION_PORT}"),
            )
        }));
        plan
    }
}

/// 3.9 reads the keystore for each connection, and 3.8 only at its start.
fn reloads_certificates(spec: &ZooKeeperEnsembleSpec) -> bool {
    !render::version(spec).starts_with("3.8.")
}
