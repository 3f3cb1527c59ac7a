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
use crate::ports::kubernetes::{ApiError, Kind, Verb};
use crate::world::World;

pub struct Executor<'a, 'w> {
    world: &'a World,
    owner: &'a Owner,
    status: &'a mut StatusWriter<'w>,
    /// `None` if the servers were not observed. The effects then hold nothing destructive.
    check: Option<&'a SafetyCheck>,
    /// Made once, before the first step that needs it, so that this reconcile's own deletions do not count.
    pod_check: Option<Result<(), String>>,
    failures: Vec<Notice>,
}

impl<'a, 'w> Executor<'a, 'w> {
    pub fn new(
        world: &'a World,
        owner: &'a Owner,
        status: &'a mut StatusWriter<'w>,
        check: Option<&'a SafetyCheck>,
    ) -> Self {
        Self { world, owner, status, check, pod_check: None, failures: Vec::new() }
    }

    /// An `Err` means that something has changed since it was read. Any other failure is returned as a blocker.
    pub async fn apply(mut self, effects: &Effects, paused: bool) -> Result<Vec<Notice>, ApiError> {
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
        if is_prepared {
            self.run_all(&effects.disrupt).await?;
        }
        self.run_all(&effects.recover).await?;
        if is_prepared {
            self.run_all(&effects.converge).await?;
        }
        Ok(self.failures)
    }

    /// Returns whether every chain ran to its end.
    async fn run_all(&mut self, chains: &[Chain]) -> Result<bool, ApiError> {
        let mut have_landed = true;
        for chain in chains {
            have_landed &= self.run(chain).await?;
        }
        Ok(have_landed)
    }

    /// Returns whether the chain ran to its end.
    async fn run(&mut self, chain: &[Action]) -> Result<bool, ApiError> {
        for action in chain {
            let failure = if let Err(why) = self.recheck(action).await {
                let message = format!("{why}, so the check is made again before this step: {action}");
                tracing::warn!("{message}");
                notice(StatusReason::CheckExpired, message)
            } else if let Err(cause) = self.perform(action).await? {
                action_failed(action, cause)
            } else {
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
        // Kubernetes itself counts the pods for a PDB.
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
