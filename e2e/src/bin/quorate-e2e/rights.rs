//! The operator's rights in Kubernetes, the companions' under `authorization`, and turning that on.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quorate_e2e::login::{Login, delivers, is_refused};
use quorate_e2e::shell::{kubectl, run};
use quorate_e2e::{Admin, Cluster, Resource, block_on, eventually, operator};
use rdkafka::ClientConfig;
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::{Value, json};

use crate::topics::{says, topic};
use crate::users::{NO_ACL, login, user, writer};
use crate::{admin_api, shared};

/// The kinds that the operator puts an owner reference on.
const OWNED: [&str; 8] = [
    "configmaps",
    "deployments.apps",
    "networkpolicies.networking.k8s.io",
    "persistentvolumeclaims",
    "poddisruptionbudgets.policy",
    "secrets",
    "services",
    "statefulsets.apps",
];
/// It owns these too. Each is an API group, a resource, and its name in the chart's `routeKinds`.
const ROUTES: [(&str, &str, &str); 3] = [
    ("gateway.networking.k8s.io", "tlsroutes", "TLSRoute"),
    ("networking.k8s.io", "ingresses", "Ingress"),
    ("route.openshift.io", "routes", "Route"),
];
const OWNERS: [&str; 5] = ["kafkaclusters", "kafkaconnects", "kafkamirrors", "statefulapps", "zookeeperensembles"];
/// A user owns its Secret, and that of Connect's workers or of a mirror is itself owned.
const USERS: &str = "kafkausers.quorate.dev";

/// What the admission plugin OwnerReferencesPermissionEnforcement asks of whoever changes an object's owners.
pub fn the_operator_may_set_the_owner_of_each_kind_of_child() -> Result<()> {
    let may = |right: &[&str]| {
        kubectl(&[&["auth", "can-i", "-n", "default", "--as=system:serviceaccount:quorate:quorate"], right].concat())
    };
    for kind in OWNED {
        may(&["delete", kind])?;
    }
    may(&["delete", USERS])?;
    may(&["update", USERS, "--subresource=finalizers"])?;
    for kind in OWNERS.map(|kind| format!("{kind}.quorate.dev")) {
        may(&["update", &kind, "--subresource=finalizers"])?;
        ensure!(may(&["delete", &kind]).is_err(), "it may delete {kind}");
    }
    ROUTES.into_iter().try_for_each(has_the_rights_to_a_route)
}

/// `kubectl auth can-i` cannot name a resource whose CRD is not installed.
fn has_the_rights_to_a_route((group, resource, kind): (&str, &str, &str)) -> Result<()> {
    for verb in ["get", "list", "create", "patch", "delete"] {
        let right = json!({"namespace": "default", "group": group, "resource": resource, "verb": verb});
        let spec = json!({"user": "system:serviceaccount:quorate:quorate", "resourceAttributes": right});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        let arguments = ["create", "-f", "-", "-o", "jsonpath={.status.allowed}"];
        ensure!(run("kubectl", &arguments, &review.to_string())? == "true", "it may not {verb} {resource}");
    }
    let granted = json!(operator::templates(&["--set", &format!("routeKinds={{{kind}}}")])?).to_string();
    for (_, other, _) in ROUTES {
        ensure!(granted.contains(&format!("[\"{other}\"]")) == (other == resource), "routeKinds={kind} and {other}");
    }
    Ok(())
}

