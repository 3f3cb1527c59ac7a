//! Strimzi's quorum is static. Setting `kraft.version` to 1 makes it dynamic, with no restart and for good.

use quorate_api::{Notice, QuorumKind, StatusReason, TakeoverPhase, TakeoverStatus};
use quorate_kafka_config::Version;
use quorate_planner::{NodeId, Nodes};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::kinds::kafka::servers::Servers;
use crate::ports::kafka::KafkaChange;

/// The level of `metadata.version` 3.9-IV0, on which Kafka makes `kraft.version` 1 depend.
const LOWEST_METADATA_LEVEL: i16 = 21;

/// A leader describes voters that are not committed yet, so a quorum that seemed dynamic may be static again after an election.
pub fn note(takeover: &mut TakeoverStatus, servers: &Servers) {
    if let Ok(quorum) = &servers.kafka.quorum {
        takeover.quorum = Some(if quorum.is_static() { QuorumKind::Static } else { QuorumKind::Dynamic });
    }
}

/// For a cluster whose annotation asks for it: the request if it is safe now, and the blocker until it has had its effect.
/// `version` is the spec's, and `down` includes the wave.
pub fn upgrade(
    takeover: &TakeoverStatus,
    version: Version,
    servers: &Servers,
    down: &Nodes,
) -> Option<(Option<Action>, Notice)> {
    if takeover.phase != TakeoverPhase::Finished || takeover.quorum != Some(QuorumKind::Static) {
        return None;
    }
    let stalled =
        |cure: &str| Some((None, notice(StatusReason::StaticQuorum, format!("the quorum stays static: {cure}"))));
    let pending = |what: &str| notice(StatusReason::QuorumUpgradePending, format!("the quorum is made dynamic {what}"));
    if !can_upgrade(version) {
        return stalled("Kafka can change that only from 4.1 on, so raise spec.version");
    }
    if servers.metadata_level.is_some_and(|level| level.in_force < LOWEST_METADATA_LEVEL) {
        return stalled("its metadata.version is older than 3.9, so set spec.metadataVersion");
    }

    // Kafka itself accepts a voter that has gone down since it last reported.
    let has_caught_up = servers.kafka.quorum.as_ref().is_ok_and(|it| it.voters.iter().all(|voter| voter.caught_up));
    let is_ready =
        |id: &NodeId| !down.contains(id) && servers.reports.get(id).and_then(|it| it.version).is_some_and(can_upgrade);
    let is_safe = has_caught_up && servers.kafka.controllers.iter().all(is_ready) && servers.metadata_level.is_some();
    Some(match servers.leader.clone().filter(|_| is_safe && !takeover.contested) {
        Some(leader) => (Some(Action::Kafka(leader, KafkaChange::MakeQuorumDynamic)), pending("now")),
        None => (None, pending("once every controller runs Kafka 4.1 or later, and has caught up")),
    })
}

fn can_upgrade(version: Version) -> bool {
    (version.major, version.minor) >= (4, 1)
}

#[cfg(test)]
mod tests {
    use quorate_clients::kafka::MetadataLevel;

    use super::*;
    use crate::kinds::kafka::servers::Report;

    #[derive(Clone, Copy)]
    struct Cluster {
        phase: TakeoverPhase,
        /// The spec's, and the controller's.
        versions: [&'static str; 2],
        level: i16,
        directory: u128,
        has_caught_up: bool,
        is_down: bool,
    }

    const READY: Cluster = Cluster {
        phase: TakeoverPhase::Finished,
        versions: ["4.1.0"; 2],
        level: 25,
        directory: 0,
        has_caught_up: true,
        is_down: false,
    };

    fn outcome(cluster: Cluster) -> Option<(bool, StatusReason)> {
        let [wanted, running] = cluster.versions.map(|version| version.parse::<Version>().unwrap());
        let mut servers = Servers::with_one_partition(&[1], &[1]);
        servers.reports.insert(0, Report { version: Some(running), ..Report::default() });
        servers.metadata_level = Some(MetadataLevel { in_force: cluster.level, highest_supported: 30 });
        let voter = &mut servers.kafka.quorum.as_mut().unwrap().voters[0];
        (voter.directory, voter.caught_up) = (cluster.directory, cluster.has_caught_up);
        let mut takeover = TakeoverStatus { phase: cluster.phase, ..TakeoverStatus::default() };
        note(&mut takeover, &servers);
        let down = Nodes::from_iter(cluster.is_down.then_some(0));
        upgrade(&takeover, wanted, &servers, &down).map(|(request, blocker)| (request.is_some(), blocker.reason))
    }

    #[test]
    fn the_quorum_is_made_dynamic_only_after_the_finish_and_with_every_voter_there() {
        let (waits, stalls) =
            (Some((false, StatusReason::QuorumUpgradePending)), Some((false, StatusReason::StaticQuorum)));
        for (case, cluster, expected) in [
            ("all is ready", READY, Some((true, StatusReason::QuorumUpgradePending))),
            ("it is dynamic", Cluster { directory: 7, ..READY }, None),
            ("the way back is open", Cluster { phase: TakeoverPhase::Reversible, ..READY }, None),
            ("Kafka 4.0", Cluster { versions: ["4.0.1"; 2], ..READY }, stalls),
            ("old metadata", Cluster { level: 20, ..READY }, stalls),
            ("an upgrade is under way", Cluster { versions: ["4.1.0", "4.0.1"], ..READY }, waits),
            ("a voter lags", Cluster { has_caught_up: false, ..READY }, waits),
            ("a voter is in the wave", Cluster { is_down: true, ..READY }, waits),
        ] {
            assert_eq!(outcome(cluster), expected, "{case}");
        }
    }
}
