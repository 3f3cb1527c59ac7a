//! Converts what the planner remembers between reconciles to and from `status.roll`.

use std::time::SystemTime;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::{IneffectiveRestartStatus, NodeTimer, RollStatus, WaveMember};
use quorate_planner::{IneffectiveRestart, Member, NodeId, Record, Timer, Timers};

pub fn recall(roll: &RollStatus) -> Record {
    let time = |time: &Option<Time>| time.as_ref().map(|time| SystemTime::from(time.0));
    let member = |member: &WaveMember| {
        (
            member.id,
            Member { pod_uid: member.pod_uid.clone(), reasons: member.reasons.clone(), since: time(&member.since) },
        )
    };
    let ineffective = |ineffective: &IneffectiveRestartStatus| {
        let (pod_uid, reasons) = (ineffective.pod_uid.clone(), ineffective.reasons.clone());
        (ineffective.id, IneffectiveRestart { pod_uid, reasons, since: time(&ineffective.since) })
    };
    let timers = |timers: &[NodeTimer]| {
        timers.iter().map(|it| (it.id, Timer { process: it.process.clone(), since: it.since.0.into() })).collect()
    };
    Record {
        wave: roll.wave.iter().map(member).collect(),
        away: roll.away.iter().copied().collect(),
        last_wave_ended: time(&roll.last_wave_ended),
        ineffective: roll.futile.iter().map(ineffective).collect(),
        probation: timers(&roll.probation),
        lagging: timers(&roll.lagging),
        unresponsive: timers(&roll.unresponsive),
        served: roll.served.iter().cloned().collect(),
    }
}

/// Status keeps whole seconds. Rounding up never cuts a wait short.
pub fn stored_time(time: SystemTime) -> Option<Time> {
    let exact = Timestamp::try_from(time).ok()?;
    Timestamp::from_second(exact.as_second() + i64::from(exact.subsec_nanosecond() > 0)).ok().map(Time)
}

pub fn store(record: &Record, roll: &mut RollStatus) {
    let member = |(id, member): (&NodeId, &Member)| WaveMember {
        id: *id,
        pod_uid: member.pod_uid.clone(),
        reasons: member.reasons.clone(),
        since: member.since.and_then(stored_time),
    };
    let ineffective = |(id, ineffective): (&NodeId, &IneffectiveRestart)| IneffectiveRestartStatus {
        id: *id,
        pod_uid: ineffective.pod_uid.clone(),
        reasons: ineffective.reasons.clone(),
        since: ineffective.since.and_then(stored_time),
    };
    let timer = |(id, timer): (&NodeId, &Timer)| {
        Some(NodeTimer { id: *id, process: timer.process.clone(), since: stored_time(timer.since)? })
    };
    let timers = |timers: &Timers| timers.iter().filter_map(timer).collect();
    roll.wave = record.wave.iter().map(member).collect();
    roll.away = record.away.iter().copied().collect();
    roll.futile = record.ineffective.iter().map(ineffective).collect();
    roll.last_wave_ended = record.last_wave_ended.and_then(stored_time);
    roll.probation = timers(&record.probation);
    roll.lagging = timers(&record.lagging);
    roll.unresponsive = timers(&record.unresponsive);
    roll.served = record.served.iter().cloned().collect();
}
