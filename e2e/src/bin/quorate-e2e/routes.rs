//! All the brokers behind one proxy.

use anyhow::{Context, Result, ensure};
use quorate_e2e::audit::Audit;
use quorate_e2e::proxy::{self, GATEWAY, PORT, RouteCrds, Traefik};
use quorate_e2e::tls::Session;
use quorate_e2e::{Cluster, Witness, eventually, operator, throughout};
use serde_json::{Value, json};

const NAMESPACE: &str = "routed";
const TLS_ROUTES: &str = "tlsroutes.gateway.networking.k8s.io";
const ROUTES: &str = "routes.route.openshift.io";

fn stage(what: &str) {
    println!("    {what}");
}

fn listeners(expose: &Value) -> Value {
    let mut expose = expose.clone();
    expose["allowInsecure"] = json!(true);
    json!([{"name": "out", "port": 9094, "tls": {}, "expose": expose}])
}

fn expose(cluster: &Cluster, expose: &Value) -> Result<()> {
    cluster.change(json!({"listeners": listeners(expose)}))
}

/// Waits until the listener's objects of a kind have exactly these values at `path`, in any order.
fn has(cluster: &Cluster, kind: &str, path: &str, expected: &[&str]) -> Result<()> {
    let mut expected = expected.to_vec();
    expected.sort_unstable();
    eventually(&format!("the {kind} have {expected:?}"), || {
        let output = format!("jsonpath={{.items[*]{path}}}");
        let listed = cluster.kubectl(&["get", kind, "-l", "quorate.dev/listener=out", "-o", &output])?;
        let mut found = Vec::from_iter(listed.split_whitespace());
        found.sort_unstable();
        ensure!(found == expected, "they have {found:?}");
        Ok(())
    })
}

fn is_stalled_by(cluster: &Cluster, words: &[&str]) -> Result<()> {
    eventually(&format!("it is stalled by {words:?}"), || {
        let conditions = cluster.status()?.conditions;
        let stalled = conditions.iter().find(|it| it.type_ == "Stalled" && it.status == "True").context("it is not")?;
        ensure!(words.iter().all(|word| stalled.message.contains(word)), "{}", stalled.message);
        Ok(())
    })
}

pub fn a_client_behind_a_gateway_loses_nothing_in_a_roll_or_a_change_of_host() -> Result<()> {
    let names = ["kafka", "kafka-0", "kafka-1", "kafka-2", "legacy", "other"];
    let hosts = names.map(|name| proxy::host(name, NAMESPACE));
    let [bootstrap, first, second, third, legacy, other] = hosts.each_ref().map(String::as_str);
    let mut routed = json!({
        "type": "TLSRoute",
        "parentRefs": [{"name": GATEWAY}],
        "bootstrap": {"host": bootstrap},
        "brokers": {"host": proxy::host("kafka-{id}", NAMESPACE), "advertisedPort": PORT},
    });
    let mut manifest = Cluster::example("kafka-minimal.yaml")?;
    manifest["spec"]["listeners"] = listeners(&routed);

    stage("the missing CRD is named");
    let crds = RouteCrds::absent()?;
    let cluster = Cluster::apply(NAMESPACE, &manifest)?;
    is_stalled_by(&cluster, &["spec.listeners[out].expose.type", TLS_ROUTES])?;
    ensure!(cluster.pods()?.is_empty(), "a refused spec has made pods");

    stage("once it is installed, the routes wait for the Gateway");
    crds.install()?;
    eventually("the Gateway is awaited", || {
        let blockers = format!("{:?}", cluster.status()?.blockers);
        ensure!(blockers.contains("no answer from the Gateway routed/edge"), "{blockers}");
        Ok(())
    })?;
    let _traefik = Traefik::start(NAMESPACE, &names)?;
    cluster.ready()?;
    has(&cluster, TLS_ROUTES, ".spec.hostnames[*]", &[bootstrap, first, second, third])?;
    ensure!(cluster.bootstrap()? == format!("{bootstrap}:{PORT}"), "{}", cluster.bootstrap()?);

    stage("a rolling restart, with a producer behind the proxy");
    let (witness, before) = (Witness::start(&cluster)?, cluster.processes()?);
    cluster.change(json!({"config": {"queued.max.requests": 501}}))?;
    cluster.has_restarted(&before, &["demo-node-0", "demo-node-1", "demo-node-2"])?;

    stage("a host that the Gateway refuses restarts nothing");
    let before = cluster.processes()?;
    routed["brokers"]["overrides"] = json!([{"id": 1, "host": "legacy.example.com"}]);
    expose(&cluster, &routed)?;
    is_stalled_by(&cluster, &["legacy.example.com", "NoMatchingListenerHostname"])?;
    throughout(10, || cluster.untouched_since(&before))?;

    stage("one that it accepts restarts that broker alone");
    routed["brokers"]["overrides"][0]["host"] = json!(legacy);
    routed["bootstrap"]["alternativeNames"] = json!([other]);
    expose(&cluster, &routed)?;
    cluster.has_restarted(&before, &["demo-node-1"])?;
    has(&cluster, TLS_ROUTES, ".spec.hostnames[*]", &[bootstrap, other, first, legacy, third])?;
    let ca = cluster.secret("demo-ca-cert", "ca.crt")?;
    Session::open(other, PORT, &ca).context("the alternative name")?;
    let mut advertised = cluster.probe("out", &ca)?.carries_a_record()?;
    advertised.sort();
    ensure!(advertised == [first, third, legacy].map(|host| format!("{host}:{PORT}")), "{advertised:?}");
    let roll = witness.finish()?;
    ensure!(roll.restarted() == [0, 1, 1, 2], "{roll:?}");
    Ok(())
}

