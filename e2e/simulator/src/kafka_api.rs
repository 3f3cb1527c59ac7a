//! What Kafka's nodes answer, and what they do when told. Like Kafka, they check almost nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::MutexGuard;

use async_trait::async_trait;
use quorate_clients::kafka::{self as wire, ByPartition, ConfigChanges, ConfigEntry, ConfigTarget};
use quorate_controller::ports::kafka::{Endpoint, KafkaChange, KafkaDryRuns, KafkaError, KafkaReads, KafkaWrites};
use quorate_kafka_config::Release;
use quorate_node_spec::Settings;
use uuid::Uuid;

use crate::brokers::{Partition, Reassigning};
use crate::changes::LIVE_KEY;
use crate::ledger::Duty;
use crate::operator::{Operator, Passage};
use crate::sabotage::Sabotage;
use crate::store::node_of;
use crate::universe::{NodeId, TICK, Universe};
use crate::volumes::size_of_replica;
use crate::workloads::zone_of;

pub fn addressed(host: &str) -> NodeId {
    node_of(host.split('.').next().unwrap_or_default())
}

fn refused(message: &str) -> KafkaError {
    KafkaError::Refused { code: 42, message: message.into() }
}

impl Operator {
    fn reach(&self, at: &Endpoint) -> Result<(MutexGuard<'_, Universe>, NodeId), KafkaError> {
        let (universe, id) = (self.read(), addressed(&at.host));
        universe.answers(id).then_some((universe, id)).ok_or(KafkaError::TimedOut)
    }
}

impl Universe {
    fn answers(&self, id: NodeId) -> bool {
        self.machines
            .get(&id)
            .is_some_and(|it| it.runs() && it.cut_off == 0 && (!it.is_broker() || self.brokers.has_opened(id, it)))
    }

    fn leader(&self) -> Result<NodeId, KafkaError> {
        self.quorum.leader.filter(|id| self.machines.get(id).is_some_and(|it| it.runs())).ok_or(KafkaError::TimedOut)
    }

    fn highest_level(&self, id: NodeId) -> i16 {
        let version = self.machines.get(&id).and_then(|machine| machine.kafka.as_ref()).map(|kafka| &kafka.version);
        version.and_then(|version| version.parse::<Release>().ok()?.level()).unwrap_or_default()
    }

    fn check_metadata_level(&self, level: i16) -> Result<(), KafkaError> {
        if self.machines.keys().any(|id| self.highest_level(*id) < level) {
            return Err(refused("a node does not support it"));
        }
        Ok(())
    }

    fn obey(&mut self, node: NodeId, change: &KafkaChange, began: u64) -> Result<(), KafkaError> {
        self.leader()?;
        let keeps_throttles = self.is_sabotaged(Sabotage::Throttle);
        let alter = |settings: &mut Settings, changes: &ConfigChanges| {
            for (key, value) in changes.iter().filter(|(_, value)| value.is_some() || !keeps_throttles) {
                settings.remove(key);
                settings.extend(value.clone().map(|value| (key.clone(), value)));
            }
        };
        match change {
            KafkaChange::ElectPreferredLeaders(names) => self.elect_preferred_leaders(names),
            KafkaChange::Config { target: ConfigTarget::Node(id), changes, .. } => {
                alter(self.brokers.overrides.entry(*id).or_default(), changes);
                if changes.contains_key(LIVE_KEY) {
                    self.check_live_change(*id);
                }
            }
            KafkaChange::Config { changes, .. } => alter(&mut self.brokers.defaults, changes),
            KafkaChange::ConfigureTopics(topics) => {
                topics.iter().for_each(|(topic, changes)| {
                    alter(self.brokers.topic_settings.entry(topic.clone()).or_default(), changes)
                });
            }
            KafkaChange::AddVoter { id, .. } if self.quorum.voters.contains_key(id) || !self.is_up(*id) => {
                return Err(refused("no such observer"));
            }
            KafkaChange::AddVoter { id, directory, .. } => self.change_voter(*id, Some(directory.as_u128()), began),
            KafkaChange::RemoveVoter { id, directory } if self.quorum.voters.get(id) == Some(&directory.as_u128()) => {
                self.change_voter(*id, None, began)
            }
            KafkaChange::RemoveVoter { .. } => return Err(refused("no such voter")),
            KafkaChange::Reassign(targets) => {
                targets.iter().try_for_each(|(name, to)| self.reassign(name, to.clone(), began))?
            }
            KafkaChange::MoveReplicas(paths) => {
                paths.iter().try_for_each(|(name, path)| self.move_replica(node, name, path))?
            }
            KafkaChange::Unregister(id) => {
                if self.brokers.partitions.iter().any(|partition| partition.replicas.contains(id)) {
                    self.fail(format!("broker {id} is unregistered with a replica"));
                }
                self.brokers.registered.remove(id);
            }
            KafkaChange::RaiseMetadata { level, .. } => {
                self.check_metadata_level(*level)?;
                self.brokers.metadata_level = *level;
            }
            KafkaChange::MakeQuorumDynamic => self.fail("a quorum that is dynamic is made so again".to_owned()),
        }
        Ok(())
    }

