//! Fills in what a `KafkaConnect` leaves to its cluster: the version, the listener, its names and its credentials.
//!
//! All that is accepted with the spec. So workers go on as they are while the cluster is missing or changing.

use quorate_api::{ConnectFacts, ConnectIdentity, KafkaConnectSpec, Listener, Problem, SecretKeyRef, StatusReason};
use quorate_node_spec::Settings;

use crate::conditions::notice;
use crate::engine::stop::Stop;
use crate::kinds::connect::cluster::HomeCluster;
use crate::kinds::connect::connection::{self, BOOTSTRAP_SERVERS, Connection, MECHANISM, Sasl};
use crate::kinds::connect::desired::{ConnectContext, ConnectInput};
use crate::kinds::connect::{credentials, identity, login};
use crate::objects::existing::Existing;
use crate::objects::secrets::SecretData;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::reader::Reader;

/// The names that the workers have had so far.
pub fn earlier_identity(context: &ConnectContext<'_>, facts: &ConnectFacts) -> Option<ConnectIdentity> {
    context.accepted_spec().and_then(KafkaConnectSpec::identity).or_else(|| facts.identity.clone())
}

/// The secret settings get no connection while a new Connect cluster waits for its credentials.
pub async fn complete(
    io: &Reader,
    context: &ConnectContext<'_>,
    input: &mut ConnectInput,
    existing: &mut Existing,
    facts: &ConnectFacts,
) -> Result<(), Stop> {
    let (owner, mut spec) = (context.owner, input.intent.spec.clone());
    let problems = quorate_api::checks::connect::access_problems("spec", &spec.access);
    // A spec that was accepted goes on under a rule that has become stricter.
    if !problems.is_empty() && context.accepted_spec() != Some(&spec) {
        return Err(problems.into());
    }
    let earlier = earlier_identity(context, facts);
    let derived = |prefix: &str| ConnectIdentity::derived(prefix, &owner.namespace, &owner.name);
    let connection = if spec.access.external.is_some() {
        spec.set_identity(spec.identity_or(earlier.unwrap_or_else(|| derived(""))));
        external(io, &spec, existing).await?
    } else {
        let cluster = admitting_cluster(io, context, &spec).await?;
        let (is_new, prefix) = (earlier.is_none(), login::tenant_prefix(&cluster.spec, &owner.namespace));
        let names = spec.identity_or(earlier.unwrap_or_else(|| derived(prefix)));
        let problems = identity::tenant_problems(&names, &cluster.spec, &owner.namespace);
        if is_new && !problems.is_empty() {
            return Err(problems.into());
        }
        spec.set_identity(names);
        existing.look_up(io, credentials::names(owner, &spec, &cluster)).await?;
        let listener = listener(context, &spec, &cluster)?;
        spec.listener = Some(listener.name.clone());
        if spec.version.is_none() && spec.image.is_none() {
            // A release that the brokers have yet to get through is not tried on the workers too.
            let accepted = context.accepted_spec().and_then(|accepted| accepted.version.clone());
            let kept = accepted.filter(|_| !may_follow(context, &cluster));
            spec.version = kept.or_else(|| Some(cluster.spec.version.clone()));
        }
        to_cluster(io, context, &spec, &cluster, listener, existing).await?
    };
    // An accepted spec comes with its earlier connection, of which nothing may stay.
    let is_users = |key: &String| spec.config_from.iter().any(|setting| setting.key == *key);
    input.secrets.retain(|key, _| is_users(key));
    input.secrets.extend(connection);
    input.intent.spec = spec;
    Ok(())
}

/// Whether the workers take what has changed in their cluster. A preview shows what happens once that has settled.
fn may_follow(context: &ConnectContext<'_>, cluster: &HomeCluster) -> bool {
    cluster.is_settled() || context.is_preview()
}

async fn external(io: &Reader, spec: &KafkaConnectSpec, existing: &mut Existing) -> Result<Settings, Stop> {
    let Some(external) = &spec.access.external else { return Ok(Settings::new()) };
    let names = connection::sources(external).into_iter().map(|it| (Kind::Secret, it.name.clone())).collect();
    existing.look_up(io, names).await?;
    let read = |source: &SecretKeyRef| SecretData::users_text(existing, &source.name, &source.key);
    let mut connection = Connection::external(external, &read, "spec.external", io.clock.now())?;
    if connection.sasl.is_none() && spec.config.contains_key(MECHANISM) {
        connection.sasl = Some(Sasl::Custom);
    }
    Ok(connection.client_settings())
}

