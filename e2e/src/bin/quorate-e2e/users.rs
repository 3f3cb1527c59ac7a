//! `KafkaUser`, with librdkafka and Kafka's own tools as clients.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quorate_clients::kafka::{Acl, Connection, Error, Operation, Password, Tls};
use quorate_e2e::login::{Login, delivers, is_refused};
use quorate_e2e::tls::Ca;
use quorate_e2e::{Cluster, Resource, block_on, eventually};
use serde_json::{Value, json};

use crate::shared::{self, ALLOWED};
use crate::topics::{broker, member, rejected, says, topic};

const PAYMENTS: &str = "Payments_v2";
pub const NO_ACL: &str = "TopicAuthorizationFailed";
const WRONG_PASSWORD: &str = "invalid credentials";

pub fn user(cluster: &Cluster, name: &str, spec: Value) -> Result<Resource> {
    member("KafkaUser", cluster, &cluster.namespace, name, spec)
}

/// Applies the user, and reads its Secret once it is Ready.
pub fn login(cluster: &Cluster, name: &str, spec: Value) -> Result<Login> {
    user(cluster, name, spec)?.condition("Ready")?;
    Login::read(&cluster.namespace, name)
}

pub fn writer(kind: &str, topic: &str) -> Value {
    json!({"authentication": {"type": kind}, "acls": [{"topic": topic, "operations": ["Write"]}]})
}

fn example(cluster: &Cluster, namespace: &str, file: &str) -> Result<Resource> {
    let manifest = Cluster::example(file)?;
    let [kind, name] = [&manifest["kind"], &manifest["metadata"]["name"]].map(|text| text.as_str().unwrap_or_default());
    let resource = member(kind, cluster, namespace, name, manifest["spec"].clone())?;
    resource.condition("Ready").map(|_| resource)
}

fn acls(cluster: &Cluster, name: &str) -> Result<Vec<Acl>> {
    Ok(block_on(broker(cluster)?.describe_acls(Some(&format!("User:{name}"))))?)
}

pub fn has_nothing(cluster: &Cluster, name: &str) -> Result<()> {
    eventually(&format!("{name} is revoked"), || {
        let mut broker = broker(cluster)?;
        ensure!(!block_on(broker.describe_passwords())?.contains_key(name), "it has a password");
        ensure!(!block_on(broker.describe_quotas())?.contains_key(name), "it has quotas");
        ensure!(acls(cluster, name)?.is_empty(), "it has ACLs");
        Ok(())
    })
}

