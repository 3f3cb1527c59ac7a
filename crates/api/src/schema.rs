//! The CRDs, and the pieces of schema that cannot be derived.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition, JSON};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResourceExt;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{ChangePreview, KafkaCluster, KafkaTopic, KafkaUser, OperandOverride, StatefulApp, ZooKeeperEnsemble};

pub fn crds() -> Vec<CustomResourceDefinition> {
    [
        KafkaCluster::crd(),
        KafkaTopic::crd(),
        KafkaUser::crd(),
        crate::KafkaMirror::crd(),
        ZooKeeperEnsemble::crd(),
        StatefulApp::crd(),
        crate::KafkaConnect::crd(),
        crate::KafkaConnector::crd(),
        OperandOverride::crd(),
        ChangePreview::crd(),
    ]
    .map(unseen_by_default)
    .into()
}

/// kstatus takes a resource without a status for a healthy one.
fn unseen_by_default(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    let statuses = crd.spec.versions.iter_mut().filter_map(|version| {
        version.schema.as_mut()?.open_api_v3_schema.as_mut()?.properties.as_mut()?.get_mut("status")
    });
    for status in statuses {
        status.default = Some(JSON(serde_json::json!({"observedGeneration": -1})));
    }
    crd
}

/// A Kubernetes type without its descriptions, which alone would put a CRD over the size that `kubectl apply` takes.
pub(crate) fn embedded<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = T::json_schema(generator);
    RecursiveTransform(|schema: &mut Schema| drop(schema.remove("description"))).transform(&mut schema);
    schema
}

/// A map of scalars and lists, which a structural schema cannot describe. The operator checks the values.
pub(crate) fn settings(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "maxProperties": 1000, "x-kubernetes-preserve-unknown-fields": true})
}

/// Manifests of other resources. The API server checks them only in the operator's dry run.
pub(crate) fn manifests(_: &mut SchemaGenerator) -> Schema {
    let manifest = json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json_schema!({"type": "array", "maxItems": crate::MOST_PREVIEWED, "items": manifest})
}

pub(crate) fn conditions(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = embedded::<Vec<Condition>>(generator);
    schema.insert("x-kubernetes-list-type".into(), "map".into());
    schema.insert("x-kubernetes-list-map-keys".into(), serde_json::json!(["type"]));
    schema
}
