//! The objects that a resource owns: reading them, and writing them only when they differ.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use quorate_api::Problem;
use serde::Serialize;
use serde_json::{Value, json};

use crate::digest::digest;
use crate::drift::{is_as_applied, with_additions_removed};
use crate::owner::Owner;
use crate::world::{ApiError, Kind, Verb, World, Write};

pub type Labels = BTreeMap<String, String>;

/// The hash of what was last applied. Comparing fields would miss one that is no longer wanted.
const APPLIED: &str = "quorate.dev/applied";

pub(crate) fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// An object as it should be.
#[derive(Clone)]
pub struct Child {
    pub kind: Kind,
    pub name: String,
    pub body: Value,
}

impl Child {
    pub(crate) fn new(kind: Kind, object: &impl Serialize) -> Self {
        let mut body = json!(object);
        body["metadata"]["annotations"][APPLIED] = digest(&body).into();
        Self { kind, name: body["metadata"]["name"].as_str().unwrap_or_default().to_owned(), body }
    }

    pub(crate) fn write(&self, verb: fn(Value) -> Verb) -> Write {
        Write { kind: self.kind, name: self.name.clone(), verb: verb(self.body.clone()) }
    }
}

/// The objects that exist under the owner's labels, and those that were looked up by name.
pub(crate) struct Existing<'a> {
    world: &'a World,
    owner: &'a Owner,
    objects: BTreeMap<(Kind, String), Value>,
}

impl<'a> Existing<'a> {
    pub fn new(world: &'a World, owner: &'a Owner) -> Self {
        Self { world, owner, objects: BTreeMap::new() }
    }

    pub fn now(&self) -> jiff::Timestamp {
        self.world.clock.now()
    }

    pub async fn list(&mut self, kinds: &[Kind]) -> Result<(), ApiError> {
        let selector =
            self.owner.selector().iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",");
        let lists =
            try_join_all(kinds.iter().map(|kind| self.world.kubernetes.list(*kind, &self.owner.namespace, &selector)))
                .await?;
        for (kind, objects) in kinds.iter().zip(lists) {
            let named =
                |object: Value| ((*kind, object["metadata"]["name"].as_str().unwrap_or_default().to_owned()), object);
            self.objects.extend(objects.into_iter().map(named));
        }
        Ok(())
    }

    /// Finds also what belongs to someone else. Secrets are only ever read this way, so the operator needs no right to list them.
    pub async fn look_up(&mut self, names: Vec<(Kind, String)>) -> Result<(), ApiError> {
        let unknown: BTreeSet<_> = names.into_iter().filter(|key| !self.objects.contains_key(key)).collect();
        let found = try_join_all(
            unknown.iter().map(|(kind, name)| self.world.kubernetes.get(*kind, &self.owner.namespace, name)),
        )
        .await?;
        self.objects.extend(unknown.into_iter().zip(found).filter_map(|(key, object)| Some((key, object?))));
        Ok(())
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.objects.get(&(kind, name.to_owned()))
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&str, &Value)> {
        self.objects
            .iter()
            .filter(move |((found, _), _)| *found == kind)
            .map(|((_, name), object)| (name.as_str(), object))
    }

    pub fn is_ours(&self, object: &Value) -> bool {
        let metadata = &object["metadata"];
        match metadata["ownerReferences"].as_array().into_iter().flatten().find(|owner| owner["controller"] == true) {
            Some(controller) => controller["uid"] == self.owner.uid,
            // Left by `--cascade=orphan` or a restore, or meant to outlive its resource.
            None => self.owner.selector().iter().all(|(key, value)| metadata["labels"][key] == *value),
        }
    }

    pub fn foreign(&self, kind: Kind, name: &str) -> Option<Problem> {
        let message =
            format!("the {kind} {name} exists and belongs to something else: remove it, or choose another name");
        self.get(kind, name).filter(|object| !self.is_ours(object)).map(|_| Problem::new("metadata.name", message))
    }

    /// The write that makes the child as it should be, if it is not.
    pub fn apply(&self, child: &Child) -> Option<Write> {
        let Some(live) = self.get(child.kind, &child.name) else { return Some(child.write(Verb::Apply)) };
        let is_in_place = is_as_applied(live, &child.body) || self.world.rewrites.knows(live, &child.body);
        let verb = || Verb::Apply(with_additions_removed(live, &child.body));
        (!is_in_place).then(|| Write { kind: child.kind, name: child.name.clone(), verb: verb() })
    }

    /// The same, for a write that could do harm if it landed after a later one.
    pub fn apply_unless_changed(&self, child: &Child) -> Option<Write> {
        let write = self.apply(child)?;
        let Some(live) = self.get(child.kind, &child.name) else { return Some(write) };
        Some(Write {
            verb: Verb::ApplyTo {
                body: with_additions_removed(live, &child.body),
                version: live["metadata"]["resourceVersion"].clone(),
            },
            ..write
        })
    }

    /// Either of those. What a ConfigMap or a Secret remembers cannot be rendered again, so no late write may undo it.
    pub fn keep_up(&self, child: &Child) -> Option<Write> {
        match child.kind {
            Kind::ConfigMap | Kind::Secret => self.apply_unless_changed(child),
            _ => self.apply(child),
        }
    }

    /// The write that removes an object of ours, if there is one.
    pub fn delete(&self, kind: Kind, name: &str) -> Option<Write> {
        let metadata = &self.get(kind, name).filter(|object| self.is_ours(object))?["metadata"];
        let uid = metadata["uid"].as_str().filter(|_| metadata["deletionTimestamp"].is_null())?.to_owned();
        Some(Write { kind, name: name.to_owned(), verb: Verb::Delete { uid } })
    }
}
