//! What Kafka adds to a roll: when it must wait, what is known of each node, and changes of voters.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use quorate_api::RollStatus;
use quorate_planner::kafka::{Replica, VoterChange};
use quorate_planner::{Blocker, Forecast, NodeId, Plan, Policy, Reason};
use serde_json::json;
use uuid::Uuid;

use super::addresses::{Addresses, advertised};
use super::authorization;
use super::canary::Verdict;
use super::growth::Growth;
use super::leadership::Resuming;
use super::live::LiveChanges;
use super::observe::Servers;
use super::preconditions::Preconditions;
use super::render::Rendered;
use super::scram::Comparison;
use crate::act::Action;
use crate::digest::digest;
use crate::nodeset::resize::Resizes;
use crate::nodeset::roll::{self, Findings, Fleet};
use crate::world::{KafkaChange, World};

const RESIZE_SETTLES_IN: SignedDuration = SignedDuration::from_secs(4);

pub(super) struct Roll<'a> {
    pub rendered: &'a Rendered,
    pub fleet: &'a Fleet<'a>,
    pub servers: &'a Servers,
    pub changes: &'a LiveChanges,
    pub canary: &'a Verdict,
    pub addresses: &'a Addresses,
    pub resuming: &'a Resuming,
    pub users: &'a Comparison,
    pub growth: &'a Growth,
    /// Whether `authorization` is being turned on, and the users' ACLs have yet to be stored.
    pub awaits_acls: bool,
    /// What each node's certificate calls for.
    pub certificates: &'a BTreeMap<NodeId, Vec<Reason>>,
}

pub(super) struct Planned {
    pub plan: Plan,
    pub forecast: Forecast,
    pub zones: BTreeMap<NodeId, String>,
    /// Whether every node is up to date and back, and the canary has found no fault with the last wave.
    pub is_over: bool,
}

impl Roll<'_> {
    pub fn plan(&self, world: &World, hold: Option<Blocker>, resizes: &Resizes, record: &mut RollStatus) -> Planned {
        let now = world.clock.now();
        if self.changes.resizes_handlers {
            record.last_resize = Some(Time(now));
        }
        let resizing = record.last_resize.as_ref().is_some_and(|at| now.duration_since(at.0).abs() < RESIZE_SETTLES_IN);
        // It is over in seconds, so a forecast leaves it out.
        let resizing = (resizing && !self.fleet.forecasts).then_some(Blocker::HandlersResizing);
        let changing = |key: &str| Blocker::NotObserved { what: key.into(), cause: "it is being changed".into() };
        let revisions: Vec<String> = self.rendered.pools.iter().map(|pool| pool.set.revision.hash()).collect();
        let change = digest(&json!([revisions, record.token]));
        let safety = Preconditions::new(self);
        let gate = self.canary.gate(record, &change, now).filter(|_| safety.has_acls());
        let minimum = self.changes.minimum_changes.then(|| changing("min.insync.replicas"));
        let voters = self.voter_change(record).map(|_| Blocker::MembershipChanging);
        let resuming = self.resuming.hold(now).filter(|_| !self.fleet.forecasts);
        record.resuming = self.resuming.timers();
        // The first one wins, so those that stop drains too must come before those that do not.
        let hold = Blocker::firmest([hold, minimum, voters, resizing, gate.clone(), resuming]);

        let findings = self.findings();
        let zones = findings.iter().filter_map(|(id, findings)| Some((*id, findings.zone.clone()?))).collect();
        let earlier: Vec<NodeId> = record.wave.iter().map(|member| member.id).collect();
        let (plan, forecast) = self.fleet.plan(world, self.policy(world, hold), &safety, findings, resizes, record);

        let is_new_wave = !record.wave.is_empty() && record.wave.iter().all(|member| !earlier.contains(&member.id));
        let is_over = plan.is_over() && gate.is_none();
        if is_new_wave {
            self.canary.watch(record, &change);
        } else if is_over {
            record.canary_watches = None;
        }
        Planned { plan, forecast, zones, is_over }
    }

    fn policy(&self, world: &World, hold: Option<Blocker>) -> Policy {
        let spec = &self.rendered.intent.spec;
        let restarts = spec.restarts.clone().unwrap_or_default();
        let by_default = if spec.zone_awareness.is_some() { usize::MAX } else { 1 };
        let max_parallel = restarts.max_parallel.and_then(|most| most.try_into().ok()).unwrap_or(by_default);
        Policy { max_parallel, ..roll::policy(world, Some(&restarts), hold) }
    }

    fn findings(&self) -> BTreeMap<NodeId, Findings> {
        let findings = self.fleet.nodes.values().map(|node| {
            // A broker keeps its first zone wherever its pod lands, so Kafka's word counts.
            let rack = self.servers.registered.get(&node.id).cloned().flatten();
            let zone = rack.filter(|_| node.set.spread_over.is_some()).or_else(|| node.zone());
            let settings = self.changes.needs_restart.get(&node.id).into_iter().flatten().cloned().map(Reason::Setting);
            let certificate = self.certificates.get(&node.id).into_iter().flatten().cloned();
            let address = self.addresses.restart(node.id, self.servers).or_else(|| self.foreseen_address(node.id));
            let strictness = authorization::restart(self.rendered, self.servers, node.id).filter(|_| !self.awaits_acls);
            let requests = settings
                .chain(certificate)
                .chain(address)
                .chain(self.growth.restarts.get(&node.id).cloned())
                .chain(strictness)
                .collect();
            (node.id, Findings { zone, requests })
        });
        findings.collect()
    }

    /// A Service that is yet to be made has no address, but will not have the one that is advertised now.
    fn foreseen_address(&self, node: NodeId) -> Option<Reason> {
        let listener = self.addresses.awaited.get(&node).filter(|_| self.fleet.forecasts)?;
        let is_advertised = advertised(node, self.servers)?.contains_key(listener);
        is_advertised.then(|| Reason::Address(format!("a new address on {listener}")))
    }

    /// The step that would be safe if no restart began now.
    fn voter_change(&self, record: &RollStatus) -> Option<VoterChange> {
        self.servers.kafka.voter_change(&self.fleet.down(record))
    }

    /// A controller with no vote counts as down in any case, so only the wave tells.
    fn is_about_to_stop(&self, id: NodeId, plan: &Plan) -> bool {
        let uid = self.fleet.nodes.get(&id).and_then(|node| node.pod?.metadata.uid.as_ref());
        plan.record.wave.get(&id).is_some_and(|member| member.pod_uid.as_ref() == uid)
    }

    /// A new controller joins as an observer, as do one that lost its disk and a founder that was too slow.
    pub fn change_voters(&self, plan: &Plan) -> Option<Action> {
        let down = &plan.down - &plan.lagging;
        let change = match self.servers.kafka.voter_change(&down).filter(|_| self.fleet.evictions_closed())? {
            VoterChange::Remove(Replica { id, directory, .. }) => {
                KafkaChange::RemoveVoter { id, directory: Uuid::from_u128(directory) }
            }
            VoterChange::Add(Replica { id, .. }) if self.is_about_to_stop(id, plan) => return None,
            VoterChange::Add(Replica { id, directory, .. }) => KafkaChange::AddVoter {
                id,
                directory: Uuid::from_u128(directory),
                host: self.fleet.nodes.get(&id)?.set.host(id),
            },
        };
        Some(Action::Kafka(self.servers.leader.clone()?, change))
    }
}
