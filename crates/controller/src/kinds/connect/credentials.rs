//! The workers' connection to a `KafkaCluster`, once all that they need there exists.
//!
//! Their `KafkaUser` is written by `connectors/`, which knows the ACLs, and only for an accepted spec.

use quorate_api::{AuthenticationKind, KafkaConnectSpec, Listener, Notice, SaslMechanism, StatusReason};
use quorate_node_spec::Settings;
use serde_json::Value;

use crate::conditions::notice;
use crate::kinds::connect::cluster::HomeCluster;
use crate::kinds::connect::connection::{BOOTSTRAP_SERVERS, Connection, LOGIN, Sasl};
use crate::kinds::connect::{login, storage_topics};
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::ports::kubernetes::Kind;

/// What the other functions here read.
pub fn names(owner: &Owner, spec: &KafkaConnectSpec, cluster: &HomeCluster) -> Vec<(Kind, String)> {
    let user = [Kind::KafkaUser, Kind::Secret].map(|kind| (kind, owner.layout().workers_user()));
    let topics = storage_topics::wanted(owner, spec, cluster).into_iter().map(|topic| (topic.kind, topic.name));
    topics.chain(user).collect()
}

/// `None` unless the user is `Ready`, so that Kafka is known to have the password in its Secret.
pub fn of_user(owner: &Owner, existing: &Existing) -> Option<Connection> {
    let name = owner.layout().workers_user();
    let is_ready = existing.is_ours(Kind::KafkaUser, &name) && awaited(existing, Kind::KafkaUser, &name).is_none();
    Connection::of_user(&SecretData::read(existing, &name).filter(|_| is_ready)?)
}

/// For a preview, which comes before the credentials for another listener: settings that differ from those `kept` in the
/// parts of the revision that the real ones will. `earlier` is the accepted listener, and `None` with `external`.
pub fn foreseen(kept: Settings, earlier: Option<&str>, listener: &Listener, address: Option<&str>) -> Settings {
    let Some(in_use) = kept.get(BOOTSTRAP_SERVERS) else { return kept };
    let stays = match address {
        Some(address) => earlier.is_some() && address == in_use.as_str(),
        None => earlier == Some(listener.name.as_str()),
    };
    if stays {
        return kept;
    }
    let password =
        Sasl::Password { mechanism: SaslMechanism::ScramSha512, username: String::new(), password: String::new() };
    let connection = Connection {
        bootstrap_servers: address.unwrap_or_default().to_owned(),
        tls: listener.tls.is_some(),
        sasl: (listener.authentication_kind() == Some(AuthenticationKind::Scram)).then_some(password),
        ..Connection::default()
    };
    let mut settings = connection.client_settings();
    // The workers' user takes its password from one listener to another.
    let own_login = kept.get(LOGIN).filter(|_| earlier.is_some());
    if let Some((login, own)) = settings.get_mut(LOGIN).zip(own_login) {
        login.clone_from(own);
    }
    settings
}

/// What a new Connect cluster waits for before its first worker starts. A worker that started earlier would only crash.
pub fn obstacle(owner: &Owner, spec: &KafkaConnectSpec, cluster: &HomeCluster, existing: &Existing) -> Option<Notice> {
    if !cluster.serves() {
        let message = format!("waiting for the brokers of the KafkaCluster {}", cluster.owner.name);
        return Some(notice(StatusReason::ClusterUnavailable, message));
    }
    let topics = storage_topics::wanted(owner, spec, cluster);
    let topic = topics.iter().find_map(|topic| awaited(existing, topic.kind, &topic.name));
    topic.or_else(|| awaited_user(owner, spec, cluster, existing))
}

/// `None` if the workers' user is `Ready`, or they need none.
pub fn awaited_user(
    owner: &Owner,
    spec: &KafkaConnectSpec,
    cluster: &HomeCluster,
    existing: &Existing,
) -> Option<Notice> {
    login::workers_user(owner, spec, &cluster.spec)?;
    awaited(existing, Kind::KafkaUser, &owner.layout().workers_user())
}

