//! The CA that Kafka's own ports trust, and the certificates that it signs.

use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::ResourceExt;
use quorate_api::Problem;
use quorate_node_spec::file;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};

use super::services::Front;
use crate::children::{Child, Existing, Owner, labels};
use crate::world::{Credentials, Kind, Verb, World, Write, decode};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const CA_VALIDITY_DAYS: i32 = 3650;
const VALIDITY_DAYS: i32 = 365;
/// Early, since a node keeps the certificate that it started with.
const REISSUE_AFTER_DAYS: i32 = 30;
const ISSUED: &str = "quorate.dev/issued";
const CA_KEY: &str = "ca.key";
const SALT: &str = "salt";

#[derive(Clone, Copy)]
pub(super) enum Holder {
    Node,
    Operator,
}

impl Holder {
    pub fn secret_name(self, owner: &Owner) -> String {
        match self {
            Self::Node => format!("{}-node-tls", owner.name),
            Self::Operator => format!("{}-operator", owner.name),
        }
    }
}

fn ca_name(owner: &Owner) -> String {
    format!("{}-internal-ca", owner.name)
}

pub(super) fn secret_names(owner: &Owner) -> Vec<(Kind, String)> {
    [ca_name(owner), Holder::Node.secret_name(owner), Holder::Operator.secret_name(owner)]
        .map(|name| (Kind::Secret, name))
        .into()
}

pub(super) struct Certificates {
    pub operator: Arc<Credentials>,
    pub salt: String,
    pub writes: Vec<Write>,
}

/// Reads the Secrets, and issues what is missing or due.
pub(super) fn ensure(
    world: &World,
    owner: &Owner,
    existing: &Existing<'_>,
    has_pods: bool,
) -> Result<Certificates, Problem> {
    if let Some(problem) = secret_names(owner).iter().find_map(|(kind, name)| existing.foreign(*kind, name)) {
        return Err(problem);
    }
    let name = ca_name(owner);
    let read = |name: &str| existing.get(Kind::Secret, name).and_then(|secret| decode::<Secret>(secret).ok());
    let problem = |message: &str| Problem::new(format!("Secret {name}"), message);
    let unusable = |_| problem("does not hold a usable CA: restore it from a backup");
    let mut writes = Vec::new();
    let mut store = |secret: Secret| {
        writes.push(Child::new(Kind::Secret, &secret).write(Verb::Apply));
        secret
    };

    let ca = match read(&name) {
        Some(ca) => ca,
        // A node that restarted under a new CA would be cut off from the rest.
        None if has_pods => {
            return Err(problem(
                "is missing: restore it, or delete the KafkaCluster and apply it again (its volumes are kept)",
            ));
        }
        None => store(new_ca(world, owner).map_err(unusable)?),
    };
    let mut current = |holder: Holder| match read(&holder.secret_name(owner))
        .filter(|secret| is_current(secret, &ca, world.clock.now()))
    {
        Some(secret) => Ok(secret),
        None => issue(world, owner, holder, &ca).map(&mut store).map_err(unusable),
    };
    current(Holder::Node)?;
    let operator = current(Holder::Operator)?;
    let operator = Credentials {
        ca: text(&operator, file::CA),
        certificate: text(&operator, file::CERTIFICATE),
        key: text(&operator, file::KEY),
    };
    Ok(Certificates { operator: Arc::new(operator), salt: text(&ca, SALT), writes })
}

fn text(secret: &Secret, key: &str) -> String {
    secret
        .data
        .as_ref()
        .and_then(|data| data.get(key))
        .map(|bytes| String::from_utf8_lossy(&bytes.0).into_owned())
        .unwrap_or_default()
}

fn is_current(secret: &Secret, ca: &Secret, now: Timestamp) -> bool {
    let issued = secret.annotations().get(ISSUED).and_then(|issued| issued.parse::<Timestamp>().ok());
    let whole = [file::CERTIFICATE, file::KEY].iter().all(|key| !text(secret, key).is_empty());
    whole
        && text(secret, file::CA) == text(ca, file::CA)
        && issued.is_some_and(|issued| now.duration_since(issued) < DAY * REISSUE_AFTER_DAYS)
}

fn secret(metadata: ObjectMeta, entries: [(&str, String); 3]) -> Secret {
    let data = entries.into_iter().map(|(key, value)| (key.to_owned(), ByteString(value.into_bytes()))).collect();
    Secret { metadata, data: Some(data), ..Default::default() }
}

fn parameters(
    names: Vec<String>,
    common_name: &str,
    now: Timestamp,
    days: i32,
) -> Result<CertificateParams, rcgen::Error> {
    let midnight = |offset: i32| {
        let date = now.checked_add(DAY * offset).unwrap_or(now).to_zoned(TimeZone::UTC).date();
        rcgen::date_time_ymd(date.year().into(), date.month().unsigned_abs(), date.day().unsigned_abs())
    };
    let mut parameters = CertificateParams::new(names)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    // From yesterday, for clocks that lag.
    (parameters.not_before, parameters.not_after) = (midnight(-1), midnight(days));
    Ok(parameters)
}

fn new_ca(world: &World, owner: &Owner) -> Result<Secret, rcgen::Error> {
    let key = world.entropy.private_key()?;
    let mut parameters = parameters(Vec::new(), "quorate-internal-ca", world.clock.now(), CA_VALIDITY_DAYS)?;
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    // Like the volumes, it outlives the resource.
    let metadata = ObjectMeta { owner_references: None, ..owner.child(&ca_name(owner)) };
    Ok(secret(
        metadata,
        [(file::CA, parameters.self_signed(&key)?.pem()), (CA_KEY, key.serialize_pem()), (SALT, world.entropy.token())],
    ))
}

fn issue(world: &World, owner: &Owner, holder: Holder, ca: &Secret) -> Result<Secret, rcgen::Error> {
    let (common_name, names, purposes) = match holder {
        // A wildcard, so that a new node needs no new certificate.
        Holder::Node => (
            "quorate-node",
            vec![
                format!("*.{}", Front::Nodes.host(owner)),
                Front::Controllers.host(owner),
                Front::Bootstrap.host(owner),
            ],
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth],
        ),
        Holder::Operator => ("quorate-operator", Vec::new(), vec![ExtendedKeyUsagePurpose::ClientAuth]),
    };
    let now = world.clock.now();
    let mut parameters = parameters(names, common_name, now, VALIDITY_DAYS)?;
    parameters.extended_key_usages = purposes;
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    parameters.use_authority_key_identifier_extension = true;
    let issuer = Issuer::from_ca_cert_pem(&text(ca, file::CA), KeyPair::from_pem(&text(ca, CA_KEY))?)?;
    let key = world.entropy.private_key()?;
    let certificate = parameters.signed_by(&key, &issuer)?.pem();
    let metadata = ObjectMeta {
        annotations: Some(labels([(ISSUED, &now.to_string())])),
        ..owner.child(&holder.secret_name(owner))
    };
    Ok(secret(
        metadata,
        [(file::CERTIFICATE, certificate), (file::KEY, key.serialize_pem()), (file::CA, text(ca, file::CA))],
    ))
}
