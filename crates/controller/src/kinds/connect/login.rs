//! Which listener of a `KafkaCluster` Connect uses, and as whom. Pure. A mirror's source is reached in the same way.

use quorate_api::{
    AuthenticationKind, ConnectIdentity, KafkaClusterRef, KafkaClusterSpec, KafkaConnectSpec, KafkaUserSpec, Listener,
    Login, UserAuthentication,
};

use crate::digest::digest;
use crate::objects::owner::Owner;

/// The limit for a `KafkaUser` that has credentials.
const LONGEST_USERNAME: usize = 64;

/// Why a client in `namespace` cannot use the listener with credentials that Quorate makes.
pub fn objection(cluster: &KafkaClusterSpec, namespace: &str, listener: &Listener) -> Option<&'static str> {
    let has_acls = cluster.authorization.is_some() || cluster.tenant(namespace).is_some();
    match listener.authentication_kind() {
        Some(AuthenticationKind::Custom) => Some("Quorate makes no credentials for Custom authentication"),
        Some(AuthenticationKind::MutualTls) if !has_acls => {
            Some("a cluster without spec.authorization issues no client certificates")
        }
        None if has_acls => Some("it has no authentication, so no ACL could name the client"),
        _ => None,
    }
}

/// The `earlier` choice is kept while it can be used, so that a new listener restarts no worker.
pub fn choose_listener<'a>(
    cluster: &'a KafkaClusterSpec,
    namespace: &str,
    earlier: Option<&str>,
) -> Option<&'a Listener> {
    let usable = cluster.listeners.iter().filter(|listener| objection(cluster, namespace, listener).is_none());
    // A password comes before a certificate, since each renewal of that is a rolling restart.
    usable.min_by_key(|listener| {
        (
            Some(listener.name.as_str()) != earlier,
            listener.leaves_kubernetes(),
            !listener.network_policy_peers.is_empty(),
            listener.authentication.is_none(),
            listener.tls.is_none(),
            listener.authentication_kind() == Some(AuthenticationKind::MutualTls),
        )
    })
}

/// Whether moving from the `earlier` listener, which still works, renames the principal. Its ACLs would move at once.
pub fn changes_principal(cluster: &KafkaClusterSpec, namespace: &str, earlier: &str, wanted: &Listener) -> bool {
    let earlier = cluster.listeners.iter().find(|listener| listener.name == earlier);
    let usable = earlier.filter(|listener| objection(cluster, namespace, listener).is_none());
    let logins = usable.and_then(|listener| listener.authentication_kind()).zip(wanted.authentication_kind());
    logins.is_some_and(|(before, after)| before != after)
}

/// What must come before the names of a group, a topic or a user of this namespace. Empty unless it is a tenant.
pub fn tenant_prefix<'a>(cluster: &'a KafkaClusterSpec, namespace: &str) -> &'a str {
    cluster.tenant(namespace).and_then(|tenant| tenant.prefixes.first()).map_or("", String::as_str)
}

/// A name that is too long keeps its start, and ends in a hash of the whole.
fn username(name: &str) -> String {
    if name.len() <= LONGEST_USERNAME {
        return name.to_owned();
    }
    let hash = digest(&name.into());
    format!("{}-{hash}", &name[..name.floor_char_boundary(LONGEST_USERNAME - hash.len() - 1)])
}

/// A `KafkaUser` for the listener, with no ACLs. `None` if the listener asks for no login. A tenant's `name` must start
/// with its [prefix](tenant_prefix).
pub fn user(cluster: &KafkaClusterRef, listener: &Listener, name: &str) -> Option<KafkaUserSpec> {
    let kind = match listener.authentication_kind()? {
        AuthenticationKind::Scram => Login::Scram,
        AuthenticationKind::MutualTls => Login::MutualTls,
        AuthenticationKind::Custom => return None,
    };
    Some(KafkaUserSpec {
        cluster: cluster.clone(),
        username: Some(username(name)),
        secret_name: None,
        secret_labels: Default::default(),
        secret_annotations: Default::default(),
        authentication: Some(UserAuthentication { kind, password_from: None, listener: Some(listener.name.clone()) }),
        acls: Vec::new(),
        quotas: None,
    })
}

