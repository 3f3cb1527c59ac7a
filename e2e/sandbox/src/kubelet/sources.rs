//! The ConfigMaps and Secrets that feed variables and volumes.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use anyhow::{Result, ensure};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

use crate::mirror::mirror;

pub type Data = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    ConfigMap(&'a str),
    Secret(&'a str),
}

impl std::fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::ConfigMap(name) => write!(f, "configmap {name:?}"),
            Self::Secret(name) => write!(f, "secret {name:?}"),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Read {
    Fresh,
    Cached,
}

pub struct Sources {
    client: Client,
    config_maps: Store<ConfigMap>,
    secrets: Store<Secret>,
}

impl Sources {
    pub async fn watch(client: &Client) -> Result<Self> {
        Ok(Self {
            client: client.clone(),
            config_maps: mirror(client, &Arc::default()).await?,
            secrets: mirror(client, &Arc::default()).await?,
        })
    }

    /// An optional source that is missing is empty.
    pub async fn data(&self, namespace: &str, source: Source<'_>, optional: Option<bool>, read: Read) -> Result<Data> {
        let data = match source {
            Source::ConfigMap(name) => {
                let found = self.get(&self.config_maps, namespace, name, read).await?;
                found.map(|map| {
                    let text = map.data.iter().flatten();
                    let binary = map.binary_data.iter().flatten();
                    text.map(|(key, value)| (key.clone(), value.clone().into_bytes()))
                        .chain(binary.map(|(key, value)| (key.clone(), value.0.clone())))
                        .collect()
                })
            }
            Source::Secret(name) => {
                let found = self.get(&self.secrets, namespace, name, read).await?;
                found.map(|secret| {
                    let data = secret.data.iter().flatten();
                    data.map(|(key, value)| (key.clone(), value.0.clone())).collect()
                })
            }
        };
        ensure!(data.is_some() || optional == Some(true), "{source} not found");
        Ok(data.unwrap_or_default())
    }

    async fn get<K>(&self, store: &Store<K>, namespace: &str, name: &str, read: Read) -> Result<Option<Arc<K>>>
    where
        K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
        K: Clone + Debug + DeserializeOwned,
    {
        Ok(match read {
            Read::Cached => store.get(&ObjectRef::new(name).within(namespace)),
            Read::Fresh => {
                let api = Api::namespaced(self.client.clone(), namespace);
                api.get_opt(name).await?.map(Arc::new)
            }
        })
    }
}
