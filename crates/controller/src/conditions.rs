//! `Ready`, `Reconciling` and `Stalled`, as kstatus reads them.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use quorate_api::{Notice, Problem, StatusReason};
use quorate_planner::Blocker;

/// The most that an event's note may hold, less the ellipsis.
const LONGEST_MESSAGE: usize = 1000;
const MOST_NOTICES: usize = 20;

/// A further condition, which is there only while it holds: all that is left to do is a restart that the user has put off.
pub const RESTART_DEFERRED: &str = "RestartDeferred";

#[derive(Clone)]
pub enum Phase {
    Ready(Notice),
    Reconciling(Notice),
    /// It cannot go on until a person acts.
    Stalled(Notice),
}

pub fn conditions(phase: &Phase, generation: i64, previous: &[Condition], now: Timestamp) -> Vec<Condition> {
    let (holding, why) = match phase {
        Phase::Ready(why) => ("Ready", why),
        Phase::Reconciling(why) => ("Reconciling", why),
        Phase::Stalled(why) => ("Stalled", why),
    };
    let one = |kind: &str| {
        let message = if kind == holding || kind == "Ready" { why.message.clone() } else { String::new() };
        condition(kind, Some(kind == holding), Notice { message, ..why.clone() }, generation, previous, now)
    };
    ["Ready", "Reconciling", "Stalled"].map(one).into()
}

pub fn condition(
    kind: &str,
    holds: Option<bool>,
    why: Notice,
    generation: i64,
    previous: &[Condition],
    now: Timestamp,
) -> Condition {
    let status = holds.map_or("Unknown", |holds| if holds { "True" } else { "False" });
    let unchanged = previous.iter().find(|condition| condition.type_ == kind && condition.status == status);
    Condition {
        type_: kind.to_owned(),
        status: status.to_owned(),
        reason: why.reason.to_string(),
        message: why.message,
        observed_generation: Some(generation),
        last_transition_time: unchanged.map_or(Time(now), |condition| condition.last_transition_time.clone()),
    }
}

pub fn refusal(problems: &[Problem]) -> Notice {
    notice(StatusReason::Refused, problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
}

pub fn notice(reason: StatusReason, message: impl ToString) -> Notice {
    Notice { reason, message: shortened(&message.to_string()) }
}

pub fn reason_of(blocker: &Blocker) -> StatusReason {
    match blocker {
        Blocker::Held => StatusReason::Held,
        Blocker::NotInCharge => StatusReason::TakingOver,
        Blocker::StaticQuorum { .. } => StatusReason::StaticQuorum,
        Blocker::SpecRefused => StatusReason::SpecRefused,
        Blocker::WriteRefused => StatusReason::WriteRefused,
        Blocker::NodeLabelsMissing => StatusReason::NodeLabelsMissing,
        Blocker::Soaking => StatusReason::Soaking,
        Blocker::OutsideWindow { .. } => StatusReason::OutsideWindow,
        Blocker::ReplicasMoving => StatusReason::ReplicasMoving,
        Blocker::EvictionsOpen => StatusReason::EvictionsOpen,
        Blocker::HandlersResizing => StatusReason::LiveChangePending,
        Blocker::Repairing { .. } => StatusReason::Repairing,
        Blocker::Irreplaceable { .. } => StatusReason::Irreplaceable,
        Blocker::MoveUnprotected { .. } => StatusReason::MoveUnprotected,
        Blocker::DiskFull { .. } => StatusReason::DiskFull,
        Blocker::UsersMissing { managed: true, .. } => StatusReason::RestoringUsers,
        Blocker::UsersMissing { managed: false, .. } => StatusReason::UsersMissing,
        Blocker::Unmovable { .. } => StatusReason::Unmovable,
        Blocker::ListenerUnready { .. } => StatusReason::ListenerUnready,
        Blocker::AwaitingAuthorizer => StatusReason::AwaitingAuthorizer,
        Blocker::MembershipChanging => StatusReason::MembershipChanging,
        Blocker::ReferenceMissing { .. } => StatusReason::ReferenceMissing,
        Blocker::AwaitingCanary => StatusReason::AwaitingCanary,
        Blocker::CanaryFailing { .. } => StatusReason::CanaryFailing,
        Blocker::NotObserved { .. } => StatusReason::NotObserved,
        Blocker::PodMissing { .. } => StatusReason::PodMissing,
        Blocker::PodTerminating { .. } => StatusReason::PodTerminating,
        Blocker::PodUnschedulable { .. } => StatusReason::PodUnschedulable,
        Blocker::NoFreeHost { .. } => StatusReason::NoFreeHost,
        Blocker::PodFailing { .. } => StatusReason::PodFailing,
        Blocker::PodNotReady { .. } => StatusReason::PodNotReady,
        Blocker::AwaitingScout { .. } => StatusReason::AwaitingScout,
        Blocker::OnProbation { .. } => StatusReason::OnProbation,
        Blocker::Unresponsive { .. } => StatusReason::Unresponsive,
        Blocker::VerifyingRestart { .. } => StatusReason::VerifyingRestart,
        Blocker::ElectingLeaders { .. } => StatusReason::ElectingLeaders,
        Blocker::CoordinatorsLoading { .. } => StatusReason::CoordinatorsLoading,
        Blocker::RestartIneffective { .. } => StatusReason::RestartIneffective,
        Blocker::VoterBehind { .. } => StatusReason::VoterBehind,
        Blocker::BrokerFenced { .. } => StatusReason::BrokerFenced,
        Blocker::ReplicaBehind { .. } => StatusReason::ReplicaBehind,
        Blocker::QuorumAtRisk { .. } => StatusReason::QuorumAtRisk,
        Blocker::PartitionAtRisk { .. } => StatusReason::PartitionAtRisk,
        Blocker::PartitionUnprotected { .. } => StatusReason::PartitionUnprotected,
        Blocker::Degraded { .. } => StatusReason::Degraded,
        Blocker::HoldsData { .. } => StatusReason::HoldsData,
        Blocker::ShardUnprotected { .. } => StatusReason::ShardUnprotected,
        Blocker::LastCopy { .. } => StatusReason::LastCopy,
        Blocker::LeaderLost { .. } => StatusReason::LeaderLost,
        Blocker::DataLost { .. } => StatusReason::DataLost,
        Blocker::RepairHeld { .. } => StatusReason::RepairHeld,
        Blocker::StillNeeded { .. } => StatusReason::StillNeeded,
        Blocker::WorkerJoining { .. } | Blocker::TasksMoving { .. } => StatusReason::TasksMoving,
        Blocker::TasksFailed { .. } => StatusReason::TasksFailed,
        Blocker::PasswordChanged { .. } => StatusReason::Restarting,
    }
}

pub fn shortened(message: &str) -> String {
    match message.len() > LONGEST_MESSAGE {
        true => format!("{}…", &message[..message.floor_char_boundary(LONGEST_MESSAGE)]),
        false => message.to_owned(),
    }
}

/// Keeps a status readable, and within the size of an object, however large the cluster.
pub fn capped(mut notices: Vec<Notice>) -> Vec<Notice> {
    if notices.len() > MOST_NOTICES {
        let more = notices.len() - MOST_NOTICES;
        notices.truncate(MOST_NOTICES);
        notices.push(notice(StatusReason::More, format!("and {more} more")));
    }
    notices
}
