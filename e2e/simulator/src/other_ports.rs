//! What ZooKeeper's members, the launchers and the TLS ports answer.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use quorate_clients::handshake::Presented;
use quorate_clients::http::Request;
use quorate_clients::kafka::{self as wire, Acl, Quotas, TopicConfig, TopicLayout};
use quorate_clients::zookeeper::{Change, Error, Health, Membership, Sasl};
use quorate_controller::ports::http::{HttpChange, HttpError, HttpReads, HttpWrites};
use quorate_controller::ports::kafka::{Endpoint, KafkaError};
use quorate_controller::ports::kafka_batches::{BatchChange, KafkaBatchReads, KafkaBatchWrites, Results};
use quorate_controller::ports::kafka_offsets::KafkaOffsetReads;
use quorate_controller::ports::tls::{Handshakes, TlsPort};
use quorate_controller::ports::zookeeper::{ZooKeeperChange, ZooKeeperReads, ZooKeeperWrites};
use quorate_node_spec::zookeeper::WAITS_EMPTY;

use crate::kafka_api::addressed;
use crate::ledger::Duty;
use crate::machine::{Machine, Phase};
use crate::operator::{Operator, Passage};
use crate::sabotage::Sabotage;
use crate::universe::Universe;

impl Universe {
    fn reachable(&self, host: &str) -> Option<&Machine> {
        self.machines.get(&addressed(host)).filter(|machine| machine.cut_off == 0)
    }

    fn leads(&self, address: &str) -> bool {
        self.reachable(address).is_some_and(Machine::follows) && self.quorum.leader == Some(addressed(address))
    }
}

#[async_trait]
impl ZooKeeperReads for Operator {
    async fn health(&self, address: &str) -> Result<Health, Error> {
        let (mut universe, id) = (self.read(), addressed(address));
        if universe.reachable(address).is_some_and(Machine::follows) {
            universe.ledger.note_answer(self.began, id);
            universe.ledger.reads(self.began).duties.insert((id, Duty::Vote));
        }
        let (machine, lies) =
            (universe.reachable(address).ok_or(Error::Unanswered)?, universe.is_sabotaged(Sabotage::CaughtUp));
        let is_synced = |id: &&i32| lies || universe.machines.get(id).is_some_and(Machine::follows);
        match machine.phase {
            Phase::AwaitsPermit => Ok(Health::Other(WAITS_EMPTY.into())),
            Phase::Running if universe.leads(address) => {
                Ok(Health::Leading { synced_voters: universe.quorum.voters.keys().filter(is_synced).count() })
            }
            Phase::Running
                if universe.quorum.deceived.contains(&id) || is_synced(&&id) && universe.quorum.leader.is_some() =>
            {
                Ok(Health::Following)
            }
            Phase::Running => Ok(Health::NotServing),
            _ => Err(Error::Unanswered),
        }
    }

    async fn membership(&self, address: &str, _: &Sasl) -> Result<Membership, Error> {
        let universe = self.read();
        let membership =
            Membership { voters: universe.quorum.voters.keys().copied().collect(), version: universe.quorum.version };
        universe.leads(address).then_some(membership).ok_or(Error::Unanswered)
    }
}

#[async_trait]
impl ZooKeeperWrites for Operator {
    async fn change(&self, change: &ZooKeeperChange) -> Result<(), Error> {
        let (passage, mut universe) = (self.passage(), self.shared.lock());
        let (id, add_voter, version) = match change.change {
            Change::Add { id, version, .. } => (id, Some(0), version),
            Change::Remove { id, version } => (id, None, version),
            Change::CreatePath(_) => return Ok(()),
        };
        if passage == Passage::Lost || !universe.leads(&change.address) || version != universe.quorum.version {
            return Err(Error::Unanswered);
        }
        // Only the leader knows that a joiner is cut off, and it refuses a membership with no majority in sync.
        if add_voter.is_some() && universe.quorum.deceived.contains(&id) && !universe.could_add_an_absent_voter() {
            return Err(Error::Unanswered);
        }
        universe.ledger.writes += 1;
        universe.note(format_args!("  {change}"));
        universe.change_voter(id, add_voter, self.began);
        if passage == Passage::Answered { Ok(()) } else { Err(Error::Unanswered) }
    }
}

#[async_trait]
impl HttpReads for Operator {
    async fn send(&self, request: &Request) -> Result<Vec<u8>, HttpError> {
        let universe = self.read();
        let machine = universe.reachable(request.url.trim_start_matches("http://"));
        let report = machine.filter(|it| it.phase == Phase::AwaitsPermit).and_then(|it| it.report.as_ref());
        report.map(|report| report.text().into_bytes()).ok_or(HttpError::Unanswered)
    }
}

#[async_trait]
impl Handshakes for Operator {
    async fn presented(&self, at: &TlsPort, _: &(dyn for<'p> Fn(&'p Presented) -> bool + Sync)) -> Option<Presented> {
        let certificate = self.read().reachable(&at.host).filter(|machine| machine.runs())?.certificate.clone();
        Some(Presented { chain: vec![certificate], client_cas: Vec::new() })
    }
}

fn unmodelled<T>() -> Result<T, KafkaError> {
    Err(KafkaError::Unsupported("topics' and users'".into()))
}

/// Topics and users have controllers of their own, which take no node down.
#[async_trait]
impl KafkaBatchReads for Operator {
    async fn topics(&self, _: &Endpoint) -> Result<Vec<TopicLayout>, KafkaError> {
        unmodelled()
    }

    async fn topic_configs(
        &self,
        _: &Endpoint,
        _: &[(String, Vec<String>)],
    ) -> Result<wire::Results<TopicConfig>, KafkaError> {
        unmodelled()
    }

    async fn acls(&self, _: &Endpoint) -> Result<Vec<Acl>, KafkaError> {
        unmodelled()
    }

    async fn passwords(&self, _: &Endpoint) -> Result<BTreeMap<String, u32>, KafkaError> {
        unmodelled()
    }

    async fn quotas(&self, _: &Endpoint) -> Result<BTreeMap<String, Quotas>, KafkaError> {
        unmodelled()
    }
}

#[async_trait]
impl KafkaOffsetReads for Operator {
    async fn log_offsets(
        &self,
        _: &Endpoint,
        _: &BTreeSet<(String, i32)>,
        _: wire::LogPosition,
    ) -> Result<wire::ByPartition<Result<Option<i64>, KafkaError>>, KafkaError> {
        unmodelled()
    }

    async fn groups(&self, _: &Endpoint) -> Result<BTreeMap<String, String>, KafkaError> {
        unmodelled()
    }

    async fn committed_offsets(
        &self,
        _: &Endpoint,
        _: &[String],
    ) -> Result<wire::ByGroup<wire::ByPartition<i64>>, KafkaError> {
        unmodelled()
    }
}

#[async_trait]
impl KafkaBatchWrites for Operator {
    async fn change_all(&self, _: &Endpoint, _: &BatchChange) -> Result<Results, KafkaError> {
        unmodelled()
    }
}

#[async_trait]
impl HttpWrites for Operator {
    async fn change(&self, change: &HttpChange) -> Result<(), HttpError> {
        self.send(&change.request).await.map(drop)
    }
}
