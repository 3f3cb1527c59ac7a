//! The passwords of an ensemble's users, and of an app that logs in to one.

use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::rig::Rig;

/// `hunter2` and `hunter3`.
const PASSWORDS: [&str; 2] = ["aHVudGVyMg==", "aHVudGVyMw=="];

/// Each kind, with its spec and the field of the password.
fn kinds() -> [(&'static str, Value, &'static str); 2] {
    let user = json!({"name": "solr", "passwordFrom": {"name": "logins", "key": "solr"}});
    let ensemble = json!({"version": "3.9.4", "clientAuthentication": {"users": [user]}});
    let app = json!({"system": "Solr", "image": "solr", "zookeeper": {"connectionString": "zk", "user": user}});
    [
        ("ZooKeeperEnsemble", ensemble, "spec.clientAuthentication.users[0].passwordFrom"),
        ("StatefulApp", app, "spec.zookeeper.user.passwordFrom"),
    ]
}

fn reconciled(kind: &str, spec: &Value, data: Option<Value>) -> Rig {
    let metadata = json!({"name": "a", "generation": 1});
    let mut resource = json!({"apiVersion": "quorate.dev/v1", "kind": kind, "metadata": metadata, "spec": spec});
    (resource["spec"]["replicas"], resource["spec"]["storage"]) = (json!(3), json!({"size": "1Gi"}));
    let secret =
        |data: Value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "logins"}, "data": data});
    let rig = Rig::new(data.map(secret).into_iter().chain([resource]));
    rig.reconcile();
    rig
}

#[test]
fn the_salt_is_kept_so_that_the_revision_stays() {
    for (kind, spec, _) in kinds() {
        let mut rig = reconciled(kind, &spec, Some(json!({"solr": PASSWORDS[0]})));
        let before = rig.all(Kind::StatefulSet);
        rig.draw_other_tokens();
        rig.reconcile();
        assert_eq!(rig.all(Kind::StatefulSet), before, "{kind}");
    }
}

#[test]
fn a_password_makes_a_revision_and_reaches_only_secrets() {
    for (kind, spec, _) in kinds() {
        let revisions = PASSWORDS.map(|password| {
            let rig = reconciled(kind, &spec, Some(json!({"solr": password})));
            let template = rig.all(Kind::StatefulSet)[0]["spec"]["template"].clone();
            let fixed = template["metadata"]["annotations"]["quorate.dev/fixed-config"].as_str().unwrap();
            assert!(rig.get("Secret", fixed)["data"]["settings.json"].is_string(), "{kind}");
            for object in rig.api.state().objects.values().filter(|object| object["kind"] != "Secret") {
                let text = object.to_string();
                assert!(!text.contains("hunter") && !text.contains(password), "{text}");
            }
            template["metadata"]["annotations"]["quorate.dev/revision"].clone()
        });
        assert_ne!(revisions[0], revisions[1], "{kind}");
    }
}

#[test]
fn a_password_that_is_not_there_is_refused_by_name() {
    for (kind, spec, field) in kinds() {
        for (data, expected) in [
            (None, "there is no Secret logins"),
            (Some(json!({"other": PASSWORDS[0]})), "the Secret logins has no key solr"),
            (Some(json!({"solr": ""})), "the key solr of the Secret logins is empty"),
        ] {
            let rig = reconciled(kind, &spec, data);
            let said = rig.stalled(kind, "a").unwrap();
            assert!(said.contains(field) && said.contains(expected), "{said}");
            assert!(rig.all(Kind::StatefulSet).is_empty(), "{said}");
        }
    }
}
