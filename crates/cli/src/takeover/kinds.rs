//! The kinds that a takeover touches, and the versions in which this Kubernetes cluster serves them.

use std::collections::BTreeMap;

use anyhow::Result;
use kube::Client;
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::Value;

use super::object::Object;
use crate::connection::plainly;
use crate::target::GROUP;

const STRIMZI: &str = "kafka.strimzi.io";
const RBAC: &str = "rbac.authorization.k8s.io";
const NETWORKING: &str = "networking.k8s.io";
/// Some releases of Strimzi serve `v1` beside this version, and hide in it the fields that `v1` has dropped.
const FULLEST_VERSION: &str = "v1beta2";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub group: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
}

const fn kind(group: &'static str, name: &'static str, plural: &'static str) -> Kind {
    Kind { group, name, plural }
}

pub const KAFKA: Kind = kind(STRIMZI, "Kafka", "kafkas");
pub const POOL: Kind = kind(STRIMZI, "KafkaNodePool", "kafkanodepools");
pub const STRIMZI_TOPIC: Kind = kind(STRIMZI, "KafkaTopic", "kafkatopics");
pub const STRIMZI_USER: Kind = kind(STRIMZI, "KafkaUser", "kafkausers");
pub const REBALANCE: Kind = kind(STRIMZI, "KafkaRebalance", "kafkarebalances");
pub const CONNECT: Kind = kind(STRIMZI, "KafkaConnect", "kafkaconnects");
pub const MIRROR_MAKER: Kind = kind(STRIMZI, "KafkaMirrorMaker2", "kafkamirrormaker2s");
pub const POD_SET: Kind = kind("core.strimzi.io", "StrimziPodSet", "strimzipodsets");

pub const CLUSTER: Kind = kind(GROUP, "KafkaCluster", "kafkaclusters");
pub const TOPIC: Kind = kind(GROUP, "KafkaTopic", "kafkatopics");
pub const USER: Kind = kind(GROUP, "KafkaUser", "kafkausers");
pub const PREVIEW: Kind = kind(GROUP, "ChangePreview", "changepreviews");

pub const POD: Kind = kind("", "Pod", "pods");
pub const PVC: Kind = kind("", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const SERVICE: Kind = kind("", "Service", "services");
pub const SECRET: Kind = kind("", "Secret", "secrets");
pub const CONFIG_MAP: Kind = kind("", "ConfigMap", "configmaps");
pub const SERVICE_ACCOUNT: Kind = kind("", "ServiceAccount", "serviceaccounts");
pub const DEPLOYMENT: Kind = kind("apps", "Deployment", "deployments");
pub const STATEFUL_SET: Kind = kind("apps", "StatefulSet", "statefulsets");
pub const CONTROLLER_REVISION: Kind = kind("apps", "ControllerRevision", "controllerrevisions");
pub const PDB: Kind = kind("policy", "PodDisruptionBudget", "poddisruptionbudgets");
pub const ROLE: Kind = kind(RBAC, "Role", "roles");
pub const ROLE_BINDING: Kind = kind(RBAC, "RoleBinding", "rolebindings");
pub const NETWORK_POLICY: Kind = kind(NETWORKING, "NetworkPolicy", "networkpolicies");

pub const INGRESS: Kind = kind(NETWORKING, "Ingress", "ingresses");
pub const ROUTE: Kind = kind("route.openshift.io", "Route", "routes");
pub const TLS_ROUTE: Kind = kind("gateway.networking.k8s.io", "TLSRoute", "tlsroutes");

/// What Strimzi makes for every cluster, apart from pod sets, pods, PVCs and routes.
pub const CHILDREN: [Kind; 9] =
    [DEPLOYMENT, SERVICE, CONFIG_MAP, SECRET, PDB, NETWORK_POLICY, ROLE_BINDING, ROLE, SERVICE_ACCOUNT];

const OPTIONAL: [Kind; 10] =
    [KAFKA, POOL, STRIMZI_TOPIC, STRIMZI_USER, REBALANCE, CONNECT, MIRROR_MAKER, POD_SET, ROUTE, TLS_ROUTE];

/// The kinds of route that the listeners of a `Kafka` or a `KafkaCluster` have.
pub fn routes_of(resource: &Value) -> Vec<Kind> {
    let strimzis = resource["spec"]["kafka"]["listeners"].items().iter().map(|listener| &listener["type"]);
    let quorates = resource["spec"]["listeners"].items().iter().map(|listener| &listener["expose"]["type"]);
    let types = Vec::from_iter(strimzis.chain(quorates));
    let is_used = |kind: &Kind| types.iter().any(|it| it.text().eq_ignore_ascii_case(kind.name));
    [INGRESS, ROUTE, TLS_ROUTE].into_iter().filter(is_used).collect()
}

/// The version of each optional kind that is served.
pub struct Served(BTreeMap<Kind, String>);

impl Served {
    pub async fn discover(client: &Client) -> Result<Self> {
        let mut served = BTreeMap::new();
        let groups = client.list_api_groups().await.map_err(plainly)?.groups;
        for mut group in groups.into_iter().filter(|group| OPTIONAL.iter().any(|kind| kind.group == group.name)) {
            group.versions.sort_by_key(|it| it.version != FULLEST_VERSION);
            for version in &group.versions {
                let listed = client.list_api_group_resources(&version.group_version).await.map_err(plainly)?.resources;
                let is_listed =
                    |kind: &Kind| kind.group == group.name && listed.iter().any(|it| it.name == kind.plural);
                for kind in OPTIONAL.into_iter().filter(is_listed) {
                    served.entry(kind).or_insert_with(|| version.version.clone());
                }
            }
        }
        Ok(Self(served))
    }

    /// `None` if the kind's CRD is not installed, so that there can be no object of it.
    pub fn resource(&self, kind: Kind) -> Option<ApiResource> {
        let version = if OPTIONAL.contains(&kind) { self.0.get(&kind)?.as_str() } else { "v1" };
        Some(ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(kind.group, version, kind.name), kind.plural))
    }
}
