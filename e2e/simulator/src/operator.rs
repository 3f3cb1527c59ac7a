//! One real reconcile, in a world that may fail it at any call.

use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use async_trait::async_trait;
use quorate_api::TargetKind;
use quorate_controller::ports::kubernetes::{
    ApiError, Kind, KubernetesDryRuns, KubernetesReads, KubernetesWrites, Verb, Write,
};
use quorate_controller::ports::system::{Clock, Entropy};
use quorate_controller::{Controller, ExposedLabels, Options, Outcome, Reader, World, Writer};
use serde_json::{Value, json};

use crate::history::is_history;
use crate::sabotage::Sabotage;
use crate::store::{is_going, node_of};
use crate::universe::{NAME, NAMESPACE, Universe};

const SLOW_TICKS: u32 = 4;

static OPTIONS: LazyLock<Options> = LazyLock::new(|| Options {
    image: "quorate".into(),
    exposed_node_labels: ExposedLabels::new(&[".*".into()]).unwrap_or_default(),
    namespace: NAMESPACE.into(),
    rollouts_config_map: "rollouts".into(),
    max_rolling_clusters: 1,
    ..Default::default()
});

#[derive(Clone)]
pub struct Shared(Arc<Mutex<Universe>>, Arc<Mutex<Vec<Late>>>);

/// A write to Kubernetes that is still on its way.
struct Late {
    write: Write,
    lands_at: u32,
    began: u64,
    change: u32,
}

/// Writes and reads are counted from 1.
#[derive(Clone)]
pub enum Fate {
    Whole,
    DiesAfter(u32),
    /// That write lands, and its answer is lost.
    Unanswered(u32),
    /// That write is unanswered, and lands within its deadline, after the next reconcile.
    Late(u32),
    /// Kubernetes takes long to answer that write.
    Slow(u32),
    /// The resource is read as it once was.
    Stale(Value),
    /// Before that read, the reconcile stands still while this happens.
    Frozen(u32, Arc<dyn Fn(&Shared) + Send + Sync>),
}

pub struct Operator {
    pub shared: Shared,
    pub began: u64,
    fate: Fate,
    reads: AtomicU32,
    writes: AtomicU32,
    /// The last change that it has read.
    change: AtomicU32,
    was_held_up: AtomicBool,
}

/// What becomes of a write.
#[derive(PartialEq)]
pub enum Passage {
    Answered,
    Unanswered,
    Slow,
    Late,
    Lost,
}

impl Shared {
    pub fn new(universe: Universe) -> Self {
        Self(Arc::new(Mutex::new(universe)), Arc::default())
    }

    pub fn lock(&self) -> MutexGuard<'_, Universe> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn late(&self) -> MutexGuard<'_, Vec<Late>> {
        self.1.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn advance(&self) {
        let mut universe = self.lock();
        let due: Vec<Late> = self.late().extract_if(.., |late| late.lands_at <= universe.tick).collect();
        for Late { write, began, change, .. } in due {
            universe.note("late:");
            let template = universe.template_of(&write.name).map(str::to_owned);
            drop(universe.take(&write, began, change));
            if write.kind == Kind::StatefulSet && universe.template_of(&write.name) != template.as_deref() {
                universe.excuse_late_template(&write.name);
            }
        }
        universe.advance();
    }

    pub fn reconcile(&self, fate: Fate) -> Result<Outcome, ApiError> {
        let (began, kind, draining) = {
            let mut universe = self.lock();
            universe.ledger.reconciles += 1;
            let began = universe.moment();
            universe.ledger.reads(began).was_leaderless = universe.quorum.leader.is_none();
            (began, universe.kind, universe.hosts())
        };
        let (is_whole, [reads, writes, change]) = (matches!(fate, Fate::Whole), Default::default());
        let was_held_up = AtomicBool::new(false);
        let operator = Arc::new(Operator { shared: self.clone(), began, fate, reads, writes, change, was_held_up });
        let reader = Reader {
            kubernetes: operator.clone(),
            kubernetes_dry_runs: operator.clone(),
            kafka: operator.clone(),
            kafka_dry_runs: operator.clone(),
            batches: operator.clone(),
            zookeeper: operator.clone(),
            http: operator.clone(),
            offsets: operator.clone(),
            handshakes: operator.clone(),
            clock: operator.clone(),
            entropy: operator.clone(),
            draining,
            rewrites: Arc::default(),
        };
        let writer = Writer {
            kubernetes: operator.clone(),
            kafka: operator.clone(),
            batches: operator.clone(),
            zookeeper: operator.clone(),
            http: operator.clone(),
        };
        let world = World { reader, writer, metrics: Arc::default() };
        let kind = if kind == Kind::KafkaCluster { TargetKind::KafkaCluster } else { TargetKind::ZooKeeperEnsemble };
        let outcome = finish(Controller::Cluster(kind).reconcile(&world, &OPTIONS, NAMESPACE, NAME, 0));
        let mut universe = self.lock();
        // Refused writes are no excuse for a PDB that still allows evictions.
        if is_whole && (outcome.is_ok() || universe.refused_kind().is_some()) {
            (universe.ledger.last_whole_reconcile, universe.is_orphaned) = (began, false);
        }
        if is_whole && outcome.is_ok() {
            universe.after_whole_reconcile(began);
        }
        outcome
    }
}

/// No call to the models ever waits.
fn finish<T>(reconcile: impl Future<Output = T>) -> T {
    let mut reconcile = pin!(reconcile);
    loop {
        if let Poll::Ready(outcome) = reconcile.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return outcome;
        }
    }
}

