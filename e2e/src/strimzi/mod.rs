//! Real Kafka as Strimzi leaves it, and stand-ins for Strimzi's operators that run on threads of the scenario.

mod certificates;
mod clients;
mod cluster_operator;
mod crds;
pub mod manifests;
mod model;
mod network;
mod nodes;
pub mod objects;
mod openssl;
mod pod_sets;
mod settings;
mod task;
mod topic_operator;
mod user_operator;
mod workloads;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use quorate_clients::kafka::{AlterMode, ConfigTarget};
use serde_json::json;

pub use self::clients::{Clients, Endpoint};
use self::cluster_operator::ClusterOperator;
pub use self::cluster_operator::PAUSE;
use self::crds::Crds;
use self::manifests::{LIVE_SETTING, Manifests};
use self::model::Model;
pub use self::nodes::NodePod;
use self::objects::{Kind, Objects, has_condition, name};
use self::task::{Task, locked};
pub use self::topic_operator::FINALIZER;
pub use self::workloads::image;
use crate::shell::{clusterctl, kubectl};
use crate::{Cluster, block_on, eventually};

/// Of the `Kafka`.
pub const NAME: &str = "shop";
pub const VERSION: &str = "4.3.1";

/// By node id and then by the uid of each pod that it has had: how often the server was started again in that pod.
type Lives = BTreeMap<i32, BTreeMap<String, u64>>;

pub struct Strimzi {
    pub objects: Objects,
    manifests: Manifests,
    lives: Arc<Mutex<Lives>>,
    tasks: Vec<Task>,
    _crds: Crds,
}

impl Strimzi {
    /// Makes the namespace and applies the manifests. Nothing acts on them yet.
    pub fn declare(namespace: &str, manifests: Manifests) -> Result<Self> {
        let crds = Crds::install()?;
        Cluster::create_namespace(namespace)?;
        // Strimzi's pods are not restricted unless its operator is told to make them so.
        kubectl(&["label", "--overwrite", "namespace", namespace, "pod-security.kubernetes.io/enforce=baseline"])?;
        let objects = Objects { namespace: namespace.to_owned() };
        certificates::bring_own_cas(&objects, &manifests.kafka)?;
        let strimzi = Self { objects, manifests, lives: Arc::default(), tasks: Vec::new(), _crds: crds };
        eventually("the manifests are stored", || strimzi.sync())?;
        Ok(strimzi)
    }

    /// As a GitOps tool does: each resource is as it is in Git again, with no annotation that was added since.
    pub fn sync(&self) -> Result<()> {
        self.manifests.all().into_iter().try_for_each(|(kind, it)| self.objects.overwrite(kind, it).map(drop))
    }

    /// Gives the `Kafka` and its pools the statuses of a healthy cluster, and starts nothing.
    pub fn feign_ready(&self) -> Result<()> {
        let model = self.model()?;
        for pool in &model.pools {
            self.objects.set_status(Kind::POOL, &pool.resource, model.pool_status(pool))?;
        }
        self.objects.set_status(Kind::KAFKA, &model.kafka, model.ready_status(json!([])))
    }

    fn model(&self) -> Result<Model> {
        Model::read(&self.objects, self.objects.get(Kind::KAFKA, NAME)?)
    }

    /// Starts the stand-ins, which start Kafka.
    pub fn operate(&mut self) -> Result<()> {
        clusterctl(&["load-stand-in"])?;
        let second = Duration::from_secs(1);
        let repeat = |name: &str, pause: Duration, work: fn(&Objects) -> Result<()>| {
            let objects = self.objects.clone();
            Task::repeat(name, pause, move || work(&objects))
        };
        let mut operator = ClusterOperator::new(self.objects.clone());
        let (objects, lives) = (self.objects.clone(), self.lives.clone());
        let tasks = vec![
            repeat("the load balancers", second, network::assign_load_balancers),
            repeat("the pod sets", second / 2, pod_sets::reconcile),
            repeat("the entity operator", second * 3, reconcile_entities),
            Task::repeat("the cluster operator", second, move || operator.reconcile()),
            Task::repeat("the count of restarts", second, move || record(&objects, &lives)),
        ];
        self.tasks = tasks;
        Ok(())
    }

    /// Waits until the `Kafka`, its topics and its users are Ready, and its pod sets have all their pods.
    pub fn ready(&self) -> Result<()> {
        eventually("Strimzi's resources are Ready", || {
            self.objects.get(Kind::KAFKA, NAME)?;
            for kind in [Kind::KAFKA, Kind::TOPIC, Kind::USER] {
                for resource in self.objects.list(kind, "")? {
                    let is_current = resource["status"]["observedGeneration"] == resource["metadata"]["generation"];
                    ensure!(
                        is_current && has_condition(&resource, "Ready"),
                        "the {} {} is not",
                        kind.1,
                        name(&resource)
                    );
                }
            }
            for set in self.objects.list(Kind::POD_SET, "")? {
                let status = &set["status"];
                let is_whole = status["readyPods"] == status["pods"] && status["currentPods"] == status["pods"];
                ensure!(status.is_object() && is_whole, "the pod set {} has {status}", name(&set));
            }
            Ok(())
        })
    }

    /// Gives each broker [`LIVE_SETTING`] as a dynamic setting of its own.
    pub fn leave_live_setting(&self) -> Result<()> {
        let changes = BTreeMap::from([(LIVE_SETTING.0.to_owned(), Some(LIVE_SETTING.1.to_owned()))]);
        for broker in self.objects.nodes()?.iter().filter(|node| node.is_broker()) {
            let mut connection = self.objects.connect(broker)?;
            block_on(connection.alter_config(ConfigTarget::Node(broker.id), &changes, AlterMode::Apply))?;
        }
        Ok(())
    }

    pub fn clients(&self) -> Result<Clients> {
        Clients::start(&self.objects)
    }

    /// By node id: how many pods it has had so far, and how often its server has been started again within them.
    pub fn starts(&self) -> Result<BTreeMap<i32, (usize, u64)>> {
        record(&self.objects, &self.lives)?;
        Ok(locked(&self.lives).iter().map(|(id, pods)| (*id, (pods.len(), pods.values().sum::<u64>()))).collect())
    }

    /// What each stand-in is waiting for, or has failed at.
    pub fn complaints(&self) -> Vec<String> {
        self.tasks.iter().filter_map(Task::complaint).collect()
    }
}

impl Drop for Strimzi {
    /// The CRDs go after this, when nothing puts a finalizer back.
    fn drop(&mut self) {
        self.tasks.drain(..).for_each(Task::stop);
    }
}

fn reconcile_entities(objects: &Objects) -> Result<()> {
    if objects.list(Kind::POD, &format!("strimzi.io/name={NAME}-entity-operator"))?.is_empty() {
        return Ok(());
    }
    let mut kafka = objects.broker()?;
    let topics = topic_operator::reconcile(objects, &mut kafka);
    user_operator::reconcile(objects, &mut kafka).and(topics)
}

fn record(objects: &Objects, lives: &Mutex<Lives>) -> Result<()> {
    for node in objects.nodes()? {
        let (uid, restarts) = node.process();
        locked(lives).entry(node.id).or_default().insert(uid, restarts);
    }
    Ok(())
}
