//! Each kind of listener carries records, and takes new certificates as it runs.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use quorate_e2e::shell::run;
use quorate_e2e::tls::{Ca, Session};
use quorate_e2e::{Cluster, eventually, operator};
use rcgen::{KeyPair, SigningKey};
use serde_json::{Value, json};

const NAMESPACE: &str = "doors";
const BROKER: &str = "demo-node-0.demo-nodes.doors.svc";

fn openssl(arguments: &str, input: &str) -> Result<String> {
    run("openssl", &arguments.split(' ').collect::<Vec<_>>(), input)
}

/// A key in PKCS#1 or SEC1, as cert-manager writes them by default.
fn bare_key(command: &str) -> Result<(String, KeyPair)> {
    let bare = openssl(command, "")?;
    ensure!(!bare.contains("BEGIN PRIVATE KEY"), "the key is in PKCS#8");
    let pair = KeyPair::from_pem(&openssl("pkcs8 -topk8 -nocrypt", &bare)?)?;
    Ok((bare, pair))
}

fn key_set(rsa: &str) -> Result<String> {
    let modulus = openssl("rsa -noout -modulus", rsa)?;
    let digits = modulus.trim().strip_prefix("Modulus=").context("no modulus")?.as_bytes();
    let bytes =
        digits.chunks(2).map(|pair| Ok(u8::from_str_radix(str::from_utf8(pair)?, 16)?)).collect::<Result<Vec<_>>>()?;
    Ok(json!({"keys": [{"kty": "RSA", "kid": "k", "alg": "RS256", "n": URL_SAFE_NO_PAD.encode(bytes), "e": "AQAB"}]})
        .to_string())
}

