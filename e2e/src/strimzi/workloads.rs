//! Pod sets with their pods, PVCs, the entity operator's Deployment, and what those need.

use anyhow::Result;
use k8s_openapi::api::core::v1::Node as Machine;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::NAME;
use super::model::{
    AGENT_PORT, CONTROL_PORT, Model, Node, Pool, REPLICATION_PORT, STRIMZI_VERSION, Volume, labels, selector, with,
};
use super::objects::Kind;
use crate::{block_on, client, mesh};

/// On the pods that Strimzi made. It restarts a pod that has another value.
pub(super) const REVISION: &str = "strimzi.io/revision";
const SECRETS: &str = "/opt/kafka/secrets";
const INIT: &str = r#"
for pair in $ZONES; do
    if [ "${pair%=*}" = "$NODE_NAME" ]; then printf %s "${pair#*=}" > /opt/kafka/init/rack.id; fi
done
echo "nodeport.default.address=$HOST_IP" > /opt/kafka/init/external.address
"#;

/// Each of Kubernetes' nodes as `name=zone`, for an init container that cannot ask the API server.
pub(super) fn zones() -> Result<String> {
    let machines = block_on(Api::<Machine>::all(client()).list(&ListParams::default()))?.items;
    let pair = |machine: &Machine| {
        let zone = machine.labels().get("topology.kubernetes.io/zone")?;
        Some(format!("{}={zone}", machine.name_any()))
    };
    Ok(Vec::from_iter(machines.iter().filter_map(pair)).join(" "))
}

/// The sandbox has a likeness of it.
pub fn image(version: &str) -> String {
    format!("strimzi/kafka:{STRIMZI_VERSION}-kafka-{version}")
}

pub(super) fn claim(node: Node<'_>, volume: &Volume) -> Value {
    let mut metadata = node.pool.metadata(&format!("{}-{}", volume.name, node.pod()));
    metadata["annotations"] = json!({"strimzi.io/delete-claim": volume.deletes_claim.to_string()});
    if !volume.deletes_claim {
        metadata["ownerReferences"] = json!([]);
    }
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": volume.size}}});
    json!({"metadata": metadata, "spec": spec})
}

pub(super) fn pod_set(model: &Model, pool: &Pool, zones: &str) -> Value {
    let mut metadata = pool.metadata(&pool.pod_set());
    let storage = pool.resource["spec"]["storage"].to_string();
    metadata["annotations"] = json!({"strimzi.io/kafka-version": model.version(), "strimzi.io/storage": storage});
    let pods = Vec::from_iter(pool.nodes().map(|node| pod(model, node, zones)));
    json!({"metadata": metadata, "spec": {"selector": {"matchLabels": pool.selector()}, "pods": pods}})
}

