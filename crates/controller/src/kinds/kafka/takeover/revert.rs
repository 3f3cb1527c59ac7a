//! Giving a cluster back: the running wave ends, the dynamic settings are put back, and then nothing more is written.
//!
//! It works from the status alone, so a spec that is refused, or objects that Strimzi has taken back, cannot stop it.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use quorate_api::{
    DynamicSetting, KAFKA_CONTAINER, KafkaClusterSpec, KafkaClusterStatus, KafkaFacts, NodeStatus, Role, StatusReason,
    TakeoverPhase, TakeoverStatus, WaveMember, keys,
};
use quorate_clients::kafka::{ConfigChanges, ConfigTarget};
use quorate_node_spec::CONTROLLER_PORT;
use quorate_planner::{NodeId, PodState};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::engine::context::Context;
use crate::engine::custody::{Custody, Undoing};
use crate::kinds::kafka::takeover::phase::is_set;
use crate::nodes::{crashes, pods};
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::objects::secrets::SecretData;
use crate::ports::kafka::{Endpoint, KafkaChange};
use crate::reader::Reader;
use crate::text::listed;

/// How long a restarted pod gets to catch up. Strimzi checks the ISRs before its own restarts, so safety does not rest on it.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);

/// For the phases `Reverting` and `Released`. `earlier` is the phase that is stored.
pub async fn step(
    io: &Reader,
    context: &Context<'_, KafkaClusterSpec>,
    existing: &Existing,
    status: &KafkaClusterStatus,
    takeover: &mut TakeoverStatus,
    earlier: TakeoverPhase,
) -> Custody<KafkaFacts> {
    let awaited = awaited_pods(context, status, io.clock.now());
    let changed = listed(BTreeSet::from_iter(takeover.former_settings.iter().map(|setting| &setting.key)));
    let unclean = changed.clone().filter(|_| !is_set(&context.annotations, keys::TAKEOVER_LEAVE_SETTINGS));
    // `Reverting` is stored first, so that the PDB is closed and the reconciles of topics and users have stopped.
    if earlier == TakeoverPhase::Reverting && awaited.is_none() && unclean.is_none() {
        takeover.phase = TakeoverPhase::Released;
    }

    let mut custody = Custody::default();
    if takeover.phase == TakeoverPhase::Released {
        let left =
            changed.map(|keys| format!(" Its dynamic settings ({keys}) are still in Kafka.")).unwrap_or_default();
        let message = format!(
            "Quorate has let go of the cluster, and changes nothing more.{left} `kubectl quorate takeover --revert` hands it back to Strimzi"
        );
        custody.blockers.push(notice(StatusReason::Released, message));
        return custody;
    }
    let mut waits = Vec::from_iter(awaited.map(|pods| format!("waiting for {pods} to restart and catch up")));
    if let Some(changed) = unclean {
        let controller = active_controller(io, context.owner, existing, &status.nodes).await;
        custody.undoing = controller
            .map(|at| Undoing { actions: restorations(&takeover.former_settings, &at), then: forget_settings });
        let obstacle = if custody.undoing.is_none() { ", but no active controller answers" } else { "" };
        waits.push(format!(
            "the dynamic settings {changed} are to be put back as they were{obstacle}. To go on without that, annotate the cluster with {}=true",
            keys::TAKEOVER_LEAVE_SETTINGS
        ));
    }
    let reverting = |what: &str| notice(StatusReason::Reverting, format!("giving the cluster back to Strimzi: {what}"));
    custody.blockers.extend(waits.iter().map(|what| reverting(what)));
    custody.blockers.push(reverting("no further wave begins"));
    custody
}

fn awaited_pods(
    context: &Context<'_, KafkaClusterSpec>,
    status: &KafkaClusterStatus,
    now: Timestamp,
) -> Option<String> {
    let awaited = |member: &WaveMember| {
        let name = status.nodes.iter().find(|node| node.id == member.id)?.pod.clone();
        let new_pod = context.inventory.pods.get(&name).filter(|pod| pod.uid() != member.pod_uid);
        is_awaited(member, new_pod.is_some_and(|pod| has_failed(pod, now)), now).then_some(name)
    };
    listed(status.roll.wave.iter().filter_map(awaited))
}

