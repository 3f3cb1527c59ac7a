use std::collections::BTreeMap;

use kafka_protocol::messages::{
    DescribeConfigsRequest, IncrementalAlterConfigsRequest,
    describe_configs_request::DescribeConfigsResource,
    describe_configs_response::{DescribeConfigsResourceResult as Described, DescribeConfigsSynonym},
    incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig},
};
use kafka_protocol::protocol::StrBytes;

use super::{Connection, Error, error::accepted, text};

const NODE_RESOURCE: i8 = 4;
const LOGGERS_RESOURCE: i8 = 8;
const FROM_NODE_OVERRIDE: i8 = 2;
const FROM_CLUSTER_DEFAULT: i8 = 3;
const FROM_FILE: i8 = 4;
pub(super) const SET: i8 = 0;
pub(super) const DELETE: i8 = 1;
const ROOT_LOGGER: &str = "root";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConfigTarget {
    /// Send to that broker, or for a controller-only node to the active controller.
    Node(i32),
    /// Send to a broker, which validates it.
    ClusterDefault,
    /// Send to that node. Levels last until it stops.
    Loggers(i32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AlterMode {
    Apply,
    ValidateOnly,
}

/// One key on one node. Kafka hides every value of a password or of a key it does not know.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ConfigEntry {
    /// What the node runs with, in Kafka's spelling. The other three are as they were written.
    pub effective: Option<String>,
    pub node_override: Option<String>,
    pub cluster_default: Option<String>,
    /// From the file as it was when the process started.
    pub file: Option<String>,
}

impl ConfigTarget {
    fn resource(self) -> (i8, StrBytes) {
        match self {
            Self::Node(id) => (NODE_RESOURCE, text(id.to_string())),
            Self::ClusterDefault => (NODE_RESOURCE, text("")),
            Self::Loggers(id) => (LOGGERS_RESOURCE, text(id.to_string())),
        }
    }
}

impl Connection {
    /// Ask the node itself. Keys that it does not know are left out.
    pub async fn describe_node_config(
        &mut self,
        node: i32,
        keys: &[String],
    ) -> Result<BTreeMap<String, ConfigEntry>, Error> {
        // To Kafka an empty list means every key.
        let asked = match keys {
            [] => vec![text("node.id")],
            keys => keys.iter().map(text).collect(),
        };
        let described = self.describe(ConfigTarget::Node(node), Some(asked)).await?;
        Ok((described.iter())
            .map(|key| (key.name.to_string(), entry(key)))
            .filter(|(name, _)| keys.contains(name))
            .collect())
    }

    /// Ask any node. Values are as they were written; hidden ones are left out.
    pub async fn describe_cluster_defaults(&mut self) -> Result<BTreeMap<String, String>, Error> {
        let described = self.describe(ConfigTarget::ClusterDefault, None).await?;
        Ok(values(&described))
    }

    /// The keys that are set dynamically for one node, which must be asked itself, or with `None` for the whole cluster. A
    /// value that Kafka hides is `None`.
    pub async fn describe_dynamic_config(
        &mut self,
        node: Option<i32>,
    ) -> Result<BTreeMap<String, Option<String>>, Error> {
        let described = self.describe(node.map_or(ConfigTarget::ClusterDefault, ConfigTarget::Node), None).await?;
        let dynamic = |key: &Described| {
            let value = if node.is_some() { &synonym(key, FROM_NODE_OVERRIDE)?.value } else { &key.value };
            Some((key.name.to_string(), value.as_ref().map(ToString::to_string)))
        };
        Ok(described.iter().filter_map(dynamic).collect())
    }

    /// Ask the node itself. Gives the level of every logger that exists so far.
    pub async fn describe_loggers(&mut self, node: i32) -> Result<BTreeMap<String, String>, Error> {
        let described = self.describe(ConfigTarget::Loggers(node), None).await?;
        Ok(values(&described))
    }

    /// Sets each key, or deletes it for `None`, and leaves all others alone. Nodes apply the
    /// change a moment after this returns. Fewer `num.network.threads` may close this connection.
    pub async fn alter_config(
        &mut self,
        target: ConfigTarget,
        changes: &BTreeMap<String, Option<String>>,
        mode: AlterMode,
    ) -> Result<(), Error> {
        let mut changes: Vec<_> = changes.iter().collect();
        if let ConfigTarget::Loggers(_) = target {
            // Kafka sets a level on a whole subtree, so parents go before their children.
            changes.sort_by_key(|(name, _)| *name != ROOT_LOGGER);
        }
        let configs = changes.into_iter().map(|(name, value)| {
            AlterableConfig::default()
                .with_name(text(name))
                .with_config_operation(if value.is_some() { SET } else { DELETE })
                .with_value(value.as_ref().map(text))
        });
        let (kind, name) = target.resource();
        let resource = AlterConfigsResource::default()
            .with_resource_type(kind)
            .with_resource_name(name)
            .with_configs(configs.collect());
        let request = IncrementalAlterConfigsRequest::default()
            .with_resources(vec![resource])
            .with_validate_only(mode == AlterMode::ValidateOnly);
        let answer = self.call(&request).await?;
        let result = (answer.responses.first()).ok_or(Error::Incomplete("a result"))?;
        accepted(result.error_code, result.error_message.as_ref())
    }

    async fn describe(&mut self, target: ConfigTarget, keys: Option<Vec<StrBytes>>) -> Result<Vec<Described>, Error> {
        let (kind, name) = target.resource();
        let resource = DescribeConfigsResource::default()
            .with_resource_type(kind)
            .with_resource_name(name)
            .with_configuration_keys(keys);
        let request = DescribeConfigsRequest::default()
            .with_resources(vec![resource])
            .with_include_synonyms(matches!(target, ConfigTarget::Node(_)));
        let result = self.call(&request).await?.results.pop();
        let result = result.ok_or(Error::Incomplete("a result"))?;
        accepted(result.error_code, result.error_message.as_ref())?;
        Ok(result.configs)
    }
}

fn synonym(key: &Described, source: i8) -> Option<&DescribeConfigsSynonym> {
    key.synonyms.iter().find(|synonym| synonym.source == source && synonym.name == key.name)
}

fn entry(key: &Described) -> ConfigEntry {
    let from = |source| synonym(key, source)?.value.as_ref().map(ToString::to_string);
    ConfigEntry {
        effective: key.value.as_ref().map(ToString::to_string),
        node_override: from(FROM_NODE_OVERRIDE),
        cluster_default: from(FROM_CLUSTER_DEFAULT),
        file: from(FROM_FILE),
    }
}

fn values(described: &[Described]) -> BTreeMap<String, String> {
    (described.iter()).filter_map(|key| Some((key.name.to_string(), key.value.as_ref()?.to_string()))).collect()
}
