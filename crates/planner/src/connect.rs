//! When a Kafka Connect worker can be spared. Workers hold no data, so what a restart can cost is time for their tasks.

use std::collections::BTreeMap;

use crate::safety::{answer_of, observed};
use crate::{Blocker, NodeId, Nodes, Safety, Silence, Warning};

#[derive(Debug, Clone)]
pub struct Workers {
    /// For every worker: whether it has joined its group. None has while Kafka is down.
    pub health: BTreeMap<NodeId, Result<(), String>>,
    /// Those whose process gives no answer at all. Kafka cannot be the cause of that.
    pub unresponsive: Nodes,
    /// Those whose pods fail to start, or cannot be scheduled. Waiting for them is of no use.
    pub broken: Nodes,
    /// Those whose pods have another revision than the spec.
    pub outdated: Nodes,
    /// Those whose credentials have been replaced, and may no longer work.
    pub old_credentials: Nodes,
    /// Those whose password Kafka no longer takes. Their open connections work, but each task that they start fails.
    pub old_password: Nodes,
    /// The members of the wave that have their new pods.
    pub returning: Nodes,
    /// Those of them that have only just joined, so that the group may not have begun to hand them tasks.
    pub just_joined: Nodes,
    pub tasks: Result<Tasks, String>,
}

#[derive(Debug, Clone, Default)]
pub struct Tasks {
    /// A connector that waits for a worker, or has a task that does. One that has failed or is stuck does not count.
    pub awaited: Option<String>,
    /// The workers on which something is reported to run.
    pub busy: Nodes,
}

impl Workers {
    fn is_healthy(&self, node: NodeId) -> bool {
        self.health.get(&node).is_some_and(Result::is_ok)
    }

    fn others(&self, node: NodeId) -> impl Iterator<Item = NodeId> + '_ {
        self.health.keys().copied().filter(move |other| *other != node)
    }

    fn tasks_have_workers(&self) -> Result<(), Blocker> {
        match &observed("the tasks", &self.tasks)?.awaited {
            Some(connector) => Err(Blocker::TasksMoving { connector: connector.clone() }),
            None => Ok(()),
        }
    }

    fn needs_new_credentials(&self, node: NodeId) -> bool {
        self.old_password.contains(&node) || self.old_credentials.contains(&node) && !self.is_healthy(node)
    }

    /// The `leaving` workers that must go on running. They stop together, which costs one rebalance, once a worker that
    /// stays can take their tasks.
    pub fn needed(health: &BTreeMap<NodeId, Result<(), String>>, leaving: &Nodes) -> Nodes {
        let healthy = Nodes::from_iter(health.iter().filter(|(_, health)| health.is_ok()).map(|(id, _)| *id));
        if healthy.is_subset(leaving) { healthy } else { Nodes::new() }
    }
}

impl Safety for Workers {
    fn caught_up(&self, node: NodeId) -> Result<(), Blocker> {
        answer_of("worker", node, &self.health)?;
        if self.old_password.contains(&node) {
            return Err(Blocker::PasswordChanged { node });
        }
        if self.just_joined.contains(&node) {
            return Err(Blocker::WorkerJoining { node });
        }
        if self.returning.contains(&node) { self.tasks_have_workers() } else { Ok(()) }
    }

    /// The REST API does not say which worker leads, and losing that one costs no more than losing another.
    fn leader(&self) -> Option<NodeId> {
        None
    }

    fn can_spare(&self, node: NodeId, gone: &Nodes) -> Result<Vec<Warning>, Blocker> {
        // It is of no use as it is, and a revert must be able to replace it.
        if !self.is_healthy(node) {
            return Ok(Vec::new());
        }
        let has_a_stand_in = self.others(node).any(|other| !gone.contains(&other));
        let is_awaited = |other: &NodeId| gone.contains(other) && !(has_a_stand_in && self.broken.contains(other));
        if let Some(other) = self.others(node).find(is_awaited) {
            return Err(Blocker::WorkerJoining { node: other });
        }
        self.tasks_have_workers().map(|()| Vec::new())
    }

    /// Only a healthy peer shows that Kafka is up, and that the group has moved this worker's tasks.
    fn silence(&self, node: NodeId) -> Option<Silence> {
        let has_no_task = self.tasks.as_ref().is_ok_and(|tasks| !tasks.busy.contains(&node));
        let is_out = has_no_task && self.others(node).any(|other| self.is_healthy(other));
        (!self.is_healthy(node)).then_some(if is_out { Silence::Out } else { Silence::Unconfirmed })
    }

