//! The two workers of one `KafkaConnect`, on a cluster that the test only describes.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use quorate_api::TargetKind;
use quorate_controller::Controller;
use quorate_controller::ports::kubernetes::{Kind, Verb};
use quorate_controller::ports::system::Clock;
use serde_json::{Value, json};

use crate::connect_workers::{Connector, Workers};
use crate::connectors::{PODS, USER, child, object};
use crate::rig::{NAMESPACE, Rig, Seconds};

const CONNECT: &str = "KafkaConnect";
/// The workers' StatefulSet, and the PDB that can allow an eviction.
const POOL: &str = "pipes-connect";
const NOBODY: [&str; 0] = [];
/// Longer than a worker that has joined is given to get its tasks.
const HANDOVER: i64 = 10;

struct Pipes {
    rig: Rig,
    workers: Arc<Workers>,
    clock: Arc<Seconds>,
}

fn ready() -> Value {
    let since = "2027-01-01T00:00:00Z";
    json!([{"type": "Ready", "status": "True", "reason": "InForce", "message": "", "lastTransitionTime": since}])
}

/// A `KafkaCluster` that is `Ready`, and its accepted spec.
fn orders() -> [Value; 2] {
    let scram = json!({"type": "Scram"});
    let spec = json!({
        "version": "4.3.1",
        "pools": [{"name": "node", "roles": ["controller", "broker"], "replicas": 1, "storage": {"size": "1Gi"}}],
        "listeners": [
            {"name": "tls", "port": 9093, "tls": {}, "authentication": scram},
            {"name": "other", "port": 9094, "tls": {}, "authentication": scram},
        ],
    });
    let data = json!({"accepted.json": json!({"spec": spec}).to_string()});
    let mut accepted = object("ConfigMap", "orders-accepted-spec", "data", data);
    accepted["metadata"]["labels"] = json!({"quorate.dev/kind": "KafkaCluster", "quorate.dev/cluster": "orders"});
    let mut cluster = object("KafkaCluster", "orders", "spec", spec);
    cluster["status"] = json!({
        "observedGeneration": 1,
        "conditions": ready(),
        "nodes": [{"id": 0, "pod": "orders-node-0", "roles": ["controller", "broker"], "caughtUp": true}],
        "listeners": [{"name": "tls", "bootstrap": "orders:9093"}, {"name": "other", "bootstrap": "orders:9094"}],
    });
    [cluster, accepted]
}

/// `fields` are merged into the smallest spec, which has no probation.
fn manifest(fields: &Value) -> Value {
    let mut spec = json!({"cluster": {"name": "orders"}, "restarts": {"probation": "0s"}});
    json_patch::merge(&mut spec, fields);
    object(CONNECT, "pipes", "spec", spec)
}

impl Pipes {
    fn new(fields: &Value) -> Self {
        let mut rig = Rig::new(orders().into_iter().chain([manifest(fields)]));
        let (workers, clock) = (Arc::new(Workers::default()), Arc::new(Seconds::default()));
        rig.world.reader.http = workers.clone();
        rig.world.reader.clock = clock.clone();
        Self { rig, workers, clock }
    }

    /// At rest, with one connector on the second worker.
    fn running(fields: &Value) -> Self {
        let pipes = Self::new(fields);
        pipes.issue_credentials("orders:9093");
        pipes.connector_is("RUNNING", None);
        pipes.after(0);
        assert!(pipes.is_ready(), "{}", pipes.status());
        pipes
    }

    /// As the reconciles of connectors and users do.
    fn issue_credentials(&self, address: &str) {
        let settings = json!({
            "bootstrap.servers": address, "security.protocol": "SASL_SSL", "ssl.ca.pem": "ca",
            "sasl.username": "pipes", "sasl.password": "hunter",
        });
        let data = json!({"librdkafka.json": BASE64_STANDARD.encode(settings.to_string())});
        let mut user = child("KafkaUser", USER, "spec", json!({"cluster": {"name": "orders"}}));
        user["status"] = json!({"observedGeneration": 1, "conditions": ready()});
        for stored in [user, object("Secret", USER, "data", data)] {
            self.rig.api.state().put(NAMESPACE, stored);
        }
    }

    fn connector_is(&self, state: &str, trace: Option<&str>) {
        let connector = Connector { state: state.into(), trace: trace.map(str::to_owned), ..Connector::default() };
        self.workers.state().connectors.insert("db".into(), connector);
    }

    fn change(&self, fields: &Value) {
        self.rig.edit(CONNECT, "pipes", |resource| {
            json_patch::merge(&mut resource["spec"], fields);
            resource["metadata"]["generation"] = json!(resource["metadata"]["generation"].as_i64().unwrap() + 1);
        });
    }

    fn change_a_setting(&self) {
        self.change(&json!({"config": {"metrics.num.samples": 3}}));
    }

