//! Routes: which of their APIs a reconcile reads, and what it leaves behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use quorate_controller::ports::kubernetes::{ApiError, Kind, KubernetesReads};
use serde_json::{Value, json};

use crate::api_server::ApiServer;
use crate::rig::{NAMESPACE, Rig};

/// Stands before the API server.
struct Apis {
    server: Arc<ApiServer>,
    /// The status that every read of a kind gets.
    failing: Mutex<BTreeMap<Kind, u16>>,
    read: Mutex<BTreeSet<Kind>>,
}

impl Apis {
    fn ask(&self, kind: Kind) -> Result<(), ApiError> {
        self.read.lock().unwrap().insert(kind);
        let code = self.failing.lock().unwrap().get(&kind).copied();
        code.map_or(Ok(()), |code| Err(ApiError::Refused { code, message: format!("status {code}") }))
    }

    fn fail(&self, kinds: &[(Kind, u16)]) {
        *self.failing.lock().unwrap() = kinds.iter().copied().collect();
    }

    /// The kinds of route that a reconcile reads once the cluster has settled.
    fn read_at_rest(&self, rig: &Rig) -> Vec<Kind> {
        rig.reconcile();
        self.read.lock().unwrap().clear();
        rig.reconcile();
        self.read.lock().unwrap().iter().copied().filter(|kind| Kind::ROUTES.contains(kind)).collect()
    }
}

#[async_trait]
impl KubernetesReads for Apis {
    async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>, ApiError> {
        self.ask(kind)?;
        self.server.get(kind, namespace, name).await
    }

    async fn list(&self, kind: Kind, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
        self.ask(kind)?;
        self.server.list(kind, namespace, selector).await
    }

    async fn page(
        &self,
        kind: Kind,
        namespace: &str,
        fields: &str,
        token: Option<String>,
    ) -> Result<(Vec<Value>, Option<String>), ApiError> {
        self.server.page(kind, namespace, fields, token).await
    }
}

fn listeners(kind: &str) -> Value {
    let expose =
        json!({"type": kind, "bootstrap": {"host": "k.example.com"}, "brokers": {"host": "k{id}.example.com"}});
    json!([{"name": "out", "port": 9094, "tls": {}, "authentication": {"type": "Scram"}, "expose": expose}])
}

fn cluster(kind: &str) -> (Rig, Arc<Apis>) {
    let pool = json!({"name": "node", "roles": ["controller", "broker"], "replicas": 1, "storage": {"size": "1Gi"}});
    let spec = json!({"version": "4.3.1", "pools": [pool], "listeners": listeners(kind)});
    let metadata = json!({"name": "a", "generation": 1});
    let mut rig =
        Rig::new([json!({"apiVersion": "quorate.dev/v1", "kind": "KafkaCluster", "metadata": metadata, "spec": spec})]);
    let apis = Arc::new(Apis { server: rig.api.clone(), failing: Mutex::default(), read: Mutex::default() });
    rig.world.reader.kubernetes = apis.clone();
    (rig, apis)
}

fn change_type(rig: &Rig, kind: &str) {
    rig.edit("KafkaCluster", "a", |cluster| cluster["spec"]["listeners"] = listeners(kind));
}

#[test]
fn only_the_kind_in_use_is_read_and_left_and_the_pods_stay_as_they_are() {
    let (rig, apis) = cluster("ClusterIP");
    assert!(apis.read_at_rest(&rig).is_empty());
    let template = || rig.all(Kind::StatefulSet)[0]["spec"]["template"].clone();
    let annotations = || rig.get("Service", "a-out-0")["metadata"]["annotations"].clone();
    let before = (template(), annotations());
    for (exposure, in_use) in [("Route", Some(Kind::Route)), ("Ingress", Some(Kind::Ingress)), ("ClusterIP", None)] {
        change_type(&rig, exposure);
        rig.reconcile();
        assert_eq!(apis.read_at_rest(&rig), Vec::from_iter(in_use), "{exposure}");
        for kind in Kind::ROUTES.iter().copied() {
            assert_eq!(rig.names(kind).len(), if Some(kind) == in_use { 2 } else { 0 }, "{kind} under {exposure}");
        }
    }
    assert_eq!((template(), annotations()), before);
}

#[test]
fn a_missing_api_or_right_refuses_the_spec_until_it_is_there() {
    for (code, words) in [(404, "does not serve routes.route.openshift.io"), (403, "routeKinds")] {
        let (rig, apis) = cluster("Route");
        apis.fail(&[(Kind::Route, code)]);
        rig.reconcile();
        let stalled = rig.stalled("KafkaCluster", "a").unwrap();
        assert!(stalled.contains("spec.listeners[out].expose.type") && stalled.contains(words), "{stalled}");
        assert!(rig.all(Kind::StatefulSet).is_empty());
        apis.fail(&[]);
        rig.reconcile();
        assert_eq!(rig.names(Kind::Route).len(), 2);
    }
}

#[test]
fn routes_that_cannot_be_read_are_not_forgotten() {
    let (rig, apis) = cluster("Ingress");
    rig.reconcile();
    apis.fail(&[(Kind::Ingress, 503)]);
    change_type(&rig, "ClusterIP");
    rig.reconcile();
    assert_eq!(rig.names(Kind::Ingress).len(), 2);
    apis.fail(&[]);
    rig.reconcile();
    assert_eq!(rig.names(Kind::Ingress), [""; 0]);
}

#[test]
fn a_route_of_someone_elses_is_not_overwritten() {
    let (rig, _) = cluster("Route");
    rig.edit("KafkaCluster", "a", |cluster| cluster["spec"]["listeners"][0]["expose"] = json!({"type": "Route"}));
    let theirs = rig.api.state().put(NAMESPACE, json!({"kind": "Route", "metadata": {"name": "a-out-0"}}));
    rig.reconcile();
    assert!(
        rig.stalled("KafkaCluster", "a").unwrap().contains("the Route a-out-0 exists and belongs to something else")
    );
    assert_eq!(rig.all(Kind::Route), [theirs]);
}
