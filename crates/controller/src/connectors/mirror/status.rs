//! What a measurement changes in a mirror's status. Pure.

use std::collections::BTreeSet;

use quorate_api::{KafkaMirrorSpec, MirrorFacts, Notice, StatusReason};

use crate::conditions::notice;
use crate::connectors::mirror::acls::can_name;
use crate::connectors::mirror::lag::shown;
use crate::connectors::mirror::measure::Measured;
use crate::metrics::mirror_figures::MirrorProgress;

/// Each takes one of the 500 ACL rules that all the connectors of a `KafkaConnect` share.
const MOST_FOUND_GROUPS: usize = 200;

/// Whether it is one of the warnings that [`update`] returns.
pub fn is_measured(warning: &Notice) -> bool {
    [StatusReason::LagUnknown, StatusReason::NothingMirrored, StatusReason::GroupsLeftOut].contains(&warning.reason)
}

/// `earlier` is the measurement before this one.
pub fn update(
    facts: &mut MirrorFacts,
    spec: &KafkaMirrorSpec,
    earlier: Option<&MirrorProgress>,
    measured: &Measured,
) -> Vec<Notice> {
    let mut warnings = Vec::new();
    match &measured.groups {
        _ if spec.groups.is_some() => facts.groups.clear(),
        None => {}
        Some(found) => {
            facts.groups = with_acls(&facts.groups, found);
            if facts.groups.len() < found.len() {
                let why = format!(
                    "spec.groups: not every group's offsets are synced, as there are over {MOST_FOUND_GROUPS}, or no ACL \
                     can name one: list the groups' prefixes"
                );
                warnings.push(notice(StatusReason::GroupsLeftOut, why));
            }
        }
    }
    let before = facts.lag.take();
    match &measured.progress {
        None => {}
        Some(Err(why)) => warnings.push(notice(StatusReason::LagUnknown, format!("the lag is not known: {why}"))),
        Some(Ok(progress)) => {
            facts.lag = Some(shown(before.as_ref(), earlier, progress));
            if progress.partitions == 0 {
                let why = r"spec.topics: no topic of the source matches. Each entry is a name, or like shop\..*";
                warnings.push(notice(StatusReason::NothingMirrored, why));
            }
        }
    }
    warnings
}

/// Those that have their ACLs keep them, however many new ones there are.
fn with_acls(before: &[String], found: &BTreeSet<String>) -> Vec<String> {
    let mut groups = Vec::from_iter(found.iter().filter(|group| can_name(group)).cloned());
    groups.sort_by_key(|group| !before.contains(group));
    groups.truncate(MOST_FOUND_GROUPS);
    groups.sort();
    groups
}

#[cfg(test)]
mod tests {
    use quorate_api::MirrorLag;
    use serde_json::json;

    use super::*;
    use crate::connectors::mirror::sample::spec;

    #[test]
    fn what_is_not_observed_keeps_its_acls_and_shows_no_lag() {
        use StatusReason::{GroupsLeftOut, LagUnknown, NothingMirrored};

        let progress = |partitions| Some(Ok(MirrorProgress { partitions, ..Default::default() }));
        // The groups that are found and the progress; then the groups in the status, whether it has a lag, and the warning.
        for (more, found, progress, expected) in [
            (json!({}), Some("new old"), progress(1), ("new old", true, None)),
            (json!({}), Some(""), progress(0), ("", true, Some(NothingMirrored))),
            (json!({}), None, Some(Err("down".to_owned())), ("old", false, Some(LagUnknown))),
            (json!({}), Some("* old"), None, ("old", false, Some(GroupsLeftOut))),
            (json!({"groups": [".*"]}), Some("new"), progress(1), ("", true, None)),
        ] {
            let lag = Some(MirrorLag::default());
            let mut facts = MirrorFacts { groups: vec!["old".to_owned()], lag, ..Default::default() };
            let groups = found.map(|names| names.split_whitespace().map(str::to_owned).collect());
            let warnings = update(&mut facts, &spec(more), None, &Measured { groups, progress });
            assert!(warnings.len() <= 1 && warnings.iter().all(is_measured));
            let groups = facts.groups.join(" ");
            assert_eq!((groups.as_str(), facts.lag.is_some(), warnings.first().map(|it| it.reason)), expected);
        }
    }

    #[test]
    fn new_groups_push_out_none_that_is_synced() {
        let found = BTreeSet::from_iter((0..500).map(|number| format!("a{number}")).chain(["z".to_owned()]));
        let groups = with_acls(&["gone".to_owned(), "z".to_owned()], &found);
        assert_eq!((groups.len(), groups.last().map(String::as_str)), (MOST_FOUND_GROUPS, Some("z")));
    }
}
