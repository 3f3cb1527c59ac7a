//! Kafka's `metadata.version`, the format of its metadata. It is raised with no restart, and can never be lowered.

use quorate_api::checks::kafka::{METADATA_VERSION_FIELD, metadata_version};
use quorate_api::{KafkaFacts, Notice, Problem, StatusReason};
use quorate_kafka_config::{Release, Version};
use quorate_planner::{NodeId, Nodes};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::event::Event;
use crate::engine::spec::SpecOrigin;
use crate::kinds::kafka::desired::{KafkaSnapshot, Rendered};
use crate::kinds::kafka::servers::Servers;
use crate::ports::kafka::{KafkaChange, KafkaError};
use crate::reader::Reader;
use crate::text::listed;

fn wanted(rendered: &Rendered) -> Option<Release> {
    metadata_version(&rendered.intent.spec, rendered.version).ok().flatten()
}

/// What a new cluster is formatted with.
pub fn first_release(rendered: &Rendered) -> Release {
    wanted(rendered).unwrap_or(Release::of(rendered.version))
}

/// The release of the `metadata.version` that Kafka reports. If Kafka cannot be asked, it is the last that was
/// recorded.
fn in_force(facts: &KafkaFacts, servers: &Servers) -> Option<Release> {
    let recorded =
        facts.metadata_version.as_ref().filter(|_| facts.founders.is_empty()).and_then(|text| text.parse().ok());
    let oldest_running = servers.reports.values().filter_map(|report| report.version).min().map(Release::of);
    release_at(servers.metadata_level.map(|level| level.in_force), (recorded, facts.metadata_level), oldest_running)
}

/// A level that is too new for Quorate's tables is taken for the oldest release that runs when it is first seen.
fn release_at(
    level: Option<i16>,
    (recorded, recorded_level): (Option<Release>, Option<i16>),
    oldest_running: Option<Release>,
) -> Option<Release> {
    match level.map(Release::with_level) {
        // The nodes may have been upgraded since this level was recorded, so their release says nothing about it.
        Some(None) if level == recorded_level => recorded,
        Some(None) => oldest_running.or(recorded),
        known => known.flatten().or(recorded),
    }
}

/// Refuses a `version` or a `metadataVersion` below the cluster's `metadata.version`.
pub fn refusal(rendered: &Rendered, facts: &KafkaFacts, servers: &Servers, origin: SpecOrigin) -> Option<Problem> {
    let (release, version) = (in_force(facts, servers)?, rendered.version);
    if Release::of(version) < release {
        let message = format!(
            "{version} cannot read this cluster's metadata, which has the format of {release}: use {release}.0 or later"
        );
        return Some(Problem::new("spec.version", message));
    }
    let message = format!("metadata.version is {release}, and cannot be lowered: give {release}, or leave it out");
    (origin == SpecOrigin::Requested && wanted(rendered)? < release)
        .then(|| Problem::new(METADATA_VERSION_FIELD, message))
}

/// From 4.1 on, no broker starts while any topic has smaller segments than this.
const SMALLEST_SEGMENT: u64 = 1 << 20;
const SEGMENT_BYTES: &str = "segment.bytes";

/// Names the topics that would keep the next release from starting.
pub async fn unreadable_topics(
    io: &Reader,
    rendered: &Rendered,
    servers: &Servers,
) -> Result<Option<Problem>, KafkaError> {
    let allows_small_segments = |version: Version| (version.major, version.minor) < (4, 1);
    let is_crossing = !allows_small_segments(rendered.version)
        && servers.reports.values().filter_map(|it| it.version).any(allows_small_segments);
    let Some((broker, _)) = servers.current_broker.as_ref().filter(|_| is_crossing) else { return Ok(None) };
    let topics = io.batches.topics(broker).await?;
    let asked: Vec<_> = topics.into_iter().map(|topic| (topic.name, vec![SEGMENT_BYTES.to_owned()])).collect();
    let mut small = Vec::new();
    for asked in asked.chunks(1000) {
        for ((name, _), config) in asked.iter().zip(io.batches.topic_configs(broker, asked).await?) {
            let bytes = config?.own.get(SEGMENT_BYTES).and_then(|bytes| bytes.trim().parse::<u64>().ok());
            small.extend(bytes.filter(|bytes| *bytes < SMALLEST_SEGMENT).map(|_| name.as_str()));
        }
    }
    Ok(listed(small).map(|topics| {
        let message = format!(
            "Kafka {} does not start while the topics {topics} have a {SEGMENT_BYTES} under {SMALLEST_SEGMENT}: raise it on them first",
            rendered.version
        );
        Problem::new("spec.version", message)
    }))
}

/// How far `metadata.version` is from the one that the spec asks for.
enum Gap {
    None,
    /// Some node does not run the spec's version yet.
    AwaitsNodes(Release),
    UnknownRelease(Release),
    Raisable(Release, i16),
}

