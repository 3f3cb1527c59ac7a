//! The admin server's API, as a user calls it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Secret;
use quorate_e2e::shell::clusterctl;
use quorate_e2e::{Cluster, block_on, eventually};
use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use serde_json::{Value, json};

use crate::shared::ONLY_POD;
use crate::topics::layout;

const NAME: &str = "admin-api";
const TOPIC: &str = "/topics/admin-api";
const GROUP_ID: &str = "admin api/readers";
const GROUP: &str = "/consumer-groups/admin%20api%2Freaders";
const CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

pub fn exercise(cluster: &Cluster) -> Result<()> {
    let mut kafka = ClientConfig::new();
    kafka.set("bootstrap.servers", cluster.bootstrap()?).set("log_level", "0").set("broker.address.family", "v4");
    exercise_with(cluster, &kafka)?;
    as_callers(cluster, |_, reader, _| reader.refused("GET", "/acls", Value::Null, 404, "spec.authorization"))
}

/// Every ACL, read in small pages.
pub fn acls(cluster: &Cluster) -> Result<Vec<Value>> {
    as_callers(cluster, |admin, reader, _| {
        admin.refused("POST", "/acls", json!({}), 405, "other methods")?;
        same(&reader.get("/acls?principal=User:nobody")?["items"], json!([]))?;
        let (mut all, mut query) = (Vec::new(), String::new());
        loop {
            let page = reader.get(&format!("/acls?limit=5{query}"))?;
            all.extend(page["items"].as_array().cloned().unwrap_or_default());
            let Some(next) = page["next"].as_str() else { return Ok(all) };
            query = next.bytes().fold("&after=".to_owned(), |query, byte| format!("{query}%{byte:02x}"));
        }
    })
}

/// Calls with the admin token, the read-only token, no token and a wrong one.
fn as_callers<T>(cluster: &Cluster, call: impl FnOnce(Caller, Caller, [Caller; 2]) -> Result<T>) -> Result<T> {
    let name = format!("{}-admin-server", cluster.name);
    let secret = eventually("the tokens exist", || Ok(block_on(cluster.api::<Secret>().get(&name))?))?;
    let mut data = secret.data.unwrap_or_default();
    let mut token =
        |key: &str| anyhow::Ok(String::from_utf8(data.remove(key).with_context(|| format!("no {key}"))?.0)?);
    let has_tls = cluster.get()?.spec.listeners.iter().any(|listener| listener.tls.is_some());
    let base = format!("{}://{name}.{}.svc:8080", if has_tls { "https" } else { "http" }, cluster.namespace);
    let ca = reqwest::Certificate::from_pem_bundle(
        cluster.secret(&format!("{}-ca-cert", cluster.name), "ca.crt")?.as_bytes(),
    )?;
    let (token, read_only_token) = (token("token")?, token("read-only-token")?);
    let http = reqwest::Client::builder().no_proxy().tls_certs_only(ca).timeout(Duration::from_secs(60)).build()?;
    let caller = |token| Caller { http: &http, base: &base, token };
    call(caller(Some(token.trim())), caller(Some(read_only_token.trim())), [caller(None), caller(Some("wrong"))])
}

/// `kafka` is a client that may use any topic and group.
pub fn exercise_with(cluster: &Cluster, kafka: &ClientConfig) -> Result<()> {
    as_callers(cluster, |admin, reader, strangers| every_route(admin, reader, strangers, kafka))
}

fn every_route(admin: Caller, reader: Caller, strangers: [Caller; 2], kafka: &ClientConfig) -> Result<()> {
    eventually("the admin server reaches Kafka", || admin.get("/topics"))?;
    let outcome = tokens(&reader, strangers)
        .and_then(|()| topics(&admin, &reader))
        .and_then(|()| bad_input(&admin))
        .and_then(|()| records(&reader, kafka))
        .and_then(|()| groups(&admin, &reader, kafka))
        .and_then(|()| transactions(&reader, kafka));
    let deleted = admin.call("DELETE", TOPIC, Value::Null, 204);
    outcome.and(deleted)?;
    eventually("the topic has gone", || admin.refused("GET", TOPIC, Value::Null, 404, "no topic"))
}

struct Caller<'a> {
    http: &'a reqwest::Client,
    base: &'a str,
    token: Option<&'a str>,
}

