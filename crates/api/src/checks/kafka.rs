//! A `KafkaCluster`'s spec.

use quorate_kafka_config::{Catalog, Release, Settings, Version};
use quorate_node_spec::METRICS_PORT;

pub use crate::checks::kafka_settings::{KafkaSettings, SecretValues};
pub use crate::checks::listeners::hosts_for_one_broker;
pub use crate::checks::logging::{LEVEL_OFF, ROOT_LOGGER, log_level};
use crate::checks::{jvm_options, listeners, logging, plugins, tenants, tiered_storage};
use crate::{ClusterLayout, KafkaClusterSpec, Pool, Problem, Role, has_handler};

pub const METADATA_VERSION_FIELD: &str = "spec.metadataVersion";
/// A pod's name is its host name.
const LONGEST_POD_NAME: usize = 63;

/// The normalized spec, without the values that have problems.
pub struct Checked {
    pub version: Version,
    pub settings: KafkaSettings,
    /// The log levels of each of `spec.pools`.
    pub loggers: Vec<Settings>,
    /// Every problem except those that [`KafkaSettings::conflicts`] finds.
    pub problems: Vec<Problem>,
}

/// Returns `Err` if the spec cannot be checked at all, because it is too large or its version is not valid.
pub fn check(name: &str, spec: &KafkaClusterSpec, secrets: &SecretValues) -> Result<Checked, Problem> {
    spec.excess().map_or(Ok(()), Err)?;
    let version: Version = spec.version.parse().map_err(|error| Problem::new("spec.version", format!("{error}")))?;
    let mut problems = spec.problems();
    problems.extend(unknown_release(version, spec.image.as_deref()));
    problems.extend(metadata_version(spec, version).err());
    problems.extend(listeners::exposure_problems(name, spec));
    problems.extend(metrics_port_clash(spec));
    problems.extend(tenants::problems(spec));
    problems.extend(plugins::problems(&spec.plugins));
    problems.extend(spec.pools.iter().flat_map(jvm_options::problems));
    problems.extend(spec.pools.iter().filter_map(|pool| former_pool_problem(name, spec.layout(), pool)));
    problems.extend(authorizer_problem(spec));
    let loggers = log_levels(spec, &mut problems);
    let settings = KafkaSettings::new(Catalog::for_version(version), spec, secrets, &mut problems);
    problems.extend(spec.pools.iter().filter_map(unguarded_liveness_probe));
    Ok(Checked { version, settings, loggers, problems })
}

/// Every problem that shows without the Secrets and overrides of a cluster.
pub fn problems(name: &str, spec: &KafkaClusterSpec) -> Vec<Problem> {
    let Checked { settings, mut problems, .. } = match check(name, spec, &SecretValues::new()) {
        Ok(checked) => checked,
        Err(problem) => return vec![problem],
    };
    let environments = spec.pools.iter().map(|pool| pool.pod.as_ref().map_or(&[][..], |pod| &pod.env));
    problems.extend(settings.conflicts(spec, environments));
    problems
}

/// The release that the spec asks for, if it does.
pub fn metadata_version(spec: &KafkaClusterSpec, version: Version) -> Result<Option<Release>, Problem> {
    let Some(text) = spec.metadata_version.as_deref().filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let release: Release = text.parse().map_err(|error| Problem::new(METADATA_VERSION_FIELD, format!("{error}")))?;
    let message = format!("{release} is later than spec.version, which is {version}: lower it, or raise the version");
    if release > Release::of(version) { Err(Problem::new(METADATA_VERSION_FIELD, message)) } else { Ok(Some(release)) }
}

/// A slip such as 4.31.0 would stop a node for an image that does not exist. A release that came after this Quorate
/// looks the same, so the user vouches for it by naming its image.
fn unknown_release(version: Version, image: Option<&str>) -> Option<Problem> {
    let (release, newest) = (Release::of(version), Release::NEWEST);
    let message = format!(
        "Quorate knows Kafka 4.0 to {newest}, and no {release}: correct the version. If {version} has been released since, upgrade Quorate, or also set spec.image to apache/kafka:{version}"
    );
    (release > newest && image.is_none()).then(|| Problem::new("spec.version", message))
}

