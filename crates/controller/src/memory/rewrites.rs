//! The objects that a webhook changed as they were applied.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use crate::digest::digest;
use crate::drift::{is_as_applied, without_nulls};

/// A hash of each such object, by uid. Applying it again would only fight the webhook. Forgetting one costs one write.
#[derive(Default)]
pub struct Rewrites(Mutex<BTreeMap<String, String>>);

impl Rewrites {
    fn entry(live: &Value, body: &Value) -> (String, String) {
        let metadata = &live["metadata"];
        let content = json!([
            without_nulls(&body["spec"]),
            body["metadata"],
            body["data"],
            live["spec"],
            live["data"],
            metadata["labels"],
            metadata["annotations"]
        ]);
        (metadata["uid"].to_string(), digest(&content))
    }

    pub fn note(&self, stored: &Value, body: &Value) {
        if !is_as_applied(stored, body) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).extend([Self::entry(stored, body)]);
        }
    }

    pub fn knows(&self, live: &Value, body: &Value) -> bool {
        let (uid, content) = Self::entry(live, body);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&uid) == Some(&content)
    }
}
