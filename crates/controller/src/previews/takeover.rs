//! The preview of a takeover from Strimzi, before the plugin has labelled anything. The real reconcile runs on a view of
//! Kubernetes in which it has.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use quorate_api::{ClusterLayout, KafkaCluster, NodeMarks, TakeoverPreview, adoption, keys};
use serde_json::Value;

use crate::kinds::kafka::takeover::strimzi;
use crate::objects::owner::Owner;
use crate::ports::kubernetes::{ApiError, Kind, KubernetesReads, decode};
use crate::previews::secrecy::Place;
use crate::reader::Reader;

/// `None` unless the new resource has Strimzi's layout, and Strimzi has a running cluster of its name.
pub async fn as_if_detached(io: &Reader, owner: &Owner, resource: &Value) -> Result<Option<Reader>, ApiError> {
    if owner.cluster_layout != ClusterLayout::Strimzi {
        return Ok(None);
    }
    let kafka = strimzi::kafka(io, owner).await?.unwrap_or_default();
    let Some(cluster_id) = kafka["status"]["clusterId"].as_str() else { return Ok(None) };
    let metadata_version = kafka["status"]["kafkaMetadataVersion"].as_str().unwrap_or_default();
    let spec = decode::<KafkaCluster>(resource)?.spec;
    let view = Detached {
        kubernetes: io.kubernetes.clone(),
        cluster: owner.name.clone(),
        pods: NodeMarks::of_pods(&owner.name, &spec),
        pvcs: NodeMarks::of_pvcs(&owner.name, &spec, cluster_id, metadata_version),
    };
    Ok(Some(Reader { kubernetes: Arc::new(view), ..io.clone() }))
}

/// These values come from Kafka, and not from whoever asked.
pub fn redact(preview: &mut TakeoverPreview) {
    for setting in preview.managed_settings.iter_mut().chain(&mut preview.unmanaged_settings) {
        let place = Place::Settings.of(&setting.key, None);
        setting.value = setting.value.take().filter(|value| place.shows(value));
    }
}

struct Detached {
    kubernetes: Arc<dyn KubernetesReads>,
    cluster: String,
    pods: BTreeMap<String, NodeMarks>,
    pvcs: BTreeMap<String, NodeMarks>,
}

fn is_adopted(kind: Kind) -> bool {
    matches!(kind, Kind::Pod | Kind::PersistentVolumeClaim | Kind::Service) || Kind::ROUTES.contains(&kind)
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// For a selector whose terms are all `key=value`.
fn is_selected(object: &Value, selector: &str) -> bool {
    let mut terms = selector.split(',').filter_map(|term| term.split_once('='));
    terms.all(|(key, value)| object["metadata"]["labels"][key] == value)
}

impl Detached {
    fn marked(&self, kind: Kind, mut object: Value) -> Value {
        let marks = match kind {
            _ if !is_adopted(kind) || !is_selected(&object, &strimzi::selector(&self.cluster)) => None,
            Kind::Pod => self.pods.get(name_of(&object)).cloned(),
            Kind::PersistentVolumeClaim => self.pvcs.get(name_of(&object)).cloned(),
            _ => Some(NodeMarks { labels: adoption::cluster_labels(&self.cluster), ..NodeMarks::default() }),
        };
        let NodeMarks { labels, annotations } = marks.unwrap_or_default();
        for (field, pairs) in [("labels", labels), ("annotations", annotations)] {
            pairs.into_iter().for_each(|(key, value)| object["metadata"][field][key] = value.into());
        }
        object
    }
}

#[async_trait]
impl KubernetesReads for Detached {
    async fn get(&self, kind: Kind, namespace: &str, name: &str) -> Result<Option<Value>, ApiError> {
        Ok(self.kubernetes.get(kind, namespace, name).await?.map(|object| self.marked(kind, object)))
    }

    async fn list(&self, kind: Kind, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
        let mut objects = self.kubernetes.list(kind, namespace, selector).await?;
        if is_adopted(kind) && selector.contains(keys::CLUSTER) {
            let strimzis = self.kubernetes.list(kind, namespace, &strimzi::selector(&self.cluster)).await?;
            objects.retain(|object| strimzis.iter().all(|other| name_of(other) != name_of(object)));
            let marked = strimzis.into_iter().map(|object| self.marked(kind, object));
            objects.extend(marked.filter(|object| is_selected(object, selector)));
        }
        Ok(objects)
    }

    async fn page(
        &self,
        kind: Kind,
        namespace: &str,
        fields: &str,
        token: Option<String>,
    ) -> Result<(Vec<Value>, Option<String>), ApiError> {
        self.kubernetes.page(kind, namespace, fields, token).await
    }
}

#[test]
fn a_dynamic_value_is_shown_only_if_it_cannot_be_a_secret() {
    for (key, value, is_shown) in [("log.retention.ms", "1000", true), ("plugin.token", "abc", false)] {
        let setting = quorate_api::DynamicSetting { key: key.into(), nodes: Vec::new(), value: Some(value.into()) };
        let mut preview = TakeoverPreview { unmanaged_settings: vec![setting], ..TakeoverPreview::default() };
        redact(&mut preview);
        assert_eq!(preview.unmanaged_settings[0].value.is_some(), is_shown, "{key}");
    }
}
