//! Finding the resource that a name stands for.

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use quorate_api::Status;
use serde_json::{Map, Value};

use crate::connection::{Kubernetes, kind, plainly};

pub const GROUP: &str = "quorate.dev";
/// The kinds that run nodes.
pub const KAFKA: &str = "KafkaCluster";
pub const KINDS: [&str; 3] = [KAFKA, "ZooKeeperEnsemble", "StatefulApp"];

#[derive(clap::Args)]
pub struct Name {
    /// Such as `orders`, or `kafka/orders` where two kinds share the name
    pub name: String,
}

pub struct Target {
    pub kind: &'static str,
    pub object: DynamicObject,
}

impl Target {
    pub fn namespace(&self) -> String {
        self.object.namespace().unwrap_or_default()
    }

    pub fn title(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace(), self.object.name_any())
    }

    pub fn api(&self, kubernetes: &Kubernetes) -> Api<DynamicObject> {
        kubernetes.api(&kind(GROUP, self.kind), Some(&self.namespace()))
    }

    pub fn spec(&self) -> &Value {
        &self.object.data["spec"]
    }

    pub fn status(&self) -> Result<Status<String, Map<String, Value>>> {
        let status = serde_json::from_value::<Option<_>>(self.object.data["status"].clone());
        Ok(status.with_context(|| format!("the status of {} cannot be read", self.title()))?.unwrap_or_default())
    }
}

impl Kubernetes {
    /// A 403 for one kind is ignored if others are found, since the user may have rights to only some kinds.
    pub async fn list(&self, kinds: &[&'static str], name: Option<&str>) -> Result<Vec<Target>> {
        let escaped = name.map(|name| name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\="));
        let parameters =
            &ListParams { field_selector: escaped.map(|it| format!("metadata.name={it}")), ..Default::default() };
        let list = async |name: &&'static str| {
            let (name, objects) = (*name, self.api(&kind(GROUP, name), self.scope.as_deref()).list(parameters).await?);
            Ok::<_, kube::Error>(objects.into_iter().map(move |object| Target { kind: name, object }))
        };
        let (mut found, mut refusal) = (Vec::new(), None);
        for outcome in join_all(kinds.iter().map(list)).await {
            match outcome {
                Ok(targets) => found.extend(targets),
                Err(kube::Error::Api(status)) if status.code == 403 => refusal = refusal.or(Some(status.message)),
                Err(error) => return Err(plainly(error)),
            }
        }
        match refusal {
            Some(refusal) if found.is_empty() => bail!(refusal),
            _ => Ok(found),
        }
    }

    pub async fn find(&self, text: &str) -> Result<Target> {
        let (kinds, name) = match text.split_once('/') {
            Some((kind, name)) => (vec![kind_named(kind)?], name),
            None => (KINDS.to_vec(), text),
        };
        let mut found = self.list(&kinds, Some(name)).await?;
        let titles: Vec<String> = found.iter().map(Target::title).collect();
        match (found.pop(), &self.scope) {
            (Some(only), _) if found.is_empty() => Ok(only),
            (Some(_), _) => bail!("{name} could be {}: give KIND/{name}, and -n", titles.join(" or ")),
            (None, Some(namespace)) => bail!("there is no {text} in the namespace {namespace}: give -n, or try -A"),
            (None, None) => bail!("there is no {text} in any namespace"),
        }
    }
}

/// As kubectl writes it, or its start or end: `kafkaclusters.quorate.dev`, `kafka`, `app`.
fn kind_named(text: &str) -> Result<&'static str> {
    let word = text.split('.').next().unwrap_or_default().to_lowercase();
    let word = word.trim_end_matches('s');
    let is_it =
        |kind: &&str| word.len() > 2 && (kind.to_lowercase().starts_with(word) || kind.to_lowercase().ends_with(word));
    KINDS
        .into_iter()
        .find(is_it)
        .with_context(|| format!("{text} is no kind that runs nodes: give kafka, zookeeper or app"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_known_by_any_of_its_names() {
        let kinds =
            ["Kafka", "kafkaclusters.quorate.dev", "zookeeper", "ensemble", "apps"].map(|it| kind_named(it).unwrap());
        assert_eq!(kinds, [KINDS[0], KINDS[0], KINDS[1], KINDS[1], KINDS[2]]);
        assert!(["kafkatopic", "", "s"].iter().all(|it| kind_named(it).is_err()));
    }
}
