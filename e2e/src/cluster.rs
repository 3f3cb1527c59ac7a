//! One resource that runs nodes, in a namespace of its own.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Namespace, Pod};
use k8s_openapi::api::events::v1::Event;
use kube::api::{DeleteParams, ListParams, Preconditions};
use kube::{Api, ResourceExt};
use quorate_api::{KafkaCluster, KafkaClusterStatus, Status, keys};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::shell::{clusterctl, is_on_kind, kubectl, project_file, run};
use crate::{Resource, block_on, client, eventually};

/// On each namespace and override that the suite creates.
pub(crate) const SUITE_LABEL: &str = "quorate.dev/e2e";

#[derive(Debug, Clone)]
pub struct Cluster {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Cluster {
    /// One of `docs/examples`.
    pub fn example(file: &str) -> Result<Value> {
        Ok(serde_saphyr::from_str(&std::fs::read_to_string(project_file(&format!("docs/examples/{file}"))?)?)?)
    }

    /// The smallest example, cut down to one node.
    pub fn single_node() -> Result<Value> {
        let mut manifest = Self::example("kafka-minimal.yaml")?;
        manifest["spec"]["pools"][0]["replicas"] = json!(1);
        Ok(manifest)
    }

    /// One node that more brokers can join with no restart. These settings default to a value that grows with the number of
    /// brokers, and Kafka reads them only at its start.
    pub fn single_node_with_pinned_replication() -> Result<Value> {
        let mut manifest = Self::single_node()?;
        manifest["spec"]["config"] = json!({
            "default.replication.factor": 1,
            "offsets.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            "share.coordinator.state.topic.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.replication.factor": 1,
        });
        Ok(manifest)
    }

    /// The smallest example with controller 0 alone, and this many brokers from 100 on.
    pub fn with_brokers(brokers: i32) -> Result<Value> {
        let mut manifest = Self::example("kafka-minimal.yaml")?;
        manifest["spec"]["pools"] = json!([
            {"name": "controller", "roles": ["controller"], "replicas": 1, "storage": {"size": "1Gi"}},
            {"name": "broker", "roles": ["broker"], "replicas": brokers, "firstNodeId": 100, "storage": {"size": "1Gi"}},
        ]);
        Ok(manifest)
    }

    /// The example with three controllers and six brokers.
    pub fn in_zones() -> Result<Value> {
        let mut manifest = Self::example("kafka-zones.yaml")?;
        // Starting JVMs can starve a controller for two seconds, and an election would confuse what is measured.
        manifest["spec"]["config"]["controller.quorum.fetch.timeout.ms"] = json!(10_000);
        // Every partition costs the two cores something.
        manifest["spec"]["config"]["offsets.topic.num.partitions"] = json!(3);
        // The sandbox's images override the heap. With the stock ones, the example needs 27 GiB of it.
        if is_on_kind() {
            for pool in manifest["spec"]["pools"].as_array_mut().context("no pools")? {
                pool["heap"] = json!("512Mi");
                pool["resources"] = json!({"requests": {"cpu": "100m", "memory": "1Gi"}});
            }
        }
        Ok(manifest)
    }