fn awaited(existing: &Existing, kind: Kind, name: &str) -> Option<Notice> {
    why_not_ready(kind, name, existing.json(kind, name).unwrap_or(&Value::Null))
}

fn why_not_ready(kind: Kind, name: &str, resource: &Value) -> Option<Notice> {
    let is_current = resource["status"]["observedGeneration"] == resource["metadata"]["generation"];
    let conditions = resource["status"]["conditions"].as_array().filter(|_| is_current);
    let holding = conditions.into_iter().flatten().find(|condition| condition["status"] == "True");
    let field = |key: &str| holding.and_then(|condition| condition[key].as_str()).unwrap_or_default();
    match field("type") {
        "Ready" => None,
        // Another `KafkaTopic` has the topic, as after an import.
        "Stalled" if kind == Kind::KafkaTopic && field("reason") == StatusReason::Conflict.to_string() => None,
        "Stalled" => {
            let message = format!("the workers need the {kind} {name}, which is Stalled: {}", field("message"));
            Some(notice(StatusReason::ReferenceMissing, message))
        }
        _ => Some(notice(StatusReason::AwaitingCredentials, format!("waiting for the {kind} {name} to be Ready"))),
    }
}

#[test]
fn a_preview_foresees_the_connection_that_another_listener_brings() {
    use serde_json::json;

    let kept = Settings::from([(BOOTSTRAP_SERVERS.to_owned(), "k:1".to_owned()), (LOGIN.to_owned(), "own".to_owned())]);
    let listener = |authentication: Value| -> Listener {
        serde_json::from_value(json!({"name": "b", "port": 9093, "authentication": authentication})).unwrap()
    };
    let (scram, open) = (listener(json!({"type": "Scram"})), listener(Value::Null));
    // The accepted listener, the wanted one and its address; then whether the address and the login change.
    for (earlier, wanted, address, expected) in [
        (Some("b"), &scram, Some("k:1"), [false, false]),
        (Some("b"), &scram, None, [false, false]),
        (Some("a"), &scram, Some("k:1"), [false, false]),
        (Some("a"), &scram, Some("k:2"), [true, false]),
        (Some("a"), &scram, None, [true, false]),
        (Some("a"), &open, None, [true, true]),
        (None, &scram, Some("k:1"), [false, true]),
    ] {
        let found = foreseen(kept.clone(), earlier, wanted, address);
        let changes = [BOOTSTRAP_SERVERS, LOGIN].map(|key| found.get(key) != kept.get(key));
        assert_eq!(changes, expected, "from {earlier:?} to {address:?}");
    }
    assert_eq!(foreseen(Settings::new(), None, &scram, Some("k:1")), Settings::new());
}

#[test]
fn workers_wait_for_what_is_not_ready_and_stall_with_what_is_stalled() {
    use StatusReason::{AwaitingCredentials, ReferenceMissing};
    use serde_json::json;

    let resource = |observed: i64, holds: &str, reason: &str| {
        let conditions =
            [json!({"type": "Other", "status": "False"}), json!({"type": holds, "status": "True", "reason": reason})];
        json!({"metadata": {"generation": 2}, "status": {"observedGeneration": observed, "conditions": conditions}})
    };
    for (kind, resource, expected) in [
        (Kind::KafkaUser, Value::Null, Some(AwaitingCredentials)),
        (Kind::KafkaUser, resource(1, "Ready", "InForce"), Some(AwaitingCredentials)),
        (Kind::KafkaUser, resource(2, "Ready", "InForce"), None),
        (Kind::KafkaUser, resource(2, "Reconciling", "ClusterUnavailable"), Some(AwaitingCredentials)),
        (Kind::KafkaUser, resource(2, "Stalled", "Conflict"), Some(ReferenceMissing)),
        (Kind::KafkaTopic, resource(2, "Stalled", "Conflict"), None),
        (Kind::KafkaTopic, resource(2, "Stalled", "TenantLimit"), Some(ReferenceMissing)),
    ] {
        assert_eq!(why_not_ready(kind, "a", &resource).map(|it| it.reason), expected, "{kind} {resource}");
    }
}
