//! The helpers that scenarios are written with.
//!
//! Nodes are numbered from 0 in the order of their pools. Node 0 leads, and a node's zone is its id modulo 3.

use std::time::Duration;

use quorate_planner::{Desired, NodeId, Plan, PodState, Policy, Pool, Reason, Warning};

use crate::checker::ModelPartition;
use crate::model_kafka::ModelKafka;
use crate::world::World;

const QUIET_TICKS: u32 = 30;

/// What is left of a full rolling restart of [`standard`] after its scout, node 3.
pub const AFTER_THE_SCOUT: &str = "1 6 | 2 4 7 | 5 8 | 0";
pub const FULL_ROLL: &str = "3 | 1 6 | 2 4 7 | 5 8 | 0";

/// Controllers 0 to 2, and brokers 3 to 8.
pub fn standard() -> World {
    cluster(&[("controller", 3), ("broker", 6)])
}

/// A pool's roles follow from its name. Each broker shares a partition with the next two.
pub fn cluster(sizes: &[(&str, i32)]) -> World {
    let mut kafka = ModelKafka::default();
    let mut pools: Vec<Pool> = Vec::new();
    for (name, size) in sizes {
        let first = pools.last().map_or(0, |pool| pool.nodes.end);
        let nodes = first..first + size;
        let votes = matches!(*name, "controller" | "combined");
        kafka.voters.extend(nodes.clone().filter(|_| votes));
        kafka.brokers.extend(nodes.clone().filter(|_| *name != "controller"));
        pools.push(Pool { name: (*name).into(), pods: (*name).into(), nodes, votes, revision: "v1".into() });
    }
    let count = kafka.brokers.len();
    let ring =
        |first| partition_on(2, &Vec::from_iter(kafka.brokers.iter().copied().cycle().skip(first).take(count.min(3))));
    kafka.partitions = (0..count).map(ring).collect();
    let policy = Policy {
        max_parallel: usize::MAX,
        soak: Duration::ZERO,
        probation: Duration::ZERO,
        hold: None,
        is_held_by_user: false,
        window: None,
    };
    World::new(Desired { pools, leaving: Default::default(), policy }, kafka)
}

pub fn partition_on(minimum: usize, replicas: &[NodeId]) -> ModelPartition {
    ModelPartition { minimum, replicas: replicas.into(), in_sync: replicas.into() }
}

pub fn crashing() -> PodState {
    PodState::FailingToStart("CrashLoopBackOff".into())
}

/// Runs until nothing more happens. `waves` are the restarts since the last check, as in `"3 | 1 6"`.
/// Each of `blockers` is part of a message. With none, the cluster must be healthy and up to date.
#[track_caller]
pub fn check(world: &mut World, waves: &str, blockers: &[&str]) {
    let plan = world.settle();
    let messages: Vec<String> = plan.blockers.iter().map(ToString::to_string).collect();
    assert_eq!(world.take_waves(), waves, "{messages:?}");
    for blocker in blockers {
        assert!(messages.iter().any(|message| message.contains(blocker)), "{blocker:?} is not in {messages:?}");
    }
    if blockers.is_empty() {
        assert!(is_done(&plan), "{plan:?}");
    }
}

pub fn is_done(plan: &Plan) -> bool {
    plan.blockers.is_empty() && plan.pending.is_empty() && plan.down.is_empty()
}

impl World {
    /// The restarts since the last call, as in `"3 | 1 6"`.
    pub fn take_waves(&mut self) -> String {
        let wave = |plan: Plan| {
            let mut nodes: Vec<NodeId> = plan.restarts.iter().map(|restart| restart.node).collect();
            nodes.sort_unstable();
            Vec::from_iter(nodes.iter().map(NodeId::to_string)).join(" ")
        };
        Vec::from_iter(self.history.drain(..).map(wave)).join(" | ")
    }

    pub fn change(&mut self, revision: &str) {
        self.desired.pools.iter_mut().for_each(|pool| pool.revision = revision.into());
    }

    pub fn change_pool(&mut self, name: &str, revision: &str) {
        let pool = self.desired.pools.iter_mut().find(|pool| pool.name == name);
        pool.expect("the pool exists").revision = revision.into();
    }

    pub fn break_revision(&mut self, revision: &str, state: PodState) {
        self.faults.revisions.insert(revision.into(), state);
    }

    pub fn request(&mut self, nodes: impl IntoIterator<Item = NodeId>, reason: &Reason) {
        for node in nodes {
            self.pods.get_mut(&node).expect("the pod exists").requests.push(reason.clone());
        }
    }

    pub fn nodes_on(&self, revision: &str) -> Vec<NodeId> {
        self.pods.iter().filter(|(_, pod)| pod.revision == revision).map(|(node, _)| *node).collect()
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let restarts = self.history.iter().flat_map(|plan| &plan.restarts);
        restarts.flat_map(|restart| restart.warnings.clone()).collect()
    }

    pub fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.tick();
        }
    }

    #[track_caller]
    pub fn run_until(&mut self, reached: impl Fn(&Self) -> bool) {
        for _ in 0..500 {
            if reached(self) {
                return;
            }
            self.tick();
        }
        panic!("never reached; the last plan is {:?}", self.tick());
    }

    #[track_caller]
    pub fn run_until_wave(&mut self, number: usize) {
        self.run_until(|world| world.history.len() == number);
    }

    #[track_caller]
    pub fn settle(&mut self) -> Plan {
        let mut quiet = 0;
        for _ in 0..2000 {
            let plan = self.tick();
            quiet = if plan.restarts.is_empty() { quiet + 1 } else { 0 };
            if quiet == QUIET_TICKS || is_done(&plan) {
                return plan;
            }
        }
        panic!("the restarts never end");
    }
}
