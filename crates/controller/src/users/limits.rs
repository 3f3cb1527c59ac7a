//! Which ACLs and quotas a tenant's users may have. Pure.

use std::collections::BTreeMap;

use quorate_api::checks::user::{self as checks, CheckedQuota};
use quorate_api::{AclRule, KafkaClusterRef, KafkaClusterSpec, KafkaUserSpec, Problem, Tenant};
use quorate_clients::kafka::{Acl, Operation, Permission, QuotaChanges, Quotas, ResourceType};

use crate::dependents::limits::{limit, one_of, outside_prefixes};
use crate::users::ledger::{Grant, Ledger};
use crate::users::rights::of_rule;

const READING: [Operation; 3] = [Operation::Read, Operation::Describe, Operation::DescribeConfigs];
/// Beyond reading. Any other operation lets a client create a topic, or change its partitions or settings.
const WRITING: [Operation; 2] = [Operation::Write, Operation::Delete];

pub fn check_acls(tenant: &Tenant, principal: &str, spec: &KafkaUserSpec) -> Result<(), Problem> {
    for (index, rule) in checks::acls(spec)?.iter().enumerate() {
        if let Some(message) = of_rule(principal, rule).iter().find_map(|acl| objection(tenant, acl)) {
            return Err(Problem::new(format!("spec.acls[{index}]"), message));
        }
    }
    Ok(())
}

/// Why a user of the tenant could not have this rule.
pub fn objection_to(tenant: &Tenant, rule: &AclRule) -> Option<String> {
    let spec = KafkaUserSpec {
        cluster: KafkaClusterRef { name: String::new(), namespace: None },
        username: None,
        secret_name: None,
        secret_labels: Default::default(),
        secret_annotations: Default::default(),
        authentication: None,
        acls: vec![rule.clone()],
        quotas: None,
    };
    check_acls(tenant, "", &spec).err().map(|problem| problem.message)
}

/// A prefixed ACL is within a prefix if its name is, and the wildcard `*` is within none.
fn objection(tenant: &Tenant, acl: &Acl) -> Option<String> {
    let Acl { name, operation, .. } = acl;
    let outside = || format!("{name:?} {}", outside_prefixes(tenant));
    match acl.resource_type {
        ResourceType::Topic if tenant.owns(name) => {
            let is_fit =
                acl.permission == Permission::Deny || READING.contains(operation) || WRITING.contains(operation);
            (!is_fit).then(|| {
                format!(
                    "a tenant cannot grant {operation:?} on topics, as a client could then get past {} and maxPartitions: choose from Read, Write, Delete, Describe and DescribeConfigs, and make topics with a KafkaTopic",
                    limit(tenant, "minReplicas")
                )
            })
        }
        ResourceType::Topic if tenant.may_read(name) => (!READING.contains(operation)).then(|| {
            let limit = limit(tenant, "readPrefixes");
            format!("{name:?} is only within {limit}: choose from Read, Describe and DescribeConfigs")
        }),
        ResourceType::Topic if READING.contains(operation) && !tenant.read_prefixes.is_empty() => {
            Some(format!("{}, or from its readPrefixes with {}", outside(), one_of(&tenant.read_prefixes)))
        }
        ResourceType::Topic | ResourceType::Group | ResourceType::TransactionalId => (!tenant.owns(name)).then(outside),
        _ if *operation == Operation::IdempotentWrite => Some(
            "a tenant has no ACL on the cluster, and Write on a topic already allows idempotence: remove it".into(),
        ),
        _ => Some(format!("a tenant has no ACL on the cluster, only within {}: remove it", limit(tenant, "prefixes"))),
    }
}

/// Refuses a quota above the tenant's, and gives `quotas` the tenant's for each that the spec leaves out.
pub fn apply_ceilings(tenant: &Tenant, spec: &KafkaUserSpec, quotas: &mut Quotas) -> Result<(), Problem> {
    let asked = checks::checked_quotas("spec.quotas", spec.quotas.as_ref())?;
    for ceiling in ceilings(tenant)? {
        if let Some(above) = asked.iter().find(|asked| asked.key == ceiling.key && asked.value > ceiling.value) {
            let message = format!(
                "{} is above {}: set at most {}, or leave it out",
                above.written,
                limit(tenant, &format!("quotas.{}", ceiling.field)),
                ceiling.written
            );
            return Err(Problem::new(format!("spec.quotas.{}", ceiling.field), message));
        }
        quotas.entry(ceiling.key.to_owned()).or_insert(ceiling.value);
    }
    Ok(())
}

