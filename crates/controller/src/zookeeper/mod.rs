//! The pass over a `ZooKeeperEnsemble`.

mod disks;
mod observe;
mod render;
mod secrets;
mod settings;

use async_trait::async_trait;
use quorate_api::{
    MemberRole, NodeStatus, Notice, Problem, SetSpec, StatusReason, ZooKeeperEnsembleSpec, ZooKeeperFacts,
};
use quorate_clients::zookeeper::{Change, Login};
use quorate_node_spec::zookeeper::{CLIENT_PORT, Seat, TLS_CLIENT_PORT, server_line};
use quorate_planner::zookeeper::Step;
use quorate_planner::{Blocker, Nodes, Safety};

use self::observe::Members;
pub(crate) use self::render::{client_labels, connection_string};
use self::secrets::Secrets;
pub use self::settings::is_harmless;
use crate::act::{Action, OBSERVE_AGAIN_AFTER};
use crate::children::{Child, Existing};
use crate::conditions::notice;
use crate::effects::{Effects, independent};
use crate::nodeset::node::Node;
use crate::owner::Owner;
use crate::pass::Facts;
use crate::single::{self, Design, Examined, System};
use crate::world::{ApiError, Kind, World, ZooKeeperChange};
use crate::{Options, Outcome};

type Scene<'a> = single::Scene<'a, ZooKeeperEnsembleSpec>;

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    single::pass::<ZooKeeper>(world, options, namespace, name).await
}

/// What is wrong with a spec, whatever exists.
pub fn problems(owner: &Owner, spec: &ZooKeeperEnsembleSpec) -> Vec<Problem> {
    let mut problems = Vec::new();
    ZooKeeper::design(owner, spec, &mut problems);
    problems
}

impl Facts for ZooKeeperFacts {
    fn with_memory_of(self, stored: Self) -> Self {
        Self { voters: stored.voters, founders: stored.founders, ..self }
    }
}

pub(crate) struct ZooKeeper;

#[async_trait]
impl System for ZooKeeper {
    const KIND: Kind = Kind::ZooKeeperEnsemble;
    type Spec = ZooKeeperEnsembleSpec;
    type Role = MemberRole;
    type Facts = ZooKeeperFacts;

    fn set_spec(spec: &Self::Spec) -> &SetSpec {
        &spec.set
    }

    fn set_spec_mut(spec: &mut Self::Spec) -> &mut SetSpec {
        &mut spec.set
    }

    fn render(owner: &Owner, spec: &Self::Spec, problems: &mut Vec<Problem>) -> Design {
        render::design(owner, spec, problems)
    }

    fn network_policy(owner: &Owner, spec: &Self::Spec, options: &Options) -> Child {
        render::network_policy(owner, spec, options)
    }

