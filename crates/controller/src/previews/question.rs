//! The resources of a preview as Kubernetes would store them, sorted by what is previewed together.

use std::collections::BTreeMap;

use quorate_api::{ChangePreviewSpec, Effect, Notice, StatusReason};
use serde_json::{Value, json};

use crate::conditions::notice;
use crate::connectors::{connector, mirror};
use crate::dependents::progress::bounded;
use crate::dependents::resource::parent_field;
use crate::ports::kubernetes::{ApiError, Kind};
use crate::previews::applying::{self, Applied, is_name};
use crate::previews::fields;
use crate::reader::Reader;
use crate::text::listed;
use crate::topics::topic::Topic;
use crate::users::user::User;

const MOST_FIELDS: usize = 100;

/// A kind, a namespace and a name.
pub type Key = (Kind, String, String);
/// The namespace and the name of a `KafkaCluster`, or of a `KafkaConnect`.
pub type ClusterName = (String, String);

/// A resource as it would be, and what is known of its effect so far.
pub struct Asked<T> {
    pub effect: Effect,
    pub resource: T,
}

#[derive(Default)]
pub struct Question {
    /// Those that Kubernetes would not store.
    pub refused: Vec<Effect>,
    pub overrides: Vec<Asked<Applied>>,
    pub clusters: BTreeMap<Key, Asked<Applied>>,
    pub topics: BTreeMap<ClusterName, Vec<Asked<Topic>>>,
    pub users: BTreeMap<ClusterName, Vec<Asked<User>>>,
    pub connectors: BTreeMap<ClusterName, AskedConnectors>,
}

#[derive(Default)]
pub struct AskedConnectors {
    pub connectors: Vec<Asked<connector::Resource>>,
    pub mirrors: Vec<Asked<mirror::Resource>>,
}

enum Tried {
    Refused(Effect),
    Taken(Kind, Asked<Applied>),
}

impl Question {
    pub async fn add(&mut self, io: &Reader, namespace: &str, spec: &ChangePreviewSpec) -> Result<(), ApiError> {
        let deleted =
            Vec::from_iter(spec.deletions.iter().map(|it| json!({"kind": it.kind, "metadata": {"name": it.name}})));
        let mut attempts = Vec::new();
        for (manifests, is_deleted) in [(&spec.resources, false), (&deleted, true)] {
            for manifest in manifests {
                attempts.push(attempt(io, namespace, manifest, is_deleted));
            }
        }
        for tried in bounded(attempts).await {
            match tried? {
                Some(Tried::Refused(effect)) => self.refused.push(effect),
                Some(Tried::Taken(kind, asked)) => self.insert(kind, asked)?,
                None => {}
            }
        }
        Ok(())
    }

    fn insert(&mut self, kind: Kind, asked: Asked<Applied>) -> Result<(), ApiError> {
        let Asked { effect, resource } = asked;
        let named = &resource.after["spec"][parent_field(kind)];
        let home = named["namespace"].as_str().unwrap_or(&effect.namespace).to_owned();
        let cluster = (home, named["name"].as_str().unwrap_or_default().to_owned());
        match kind {
            Kind::KafkaTopic => {
                let resource = Topic::new(kind, &resource.after)?;
                self.topics.entry(cluster).or_default().push(Asked { effect, resource });
            }
            Kind::KafkaUser => {
                let resource = User::new(kind, &resource.after)?;
                self.users.entry(cluster).or_default().push(Asked { effect, resource });
            }
            Kind::KafkaConnector => {
                let resource = connector::Resource::new(kind, &resource.after)?;
                self.connectors.entry(cluster).or_default().connectors.push(Asked { effect, resource });
            }
            Kind::KafkaMirror => {
                let resource = mirror::Resource::new(kind, &resource.after)?;
                self.connectors.entry(cluster).or_default().mirrors.push(Asked { effect, resource });
            }
            Kind::OperandOverride => self.overrides.push(Asked { effect, resource }),
            _ => {
                let key = (kind, effect.namespace.clone(), effect.name.clone());
                self.clusters.insert(key, Asked { effect, resource });
            }
        }
        Ok(())
    }
}

/// `None` for the deletion of something that does not exist.
async fn attempt(io: &Reader, namespace: &str, manifest: &Value, is_deleted: bool) -> Result<Option<Tried>, ApiError> {
    let text = |pointer: &str| manifest.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    let (kind, name) = (text("/kind"), text("/metadata/name"));
    let named = Effect { kind, namespace: namespace.to_owned(), name, ..Effect::default() };
    let refused = |named: Effect, why: Notice| Some(Tried::Refused(Effect { refusals: vec![why], ..named }));
    let kind = match kind_of(manifest, &named) {
        Ok(kind) => kind,
        Err(why) => return Ok(refused(named, why)),
    };
    if is_deleted {
        let deleted = applying::delete(io, (kind, namespace, named.name.as_str())).await?;
        let effect = Effect { is_deleted, ..named };
        return Ok(deleted.map(|resource| Tried::Taken(kind, Asked { effect, resource })));
    }
    let applied = applying::apply(io, (kind, namespace, named.name.as_str()), manifest).await?;
    let resource = match applied {
        Ok(applied) => applied,
        Err(why) => return Ok(refused(named, why)),
    };
    let mut fields = fields::changed(resource.before.as_ref().unwrap_or(&Value::Null), &resource.after);
    let more_fields = fields.len().saturating_sub(MOST_FIELDS).try_into().unwrap_or(u32::MAX);
    fields.truncate(MOST_FIELDS);
    let effect = Effect { is_new: resource.before.is_none(), fields, more_fields, ..named };
    Ok(Some(Tried::Taken(kind, Asked { effect, resource })))
}

/// RBAC grants previews by namespace, so a preview must not look into another.
fn kind_of(manifest: &Value, named: &Effect) -> Result<Kind, Notice> {
    let refuse = |why: String| Err(notice(StatusReason::Refused, why));
    let given = manifest["metadata"]["namespace"].as_str().filter(|given| !given.is_empty());
    let others = [Kind::OperandOverride, Kind::KafkaTopic, Kind::KafkaUser, Kind::KafkaConnector, Kind::KafkaMirror];
    let mut kinds = Kind::CLUSTERS.iter().map(|(kind, _)| *kind).chain(others);
    let known = listed(kinds.clone()).unwrap_or_default();
    match kinds.find(|kind| kind.to_string() == named.kind) {
        None => refuse(format!("kind: give one of {known}")),
        _ if given.is_some_and(|given| given != named.namespace) => {
            refuse(format!("metadata.namespace: a preview in {} is about that namespace alone", named.namespace))
        }
        _ if !is_name(&named.name) => {
            refuse("metadata.name: give one, of lower-case letters, digits, hyphens and dots".into())
        }
        Some(kind) => Ok(kind),
    }
}
