//! What a set falls back on: the last proven pod template, and the list of proven revisions.
//!
//! Both are annotations of the StatefulSet, so that they change in the same write as its template. A ConfigMap has a copy,
//! for when the StatefulSet is deleted or the annotations are damaged.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{ConfigMap, PodSpec};
use kube::ResourceExt;
use quorate_api::keys;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::NodeSet;
use super::live::Live;
use crate::children::{Child, Labels, labels};
use crate::world::Kind;

/// The [`Blueprint`] to return to after a trial.
const KEPT: &str = "quorate.dev/kept-template";
/// The comma-separated revisions that have passed their probation.
const PROVEN: &str = "quorate.dev/proven-revisions";
/// The same two, as keys of the ConfigMap.
const KEPT_FILE: &str = "template.json";
const PROVEN_FILE: &str = "proven-revisions";
/// No resource's name has a dot, so no other child has this name.
pub(super) const COPY_SUFFIX: &str = ".kept-template";

/// The part of a pod template that belongs to a revision.
#[derive(Serialize, Deserialize, Clone)]
pub(super) struct Blueprint<Spec = PodSpec> {
    pub annotations: Labels,
    pub spec: Spec,
}

pub(super) struct Fallback {
    pub kept: Blueprint,
    pub proven: BTreeSet<String>,
}

impl Fallback {
    fn under(&self, kept: &str, proven: &str) -> Labels {
        let revisions = Vec::from_iter(self.proven.iter().map(String::as_str)).join(",");
        labels([(kept, &json!(self.kept).to_string()), (proven, &revisions)])
    }

    pub fn annotations(&self) -> Labels {
        self.under(KEPT, PROVEN)
    }

    pub fn copy(&self, set: &NodeSet) -> Child {
        let (metadata, data) = (set.child(&set.fallback_copy_name()), Some(self.under(KEPT_FILE, PROVEN_FILE)));
        Child::new(Kind::ConfigMap, &ConfigMap { metadata, data, ..Default::default() })
    }
}

impl NodeSet {
    pub(super) fn fallback_copy_name(&self) -> String {
        format!("{}{COPY_SUFFIX}", self.name())
    }

    /// The StatefulSet's value, and then the copy's.
    fn recorded<'a>(&self, all: &'a Live, annotation: &str, file: &str) -> impl Iterator<Item = &'a String> {
        let own = all.sets.get(&self.name()).and_then(|live| live.annotations().get(annotation));
        let copy = all.fallback_copies.get(&self.fallback_copy_name()).and_then(|copy| copy.data.as_ref()?.get(file));
        own.into_iter().chain(copy)
    }

    /// Those that can be read. The first is the one in force.
    pub(super) fn kept_templates<Spec: DeserializeOwned>(&self, all: &Live) -> impl Iterator<Item = Blueprint<Spec>> {
        let parsed = self.recorded(all, KEPT, KEPT_FILE).filter_map(|text| serde_json::from_str(text).ok());
        parsed.filter(|kept: &Blueprint<Spec>| kept.annotations.contains_key(keys::REVISION))
    }

    /// `None` if there is no record.
    pub(super) fn proven_revisions(&self, all: &Live) -> Option<BTreeSet<String>> {
        let list = self.recorded(all, PROVEN, PROVEN_FILE).next()?;
        Some(list.split(',').filter(|revision| !revision.is_empty()).map(str::to_owned).collect())
    }
}
