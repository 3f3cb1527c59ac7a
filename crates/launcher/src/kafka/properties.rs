//! A node's `server.properties`.

use quorate_node_spec::{
    Addresses, CONTROLLER_PORT, Kafka, LiveSpec, Principals, REPLICATION_PORT, Settings, file, path,
};

use super::{KEYSTORE, listeners};
use crate::node::Node;

const STANDARD_AUTHORIZER: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
/// Starts the settings of the clients through which a broker reads and writes the metadata of remote segments.
const METADATA_CLIENT: &str = "rlmm.config.remote.log.metadata.common.client.";

pub struct Sources<'a> {
    pub node: &'a Node,
    pub server: &'a Kafka,
    pub live: &'a LiveSpec,
    pub secret: &'a Settings,
    pub zone: Option<String>,
    /// What exposed listeners advertise.
    pub addresses: Addresses,
    pub principals: Principals,
}

impl Sources<'_> {
    pub fn settings(&self) -> Settings {
        let live = self.live.settings.get(&self.server.version);
        let weakest_first: [Settings; 6] = [
            self.server.listeners.iter().flat_map(listeners::defaults).collect(),
            self.live.defaults.clone(),
            live.cloned().unwrap_or_default(),
            self.server.settings.clone(),
            self.secret.clone(),
            self.server.listeners.iter().flat_map(listeners::own).collect(),
        ];
        weakest_first.into_iter().flat_map(|source| self.with_kafkas_names(source)).chain(self.own()).collect()
    }

    fn with_kafkas_names(&self, mut settings: Settings) -> Settings {
        for listener in &self.server.listeners {
            let name = self.server.layout.listener_name(&listener.name, listener.port);
            settings = listeners::rename(settings, listener, &name);
        }
        settings
    }

    /// The settings that Quorate manages. They override every other source.
    fn own(&self) -> Settings {
        let Kafka { controller, broker, .. } = *self.server;
        let layout = &self.server.layout;
        let own_listeners = [
            (controller, &layout.controller_listener, CONTROLLER_PORT),
            (broker, &layout.replication_listener, REPLICATION_PORT),
        ];
        let (mut bound, mut advertised, mut protocols) = (Vec::new(), Vec::new(), Vec::new());
        for (is_open, name, port) in own_listeners {
            protocols.push(format!("{name}:SSL"));
            bound.extend(is_open.then(|| format!("{name}://:{port}")));
            advertised.extend(is_open.then(|| format!("{name}://{}:{port}", self.node.host)));
        }
        for listener in &self.server.listeners {
            let (name, port) = (layout.listener_name(&listener.name, listener.port).to_uppercase(), listener.port);
            let outside = self.addresses.get(&listener.name).filter(|_| listener.exposed).cloned();
            protocols.push(format!("{name}:{}", listeners::protocol(listener)));
            bound.push(format!("{name}://:{port}"));
            advertised.push(format!("{name}://{}", outside.unwrap_or_else(|| format!("{}:{port}", self.node.host))));
        }
        let roles: Vec<_> = [(broker, "broker"), (controller, "controller")]
            .into_iter()
            .filter_map(|(has, role)| has.then_some(role))
            .collect();
        let log_directories: Vec<_> =
            layout.volumes.iter().map(|volume| volume.log_path(self.node.id).display().to_string()).collect();

        let mut own = Settings::from(
            [
                ("node.id", self.node.id.to_string()),
                ("process.roles", roles.join(",")),
                ("log.dirs", log_directories.join(",")),
                ("listeners", bound.join(",")),
                ("advertised.listeners", advertised.join(",")),
                ("listener.security.protocol.map", protocols.join(",")),
                ("controller.listener.names", layout.controller_listener.clone()),
                ("inter.broker.listener.name", layout.replication_listener.clone()),
                ("controller.quorum.bootstrap.servers", self.live.peers.join(",")),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        // With the bootstrap servers alone, a controller of a static quorum would not vote, nor a broker register.
        if !self.live.static_voters.is_empty() {
            own.insert("controller.quorum.voters".into(), self.live.static_voters.join(","));
        }
        own.extend(self.zone.iter().filter(|_| broker).map(|zone| ("broker.rack".to_owned(), zone.clone())));
        if let Some(theirs) = &self.server.super_users {
            let class = self.server.authorizer.as_deref().unwrap_or(STANDARD_AUTHORIZER);
            own.insert("authorizer.class.name".into(), class.into());
            own.insert("super.users".into(), [self.principals.super_users.as_slice(), theirs].concat().join(";"));
        }
        let truststore = format!("{}/{}", path::TLS, file::CA);
        let stores = [
            ("keystore.type", "PEM"),
            ("keystore.location", KEYSTORE),
            ("truststore.type", "PEM"),
            ("truststore.location", truststore.as_str()),
        ];
        let callers =
            [("client.auth", "required"), ("principal.mapping.rules", self.principals.mapping_rules.as_str())];
        for listener in layout.internal_listeners() {
            own.extend(stores.into_iter().chain(callers).map(|(key, value)| {
                (format!("listener.name.{}.ssl.{key}", listener.to_lowercase()), value.to_owned())
            }));
        }
        if self.server.tiered_storage {
            // These clients never reload their stores. They get the copy that the internal listeners present, so the operator
            // sees their certificate by a handshake, and restarts the node before it expires or its CA is dropped.
            own.insert("remote.log.metadata.manager.listener.name".into(), layout.replication_listener.clone());
            own.extend(stores.map(|(key, value)| (format!("{METADATA_CLIENT}ssl.{key}"), value.to_owned())));
        }
        own
    }
}

#[cfg(test)]
mod tests {
    use quorate_node_spec::{KafkaLayout, NodeSpec, Server};

    use super::*;

    fn settings(pairs: &[(&str, &str)]) -> Settings {
        pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
    }

    /// The files are as release 0.1.0 writes them, with fields that a later release might add.
    #[test]
    fn each_source_wins_over_the_weaker_ones() {
        let spec: NodeSpec = serde_json::from_str(
            r#"{"domain": "k-nodes.ns.svc", "later": 1, "server": {"kafka": {"version": "4.3.1", "controller": false, "broker": true,
                "heapMebibytes": 512, "listeners": [{"name": "plain", "port": 9092, "later": 1}], "settings": {"c": "fixed", "d": "fixed"}}}}"#,
        )
        .unwrap();
        let live = serde_json::from_str(
            r#"{"peers": ["c:9090"], "later": 1, "defaults": {"a": "default", "b": "default"},
                "settings": {"4.3.1": {"b": "live", "c": "live"}, "4.4.0": {"a": "another version"}}}"#,
        )
        .unwrap();
        let Server::Kafka(server) = spec.server.clone() else { panic!("it is not Kafka") };
        let node = Node { id: 7, host: "k-7".into(), spec };
        let secret = settings(&[("d", "secret"), ("node.id", "8")]);
        let all = Sources {
            node: &node,
            server: &server,
            live: &live,
            secret: &secret,
            zone: Some("z".into()),
            addresses: settings(&[("plain", "left:1")]),
            principals: Principals::default(),
        }
        .settings();
        let found = ["a", "b", "c", "d", "node.id", "broker.rack", "advertised.listeners"].map(|key| all[key].as_str());
        assert_eq!(found, ["default", "live", "fixed", "secret", "7", "z", "REPLICATION://k-7:9091,PLAIN://k-7:9092"]);
        assert_eq!(all["log.dirs"], "/var/lib/kafka/data/log");
        assert!(!all.keys().any(|key| key.contains("remote.log") || key.ends_with(".voters")), "{all:?}");
    }

    #[test]
    fn a_node_that_was_strimzis_keeps_its_listeners_names_and_its_static_voters() {
        let spec = serde_json::json!({"domain": "k-kafka-brokers.ns.svc", "server": {"kafka": {
            "version": "4.3.1", "controller": false, "broker": true, "heapMebibytes": 512,
            "listeners": [{"name": "scram", "port": 9093, "tls": true, "authentication": "Scram", "exposed": true}],
            "settings": {"listener.name.scram.max.connections": "9", "listener.name.scram-9093.ssl.keystore.type": "JKS"},
            "layout": KafkaLayout::strimzi("data-0"),
        }}});
        let spec: NodeSpec = serde_json::from_value(spec).unwrap();
        let Server::Kafka(server) = spec.server.clone() else { panic!("it is not Kafka") };
        let static_voters = vec!["3@c:9090".into(), "4@d:9090".into()];
        let all = Sources {
            node: &Node { id: 7, host: "k-7".into(), spec },
            server: &server,
            live: &LiveSpec { peers: vec!["c:9090".into()], static_voters, ..LiveSpec::default() },
            secret: &Settings::new(),
            zone: None,
            addresses: settings(&[("scram", "outside:1")]),
            principals: Principals::default(),
        }
        .settings();
        for (key, value) in [
            ("log.dirs", "/var/lib/kafka/data-0/kafka-log7"),
            ("advertised.listeners", "REPLICATION-9091://k-7:9091,SCRAM-9093://outside:1"),
            ("listener.security.protocol.map", "CONTROLPLANE-9090:SSL,REPLICATION-9091:SSL,SCRAM-9093:SASL_SSL"),
            ("listener.name.scram-9093.max.connections", "9"),
            ("listener.name.scram-9093.ssl.keystore.type", "PEM"),
            ("listener.name.scram-9093.ssl.keystore.location", "/quorate/tls/keystore-scram.pem"),
            ("controller.quorum.voters", "3@c:9090,4@d:9090"),
            ("controller.quorum.bootstrap.servers", "c:9090"),
        ] {
            assert_eq!(all[key], value, "{key}");
        }
        assert!(!all.keys().any(|key| key.starts_with("listener.name.scram.")), "{all:?}");
    }

    #[test]
    fn the_layout_names_the_log_directories_and_the_internal_listeners() {
        let spec: NodeSpec = serde_json::from_str(
            r#"{"domain": "k-nodes.ns.svc", "server": {"kafka": {"version": "4.3.1", "controller": true, "broker": true,
                "heapMebibytes": 512, "listeners": [], "settings": {}, "tieredStorage": true, "layout": {
                    "controllerListener": "CONTROLPLANE-9090", "replicationListener": "REPLICATION-9091", "volumes": [
                        {"name": "data-0", "mountPath": "/a", "logDirectory": "kafka-log{id}", "stagingDirectory": "new"},
                        {"name": "data-1", "mountPath": "/b", "logDirectory": "kafka-log{id}", "stagingDirectory": "new"}]}}}}"#,
        )
        .unwrap();
        let Server::Kafka(server) = spec.server.clone() else { panic!("it is not Kafka") };
        let all = Sources {
            node: &Node { id: 7, host: "k-7".into(), spec },
            server: &server,
            live: &LiveSpec::default(),
            secret: &Settings::new(),
            zone: None,
            addresses: Addresses::new(),
            principals: Principals::default(),
        }
        .settings();
        for (key, value) in [
            ("log.dirs", "/a/kafka-log7,/b/kafka-log7"),
            ("controller.listener.names", "CONTROLPLANE-9090"),
            ("inter.broker.listener.name", "REPLICATION-9091"),
            ("listeners", "CONTROLPLANE-9090://:9090,REPLICATION-9091://:9091"),
            ("listener.name.controlplane-9090.ssl.client.auth", "required"),
            ("listener.name.replication-9091.ssl.client.auth", "required"),
            ("listener.name.replication-9091.ssl.keystore.location", KEYSTORE),
            ("remote.log.metadata.manager.listener.name", "REPLICATION-9091"),
            ("rlmm.config.remote.log.metadata.common.client.ssl.keystore.location", KEYSTORE),
        ] {
            assert_eq!(all[key], value, "{key}");
        }
        assert!(!all.keys().any(|key| key.starts_with("listener.name.controller.")), "{all:?}");
    }
}
