//! A `KafkaConnect`'s spec, and the access to Kafka that a mirror has too.

use quorate_kafka_config::{Settings, Version};

pub use crate::checks::connect_settings::{ALLOWLIST, chosen, has_allowlist, key_objection};
use crate::checks::{connect_settings, jvm_options, logging, plugins};
use crate::validate::common_problems;
use crate::{
    CONNECT_CONTAINER, ClusterAccess, ConnectIdentity, ExternalKafka, KafkaConnectSpec, Lifetimes, Problem,
    SaslMechanism, collision_key,
};

const SMALLEST_HEAP_MEBIBYTES: u64 = 128;
const LONGEST_TOPIC: usize = 249;

pub fn problems(spec: &KafkaConnectSpec) -> Vec<Problem> {
    let mut problems = access_problems("spec", &spec.access);
    if spec.listener.is_some() && spec.access.external.is_some() {
        problems.push(Problem::new("spec.listener", "is for spec.cluster: remove it"));
    }
    problems.extend(version(spec).err());
    problems.extend(identity_problems(&spec.identity_or(ConnectIdentity::derived("", "namespace", "name"))));
    chosen(spec, &mut problems);
    problems.extend(connect_settings::secret_problems(spec));
    log_levels(spec, &mut problems);
    problems.extend(plugins::problems(&spec.plugins));
    problems.extend(jvm_options::problems_at("spec", &spec.jvm_options));
    problems.extend(spec.sizing().problems("spec", SMALLEST_HEAP_MEBIBYTES));
    problems.extend(spec.pod.iter().flat_map(|pod| pod.problems("spec.pod", CONNECT_CONTAINER)));
    problems.extend(common_problems(&spec.common_labels, &spec.common_annotations, spec.restarts.as_ref()));
    Lifetimes::of(spec.certificates.as_ref(), &mut problems);
    if spec.certificates.as_ref().is_some_and(|it| it.clients_ca.is_some() || it.adopted.is_some()) {
        let message = "the REST port has a CA of its own, so that no Kafka client can call it: keep only the durations";
        problems.push(Problem::new("spec.certificates", message));
    }
    if let Some(it) = &spec.certificates {
        let maps = [("secretLabels", &it.secret_labels), ("secretAnnotations", &it.secret_annotations)];
        for (field, _) in maps.into_iter().filter(|(_, map)| !map.is_empty()) {
            let message = "is only for a KafkaCluster or a ZooKeeperEnsemble: remove it";
            problems.push(Problem::new(format!("spec.certificates.{field}"), message));
        }
    }
    problems
}

pub fn log_levels(spec: &KafkaConnectSpec, problems: &mut Vec<Problem>) -> Settings {
    logging::levels("spec.logging", spec.logging.as_ref(), problems)
}

/// `None` if it is to be the cluster's.
pub fn version(spec: &KafkaConnectSpec) -> Result<Option<Version>, Problem> {
    let problem = |message: String| Problem::new("spec.version", message);
    match &spec.version {
        Some(text) => text.trim().parse::<Version>().map(Some).map_err(|error| problem(error.to_string())),
        None if spec.access.external.is_some() || spec.image.is_some() => {
            Err(problem("is needed with spec.external or spec.image: give the workers' release, such as 4.3.1".into()))
        }
        None => Ok(None),
    }
}

/// `at` is the field that has `cluster` or `external`.
pub fn access_problems(at: &str, access: &ClusterAccess) -> Vec<Problem> {
    match (&access.cluster, &access.external) {
        (Some(_), None) => Vec::new(),
        (None, Some(external)) => external_problems(&format!("{at}.external"), external),
        _ => vec![Problem::new(format!("{at}.cluster"), "give exactly one of cluster and external")],
    }
}

