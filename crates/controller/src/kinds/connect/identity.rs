//! The group and the three topics: they never change, and no two resources share one.

use quorate_api::{
    ClusterAccess, ConnectIdentity, KafkaClusterSpec, KafkaConnectSpec, Problem, StatusReason, collision_key,
};
use serde_json::Value;

use crate::conditions::notice;
use crate::engine::stop::Stop;
use crate::objects::owner::Owner;
use crate::options::Options;
use crate::ports::kubernetes::{ApiError, Kind, decode};
use crate::reader::Reader;

/// Workers that took another name would form a second cluster beside the others, with no connectors or no offsets.
pub fn changes(wanted: &ConnectIdentity, earlier: &ConnectIdentity) -> Vec<Problem> {
    let changed = wanted.names().into_iter().zip(earlier.names()).filter(|(wanted, earlier)| wanted != earlier);
    let cure = "or delete the KafkaConnect and create it anew, which starts with other connectors and offsets";
    changed
        .map(|(_, (field, name))| Problem::new(field, format!("is fixed: put it back to {name:?}, {cure}")))
        .collect()
}

/// A tenant's names must be within its prefixes. Nobody else's may be, or the tenant could write their configs.
pub fn tenant_problems(identity: &ConnectIdentity, cluster: &KafkaClusterSpec, namespace: &str) -> Vec<Problem> {
    let problem = |(field, name): (&str, &str)| {
        let message = match (cluster.tenant(namespace), cluster.tenants.iter().find(|tenant| tenant.owns(name))) {
            (Some(own), _) if own.owns(name) => return None,
            (Some(own), _) => {
                format!("{name:?} is outside the cluster's {}: use a name that starts with one", own.field("prefixes"))
            }
            (None, other) => {
                format!("{name:?} is within the cluster's {}: set a name that is not", other?.field("prefixes"))
            }
        };
        Some(Problem::new(field, message))
    };
    identity.names().into_iter().filter_map(problem).collect()
}

/// A resource that is about to take its names.
pub struct Claim<'a> {
    pub owner: &'a Owner,
    pub spec: &'a KafkaConnectSpec,
    pub identity: &'a ConnectIdentity,
    pub bootstrap_servers: &'a str,
}

impl Claim<'_> {
    /// Refuses names that another `KafkaConnect` has on the same Kafka.
    pub async fn check(&self, io: &Reader, options: &Options) -> Result<(), Stop> {
        let mut all = Vec::new();
        for scope in options.scopes() {
            match io.kubernetes.list(Kind::KafkaConnect, &scope, "").await {
                Ok(found) => all.extend(found),
                Err(ApiError::Refused { code: 403, .. }) if self.has_derived_names() => {}
                Err(error) => {
                    let message = format!("spec.groupId: cannot see whether another KafkaConnect has it: {error}");
                    return Err(Stop::unvalidated(notice(StatusReason::NotValidated, message)));
                }
            }
        }
        self.conflict(&all).map_or(Ok(()), |problem| Err(problem.into()))
    }

    /// No other resource comes by these by accident.
    fn has_derived_names(&self) -> bool {
        let derived = ConnectIdentity::derived("", &self.owner.namespace, &self.owner.name);
        self.identity.names().into_iter().zip(derived.names()).all(|((_, own), (_, derived))| own.ends_with(derived))
    }

    fn conflict(&self, all: &[Value]) -> Option<Problem> {
        let is_own = |resource: &&Value| resource["metadata"]["uid"] == self.owner.uid.as_str();
        let own_age = all.iter().find(is_own).map(age);
        all.iter().filter(|other| !is_own(other) && self.is_on_same_kafka(other)).find_map(|other| {
            // Of two that are new, the older one wins. One that has been refused holds nothing.
            let is_unseen = other["status"]["observedGeneration"].as_i64().is_none_or(|generation| generation < 0);
            let comes_first = is_unseen && own_age.is_none_or(|own| age(other) < own);
            let held = decode::<Option<ConnectIdentity>>(&other["status"]["identity"]).ok().flatten();
            let theirs = held.or_else(|| asked_for(other).filter(|_| comes_first))?;
            let (field, name) = shared_name(self.identity, &theirs)?;
            let (namespace, holder) = (metadata(other, "namespace"), metadata(other, "name"));
            let message = format!(
                "the KafkaConnect {namespace}/{holder} has {name:?} too, and their workers would become one cluster: \
                 set another name, or delete that one first"
            );
            Some(Problem::new(field, message))
        })
    }

    /// Anyone can write any address into a spec, so addresses count only for names that were chosen.
    fn is_on_same_kafka(&self, other: &Value) -> bool {
        let access: ClusterAccess = decode(&other["spec"]).unwrap_or_default();
        let own_cluster = self.spec.access.cluster_in(&self.owner.namespace);
        let in_use = other["status"]["bootstrapServers"].as_str().unwrap_or_default().split(',').map(str::to_owned);
        let mut theirs = in_use.chain(access.external.iter().flat_map(|external| external.servers()));
        let is_ours = |server: String| !server.is_empty() && self.bootstrap_servers.split(',').any(|own| own == server);
        own_cluster.is_some() && own_cluster == access.cluster_in(metadata(other, "namespace"))
            || !self.has_derived_names() && theirs.any(is_ours)
    }
}

