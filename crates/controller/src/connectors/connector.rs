//! What a `KafkaConnector` asks for.

use quorate_api::AclOperation::{Create, DescribeConfigs, Read, Write};
use quorate_api::{AclOperation, AclRule, ConnectorFacts, KafkaConnectorSpec, Problem};
use quorate_clients::connect::{CLASS, Config, NAME, TASKS};

use crate::conditions::Phase;
use crate::connectors::wanted::{Wanted, WantedConnector};
use crate::connectors::{acls, settings};
use crate::dependents::resource::{Dependent, refused};
use crate::reader::Reader;

pub type Resource = Dependent<KafkaConnectorSpec, ConnectorFacts>;

/// Each implies `Describe`.
const READING: &[AclOperation] = &[Read, DescribeConfigs];
const WRITING: &[AclOperation] = &[Write, Create, DescribeConfigs];

const SINK_TOPICS: &str = "topics";
const SINK_PATTERN: &str = "topics.regex";
const SINK_GROUP: &str = "consumer.override.group.id";
const DEAD_LETTERS: &str = "errors.deadletterqueue.topic.name";

pub fn name(resource: &Resource) -> &str {
    let given = resource.spec.as_ref().ok().and_then(|spec| spec.connector_name.as_deref());
    given.unwrap_or(&resource.owner.name)
}

/// The group that Connect gives a sink.
pub fn default_group(connector: &str) -> String {
    format!("connect-{connector}")
}

pub async fn wanted(io: &Reader, resource: &Resource) -> Wanted {
    let spec = match &resource.spec {
        Ok(spec) => spec,
        Err(problem) => return Wanted::new(Default::default(), Err(refused(problem.clone()))),
    };
    let connectors = async {
        let connector = without_secrets(name(resource), spec).map_err(refused)?;
        let secrets = settings::resolve(io, &resource.owner.namespace, &spec.config_from).await?;
        Ok::<_, Phase>(vec![WantedConnector { secrets, ..connector }])
    };
    Wanted::new(spec.state.unwrap_or_default(), connectors.await)
}

/// For a preview, whose Secrets may come with the same change.
pub fn with_empty_secrets(resource: &Resource) -> Result<Vec<WantedConnector>, Problem> {
    let spec = resource.spec.as_ref().map_err(Clone::clone)?;
    let secrets = spec.config_from.iter().map(|setting| (setting.key.clone(), String::new())).collect();
    Ok(vec![WantedConnector { secrets, ..without_secrets(name(resource), spec)? }])
}

fn without_secrets(name: &str, spec: &KafkaConnectorSpec) -> Result<WantedConnector, Problem> {
    // A path of the REST API has each of them.
    if name.trim() != name || name.contains(char::is_control) || name.contains(['/', '\\', '%', '$']) || is_dots(name) {
        let why = "a name has no control character, none of / \\ % $, no space around it, and not only dots";
        return Err(Problem::new("spec.connectorName", why));
    }
    let class = spec.class.trim();
    if is_dots(class) || !class.chars().all(|letter| letter.is_alphanumeric() || "._$".contains(letter)) {
        return Err(Problem::new("spec.class", "give the name of a Java class, with its package"));
    }

    let mut config = settings::checked("spec.config", &spec.config)?;
    let tasks = spec.tasks.unwrap_or(1).to_string();
    for (key, field, value) in
        [(NAME, "connectorName", name), (CLASS, "class", class), (TASKS, "tasks", tasks.as_str())]
    {
        if config.insert(key.to_owned(), value.to_owned()).is_some_and(|given| given.trim() != value) {
            return Err(Problem::new(format!("spec.config[{key}]"), format!("set spec.{field} instead")));
        }
    }
    config.remove(NAME);
    Ok(WantedConnector { name: name.to_owned(), acls: rules(name, spec, &config)?, config, ..Default::default() })
}

fn is_dots(text: &str) -> bool {
    text.chars().all(|letter| letter == '.')
}