fn gap(rendered: &Rendered, nodes: &Nodes, servers: &Servers, facts: &KafkaFacts) -> Gap {
    // A cluster from Strimzi may be at an earlier level of the same release, and keeps that while it can be given back.
    let wanted = wanted(rendered).filter(|_| !facts.may_be_reverted());
    let (Some(release), Some(now)) = (wanted, servers.metadata_level) else { return Gap::None };
    let runs_it = |id| servers.reports.get(id).is_some_and(|report| report.version == Some(rendered.version));
    let all_run_it = nodes.iter().all(runs_it);
    // Quorate knows no level for a release that is newer than its tables. If every node runs that release, its level is
    // the highest that they support.
    let is_newest = all_run_it && release == Release::of(rendered.version);
    let level = release.level().or(is_newest.then_some(now.highest_supported));
    match level {
        Some(level) if now.in_force >= level => Gap::None,
        None if in_force(facts, servers) >= Some(release) => Gap::None,
        _ if !all_run_it => Gap::AwaitsNodes(release),
        Some(level) => Gap::Raisable(release, level),
        None => Gap::UnknownRelease(release),
    }
}

/// A level of `metadata.version`, with Kafka's answer to a dry run of raising it to that.
pub struct ValidatedLevel(i16, Result<(), KafkaError>);

/// Has Kafka check the raise in a dry run. `None` unless `metadata.version` could be raised now.
pub async fn validate(
    io: &Reader,
    snapshot: &KafkaSnapshot<'_>,
    servers: &Servers,
    facts: &KafkaFacts,
) -> Option<ValidatedLevel> {
    // The plan leaves out the nodes that are scaled away, so one that has stopped must not prevent the dry run.
    let counts = |id: &NodeId| !snapshot.desired.leaving.contains(id) || servers.reports.contains_key(id);
    let nodes: Nodes = snapshot.sets.nodes.keys().copied().filter(counts).collect();
    let Gap::Raisable(_, level) = gap(snapshot.desired, &nodes, servers, facts) else { return None };
    let (broker, _) = servers.current_broker.as_ref()?;
    Some(ValidatedLevel(level, io.kafka_dry_runs.validate_metadata_level(broker, level).await))
}

/// Raises `metadata.version` once the rolling restart is over. The status records the new value before Kafka gets it,
/// so that a downgrade is refused even while Kafka cannot be asked.
pub fn raise(
    snapshot: &KafkaSnapshot<'_>,
    servers: &Servers,
    validated: Option<ValidatedLevel>,
    is_rolled_out: bool,
    facts: &mut KafkaFacts,
) -> Result<Vec<Action>, Notice> {
    let (version, recorded) = (snapshot.desired.version, facts.metadata_version.clone());
    facts.metadata_version =
        in_force(facts, servers).map(|release| release.to_string()).or(facts.metadata_version.take());
    if let Some(level) = servers.metadata_level.map(|level| level.in_force) {
        facts.metadata_level = Release::with_level(level).is_none().then_some(level);
    }
    let Some((broker, _)) = &servers.current_broker else { return Ok(Vec::new()) };
    let waits = |release: Release, until: String| {
        notice(StatusReason::MetadataVersionPending, format!("metadata.version is raised to {release} once {until}"))
    };
    let refused =
        |why: String| notice(StatusReason::MetadataVersionRefused, format!("{METADATA_VERSION_FIELD}: {why}"));
    let nodes: Nodes = snapshot.sets.nodes.keys().copied().collect();
    let (release, level) = match gap(snapshot.desired, &nodes, servers, facts) {
        Gap::None => return Ok(Vec::new()),
        Gap::Raisable(release, level) if is_rolled_out => (release, level),
        Gap::UnknownRelease(release) if is_rolled_out => {
            return Err(refused(format!(
                "Quorate does not know the metadata.version of {release}: give {}",
                Release::of(version)
            )));
        }
        Gap::AwaitsNodes(release) | Gap::Raisable(release, _) | Gap::UnknownRelease(release) => {
            return Err(waits(release, format!("every node runs {version}, and the rolling restart is over")));
        }
    };
    match validated.filter(|validated| validated.0 == level).map(|validated| validated.1) {
        Some(Ok(())) => facts.metadata_version = Some(release.to_string()),
        Some(Err(error)) if error.refusal().is_some_and(|refusal| !refusal.is_retriable()) => {
            return Err(refused(format!("Kafka refuses {release}: {error}")));
        }
        Some(Err(error)) => return Err(waits(release, format!("Kafka has validated it: {error}"))),
        None => return Err(waits(release, "Kafka has validated it".into())),
    }
    let note = format!("Raising metadata.version to {release}. Kafka can no longer be downgraded below that release");
    let event = (recorded != facts.metadata_version).then(|| Action::Publish(Event::normal("MetadataVersion", note)));
    Ok(event.into_iter().chain([Action::Kafka(broker.clone(), KafkaChange::RaiseMetadata { level })]).collect())
}

#[test]
fn a_level_that_no_table_knows_keeps_its_release_while_the_nodes_move_on() {
    let [older, newer] = ["4.5", "4.6"].map(|release| release.parse::<Release>().ok());
    assert_eq!(release_at(Some(40), (older, Some(40)), newer), older);
    assert_eq!(release_at(Some(41), (older, Some(40)), newer), newer);
    assert_eq!(release_at(None, (older, Some(40)), newer), older);
}
