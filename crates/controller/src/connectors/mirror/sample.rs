//! A mirror for tests.

use quorate_api::KafkaMirrorSpec;
use serde_json::{Value, json};

/// It copies `shop\..*` from `east`. Each field of `more` replaces its own.
pub fn spec(more: Value) -> KafkaMirrorSpec {
    let mut spec =
        json!({"connect": {"name": "pipes"}, "source": {"cluster": {"name": "east"}}, "topics": [r"shop\..*"]});
    for (key, value) in more.as_object().into_iter().flatten() {
        spec[key.as_str()] = value.clone();
    }
    serde_json::from_value(spec).expect("it is a mirror's spec")
}
