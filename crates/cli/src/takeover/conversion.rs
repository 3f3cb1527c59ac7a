//! Quorate's resources for a cluster that runs: what `import` makes of Strimzi's, fitted to what the pods really have.

use std::collections::BTreeSet;

use quorate_api::{ExposeKind, ExposedService, KafkaClusterSpec, Role};
use quorate_kafka_config::{Catalog, Version, restart_defaults, size_defaults};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cluster::spec_of;
use super::object::{ANNOTATIONS, Object, items_mut, manifest_of, named, remove};
use super::progress::some_of;
use super::strimzi::{self, Strimzi, kafka_container};
use crate::import::{self, Conversion, Severity};
use crate::manifests::Manifest;

/// Those of Strimzi's image.
const IMAGE_USER: i64 = 1001;
const IMAGE_GROUP: i64 = 0;

#[derive(Default)]
pub struct Findings {
    pub notes: BTreeSet<String>,
    pub refusals: Vec<String>,
}

impl Findings {
    fn take(&mut self, conversion: &mut Conversion) {
        for (severity, text) in conversion.findings.drain(..) {
            match severity {
                Severity::IfNew | Severity::Note => drop(self.notes.insert(text)),
                Severity::Gap | Severity::Error => self.refusals.push(text),
            }
        }
    }
}

/// One of Strimzi's topics or users.
#[derive(Serialize, Deserialize)]
pub struct Dependent {
    pub strimzi: Value,
    /// `None` for a topic that is internal, or that Strimzi does not manage.
    pub quorate: Option<Value>,
}

fn manifest(object: Value) -> Manifest {
    Manifest { origin: "read from the cluster".into(), object }
}

pub fn dependents(kafka: &Value, topics: &[Value], users: &[Value]) -> (Vec<Dependent>, Findings) {
    let (unmanaged, managed): (Vec<&Value>, Vec<&Value>) =
        topics.iter().chain(users).partition(|resource| strimzi::is_unmanaged(resource));
    let mut manifests = vec![manifest(kafka.clone())];
    manifests.extend(managed.iter().map(|resource| manifest((*resource).clone())));

    let (mut all, mut findings) = (Vec::new(), Findings::default());
    for (resource, mut conversion) in managed.into_iter().zip(import::for_takeover(&manifests).into_iter().skip(1)) {
        findings.take(&mut conversion);
        let quorate = (!conversion.resource.is_null()).then(|| manifest_of(&conversion.resource));
        all.push(Dependent { strimzi: manifest_of(resource), quorate });
    }
    if !unmanaged.is_empty() {
        let names = some_of(unmanaged.iter().map(|topic| topic.name()));
        findings.notes.insert(format!("topics that Strimzi does not manage stay, and get no KafkaTopic: {names}"));
    }
    all.extend(unmanaged.into_iter().map(|topic| Dependent { strimzi: manifest_of(topic), quorate: None }));
    (all, findings)
}

/// The `KafkaCluster`, unless it cannot be made at all.
pub fn cluster(strimzi: &Strimzi) -> (Option<Value>, Findings) {
    let sources = [prepared(strimzi)].into_iter().chain(strimzi.pools.clone()).chain(strimzi.referenced.clone());
    let manifests = Vec::from_iter(sources.map(manifest));
    let mut findings = Findings::default();
    let Some(mut conversion) = import::for_takeover(&manifests).into_iter().next() else { return (None, findings) };
    findings.take(&mut conversion);
    findings.refusals.extend(strimzi.listeners().iter().filter_map(|listener| unsupported(strimzi, listener)));
    let Ok(converted) = spec_of(&conversion.resource) else { return (None, findings) };

    let mut cluster = manifest_of(&conversion.resource);
    let spec = &mut cluster["spec"];
    keep_pods(spec, strimzi, &mut findings.notes);
    keep_ports_open(spec);
    keep_node_ports(spec, &converted, strimzi);
    keep_defaults(spec, &converted, &mut findings.notes);
    findings.notes.extend(other_notes(strimzi, &converted));
    (Some(cluster), findings)
}

/// The `Kafka`, without the fields whose effect is taken from what runs.
fn prepared(strimzi: &Strimzi) -> Value {
    let mut kafka = strimzi.kafka.clone();
    kafka.unset(ANNOTATIONS, strimzi::PAUSE);
    kafka["spec"]["kafka"]["version"] = strimzi.version().into();
    remove(&mut kafka, "/spec/kafka", "metadataVersion");
    remove(&mut kafka, "/spec/kafka", "image");
    remove(&mut kafka, "/spec/kafka/template", "serviceAccount");
    // The operator keeps every name of the old certificates, so these need no Services of their own.
    for listener in items_mut(&mut kafka, "/spec/kafka/listeners").iter_mut().filter(|it| it["type"] == "internal") {
        remove(listener, "/configuration", "bootstrap");
    }
    kafka
}

