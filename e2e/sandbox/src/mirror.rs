//! Local copies of the API server's objects, kept current by watches.

use std::fmt::Debug;
use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

/// Mirrors every object of a kind, and notifies `changed` after each event.
pub async fn mirror<K>(client: &Client, changed: &Arc<Notify>) -> Result<Store<K>>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    let changed = changed.clone();
    let events = watcher(Api::<K>::all(client.clone()), watcher::Config::default()).default_backoff().reflect(writer);
    tokio::spawn(events.for_each(move |event| {
        match event {
            Ok(_) => changed.notify_one(),
            Err(error) => tracing::warn!(kind = %K::kind(&()), %error, "watch failed"),
        }
        std::future::ready(())
    }));
    store.wait_until_ready().await?;
    Ok(store)
}
