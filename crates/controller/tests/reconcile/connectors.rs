//! The connectors of one `KafkaConnect`, from their creation to their deletion.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use quorate_controller::Controller;
use quorate_controller::ports::kubernetes::Kind;
use quorate_controller::ports::system::Clock;
use serde_json::{Value, json};

use crate::connect_workers::{CLASS, Connector, HANGING_CLASS, Workers};
use crate::rig::{NAMESPACE, Rig, Seconds};

pub const PODS: [&str; 2] = ["pipes-connect-0", "pipes-connect-1"];
pub const USER: &str = "pipes-connect-user";
const VALUES: &str = "pipes-connect-secrets";
const ALLOWED: &str = "shop";
const NOTHING: [&str; 0] = [];

struct Pipes {
    rig: Rig,
    workers: Arc<Workers>,
    clock: Arc<Seconds>,
}

pub fn object(kind: &str, name: &str, field: &str, content: Value) -> Value {
    let version = if kind.starts_with("Kafka") || kind == "ChangePreview" { "quorate.dev/v1" } else { "v1" };
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "generation": 1}, field: content})
}

pub fn child(kind: &str, name: &str, field: &str, content: Value) -> Value {
    let mut child = object(kind, name, field, content);
    child["metadata"]["labels"] = json!({"quorate.dev/kind": "KafkaConnect", "quorate.dev/cluster": "pipes"});
    child
}

fn password() -> Value {
    json!([{"key": "password", "secretKeyRef": {"name": "db", "key": "password"}}])
}

impl Pipes {
    /// Two workers that run, on a cluster with ACLs.
    fn new() -> Self {
        let listener = json!({"name": "scram", "port": 9093, "tls": {}, "authentication": {"type": "Scram"}});
        let cluster = json!({
            "version": "4.3.1", "pools": [], "listeners": [listener], "authorization": {}, "allowedNamespaces": [ALLOWED],
        });
        let spec = json!({
            "cluster": {"name": "orders"}, "allowedNamespaces": [ALLOWED], "groupId": "g",
            "configStorageTopic": "g.configs", "offsetStorageTopic": "g.offsets", "statusStorageTopic": "g.status",
        });
        let accepted = json!({"accepted.json": json!({"spec": spec}).to_string()});
        let running = json!({
            "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [{"name": "connect", "state": {"running": {}}, "restartCount": 0}],
        });
        let objects = [
            object("KafkaCluster", "orders", "spec", cluster),
            object("KafkaConnect", "pipes", "spec", spec),
            child("ConfigMap", "pipes-connect-accepted-spec", "data", accepted),
            child("Secret", "pipes-connect-operator", "data", json!({})),
        ];
        let mut rig = Rig::new(objects.into_iter().chain(PODS.map(|pod| child("Pod", pod, "status", running.clone()))));
        let (workers, clock) = (Arc::new(Workers::default()), Arc::new(Seconds::default()));
        rig.world.reader.http = workers.clone();
        rig.world.writer.http = workers.clone();
        rig.world.reader.clock = clock.clone();
        Self { rig, workers, clock }
    }

    fn pass(&self, seconds: i64) {
        self.clock.pass(seconds);
    }

    fn add(&self, namespace: &str, name: &str, mut spec: Value) {
        spec["connect"] = json!({"name": "pipes", "namespace": NAMESPACE});
        if spec["class"].is_null() {
            spec["class"] = json!(CLASS);
        }
        let mut connector = object("KafkaConnector", name, "spec", spec);
        connector["metadata"]["creationTimestamp"] = json!(self.clock.now());
        self.pass(1);
        self.rig.api.state().put(namespace, connector);
    }

    fn get(&self, namespace: &str, name: &str) -> Value {
        self.rig.api.state().objects[&("KafkaConnector".into(), namespace.into(), name.into())].clone()
    }

    fn edit(&self, namespace: &str, name: &str, patch: Value) {
        let mut connector = self.get(namespace, name);
        let generation = connector["metadata"]["generation"].as_i64().unwrap();
        connector["metadata"]["generation"] = json!(generation + i64::from(patch["spec"].is_object()));
        json_patch::merge(&mut connector, &patch);
        self.rig.api.state().put(namespace, connector);
    }

