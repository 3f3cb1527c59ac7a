//! The planner's record, as a status holds it.

use std::time::SystemTime;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::{FutileRestart, RollStatus, WaveMember};
use quorate_planner::{Futile, Member, NodeId, Record};

pub(super) fn recall(roll: &RollStatus) -> Record {
    let time = |time: &Option<Time>| time.as_ref().map(|time| SystemTime::from(time.0));
    let member = |member: &WaveMember| {
        (
            member.id,
            Member { pod_uid: member.pod_uid.clone(), reasons: member.reasons.clone(), since: time(&member.since) },
        )
    };
    let futile = |futile: &FutileRestart| {
        (futile.id, Futile { pod_uid: futile.pod_uid.clone(), reasons: futile.reasons.clone() })
    };
    Record {
        wave: roll.wave.iter().map(member).collect(),
        away: roll.away.iter().copied().collect(),
        last_wave_ended: time(&roll.last_wave_ended),
        futile: roll.futile.iter().map(futile).collect(),
    }
}

pub(super) fn store(record: &Record, roll: &mut RollStatus) {
    // Status keeps whole seconds. Rounding up never cuts a wait short.
    let time = |time: Option<SystemTime>| {
        let exact = Timestamp::try_from(time?).ok()?;
        Timestamp::from_second(exact.as_second() + i64::from(exact.subsec_nanosecond() > 0)).ok().map(Time)
    };
    let member = |(id, member): (&NodeId, &Member)| WaveMember {
        id: *id,
        pod_uid: member.pod_uid.clone(),
        reasons: member.reasons.clone(),
        since: time(member.since),
    };
    let futile = |(id, futile): (&NodeId, &Futile)| FutileRestart {
        id: *id,
        pod_uid: futile.pod_uid.clone(),
        reasons: futile.reasons.clone(),
    };
    roll.wave = record.wave.iter().map(member).collect();
    roll.away = record.away.iter().copied().collect();
    roll.futile = record.futile.iter().map(futile).collect();
    roll.last_wave_ended = time(record.last_wave_ended);
}
