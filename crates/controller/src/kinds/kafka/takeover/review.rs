//! The phases that depend on what Kafka says: whether the pods may be adopted, and whether all have been replaced. Pure.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::TakeoverPhase::{Observed, Observing, Reversible, Rolling};
use quorate_api::{DynamicSetting, KafkaClusterStatus, Notice, StatusReason, TakeoverPreview, TakeoverStatus};
use quorate_kafka_config::{Catalog, ChangeCost, Settings, restart_defaults};
use quorate_planner::{Nodes, Plan, Safety};

use crate::conditions::notice;
use crate::engine::custody::ForeseenTakeover;
use crate::engine::kind::Steps;
use crate::kinds::kafka::config::size_keys;
use crate::kinds::kafka::desired::{KafkaSnapshot, PodNames, Rendered, RenderedPool};
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::takeover::phase::has_strimzis_pods;
use crate::kinds::kafka::takeover::settings::{self, Found};
use crate::text::listed;

/// Whether this is the preview of a takeover that has not begun.
fn is_foreseen(takeover: &TakeoverStatus, is_preview: bool) -> bool {
    is_preview && takeover.phase == Rolling && !takeover.adopted
}

/// Listing every dynamic setting is a large answer from each node, so it is left out while the pods are replaced, and
/// after the finish.
pub fn needs_dynamic_settings(takeover: &TakeoverStatus, is_preview: bool) -> bool {
    matches!(takeover.phase, Observing | Reversible) || is_foreseen(takeover, is_preview)
}

/// Moves the phase on, and adds to `steps` what it waits for. Returns what a preview adds.
pub fn review(
    snapshot: &KafkaSnapshot<'_>,
    servers: &Servers,
    found: Option<Found>,
    plan: &Plan,
    state: &mut KafkaClusterStatus,
    steps: &mut Steps,
) -> Option<ForeseenTakeover> {
    let takeover = state.facts.takeover.as_mut()?;
    if takeover.phase == Rolling && plan.down.is_empty() && !has_strimzis_pods(snapshot.inventory()) {
        takeover.phase = Reversible;
    }
    let (found, rendered, pods) = (found?, snapshot.desired, snapshot.desired.pod_names());
    let unobserved = unobserved(servers, &found, &pods);
    let found = found.unwrap_or_default();
    let mut obstacles = if unobserved.is_none() { obstacles(servers, &found, &pods) } else { Vec::new() };
    let (managed, unmanaged): (Vec<_>, Vec<_>) = found.into_iter().partition(|it| settings::is_managed(it, rendered));

    if is_foreseen(takeover, snapshot.context.is_preview()) {
        let settings = rendered.pools.iter().map(|pool| (pool.set.pool.clone(), settings_of(pool, rendered)));
        let settings = BTreeMap::from_iter(settings);
        let preview =
            TakeoverPreview { unobserved, settings, managed_settings: managed, unmanaged_settings: unmanaged };
        return Some(ForeseenTakeover { preview, refusals: obstacles });
    }
    steps.warnings.extend(left_alone(&unmanaged));
    if takeover.phase == Observing {
        obstacles.extend(unobserved.map(|why| waiting(&why)));
        let is_stalled = steps.causes.iter().chain(&steps.progress).any(|it| it.reason.needs_a_person());
        let is_accepted = snapshot.context.accepted_spec() == Some(&snapshot.context.requested);
        let write_has_failed = state.blockers.iter().any(|blocker| blocker.reason == StatusReason::ActionFailed);
        let is_prepared = is_accepted && !is_stalled && !write_has_failed && !takeover.contested;
        if obstacles.is_empty() && plan.down.is_empty() && is_prepared {
            takeover.phase = Observed;
            obstacles.push(waiting("the cluster is in sync, and its StrimziPodSets are yet to be deleted"));
        }
        steps.causes.splice(..0, obstacles);
    }
    None
}

pub fn reassignments_put_off() -> Notice {
    let message = "partitions are to be reassigned, for a rebalance or a higher replication factor. That begins after `kubectl quorate takeover --finish`";
    notice(StatusReason::TakeoverUnfinished, message)
}

fn waiting(why: &str) -> Notice {
    notice(StatusReason::TakingOver, format!("the takeover waits: {why}"))
}

/// The first thing that Kafka has not said.
fn unobserved(servers: &Servers, found: &Found, pods: &PodNames) -> Option<String> {
    let kafka = &servers.kafka;
    let silent = kafka.answers.iter().find_map(|(id, answer)| Some((pods.of(*id), answer.as_ref().err()?)));
    let others = [
        ("the quorum", kafka.quorum.as_ref().err()),
        ("the partitions", kafka.placement.as_ref().err()),
        ("the dynamic settings", found.as_ref().err()),
    ];
    let other = others.into_iter().find_map(|(what, cause)| Some((what.to_owned(), cause?)));
    silent.or(other).map(|(what, cause)| format!("cannot observe {what}: {cause}"))
}

