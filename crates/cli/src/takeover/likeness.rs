//! Whether a `KafkaCluster` describes the nodes and listeners that run. The user may have edited it.

use std::collections::BTreeSet;

use quorate_api::{AuthenticationKind, ClusterLayout, KafkaClusterSpec, Listener, Role};
use serde_json::Value;

use super::object::Object;
use super::strimzi::{Node, Strimzi};

const CURE: &str = "write it as --dry-run shows it without -f, and change it after --finish";

pub fn refusals(spec: &KafkaClusterSpec, strimzi: &Strimzi) -> Vec<String> {
    let nodes = strimzi.nodes();
    let size: usize = spec.pools.iter().map(|pool| pool.node_ids().len()).sum();
    let mut listeners = spec.listeners.iter();
    let has_listeners = spec.listeners.len() == strimzi.listeners().len()
        && listeners.all(|new| strimzi.listeners().iter().any(|old| is_alike(new, old)));
    let had_authorizer = !strimzi.kafka["spec"]["kafka"]["authorization"].is_null();
    let deletes_pvcs = spec.storage().any(|storage| storage.goes_with_resource() || storage.goes_with_node());
    let faults = [
        (spec.layout() != ClusterLayout::Strimzi, "spec.layout is not Strimzi"),
        (spec.version != strimzi.version(), "spec.version is not the one that runs"),
        (spec.paused, "spec.paused is set"),
        (size != nodes.len(), "spec.pools has another number of nodes"),
        (deletes_pvcs, "a pool's storage.whenDeleted or whenScaled is Delete"),
        (!has_listeners, "spec.listeners differ from Strimzi's in name, port, TLS, authentication or type"),
        (spec.authorization.is_some() != had_authorizer, "spec.authorization would be turned on or off"),
    ];
    let faults = faults.into_iter().filter(|(applies, _)| *applies).map(|(_, fault)| fault.to_owned());
    let all = faults.chain(nodes.iter().filter_map(|node| of_node(spec, strimzi, node)));
    all.map(|fault| format!("{fault}: {CURE}")).collect()
}

fn is_alike(new: &Listener, old: &Value) -> bool {
    let authentication = match old["authentication"]["type"].as_str() {
        None => None,
        Some("scram-sha-512") => Some(AuthenticationKind::Scram),
        Some("tls") => Some(AuthenticationKind::MutualTls),
        Some(_) => Some(AuthenticationKind::Custom),
    };
    let exposure = new.expose.as_ref().map_or_else(|| "internal".to_owned(), |expose| expose.kind.to_string());
    old["name"] == new.name
        && old["port"] == new.port
        && (old["tls"] == true) == new.tls.is_some()
        && authentication == new.authentication_kind()
        && old["type"].text().replace('-', "").eq_ignore_ascii_case(&exposure)
}

fn of_node(spec: &KafkaClusterSpec, strimzi: &Strimzi, node: &Node) -> Option<String> {
    let pod = &node.pod;
    let found = spec.pools.iter().find(|pool| {
        let mut ids = pool.node_ids();
        ids.any(|id| i64::from(id) == node.id) && pool.name_in_pods() == node.pool.name()
    });
    let Some(pool) = found else { return Some(format!("no pool has the pod {pod}")) };
    let first = pool.storage.first_volume();
    let further = pool.storage.volumes.iter().map(|volume| volume.name.as_str());
    let metadata_log = format!("/var/lib/kafka/{first}/kafka-log{}", node.id);
    let why = if pool.has(Role::Broker) != node.has("broker") || pool.has(Role::Controller) != node.has("controller") {
        "roles are not those"
    } else if BTreeSet::from_iter(further.chain([first])) != BTreeSet::from_iter(strimzi.volumes(node)) {
        "storage has not the volumes"
    } else if strimzi.settings(node).get("metadata.log.dir").is_some_and(|path| *path != metadata_log) {
        "storage.name is not the volume with the metadata log"
    } else {
        return None;
    };
    Some(format!("{}.{why} of the pod {pod}", pool.field()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::takeover::cluster::spec_of;
    use crate::takeover::{conversion, sample};

    type Edit = fn(&mut Value);

    fn refusals_after(edit: Edit) -> Vec<String> {
        let strimzi = sample::strimzi();
        let mut cluster = conversion::cluster(&strimzi).0.unwrap();
        edit(&mut cluster["spec"]);
        refusals(&spec_of(&cluster).unwrap(), &strimzi)
    }

    #[test]
    fn only_what_clients_and_volumes_depend_on_is_fixed() {
        assert_eq!(refusals_after(|spec| spec["restarts"] = json!({"probation": "0s"})), [""; 0]);
        let cases: &[(Edit, &str)] = &[
            (|spec| spec["layout"] = Value::Null, "spec.layout"),
            (|spec| spec["version"] = "4.3.0".into(), "spec.version"),
            (|spec| spec["authorization"] = Value::Null, "spec.authorization"),
            (|spec| spec["listeners"][1]["tls"] = Value::Null, "spec.listeners"),
            (|spec| spec["listeners"][1]["expose"]["type"] = "LoadBalancer".into(), "spec.listeners"),
            (|spec| spec["pools"][1]["replicas"] = 2.into(), "number of nodes"),
            (|spec| spec["pools"][1]["formerPool"] = Value::Null, "no pool has the pod my-brk-4"),
            (|spec| spec["pools"][1]["storage"]["volumes"] = json!([]), "has not the volumes"),
            (|spec| spec["pools"][2]["storage"]["whenDeleted"] = "Delete".into(), "whenDeleted"),
            (
                |spec| {
                    spec["pools"][1]["storage"]["name"] = "data-0".into();
                    spec["pools"][1]["storage"]["volumes"][0]["name"] = "data-1".into();
                },
                "metadata log",
            ),
        ];
        for (edit, reason) in cases {
            sample::assert_only(&refusals_after(*edit), reason);
        }
    }
}
