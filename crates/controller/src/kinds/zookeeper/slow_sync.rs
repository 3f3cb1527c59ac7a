//! The way out for a member that cannot copy the data within the leader's `initLimit`.
//!
//! A rolling restart cannot bring the leader a higher limit while that member is down, so a person has to.

use jiff::SignedDuration;
use quorate_api::{Notice, StatusReason, keys};
use quorate_node_spec::zookeeper::INIT_LIMIT;

use crate::conditions::notice;
use crate::kinds::zookeeper::members::{Members, State};
use crate::kinds::zookeeper::snapshot::EnsembleSnapshot;
use crate::nodes::node::Node;
use crate::nodes::pods;
use crate::nodes::revision::RevisionPart;

const PATIENCE: SignedDuration = SignedDuration::from_mins(2);

pub fn blocker(snapshot: &EnsembleSnapshot<'_>, members: &Members) -> Option<Notice> {
    let leader = snapshot.sets.nodes.get(&members.ensemble.quorum.as_ref().ok()?.leader)?;
    let unready_for = |node: &Node<'_>| {
        let ready = pods::condition(node.pod?, "Ready").filter(|ready| ready.status != "True")?;
        Some(snapshot.now.duration_since(ready.last_transition_time.as_ref()?.0))
    };
    let idle = snapshot.sets.nodes.values().filter(|node| members.states.get(&node.id) == Some(&State::Idle));
    let (time, pod) = idle.filter_map(|node| Some((unready_for(node)?, node.pod_name()))).max()?;
    let outdated_leader = leader.is_outdated_in(RevisionPart::Config(INIT_LIMIT)).then(|| leader.pod_name());
    advice(&pod, time, outdated_leader.as_deref()).map(|advice| notice(StatusReason::VoterBehind, advice))
}

/// `outdated_leader` is the leader's pod, if the spec has another `initLimit` than it runs with.
fn advice(pod: &str, unready_for: SignedDuration, outdated_leader: Option<&str>) -> Option<String> {
    let cure = match outdated_leader {
        None => format!("If its log shows that the sync times out, raise spec.config.{INIT_LIMIT}"),
        Some(leader) => format!(
            "Only the leader's {INIT_LIMIT} counts, and it has the old one. If it cannot be spared, run \
             `kubectl annotate pod {leader} {}=true`: the ensemble may then be down until that pod is back",
            keys::FORCE_RESTART
        ),
    };
    let minutes = PATIENCE.as_mins();
    (unready_for > PATIENCE).then(|| format!("pod {pod} has not synced with the leader in {minutes} minutes. {cure}"))
}

#[test]
fn a_member_that_does_not_sync_is_named_with_the_next_step() {
    for (seconds, outdated_leader, expected) in [
        (30, None, None),
        (30, Some("zk-1"), None),
        (180, None, Some("raise spec.config.initLimit")),
        (180, Some("zk-1"), Some("`kubectl annotate pod zk-1 quorate.dev/force-restart=true`")),
    ] {
        let said = advice("zk-2", SignedDuration::from_secs(seconds), outdated_leader);
        assert_eq!(said.is_some(), expected.is_some(), "{said:?}");
        assert!(said.unwrap_or_default().contains(expected.unwrap_or_default()), "{expected:?}");
    }
}