    fn delete(&self, namespace: &str, name: &str) {
        self.edit(namespace, name, json!({"metadata": {"deletionTimestamp": self.clock.now()}}));
    }

    fn set_password(&self, password: &str) {
        let data = json!({"password": BASE64_STANDARD.encode(password)});
        self.rig.api.state().put(NAMESPACE, object("Secret", "db", "data", data));
    }

    /// As that pod's kubelet does.
    fn mount(&self, pod: &str) {
        let secrets = self.rig.all(Kind::Secret);
        let Some(secret) = secrets.iter().find(|secret| secret["metadata"]["name"] == VALUES) else { return };
        let text = |value: &Value| String::from_utf8(BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()).unwrap();
        let files = secret["data"].as_object().unwrap().iter().map(|(file, value)| (file.clone(), text(value)));
        self.workers.state().mounted.insert(pod.to_owned(), BTreeMap::from_iter(files));
    }

    /// Returns what it has sent to the workers.
    fn reconcile(&self) -> Vec<String> {
        let Rig { world, options, .. } = &self.rig;
        Rig::on_large_stack(|| async {
            Controller::Connectors.reconcile(world, options, NAMESPACE, "pipes", 0).await.unwrap();
        });
        std::mem::take(&mut self.workers.state().writes)
    }

    /// Also does the part of the users' reconcile, and of the kubelets. A resource with no finalizer left goes.
    fn settle(&self) -> Vec<String> {
        let mut writes = Vec::new();
        for _ in 0..4 {
            writes.extend(self.reconcile());
            let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": self.clock.now()});
            let status = json!({"observedGeneration": 0, "conditions": [ready]});
            self.rig.edit("KafkaUser", USER, |user| user["status"] = status);
            PODS.into_iter().for_each(|pod| self.mount(pod));
            let stays = |it: &Value| it["deletionTimestamp"].is_null() || it["finalizers"][0].is_string();
            self.rig.api.state().objects.retain(|_, object| stays(&object["metadata"]));
        }
        writes
    }

    /// The reason and the message of `Ready`.
    fn ready(&self, namespace: &str, name: &str) -> String {
        let ready = &self.get(namespace, name)["status"]["conditions"][0];
        format!("{}: {}", ready["reason"].as_str().unwrap(), ready["message"].as_str().unwrap())
    }

    #[track_caller]
    fn assert_says(&self, namespace: &str, name: &str, start: &str) {
        let said = self.ready(namespace, name);
        assert!(said.starts_with(start), "{name}: {said}");
    }

    fn may_use(&self, topic: &str) -> bool {
        let user = self.rig.get("KafkaUser", USER);
        user["spec"]["acls"].as_array().unwrap().iter().any(|rule| rule["topic"] == topic)
    }

    fn fail(&self, name: &str, trace: &str) {
        self.workers.state().connectors.get_mut(name).unwrap().trace = Some(trace.to_owned());
    }
}

#[test]
fn connectors_wait_for_their_acls_and_then_nothing_is_written_at_rest() {
    let pipes = Pipes::new();
    let by_hand = Connector { config: json!({"name": "by-hand"}), state: "PAUSED".into(), ..Default::default() };
    pipes.workers.state().connectors.insert("by-hand".into(), by_hand);
    pipes.set_password("hunter");
    for n in 0..30 {
        pipes.add(
            NAMESPACE,
            &format!("c{n}"),
            json!({"config": {"topics": format!("t{n}")}, "configFrom": password()}),
        );
    }
    assert_eq!(pipes.reconcile(), NOTHING);
    pipes.assert_says(NAMESPACE, "c0", "AwaitingAcls");

    assert_eq!(pipes.settle(), ["POST /connectors"; 30]);
    pipes.assert_says(NAMESPACE, "c29", "InForce");
    let task = &pipes.get(NAMESPACE, "c0")["status"]["connectors"][0]["tasks"][0];
    assert_eq!(*task, json!({"id": 0, "state": "Running", "worker": "pipes-connect-1"}));
    assert!(pipes.may_use("t7") && pipes.may_use("g.configs") && !pipes.may_use("*"));

    pipes.rig.api.state().writes.clear();
    pipes.pass(3600);
    assert_eq!(pipes.reconcile(), NOTHING);
    assert_eq!(Vec::from_iter(pipes.rig.api.state().writes.iter().map(ToString::to_string)), NOTHING);
}

