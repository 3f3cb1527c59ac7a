//! An object that a resource owns, as it should be.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::Resource;
use serde_json::{Value, json};

use crate::digest::digest;
use crate::ports::kubernetes::{Kind, Typed, Verb, Write};
use crate::state::APPLIED_HASH;

pub type Labels = BTreeMap<String, String>;

pub fn labels<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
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
    pub fn new<T: Typed + Resource>(object: &T) -> Self {
        Self::stamped(T::KIND, object.meta(), json!(object))
    }

    /// For a kind that has no Rust type.
    pub fn untyped(kind: Kind, metadata: &ObjectMeta, spec: Value) -> Self {
        let version = kind.api_resource().api_version;
        let body = json!({"apiVersion": version, "kind": kind.to_string(), "metadata": metadata, "spec": spec});
        Self::stamped(kind, metadata, body)
    }

    fn stamped(kind: Kind, metadata: &ObjectMeta, mut body: Value) -> Self {
        body["metadata"]["annotations"][APPLIED_HASH] = digest(&body).into();
        Self { kind, name: metadata.name.clone().unwrap_or_default(), body }
    }

    pub fn config_map<'a>(metadata: ObjectMeta, files: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let data = files.into_iter().map(|(name, content)| (name.to_owned(), content)).collect();
        Self::new(&ConfigMap { metadata, data: Some(data), ..Default::default() })
    }

    pub fn apply(&self) -> Write {
        Write { kind: self.kind, name: self.name.clone(), verb: Verb::Apply(self.body.clone()) }
    }
}