    /// One that answers may only be slower than its peers to find Kafka again. It is restarted only for a change.
    fn is_unresponsive(&self, node: NodeId) -> bool {
        self.unresponsive.contains(&node) || self.outdated.contains(&node)
    }

    fn is_locked_out(&self, node: NodeId) -> bool {
        let may_be_left = |other: NodeId| self.needs_new_credentials(other) || self.caught_up(other).is_ok();
        self.needs_new_credentials(node) && self.others(node).all(may_be_left)
    }

    fn once_restarted<'a>(&'a self, nodes: &Nodes) -> Option<Box<dyn Safety + 'a>> {
        let mut later = self.clone();
        later.health.extend(nodes.iter().map(|node| (*node, Ok(()))));
        for set in [&mut later.old_credentials, &mut later.old_password] {
            set.retain(|node| !nodes.contains(node));
        }
        // Tasks move for seconds, which is nothing that a forecast should stop at.
        (later.returning, later.just_joined) = Default::default();
        later.tasks.iter_mut().for_each(|tasks| tasks.awaited = None);
        Some(Box::new(later))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One letter for each worker: `h`ealthy, `u`nhealthy, `s`ilent, `b`roken, `j`ust joined, or `r`eturning. `p` is healthy
    /// with an old password, and `c` unhealthy with old credentials.
    fn workers(letters: &str, awaited: Option<&str>) -> Workers {
        let with = |wanted: &str| {
            let found = (0..).zip(letters.chars()).filter(|(_, letter)| wanted.contains(*letter));
            Nodes::from_iter(found.map(|(id, _)| id))
        };
        let healthy = with("hjrp");
        let health = |id: NodeId| (id, if healthy.contains(&id) { Ok(()) } else { Err("it is down".to_owned()) });
        let tasks = Tasks { awaited: awaited.map(str::to_owned), busy: healthy.clone() };
        Workers {
            health: with("husbjrpc").into_iter().map(health).collect(),
            unresponsive: with("s"),
            broken: with("b"),
            outdated: with("pc"),
            old_credentials: with("pc"),
            old_password: with("p"),
            returning: with("jr"),
            just_joined: with("j"),
            tasks: if healthy.is_empty() { Err("no worker is healthy".into()) } else { Ok(tasks) },
        }
    }

    #[test]
    fn one_worker_goes_at_a_time_and_only_while_every_task_has_one() {
        let moving = || Blocker::TasksMoving { connector: "db".into() };
        for (letters, awaited, expected) in [
            ("hhh", None, None),
            ("h", None, None),
            ("hhh", Some("db"), Some(moving())),
            ("hhu", None, Some(Blocker::WorkerJoining { node: 2 })),
            ("hjh", None, Some(Blocker::WorkerJoining { node: 1 })),
            ("hhb", None, None),
            ("hb", None, Some(Blocker::WorkerJoining { node: 1 })),
            ("uhh", Some("db"), None),
        ] {
            let workers = workers(letters, awaited);
            let gone = workers.health.keys().copied().filter(|id| workers.caught_up(*id).is_err()).collect();
            assert_eq!(workers.can_spare(0, &gone).err(), expected, "{letters} {awaited:?}");
        }
        assert_eq!(workers("rh", Some("db")).caught_up(0), Err(moving()));
        assert_eq!(workers("rh", Some("db")).caught_up(1), Ok(()));
        assert_eq!(workers("rh", None).caught_up(0), Ok(()));
    }

    #[test]
    fn a_kafka_outage_makes_no_worker_count_as_hung() {
        for (letters, is_hung) in [("uuu", false), ("sss", false), ("suu", false), ("uhh", false), ("shh", true)] {
            let workers = workers(letters, None);
            assert_eq!(workers.silence(0) == Some(Silence::Out) && workers.is_unresponsive(0), is_hung, "{letters}");
            assert!(!workers.is_locked_out(0), "{letters}");
        }
    }

    #[test]
    fn workers_take_new_credentials_unchecked_but_one_after_another() {
        for (letters, expected) in [("ppp", true), ("ccc", true), ("php", true), ("pjp", false), ("cuc", false)] {
            assert_eq!(workers(letters, None).is_locked_out(0), expected, "{letters}");
        }
    }

    #[test]
    fn the_last_healthy_workers_are_not_scaled_away() {
        for (letters, expected) in [("hhh", vec![]), ("uhu", vec![1]), ("uuu", vec![])] {
            let needed = Workers::needed(&workers(letters, None).health, &Nodes::from([1, 2]));
            assert_eq!(Vec::from_iter(needed), expected, "{letters}");
        }
    }
}
