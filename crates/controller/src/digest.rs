use serde_json::Value;
use sha2::{Digest, Sha256};

/// A short hash that depends on the value alone. Revisions are made of it, so it never changes.
pub(crate) fn digest(value: &Value) -> String {
    let mut canonical = value.clone();
    canonical.sort_all_objects();
    hex::encode(&Sha256::digest(canonical.to_string())[..6])
}
