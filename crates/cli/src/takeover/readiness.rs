//! Why a Strimzi cluster cannot be taken over as it is now, each with its cure.

use std::collections::BTreeSet;

use quorate_api::ClusterLayout;
use quorate_api::adoption::{StrimziCa, ca_secrets};
use quorate_kafka_config::{Release, Version};
use serde_json::Value;

use super::object::{Object, named};
use super::progress::some_of;
use super::strimzi::{self, Node, PAUSE, Strimzi, TOPIC_OPERATOR, USER_OPERATOR};

const MANUAL_ROLL: &str = "strimzi.io/manual-rolling-update";
const WIPE: &str = "strimzi.io/delete-pod-and-pvc";

/// The reasons that leave nothing to convert. The others are looked for only once there are none of these.
pub fn fundamental(strimzi: &Strimzi) -> Vec<String> {
    let mut reasons = Vec::from_iter(unreconciled(&strimzi.kafka));
    reasons.extend(unsupported(strimzi));
    reasons.extend(strimzi.pools.iter().filter_map(ephemeral));
    reasons
}

pub fn refusals(strimzi: &Strimzi) -> Vec<String> {
    let mut reasons = Vec::new();
    reasons.extend(strimzi.pools.iter().filter_map(|pool| of_pool(strimzi, pool)));
    reasons.extend(strimzi.nodes().iter().filter_map(|node| of_node(strimzi, node)));
    reasons.extend(StrimziCa::BOTH.into_iter().filter_map(|ca| changing_ca(strimzi, ca)));
    reasons.extend(missing_cas(strimzi));
    reasons.extend(rebalancing(strimzi));
    reasons.extend(of_dependents(strimzi));
    reasons
}

fn unreconciled(kafka: &Value) -> Option<String> {
    let lacks = |key: &str| kafka["status"][key].text().is_empty();
    let why = if kafka.is_being_deleted() {
        "is being deleted".to_owned()
    } else if kafka.has_flag(PAUSE) {
        format!("is paused, so its status says nothing: remove {PAUSE}, and wait until it is Ready")
    } else if let Some(failure) = kafka.condition("NotReady") {
        format!("is not Ready: deal with what Strimzi reports, which is: {}", failure["message"].text())
    } else if !kafka.is_ready() || !kafka.is_current() || lacks("clusterId") || lacks("kafkaVersion") {
        "has a spec that Strimzi has yet to reconcile: wait until it is Ready".to_owned()
    } else {
        return None;
    };
    Some(format!("{} {why}", kafka.id()))
}

fn unsupported(strimzi: &Strimzi) -> Option<String> {
    let status = &strimzi.kafka["status"];
    // The status of a Kafka that is not ready may lack both versions.
    let version = status["kafkaVersion"].as_str().or(strimzi.kafka["spec"]["kafka"]["version"].as_str())?;
    let old_metadata = status["kafkaMetadataVersion"].as_str().filter(|it| it.parse::<Release>().is_err());
    let is_off =
        |part: &str, usual: &str| status["clusterSecurity"][part]["type"].as_str().is_some_and(|it| it != usual);
    if version.parse::<Version>().is_err() {
        Some(format!("the cluster runs Kafka {version:?}, and Quorate needs 4.0 or later: upgrade it under Strimzi"))
    } else if let Some(metadata) = old_metadata {
        Some(format!("the metadata version is {metadata:?}: raise spec.kafka.metadataVersion to 4.0 or later"))
    } else if is_off("encryption", "strimzi-tls") || is_off("authentication", "strimzi-mtls") {
        Some("the nodes talk to each other without mutual TLS, which Quorate needs: turn it on under Strimzi".into())
    } else {
        None
    }
}

fn ephemeral(pool: &Value) -> Option<String> {
    let storage = &pool["spec"]["storage"];
    let is_ephemeral = storage["volumes"].items().iter().chain([storage]).any(|it| it["type"] == "ephemeral");
    let why = "has ephemeral storage, which a restart empties: under Strimzi, move its nodes' work to a pool with PVCs";
    (is_ephemeral && pool["spec"]["replicas"] != 0).then(|| format!("{} {why}", pool.id()))
}