    fn reassign(
        &mut self,
        (topic, index): &(String, i32),
        to: Option<Vec<NodeId>>,
        began: u64,
    ) -> Result<(), KafkaError> {
        let Some(key) = self.brokers.partitions.iter().position(|it| it.topic == topic && it.index == *index) else {
            return Ok(());
        };
        let mut partition = self.brokers.partitions[key].clone();
        let from = partition.moving.as_ref().map_or(&partition.replicas, |moving| &moving.from).clone();
        let behind = from.iter().find(|id| !partition.in_sync.contains(id) && self.is_sabotaged(Sabotage::Target));
        let to = to.map(|to| behind.map_or(to, |id| vec![*id]));
        if to.iter().flatten().any(|id| !self.brokers.registered.contains_key(id)) {
            return Err(refused("no such broker"));
        }
        self.note(format_args!("    {} from {from:?} to {to:?}", partition.name()));
        self.check_reassignment(key, to.as_ref().unwrap_or(&from), to.is_none(), began);
        match to {
            None if !partition.in_sync.iter().any(|id| from.contains(id)) => {
                return Err(refused("that needs an unclean election"));
            }
            None => partition.settle_on(from),
            Some(to) => {
                if self.brokers.topic_settings.get(topic).is_none_or(Settings::is_empty)
                    && to.iter().any(|id| !partition.replicas.contains(id))
                {
                    self.fail(format!("{} is reassigned with no throttle", partition.name()));
                }
                partition.replicas = to.iter().chain(from.iter().filter(|id| !to.contains(id))).copied().collect();
                partition.moving = Some(Reassigning { from, to, copied_at: self.tick + self.dice.u32(..5) });
            }
        }
        self.brokers.partitions[key] = partition;
        Ok(())
    }
}

#[async_trait]
impl KafkaReads for Operator {
    async fn describe_controller(&self, at: &Endpoint) -> Result<wire::ControllerView, KafkaError> {
        let (universe, _) = self.reach(at)?;
        Ok(wire::ControllerView { cluster_id: universe.brokers.cluster_id.clone(), leader: universe.quorum.leader })
    }

    async fn quorum(&self, at: &Endpoint) -> Result<wire::Quorum, KafkaError> {
        let (mut universe, _) = self.reach(at)?;
        let (leader, tick) = (universe.leader()?, universe.tick);
        let fetching = universe.quorum.heard.iter().filter(|(_, heard)| **heard == tick);
        let fetching = Vec::from_iter(fetching.map(|((id, _), _)| (*id, Duty::Vote)));
        let duties = &mut universe.ledger.reads(self.began).duties;
        duties.retain(|(_, duty)| *duty != Duty::Vote);
        duties.extend(fetching);
        let quorum = &universe.quorum;
        let row = |&(id, directory): &(NodeId, u128)| {
            let heard = if universe.is_sabotaged(Sabotage::CaughtUp) {
                Some(&universe.tick)
            } else {
                quorum.heard.get(&(id, directory))
            };
            let last_caught_up_ms = heard.map(|tick| i64::from(*tick) * TICK.as_secs() * 1000);
            wire::Replica {
                id,
                directory: Uuid::from_u128(directory),
                log_end_offset: last_caught_up_ms.unwrap_or_default(),
                last_caught_up_ms,
            }
        };
        let voters = quorum.voters.iter().map(|(id, directory)| row(&(*id, *directory))).collect();
        let observers =
            quorum.heard.keys().filter(|(id, directory)| quorum.voters.get(id) != Some(directory)).map(row).collect();
        Ok(wire::Quorum { leader, high_watermark: 0, voters, observers })
    }