fn external_problems(at: &str, external: &ExternalKafka) -> Vec<Problem> {
    let is_address = |server: &String| {
        let is_host = |host: &str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._[]:".contains(&byte));
        let parts = server.rsplit_once(':');
        parts.is_some_and(|(host, port)| !host.is_empty() && is_host(host) && port.parse::<u16>().is_ok())
    };
    let (servers, tls, sasl) = (external.servers(), external.tls.as_ref(), external.sasl.as_ref());
    let faults = [
        (
            servers.is_empty() || !servers.iter().all(is_address),
            "bootstrapServers",
            "give each server as host:port, with commas between them",
        ),
        (
            tls.is_some_and(|tls| tls.certificate_from.is_some() != tls.key_from.is_some()),
            "tls",
            "give both certificateFrom and keyFrom, or neither",
        ),
        (
            tls.is_none() && sasl.is_some_and(|sasl| sasl.mechanism == SaslMechanism::Plain),
            "sasl.mechanism",
            "PLAIN would send the password unencrypted: add tls: {}, or use SCRAM",
        ),
        (
            sasl.is_some_and(|sasl| sasl.username.trim().contains(char::is_control)),
            "sasl.username",
            "has a line break or another control character: remove it",
        ),
    ];
    let found = faults.into_iter().filter(|(is_wrong, ..)| *is_wrong);
    found.map(|(_, field, message)| Problem::new(format!("{at}.{field}"), message)).collect()
}

fn identity_problems(identity: &ConnectIdentity) -> Vec<Problem> {
    let [(group_field, group), topics @ ..] = identity.names();
    let mut problems = Vec::new();
    // An ACL for the name `*` would be one for every group.
    if group.is_empty() || group.contains(|c: char| c.is_control() || c == '*') || group.contains("${") {
        problems.push(Problem::new(group_field, "give a name with no *, no ${ and no control character"));
    }
    for (index, (field, topic)) in topics.iter().enumerate() {
        let is_name = (1..=LONGEST_TOPIC).contains(&topic.len())
            && topic.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
            && !collision_key(topic).starts_with("__")
            && *topic != ".";
        let twin = topics[..index].iter().find(|(_, earlier)| collision_key(earlier) == collision_key(topic));
        if !is_name {
            let message = "use ASCII letters, digits, '.', '_' and '-', and do not start with __";
            problems.push(Problem::new(*field, message));
        } else if let Some((other, _)) = twin {
            problems.push(Problem::new(*field, format!("is the same topic as {other}: give each its own")));
        }
    }
    problems
}

#[test]
fn what_is_wrong_is_refused_by_its_field() {
    use serde_json::json;

    let from = json!({"name": "s", "key": "k"});
    let external = |external: serde_json::Value| json!({"cluster": null, "version": "4.3.1", "external": external});
    let sasl = |mechanism: &str| json!({"mechanism": mechanism, "username": "me", "passwordFrom": from});
    for (fields, expected) in [
        (json!({}), ""),
        (json!({"version": " v4.3.1\r\n", "groupId": "connect-cluster"}), ""),
        (external(json!({"bootstrapServers": "SASL_SSL://A:9093, [::1]:9093\r\n", "sasl": sasl("SCRAM-SHA-256")})), ""),
        (json!({"cluster": null}), "spec.cluster"),
        (json!({"external": {"bootstrapServers": "a:1"}, "version": "4.3.1"}), "spec.cluster"),
        (json!({"cluster": null, "external": {"bootstrapServers": "a:1"}}), "spec.version"),
        (json!({"image": "mine:1"}), "spec.version"),
        (json!({"version": "3.9.0"}), "spec.version"),
        (external(json!({"bootstrapServers": "a"})), "spec.external.bootstrapServers"),
        (external(json!({"bootstrapServers": "me:secret@a:1"})), "spec.external.bootstrapServers"),
        (external(json!({"bootstrapServers": "a:1", "tls": {"keyFrom": from}})), "spec.external.tls"),
        (external(json!({"bootstrapServers": "a:1", "sasl": sasl("PLAIN")})), "spec.external.sasl.mechanism"),
        (json!({"groupId": "*"}), "spec.groupId"),
        (json!({"configStorageTopic": "*"}), "spec.configStorageTopic"),
        (json!({"offsetStorageTopic": "__consumer_offsets"}), "spec.offsetStorageTopic"),
        (json!({"configStorageTopic": "a.b", "statusStorageTopic": "a_b"}), "spec.statusStorageTopic"),
        (json!({"heap": "1Mi"}), "spec.heap"),
        (json!({"jvmOptions": ["-Xmx1g"]}), "spec.jvmOptions[0]"),
        (json!({"certificates": {"clientsCa": {"secretName": "ca"}}}), "spec.certificates"),
    ] {
        let mut spec = json!({"cluster": {"name": "orders"}});
        spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let found = problems(&serde_json::from_value(spec).unwrap());
        assert_eq!(Vec::from_iter(found.into_iter().map(|it| it.field)).join(" "), expected, "{fields}");
    }
}
