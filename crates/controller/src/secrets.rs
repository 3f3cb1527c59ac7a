//! The content of a Secret that Quorate keeps.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::children::{Child, Existing};
use crate::world::{Kind, decode};

/// Has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default)]
pub(crate) struct Entries(BTreeMap<String, ByteString>);

impl Entries {
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.to_owned(), ByteString(value.into_bytes()))).collect())
    }

    pub fn read(existing: &Existing<'_>, name: &str) -> Option<Self> {
        Some(Self(decode::<Secret>(existing.get(Kind::Secret, name)?).ok()?.data.unwrap_or_default()))
    }

    /// Empty if there is no such key.
    pub fn text(&self, key: &str) -> String {
        self.0.get(key).map(|bytes| String::from_utf8_lossy(&bytes.0).into_owned()).unwrap_or_default()
    }

    pub fn secret(&self, metadata: ObjectMeta) -> Secret {
        Secret { metadata, data: Some(self.0.clone()), ..Default::default() }
    }

    pub fn child(&self, metadata: ObjectMeta) -> Child {
        Child::new(Kind::Secret, &self.secret(metadata))
    }
}
