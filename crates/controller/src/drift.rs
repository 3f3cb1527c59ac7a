//! Whether a live object is still as it was applied.

use quorate_api::quantity;
use serde_json::Value;

/// These parts decide who may connect or be evicted, so they must match exactly: an added field is drift too.
const EXACT: [(&str, &str); 4] = [
    ("PodDisruptionBudget", "/spec"),
    ("NetworkPolicy", "/spec"),
    ("Service", "/spec/selector"),
    ("Service", "/spec/loadBalancerSourceRanges"),
];

fn exact_parts(body: &Value) -> impl Iterator<Item = &'static str> {
    EXACT.into_iter().filter(|(kind, _)| body["kind"] == *kind).map(|(_, pointer)| pointer)
}

pub fn is_as_applied(live: &Value, body: &Value) -> bool {
    // A list's items come without their kind.
    let mut fields = body.as_object().into_iter().flatten();
    let is_exact = |pointer| match (live.pointer(pointer), body.pointer(pointer)) {
        (Some(live), Some(wanted)) => without_nulls(live) == without_nulls(wanted),
        // A source range that the spec does not ask for only narrows who gets in.
        (_, wanted) => wanted.is_none(),
    };
    fields.all(|(field, wanted)| ["apiVersion", "kind"].contains(&field.as_str()) || covers(&live[field], wanted))
        && exact_parts(body).all(is_exact)
}

/// Server-side apply leaves a field that someone else has added, unless the field is applied as `null`.
pub fn with_additions_removed(live: &Value, body: &Value) -> Value {
    let mut cleaned = body.clone();
    if exact_parts(body).any(|pointer| pointer == "/spec") {
        let added = live["spec"].as_object().into_iter().flatten();
        for (field, _) in added.filter(|(field, value)| !value.is_null() && body["spec"][field].is_null()) {
            cleaned["spec"][field] = Value::Null;
        }
    }
    cleaned
}

pub fn without_nulls(value: &Value) -> Value {
    let mut value = value.clone();
    value.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    value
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
    use serde_json::json;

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
    fn an_addition_to_a_policy_or_a_pdb_is_a_difference_and_is_removed() {
        let object = |kind: &str, spec: Value| json!({"kind": kind, "spec": spec});
        let rule = json!({"ports": [{"port": 9090}], "from": [{"podSelector": {}}]});
        let cases = [
            ("NetworkPolicy", json!({"ingress": [rule]}), json!({"ingress": [rule, {}]})),
            ("PodDisruptionBudget", json!({}), json!({"minAvailable": 0})),
            ("Service", json!({"loadBalancerSourceRanges": ["a"]}), json!({"loadBalancerSourceRanges": ["a", "b"]})),
        ];
        for (kind, wanted, edited) in cases {
            assert!(is_as_applied(&object(kind, wanted.clone()), &object(kind, wanted.clone())), "{kind}");
            assert!(!is_as_applied(&object(kind, edited), &object(kind, wanted)), "{kind}");
        }
        let [live, body] =
            [json!({"minAvailable": 0}), json!({"maxUnavailable": 0})].map(|spec| object("PodDisruptionBudget", spec));
        assert_eq!(with_additions_removed(&live, &body)["spec"], json!({"maxUnavailable": 0, "minAvailable": null}));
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