    async fn placement(&self, at: &Endpoint) -> Result<wire::Placement, KafkaError> {
        let (mut universe, id) = self.reach(at)?;
        let stale = universe.brokers.stale_views.get(&id).map(|(unfenced, partitions)| (unfenced, partitions));
        let (unfenced, partitions) = stale.unwrap_or((&universe.brokers.unfenced, &universe.brokers.partitions));
        let topic = |partitions: &[Partition]| {
            let one = |it: &Partition| {
                let in_sync = if universe.is_sabotaged(Sabotage::InSync) { &it.replicas } else { &it.in_sync };
                wire::Partition {
                    index: it.index,
                    leader: it.leader,
                    replicas: it.replicas.clone(),
                    in_sync: in_sync.clone(),
                    offline: Vec::new(),
                }
            };
            let min_in_sync = if universe.is_sabotaged(Sabotage::Minimum) { 1 } else { partitions[0].minimum };
            wire::Topic {
                name: partitions[0].topic.into(),
                min_in_sync,
                partitions: partitions.iter().map(one).collect(),
            }
        };
        let topics =
            partitions.chunk_by(|a, b| a.topic == b.topic).filter(|_| !universe.is_sabotaged(Sabotage::Placement));
        let registered = universe.brokers.registered.keys();
        let brokers = registered
            .filter(|id| unfenced.contains(id) || universe.is_sabotaged(Sabotage::Fencing))
            .map(|id| wire::Broker { id: *id, rack: Some(zone_of(*id)) })
            .collect();
        let placement = wire::Placement { brokers, topics: topics.map(topic).collect() };
        let listed = partitions
            .iter()
            .enumerate()
            .flat_map(|(key, it)| it.in_sync.iter().map(move |id| (*id, Duty::Replica(key))));
        let listed = Vec::from_iter(listed);
        let duties = &mut universe.ledger.reads(self.began).duties;
        duties.retain(|(_, duty)| *duty == Duty::Vote);
        duties.extend(listed);
        Ok(placement)
    }

    async fn node_config(
        &self,
        at: &Endpoint,
        node: i32,
        keys: &[String],
    ) -> Result<BTreeMap<String, ConfigEntry>, KafkaError> {
        let (mut universe, id) = self.reach(at)?;
        universe.ledger.note_answer(self.began, id);
        let entry = |key: &String| {
            let wanted = universe.resource()["spec"]["config"].get(key).map(ToString::to_string);
            match wanted.filter(|_| key == LIVE_KEY && universe.is_sabotaged(Sabotage::Settings)) {
                Some(it) => ConfigEntry {
                    effective: Some(it.clone()),
                    file: Some(it),
                    node_override: None,
                    cluster_default: None,
                },
                None => universe.setting(node, key),
            }
        };
        Ok(keys.iter().map(|key| (key.clone(), entry(key))).collect())
    }

    async fn cluster_defaults(&self, at: &Endpoint) -> Result<Settings, KafkaError> {
        Ok(self.reach(at)?.0.brokers.defaults.clone())
    }

    async fn dynamic_config(&self, at: &Endpoint, node: Option<i32>) -> Result<ConfigChanges, KafkaError> {
        let (universe, _) = self.reach(at)?;
        let brokers = &universe.brokers;
        let stored = node.map_or(Some(&brokers.defaults), |id| brokers.overrides.get(&id));
        Ok(stored.into_iter().flatten().map(|(key, value)| (key.clone(), Some(value.clone()))).collect())
    }

    async fn loggers(&self, at: &Endpoint, _: i32) -> Result<Settings, KafkaError> {
        self.reach(at).map(|_| Settings::new())
    }

    async fn reassignments(&self, at: &Endpoint) -> Result<ByPartition<wire::Reassignment>, KafkaError> {
        let (universe, _) = self.reach(at)?;
        universe.leader()?;
        let listed = |partition: &Partition| {
            let Reassigning { from, to, .. } = partition.moving.as_ref()?;
            let beside =
                |others: &[NodeId]| partition.replicas.iter().copied().filter(|id| !others.contains(id)).collect();
            let reassignment =
                wire::Reassignment { replicas: partition.replicas.clone(), adding: beside(from), removing: beside(to) };
            Some(((partition.topic.to_owned(), partition.index), reassignment))
        };
        Ok(universe.brokers.partitions.iter().filter_map(listed).collect())
    }

    async fn sizes(&self, at: &Endpoint) -> Result<ByPartition<u64>, KafkaError> {
        let (universe, id) = self.reach(at)?;
        if universe.log_dirs_of(id).any(|(_, disk)| disk.has_failed) {
            return Err(refused("a log directory is offline"));
        }
        let held = universe.brokers.partitions.iter().filter(|partition| partition.replicas.contains(&id));
        Ok(held.map(|it| ((it.topic.to_owned(), it.index), size_of_replica(it))).collect())
    }