fn pod(model: &Model, node: Node<'_>, zones: &str) -> Value {
    let (name, pool) = (node.pod(), node.pool);
    let own_labels = json!({
        "strimzi.io/broker-role": pool.is_broker().to_string(),
        "strimzi.io/controller-role": pool.is_controller().to_string(),
        "strimzi.io/controller": "strimzipodset",
        "strimzi.io/controller-name": pool.pod_set(),
        "strimzi.io/pod-name": name,
    });
    let annotations = json!({
        "strimzi.io/clients-ca-cert-generation": "0",
        "strimzi.io/cluster-ca-cert-generation": "0",
        "strimzi.io/cluster-ca-key-generation": "0",
        "strimzi.io/kafka-version": model.version(),
        REVISION: "00000001",
    });
    let (volumes, mounts) = volumes(model, node);
    let mut spec = json!({
        "hostname": name,
        "subdomain": format!("{NAME}-kafka-brokers"),
        "serviceAccountName": format!("{NAME}-kafka"),
        "automountServiceAccountToken": false,
        "securityContext": {"fsGroup": 0},
        "terminationGracePeriodSeconds": 30,
        "topologySpreadConstraints": pool.resource["spec"]["template"]["pod"]["topologySpreadConstraints"],
        "containers": [container(model, node, &mounts)],
        "volumes": volumes,
    });
    if pool.is_broker() {
        spec["initContainers"] = json!([init_container(model, zones)]);
    }
    let labels = with(pool.labels(), &own_labels);
    let metadata = json!({"name": name, "namespace": model.namespace, "labels": labels, "annotations": annotations});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

/// With their mounts.
fn volumes(model: &Model, node: Node<'_>) -> (Vec<Value>, Vec<Value>) {
    let (mut volumes, mut mounts) = (Vec::new(), Vec::new());
    let mut add = |name: &str, path: &str, source: Value| {
        volumes.push(with(source, &json!({"name": name})));
        mounts.push(json!({"name": name, "mountPath": path}));
    };
    let pod = node.pod();
    for Volume { name, .. } in &node.pool.volumes {
        let claim = json!({"persistentVolumeClaim": {"claimName": format!("{name}-{pod}")}});
        add(name, &format!("/var/lib/kafka/{name}"), claim);
    }
    add("strimzi-tmp", "/tmp", json!({"emptyDir": {}}));
    add("rack-volume", "/opt/kafka/init", json!({"emptyDir": {}}));
    add("kafka-metrics-and-logging", "/opt/kafka/custom-config", json!({"configMap": {"name": pod}}));
    for (name, secret) in [("certificate", pod.clone()), ("trust", format!("{NAME}-trustbundle"))] {
        add(name, &format!("{SECRETS}/{}/{secret}", model.namespace), json!({"secret": {"secretName": secret}}));
    }
    (volumes, mounts)
}

fn container(model: &Model, node: Node<'_>, mounts: &[Value]) -> Value {
    let port = |name: &str, number: u16| json!({"name": name, "containerPort": number});
    let mut ports = vec![port("tcp-kafkaagent", AGENT_PORT)];
    if node.pool.is_controller() {
        ports.push(port("tcp-ctrlplane", CONTROL_PORT));
    }
    if node.pool.is_broker() {
        ports.push(port("tcp-replication", REPLICATION_PORT));
        ports.extend(model.listeners.iter().map(|listener| port(&listener.port_name(), listener.port)));
    }
    let probed = if node.pool.is_broker() { REPLICATION_PORT } else { CONTROL_PORT };
    let directories = node.log_directories();
    json!({
        "name": "kafka",
        "image": image(model.version()),
        "command": ["/bin/sh", "-c", include_str!("start.sh")],
        "workingDir": SECRETS,
        "env": [{"name": "METADATA_LOG_DIR", "value": directories[0]}],
        "ports": ports,
        "readinessProbe": {"tcpSocket": {"port": probed}, "periodSeconds": 2},
        "volumeMounts": mounts,
    })
}

fn init_container(model: &Model, zones: &str) -> Value {
    let field = |name: &str, path: &str| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}});
    let zones = json!({"name": "ZONES", "value": zones});
    json!({
        "name": "kafka-init",
        "image": image(model.version()),
        "command": ["/bin/sh", "-c", INIT],
        "env": [field("NODE_NAME", "spec.nodeName"), field("HOST_IP", "status.hostIP"), zones],
        "volumeMounts": [{"name": "rack-volume", "mountPath": "/opt/kafka/init"}],
    })
}

/// The nodes' account, its right to read their Secrets, and their PDB.
pub(super) fn shared(model: &Model) -> [(Kind, Value); 4] {
    let name = format!("{NAME}-kafka");
    let metadata = model.metadata(&name);
    let secrets = Vec::from_iter(model.nodes().map(Node::pod).chain([format!("{NAME}-trustbundle")]));
    let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "resourceNames": secrets, "verbs": ["get"]}]);
    let binding = json!({
        "metadata": model.metadata(&format!("{name}-role")),
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": model.namespace}],
    });
    let budget = json!({"minAvailable": model.nodes().count() - 1, "selector": {"matchLabels": selector()}});
    [
        (Kind::ACCOUNT, json!({"metadata": metadata})),
        (Kind::ROLE, json!({"metadata": metadata, "rules": rules})),
        (Kind::ROLE_BINDING, binding),
        (Kind::PDB, json!({"metadata": metadata, "spec": budget})),
    ]
}

/// Its pod does nothing. The stand-in for the topic and user operators works for as long as that pod exists.
pub(super) fn entity_operator(model: &Model) -> Value {
    let name = format!("{NAME}-entity-operator");
    let labels = labels("entity-operator", &name);
    let containers = [("topic-operator", "8080"), ("user-operator", "8081")]
        .map(|(container, port)| mesh::stand_in(container, &["app", port]));
    let spec = json!({
        "replicas": 1,
        "strategy": {"type": "Recreate"},
        "selector": {"matchLabels": with(selector(), &json!({"strimzi.io/name": name}))},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
    });
    json!({"metadata": model.metadata_with(&name, labels), "spec": spec})
}
