//! Strimzi's Connect workers and mirrors that are clients of the cluster. A takeover leaves them to Strimzi.

use serde_json::Value;

use super::kinds;
use super::object::Object;
use super::scope::Scope;

const WAY: &str = "docs/guides/moving-connect.md has the steps that keep their offsets";

/// They are no reason to refuse, so neither is a failure to list them.
pub async fn notes(scope: &Scope, kafka: &Value) -> Vec<String> {
    let mut notes = Vec::new();
    for kind in [kinds::CONNECT, kinds::MIRROR_MAKER] {
        let found = match scope.objects_in(kind, None).list("").await {
            Ok(found) => found,
            Err(_) => {
                let name = kind.name;
                notes.push(format!("cannot list every namespace's {name}. Any that there is stays Strimzi's: {WAY}"));
                scope.objects(kind).list("").await.unwrap_or_default()
            }
        };
        for workers in found.iter().filter(|workers| is_client(workers, kafka)) {
            let name = format!("{} {}/{}", kind.name, workers.namespace(), workers.name());
            notes.push(format!(
                "the {name} uses this cluster. It and its connectors go on running under Strimzi: to move them, {WAY}"
            ));
        }
    }
    notes
}

fn is_client(workers: &Value, kafka: &Value) -> bool {
    let spec = &workers["spec"];
    let sources = spec["mirrors"].items().iter().map(|mirror| &mirror["source"]);
    let clusters = [spec, &spec["target"]].into_iter().chain(spec["clusters"].items()).chain(sources);
    let is_its_service = |server: &str| {
        let mut parts = server.rsplit_once(':').map_or(server, |(host, _)| host).split('.');
        let service = parts.next().unwrap_or_default();
        service.starts_with(&format!("{}-kafka-", kafka.name()))
            && parts.next().unwrap_or(workers.namespace()) == kafka.namespace()
    };
    let is_its_listener = |server: &str| {
        let mut listeners = kafka["status"]["listeners"].items().iter();
        listeners.any(|listener| listener["bootstrapServers"].text().split(',').any(|own| own == server))
    };
    let mut servers = clusters.flat_map(|cluster| cluster["bootstrapServers"].text().split(',')).map(str::trim);
    servers.any(|server| !server.is_empty() && (is_its_service(server) || is_its_listener(server)))
}

#[test]
fn workers_are_clients_if_one_of_their_clusters_has_an_address_of_this_one() {
    use serde_json::json;

    let status = json!({"listeners": [{"bootstrapServers": "orders.example.com:443"}, {}]});
    let kafka = json!({"metadata": {"name": "orders", "namespace": "kafka"}, "status": status});
    let at = |servers: &str| json!({"bootstrapServers": servers});
    for (namespace, spec, expected) in [
        ("kafka", at("orders-kafka-bootstrap:9093"), true),
        ("shop", at("orders-kafka-bootstrap:9093"), false),
        ("shop", at("other:1, orders-kafka-bootstrap.kafka.svc:9093"), true),
        ("kafka", at("billing-kafka-bootstrap:9093"), false),
        ("shop", json!({"clusters": [at("other:1"), at("orders.example.com:443")]}), true),
        ("kafka", json!({"target": at("other:1"), "mirrors": [{"source": at("orders-kafka-brokers:9092")}]}), true),
    ] {
        let workers = json!({"metadata": {"namespace": namespace}, "spec": spec});
        assert_eq!(is_client(&workers, &kafka), expected, "{workers}");
    }
}