    async fn examine(
        scene: &Scene<'_>,
        memory: &mut ZooKeeperFacts,
        existing: &mut Existing<'_>,
    ) -> Result<Result<Examined<MemberRole, ZooKeeperFacts>, Problem>, ApiError> {
        existing.look_up(secrets::names(scene)).await?;
        let members = observe::observe(scene).await;
        let answered_at = scene.world.clock.now();
        let secrets = match Secrets::open(scene, existing, &members).await {
            Ok(secrets) => secrets,
            Err(problem) => return Ok(Err(problem)),
        };
        // Handshakes that time out would use up the time for which a safety check holds.
        let is_stale = scene.world.clock.now().duration_since(answered_at) > OBSERVE_AGAIN_AFTER;
        let members = if is_stale { observe::observe(scene).await } else { members };
        disks::remember(memory, scene, &members);
        let disks = disks::permits(memory, scene, &members);
        let (change, waiting) = reconfigure(scene, &members, &secrets);

        let mut needed: Nodes =
            memory.voters.iter().copied().chain(memory.founders.iter().map(|founder| founder.id)).collect();
        // Without a leader nobody can say who votes: a member may have been added since the last look.
        if members.ensemble.quorum.is_err() && disks::is_founded(memory, scene, &members) {
            needed.extend(scene.fleet.nodes.keys());
        }
        let owner = &scene.set.owner;
        let connect = |port| connection_string(&owner.name, &owner.namespace, scene.spec.set.replicas, port);
        let facts = ZooKeeperFacts {
            connection_string: Some(connect(CLIENT_PORT)),
            tls_connection_string: scene.spec.client_tls.as_ref().map(|_| connect(TLS_CLIENT_PORT)),
            leader: members.ensemble.leader(),
            ..Default::default()
        };
        let (roles, voters) =
            (members.roles(), members.ensemble.quorum.as_ref().ok().map(|quorum| quorum.voters.clone()));
        let describe = move |node: &mut NodeStatus<MemberRole>| {
            node.roles.extend(roles.get(&node.id));
            node.votes = voters.as_ref().map(|voters| voters.contains(&node.id));
        };
        Ok(Ok(Examined {
            needed,
            is_complete: members.ensemble.quorum.is_ok(),
            hold: change.as_ref().map(|_| Blocker::MembershipChanging),
            requests: secrets.requests,
            live: Default::default(),
            children: secrets.children,
            pod_labels: [].into(),
            effects: Effects {
                recover: independent(disks.writes).collect(),
                converge: independent(change.filter(|_| scene.fleet.evictions_closed()).map(Action::ZooKeeper))
                    .collect(),
                ..Effects::default()
            },
            observed_at: members.observed_at,
            blockers: disks.blockers.into_iter().chain(secrets.blockers).chain(waiting).collect(),
            warnings: secrets.warnings,
            describe: Box::new(describe),
            facts,
            safety: Box::new(members.ensemble),
        }))
    }
}

/// The next change of the membership, and what stands between it and the spec.
fn reconfigure(scene: &Scene<'_>, members: &Members, secrets: &Secrets) -> (Option<ZooKeeperChange>, Option<Notice>) {
    let waits = |why: String| {
        Some(notice(StatusReason::Scaling, format!("the ensemble is to have {} members: {why}", scene.wanted.len())))
    };
    let (Ok(quorum), Some(version)) = (&members.ensemble.quorum, members.version) else {
        let is_shrinking = scene.fleet.nodes.len() > scene.wanted.len();
        return (None, waits("the change waits for a quorum".into()).filter(|_| is_shrinking));
    };
    let change = match members.ensemble.step(&scene.down) {
        Ok(Some(Step::Add(id))) => Change::Add { id, line: server_line(id, &scene.set.host(id), Seat::Voter), version },
        Ok(Some(Step::Remove(id))) => Change::Remove { id, version },
        Ok(None) => {
            let joiner = scene.wanted.difference(&quorum.voters).next();
            return (None, joiner.and_then(|id| waits(format!("member {id} gets its vote once it is in sync"))));
        }
        Err(blocker) => return (None, waits(blocker.to_string())),
    };
    let has_tls = |node: &&Node<'_>| node.outdated_parts().iter().all(|part| part != render::CLIENT_TLS_PART);
    let with_tls = scene.fleet.nodes.values().filter(|node| node.pod.is_some()).filter(has_tls).count();
    let (address, tls) = if scene.spec.client_tls.is_some() && with_tls > 0 {
        // Any member that is in sync passes the request on to the leader.
        let in_sync = members.roles().into_keys().filter(|id| secrets.serve_certificate.contains(id));
        let Some(id) = in_sync.max_by_key(|id| (*id == quorum.leader, quorum.voters.contains(id))) else {
            return (None, waits(format!("no member serves the current certificate on port {TLS_CLIENT_PORT}")));
        };
        (format!("{}:{TLS_CLIENT_PORT}", scene.set.host(id)), Some(secrets.tls.clone()))
    } else {
        (observe::address(scene.set, quorum.leader), None)
    };
    let change = ZooKeeperChange { address, login: Some(Login { secret: secrets.login.clone(), tls }), change };
    let why = waits(format!("the next step is to {change}"));
    (Some(change), why)
}

#[test]
fn any_spec_renders_or_is_refused_by_field() {
    crate::bad_input::any_spec_renders_or_is_refused::<ZooKeeper>(&[include_str!(
        "../../../../docs/examples/zookeeper.yaml"
    )]);
}