fn unsupported(strimzi: &Strimzi, listener: &Value) -> Option<String> {
    let configuration = &listener["configuration"];
    let own_addresses = ["advertisedHostTemplate", "advertisedPortTemplate", "brokers"];
    let certificate = &configuration["brokerCertChainAndKey"];
    let why = if listener["type"] == "internal" && own_addresses.iter().any(|key| !configuration[*key].is_null()) {
        "is internal, and advertises addresses of its own: change its type to cluster-ip under Strimzi"
    } else if !certificate.is_null() && (certificate["certificate"] != "tls.crt" || certificate["key"] != "tls.key") {
        "has its certificate under other keys than tls.crt and tls.key: copy it to those, and name them"
    } else if strimzi.network_policy.is_none() && !listener["networkPolicyPeers"].items().is_empty() {
        "has networkPolicyPeers that Strimzi does not enforce here, and Quorate would: remove them"
    } else {
        return None;
    };
    Some(format!("the listener {} {why}", listener["name"].text()))
}

/// The image, the account, the owner of the files, and the machines that the volumes may be tied to.
fn keep_pods(spec: &mut Value, strimzi: &Strimzi, notes: &mut BTreeSet<String>) {
    let nodes = strimzi.nodes();
    for pool in items_mut(spec, "/pools") {
        let Some(node) = nodes.iter().find(|node| pool["firstNodeId"] == node.id) else { continue };
        let running = strimzi.pod(node);
        for key in ["serviceAccountName", "imagePullSecrets"] {
            if let Some(value) = running["spec"].get(key) {
                pool["pod"][key] = value.clone();
            }
        }
        pool["pod"]["securityContext"] = security_context(running, &pool["pod"]["securityContext"]);
        let name = node.pool.name();
        if running["spec"]["securityContext"]["fsGroup"].is_null() {
            notes.insert(format!("the pool {name} gets an fsGroup, so the kubelet may walk its volumes once"));
        }
        let has_memory = ["limits", "requests"].iter().any(|side| !pool["resources"][*side]["memory"].is_null());
        if pool["heap"].is_null() && !has_memory {
            notes.insert(format!("the pool {name} sets neither memory nor -Xmx, so its heap becomes 1Gi"));
        }
    }
    if let Some(image) = nodes.first().and_then(|node| kafka_container(strimzi.pod(node))["image"].as_str()) {
        spec["image"] = image.into();
    }
    let shares_hosts = ["broker", "controller"].into_iter().any(|role| {
        let mut hosts = BTreeSet::new();
        !nodes
            .iter()
            .filter(|node| node.has(role))
            .all(|node| hosts.insert(strimzi.pod(node)["spec"]["nodeName"].text()))
    });
    if shares_hosts {
        spec["sharedHosts"] = true.into();
    }
}

/// `written` is that of Strimzi's templates. On OpenShift the pod has ids that no template names.
fn security_context(pod: &Value, written: &Value) -> Value {
    let mut context = json!({"runAsUser": IMAGE_USER, "runAsGroup": IMAGE_GROUP});
    for (key, value) in [&pod["spec"]["securityContext"], written].into_iter().filter_map(Value::as_object).flatten() {
        context[key] = value.clone();
    }
    for key in ["runAsUser", "runAsGroup"] {
        if let Some(id) = kafka_container(pod)["securityContext"].get(key) {
            context[key] = id.clone();
        }
    }
    // The nodes' Secrets can be read only through this group.
    if context["fsGroup"].is_null() {
        context["fsGroup"] = context["runAsGroup"].clone();
    }
    if context["runAsUser"] == 0 {
        context["runAsNonRoot"] = false.into();
    }
    context
}

/// Strimzi lets everyone reach an anonymous listener and the metrics, and Quorate by default only the namespace.
fn keep_ports_open(spec: &mut Value) {
    let everyone =
        json!([{"namespaceSelector": {}}, {"ipBlock": {"cidr": "0.0.0.0/0"}}, {"ipBlock": {"cidr": "::/0"}}]);
    for listener in items_mut(spec, "/listeners") {
        if ["authentication", "expose", "networkPolicyPeers"].iter().all(|key| listener[*key].is_null()) {
            listener["networkPolicyPeers"] = everyone.clone();
        }
    }
    if let Some(metrics) = spec.get_mut("metrics") {
        metrics["networkPolicyPeers"] = everyone;
    }
}

