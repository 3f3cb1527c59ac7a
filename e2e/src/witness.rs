//! Watches a roll from outside, trusting nothing that the operator says.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use kube::ResourceExt;
use quorate_api::Role;
use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::cluster::is_ready;
use crate::traffic::{StopFlag, config};
use crate::{Admin, Cluster, TOPIC, Traffic};

const MINIMUM: usize = 2;

#[derive(Debug)]
pub struct Roll {
    /// Node ids. A wave ends when all of its pods are ready again.
    pub waves: Vec<Vec<i32>>,
}

impl Roll {
    pub fn restarted(&self) -> Vec<i32> {
        let mut all = self.waves.concat();
        all.sort_unstable();
        all
    }
}

/// Runs a producer, and fails if a partition falls below `min.insync.replicas` or the quorum loses its majority.
pub struct Witness {
    traffic: Traffic,
    stop: StopFlag,
    pods: JoinHandle<Result<Roll>>,
    in_sync: JoinHandle<Result<()>>,
    started: Instant,
}

impl Witness {
    pub fn start(cluster: &Cluster) -> Result<Self> {
        Self::watching(cluster, true)
    }

    /// Checks only the ISRs, for scenarios whose reassignments change which pods must be up.
    pub fn of_partitions(cluster: &Cluster) -> Result<Self> {
        Self::watching(cluster, false)
    }

    fn watching(cluster: &Cluster, is_settled: bool) -> Result<Self> {
        let traffic = Traffic::start(cluster)?;
        let admin = Admin::new(cluster)?;
        let topic = admin.placement()?.topics.into_iter().find(|topic| topic.name == TOPIC).context("no topic")?;
        ensure!(topic.min_in_sync == MINIMUM, "the topic's min.insync.replicas is {}", topic.min_in_sync);
        let mut groups: Vec<Vec<i32>> = topic.partitions.into_iter().map(|partition| partition.replicas).collect();
        groups.push(admin.nodes(Role::Controller));
        groups.retain(|_| is_settled);

        let stop = Arc::new(AtomicBool::new(false));
        let (watched, stopped, uids) = (cluster.clone(), stop.clone(), pods(cluster)?);
        let pods = thread::spawn(move || watch_pods(&watched, uids, &groups, &stopped));
        let (consumer, stopped) = (config(cluster)?.create()?, stop.clone());
        let in_sync = thread::spawn(move || watch_in_sync(&consumer, &stopped));
        Ok(Self { traffic, stop: StopFlag(stop), pods, in_sync, started: Instant::now() })
    }

    pub fn finish(self) -> Result<Roll> {
        drop(self.stop);
        let roll = self.pods.join().map_err(|_| anyhow!("the pod watch panicked"))??;
        self.in_sync.join().map_err(|_| anyhow!("the partition watch panicked"))??;
        println!("    waves {:?} in {} s", roll.waves, self.started.elapsed().as_secs());
        drop(self.traffic.finish()?);
        Ok(roll)
    }
}

/// By node id: the uid of each pod that is to stay, and whether it is ready.
type Pods = BTreeMap<i32, (String, bool)>;

fn pods(cluster: &Cluster) -> Result<Pods> {
    let staying = cluster
        .pods()?
        .into_iter()
        .filter(|pod| pod.metadata.deletion_timestamp.is_none() && pod.labels().contains_key(quorate_api::keys::POOL));
    Ok(staying
        .filter_map(|pod| Some((pod.name_any().rsplit('-').next()?.parse().ok()?, (pod.uid()?, is_ready(&pod)))))
        .collect())
}

/// Each group is three replicas, or three voters, of which two must be up.
fn watch_pods(cluster: &Cluster, mut before: Pods, groups: &[Vec<i32>], stop: &AtomicBool) -> Result<Roll> {
    let mut waves: Vec<Vec<i32>> = Vec::new();
    let mut down = BTreeSet::new();
    while !stop.load(Ordering::Relaxed) {
        thread::sleep(Duration::from_millis(500));
        let now = pods(cluster)?;
        down.retain(|id| !now.get(id).is_some_and(|(_, ready)| *ready));
        for id in
            before.iter().filter(|(id, (uid, _))| now.get(id).is_none_or(|(now, _)| now != uid)).map(|(id, _)| *id)
        {
            match waves.last_mut().filter(|_| !down.is_empty()) {
                Some(wave) => wave.push(id),
                None => waves.push(vec![id]),
            }
            down.insert(id);
        }
        let short = groups.iter().find(|group| group.iter().filter(|id| !down.contains(id)).count() < MINIMUM);
        ensure!(short.is_none(), "{down:?} were down together, which left fewer than two of {short:?} up");
        before = now;
    }
    Ok(Roll { waves })
}

fn watch_in_sync(consumer: &BaseConsumer, stop: &AtomicBool) -> Result<()> {
    let mut samples = 0;
    while !stop.load(Ordering::Relaxed) || samples == 0 {
        thread::sleep(Duration::from_millis(500));
        let Ok(metadata) = consumer.fetch_metadata(Some(TOPIC), Duration::from_secs(2)) else {
            ensure!(!stop.load(Ordering::Relaxed), "the partitions were never seen");
            continue;
        };
        for partition in metadata.topics().iter().flat_map(|topic| topic.partitions()) {
            ensure!(
                partition.isr().len() >= MINIMUM,
                "partition {} had only {:?} in its ISR",
                partition.id(),
                partition.isr()
            );
            samples += 1;
        }
    }
    Ok(())
}
