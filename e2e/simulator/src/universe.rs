//! The whole simulated state. It advances in ticks, and all randomness comes from its dice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use quorate_controller::DrainingNodes;
use quorate_controller::ports::kubernetes::Kind;
use serde_json::{Value, json};

use crate::brokers::Brokers;
use crate::changes::Change;
use crate::faults::Fault;
use crate::ledger::Ledger;
use crate::machine::{Disk, Machine};
use crate::quorum::Quorum;
use crate::sabotage::Sabotage;
use crate::store::Store;

pub const NAME: &str = "k";
pub const NAMESPACE: &str = "simulated";
pub const TICK: SignedDuration = SignedDuration::from_secs(5);

const START: Timestamp = Timestamp::constant(1_767_225_600, 0);

pub type NodeId = i32;

#[derive(Clone)]
pub struct Universe {
    pub kind: Kind,
    pub tick: u32,
    pub dice: Rng,
    /// Only in a schedule with further volumes.
    pub volume_dice: Option<Rng>,
    /// How many ticks a server takes to start, at the least.
    pub slowness: u32,
    pub store: Store,
    /// Each StatefulSet's spec, as its controller last saw it.
    pub seen_sets: BTreeMap<String, Value>,
    pub machines: BTreeMap<NodeId, Machine>,
    /// By the uid of their PVCs.
    pub disks: BTreeMap<String, Disk>,
    pub quorum: Quorum,
    pub brokers: Brokers,
    /// Kubernetes nodes that are tainted for removal.
    pub tainted: BTreeSet<String>,
    /// Kubernetes refuses every write of this kind before this tick, as a full quota or a broken webhook does.
    pub refused: Option<(Kind, u32)>,
    /// Whether a StatefulSet has been deleted by hand since the last whole reconcile.
    pub is_orphaned: bool,
    pub ledger: Ledger,
    pub sabotage: Option<Sabotage>,
    pub omissions: Omissions,
    pub trace: Vec<String>,
}

/// What schedules are drawn without, to find out which ingredient a failure needs.
#[derive(Clone, Default, clap::Args)]
pub struct Omissions {
    /// Part of a violation that does not end a schedule, as it would hide the one that a sabotage is to show.
    #[arg(skip)]
    pub violation: Option<&'static str>,
    /// Changes that no user makes
    #[arg(long = "without-changes", value_delimiter = ',')]
    pub changes: Vec<Change>,
    /// Faults that never strike
    #[arg(long = "without-faults", value_delimiter = ',')]
    pub faults: Vec<Fault>,
}

impl Universe {
    pub fn new(kind: Kind, spec: &Value) -> Self {
        let mut store = Store::default();
        let metadata = json!({"namespace": NAMESPACE, "annotations": {}});
        let status = json!({"observedGeneration": -1});
        store.put(kind, NAME, json!({"apiVersion": "quorate.dev/v1", "kind": format!("{kind:?}"), "metadata": metadata, "spec": spec, "status": status}));
        Self {
            kind,
            tick: 0,
            dice: Rng::with_seed(0),
            volume_dice: None,
            slowness: 0,
            store,
            seen_sets: BTreeMap::new(),
            machines: BTreeMap::new(),
            disks: BTreeMap::new(),
            quorum: Quorum::default(),
            brokers: Brokers::default(),
            tainted: BTreeSet::new(),
            refused: None,
            is_orphaned: false,
            ledger: Ledger::default(),
            sabotage: None,
            omissions: Omissions::default(),
            trace: Vec::new(),
        }
    }

    pub fn is_kafka(&self) -> bool {
        self.kind == Kind::KafkaCluster
    }

    pub fn resource(&self) -> &Value {
        self.store.get(self.kind, NAME).unwrap_or(&Value::Null)
    }

    pub fn now(&self) -> Timestamp {
        START + TICK * self.tick.cast_signed()
    }

    pub fn note(&mut self, what: impl std::fmt::Display) {
        self.trace.push(format!("{:>4} {what}", self.tick));
    }

    pub fn refused_kind(&self) -> Option<Kind> {
        self.refused.filter(|(_, until)| self.tick < *until).map(|(kind, _)| kind)
    }

    pub fn hosts(&self) -> Arc<DrainingNodes> {
        let hosts = DrainingNodes::default();
        for name in &self.tainted {
            let node = json!({"metadata": {"name": name}, "spec": {"taints": [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]}});
            hosts.note(&serde_json::from_value(node).unwrap_or_default());
        }
        Arc::new(hosts)
    }

    pub fn advance(&mut self) {
        self.tick += 1;
        self.step_machines();
        self.step_pvcs();
        self.step_sets();
        self.step_quorum();
        self.step_brokers();
        self.step_volumes();
        self.report_pods();
        self.count_pdbs();
        self.note_lasting_revisions();
    }
}