pub fn each_secret_works_as_it_is_and_deletion_revokes() -> Result<()> {
    let cluster = shared::secured()?;
    Cluster::create_namespace(ALLOWED)?;
    example(&cluster, ALLOWED, "topic.yaml")?;
    let checkout = example(&cluster, ALLOWED, "user-scram.yaml")?;
    let audit = example(&cluster, &cluster.namespace, "user-certificate.yaml")?;
    let awkward = "a\"b\\c; d=\"e\" #é😀 ${x:y}";
    cluster.put_secret("mine", &[("key", awkward)])?;
    let mut own = writer("Scram", PAYMENTS);
    own["authentication"]["passwordFrom"] = json!({"name": "mine", "key": "key"});
    let own = login(&cluster, "own", own)?;
    ensure!(own.get("password")? == awkward, "the password was changed");
    let (scram, certified) = (Login::read(ALLOWED, "checkout")?, Login::read(&cluster.namespace, "audit")?);

    for (name, login) in [("scram", &scram), ("certified", &certified), ("own", &own)] {
        delivers(&login.librdkafka()?, PAYMENTS, &format!("{name} inline"))?;
        login.produce_from_files(PAYMENTS, &format!("{name} from files"))?;
    }
    let keyed = ["--topic", PAYMENTS, "--sync", "--reader-property", "parse.key=true"];
    own.java("ConsoleProducer", &keyed, "key\town from Java\n")?;
    let all =
        ["--topic", PAYMENTS, "--group", "audit-1", "--from-beginning", "--max-messages", "7", "--timeout-ms", "90000"];
    let read = certified.java("consumer.ConsoleConsumer", &all, "")?;
    let expected = ["scram inline", "scram from files", "certified inline", "certified from files", "own from Java"];
    ensure!(expected.iter().all(|record| read.contains(record)), "{read}");
    let quotas = block_on(broker(&cluster)?.describe_quotas())?;
    ensure!(quotas.get("checkout") == Some(&[("producer_byte_rate".to_owned(), 10_485_760.0)].into()), "{quotas:?}");

    is_refused(scram.librdkafka()?.set("sasl.password", "wrong"), PAYMENTS, WRONG_PASSWORD)?;
    is_refused(scram.librdkafka()?.set("security.protocol", "SSL"), PAYMENTS, "AllBrokersDown")?;
    is_refused(&scram.librdkafka()?, "elsewhere", NO_ACL)?;
    is_refused(&certified.librdkafka()?, "salaries", NO_ACL)?;
    is_refused(certified.librdkafka()?.remove("ssl.certificate.pem").remove("ssl.key.pem"), PAYMENTS, "alert")?;
    let (certificate, key) = Ca::new("foreign")?.issue("audit", &[])?;
    is_refused(
        certified.librdkafka()?.set("ssl.certificate.pem", certificate).set("ssl.key.pem", key),
        PAYMENTS,
        "alert",
    )?;
    own_ports_take_no_user(&cluster, &certified)?;

    for (map, expected) in [(json!({"copy": "yes"}), "yesyes"), (json!({}), "")] {
        audit.edit(|user| {
            user["spec"]["secretLabels"] = map.clone();
            user["spec"]["secretAnnotations"] = map.clone();
        })?;
        audit.condition("Ready")?;
        let both = "jsonpath={.metadata.labels.copy}{.metadata.annotations.copy}";
        let found = cluster.kubectl(&["get", "secret", "audit", "-o", both])?;
        ensure!(found.trim() == expected, "the Secret has {found:?}");
    }
    ensure!(cluster.secret("audit", "tls.key")?.trim() == certified.get("tls.key")?.trim(), "the key was changed");

    checkout.delete()?;
    audit.delete()?;
    is_refused(&scram.librdkafka()?, PAYMENTS, WRONG_PASSWORD)?;
    is_refused(&certified.librdkafka()?, PAYMENTS, NO_ACL)?;
    has_nothing(&cluster, "checkout")?;
    eventually("the Secret has gone", || rejected(Login::read(ALLOWED, "checkout"), "not found"))
}

fn own_ports_take_no_user(cluster: &Cluster, certified: &Login) -> Result<()> {
    let secret = |name: &str, key: &str| cluster.secret(&format!("{}-{name}", cluster.name), key);
    // No KafkaUser can have the name, so the test signs it.
    let clients_key = rcgen::KeyPair::from_pem(&secret("clients-ca", "ca.key")?)?;
    let clients = rcgen::Issuer::from_ca_cert_pem(&secret("clients-ca", "ca.crt")?, clients_key)?;
    let (mut parameters, key) = (rcgen::CertificateParams::default(), rcgen::KeyPair::generate()?);
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "quorate-operator");
    let (namesake, key) = (parameters.signed_by(&key, &clients)?.pem(), key.serialize_pem());

    let (host, ca) =
        (format!("{}.demo-nodes.{}.svc", shared::ONLY_POD, cluster.namespace), secret("operator", "ca.crt")?);
    for port in [9090, 9091] {
        let open = |certificate: &str, key: &str| {
            let tls = Tls::from_pem(ca.as_bytes(), certificate.as_bytes(), key.as_bytes())?;
            block_on(Connection::open(&host, port, &tls, Duration::from_secs(30)))
        };
        open(&secret("operator", "tls.crt")?, &secret("operator", "tls.key")?)?;
        for outcome in [open(certified.get("tls.crt")?, certified.get("tls.key")?), open(&namesake, &key)] {
            ensure!(matches!(outcome, Err(Error::Tls(_) | Error::Closed)), "port {port}: {:?}", outcome.map(drop));
        }
    }
    is_refused(certified.librdkafka()?.set("ssl.certificate.pem", namesake).set("ssl.key.pem", key), PAYMENTS, NO_ACL)
}

