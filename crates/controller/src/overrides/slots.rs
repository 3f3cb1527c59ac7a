//! Which clusters may be taking a change of an override now.
//!
//! A change goes to one cluster, then to a batch at a time, and a batch starts only when all of the last one are
//! healthy again. So a cluster that never recovers stops the rollout, with no timeout to tune. The slots are in one
//! ConfigMap, written by compare-and-swap, so concurrent reconciles cannot take too many.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::ConfigMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::effects::action::Action;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind, Verb, Write};
use crate::reader::Reader;
use crate::state::ROLLOUTS_FILE;

/// Finished changes are remembered so that a cluster which takes one late does not count as the first to try it.
const MOST_REMEMBERED: usize = 100;

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub struct Change {
    /// The override's namespace and name.
    pub id: String,
    pub uid: String,
    /// The version of its spec. `None` is its removal.
    pub to: Option<String>,
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Rolling,
    Failing,
    Back,
}

/// How far a cluster has got. A change to companions alone does not wait for the nodes, whose restarts may be held.
#[derive(Clone, Copy)]
pub struct RolloutProgress {
    pub whole: Progress,
    pub companions: Progress,
}

impl RolloutProgress {
    pub fn with(self, extent: Extent) -> Progress {
        match extent {
            Extent::Nodes => self.whole,
            Extent::Companions => self.companions,
        }
    }
}

/// What a change restarts on one cluster.
#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Nodes,
    Companions,
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq)]
struct Slot {
    extent: Extent,
    progress: Progress,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
struct Rollout {
    change: Change,
    /// Whether a cluster has taken it and is healthy again.
    proven: bool,
    /// By `kind/namespace/name`.
    batch: BTreeMap<String, Slot>,
}

impl Rollout {
    fn under_way(&self) -> impl Iterator<Item = &String> {
        self.batch.iter().filter(|(_, slot)| slot.progress != Progress::Back).map(|(cluster, _)| cluster)
    }

    fn progress_of(&self, cluster: &str) -> Option<Progress> {
        self.batch.get(cluster).map(|slot| slot.progress).filter(|progress| *progress != Progress::Back)
    }

    fn is_closed(&self, most: usize) -> bool {
        self.batch.len() >= if self.proven { most } else { 1 }
            || self.batch.values().any(|slot| slot.progress == Progress::Failing)
    }
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub struct Slots(Vec<Rollout>);

impl Slots {
    /// The cluster's progress with any change of this override that it has not finished.
    pub fn progress_of(&self, id: &str, cluster: &str) -> Option<Progress> {
        self.0.iter().filter(|rollout| rollout.change.id == id).find_map(|rollout| rollout.progress_of(cluster))
    }

    /// Gives `cluster` a slot, or names the clusters that it must wait for.
    pub fn admit(
        &mut self,
        change: &Change,
        cluster: &str,
        extent: Extent,
        most: usize,
    ) -> Result<(), BTreeSet<String>> {
        let awaited = self.awaited(change, cluster, most);
        if !awaited.is_empty() {
            return Err(awaited);
        }
        let index = self.0.iter().position(|rollout| rollout.change == *change).unwrap_or_else(|| {
            self.0.push(Rollout { change: change.clone(), proven: false, batch: BTreeMap::new() });
            self.0.len() - 1
        });
        self.0[index].batch.insert(cluster.to_owned(), Slot { extent, progress: Progress::Rolling });
        Ok(())
    }

    fn awaited(&self, change: &Change, cluster: &str, most: usize) -> BTreeSet<String> {
        let others_in = |wanted: &dyn Fn(&Rollout) -> bool| -> BTreeSet<String> {
            let members = self.0.iter().filter(|rollout| wanted(rollout)).flat_map(Rollout::under_way);
            members.filter(|other| *other != cluster).cloned().collect()
        };
        let own = self.progress_of(&change.id, cluster);
        let has_the_slot =
            self.0.iter().any(|rollout| rollout.change == *change && rollout.progress_of(cluster).is_some());
        // A cluster that a change broke gets the next change at once, since that may be the fix. So does one whose
        // change is undone.
        if has_the_slot || own == Some(Progress::Failing) || own.is_some() && change.to.is_none() {
            return BTreeSet::new();
        }
        let mut awaited = others_in(&|rollout| rollout.change == *change && rollout.is_closed(most));
        // A new version waits for the clusters that are still on an earlier one. Otherwise each attempted fix could
        // break one more.
        awaited
            .extend(others_in(&|rollout| own.is_none() && rollout.change.id == change.id && rollout.change != *change));
        awaited.extend(Some(others_in(&|_| true)).filter(|busy| busy.len() >= most).into_iter().flatten());
        awaited
    }

    /// Records a cluster's progress. It loses its slot in each change that it no longer `has`, and that proves nothing.
    pub fn report(&mut self, cluster: &str, has: impl Fn(&Change) -> bool, rollout_progress: RolloutProgress) {
        for rollout in &mut self.0 {
            match rollout.batch.get_mut(cluster).filter(|slot| slot.progress != Progress::Back) {
                Some(slot) if has(&rollout.change) => slot.progress = rollout_progress.with(slot.extent),
                Some(_) => drop(rollout.batch.remove(cluster)),
                None => {}
            }
            if rollout.under_way().next().is_none() {
                rollout.proven |= !rollout.batch.is_empty();
                rollout.batch.clear();
            }
        }
        let mut surplus = self.0.len().saturating_sub(MOST_REMEMBERED);
        self.0.retain(|rollout| {
            let forgotten = rollout.batch.is_empty() && (!rollout.proven || surplus > 0);
            surplus = surplus.saturating_sub(forgotten.into());
            !forgotten
        });
    }

