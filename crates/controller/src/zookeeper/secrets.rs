//! An ensemble's certificates, and the password that may reconfigure it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use quorate_api::{Notice, Problem, StatusReason};
use quorate_clients::zookeeper::Pinned;
use quorate_node_spec::file::{CERTIFICATE, KEY};
use quorate_node_spec::zookeeper::{ELECTION_PORT, TLS_CLIENT_PORT, file};
use quorate_planner::{NodeId, Nodes, Reason};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::observe::{Members, State};
use super::{Scene, render, settings};
use crate::children::{Child, Existing};
use crate::conditions::notice;
use crate::owner::Owner;
use crate::secrets::Entries;
use crate::tls::{Authorities, Faults, OWN_PORTS, Port, Request, Served, Stores, Subject, Usage};
use crate::world::Kind;

const SUPER_USER: &str = "super";

pub(super) fn member_secret(owner: &Owner) -> String {
    owner.name_for("node-tls")
}

fn users_secret<'a>(scene: &Scene<'a>) -> Option<&'a String> {
    scene.spec.client_tls.as_ref()?.secret_name.as_ref()
}

pub(super) fn names(scene: &Scene<'_>) -> Vec<(Kind, String)> {
    let owner = &scene.set.owner;
    let names = [member_secret(owner), owner.name_for("operator")].into_iter().chain(users_secret(scene).cloned());
    names.map(|name| (Kind::Secret, name)).chain(Authorities::secret_names(owner)).collect()
}

pub(super) struct Secrets {
    pub children: Vec<Child>,
    /// `user:password`.
    pub login: String,
    /// How the operator knows the TLS port, and the members that present that certificate now.
    pub tls: Pinned,
    pub serve_certificate: Nodes,
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
    pub requests: BTreeMap<NodeId, Vec<Reason>>,
}

impl Secrets {
    pub async fn open(scene: &Scene<'_>, existing: &Existing<'_>, members: &Members) -> Result<Self, Problem> {
        let (world, set, owner) = (scene.world, scene.set, &scene.set.owner);
        let (member, operator) = (member_secret(owner), owner.name_for("operator"));
        existing.foreign(Kind::Secret, &operator).map_or(Ok(()), Err)?;
        let cas = Authorities::open(world, owner, existing, scene.annotations, scene.spec.certificates.as_ref())?;
        let hosts = vec![format!("*.{}", set.node_spec.domain), owner.host(&set.name()), set.name()];
        let subject = Subject { common_name: "quorate-node".into(), hosts: hosts.clone(), usage: Usage::Peer };
        let mut certificate =
            cas.internal.certificate(world, existing, member.clone(), &subject, cas.lifetimes.internal)?;

        // It never changes, as running members know only the one that they started with.
        let password = hex::encode(&Sha256::digest(format!("zookeeper {}", cas.internal.salt()))[..16]);
        let login = format!("{SUPER_USER}:{password}");
        certificate.entries.set(file::SUPER_DIGEST, format!("{SUPER_USER}:{}", STANDARD.encode(Sha1::digest(&login))));
        certificate
            .entries
            .set(file::MEMBER_KEYSTORE, [KEY, CERTIFICATE].map(|key| certificate.entries.text(key)).join("\n"));

        // There with or without `clientTls`, since a member keeps its port until it restarts.
        let earlier = Entries::read(existing, &member).unwrap_or_default().text(file::CLIENT_KEYSTORE);
        let request = Request {
            field: "spec.clientTls".into(),
            tls: &scene.spec.client_tls.clone().unwrap_or_default(),
            hosts,
            advertised: scene.wanted.iter().map(|id| set.host(*id)).collect(),
            earlier: Stores { keystore: earlier, ..Default::default() },
        };
        let mut faults = Faults::default();
        let stores = Stores { keystore: cas.keystore(world, existing, &request, &mut faults)?, ..Default::default() };
        certificate.entries.set(file::CLIENT_KEYSTORE, stores.keystore.clone());

        let runs = |id: &NodeId| members.states.get(id).is_some_and(|state| !matches!(state, State::Waiting(_)));
        let ports = |number| {
            let serving = scene.fleet.nodes.values().filter(|node| runs(&node.id));
            serving.filter_map(|node| Some((node.id, Port::of(node, number)?))).collect()
        };
        let startup = Served::since_start(world, ports(ELECTION_PORT)).await;
        let served = Served::now(
            world,
            scene.spec.client_tls.as_ref().map_or_else(Vec::new, |_| ports(TLS_CLIENT_PORT)),
            &stores,
        )
        .await;
        let expiries = [(OWN_PORTS, &startup), ("client-tls", &served)]
            .map(|(name, served)| Some((name.to_owned(), served.first_expiry()?)));
        world.metrics.note_expiries(owner, expiries.into_iter().flatten().collect());

        let (mut requests, behind) = (startup.restarts(&cas.internal, world.clock.now()), served.behind(&stores));
        // 3.9 reads the file for each connection, and 3.8 once.
        for id in behind.iter().filter(|_| render::version(scene.spec).starts_with("3.8.")) {
            requests
                .entry(*id)
                .or_default()
                .push(Reason::Certificate(format!("it is to serve the certificate {}", stores.fingerprint())));
        }
        let settled = cas.settle(world, owner, &startup, scene.fleet.nodes.len(), behind.is_empty());
        let loading = (!behind.is_empty()).then(|| {
            notice(
                StatusReason::CertificatePending,
                format!("the members {behind:?} do not serve the new certificate yet"),
            )
        });
        let unseen: Vec<_> = members.roles().into_keys().filter(|id| !startup.has_seen(*id)).collect();
        let unseen = (!unseen.is_empty()).then(|| {
            notice(
                StatusReason::NotObserved,
                format!("the members {unseen:?} show no certificate on port {ELECTION_PORT}"),
            )
        });
        let admin =
            Entries::new([("username", SUPER_USER.to_owned()), ("password", password)]).child(owner.child(&operator));
        Ok(Self {
            children: settled.children.into_iter().chain([certificate.child(owner), admin]).collect(),
            blockers: faults.refusals.into_iter().chain(loading).chain(unseen).chain(settled.blockers).collect(),
            warnings: faults.warnings.into_iter().chain(settled.warning).collect(),
            login,
            serve_certificate: scene
                .fleet
                .nodes
                .keys()
                .copied()
                .filter(|id| served.has_seen(*id) && !behind.contains(id))
                .collect(),
            tls: Pinned {
                keystore: stores.keystore,
                presents_it: settings::needs_client_certificates(&scene.spec.config),
            },
            requests,
        })
    }
}