pub fn changes_apply_live_and_drift_is_put_back() -> Result<()> {
    let cluster = shared::secured()?;
    let before = cluster.processes()?;
    topic(&cluster, "live", json!({}))?.condition("Ready")?;
    let mut spec = writer("Scram", "live");
    spec["quotas"] = json!({"requestPercentage": 50});
    let first = login(&cluster, "mover", spec.clone())?;
    delivers(&first.librdkafka()?, "live", "first")?;

    let (granted, mut kafka) = (acls(&cluster, "mover")?, broker(&cluster)?);
    let extra = Acl { operation: Operation::All, ..granted.first().context("no ACL")?.clone() };
    let elsewhere = Acl { principal: "User:elsewhere".into(), ..extra.clone() };
    let by_hand = |user: &str| Password { user: user.into(), password: "by hand".into() };
    block_on(async {
        kafka.create_acls(&[extra, elsewhere]).await?;
        kafka.delete_acls(&granted).await?;
        kafka.alter_quotas(&[("mover".into(), [("consumer_byte_rate".into(), Some(1.0))].into())]).await?;
        kafka.set_passwords(vec![by_hand("mover"), by_hand("outsider")], NonZeroU32::try_from(4096)?).await?;
        anyhow::Ok(())
    })?;
    // A reconcile of any user reverts the drift in all of them. This user has no `authentication`, so its password must stay.
    let outsider = user(&cluster, "outsider", json!({"acls": spec["acls"]}))?;
    outsider.condition("Ready")?;
    let theirs = first.librdkafka()?.set("sasl.username", "outsider").set("sasl.password", "by hand").clone();
    delivers(&theirs, "live", "outsider")?;
    delivers(&first.librdkafka()?, "live", "again")?;
    eventually("the ACLs and quotas are as they were", || {
        let quotas = block_on(kafka.describe_quotas())?.remove("mover").unwrap_or_default();
        ensure!(acls(&cluster, "mover")? == granted && Vec::from_iter(quotas.keys()) == ["request_percentage"]);
        Ok(())
    })?;
    ensure!(acls(&cluster, "elsewhere")?.len() == 1, "a principal without a resource was touched");
    outsider.delete()?;
    is_refused(&theirs, "live", NO_ACL)?;

    cluster.put_secret("rotated", &[("key", "second"), ("echoed", "second\n")])?;
    spec["authentication"]["passwordFrom"] = json!({"name": "rotated", "key": "echoed"});
    says(&user(&cluster, "mover", spec.clone())?, "Stalled", "line break")?;
    delivers(&first.librdkafka()?, "live", "a refusal changes nothing")?;
    spec["authentication"]["passwordFrom"]["key"] = json!("key");
    let second = login(&cluster, "mover", spec.clone())?;
    delivers(&second.librdkafka()?, "live", "second")?;
    is_refused(&first.librdkafka()?, "live", WRONG_PASSWORD)?;
    spec["acls"][0]["host"] = json!("192.0.2.1");
    login(&cluster, "mover", spec)?;
    is_refused(&second.librdkafka()?, "live", NO_ACL)?;

    let certified = login(&cluster, "mover", writer("MutualTls", "live"))?;
    ensure!(certified.get("password").is_err(), "the password stayed in the Secret");
    delivers(&certified.librdkafka()?, "live", "certified")?;
    has_nothing(&cluster, "mover")?;
    cluster.untouched_since(&before)
}

