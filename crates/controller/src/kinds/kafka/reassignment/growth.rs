//! Makes a cluster that has grown as safe as one that was created at that size.
//!
//! First its internal topics, and each `KafkaTopic` without `replicas`, gain replicas. Then the nodes restart for the
//! defaults that Kafka reads only at its start. Last, `min.insync.replicas` rises.

use std::collections::BTreeMap;

use quorate_api::{Notice, StatusReason};
use quorate_kafka_config::{Catalog, ChangeCost, tiered};
use quorate_planner::kafka::{Placement, Topic};
use quorate_planner::{NodeId, Reason};

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::kinds::kafka::config::live::record::{LiveRecord, RecordChange};
use crate::kinds::kafka::config::size_keys::{MIN_INSYNC_REPLICAS, REPLICATION, count, is_chosen, restart_keys};
use crate::kinds::kafka::desired::{Rendered, RenderedPool};
use crate::kinds::kafka::reassignment::replica_requests::{self, Requests};
use crate::kinds::kafka::servers::{Report, Servers};
use crate::objects::existing::Existing;
use crate::ports::kafka::KafkaChange;

/// Each topic with the key for its replication factor, and the key for the `min.insync.replicas` that Kafka gives it at
/// its creation.
const INTERNAL_TOPICS: [(&str, &str, Option<&str>); 4] = [
    ("__consumer_offsets", "offsets.topic.replication.factor", None),
    (tiered::METADATA_TOPIC, tiered::METADATA_REPLICATION, Some(tiered::METADATA_MIN_ISR)),
    ("__transaction_state", "transaction.state.log.replication.factor", Some("transaction.state.log.min.isr")),
    (
        "__share_group_state",
        "share.coordinator.state.topic.replication.factor",
        Some("share.coordinator.state.topic.min.isr"),
    ),
];

/// The topics whose replication factor is to change: as a `KafkaTopic` asks, and internal topics with too few replicas.
pub fn requests(rendered: &Rendered, servers: &Servers, existing: &Existing) -> Requests {
    let internal = INTERNAL_TOPICS.iter().filter_map(|(name, key, _)| {
        let wanted = count(&rendered.intent.spec, key, rendered.staying_brokers().len())?;
        let partitions = &servers.kafka.placement.as_ref().ok()?.topic(name)?.partitions;
        let replica_counts = || partitions.iter().map(|partition| partition.replicas.len());
        (replica_counts().min()? < wanted && replica_counts().max()? <= wanted).then(|| ((*name).to_owned(), wanted))
    });
    internal.chain(replica_requests::read(existing, &rendered.owner)).collect()
}

/// Whether the node started with a lower replication default than the cluster's size now calls for.
fn has_low_defaults(rendered: &Rendered, pool: &RenderedPool, report: &Report) -> bool {
    let is_read = |key: &String| {
        Catalog::for_version(rendered.version).change_cost(key, pool.settings.roles) == ChangeCost::Restart
    };
    let is_low = |key: String| {
        let running: usize = report.config.get(&key)?.effective.as_ref()?.parse().ok()?;
        Some(running < count(&rendered.intent.spec, &key, rendered.staying_brokers().len())?)
    };
    restart_keys()
        .filter(|key| is_read(key) && !is_chosen(&rendered.intent.spec, key))
        .any(|key| is_low(key) == Some(true))
}

#[derive(Default)]
pub struct Growth {
    /// Only for pools in which Quorate saw the cluster grow. Others just get a warning, so that upgrading Quorate
    /// restarts nothing.
    pub restarts: BTreeMap<NodeId, Reason>,
    pub actions: Vec<Action>,
    pub blockers: Vec<Notice>,
    pub warnings: Vec<Notice>,
}

pub struct GrowthCheck<'a> {
    pub rendered: &'a Rendered,
    pub servers: &'a Servers,
    /// Whether any topic's replication factor has yet to change.
    pub awaits_replicas: bool,
    pub is_preview: bool,
}

