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
use serde_json::{Value, json};

use crate::nodes::inventory::Inventory;
use crate::nodes::node_set::NodeSet;
use crate::objects::child::{Child, Labels, labels};
use crate::ports::kubernetes::decode;
use crate::state::{KEPT_TEMPLATE, KEPT_TEMPLATE_FILE, PROVEN_REVISIONS, PROVEN_REVISIONS_FILE};

/// The part of a pod template that belongs to a revision.
#[derive(Serialize, Deserialize, Clone)]
pub struct RevisionTemplate<Spec = PodSpec> {
    pub annotations: Labels,
    pub spec: Spec,
}

pub struct KeptState {
    pub kept: RevisionTemplate,
    pub proven: BTreeSet<String>,
}

impl KeptState {
    fn under(&self, kept: &str, proven: &str) -> Labels {
        let revisions = Vec::from_iter(self.proven.iter().map(String::as_str)).join(",");
        labels([(kept, &json!(self.kept).to_string()), (proven, &revisions)])
    }

    pub fn annotations(&self) -> Labels {
        self.under(KEPT_TEMPLATE, PROVEN_REVISIONS)
    }

    pub fn copy(&self, set: &NodeSet) -> Child {
        let (metadata, data) =
            (set.child(&set.layout().kept_template()), Some(self.under(KEPT_TEMPLATE_FILE, PROVEN_REVISIONS_FILE)));
        Child::new(&ConfigMap { metadata, data, ..Default::default() })
    }
}

impl NodeSet {
    /// The value of the StatefulSet's annotation, and then that of the ConfigMap's copy.
    fn recorded<'a>(&self, inventory: &'a Inventory, annotation: &str, file: &str) -> impl Iterator<Item = &'a String> {
        let own =
            inventory.statefulsets.get(&self.name()).and_then(|inventory| inventory.annotations().get(annotation));
        let copy =
            inventory.config_maps.get(&self.layout().kept_template()).and_then(|copy| copy.data.as_ref()?.get(file));
        own.into_iter().chain(copy)
    }

    /// The one in force: the annotation's, or else the copy's.
    pub fn kept_template(&self, inventory: &Inventory) -> Option<RevisionTemplate> {
        let mut templates = self.kept_templates::<Value>(inventory);
        templates
            .find_map(|kept| Some(RevisionTemplate { spec: decode(&kept.spec).ok()?, annotations: kept.annotations }))
    }

    /// The annotation's and the copy's, as far as they can be parsed.
    pub fn kept_templates<Spec: DeserializeOwned>(
        &self,
        inventory: &Inventory,
    ) -> impl Iterator<Item = RevisionTemplate<Spec>> {
        let parsed = self
            .recorded(inventory, KEPT_TEMPLATE, KEPT_TEMPLATE_FILE)
            .filter_map(|text| serde_json::from_str(text).ok());
        parsed.filter(|kept: &RevisionTemplate<Spec>| kept.annotations.contains_key(keys::REVISION))
    }

    /// `None` if there is no record.
    pub fn proven_revisions(&self, inventory: &Inventory) -> Option<BTreeSet<String>> {
        let list = self.recorded(inventory, PROVEN_REVISIONS, PROVEN_REVISIONS_FILE).next()?;
        Some(list.split(',').filter(|revision| !revision.is_empty()).map(str::to_owned).collect())
    }
}