/// Writes down the node ports that Kubernetes has chosen, so that a Service which is made again gets the same.
fn keep_node_ports(spec: &mut Value, converted: &KafkaClusterSpec, strimzi: &Strimzi) {
    for (written, listener) in items_mut(spec, "/listeners").iter_mut().zip(&converted.listeners) {
        let Some(expose) = listener.expose.as_ref().filter(|it| it.kind == ExposeKind::NodePort) else { continue };
        let pools = converted.pools.iter().filter(|pool| pool.has(Role::Broker));
        let brokers = pools.flat_map(|pool| pool.node_ids().map(move |id| Some((pool, id))));
        for broker in brokers.chain([None]) {
            let id = broker.map(|(_, id)| id);
            let service =
                named(&strimzi.services, &converted.layout().listener_service(strimzi.kafka.name(), listener, broker));
            let port = service.and_then(|service| service["spec"]["ports"][0]["nodePort"].as_i64());
            let Some(port) = port.filter(|_| ExposedService::new(expose, id).node_port.is_none()) else { continue };
            match id {
                Some(id) => set_node_port(&mut written["expose"]["brokers"]["overrides"], id, port),
                None => written["expose"]["bootstrap"]["nodePort"] = port.into(),
            }
        }
    }
}

fn set_node_port(overrides: &mut Value, id: i32, port: i64) {
    let mut all = overrides.items().to_vec();
    match all.iter_mut().find(|own| own["id"] == id) {
        Some(own) => own["nodePort"] = port.into(),
        None => all.push(json!({"id": id, "nodePort": port})),
    }
    *overrides = all.into();
}

/// Writes out Kafka's default wherever Quorate has another. A replication that is more than there are brokers for has
/// never been in effect, so there Quorate's lower one stands.
fn keep_defaults(spec: &mut Value, converted: &KafkaClusterSpec, notes: &mut BTreeSet<String>) {
    let Ok(catalog) = converted.version.parse::<Version>().map(Catalog::for_version) else { return };
    let by_size = size_defaults(converted.nodes_with(Role::Broker).len());
    for (key, quorates) in by_size.iter().chain(&restart_defaults()) {
        let kafkas = catalog.built_in(key).and_then(|text| text.parse::<i64>().ok());
        let (Some(kafkas), Ok(quorates)) = (kafkas, quorates.parse::<i64>()) else { continue };
        let differs = if by_size.contains_key(key) { kafkas < quorates } else { kafkas != quorates };
        if differs && !converted.config.contains_key(key) {
            spec["config"][key] = kafkas.into();
            notes.insert(format!("config.{key} is written out as it was, {kafkas}: remove it later for {quorates}"));
        }
    }
}