/// An error reveals nothing about a cluster that does not allow the namespace.
async fn admitting_cluster(
    io: &Reader,
    context: &ConnectContext<'_>,
    spec: &KafkaConnectSpec,
) -> Result<HomeCluster, Stop> {
    let own = &context.owner.namespace;
    let (namespace, name) = spec.access.cluster_in(own).unwrap_or_default();
    let Some(cluster) = HomeCluster::read(io, context.options, &spec.access, own).await? else {
        // The cluster may be part of the change that is previewed.
        let cure = if context.is_preview() { "the workers start once there is" } else { "create it" };
        let message = format!("spec.cluster: there is no KafkaCluster {namespace}/{name} that Quorate runs: {cure}");
        return Err(Stop::unvalidated(notice(StatusReason::ClusterMissing, message)));
    };
    if !cluster.accepts(own) {
        let message = format!(
            "{namespace}/{name} does not allow the namespace {own}: add it to spec.tenants there, or for full trust to \
             spec.allowedNamespaces"
        );
        return Err(Problem::new("spec.cluster", message).into());
    }
    Ok(cluster)
}

fn listener<'a>(
    context: &ConnectContext<'_>,
    spec: &KafkaConnectSpec,
    cluster: &'a HomeCluster,
) -> Result<&'a Listener, Problem> {
    let namespace = &context.owner.namespace;
    let earlier = context.accepted_spec().and_then(|accepted| accepted.listener.as_deref());
    let Some(name) = &spec.listener else {
        let message =
            "the cluster has no listener that the workers could log in to: add one with the authentication Scram";
        return login::choose_listener(&cluster.spec, namespace, earlier).ok_or(Problem::new("spec.cluster", message));
    };
    let refusal = |why: &str| Problem::new("spec.listener", format!("{name}: {why}. Name another, or leave it out"));
    let found = cluster.spec.listeners.iter().find(|listener| listener.name == *name);
    let found = found.ok_or_else(|| refusal("the cluster has no such listener"))?;
    if let Some(why) = login::objection(&cluster.spec, namespace, found) {
        return Err(refusal(why));
    }
    let in_use = earlier.filter(|_| !context.inventory.pods.is_empty());
    if let Some(earlier) = in_use.filter(|earlier| login::changes_principal(&cluster.spec, namespace, earlier, found)) {
        let message = format!(
            "{name} has another kind of login than {earlier}, so every worker would lose its ACLs at once: put it \
             back, or delete the KafkaConnect and apply it again (its connectors and offsets stay in Kafka)"
        );
        return Err(Problem::new("spec.listener", message));
    }
    Ok(found)
}

/// The current credentials, or else those that were accepted last.
async fn to_cluster(
    io: &Reader,
    context: &ConnectContext<'_>,
    spec: &KafkaConnectSpec,
    cluster: &HomeCluster,
    listener: &Listener,
    existing: &Existing,
) -> Result<Settings, ApiError> {
    let mut kept = context.accepted.as_ref().map(|accepted| accepted.secrets.clone()).unwrap_or_default();
    kept.retain(|key, _| connection::is_setting(key));
    let current = match listener.authentication {
        Some(_) => credentials::of_user(context.owner, existing),
        None => cluster.anonymous_connection(io, listener).await?,
    };
    // The user's Secret may still be for another listener.
    let address = cluster.bootstrap_servers(&listener.name);
    let current = current.filter(|it| Some(it.bootstrap_servers.as_str()) == address);
    let can_be_used = |current: &Connection| match kept.get(BOOTSTRAP_SERVERS) {
        None => credentials::obstacle(context.owner, spec, cluster, existing).is_none(),
        // A new address is in the cluster's status before every broker listens there.
        Some(servers) => *servers == current.bootstrap_servers || may_follow(context, cluster),
    };
    let current = current.filter(can_be_used);
    Ok(match current {
        Some(current) => current.client_settings(),
        None if context.is_preview() => {
            let earlier = context.accepted_spec().and_then(|accepted| accepted.listener.as_deref());
            credentials::foreseen(kept, earlier, listener, address)
        }
        None => kept,
    })
}