fn metadata<'a>(resource: &'a Value, key: &str) -> &'a str {
    resource["metadata"][key].as_str().unwrap_or_default()
}

fn age(resource: &Value) -> [&str; 2] {
    [metadata(resource, "creationTimestamp"), metadata(resource, "uid")]
}

fn asked_for(resource: &Value) -> Option<ConnectIdentity> {
    let derived = ConnectIdentity::derived("", metadata(resource, "namespace"), metadata(resource, "name"));
    Some(decode::<KafkaConnectSpec>(&resource["spec"]).ok()?.identity_or(derived))
}

/// The first of its own names that is also theirs, with its field.
fn shared_name<'a>(own: &'a ConnectIdentity, theirs: &ConnectIdentity) -> Option<(&'static str, &'a str)> {
    let [group, topics @ ..] = own.names();
    let is_theirs = |topic: &str| theirs.topics().map(collision_key).contains(&collision_key(topic));
    (own.group_id == theirs.group_id).then_some(group).or_else(|| topics.into_iter().find(|(_, it)| is_theirs(it)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resource(name: &str, created: &str, spec: &Value, status: &Value) -> Value {
        let metadata = json!({"namespace": "shop", "name": name, "uid": name, "creationTimestamp": created});
        json!({"metadata": metadata, "spec": spec, "status": status})
    }

    #[test]
    fn a_name_belongs_to_whoever_has_it_or_else_to_the_older() {
        let with_group = json!({"cluster": {"name": "k"}, "groupId": "g"});
        let (elsewhere, external) =
            (json!({"cluster": {"name": "other"}}), json!({"external": {"bootstrapServers": "K:1"}}));
        let holding = |group: &str, topic: &str| {
            let derived = ConnectIdentity::derived("", "shop", "b");
            let identity = ConnectIdentity { group_id: group.into(), status_storage_topic: topic.into(), ..derived };
            json!({"observedGeneration": 1, "identity": identity})
        };
        let (unseen, refused) = (json!({"observedGeneration": -1}), json!({"observedGeneration": 1}));
        for (case, created, spec, status, expected) in [
            ("a newer holder", "3", &with_group, holding("g", "t"), Some("spec.groupId")),
            (
                "a holder of a topic",
                "1",
                &with_group,
                holding("h", "connect_shop_a_offsets"),
                Some("spec.offsetStorageTopic"),
            ),
            ("a holder of other names", "1", &with_group, holding("h", "t"), None),
            ("a holder on another cluster", "1", &elsewhere, holding("g", "t"), None),
            ("a holder at the same address", "1", &external, holding("g", "t"), Some("spec.groupId")),
            ("an older one that is new", "1", &with_group, unseen.clone(), Some("spec.groupId")),
            ("a newer one that is new", "3", &with_group, unseen.clone(), None),
            ("an older one that was refused", "1", &with_group, refused.clone(), None),
        ] {
            let own: KafkaConnectSpec = serde_json::from_value(with_group.clone()).unwrap();
            let identity = own.identity_or(ConnectIdentity::derived("", "shop", "a"));
            let owner = Owner::new(Kind::KafkaConnect, "shop", "a", "a");
            let claim = Claim { owner: &owner, spec: &own, identity: &identity, bootstrap_servers: "k:1" };
            let all = [resource("a", "2", &with_group, &unseen), resource("b", created, spec, &status)];
            assert_eq!(claim.conflict(&all).map(|problem| problem.field).as_deref(), expected, "{case}");
        }
    }

    #[test]
    fn only_a_tenant_has_names_within_its_prefixes() {
        let tenants = json!([{"namespace": "billing", "prefixes": ["billing."]}]);
        let cluster = json!({"version": "4.3.1", "pools": [], "listeners": [], "tenants": tenants});
        let cluster = serde_json::from_value(cluster).unwrap();
        for (prefix, namespace, refused) in
            [("billing.", "billing", 0), ("", "billing", 4), ("", "shop", 0), ("billing.", "shop", 4)]
        {
            let identity = ConnectIdentity::derived(prefix, namespace, "a");
            assert_eq!(tenant_problems(&identity, &cluster, namespace).len(), refused, "{prefix} in {namespace}");
        }
    }

    #[test]
    fn a_changed_name_is_refused_with_the_one_to_put_back() {
        let earlier = ConnectIdentity::derived("", "shop", "a");
        let problems = changes(&ConnectIdentity { group_id: "g".into(), ..earlier.clone() }, &earlier);
        assert_eq!(Vec::from_iter(problems.iter().map(|it| it.field.as_str())), ["spec.groupId"]);
        assert!(problems[0].message.contains("\"connect.shop.a\""), "{}", problems[0]);
        assert_eq!(changes(&earlier, &earlier), []);
    }
}
