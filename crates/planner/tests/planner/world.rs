//! A model of StatefulSets and their pods, and of a controller that obeys the planner.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use quorate_planner::{
    Desired, NodeId, Nodes, Observed, Plan, Pod, PodState, Reason, Record, RestartKind, Safety, Set, Template, plan,
};

use crate::checker::check_wave;
use crate::model_kafka::ModelKafka;

const TICK: Duration = Duration::from_secs(5);
const TICKS_TO_START: u32 = 3;
const TICKS_TO_CATCH_UP: u32 = 5;

pub struct StatefulSet {
    pub written: String,
    /// What pods are made from. It follows `written` after a delay.
    pub in_force: String,
    written_at: u32,
    pub kept: String,
    pub proven: BTreeSet<String>,
}

impl StatefulSet {
    pub fn running(revision: &str) -> Self {
        Self {
            written: revision.into(),
            in_force: revision.into(),
            written_at: 0,
            kept: revision.into(),
            proven: [revision.into()].into(),
        }
    }
}

pub struct ModelPod {
    pub revision: String,
    pub requests: Vec<Reason>,
    pub pvc_is_being_deleted: bool,
    /// Its server is frozen, while its pod stays ready.
    pub hangs: bool,
    uid: String,
    restarts: i32,
    started_at: u32,
    gone_at: Option<u32>,
}

#[derive(Default)]
pub struct Faults {
    /// How pods of a revision end up.
    pub revisions: BTreeMap<String, PodState>,
    /// How a node's pods end up, whatever their revision.
    pub nodes: BTreeMap<NodeId, PodState>,
    /// Nodes whose servers have crashed again and again.
    pub crash_loops: Nodes,
    pub uncreatable: BTreeSet<String>,
    /// These nodes take part in Kafka while their pods are `Starting`.
    pub unready: Nodes,
    /// The servers of these revisions exit this many ticks after they start, and start again.
    pub lifetimes: BTreeMap<String, u32>,
    /// A webhook gives every new pod this revision.
    pub pinned_revision: Option<String>,
    /// Every new pod is born with these.
    pub lasting_requests: Vec<Reason>,
    /// The controller dies after it stores the record, before it deletes.
    pub deletes_lost: bool,
    /// The new revisions' ConfigMaps cannot be written.
    pub configs_refused: bool,
}

pub struct World {
    pub desired: Desired,
    pub sets: BTreeMap<String, StatefulSet>,
    pub pods: BTreeMap<NodeId, ModelPod>,
    pub kafka: ModelKafka,
    pub faults: Faults,
    pub zones: i32,
    pub ticks_to_stop: u32,
    pub ticks_to_observe: u32,
    pub used: Nodes,
    pub resizing: Nodes,
    pub evictions_open: bool,
    pub record: Record,
    /// A plan for each wave that was deleted.
    pub history: Vec<Plan>,
    pub returned: Vec<NodeId>,
    pub now: u32,
}

impl World {
    /// A healthy cluster on its desired revisions.
    pub fn new(desired: Desired, kafka: ModelKafka) -> Self {
        let sets = desired.pools.iter().map(|pool| (pool.name.clone(), StatefulSet::running(&pool.revision)));
        let mut world = Self {
            sets: sets.collect(),
            desired,
            pods: BTreeMap::new(),
            kafka,
            faults: Faults::default(),
            zones: 3,
            ticks_to_stop: 2,
            ticks_to_observe: 1,
            used: Nodes::new(),
            resizing: Nodes::new(),
            evictions_open: false,
            record: Record::default(),
            history: Vec::new(),
            returned: Vec::new(),
            now: 0,
        };
        (0..=TICKS_TO_CATCH_UP).for_each(|_| world.advance());
        world
    }

    pub fn tick(&mut self) -> Plan {
        let plan = self.reconcile();
        self.advance();
        plan
    }

    pub fn evict(&mut self, node: NodeId) {
        if let Some(pod) = self.pods.get_mut(&node) {
            pod.gone_at.get_or_insert(self.now + self.ticks_to_stop);
        }
    }

    /// The server dies, and starts again in the same pod.
    pub fn kill(&mut self, node: NodeId) {
        if let Some(pod) = self.pods.get_mut(&node) {
            (pod.started_at, pod.restarts) = (self.now, pod.restarts + 1);
        }
    }

    /// Time passes with no controller.
    pub fn advance(&mut self) {
        self.now += 1;
        for pool in &self.desired.pools {
            let set = self.sets.get_mut(&pool.name).expect("each pool has a set");
            if self.now >= set.written_at + self.ticks_to_observe {
                set.in_force = set.written.clone();
            }
            let creatable = !self.faults.uncreatable.contains(&set.in_force);
            for node in pool.nodes.clone().filter(|_| creatable) {
                self.pods.entry(node).or_insert_with(|| ModelPod {
                    revision: self.faults.pinned_revision.as_ref().unwrap_or(&set.in_force).clone(),
                    requests: self.faults.lasting_requests.clone(),
                    pvc_is_being_deleted: false,
                    hangs: false,
                    uid: format!("{node}@{}", self.now),
                    restarts: 0,
                    started_at: self.now,
                    gone_at: None,
                });
            }
        }
        for pod in self.pods.values_mut() {
            if self.faults.lifetimes.get(&pod.revision).is_some_and(|ticks| self.now >= pod.started_at + ticks) {
                (pod.started_at, pod.restarts) = (self.now, pod.restarts + 1);
            }
        }
        self.pods.retain(|_, pod| pod.gone_at.is_none_or(|gone_at| self.now < gone_at));
        self.kafka.advance(&self.running_for(TICKS_TO_CATCH_UP));
    }

