//! When a user is revoked, and how long the record of what was granted lasts.

use quorate_controller::Controller;
use quorate_controller::ports::kafka_batches::BatchChange;
use quorate_controller::ports::kubernetes::{Kind, Verb};
use serde_json::{Value, json};

use crate::rig::{NAMESPACE, Rig, released};

pub const TENANT: &str = "shop";
const LEDGER: &str = "demo-principals";

fn user(name: &str, topics: usize) -> Value {
    let acls = Vec::from_iter((0..topics).map(|n| json!({"topic": format!("t{n}"), "operations": ["Read"]})));
    let cluster = json!({"name": "demo", "namespace": NAMESPACE});
    let spec = json!({"cluster": cluster, "username": "buyer", "authentication": {"type": "Scram"}, "acls": acls});
    json!({"apiVersion": "quorate.dev/v1", "kind": "KafkaUser", "metadata": {"name": name, "generation": 1}, "spec": spec})
}

impl Rig {
    /// An operator that watches two namespaces, and a cluster that allows the other one.
    pub fn with_tenant() -> Self {
        let mut rig = Self::new(released());
        rig.options.watched = vec![NAMESPACE.into(), TENANT.into()];
        rig.accept(|spec| spec["allowedNamespaces"] = json!([TENANT]));
        // The cluster's own reconcile records this.
        rig.edit("KafkaCluster", "demo", |cluster| cluster["status"]["enforcesAcls"] = json!(true));
        rig.api.state().put("", json!({"kind": "Namespace", "metadata": {"name": TENANT}}));
        rig
    }

    /// Changes the cluster's spec, as if its own reconcile had accepted that.
    pub fn accept(&self, change: impl Fn(&mut Value)) {
        self.edit("KafkaCluster", "demo", |cluster| change(&mut cluster["spec"]));
        self.edit("ConfigMap", "demo-accepted-spec", |config| {
            let mut accepted: Value = serde_json::from_str(config["data"]["accepted.json"].as_str().unwrap()).unwrap();
            change(&mut accepted["spec"]);
            config["data"]["accepted.json"] = json!(accepted.to_string());
        });
    }

    async fn reconcile_users(&self) {
        for round in 0..3 {
            Controller::Users.reconcile(&self.world, &self.options, NAMESPACE, "demo", round).await.unwrap();
        }
    }

    /// Whether it has a password, and how many ACLs.
    fn buyer(&self) -> (bool, usize) {
        let kafka = self.servers.state();
        (kafka.passwords.contains_key("buyer"), kafka.acls.iter().filter(|acl| acl.principal == "User:buyer").count())
    }
}

pub fn forbid(rig: &mut Rig) {
    rig.api.state().forbidden.insert(TENANT.into());
}

pub fn delete_namespace(rig: &mut Rig) {
    forbid(rig);
    rig.api.state().objects.retain(|(kind, ..), _| kind != "Namespace");
}

