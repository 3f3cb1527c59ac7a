//! Resolves an app's `spec.zookeeper` to a connection string, if the app can use that ZooKeeper.

use quorate_api::{
    AppSystem, ClientAuthentication, EnsembleReference, Notice, Problem, StatefulAppSpec, StatusReason, admits, keys,
};
use quorate_node_spec::{LiveSpec, Settings, file};
use quorate_planner::Nodes;
use serde_json::json;

use crate::conditions::notice;
use crate::digest::digest;
use crate::kinds::app::snapshot::AppSnapshot;
use crate::nodes::revision::RevisionPart;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, decode};
use crate::reader::Reader;

/// The connection string, or why the app cannot use the ensemble. `None` if it uses no ZooKeeper.
pub async fn servers(
    io: &Reader,
    owner: &Owner,
    spec: &StatefulAppSpec,
) -> Result<Option<Result<String, Notice>>, ApiError> {
    let Some(zookeeper) = &spec.zookeeper else { return Ok(None) };
    Ok(match &zookeeper.ensemble {
        Some(ensemble) => Some(look_up(io, &owner.namespace, ensemble, spec).await?),
        None => zookeeper.servers().and_then(Result::ok).map(Ok),
    })
}

async fn look_up(
    io: &Reader,
    own: &str,
    reference: &EnsembleReference,
    spec: &StatefulAppSpec,
) -> Result<Result<String, Notice>, ApiError> {
    let home = reference.namespace.as_deref().unwrap_or(own);
    let unusable =
        |reason, why: &str| Ok(Err(notice(reason, format!("the ZooKeeperEnsemble {home}/{} {why}", reference.name))));
    let ensemble = match io.kubernetes.get(Kind::ZooKeeperEnsemble, home, &reference.name).await {
        Ok(Some(ensemble)) => ensemble,
        Ok(None) => {
            return unusable(
                StatusReason::EnsembleMissing,
                "does not exist: create it, or correct spec.zookeeper.ensemble",
            );
        }
        Err(ApiError::Refused { code: 403, .. }) => {
            return unusable(
                StatusReason::EnsembleForbidden,
                "is in a namespace that the operator does not watch: use connectionString",
            );
        }
        Err(error) => return Err(error),
    };
    let allowed: Option<Vec<String>> = decode(&ensemble["spec"]["allowedNamespaces"])?;
    if !admits(home, &allowed.unwrap_or_default(), own) {
        return unusable(
            StatusReason::EnsembleForbidden,
            &format!("does not allow this namespace: add {own} to its spec.allowedNamespaces"),
        );
    }
    let authentication: Option<ClientAuthentication> = decode(&ensemble["spec"]["clientAuthentication"])?;
    let user = spec.zookeeper_user().map(|(_, user)| user.name.as_str());
    if let Some(why) = login_mismatch(authentication.as_ref(), spec.system, user) {
        return unusable(StatusReason::EnsembleForbidden, &why);
    }
    match ensemble["status"]["connectionString"].as_str() {
        Some(servers) => Ok(Ok(servers.to_owned())),
        None => unusable(StatusReason::EnsembleMissing, "has not been set up yet: see its status"),
    }
}

/// Why the ensemble would refuse the app. A Java client that logs in also fails on an ensemble that has no users.
fn login_mismatch(ensemble: Option<&ClientAuthentication>, system: AppSystem, user: Option<&str>) -> Option<String> {
    match user {
        Some(user) if ensemble.is_some_and(|it| it.users.iter().any(|known| known.name == user)) => None,
        Some(user) => Some(format!(
            "has no user {user}: add it to its spec.clientAuthentication.users, or change this app's spec.zookeeper.user"
        )),
        None if ensemble.is_none_or(|it| it.allow_anonymous) => None,
        None if system == AppSystem::Solr => {
            Some("requires its clients to log in: set spec.zookeeper.user to one of its users".into())
        }
        None => Some(format!(
            "requires its clients to log in, which Quorate cannot make {system} do: use another ensemble, or set its \
             spec.clientAuthentication.allowAnonymous"
        )),
    }
}

