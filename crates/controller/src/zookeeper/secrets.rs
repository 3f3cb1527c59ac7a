//! An ensemble's certificates, and the password that may reconfigure it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use quorate_api::{Notice, Problem};
use quorate_node_spec::file::{CA, CERTIFICATE, KEY};
use quorate_node_spec::zookeeper::file;
use quorate_planner::{NodeId, Reason};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::Scene;
use crate::children::{Child, Existing};
use crate::conditions::notice;
use crate::owner::Owner;
use crate::report::CERTIFICATE_REFUSED;
use crate::secrets::Entries;
use crate::tls::{Authority, Subject, users_keystore};
use crate::world::Kind;

const SUPER_USER: &str = "super";

pub(super) fn member_secret(owner: &Owner) -> String {
    owner.name_for("node-tls")
}

fn users_secret<'a>(scene: &Scene<'a>) -> Option<&'a String> {
    scene.spec.client_tls.as_ref()?.secret_name.as_ref()
}

fn own_names(owner: &Owner) -> [String; 3] {
    [member_secret(owner), owner.name_for("operator"), owner.name_for("ca-cert")]
}

pub(super) fn names(scene: &Scene<'_>) -> Vec<(Kind, String)> {
    let owner = &scene.set.owner;
    let names = own_names(owner).into_iter().chain(users_secret(scene).cloned());
    names
        .map(|name| (Kind::Secret, name))
        .chain([Authority::secret_name(owner), (Kind::NetworkPolicy, scene.set.name())])
        .collect()
}

pub(super) struct Secrets {
    pub children: Vec<Child>,
    /// `user:password`.
    pub login: String,
    /// Why the user's certificate is not served.
    pub refusal: Option<Notice>,
    pub requests: BTreeMap<NodeId, Vec<Reason>>,
}

impl Secrets {
    pub fn open(scene: &Scene<'_>, existing: &Existing<'_>) -> Result<Self, Problem> {
        let (world, set, owner) = (scene.world, scene.set, &scene.set.owner);
        let [member, operator, ca_cert] = own_names(owner);
        let others = [(Kind::Secret, &operator), (Kind::Secret, &ca_cert), (Kind::NetworkPolicy, &set.name())];
        others.iter().find_map(|(kind, name)| existing.foreign(*kind, name)).map_or(Ok(()), Err)?;
        let authority = Authority::open(world, owner, existing, !scene.live.pods.is_empty())?;
        let hosts = vec![format!("*.{}", set.node_spec.domain), owner.host(&set.name()), set.name()];
        let mut certificate = authority.certificate(
            world,
            existing,
            &Subject { secret_name: member.clone(), common_name: "quorate-node".into(), hosts },
        )?;

        // It lasts as long as the CA, as running members know only the one that they started with.
        let password = hex::encode(&Sha256::digest(format!("zookeeper {}", authority.salt()))[..16]);
        let login = format!("{SUPER_USER}:{password}");
        let own = [KEY, CERTIFICATE].map(|key| certificate.entries.text(key)).join("\n");
        let (client, refusal) = match users_secret(scene).map(|name| users_keystore(existing, name, world.clock.now()))
        {
            None => (own.clone(), None),
            Some(Ok(keystore)) => (keystore, None),
            Some(Err(fault)) => {
                let earlier = Entries::read(existing, &member).map(|entries| entries.text(file::CLIENT_KEYSTORE));
                let refusal = notice(
                    CERTIFICATE_REFUSED,
                    format!("spec.clientTls.secretName: {fault}; the earlier certificate stays"),
                );
                (earlier.filter(|earlier| !earlier.is_empty()).unwrap_or_else(|| own.clone()), Some(refusal))
            }
        };
        certificate.entries.set(file::MEMBER_KEYSTORE, own);
        certificate.entries.set(file::CLIENT_KEYSTORE, client);
        certificate.entries.set(file::SUPER_DIGEST, format!("{SUPER_USER}:{}", STANDARD.encode(Sha1::digest(&login))));

        let children = vec![
            authority.child(owner),
            certificate.child(owner),
            Entries::new([("username", SUPER_USER.to_owned()), ("password", password)]).child(owner.child(&operator)),
            Entries::new([(CA, certificate.entries.text(CA))]).child(owner.child(&ca_cert)),
        ];
        Ok(Self { children, login, refusal, requests: BTreeMap::new() })
    }
}
