//! How far a target is behind its source, and what of that a status shows. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use quorate_api::MirrorLag;
use quorate_clients::kafka::ByPartition;
use serde_json::Value;

use crate::connectors::mirror::names::Names;
use crate::metrics::mirror_figures::MirrorProgress;

const MOST_NAMED_GROUPS: usize = 20;
/// Under traffic, a figure in a status is lowered once it is this many times too high.
const SLACK: i64 = 1000;

/// The part of one cluster that a mirror is about.
#[derive(Default)]
pub struct Offsets {
    /// From each partition's first offset to its high watermark.
    pub logs: ByPartition<Range<i64>>,
    /// What each group has committed on those partitions. A group that has nothing there is left out.
    pub groups: BTreeMap<String, ByPartition<i64>>,
}

/// The offset that the source connector goes on from, for each partition. `answer` is Connect's list of its offsets.
pub fn positions(answer: &Value, source_alias: &str) -> ByPartition<i64> {
    let position = |entry: &Value| {
        let partition = Some(&entry["partition"]).filter(|partition| partition["cluster"] == source_alias)?;
        let key = (partition["topic"].as_str()?.to_owned(), i32::try_from(partition["partition"].as_i64()?).ok()?);
        // Connect stores the offset of the last record that was copied.
        Some((key, entry["offset"]["offset"].as_i64()?.saturating_add(1)))
    };
    answer["offsets"].as_array().into_iter().flatten().filter_map(position).collect()
}

/// The groups that the checkpoint connector has seen. `answer` is Connect's list of its offsets.
pub fn checkpointed_groups(answer: &Value) -> BTreeSet<String> {
    let entries = answer["offsets"].as_array().into_iter().flatten();
    entries.filter_map(|entry| entry["partition"]["group"].as_str().map(str::to_owned)).collect()
}

/// `target` is `None` if the groups' offsets there are of no interest, or cannot be read.
pub fn progress(
    names: &Names,
    source: &Offsets,
    positions: &ByPartition<i64>,
    target: Option<&Offsets>,
) -> MirrorProgress {
    let mut progress = MirrorProgress { partitions: source.logs.len(), ..Default::default() };
    let mut copied_to = ByPartition::new();
    for (partition, log) in &source.logs {
        // From a position that is not in the log, as after the topic was made anew, the consumer goes to its start.
        let in_log = positions.get(partition).filter(|position| (log.start..=log.end).contains(*position));
        let position = in_log.copied().unwrap_or(log.start);
        progress.source_records += log.end;
        progress.record_lag += log.end - position;
        copied_to.insert(partition.clone(), position);
    }
    let Some(target) = target else { return progress };

    let mut read_again = 0;
    for (group, committed) in &source.groups {
        let mut lacks_an_offset = false;
        for (partition, offset) in committed {
            let copy = (names.on_target(&partition.0), partition.1);
            let Some((log, position)) = target.logs.get(&copy).zip(copied_to.get(partition)) else { continue };
            let synced = target.groups.get(group).and_then(|offsets| offsets.get(&copy));
            lacks_an_offset |= synced.is_none() && !log.is_empty();
            // Offsets differ between the clusters, but the number of copied records that are left to read should not.
            let left_on_target = log.end - synced.map_or(log.start, |synced| log.start.max(*synced));
            let left_on_source = position.saturating_sub(*offset).max(0);
            read_again += (left_on_target.max(0) - left_on_source).max(0);
        }
        if lacks_an_offset {
            progress.groups_without_offsets.push(group.clone());
        }
    }
    progress.offset_lag = Some(read_again);
    progress
}

/// `before` is what the status has, and `earlier` the last measurement.
pub fn shown(before: Option<&MirrorLag>, earlier: Option<&MirrorProgress>, now: &MirrorProgress) -> MirrorLag {
    let is_quiet = earlier.is_some_and(|it| it.source_records == now.source_records && it.record_lag == now.record_lag);
    let are_groups_quiet = is_quiet && earlier.is_some_and(|it| it.offset_lag == now.offset_lag);
    let offsets = |measured| figure(before.and_then(|lag| lag.offsets), measured, are_groups_quiet);
    MirrorLag {
        records: figure(before.map(|lag| lag.records), now.record_lag, is_quiet),
        offsets: now.offset_lag.map(offsets),
        groups_without_offsets: now.groups_without_offsets.iter().take(MOST_NAMED_GROUPS).cloned().collect(),
    }
}

