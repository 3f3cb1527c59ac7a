//! How MirrorMaker's own clients reach a cluster.

use quorate_api::{ExternalKafka, Listener, Problem, RawConfig, SecretKeyRef, SecretSetting, StatusReason};

use crate::conditions::{Phase, notice};
use crate::connectors::connect::Connect;
use crate::kinds::connect::cluster::HomeCluster;
use crate::kinds::connect::connection::{self, Connection, MECHANISM, Sasl};
use crate::kinds::connect::login::choose_listener;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;

const TARGET: &str = "target.cluster.";

pub fn unread(error: ApiError) -> Phase {
    Phase::Reconciling(notice(StatusReason::NotObserved, format!("cannot read from Kubernetes: {error}")))
}

pub fn awaiting(what: &str) -> Phase {
    Phase::Reconciling(notice(StatusReason::AwaitingCredentials, format!("waiting for {what}")))
}

/// `owner` is the resource that has `external` in its field `at`.
pub async fn external(io: &Reader, owner: &Owner, external: &ExternalKafka, at: &str) -> Result<Connection, Phase> {
    let secrets = connection::sources(external).into_iter().map(|source| (Kind::Secret, source.name.clone()));
    let (secrets, mut existing) = (Vec::from_iter(secrets), Existing::new(io, owner));
    existing.look_up(io, secrets).await.map_err(unread)?;
    let read = |source: &SecretKeyRef| SecretData::users_text(&existing, &source.name, &source.key);
    let unfit = |problem: Problem| Phase::Stalled(notice(StatusReason::ReferenceMissing, problem));
    Connection::external(external, &read, at, io.clock.now()).map_err(unfit)
}

/// `user` is the `KafkaUser` of `owner` for this listener, if it asks for a login.
pub async fn on_listener(
    io: &Reader,
    options: &Options,
    (cluster, listener): (&HomeCluster, &Listener),
    (owner, user): (&Owner, &str),
) -> Result<Connection, Phase> {
    let found = if listener.authentication.is_some() {
        let mut existing = Existing::new(io, owner);
        existing.look_up(io, vec![(Kind::Secret, user.to_owned())]).await.map_err(unread)?;
        SecretData::read(&existing, user).as_ref().and_then(Connection::of_user)
    } else {
        cluster.anonymous_connection(io, listener).await.map_err(unread)?
    };
    // A preview writes no user, and its validation connects to nothing.
    let previewed = cluster.bootstrap_servers(&listener.name).filter(|_| options.purpose.is_preview());
    let previewed = previewed.map(|servers| Connection { bootstrap_servers: servers.into(), ..Default::default() });
    let name = &cluster.owner.name;
    found.or(previewed).ok_or_else(|| awaiting(&format!("the address of the KafkaCluster {name}, and a login there")))
}

/// As the workers themselves. Their user need not be `Ready`: it is not while it gets this mirror's ACLs.
pub async fn target(
    io: &Reader,
    options: &Options,
    connect: &Connect,
    home: Option<&HomeCluster>,
) -> Result<Connection, Phase> {
    let Connect { owner, spec, .. } = connect;
    if let Some(kafka) = &spec.access.external {
        let mut connection = external(io, owner, kafka, "the KafkaConnect's spec.external").await?;
        if connection.sasl.is_none() && spec.config.contains_key(MECHANISM) {
            connection.sasl = Some(Sasl::Custom);
        }
        return Ok(connection);
    }
    let cluster = home.ok_or_else(|| awaiting("the KafkaCluster of the KafkaConnect"))?;
    let listener = choose_listener(&cluster.spec, &owner.namespace, spec.listener.as_deref());
    let listener = listener.ok_or_else(|| awaiting("a listener that the workers can use"))?;
    let user = owner.layout().workers_user();
    on_listener(io, options, (cluster, listener), (owner, user.as_str())).await
}

/// The workers' own settings for TLS and SASL, as a mirror's for its target. The second are from the workers' Secrets.
pub fn inherited(connect: &Connect) -> (RawConfig, Vec<SecretSetting>) {
    let is_security = |key: &str| key.starts_with("ssl.") || key.starts_with("sasl.");
    let config = connect.spec.config.iter().filter(|(key, _)| is_security(key));
    let config_from = connect.spec.config_from.iter().filter(|setting| is_security(&setting.key));
    (
        config.map(|(key, value)| (format!("{TARGET}{key}"), value.clone())).collect(),
        config_from.map(|it| SecretSetting { key: format!("{TARGET}{}", it.key), ..it.clone() }).collect(),
    )
}
