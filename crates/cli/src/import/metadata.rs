//! Labels and annotations that the source puts on Services, routes, PVCs and Secrets.

use std::collections::BTreeMap;

use quorate_api::{ExposeKind, keys};
use serde_json::{Map, Value};

use super::fields::Fields;
use super::fields::Severity::Note;
use super::source::own_keys;

/// Each value by its field, which is `labels` or `annotations`, and its key.
pub type Metadata = BTreeMap<(&'static str, String), String>;

pub fn entries(field: &'static str, map: Map<String, Value>) -> Metadata {
    map.into_iter().filter_map(|(key, value)| Some(((field, key), value.as_str()?.to_owned()))).collect()
}

pub fn read(fields: &mut Fields) -> Metadata {
    ["labels", "annotations"].into_iter().flat_map(|field| entries(field, own_keys(fields, field))).collect()
}

/// That of one object in a `template`. A pool that has no template for the object has the `Kafka`'s, which is `inherited`.
pub fn of_template(template: &mut Fields, object: &str, inherited: Metadata) -> Metadata {
    let mut object = template.child(object);
    if object.is_present { read(&mut object.child("metadata")) } else { inherited }
}

/// Adds a Secret's template to `object`, as `secretLabels` and `secretAnnotations`.
pub fn with_secret_template(mut object: Value, mut secret: Fields) -> Value {
    let mut metadata = secret.child("metadata");
    let mut labels = own_keys(&mut metadata, "labels");
    for key in keys::NAMING_LABELS {
        if labels.remove(key).is_some() {
            metadata.say(Note, "labels", format_args!("{key} is left out, as Quorate sets it"));
        }
    }
    for (field, map) in [("secretLabels", labels), ("secretAnnotations", own_keys(&mut metadata, "annotations"))] {
        if !map.is_empty() {
            object[field] = Value::Object(map);
        }
    }
    object
}

pub fn write(metadata: &Metadata, object: &mut Value) {
    for ((field, key), value) in metadata {
        object[*field][key.as_str()] = value.as_str().into();
    }
}

/// For the objects through which a listener exposes one address.
#[derive(Clone, Default)]
pub struct AddressTemplates {
    pub service: Metadata,
    pub route: Metadata,
    pub ingress: Metadata,
}

impl AddressTemplates {
    /// `prefix` is `perPod` or `externalBootstrap`.
    pub fn read(template: &mut Fields, prefix: &str, inherited: Self) -> Self {
        Self {
            service: of_template(template, &format!("{prefix}Service"), inherited.service),
            route: of_template(template, &format!("{prefix}Route"), inherited.route),
            ingress: of_template(template, &format!("{prefix}Ingress"), inherited.ingress),
        }
    }

    /// Quorate gives a Service and its route the same.
    pub fn merged(&self, kind: ExposeKind) -> Metadata {
        let mut merged = self.service.clone();
        match kind {
            ExposeKind::Ingress => merged.extend(self.ingress.clone()),
            _ if kind.is_routed() => merged.extend(self.route.clone()),
            _ => {}
        }
        merged
    }
}
