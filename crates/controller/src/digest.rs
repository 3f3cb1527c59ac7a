use serde_json::Value;
use sha2::{Digest, Sha256};

/// A short hash that depends on the value alone. Revisions are made of it, so it never changes.
pub fn digest(value: &Value) -> String {
    hex::encode(&Sha256::digest(serde_json::to_vec(value).unwrap_or_default())[..6])
}

/// The order would change the hash if a dependency turned on serde_json's `preserve_order`.
#[test]
fn the_order_of_keys_does_not_count() {
    assert_eq!(digest(&serde_json::json!({"a": 1, "b": 2})), digest(&serde_json::json!({"b": 2, "a": 1})));
}
