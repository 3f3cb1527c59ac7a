//! What the previews of topics and of users share. Both take in all the resources that name the cluster, as its
//! reconcile does, and report only on those that were asked about.

use std::collections::BTreeMap;

use quorate_api::{Destructive, DestructiveReason, Effect, KafkaClusterSpec, Notice};

use crate::conditions::Phase;
use crate::dependents::cluster::{Cluster, NamedCluster};
use crate::dependents::resource::Dependent;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::ApiError;
use crate::previews::question::{Asked, ClusterName};
use crate::reader::Reader;

/// A cluster that is created or changed by the same files.
pub struct Proposed {
    pub owner: Owner,
    pub spec: KafkaClusterSpec,
}

pub struct Scope<'a> {
    pub io: &'a Reader,
    pub options: &'a Options,
    /// The preview's.
    pub namespace: &'a str,
    pub cluster: &'a ClusterName,
    pub proposed: Option<&'a Proposed>,
}

pub struct ClusterState {
    /// Whether it does not exist yet, so that there is no Kafka to ask.
    pub is_new: bool,
    pub pause: Option<Notice>,
}

impl<'a> Scope<'a> {
    pub async fn stored_cluster(&self) -> Result<NamedCluster<'a>, ApiError> {
        let (namespace, name) = self.cluster;
        NamedCluster::read(self.io, self.options, namespace, name).await
    }

    /// Gives the cluster its proposed spec. A pause is taken off it, since that only postpones what would be done.
    pub fn propose(&self, named: &mut NamedCluster<'_>) -> ClusterState {
        let is_new = named.cluster.is_none();
        if let Some(Proposed { owner, spec }) = self.proposed {
            let cluster = named.cluster.get_or_insert_with(|| Cluster::not_running(owner.clone(), spec.clone()));
            (cluster.intent.spec, cluster.paused) = (spec.clone(), spec.paused);
        }
        let pause = named.cluster.as_ref().and_then(Cluster::pause);
        if let Some(cluster) = &mut named.cluster {
            cluster.paused = false;
            cluster.is_strimzis = false;
        }
        ClusterState { is_new, pause }
    }
}

/// The effects of the resources that were asked about, by name.
pub struct Effects<'a> {
    namespace: &'a str,
    pub by_name: BTreeMap<String, Effect>,
}

impl<'a> Effects<'a> {
    /// Applies `asked` to `stored`, which stays oldest first.
    pub fn applying<S, F>(
        namespace: &'a str,
        stored: &mut Vec<Dependent<S, F>>,
        asked: Vec<Asked<Dependent<S, F>>>,
    ) -> Self {
        let own = stored.iter().enumerate().filter(|(_, it)| it.owner.namespace == namespace);
        let places = BTreeMap::from_iter(own.map(|(place, it)| (it.owner.name.clone(), place)));
        let mut by_name = BTreeMap::new();
        for Asked { effect, resource } in asked {
            match places.get(&effect.name) {
                Some(place) => stored[*place] = resource,
                None => stored.push(resource),
            }
            by_name.insert(effect.name.clone(), effect);
        }
        let effects = Self { namespace, by_name };
        stored.retain(|it| effects.get(&it.owner).is_none_or(|effect| !effect.is_deleted));
        effects
    }

    pub fn get(&self, owner: &Owner) -> Option<&Effect> {
        self.by_name.get(&owner.name).filter(|_| owner.namespace == self.namespace)
    }

    pub fn get_mut(&mut self, owner: &Owner) -> Option<&mut Effect> {
        if owner.namespace == self.namespace { self.by_name.get_mut(&owner.name) } else { None }
    }

    pub fn finish(self, state: &ClusterState) -> Vec<Effect> {
        let mut effects = Vec::from_iter(self.by_name.into_values());
        for effect in effects.iter_mut().filter(|effect| !effect.changes.is_empty()) {
            effect.blockers.extend(state.pause.clone());
        }
        effects
    }
}

/// Reports the phase that the resource's status would have.
pub fn conclude(effect: &mut Effect, phase: Phase) {
    match phase {
        Phase::Stalled(why) => effect.refusals.push(why),
        Phase::Reconciling(why) => effect.blockers.push(why),
        Phase::Ready(_) => {}
    }
}

/// An edit that cannot be compared with what Kafka has must not pass for a harmless one.
pub fn unobserved(effect: &mut Effect, why: Notice) {
    if effect.is_edited() {
        let message = format!("what this would destroy cannot be checked now: {}", why.message);
        effect.destructive.push(Destructive::new(DestructiveReason::NotChecked, [&effect.name], message));
    }
    effect.blockers.push(why);
}
