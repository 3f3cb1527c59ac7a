//! Carries out a cluster's [`Effects`]. It alone decides their order, and what a failure skips.

use quorate_api::{Notice, StatusReason};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::classes::{Chain, Effects};
use crate::effects::direct::{action_failed, write_one};
use crate::effects::event::publish;
use crate::effects::safety_check::SafetyCheck;
use crate::effects::status_writer::StatusWriter;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, Verb, Write};
use crate::world::World;

pub struct Executor<'a, 'w, 'e> {
    world: &'a World,
    owner: &'a Owner,
    status: &'a mut StatusWriter<'w>,
    /// `None` if the servers were not observed. The effects then hold nothing destructive.
    check: Option<&'a SafetyCheck>,
    /// Whether all pods are still there. Checked only once, so that this reconcile's own deletions do not fail it.
    pod_check: Option<Result<(), String>>,
    failures: Vec<Notice>,
    /// The actions that have succeeded, in order. The caller keeps them even if a conflict ends the reconcile.
    performed: &'a mut Vec<&'e Action>,
}

impl<'a, 'w, 'e> Executor<'a, 'w, 'e> {
    pub fn new(
        world: &'a World,
        owner: &'a Owner,
        status: &'a mut StatusWriter<'w>,
        check: Option<&'a SafetyCheck>,
        performed: &'a mut Vec<&'e Action>,
    ) -> Self {
        Self { world, owner, status, check, pod_check: None, failures: Vec::new(), performed }
    }

    /// An `Err` means that something has changed since it was read. Any other failure is returned as a blocker.
    pub async fn apply(mut self, effects: &'e Effects, paused: bool) -> Result<Vec<Notice>, ApiError> {
        let is_protected = self.run_all(&effects.protect).await?;
        let has_more = !paused && (effects.commit.is_some() || effects.held_by_a_pause().next().is_some());
        if has_more || effects.reserve.is_some() {
            self.status.confirm().await?;
        }
        let has_slot = self.run(effects.reserve.as_slice()).await?;
        if paused || !has_slot {
            return Ok(self.failures);
        }
        let is_prepared = self.run_all(&effects.prepare).await? && is_protected;
        if let Some(status) = &effects.commit {
            self.status.store(status).await?;
        }
        for chains in after_commit(effects, is_prepared) {
            self.run_all(chains).await?;
        }
        Ok(self.failures)
    }

    /// Returns whether every chain ran to its end.
    async fn run_all(&mut self, chains: &'e [Chain]) -> Result<bool, ApiError> {
        let mut have_landed = true;
        for chain in chains {
            have_landed &= self.run(chain).await?;
        }
        Ok(have_landed)
    }

    /// Returns whether the chain ran to its end.
    async fn run(&mut self, chain: &'e [Action]) -> Result<bool, ApiError> {
        for action in chain {
            let failure = if let Err(why) = self.recheck(action).await {
                let message = format!("{why}, so this step waits for the next safety check: {action}");
                tracing::warn!("{message}");
                notice(StatusReason::CheckExpired, message)
            } else if let Err(cause) = self.perform(action).await? {
                action_failed(action, cause)
            } else {
                self.performed.push(action);
                continue;
            };
            self.failures.push(failure);
            return Ok(false);
        }
        Ok(true)
    }

    /// Whether the safety check that the action rests on still holds.
    async fn recheck(&mut self, action: &Action) -> Result<(), String> {
        let Some(check) = self.check.filter(|_| action.rests_on_a_check()) else { return Ok(()) };
        // A PDB needs no such check, since Kubernetes counts its pods at each eviction.
        if !matches!(action, Action::Write(write) if write.kind == Kind::PodDisruptionBudget) {
            if self.pod_check.is_none() {
                self.pod_check = Some(check.check_pods(&self.world.reader, self.owner).await);
            }
            self.pod_check.clone().transpose()?;
        }
        check.check_age(self.world.reader.clock.now())
    }

    async fn perform(&mut self, action: &Action) -> Result<Result<(), String>, ApiError> {
        let (world, owner) = (self.world, self.owner);
        if matches!(action, Action::Kafka(..) | Action::ZooKeeper(_) | Action::Http(_)) {
            tracing::info!("{action}");
        }
        Ok(match action {
            Action::Write(write) => match write_one(world, owner, write).await {
                Err(error) if error.is_conflict() && matches!(write.verb, Verb::ApplyUnlessChanged { .. }) => {
                    return Err(error);
                }
                // The StatefulSet controller has created the same object meanwhile.
                Err(error) if error.is_conflict() && is_for_statefulset(write) => Ok(()),
                outcome => outcome.map_err(|error| error.to_string()),
            },
            Action::ReserveSlot { namespace, write } => match world.writer.kubernetes.write(namespace, write).await {
                Err(error) if error.is_conflict() => return Err(error),
                outcome => outcome.map(drop).map_err(|error| error.to_string()),
            },
            Action::RecordStatus(status) => Ok(self.status.store(status).await?),
            Action::Kafka(at, change) => world.writer.kafka.change(at, change).await.map_err(|error| error.to_string()),
            Action::ZooKeeper(change) => world.writer.zookeeper.change(change).await.map_err(|error| error.to_string()),
            Action::Http(change) => world.writer.http.change(change).await.map_err(|error| error.to_string()),
            Action::Publish(event) => {
                publish(world, owner, event).await;
                Ok(())
            }
            Action::Count(measurement) => {
                world.metrics.count(owner, measurement);
                Ok(())
            }
        })
    }
}

fn is_for_statefulset(write: &Write) -> bool {
    matches!((write.kind, &write.verb), (Kind::Pod | Kind::PersistentVolumeClaim, Verb::Create(_)))
}

/// The classes that run once the status is stored, in order. `is_prepared` says that `protect` and `prepare` succeeded.
fn after_commit(effects: &Effects, is_prepared: bool) -> Vec<&[Chain]> {
    let (disrupt, recover, converge) =
        (effects.disrupt.as_slice(), effects.recover.as_slice(), effects.converge.as_slice());
    if is_prepared { vec![disrupt, recover, converge] } else { vec![recover] }
}

#[test]
fn only_repairs_run_after_a_failure_to_protect_or_prepare() {
    let class = |name: &str| vec![vec![Action::Publish(crate::effects::event::Event::normal(name, String::new()))]];
    let effects = Effects {
        disrupt: class("disrupt"),
        recover: class("recover"),
        converge: class("converge"),
        ..Effects::default()
    };
    for (is_prepared, expected) in
        [(true, "publish disrupt, publish recover, publish converge"), (false, "publish recover")]
    {
        let actions = after_commit(&effects, is_prepared).into_iter().flatten().flatten();
        assert_eq!(Vec::from_iter(actions.map(|action| action.to_string())).join(", "), expected);
    }
}