#[test]
fn a_bad_connector_is_told_why_and_stops_no_other() {
    let pipes = Pipes::new();
    let reading = "${quorate:/quorate/connector-secrets/index:value}";
    let cases = [
        ("hanging", json!({"class": HANGING_CLASS}), "ActionFailed: no worker has validated"),
        ("unknown", json!({"class": "example.Snik"}), "ConfigRefused: spec.class: the workers have no connector"),
        ("invalid", json!({"config": {"port": "x"}}), "ConfigRefused: spec.config[port]: Invalid value x"),
        ("no-secret", json!({"configFrom": password()}), "ReferenceMissing: spec.configFrom[password]"),
        ("prying", json!({"config": {"a": reading}}), "Refused: spec.config[a]"),
        ("pattern", json!({"topics": {"read": ["a.*b"]}}), "Refused: spec.topics.read[0]"),
        ("undecodable", json!({"tasks": "many"}), "Refused: spec.tasks"),
        ("good", json!({"config": {"topics": "orders"}}), "InForce"),
    ];
    cases.iter().for_each(|(name, spec, _)| pipes.add(NAMESPACE, name, spec.clone()));
    assert_eq!(pipes.settle(), ["POST /connectors"]);
    for (name, _, expected) in cases {
        pipes.assert_says(NAMESPACE, name, expected);
        assert_eq!(pipes.get(NAMESPACE, name)["metadata"]["finalizers"].is_array(), name == "good");
    }

    let attempts = || pipes.workers.state().validated.iter().filter(|config| config["name"] == "invalid").count();
    assert_eq!(attempts(), 1);
    pipes.pass(10);
    pipes.settle();
    assert_eq!(attempts(), 2);
}

#[test]
fn a_refused_edit_leaves_the_connector_its_config_and_its_acls_and_can_still_stop_it() {
    let pipes = Pipes::new();
    pipes.add(NAMESPACE, "c", json!({"config": {"topics": "old"}}));
    pipes.settle();
    pipes.edit(NAMESPACE, "c", json!({"spec": {"config": {"topics": "new", "port": "x"}}}));
    assert_eq!(pipes.settle(), NOTHING);
    assert!(pipes.may_use("old"));

    pipes.edit(NAMESPACE, "c", json!({"spec": {"state": "Stopped"}}));
    assert_eq!(pipes.settle(), ["PUT /connectors/c/stop"]);
    pipes.edit(NAMESPACE, "c", json!({"spec": {"state": "Running", "config": {"port": 1}}}));
    assert_eq!(pipes.settle(), ["PUT /connectors/c/config", "PUT /connectors/c/resume"]);
    assert!(pipes.may_use("new") && !pipes.may_use("old"));
}

#[test]
fn a_new_password_reconfigures_only_its_connector_once_every_worker_has_it() {
    let pipes = Pipes::new();
    pipes.set_password("first-hunter\n");
    pipes.add(NAMESPACE, "db", json!({"configFrom": password()}));
    pipes.add(NAMESPACE, "other", json!({}));
    pipes.settle();

    pipes.set_password("first-hunter");
    assert_eq!(pipes.settle(), NOTHING);
    pipes.set_password("second-hunter");
    assert_eq!(pipes.reconcile(), NOTHING);
    pipes.mount(PODS[0]);
    assert_eq!(pipes.reconcile(), NOTHING);
    assert!(pipes.ready(NAMESPACE, "db").ends_with("reach the pod pipes-connect-1"));

    pipes.mount(PODS[1]);
    pipes.workers.state().down.insert(PODS[1].into());
    assert_eq!(pipes.reconcile(), NOTHING, "a worker that does not answer is not known to have it");
    pipes.workers.state().down.clear();
    assert_eq!(pipes.settle(), ["PUT /connectors/db/config"]);
    assert_eq!(pipes.workers.state().validated.last().unwrap()["password"], "second-hunter");
    assert!(!pipes.workers.state().connectors["db"].config.to_string().contains("hunter"));

    pipes.fail("db", "a.Failure: neither first-hunter nor second-hunter");
    pipes.reconcile();
    assert!(pipes.ready(NAMESPACE, "db").ends_with("a.Failure: neither <redacted> nor <redacted>"));
    assert!(!pipes.get(NAMESPACE, "db").to_string().contains("hunter"));
}

