//! The labels that a cluster's pods had under the old operator, and those that they have under Quorate.

use std::collections::BTreeMap;

use quorate_api::{EXPORTER_CONTAINER, keys};
use serde_json::Value;

use crate::manifests::Manifest;

pub type Labels = BTreeMap<String, String>;

/// Strimzi's components. Each has the label `strimzi.io/name: <cluster>-<component>`.
const COMPONENTS: [&str; 5] = ["kafka", "zookeeper", "kafka-exporter", "entity-operator", "cruise-control"];

/// Pods that have the same labels: a pool, or the exporter.
pub struct Group {
    pub old: Labels,
    pub new: Labels,
}

pub struct Pods {
    pub cluster: String,
    /// The kind of the new resource.
    pub kind: &'static str,
    pub groups: Vec<Group>,
}

/// What a label of the old operator tells about a pod.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// That it is one of this operator's.
    Operator,
    Cluster,
    /// Its pool, in whichever cluster.
    Pool,
    /// Its cluster and its pool.
    PodSet,
    /// Whether it has a role, for which Quorate has this label.
    Role(&'static str),
    /// Its component, in whichever cluster.
    Component,
    /// Its cluster and its component.
    ComponentOfCluster,
}

impl Meaning {
    pub fn of(key: &str) -> Option<Self> {
        Some(match key {
            "strimzi.io/kind" | "app.kubernetes.io/managed-by" | "kind" => Self::Operator,
            "strimzi.io/cluster" | "app.kubernetes.io/part-of" | "app" | "release" => Self::Cluster,
            "strimzi.io/pool-name" => Self::Pool,
            "strimzi.io/controller-name" => Self::PodSet,
            "strimzi.io/broker-role" => Self::Role(keys::BROKER),
            "strimzi.io/controller-role" => Self::Role(keys::CONTROLLER),
            "strimzi.io/component-type" | "app.kubernetes.io/name" => Self::Component,
            "strimzi.io/name" => Self::ComponentOfCluster,
            _ => return None,
        })
    }
}

impl Pods {
    /// `spec` is the converted one, and `zookeeper_pool` the pool in it that stands for ZooKeeper.
    pub fn of_kafka(cluster: &str, spec: &Value, zookeeper_pool: Option<&str>) -> Self {
        let mut pods = Self { cluster: cluster.to_owned(), kind: "KafkaCluster", groups: Vec::new() };
        for pool in spec["pools"].as_array().into_iter().flatten() {
            let was_zookeeper = pool["name"].as_str() == zookeeper_pool;
            let group = pods.pool(pool, was_zookeeper);
            pods.groups.push(group);
        }
        if let Some(exporter) = spec.get("exporter") {
            let mut group = pods.component("kafka-exporter", &exporter["pod"]);
            group.new.insert(keys::COMPANION.into(), EXPORTER_CONTAINER.into());
            pods.groups.push(group);
        }
        pods
    }

    pub fn of_ensemble(name: &str, spec: &Value) -> Self {
        let kind = "ZooKeeperEnsemble";
        let mut group = Group {
            old: labels(&[("app", name), ("release", name), ("kind", "ZookeeperMember")]),
            new: labels(&[(keys::CLUSTER, name), (keys::KIND, kind)]),
        };
        group.add_users(&spec["commonLabels"]);
        group.add_users(&spec["pod"]["labels"]);
        Self { cluster: name.to_owned(), kind, groups: vec![group] }
    }

    /// `component` has the end of the old pods' `strimzi.io/name`, and their `strimzi.io/component-type`.
    pub fn of_workers(old: &Manifest, [end, component]: [&str; 2], pod: &Value) -> Self {
        let mut pods = Self { cluster: old.name().to_owned(), kind: "KafkaConnect", groups: Vec::new() };
        let (mut group, name) = (pods.component(component, pod), format!("{}-{end}", old.name()));
        group.old.extend(labels(&[
            ("strimzi.io/kind", old.kind()),
            ("strimzi.io/name", name.as_str()),
            ("strimzi.io/controller", "strimzipodset"),
            ("strimzi.io/controller-name", name.as_str()),
        ]));
        group.new.extend(labels(&[
            ("app.kubernetes.io/name", "connect"),
            (keys::POOL, "connect"),
            (keys::NODE, "true"),
        ]));
        pods.groups.push(group);
        pods
    }

    fn component(&self, component: &str, pod: &Value) -> Group {
        let cluster = self.cluster.as_str();
        let (name, part_of) = (format!("{cluster}-{component}"), format!("strimzi-{cluster}"));
        let old = labels(&[
            ("strimzi.io/kind", "Kafka"),
            ("strimzi.io/cluster", cluster),
            ("strimzi.io/name", name.as_str()),
            ("strimzi.io/component-type", component),
            ("app.kubernetes.io/name", component),
            ("app.kubernetes.io/instance", cluster),
            ("app.kubernetes.io/part-of", part_of.as_str()),
            ("app.kubernetes.io/managed-by", "strimzi-cluster-operator"),
        ]);
        let new = labels(&[
            (keys::KIND, self.kind),
            (keys::CLUSTER, cluster),
            ("app.kubernetes.io/name", "kafka"),
            ("app.kubernetes.io/instance", cluster),
            ("app.kubernetes.io/managed-by", "quorate"),
        ]);
        let mut group = Group { old, new };
        group.add_users(&pod["labels"]);
        group
    }

    fn pool(&self, pool: &Value, was_zookeeper: bool) -> Group {
        let name = pool["name"].as_str().unwrap_or_default();
        let mut group = self.component(if was_zookeeper { "zookeeper" } else { "kafka" }, &pool["pod"]);
        group.new.extend(labels(&[(keys::POOL, name), (keys::NODE, "true")]));
        let pod_set = format!("{}-{}", self.cluster, if was_zookeeper { "zookeeper" } else { name });
        group.old.insert("strimzi.io/controller".into(), "strimzipodset".into());
        group.old.insert("strimzi.io/controller-name".into(), pod_set);
        for (role, key) in [("broker", keys::BROKER), ("controller", keys::CONTROLLER)] {
            let has_role = pool["roles"].as_array().into_iter().flatten().any(|own| own == role);
            group.new.extend(has_role.then(|| (key.to_owned(), "true".to_owned())));
            if !was_zookeeper {
                group.old.insert(format!("strimzi.io/{role}-role"), has_role.to_string());
            }
        }
        if !was_zookeeper {
            group.old.insert("strimzi.io/pool-name".into(), name.into());
        }
        group
    }

    /// Whether the label is one that the old operator gave, or would give, to pods of this cluster.
    pub fn is_own(&self, meaning: Meaning, key: &str, value: &str) -> bool {
        match meaning {
            _ if self.groups.iter().any(|group| group.old.get(key).is_some_and(|own| own == value)) => true,
            Meaning::Role(_) => true,
            Meaning::Component => COMPONENTS.contains(&value),
            Meaning::ComponentOfCluster => COMPONENTS.iter().any(|it| value == format!("{}-{it}", self.cluster)),
            _ => false,
        }
    }
}

impl Group {
    /// The user's own labels are carried over.
    fn add_users(&mut self, labels: &Value) {
        for (key, value) in labels.as_object().into_iter().flatten() {
            let value = value.as_str().unwrap_or_default();
            self.old.insert(key.clone(), value.to_owned());
            self.new.insert(key.clone(), value.to_owned());
        }
    }
}

fn labels(pairs: &[(&str, &str)]) -> Labels {
    pairs.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect()
}
