//! What Kafka adds to a rolling restart: more reasons for a node to restart, and more reasons for a wave to wait.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::{KafkaClusterStatus, KafkaFacts, RollStatus};
use quorate_planner::{Blocker, NodeId, Nodes, Reason};
use serde_json::json;

use crate::digest::digest;
use crate::engine::restarts::{PlannedRestarts, Preparation, RestartPlanner, RestartRequest};
use crate::kinds::kafka::companions::canary::CanaryVerdict;
use crate::kinds::kafka::config::live::converge::LiveChanges;
use crate::kinds::kafka::desired::KafkaSnapshot;
use crate::kinds::kafka::listeners::addresses::{Addresses, advertised};
use crate::kinds::kafka::reassignment::batches;
use crate::kinds::kafka::reassignment::growth::Growth;
use crate::kinds::kafka::restarts::leadership::ReturningBrokers;
use crate::kinds::kafka::restarts::safety::KafkaSafety;
use crate::kinds::kafka::security::authorization;
use crate::kinds::kafka::security::scram::ScramComparison;
use crate::kinds::kafka::servers::Servers;
use crate::kinds::kafka::storage::launchers::Launchers;
use crate::kinds::kafka::storage::listings::Listings;
use crate::kinds::kafka::storage::usage;
use crate::nodes::node::Node;
use crate::nodes::rolling_restart::NodeFacts;

/// How long restarts wait after a change of `num.io.threads`. A broker that is stopped meanwhile can hang in shutdown.
const HANDLERS_SETTLE_IN: SignedDuration = SignedDuration::from_secs(4);

pub struct RestartRules<'a> {
    pub snapshot: &'a KafkaSnapshot<'a>,
    pub servers: &'a Servers,
    pub live_changes: &'a LiveChanges,
    pub canary: &'a CanaryVerdict,
    pub addresses: &'a Addresses,
    pub returning: &'a ReturningBrokers,
    pub users: &'a ScramComparison,
    pub growth: &'a Growth,
    pub launchers: &'a Launchers,
    pub listings: &'a Listings,
    /// Each node's reasons to restart for its certificate.
    pub certificates: &'a BTreeMap<NodeId, Vec<Reason>>,
}