    async fn log_dirs(&self, at: &Endpoint, detail: wire::LogDirDetail) -> Result<Vec<wire::LogDir>, KafkaError> {
        let (universe, id) = self.reach(at)?;
        Ok(universe.describe_log_dirs(id, detail))
    }

    /// A broker that has fetched the log has applied it.
    async fn await_metadata(&self, at: &Endpoint, _: i64) -> Result<(), KafkaError> {
        self.reach(at).map(drop)
    }

    async fn brokers(&self, at: &Endpoint) -> Result<Vec<wire::RegisteredBroker>, KafkaError> {
        let (universe, _) = self.reach(at)?;
        let (registered, unfenced): (_, &BTreeSet<_>) =
            (universe.brokers.registered.keys(), &universe.brokers.unfenced);
        let address = wire::Address { host: String::new(), port: 0 };
        let broker = |id: &NodeId| wire::RegisteredBroker {
            id: *id,
            address: address.clone(),
            rack: Some(zone_of(*id)),
            fenced: !unfenced.contains(id),
        };
        Ok(registered.map(broker).collect())
    }

    async fn metadata_level(&self, at: &Endpoint) -> Result<wire::MetadataLevel, KafkaError> {
        let (universe, id) = self.reach(at)?;
        Ok(wire::MetadataLevel {
            in_force: universe.brokers.metadata_level,
            highest_supported: universe.highest_level(id),
        })
    }

    async fn coordinators_are_loading(&self, at: &Endpoint) -> Result<bool, KafkaError> {
        let (universe, id) = self.reach(at)?;
        Ok(universe.brokers.loaded_at.get(&id).is_some_and(|tick| universe.tick < *tick))
    }
}

#[async_trait]
impl KafkaDryRuns for Operator {
    async fn validate_config(&self, at: &Endpoint, _: i32, _: &ConfigChanges) -> Result<(), KafkaError> {
        self.validate(at, |_| Ok(()))
    }

    async fn validate_new_topics(
        &self,
        _: &Endpoint,
        _: &[wire::NewTopic<'static>],
    ) -> Result<wire::Results, KafkaError> {
        Err(KafkaError::Unsupported("previews'".into()))
    }

    async fn validate_topic_configs(
        &self,
        _: &Endpoint,
        _: &[(String, ConfigChanges)],
    ) -> Result<wire::Results, KafkaError> {
        Err(KafkaError::Unsupported("previews'".into()))
    }

    async fn validate_metadata_level(&self, at: &Endpoint, level: i16) -> Result<(), KafkaError> {
        self.validate(at, |universe| universe.check_metadata_level(level))
    }
}

impl Operator {
    fn validate(
        &self,
        at: &Endpoint,
        check: impl FnOnce(&Universe) -> Result<(), KafkaError>,
    ) -> Result<(), KafkaError> {
        let (passage, mut universe) = (self.passage(), self.shared.lock());
        if passage == Passage::Lost || !universe.answers(addressed(&at.host)) {
            return Err(KafkaError::TimedOut);
        }
        universe.ledger.writes += 1;
        universe.leader()?;
        check(&universe)?;
        if passage == Passage::Answered { Ok(()) } else { Err(KafkaError::TimedOut) }
    }
}

#[async_trait]
impl KafkaWrites for Operator {
    /// Kafka gives up on a request before the operator does, so none lands late.
    async fn change(&self, at: &Endpoint, change: &KafkaChange) -> Result<(), KafkaError> {
        let (passage, mut universe) = (self.passage(), self.shared.lock());
        if passage == Passage::Lost || !universe.answers(addressed(&at.host)) {
            return Err(KafkaError::TimedOut);
        }
        universe.ledger.writes += 1;
        universe.note(format_args!("  {change}"));
        universe.obey(addressed(&at.host), change, self.began)?;
        if passage == Passage::Answered { Ok(()) } else { Err(KafkaError::TimedOut) }
    }
}

impl Universe {
    /// Kafka's own, for the one key that is set live.
    pub fn default_setting(&self, key: &str) -> Option<String> {
        (key == LIVE_KEY).then(|| "15000".to_owned())
    }

    pub fn setting(&self, node: NodeId, key: &str) -> ConfigEntry {
        let [node_override, cluster_default, file] = [
            self.brokers.overrides.get(&node),
            Some(&self.brokers.defaults),
            self.machines.get(&node).map(|it| &it.file),
        ]
        .map(|settings| settings?.get(key).cloned());
        let effective = [&node_override, &cluster_default, &file]
            .into_iter()
            .find_map(Clone::clone)
            .or_else(|| self.default_setting(key));
        ConfigEntry { effective, node_override, cluster_default, file }
    }
}
