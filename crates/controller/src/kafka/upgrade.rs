//! The metadata's format, which is raised live and can never be lowered.

use quorate_api::{KafkaClusterSpec, KafkaFacts, Notice, Problem, StatusReason};
use quorate_clients::kafka::AlterMode;
use quorate_kafka_config::{Release, Version};

use super::observe::Servers;
use super::render::Rendered;
use super::status::listed;
use crate::act::{Action, Event};
use crate::admission::Age;
use crate::conditions::notice;
use crate::nodeset::roll::Fleet;
use crate::world::{KafkaChange, KafkaError, World};

const FIELD: &str = "spec.metadataVersion";

/// The release that the spec asks for, if it does.
pub(super) fn target(spec: &KafkaClusterSpec, version: Version) -> Result<Option<Release>, Problem> {
    let Some(text) = spec.metadata_version.as_deref().filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let release: Release = text.parse().map_err(|error| Problem::new(FIELD, format!("{error}")))?;
    let message = format!("{release} is later than spec.version, which is {version}: lower it, or raise the version");
    if release > Release::of(version) { Err(Problem::new(FIELD, message)) } else { Ok(Some(release)) }
}

fn wanted(rendered: &Rendered) -> Option<Release> {
    target(&rendered.intent.spec, rendered.version).ok().flatten()
}

/// What a new cluster is formatted with.
pub(super) fn first_release(rendered: &Rendered) -> Release {
    wanted(rendered).unwrap_or(Release::of(rendered.version))
}

/// The format that Kafka reports, or else the latest that it may have.
fn in_force(facts: &KafkaFacts, servers: &Servers) -> Option<Release> {
    let recorded =
        facts.metadata_version.as_ref().filter(|_| facts.founders.is_empty()).and_then(|text| text.parse().ok());
    let oldest_running = servers.reports.values().filter_map(|report| report.version).min().map(Release::of);
    release_at(servers.metadata_level.map(|level| level.in_force), (recorded, facts.metadata_level), oldest_running)
}

fn release_at(
    level: Option<i16>,
    (recorded, recorded_level): (Option<Release>, Option<i16>),
    oldest_running: Option<Release>,
) -> Option<Release> {
    match level.map(Release::with_level) {
        // The nodes may have moved on to a later release since the level was set.
        Some(None) if level == recorded_level => recorded,
        Some(None) => oldest_running.or(recorded),
        known => known.flatten().or(recorded),
    }
}

pub(super) fn refusal(rendered: &Rendered, facts: &KafkaFacts, servers: &Servers, age: Age) -> Option<Problem> {
    let (release, version) = (in_force(facts, servers)?, rendered.version);
    if Release::of(version) < release {
        let message = format!(
            "{version} cannot read this cluster's metadata, which has the format of {release}: use {release}.0 or later"
        );
        return Some(Problem::new("spec.version", message));
    }
    let message = format!(
        "the metadata has the format of {release}, and that cannot be lowered: give {release}, or leave it out"
    );
    (age == Age::New && wanted(rendered)? < release).then(|| Problem::new(FIELD, message))
}

/// From 4.1 on, no broker starts while any topic has smaller segments than this.
const SMALLEST_SEGMENT: u64 = 1 << 20;
const SEGMENT_BYTES: &str = "segment.bytes";