impl Caller<'_> {
    /// A null `body` sends none.
    fn call(&self, method: &str, path: &str, body: Value, expected: u16) -> Result<Value> {
        let mut request = self.http.request(method.parse()?, format!("{}/api/v1{path}", self.base));
        if let Some(token) = self.token {
            request = request.bearer_auth(token);
        }
        if !body.is_null() {
            request = request.json(&body);
        }
        let (status, text) = block_on(async {
            let response = request.send().await?;
            anyhow::Ok((response.status(), response.text().await?))
        })?;
        ensure!(status == expected, "{method} {path} gave {status}, not {expected}: {text}");
        if expected == 204 { Ok(Value::Null) } else { serde_json::from_str(&text).context(text) }
    }

    fn get(&self, path: &str) -> Result<Value> {
        self.call("GET", path, Value::Null, 200)
    }

    fn refused(&self, method: &str, path: &str, body: Value, status: u16, cause: &str) -> Result<()> {
        let error = self.call(method, path, body, status)?;
        let named = error["message"].as_str().is_some_and(|message| message.contains(cause));
        ensure!(named && error["code"].is_string(), "{method} {path} does not name {cause:?}: {error}");
        Ok(())
    }
}

fn same(found: &Value, expected: Value) -> Result<()> {
    ensure!(*found == expected, "found {found}, not {expected}");
    Ok(())
}

/// One field of each item.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().into_iter().flatten().map(|item| item[field].clone()).collect()
}

/// The routes come from the document, so that none can be forgotten.
fn tokens(reader: &Caller, strangers: [Caller; 2]) -> Result<()> {
    let document = reader.get("/openapi.json")?;
    let mut routes = vec![("GET".to_owned(), "/openapi.json".to_owned())];
    for (path, methods) in document["paths"].as_object().context("no paths")? {
        let path = path.trim_start_matches("/api/v1").replace(['{', '}'], "");
        routes
            .extend(methods.as_object().into_iter().flatten().map(|(method, _)| (method.to_uppercase(), path.clone())));
    }
    ensure!(routes.len() == 12, "the routes are {routes:?}");
    for (method, path) in &routes {
        strangers.iter().try_for_each(|stranger| stranger.refused(method, path, Value::Null, 401, "Bearer"))?;
        if method != "GET" {
            reader.refused(method, path, Value::Null, 403, "only read")?;
        }
    }
    let health = block_on(async { reader.http.get(format!("{}/healthz", reader.base)).send().await })?;
    ensure!(health.status() == 200, "/healthz gave {}", health.status());
    Ok(())
}

fn topics(admin: &Caller, reader: &Caller) -> Result<()> {
    let config = json!({"retention.ms": "3600000", "segment.ms": "7200000"});
    let new = json!({"name": NAME, "partitions": 1, "config": config});
    same(&admin.call("POST", "/topics", new.clone(), 201)?["config"], config)?;
    admin.refused("POST", "/topics", new, 409, "already exists")?;
    eventually("the topic is described", || same(&reader.get(TOPIC)?["name"], json!(NAME)))?;

    admin.refused("PATCH", TOPIC, json!({"partitions": 5, "config": {"retention.ms": "soon"}}), 400, "retention.ms")?;
    let change = json!({"partitions": 2, "config": {"retention.ms": null, "max.message.bytes": "2000000"}});
    let changed = admin.call("PATCH", TOPIC, change, 200)?;
    same(&changed["config"], json!({"max.message.bytes": "2000000", "segment.ms": "7200000"}))?;
    same(&column(&changed["partitions"], "partition"), json!([0, 1]))?;

    admin.call("POST", "/topics", json!({"name": "admin-api-2"}), 201)?;
    let first = reader.get("/topics?limit=1&after=admin-aph");
    let second = reader.get("/topics?limit=1&after=admin-api");
    admin.call("DELETE", "/topics/admin-api-2", Value::Null, 204)?;
    let first = first?;
    same(&json!([column(&first["items"], "name"), first["next"]]), json!([[NAME], NAME]))?;
    same(&column(&second?["items"], "name"), json!(["admin-api-2"]))
}

