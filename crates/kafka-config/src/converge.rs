//! Brings a running node to its live settings, one IncrementalAlterConfigs request (an "alter") at a time.
//!
//! A node uses its own dynamic value (an "override"), else the cluster default, else its config file as it was at
//! start, else Kafka's default. It applies all of its overrides together or none of them, and none if a thread pool
//! would more than double or halve. So every step starts from the value in effect, never from the stored one. That
//! repairs a node which has ignored its overrides, and makes a repeated alter harmless.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Catalog, Settings, key::Key};

/// The keys of one node that Quorate manages. A key in several sets counts in the first of `settings`, `from_file`,
/// `removing` and `pinned`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Wanted {
    /// The spec's live keys.
    pub settings: Settings,
    /// Keys that left the spec, and must return to their defaults.
    pub removing: BTreeSet<String>,
    /// Removed keys that are *pinned*: an override sets them to the default, because the node started with another
    /// value in its file.
    pub pinned: BTreeSet<String>,
    /// Keys that only the file sets from now on.
    pub from_file: BTreeSet<String>,
}

/// What a node says about one key.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reported {
    pub effective: Option<String>,
    pub node_override: Option<String>,
    pub cluster_default: Option<String>,
    pub file: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Convergence {
    /// To be sent as one request. `None` deletes the override.
    pub alter: BTreeMap<String, Option<String>>,
    /// Keys of `settings` and `removing` that have not reached their goal.
    pub not_in_effect: BTreeSet<String>,
    /// Keys of `removing` that no override can bring to their goal.
    pub needs_restart: BTreeSet<String>,
    /// Keys whose pin exists or is being made, and so must be remembered.
    pub still_pinned: BTreeSet<String>,
}

/// An override to set, or `None` to delete it.
type Change = Option<String>;

impl Catalog {
    /// The next alter for a node. Call it again, with a new report, until there is none.
    ///
    /// Keep a key in `removing` until a call has no alter at all: while a node ignores its
    /// overrides, or has yet to store one, a key can look finished and not be.
    pub fn converge(&self, wanted: &Wanted, reported: &BTreeMap<String, Reported>) -> Convergence {
        let names: BTreeSet<_> =
            (wanted.settings.keys()).chain(&wanted.from_file).chain(&wanted.removing).chain(&wanted.pinned).collect();
        let unreported = Reported::default();
        let mut next = Convergence::default();
        for name in names {
            let state = KeyState {
                name,
                key: self.keys().get(name.as_str()),
                built_in: self.built_in(name),
                reported: reported.get(name).unwrap_or(&unreported),
            };
            if let Some(value) = wanted.settings.get(name) {
                next.pursue(name, state.change_to(value));
            } else if wanted.from_file.contains(name) {
                next.hand_to_file(&state);
            } else if wanted.removing.contains(name) {
                next.remove(&state);
            } else {
                next.unpin(&state);
            }
        }
        next
    }
}

impl Convergence {
    fn pursue(&mut self, name: &str, change: Option<Change>) {
        if let Some(change) = change {
            self.alter.insert(name.to_owned(), change);
            self.not_in_effect.insert(name.to_owned());
        }
    }

    fn hand_to_file(&mut self, state: &KeyState) {
        if state.reported.node_override.is_some() {
            self.alter.insert(state.name.to_owned(), state.step_to_fallback());
        }
    }

    fn remove(&mut self, state: &KeyState) {
        let name = state.name;
        let goal = state.reported.cluster_default.as_deref().or(state.built_in.as_deref());
        if state.same(state.fallback(), goal) {
            let done = state.reported.node_override.is_none() && state.same(state.running(), goal);
            self.pursue(name, (!done).then(|| state.step_to_fallback()));
        } else if let Some(default) = goal {
            self.still_pinned.insert(name.to_owned());
            self.pursue(name, state.change_to(default));
        } else {
            // The override stays until then: deleting it would revive the file's older value.
            self.needs_restart.insert(name.to_owned());
            self.not_in_effect.insert(name.to_owned());
        }
    }

    fn unpin(&mut self, state: &KeyState) {
        let stored = state.reported.node_override.as_deref();
        if stored.is_none() || !state.same(stored, state.built_in.as_deref()) {
            return;
        }
        self.still_pinned.insert(state.name.to_owned());
        // The pin is deleted only if that takes a single step. A value in between would later look like someone else's
        // override.
        if state.reported.file.is_none() && state.step_to_fallback().is_none() {
            self.alter.insert(state.name.to_owned(), None);
        }
    }
}

struct KeyState<'a> {
    name: &'a str,
    key: Option<&'a Key>,
    built_in: Option<String>,
    reported: &'a Reported,
}

impl KeyState<'_> {
    /// Kafka reports no value for a key whose default comes from a synonym.
    fn running(&self) -> Option<&str> {
        self.reported.effective.as_deref().or(self.built_in.as_deref())
    }

    /// The value in effect without an override.
    fn fallback(&self) -> Option<&str> {
        let Reported { cluster_default, file, .. } = self.reported;
        [cluster_default, file, &self.built_in].into_iter().find_map(Option::as_deref)
    }

    /// `None` if the value is in effect, and will stay so when the node next applies its overrides.
    fn change_to(&self, value: &str) -> Option<Change> {
        let stored = self.reported.node_override.as_deref().or(self.fallback());
        let settled = self.same(self.running(), Some(value)) && self.same(stored, Some(value));
        (!settled).then(|| self.step_short_of(value).or_else(|| Some(value.to_owned())))
    }

    fn step_to_fallback(&self) -> Change {
        self.step_short_of(self.fallback()?)
    }

    /// The furthest size that Kafka allows, if this is a thread pool and `goal` is beyond it.
    fn step_short_of(&self, goal: &str) -> Option<String> {
        self.key.filter(|key| key.is_thread_pool())?;
        let size = |text: &str| text.trim().parse::<i32>().ok().map(i64::from);
        let (now, goal) = (size(self.running()?)?.max(1), size(goal)?);
        let step = goal.clamp((now / 2).max(1), now * 2);
        (step != goal).then(|| step.to_string())
    }

    fn same(&self, a: Option<&str>, b: Option<&str>) -> bool {
        let typed = |text: Option<&str>| self.key?.kind.canonical(text?);
        a == b || typed(a).is_some_and(|a| Some(a) == typed(b))
    }
}
