//! All the ACLs of the workers' principal. Pure.
//!
//! They are in one `KafkaUser`, which is refused as a whole. So each connector's rules are checked before they join.

use std::collections::BTreeMap;

use quorate_api::AclOperation::{Create, DescribeConfigs, Read, Write};
use quorate_api::{AclRule, KafkaConnectSpec, Problem, Tenant};
use quorate_kafka_config::spelling;

use crate::conditions::Phase;
use crate::connectors::acls;
use crate::connectors::connector::default_group;
use crate::connectors::wanted::WantedConnector;
use crate::dependents::limits::out_of_bounds;
use crate::dependents::resource::refused;
use crate::users::limits::objection_to;

/// The limit of a `KafkaUser`'s `spec.acls`.
const MOST_RULES: usize = 500;
const EXACTLY_ONCE: &str = "exactly.once.source.support";

pub struct Grants<'a> {
    /// The tenant that the `KafkaConnect`'s namespace is.
    home: Option<&'a Tenant>,
    /// By their text, which gives them a stable order.
    rules: BTreeMap<String, AclRule>,
}

impl<'a> Grants<'a> {
    /// With what the workers themselves need.
    pub fn new(spec: &KafkaConnectSpec, home: Option<&'a Tenant>) -> Self {
        let mut own = Vec::new();
        if let Some(identity) = spec.identity() {
            let group = &identity.group_id;
            own.push(acls::group(group, &[Read]));
            own.extend(identity.topics().map(|topic| acls::topic(topic, &[Read, Write, Create, DescribeConfigs])));
            let support = spec.config.get(EXACTLY_ONCE).and_then(spelling::flattened);
            if support.is_some_and(|support| !support.trim().eq_ignore_ascii_case("disabled")) {
                let ids = [format!("connect-cluster-{group}"), format!("{group}-*")];
                own.extend(ids.map(|id| acls::transactional_id(&id, &[Write])));
            }
        }
        let own = without_creation(own, home);
        Self { home, rules: own.into_iter().map(|rule| (acls::text(&rule), rule)).collect() }
    }

    /// Keeps a rule that a running config relies on, as far as the tenants' limits now go.
    pub fn keep(&mut self, connector: &str, rule: &AclRule, visitor: Option<&Tenant>) {
        if self.rules.len() < MOST_RULES && self.check(connector, rule, visitor).is_ok() {
            self.rules.entry(acls::text(rule)).or_insert_with(|| rule.clone());
        }
    }

    /// Adds the rules of all of one resource's connectors, or none. `visitor` is the tenant that its namespace is.
    pub fn add(&mut self, connectors: &mut [WantedConnector], visitor: Option<&Tenant>) -> Result<(), Phase> {
        let mut new = BTreeMap::new();
        for connector in connectors {
            connector.acls = without_creation(std::mem::take(&mut connector.acls), self.home.or(visitor));
            for rule in &connector.acls {
                self.check(&connector.name, rule, visitor)?;
                let text = acls::text(rule);
                if !self.rules.contains_key(&text) {
                    new.insert(text, rule.clone());
                }
            }
        }
        if self.rules.len() + new.len() > MOST_RULES {
            let why = format!(
                "the workers would have over {MOST_RULES} ACL rules: list prefixes such as shop.*, or use another KafkaConnect"
            );
            return Err(refused(Problem::new("spec.topics", why)));
        }
        self.rules.extend(new);
        Ok(())
    }

    fn check(&self, connector: &str, rule: &AclRule, visitor: Option<&Tenant>) -> Result<(), Phase> {
        let field = if rule.group.is_some() { "spec.groups" } else { "spec.topics" };
        if let Some(why) = acls::flaw(rule) {
            return Err(refused(Problem::new(field, format!("{}: {why}", acls::text(rule)))));
        }
        // Connect names that group. Other workers' sinks have such groups too, so it is a visitor's only by its name.
        let is_default_group = rule.pattern.is_none() && rule.group == Some(default_group(connector));
        let visitor = visitor.filter(|tenant| !(is_default_group && tenant.owns(connector)));
        let mut tenants = self.home.into_iter().chain(visitor);
        match tenants.find_map(|tenant| objection_to(tenant, rule)) {
            Some(why) if is_default_group && self.home.is_none() => {
                let why = format!("{why}. Create it again under such a name, or set consumer.override.group.id");
                Err(out_of_bounds(Problem::new("spec.connectorName", why)))
            }
            Some(why) if is_default_group => {
                Err(out_of_bounds(Problem::new("spec.config[consumer.override.group.id]", why)))
            }
            Some(why) => Err(out_of_bounds(Problem::new(field, why))),
            None => Ok(()),
        }
    }