fn token(key: &KeyPair) -> Result<String> {
    let now = jiff::Timestamp::now().as_second();
    let claims =
        json!({"sub": "probe", "aud": "kafka", "iss": "https://login.example.com", "iat": now, "exp": now + 3600});
    let signed =
        [json!({"alg": "RS256", "kid": "k"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(key.sign(signed.as_bytes())?)))
}

/// As a cloud would. Each gets its own cluster address, which is one that can be reached.
fn assign_load_balancers(cluster: &Cluster) -> Result<()> {
    let services: Value = serde_json::from_str(&cluster.kubectl(&[
        "get",
        "services",
        "--field-selector=spec.type=LoadBalancer",
        "-o",
        "json",
    ])?)?;
    for service in services["items"].as_array().into_iter().flatten() {
        let status =
            json!({"status": {"loadBalancer": {"ingress": [{"ip": service["spec"]["clusterIP"]}]}}}).to_string();
        let name = service["metadata"]["name"].as_str().context("no name")?;
        cluster.kubectl(&["patch", "service", name, "--subresource=status", "--type=merge", "-p", &status])?;
    }
    Ok(())
}

fn service_field(cluster: &Cluster, service: &str, path: &str) -> Result<String> {
    cluster.kubectl(&["get", "service", service, "-o", &format!("jsonpath={{{path}}}")])
}

/// The operator does not watch Secrets, so this triggers a reconcile instead of waiting for the resync.
fn look_now(cluster: &Cluster) -> Result<()> {
    cluster.change(json!({"commonAnnotations": {"looked": jiff::Timestamp::now().to_string()}}))
}

pub fn each_kind_carries_records_and_reloads_its_certificates() -> Result<()> {
    let mut manifest = Cluster::example("kafka-listeners.yaml")?;
    manifest["spec"]["pools"][0]["replicas"] = json!(1);
    manifest["spec"]["authorization"]["superUsers"] = json!(["ANONYMOUS", "probe", "CN=partner"]);
    manifest["spec"]["listeners"].as_array_mut().context("no listeners")?.extend([
        json!({"name": "nodes", "port": 9097, "tls": {}, "expose": {"type": "NodePort", "allowInsecure": true, "brokers": {"firstNodePort": 30900}}}),
        json!({"name": "own", "port": 9098, "tls": {}, "expose": {"type": "ClusterIP"}}),
    ]);
    manifest["spec"]["listeners"][3]["authentication"] = json!({"type": "MutualTls", "clientCaSecret": "partners-ca"});
    let (server_ca, partners_ca) = (Ca::new("server")?, Ca::new("partners")?);
    let hosts = ["*.demo-nodes.doors.svc".to_owned(), "demo-bootstrap.doors.svc".to_owned()];
    let (rsa, rsa_pair) = bare_key("genrsa -traditional 2048")?;
    Cluster::create_namespace(NAMESPACE)?;
    let cluster = Cluster { kind: "KafkaCluster".into(), namespace: NAMESPACE.into(), name: "demo".into() };
    let chain = server_ca.certify("first", &hosts, &rsa_pair)? + &server_ca.pem();
    cluster.put_secret("kafka-tls", &[("tls.crt", &chain), ("tls.key", &rsa)])?;
    cluster.put_secret("partners-ca", &[("ca.crt", &partners_ca.pem())])?;
    cluster.put_secret("oauth", &[("keys.json", &key_set(&rsa)?)])?;
    Cluster::apply(NAMESPACE, &manifest)?;
    eventually("both load balancers are awaited", || {
        let blockers = format!("{:?}", cluster.status()?.blockers);
        ensure!(
            blockers.contains("demo-outside-0 has not") && blockers.contains("demo-outside-bootstrap has not"),
            "{blockers}"
        );
        service_field(&cluster, "demo-outside-bootstrap", ".spec.clusterIP")
    })?;
    assign_load_balancers(&cluster)?;
    cluster.ready()?;

    let (before, ca) = (cluster.processes()?, cluster.secret("demo-ca-cert", "ca.crt")?);
    let certificate = partners_ca.issue("partner", &[])?;
    let advertised = [
        ("inside", format!("{BROKER}:9093")),
        ("outside", format!("{}:9096", service_field(&cluster, "demo-outside-0", ".spec.clusterIP")?)),
        (
            "nodes",
            format!(
                "{}:30900",
                cluster.pod("demo-node-0")?.status.and_then(|status| status.host_ip).context("no host")?
            ),
        ),
        ("own", "demo-own-0.doors.svc:9098".to_owned()),
    ];
    for (listener, expected) in advertised {
        let probe = cluster.probe(listener, &ca)?;
        let probe = if listener == "outside" { probe.with_certificate(&certificate) } else { probe };
        let found = probe.carries_a_record().context(listener)?;
        ensure!(found == [expected], "{listener} advertises {found:?}");
    }
    ensure!(service_field(&cluster, "demo-outside-0", ".metadata.annotations")?.contains("kafka-0.example.com"));
    cluster.probe("tokens", &ca)?.with_token(token(&rsa_pair)?).carries_a_record().context("a signed token")?;
    cluster
        .probe("tokens", &ca)?
        .with_token(token(&bare_key("genrsa -traditional 2048")?.1)?)
        .is_refused()
        .context("a forged token")?;
    let partner =
        |ca: &Ca| anyhow::Ok(cluster.probe("partners", &server_ca.pem())?.with_certificate(&ca.issue("partner", &[])?));
    partner(&partners_ca)?.carries_a_record().context("a partner")?;
    let policy = cluster.kubectl(&["get", "networkpolicy", "demo", "-o", "jsonpath={.spec.ingress[3]}"])?;
    ensure!(policy.contains(r#""team":"shop""#) && policy.contains("9093"), "{policy}");

    // Another subject and another kind of key; and a CA of the same name, with a new key.
    let ((sec1, sec1_pair), renewed_ca) = (bare_key("ecparam -name prime256v1 -genkey -noout")?, Ca::new("partners")?);
    partner(&renewed_ca)?.is_refused().context("a foreign CA")?;
    let renewed = server_ca.certify("second", &hosts, &sec1_pair)?;
    let is_served = || {
        ensure!(Session::open(BROKER, 9094, &server_ca.pem())?.presented(&renewed), "another certificate is served");
        Ok(())
    };
    cluster.put_secret("kafka-tls", &[("tls.crt", &renewed), ("tls.key", &sec1)])?;
    look_now(&cluster)?;
    cluster.ready()?;
    is_served()?;
    cluster.put_secret("partners-ca", &[("ca.crt", &renewed_ca.pem())])?;
    look_now(&cluster)?;
    cluster.ready()?;
    partner(&renewed_ca)?.carries_a_record().context("the renewed CA")?;

    let elsewhere = server_ca.issue("elsewhere", &["kafka.example.org".to_owned()])?;
    for (certificate, key, fault) in [(&renewed, &rsa, "not the key"), (&elsewhere.0, &elsewhere.1, "does not name")] {
        cluster.put_secret("kafka-tls", &[("tls.crt", certificate), ("tls.key", key)])?;
        look_now(&cluster)?;
        let stalled = cluster.condition("Stalled")?;
        ensure!(stalled.contains("spec.listeners[partners].tls.secretName") && stalled.contains(fault), "{stalled}");
        is_served()?;
    }
    let expires = cluster.status()?.facts.listeners[0].certificate_expires.clone().context("status has no expiry")?.0;
    let line = format!(r#"resource_namespace="doors",resource="demo",listener="inside"}} {}"#, expires.as_second());
    ensure!(operator::metrics()?.contains(&line), "{}", operator::metrics()?);

    // The NetworkPolicy covers the old port until the broker restarts. While paused, no CA replacement begins.
    cluster.edit(|resource| {
        resource["spec"]["restarts"] = json!({"hold": true});
        resource["spec"]["listeners"][0]["port"] = json!(9099);
    })?;
    cluster.blocker("Held")?;
    let guarded = cluster.kubectl(&[
        "get",
        "networkpolicy",
        "demo",
        "-o",
        "jsonpath={.spec.ingress[?(@.from)].ports[*].port}",
    ])?;
    ensure!(guarded == "9090 9091 9089 9099 9093", "{guarded}");
    cluster.change(json!({"paused": true}))?;
    cluster.annotate("kafkacluster/demo", "quorate.dev/replace-ca=1")?;
    look_now(&cluster)?;
    let paused = eventually("the pause is seen", || cluster.status())?;
    ensure!(paused.nodes[0].pending_restart == ["listeners changed"], "{:?}", paused.nodes);
    cluster.untouched_since(&before)
}

pub fn a_new_broker_restarts_no_other_and_a_new_address_only_its_own() -> Result<()> {
    let mut manifest = Cluster::single_node_with_pinned_replication()?;
    let listener = |expose: Value| json!([{"name": "out", "port": 9093, "tls": {}, "expose": expose}]);
    manifest["spec"]["listeners"] = listener(json!({"type": "ClusterIP"}));
    let cluster = Cluster::create(NAMESPACE, &manifest)?;
    let (before, ca) = (cluster.processes()?, cluster.secret("demo-ca-cert", "ca.crt")?);
    let more =
        json!({"name": "more", "roles": ["broker"], "replicas": 1, "firstNodeId": 7, "storage": {"size": "1Gi"}});
    cluster.change(json!({"pools": [manifest["spec"]["pools"][0], more]}))?;
    cluster.ready()?;
    cluster.untouched_since(&before)?;
    Session::open("demo-out-7.doors.svc", 9093, &ca)?;

    cluster.change(
        json!({"listeners": listener(json!({"type": "ClusterIP", "brokers": {"host": "kafka.example.com"}}))}),
    )?;
    ensure!(cluster.condition("Stalled")?.contains("spec.listeners[out].expose.brokers.host"));
    let before = cluster.processes()?;
    cluster.change(
        json!({"listeners": listener(json!({"type": "ClusterIP", "brokers": {"host": "Demo-Out-{id}.doors"}}))}),
    )?;
    cluster.has_restarted(&before, &["demo-more-7", "demo-node-0"])?;
    let mut advertised = cluster.probe("out", &ca)?.carries_a_record()?;
    advertised.sort();
    ensure!(advertised == ["demo-out-0.doors:9093", "demo-out-7.doors:9093"], "{advertised:?}");

    operator::with(&["replicas=0"], || {
        cluster.delete_pods(&["demo-more-7"])?;
        eventually("the broker starts with the address that it kept", || cluster.pod_is_ready("demo-more-7"))
    })?;
    cluster.change(json!({"listeners": [{"name": "plain", "port": 9092}]}))?;
    cluster.ready()?;
    eventually("the Services have gone", || {
        let left = cluster.kubectl(&["get", "services", "-l", "quorate.dev/listener", "-o", "name"])?;
        ensure!(left.is_empty(), "{left}");
        Ok(())
    })
}

pub fn authorization_reaches_the_controllers_first() -> Result<()> {
    let mut manifest = Cluster::single_node()?;
    let pool = |name: &str, first: i32| json!({"name": name, "roles": [name], "replicas": 1, "firstNodeId": first, "storage": {"size": "1Gi"}});
    manifest["spec"]["pools"] = json!([pool("controller", 0), pool("broker", 1)]);
    manifest["spec"]["canary"] = json!({});
    let cluster = Cluster::create(NAMESPACE, &manifest)?;
    cluster.condition("Serving")?;
    let before = cluster.processes()?;
    cluster.change(json!({"authorization": {}}))?;
    cluster.has_restarted(&before, &["demo-broker-1", "demo-controller-0"])?;
    let restarts = cluster.events("Restart")?;
    ensure!(matches!(&restarts[..], [first, _] if first.contains("pod demo-controller-0,")), "{restarts:?}");
    cluster.condition("Serving").map(drop)
}