/// Exact figures would rewrite the status at each reconcile for as long as records flow. So only one that has stopped
/// moving is exact. Any other is a power of ten, which stays while it is still an upper bound.
fn figure(before: Option<i64>, measured: i64, is_quiet: bool) -> i64 {
    match before {
        _ if is_quiet => measured,
        Some(before) if measured == 0 || (measured..measured.saturating_mul(SLACK)).contains(&before) => before,
        _ => measured.checked_ilog10().map_or(0, |digits| 10_i64.saturating_pow(digits + 1)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::connectors::mirror::sample::spec;

    fn on<T>(topic: &str, value: Option<T>) -> ByPartition<T> {
        value.into_iter().map(|value| ((topic.to_owned(), 0), value)).collect()
    }

    fn offsets(topic: &str, log: Range<i64>, committed: Option<i64>) -> Offsets {
        let groups = committed.map(|offset| ("till".to_owned(), on(topic, Some(offset))));
        Offsets { logs: on(topic, Some(log)), groups: groups.into_iter().collect() }
    }

    #[test]
    fn lag_is_what_is_not_copied_and_what_would_be_read_again() {
        let names = Names::new("m", &spec(json!({"topicNames": "Prefixed"})), Some("west")).unwrap();
        // The source has 100..200, and its group is at 150. Then the records' lag, the offsets', and the groups without.
        for (position, target_log, synced, expected) in [
            (Some(200), 0..100, Some(50), (0, 0, 0)),
            (Some(200), 0..100, Some(1), (0, 49, 0)),
            (Some(200), 0..100, Some(90), (0, 0, 0)),
            (Some(200), 0..100, None, (0, 50, 1)),
            (Some(120), 0..20, Some(20), (80, 0, 0)),
            (None, 0..0, None, (100, 0, 0)),
            // Retention has overtaken the mirror, or the topic is a new one.
            (Some(50), 0..50, Some(50), (100, 0, 0)),
            (Some(900), 0..50, Some(50), (100, 0, 0)),
        ] {
            let (source, target) = (offsets("a", 100..200, Some(150)), offsets("east.a", target_log, synced));
            let found = progress(&names, &source, &on("a", position), Some(&target));
            let figures = (found.record_lag, found.offset_lag.unwrap(), found.groups_without_offsets.len());
            assert_eq!(figures, expected, "{position:?} {synced:?}");
            assert_eq!(progress(&names, &source, &on("a", position), None).offset_lag, None);
        }
    }

    #[test]
    fn a_status_follows_only_a_large_change_until_the_mirror_is_quiet() {
        for (before, measured, is_quiet, expected) in [
            (None, 0, false, 0),
            (None, 370, false, 1000),
            (Some(0), 3, false, 10),
            (Some(1000), 990, false, 1000),
            (Some(1000), 12, false, 1000),
            (Some(1000), 0, false, 1000),
            (Some(1000), 1001, false, 10_000),
            (Some(1_000_000), 370, false, 1000),
            (Some(1000), 370, true, 370),
            (Some(370), 370, false, 370),
            (Some(1000), 0, true, 0),
        ] {
            let lag = before.map(|records| MirrorLag { records, ..Default::default() });
            let progress = MirrorProgress { record_lag: measured, ..Default::default() };
            let earlier = MirrorProgress { source_records: if is_quiet { 0 } else { -1 }, ..progress.clone() };
            assert_eq!(shown(lag.as_ref(), Some(&earlier), &progress).records, expected, "{before:?} {measured}");
        }
    }

    #[test]
    fn connects_offsets_count_only_under_this_alias() {
        let answer = json!({"offsets": [
            {"partition": {"cluster": "east", "topic": "a", "partition": 0}, "offset": {"offset": 41}},
            {"partition": {"cluster": "north", "topic": "b", "partition": 0}, "offset": {"offset": 7}},
            {"partition": {"cluster": "east", "topic": "c", "partition": 0}, "offset": null},
            {"partition": {"group": "till", "topic": "a", "partition": 0}, "offset": {"offset": 0}},
        ]});
        assert_eq!(positions(&answer, "east"), on("a", Some(42)));
        assert_eq!(Vec::from_iter(checkpointed_groups(&answer)), ["till"]);
    }
}
