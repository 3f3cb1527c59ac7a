//! Volumes whose files come from the API: ConfigMap, Secret, downward and projected.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::authentication::v1::TokenRequest;
use k8s_openapi::api::core::v1::{
    ConfigMapProjection, DownwardAPIProjection, DownwardAPIVolumeFile, Pod, SecretProjection, ServiceAccount,
    ServiceAccountTokenProjection, Volume, VolumeProjection,
};
use kube::Api;
use kube::api::PostParams;
use serde_json::json;

use super::data_dir::{DataDir, File, Files};
use super::downward;
use super::pod::Worker;
use super::sources::{Read, Source};

pub struct Projection {
    dir: DataDir,
    sources: Vec<VolumeProjection>,
    default_mode: i32,
    tokens: HashMap<String, Token>,
}

struct Token {
    value: String,
    renew_at: Instant,
}

impl Projection {
    /// Treats the three simple kinds as projections of one source.
    pub fn of(volume: &Volume, path: PathBuf) -> Option<Self> {
        let mut single = VolumeProjection::default();
        let (sources, mode) = if let Some(map) = volume.config_map.clone() {
            single.config_map = Some(ConfigMapProjection { name: map.name, items: map.items, optional: map.optional });
            (vec![single], map.default_mode)
        } else if let Some(secret) = volume.secret.clone() {
            single.secret =
                Some(SecretProjection { name: secret.secret_name?, items: secret.items, optional: secret.optional });
            (vec![single], secret.default_mode)
        } else if let Some(fields) = volume.downward_api.clone() {
            let items = fields.items;
            single.downward_api = Some(DownwardAPIProjection { items });
            (vec![single], fields.default_mode)
        } else {
            let projected = volume.projected.clone()?;
            let sources = projected.sources.unwrap_or_default();
            (sources, projected.default_mode)
        };
        Some(Self { dir: DataDir::new(path), sources, default_mode: mode.unwrap_or(0o644), tokens: HashMap::new() })
    }

    pub async fn sync(&mut self, worker: &Worker, address: Ipv4Addr, read: Read) -> Result<()> {
        let pod = worker.latest();
        let mut files = Files::new();
        let mut add = |path: &str, content: Vec<u8>, mode: Option<i32>| {
            let mode = mode.unwrap_or(self.default_mode).unsigned_abs();
            files.insert(path.to_owned(), File { content, mode });
        };
        for projected in &self.sources {
            if let Some(fields) = &projected.downward_api {
                for item in fields.items.iter().flatten() {
                    add(&item.path, own_field(&pod, address, item)?.into(), item.mode);
                }
                continue;
            }
            if let Some(wanted) = &projected.service_account_token {
                let held = self.tokens.remove(&wanted.path);
                let token = match held.filter(|token| Instant::now() < token.renew_at) {
                    Some(token) => token,
                    None => request_token(worker, wanted).await?,
                };
                add(&wanted.path, token.value.clone().into(), None);
                self.tokens.insert(wanted.path.clone(), token);
                continue;
            }
            let (source, items, optional) = match (&projected.config_map, &projected.secret) {
                (Some(map), _) => (Source::ConfigMap(&map.name), &map.items, map.optional),
                (_, Some(it)) => (Source::Secret(&it.name), &it.items, it.optional),
                _ => bail!("the sandbox does not support this kind of projection"),
            };
            let sources = &worker.kubelet.sources;
            let data = sources.data(&worker.namespace, source, optional, read).await?;
            let items = items.as_deref().unwrap_or_default();
            for item in items {
                match data.get(&item.key) {
                    Some(content) => add(&item.path, content.clone(), item.mode),
                    None => ensure!(optional == Some(true), "{source} has no key {}", item.key),
                }
            }
            if items.is_empty() {
                for (key, content) in data {
                    add(&key, content, None);
                }
            }
        }
        self.dir.write(files)
    }
}

fn own_field(pod: &Pod, address: Ipv4Addr, item: &DownwardAPIVolumeFile) -> Result<String> {
    match (&item.field_ref, &item.resource_field_ref) {
        (Some(selector), _) => downward::field(pod, address, &selector.field_path),
        (_, Some(selector)) => downward::resource(pod, "", selector),
        _ => bail!("{} selects nothing", item.path),
    }
}

async fn request_token(worker: &Worker, wanted: &ServiceAccountTokenProjection) -> Result<Token> {
    let seconds = wanted.expiration_seconds.unwrap_or(3600);
    let request: TokenRequest = serde_json::from_value(json!({"spec": {
        "audiences": wanted.audience.as_slice(),
        "expirationSeconds": seconds,
        "boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": worker.name, "uid": worker.uid},
    }}))?;
    let account = worker.spec.service_account_name.as_deref();
    let client = worker.kubelet.client.clone();
    let granted = Api::<ServiceAccount>::namespaced(client, &worker.namespace)
        .create_token_request(account.unwrap_or("default"), &PostParams::default(), &request)
        .await?;
    Ok(Token {
        value: granted.status.context("no token was granted")?.token,
        renew_at: Instant::now() + Duration::from_secs(seconds.unsigned_abs() * 4 / 5),
    })
}