fn other_notes(strimzi: &Strimzi, converted: &KafkaClusterSpec) -> Vec<String> {
    let mut notes = Vec::new();
    let when = if strimzi.network_policy.is_some() { "at --finish" } else { "with the takeover" };
    if strimzi.network_policy.is_none() || !strimzi.kafka["spec"]["kafka"]["jmxOptions"].is_null() {
        notes.push(format!("ports other than Kafka's and the metrics', such as JMX's, are closed {when}"));
    }
    if converted.exporter.is_some() {
        notes.push("Strimzi's exporter runs until --finish: before that, have Prometheus scrape Quorate's".into());
    }
    let nodes = strimzi.nodes();
    let is_mounted = |pvc: &&Value| {
        nodes.iter().any(|node| strimzi.volumes(node).iter().any(|it| pvc.name() == format!("{it}-{}", node.pod)))
    };
    let unused = some_of(strimzi.pvcs.iter().filter(|pvc| !is_mounted(pvc)).map(Object::name));
    if !unused.is_empty() {
        notes.push(format!("no node uses the PVCs {unused}. They stay: delete them before a new node needs the name"));
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::takeover::object::LABELS;
    use crate::takeover::sample;

    type Change = fn(&mut Strimzi);

    fn spec_after(change: Change) -> Value {
        let mut strimzi = sample::strimzi();
        change(&mut strimzi);
        let (cluster, findings) = cluster(&strimzi);
        assert_eq!(findings.refusals, [""; 0]);
        cluster.unwrap()["spec"].take()
    }

    #[test]
    fn nodes_keep_their_ids_and_volumes_and_no_pvc_goes_with_anything() {
        let spec = spec_after(|_| {});
        let shape = |pool: &Value| json!([pool["name"], pool["formerPool"], pool["firstNodeId"], pool["replicas"]]);
        let expected = json!([["brk", null, 0, 2], ["brk-4", "brk", 4, 1], ["ctl", null, 3, 1]]);
        assert_eq!(Value::from_iter(spec["pools"].items().iter().map(shape)), expected);
        let jbod = json!({"name": "data-1", "size": "2Gi", "volumes": [{"name": "data-0", "size": "1Gi"}]});
        assert_eq!(spec["pools"][1]["storage"], jbod);
        assert_eq!(spec["pools"][2]["storage"], json!({"size": "1Gi"}));
    }

    #[test]
    fn the_spec_follows_what_runs() {
        let cases: &[(Change, &str, Value)] = &[
            (|_| {}, "/layout", json!("Strimzi")),
            (|_| {}, "/version", json!("4.3.1")),
            (|it| it.kafka["apiVersion"] = "kafka.strimzi.io/v1beta2".into(), "/image", json!("old/kafka:4.3.1")),
            (|_| {}, "/sharedHosts", Value::Null),
            (|it| it.pods[3]["spec"]["nodeName"] = "machine-0".into(), "/sharedHosts", Value::Null),
            (|it| it.pods[2]["spec"]["nodeName"] = "machine-0".into(), "/sharedHosts", json!(true)),
            (|_| {}, "/pools/0/pod/securityContext", json!({"runAsUser": 1001, "runAsGroup": 0, "fsGroup": 0})),
            (
                |it| it.pods[0]["spec"]["containers"][0]["securityContext"] = json!({"runAsUser": 7}),
                "/pools/0/pod/securityContext/runAsUser",
                json!(7),
            ),
            (
                |it| it.pods[0]["spec"]["securityContext"] = json!({"runAsGroup": 5}),
                "/pools/0/pod/securityContext/fsGroup",
                json!(5),
            ),
            (|_| {}, "/listeners/0/networkPolicyPeers/0", json!({"namespaceSelector": {}})),
            (|_| {}, "/listeners/1/expose/bootstrap/nodePort", json!(31000)),
            (|_| {}, "/listeners/1/expose/brokers/overrides/2", json!({"id": 4, "nodePort": 31004})),
            (|_| {}, "/config/default.replication.factor", json!(1)),
            (|_| {}, "/config/min.insync.replicas", json!(1)),
            (|_| {}, "/config/replica.fetch.backoff.ms", json!(1000)),
            (|_| {}, "/config/offsets.topic.replication.factor", Value::Null),
            (
                |it| it.kafka["spec"]["clusterCa"] = json!({"generateCertificateAuthority": false}),
                "/certificates",
                json!({"validity": "365d", "renewBefore": "30d", "adopted": {"clusterCa": {"readOnly": true}}}),
            ),
        ];
        for (change, pointer, expected) in cases {
            assert_eq!(spec_after(*change).pointer(pointer).unwrap_or(&Value::Null), expected, "{pointer}");
        }
    }

    #[test]
    fn what_cannot_be_carried_over_is_refused() {
        let cases: &[(Change, &str)] = &[
            (|it| it.kafka["spec"]["kafka"]["quotas"] = json!({"type": "strimzi"}), "quotas: not carried over"),
            (
                |it| it.kafka["spec"]["kafka"]["config"]["principal.builder.class"] = "io.strimzi.Builder".into(),
                "one of Strimzi's plugins",
            ),
            (
                |it| {
                    it.network_policy = None;
                    it.kafka["spec"]["kafka"]["listeners"][0]["networkPolicyPeers"] = json!([{"podSelector": {}}]);
                },
                "does not enforce",
            ),
        ];
        for (change, reason) in cases {
            let mut strimzi = sample::strimzi();
            change(&mut strimzi);
            sample::assert_only(&cluster(&strimzi).1.refusals, reason);
        }
    }

    #[test]
    fn a_user_keeps_its_secret_and_no_gitops_tool_tracks_it() {
        let mut strimzi = sample::strimzi();
        strimzi.kafka["spec"]["entityOperator"]["userOperator"]["secretPrefix"] = "kafka-".into();
        strimzi.topics[0].set(ANNOTATIONS, strimzi::MANAGED, "false");
        strimzi.users[0].set(LABELS, "app.kubernetes.io/instance", "application");
        let (all, findings) = dependents(&strimzi.kafka, &strimzi.topics, &strimzi.users);
        assert_eq!(findings.refusals, [""; 0]);
        let user = all[0].quorate.as_ref().unwrap();
        assert_eq!(
            (user["spec"]["secretName"].text(), user.label("app.kubernetes.io/instance")),
            ("kafka-alice", None)
        );
        assert_eq!((all[1].strimzi.name(), &all[1].quorate), ("orders", &None));
    }
}