    /// It enforces restricted Pod Security.
    pub fn create_namespace(namespace: &str) -> Result<()> {
        eventually("an earlier namespace of that name has gone", || {
            let earlier = block_on(Api::<Namespace>::all(client()).get_opt(namespace))?;
            ensure!(earlier.is_none_or(|earlier| earlier.metadata.deletion_timestamp.is_none()), "it is terminating");
            Ok(())
        })?;
        let labels = json!({SUITE_LABEL: "true", "pod-security.kubernetes.io/enforce": "restricted"});
        let space = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}});
        run("kubectl", &["apply", "-f", "-"], &space.to_string())?;
        if is_on_kind() {
            clusterctl(&["admit", namespace])?;
        }
        Ok(())
    }

    /// With `restarts.probation: 0s`, unless the manifest gives a value. `null` leaves the field out.
    pub fn apply(namespace: &str, manifest: &Value) -> Result<Self> {
        Self::create_namespace(namespace)?;
        let mut manifest = manifest.clone();
        match manifest["spec"]["restarts"].get("probation") {
            None => manifest["spec"]["restarts"]["probation"] = json!("0s"),
            Some(Value::Null) => drop(manifest["spec"]["restarts"].as_object_mut().map(|it| it.remove("probation"))),
            Some(_) => {}
        }
        run("kubectl", &["apply", "-n", namespace, "-f", "-"], &manifest.to_string())?;
        Ok(Self {
            kind: manifest["kind"].as_str().context("no kind")?.to_owned(),
            namespace: namespace.to_owned(),
            name: manifest["metadata"]["name"].as_str().context("no name")?.to_owned(),
        })
    }

    pub fn create(namespace: &str, manifest: &Value) -> Result<Self> {
        let cluster = Self::apply(namespace, manifest)?;
        cluster.ready()?;
        Ok(cluster)
    }

    /// Removes the namespaces of the suite, but for those named.
    pub fn remove_all_but(kept: &[&str]) -> Result<()> {
        let all = kubectl(&[
            "get",
            "namespaces",
            "-l",
            SUITE_LABEL,
            "--field-selector=status.phase=Active",
            "-o",
            "jsonpath={.items[*].metadata.name}",
        ])?;
        for namespace in all.split_whitespace().filter(|namespace| !kept.contains(namespace)) {
            kubectl(&["delete", "quorate", "--all", "-n", namespace, "--wait=false"])?;
            eventually("the pods have gone", || {
                // Brokers whose controllers stopped first would wait minutes for their controlled shutdown.
                kubectl(&["delete", "pods", "--all", "-n", namespace, "--grace-period=1"])?;
                let left = kubectl(&["get", "statefulsets,deployments,pods", "-n", namespace, "-o", "name"])?;
                ensure!(left.is_empty(), "there are {left}");
                Ok(())
            })?;
            kubectl(&["delete", "namespace", namespace, "--wait=false"])?;
        }
        kubectl(&["delete", "operandoverrides", "-A", "-l", SUITE_LABEL]).map(drop)
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        kubectl(&[&["-n", &self.namespace], arguments].concat())
    }

    pub fn api<K>(&self) -> Api<K>
    where
        K: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
    {
        Api::namespaced(client(), &self.namespace)
    }

    pub fn get(&self) -> Result<KafkaCluster> {
        Ok(block_on(self.api::<KafkaCluster>().get(&self.name))?)
    }

    /// A change that replaces all of `restarts` keeps its `probation`.
    pub fn edit(&self, change: impl Fn(&mut Value)) -> Result<()> {
        self.resource().edit(|resource| {
            let probation = resource["spec"]["restarts"].get("probation").cloned();
            change(resource);
            if let Some(probation) = probation.filter(|_| resource["spec"]["restarts"].get("probation").is_none()) {
                resource["spec"]["restarts"]["probation"] = probation;
            }
        })
    }

    fn resource(&self) -> Resource {
        Resource::new(&self.kind, &self.namespace, &self.name)
    }

    /// Merges into the spec. `null` removes a key, but `"restarts": null` keeps `probation`.
    pub fn change(&self, mut spec: Value) -> Result<()> {
        if spec.get("restarts") == Some(&Value::Null) {
            let fields = ["maxParallel", "unprotected", "soak", "hold", "windows", "readyWhileDeferred"];
            spec["restarts"] = fields.into_iter().map(|field| (field, Value::Null)).collect();
        }
        self.kubectl(&["patch", &self.kind, &self.name, "--type=merge", "-p", &json!({"spec": spec}).to_string()])
            .map(drop)
    }

    pub fn annotate(&self, object: &str, annotation: &str) -> Result<()> {
        self.kubectl(&["annotate", "--overwrite", object, annotation]).map(drop)
    }

    /// The status, once it describes the current generation.
    pub fn status(&self) -> Result<KafkaClusterStatus> {
        self.status_as()
    }

    /// The same, for another kind.
    pub fn status_as<S: DeserializeOwned>(&self) -> Result<S> {
        self.resource().status()
    }

    /// Waits until the condition holds, and returns its message.
    pub fn condition(&self, kind: &str) -> Result<String> {
        self.resource().condition(kind)
    }

    pub fn ready(&self) -> Result<()> {
        self.condition("Ready").map(drop)
    }

    /// Waits until every pod is ready and evictable, and then for Ready. Ready alone may predate a pod's restart.
    pub fn is_whole(&self) -> Result<()> {
        eventually("every node is back, and may be evicted", || {
            let nodes = self.status_as::<Status<Value, Map<_, _>>>()?.nodes;
            nodes.iter().try_for_each(|node| {
                let pod = self.pod(&node.pod)?;
                ensure!(is_ready(&pod) && pod.labels().contains_key(keys::EVICTABLE), "{} is not back", node.pod);
                Ok(())
            })
        })?;
        self.ready()
    }

    /// Changes one of a Kafka cluster's pools. `null` removes a key.
    pub fn change_pool(&self, index: usize, fields: Value) -> Result<()> {
        self.edit(|resource| {
            for (key, value) in fields.as_object().into_iter().flatten() {
                resource["spec"]["pools"][index][key] = value.clone();
            }
        })
    }

    /// Waits for a blocker, and returns its message.
    pub fn blocker(&self, reason: &str) -> Result<String> {
        eventually(&format!("{} is blocked by {reason}", self.name), || {
            let blockers = self.status_as::<Status<Value, Map<_, _>>>()?.blockers;
            Ok(blockers
                .iter()
                .find(|blocker| blocker.reason.to_string() == reason)
                .with_context(|| format!("{blockers:?}"))?
                .message
                .clone())
        })
    }

    pub fn pods(&self) -> Result<Vec<Pod>> {
        Ok(block_on(self.api::<Pod>().list(&ListParams::default().labels(&format!(
            "{}={},{}={}",
            keys::KIND,
            self.kind,
            keys::CLUSTER,
            self.name
        ))))?
        .items)
    }

    pub fn pod(&self, name: &str) -> Result<Pod> {
        Ok(block_on(self.api::<Pod>().get(name))?)
    }

    pub fn pod_of(&self, node: i32) -> Result<String> {
        let nodes = self.get()?.status.unwrap_or_default().nodes;
        Ok(nodes.into_iter().find(|known| known.id == node).with_context(|| format!("no node {node}"))?.pod)
    }

    /// The notes of the events with this reason, oldest first.
    pub fn events(&self, reason: &str) -> Result<Vec<String>> {
        let mut events = block_on(self.api::<Event>().list(&ListParams::default()))?.items;
        events.retain(|event| event.reason.as_deref() == Some(reason));
        events.sort_by_key(|event| event.event_time.as_ref().map(|time| time.0));
        Ok(events.into_iter().filter_map(|event| event.note).collect())
    }

    fn container(&self) -> &'static str {
        match self.kind.as_str() {
            "KafkaCluster" => "kafka",
            "KafkaConnect" => "connect",
            "ZooKeeperEnsemble" => "zookeeper",
            _ => "app",
        }
    }

    /// Gives a pod a new, empty PVC.
    pub fn lose_disk(&self, pod: &str) -> Result<()> {
        let uid = self.pod(pod)?.metadata.uid;
        self.kubectl(&["delete", "pvc", &format!("data-{pod}"), "--wait=false"])?;
        // The operator may get there first, and the next pod is not meant.
        let only_this =
            DeleteParams::default().preconditions(Preconditions { uid: uid.clone(), resource_version: None });
        eventually("the pod has gone", || {
            drop(block_on(self.api::<Pod>().delete(pod, &only_this)));
            ensure!(block_on(self.api::<Pod>().get_opt(pod))?.is_none_or(|now| now.metadata.uid != uid), "it is there");
            Ok(())
        })
    }

    pub fn log(&self, pod: &str) -> Result<String> {
        clusterctl(&["logs", pod, "-n", &self.namespace, "-c", self.container()])
    }

    pub fn signal(&self, pod: &str, signal: &str) -> Result<()> {
        clusterctl(&["signal", pod, "-n", &self.namespace, "-c", self.container(), signal]).map(drop)
    }

    pub fn companion_page(&self, companion: &str, path: &str) -> Result<String> {
        let url = format!("http://{}-{companion}.{}.svc:8080{path}", self.name, self.namespace);
        let http = reqwest::Client::builder().no_proxy().timeout(std::time::Duration::from_secs(10)).build()?;
        block_on(async { Ok(http.get(url).send().await?.error_for_status()?.text().await?) })
    }

    pub fn bootstrap(&self) -> Result<String> {
        Ok(self
            .get()?
            .status
            .unwrap_or_default()
            .facts
            .listeners
            .first()
            .context("no listener in status")?
            .bootstrap
            .clone())
    }
}

pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| &status.conditions).flatten();
    pod.metadata.deletion_timestamp.is_none()
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}
