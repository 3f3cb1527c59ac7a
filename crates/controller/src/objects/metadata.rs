//! Labels and annotations on objects that Kubernetes creates for Quorate, changed in place.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::objects::child::Labels;
use crate::ports::kubernetes::{Kind, Verb, Write};
use crate::state::APPLIED_METADATA;

#[derive(Serialize, Deserialize, Debug, Clone, Default, PartialEq)]
pub struct Metadata {
    pub labels: Labels,
    pub annotations: Labels,
}

impl Metadata {
    /// The labels and annotations that Quorate last gave an object or a template.
    pub fn applied(object: &ObjectMeta) -> Option<Self> {
        serde_json::from_str(object.annotations.as_ref()?.get(APPLIED_METADATA)?).ok()
    }

    /// For an object that outlives its resource. Argo CD would otherwise take it for a leftover of its own.
    pub fn never_pruned(mut self) -> Self {
        self.annotations.insert("argocd.argoproj.io/sync-options".into(), "Prune=false,Delete=false".into());
        self.annotations.insert("argocd.argoproj.io/compare-options".into(), "IgnoreExtraneous".into());
        self
    }

    fn stamped(mut self) -> Self {
        self.annotations.insert(APPLIED_METADATA.into(), json!(self).to_string());
        self
    }

    /// With a record of itself, by which a later patch knows what to remove. An empty one stays empty.
    pub fn recorded(self) -> Self {
        if self == Self::default() { self } else { self.stamped() }
    }

    pub fn added_to(self, mut object: ObjectMeta) -> ObjectMeta {
        object.labels.get_or_insert_default().extend(self.labels);
        object.annotations.get_or_insert_default().extend(self.annotations);
        object
    }

    /// For a template, whose objects can then be [updated](Self::update).
    pub fn for_template(self) -> ObjectMeta {
        let Self { labels, annotations } = self.stamped();
        ObjectMeta { labels: Some(labels), annotations: Some(annotations), ..Default::default() }
    }

    pub fn update(self, kind: Kind, object: &ObjectMeta) -> Option<Write> {
        let (applied, wanted) = (Self::applied(object).unwrap_or_default().stamped(), self.stamped());
        patch(
            kind,
            object,
            changes(&applied.labels, &wanted.labels),
            changes(&applied.annotations, &wanted.annotations),
        )
    }
}

/// `None` removes a key.
pub type Changes = BTreeMap<String, Option<String>>;

pub fn changes(from: &Labels, to: &Labels) -> Changes {
    let keys = from.keys().chain(to.keys()).filter(|key| from.get(*key) != to.get(*key));
    keys.map(|key| (key.clone(), to.get(key).cloned())).collect()
}

/// The uid keeps the patch off a later object of the same name.
pub fn patch(kind: Kind, object: &ObjectMeta, labels: Changes, annotations: Changes) -> Option<Write> {
    (!labels.is_empty() || !annotations.is_empty()).then(|| Write {
        kind,
        name: object.name.clone().unwrap_or_default(),
        verb: Verb::Patch(json!({"metadata": {"uid": object.uid, "labels": labels, "annotations": annotations}})),
    })
}

/// Sets an annotation, or with `None` removes it. `None` if the object has it that way already.
pub fn annotate(kind: Kind, object: &ObjectMeta, key: &str, value: Option<String>) -> Option<Write> {
    let differs = object.annotations.as_ref().and_then(|all| all.get(key)) != value.as_ref();
    patch(kind, object, Changes::new(), [(key.to_owned(), value)].into()).filter(|_| differs)
}
