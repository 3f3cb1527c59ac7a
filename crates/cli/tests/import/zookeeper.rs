//! A `ZookeeperCluster` that requires SASL of its clients.

use serde_json::{Value, json};

use crate::{Run, import};

const JAAS: &str = r#"
QuorumServer { org.apache.zookeeper.server.auth.DigestLoginModule required user_peer="hunter2"; };
Server {
  org.apache.zookeeper.server.auth.DigestLoginModule required
  user_solr="hunter2 \" user_hunter2=\"}" // user_gone="hunter2"
  /* user_old="hunter2" */ "user_kafka" = user_hunter2;
};"#;

/// `file` is the Secret or the ConfigMap that the cluster mounts.
fn run(config: &Value, flags: &str, mut file: Value) -> Run {
    let volumes =
        json!([{"name": "a", "secret": {"secretName": "jaas"}}, {"name": "b", "configMap": {"name": "jaas"}}]);
    let flags = format!("-Djava.security.auth.login.config=/jaas/file {flags} -Djute.maxbuffer=9");
    let pod = json!({"env": [{"name": "SERVER_JVMFLAGS", "value": flags}]});
    let spec = json!({"config": {"additionalConfig": config}, "pod": pod, "volumes": volumes});
    let cluster = json!({
        "apiVersion": "zookeeper.pravega.io/v1beta1", "kind": "ZookeeperCluster", "metadata": {"name": "zk"}, "spec": spec,
    });
    (file["apiVersion"], file["metadata"]) = (json!("v1"), json!({"name": "jaas"}));
    let run = import(json!({"apiVersion": "v1", "kind": "List", "items": [cluster, file]}).to_string());
    assert!(!run.stdout.contains("hunter2") && !run.stderr.contains("hunter2"), "{}{}", run.stdout, run.stderr);
    run
}

fn secret(jaas: &str) -> Value {
    json!({"kind": "Secret", "stringData": {"file": jaas}})
}

fn users(names: &[&str]) -> Value {
    let user = |name: &&str| json!({"name": name, "passwordFrom": {"name": "zk-zookeeper-users", "key": name}});
    json!({"users": Vec::from_iter(names.iter().map(user))})
}

#[test]
fn each_way_to_require_sasl_becomes_the_field_with_the_users_of_the_jaas_file() {
    let provider = "org.apache.zookeeper.server.auth.SASLAuthenticationProvider";
    let by_config =
        json!({"sessionRequireClientSASLAuth": true, "authProvider.1": provider, "quorum.auth.enableSasl": true});
    let by_scheme = json!({"enforce.auth.enabled": "true", "enforce.auth.schemes": "sasl"});
    // `Server { m required user_a="b"; };`
    let encoded = json!({"kind": "Secret", "data": {"file": "U2VydmVyIHsgbSByZXF1aXJlZCB1c2VyX2E9ImIiOyB9Ow=="}});
    for (config, flags, file, names) in [
        (by_config, "", secret(JAAS), &["kafka", "solr"][..]),
        (by_scheme, "", json!({"kind": "ConfigMap", "data": {"file": JAAS}}), &["kafka", "solr"]),
        (json!({}), "-Dzookeeper.sessionRequireClientSASLAuth=true", encoded, &["a"]),
    ] {
        let run = run(&config, flags, file);
        assert!(run.is_success && run.stderr.contains("create the Secret zk-zookeeper-users"), "{}", run.stderr);
        let spec = run.spec("zk").unwrap();
        assert_eq!((&spec["clientAuthentication"], &spec["config"]), (&users(names), &Value::Null));
        assert_eq!(spec["pod"]["env"], json!([{"name": "SERVER_JVMFLAGS", "value": "-Djute.maxbuffer=9"}]));
    }
}

#[test]
fn users_that_cannot_be_carried_over_fail_closed() {
    let required = json!({"sessionRequireClientSASLAuth": "true"});
    for (jaas, message, expected) in [
        ("no such section", "`client` stands in", Some(users(&["client"]))),
        (r#"Server { m required user_super="hunter2" user_a="hunter2"; };"#, "is not super", Some(users(&["a"]))),
        ("Server { com.sun.security.auth.module.Krb5LoginModule required; };", "Kerberos", None),
    ] {
        let run = run(&required, "", secret(jaas));
        run.fails_with(message);
        assert_eq!(run.spec("zk").map(|mut spec| spec["clientAuthentication"].take()), expected, "{jaas}");
    }
}

#[test]
fn sasl_that_is_only_offered_stays_as_it_was() {
    let spec = run(&json!({}), "", secret(JAAS)).spec("zk").unwrap();
    assert!(
        spec["clientAuthentication"].is_null() && spec["pod"]["env"].to_string().contains("login.config"),
        "{spec}"
    );
}
