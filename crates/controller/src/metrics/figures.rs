//! The operator's metrics for each resource.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use quorate_api::Status;
use serde_json::Value;

use crate::metrics::measurement::{Cause, LiveChangeKind, Measurement};
use crate::metrics::mirror_figures::MirrorFigures;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::Kind;

/// A feature counts as in use if the resource has a value at its JSON pointer.
const FEATURES: [(&str, &str); 12] = [
    ("node_labels", "/metadata/annotations/quorate.dev~1downward-node-labels"),
    ("zone_awareness", "/spec/zoneAwareness"),
    ("authorization", "/spec/authorization"),
    ("canary", "/spec/canary"),
    ("admin_server", "/spec/adminServer"),
    ("exporter", "/spec/exporter"),
    ("metrics", "/spec/metrics"),
    ("secret_settings", "/spec/configFrom/0"),
    ("windows", "/spec/restarts/windows/0"),
    ("hold", "/spec/restarts/hold"),
    ("paused", "/spec/paused"),
    ("overrides", "/status/overrides/0"),
];

/// By kind, namespace and name.
pub type All = BTreeMap<(Kind, String, String), Figures>;

#[derive(Debug, Default)]
pub struct Metrics(Mutex<All>);

#[derive(Debug, Default)]
pub struct Figures {
    /// For a mirror: the namespace and the name of its `KafkaConnect`.
    pub connect: Option<(String, String)>,
    pub gauges: Gauges,
    pub restarts: BTreeMap<Cause, u64>,
    pub live_changes: BTreeMap<LiveChangeKind, u64>,
    pub restarts_avoided: usize,
    /// By the blocker's reason.
    pub seconds_blocked: BTreeMap<String, f64>,
    /// Why the last reconcile found the resource blocked, and when.
    pub blocked: Option<(String, Timestamp)>,
    pub conditions: BTreeMap<String, bool>,
    pub nodes: [(&'static str, usize); 3],
    pub features: Vec<&'static str>,
    /// A mirror has only these.
    pub mirror: MirrorFigures,
}

/// What a reconcile has measured on the servers.
#[derive(Debug, Clone, Default)]
pub struct Gauges {
    /// When the first certificate expires, by listener.
    pub expiries: BTreeMap<String, Timestamp>,
    /// How full each broker's fullest volume is, in percent, by pod.
    pub volumes_used: BTreeMap<String, u64>,
    /// How many of its volumes each broker has taken offline, by pod.
    pub volumes_failed: BTreeMap<String, u64>,
}

impl Metrics {
    pub(super) fn all(&self) -> MutexGuard<'_, All> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, owner: &Owner, change: impl FnOnce(&mut Figures)) {
        change(self.all().entry((owner.kind, owner.namespace.clone(), owner.name.clone())).or_default());
    }

    pub fn forget(&self, kind: Kind, namespace: &str, name: &str) {
        self.all().remove(&(kind, namespace.to_owned(), name.to_owned()));
    }

    /// Forgets every other mirror that this `KafkaConnect` has had.
    pub fn keep_mirrors(&self, namespace: &str, name: &str, mirrors: &[&Owner]) {
        let connect = Some((namespace.to_owned(), name.to_owned()));
        let is_kept =
            |namespace: &str, name: &str| mirrors.iter().any(|it| it.namespace == namespace && it.name == name);
        self.all().retain(|(_, namespace, name), figures| figures.connect != connect || is_kept(namespace, name));
        for mirror in mirrors {
            self.update(mirror, |figures| figures.connect.clone_from(&connect));
        }
    }

    pub fn note_gauges(&self, owner: &Owner, gauges: &Gauges) {
        self.update(owner, |figures| figures.gauges = gauges.clone());
    }

    pub fn note_mirror(&self, owner: &Owner, mirror: MirrorFigures) {
        self.update(owner, |figures| figures.mirror = mirror);
    }

    /// What was last noted.
    pub fn mirror(&self, owner: &Owner) -> MirrorFigures {
        let key = (owner.kind, owner.namespace.clone(), owner.name.clone());
        self.all().get(&key).map(|figures| figures.mirror.clone()).unwrap_or_default()
    }

    pub fn count(&self, owner: &Owner, measurement: &Measurement) {
        self.update(owner, |figures| match measurement {
            Measurement::Restart(cause) => *figures.restarts.entry(*cause).or_default() += 1,
            Measurement::Live { change, nodes, .. } => {
                *figures.live_changes.entry(*change).or_default() += 1;
                figures.restarts_avoided += nodes;
            }
        });
    }

    /// Called after each reconcile, with the `resource` as that left it.
    pub fn note_status<R, F>(&self, owner: &Owner, resource: &Value, status: &Status<R, F>, now: Timestamp) {
        let due = status.nodes.iter().filter(|node| !node.pending_restart.is_empty()).count();
        let caught_up = status.nodes.iter().filter(|node| node.caught_up).count();
        let is_used = |pointer| resource.pointer(pointer).is_some_and(|value| !value.is_null() && value != false);
        self.update(owner, |figures| {
            figures.nodes = [("all", status.nodes.len()), ("caught_up", caught_up), ("due_for_restart", due)];
            figures.features = FEATURES.iter().filter(|(_, at)| is_used(at)).map(|(name, _)| *name).collect();
            figures.conditions = status.conditions.iter().map(|it| (it.type_.clone(), it.status == "True")).collect();
            if let Some((reason, since)) = figures.blocked.take() {
                *figures.seconds_blocked.entry(reason).or_default() += now.duration_since(since).as_secs_f64().max(0.0);
            }
            let is_blocked = figures.conditions.get("Stalled") == Some(&true) || due > 0 && status.roll.wave.is_empty();
            let cause = status.conditions.first().filter(|_| is_blocked);
            figures.blocked = cause.map(|ready| (ready.reason.clone(), now));
        });
    }
}
