//! Turning `authorization` on locks no user out.
//!
//! ACLs can be stored only once the active controller has an authorizer, and a broker that enforces them any sooner
//! refuses every client. So brokers restart only after the ACLs are stored. A new broker, or a node with both roles,
//! cannot wait for that. It starts *lenient*, with `allow.everyone.if.no.acl.found=true`, and restarts once more
//! afterwards.

use kube::ResourceExt;
use quorate_api::{KafkaFacts, Notice, StatusReason};
use quorate_kafka_config::Settings;
use quorate_planner::{NodeId, Nodes, Reason};

use crate::conditions::notice;
use crate::engine::snapshot::Snapshot;
use crate::kinds::kafka::desired::{KafkaSnapshot, Rendered, RenderedPool};
use crate::kinds::kafka::servers::Servers;
use crate::nodes::node_sets::NodeSets;
use crate::objects::existing::Existing;
use crate::ports::kubernetes::Kind;
use crate::state::{ACLS_STORED, AUTHORIZER_ANNOTATION};

pub const LENIENT: &str = "allow.everyone.if.no.acl.found";

/// The controllers that have yet to get an authorizer.
pub fn lacking(rendered: &Rendered, sets: &NodeSets<'_>) -> Nodes {
    let controllers = sets.nodes.values().filter(|node| node.set.votes && rendered.intent.spec.authorization.is_some());
    let lacking =
        controllers.filter(|node| node.pod.is_some_and(|pod| !pod.annotations().contains_key(AUTHORIZER_ANNOTATION)));
    lacking.map(|node| node.id).collect()
}

/// Records in the status whether the ACLs have yet to be stored, and whether every broker enforces them.
pub fn note_progress(facts: &mut KafkaFacts, snapshot: &KafkaSnapshot<'_>, servers: &Servers) {
    let Snapshot { desired, sets, existing, .. } = snapshot;
    facts.awaits_acls = awaits_acls(facts.awaits_acls, desired, sets, existing);
    facts.enforces_acls = !facts.awaits_acls && is_enforced(facts.enforces_acls, desired, sets, servers);
}

/// The wait begins only while a controller has no authorizer, so a cluster that enforces its ACLs never turns lenient.
fn awaits_acls(awaited: bool, rendered: &Rendered, sets: &NodeSets<'_>, existing: &Existing) -> bool {
    rendered.intent.spec.authorization.is_some()
        && (awaited || !lacking(rendered, sets).is_empty())
        && existing.data(Kind::ConfigMap, &rendered.owner.layout().principals(), ACLS_STORED).is_none()
}

/// Whether every broker enforces the ACLs. If that `was` so already, a broker that does not answer changes nothing.
fn is_enforced(was: bool, rendered: &Rendered, sets: &NodeSets<'_>, servers: &Servers) -> bool {
    let enforces = |id: &NodeId| {
        let pod = sets.nodes.get(id).and_then(|node| node.pod);
        pod.is_none_or(|pod| pod.annotations().contains_key(AUTHORIZER_ANNOTATION))
            && (was || servers.reports.contains_key(id) && restart(rendered, servers, *id).is_none())
    };
    rendered.intent.spec.authorization.is_some() && servers.kafka.brokers.iter().all(enforces)
}

/// The user's own value for the key is never overridden.
fn may_start_lenient(pool: &RenderedPool) -> bool {
    let settings = &pool.settings;
    settings.roles.broker && !settings.all.contains_key(LENIENT) && !settings.secret.contains_key(LENIENT)
}

/// The setting that makes the pool's nodes start lenient, while that is needed.
pub fn defaults(pool: &RenderedPool, awaits_acls: bool) -> Settings {
    (awaits_acls && may_start_lenient(pool)).then(|| (LENIENT.to_owned(), "true".to_owned())).into_iter().collect()
}

/// The reason to restart a node that started lenient. Kafka hides the value of this key, but lists the key if the
/// node's config file had it.
pub fn restart(rendered: &Rendered, servers: &Servers, node: NodeId) -> Option<Reason> {
    rendered.pools.iter().find(|pool| pool.set.ids.contains(&node) && may_start_lenient(pool))?;
    let is_lenient = servers.reports.get(&node)?.config.contains_key(LENIENT);
    (is_lenient && rendered.intent.spec.authorization.is_some()).then(|| Reason::Setting(LENIENT.to_owned()))
}

pub fn notice_of_waiting(rendered: &Rendered) -> Notice {
    let twice = match rendered.pools.iter().any(|pool| pool.set.votes && may_start_lenient(pool)) {
        true => {
            "; until then a node with both roles starts with allow.everyone.if.no.acl.found=true, and so restarts twice"
        }
        false => "",
    };
    notice(
        StatusReason::AwaitingAuthorizer,
        format!("the users' ACLs are stored once the active controller has an authorizer{twice}"),
    )
}