    pub fn leave(&mut self, cluster: &str) {
        self.report(cluster, |_| false, RolloutProgress { whole: Progress::Rolling, companions: Progress::Rolling });
    }
}

/// The slots, and what is needed to write them back.
pub struct StoredSlots {
    pub slots: Slots,
    as_read: Slots,
    /// `None` if there is no ConfigMap yet.
    version: Option<String>,
}

impl StoredSlots {
    pub async fn read(io: &Reader, options: &Options) -> Result<Self, ApiError> {
        let config = io.get::<ConfigMap>(&options.namespace, &options.rollouts_config_map).await?;
        let text = config.as_ref().and_then(|config| config.data.as_ref()?.get(ROLLOUTS_FILE));
        let slots: Slots = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        Ok(Self { as_read: slots.clone(), slots, version: config.and_then(|config| config.metadata.resource_version) })
    }

    pub fn action(&self, options: &Options) -> Option<Action> {
        let data = json!({ROLLOUTS_FILE: format!("{:#}", json!(self.slots))});
        let verb = match &self.version {
            Some(version) => Verb::Patch(json!({"metadata": {"resourceVersion": version}, "data": data})),
            None => Verb::Create(
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": options.rollouts_config_map}, "data": data}),
            ),
        };
        let write = Write { kind: Kind::ConfigMap, name: options.rollouts_config_map.clone(), verb };
        (self.slots != self.as_read).then(|| Action::ReserveSlot { namespace: options.namespace.clone(), write })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(id: &str, to: Option<&str>) -> Change {
        Change { id: id.into(), uid: "u".into(), to: to.map(str::to_owned) }
    }

    /// The clusters, of those that ask in turn, that get a slot.
    fn admitted(slots: &mut Slots, change: &Change, asking: &str) -> String {
        asking.chars().filter(|cluster| slots.admit(change, &cluster.to_string(), Extent::Nodes, 2).is_ok()).collect()
    }

    fn report(slots: &mut Slots, cluster: &str, whole: Progress) {
        slots.report(cluster, |_| true, RolloutProgress { whole, companions: Progress::Back });
    }

    #[test]
    fn a_correction_goes_to_the_cluster_that_is_not_back_and_to_no_other() {
        for progress in [Progress::Failing, Progress::Rolling] {
            let mut slots = Slots::default();
            admitted(&mut slots, &change("o", Some("1")), "a");
            report(&mut slots, "a", progress);
            assert_eq!(admitted(&mut slots, &change("o", Some("2")), "bab"), "a");
            assert_eq!(admitted(&mut slots, &change("o", None), "bab"), "a");
        }
    }

    #[test]
    fn a_change_to_companions_does_not_wait_for_held_nodes() {
        let (mut slots, change) = (Slots::default(), change("o", Some("1")));
        assert_eq!(slots.admit(&change, "a", Extent::Companions, 2), Ok(()));
        report(&mut slots, "a", Progress::Rolling);
        assert_eq!(admitted(&mut slots, &change, "bc"), "bc");
    }

    #[test]
    fn one_cluster_goes_first_and_then_a_batch_at_a_time() {
        let (mut slots, change) = (Slots::default(), change("o", Some("1")));
        assert_eq!(admitted(&mut slots, &change, "abcdea"), "aa");
        report(&mut slots, "a", Progress::Back);
        assert_eq!(admitted(&mut slots, &change, "bcde"), "bc");
        report(&mut slots, "b", Progress::Back);
        assert_eq!(slots.admit(&change, "d", Extent::Nodes, 2), Err(["c".to_owned()].into()));
        report(&mut slots, "c", Progress::Back);
        assert_eq!(admitted(&mut slots, &change, "de"), "de");
    }

    #[test]
    fn a_failing_cluster_closes_its_batch_and_gets_the_fix_at_once() {
        let (mut slots, bad, undo) = (Slots::default(), change("o", Some("1")), change("o", None));
        admitted(&mut slots, &bad, "a");
        report(&mut slots, "a", Progress::Back);
        admitted(&mut slots, &bad, "b");
        report(&mut slots, "b", Progress::Failing);
        assert_eq!(admitted(&mut slots, &bad, "cd"), "");
        assert_eq!(admitted(&mut slots, &undo, "ab"), "b");
    }

    #[test]
    fn the_limit_holds_across_changes() {
        let mut slots = Slots::default();
        let asked = [("o", "a"), ("p", "b"), ("q", "c"), ("q", "a")]
            .map(|(id, cluster)| admitted(&mut slots, &change(id, Some("1")), cluster));
        assert_eq!(asked, ["a", "b", "", "a"]);
    }

    #[test]
    fn a_scout_that_leaves_proves_nothing() {
        let (mut slots, change) = (Slots::default(), change("o", Some("1")));
        admitted(&mut slots, &change, "a");
        slots.leave("a");
        assert_eq!(slots, Slots::default());
        assert_eq!(admitted(&mut slots, &change, "bc"), "b");
    }
}
