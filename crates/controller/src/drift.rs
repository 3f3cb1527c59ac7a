//! Whether a live object is still as it was applied.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use quorate_api::quantity;
use serde_json::{Value, json};

use crate::digest::digest;

/// The objects that a webhook changed as they were applied, by uid. Applying them again would only fight it.
/// Forgetting them costs one write each.
#[derive(Default)]
pub struct Rewrites(Mutex<BTreeMap<String, String>>);

impl Rewrites {
    fn entry(live: &Value, body: &Value) -> (String, String) {
        let metadata = &live["metadata"];
        let content = json!([body, live["spec"], live["data"], metadata["labels"], metadata["annotations"]]);
        (metadata["uid"].to_string(), digest(&content))
    }

    pub(crate) fn note(&self, stored: &Value, body: &Value) {
        if !is_as_applied(stored, body) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).extend([Self::entry(stored, body)]);
        }
    }

    pub(crate) fn knows(&self, live: &Value, body: &Value) -> bool {
        let (uid, content) = Self::entry(live, body);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&uid) == Some(&content)
    }
}

pub(crate) fn is_as_applied(live: &Value, body: &Value) -> bool {
    // A list's items come without their kind.
    let mut fields = body.as_object().into_iter().flatten();
    fields.all(|(field, wanted)| ["apiVersion", "kind"].contains(&field.as_str()) || covers(&live[field], wanted))
}

/// Whether `live` has all that is `wanted`. The API server adds defaults, drops zero values, and rewrites quantities.
fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, wanted)| covers(&live[name], wanted)),
        (_, Value::Array(items)) => {
            items.iter().all(|wanted| live.as_array().into_iter().flatten().any(|live| covers(live, wanted)))
        }
        (Value::Null, _) => *wanted == false || *wanted == 0 || *wanted == "" || wanted.is_null(),
        (Value::String(live), Value::String(wanted)) if live != wanted && live.len().max(wanted.len()) <= 32 => {
            quantity::millis(live).is_some_and(|amount| Some(amount) == quantity::millis(wanted))
        }
        _ => live == wanted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_api_server_does_to_an_object_is_no_difference() {
        let wanted = json!({"cpu": "2000m", "ports": [{"port": 1}], "readOnly": false, "labels": {}, "start": 0});
        assert!(covers(
            &json!({"cpu": "2", "ports": [{"port": 7}, {"port": 1, "protocol": "TCP"}], "more": 1}),
            &wanted
        ));
    }

    #[test]
    fn an_edit_by_hand_is_a_difference() {
        let wanted = json!({"replicas": 3, "image": "a", "ports": [{"port": 1}]});
        for edit in
            [json!({"replicas": 0}), json!({"replicas": null}), json!({"image": "b"}), json!({"ports": [{"port": 2}]})]
        {
            let mut live = wanted.clone();
            live.as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
            assert!(!covers(&live, &wanted), "{edit}");
        }
    }
}
