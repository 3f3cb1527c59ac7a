//! What a takeover saves before it changes anything, and how far it has got.
//!
//! It is one Secret, so that each write is whole. It has the CAs' keys, and is compressed to hold thousands of topics.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::conversion::Dependent;
use super::kinds;
use super::object::{Object, manifest_of, remove};
use super::scope::Scope;
use super::strimzi::{Strimzi, Watched};

/// On what the plugin itself creates, with the cluster's name.
pub const OWN_LABEL: &str = "quorate.dev/takeover";
const KEY: &str = "record.json.gz";
/// A Secret holds 1 MiB. The rest is for topics that are made between the check and the freeze.
const MOST_BYTES: usize = 950 << 10;

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Stage {
    /// Strimzi may still be running, and the record may be out of date.
    Saved,
    Frozen,
    /// Quorate's topics and users have been created. One that is missing has been deleted since.
    Applied,
}

#[derive(Serialize, Deserialize, Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum RevertStage {
    Begun,
    /// Strimzi's topics and users are up to date, so Quorate's can go.
    WrittenBack,
    /// Strimzi may be running again.
    HandedBack,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub stage: Stage,
    pub revert: Option<RevertStage>,
    /// The `KafkaCluster` as it is created.
    pub cluster: Value,
    /// This and the pools have their statuses, which hold the cluster's id and the nodes'.
    pub kafka: Value,
    pub pools: Vec<Value>,
    pub ca_secrets: Vec<Value>,
    /// The PVCs that had Strimzi's data. One that has replaced any of them is not marked as having it.
    pub pvc_uids: BTreeSet<String>,
    /// From [`RevertStage::WrittenBack`] on, only Strimzi's users, as they were written back.
    pub dependents: Vec<Dependent>,
}

/// No name of Strimzi's has a dot.
pub fn own_name(scope: &Scope) -> String {
    format!("{}.takeover", scope.name)
}

pub fn own_metadata(scope: &Scope, name: &str) -> Value {
    json!({"name": name, "namespace": scope.namespace, "labels": {OWN_LABEL: scope.name}})
}

impl Record {
    pub fn new(strimzi: &Strimzi, cluster: Value, dependents: Vec<Dependent>) -> Self {
        let saved = |resource: &Value| {
            let mut resource = resource.clone();
            remove(&mut resource, "/metadata", "managedFields");
            resource
        };
        Self {
            stage: Stage::Saved,
            revert: None,
            cluster,
            kafka: saved(&strimzi.kafka),
            pools: strimzi.pools.iter().map(saved).collect(),
            ca_secrets: strimzi.ca_secrets.iter().map(manifest_of).collect(),
            pvc_uids: strimzi.pvcs.iter().map(|pvc| pvc.uid().to_owned()).collect(),
            dependents,
        }
    }

    pub fn watched(&self) -> Watched {
        Watched::of(&self.kafka)
    }

    /// Quorate's topics and users.
    pub fn converted(&self) -> impl Iterator<Item = &Value> {
        self.dependents.iter().filter_map(|dependent| dependent.quorate.as_ref())
    }

    pub fn manifests(&self) -> Vec<Value> {
        [&self.cluster].into_iter().chain(self.converted()).cloned().collect()
    }

    pub fn refusal(&self) -> Result<Option<String>> {
        let cure =
            "set strimzi.io/managed: \"false\" on some topics and delete their resources, and add them afterwards";
        let is_too_large = self.encode()?.len() > MOST_BYTES;
        Ok(is_too_large.then(|| format!("the topics and users are too many to be saved in a Secret: {cure}")))
    }

    fn encode(&self) -> Result<Vec<u8>> {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        std::io::copy(&mut serde_json::to_vec(self)?.as_slice(), &mut encoder)?;
        Ok(encoder.finish()?)
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        serde_json::from_str(&std::io::read_to_string(GzDecoder::new(bytes)).ok()?).ok()
    }

    pub async fn load(scope: &Scope) -> Result<Option<Self>> {
        let Some(secret) = scope.objects(kinds::SECRET).get(&own_name(scope)).await? else { return Ok(None) };
        // The parser's own message could quote a key.
        let bytes = serde_json::from_value::<ByteString>(secret["data"][KEY].clone()).ok();
        let record = bytes.and_then(|bytes| Self::decode(&bytes.0));
        let cure = "use the plugin that began the takeover, or restore the Secret";
        record.map(Some).with_context(|| format!("{} is no record of a takeover that can be read: {cure}", secret.id()))
    }

    pub async fn save(&self, scope: &Scope) -> Result<()> {
        let (name, data) = (own_name(scope), json!({KEY: ByteString(self.encode()?)}));
        let secrets = scope.objects(kinds::SECRET);
        match secrets.get(&name).await? {
            Some(secret) => scope.edit(kinds::SECRET, &secret, |secret| secret["data"] = data.clone()).await?,
            None => {
                let secret = json!({"kind": "Secret", "metadata": own_metadata(scope, &name), "data": data});
                scope.create(kinds::SECRET, &secret).await?;
            }
        }
        let is_stored = secrets.get(&name).await?.is_some_and(|secret| secret["data"] == data);
        ensure!(
            is_stored,
            "something else has written the Secret {name}: run only one takeover of a cluster at a time"
        );
        Ok(())
    }

    pub async fn delete(scope: &Scope) -> Result<()> {
        scope.delete_named(kinds::SECRET, &own_name(scope)).await
    }
}

#[test]
fn ten_thousand_topics_fit_and_are_read_back() {
    use super::sample;

    let topic = |number: u64| {
        let name = format!("team-{}.events-{:x}", number % 97, number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let spec = json!({"partitions": number % 48 + 1, "config": {"retention.ms": number * 1000}});
        let topic = manifest_of(&sample::resource("KafkaTopic", &name, spec));
        Dependent { strimzi: topic.clone(), quorate: Some(topic) }
    };
    let record = Record::new(&sample::strimzi(), json!({}), (0..10_000).map(topic).collect());
    let bytes = record.encode().unwrap();
    assert!(bytes.len() < MOST_BYTES, "{} bytes", bytes.len());
    assert_eq!(Record::decode(&bytes).unwrap().manifests(), record.manifests());
    assert!(Record::decode(&bytes[..1000]).is_none());
}
