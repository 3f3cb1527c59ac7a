//! How long a roll stands still between waves, seen from outside.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::runtime::{WatchStreamExt, watcher};
use quorate_api::{Role, keys};
use quorate_clients::kafka::Connection;
use quorate_e2e::{Admin, Cluster, block_on, is_ready};

const POLL: Duration = Duration::from_millis(50);
/// How recently a voter must have had the whole log, by the leader's clock.
const CAUGHT_UP_WITHIN_MS: i64 = 2000;

/// Each pause runs from the last moment at which a wave was known not to be back, so none is understated.
pub fn during<T>(cluster: &Cluster, roll: impl FnOnce() -> Result<T>) -> Result<(T, Vec<Duration>)> {
    let (sender, pods) = mpsc::channel();
    let events = watcher(cluster.api::<Pod>(), watcher::Config::default().labels(keys::POOL)).default_backoff();
    let stamp = events.touched_objects().for_each(move |pod| {
        if let Ok(pod) = pod {
            drop(sender.send((Instant::now(), pod)));
        }
        std::future::ready(())
    });
    let watch = block_on(async { [tokio::spawn(stamp)] });
    let admin = Admin::new(cluster)?;
    let pauses = std::thread::spawn(move || follow(&admin, &pods));
    let outcome = roll();
    watch.iter().for_each(|task| task.abort());
    Ok((outcome?, pauses.join().map_err(|_| anyhow!("the watch panicked"))??))
}

fn follow(admin: &Admin, pods: &Receiver<(Instant, Pod)>) -> Result<Vec<Duration>> {
    let (mut pauses, mut deleted) = (Vec::new(), BTreeSet::new());
    // By node: whether its new pod is ready.
    let mut wave = BTreeMap::<i32, bool>::new();
    // Until when the wave was away, and whether it has been seen back since.
    let (mut away_until, mut is_back) = (Instant::now(), false);
    let mut broker = None;
    loop {
        let are_ready = !wave.is_empty() && wave.values().all(|ready| *ready);
        let (when, pod) = match pods.recv_timeout(POLL) {
            Ok(event) => event,
            Err(RecvTimeoutError::Disconnected) => return Ok(pauses),
            Err(RecvTimeoutError::Timeout) => {
                let mut others = admin.nodes(Role::Broker).into_iter().filter(|id| !wave.contains_key(id));
                broker = broker.or_else(|| others.next().and_then(|id| admin.connect(id).ok()));
                if let Some(connection) = broker.as_mut().filter(|_| are_ready && !is_back) {
                    let asked = Instant::now();
                    match block_on(has_caught_up(connection, &wave)) {
                        Ok(true) => is_back = true,
                        Ok(false) => away_until = asked,
                        Err(_) => broker = None,
                    }
                }
                continue;
            }
        };
        let id: i32 = pod.name_any().rsplit('-').next().context("no name")?.parse()?;
        if pod.metadata.deletion_timestamp.is_none() {
            wave.entry(id).and_modify(|ready| *ready = is_ready(&pod));
        } else if deleted.insert(pod.uid()) {
            if are_ready {
                pauses.push(when.saturating_duration_since(away_until));
                wave.clear();
            }
            wave.insert(id, false);
            (is_back, broker) = (false, None);
        }
        if !are_ready {
            away_until = when;
        }
    }
}

async fn has_caught_up(broker: &mut Connection, wave: &BTreeMap<i32, bool>) -> Result<bool> {
    let (placement, quorum) = (broker.describe_placement().await?, broker.describe_quorum().await?);
    let now = quorum.voters.iter().filter_map(|voter| voter.last_caught_up_ms).max().context("no voter")?;
    Ok(wave.keys().all(|id| match quorum.voters.iter().find(|voter| voter.id == *id) {
        Some(voter) => voter.last_caught_up_ms.is_some_and(|then| now - then < CAUGHT_UP_WITHIN_MS),
        None => {
            let mut partitions = placement.topics.iter().flat_map(|topic| &topic.partitions);
            placement.brokers.iter().any(|broker| broker.id == *id)
                && partitions.all(|partition| partition.in_sync.contains(id) || !partition.replicas.contains(id))
        }
    }))
}
