//! Three controllers and six brokers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_api::Role;
use quorate_e2e::{Admin, Cluster, Witness, block_on, operator, shell, throughout};
use serde_json::{Value, json};

use crate::clients::Clients;
use crate::{median_and_slowest, pauses, verdict};

const KEY: &str = "max.connections";
const CHANGES: usize = 20;
const LIVE_CHANGE_TARGET: Duration = Duration::from_secs(5);
const PAUSE_TARGET: Duration = Duration::from_secs(1);
const RESIDENT_TARGET_MIB: f64 = 20.0;
const CPU_TARGET_PERCENT: f64 = 0.5;
const COMPANION_TARGET_MIB: f64 = 20.0;
const IDLE_SECONDS: u64 = 60;
const P99_TARGET_TIMES: u32 = 2;
const SLOWEST_SEND_TARGET: Duration = Duration::from_millis(300);

pub fn measure() -> Result<bool> {
    let cluster = Cluster::create("bench", &Cluster::in_zones()?)?;
    Ok(live_changes(&cluster)? & rolls(&cluster)? & client_latency(&cluster)? & rest(&cluster)?)
}

fn live_changes(cluster: &Cluster) -> Result<bool> {
    let latencies = (0..CHANGES).map(|round| live_change(cluster, 100_000 + round)).collect::<Result<_>>()?;
    let (median, slowest) = median_and_slowest(latencies);
    let fast = slowest < LIVE_CHANGE_TARGET;
    println!(
        "live change on nine nodes: median {median:.2?}, slowest of {CHANGES} {slowest:.2?} (under {LIVE_CHANGE_TARGET:?}: {})",
        verdict(fast)
    );
    Ok(fast)
}

fn rolls(cluster: &Cluster) -> Result<bool> {
    let by_zone = roll(cluster, json!({"config": {"queued.max.requests": 501}}))?;
    let singly = roll(cluster, json!({"config": {"queued.max.requests": 502}, "restarts": {"maxParallel": 1}}))?;
    let faster = by_zone.took < singly.took;
    println!("roll of nine nodes: {} waves, {:.1?}", by_zone.waves, by_zone.took);
    println!(
        "with maxParallel 1: {} waves, {:.1?}, so the default is {:.2} times as fast (faster: {})",
        singly.waves,
        singly.took,
        singly.took.div_duration_f64(by_zone.took),
        verdict(faster)
    );

    let pauses = [by_zone.pauses, singly.pauses].concat();
    println!("    pauses {pauses:.2?}");
    let (count, (median, longest)) = (pauses.len(), median_and_slowest(pauses));
    let prompt = longest < PAUSE_TARGET;
    println!(
        "from a wave caught up to the next deletion: median {median:.2?}, longest of {count} {longest:.2?} (under {PAUSE_TARGET:?}: {})",
        verdict(prompt)
    );
    Ok(faster && prompt)
}

/// With no `Witness`, whose polling would take the cores from what is measured.
fn client_latency(cluster: &Cluster) -> Result<bool> {
    let clients = Clients::start(cluster)?;
    let idle = || {
        std::thread::sleep(Duration::from_secs(IDLE_SECONDS));
        Ok(())
    };
    // The brokers have just restarted, and their code is not compiled yet.
    clients.during(idle)?;
    let ((), at_rest) = clients.during(idle)?;
    println!("clients at rest: {at_rest}");

    // What starting three JVMs on the same cores costs, with no change to the cluster.
    let neighbour = Cluster::example("kafka-minimal.yaml")?;
    let (_, beside) = clients.during(|| Cluster::create("neighbour", &neighbour))?;
    println!("clients while another cluster starts three nodes: {beside}");
    Cluster::remove_all_but(&[&cluster.namespace])?;

    let ((), rolling) = clients.during(|| {
        cluster.change(json!({"config": {"queued.max.requests": 503}, "restarts": null}))?;
        cluster.ready()
    })?;
    let steady = rolling.percentile(99) <= P99_TARGET_TIMES * at_rest.percentile(99);
    let prompt = rolling.slowest() <= SLOWEST_SEND_TARGET;
    println!("clients during a rolling restart: {rolling}");
    println!("    p99 at most {P99_TARGET_TIMES} times that at rest: {}", verdict(steady));
    println!("    no send over {SLOWEST_SEND_TARGET:?}: {}", verdict(prompt));
    Ok(steady && prompt)
}