fn ceilings(tenant: &Tenant) -> Result<Vec<CheckedQuota>, Problem> {
    checks::checked_quotas(&limit(tenant, "quotas"), tenant.quotas.as_ref())
}

/// The tenants' principals whose specs are refused or cannot be read. Such a principal keeps what it has, but only as
/// far as its tenant's limits now go. Otherwise a tenant could keep a grant by leaving its user `Stalled`.
pub struct Confined<'a>(BTreeMap<String, &'a Tenant>);

impl<'a> Confined<'a> {
    pub fn new(spec: &'a KafkaClusterSpec, ledger: &Ledger, grants: &BTreeMap<&str, Grant<'_>>) -> Self {
        let mut confined = BTreeMap::new();
        for (principal, grant) in grants {
            if grant.rights.is_none()
                && ledger.holder(principal) == Some(grant.holder)
                && let Some(tenant) = grant.namespace.and_then(|namespace| spec.tenant(namespace))
            {
                confined.insert((*principal).to_owned(), tenant);
            }
        }
        Self(confined)
    }

    /// Without `User:`.
    pub fn principals(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// The ACLs to remove. A denial stays, since removing it could only allow more.
    pub fn excess_acls(&self, found: &[Acl]) -> Vec<Acl> {
        let is_excess = |acl: &&Acl| {
            let tenant = acl.principal.strip_prefix("User:").and_then(|principal| self.0.get(principal));
            acl.permission != Permission::Deny && tenant.is_some_and(|tenant| objection(tenant, acl).is_some())
        };
        found.iter().filter(is_excess).cloned().collect()
    }

    /// The changes that bring each quota that is missing or too high to its ceiling.
    pub fn excess_quotas(&self, found: &BTreeMap<String, Quotas>) -> Vec<(String, QuotaChanges)> {
        let mut all = Vec::new();
        for (principal, tenant) in &self.0 {
            let mut changes = QuotaChanges::new();
            for CheckedQuota { key, value, .. } in ceilings(tenant).unwrap_or_default() {
                if found.get(principal).and_then(|quotas| quotas.get(key)).is_none_or(|current| *current > value) {
                    changes.insert(key.to_owned(), Some(value));
                }
            }
            all.extend((!changes.is_empty()).then(|| (principal.clone(), changes)));
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::users::rights::Rights;

    fn tenant() -> Tenant {
        let quotas = json!({"producerByteRate": "2Ki", "requestPercentage": 50});
        let tenant =
            json!({"namespace": "billing", "prefixes": ["billing."], "readPrefixes": ["public."], "quotas": quotas});
        serde_json::from_value(tenant).unwrap()
    }

    fn user(field: &str, value: Value) -> KafkaUserSpec {
        serde_json::from_value(json!({"cluster": {"name": "k"}, field: value})).unwrap()
    }

    /// From words such as `Allow Read topic Prefixed billing.`.
    fn rule(words: &str) -> Value {
        let [permission, operation, resource, pattern, name] = Vec::from_iter(words.split(' '))[..] else {
            panic!("{words}")
        };
        let name = if resource == "cluster" { json!(true) } else { json!(name) };
        json!({"permission": permission, "operations": [operation], resource: name, "pattern": pattern})
    }

    #[test]
    fn an_acl_stays_within_the_prefixes() {
        let outside = Some("is outside the cluster's spec.tenants[billing].prefixes");
        let (read_only, no_admin) = (Some("spec.tenants[billing].readPrefixes"), Some("make topics with a KafkaTopic"));
        let no_cluster = Some("no ACL on the cluster");
        for (words, expected) in [
            ("Allow Read topic Prefixed billing.", None),
            ("Allow Write topic Literal billing.invoices", None),
            ("Allow Delete topic Prefixed billing.eu.", None),
            ("Allow Read topic Prefixed public.", None),
            ("Allow DescribeConfigs topic Literal public.rates", None),
            ("Allow All group Prefixed billing.", None),
            ("Allow Write transactionalId Prefixed billing.", None),
            ("Deny All topic Literal billing.salaries", None),
            ("Deny Read topic Literal public.rates", None),
            // Wildcards, a shorter prefix, and others' names.
            ("Allow Read topic Literal *", outside),
            ("Allow Read group Literal *", outside),
            ("Allow Write transactionalId Literal *", outside),
            ("Allow Read topic Prefixed billing", outside),
            ("Allow Read topic Prefixed pub", outside),
            ("Allow Read group Prefixed b", outside),
            ("Allow Describe topic Literal shop.orders", outside),
            ("Allow Write topic Literal billing_invoices", outside),
            ("Allow Write topic Literal Billing.invoices", outside),
            ("Allow Read topic Literal __consumer_offsets", outside),
            ("Allow Delete group Literal shop.checkout", outside),
            ("Allow Write transactionalId Literal shop.checkout", outside),
            ("Deny Read topic Literal shop.orders", outside),
            ("Deny All topic Literal *", outside),
            // Only topics are read within readPrefixes.
            ("Allow Write topic Literal public.rates", read_only),
            ("Allow Delete topic Prefixed public.", read_only),
            ("Allow All topic Prefixed public.", read_only),
            ("Allow Read group Literal public.readers", outside),
            ("Allow Write transactionalId Literal public.writers", outside),
            // Create is also what lets a client's first request create a topic.
            ("Allow Create topic Prefixed billing.", no_admin),
            ("Allow Alter topic Literal billing.invoices", no_admin),
            ("Allow AlterConfigs topic Literal billing.invoices", no_admin),
            ("Allow All topic Prefixed billing.", no_admin),
            ("Allow Alter cluster Literal -", no_cluster),
            ("Allow Create cluster Literal -", no_cluster),
            ("Allow Describe cluster Literal -", no_cluster),
            ("Deny All cluster Literal -", no_cluster),
            ("Allow IdempotentWrite cluster Literal -", Some("already allows idempotence")),
        ] {
            let spec = user("acls", json!([rule("Allow Read topic Prefixed billing."), rule(words)]));
            let problem = check_acls(&tenant(), "billing.app", &spec).err();
            assert_eq!(problem.as_ref().map(|it| it.field.as_str()), expected.map(|_| "spec.acls[1]"), "{words}");
            assert!(problem.iter().zip(expected).all(|(it, cause)| it.message.contains(cause)), "{words}: {problem:?}");
        }
    }

    #[test]
    fn the_tenants_quotas_are_the_default_and_the_ceiling() {
        for (asked, expected) in [
            (json!(null), Ok(vec![2048.0, 50.0])),
            (json!({"producerByteRate": "1Ki"}), Ok(vec![1024.0, 50.0])),
            (json!({"producerByteRate": 2048, "requestPercentage": 50}), Ok(vec![2048.0, 50.0])),
            (json!({"consumerByteRate": "1M"}), Ok(vec![1e6, 2048.0, 50.0])),
            (json!({"producerByteRate": 2049}), Err("spec.quotas.producerByteRate".to_owned())),
            (json!({"requestPercentage": 50.5}), Err("spec.quotas.requestPercentage".to_owned())),
        ] {
            let spec = user("quotas", asked.clone());
            let mut quotas = checks::quotas(&spec).unwrap();
            let outcome = apply_ceilings(&tenant(), &spec, &mut quotas).map_err(|problem| problem.field);
            assert_eq!(outcome.map(|()| Vec::from_iter(quotas.into_values())), expected, "{asked}");
        }
    }

    #[test]
    fn a_confined_principal_loses_only_what_is_out_of_bounds() {
        let tenant = tenant();
        let confined = Confined(BTreeMap::from([("billing.app".to_owned(), &tenant)]));
        for (principal, words, is_removed) in [
            ("billing.app", "Allow Write topic Prefixed billing.", false),
            ("billing.app", "Allow Read topic Prefixed shop.", true),
            ("billing.app", "Allow All topic Prefixed billing.", true),
            ("billing.app", "Allow Alter cluster Literal -", true),
            ("billing.app", "Deny Read topic Literal *", false),
            ("shop.app", "Allow Read topic Prefixed shop.", false),
        ] {
            let found = Vec::from_iter(Rights::of_user(principal, &user("acls", json!([rule(words)]))).unwrap().acls);
            assert_eq!(confined.excess_acls(&found).len(), usize::from(is_removed), "{principal}: {words}");
        }
        for (rate, expected) in
            [(Some(1.0), None), (Some(2048.0), None), (Some(2049.0), Some(2048.0)), (None, Some(2048.0))]
        {
            let mut quotas = Quotas::from([("request_percentage".to_owned(), 50.0)]);
            quotas.extend(rate.map(|rate| ("producer_byte_rate".to_owned(), rate)));
            let changes = confined.excess_quotas(&BTreeMap::from([("billing.app".to_owned(), quotas)]));
            assert_eq!(changes.first().and_then(|(_, changes)| changes["producer_byte_rate"]), expected, "{rate:?}");
        }
    }
}