fn of_pool(strimzi: &Strimzi, pool: &Value) -> Option<String> {
    let replicas = pool["spec"]["replicas"].as_u64().unwrap_or_default();
    let pod_set = named(&strimzi.pod_sets, &format!("{}-{}", strimzi.kafka.name(), pool.name()));
    let pod_set = pod_set.unwrap_or(&Value::Null);
    let is_short = |count: &str| pod_set["status"][count].as_u64().unwrap_or_default() != replicas;
    let why = if pool.is_being_deleted()
        || !pool.is_current()
        || pool["status"]["nodeIds"].items().len() as u64 != replicas
    {
        "is being changed: wait until Strimzi has reconciled it"
    } else if ["pods", "readyPods", "currentPods"].into_iter().any(is_short) || pod_set.has_flag(MANUAL_ROLL) {
        "has pods that are not ready, or that Strimzi is about to restart: wait until that is over"
    } else {
        return None;
    };
    Some(format!("{} {why}", pool.id()))
}

fn of_node(strimzi: &Strimzi, node: &Node) -> Option<String> {
    let pod = strimzi.pod(node);
    let is_bound = |volume: &&str| {
        let pvc = named(&strimzi.pvcs, &format!("{volume}-{}", node.pod));
        pvc.is_some_and(|pvc| pvc["status"]["phase"] == "Bound" && !pvc.is_being_deleted())
    };
    let why = if !pod.is_ready() {
        "is not ready: wait until it is".to_owned()
    } else if let Some(request) = [MANUAL_ROLL, WIPE].into_iter().find(|key| pod.has_flag(key)) {
        format!("has the annotation {request}: wait until Strimzi has acted on it, or remove it")
    } else if pod.annotation(ClusterLayout::STRIMZI_VERSION).is_some_and(|own| own != strimzi.version()) {
        format!("does not run Kafka {}: let Strimzi finish the change of version", strimzi.version())
    } else if !strimzi.volumes(node).iter().all(is_bound) {
        "has a PVC that is not bound, or is being deleted: let Strimzi replace that volume first".to_owned()
    } else if strimzi.settings(node).is_empty() {
        "has no ConfigMap with server.config: wait until Strimzi has made it again".to_owned()
    } else {
        return None;
    };
    Some(format!("Pod/{} {why}", node.pod))
}

fn changing_ca(strimzi: &Strimzi, ca: StrimziCa) -> Option<String> {
    let name = strimzi.kafka.name();
    let certificate = named(&strimzi.ca_secrets, &ca.certificate_secret(name))?;
    let key = named(&strimzi.ca_secrets, &ca.key_secret(name))?;
    let generation = certificate.annotation("strimzi.io/ca-cert-generation");
    let lags = |pod: &Value| {
        let own = pod.annotation(&format!("strimzi.io/{ca}-ca-cert-generation"));
        own.zip(generation).is_some_and(|(own, latest)| own != latest)
    };
    let is_asked = certificate.has_flag("strimzi.io/force-renew") || key.has_flag("strimzi.io/force-replace");
    if is_asked || strimzi.nodes().iter().any(|node| lags(strimzi.pod(node))) {
        let cure = "wait until Strimzi has restarted every node";
        return Some(format!("the {ca} CA is being renewed or replaced, in {}: {cure}", certificate.id()));
    }
    let former = certificate["data"].as_object()?.keys().find(|key| key.starts_with("ca-") && key.ends_with(".crt"))?;
    Some(format!(
        "{} still has a former CA, in {former}: once no certificate from it is in use, remove that key, and wait until \
         Strimzi has restarted the nodes",
        certificate.id()
    ))
}

fn missing_cas(strimzi: &Strimzi) -> Option<String> {
    let mut missing = ca_secrets(strimzi.kafka.name());
    missing.retain(|name| named(&strimzi.ca_secrets, name).is_none());
    let cure = "Quorate signs with both CAs, so it needs their certificates and keys there";
    (!missing.is_empty()).then(|| format!("there is no Secret {}: {cure}", some_of(&missing)))
}

fn rebalancing(strimzi: &Strimzi) -> Option<String> {
    let is_automatic = strimzi.kafka["status"]["autoRebalance"]["state"].as_str().is_some_and(|state| state != "Idle");
    let is_running = strimzi.rebalances.iter().any(|rebalance| rebalance.condition("Rebalancing").is_some());
    (is_automatic || is_running).then(|| "Cruise Control is rebalancing: wait until it has finished, or stop it".into())
}