impl Operator {
    pub fn read(&self) -> MutexGuard<'_, Universe> {
        if let Fate::Frozen(at, meanwhile) = &self.fate
            && *at == self.reads.fetch_add(1, Relaxed) + 1
        {
            self.shared.lock().note("a reconcile freezes");
            meanwhile(&self.shared);
            self.shared.lock().note("it goes on");
        }
        self.shared.lock()
    }

    pub fn passage(&self) -> Passage {
        let count = self.writes.fetch_add(1, Relaxed) + 1;
        match self.fate {
            Fate::DiesAfter(last) if count > last => Passage::Lost,
            Fate::Unanswered(at) if count == at => Passage::Unanswered,
            Fate::Late(at) if count == at => Passage::Late,
            Fate::Slow(at) if count == at => Passage::Slow,
            _ => Passage::Answered,
        }
    }
}

impl Universe {
    fn after_whole_reconcile(&mut self, began: u64) {
        let nodes = self.resource()["status"]["nodes"].as_array().cloned().unwrap_or_default();
        let answered = self.ledger.reads(began).answered.clone();
        for (id, machine) in self.machines.iter_mut().filter(|(id, _)| answered.contains_key(id)) {
            machine.was_seen_serving |= nodes.iter().any(|node| node["id"] == *id && node["caughtUp"] == true);
        }
        self.check_status();
        if self.refused_kind().is_none() {
            self.check_templates(began);
        }
    }

    fn take(&mut self, write: &Write, began: u64, change: u32) -> Result<Value, ApiError> {
        if self.refused_kind() == Some(write.kind) {
            self.note(format_args!("  {write}: refused"));
            return Err(ApiError::Refused { code: 403, message: "refused".into() });
        }
        let is_unchanged = |version: &String| {
            self.store.get(write.kind, &write.name).is_some_and(|it| it["metadata"]["resourceVersion"] == **version)
        };
        let is_current = |uid: &String| {
            self.store.get(write.kind, &write.name).is_some_and(|it| it["metadata"]["uid"] == *uid && !is_going(it))
        };
        match (&write.verb, write.kind) {
            (Verb::DeletePod { version: Some(version), .. }, _) if !is_unchanged(version) => {}
            // The operator does this for a StatefulSet that is stuck.
            (Verb::Delete { uid }, Kind::Pod) if is_current(uid) => self.check_removal(node_of(&write.name)),
            (Verb::DeletePod { uid, .. }, Kind::Pod) if is_current(uid) => {
                self.ledger.deleted.insert(uid.clone());
                self.check_restart(&write.name, change, began)
            }
            (Verb::Delete { uid }, Kind::PersistentVolumeClaim) if is_current(uid) => {
                self.check_erasure(&write.name, began)
            }
            _ => {}
        }
        let outcome = match (&write.verb, write.kind) {
            (Verb::Create(object), Kind::Pod | Kind::PersistentVolumeClaim) => {
                self.admit(write.kind, &write.name, object)
            }
            _ => self.store.write(write),
        };
        self.ledger.writes += 1;
        match (&outcome, &write.verb) {
            (Err(error), _) => self.note(format_args!("  {write}: {error}")),
            (_, Verb::ReplaceStatus(_) | Verb::Create(_)) => {}
            (_, Verb::Patch(patch)) => self.note(format_args!("  {write} {:.90}", patch["metadata"].to_string())),
            (Ok(stored), _) if write.kind == Kind::PodDisruptionBudget => {
                if stored["spec"]["minAvailable"].as_u64().is_some_and(|it| it < self.machines.len() as u64) {
                    self.ledger.open_pdb(began);
                }
                self.note(format_args!("  {write} {}", stored["spec"]["minAvailable"]))
            }
            _ => self.note(format_args!("  {write}")),
        }
        outcome
    }
}

