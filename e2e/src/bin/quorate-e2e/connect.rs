//! Debezium reads a real PostgreSQL on two workers, whatever happens to them and to the connectors beside it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quorate_api::history::EntryKind;
use quorate_e2e::connect::ticks::now_millis;
use quorate_e2e::connect::{self, Connect, SINK, TEXT_CONVERTER, WORKERS, ticker_plugin};
use quorate_e2e::plugin::waves;
use quorate_e2e::plugin_server::{DEBEZIUM, PluginServer, checksum};
use quorate_e2e::postgres::Postgres;
use quorate_e2e::stages::{Stages, show, tail};
use quorate_e2e::{Cluster, block_on, eventually, records, throughout};
use serde_json::{Value, json};

use crate::topics::{broker, says};
use crate::{connect_controls as controls, connect_guards as guards};

const NAMESPACE: &str = "connect";
pub const PODS: [&str; 2] = ["pipes-connect-0", "pipes-connect-1"];
/// The connectors that run throughout: Debezium, a ticker, and a sink that reads its ticks.
const DATABASE: &str = "shop-db";
pub const STEADY: &str = "steady";
pub const STEADY_TASKS: usize = 2;
pub const DRAIN: &str = "drain";
/// Every secret value has it, and no escaping changes it.
const MARK: &str = "Zq81xV";
/// Far below Kafka's default of five minutes. The benchmark holds a quiet machine to the real target.
const LONGEST_IDLE_SECONDS: u64 = 60;
/// Longer than a worker that does not answer is left alone.
const OUTAGE_SECONDS: u64 = 75;

/// A properties file, SQL or JSON would each change it if it were not escaped.
pub fn secret(which: &str) -> String {
    format!("{MARK}-{which} '\\\"#")
}

struct Story {
    connect: Connect,
    postgres: Postgres,
    plugins: Vec<Value>,
    server: PluginServer,
    stages: Stages,
}

pub fn debezium_delivers_every_row_whatever_happens_around_it() -> Result<()> {
    let story = &Story::new()?;
    let (connect, writer) = (&story.connect, story.postgres.keep_writing());
    story.stage("Kafka and two workers start, with plugins from a URL and an image", 420, || {
        connect.kafka.apply_secured(&[])?;
        connect.start_workers(2, json!(story.plugins))
    })?;
    story.in_place("three connectors run, with ACLs for what they list and no more", 240, || story.add_connectors())?;

    story.in_place("the REST port takes only a console", 180, || guards::only_a_console_gets_in(connect))?;
    story.in_place("no connector reaches the workers' key", 240, || guards::the_key_is_out_of_reach(connect))?;
    story.in_place("a plan validates, and resolves no secret", 120, || guards::a_plan_resolves_nothing(connect))?;
    story.in_place("bad connectors get clear errors", 180, || guards::bad_connectors_are_refused(connect, MARK))?;
    story.in_place("a failed task is restarted", 300, || controls::a_failed_task_is_restarted(connect, MARK))?;
    story.in_place("a new operator touches no connector", 180, || controls::nothing_is_restarted(connect))?;
    story.in_place("offsets are shown, set and reset", 300, || controls::offsets_are_changed(connect))?;
    story.in_place("another namespace is allowed", 180, || controls::another_namespace_is_allowed(connect))?;
    story.in_place("a lost secret value fails its task", 240, || controls::a_lost_value_fails_its_task(connect))?;
    story.in_place("metrics are served, and a log level changes", 90, || controls::workers_are_watched(connect))?;

    story.in_place("a wrong password is refused, and stays secret", 120, || story.give_a_wrong_password())?;
    story.in_place("the database's password is rotated", 240, || story.rotate_the_password())?;
    story.stage("a rolling restart is planned, held and recorded", 420, || story.roll())?;
    story.stage("Debezium's worker is killed", 300, || story.kill_a_worker())?;
    story.stage("a bad plugin reaches one worker, and is reverted", 420, || story.add_a_bad_plugin())?;
    story.in_place("Kafka is down for a while", 360, || story.outlast_an_outage())?;
    story.stage("the workers get a new password for Kafka", 600, || story.rotate_the_workers_password())?;

    writer.finish()?;
    story.stage("every row has arrived, and no secret has leaked", 120, || {
        story.all_flows()?;
        println!("      {} rows", story.postgres.rows()?.len());
        connect.has_not_leaked(MARK)
    })?;
    story.stage("imported Strimzi manifests go on from the stored offsets", 360, || {
        connect.workers.kubectl(&["delete", "kafkaconnector", DATABASE, "--ignore-not-found", "--timeout=90s"])?;
        controls::an_import_keeps_the_offsets(connect)
    })?;
    story.stages.end()
}

