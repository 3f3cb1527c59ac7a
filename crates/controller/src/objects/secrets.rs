//! The content of a Secret that Quorate keeps.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use quorate_node_spec::file;

use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::ports::kafka::Credentials;

/// Has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default)]
pub struct SecretData(BTreeMap<String, ByteString>);

impl SecretData {
    pub fn new<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.to_owned(), ByteString(value.into_bytes()))).collect())
    }

    pub fn read(existing: &Existing, name: &str) -> Option<Self> {
        Some(Self(existing.get::<Secret>(name)?.data.unwrap_or_default()))
    }

    /// A value that the user keeps in a Secret, or what to do about its absence.
    pub fn users_text(existing: &Existing, name: &str, key: &str) -> Result<String, String> {
        let mut entries = Self::read(existing, name).ok_or(format!("there is no Secret {name}: create it"))?;
        let value = entries.0.remove(key).ok_or(format!("the Secret {name} has no key {key}: add it"))?;
        String::from_utf8(value.0).map_err(|_| format!("the key {key} of the Secret {name} is not UTF-8 text"))
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|key, _| keep(key));
    }

    pub fn set(&mut self, key: &str, value: String) {
        self.0.insert(key.to_owned(), ByteString(value.into_bytes()));
    }

    pub fn set_bytes(&mut self, key: &str, value: Vec<u8>) {
        self.0.insert(key.to_owned(), ByteString(value));
    }

    /// Empty if there is no such key.
    pub fn bytes(&self, key: &str) -> &[u8] {
        self.0.get(key).map(|bytes| bytes.0.as_slice()).unwrap_or_default()
    }

    /// Empty if there is no such key.
    pub fn text(&self, key: &str) -> String {
        self.0.get(key).map(|bytes| String::from_utf8_lossy(&bytes.0).into_owned()).unwrap_or_default()
    }

    /// For a Secret that holds a client's certificate.
    pub fn credentials(&self) -> Arc<Credentials> {
        let text = |key| self.text(key);
        Arc::new(Credentials { ca: text(file::CA), certificate: text(file::CERTIFICATE), key: text(file::KEY) })
    }

    pub fn secret(&self, metadata: ObjectMeta) -> Secret {
        Secret { metadata, data: Some(self.0.clone()), ..Default::default() }
    }

    pub fn child(&self, metadata: ObjectMeta) -> Child {
        Child::new(&self.secret(metadata))
    }
}