/// The workers' [`user`], for their `accepted` spec.
pub fn workers_user(owner: &Owner, accepted: &KafkaConnectSpec, cluster: &KafkaClusterSpec) -> Option<KafkaUserSpec> {
    let listener = choose_listener(cluster, &owner.namespace, accepted.listener.as_deref())?;
    let derived = ConnectIdentity::derived(tenant_prefix(cluster, &owner.namespace), &owner.namespace, &owner.name);
    user(accepted.access.cluster.as_ref()?, listener, &derived.group_id)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn listener(name: &str) -> Value {
        let (tls, authentication) = match name {
            "plain" => (json!(null), json!(null)),
            "scram" => (json!(null), json!({"type": "Scram"})),
            "mtls" => (json!({}), json!({"type": "MutualTls"})),
            "custom" => (json!({}), json!({"type": "Custom"})),
            _ => (json!({}), json!({"type": "Scram"})),
        };
        let expose = (name == "outside").then(|| json!({"type": "LoadBalancer"}));
        json!({"name": name, "port": 9092, "tls": tls, "authentication": authentication, "expose": expose})
    }

    #[test]
    fn the_safest_listener_inside_kubernetes_is_chosen_and_then_kept() {
        // The listeners, whether ACLs are enforced, the earlier choice, and the choice.
        for (names, has_acls, earlier, expected) in [
            ("plain", false, None, Some("plain")),
            ("plain", true, None, None),
            ("plain scram mtls tls-scram", true, None, Some("tls-scram")),
            ("plain scram mtls", true, None, Some("mtls")),
            ("plain mtls custom", false, None, Some("plain")),
            ("outside plain", false, None, Some("plain")),
            ("outside plain", true, None, Some("outside")),
            ("plain tls-scram", false, Some("plain"), Some("plain")),
            ("plain tls-scram", true, Some("plain"), Some("tls-scram")),
        ] {
            let listeners = Vec::from_iter(names.split(' ').map(listener));
            let authorization = has_acls.then(|| json!({}));
            let spec = json!({"version": "4.3.1", "pools": [], "listeners": listeners, "authorization": authorization});
            let cluster: KafkaClusterSpec = serde_json::from_value(spec).unwrap();
            let chosen = choose_listener(&cluster, "shop", earlier).map(|listener| listener.name.as_str());
            assert_eq!(chosen, expected, "{names}, {has_acls}, {earlier:?}");
        }
    }

    #[test]
    fn only_another_kind_of_login_is_another_principal() {
        let listeners = ["plain", "scram", "tls-scram", "mtls"].map(listener);
        let spec = json!({"version": "4.3.1", "pools": [], "listeners": listeners, "authorization": {}});
        let cluster: KafkaClusterSpec = serde_json::from_value(spec).unwrap();
        for (earlier, wanted, expected) in [
            ("scram", "mtls", true),
            ("mtls", "tls-scram", true),
            ("scram", "tls-scram", false),
            ("mtls", "mtls", false),
            ("plain", "mtls", false),
            ("removed", "mtls", false),
        ] {
            let found = cluster.listeners.iter().find(|listener| listener.name == wanted).unwrap();
            assert_eq!(changes_principal(&cluster, "shop", earlier, found), expected, "{earlier} to {wanted}");
        }
    }

    #[test]
    fn long_names_stay_apart() {
        let [one, other] = ["a", "b"].map(|end| username(&format!("billing.{}{end}", "x".repeat(80))));
        assert!(one != other && one.len() == LONGEST_USERNAME && one.starts_with("billing."), "{one}");
        assert_eq!(username("connect.shop.pipes"), "connect.shop.pipes");
    }
}
