//! The objects that a resource owns: naming them, reading them, and writing them only when they differ.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use futures::future::try_join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use quorate_api::{Problem, keys, quantity};
use serde::Serialize;
use serde_json::{Value, json};

use crate::digest::digest;
use crate::metadata::Metadata;
use crate::world::{ApiError, Kind, Verb, World, Write};

pub type Labels = BTreeMap<String, String>;

/// The hash of what was last applied. Comparing fields would miss one that is no longer wanted.
const APPLIED: &str = "quorate.dev/applied";

pub(crate) fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// The resource that a pass is about.
#[derive(Debug, Clone)]
pub struct Owner {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// What the user wants on every child.
    pub common: Metadata,
}

impl Owner {
    pub fn new(kind: Kind, namespace: &str, name: &str, uid: &str) -> Self {
        Self {
            kind,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            uid: uid.to_owned(),
            common: Metadata::default(),
        }
    }

    /// `None` once its deletion has begun: nothing is then made again, or a foreground deletion would never end.
    pub(crate) async fn read(
        world: &World,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<(Self, Value)>, ApiError> {
        let resource = world
            .kubernetes
            .get(kind, namespace, name)
            .await?
            .filter(|resource| resource["metadata"]["deletionTimestamp"].is_null());
        Ok(resource.map(|resource| {
            (Self::new(kind, namespace, name, resource["metadata"]["uid"].as_str().unwrap_or_default()), resource)
        }))
    }
    /// Selects all of its children.
    pub(crate) fn selector(&self) -> Labels {
        labels([(keys::KIND, &format!("{:?}", self.kind)), (keys::CLUSTER, &self.name)])
    }

    /// What every child carries.
    pub(crate) fn metadata(&self) -> Metadata {
        let application = format!("{:?}", self.kind).trim_end_matches("Cluster").to_lowercase();
        let mut all = labels([
            ("app.kubernetes.io/name", &application),
            ("app.kubernetes.io/instance", &self.name),
            ("app.kubernetes.io/managed-by", "quorate"),
        ]);
        all.extend(self.common.labels.clone().into_iter().chain(self.selector()));
        Metadata { labels: all, annotations: self.common.annotations.clone() }
    }

    pub(crate) fn reference(&self) -> OwnerReference {
        OwnerReference {
            api_version: "quorate.dev/v1".into(),
            kind: format!("{:?}", self.kind),
            name: self.name.clone(),
            uid: self.uid.clone(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }

    pub(crate) fn child(&self, name: &str) -> ObjectMeta {
        ObjectMeta { owner_references: Some(vec![self.reference()]), ..named(name, self.metadata()) }
    }

    /// For an object that outlives the resource.
    pub(crate) fn heir(&self, name: &str) -> ObjectMeta {
        named(name, self.metadata().never_pruned())
    }
}

fn named(name: &str, Metadata { labels, annotations }: Metadata) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.to_owned()),
        labels: Some(labels),
        annotations: Some(annotations),
        ..Default::default()
    }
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
            format!("the {kind:?} {name} exists and belongs to something else: remove it, or choose another name");
        self.get(kind, name).filter(|object| !self.is_ours(object)).map(|_| Problem::new("metadata.name", message))
    }

    /// The write that makes the child as it should be, if it is not.
    pub fn apply(&self, child: &Child) -> Option<Write> {
        let in_place = |live: &Value| is_as_applied(live, &child.body) || self.world.rewrites.knows(live, &child.body);
        (!self.get(child.kind, &child.name).is_some_and(in_place)).then(|| child.write(Verb::Apply))
    }

    /// The write that removes an object of ours, if there is one.
    pub fn delete(&self, kind: Kind, name: &str) -> Option<Write> {
        let metadata = &self.get(kind, name).filter(|object| self.is_ours(object))?["metadata"];
        let uid = metadata["uid"].as_str().filter(|_| metadata["deletionTimestamp"].is_null())?.to_owned();
        Some(Write { kind, name: name.to_owned(), verb: Verb::Delete { uid } })
    }
}

/// The objects that a webhook changed as they were applied, by uid. Applying them again would only fight it.
/// Forgetting them costs one write each.
#[derive(Default)]
pub struct Rewrites(Mutex<BTreeMap<String, String>>);

impl Rewrites {
    fn entry(live: &Value, body: &Value) -> (String, String) {
        let metadata = &live["metadata"];
        let content = json!([body, live["spec"], live["data"], metadata["labels"], metadata["annotations"]]);
        (metadata["uid"].to_string(), digest(&content))
    }

    pub(crate) fn note(&self, stored: &Value, body: &Value) {
        if !is_as_applied(stored, body) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).extend([Self::entry(stored, body)]);
        }
    }

    fn knows(&self, live: &Value, body: &Value) -> bool {
        let (uid, content) = Self::entry(live, body);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&uid) == Some(&content)
    }
}

fn is_as_applied(live: &Value, body: &Value) -> bool {
    // A list's items come without their kind.
    let mut fields = body.as_object().into_iter().flatten();
    fields.all(|(field, wanted)| ["apiVersion", "kind"].contains(&field.as_str()) || covers(&live[field], wanted))
}

/// Whether `live` has all that is `wanted`. The API server adds defaults, drops zero values, and rewrites quantities.
fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, wanted)| covers(&live[name], wanted)),
        (_, Value::Array(items)) => {
            items.iter().all(|wanted| live.as_array().into_iter().flatten().any(|live| covers(live, wanted)))
        }
        (Value::Null, _) => *wanted == false || *wanted == 0 || *wanted == "" || wanted.is_null(),
        (Value::String(live), Value::String(wanted)) if live != wanted && live.len().max(wanted.len()) <= 32 => {
            quantity::millis(live).is_some_and(|amount| Some(amount) == quantity::millis(wanted))
        }
        _ => live == wanted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_api_server_does_to_an_object_is_no_difference() {
        let wanted = json!({"cpu": "2000m", "ports": [{"port": 1}], "readOnly": false, "labels": {}, "start": 0});
        assert!(covers(
            &json!({"cpu": "2", "ports": [{"port": 7}, {"port": 1, "protocol": "TCP"}], "more": 1}),
            &wanted
        ));
    }

    #[test]
    fn an_edit_by_hand_is_a_difference() {
        let wanted = json!({"replicas": 3, "image": "a", "ports": [{"port": 1}]});
        for edit in
            [json!({"replicas": 0}), json!({"replicas": null}), json!({"image": "b"}), json!({"ports": [{"port": 2}]})]
        {
            let mut live = wanted.clone();
            live.as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
            assert!(!covers(&live, &wanted), "{edit}");
        }
    }
}
