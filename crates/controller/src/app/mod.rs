//! The pass over a `StatefulApp`. What one system does differently is in its module, behind [`profile::Profile`].

mod api;
#[cfg(test)]
mod bad_input;
mod ensemble;
mod founding;
mod nifi;
mod observe;
mod profile;
mod render;
mod search;
mod solr;

use async_trait::async_trait;
use quorate_api::{AppFacts, AppRole, NodeStatus, Notice, Problem, SetSpec, StatefulAppSpec, StatusReason};
use quorate_node_spec::{LiveSpec, Server};
use quorate_planner::{Blocker, NodeId, Nodes, Safety};

use self::api::Access;
use self::observe::Observation;
use crate::act::Action;
use crate::children::{Child, Existing};
use crate::conditions::{notice, notice_of};
use crate::effects::{Effects, independent};
use crate::owner::Owner;
use crate::pass::Facts;
use crate::single::{self, Design, Examined, System};
use crate::world::{ApiError, HttpChange, Kind, World};
use crate::{Options, Outcome};

type Scene<'a> = single::Scene<'a, StatefulAppSpec>;

pub async fn pass(world: &World, options: &Options, namespace: &str, name: &str) -> Result<Outcome, ApiError> {
    single::pass::<StatefulApp>(world, options, namespace, name).await
}

impl Facts for AppFacts {
    fn with_memory_of(self, stored: Self) -> Self {
        Self { formed: stored.formed, founders: stored.founders, ..self }
    }
}

pub(crate) struct StatefulApp;

#[async_trait]
impl System for StatefulApp {
    const KIND: Kind = Kind::StatefulApp;
    type Spec = StatefulAppSpec;
    type Role = AppRole;
    type Facts = AppFacts;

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

    fn refusals(spec: &Self::Spec, accepted: &Self::Spec, memory: &AppFacts) -> Vec<Problem> {
        let impasses = memory.formed.then(|| render::impasses(spec, accepted));
        ensemble::chroot_change(spec, accepted).into_iter().chain(impasses.into_iter().flatten()).collect()
    }

    async fn examine(
        scene: &Scene<'_>,
        memory: &mut AppFacts,
        existing: &mut Existing<'_>,
    ) -> Result<Result<Examined<AppRole, AppFacts>, Problem>, ApiError> {
        let mut zookeeper = ensemble::still_in_use(scene, existing);
        let key = ensemble::key(&scene.set.owner, scene.spec);
        let unusable = match ensemble::servers(scene.world, &scene.set.owner, scene.spec).await?.transpose() {
            Ok(servers) => {
                zookeeper.extend(key.zip(servers));
                None
            }
            Err(why) => Some(why),
        };
        // Whoever may ask for a preview must not choose which Secret is sent, or where.
        let trusted = if scene.options.purpose.is_preview() { scene.accepted } else { Some(scene.spec) };
        let health = trusted.and_then(|spec| spec.health.clone()).unwrap_or_default();
        existing.look_up(Access::secrets(&health)).await?;
        let access = Access::read(&health, existing);
        let observation = observe::observe(scene, render::endpoint(trusted.unwrap_or(scene.spec)), &access).await;
        let observed_at = scene.world.clock.now();
        let Shrinking { needed, change, waits } = shrink(scene, &observation);
        let placement = observation
            .source
            .as_ref()
            .and_then(|(api, view)| profile::of(scene.spec.system).place_by_zone(api, view, scene.spec));
        let placing =
            placement.as_ref().map(|it| notice(StatusReason::LiveChangePending, format!("about to {}", it.purpose)));
        let app = observation.app;

        let needs_founders =
            matches!(&scene.set.node_spec.server, Server::App(server) if render::needs_founders(server));
        founding::remember(memory, scene, &app, needs_founders);
        let writes = founding::writes(memory, scene, &app);
        let hold = unusable.as_ref().map(|why| Blocker::ReferenceMissing { what: why.message.clone() });
        let hold = hold.or_else(|| change.as_ref().map(|_| Blocker::MembershipChanging));
        // With a node down, the plan says what there is to say.
        let degraded = app.is_whole().err().filter(|_| app.cluster.is_ok() && scene.down.is_empty());
        let blockers = unusable
            .into_iter()
            .chain(access.err().map(|cure| notice(StatusReason::ReferenceMissing, cure)))
            .chain(waits)
            .chain(placing)
            .chain(scene.lost_founders(&memory.founders));

        let cluster = app.cluster.clone().unwrap_or_default();
        let describe = move |node: &mut NodeStatus<AppRole>| {
            let role = if cluster.leader == Some(node.id) { AppRole::Leader } else { AppRole::Member };
            node.roles.extend(cluster.members.contains(&node.id).then_some(role));
            node.votes = (!cluster.voters.is_empty()).then(|| cluster.voters.contains(&node.id));
        };
        Ok(Ok(Examined {
            needed,
            is_complete: app.is_whole().is_ok()
                && app.cluster.as_ref().is_ok_and(|cluster| cluster.members == app.wanted),
            hold,
            requests: [].into(),
            pod_labels: zookeeper
                .values()
                .flat_map(|it| crate::zookeeper::client_labels(it, &scene.set.owner.namespace))
                .collect(),
            live: LiveSpec { zookeeper, founding: needs_founders && !memory.formed, ..Default::default() },
            children: Vec::new(),
            effects: Effects {
                recover: independent(writes).collect(),
                converge: independent(change.into_iter().chain(placement).map(Action::Http)).collect(),
                ..Effects::default()
            },
            observed_at,
            blockers: blockers.chain(degraded.as_ref().map(notice_of)).collect(),
            warnings: Vec::new(),
            describe: Box::new(describe),
            facts: AppFacts { leader: app.leader(), ..Default::default() },
            safety: Box::new(app),
        }))
    }
}