/// Why the rolling restart must not begin on a cluster that has answered in full.
fn obstacles(servers: &Servers, found: &[DynamicSetting], pods: &PodNames) -> Vec<Notice> {
    let kafka = &servers.kafka;
    let (Ok(quorum), Ok(placement)) = (&kafka.quorum, &kafka.placement) else { return Vec::new() };
    let mut obstacles = Vec::from_iter(found.iter().filter_map(settings::obstacle));

    let voters = Nodes::from_iter(quorum.voters.iter().map(|voter| voter.id));
    let brokers = servers.registered.keys().copied().filter(|id| placement.is_unfenced(*id));
    let strangers = &(&voters - &kafka.controllers) | &(&Nodes::from_iter(brokers) - &kafka.brokers);
    obstacles.extend(listed(strangers).map(|ids| {
        let message =
            format!("the nodes {ids} vote or serve in this cluster, and no pool has them in that role: add them");
        notice(StatusReason::TakeoverBlocked, message)
    }));

    let behind = kafka.answers.keys().find_map(|id| kafka.caught_up(*id).err());
    obstacles
        .extend(behind.map(|blocker| waiting(&format!("{}; wait until it has caught up", pods.message(&blocker)))));
    obstacles.extend(listed(placement.reassigning_topics()).map(|topics| {
        waiting(&format!("partitions of {topics} are being reassigned; wait for that to end, or cancel it"))
    }));
    obstacles
}

fn left_alone(unmanaged: &[DynamicSetting]) -> Option<Notice> {
    let keys = listed(BTreeSet::from_iter(unmanaged.iter().map(|setting| &setting.key)))?;
    let message = format!(
        "Kafka has dynamic settings that are not in the spec, and they stay as they are: {keys}. Put them in spec.config, or remove them with kafka-configs.sh"
    );
    Some(notice(StatusReason::UnmanagedSetting, message))
}

fn settings_of(pool: &RenderedPool, rendered: &Rendered) -> Settings {
    let catalog = Catalog::for_version(rendered.version);
    let mut settings = size_keys::defaults(&rendered.intent.spec, rendered.staying_brokers().len());
    settings.extend(restart_defaults());
    settings.retain(|key, _| catalog.change_cost(key, pool.settings.roles) != ChangeCost::Ignored);
    settings.extend(pool.settings.all.clone());
    settings.extend(pool.settings.secret.keys().map(|key| (key.clone(), "<redacted>".to_owned())));
    settings
}

#[cfg(test)]
mod tests {
    use quorate_planner::kafka::Reassigning;

    use super::*;

    /// Controller 0 and the brokers 1 to 4 answer, and are in sync.
    fn healthy() -> Servers {
        let mut servers = Servers::with_one_partition(&[1, 2, 3], &[1, 2, 3, 4]);
        servers.kafka.answers = (0..5).map(|id| (id, Ok(()))).collect();
        servers
    }

    #[test]
    fn the_first_thing_that_is_not_known_is_named() {
        let why = |servers: &Servers, found: Found| unobserved(servers, &found, &PodNames::default());
        assert_eq!(why(&healthy(), Ok(Vec::new())), None);
        assert_eq!(why(&healthy(), Err("closed".into())).unwrap(), "cannot observe the dynamic settings: closed");
        let mut servers = healthy();
        servers.kafka.answers.insert(2, Err("no answer in time".into()));
        assert_eq!(why(&servers, Err("closed".into())).unwrap(), "cannot observe node 2: no answer in time");
    }

    #[test]
    fn only_a_cluster_that_is_whole_and_at_rest_has_no_obstacle() {
        use StatusReason::{TakeoverBlocked, TakingOver};

        let mut fenced = healthy();
        fenced.kafka.placement = Servers::with_one_partition(&[1, 2, 3], &[1, 2, 3]).kafka.placement;
        let mut with_stranger = healthy();
        with_stranger.kafka.brokers.remove(&4);
        let mut reassigning = healthy();
        let moving = BTreeMap::from([(0, Reassigning { adding: vec![3], removing: Vec::new() })]);
        reassigning.kafka.placement =
            reassigning.kafka.placement.map(|placement| placement.with_reassigning([("t".to_owned(), moving)].into()));
        let listeners = vec![DynamicSetting { key: "listeners".into(), nodes: vec![1], value: None }];
        for (case, servers, found, expected) in [
            ("healthy", healthy(), Vec::new(), None),
            ("a broker is fenced", fenced, Vec::new(), Some(TakingOver)),
            ("a broker is in no pool", with_stranger, Vec::new(), Some(TakeoverBlocked)),
            ("a reassignment", reassigning, Vec::new(), Some(TakingOver)),
            ("a setting", healthy(), listeners, Some(TakeoverBlocked)),
        ] {
            let reasons = Vec::from_iter(obstacles(&servers, &found, &PodNames::default()).iter().map(|it| it.reason));
            assert_eq!(reasons, Vec::from_iter(expected), "{case}");
        }
    }
}