pub fn orphans_are_adopted_where_owner_references_need_rights() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["canary"] = json!({});
    manifest["spec"]["pools"][0]["storage"]["whenDeleted"] = json!("Delete");
    let cluster = Cluster::create("orphans", &manifest)?;
    cluster.kubectl(&["create", "role", "patch", "--verb=get,patch", "--resource=services"])?;
    cluster.kubectl(&["create", "rolebinding", "patch", "--role=patch", "--user=patcher"])?;
    eventually("the API server refuses to change an owner without the right to delete", || {
        let patch = r#"--patch={"metadata": {"ownerReferences": null}}"#;
        let outcome = cluster.kubectl(&[
            "patch",
            "service/demo-nodes",
            "--as=patcher",
            "--dry-run=server",
            "--type=merge",
            patch,
        ]);
        let refusal = outcome.err().context("it is allowed")?.to_string();
        ensure!(refusal.contains("cannot set an ownerRef"), "{refusal}");
        Ok(())
    })?;

    // Each as `Kind/name`.
    let children = || -> Result<Vec<String>> {
        let uid = cluster.get()?.metadata.uid.context("no uid")?;
        let list: Value = serde_json::from_str(&cluster.kubectl(&["get", &OWNED.join(","), "-o", "json"])?)?;
        let all = list["items"].as_array().into_iter().flatten();
        let owned = all.filter(|it| it["metadata"]["ownerReferences"][0]["uid"] == uid.as_str());
        let name =
            |it: &Value| [&it["kind"], &it["metadata"]["name"]].map(|part| part.as_str().unwrap_or_default()).join("/");
        Ok(owned.map(name).collect())
    };
    let owned = eventually("it owns something of every kind", || {
        let owned = children()?;
        let kinds = BTreeSet::from_iter(owned.iter().filter_map(|child| child.split('/').next())).len();
        ensure!(kinds == OWNED.len(), "it owns {owned:?}");
        Ok(owned)
    })?;
    let mut before = cluster.processes()?;
    before.retain(|pod| pod == shared::ONLY_POD);
    cluster.kubectl(&["delete", "kafkacluster", "demo", "--cascade=orphan"])?;
    Cluster::create("orphans", &manifest)?;
    eventually("it owns them all again", || {
        let adopted = children()?;
        let orphans = Vec::from_iter(owned.iter().filter(|child| !adopted.contains(child)));
        ensure!(orphans.is_empty(), "{orphans:?} have no owner");
        Ok(())
    })?;
    cluster.untouched_since(&before)
}

/// Each as `Topic name Read`, sorted.
pub fn rights(acls: &[Value], companion: &str) -> Vec<String> {
    let its = acls.iter().filter(|acl| acl["principal"].as_str().is_some_and(|name| name.starts_with(companion)));
    its.map(|acl| ["resourceType", "name", "operation"].map(|key| acl[key].as_str().unwrap_or_default()).join(" "))
        .collect()
}

pub fn the_companions_have_what_they_need_and_no_more() -> Result<()> {
    let cluster = shared::secured()?;
    cluster.condition("Serving")?;
    let all = json!(["topic", "group", "transactionalId"].map(|kind| json!({kind: "*", "operations": ["All"]})));
    let client = login(&cluster, "client", json!({"authentication": {"type": "Scram"}, "acls": all}))?;
    admin_api::exercise_with(&cluster, &client.librdkafka()?)?;

    let acls = admin_api::acls(&cluster)?;
    ensure!(acls.iter().any(|acl| acl["principal"] == "User:quorate-canary@"), "its key is shown");
    let on =
        |resource: &str, operations: &[&str]| Vec::from_iter(operations.iter().map(|it| format!("{resource} {it}")));
    let look = on("Cluster kafka-cluster", &["Describe"]);
    let own =
        on(&format!("Topic {}", shared::CANARY_TOPIC), &["Alter", "AlterConfigs", "Create", "Delete", "Read", "Write"]);
    ensure!(rights(&acls, "User:quorate-canary@") == [look.clone(), own].concat(), "{acls:#?}");
    let topics = on("Topic *", &["Alter", "AlterConfigs", "Create", "Delete", "Read"]);
    let expected = [look, on("Group *", &["Delete", "Read"]), topics].concat();
    ensure!(rights(&acls, "User:quorate-admin-server@") == expected, "{acls:#?}");
    ensure!(rights(&acls, "User:client") == ["Group * All", "Topic * All", "TransactionalId * All"], "{acls:#?}");
    Ok(())
}

/// A user that had its password before it had ACLs, on a cluster without `authorization`. It keeps the password.
fn held_but_unenforced(cluster: &Cluster) -> Result<(Resource, ClientConfig)> {
    let client = login(cluster, "early", json!({"authentication": {"type": "Scram"}}))?.librdkafka()?;
    let early = user(cluster, "early", writer("Scram", "allowed"))?;
    says(&early, "Stalled", "set spec.authorization")?;
    Ok((early, client))
}

