//! The objects that exist for a resource, and the writes that bring them to what they should be.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::try_join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_api::Problem;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::drift::{is_as_applied, with_additions_removed};
use crate::memory::rewrites::Rewrites;
use crate::objects::child::Child;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, Typed, Verb, Write, decode, decode_text, metadata_of};
use crate::reader::Reader;

/// Holds what was listed under the owner's labels, and what was looked up by name.
pub struct Existing {
    owner: Owner,
    rewrites: Arc<Rewrites>,
    objects: BTreeMap<(Kind, String), Object>,
}

struct Object {
    metadata: ObjectMeta,
    /// Kept as JSON, since drift is found field by field, whatever the kind.
    json: Value,
}

impl Existing {
    pub fn new(io: &Reader, owner: &Owner) -> Self {
        Self { owner: owner.clone(), rewrites: io.rewrites.clone(), objects: BTreeMap::new() }
    }

    pub async fn list(&mut self, io: &Reader, kinds: &[Kind]) -> Result<(), ApiError> {
        let terms = Vec::from_iter(self.owner.selector().iter().map(|(key, value)| format!("{key}={value}")));
        let selector = terms.join(",");
        let lists = kinds.iter().map(|kind| io.kubernetes.list(*kind, &self.owner.namespace, &selector));
        for (kind, objects) in kinds.iter().zip(try_join_all(lists).await?) {
            objects.into_iter().try_for_each(|object| self.insert(*kind, object))?;
        }
        Ok(())
    }

    /// Also finds objects of other owners. Secrets are read only this way, so the operator needs no right to list them.
    pub async fn look_up(&mut self, io: &Reader, names: Vec<(Kind, String)>) -> Result<(), ApiError> {
        let unknown: BTreeSet<_> = names.into_iter().filter(|key| !self.objects.contains_key(key)).collect();
        let reads = unknown.iter().map(|(kind, name)| io.kubernetes.get(*kind, &self.owner.namespace, name));
        for ((kind, _), object) in unknown.iter().zip(try_join_all(reads).await?) {
            object.into_iter().try_for_each(|object| self.insert(*kind, object))?;
        }
        Ok(())
    }

    fn insert(&mut self, kind: Kind, json: Value) -> Result<(), ApiError> {
        let metadata = metadata_of(&json)?;
        self.objects.insert((kind, metadata.name.clone().unwrap_or_default()), Object { metadata, json });
        Ok(())
    }

    fn object(&self, kind: Kind, name: &str) -> Option<&Object> {
        self.objects.get(&(kind, name.to_owned()))
    }

    fn objects_of(&self, kind: Kind) -> impl Iterator<Item = (&str, &Object)> {
        let from_first = self.objects.range((kind, String::new())..);
        from_first.take_while(move |((found, _), _)| *found == kind).map(|((_, name), object)| (name.as_str(), object))
    }

    pub fn has(&self, kind: Kind, name: &str) -> bool {
        self.object(kind, name).is_some()
    }

    pub fn metadata(&self, kind: Kind, name: &str) -> Option<&ObjectMeta> {
        self.object(kind, name).map(|object| &object.metadata)
    }

    /// By name.
    pub fn all_metadata(&self, kind: Kind) -> impl Iterator<Item = (&str, &ObjectMeta)> {
        self.objects_of(kind).map(|(name, object)| (name, &object.metadata))
    }

    /// For a kind that has no Rust type.
    pub fn json(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.object(kind, name).map(|object| &object.json)
    }

    pub fn get<T: Typed>(&self, name: &str) -> Option<T> {
        decode(&self.object(T::KIND, name)?.json).ok()
    }

    /// By name.
    pub fn all<T: Typed>(&self) -> Result<BTreeMap<String, T>, ApiError> {
        self.objects_of(T::KIND).map(|(name, object)| Ok((name.to_owned(), decode(&object.json)?))).collect()
    }

    /// One key of a ConfigMap, or in base64 of a Secret.
    pub fn data(&self, kind: Kind, name: &str, key: &str) -> Option<&str> {
        self.object(kind, name)?.json["data"][key].as_str()
    }

    /// A ConfigMap's key that holds JSON. `None` if it is missing or unreadable.
    pub fn json_file<T: DeserializeOwned>(&self, config_map: &str, key: &str) -> Option<T> {
        decode_text(self.data(Kind::ConfigMap, config_map, key)?)
    }

    pub fn is_ours(&self, kind: Kind, name: &str) -> bool {
        let Some(metadata) = self.metadata(kind, name) else { return false };
        match metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true)) {
            Some(controller) => controller.uid == self.owner.uid,
            // It was left by `--cascade=orphan` or a restore, or is meant to outlive its resource.
            None => self.owner.selector().iter().all(|(key, value)| label(metadata, key) == Some(value)),
        }
    }

    /// Refuses the spec if an object of this name belongs to someone else.
    pub fn foreign(&self, kind: Kind, name: &str) -> Option<Problem> {
        let message =
            format!("the {kind} {name} exists and belongs to something else: remove it, or choose another name");
        (self.has(kind, name) && !self.is_ours(kind, name)).then(|| Problem::new("metadata.name", message))
    }

    /// Whether the object has all that `body` asks for.
    pub fn matches(&self, kind: Kind, name: &str, body: &Value) -> bool {
        self.object(kind, name).is_some_and(|object| is_as_applied(&object.json, body))
    }

    /// The write that brings the child up to date, if it is not.
    pub fn apply(&self, child: &Child) -> Option<Write> {
        self.update(child, |body, _| Verb::Apply(body))
    }

    /// Like [`Self::apply`], for a write that would do harm if it landed after a later one.
    pub fn apply_unless_changed(&self, child: &Child) -> Option<Write> {
        self.update(child, |body, read| Verb::ApplyUnlessChanged { body, version: read.resource_version.clone() })
    }

    /// Applies any child. ConfigMaps and Secrets hold state that cannot be rendered again, so they get a precondition.
    pub fn ensure(&self, child: &Child) -> Option<Write> {
        match child.kind {
            Kind::ConfigMap | Kind::Secret => self.apply_unless_changed(child),
            _ => self.apply(child),
        }
    }

    fn update(&self, child: &Child, verb: impl FnOnce(Value, &ObjectMeta) -> Verb) -> Option<Write> {
        let Some(Object { metadata, json }) = self.object(child.kind, &child.name) else { return Some(child.apply()) };
        if is_as_applied(json, &child.body) || self.rewrites.knows(json, &child.body) {
            return None;
        }
        let verb = verb(with_additions_removed(json, &child.body), metadata);
        Some(Write { kind: child.kind, name: child.name.clone(), verb })
    }

    /// The write that removes an object of ours, if there is one.
    pub fn delete(&self, kind: Kind, name: &str) -> Option<Write> {
        let metadata =
            self.metadata(kind, name).filter(|it| it.deletion_timestamp.is_none() && self.is_ours(kind, name))?;
        Some(Write { kind, name: name.to_owned(), verb: Verb::Delete { uid: metadata.uid.clone()? } })
    }
}

pub fn label<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a String> {
    metadata.labels.as_ref()?.get(key)
}