    fn state(&self, node: NodeId, pod: &ModelPod) -> PodState {
        let fault = self.faults.nodes.get(&node).or(self.faults.revisions.get(&pod.revision));
        if pod.gone_at.is_some() {
            PodState::Terminating
        } else if self.now < pod.started_at + TICKS_TO_START {
            PodState::Starting
        } else {
            fault.cloned().unwrap_or(PodState::Ready)
        }
    }

    fn running_for(&self, ticks: u32) -> Nodes {
        let running = self.pods.iter().filter(|(node, pod)| {
            let runs = match self.state(**node, pod) {
                PodState::Starting => self.faults.unready.contains(node),
                state => matches!(state, PodState::Ready | PodState::SidecarUnready),
            };
            runs && !pod.hangs && self.now >= pod.started_at + ticks
        });
        running.map(|(node, _)| *node).collect()
    }

    /// Gives `planner` what a controller would observe.
    pub fn ask<T>(&self, planner: fn(&Desired, &Observed<'_>) -> T) -> T {
        self.ask_with(&self.kafka.observe(&self.running_for(0)), planner)
    }

    pub fn ask_with<T>(&self, safety: &dyn Safety, planner: fn(&Desired, &Observed<'_>) -> T) -> T {
        let set = |set: &StatefulSet| Set {
            lacks_config: self.faults.configs_refused,
            template: (set.written == set.in_force).then(|| set.written.clone()),
            kept: Some(set.kept.clone()),
            proven: set.proven.clone(),
        };
        let pod = |node: NodeId, pod: &ModelPod| Pod {
            uid: pod.uid.clone(),
            revision: pod.revision.clone(),
            server_restarts: pod.restarts,
            sidecar_restarts: 0,
            crash_loop: self.faults.crash_loops.contains(&node).then(|| "CrashLoopBackOff".into()),
            resizes: self.resizing.contains(&node),
            pvc_is_being_deleted: pod.pvc_is_being_deleted,
            state: self.state(node, pod),
            zone: node.checked_rem(self.zones).map(|zone| zone.to_string()),
            requests: pod.requests.clone(),
        };
        let observed = Observed {
            now: SystemTime::UNIX_EPOCH + TICK * self.now,
            pods_read_at: SystemTime::UNIX_EPOCH + TICK * self.now,
            sets: self.sets.iter().map(|(name, live)| (name.clone(), set(live))).collect(),
            pods: self.pods.iter().map(|(node, live)| (*node, pod(*node, live))).collect(),
            used: self.used.clone(),
            evictions_closed: !self.evictions_open,
            record: self.record.clone(),
            safety,
        };
        planner(&self.desired, &observed)
    }

    fn reconcile(&mut self) -> Plan {
        let plan = self.ask(plan);
        self.assert_safe(&plan);
        self.record = plan.record.clone();
        self.returned.extend(&plan.returned);
        self.write_templates(&plan);
        if !plan.restarts.is_empty() && !self.faults.deletes_lost {
            plan.restarts.iter().for_each(|restart| self.evict(restart.node));
            self.log(&plan);
        }
        plan
    }

    /// A wave takes two reconciles to delete when one of its pools has a template to write first.
    fn log(&mut self, plan: &Plan) {
        let was_chosen_in = |earlier: &Plan| {
            plan.restarts.iter().all(|restart| {
                let member = earlier.record.wave.get(&restart.node);
                member.is_some_and(|member| member.pod_uid.as_ref() == Some(&restart.pod_uid))
            })
        };
        match self.history.last_mut().filter(|last| was_chosen_in(last)) {
            Some(last) => last.restarts.extend(plan.restarts.clone()),
            None => self.history.push(plan.clone()),
        }
    }

    fn write_templates(&mut self, plan: &Plan) {
        for pool in &self.desired.pools {
            let set = self.sets.get_mut(&pool.name).expect("each pool has a set");
            let wanted = &plan.sets[&pool.name];
            if wanted.template == Template::Adopt {
                set.kept = pool.revision.clone();
            }
            let template = if wanted.template == Template::Keep { &set.kept } else { &pool.revision };
            if set.written != *template {
                (set.written, set.written_at) = (template.clone(), self.now);
            }
            set.proven = wanted.proven.clone();
        }
    }

    /// Checks against the model's true state, not against what the planner was told.
    fn assert_safe(&self, plan: &Plan) {
        let mut facts = self.kafka.facts(&self.running_for(TICKS_TO_CATCH_UP));
        let mut wave = Nodes::new();
        for restart in &plan.restarts {
            let uid = &self.pods[&restart.node].uid;
            assert_eq!(&restart.pod_uid, uid);
            assert_eq!(plan.record.wave[&restart.node].pod_uid.as_ref(), Some(uid));
            // Whatever the planner calls it, stopping a server that runs is checked. Only force is the user's own risk.
            let is_forced = self.pods[&restart.node].requests.contains(&Reason::Forced);
            if is_forced || facts.down.contains(&restart.node) && restart.kind != RestartKind::Planned {
                facts.down.insert(restart.node);
            } else {
                wave.insert(restart.node);
            }
        }
        assert_eq!(check_wave(&facts, &wave), Ok(()), "{:?}", plan.restarts);
    }
}
