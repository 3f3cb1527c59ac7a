//! Routes each request to the broker that must answer it: a partition's leader, a group's coordinator, or any broker.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all, try_join_all};
use tokio::time::sleep;

use super::batch::fail_all;
use super::{
    Address, ByGroup, ByPartition, Connection, Credentials, Error, Group, LogPosition, Partition, Pool,
    PooledConnection, RegisteredBroker, Target, TopicLayout,
};

/// A newly elected coordinator refuses requests while it loads its groups. This gives it ten seconds.
const COORDINATOR_ATTEMPTS: u32 = 40;
const COORDINATOR_BACKOFF: Duration = Duration::from_millis(250);

/// A client of one cluster, which it finds through bootstrap servers. It caches connections, but no metadata.
pub struct Client {
    pool: Pool,
    bootstrap_servers: Vec<Address>,
    credentials: Box<dyn Fn() -> Result<Credentials, Error> + Send + Sync>,
}

impl Client {
    /// `credentials` is called for each request, so that a renewed certificate is used at once.
    pub fn new(
        pool: Pool,
        bootstrap_servers: Vec<Address>,
        credentials: impl Fn() -> Result<Credentials, Error> + Send + Sync + 'static,
    ) -> Self {
        Self { pool, bootstrap_servers, credentials: Box::new(credentials) }
    }

