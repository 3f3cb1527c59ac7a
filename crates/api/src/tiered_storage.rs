//! Kafka's tiered storage, which moves old segments to a remote store.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::RawConfig;
use crate::schema::settings;

/// With neither `plugin` nor `classPath`, the class is looked for on the server's own class path.
#[derive(JsonSchema, Serialize, Deserialize, Debug, Clone, PartialEq, Default)]
#[serde(rename_all = "camelCase")]
pub struct TieredStorage {
    /// The class that implements Kafka's `RemoteStorageManager`.
    #[schemars(length(min = 1, max = 255))]
    pub class_name: String,

    /// The entry of `spec.plugins` that has the class. Only brokers get it, and in a class loader of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 40))]
    pub plugin: Option<String>,

    /// In place of `plugin`: where `spec.image` or a volume has the jars, such as `/opt/kafka/plugins/tiering/*`. Entries are
    /// separated by colons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 4096))]
    pub class_path: Option<String>,

    /// The plugin's settings, without the prefix `rsm.config.`. A secret goes in `spec.configFrom`, with that prefix.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(schema_with = "settings")]
    pub config: RawConfig,

    /// `true`: the class, and the settings that say where segments are kept, may change although topics have remote data.
    /// Whatever you have not copied to the new place can no longer be read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_orphaned_data: bool,
}