fn rules(name: &str, spec: &KafkaConnectorSpec, config: &Config) -> Result<Vec<AclRule>, Problem> {
    let listed = spec.topics.clone().unwrap_or_default();
    let setting = |key: &str| config.get(key).map(|value| value.trim()).filter(|value| !value.is_empty());
    let mut rules = Vec::new();
    for (field, topics, operations) in [("read", &listed.read, READING), ("write", &listed.write, WRITING)] {
        for (index, topic) in topics.iter().enumerate() {
            rules.push((format!("spec.topics.{field}[{index}]"), acls::topic(topic, operations)));
        }
    }
    for (index, group) in spec.groups.iter().enumerate() {
        rules.push((format!("spec.groups[{index}]"), acls::group(group, &[Read])));
    }
    if setting(SINK_TOPICS).or(setting(SINK_PATTERN)).is_some() {
        let (field, group) = match setting(SINK_GROUP) {
            Some(group) => (format!("spec.config[{SINK_GROUP}]"), group.to_owned()),
            None => ("spec.connectorName".to_owned(), default_group(name)),
        };
        if group.ends_with('*') {
            return Err(Problem::new(field, "a sink's group cannot end in *, which an ACL would take for a wildcard"));
        }
        // Resetting a sink's offsets deletes its group.
        rules.push((field, acls::group(&group, &[Read, AclOperation::Delete])));
    }
    let mut checked = Vec::new();
    for (field, rule) in rules {
        match acls::flaw(&rule) {
            Some(why) => return Err(Problem::new(field, why)),
            None => checked.push(rule),
        }
    }

    // A source may have a setting of the same name that means something else, so only plain names count.
    for (key, operations) in [(SINK_TOPICS, READING), (DEAD_LETTERS, WRITING)] {
        let names = setting(key).unwrap_or_default().split(',').filter(|topic| !topic.contains('*'));
        let named = names.map(|topic| acls::topic(topic, operations)).filter(|rule| acls::flaw(rule).is_none());
        for rule in named {
            if !checked.contains(&rule) {
                checked.push(rule);
            }
        }
    }
    Ok(checked)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn connector(mut spec: Value) -> Result<WantedConnector, Problem> {
        spec["connect"] = json!({"name": "pipes"});
        if spec["class"].is_null() {
            spec["class"] = json!(" a.B ");
        }
        let spec: KafkaConnectorSpec = serde_json::from_value(spec).unwrap();
        without_secrets(spec.connector_name.as_deref().unwrap_or("c"), &spec)
    }

    #[test]
    fn a_connector_gets_acls_for_what_it_lists_and_never_a_wildcard_unasked() {
        let (read, write) = ("Read, DescribeConfigs", "Write, Create, DescribeConfigs");
        let own_group = || "group connect-c: Read, Delete".to_owned();
        for (spec, expected) in [
            (json!({}), vec![]),
            (json!({"topics": {"write": ["shop.*"]}}), vec![format!("topic shop.*: {write}")]),
            (json!({"groups": ["history"]}), vec!["group history: Read".to_owned()]),
            (json!({"config": {"topics.regex": ".*"}}), vec![own_group()]),
            (json!({"config": {"topics": "*"}}), vec![own_group()]),
            (
                json!({"topics": {"read": ["a"]}, "config": {"topics": "a, b", DEAD_LETTERS: "dead"}}),
                vec![
                    format!("topic a: {read}"),
                    own_group(),
                    format!("topic b: {read}"),
                    format!("topic dead: {write}"),
                ],
            ),
            (
                json!({"config": {"topics.regex": "a.*", SINK_GROUP: "shop.sink"}}),
                vec!["group shop.sink: Read, Delete".to_owned()],
            ),
        ] {
            let found = Vec::from_iter(connector(spec.clone()).unwrap().acls.iter().map(acls::text));
            assert_eq!(found, expected, "{spec}");
        }
    }

    #[test]
    fn a_refusal_names_its_field() {
        for (spec, expected) in [
            (json!({"tasks": 3, "config": {"name": "c", "tasks.max": "3", "connector.class": "a.B"}}), None),
            (json!({"config": {"tasks.max": 3}}), Some("spec.config[tasks.max]")),
            (json!({"config": {"name": "other"}}), Some("spec.config[name]")),
            (json!({"class": "${env:CLASS}"}), Some("spec.class")),
            (json!({"class": ".."}), Some("spec.class")),
            (json!({"connectorName": ".."}), Some("spec.connectorName")),
            (json!({"connectorName": "${env:NAME}"}), Some("spec.connectorName")),
            (json!({"connectorName": "Shop_DB -> lake"}), None),
            (json!({"topics": {"read": ["a", "b.*c"]}}), Some("spec.topics.read[1]")),
            (json!({"config": {"topics": "a", SINK_GROUP: "*"}}), Some("spec.config[consumer.override.group.id]")),
        ] {
            assert_eq!(connector(spec.clone()).err().map(|problem| problem.field).as_deref(), expected, "{spec}");
        }
    }
}