fn bad_input(admin: &Caller) -> Result<()> {
    let none = || Value::Null;
    let cases = [
        ("POST", "/topics", json!({"name": "a\0b"}), 400, "topic's name"),
        ("POST", "/topics", json!({"name": "a", "partitons": 1}), 400, "partitons"),
        ("POST", "/topics", json!({"name": "a", "partitions": 0}), 400, "partitions"),
        ("POST", "/topics", json!({"name": "a", "replicationFactor": 99}), 400, "replication factor"),
        ("POST", "/topics", json!({"name": "a", "config": {"no\0key": "1"}}), 400, "no\0key"),
        ("POST", "/topics", json!({"name": "a".repeat(70_000)}), 413, "at most"),
        ("POST", "/topics", none(), 415, "application/json"),
        ("POST", "/topics", json!({"name": "__mine"}), 403, "internal"),
        ("PATCH", "/topics/__consumer_offsets", json!({"partitions": 99}), 403, "internal"),
        ("DELETE", "/topics/__consumer_offsets", none(), 403, "internal"),
        ("PATCH", TOPIC, json!({"partitions": 1}), 400, "cannot remove"),
        ("PUT", TOPIC, none(), 405, "methods"),
        ("GET", "/topics?limit=0", none(), 400, "limit"),
        ("GET", "/topics/a%2Fb", none(), 400, "topic's name"),
        ("GET", "/topics/a%00/records?partition=0", none(), 400, "topic's name"),
        ("GET", "/topics/absent/records?partition=0", none(), 404, "absent"),
        ("DELETE", "/topics/absent", none(), 404, "absent"),
        ("GET", "/topics/admin-api/records", none(), 400, "partition"),
        ("GET", "/topics/admin-api/records?partition=7", none(), 404, "0 to 1"),
        ("GET", "/topics/admin-api/records?partition=0&offset=7", none(), 400, "offset"),
        ("GET", "/absent", none(), 404, "route"),
    ];
    cases
        .into_iter()
        .try_for_each(|(method, path, body, status, cause)| admin.refused(method, path, body, status, cause))?;
    eventually("groups have a coordinator", || {
        admin.refused("GET", "/consumer-groups/a%00b", none(), 404, "no consumer")
    })
}

fn records(reader: &Caller, kafka: &ClientConfig) -> Result<()> {
    let browse = |query: &str| reader.get(&format!("{TOPIC}/records?{query}"));
    same(&browse("partition=0")?["items"], json!([]))?;
    let produce = |codec: &str, partition: i32, value: &[u8]| {
        let producer: FutureProducer = kafka.clone().set("compression.type", codec).create()?;
        let headers = OwnedHeaders::new().insert(Header { key: "codec", value: Some(codec) });
        let record = FutureRecord::to(NAME).partition(partition).key(&[0xff_u8, 0]).payload(value).headers(headers);
        block_on(producer.send(record, Duration::ZERO)).map(drop).map_err(|(error, _)| anyhow::Error::from(error))
    };
    // librdkafka compresses only what gets shorter by it.
    CODECS.iter().try_for_each(|codec| produce(codec, 0, codec.repeat(200).as_bytes()))?;
    produce("none", 1, &[b'x'; 300_000])?;

    let all = browse("partition=0")?;
    same(&column(&column(&all["items"], "value"), "data"), json!(CODECS.map(|codec| codec.repeat(200))))?;
    same(&all["items"][0]["key"], json!({"encoding": "base64", "data": "/wA=", "size": 2, "truncated": false}))?;
    same(&all["items"][1]["headers"][0]["value"]["data"], json!("gzip"))?;
    same(&all["next"], Value::Null)?;
    let page = browse("partition=0&offset=1&limit=2")?;
    same(&json!([column(&page["items"], "offset"), page["next"], page["endOffset"]]), json!([[1, 2], 3, 5]))?;
    let large = &browse("partition=1")?["items"][0]["value"];
    same(&json!([large["size"], large["truncated"]]), json!([300_000, true]))
}

/// Expects the one record that `records` has written to partition 1.
fn transactions(reader: &Caller, kafka: &ClientConfig) -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(60);
    let producer: FutureProducer = kafka.clone().set("transactional.id", NAME).create()?;
    producer.init_transactions(PATIENCE)?;
    let write = |value: &str| {
        producer.begin_transaction()?;
        let record = FutureRecord::<(), _>::to(NAME).partition(1).payload(value);
        block_on(producer.send(record, Duration::ZERO)).map(drop).map_err(|(error, _)| anyhow::Error::from(error))
    };
    write("aborted")?;
    producer.abort_transaction(PATIENCE)?;
    write("committed")?;
    producer.commit_transaction(PATIENCE)?;
    write("open")?;
    let browse = |query: &str| {
        let items = reader.get(&format!("{TOPIC}/records?partition=1&offset=1{query}"))?["items"].take();
        anyhow::Ok(json!([column(&column(&items, "value"), "data"), column(&items, "uncommitted")]))
    };
    same(&browse("")?, json!([["committed"], [null]]))?;
    same(&browse("&isolation=uncommitted")?, json!([["aborted", "committed", "open"], ["aborted", null, "pending"]]))?;
    Ok(producer.abort_transaction(PATIENCE)?)
}

