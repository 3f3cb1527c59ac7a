//! Connect's workers, on one Kafka node with TLS, SCRAM and authorization.

mod console;
mod report;
pub mod ticks;

use anyhow::{Result, ensure};
use rdkafka::ClientConfig;
use serde_json::{Value, json};

pub use self::console::Console;
pub use self::report::report;
use self::ticks::{Ticks, now_millis};
use crate::login::Login;
use crate::plugin_server::connect_fixture;
use crate::records::{self, Record};
use crate::shell::clusterctl;
use crate::{Cluster, Resource, eventually};

/// That of the examples.
pub const WORKERS: &str = "pipes";
/// A super user, with a Secret of the same name.
pub const ADMIN: &str = "admin";
pub const TICKER_IMAGE: &str = "quorate-ticker:dev";
pub const TICKER: &str = "dev.quorate.test.TickerSource";
pub const SINK: &str = "dev.quorate.test.DiscardingSink";
pub const TEXT_CONVERTER: &str = "org.apache.kafka.connect.storage.StringConverter";

pub struct Connect {
    pub kafka: Cluster,
    pub workers: Cluster,
}

impl Cluster {
    /// One that need not exist yet.
    pub fn named(kind: &str, namespace: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// Applies one Kafka node with TLS, SCRAM and authorization, and the user [`ADMIN`]. It does not wait.
    pub fn apply_secured(&self, allowed_namespaces: &[&str]) -> Result<()> {
        let mut manifest = Self::single_node()?;
        manifest["metadata"]["name"] = json!(self.name);
        let spec = &mut manifest["spec"];
        spec["listeners"] = json!([{"name": "apps", "port": 9093, "tls": {}, "authentication": {"type": "Scram"}}]);
        spec["authorization"] = json!({"superUsers": [ADMIN]});
        spec["allowedNamespaces"] = json!(allowed_namespaces);
        spec["config"] = json!({"offsets.topic.num.partitions": 1, "group.initial.rebalance.delay.ms": 0});
        Self::apply(&self.namespace, &manifest)?;
        let admin = json!({"cluster": {"name": self.name}, "authentication": {"type": "Scram"}});
        Resource::apply("KafkaUser", &self.namespace, ADMIN, admin).map(drop)
    }

    /// For a client that logs in as [`ADMIN`]. It waits for that user.
    pub fn as_admin(&self) -> Result<ClientConfig> {
        Resource::new("KafkaUser", &self.namespace, ADMIN).condition("Ready")?;
        Login::read(&self.namespace, ADMIN)?.librdkafka()
    }
}

/// Loads the image with the suite's own connectors, and returns its entry for `spec.plugins`.
pub fn ticker_plugin() -> Result<Value> {
    connect_fixture("ticker.jar")?;
    clusterctl(&["load-ticker-image"])?;
    Ok(json!({"name": "ticker", "image": TICKER_IMAGE}))
}

/// The settings of a ticker that creates and writes `topic`.
pub fn ticker_config(topic: &str) -> Value {
    json!({
        "topic": topic,
        "value.converter": TEXT_CONVERTER,
        "topic.creation.default.partitions": "1",
        "topic.creation.default.replication.factor": "-1",
    })
}

impl Connect {
    /// Nothing runs yet.
    pub fn named(namespace: &str, kafka: &str) -> Self {
        Self {
            kafka: Cluster::named("KafkaCluster", namespace, kafka),
            workers: Cluster::named("KafkaConnect", namespace, WORKERS),
        }
    }

    /// Applies the example with these workers and plugins, and waits for it and for Kafka.
    pub fn start_workers(&self, replicas: i32, plugins: Value) -> Result<()> {
        let mut manifest = Cluster::example("connect.yaml")?;
        let spec = &mut manifest["spec"];
        spec["cluster"]["name"] = json!(self.kafka.name);
        (spec["replicas"], spec["plugins"]) = (json!(replicas), plugins);
        spec["resources"] = json!({"requests": {"cpu": "100m"}, "limits": {"memory": "1Gi"}});
        Cluster::apply(&self.workers.namespace, &manifest)?;
        self.kafka.ready()?;
        self.workers.ready()
    }

    /// The default, which is also the workers' user and the start of their topics' names.
    pub fn group(&self) -> String {
        format!("connect.{}.{WORKERS}", self.workers.namespace)
    }

    /// The spec of a connector that writes ticks to the topic `ticks.<name>`.
    pub fn ticker(&self, name: &str) -> Value {
        let topic = format!("ticks.{name}");
        let connect = json!({"name": WORKERS, "namespace": self.workers.namespace});
        json!({"connect": connect, "class": TICKER, "topics": {"write": [topic]}, "config": ticker_config(&topic)})
    }

    pub fn apply(&self, name: &str, spec: Value) -> Result<Resource> {
        Resource::apply("KafkaConnector", &self.workers.namespace, name, spec)
    }

    pub fn connector(&self, name: &str) -> Resource {
        Resource::new("KafkaConnector", &self.workers.namespace, name)
    }

    /// Those in the topic `ticks.<name>`.
    pub fn ticks(&self, name: &str) -> Result<Ticks> {
        Ticks::read(&self.kafka.as_admin()?, &format!("ticks.{name}"))
    }

    /// Waits until each of the ticker's tasks has written a record after this call, and returns those.
    pub fn next_ticks(&self, name: &str, tasks: usize) -> Result<Ticks> {
        let start = now_millis();
        eventually(&format!("each task of {name} ticks"), || {
            let ticks = self.ticks(name)?.since(start);
            ensure!(ticks.tasks().len() == tasks, "only {:?} do", ticks.tasks());
            Ok(ticks)
        })
    }

    /// The config topic, in which each change of a connector and each request to restart its tasks is a record.
    pub fn stored_configs(&self) -> Result<Vec<Record>> {
        let mut records = records::read(&self.kafka.as_admin()?, &format!("{}.configs", self.group()))?;
        // The workers write this one by themselves.
        records.retain(|record| record.key != "session-key");
        Ok(records)
    }

    /// Fails if `secret` is in the config topic, the operator's log, or any object of the namespace but a Secret.
    pub fn has_not_leaked(&self, secret: &str) -> Result<()> {
        let configs = format!("{:?}", self.stored_configs()?);
        ensure!(configs.contains("${quorate:"), "the config topic has no placeholder: {configs}");
        let objects = self.workers.kubectl(&["get", "quorate,configmaps,statefulsets,pods,events", "-o", "json"])?;
        let log = crate::operator::log()?;
        for (place, text) in [("the config topic", configs), ("an object", objects), ("the operator's log", log)] {
            let line = text.lines().find(|line| line.contains(secret));
            ensure!(line.is_none(), "a secret is in {place}: {line:?}");
        }
        Ok(())
    }
}
