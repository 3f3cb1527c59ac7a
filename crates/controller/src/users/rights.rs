//! What a user or a companion may do, in Kafka's terms.

use std::collections::BTreeSet;
use std::net::IpAddr;

use quorate_api::{AclOperation, AclPattern, AclPermission, AclRule, KafkaUserSpec, Login, Problem, quantity};
use quorate_clients::kafka::{Acl, Operation, Pattern, Permission, Quotas, ResourceType};

use crate::dependents::cluster::Cluster;
use crate::kinds::kafka::companions::companion_kind::CompanionKind;
use crate::kinds::kafka::security::identities::Identity;

const EVERY: &str = "*";
const CLUSTER: &str = "kafka-cluster";

#[derive(Default)]
pub struct Rights {
    pub acls: BTreeSet<Acl>,
    pub quotas: Quotas,
    pub has_password: bool,
}

impl Rights {
    pub fn of_user(principal: &str, spec: &KafkaUserSpec) -> Result<Self, Problem> {
        let mut acls = BTreeSet::new();
        for (index, rule) in spec.acls.iter().enumerate() {
            acls.extend(of_rule(principal, rule).map_err(|cure| Problem::new(format!("spec.acls[{index}]"), cure))?);
        }
        let has_password = spec.authentication.as_ref().is_some_and(|it| it.kind == Login::Scram);
        Ok(Self { acls, quotas: quotas(spec.quotas.clone().unwrap_or_default())?, has_password })
    }

    /// Neither may `Alter` the cluster, since that is also the right to write ACLs. Every operation implies `Describe`.
    pub fn of_companions(cluster: &Cluster, salt: &str) -> Vec<(CompanionKind, String, Self)> {
        use Operation::*;
        let look = (ResourceType::Cluster, CLUSTER.to_owned(), &[Describe][..]);
        let canary = cluster.canary_topic().filter(|topic| !topic.is_empty() && topic != EVERY).map(|topic| {
            let own = (ResourceType::Topic, topic, &[Create, Delete, Read, Write, Alter, AlterConfigs][..]);
            (CompanionKind::Canary, vec![look.clone(), own])
        });
        let admin_server = cluster.intent.spec.admin_server.as_ref().map(|_| {
            let topics = (ResourceType::Topic, EVERY.to_owned(), &[Create, Delete, Read, Alter, AlterConfigs][..]);
            (
                CompanionKind::AdminServer,
                vec![look, topics, (ResourceType::Group, EVERY.to_owned(), &[Read, Delete][..])],
            )
        });
        let rights = canary.into_iter().chain(admin_server).map(|(which, needs)| {
            let principal = Identity::Companion(which).principal(salt);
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

fn of_rule(principal: &str, rule: &AclRule) -> Result<Vec<Acl>, String> {
    use Operation::*;
    let (resource_type, name, known): (_, &str, &[_]) = match (&rule.topic, &rule.group, &rule.transactional_id) {
        (Some(topic), ..) => {
            (ResourceType::Topic, topic, &[Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs])
        }
        (_, Some(group), _) => (ResourceType::Group, group, &[Read, Delete, Describe, DescribeConfigs, AlterConfigs]),
        (.., Some(id)) => (ResourceType::TransactionalId, id, &[Write, Describe]),
        _ => (
            ResourceType::Cluster,
            CLUSTER,
            &[Create, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs, IdempotentWrite],
        ),
    };
    let pattern = if rule.pattern == Some(AclPattern::Prefixed) { Pattern::Prefixed } else { Pattern::Literal };
    if pattern == Pattern::Prefixed && (name == EVERY || resource_type == ResourceType::Cluster) {
        return Err("Prefixed does not go with * or cluster: remove the pattern".into());
    }
    if name != EVERY && name.ends_with(EVERY) {
        return Err(format!(
            "to Kafka the * in {name:?} is a plain character: leave it out, and set pattern: Prefixed"
        ));
    }
    let permission = if rule.permission == Some(AclPermission::Deny) { Permission::Deny } else { Permission::Allow };
    // Kafka compares text, and Java writes out all eight groups.
    let host = match rule.host.as_deref().unwrap_or(EVERY) {
        EVERY => EVERY.to_owned(),
        host => match host.parse().map_err(|_| "give host as one IP address, or *")? {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => address.segments().map(|group| format!("{group:x}")).join(":"),
        },
    };
    let acl = |operation: &AclOperation| match on_the_wire(*operation) {
        operation if operation == All || known.contains(&operation) => {
            Ok(Acl { permission, pattern, host: host.clone(), ..allow(principal, resource_type, name, operation) })
        }
        operation => Err(format!("{operation:?} means nothing for a {resource_type:?}: choose from {known:?} and All")),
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

fn quotas(asked: quorate_api::Quotas) -> Result<Quotas, Problem> {
    let bytes = |rate: k8s_openapi::apimachinery::pkg::api::resource::Quantity| {
        (quantity::millis(rate.0.trim()).unwrap_or_default() / 1000) as f64
    };
    let (a_rate, a_number) = ("give at least 1 byte, as a quantity such as 10Mi", "give a number above 0");
    let all = [
        ("producerByteRate", "producer_byte_rate", asked.producer_byte_rate.map(bytes), a_rate),
        ("consumerByteRate", "consumer_byte_rate", asked.consumer_byte_rate.map(bytes), a_rate),
        ("requestPercentage", "request_percentage", asked.request_percentage, a_number),
        ("controllerMutationRate", "controller_mutation_rate", asked.controller_mutation_rate, a_number),
    ];
    let checked = all.into_iter().filter_map(|(field, key, value, cure)| {
        let value = Some(value?).filter(|value| *value > 0.0).map(|value| (key.to_owned(), value));
        Some(value.ok_or_else(|| Problem::new(format!("spec.quotas.{field}"), cure)))
    });
    checked.collect()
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
