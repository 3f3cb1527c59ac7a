//! The commands that ask the operator for something. Each is one patch, and the operator checks that it is safe unless it is forced.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use quorate_api::{DATA_VOLUME, keys};
use serde_json::{Value, json};

use crate::connection::{Kubernetes, plainly};
use crate::output::{Format, Page};
use crate::target::{CONNECT, KAFKA, Name, Target};

#[derive(clap::Subcommand)]
pub enum Control {
    /// Restart every node, or one, when that is safe
    Restart {
        #[command(flatten)]
        cluster: Name,
        /// Only this node, by its id or its pod's name
        #[arg(long)]
        node: Option<String>,
        /// Restart that node now, with no safety check. This can take partitions or the quorum offline
        #[arg(long, requires = "node")]
        force: bool,
    },
    /// Hold planned restarts. Drains, repairs of failing pods and changes that need no restart go on
    Hold(Name),
    /// Let planned restarts go on
    Resume(Name),
    /// Give a node a new, empty volume, once other nodes have all the data on the old one
    Replace {
        #[command(flatten)]
        cluster: Name,
        /// Its id, or its pod's name
        #[arg(long)]
        node: String,
        /// Only this one of a broker's volumes, such as `data`. May be repeated. Default: all of them
        #[arg(long, value_delimiter = ',')]
        volume: Vec<String>,
    },
    /// Spread a Kafka cluster's replicas evenly over its brokers, and over each broker's volumes
    Rebalance(Name),
}

impl Control {
    pub async fn run(self, kubernetes: Kubernetes, format: Option<Format>) -> Result<()> {
        let (Self::Restart { cluster, .. }
        | Self::Replace { cluster, .. }
        | Self::Hold(cluster)
        | Self::Resume(cluster)
        | Self::Rebalance(cluster)) = &self;
        let target = kubernetes.find(&cluster.name).await?;
        ensure!(
            target.kind != CONNECT || !matches!(self, Self::Replace { .. }),
            "the workers of {} have no volumes: use restart",
            target.title()
        );
        let token = |key: &str| json!({"metadata": {"annotations": {key: format!("{:.3}", jiff::Timestamp::now())}}});
        let hold = |value: Value| json!({"spec": {"restarts": {"hold": value}}});
        let (node, patch, outcome) = match &self {
            Self::Restart { node: None, .. } => (None, token(keys::RESTART), "every node restarts, in safe waves"),
            Self::Restart { node, force: true, .. } => (
                node.as_ref(),
                json!({"metadata": {"annotations": {keys::FORCE_RESTART: "true"}}}),
                "restarts now, with no safety check",
            ),
            Self::Restart { node, .. } => (node.as_ref(), token(keys::RESTART), "restarts when that is safe"),
            Self::Replace { node, volume, .. } if volume.is_empty() => (
                Some(node),
                json!({"metadata": {"annotations": {keys::REPLACE: "true"}}}),
                "gets an empty volume when that is safe",
            ),
            Self::Replace { node, volume, .. } => {
                let pods = Api::<Pod>::namespaced(kubernetes.client.clone(), &target.namespace());
                let pod = pods.get(&pod_of(&target, node)?).await.map_err(plainly)?;
                // An earlier request for every volume would win over this one.
                let annotations = json!({keys::REPLACE_VOLUMES: volumes_of(&pod, volume)?, keys::REPLACE: null});
                let outcome = "has only what was named replaced, when that is safe";
                (Some(node), json!({"metadata": {"annotations": annotations}}), outcome)
            }
            Self::Hold(_) => {
                (None, hold(true.into()), "planned restarts are held; nodes that are already restarting finish")
            }
            Self::Resume(_) => (None, hold(Value::Null), "planned restarts go on"),
            Self::Rebalance(_) => {
                ensure!(target.kind == KAFKA, "{} has no partitions to reassign: only Kafka has", target.title());
                (None, token(keys::REBALANCE), "its replicas are spread evenly")
            }
        };

        let (parameters, patch) = (PatchParams::apply("kubectl-quorate"), Patch::Merge(patch));
        let (patched, outcome) = match node.map(|node| pod_of(&target, node)).transpose()? {
            Some(pod) => {
                let pods = Api::<Pod>::namespaced(kubernetes.client.clone(), &target.namespace());
                (json!(pods.patch(&pod, &parameters, &patch).await.map_err(plainly)?), format!("pod {pod} {outcome}"))
            }
            None => {
                let patched = target.api(&kubernetes).patch(&target.object.name_any(), &parameters, &patch).await;
                (json!(patched.map_err(plainly)?), outcome.to_owned())
            }
        };
        if target.spec()["paused"] == true {
            eprintln!("warning: spec.paused is set, and nothing happens until it is removed");
        } else if target.spec()["restarts"]["hold"] == true
            && matches!(self, Self::Restart { force: false, .. } | Self::Replace { .. })
        {
            eprintln!(
                "warning: restarts are held until `kubectl quorate resume {} -n {}`",
                cluster.name,
                target.namespace()
            );
        }
        let mut page = Page::default();
        page.line(format!("{}: {outcome}", target.title()));
        format.map_or_else(|| page.print(), |format| format.print(&patched))
    }
}