impl Story {
    fn new() -> Result<Self> {
        let server = PluginServer::start()?;
        let debezium = json!({"name": "debezium", "url": server.url(DEBEZIUM), "sha256": checksum(DEBEZIUM)?});
        Ok(Self {
            connect: Connect::named(NAMESPACE, "orders"),
            postgres: Postgres::start(&secret("first"))?,
            plugins: vec![debezium, ticker_plugin()?],
            server,
            stages: Stages::new(NAMESPACE),
        })
    }

    fn stage(&self, what: &str, seconds: u32, work: impl Fn() -> Result<()>) -> Result<()> {
        self.stages.run(what, seconds, work, || {
            connect::report(&self.connect.workers);
            show("PostgreSQL's log", Ok(tail(&self.postgres.log())));
        })
    }

    /// A stage that may restart no worker, and after which records must flow.
    fn in_place(&self, what: &str, seconds: u32, work: impl Fn() -> Result<()>) -> Result<()> {
        self.stage(what, seconds, || {
            let before = self.connect.workers.processes()?;
            work()?;
            self.all_flows()?;
            self.connect.workers.untouched_since(&before)
        })
    }

    /// Waits until every row that the table has now is in Kafka, and the ticker has ticked again.
    fn all_flows(&self) -> Result<()> {
        let (rows, admin) = (self.postgres.rows()?, self.connect.kafka.as_admin()?);
        eventually("every row has arrived", || {
            let mut missing = rows.clone();
            for record in records::read(&admin, "shop.public.orders")? {
                let key: Value = serde_json::from_str(&record.key)?;
                missing.remove(&key["payload"]["id"].as_u64().with_context(|| format!("{key} has no id"))?);
            }
            ensure!(
                missing.is_empty(),
                "{} of {} are missing, from {:?} on",
                missing.len(),
                rows.len(),
                missing.first()
            );
            Ok(())
        })?;
        self.connect.next_ticks(STEADY, STEADY_TASKS).map(drop)
    }

    fn all_are_ready(&self) -> Result<()> {
        [DATABASE, STEADY, DRAIN].iter().try_for_each(|name| self.connect.connector(name).condition("Ready").map(drop))
    }

    fn store_password(&self, password: &str) -> Result<()> {
        self.connect.workers.put_secret(DATABASE, &[("password", password)])
    }

    fn add_connectors(&self) -> Result<()> {
        let connect = &self.connect;
        self.store_password(&secret("first"))?;
        let mut database = Cluster::example("connector.yaml")?["spec"].take();
        let config = &mut database["config"];
        config["database.hostname"] = json!(self.postgres.host.to_string());
        config["database.port"] = json!(self.postgres.port);
        config["database.dbname"] = json!("postgres");
        config["publication.name"] = json!("orders");
        config["publication.autocreate.mode"] = json!("disabled");
        connect.apply(DATABASE, database)?;

        let mut steady = connect.ticker(STEADY);
        steady["tasks"] = json!(STEADY_TASKS);
        // For the connectors that a console makes.
        steady["topics"]["write"] = json!(["ticks.steady", "ticks.by-hand*"]);
        connect.apply(STEADY, steady)?;
        connect.next_ticks(STEADY, STEADY_TASKS)?;
        let config = json!({"topics": "ticks.steady", "value.converter": TEXT_CONVERTER});
        connect.apply(DRAIN, json!({"connect": {"name": WORKERS}, "class": SINK, "config": config}))?;
        self.all_are_ready()?;

        let group = connect.group();
        let acls = block_on(broker(&connect.kafka)?.describe_acls(Some(&format!("User:{group}"))))?;
        let names = BTreeSet::from_iter(acls.into_iter().map(|acl| acl.name));
        let own = ["", ".configs", ".offsets", ".status"].map(|end| format!("{group}{end}"));
        let listed = ["shop.", "ticks.steady", "ticks.by-hand", "connect-drain"].map(str::to_owned);
        ensure!(names == BTreeSet::from_iter(own.into_iter().chain(listed)), "the workers have ACLs for {names:?}");
        Ok(())
    }

    /// Debezium logs in as it validates, so the config that runs is kept.
    fn give_a_wrong_password(&self) -> Result<()> {
        let before = self.connect.stored_configs()?;
        self.store_password(&secret("wrong"))?;
        says(&self.connect.connector(DATABASE), "Stalled", "password authentication failed")?;
        ensure!(self.connect.stored_configs()? == before, "the wrong config was applied");
        self.connect.has_not_leaked(MARK)
    }