pub fn nobody_takes_anothers_name_or_secret() -> Result<()> {
    let cluster = shared::secured()?;
    for name in ["*", "ANONYMOUS", "Quorate-Operator", "cn=QUORATE-node"] {
        rejected(user(&cluster, "reserved", json!({"username": name})), "reserved")?;
    }
    rejected(user(&cluster, "quorate-canary", json!({})), "reserved")?;
    let listed = json!({"username": "x,CN=quorate-operator", "authentication": {"type": "MutualTls"}});
    rejected(user(&cluster, "listed", listed), "ASCII letters")?;
    let both = json!({"acls": [{"topic": "a", "group": "b", "operations": ["Read"]}]});
    rejected(user(&cluster, "both", both), "exactly one")?;
    let misspelt = user(&cluster, "misspelt", json!({"username": "cn=partner, o=Acme"}))?;
    says(&misspelt, "Ready", "did you mean \"CN=partner,O=Acme\"?")?;
    misspelt.delete()?;

    Cluster::create_namespace(ALLOWED)?;
    Cluster::create_namespace("unwelcome")?;
    topic(&cluster, "names", json!({}))?.condition("Ready")?;
    let named = |name: &str, kind: &str| {
        let mut spec = writer(kind, "names");
        spec["username"] = json!(name);
        spec
    };
    let first = login(&cluster, "z-first", named("shared", "Scram"))?;
    rejected(user(&cluster, "z-first", named("renamed", "Scram")), "username is fixed")?;
    let second = member("KafkaUser", &cluster, ALLOWED, "second", named("shared", "Scram"))?;
    let admin = member("KafkaUser", &cluster, ALLOWED, "admin", writer("Scram", "names"))?;
    let stranger = member("KafkaUser", &cluster, "unwelcome", "stranger", writer("Scram", "names"))?;
    let operators = cluster.secret("demo-operator", "tls.key")?;
    let thief = user(
        &cluster,
        "thief",
        json!({"secretName": "demo-operator", "authentication": {"type": "Scram"}, "acls": [{"topic": "*", "operations": ["Read"]}]}),
    )?;
    says(&second, "Stalled", "secured/z-first holds User:shared")?;
    says(&admin, "Stalled", "the cluster's own namespace")?;
    says(&stranger, "Stalled", "does not allow the namespace unwelcome")?;
    says(&thief, "Stalled", "demo-operator exists and belongs to something else")?;
    ensure!(cluster.secret("demo-operator", "tls.key")? == operators, "the Secret was taken over");
    ["admin", "stranger", "thief"].iter().try_for_each(|name| has_nothing(&cluster, name))?;
    rejected(Login::read("unwelcome", "stranger"), "not found")?;
    delivers(&first.librdkafka()?, "names", "first")?;

    Resource::new("KafkaUser", &cluster.namespace, "z-first").delete()?;
    second.condition("Ready")?;
    let successor = Login::read(ALLOWED, "second")?;
    delivers(&successor.librdkafka()?, "names", "second")?;
    is_refused(&first.librdkafka()?, "names", WRONG_PASSWORD)?;
    cluster.change(json!({"allowedNamespaces": null}))?;
    says(&second, "Stalled", "does not allow")?;
    has_nothing(&cluster, "shared")?;
    cluster.change(json!({"allowedNamespaces": [ALLOWED]}))?;
    delivers(&successor.librdkafka()?, "names", "allowed again")?;
    thief.delete()
}

pub fn a_certificate_follows_a_new_ca_and_the_old_one_works_meanwhile() -> Result<()> {
    let cluster = shared::secured()?;
    topic(&cluster, "rotating", json!({}))?.condition("Ready")?;
    let (before, old) = (cluster.processes()?, login(&cluster, "rotating", writer("MutualTls", "rotating"))?);
    cluster.annotate("kafkacluster/demo", "quorate.dev/replace-clients-ca=1")?;
    let new = eventually("the user has a new certificate", || {
        let new = Login::read(&cluster.namespace, "rotating")?;
        ensure!(new.get("tls.crt")? != old.get("tls.crt")? && new.get("ca.crt")? != old.get("ca.crt")?);
        Ok(new)
    })?;
    cluster.ready()?;
    delivers(&old.librdkafka()?, "rotating", "old")?;
    delivers(&new.librdkafka()?, "rotating", "new")?;
    new.java("ConsoleProducer", &["--topic", "rotating", "--sync"], "from Java\n")?;
    cluster.untouched_since(&before)
}