    /// Lets that time pass, and reconciles until nothing more can happen. Returns the pods that were deleted meanwhile.
    fn after(&self, seconds: i64) -> Vec<String> {
        self.clock.pass(seconds);
        self.rig.api.state().writes.clear();
        let Rig { world, options, .. } = &self.rig;
        let controller = Controller::Cluster(TargetKind::KafkaConnect);
        for _ in 0..8 {
            Rig::on_large_stack(|| async {
                controller.reconcile(world, options, NAMESPACE, "pipes", 0).await.unwrap();
            });
            self.start_pods();
            self.count_evictable_pods();
        }
        let state = self.rig.api.state();
        let deletions = state.writes.iter().filter(|write| matches!(write.verb, Verb::DeletePod { .. }));
        deletions.map(|write| write.name.clone()).collect()
    }

    /// As the StatefulSet controller and the kubelets do.
    fn start_pods(&self) {
        let Some(set) = self.rig.all(Kind::StatefulSet).pop() else { return };
        let (replicas, running) = (set["spec"]["replicas"].as_u64().unwrap(), self.rig.names(Kind::Pod));
        self.report("StatefulSet", POOL, json!({"replicas": replicas}));
        for name in (0..replicas).map(|id| format!("{POOL}-{id}")).filter(|name| !running.contains(name)) {
            let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}});
            json_patch::merge(&mut pod, &set["spec"]["template"]);
            let server = json!({"name": "connect", "state": {"running": {}}, "ready": true, "restartCount": 0});
            pod["status"] = json!({"conditions": ready(), "containerStatuses": [server]});
            self.rig.api.state().put(NAMESPACE, pod);
        }
    }

    fn count_evictable_pods(&self) {
        let pods = self.rig.all(Kind::Pod);
        let evictable = pods.iter().filter(|pod| pod["metadata"]["labels"]["quorate.dev/evictable"] == "true").count();
        if self.rig.names(Kind::PodDisruptionBudget).iter().any(|name| name == POOL) {
            self.report("PodDisruptionBudget", POOL, json!({"currentHealthy": evictable}));
        }
    }

    /// As a controller that has seen the object's spec.
    fn report(&self, kind: &str, name: &str, mut status: Value) {
        status["observedGeneration"] = json!(1);
        self.rig.edit(kind, name, |object| {
            object["metadata"]["generation"] = json!(1);
            object["status"] = status;
        });
    }

    fn status(&self) -> Value {
        self.rig.get(CONNECT, "pipes")["status"].clone()
    }

    fn is_ready(&self) -> bool {
        let status = self.status();
        status["conditions"].as_array().unwrap().iter().any(|it| it["type"] == "Ready" && it["status"] == "True")
    }

    #[track_caller]
    fn assert_waits_for(&self, reason: &str) {
        let status = self.status();
        assert!(status["blockers"].as_array().into_iter().flatten().any(|it| it["reason"] == reason), "{status}");
    }

    fn allows_an_eviction(&self) -> bool {
        self.rig.get("PodDisruptionBudget", POOL)["spec"]["minAvailable"] == 1
    }

    /// The reasons of each restart that a plan shows.
    fn planned(&self, fields: &Value) -> Vec<String> {
        let mut preview = object("ChangePreview", "plan", "spec", json!({"resources": [manifest(fields)]}));
        preview["metadata"]["creationTimestamp"] = json!(self.clock.now());
        self.rig.api.state().put(NAMESPACE, preview);
        self.rig.answer_preview("plan");
        let effect = self.rig.get("ChangePreview", "plan")["status"]["effects"][0].clone();
        assert_eq!((&effect["refusals"], &effect["blocked"]), (&json!([]), &json!([])), "{effect}");
        let restarts = effect["waves"].as_array().unwrap().iter().flat_map(|wave| wave.as_array().unwrap());
        restarts.map(|restart| restart["reasons"][0].as_str().unwrap().to_owned()).collect()
    }
}

#[test]
fn workers_start_once_they_have_credentials_and_then_nothing_is_written_at_rest() {
    let pipes = Pipes::new(&json!({}));
    pipes.after(0);
    pipes.assert_waits_for("AwaitingCredentials");
    assert_eq!(pipes.rig.names(Kind::Pod), NOBODY);

    pipes.issue_credentials("orders:9093");
    assert_eq!(pipes.after(1), NOBODY);
    assert_eq!(pipes.rig.names(Kind::Pod), PODS);
    assert!(pipes.is_ready() && pipes.allows_an_eviction(), "{}", pipes.status());

    pipes.after(60);
    let writes = Vec::from_iter(pipes.rig.api.state().writes.iter().map(ToString::to_string));
    assert!(writes.is_empty(), "{writes:?}");
}

