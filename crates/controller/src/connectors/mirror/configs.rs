//! A mirror as MirrorMaker's two connectors. Pure.

use std::collections::BTreeMap;

use quorate_api::mirror_keys::{
    COPIES_HEARTBEATS, OFFSET_SYNCS_LOCATION, POLICY, SYNCS_ACLS, SYNCS_CONFIGS, SYNCS_OFFSETS,
};
use quorate_api::{AclRule, KafkaMirrorSpec};

use crate::connectors::mirror::names::{self, CHECKPOINT_CONNECTOR, Names, SOURCE_CONNECTOR};
use crate::connectors::mirror::selection::Filter;
use crate::connectors::wanted::WantedConnector;
use crate::objects::owner::Owner;

type Settings = BTreeMap<String, String>;

const PACKAGE: &str = "org.apache.kafka.connect.mirror";
const BYTES: &str = "org.apache.kafka.connect.converters.ByteArrayConverter";
/// As a replication factor: the brokers' default.
const BROKERS_DEFAULT: &str = "-1";
const DEFAULT_TASKS: i32 = 4;

/// The default converter for headers would turn each one's bytes into base64.
const OF_BOTH: [(&str, &str); 3] = [("key.converter", BYTES), ("value.converter", BYTES), ("header.converter", BYTES)];
const OF_SOURCE_CONNECTOR: [(&str, &str); 8] = [
    ("replication.factor", BROKERS_DEFAULT),
    ("offset-syncs.topic.replication.factor", BROKERS_DEFAULT),
    ("refresh.topics.interval.seconds", "30"),
    // These belong to the target's KafkaTopics and KafkaUsers.
    (SYNCS_CONFIGS, "false"),
    (SYNCS_ACLS, "false"),
    (COPIES_HEARTBEATS, "false"),
    // Or the records of an aborted transaction would be ordinary ones on the target.
    ("source.consumer.isolation.level", "read_committed"),
    ("config.properties.exclude", UNCOPIED_TOPIC_SETTINGS),
];
const OF_CHECKPOINT_CONNECTOR: [(&str, &str); 6] = [
    ("checkpoints.topic.replication.factor", BROKERS_DEFAULT),
    ("refresh.groups.interval.seconds", "30"),
    ("emit.checkpoints.interval.seconds", "10"),
    (SYNCS_OFFSETS, "true"),
    ("sync.group.offsets.interval.seconds", "10"),
    // Or a task that starts early could have an internal topic created without compaction.
    ("target.consumer.allow.auto.create.topics", "false"),
];
/// MirrorMaker's own list, and those with which the target could refuse the topic or its old records.
const UNCOPIED_TOPIC_SETTINGS: &str = ".*throttled.replicas,min.insync.replicas,unclean.leader.election.enable,\
    message.timestamp.*,message.format.version,message.downconversion.enable,remote.*,local.retention.*,confluent.*";
/// The starts of the keys that are about the copied records. They would damage checkpoints, or be refused for them.
const ONLY_FOR_RECORDS: [&str; 8] = [
    "errors.",
    "exactly.once.",
    "header.converter",
    "key.converter",
    "predicates",
    "transaction.boundary",
    "transforms",
    "value.converter",
];
/// Certificates count too, since a spec can name any key of a Secret as one.
const SECRET_CLIENT_KEYS: [&str; 4] =
    ["sasl.jaas.config", "ssl.keystore.certificate.chain", "ssl.keystore.key", "ssl.truststore.certificates"];

/// Has no `Debug`, as it holds secrets.
pub struct Mirror<'a> {
    pub owner: &'a Owner,
    pub spec: &'a KafkaMirrorSpec,
    pub names: &'a Names,
    pub topics: Filter,
    /// The settings of a Java client of each cluster.
    pub source: Settings,
    pub target: Settings,
    /// `spec.config`, as text.
    pub config: Settings,
    /// `spec.configFrom`, with its values.
    pub config_from: Settings,
    pub target_acls: Vec<AclRule>,
}