fn metrics_port_clash(spec: &KafkaClusterSpec) -> Option<Problem> {
    spec.metrics.as_ref()?;
    let listener = spec.listeners.iter().find(|listener| listener.port == i32::from(METRICS_PORT))?;
    Some(Problem::new(
        format!("{}.port", listener.field()),
        format!("spec.metrics uses {METRICS_PORT}: choose another"),
    ))
}

fn former_pool_problem(cluster: &str, layout: ClusterLayout, pool: &Pool) -> Option<Problem> {
    let former = pool.former_pool.as_ref()?;
    let message = if layout != ClusterLayout::Strimzi {
        "is only for a cluster that was taken over from Strimzi: remove it"
    } else if *former == pool.name {
        "is the pool's own name: remove it"
    } else if pool.pod_name(cluster, pool.node_ids().end - 1).len() > LONGEST_POD_NAME {
        "would give pods names of over 63 characters: give the name that the pool had under Strimzi"
    } else {
        return None;
    };
    Some(Problem::new(format!("{}.formerPool", pool.field()), message))
}

fn authorizer_problem(spec: &KafkaClusterSpec) -> Option<Problem> {
    let class = spec.authorization.as_ref()?.class_name.as_ref()?;
    tiered_storage::class_name_problem("spec.authorization.className", class)
}

fn log_levels(spec: &KafkaClusterSpec, problems: &mut Vec<Problem>) -> Vec<Settings> {
    let cluster = logging::levels("spec.logging", spec.logging.as_ref(), problems);
    let of_pool = |pool: &Pool| {
        let own = logging::levels(&format!("{}.logging", pool.field()), pool.logging.as_ref(), problems);
        cluster.clone().into_iter().chain(own).collect()
    };
    spec.pools.iter().map(of_pool).collect()
}

/// A broker's ports are closed while it recovers its log, so such a probe would kill it at every attempt.
fn unguarded_liveness_probe(pool: &Pool) -> Option<Problem> {
    let probes =
        pool.pod.as_ref()?.probes.as_ref().filter(|probes| pool.has(Role::Broker) && probes.startup.is_none())?;
    let message = "checks a port that is closed while a broker recovers its log, and would kill it each time: remove it, or add a startup probe that outlasts a recovery";
    probes
        .liveness
        .as_ref()
        .filter(|probe| !has_handler(probe))
        .map(|_| Problem::new(format!("{}.pod.probes.liveness", pool.field()), message))
}

#[test]
fn a_release_that_is_not_known_needs_its_image_named() {
    let cases = [
        ("4.0.0", None, false),
        ("4.4.99", None, false),
        ("4.31.0", None, true),
        ("43.1.0", None, true),
        ("4.31.0", Some("apache/kafka:4.31.0"), false),
    ];
    for (version, image, is_refused) in cases {
        assert_eq!(unknown_release(version.parse().unwrap(), image).is_some(), is_refused, "{version}");
    }
}

#[test]
fn only_a_pool_of_strimzis_can_name_its_pods_after_another() {
    let (long, short) = ("c".repeat(50), "c");
    for (cluster, layout, former, is_refused) in [
        (short, ClusterLayout::Quorate, None, false),
        (short, ClusterLayout::Quorate, Some("brk"), true),
        (short, ClusterLayout::Strimzi, Some("brk"), false),
        (short, ClusterLayout::Strimzi, Some("p"), true),
        (long.as_str(), ClusterLayout::Strimzi, Some("eleven-long"), true),
    ] {
        let pool = serde_json::json!({
            "name": "p", "formerPool": former, "roles": ["controller"], "replicas": 1, "storage": {"size": "1Gi"},
        });
        let problem = former_pool_problem(cluster, layout, &serde_json::from_value(pool).unwrap());
        assert_eq!(problem.is_some(), is_refused, "{layout}: {former:?}");
    }
}
