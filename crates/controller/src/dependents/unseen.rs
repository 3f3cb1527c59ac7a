//! The namespaces whose topics or users could not be listed. A 403 does not show that they have none.

use k8s_openapi::api::core::v1::Namespace;

use crate::dependents::cluster::NamedCluster;
use crate::options::Options;
use crate::reader::Reader;

/// The watched namespaces that answered a list with 403.
#[derive(Default)]
pub struct Forbidden(pub Vec<String>);

/// The [`Forbidden`] namespaces that the cluster allows, and that are not known to be deleted. They may have topics or
/// users.
pub struct Unseen<'a> {
    named: &'a NamedCluster<'a>,
    options: &'a Options,
    namespaces: Vec<String>,
}

impl<'a> Unseen<'a> {
    pub async fn among(io: &Reader, options: &'a Options, named: &'a NamedCluster<'a>, forbidden: Forbidden) -> Self {
        let mut unseen = Self { named, options, namespaces: Vec::new() };
        for namespace in forbidden.0 {
            if unseen.is_allowed(&namespace) && !is_deleted(io, &namespace).await {
                tracing::warn!(
                    "cannot list the topics and users in {namespace}, so they stay as they are in Kafka: restore the \
                     operator's RoleBinding there, or remove it from spec.tenants or spec.allowedNamespaces"
                );
                unseen.namespaces.push(namespace);
            }
        }
        unseen
    }

    fn is_allowed(&self, namespace: &str) -> bool {
        self.named.cluster.as_ref().is_some_and(|cluster| cluster.accepts(namespace))
    }

    pub fn first(&self) -> Option<&str> {
        self.namespaces.first().map(String::as_str)
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.namespaces.iter().map(String::as_str)
    }

    /// Whether a user that could not be listed in this namespace may hold the principal. That goes for an allowed
    /// namespace that the operator no longer watches too. A tenant holds none outside its prefixes.
    pub fn may_hold(&self, namespace: &str, principal: &str) -> bool {
        let is_unseen = self.all().any(|unseen| unseen == namespace)
            || (!self.options.watches(namespace) && self.is_allowed(namespace));
        let tenant = self.named.cluster.as_ref().and_then(|cluster| cluster.tenant(namespace));
        is_unseen && tenant.is_none_or(|tenant| tenant.owns_principal(principal))
    }
}

/// Deleting a namespace also deletes the operator's RoleBinding in it, so a deleted namespace answers with 403 too.
pub async fn is_deleted(io: &Reader, namespace: &str) -> bool {
    let found = io.get::<Namespace>("", namespace).await;
    found.is_ok_and(|found| found.is_none_or(|found| found.metadata.deletion_timestamp.is_some()))
}