impl Mirror<'_> {
    /// The source connector comes first, since it creates a topic that the other's tasks must find at their start.
    pub fn connectors(&self) -> Vec<WantedConnector> {
        let tasks = self.spec.tasks.unwrap_or(DEFAULT_TASKS);
        let mut records = self.connector(SOURCE_CONNECTOR, tasks, &OF_SOURCE_CONNECTOR, &[]);
        records.acls = self.target_acls.clone();
        if !self.spec.has_groups() {
            return vec![records];
        }
        let mut offsets = self.connector(CHECKPOINT_CONNECTOR, 1, &OF_CHECKPOINT_CONNECTOR, &ONLY_FOR_RECORDS);
        offsets.acls = self.target_acls.clone();
        let groups = Filter::of_groups(self.spec);
        offsets.config.insert("groups".to_owned(), groups.included.join(","));
        offsets.config.insert("groups.exclude".to_owned(), groups.excluded.join(","));
        vec![records, offsets]
    }

    /// It does not get the user's keys that start with one of `left_out`.
    fn connector(&self, class: &str, tasks: i32, defaults: &[(&str, &str)], left_out: &[&str]) -> WantedConnector {
        let (mut config, mut secrets) = (Settings::new(), Settings::new());
        config.extend(OF_BOTH.iter().chain(defaults).map(|(key, value)| ((*key).to_owned(), (*value).to_owned())));
        let policy = if self.spec.is_prefixed() { "DefaultReplicationPolicy" } else { "IdentityReplicationPolicy" };
        config.insert(POLICY.to_owned(), format!("{PACKAGE}.{policy}"));
        for (side, client) in [("source", &self.source), ("target", &self.target)] {
            for (key, value) in client {
                let settings = if SECRET_CLIENT_KEYS.contains(&key.as_str()) { &mut secrets } else { &mut config };
                settings.insert(format!("{side}.cluster.{key}"), value.clone());
            }
        }

        let is_taken = |key: &str| !left_out.iter().any(|start| key.starts_with(start));
        for (key, value) in self.config.iter().filter(|(key, _)| is_taken(key)) {
            secrets.remove(key);
            config.insert(key.clone(), value.clone());
        }
        for (key, value) in self.config_from.iter().filter(|(key, _)| is_taken(key)) {
            config.remove(key);
            secrets.insert(key.clone(), value.clone());
        }

        // By default on the target, so that a mirror writes nothing to its source, and outlives it.
        let location = if self.names.syncs_on_source { "source" } else { "target" };
        let from_fields = [
            ("connector.class", format!("{PACKAGE}.{class}")),
            ("tasks.max", tasks.to_string()),
            ("source.cluster.alias", self.names.source_alias.clone()),
            ("target.cluster.alias", self.names.target_alias.clone()),
            ("topics", self.topics.included.join(",")),
            ("topics.exclude", self.topics.excluded.join(",")),
            (OFFSET_SYNCS_LOCATION, location.to_owned()),
        ];
        config.extend(from_fields.map(|(key, value)| (key.to_owned(), value)));
        let name = names::connector(self.owner, self.spec, class);
        WantedConnector { name, config, secrets, acls: Vec::new(), may_have_no_tasks: true }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::connectors::mirror::sample::spec;
    use crate::ports::kubernetes::Kind;

    fn settings(pairs: &[(&str, &str)]) -> Settings {
        pairs.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect()
    }

    fn connectors(more: Value, config: &[(&str, &str)], config_from: &[(&str, &str)]) -> Vec<WantedConnector> {
        let (owner, spec) = (Owner::new(Kind::KafkaMirror, "dr", "from-east", "uid"), spec(more));
        let names = Names::new(&owner.name, &spec, Some("west")).unwrap();
        let mirror = Mirror {
            owner: &owner,
            spec: &spec,
            names: &names,
            topics: Filter::of_topics(&spec, &["connect.configs"]),
            source: settings(&[("bootstrap.servers", "east:9093"), ("sasl.jaas.config", "hunter2")]),
            target: settings(&[("bootstrap.servers", "west:9093"), ("ssl.keystore.key", "hunter3")]),
            config: settings(config),
            config_from: settings(config_from),
            target_acls: Vec::new(),
        };
        mirror.connectors()
    }

    #[test]
    fn the_two_connectors_agree_and_have_no_secret_in_their_config() {
        let both = connectors(json!({}), &[], &[]);
        let names = Vec::from_iter(both.iter().map(|connector| connector.name.as_str()));
        assert_eq!(names, ["dr.from-east.MirrorSourceConnector", "dr.from-east.MirrorCheckpointConnector"]);
        for connector in &both {
            for (key, value) in [
                ("source.cluster.alias", "east"),
                ("target.cluster.bootstrap.servers", "west:9093"),
                ("topics", r"shop\..*"),
                ("offset-syncs.topic.location", "target"),
                ("replication.policy.class", "org.apache.kafka.connect.mirror.IdentityReplicationPolicy"),
                ("header.converter", BYTES),
            ] {
                assert_eq!(connector.config[key], value);
            }
            assert!(connector.config["topics.exclude"].ends_with(r",connect\.configs"));
            let secrets =
                [("source.cluster.sasl.jaas.config", "hunter2"), ("target.cluster.ssl.keystore.key", "hunter3")];
            assert_eq!(connector.secrets, settings(&secrets));
            assert!(!format!("{:?}", connector.config).contains("hunter"));
        }
        assert_eq!([&both[1].config["groups"], &both[1].config["sync.group.offsets.enabled"]], [".*", "true"]);
    }

    #[test]
    fn the_users_settings_replace_defaults_and_leave_checkpoints_as_they_are() {
        let config = [("replication.factor", "5"), ("transforms", "mask"), ("key.converter", "a.B")];
        let both = connectors(json!({"connectorName": "a->b"}), &config, &[("source.cluster.sasl.jaas.config", "own")]);
        let [records, offsets] = &both[..] else { panic!("there are two") };
        assert_eq!(records.name, "a->b.MirrorSourceConnector");
        assert!(config.iter().all(|(key, value)| records.config[*key] == *value));
        assert_eq!((offsets.config.get("transforms"), offsets.config["key.converter"].as_str()), (None, BYTES));
        assert_eq!(offsets.secrets["source.cluster.sasl.jaas.config"], "own");
        assert_eq!(connectors(json!({"groups": []}), &[], &[]).len(), 1);
    }
}