/// Of the nodes that report that they are `unhealthy`, those whose login to ZooKeeper is no longer the spec's.
pub fn locked_out(snapshot: &AppSnapshot<'_>, unhealthy: Nodes) -> Nodes {
    let nodes = unhealthy.into_iter().filter_map(|id| snapshot.sets.nodes.get(&id));
    nodes.filter(|node| node.is_outdated_in(RevisionPart::Passwords)).map(|node| node.id).collect()
}

/// A hash of the ensemble or the connection string that the spec names. It is part of the revision. An ensemble's size
/// is not in it, so scaling the ensemble restarts no app.
pub fn key(owner: &Owner, spec: &StatefulAppSpec) -> Option<String> {
    let zookeeper = spec.zookeeper.as_ref()?;
    let ensemble = zookeeper
        .ensemble
        .as_ref()
        .map(|ensemble| [ensemble.namespace.as_ref().unwrap_or(&owner.namespace), &ensemble.name]);
    Some(digest(&json!((ensemble, zookeeper.servers().and_then(Result::ok)))))
}

/// The connection strings in the live ConfigMap that pods may still need, by [`key`]. Old ones are kept until a rolling
/// restart is over, so that a node which crashes meanwhile comes back to the ZooKeeper that it had.
pub fn still_in_use(snapshot: &AppSnapshot<'_>) -> Settings {
    let set = snapshot.set();
    let mut known =
        snapshot.existing.json_file::<LiveSpec>(&set.layout().live_config(), file::LIVE).unwrap_or_default().zookeeper;
    let is_rolling =
        snapshot.inventory().in_use(set, keys::REVISION).iter().any(|revision| *revision != set.revision.hash());
    let current = key(&set.owner, snapshot.spec());
    known.retain(|key, _| is_rolling || Some(key) == current.as_ref());
    known
}

/// Nodes that start under another chroot would form a second, empty cluster.
pub fn chroot_change(spec: &StatefulAppSpec, accepted: &StatefulAppSpec) -> Option<Problem> {
    let (new, old) = (spec.zookeeper.as_ref()?.chroot(), accepted.zookeeper.as_ref()?.chroot());
    let message =
        format!("the cluster's state is under \"{old}\": put that back, or delete the StatefulApp and create it anew");
    (new != old).then(|| Problem::new("spec.zookeeper.chroot", message))
}

#[test]
fn an_app_is_told_if_its_ensemble_would_refuse_it() {
    let users = json!([{"name": "solr", "passwordFrom": {"name": "s", "key": "k"}}]);
    let (strict, lenient) = (json!({"users": users}), json!({"users": users, "allowAnonymous": true}));
    for (ensemble, system, user, expected) in [
        (&json!(null), AppSystem::Solr, None, None),
        (&json!(null), AppSystem::Solr, Some("solr"), Some("has no user solr")),
        (&strict, AppSystem::Solr, Some("solr"), None),
        (&strict, AppSystem::Solr, None, Some("set spec.zookeeper.user")),
        (&strict, AppSystem::NiFi, None, Some("cannot make NiFi do")),
        (&lenient, AppSystem::NiFi, None, None),
        (&lenient, AppSystem::Solr, Some("other"), Some("has no user other")),
    ] {
        let ensemble: Option<ClientAuthentication> = serde_json::from_value(ensemble.clone()).unwrap();
        let said = login_mismatch(ensemble.as_ref(), system, user);
        assert_eq!(said.is_some(), expected.is_some(), "{said:?}");
        assert!(said.unwrap_or_default().contains(expected.unwrap_or_default()), "{expected:?}");
    }
}

#[test]
fn a_chroot_may_be_spelt_differently_but_not_changed() {
    let spec = |chroot: &str| -> StatefulAppSpec {
        let zookeeper = json!({"connectionString": "a", "chroot": chroot});
        let spec =
            json!({"system": "Solr", "image": "i", "replicas": 3, "storage": {"size": "1Gi"}, "zookeeper": zookeeper});
        serde_json::from_value(spec).unwrap()
    };
    for (chroot, is_refused) in [("/a", false), ("/a/", false), ("/b", true), ("/", true)] {
        assert_eq!(chroot_change(&spec(chroot), &spec("/a")).is_some(), is_refused, "{chroot}");
    }
}