fn has_failed(pod: &Pod, now: Timestamp) -> bool {
    let crash_loop = pods::container(pod, KAFKA_CONTAINER).and_then(|it| crashes::recent_crash_loop(it, now));
    let state = pods::state(pod, KAFKA_CONTAINER);
    crash_loop.is_some() || matches!(state, PodState::FailingToStart(_) | PodState::Unschedulable)
}

/// Whether Quorate has deleted the member's pod, and its next one may yet come back.
fn is_awaited(member: &WaveMember, has_failed: bool, now: Timestamp) -> bool {
    let ordered = member.since.as_ref().filter(|_| member.pod_uid.is_some());
    !has_failed && ordered.is_some_and(|ordered| now.duration_since(ordered.0) < LONGEST_WAIT)
}

async fn active_controller(io: &Reader, owner: &Owner, existing: &Existing, nodes: &[NodeStatus]) -> Option<Endpoint> {
    let credentials = SecretData::read(existing, &owner.layout().operator_credentials())?.credentials();
    let asked = nodes.iter().filter(|node| node.roles.contains(&Role::Controller)).map(|node| {
        let endpoint = Endpoint {
            host: format!("{}.{}", node.pod, owner.layout().kafka_domain()),
            port: CONTROLLER_PORT,
            process: format!("{}/{}", owner.uid, node.pod),
            credentials: credentials.clone(),
        };
        async move {
            let view = io.kafka.describe_controller(&endpoint).await.ok()?;
            (view.leader == Some(node.id)).then_some(endpoint)
        }
    });
    join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten().next()
}

/// They all go to the active controller, which takes them for a node that is down too. A running node ignores too large a
/// step in the size of a thread pool, but only until Strimzi restarts it.
fn restorations(former: &[DynamicSetting], controller: &Endpoint) -> Vec<Action> {
    let mut by_node = BTreeMap::<Option<NodeId>, ConfigChanges>::new();
    for DynamicSetting { key, nodes, value } in former {
        for node in nodes.iter().copied().map(Some).chain(nodes.is_empty().then_some(None)) {
            by_node.entry(node).or_default().insert(key.clone(), value.clone());
        }
    }
    // The cluster-wide defaults come first, as a node's own setting may be there to hide one.
    let restoration = |(node, changes): (Option<NodeId>, ConfigChanges)| {
        let target = node.map_or(ConfigTarget::ClusterDefault, ConfigTarget::Node);
        Action::Kafka(controller.clone(), KafkaChange::Config { target, changes })
    };
    by_node.into_iter().map(restoration).collect()
}

fn forget_settings(facts: &mut KafkaFacts) {
    if let Some(takeover) = &mut facts.takeover {
        takeover.former_settings.clear();
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;

    #[test]
    fn only_a_restart_that_may_still_end_well_is_waited_for() {
        for (case, pod_uid, is_ordered, has_failed, seconds, expected) in [
            ("it is on its way", Some("uid"), true, false, 299, true),
            ("it takes too long", Some("uid"), true, false, 300, false),
            ("its new pod fails", Some("uid"), true, true, 1, false),
            ("it was only chosen", Some("uid"), false, false, 1, false),
            ("someone else deleted it", None, true, false, 1, false),
        ] {
            let since = is_ordered.then_some(Time(Timestamp::UNIX_EPOCH));
            let member = WaveMember { id: 0, pod_uid: pod_uid.map(str::to_owned), reasons: Vec::new(), since };
            assert_eq!(is_awaited(&member, has_failed, Timestamp::constant(seconds, 0)), expected, "{case}");
        }
    }

    #[test]
    fn each_setting_gets_its_former_value_or_is_deleted() {
        let setting = |key: &str, nodes: &[NodeId], value: Option<&str>| DynamicSetting {
            key: key.into(),
            nodes: nodes.to_vec(),
            value: value.map(str::to_owned),
        };
        let former = [setting("a", &[0, 1], None), setting("b", &[1], Some("9")), setting("c", &[], Some("1"))];
        let describe = |action: Action| match action {
            Action::Kafka(_, KafkaChange::Config { target, changes }) => format!("{target:?} {changes:?}"),
            other => other.to_string(),
        };
        assert_eq!(
            Vec::from_iter(restorations(&former, &Endpoint::default()).into_iter().map(describe)),
            [r#"ClusterDefault {"c": Some("1")}"#, r#"Node(0) {"a": None}"#, r#"Node(1) {"a": None, "b": Some("9")}"#]
        );
    }
}