fn pod_of(target: &Target, node: &str) -> Result<String> {
    let nodes = target.status()?.nodes;
    let found = nodes.iter().find(|it| it.pod == node.trim_start_matches("pod/") || node.parse() == Ok(it.id));
    let pods = Vec::from_iter(nodes.iter().map(|it| it.pod.as_str())).join(", ");
    Ok(found
        .with_context(|| format!("{} has no node {node}: give the id or the name of one of {pods}", target.title()))?
        .pod
        .clone())
}

/// The value of the annotation that names these volumes. Fails on one that the pod does not have.
fn volumes_of(pod: &Pod, asked: &[String]) -> Result<String> {
    let known = data_volumes(pod);
    let names = Vec::from_iter(asked.iter().map(|name| name.trim().to_ascii_lowercase()));
    for name in &names {
        ensure!(
            known.contains(&name.as_str()),
            "pod {} has no volume {name:?}: give one of {}",
            pod.name_any(),
            known.join(", ")
        );
    }
    Ok(names.join(","))
}

/// The first volume is the one whose PVC is named after the pod, and that the pod does not list as a further one.
fn data_volumes(pod: &Pod) -> Vec<&str> {
    let further = Vec::from_iter(pod.annotations().get(keys::VOLUMES).into_iter().flat_map(|names| names.split(',')));
    let mut volumes = pod.spec.iter().flat_map(|spec| &spec.volumes).flatten();
    let first = volumes.find(|volume| {
        let own_claim = format!("{}-{}", volume.name, pod.name_any());
        volume.persistent_volume_claim.as_ref().is_some_and(|claim| claim.claim_name == own_claim)
            && !further.contains(&volume.name.as_str())
    });
    [first.map_or(DATA_VOLUME, |volume| volume.name.as_str())].into_iter().chain(further).collect()
}

#[test]
fn the_first_volume_of_a_cluster_that_was_strimzis_has_its_own_name() {
    let claim = |name: &str, pvc: &str| json!({"name": name, "persistentVolumeClaim": {"claimName": pvc}});
    let volumes = [claim("dumps", "shared"), claim("data-1", "data-1-k-p-1"), claim("data-0", "data-0-k-p-1")];
    let metadata = json!({"name": "k-p-1", "annotations": {keys::VOLUMES: "data-1"}});
    let pod = json!({"metadata": metadata, "spec": {"containers": [], "volumes": volumes}});
    assert_eq!(data_volumes(&serde_json::from_value(pod).unwrap()), ["data-0", "data-1"]);
}

#[test]
fn only_a_volume_of_the_pod_can_be_replaced() {
    let metadata = json!({"name": "k-broker-1", "annotations": {keys::VOLUMES: "fast,more"}});
    let pod: Pod = serde_json::from_value(json!({"metadata": metadata})).unwrap();
    let ask = |names: [&str; 2]| volumes_of(&pod, &names.map(str::to_owned)).map_err(|error| error.to_string());
    assert_eq!(ask(["More ", "data"]), Ok("more,data".into()));
    assert_eq!(
        ask(["more", "mroe"]),
        Err("pod k-broker-1 has no volume \"mroe\": give one of data, fast, more".into())
    );
}