impl GrowthCheck<'_> {
    /// `changes` are by pool.
    pub fn step(&self, changes: &mut [RecordChange]) -> Growth {
        let Self { rendered, servers, .. } = self;
        let (mut growth, mut is_stale) = (Growth::default(), false);
        let replicas = rendered.staying_brokers().len().min(3);
        let are_all_unfenced =
            |placement: &Placement| rendered.staying_brokers().iter().all(|id| placement.is_unfenced(*id));
        let has_replicas = !self.awaits_replicas && servers.kafka.placement.as_ref().is_ok_and(are_all_unfenced);
        for (pool, RecordChange { before, after }) in rendered.pools.iter().zip(changes.iter_mut()) {
            let staying = || pool.set.ids.clone().filter(|id| !rendered.leaving.contains(id));
            let is_low = |id: &NodeId| servers.reports.get(id).is_some_and(|it| has_low_defaults(rendered, pool, it));
            let low = Vec::from_iter(staying().filter(is_low));
            let have_all_answered = staying().all(|id| servers.reports.contains_key(&id));
            after.has_grown |= before.as_ref().and_then(|before| before.replication).is_some_and(|was| was < replicas);
            after.has_grown &= !low.is_empty() || !have_all_answered;
            is_stale |= !low.is_empty() || !have_all_answered;
            if low.is_empty() {
                continue;
            } else if !after.has_grown {
                growth.warnings = vec![notice(
                    StatusReason::StaleDefaults,
                    "the nodes started while the cluster was smaller, so new topics get too few replicas: annotate the cluster with quorate.dev/restart",
                )];
            } else if has_replicas || self.is_preview {
                growth.restarts.extend(low.into_iter().map(|id| (id, Reason::Defaults(replicas))));
            } else {
                growth.blockers = vec![notice(
                    StatusReason::StaleDefaults,
                    "the cluster has grown: the nodes restart for higher replication defaults once the existing topics have gained their replicas",
                )];
            }
        }
        growth.warnings.extend(self.too_high_default());
        // `min.insync.replicas` of 2 harms only partitions with exactly two replicas. If none exists or would be
        // created, it need not wait for the restart, which topics with one replica may block.
        let defaults_to_one =
            |id| servers.reports.get(id).and_then(|it| it.config.get(REPLICATION)?.effective.as_deref()) == Some("1");
        let none_has_two_replicas = servers.kafka.controllers.iter().all(defaults_to_one)
            && servers.kafka.placement.as_ref().is_ok_and(|it| !it.has_partition_with(2));
        let may_rise = has_replicas && (!is_stale || none_has_two_replicas);
        self.defer_min_isr(changes, may_rise);
        if may_rise {
            self.raise_internal_min_isrs(&mut growth);
        }
        growth
    }

    /// After a scale-down, the running `default.replication.factor` can exceed the number of brokers.
    fn too_high_default(&self) -> Option<Notice> {
        let Self { rendered, servers, .. } = self;
        let controllers = servers.kafka.controllers.iter().filter_map(|id| servers.reports.get(id));
        let running =
            controllers.filter_map(|it| it.config.get(REPLICATION)?.effective.as_ref()?.parse::<usize>().ok()).max()?;
        let message = format!(
            "the nodes still run with {REPLICATION}={running}, which is more than the brokers that remain: annotate the cluster with quorate.dev/restart to take the default for its size"
        );
        (!is_chosen(&rendered.intent.spec, REPLICATION) && running > rendered.staying_brokers().len())
            .then(|| notice(StatusReason::StaleDefaults, message))
    }

    /// Keeps the default `min.insync.replicas` as it is until it can change safely. If it rose to 2 too early, a topic
    /// with two replicas could spare neither for the restart.
    fn defer_min_isr(&self, changes: &mut [RecordChange], may_rise: bool) {
        let Self { rendered, servers, .. } = self;
        let has = |record: &LiveRecord, value: &str| {
            record.settings.values().any(|settings| settings.get(MIN_INSYNC_REPLICAS).is_some_and(|now| now == value))
        };
        let goes = |from, to| {
            changes.iter().any(|it| it.before.as_ref().is_some_and(|it| has(it, from)) && has(&it.after, to))
        };
        // A scale-down that was accepted while Kafka did not answer may yet be refused, so it does not lower the value
        // while a partition may have three replicas.
        let may_fall = servers.kafka.brokers.is_disjoint(&rendered.leaving)
            || servers.kafka.placement.as_ref().is_ok_and(|it| !it.has_partition_with(3));
        let kept = match (goes("1", "2") && !may_rise, goes("2", "1") && !may_fall) {
            _ if is_chosen(&rendered.intent.spec, MIN_INSYNC_REPLICAS) => return,
            (true, _) => "1",
            (_, true) => "2",
            _ => return,
        };
        for settings in changes.iter_mut().flat_map(|change| change.after.settings.values_mut()) {
            settings.insert(MIN_INSYNC_REPLICAS.to_owned(), kept.to_owned());
        }
    }

    /// Kafka set `min.insync.replicas` on these topics when it created them, so the cluster's default does not reach
    /// them.
    fn raise_internal_min_isrs(&self, growth: &mut Growth) {
        let (Ok(placement), Some((broker, _))) = (&self.servers.kafka.placement, &self.servers.current_broker) else {
            return;
        };
        for (name, _, key) in INTERNAL_TOPICS {
            let wanted =
                key.and_then(|key| count(&self.rendered.intent.spec, key, self.rendered.staying_brokers().len()));
            let is_low = |(topic, wanted): &(&Topic, usize)| {
                topic.min_in_sync < *wanted
                    && topic.partitions.iter().all(|partition| partition.in_sync.len() > *wanted)
            };
            let Some((_, wanted)) = placement.topic(name).zip(wanted).filter(is_low) else { continue };
            let changes = vec![(name.to_owned(), [(MIN_INSYNC_REPLICAS.to_owned(), Some(wanted.to_string()))].into())];
            growth.actions.push(Action::Kafka(broker.clone(), KafkaChange::ConfigureTopics(changes)));
            growth.blockers.push(notice(
                StatusReason::LiveChangePending,
                format!("{MIN_INSYNC_REPLICAS} of {name} is being raised to {wanted}"),
            ));
        }
    }
}
