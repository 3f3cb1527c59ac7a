//! What a pool's nodes are told: an immutable ConfigMap for each revision, and one that changes under running nodes.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_node_spec::{LEAVING_VOLUMES, LiveSpec, file};
use serde_json::json;

use crate::digest::digest;
use crate::nodes::node_set::NodeSet;
use crate::objects::child::{Child, labels};
use crate::objects::existing::{Existing, label};
use crate::objects::secrets::SecretData;
use crate::ports::kubernetes::Kind;
use crate::state::{FIXED_CONFIG, WITH_SECRET, WITHOUT_SECRET};

impl NodeSet {
    /// The hash covers the secret settings only through the revision, where they are salted, so the name reveals
    /// nothing.
    pub fn fixed_config_name(&self) -> String {
        self.layout().fixed_config(&digest(&json!([self.node_spec, self.revision.hash()])))
    }

    /// The mutable ConfigMap: `spec`, and the kind's other files.
    pub fn live_config(&self, spec: &LiveSpec, others: Vec<(&str, String)>) -> Child {
        let own = [(file::LIVE, format!("{:#}", json!(spec))), (file::RESOURCE_UID, self.owner.uid.clone())];
        let leaving = Vec::from_iter(self.volumes.iter().filter(|it| it.is_being_removed()).map(|it| &it.name));
        let leaving = (!leaving.is_empty()).then(|| (LEAVING_VOLUMES, json!(leaving).to_string()));
        Child::config_map(self.child(&self.layout().live_config()), others.into_iter().chain(own).chain(leaving))
    }

    fn fixed_child(&self, name: &str, marker: &str) -> ObjectMeta {
        let mut metadata = self.child(name);
        metadata.labels.get_or_insert_default().extend(labels([(FIXED_CONFIG, marker)]));
        metadata
    }

    /// Secret settings are copied, so that a new value reaches a node only in a rolling restart.
    pub fn fixed_config(&self) -> Vec<Child> {
        let has_secret = !self.secret_settings.is_empty();
        let metadata =
            self.fixed_child(&self.fixed_config_name(), if has_secret { WITH_SECRET } else { WITHOUT_SECRET });
        let data = BTreeMap::from([(file::NODE.to_owned(), format!("{:#}", json!(self.node_spec)))]);
        let config =
            ConfigMap { metadata: metadata.clone(), immutable: Some(true), data: Some(data), ..Default::default() };
        let mut children = vec![Child::new(&config)];
        if has_secret {
            let secret =
                SecretData::new([(file::SECRET_SETTINGS, json!(self.secret_settings).to_string())]).secret(metadata);
            children.push(Child::new(&Secret { immutable: Some(true), ..secret }));
        }
        children
    }

    /// The config of an earlier revision, with today's labels and annotations.
    pub fn earlier_fixed_config(&self, kind: Kind, name: &str, existing: &Existing) -> Option<Child> {
        let metadata = self.fixed_child(name, label(existing.metadata(kind, name)?, FIXED_CONFIG)?);
        let immutable = Some(true);
        Some(match kind {
            Kind::Secret => Child::new(&Secret {
                metadata,
                immutable,
                data: existing.get::<Secret>(name)?.data,
                ..Default::default()
            }),
            _ => {
                let data = existing.get::<ConfigMap>(name)?.data;
                Child::new(&ConfigMap { metadata, immutable, data, ..Default::default() })
            }
        })
    }
}