#[test]
fn a_value_that_the_validation_quotes_is_blanked() {
    let pipes = Pipes::new();
    pipes.set_password("hunter");
    let port = json!([{"key": "port", "secretKeyRef": {"name": "db", "key": "password"}}]);
    pipes.add(NAMESPACE, "db", json!({"configFrom": port}));
    assert_eq!(pipes.settle(), NOTHING);
    pipes.assert_says(NAMESPACE, "db", "ConfigRefused: spec.config[port]: Invalid value <redacted> for");
}

#[test]
fn a_task_that_keeps_failing_is_restarted_less_and_less_often_or_when_asked() {
    let pipes = Pipes::new();
    pipes.add(NAMESPACE, "c", json!({}));
    pipes.settle();
    let mut restarts = Vec::new();
    for second in (0..80).step_by(5) {
        pipes.fail("c", "a.Outer\n\tat a.B\nCaused by: a.Root: no route");
        restarts.extend((!pipes.reconcile().is_empty()).then_some(second));
        pipes.pass(5);
    }
    assert_eq!(restarts, [0, 10, 30, 70]);
    pipes.assert_says(NAMESPACE, "c", "ConnectorFailed: task 0 of c has failed: a.Outer; caused by a.Root: no route");

    pipes.edit(NAMESPACE, "c", json!({"metadata": {"annotations": {"quorate.dev/restart": "now"}}}));
    assert_eq!(pipes.settle(), ["POST /connectors/c/restart?includeTasks=true"]);
    pipes.assert_says(NAMESPACE, "c", "InForce");
}

#[test]
fn one_namespace_neither_takes_nor_deletes_a_connector_that_is_not_its_own() {
    let pipes = Pipes::new();
    let by_hand = Connector { config: json!({"name": "by-hand"}), state: "RUNNING".into(), ..Default::default() };
    pipes.workers.state().connectors.insert("by-hand".into(), by_hand);
    for (namespace, name) in [("stranger", "c"), (NAMESPACE, "c"), (ALLOWED, "c"), (ALLOWED, "by-hand")] {
        pipes.add(namespace, name, json!({"topics": {"write": [format!("{namespace}.{name}")]}}));
    }
    assert_eq!(pipes.settle(), ["POST /connectors"]);
    pipes.assert_says("stranger", "c", "NamespaceNotAllowed");
    pipes.assert_says(ALLOWED, "c", "Conflict");
    pipes.assert_says(ALLOWED, "by-hand", "AdoptionUnconfirmed");
    assert!(!pipes.may_use("stranger.c") && !pipes.may_use("shop.c"));

    for namespace in ["stranger", ALLOWED] {
        let status = json!({"connectors": [{"name": "c", "state": "Running"}]});
        let forged = json!({"metadata": {"finalizers": ["quorate.dev/delete-connector"]}, "status": status});
        pipes.edit(namespace, "c", forged);
        pipes.delete(namespace, "c");
    }
    pipes.edit(ALLOWED, "by-hand", json!({"metadata": {"annotations": {"quorate.dev/adopt": "true"}}}));
    assert_eq!(pipes.settle(), ["PUT /connectors/by-hand/config"]);
    assert_eq!(pipes.rig.names(Kind::KafkaConnector), ["c", "by-hand"]);
}

