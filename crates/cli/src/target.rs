//! Finding the resource that a name stands for.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use quorate_api::Status;
use serde_json::{Map, Value};

use crate::connection::{Kubernetes, kind, plainly, with_namespace_cure};
use crate::manifests::Manifest;

pub const GROUP: &str = "quorate.dev";
/// The kinds that run nodes.
pub const KAFKA: &str = "KafkaCluster";
pub const CONNECT: &str = "KafkaConnect";
pub const KINDS: [&str; 4] = [KAFKA, "ZooKeeperEnsemble", "StatefulApp", CONNECT];

#[derive(clap::Args)]
pub struct Name {
    /// Such as `orders`, or `kafka/orders` where two kinds share the name
    pub name: String,
}

const MOST_NAMESPACES_NAMED: usize = 10;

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

#[derive(Default)]
struct Listing {
    found: Vec<Target>,
    /// The API server's words, if the user may not list one of the kinds.
    refusal: Option<String>,
}

impl Listing {
    fn namespaces(&self) -> BTreeSet<String> {
        self.found.iter().map(Target::namespace).collect()
    }
}

impl Kubernetes {
    async fn list_in(&self, scope: Option<&str>, kinds: &[&'static str], name: Option<&str>) -> Result<Listing> {
        let escaped = name.map(|name| name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\="));
        let parameters =
            &ListParams { field_selector: escaped.map(|it| format!("metadata.name={it}")), ..Default::default() };
        let list = async |name: &&'static str| {
            let (name, objects) = (*name, self.api(&kind(GROUP, name), scope).list(parameters).await?);
            Ok::<_, kube::Error>(objects.into_iter().map(move |object| Target { kind: name, object }))
        };
        let (mut found, mut refusal) = (Vec::new(), None);
        for (listed, outcome) in kinds.iter().zip(join_all(kinds.iter().map(list)).await) {
            match outcome {
                Ok(targets) => found.extend(targets),
                Err(kube::Error::Api(status)) if status.code == 403 => refusal = refusal.or(Some(status.message)),
                // The operator may be of a release without this kind.
                Err(kube::Error::Api(status)) if status.code == 404 && *listed == CONNECT => {}
                Err(error) => return Err(plainly(error)),
            }
        }
        Ok(Listing { found, refusal })
    }

    /// Only for a hint, so a failure counts as a refusal.
    async fn list_everywhere(&self, kinds: &[&'static str], name: Option<&str>) -> Listing {
        let unknown = |error: anyhow::Error| Listing { found: Vec::new(), refusal: Some(error.to_string()) };
        self.list_in(None, kinds, name).await.unwrap_or_else(unknown)
    }

    /// A 403 for one kind is ignored if others are found, since the user may have rights to only some kinds.
    pub async fn list(&self, kinds: &[&'static str], name: Option<&str>) -> Result<Vec<Target>> {
        let Listing { found, refusal } = self.list_in(self.scope.as_deref(), kinds, name).await?;
        match (refusal.filter(|_| found.is_empty()), &self.scope) {
            (None, _) => Ok(found),
            (Some(refusal), Some(_)) => bail!(with_namespace_cure(&refusal)),
            (Some(refusal), None) => bail!("{refusal}. Give -n with a namespace, in place of -A"),
        }
    }

    pub async fn find(&self, text: &str) -> Result<Target> {
        let (kinds, name) = match text.split_once('/') {
            Some((kind, name)) => (vec![kind_named(kind)?], name),
            None => (KINDS.to_vec(), text),
        };
        let Some(namespace) = self.scope.as_deref() else {
            let found = self.list(&kinds, Some(name)).await?;
            return only_one(name, found)?.with_context(|| format!("there is no {text} in any namespace"));
        };
        let Listing { found, refusal } = self.list_in(Some(namespace), &kinds, Some(name)).await?;
        if let Some(target) = only_one(name, found)? {
            return Ok(target);
        }
        let everywhere = self.list_everywhere(&kinds, Some(name)).await;
        bail!(not_here(text, namespace, refusal.as_deref(), &everywhere))
    }

    /// What to say when a list of all the kinds is empty.
    pub async fn nothing_here(&self) -> String {
        let Some(namespace) = &self.scope else { return "Quorate runs nothing in any namespace.".into() };
        let cure = give_namespace(&self.list_everywhere(&KINDS, None).await.namespaces());
        format!("Quorate runs nothing in the namespace {namespace}: {}.", cure.as_deref().unwrap_or("try -n, or -A"))
    }

    /// A manifest without a namespace is taken for the current one, where its cluster would silently count as new.
    pub async fn warn_of_other_namespaces(&self, manifests: &[Manifest]) {
        let namespace = self.client.default_namespace();
        let mut absent = BTreeSet::from_iter(manifests.iter().filter_map(cluster_in_current_namespace));
        if absent.is_empty() {
            return;
        }
        let here = self.list_in(Some(namespace), &KINDS, None).await.unwrap_or_default();
        let is = |target: &Target, kind: &str, name: &str| target.kind == kind && target.object.name_any() == name;
        absent.retain(|(kind, name)| !here.found.iter().any(|target| is(target, kind, name)));
        if absent.is_empty() {
            return;
        }
        let everywhere = self.list_everywhere(&KINDS, None).await;
        for (kind, name) in absent {
            let namesakes = everywhere.found.iter().filter(|target| is(target, kind, name));
            if let Some(cure) = give_namespace(&namesakes.map(Target::namespace).collect()) {
                eprintln!(
                    "warning: there is no {kind} {name} in the namespace {namespace}. For one that exists, {cure}"
                );
            }
        }
    }
}

fn only_one(name: &str, mut found: Vec<Target>) -> Result<Option<Target>> {
    if found.len() > 1 {
        let titles = Vec::from_iter(found.iter().map(Target::title));
        bail!("{name} could be {}: give KIND/{name}, and -n", titles.join(" or "));
    }
    Ok(found.pop())
}

/// `refusal` is that of the list in `namespace`.
fn not_here(text: &str, namespace: &str, refusal: Option<&str>, everywhere: &Listing) -> String {
    let absent = format!("there is no {text} in the namespace {namespace}");
    match (give_namespace(&everywhere.namespaces()), refusal) {
        (Some(cure), _) => format!("{absent}, but there is elsewhere: {cure}"),
        (None, Some(refusal)) => with_namespace_cure(refusal),
        (None, None) if everywhere.refusal.is_some() => {
            format!("{absent}: check the name, or give -n with its namespace")
        }
        (None, None) => format!(
            "{absent}, or in any other, among the kinds that run nodes. For a topic, user, connector or mirror, use \
             kubectl describe. Otherwise check the name, or try -A with status alone to list them"
        ),
    }
}

fn give_namespace(namespaces: &BTreeSet<String>) -> Option<String> {
    let flags =
        Vec::from_iter(namespaces.iter().take(MOST_NAMESPACES_NAMED).map(|namespace| format!("-n {namespace}")));
    let more = if namespaces.len() > flags.len() { ", or see them all with status -A" } else { "" };
    (!flags.is_empty()).then(|| format!("give {}{more}", flags.join(" or ")))
}

/// The kind and name of the cluster that a manifest is or belongs to, unless the manifest says which namespace it is in.
fn cluster_in_current_namespace(manifest: &Manifest) -> Option<(&'static str, &str)> {
    if manifest.namespace().is_some() || !manifest.api_version().starts_with(GROUP) {
        return None;
    }
    let cluster = &manifest.object["spec"]["cluster"];
    match KINDS.into_iter().find(|kind| *kind == manifest.kind()) {
        Some(kind) => Some((kind, manifest.name())),
        None => Some((KAFKA, cluster["name"].as_str().filter(|_| cluster["namespace"].is_null())?)),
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
        .with_context(|| format!("{text} is no kind that runs nodes: give kafka, zookeeper, app or connect"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_that_is_not_here_is_traced_as_far_as_the_user_may_look() {
        const FORBIDDEN: &str = "cannot list it in the namespace \"default\"";
        // The refusal here, where it was found, and whether that list was refused; and then the cure.
        let cases: [(_, &[&str], _, _); 6] = [
            (None, &["shop"], false, "but there is elsewhere: give -n shop"),
            (None, &["b", "a", "a"], true, "give -n a or -n b"),
            (Some(FORBIDDEN), &["shop"], true, "give -n shop"),
            (Some(FORBIDDEN), &[], true, "If you meant another namespace, give it with -n"),
            (None, &[], true, "default: check the name, or give -n with its namespace"),
            (
                None,
                &[],
                false,
                "use kubectl describe. Otherwise check the name, or try -A with status alone to list them",
            ),
        ];
        for (refusal, namespaces, is_refused, cure) in cases {
            let target = |namespace: &&str| Target {
                kind: KAFKA,
                object: DynamicObject::new("orders", &kind(GROUP, KAFKA)).within(namespace),
            };
            let everywhere =
                Listing { found: namespaces.iter().map(target).collect(), refusal: is_refused.then(String::new) };
            let message = not_here("orders", "default", refusal, &everywhere);
            assert!(message.ends_with(cure), "{message}");
        }
    }

    #[test]
    fn only_a_manifest_that_names_no_namespace_depends_on_the_flag() {
        let cases = [
            (KAFKA, json!(null), json!(null), Some((KAFKA, "own"))),
            (KAFKA, json!("shop"), json!(null), None),
            ("KafkaTopic", json!(null), json!({"name": "orders"}), Some((KAFKA, "orders"))),
            ("KafkaUser", json!(null), json!({"name": "orders", "namespace": "kafka"}), None),
            ("OperandOverride", json!(null), json!(null), None),
        ];
        for (kind, namespace, cluster, expected) in cases {
            let (metadata, spec) = (json!({"name": "own", "namespace": namespace}), json!({"cluster": cluster}));
            let object = json!({"apiVersion": "quorate.dev/v1", "kind": kind, "metadata": metadata, "spec": spec});
            let manifest = Manifest { origin: "file".into(), object };
            assert_eq!(cluster_in_current_namespace(&manifest), expected, "{kind}");
        }
    }

    #[test]
    fn a_kind_is_known_by_any_of_its_names() {
        let kinds =
            ["Kafka", "kafkaclusters.quorate.dev", "zookeeper", "ensemble", "apps"].map(|it| kind_named(it).unwrap());
        assert_eq!(kinds, [KINDS[0], KINDS[0], KINDS[1], KINDS[1], KINDS[2]]);
        assert!(["kafkatopic", "", "s"].iter().all(|it| kind_named(it).is_err()));
    }
}
