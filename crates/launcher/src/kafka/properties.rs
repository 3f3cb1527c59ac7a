//! A node's `server.properties`.

use quorate_node_spec::{
    CONTROLLER_LISTENER, CONTROLLER_PORT, Kafka, LiveSpec, REPLICATION_LISTENER, REPLICATION_PORT, Settings, file, path,
};

use super::{KEYSTORE, LOG_DIRECTORY};
use crate::node::Node;

pub struct Sources<'a> {
    pub node: &'a Node,
    pub server: &'a Kafka,
    pub live: &'a LiveSpec,
    pub secret: &'a Settings,
    pub zone: Option<String>,
}

impl Sources<'_> {
    pub fn settings(&self) -> Settings {
        let live = self.live.settings.get(&self.server.version);
        let weakest_first = [Some(&self.live.defaults), live, Some(&self.server.settings), Some(self.secret)];
        let mut settings: Settings = weakest_first.into_iter().flatten().flat_map(Settings::clone).collect();
        settings.extend(self.own());
        settings
    }

    fn own(&self) -> Settings {
        let Kafka { controller, broker, .. } = *self.server;
        let mut listeners = Vec::new();
        let mut protocols = vec![format!("{CONTROLLER_LISTENER}:SSL"), format!("{REPLICATION_LISTENER}:SSL")];
        if controller {
            listeners.push((CONTROLLER_LISTENER.to_owned(), CONTROLLER_PORT));
        }
        if broker {
            listeners.push((REPLICATION_LISTENER.to_owned(), REPLICATION_PORT));
            for listener in &self.server.listeners {
                listeners.push((listener.name.to_uppercase(), listener.port));
                protocols.push(format!("{}:PLAINTEXT", listener.name.to_uppercase()));
            }
        }
        let addresses = |host: &str| {
            listeners.iter().map(|(name, port)| format!("{name}://{host}:{port}")).collect::<Vec<_>>().join(",")
        };
        let roles: Vec<_> = [(broker, "broker"), (controller, "controller")]
            .into_iter()
            .filter_map(|(has, role)| has.then_some(role))
            .collect();

        let mut own = Settings::from(
            [
                ("node.id", self.node.id.to_string()),
                ("process.roles", roles.join(",")),
                ("log.dirs", LOG_DIRECTORY.to_owned()),
                ("listeners", addresses("")),
                ("advertised.listeners", addresses(&self.node.host)),
                ("listener.security.protocol.map", protocols.join(",")),
                ("controller.listener.names", CONTROLLER_LISTENER.to_owned()),
                ("inter.broker.listener.name", REPLICATION_LISTENER.to_owned()),
                ("controller.quorum.bootstrap.servers", self.live.peers.join(",")),
            ]
            .map(|(key, value)| (key.to_owned(), value)),
        );
        own.extend(self.zone.iter().filter(|_| broker).map(|zone| ("broker.rack".to_owned(), zone.clone())));
        let truststore = format!("{}/{}", path::TLS, file::CA);
        for listener in [CONTROLLER_LISTENER, REPLICATION_LISTENER] {
            let tls = [
                ("keystore.type", "PEM"),
                ("keystore.location", KEYSTORE),
                ("truststore.type", "PEM"),
                ("truststore.location", &truststore),
                ("client.auth", "required"),
            ];
            own.extend(tls.map(|(key, value)| {
                (format!("listener.name.{}.ssl.{key}", listener.to_lowercase()), value.to_owned())
            }));
        }
        own
    }
}

#[cfg(test)]
mod tests {
    use quorate_node_spec::{NodeSpec, Server};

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
        let all =
            Sources { node: &node, server: &server, live: &live, secret: &secret, zone: Some("z".into()) }.settings();
        let found = ["a", "b", "c", "d", "node.id", "broker.rack", "advertised.listeners"].map(|key| all[key].as_str());
        assert_eq!(found, ["default", "live", "fixed", "secret", "7", "z", "REPLICATION://k-7:9091,PLAIN://k-7:9092"]);
    }
}