struct Rolled {
    took: Duration,
    waves: usize,
    pauses: Vec<Duration>,
}

fn roll(cluster: &Cluster, change: Value) -> Result<Rolled> {
    cluster.is_whole()?;
    let witness = Witness::start(cluster)?;
    let (took, pauses) = pauses::during(cluster, || {
        let start = Instant::now();
        cluster.change(change)?;
        cluster.ready()?;
        Ok(start.elapsed())
    })?;
    let roll = witness.finish()?;
    ensure!(roll.restarted().len() == 9 && !pauses.is_empty(), "this was no full roll: {roll:?}");
    Ok(Rolled { took, waves: pauses.len() + 1, pauses })
}

/// After the companions are added, and the admin server has listed the topics.
fn rest(cluster: &Cluster) -> Result<bool> {
    cluster.change(json!({"canary": {}, "adminServer": {}}))?;
    cluster.ready()?;
    cluster.condition("Serving")?;
    let token = cluster.kubectl(&[
        "get",
        "secret",
        "orders-admin-server",
        "-o",
        "go-template={{.data.token | base64decode}}",
    ])?;
    let topics =
        reqwest::Client::builder().no_proxy().build()?.get("http://orders-admin-server.bench.svc:8080/api/v1/topics");
    block_on(async { topics.bearer_auth(token).send().await?.error_for_status() })?;
    let (start, used) = (Instant::now(), operator::cpu_time()?);
    throughout(IDLE_SECONDS, || cluster.ready())?;
    let cpu = 100.0 * (operator::cpu_time()? - used).div_duration_f64(start.elapsed());
    let resident = operator::resident_kib()? as f64 / 1024.0;

    let (idle, small) = (cpu < CPU_TARGET_PERCENT, resident < RESIDENT_TARGET_MIB);
    println!("operator CPU at rest: {cpu:.2}% of a core (under {CPU_TARGET_PERCENT}: {})", verdict(idle));
    println!("operator RSS at the end: {resident:.1} MiB (under {RESIDENT_TARGET_MIB}: {})", verdict(small));
    Ok((idle && small) & companion(cluster, "canary")? & companion(cluster, "admin-server")?)
}

fn companion(cluster: &Cluster, name: &str) -> Result<bool> {
    let selector = format!("quorate.dev/companion={name}");
    let pod = cluster.kubectl(&["get", "pods", "-l", &selector, "-o", "jsonpath={.items[0].metadata.name}"])?;
    let kib: f64 = shell::clusterctl(&["rss", &pod, "-n", &cluster.namespace, "-c", name])?.trim().parse()?;
    let (resident, small) = (kib / 1024.0, kib / 1024.0 < COMPANION_TARGET_MIB);
    println!("{name} RSS: {resident:.1} MiB (under {COMPANION_TARGET_MIB}: {})", verdict(small));
    Ok(small)
}

/// From before the spec is written until the last node reports the value in effect.
fn live_change(cluster: &Cluster, value: usize) -> Result<Duration> {
    let admin = Admin::new(cluster)?;
    let nodes = [admin.nodes(Role::Controller), admin.nodes(Role::Broker)].concat();
    let connections = nodes.into_iter().map(|id| Ok((id, admin.connect(id)?))).collect::<Result<Vec<_>>>()?;
    let start = Instant::now();
    cluster.edit(|resource| resource["spec"]["config"][KEY] = json!(value))?;
    for (id, mut connection) in connections {
        while block_on(connection.describe_node_config(id, &[KEY.into()]))?
            .remove(KEY)
            .context("not described")?
            .effective
            != Some(value.to_string())
        {
            ensure!(start.elapsed().as_secs() < 120, "node {id} never took the value");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    let elapsed = start.elapsed();
    cluster.ready()?;
    Ok(elapsed)
}