/// As OpenShift's router would.
fn answer(cluster: &Cluster, route: &str, host: &str, status: &str) -> Result<()> {
    let admitted = json!({"type": "Admitted", "status": status, "reason": "Tested"});
    let patch = json!({"status": {"ingress": [{"routerName": "default", "host": host, "conditions": [admitted]}]}});
    let arguments = ["patch", ROUTES, route, "--subresource=status", "--type=merge", "-p", &patch.to_string()];
    eventually("the Route exists", || cluster.kubectl(&arguments)).map(drop)
}

fn is_at_rest(cluster: &Cluster) -> Result<()> {
    cluster.ready()?;
    let audit = Audit::from_now()?;
    // Any change of the resource makes the operator look again.
    cluster.annotate("kafkacluster/demo", &format!("looked={}", jiff::Timestamp::now().as_second()))?;
    throughout(5, || {
        let mut writes = audit.writes()?;
        writes.retain(|it| it.namespace == NAMESPACE && ["routes", "ingresses", "services"].contains(&&*it.resource));
        ensure!(writes.is_empty(), "{writes:?}");
        Ok(())
    })
}

/// No router runs here. The API server checks each object against its schema.
pub fn each_type_replaces_the_last_and_the_same_address_restarts_nothing() -> Result<()> {
    let (bootstrap, broker) = ("kafka.apps.example.com", "kafka-0.apps.example.com");
    let brokers = json!({"host": broker, "advertisedPort": 443});
    let of_type = |kind: &str| json!({"type": kind, "bootstrap": {"host": bootstrap}, "brokers": brokers});
    let mut manifest = Cluster::single_node()?;
    manifest["spec"]["listeners"] = listeners(&json!({"type": "Route"}));

    stage("Routes take their hosts from the router");
    let crds = RouteCrds::absent()?;
    crds.install()?;
    let cluster = Cluster::apply(NAMESPACE, &manifest)?;
    answer(&cluster, "demo-out-0", broker, "False")?;
    is_stalled_by(&cluster, &["demo-out-0", "refused by the router default (Tested)"])?;
    answer(&cluster, "demo-out-0", broker, "True")?;
    answer(&cluster, "demo-out-bootstrap", bootstrap, "True")?;
    is_at_rest(&cluster)?;
    has(&cluster, ROUTES, ".spec.tls.termination", &["passthrough"; 2])?;
    ensure!(cluster.bootstrap()? == format!("{bootstrap}:443"), "{}", cluster.bootstrap()?);
    let (before, ca) = (cluster.processes()?, cluster.secret("demo-ca-cert", "ca.crt")?);
    let session = Session::open(&format!("demo-out-bootstrap.{NAMESPACE}.svc"), 9094, &ca)?;
    let certificate = String::from_utf8_lossy(session.certificate().context("no certificate")?).into_owned();
    ensure!(certificate.contains(bootstrap) && certificate.contains(broker), "the certificate lacks a host");

    stage("a missing right is named");
    let mut ingress = of_type("Ingress");
    ingress["ingressClass"] = json!("edge");
    operator::with(&["routeKinds={Route}"], || {
        expose(&cluster, &ingress)?;
        is_stalled_by(&cluster, &["ingresses.networking.k8s.io", "routeKinds"])?;
        has(&cluster, ROUTES, ".spec.to.name", &["demo-out-0", "demo-out-bootstrap"])
    })?;

    stage("Ingresses replace the Routes");
    has(&cluster, "ingresses", ".spec.rules[*].host", &[bootstrap, broker])?;
    has(&cluster, "ingresses", ".spec.ingressClassName", &["edge"; 2])?;
    has(&cluster, ROUTES, ".metadata.name", &[])?;
    has(&cluster, "services", r".metadata.annotations.quorate\.dev/routes", &["Ingress"; 2])?;
    is_at_rest(&cluster)?;

    stage("a load balancer replaces the Ingresses");
    let mut balanced = of_type("LoadBalancer");
    balanced["externalTrafficPolicy"] = json!("Local");
    balanced["allocateLoadBalancerNodePorts"] = json!(false);
    balanced["ipFamilies"] = json!(["IPv4"]);
    balanced["bootstrap"]["createService"] = json!(false);
    balanced["brokers"]["overrides"] = json!([{"id": 0, "loadBalancerIP": "192.0.2.7", "labels": {"tier": "old"}}]);
    expose(&cluster, &balanced)?;
    has(&cluster, "ingresses", ".metadata.name", &[])?;
    has(&cluster, "services", ".metadata.name", &["demo-out-0"])?;
    has(&cluster, "services", r".metadata.annotations.quorate\.dev/routes", &[])?;
    has(&cluster, "services", ".spec.loadBalancerIP", &["192.0.2.7"])?;
    has(&cluster, "services", ".spec.externalTrafficPolicy", &["Local"])?;
    is_at_rest(&cluster)?;
    cluster.untouched_since(&before)?;

    stage("a listener inside Kubernetes advertises its full name");
    cluster.change(json!({"listeners": [{"name": "out", "port": 9094, "tls": {}, "useClusterDomain": true}]}))?;
    cluster.has_restarted(&before, &["demo-node-0"])?;
    let advertised = cluster.probe("out", &ca)?.carries_a_record()?;
    let start = format!("demo-node-0.demo-nodes.{NAMESPACE}.svc.");
    ensure!(matches!(&advertised[..], [only] if only.starts_with(&start)), "{advertised:?}");
    has(&cluster, "services", ".metadata.name", &[])
}