#[async_trait]
impl KubernetesReads for Operator {
    async fn get(&self, kind: Kind, _: &str, name: &str) -> Result<Option<Value>, ApiError> {
        let mut universe = self.read();
        if kind == Kind::Node {
            return Ok(Some(
                json!({"metadata": {"labels": {"topology.kubernetes.io/zone": name.rsplit_once('-').map(|(zone, _)| zone)}}}),
            ));
        }
        let mut found = universe.store.get(kind, name).cloned();
        if kind == universe.kind {
            self.change.store(universe.ledger.change, Relaxed);
            if let Fate::Stale(earlier) = &self.fate {
                found = Some(earlier.clone());
            }
            if let Some(resource) = &mut found {
                universe.ledger.reads(self.began).is_held = resource["spec"]["restarts"]["hold"] == true;
                match universe.sabotage {
                    Some(Sabotage::Record) => resource["status"]["roll"]["futile"] = json!([]),
                    Some(Sabotage::Probation) => resource["spec"]["restarts"]["probation"] = json!("0s"),
                    Some(Sabotage::Hold) => resource["spec"]["restarts"]["hold"] = json!(false),
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    async fn list(&self, kind: Kind, _: &str, _: &str) -> Result<Vec<Value>, ApiError> {
        let universe = self.read();
        let shown = |(name, object): (&String, &Value)| {
            let mut object = object.clone();
            if kind == Kind::Pod
                && matches!(universe.sabotage, Some(Sabotage::Record | Sabotage::Webhook))
                && universe.ledger.restarted.get(&node_of(name)) > Some(&0)
            {
                object["metadata"]["annotations"][quorate_api::keys::REVISION] = json!("lost");
            }
            if kind == Kind::ConfigMap && name.ends_with(".kept-template") && universe.is_sabotaged(Sabotage::Fallback)
            {
                object["data"]["template.json"] = json!("");
            }
            object
        };
        Ok(universe.store.all(kind).map(shown).collect())
    }

    async fn page(
        &self,
        kind: Kind,
        namespace: &str,
        _: &str,
        _: Option<String>,
    ) -> Result<(Vec<Value>, Option<String>), ApiError> {
        Ok((self.list(kind, namespace, "").await?, None))
    }
}

/// A dry run can be slow or lost like a write.
#[async_trait]
impl KubernetesDryRuns for Operator {
    async fn dry_run(&self, _: &str, write: &Write) -> Result<Value, ApiError> {
        // It only asks about quotas, which are not modelled.
        if write.kind == Kind::PersistentVolumeClaim && matches!(write.verb, Verb::Create(_)) {
            return Ok(Value::Null);
        }
        let passage = self.passage();
        self.shared.lock().ledger.writes += 1;
        let answer = self.shared.lock().store.dry_run(write);
        match passage {
            Passage::Answered => {}
            Passage::Slow => {
                self.shared.lock().note("the answer is slow");
                (0..SLOW_TICKS).for_each(|_| self.shared.advance());
            }
            Passage::Unanswered | Passage::Late | Passage::Lost => {
                return Err(ApiError::Unanswered("timed out".into()));
            }
        }
        answer
    }
}

#[async_trait]
impl KubernetesWrites for Operator {
    async fn write(&self, _: &str, write: &Write) -> Result<Value, ApiError> {
        let (passage, change, mut universe) = (self.passage(), self.change.load(Relaxed), self.shared.lock());
        if self.was_held_up.load(Relaxed)
            && write.kind == Kind::Pod
            && matches!(write.verb, Verb::Delete { .. } | Verb::DeletePod { .. })
        {
            universe.fail(format!("{} is deleted on an outdated safety check", write.name));
        }
        // The operator gives up on the history within a tick. No dice are rolled for it, so it changes no schedule.
        let is_brief = is_history(&write.name);
        match passage {
            Passage::Slow if is_brief => drop(universe.take(write, self.began, change)),
            Passage::Slow => {
                let answer = universe.take(write, self.began, change);
                universe.note("the answer is slow");
                drop(universe);
                (0..SLOW_TICKS).for_each(|_| self.shared.advance());
                self.was_held_up.store(true, Relaxed);
                return answer;
            }
            Passage::Answered => return universe.take(write, self.began, change),
            Passage::Unanswered => drop(universe.take(write, self.began, change)),
            Passage::Late => {
                let lands_at = universe.tick + if is_brief { 1 } else { universe.dice.u32(1..=2) };
                self.shared.late().push(Late { write: write.clone(), lands_at, began: self.began, change });
            }
            Passage::Lost => {}
        }
        Err(ApiError::Unanswered("timed out".into()))
    }
}

impl Clock for Operator {
    fn now(&self) -> jiff::Timestamp {
        self.shared.lock().now()
    }
}

/// Keys differ from run to run, and nothing that the reconcile decides depends on them.
impl Entropy for Operator {
    fn private_key(&self) -> Result<rcgen::KeyPair, rcgen::Error> {
        rcgen::KeyPair::generate()
    }

    fn token(&self) -> String {
        format!("{:032x}", self.shared.lock().dice.u128(..))
    }
}