#[test]
fn a_change_restarts_one_worker_at_a_time_and_waits_for_the_tasks() {
    let pipes = Pipes::running(&json!({}));
    pipes.change(&json!({"restarts": {"hold": true}}));
    pipes.change_a_setting();
    assert_eq!(pipes.after(1), NOBODY);
    pipes.assert_waits_for("Held");
    assert!(pipes.allows_an_eviction());

    pipes.change(&json!({"restarts": {"hold": false}}));
    assert_eq!(pipes.after(1), [PODS[0]]);
    pipes.connector_is("UNASSIGNED", None);
    assert_eq!(pipes.after(HANDOVER), NOBODY);
    pipes.assert_waits_for("TasksMoving");
    assert!(!pipes.allows_an_eviction());

    pipes.connector_is("RUNNING", None);
    assert_eq!(pipes.after(1), [PODS[1]]);
    assert_eq!(pipes.after(HANDOVER), NOBODY);
    assert!(pipes.is_ready() && pipes.allows_an_eviction(), "{}", pipes.status());
}

#[test]
fn a_kafka_outage_restarts_no_worker_not_even_for_a_change() {
    let pipes = Pipes::running(&json!({}));
    pipes.workers.state().is_kafka_down = true;
    assert_eq!([pipes.after(1), pipes.after(600)].concat(), NOBODY);
    pipes.assert_waits_for("NotObserved");
    assert!(!pipes.allows_an_eviction());
    pipes.change_a_setting();
    assert_eq!([pipes.after(1), pipes.after(600)].concat(), NOBODY);

    pipes.workers.state().is_kafka_down = false;
    assert_eq!(pipes.after(1), [PODS[0]]);
}

#[test]
fn a_hung_worker_is_restarted_once_its_tasks_have_moved() {
    let pipes = Pipes::running(&json!({}));
    pipes.workers.state().down.insert(PODS[1].into());
    assert_eq!([pipes.after(1), pipes.after(40)].concat(), NOBODY);
    assert!(!pipes.allows_an_eviction());

    pipes.workers.state().busy = Some(PODS[0]);
    assert_eq!([pipes.after(1), pipes.after(29)].concat(), NOBODY);
    assert_eq!(pipes.after(1), [PODS[1]]);
}

#[test]
fn when_every_worker_hangs_none_is_restarted_and_the_status_names_the_way_out() {
    let pipes = Pipes::running(&json!({}));
    pipes.workers.state().down.extend(PODS.map(str::to_owned));
    assert_eq!([pipes.after(1), pipes.after(600)].concat(), NOBODY);
    let blockers = pipes.status()["blockers"].to_string();
    assert!(blockers.contains("kubectl quorate restart connect/pipes --node 0 --force"), "{blockers}");
}

#[test]
fn a_change_that_a_connector_fails_on_does_not_spread_while_that_is_being_restarted() {
    let pipes = Pipes::running(&json!({"restarts": {"probation": "2m"}}));
    pipes.change_a_setting();
    assert_eq!([pipes.after(1), pipes.after(HANDOVER)].concat(), [PODS[0]]);
    pipes.assert_waits_for("OnProbation");

    pipes.workers.state().busy = Some(PODS[0]);
    pipes.connector_is("RUNNING", Some("java.lang.NoClassDefFoundError: org/postgresql/Driver"));
    assert_eq!([pipes.after(1), pipes.after(600)].concat(), NOBODY);
    pipes.assert_waits_for("TasksFailed");

    pipes.connector_is("RUNNING", None);
    assert_eq!([pipes.after(1), pipes.after(119)].concat(), NOBODY);
    assert_eq!(pipes.after(1), [PODS[1]]);
}

#[test]
fn a_plan_shows_the_restarts_for_another_listener_before_there_are_credentials_for_it() {
    let (pipes, fields) = (Pipes::running(&json!({})), json!({"listener": "other"}));
    assert_eq!(pipes.planned(&json!({"listener": "tls"})), NOBODY);
    assert_eq!(pipes.planned(&fields), ["the connection to Kafka changed"; 2]);

    pipes.change(&fields);
    assert_eq!(pipes.after(1), NOBODY);
    pipes.issue_credentials("orders:9094");
    assert_eq!([pipes.after(1), pipes.after(HANDOVER)].concat(), PODS);
}

#[test]
fn a_plan_shows_the_restarts_for_the_clusters_version_before_the_cluster_is_ready() {
    let pipes = Pipes::running(&json!({"version": "4.2.0"}));
    pipes.rig.edit("KafkaCluster", "orders", |cluster| cluster["metadata"]["generation"] = json!(2));
    assert_eq!(pipes.planned(&json!({})), ["image, version changed"; 2]);

    pipes.change(&json!({"version": null}));
    assert_eq!(pipes.after(1), NOBODY);
}