#[test]
fn a_tenant_that_is_removed_from_the_cluster_loses_its_connectors_acls_and_gains_none() {
    let pipes = Pipes::new();
    let set_tenants = |tenants: Value| {
        pipes.rig.edit("KafkaCluster", "orders", |cluster| {
            (cluster["spec"]["allowedNamespaces"], cluster["spec"]["tenants"]) = (json!([]), tenants.clone());
        });
    };
    set_tenants(json!([{"namespace": ALLOWED, "prefixes": ["shop."]}]));
    pipes.add(ALLOWED, "within", json!({"topics": {"write": ["shop.a"]}}));
    pipes.add(ALLOWED, "beyond", json!({"topics": {"write": ["*"]}}));
    assert_eq!(pipes.settle(), ["POST /connectors"]);
    assert!(pipes.may_use("shop.a") && !pipes.may_use("*"));

    set_tenants(json!([]));
    assert_eq!(pipes.settle(), NOTHING);
    assert!(!pipes.may_use("shop.a") && !pipes.may_use("*"));
    for name in ["within", "beyond"] {
        pipes.assert_says(ALLOWED, name, "NamespaceNotAllowed: spec.connect: the workers' KafkaCluster");
    }
}

#[test]
fn a_namespace_that_cannot_be_listed_keeps_its_acls() {
    let mut pipes = Pipes::new();
    pipes.rig.options.watched = vec![NAMESPACE.into(), ALLOWED.into()];
    pipes.add(ALLOWED, "c", json!({"config": {"topics": "orders"}}));
    pipes.settle();
    let namespace = object("Namespace", ALLOWED, "spec", json!({}));
    pipes.rig.api.state().put("", namespace);
    pipes.rig.api.state().forbidden.insert(ALLOWED.into());
    pipes.add(NAMESPACE, "c", json!({}));
    assert_eq!(pipes.settle(), NOTHING);
    assert!(pipes.may_use("orders"));
    pipes.assert_says(NAMESPACE, "c", "NamespaceUnreadable");
}

#[test]
fn a_deletion_waits_for_the_workers_but_not_for_a_kafka_connect_that_is_gone() {
    let pipes = Pipes::new();
    pipes.set_password("hunter");
    pipes.add(NAMESPACE, "first", json!({"config": {"topics": "orders"}, "configFrom": password()}));
    pipes.add(ALLOWED, "second", json!({}));
    pipes.settle();

    pipes.workers.state().down.extend(PODS.map(str::to_owned));
    pipes.delete(NAMESPACE, "first");
    pipes.settle();
    pipes.assert_says(NAMESPACE, "first", "Deleting");
    pipes.assert_says(ALLOWED, "second", "WorkersUnavailable");
    pipes.workers.state().down.clear();
    assert_eq!(pipes.settle(), ["DELETE /connectors/first"]);
    assert!(!pipes.may_use("orders") && !pipes.workers.state().mounted[PODS[0]].values().any(|it| it == "hunter"));

    pipes.rig.api.state().objects.retain(|(kind, ..), _| kind != "KafkaConnect");
    pipes.delete(ALLOWED, "second");
    assert_eq!(pipes.settle(), NOTHING);
    assert_eq!(pipes.rig.names(Kind::KafkaConnector), NOTHING);
}

#[test]
fn a_paused_kafka_connect_only_reports() {
    let pipes = Pipes::new();
    pipes.add(NAMESPACE, "c", json!({}));
    pipes.settle();
    pipes.rig.edit("KafkaConnect", "pipes", |connect| connect["spec"]["paused"] = json!(true));
    pipes.edit(NAMESPACE, "c", json!({"spec": {"state": "Stopped", "config": {"topics": "orders"}}}));
    assert_eq!(pipes.settle(), NOTHING);
    assert!(!pipes.may_use("orders"));
    pipes.assert_says(NAMESPACE, "c", "Paused");
}