    pub fn into_rules(self) -> Vec<AclRule> {
        self.rules.into_values().collect()
    }
}

/// A tenant's topics are made by `KafkaTopic`s.
fn without_creation(mut rules: Vec<AclRule>, tenant: Option<&Tenant>) -> Vec<AclRule> {
    if tenant.is_some() {
        rules.iter_mut().for_each(|rule| rule.operations.retain(|operation| *operation != Create));
        rules.retain(|rule| !rule.operations.is_empty());
    }
    rules
}

#[cfg(test)]
mod tests {
    use quorate_api::ConnectIdentity;
    use serde_json::{Value, json};

    use super::*;

    fn grants(config: Value, home: Option<&Tenant>) -> Grants<'_> {
        let mut spec: KafkaConnectSpec = serde_json::from_value(json!({"config": config})).unwrap();
        spec.set_identity(ConnectIdentity::derived("shop.", "n", "p"));
        Grants::new(&spec, home)
    }

    fn tenant(prefix: &str) -> Tenant {
        serde_json::from_value(json!({"namespace": "n", "prefixes": [prefix]})).unwrap()
    }

    fn with(acls: Vec<AclRule>) -> [WantedConnector; 1] {
        [WantedConnector { name: "c".into(), acls, ..Default::default() }]
    }

    #[test]
    fn the_workers_get_their_group_and_their_topics_and_nothing_else() {
        let topic = |name: &str| format!("topic shop.connect.n.p.{name}: Read, Write, Create, DescribeConfigs");
        let expected = ["group shop.connect.n.p: Read".to_owned(), topic("configs"), topic("offsets"), topic("status")];
        assert_eq!(Vec::from_iter(grants(json!({}), None).rules.into_keys()), expected);
        for (support, count) in [("Disabled", 4), ("preparing", 6), ("enabled", 6)] {
            assert_eq!(grants(json!({EXACTLY_ONCE: support}), None).rules.len(), count, "{support}");
        }
    }

    #[test]
    fn a_connector_stays_within_its_own_tenant_and_within_that_of_the_workers() {
        let (shop, eu) = (tenant("shop."), tenant("shop.eu."));
        let write = |name: &str| acls::topic(name, &[Write, Create]);
        let own_group = || acls::group("connect-c", &[Read]);
        let owner_of_c = tenant("c");
        for (home, visitor, rule, expected) in [
            (None, None, write("other"), Ok("topic other: Write, Create")),
            (Some(&shop), None, write("shop.*"), Ok("topic shop.*: Write")),
            (Some(&shop), None, write("other"), Err("spec.topics: ")),
            (Some(&shop), None, write("*"), Err("spec.topics: ")),
            (None, Some(&eu), write("shop.us.a"), Err("spec.topics: ")),
            (None, Some(&eu), write("shop.eu.a"), Ok("topic shop.eu.a: Write")),
            (None, Some(&eu), own_group(), Err("spec.connectorName: ")),
            (None, Some(&owner_of_c), own_group(), Ok("group connect-c: Read")),
            (Some(&shop), None, own_group(), Err("spec.config[consumer.override.group.id]: ")),
            (None, None, write("a b"), Err("spec.topics: ")),
        ] {
            let (mut grants, text) = (grants(json!({}), home), acls::text(&rule));
            match (grants.add(&mut with(vec![rule]), visitor), expected) {
                (Ok(()), Ok(added)) => assert!(grants.rules.contains_key(added), "{text}"),
                (Err(Phase::Stalled(why)), Err(field)) => {
                    assert!(why.message.starts_with(field) && grants.rules.len() == 4, "{text}: {why:?}")
                }
                _ => panic!("{text}"),
            }
        }
    }

    #[test]
    fn a_connector_with_too_many_rules_leaves_room_for_the_next() {
        let many = |count: usize| with((0..count).map(|n| acls::topic(&format!("t{n}"), &[Read])).collect());
        let mut grants = grants(json!({}), None);
        let outcomes = [MOST_RULES, MOST_RULES - 4, 10].map(|count| grants.add(&mut many(count), None).is_ok());
        assert_eq!((outcomes, grants.into_rules().len()), ([false, true, true], MOST_RULES));
    }

    #[test]
    fn a_rule_is_kept_only_while_it_is_allowed() {
        let (shop, eu) = (tenant("shop."), tenant("shop.eu."));
        for (topic, visitor, is_kept) in [("shop.a", None, true), ("other", None, false), ("shop.a", Some(&eu), false)]
        {
            let mut grants = grants(json!({}), Some(&shop));
            grants.keep("c", &acls::topic(topic, &[Read]), visitor);
            assert_eq!(grants.rules.len(), 4 + usize::from(is_kept), "{topic}");
        }
    }
}
