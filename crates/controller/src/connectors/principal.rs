//! The `KafkaUser` of the workers. The users' own reconcile gives it credentials, and holds it to the cluster's limits.

use std::collections::{BTreeMap, BTreeSet};

use quorate_api::{AclRule, ConnectorStatus, KafkaUserSpec, Notice, StatusReason};
use serde_json::json;

use crate::conditions::{Phase, notice};
use crate::connectors::acls;
use crate::connectors::admission::Request;
use crate::connectors::connect::Connect;
use crate::connectors::grants::Grants;
use crate::connectors::wanted::WantedConnector;
use crate::dependents::cluster::{Cluster, NamedCluster};
use crate::kinds::connect::login::workers_user;
use crate::objects::child::Child;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{Kind, Write};
use crate::reader::Reader;
use crate::users::user::User;

#[derive(Default)]
pub struct Principal {
    /// What brings the `KafkaUser` up to date.
    pub write: Option<Write>,
    /// Whether Quorate gives the workers ACLs.
    pub has_acls: bool,
    /// The rules that Kafka is known to have.
    in_force: BTreeSet<String>,
    /// Why it may lack others.
    delay: String,
}

impl Principal {
    /// Refuses the requests whose ACLs cannot be granted, and leaves the others with exactly those that are. With
    /// `keeps_all`, some resources could not be listed, so no rule is removed.
    pub async fn settle(
        io: &Reader,
        options: &Options,
        connect: &Connect,
        requests: &mut [Request<'_>],
        keeps_all: bool,
    ) -> Self {
        let Some((namespace, name)) = connect.spec.access.cluster_in(&connect.owner.namespace) else {
            ask_for_no_acls(requests);
            // Until each worker has restarted, it may still log in to the cluster that the spec had before.
            let deletion = connect.existing.delete(Kind::KafkaUser, &connect.owner.layout().workers_user());
            return Self { write: deletion.filter(|_| connect.is_up_to_date), ..Self::default() };
        };
        match NamedCluster::read(io, options, namespace, name).await.map(|named| named.cluster) {
            Ok(Some(cluster)) => Self::in_cluster(connect, &cluster, requests, keeps_all),
            Ok(None) => Self::unknown(format!("there is no KafkaCluster {namespace}/{name}")),
            Err(error) => Self::unknown(format!("the KafkaCluster {namespace}/{name} cannot be read: {error}")),
        }
    }

    fn unknown(delay: String) -> Self {
        Self { delay, ..Self::default() }
    }

    fn in_cluster(connect: &Connect, cluster: &Cluster, requests: &mut [Request<'_>], keeps_all: bool) -> Self {
        let Connect { owner, existing, .. } = connect;
        let name = owner.layout().workers_user();
        // A user with ACLs gets no credentials from a cluster that does not enforce them.
        let has_acls = cluster.intent.spec.authorization.is_some();
        if !has_acls {
            ask_for_no_acls(requests);
        }
        let Some(mut spec) = workers_user(owner, &connect.spec, &cluster.intent.spec) else {
            return Self::unknown("the cluster has no listener that the workers could log in to".into());
        };
        if let Some(problem) = existing.foreign(Kind::KafkaUser, &name) {
            return Self::unknown(problem.message);
        }
        let stored = existing.json(Kind::KafkaUser, &name).and_then(|json| User::new(Kind::KafkaUser, json).ok());
        let stored_spec = stored.as_ref().and_then(|user| user.spec.as_ref().ok());
        if let Some(stored) = stored_spec {
            // Both are fixed in a `KafkaUser`.
            if home_of(stored, &owner.namespace) != home_of(&spec, &owner.namespace) {
                let write = existing.delete(Kind::KafkaUser, &name);
                return Self { write, ..Self::unknown("the workers are moving to another cluster".into()) };
            }
            (spec.cluster, spec.username) = (stored.cluster.clone(), stored.username.clone());
        }

        let granted = stored_spec.map(|spec| spec.acls.as_slice()).unwrap_or_default();
        let rules = if has_acls { rules(connect, cluster, granted, requests, keeps_all) } else { Vec::new() };
        // The rules are compared exactly. The general check for drift would let one stay that was added by hand.
        let mut child = Child::untyped(Kind::KafkaUser, &owner.child(&name), json!(spec));
        let is_outdated = existing.apply(&child).is_some() || rules != granted;
        if !rules.is_empty() {
            child.body["spec"]["acls"] = json!(rules);
        }

        let is_ready = stored.as_ref().is_some_and(User::is_ready);
        let mut conditions = stored.iter().flat_map(|user| &user.status.conditions);
        let why = conditions.find(|it| it.type_ == "Ready" && it.status != "True").map(|it| it.message.as_str());
        Self {
            write: is_outdated.then(|| child.apply()),
            has_acls,
            in_force: granted.iter().filter(|_| is_ready).map(acls::text).collect(),
            delay: format!("the KafkaUser {name}: {}", why.unwrap_or("it is being updated")),
        }
    }

    /// Why the connector must not get this config yet. Its tasks would fail, or worse, carry on after a denial.
    pub fn obstacle(&self, wanted: &WantedConnector, record: &ConnectorStatus) -> Option<Phase> {
        let is_granted = |rule: String| self.in_force.contains(&rule) || record.acls.contains(&rule);
        let why = || notice(StatusReason::AwaitingAcls, format!("waiting for its ACLs, from {}", self.delay));
        (!wanted.acls.iter().map(acls::text).all(is_granted)).then(|| Phase::Reconciling(why()))
    }

    pub fn warning(&self, wanted: &WantedConnector) -> Option<Notice> {
        let why = "spec.topics: it lists none, so Kafka may deny it its topics: list them under read or write";
        let has_topics = wanted.acls.iter().any(|rule| rule.topic.is_some()) || wanted.may_have_no_tasks;
        (self.has_acls && !has_topics).then(|| notice(StatusReason::NoTopicsListed, why))
    }
}

fn home_of<'a>(user: &'a KafkaUserSpec, namespace: &'a str) -> (&'a str, &'a str) {
    (user.cluster.namespace.as_deref().unwrap_or(namespace), user.cluster.name.as_str())
}

fn ask_for_no_acls(requests: &mut [Request<'_>]) {
    let connectors = requests.iter_mut().flat_map(|request| request.wanted.connectors.iter_mut().flatten());
    connectors.for_each(|connector| connector.acls.clear());
}

/// What is granted already comes first, so that no edit pushes a running connector past the limit.
fn rules(
    connect: &Connect,
    cluster: &Cluster,
    granted: &[AclRule],
    requests: &mut [Request<'_>],
    keeps_all: bool,
) -> Vec<AclRule> {
    let mut grants = Grants::new(&connect.spec, cluster.tenant(&connect.owner.namespace));
    if keeps_all {
        granted.iter().for_each(|rule| grants.keep("", rule, None));
    }
    // A status could be forged, so it can only keep a rule, and never add one.
    let by_text = BTreeMap::from_iter(granted.iter().map(|rule| (acls::text(rule), rule)));
    for request in requests.iter().filter(|request| cluster.accepts(&request.member.owner().namespace)) {
        let visitor = cluster.tenant(&request.member.owner().namespace);
        for record in &request.records {
            let relied_on = record.acls.iter().filter_map(|text| by_text.get(text));
            relied_on.for_each(|rule| grants.keep(&record.name, rule, visitor));
        }
    }

    for request in requests {
        let namespace = &request.member.owner().namespace;
        // Otherwise a tenant would lose its limits by being removed.
        if !cluster.accepts(namespace) {
            request.wanted.connectors = Err(not_allowed(&cluster.owner, namespace));
        } else if let Ok(connectors) = &mut request.wanted.connectors
            && let Err(refusal) = grants.add(connectors, cluster.tenant(namespace))
        {
            request.wanted.connectors = Err(refusal);
        }
    }
    grants.into_rules()
}

fn not_allowed(cluster: &Owner, namespace: &str) -> Phase {
    let Owner { namespace: home, name, .. } = cluster;
    let why = format!(
        "spec.connect: the workers' KafkaCluster {home}/{name} does not allow the namespace {namespace}, so this gets no \
         ACL: add it to spec.allowedNamespaces or spec.tenants there"
    );
    Phase::Stalled(notice(StatusReason::NamespaceNotAllowed, why))
}