pub fn authorization_locks_no_user_out_of_nodes_with_both_roles() -> Result<()> {
    let mut manifest = Cluster::example("kafka-minimal.yaml")?;
    manifest["spec"]["listeners"] = json!([
        {"name": "apps", "port": 9093, "authentication": {"type": "Scram"}},
        {"name": "certificates", "port": 9094, "tls": {}, "authentication": {"type": "MutualTls"}},
    ]);
    let cluster = Cluster::create("combined-acls", &manifest)?;
    for name in ["allowed", "other"] {
        topic(&cluster, name, json!({"partitions": 3}))?.condition("Ready")?;
    }
    let (early, client) = held_but_unenforced(&cluster)?;
    let newcomers = [
        user(&cluster, "limited", writer("Scram", "allowed"))?,
        user(&cluster, "certified", json!({"authentication": {"type": "MutualTls"}}))?,
    ];
    for (newcomer, name) in newcomers.iter().zip(["limited", "certified"]) {
        says(newcomer, "Stalled", "no new credentials")?;
        ensure!(Login::read(&cluster.namespace, name).is_err(), "{name} has a Secret");
    }

    let producer: FutureProducer = client.clone().set("message.timeout.ms", "240000").create()?;
    cluster.change(json!({"authorization": {}}))?;
    let mut sent = 0;
    eventually("authorization is in force", || {
        for partition in 0..3 {
            let record = FutureRecord::<(), _>::to("allowed").partition(partition).payload("allowed");
            if let Err((error, _)) = block_on(producer.send(record, Duration::ZERO)) {
                return Ok(Err(error));
            }
            sent += 1;
        }
        ensure!(cluster.status()?.conditions.iter().any(|it| it.type_ == "Ready" && it.status == "True"), "not yet");
        Ok(Ok(()))
    })??;
    println!("    {sent} records, and none refused, through {} restarts", cluster.events("Restart")?.len());
    is_refused(&client, "other", NO_ACL)?;
    newcomers.iter().chain([&early]).try_for_each(|user| user.condition("Ready").map(drop))?;
    let admin = Admin::new(&cluster)?;
    for node in 0..3 {
        let lenient =
            block_on(admin.connect(node)?.describe_node_config(node, &["allow.everyone.if.no.acl.found".into()]))?;
        ensure!(lenient.is_empty(), "node {node} is still lenient");
    }
    Ok(())
}

pub fn authorization_is_turned_on_and_the_canary_follows_growth() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    let storage = json!({"size": "1Gi"});
    let pools = |brokers: i32| {
        json!([
            {"name": "controller", "roles": ["controller"], "replicas": 1, "storage": storage},
            {"name": "broker", "roles": ["broker"], "replicas": brokers, "firstNodeId": 10, "storage": storage},
        ])
    };
    manifest["spec"]["pools"] = pools(1);
    manifest["spec"]["listeners"] = json!([{"name": "apps", "port": 9093, "authentication": {"type": "Scram"}}]);
    manifest["spec"]["canary"] = json!({});
    let cluster = Cluster::create("tightened", &manifest)?;
    for name in ["allowed", "other"] {
        topic(&cluster, name, json!({}))?.condition("Ready")?;
    }
    let (early, client) = held_but_unenforced(&cluster)?;
    delivers(&client, "other", "unchecked")?;

    // The soak keeps the broker as it was, to show that the ACLs do not wait for it.
    let before = cluster.processes()?;
    cluster.change(json!({"authorization": {}, "restarts": {"soak": "1h"}}))?;
    let acls = || Ok::<_, anyhow::Error>(block_on(Admin::new(&cluster)?.connect(0)?.describe_acls(None))?);
    eventually("the controller has the ACLs", || {
        acls()?.iter().find(|acl| acl.principal == "User:early").map(drop).context("it has not")
    })?;
    ensure!(cluster.restarted_since(&before)? == ["demo-controller-0"], "the broker did not wait");
    cluster.change(json!({"restarts": null}))?;
    cluster.ready()?;
    delivers(&client, "allowed", "checked")?;
    is_refused(&client, "other", NO_ACL)?;
    early.condition("Ready")?;

    cluster.change(json!({"pools": pools(2)}))?;
    cluster.ready()?;
    eventually("the canary's topic is on both brokers", || {
        let topic =
            block_on(Admin::new(&cluster)?.connect(10)?.describe_topic("__quorate_canary"))?.context("no topic")?;
        let replicas: Vec<_> = topic.partitions.iter().map(|partition| partition.in_sync.len()).collect();
        ensure!(replicas == [2, 2], "{topic:?}");
        Ok(())
    })?;
    cluster.condition("Serving")?;
    cluster.change(json!({"canary": null}))?;
    eventually("the canary's ACLs have gone", || {
        ensure!(acls()?.iter().all(|acl| acl.principal == "User:early"), "{:?}", acls()?);
        Ok(())
    })
}
