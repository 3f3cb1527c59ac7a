//! A `KafkaUser`'s ACLs and quotas. A rule that Kafka would accept, but that could never match, is refused.

use std::collections::BTreeMap;
use std::net::IpAddr;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use crate::checks::storage::secret_metadata_problems;
use crate::{AclOperation, AclPattern, AclRule, KafkaUserSpec, Problem, Quotas, quantity};

pub const EVERY: &str = "*";
/// The only name of the resource type `Cluster`.
pub const CLUSTER: &str = "kafka-cluster";

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum AclResource {
    Topic,
    Group,
    TransactionalId,
    Cluster,
}

impl AclResource {
    fn operations(self) -> &'static [AclOperation] {
        use AclOperation::*;
        match self {
            Self::Topic => &[Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs],
            Self::Group => &[Read, Delete, Describe, DescribeConfigs, AlterConfigs],
            Self::TransactionalId => &[Write, Describe],
            Self::Cluster => &[Create, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs, IdempotentWrite],
        }
    }
}

pub struct CheckedRule<'a> {
    pub rule: &'a AclRule,
    pub resource: AclResource,
    pub name: &'a str,
    /// Spelt as Kafka compares it.
    pub host: String,
}

pub fn problem(spec: &KafkaUserSpec) -> Option<Problem> {
    acls(spec).err().or_else(|| quotas(spec).err()).or_else(|| secret_problem(spec))
}

pub fn secret_problem(spec: &KafkaUserSpec) -> Option<Problem> {
    secret_metadata_problems("spec", &spec.secret_labels, &spec.secret_annotations).into_iter().next()
}

pub fn acls(spec: &KafkaUserSpec) -> Result<Vec<CheckedRule<'_>>, Problem> {
    let checked = |(index, rule)| check(rule).map_err(|why| Problem::new(format!("spec.acls[{index}]"), why));
    spec.acls.iter().enumerate().map(checked).collect()
}

fn check(rule: &AclRule) -> Result<CheckedRule<'_>, String> {
    let (resource, name) = match (&rule.topic, &rule.group, &rule.transactional_id) {
        (Some(topic), ..) => (AclResource::Topic, topic.as_str()),
        (_, Some(group), _) => (AclResource::Group, group.as_str()),
        (.., Some(id)) => (AclResource::TransactionalId, id.as_str()),
        _ => (AclResource::Cluster, CLUSTER),
    };
    if rule.pattern == Some(AclPattern::Prefixed) && (name == EVERY || resource == AclResource::Cluster) {
        return Err("Prefixed does not go with * or cluster: remove the pattern".into());
    }
    if name != EVERY && name.ends_with(EVERY) {
        return Err(format!(
            "to Kafka the * in {name:?} is a plain character: leave it out, and set pattern: Prefixed"
        ));
    }
    // Kafka compares hosts as text, and Java writes all eight groups of an IPv6 address.
    let host = match rule.host.as_deref().unwrap_or(EVERY) {
        EVERY => EVERY.to_owned(),
        host => match host.parse().map_err(|_| "give host as one IP address, or *")? {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => address.segments().map(|group| format!("{group:x}")).join(":"),
        },
    };
    let known = resource.operations();
    if let Some(operation) = rule.operations.iter().find(|it| **it != AclOperation::All && !known.contains(it)) {
        let known = Vec::from_iter(known.iter().map(AclOperation::to_string)).join(", ");
        return Err(format!("{operation} means nothing for a {resource}: choose from {known} and All"));
    }
    Ok(CheckedRule { rule, resource, name, host })
}

pub struct CheckedQuota {
    /// Its name in a spec.
    pub field: &'static str,
    /// Its name in Kafka.
    pub key: &'static str,
    pub value: f64,
    /// As the spec has it, for messages.
    pub written: String,
}

/// The quotas, under Kafka's own keys.
pub fn quotas(spec: &KafkaUserSpec) -> Result<BTreeMap<String, f64>, Problem> {
    let checked = checked_quotas("spec.quotas", spec.quotas.as_ref())?;
    Ok(checked.into_iter().map(|quota| (quota.key.to_owned(), quota.value)).collect())
}

/// The quotas that are set. `at` is the path of `quotas`.
pub fn checked_quotas(at: &str, quotas: Option<&Quotas>) -> Result<Vec<CheckedQuota>, Problem> {
    let asked = quotas.cloned().unwrap_or_default();
    let rate = |Quantity(text): Quantity| ((quantity::millis(text.trim()).unwrap_or_default() / 1000) as f64, text);
    let number = |value: f64| (value, value.to_string());
    let (a_rate, a_number) = ("give at least 1 byte, as a quantity such as 10Mi", "give a number above 0");
    let all = [
        ("producerByteRate", "producer_byte_rate", asked.producer_byte_rate.map(rate), a_rate),
        ("consumerByteRate", "consumer_byte_rate", asked.consumer_byte_rate.map(rate), a_rate),
        ("requestPercentage", "request_percentage", asked.request_percentage.map(number), a_number),
        ("controllerMutationRate", "controller_mutation_rate", asked.controller_mutation_rate.map(number), a_number),
    ];
    let checked = all.into_iter().filter_map(|(field, key, asked, advice)| {
        let (value, written) = asked?;
        let quota = (value > 0.0).then_some(CheckedQuota { field, key, value, written });
        Some(quota.ok_or_else(|| Problem::new(format!("{at}.{field}"), advice)))
    });
    checked.collect()
}