fn of_dependents(strimzi: &Strimzi) -> Vec<String> {
    let topics = Vec::from_iter(strimzi.topics.iter().filter(|topic| !strimzi::is_unmanaged(topic)));
    let users = Vec::from_iter(&strimzi.users);
    let mut reasons = Vec::new();
    let mut refuse = |resources: Vec<&Value>, why: &str| {
        if !resources.is_empty() {
            reasons.push(format!("{}: {why}", some_of(resources.iter().map(|resource| resource.id()))));
        }
    };
    for (operator, mut resources) in [(TOPIC_OPERATOR, topics), (USER_OPERATOR, users)] {
        if strimzi::has_operator(&strimzi.kafka, operator) {
            resources.retain(|resource| !resource.is_ready() || !resource.is_current());
            refuse(resources, "Strimzi has yet to apply the spec to Kafka: wait, or deal with what the status says");
        } else {
            let why = format!(
                "the Kafka has no entityOperator.{operator}, and a takeover cannot stop a standalone one: move to the \
                 entity operator first"
            );
            refuse(resources, &why);
        }
    }
    let secrets = BTreeSet::from_iter(strimzi.users_secrets.iter().map(Object::name));
    let lacks_secret = |user: &&Value| {
        ["scram-sha-512", "tls"].contains(&user["spec"]["authentication"]["type"].text())
            && !secrets.contains(strimzi::secret_of_user(&strimzi.kafka, user.name()).as_str())
    };
    let why = "the Secret is missing, so the credentials would change: wait until Strimzi has made it again";
    refuse(strimzi.users.iter().filter(lacks_secret).collect(), why);
    reasons
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::takeover::object::ANNOTATIONS;
    use crate::takeover::sample;

    type Change = fn(&mut Strimzi);

    #[test]
    fn a_healthy_cluster_is_taken_even_with_a_topic_that_strimzi_leaves_alone() {
        let mut strimzi = sample::strimzi();
        strimzi.topics[0].set(ANNOTATIONS, strimzi::MANAGED, "False");
        strimzi.topics[0]["status"] = json!({});
        assert_eq!([fundamental(&strimzi), refusals(&strimzi)].concat(), [""; 0]);
    }

    #[test]
    fn each_fault_has_one_reason() {
        let cases: &[(Change, &str)] = &[
            (|it| it.kafka.set(ANNOTATIONS, PAUSE, "True"), "is paused"),
            (|it| it.kafka["metadata"]["generation"] = 2.into(), "yet to reconcile"),
            (|it| it.kafka["status"]["conditions"][0]["type"] = "NotReady".into(), "is not Ready"),
            (|it| it.kafka["status"]["kafkaVersion"] = "3.9.1".into(), "upgrade it under Strimzi"),
            (|it| it.kafka["status"]["kafkaMetadataVersion"] = "3.9-IV0".into(), "raise spec.kafka.metadataVersion"),
            (|it| it.kafka["status"]["clusterSecurity"]["encryption"]["type"] = "none".into(), "mutual TLS"),
            (|it| it.kafka["status"]["autoRebalance"]["state"] = "RebalanceOnScaleUp".into(), "rebalancing"),
            (|it| it.kafka["spec"]["entityOperator"][USER_OPERATOR] = Value::Null, "standalone"),
            (|it| it.pools[0]["spec"]["storage"]["volumes"][1]["type"] = "ephemeral".into(), "ephemeral"),
            (|it| it.pools[0]["spec"]["replicas"] = 2.into(), "KafkaNodePool/brk is being changed"),
            (|it| it.pod_sets[0]["status"]["currentPods"] = 2.into(), "about to restart"),
            (|it| it.pods.truncate(3), "Pod/my-ctl-3 is not ready"),
            (|it| it.pods[0].set(ANNOTATIONS, WIPE, "true"), WIPE),
            (|it| it.pods[0].set(ANNOTATIONS, ClusterLayout::STRIMZI_VERSION, "4.2.0"), "change of version"),
            (|it| it.pvcs[1]["metadata"]["deletionTimestamp"] = "now".into(), "Pod/my-brk-0 has a PVC"),
            (|it| it.config_maps.truncate(3), "server.config"),
            (|it| it.ca_secrets[0].set(ANNOTATIONS, "strimzi.io/force-renew", "true"), "cluster CA is being renewed"),
            (|it| it.ca_secrets[2]["data"]["ca-2026.crt"] = "".into(), "former CA"),
            (|it| it.ca_secrets.truncate(3), "no Secret my-clients-ca:"),
            (|it| it.topics[0]["status"] = json!({}), "KafkaTopic/orders: Strimzi has yet"),
            (|it| it.users_secrets.clear(), "KafkaUser/alice: the Secret is missing"),
        ];
        for (change, reason) in cases {
            let mut strimzi = sample::strimzi();
            change(&mut strimzi);
            sample::assert_only(&[fundamental(&strimzi), refusals(&strimzi)].concat(), reason);
        }
    }
}
