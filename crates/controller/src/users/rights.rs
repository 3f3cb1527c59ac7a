//! What a user or a companion may do, in Kafka's terms.

use std::collections::BTreeSet;

use quorate_api::checks::user::{self as checks, AclResource, CLUSTER, CheckedRule, EVERY};
use quorate_api::{AclOperation, AclPattern, AclPermission, KafkaUserSpec, Login, Problem};
use quorate_clients::kafka::{Acl, Operation, Pattern, Permission, Quotas, ResourceType};

use crate::dependents::cluster::Cluster;
use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::kinds::kafka::security::identities::Identity;

#[derive(Default)]
pub struct Rights {
    pub acls: BTreeSet<Acl>,
    pub quotas: Quotas,
    pub has_password: bool,
}

impl Rights {
    pub fn of_user(principal: &str, spec: &KafkaUserSpec) -> Result<Self, Problem> {
        let acls = checks::acls(spec)?.iter().flat_map(|rule| of_rule(principal, rule)).collect();
        let has_password = spec.authentication.as_ref().is_some_and(|it| it.kind == Login::Scram);
        Ok(Self { acls, quotas: checks::quotas(spec)?, has_password })
    }

    /// No companion gets `Alter` on the cluster, since that would let it write ACLs. On topics and groups, `Read` and
    /// the other operations imply `Describe`.
    pub fn of_companions(cluster: &Cluster, salt: &str) -> Vec<(CompanionKind, String, Self)> {
        use Operation::*;
        let describe_cluster = (ResourceType::Cluster, CLUSTER.to_owned(), &[Describe][..]);
        let canary = cluster.canary_topic().filter(|topic| !topic.is_empty() && topic != EVERY).map(|topic| {
            let own = (ResourceType::Topic, topic, &[Create, Delete, Read, Write, Alter, AlterConfigs][..]);
            (CompanionKind::Canary, vec![describe_cluster.clone(), own])
        });
        let exporter = cluster.intent.spec.exporter.as_ref().map(|_| {
            let describe_every = |resource_type| (resource_type, EVERY.to_owned(), &[Describe][..]);
            let (topics, groups) = (describe_every(ResourceType::Topic), describe_every(ResourceType::Group));
            (CompanionKind::Exporter, vec![describe_cluster.clone(), topics, groups])
        });
        let admin_server = cluster.intent.spec.admin_server.as_ref().map(|_| {
            let topics = (ResourceType::Topic, EVERY.to_owned(), &[Create, Delete, Read, Alter, AlterConfigs][..]);
            (
                CompanionKind::AdminServer,
                vec![describe_cluster, topics, (ResourceType::Group, EVERY.to_owned(), &[Read, Delete][..])],
            )
        });
        let rights = canary.into_iter().chain(admin_server).chain(exporter).map(|(which, needs)| {
            let principal = Identity::Companion(which).principal(&cluster.owner, salt);
            let acls = needs.iter().flat_map(|(resource_type, name, operations)| {
                operations.iter().map(|operation| allow(&principal, *resource_type, name, *operation))
            });
            let rights = Self { acls: acls.collect(), ..Default::default() };
            (which, principal, rights)
        });
        rights.collect()
    }
}

fn allow(principal: &str, resource_type: ResourceType, name: &str, operation: Operation) -> Acl {
    Acl {
        principal: format!("User:{principal}"),
        permission: Permission::Allow,
        resource_type,
        name: name.to_owned(),
        pattern: Pattern::Literal,
        operation,
        host: EVERY.to_owned(),
    }
}

pub fn of_rule(principal: &str, CheckedRule { rule, resource, name, host }: &CheckedRule<'_>) -> Vec<Acl> {
    let resource_type = match resource {
        AclResource::Topic => ResourceType::Topic,
        AclResource::Group => ResourceType::Group,
        AclResource::TransactionalId => ResourceType::TransactionalId,
        AclResource::Cluster => ResourceType::Cluster,
    };
    let pattern = if rule.pattern == Some(AclPattern::Prefixed) { Pattern::Prefixed } else { Pattern::Literal };
    let permission = if rule.permission == Some(AclPermission::Deny) { Permission::Deny } else { Permission::Allow };
    let acl = |operation: &AclOperation| Acl {
        permission,
        pattern,
        host: host.clone(),
        ..allow(principal, resource_type, name, on_the_wire(*operation))
    };
    rule.operations.iter().map(acl).collect()
}

fn on_the_wire(operation: AclOperation) -> Operation {
    match operation {
        AclOperation::All => Operation::All,
        AclOperation::Read => Operation::Read,
        AclOperation::Write => Operation::Write,
        AclOperation::Create => Operation::Create,
        AclOperation::Delete => Operation::Delete,
        AclOperation::Alter => Operation::Alter,
        AclOperation::Describe => Operation::Describe,
        AclOperation::ClusterAction => Operation::ClusterAction,
        AclOperation::DescribeConfigs => Operation::DescribeConfigs,
        AclOperation::AlterConfigs => Operation::AlterConfigs,
        AclOperation::IdempotentWrite => Operation::IdempotentWrite,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rights(mut spec: Value) -> Result<Rights, String> {
        spec["cluster"] = json!({"name": "k"});
        Rights::of_user("u", &serde_json::from_value(spec).unwrap()).map_err(|problem| problem.to_string())
    }

    #[test]
    fn values_are_spelt_as_kafka_compares_them() {
        let rule = json!({"topic": "t", "operations": ["Read", "Read"], "host": "2001:DB8::1"});
        let quotas = json!({"producerByteRate": "1.5Ki", "consumerByteRate": 1.8e6});
        let rights = rights(json!({"acls": [rule], "quotas": quotas})).unwrap();
        assert_eq!(Vec::from_iter(rights.acls.iter().map(|acl| &acl.host)), ["2001:db8:0:0:0:0:0:1"]);
        assert_eq!(Vec::from_iter(rights.quotas.into_values()), [1_800_000.0, 1536.0]);
    }

    #[test]
    fn what_would_silently_do_nothing_is_refused() {
        for (spec, cure) in [
            (json!({"acls": [{"group": "g", "operations": ["Write"]}]}), "spec.acls[0]: Write means nothing"),
            (json!({"acls": [{"group": "g-*", "operations": ["Read"]}]}), "set pattern: Prefixed"),
            (json!({"acls": [{"topic": "*", "pattern": "Prefixed", "operations": ["All"]}]}), "remove the pattern"),
            (json!({"quotas": {"producerByteRate": "10MB"}}), "spec.quotas.producerByteRate"),
            (json!({"quotas": {"requestPercentage": 0}}), "above 0"),
        ] {
            assert!(rights(spec).is_err_and(|message| message.contains(cure)), "{cure}");
        }
    }
}
