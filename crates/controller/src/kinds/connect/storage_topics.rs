//! The `KafkaTopic`s for a tenant's three topics. Workers create those themselves, but a tenant's may create no topic.

use quorate_api::KafkaConnectSpec;
use serde_json::json;

use crate::kinds::connect::cluster::HomeCluster;
use crate::objects::child::Child;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::Kind;

/// Empty unless the workers' namespace is a tenant. Like any `KafkaTopic`, one that is deleted leaves its topic.
pub fn wanted(owner: &Owner, spec: &KafkaConnectSpec, cluster: &HomeCluster) -> Vec<Child> {
    let Some(identity) = spec.identity().filter(|_| cluster.spec.tenant(&owner.namespace).is_some()) else {
        return Vec::new();
    };
    let child = |(name, topic): (String, &str)| {
        let mut wanted =
            json!({"cluster": spec.access.cluster, "topicName": topic, "config": {"cleanup.policy": "compact"}});
        // Connect needs its configs in one order. The others take the cluster's default, or keep what they have.
        if topic == identity.config_storage_topic {
            wanted["partitions"] = json!(1);
        }
        Child::untyped(Kind::KafkaTopic, &owner.child(&name), wanted)
    };
    owner.layout().storage_topics().into_iter().zip(identity.topics()).map(child).collect()
}