/// For a server without TLS.
pub fn outlasts_rude_clients(cluster: &Cluster) -> Result<()> {
    let name = format!("{}-admin-server", cluster.name);
    let connect = || TcpStream::connect(format!("{name}.{}.svc:8080", cluster.namespace));
    let mut idle = connect()?;
    idle.write_all(b"GET /healthz HTTP/1.1\r\n")?;

    cluster.ensure_topic("hung-up", 1, -1)?;
    let pod = cluster
        .pods()?
        .into_iter()
        .filter_map(|pod| pod.metadata.name)
        .find(|pod| pod.starts_with(&name))
        .context("no pod")?;
    let logged = |times: usize| {
        let log = clusterctl(&["logs", &pod, "-n", &cluster.namespace, "-c", "admin-server"])?;
        ensure!(log.matches("/topics/hung-up").count() == times, "{log}");
        Ok(())
    };
    // The frozen broker keeps the request open until its client has gone.
    let (token, mut rude) = (cluster.secret(&name, "token")?, connect()?);
    cluster.signal(ONLY_POD, "STOP")?;
    write!(rude, "DELETE /api/v1/topics/hung-up HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {token}\r\n\r\n")?;
    let begun = eventually("its start is logged", || logged(1));
    drop(rude);
    cluster.signal(ONLY_POD, "CONT")?;
    begun?;
    eventually("its end is logged", || logged(2))?;
    eventually("the topic has gone", || layout(cluster, "hung-up")?.is_none().then_some(()).context("it exists"))?;

    idle.set_read_timeout(Some(Duration::from_secs(60)))?;
    idle.read_to_end(&mut Vec::new()).map(drop).context("an unfinished request keeps its connection")
}

fn groups(admin: &Caller, reader: &Caller, kafka: &ClientConfig) -> Result<()> {
    let path = format!("{GROUP}/reset-offsets");
    for protocol in ["classic", "consumer"] {
        let mut config = kafka.clone();
        config.set("group.id", GROUP_ID).set("group.protocol", protocol).set("auto.offset.reset", "earliest");
        let consumer: BaseConsumer = config.set("enable.auto.commit", "false").create()?;
        consumer.subscribe(&[NAME])?;
        eventually("the group has committed an offset", || {
            let message = consumer.poll(Duration::from_secs(1)).context("no record")??;
            Ok(consumer.commit_message(&message, CommitMode::Sync)?)
        })?;
        let listed = column(&reader.get("/consumer-groups?after=admin%20api&limit=1")?["items"], "id");
        same(&listed, json!([GROUP_ID]))?;
        same(&column(&reader.get(GROUP)?["members"], "clientId"), json!(["rdkafka"]))?;
        admin.refused("DELETE", GROUP, Value::Null, 409, "stop its consumers")?;
        admin.refused("POST", &path, json!({"topic": NAME, "to": "latest"}), 409, "stop its consumers")?;
        drop(consumer);
        eventually("the consumer has left", || same(&reader.get(GROUP)?["members"], json!([])))?;

        for (partitions, to, lag) in [
            (json!(null), json!("latest"), 0),
            (json!([0]), json!({"offset": 3}), 2),
            (json!(null), json!({"timestamp": 1}), 6),
            (json!([1]), json!({"timestamp": i64::MAX}), 5),
            (json!(null), json!("earliest"), 6),
        ] {
            admin.call("POST", &path, json!({"topic": NAME, "partitions": partitions, "to": to}), 200)?;
            same(&reader.get(GROUP)?["lag"], json!(lag))?;
        }
        admin.refused("POST", &path, json!({"topic": NAME, "to": {"offset": 4}}), 400, "0 to 1")?;
        admin.refused("POST", &path, json!({"topic": NAME, "to": "yesterday"}), 400, "earliest")?;
        admin.call("DELETE", GROUP, Value::Null, 204)?;
        reader.refused("GET", GROUP, Value::Null, 404, "no consumer group")?;
    }
    Ok(())
}
