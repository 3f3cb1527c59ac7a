//! Which changes of its overrides a resource takes in this pass. Each override is judged alone, so a bad one stops no other.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{AppliedOverride, OverrideProgress, OverrideState};

use super::ledger::{Change, Progress, Stored};
use super::{Aim, Override, Overrides, Rule, Shape, references};
use crate::Options;
use crate::children::{Existing, Labels, Owner};
use crate::conditions::shortened;
use crate::world::{ApiError, Kind, World};

/// What a resource is willing to take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Willing {
    Anything,
    /// It would keep a slot for as long as its restarts are held.
    NoRestartsInASlot,
    Nothing,
}

pub(crate) struct Adoption {
    cluster: String,
    wanted: Overrides,
    /// What the resource runs with after this pass.
    pub taken: Overrides,
    /// By override.
    held_back: BTreeMap<String, (OverrideState, String)>,
    pub ledger: Stored,
}

impl Adoption {
    /// `in_force` is `None` for a new resource, which has nothing to lose and takes them all.
    pub async fn read(
        world: &World,
        options: &Options,
        owner: &Owner,
        labels: &Labels,
        in_force: Option<&Overrides>,
    ) -> Result<Self, ApiError> {
        let mut wanted = Vec::new();
        for namespace in BTreeSet::from([&options.namespace, &owner.namespace]) {
            let resources = world.kubernetes.list(Kind::OperandOverride, namespace, "").await?;
            for resource in resources.iter().filter(|resource| resource["metadata"]["deletionTimestamp"].is_null()) {
                wanted.extend(match Rule::read(resource, &options.namespace) {
                    Ok(rule) => rule.targets(owner.kind, &owner.namespace, &owner.name, labels).then_some(rule.effect),
                    // Its own status says what is wrong. Meanwhile it does what it last did.
                    Err(_) => in_force
                        .and_then(|all| all.0.iter().find(|known| resource["metadata"]["uid"] == known.uid))
                        .cloned(),
                });
            }
        }
        let wanted: Overrides = wanted.into_iter().collect();
        Ok(Self {
            cluster: format!("{:?}/{}/{}", owner.kind, owner.namespace, owner.name),
            taken: in_force.unwrap_or(&wanted).clone(),
            wanted,
            held_back: BTreeMap::new(),
            ledger: Stored::read(&*world.kubernetes, options).await?,
        })
    }

    fn changed(&self) -> BTreeSet<String> {
        let ids = self.wanted.0.iter().chain(&self.taken.0).map(Override::id);
        ids.filter(|id| self.wanted.get(id) != self.taken.get(id)).collect()
    }

    /// `shapes` renders the resource under some overrides, if its own spec is valid.
    pub async fn take(
        &mut self,
        world: &World,
        options: &Options,
        existing: &mut Existing<'_>,
        willing: Willing,
        shapes: &(dyn Fn(&Overrides) -> Option<Vec<Shape>> + Sync),
    ) -> Result<(), ApiError> {
        for id in self.changed() {
            let next = self.taken.with(&id, self.wanted.get(&id));
            let Some((before, after)) = shapes(&self.taken).zip(shapes(&next)).filter(|_| willing != Willing::Nothing)
            else {
                continue;
            };
            let already_missing = references::missing(&before, existing).await?;
            if let Some(missing) = references::missing(&after, existing).await?.difference(&already_missing).next() {
                self.held_back.insert(id, (OverrideState::Refused, missing.clone()));
                continue;
            }
            let Some(subject) = self.wanted.get(&id).or(self.taken.get(&id)) else { continue };
            // One that names a single cluster is no fleet change, and must work while the fleet is stuck.
            if before != after && (subject.fleet_wide || subject.aim != Aim::ByName) {
                let change = Change {
                    id: id.clone(),
                    uid: subject.uid.clone(),
                    to: self.wanted.get(&id).map(|wanted| wanted.version.clone()),
                };
                let restarts_nodes =
                    before.iter().zip(&after).any(|(before, after)| before.pool.is_some() && before != after);
                let wait = match restarts_nodes && willing == Willing::NoRestartsInASlot {
                    true => Some("spec.restarts.hold is set".to_owned()),
                    false => self.ask_for_slot(world, options, &change).await?,
                };
                if let Some(why) = wait {
                    self.held_back.insert(id, (OverrideState::Waiting, why));
                    continue;
                }
            }
            self.taken = next;
        }
        Ok(())
    }

