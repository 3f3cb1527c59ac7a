//! Which clusters may be taking a change of an override now.
//!
//! A change goes to one cluster, then to a batch at a time, and a batch starts only when all of the last one are back.
//! So a cluster that never comes back stops the spread, with no timeout to tune. The ledger is one ConfigMap, written
//! by compare-and-swap, so concurrent passes cannot overbook it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Options;
use crate::act::Action;
use crate::world::{ApiError, Kind, Kubernetes, Verb, Write};

const FILE: &str = "rollouts.json";
/// Finished changes are remembered only to spare a late cluster the role of scout.
const MOST_REMEMBERED: usize = 100;

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
pub(crate) struct Change {
    /// The override's namespace and name.
    pub id: String,
    pub uid: String,
    /// The version of its spec. `None` is its removal.
    pub to: Option<String>,
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    Rolling,
    Failing,
    Back,
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq)]
struct Rollout {
    change: Change,
    /// Whether a cluster has come back from it.
    proven: bool,
    /// By `kind/namespace/name`.
    batch: BTreeMap<String, Progress>,
}

impl Rollout {
    fn under_way(&self) -> impl Iterator<Item = &String> {
        self.batch.iter().filter(|(_, progress)| **progress != Progress::Back).map(|(cluster, _)| cluster)
    }
}

#[derive(Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
pub(crate) struct Ledger(Vec<Rollout>);

impl Ledger {
    /// Gives `cluster` a slot, or names the clusters that it must wait for.
    pub fn admit(&mut self, change: &Change, cluster: &str, most: usize) -> Result<(), BTreeSet<String>> {
        let others = |clusters: &mut dyn Iterator<Item = &String>| -> BTreeSet<String> {
            clusters.filter(|other| *other != cluster).cloned().collect()
        };
        let index = self.0.iter().position(|rollout| rollout.change == *change);
        // Whatever follows the change that broke a cluster may be its cure.
        let is_cure = self
            .0
            .iter()
            .any(|rollout| rollout.change.id == change.id && rollout.batch.get(cluster) == Some(&Progress::Failing));
        let rollout = index.map(|index| &self.0[index]);
        if !is_cure && rollout.is_none_or(|rollout| rollout.under_way().all(|member| member != cluster)) {
            let is_closed = |rollout: &&Rollout| {
                rollout.batch.len() >= if rollout.proven { most } else { 1 }
                    || rollout.batch.values().any(|progress| *progress == Progress::Failing)
            };
            if let Some(closed) = rollout.filter(is_closed) {
                return Err(others(&mut closed.under_way()));
            }
            let busy = others(&mut self.0.iter().flat_map(Rollout::under_way));
            if busy.len() >= most {
                return Err(busy);
            }
        }
        let index = index.unwrap_or_else(|| {
            self.0.push(Rollout { change: change.clone(), proven: false, batch: BTreeMap::new() });
            self.0.len() - 1
        });
        self.0[index]
            .batch
            .entry(cluster.to_owned())
            .and_modify(|progress| *progress = Progress::Rolling)
            .or_insert(Progress::Rolling);
        Ok(())
    }

    /// `progress` is that of the changes that the cluster still `has`. It leaves the others without vouching for them.
    pub fn report(&mut self, cluster: &str, has: impl Fn(&Change) -> bool, progress: Progress) {
        for rollout in &mut self.0 {
            if rollout.under_way().any(|member| member == cluster) {
                match has(&rollout.change) {
                    true => rollout.batch.insert(cluster.to_owned(), progress),
                    false => rollout.batch.remove(cluster),
                };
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
        self.report(cluster, |_| false, Progress::Rolling);
    }
}

/// The ledger, and what is needed to write it back.
pub(crate) struct Stored {
    pub ledger: Ledger,
    as_read: Ledger,
    version: Option<Value>,
}

impl Stored {
    pub async fn read(kubernetes: &dyn Kubernetes, options: &Options) -> Result<Self, ApiError> {
        let config = kubernetes.get(Kind::ConfigMap, &options.namespace, &options.ledger).await?;
        let text = config.as_ref().and_then(|config| config["data"][FILE].as_str());
        // Forgetting it only sends each change through a scout again.
        let ledger: Ledger = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        Ok(Self {
            as_read: ledger.clone(),
            ledger,
            version: config.map(|config| config["metadata"]["resourceVersion"].clone()),
        })
    }

    pub fn action(&self, options: &Options) -> Option<Action> {
        let data = json!({FILE: format!("{:#}", json!(self.ledger))});
        let verb = match &self.version {
            Some(version) => Verb::Patch(json!({"metadata": {"resourceVersion": version}, "data": data})),
            None => Verb::Create(
                json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": options.ledger}, "data": data}),
            ),
        };
        let write = Write { kind: Kind::ConfigMap, name: options.ledger.clone(), verb };
        (self.ledger != self.as_read).then(|| Action::Book { namespace: options.namespace.clone(), write })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(id: &str, to: Option<&str>) -> Change {
        Change { id: id.into(), uid: "u".into(), to: to.map(str::to_owned) }
    }

    /// The clusters, of those that ask in turn, that get a slot.
    fn admitted(ledger: &mut Ledger, change: &Change, asking: &str) -> String {
        asking.chars().filter(|cluster| ledger.admit(change, &cluster.to_string(), 2).is_ok()).collect()
    }

    #[test]
    fn one_cluster_goes_first_and_then_a_batch_at_a_time() {
        let (mut ledger, change) = (Ledger::default(), change("o", Some("1")));
        assert_eq!(admitted(&mut ledger, &change, "abcdea"), "aa");
        ledger.report("a", |_| true, Progress::Back);
        assert_eq!(admitted(&mut ledger, &change, "bcde"), "bc");
        ledger.report("b", |_| true, Progress::Back);
        assert_eq!(ledger.admit(&change, "d", 2), Err(["c".to_owned()].into()));
        ledger.report("c", |_| true, Progress::Back);
        assert_eq!(admitted(&mut ledger, &change, "de"), "de");
    }

    #[test]
    fn a_failing_cluster_closes_its_batch_and_gets_the_cure_at_once() {
        let (mut ledger, bad, undo) = (Ledger::default(), change("o", Some("1")), change("o", None));
        admitted(&mut ledger, &bad, "a");
        ledger.report("a", |_| true, Progress::Back);
        admitted(&mut ledger, &bad, "b");
        ledger.report("b", |_| true, Progress::Failing);
        assert_eq!(admitted(&mut ledger, &bad, "cd"), "");
        assert_eq!(admitted(&mut ledger, &undo, "ab"), "ab");
    }

    #[test]
    fn the_limit_holds_across_changes() {
        let mut ledger = Ledger::default();
        let asked = [("o", "a"), ("p", "b"), ("q", "c"), ("q", "a")]
            .map(|(id, cluster)| admitted(&mut ledger, &change(id, Some("1")), cluster));
        assert_eq!(asked, ["a", "b", "", "a"]);
    }

    #[test]
    fn a_scout_that_leaves_proves_nothing() {
        let (mut ledger, change) = (Ledger::default(), change("o", Some("1")));
        admitted(&mut ledger, &change, "a");
        ledger.leave("a");
        assert_eq!(ledger, Ledger::default());
        assert_eq!(admitted(&mut ledger, &change, "bc"), "b");
    }
}