#[tokio::test]
async fn a_user_is_revoked_only_when_it_is_seen_to_be_gone() {
    let (kept, revoked) = ((true, 2), (false, 0));
    type Happening = fn(&mut Rig);
    let cases: [(&str, Happening, _); 8] = [
        ("the operator has lost its RoleBinding", forbid, kept),
        ("the namespace is no longer watched", |rig| drop(rig.options.watched.pop()), kept),
        (
            "nor can the Namespace be read",
            |rig| {
                delete_namespace(rig);
                rig.api.state().forbidden.insert(String::new());
            },
            kept,
        ),
        (
            "the last release recorded no namespace",
            |rig| {
                forbid(rig);
                rig.edit("ConfigMap", LEDGER, |config| {
                    let entries = config["data"]["principals.json"].as_str().unwrap().replace(r#","ns":"shop""#, "");
                    config["data"]["principals.json"] = json!(entries);
                });
            },
            kept,
        ),
        ("the user is deleted", |rig| rig.api.state().objects.retain(|(_, within, _), _| within != TENANT), revoked),
        ("the namespace is deleted", delete_namespace, revoked),
        (
            "the namespace is being deleted",
            |rig| {
                forbid(rig);
                let metadata = json!({"name": TENANT, "deletionTimestamp": "2026-12-30T00:00:00Z"});
                rig.api.state().put("", json!({"kind": "Namespace", "metadata": metadata}));
            },
            revoked,
        ),
        (
            "the namespace is no longer allowed",
            |rig| {
                forbid(rig);
                rig.accept(|spec| spec["allowedNamespaces"] = json!([]));
            },
            revoked,
        ),
    ];
    let mut wrong = Vec::new();
    for (case, happen, expected) in cases {
        let mut rig = Rig::with_tenant();
        rig.api.state().put(TENANT, user("buyer", 2));
        rig.reconcile_users().await;
        assert_eq!(rig.buyer(), kept);
        happen(&mut rig);
        rig.reconcile_users().await;
        wrong.extend((rig.buyer() != expected).then_some(case));
    }
    assert_eq!(wrong, [""; 0]);
}

#[tokio::test]
async fn an_unreadable_namespace_keeps_its_principals_and_delays_no_other_revocation() {
    let mut rig = Rig::with_tenant();
    rig.api.state().put(TENANT, user("buyer", 2));
    rig.reconcile_users().await;
    assert!(rig.servers.state().passwords.contains_key("checkout"));
    forbid(&mut rig);
    rig.api.state().objects.retain(|(kind, _, name), _| kind != "KafkaUser" || name != "checkout");
    rig.api.state().put(NAMESPACE, user("rival", 5));
    rig.reconcile_users().await;
    assert_eq!(rig.buyer(), (true, 2));
    assert!(rig.stalled("KafkaUser", "rival").unwrap().contains("the namespace shop"));
    assert!(!rig.servers.state().passwords.contains_key("checkout"));
}

#[tokio::test]
async fn acls_are_deleted_fifty_to_a_request() {
    let rig = Rig::with_tenant();
    rig.api.state().put(TENANT, user("buyer", 120));
    rig.reconcile_users().await;
    rig.api.state().objects.retain(|(_, within, _), _| within != TENANT);
    rig.reconcile_users().await;
    let changes = rig.servers.state().changes.clone();
    let sizes = changes
        .iter()
        .filter_map(|change| if let BatchChange::DeleteAcls(acls) = change { Some(acls.len()) } else { None });
    assert_eq!(Vec::from_iter(sizes), [50, 50, 20]);
}

#[tokio::test]
async fn the_ledger_follows_when_deleted_and_common_labels_and_no_late_write_can_undo_it() {
    let when_deleted = |spec: &mut Value, policy: &str| {
        spec["pools"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|pool| pool["storage"]["whenDeleted"] = json!(policy));
    };
    for is_paused in [false, true] {
        let rig = Rig::new(released());
        rig.accept(|spec| {
            when_deleted(spec, "Delete");
            spec["commonLabels"] = json!({"team": "shop"});
        });
        rig.reconcile_users().await;
        let metadata = || rig.get("ConfigMap", LEDGER)["metadata"].clone();
        assert_eq!(
            (&metadata()["ownerReferences"][0]["name"], &metadata()["labels"]["team"]),
            (&json!("demo"), &json!("shop"))
        );

        // This spec has not been accepted.
        rig.edit("KafkaCluster", "demo", |cluster| {
            when_deleted(&mut cluster["spec"], "Retain");
            cluster["spec"]["paused"] = json!(is_paused);
        });
        rig.reconcile_users().await;
        assert_eq!(metadata()["ownerReferences"], Value::Null, "paused: {is_paused}");
        let writes = rig.api.state().writes.clone();
        assert!(
            writes
                .iter()
                .filter(|write| write.kind == Kind::ConfigMap)
                .all(|write| matches!(write.verb, Verb::ApplyUnlessChanged { .. }))
        );
    }
}

#[tokio::test]
async fn an_unreadable_ledger_is_not_replaced() {
    let rig = Rig::new(released());
    rig.edit("ConfigMap", LEDGER, |config| config["data"]["principals.json"] = json!("{\"cut"));
    rig.reconcile_users().await;
    assert_eq!(rig.get("ConfigMap", LEDGER)["data"]["principals.json"], "{\"cut");
    assert!(rig.stalled("KafkaUser", "checkout").unwrap().contains(LEDGER));
    assert!(rig.servers.state().changes.is_empty());
}

#[tokio::test]
async fn a_secrets_labels_and_annotations_come_and_go_and_its_password_stays() {
    let mut rig = Rig::with_tenant();
    rig.api.state().put(NAMESPACE, user("buyer", 1));
    rig.reconcile_users().await;
    rig.draw_other_tokens();
    rig.edit("Secret", "buyer", |secret| secret["metadata"]["annotations"]["theirs"] = json!("stays"));
    let before = rig.get("Secret", "buyer");
    let set = |generation: i64, map: &Value| {
        rig.edit("KafkaUser", "buyer", |user| {
            user["metadata"]["generation"] = json!(generation);
            user["spec"]["secretLabels"] = map.clone();
            user["spec"]["secretAnnotations"] = map.clone();
        });
    };
    for (generation, map) in [(2, json!({"a": "1", "b": "2"})), (3, json!({"a": "3"})), (4, json!({}))] {
        set(generation, &map);
        rig.reconcile_users().await;
        let secret = rig.get("Secret", "buyer");
        for field in ["labels", "annotations"] {
            let found = &secret["metadata"][field];
            assert_eq!((&found["a"], &found["b"]), (&map["a"], &map["b"]));
        }
        assert_eq!(secret["data"], before["data"]);
        rig.reconcile_users().await;
        assert_eq!(rig.get("Secret", "buyer"), secret, "it is written at rest");
    }
    let after = rig.get("Secret", "buyer");
    assert_eq!(after["metadata"]["annotations"], before["metadata"]["annotations"]);

    set(5, &json!({"quorate.dev/cluster": "other"}));
    rig.reconcile_users().await;
    assert!(rig.stalled("KafkaUser", "buyer").unwrap().contains("spec.secretLabels[quorate.dev/cluster]"));
    assert_eq!(rig.get("Secret", "buyer"), after);
}