    /// Returns why there is none.
    async fn ask_for_slot(
        &mut self,
        world: &World,
        options: &Options,
        change: &Change,
    ) -> Result<Option<String>, ApiError> {
        let ledger = &mut self.ledger.ledger;
        let Err(holders) = ledger.admit(change, &self.cluster, options.max_rolling_clusters) else { return Ok(None) };
        for holder in &holders {
            let mut parts = holder.split('/').skip(1);
            let (namespace, name) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            let watched = options.watched.is_empty() || options.watched.iter().any(|watched| watched == namespace);
            if !watched || world.kubernetes.get(Kind::KafkaCluster, namespace, name).await?.is_none() {
                ledger.leave(holder);
            }
        }
        Ok(Some(format!("its turn comes when these are back: {}", Vec::from_iter(holders).join(", "))))
    }

    /// Goes back to what was in force, as the pass could not put more into effect.
    pub fn fall_back(&mut self, in_force: &Overrides, refusal: Option<String>) {
        let tried = std::mem::replace(&mut self.taken, in_force.clone());
        let undone = self.changed().into_iter().filter(|id| tried.get(id) != in_force.get(id));
        self.held_back
            .extend(undone.filter_map(|id| Some((id, (OverrideState::Refused, refusal.clone()?)))).collect::<Vec<_>>());
    }

    /// Tells the ledger how the resource fares, and returns the entries for its status.
    pub fn report(
        &mut self,
        progress: Progress,
        shapes: &[Shape],
        previous: &[AppliedOverride],
    ) -> Vec<AppliedOverride> {
        let has = |change: &Change| self.taken.get(&change.id).map(|taken| &taken.version) == change.to.as_ref();
        self.ledger.ledger.report(&self.cluster, has, progress);

        let changed = self.changed();
        let leaving = self.taken.0.iter().filter(|taken| self.wanted.get(&taken.id()).is_none());
        let entry = |each: &Override| {
            let version = self.wanted.get(&each.id()).map(|wanted| wanted.version.clone());
            let (containers, shadowed) = self.wanted.reach(each, shapes);
            let is_it = |earlier: &&AppliedOverride| {
                earlier.namespace == each.namespace && earlier.name == each.name && earlier.version == version
            };
            // What befalls the resource later is not this override's doing.
            let was_in_force =
                previous.iter().find(is_it).is_some_and(|earlier| earlier.progress.state == OverrideState::InForce);
            let (state, message) = match (self.held_back.get(&each.id()), progress) {
                (Some((state, why)), _) => (*state, Some(shortened(why))),
                _ if changed.contains(&each.id()) => {
                    (OverrideState::Waiting, Some("the resource is paused, or its own spec is not accepted".to_owned()))
                }
                _ if was_in_force || containers.is_empty() => (OverrideState::InForce, None),
                (None, Progress::Back) => (OverrideState::InForce, None),
                (None, Progress::Rolling) => (OverrideState::Rolling, None),
                (None, Progress::Failing) => (OverrideState::Failing, Some("a pod fails to start".to_owned())),
            };
            AppliedOverride {
                namespace: each.namespace.clone(),
                name: each.name.clone(),
                version,
                progress: OverrideProgress { state, message, containers, shadowed },
            }
        };
        self.wanted.0.iter().chain(leaving).map(entry).collect()
    }
}
