//! A `Kafka` of `v1alpha1` or `v1beta1`, rewritten as `v1beta2`. What is not understood stays, to be reported.

use serde_json::{Value, json};

pub fn upgrade(kafka: &mut Value) {
    for section in ["/spec/kafka", "/spec/zookeeper"] {
        let Some(section) = kafka.pointer_mut(section) else { continue };
        relocate(section, "/affinity", "/template/pod/affinity");
        relocate(section, "/tolerations", "/template/pod/tolerations");
        relocate(section, "/logging/name", "/logging/valueFrom/configMapKeyRef/name");
        // The rules were written in place, and Quorate takes them only from a ConfigMap.
        if section.get_mut("metrics").map(Value::take).is_some_and(|rules| !rules.is_null()) {
            set_default(section, "/metricsConfig/type", json!("jmxPrometheusExporter"));
        }
    }
    let Some(section) = kafka.pointer_mut("/spec/kafka") else { return };
    if let Some(listeners) = section.get_mut("listeners")
        && let Some(by_name) = listeners.as_object().cloned()
    {
        let mut list = Vec::from_iter(by_name.into_iter().filter(|(_, old)| !old.is_null()).map(listener));
        list.sort_by_key(|listener| listener["port"].as_i64());
        *listeners = list.into();
    }
    move_to_listeners(section, "loadBalancerSourceRanges", &["loadbalancer"]);
    move_to_listeners(section, "externalTrafficPolicy", &["loadbalancer", "nodeport"]);
}

/// There were three listeners, each with a fixed name and port.
fn listener((name, mut listener): (String, Value)) -> Value {
    let (port, has_tls) = match name.as_str() {
        "plain" => (9092, false),
        "tls" => (9093, true),
        "external" => (9094, true),
        _ => return listener,
    };
    if name != "external" {
        set_default(&mut listener, "/type", json!("internal"));
    }
    for (path, value) in [("/name", json!(name)), ("/port", json!(port)), ("/tls", json!(has_tls))] {
        set_default(&mut listener, path, value);
    }
    for (from, to) in [
        ("/class", "/configuration/class"),
        ("/configuration/preferredAddressType", "/configuration/preferredNodePortAddressType"),
        ("/overrides/bootstrap", "/configuration/bootstrap"),
        ("/overrides/brokers", "/configuration/brokers"),
        ("/configuration/bootstrap/dnsAnnotations", "/configuration/bootstrap/annotations"),
    ] {
        relocate(&mut listener, from, to);
    }
    let address = listener.pointer_mut("/configuration/bootstrap/address").map(Value::take);
    if let Some(address) = address.filter(|address| !address.is_null()) {
        set_default(&mut listener, "/configuration/bootstrap/alternativeNames", json!([address]));
    }
    for broker in listener.pointer_mut("/configuration/brokers").and_then(Value::as_array_mut).into_iter().flatten() {
        relocate(broker, "/dnsAnnotations", "/annotations");
    }
    listener
}

/// Moves a field from the templates of the Services to the listeners of these types. If the two templates differ in it,
/// the brokers' holds for both, and the other stays.
fn move_to_listeners(section: &mut Value, key: &str, types: &[&str]) {
    let paths = ["perPodService", "externalBootstrapService"].map(|service| format!("/template/{service}/{key}"));
    let Some(value) = paths.iter().find_map(|path| section.pointer(path).filter(|it| !it.is_null()).cloned()) else {
        return;
    };
    for path in &paths {
        if let Some(old) = section.pointer_mut(path).filter(|old| **old == value) {
            *old = Value::Null;
        }
    }
    for listener in section.get_mut("listeners").and_then(Value::as_array_mut).into_iter().flatten() {
        if types.iter().any(|kind| listener["type"] == *kind) {
            set_default(listener, &format!("/configuration/{key}"), value.clone());
        }
    }
}

fn relocate(object: &mut Value, from: &str, to: &str) {
    let Some(value) = object.pointer(from).filter(|value| !value.is_null()).cloned() else { return };
    if set_default(object, to, value)
        && let Some(old) = object.pointer_mut(from)
    {
        *old = Value::Null;
    }
}

/// Returns `false` if the place is taken, or something on the way to it is not a map.
fn set_default(object: &mut Value, path: &str, value: Value) -> bool {
    let mut place = object;
    for key in path.split('/').skip(1) {
        if !place.is_null() && !place.is_object() {
            return false;
        }
        place = &mut place[key];
    }
    let is_free = place.is_null();
    if is_free {
        *place = value;
    }
    is_free
}