    fn rotate_the_password(&self) -> Result<()> {
        let before = self.connect.stored_configs()?.len();
        self.postgres.set_password(&secret("second"))?;
        self.store_password(&secret("second"))?;
        self.all_are_ready()?;
        self.all_flows()?;
        let changed = Vec::from_iter(self.connect.stored_configs()?.into_iter().skip(before).map(|record| record.key));
        ensure!(!changed.is_empty() && changed.iter().all(|key| key.contains(DATABASE)), "{changed:?} were written");
        Ok(())
    }

    fn roll(&self) -> Result<()> {
        const KEY: &str = "task.shutdown.graceful.timeout.ms";
        let workers = &self.connect.workers;
        workers.is_whole()?;
        let planned = waves(&workers.foresee(|manifest| manifest["spec"]["config"][KEY] = json!(6000))?);
        ensure!(planned.len() == 2 && planned.iter().all(|wave| wave.len() == 1), "the plan has {planned:?}");

        let (before, start) = (workers.processes()?, now_millis());
        workers.change(json!({"restarts": {"hold": true}, "config": {KEY: 6000}}))?;
        workers.blocker("Held")?;
        let page = workers.plugin("status", &[])?;
        ensure!(PODS.iter().all(|pod| page.contains(pod)) && page.contains(&self.connect.group()), "{page}");
        self.all_flows()?;
        workers.untouched_since(&before)?;

        workers.change(json!({"restarts": {"hold": false}}))?;
        workers.has_restarted(&before, &PODS)?;
        self.all_flows()?;
        self.was_never_long_idle(start)?;
        let restarts = workers.recorded_restarts(2)?;
        ensure!(restarts.iter().all(|it| it.kind == EntryKind::Restart && it.reason.contains(KEY)), "{restarts:#?}");
        Ok(())
    }

    fn was_never_long_idle(&self, since: i64) -> Result<()> {
        let gaps = self.connect.ticks(STEADY)?.since(since).longest_gaps();
        println!("      the ticker's tasks were idle for at most {gaps:.1?}");
        ensure!(gaps.values().all(|gap| gap.as_secs() < LONGEST_IDLE_SECONDS), "that is too long");
        Ok(())
    }

    fn kill_a_worker(&self) -> Result<()> {
        let workers = &self.connect.workers;
        let pod = eventually("the status names the task's worker", || {
            let status: Value = self.connect.connector(DATABASE).status()?;
            let task = &status["connectors"][0]["tasks"][0];
            ensure!(task["state"] == "Running", "{status}");
            Ok(task["worker"].as_str().context("it names none")?.to_owned())
        })?;
        let (before, start) = (workers.processes()?, now_millis());
        self.all_flows()?;
        workers.signal(&pod, "KILL")?;
        workers.has_restarted(&before, &[&pod])?;
        self.all_flows()?;
        self.was_never_long_idle(start)?;
        workers.has_recorded(EntryKind::Crash, "the server exited")?;
        workers.is_whole()
    }

    fn add_a_bad_plugin(&self) -> Result<()> {
        let workers = &self.connect.workers;
        let broken = json!({"name": "broken", "url": self.server.url("house-rules.zip"), "sha256": "ab".repeat(32)});
        let before = workers.processes()?;
        workers.change(json!({"plugins": Vec::from_iter(self.plugins.iter().chain([&broken]))}))?;
        eventually("the status names the plugin", || {
            let stalled = workers.condition("Stalled")?;
            ensure!(stalled.contains("spec.plugins[broken] cannot be installed: its checksum is wrong"), "{stalled}");
            Ok(())
        })?;
        self.all_flows()?;
        self.all_are_ready()?;
        let down = workers.restarted_since(&before)?;
        ensure!(down.len() == 1, "it has reached {down:?}");

        workers.change(json!({"plugins": self.plugins}))?;
        workers.has_restarted(&before, &[&down[0]])?;
        self.all_flows()
    }

    fn outlast_an_outage(&self) -> Result<()> {
        let Connect { kafka, workers } = &self.connect;
        let (node, before) = (kafka.pod_of(0)?, workers.processes()?);
        kafka.signal(&node, "STOP")?;
        let outcome = throughout(OUTAGE_SECONDS, || workers.untouched_since(&before))
            .and_then(|()| workers.blocker("NotObserved"));
        kafka.signal(&node, "CONT")?;
        outcome?;
        kafka.ready()?;
        workers.ready()?;
        self.all_are_ready()
    }

    /// As docs/guides/connect.md says.
    fn rotate_the_workers_password(&self) -> Result<()> {
        let workers = &self.connect.workers;
        let before = workers.processes()?;
        workers.kubectl(&["delete", "secret", "pipes-connect-user"])?;
        workers.has_restarted(&before, &PODS)?;
        self.all_flows()?;
        self.all_are_ready()
    }
}
