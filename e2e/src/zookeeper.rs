//! A ZooKeeper client whose every acknowledged write is read back, and asking the members themselves.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use quorate_api::ZooKeeperEnsembleStatus;
use quorate_clients::zookeeper::{self, Health};
use zookeeper_client::{Acls, Client, CreateMode, SaslOptions};

use crate::traffic::StopFlag;
use crate::{Cluster, block_on, eventually};

const LEDGER: &str = "/ledger";

/// A SASL user's name and password.
pub type User = (&'static str, &'static str);

#[derive(Default)]
pub struct Ledger {
    /// The znodes that a server has acknowledged.
    written: BTreeSet<String>,
    user: Option<User>,
}

pub fn connect(address: &str) -> Result<Client> {
    connect_as(address, None)
}

pub fn connect_as(address: &str, user: Option<User>) -> Result<Client> {
    let connector = Client::connector()
        .with_connection_timeout(Duration::from_secs(3))
        .with_session_timeout(Duration::from_secs(10));
    let connector = match user {
        Some((name, password)) => connector.with_sasl(SaslOptions::digest_md5(name, password)),
        None => connector,
    };
    Ok(block_on(connector.connect(address))?)
}

impl Ledger {
    /// Returns once this many writes have been acknowledged.
    pub fn write(&mut self, address: &str, count: usize) -> Result<()> {
        let client = eventually("ZooKeeper gives a session", || connect_as(address, self.user))?;
        (0..count).try_for_each(|_| self.append(&client))
    }

    fn append(&mut self, client: &Client) -> Result<()> {
        // Not sequential: after a loss the server would hand out the same names again.
        let name = jiff::Timestamp::now().as_nanosecond().to_string();
        block_on(client.mkdir(&format!("{LEDGER}/{name}"), &CreateMode::Persistent.with_acls(Acls::anyone_all())))?;
        self.written.insert(name);
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.written.len()
    }

    pub fn merge(&mut self, other: Self) {
        self.written.extend(other.written);
    }

    pub fn is_whole_at(&self, address: &str) -> Result<()> {
        let found = eventually("the ledger can be read", || {
            let client = connect_as(address, self.user)?;
            block_on(client.sync(LEDGER))?;
            Ok(BTreeSet::from_iter(block_on(client.list_children(LEDGER))?))
        })?;
        let missing = self.written.difference(&found).count();
        ensure!(
            !self.written.is_empty() && missing == 0,
            "{address} lacks {missing} of {} acknowledged writes",
            self.written.len()
        );
        Ok(())
    }

    /// Asks each member.
    pub fn is_whole(&self, ensemble: &Cluster) -> Result<()> {
        ensemble.connection_string()?.split(',').try_for_each(|member| self.is_whole_at(member))
    }
}

pub struct Writer {
    ensemble: Cluster,
    stop: StopFlag,
    thread: JoinHandle<Ledger>,
}

impl Writer {
    /// Returns once a write has been acknowledged.
    pub fn start(ensemble: &Cluster) -> Result<Self> {
        Self::start_as(ensemble, None)
    }

    /// This client also gets a session from a member that has no SASL users yet.
    pub fn start_as(ensemble: &Cluster, user: Option<User>) -> Result<Self> {
        let (address, mut ledger) = (ensemble.connection_string()?, Ledger { user, ..Ledger::default() });
        ledger.write(&address, 1)?;
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let thread = thread::spawn(move || {
            let mut session = None;
            while !stopped.load(Ordering::Relaxed) {
                // A write that fails was not acknowledged, and promises nothing.
                session =
                    session.or_else(|| connect_as(&address, user).ok()).filter(|client| ledger.append(client).is_ok());
                thread::sleep(Duration::from_millis(100));
            }
            ledger
        });
        Ok(Self { ensemble: ensemble.clone(), stop: StopFlag(stop), thread })
    }

    pub fn finish(self) -> Result<()> {
        let ensemble = self.ensemble.clone();
        let ledger = self.stop()?;
        println!("    {} writes acknowledged", ledger.count());
        ledger.is_whole(&ensemble)
    }

    pub fn stop(self) -> Result<Ledger> {
        drop(self.stop);
        self.thread.join().map_err(|_| anyhow!("the writer panicked"))
    }
}

impl Cluster {
    pub fn ensemble(&self) -> Result<ZooKeeperEnsembleStatus> {
        self.status_as()
    }

    pub fn connection_string(&self) -> Result<String> {
        self.ensemble()?.facts.connection_string.context("status has no connection string")
    }

    pub fn member_pod(&self, id: i32) -> String {
        format!("{}-zookeeper-{id}", self.name)
    }

    pub fn member_host(&self, id: i32) -> String {
        format!("{}.{}-zookeeper-nodes.{}.svc", self.member_pod(id), self.name, self.namespace)
    }

    pub fn member_address(&self, id: i32) -> String {
        format!("{}:2181", self.member_host(id))
    }

    pub fn member_health(&self, id: i32) -> Result<Health> {
        Ok(block_on(zookeeper::health(&self.member_address(id)))?)
    }

    /// As member 1 reports them.
    pub fn voters(&self) -> Result<Vec<i32>> {
        Ok(block_on(zookeeper::membership(&self.member_address(1), None))?.voters.into_iter().collect())
    }

    /// Each election raises it by one. It is read from a new write.
    pub fn epoch(&self) -> Result<i64> {
        let client = connect(&self.connection_string()?)?;
        let (stat, _) =
            block_on(client.create("/epoch-", &[], &CreateMode::EphemeralSequential.with_acls(Acls::anyone_all())))?;
        Ok(stat.czxid >> 32)
    }
}
