//! The operator, with everything around it in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;
use quorate_controller::ports::kubernetes::Kind;
use quorate_controller::ports::system::{Clock, Entropy};
use quorate_controller::{Controller, ExposedLabels, Options, Reader, World, Writer};
use serde_json::Value;

use crate::api_server::ApiServer;
use crate::servers::Servers;

pub const NAMESPACE: &str = "from-release";

pub struct Rig {
    pub api: Arc<ApiServer>,
    pub servers: Arc<Servers>,
    pub world: World,
    pub options: Options,
}

/// A Kafka cluster with a topic and two users, an ensemble and a Solr, at rest, as commit 7907c75 left them.
pub fn released() -> Vec<Value> {
    let lines = include_str!("../fixtures/released/objects.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

struct Fixed;

/// An hour after the stored objects were made, so that their certificates stay valid.
impl Clock for Fixed {
    fn now(&self) -> Timestamp {
        "2026-12-30T01:40:00Z".parse().unwrap()
    }
}

/// A CA's salt is a token, and enters the revision of a secret setting.
impl Entropy for Fixed {
    fn private_key(&self) -> Result<rcgen::KeyPair, rcgen::Error> {
        rcgen::KeyPair::generate()
    }

    fn token(&self) -> String {
        "token".into()
    }
}

/// A clock that moves only when it is told to.
pub struct Seconds(AtomicI64);

impl Default for Seconds {
    fn default() -> Self {
        Self(AtomicI64::new(1_800_000_000))
    }
}

impl Seconds {
    pub fn pass(&self, seconds: i64) {
        self.0.fetch_add(seconds, Ordering::Relaxed);
    }
}

impl Clock for Seconds {
    fn now(&self) -> Timestamp {
        Timestamp::from_second(self.0.load(Ordering::Relaxed)).unwrap()
    }
}

struct OtherTokens;

impl Entropy for OtherTokens {
    fn private_key(&self) -> Result<rcgen::KeyPair, rcgen::Error> {
        Fixed.private_key()
    }

    fn token(&self) -> String {
        "another token".into()
    }
}

impl Rig {
    /// From now on, whatever is generated again differs from what was stored.
    pub fn draw_other_tokens(&mut self) {
        self.world.reader.entropy = Arc::new(OtherTokens);
    }

    pub fn new(objects: impl IntoIterator<Item = Value>) -> Self {
        let (api, servers) = (Arc::new(ApiServer::default()), Arc::new(Servers::default()));
        for object in objects {
            api.state().put(NAMESPACE, object);
        }
        let reader = Reader {
            kubernetes: api.clone(),
            kubernetes_dry_runs: api.clone(),
            kafka: servers.clone(),
            kafka_dry_runs: servers.clone(),
            batches: servers.clone(),
            zookeeper: servers.clone(),
            http: servers.clone(),
            offsets: servers.clone(),
            handshakes: servers.clone(),
            clock: Arc::new(Fixed),
            entropy: Arc::new(Fixed),
            draining: Arc::default(),
            rewrites: Arc::default(),
        };
        let writer = Writer {
            kubernetes: api.clone(),
            kafka: servers.clone(),
            batches: servers.clone(),
            zookeeper: servers.clone(),
            http: servers.clone(),
        };
        let world = World { reader, writer, metrics: Arc::default() };
        let options = Options {
            image: "quorate:later".into(),
            exposed_node_labels: ExposedLabels::new(&[".*".into()]).unwrap(),
            namespace: "quorate".into(),
            rollouts_config_map: "quorate-rollouts".into(),
            max_rolling_clusters: 1,
            ..Default::default()
        };
        Self { api, servers, world, options }
    }

    /// Reconciles every cluster, ensemble and app a few times, as each reconcile goes on from the last one's writes.
    pub fn reconcile(&self) {
        Self::on_large_stack(|| self.reconcile_each());
    }

    pub fn answer_preview(&self, name: &str) {
        Self::on_large_stack(|| async {
            Controller::ChangePreview.reconcile(&self.world, &self.options, NAMESPACE, name, 0).await.unwrap();
        });
    }

    pub fn on_large_stack<F: Future<Output = ()>>(work: impl FnOnce() -> F + Send) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        // As much stack as the operator gives them. A test's thread has too little for a debug build.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(8 << 20);
            thread.spawn_scoped(scope, move || runtime.block_on(work())).unwrap();
        });
    }

    async fn reconcile_each(&self) {
        for _ in 0..3 {
            for (kind, target) in Kind::CLUSTERS {
                for name in self.names(*kind) {
                    Controller::Cluster(*target)
                        .reconcile(&self.world, &self.options, NAMESPACE, &name, 0)
                        .await
                        .unwrap();
                }
            }
        }
    }

    pub fn get(&self, kind: &str, name: &str) -> Value {
        self.api.state().objects[&(kind.into(), NAMESPACE.into(), name.into())].clone()
    }

    pub fn edit(&self, kind: &str, name: &str, change: impl FnOnce(&mut Value)) {
        let mut object = self.get(kind, name);
        change(&mut object);
        self.api.state().put(NAMESPACE, object);
    }

    /// The message of its `Stalled` condition, if that holds.
    pub fn stalled(&self, kind: &str, name: &str) -> Option<String> {
        let resource = self.get(kind, name);
        let mut conditions = resource["status"]["conditions"].as_array()?.iter();
        let stalled = conditions.find(|condition| condition["type"] == "Stalled" && condition["status"] == "True")?;
        stalled["message"].as_str().map(str::to_owned)
    }

    pub fn all(&self, kind: Kind) -> Vec<Value> {
        let state = self.api.state();
        state.objects.values().filter(|object| object["kind"] == kind.to_string()).cloned().collect()
    }

    pub fn names(&self, kind: Kind) -> Vec<String> {
        self.all(kind).iter().map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }
}