struct Shrinking {
    /// The nodes that are no longer wanted, and cannot go yet.
    needed: Nodes,
    change: Option<HttpChange>,
    waits: Vec<Notice>,
}

fn shrink(scene: &Scene<'_>, Observation { app, source }: &Observation<'_>) -> Shrinking {
    let profile = profile::of(scene.spec.system);
    // A claim that never got a volume holds nothing, so a node that found no place can always be taken back. One that
    // is not seen may be the user's own, without Quorate's labels.
    let has_volume = |id: &NodeId| {
        scene
            .fleet
            .nodes
            .get(id)
            .and_then(|node| node.claim?.spec.as_ref())
            .is_none_or(|claim| claim.volume_name.is_some())
    };
    let unwanted = scene.fleet.nodes.keys().copied().filter(|id| !scene.wanted.contains(id)).filter(has_volume);
    let (mut needed, mut empty, mut waits) = (Nodes::new(), Nodes::new(), Vec::new());
    for id in unwanted.rev() {
        let pod = scene.set.pod_name(id);
        let obstacle = match (app.can_leave(id), scene.down.intersection(&scene.wanted).next()) {
            (Err(holds @ Blocker::HoldsData { .. }), _) => Some(notice(
                StatusReason::HoldsData,
                format!("{holds}, so pod {pod} stays: {}", profile.stock().how_to_empty),
            )),
            (Err(blocker), _) => Some(notice(StatusReason::Scaling, format!("pod {pod} stays for now: {blocker}"))),
            (Ok(()), Some(down)) => {
                Some(notice(StatusReason::Scaling, format!("pod {pod} stays until node {down} is back")))
            }
            (Ok(()), None) => None,
        };
        // Pods go from the highest id down.
        if obstacle.is_none() && needed.is_empty() {
            empty.insert(id)
        } else {
            needed.insert(id)
        };
        waits.extend(obstacle);
    }

    let Some((api, view)) = source else { return Shrinking { needed, change: None, waits } };
    // A node that is shutting down must not get its vote back.
    let stopping = view
        .excluded
        .iter()
        .filter(|id| !scene.fleet.nodes.contains_key(id) && scene.live.pods.contains_key(&scene.set.pod_name(**id)));
    let change = profile.exclude(api, view, &empty.iter().chain(stopping).copied().collect());
    let voters = &view.cluster.voters;
    let voting = empty.iter().filter(|id| !voters.is_empty() && (voters.contains(id) || !view.excluded.contains(id)));
    waits.extend(
        voting.clone().next_back().map(|id| notice(StatusReason::Scaling, format!("node {id} is giving up its vote"))),
    );
    needed.extend(voting);
    Shrinking { needed, change, waits }
}