#[test]
fn offsets_are_changed_once_and_only_while_it_is_stopped() {
    let pipes = Pipes::new();
    pipes.add(NAMESPACE, "c", json!({}));
    pipes.settle();
    let offsets = json!([{"partition": {"table": "a"}, "offset": {"row": 7}}]);
    let ask = |id: &str, action: &str| {
        let metadata = &pipes.get(NAMESPACE, "c")["metadata"];
        let (uid, generation) = (&metadata["uid"], &metadata["generation"]);
        let request = json!({
            "id": id, "uid": uid, "generation": generation, "connector": "c", "action": action, "offsets": offsets,
        });
        pipes.edit(NAMESPACE, "c", json!({"metadata": {"annotations": {"quorate.dev/offsets": request.to_string()}}}));
        (pipes.settle(), pipes.get(NAMESPACE, "c")["status"]["offsets"].clone())
    };
    let (writes, answer) = ask("1", "Reset");
    assert!(writes.is_empty() && answer["error"].as_str().unwrap().contains("Stopped"), "{answer}");

    pipes.edit(NAMESPACE, "c", json!({"spec": {"state": "Stopped"}}));
    let (writes, answer) = ask("2", "Set");
    assert_eq!(writes, ["PUT /connectors/c/stop", "PATCH /connectors/c/offsets"]);
    assert_eq!(answer["json"], json!({"offsets": offsets}).to_string());
    assert_eq!(ask("3", "Show").0, NOTHING);
    assert_eq!(ask("4", "Reset").1["json"], r#"{"offsets":[]}"#);

    pipes.edit(NAMESPACE, "c", json!({"metadata": {"annotations": null}}));
    pipes.settle();
    assert!(pipes.get(NAMESPACE, "c")["status"]["offsets"].is_null());
}

#[test]
fn a_preview_validates_with_no_secret_and_changes_nothing() {
    let pipes = Pipes::new();
    pipes.set_password("hunter");
    pipes.add(NAMESPACE, "running", json!({"configFrom": password()}));
    pipes.settle();
    let stolen = pipes.workers.state().connectors["running"].config["password"].clone();
    pipes.workers.state().validated.clear();

    pipes.add(NAMESPACE, "logs-in", json!({"config": {"host": "elsewhere"}, "configFrom": password()}));
    pipes.add(NAMESPACE, "invalid", json!({"config": {"port": "x"}, "configFrom": password()}));
    pipes.add(NAMESPACE, "prying", json!({"config": {"host": "elsewhere", "password": stolen}}));
    let resources = pipes.rig.all(Kind::KafkaConnector);
    let mut preview = object("ChangePreview", "plan", "spec", json!({"resources": resources}));
    preview["metadata"]["creationTimestamp"] = json!(pipes.clock.now());
    pipes.rig.api.state().put(NAMESPACE, preview);
    pipes.rig.api.state().writes.clear();
    pipes.rig.answer_preview("plan");

    let status = &pipes.rig.get("ChangePreview", "plan")["status"];
    let effect = |name: &str| status["effects"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    assert_eq!(status["unchanged"], 1, "{status}");
    assert_eq!(effect("logs-in")["changes"][0]["action"], "CreateConnector");
    assert_eq!(effect("logs-in")["refusals"], json!([]));
    assert!(effect("logs-in")["warnings"].to_string().contains("without password"), "{status}");
    assert_eq!(effect("invalid")["refusals"][0]["reason"], "ConfigRefused");
    assert_eq!(effect("prying")["refusals"][0]["reason"], "Refused");

    let workers = pipes.workers.state();
    assert!(workers.validated.len() == 2 && workers.validated.iter().all(|config| config["password"].is_null()));
    assert!(workers.writes.is_empty() && pipes.rig.api.state().writes.iter().all(|it| it.kind == Kind::ChangePreview));
}

#[test]
fn a_mirror_keeps_its_user_until_its_external_source_is_in_force() {
    for (observed, is_kept) in [(0, true), (1, false)] {
        let pipes = Pipes::new();
        let source = json!({"external": {"bootstrapServers": "east:9092"}});
        let spec = json!({"connect": {"name": "pipes"}, "source": source, "topics": ["a"]});
        let mut mirror = object("KafkaMirror", "m", "spec", spec);
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": pipes.clock.now()});
        mirror["status"] = json!({"observedGeneration": observed, "conditions": [ready]});
        let mut user = object("KafkaUser", "m-mirror-user", "spec", json!({"cluster": {"name": "east"}}));
        user["metadata"]["labels"] = json!({"quorate.dev/kind": "KafkaMirror", "quorate.dev/cluster": "m"});
        for object in [mirror, user] {
            pipes.rig.api.state().put(NAMESPACE, object);
        }
        pipes.reconcile();
        let users = pipes.rig.names(Kind::KafkaUser);
        assert_eq!(users.iter().any(|name| name == "m-mirror-user"), is_kept, "{observed}");
    }
}