/// Names the topics that would keep the next release from starting.
pub(super) async fn unreadable_topics(
    world: &World,
    rendered: &Rendered,
    servers: &Servers,
) -> Result<Option<Problem>, KafkaError> {
    let takes_any = |version: Version| (version.major, version.minor) < (4, 1);
    let is_crossing =
        !takes_any(rendered.version) && servers.reports.values().filter_map(|it| it.version).any(takes_any);
    let Some((broker, _)) = servers.informed.as_ref().filter(|_| is_crossing) else { return Ok(None) };
    let topics = world.batches.topics(broker).await?;
    let asked: Vec<_> = topics.into_iter().map(|topic| (topic.name, vec![SEGMENT_BYTES.to_owned()])).collect();
    let mut small = Vec::new();
    for asked in asked.chunks(1000) {
        for ((name, _), config) in asked.iter().zip(world.batches.topic_configs(broker, asked).await?) {
            let bytes = config?.own.get(SEGMENT_BYTES).and_then(|bytes| bytes.trim().parse::<u64>().ok());
            small.extend(bytes.filter(|bytes| *bytes < SMALLEST_SEGMENT).map(|_| name.as_str()));
        }
    }
    Ok(listed(small).map(|topics| {
let message = format!("{} does not start while the topics {topics} have a {SEGMENT_BYTES} under {SMALLEST_SEGMENT}: raise it on them first", rendered.version);
Problem::new("spec.version", message)
}))
}

/// The record rises before Kafka does, so that no older version is let in while Kafka is silent.
pub(super) async fn raise(
    world: &World,
    rendered: &Rendered,
    (fleet, is_rolled): (&Fleet<'_>, bool),
    servers: &Servers,
    facts: &mut KafkaFacts,
) -> Result<Vec<Action>, Notice> {
    let recorded = facts.metadata_version.clone();
    facts.metadata_version =
        in_force(facts, servers).map(|release| release.to_string()).or(facts.metadata_version.take());
    if let Some(level) = servers.metadata_level.map(|level| level.in_force) {
        facts.metadata_level = Release::with_level(level).is_none().then_some(level);
    }
    let (Some(release), Some(now), Some((broker, _))) = (wanted(rendered), servers.metadata_level, &servers.informed)
    else {
        return Ok(Vec::new());
    };
    let waits = |why: String| {
        notice(StatusReason::MetadataVersionPending, format!("the metadata gets the format of {release} {why}"))
    };
    let runs_it = |id| servers.reports.get(id).is_some_and(|report| report.version == Some(rendered.version));
    let outdated = fleet.nodes.keys().find(|id| !runs_it(*id));
    // A release that is not known here is the one that the nodes run.
    let level = release
        .level()
        .or((outdated.is_none() && release == Release::of(rendered.version)).then_some(now.highest_supported));
    if level.map_or(in_force(facts, servers) >= Some(release), |level| now.in_force >= level) {
        return Ok(Vec::new());
    }
    if outdated.is_some() || !is_rolled {
        return Err(waits(format!("once every node runs {}, and the roll is over", rendered.version)));
    }
    let level = level.ok_or_else(|| {
        notice(
            StatusReason::MetadataVersionRefused,
            format!("{FIELD}: {release} is not known: give {}", Release::of(rendered.version)),
        )
    })?;
    match world.kafka.change(broker, &KafkaChange::RaiseMetadata { level, mode: AlterMode::ValidateOnly }).await {
        Ok(()) => facts.metadata_version = Some(release.to_string()),
        Err(error) if error.refusal().is_some_and(|refusal| !refusal.is_retriable()) => {
            return Err(notice(
                StatusReason::MetadataVersionRefused,
                format!("{FIELD}: Kafka refuses {release}: {error}"),
            ));
        }
        Err(error) => return Err(waits(format!("once Kafka has validated it: {error}"))),
    }
    let note = format!("Raising the metadata's format to that of {release}, which no earlier version can read");
    let change = KafkaChange::RaiseMetadata { level, mode: AlterMode::Apply };
    let news = (recorded != facts.metadata_version).then(|| Action::Publish(Event::normal("MetadataVersion", note)));
    Ok(news.into_iter().chain([Action::Kafka(broker.clone(), change)]).collect())
}

#[test]
fn a_level_that_no_table_knows_keeps_its_release_while_the_nodes_move_on() {
    let [older, newer] = ["4.5", "4.6"].map(|release| release.parse::<Release>().ok());
    assert_eq!(release_at(Some(40), (older, Some(40)), newer), older);
    assert_eq!(release_at(Some(41), (older, Some(40)), newer), newer);
    assert_eq!(release_at(None, (older, Some(40)), newer), older);
}
