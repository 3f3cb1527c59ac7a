//! Each node's ConfigMap.

use anyhow::Result;
use serde_json::{Value, json};

use super::NAME;
use super::model::{CONTROL_PORT, Login, Model, Node, REPLICATION_PORT};
use super::network::{Address, address};

const CONTROL: &str = "CONTROLPLANE-9090";
const REPLICATION: &str = "REPLICATION-9091";
const KAFKAS_PROVIDERS: &str = "org.apache.kafka.common.config.provider";
const LOGGING: &str = "\
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %m (%c)%n
rootLogger.level=INFO
rootLogger.appenderRef.out.ref=out
";

/// One of Kafka's listeners on one node.
struct Endpoint {
    name: String,
    port: u16,
    /// `None` if the node only connects to it.
    advertised: Option<Address>,
    /// The key in the trust bundle of the CA that clients' certificates must come from. `None` is SCRAM.
    trusts: Option<&'static str>,
}

pub(super) fn config_map(model: &Model, services: &[Value], node: Node<'_>) -> Result<Value> {
    let endpoints = endpoints(model, services, node)?;
    let mut lines = identity(model, node);
    lines.extend(endpoints.iter().flat_map(|endpoint| security(model, node, endpoint)));
    lines.extend(addresses(node, &endpoints));
    lines.extend(authorization());
    lines.extend(providers(node));
    for (key, value) in model.spec()["config"].as_object().into_iter().flatten() {
        lines.push(format!("{key}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
    }
    let data = json!({
        "server.config": lines.join("\n"),
        "cluster.id": model.cluster_id,
        "metadata.version": model.metadata_version(),
        "log4j2.properties": LOGGING,
    });
    Ok(json!({"metadata": node.pool.metadata(&node.pod()), "data": data}))
}

fn identity(model: &Model, node: Node<'_>) -> Vec<String> {
    let controllers = model.nodes().filter(|node| node.pool.is_controller());
    let voters = Vec::from_iter(controllers.map(|voter| format!("{}@{}:{CONTROL_PORT}", voter.id, model.host(voter))));
    let (mut roles, directories) = (node.pool.roles(), node.log_directories());
    roles.sort_unstable();
    let mut lines = vec![
        format!("node.id={}", node.id),
        format!("process.roles={}", roles.join(",")),
        format!("controller.listener.names={CONTROL}"),
        format!("controller.quorum.voters={}", voters.join(",")),
        format!("metadata.log.dir={}", directories[0]),
        format!("log.dirs={}", directories.join(",")),
    ];
    if node.pool.is_broker() && model.spec()["rack"].is_object() {
        lines.push("broker.rack=${strimzidir:/opt/kafka/init:rack.id}".into());
    }
    lines
}

fn endpoints(model: &Model, services: &[Value], node: Node<'_>) -> Result<Vec<Endpoint>> {
    let internal = |name: &str, port: u16, listens: bool| Endpoint {
        name: name.to_owned(),
        port,
        advertised: listens.then(|| Address { host: model.host(node), port: port.into() }),
        trusts: Some("cluster-ca.crt"),
    };
    let mut endpoints = vec![internal(CONTROL, CONTROL_PORT, node.pool.is_controller())];
    if node.pool.is_broker() {
        endpoints.push(internal(REPLICATION, REPLICATION_PORT, true));
        for listener in &model.listeners {
            endpoints.push(Endpoint {
                name: listener.identifier(),
                port: listener.port,
                advertised: Some(address(model, services, listener, Some(node))?),
                trusts: (listener.authentication == Login::MutualTls).then_some("clients-ca.crt"),
            });
        }
    }
    Ok(endpoints)
}

fn security(model: &Model, node: Node<'_>, endpoint: &Endpoint) -> Vec<String> {
    let from_secret = |secret: &str, key: &str| format!("${{strimzisecrets:{}/{secret}:{key}}}", model.namespace);
    let pod = node.pod();
    let mut lines = vec![
        format!("ssl.keystore.certificate.chain={}", from_secret(&pod, &format!("{pod}.crt"))),
        format!("ssl.keystore.key={}", from_secret(&pod, &format!("{pod}.key"))),
        "ssl.keystore.type=PEM".into(),
    ];
    match endpoint.trusts {
        Some(ca) => lines.extend([
            format!("ssl.truststore.certificates={}", from_secret(&format!("{NAME}-trustbundle"), ca)),
            "ssl.truststore.type=PEM".into(),
            "ssl.client.auth=required".into(),
        ]),
        None => lines.extend([
            "scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required ;"
                .to_owned(),
            "sasl.enabled.mechanisms=SCRAM-SHA-512".to_owned(),
        ]),
    }
    lines.iter().map(|line| format!("listener.name.{}.{line}", endpoint.name.to_lowercase())).collect()
}

fn addresses(node: Node<'_>, endpoints: &[Endpoint]) -> Vec<String> {
    let (mut protocols, mut bound, mut advertised) = (Vec::new(), Vec::new(), Vec::new());
    for endpoint in endpoints {
        let name = &endpoint.name;
        protocols.push(format!("{name}:{}", if endpoint.trusts.is_some() { "SSL" } else { "SASL_SSL" }));
        if let Some(Address { host, port }) = &endpoint.advertised {
            bound.push(format!("{name}://0.0.0.0:{}", endpoint.port));
            advertised.push(format!("{name}://{host}:{port}"));
        }
    }
    let mut lines = vec![
        format!("listener.security.protocol.map={}", protocols.join(",")),
        format!("listeners={}", bound.join(",")),
        format!("advertised.listeners={}", advertised.join(",")),
        "sasl.enabled.mechanisms=".into(),
        "ssl.endpoint.identification.algorithm=HTTPS".into(),
    ];
    if node.pool.is_broker() {
        lines.push(format!("inter.broker.listener.name={REPLICATION}"));
    }
    lines
}

fn authorization() -> [String; 2] {
    let components = ["kafka", "entity-topic-operator", "entity-user-operator", "kafka-exporter", "cruise-control"];
    let names = components.iter().map(|component| format!("{NAME}-{component}")).chain(["cluster-operator".to_owned()]);
    let principals = Vec::from_iter(names.map(|name| format!("User:CN={name},O=io.strimzi")));
    [
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer".into(),
        format!("super.users={}", principals.join(";")),
    ]
}

fn providers(node: Node<'_>) -> Vec<String> {
    let mut names = vec!["strimzienv", "strimzisecrets"];
    let mut lines = vec![
        format!("config.providers.strimzienv.class={KAFKAS_PROVIDERS}.EnvVarConfigProvider"),
        "config.providers.strimzienv.param.allowlist.pattern=.*".into(),
        "config.providers.strimzisecrets.class=io.strimzi.kafka.KubernetesSecretConfigProvider".into(),
    ];
    if node.pool.is_broker() {
        for (name, source) in [("strimzifile", "File"), ("strimzidir", "Directory")] {
            names.push(name);
            lines.push(format!("config.providers.{name}.class={KAFKAS_PROVIDERS}.{source}ConfigProvider"));
            lines.push(format!("config.providers.{name}.param.allowed.paths=/opt/kafka"));
        }
    }
    lines.push(format!("config.providers={}", names.join(",")));
    lines
}