impl RestartRules<'_> {
    pub fn plan(
        &self,
        planner: RestartPlanner<'_>,
        preparation: Preparation,
        state: &mut KafkaClusterStatus,
    ) -> PlannedRestarts {
        let KafkaClusterStatus { roll, facts, .. } = state;
        // Identifies this rolling restart. A failing canary holds only the change that it watched, so a revert goes
        // ahead.
        let revisions = Vec::from_iter(self.snapshot.desired.pools.iter().map(|pool| pool.set.revision.hash()));
        let change = digest(&json!([revisions, roll.token]));
        let safety = self.safety(facts.awaits_acls);
        let canary_hold = self.canary.hold(roll, &change, self.snapshot.now).filter(|_| safety.has_acls());
        let request = RestartRequest {
            safety: &safety,
            holds: self.holds(facts, roll, canary_hold.clone()),
            max_parallel: self.max_parallel(),
            nodes: self
                .snapshot
                .sets
                .nodes
                .values()
                .map(|node| (node.id, self.node_facts(node, facts.awaits_acls)))
                .collect(),
            preparation,
        };
        let earlier_wave = Nodes::from_iter(roll.wave.iter().map(|member| member.id));
        let mut restarts = planner.plan(request, roll);

        restarts.is_over &= canary_hold.is_none();
        let is_new_wave = !roll.wave.is_empty() && roll.wave.iter().all(|member| !earlier_wave.contains(&member.id));
        if is_new_wave {
            self.canary.watch(roll, &change);
        } else if restarts.is_over {
            roll.canary_watches = None;
        }
        restarts
    }

    fn safety(&self, awaits_acls: bool) -> KafkaSafety<'_> {
        let expires = |reasons: &Vec<Reason>| reasons.iter().any(|reason| matches!(reason, Reason::Expiry(_)));
        KafkaSafety {
            kafka: &self.servers.kafka,
            users: self.users,
            without_authorizer: authorization::lacking(self.snapshot.desired, &self.snapshot.sets),
            awaits_acls: awaits_acls && !self.snapshot.context.is_preview(),
            unaddressed: self.addresses.awaited.clone(),
            expiring: self.certificates.iter().filter(|(_, reasons)| expires(reasons)).map(|(id, _)| *id).collect(),
        }
    }

    /// Why planned restarts must wait. Only the first hold takes effect, so those that also stop a drain come first.
    fn holds(&self, facts: &KafkaFacts, roll: &mut RollStatus, canary: Option<Blocker>) -> Vec<Blocker> {
        let now = self.snapshot.now;
        if self.live_changes.resizes_handlers {
            roll.last_resize = Some(Time(now));
        }
        roll.resuming = self.returning.timers();
        let is_resizing =
            roll.last_resize.as_ref().is_some_and(|at| now.duration_since(at.0).abs() < HANDLERS_SETTLE_IN);
        // A preview leaves out the holds that end by themselves soon.
        let unless_previewed = |hold: Option<Blocker>| hold.filter(|_| !self.snapshot.context.is_preview());
        let min_isr = Blocker::NotObserved {
            what: "the new min.insync.replicas".into(),
            cause: "it is being set, and restarts wait until Kafka reports it".into(),
        };
        let holds = [
            self.users.missing.values().next().cloned(),
            batches::hold(&facts.rebalance),
            self.live_changes.min_isr_changes.then_some(min_isr),
            self.servers.kafka.voter_change(&self.snapshot.down).map(|_| Blocker::MembershipChanging),
            unless_previewed(is_resizing.then_some(Blocker::HandlersResizing)),
            canary,
            unless_previewed(self.returning.hold(now)),
        ];
        holds.into_iter().flatten().collect()
    }

    fn max_parallel(&self) -> usize {
        let spec = self.snapshot.spec();
        let by_default = if spec.zone_awareness.is_some() { usize::MAX } else { 1 };
        spec.restarts.as_ref().and_then(|restarts| restarts.max_parallel?.try_into().ok()).unwrap_or(by_default)
    }

    fn node_facts(&self, node: &Node<'_>, awaits_acls: bool) -> NodeFacts {
        let id = node.id;
        let mut reasons = Vec::from_iter(
            self.live_changes.needs_restart.get(&id).into_iter().flatten().cloned().map(Reason::Setting),
        );
        reasons.extend(self.certificates.get(&id).into_iter().flatten().cloned());
        reasons.extend(self.addresses.restart(id, self.servers).or_else(|| self.foreseen_address(id)));
        reasons.extend(self.growth.restarts.get(&id).cloned());
        reasons.extend(authorization::restart(self.snapshot.desired, self.servers, id).filter(|_| !awaits_acls));
        reasons.extend(usage::reason_to_restart(node, self.servers, self.listings.get(&id)));
        let failure = self.launchers.left_out(node).map(|it| format!("it does not mount its volume {}", it.spec.name));
        // A broker keeps its first rack wherever its pod lands, so Kafka's rack counts, and not the pod's zone.
        let rack = self.servers.registered.get(&id).cloned().flatten();
        NodeFacts { zone: rack.filter(|_| node.set.spread_over.is_some()), reasons, failure }
    }

    /// For a preview: a Service that does not exist yet has no address to compare. It will differ from the one that the
    /// broker advertises now, so the broker will restart.
    fn foreseen_address(&self, node: NodeId) -> Option<Reason> {
        let listener = self.addresses.awaited.get(&node).filter(|_| self.snapshot.context.is_preview())?;
        let is_advertised = advertised(node, self.servers)?.contains_key(listener);
        is_advertised.then(|| Reason::Address(format!("a new address on {listener}")))
    }
}