    /// An idle connection to a bootstrap server, or else a new one to the first that answers.
    pub async fn any_broker(&self) -> Result<PooledConnection<'_>, Error> {
        let credentials = (self.credentials)()?;
        let idle = self.bootstrap_servers.iter().find_map(|address| self.pool.take_idle(target(address, &credentials)));
        match idle {
            Some(connection) => Ok(connection),
            None => self.bootstrap(&credentials).await,
        }
    }

    /// Always opens a new connection.
    pub async fn connect(&self, broker: &Address) -> Result<PooledConnection<'_>, Error> {
        self.pool.open(target(broker, &(self.credentials)()?)).await
    }

    /// Sends `request` to one broker. It must be safe to send twice: see [`Pool::call`].
    pub async fn call<T>(
        &self,
        broker: &Address,
        request: impl for<'c> Fn(&'c mut Connection) -> BoxFuture<'c, Result<T, Error>>,
    ) -> Result<T, Error> {
        self.pool.call(target(broker, &(self.credentials)()?), request).await
    }

    /// The topics that exist among `names`, sorted by name.
    pub async fn describe_topics(&self, names: &[String]) -> Result<Vec<TopicLayout>, Error> {
        self.call_any_broker(|broker| {
            let names = names.to_vec();
            async move { broker.describe_topics(&names).await }.boxed()
        })
        .await
    }

    /// Sends one request to each leader, and gives a result for every partition. The offset is `None` if no record is
    /// as recent as [`LogPosition::Time`].
    pub async fn list_offsets(
        &self,
        partitions: &[(&str, &Partition)],
        position: LogPosition,
    ) -> Result<ByPartition<Result<Option<i64>, Error>>, Error> {
        let brokers = self.describe_brokers().await?;
        let mut offsets = ByPartition::new();
        let mut by_leader = BTreeMap::<Address, BTreeSet<_>>::new();
        for (topic, partition) in partitions {
            let key = (topic.to_string(), partition.index);
            if let Some(leader) = brokers.iter().find(|broker| Some(broker.id) == partition.leader) {
                by_leader.entry(leader.address.clone()).or_default().insert(key);
            } else {
                offsets.insert(key, Err(Error::NoLeader(format!("{topic}-{}", partition.index))));
            }
        }
        let answers = self.call_each(by_leader, |leader, led| leader.list_offsets(led, position).boxed()).await;
        offsets.extend(answers);
        Ok(offsets)
    }

    /// The state of every consumer group. Fails unless all unfenced brokers answer, since each lists only its own.
    pub async fn list_groups(&self) -> Result<BTreeMap<String, String>, Error> {
        let brokers = self.describe_brokers().await?;
        let mut requests = Vec::new();
        for broker in brokers.iter().filter(|broker| !broker.fenced) {
            requests.push(self.call(&broker.address, |broker| broker.list_groups().boxed()));
        }
        Ok(try_join_all(requests).await?.into_iter().flatten().collect())
    }

    /// Gives a result for every group: `None` if there is no consumer group with that id.
    pub async fn describe_groups(&self, groups: BTreeSet<String>) -> ByGroup<Option<Group>> {
        self.call_coordinators(groups, |coordinator, groups| coordinator.describe_groups(groups).boxed()).await
    }

    /// Gives a result for every group.
    pub async fn committed_offsets(&self, groups: BTreeSet<String>) -> ByGroup<ByPartition<i64>> {
        self.call_coordinators(groups, |coordinator, groups| coordinator.committed_offsets(groups).boxed()).await
    }

    /// Kafka refuses while the group has members. Never retried.
    pub async fn commit_offsets(&self, group: &str, offsets: &ByPartition<i64>) -> Result<(), Error> {
        let mut coordinator = self.coordinator(group).await?;
        let result = coordinator.commit_offsets(group, offsets).await;
        coordinator.release_unless_broken(result)
    }

    /// Kafka refuses while the group has members. Never retried.
    pub async fn delete_group(&self, group: &str) -> Result<(), Error> {
        let mut coordinator = self.coordinator(group).await?;
        let result = coordinator.delete_group(group).await;
        coordinator.release_unless_broken(result)
    }

    async fn bootstrap(&self, credentials: &Credentials) -> Result<PooledConnection<'_>, Error> {
        let mut failure = Error::Unresolved;
        for address in &self.bootstrap_servers {
            match self.pool.open(target(address, credentials)).await {
                Ok(connection) => return Ok(connection),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Like [`Pool::call`], but the second attempt may go to another bootstrap server.
    async fn call_any_broker<T>(
        &self,
        request: impl for<'c> Fn(&'c mut Connection) -> BoxFuture<'c, Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut broker = self.any_broker().await?;
        let mut result = request(&mut broker).await;
        if broker.is_stale(&result) {
            broker = self.bootstrap(&(self.credentials)()?).await?;
            result = request(&mut broker).await;
        }
        broker.release_unless_broken(result)
    }

    /// Asks all these brokers at once, each about its own items. A broker that fails, fails only those.
    async fn call_each<K: Ord + Clone, T>(
        &self,
        items_by_broker: BTreeMap<Address, BTreeSet<K>>,
        request: impl for<'c> Fn(&'c mut Connection, BTreeSet<K>) -> BoxFuture<'c, Result<ByItem<K, T>, Error>>,
    ) -> ByItem<K, T> {
        let request = &request;
        let mut requests = Vec::new();
        for (address, items) in items_by_broker {
            requests.push(async move {
                let answer = self.call(&address, |broker| request(broker, items.clone())).await;
                answer.unwrap_or_else(|error| fail_all(items, &error))
            });
        }
        join_all(requests).await.into_iter().flatten().collect()
    }

    /// Asks each coordinator about all of its groups at once. Groups that get a retriable error are looked up and
    /// asked about again, because their coordinator may have changed.
    async fn call_coordinators<T>(
        &self,
        mut pending: BTreeSet<String>,
        request: impl for<'c> Fn(&'c mut Connection, BTreeSet<String>) -> BoxFuture<'c, Result<ByGroup<T>, Error>>,
    ) -> ByGroup<T> {
        let mut results = ByGroup::new();
        for attempt in 0..COORDINATOR_ATTEMPTS {
            if pending.is_empty() {
                break;
            }
            if attempt > 0 {
                sleep(COORDINATOR_BACKOFF).await;
            }
            let mut by_coordinator = BTreeMap::<Address, BTreeSet<_>>::new();
            for (group, coordinator) in self.find_coordinators(&pending).await {
                match coordinator {
                    Ok(address) => _ = by_coordinator.entry(address).or_default().insert(group),
                    Err(error) => _ = results.insert(group, Err(error)),
                }
            }
            results.extend(self.call_each(by_coordinator, &request).await);
            pending.retain(|group| matches!(results.get(group), Some(Err(error)) if error.is_retriable()));
        }
        results
    }

    async fn coordinator(&self, group: &str) -> Result<PooledConnection<'_>, Error> {
        let mut found = self.find_coordinators(&[group.to_owned()].into()).await;
        let address = found.remove(group).ok_or(Error::Incomplete("a coordinator"))??;
        self.pool.checkout(target(&address, &(self.credentials)()?)).await
    }

    async fn find_coordinators(&self, groups: &BTreeSet<String>) -> ByGroup<Address> {
        let found = self.call_any_broker(|broker| broker.find_coordinators(groups.clone()).boxed()).await;
        found.unwrap_or_else(|error| fail_all(groups.clone(), &error))
    }

    async fn describe_brokers(&self) -> Result<Vec<RegisteredBroker>, Error> {
        self.call_any_broker(|broker| broker.describe_brokers().boxed()).await
    }
}

type ByItem<K, T> = BTreeMap<K, Result<T, Error>>;

fn target<'a>(address: &'a Address, credentials: &'a Credentials) -> Target<'a> {
    Target { host: &address.host, port: address.port, process: "", credentials }
}
