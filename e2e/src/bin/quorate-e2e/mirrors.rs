//! A mirror from the cluster `east` to `west`, and a failover as docs/guides/failover.md has it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quorate_e2e::connect::{self, Connect};
use quorate_e2e::shell::project_file;
use quorate_e2e::stages::Stages;
use quorate_e2e::{Cluster, Resource, block_on, eventually, operator, records};
use regex::Regex;
use serde_json::{Value, json};

use crate::topics::{broker, layout, topic};

/// The start of the names of the series that exist only while a mirror does.
pub const SERIES: &str = "quorate_mirror_";
const MIRROR: &str = "from-east";
const TOPIC: &str = "shop.orders";
const UNLISTED_TOPIC: &str = "salaries";
const GROUP: &str = "billing";
const PARTITIONS: i32 = 2;
/// In each partition, these are deleted before the mirror starts. So an offset that is not translated skips records.
const DELETED: i64 = 300;
/// In each partition: the records before the mirror starts, and with those that are written while it is paused.
const AT_FIRST: i64 = 1000;
const AT_LAST: i64 = 1250;
/// In each partition, the group reads this many on `east`.
const READ_ON_EAST: usize = 450;
const WESTS_RETENTION: &str = "172800000";
const NEW_TOPIC_TARGET: Duration = Duration::from_secs(60);

struct Story {
    east: Cluster,
    west: Connect,
    mirror: Resource,
    read_on_east: RefCell<BTreeSet<String>>,
}

pub fn a_group_that_fails_over_skips_no_record() -> Result<()> {
    let story = Story {
        east: Cluster::named("KafkaCluster", "east", "east"),
        west: Connect::named("west", "west"),
        mirror: Resource::new("KafkaMirror", "west", MIRROR),
        read_on_east: RefCell::default(),
    };
    let stages = Stages::new("west");
    let stage = |what: &str, seconds: u32, work: fn(&Story) -> Result<()>| {
        stages.run(what, seconds, || work(&story), || connect::report(&story.west.workers))
    };
    stage("two clusters and two workers start", 480, Story::start)?;
    stage("east gets records, and a group reads some", 120, Story::fill_east)?;
    let workers = story.west.workers.processes()?;
    stage("the mirror copies them, with no wildcard and no secret in its config", 300, Story::copy)?;
    stage("a new topic is copied within a minute", 120, Story::add_a_topic)?;
    stage("the status and the metrics have the lag", 300, Story::fall_behind)?;
    stage("the group has offsets on west", 300, Story::await_offsets)?;
    stage("east is lost, and the mirror is stopped", 300, Story::lose_east)?;
    stage("the group goes on in west, and skips no record", 120, Story::fail_over)?;
    story.west.workers.untouched_since(&workers)?;
    stages.end()
}

/// What is written at these offsets of each partition on `east`.
fn values(offsets: Range<i64>) -> Vec<(i32, String)> {
    let of = |partition: i32| offsets.clone().map(move |offset| (partition, format!("{partition}-{offset}")));
    (0..PARTITIONS).flat_map(of).collect()
}

fn missing_among(found: &BTreeSet<String>, offsets: Range<i64>) -> Vec<String> {
    values(offsets).into_iter().map(|(_, value)| value).filter(|value| !found.contains(value)).collect()
}

/// The value of one of the mirror's series.
fn metric(page: &str, name: &str, label: &str) -> Result<f64> {
    let parts = [label, r#"resource="from-east""#];
    let mut lines = page.lines().filter(|line| line.starts_with(&format!("{name}{{")));
    let line = lines.find(|line| parts.iter().all(|part| line.contains(part)));
    Ok(line.and_then(|line| line.rsplit(' ').next()).with_context(|| format!("there is no {name} {label}"))?.parse()?)
}

impl Story {
    fn start(&self) -> Result<()> {
        self.east.apply_secured(&["west"])?;
        self.west.kafka.apply_secured(&[])?;
        self.west.start_workers(2, json!([]))?;
        self.east.ready()
    }

    fn fill_east(&self) -> Result<()> {
        for (cluster, name, retention) in [
            (&self.east, TOPIC, "86400000"),
            (&self.east, UNLISTED_TOPIC, "86400000"),
            (&self.west.kafka, TOPIC, WESTS_RETENTION),
        ] {
            let spec = json!({"partitions": PARTITIONS, "config": {"retention.ms": retention}});
            topic(cluster, name, spec)?.condition("Ready")?;
        }
        let admin = self.east.as_admin()?;
        records::write(&admin, TOPIC, &values(0..AT_FIRST))?;
        records::delete_before(&admin, TOPIC, PARTITIONS, DELETED)?;
        let mut config = admin.clone();
        config.set("auto.offset.reset", "earliest");
        for partition in 0..PARTITIONS {
            let read = records::consume(&config, GROUP, TOPIC, partition, READ_ON_EAST)?;
            ensure!(read.len() == READ_ON_EAST, "the group has read {} records", read.len());
            self.read_on_east.borrow_mut().extend(read);
        }
        Ok(())
    }

    fn west_has(&self, offsets: Range<i64>) -> Result<()> {
        let admin = self.west.kafka.as_admin()?;
        eventually("west has every record", || {
            let copies = BTreeSet::from_iter(records::read(&admin, TOPIC)?.into_iter().map(|record| record.value));
            let missing = missing_among(&copies, offsets.clone());
            ensure!(missing.is_empty(), "{} are missing, such as {:?}", missing.len(), missing.first());
            Ok(())
        })
    }

    fn copy(&self) -> Result<()> {
        Resource::apply("KafkaMirror", "west", MIRROR, Cluster::example("mirror.yaml")?["spec"].take())?;
        self.mirror.condition("Ready")?;
        self.west_has(DELETED..AT_FIRST)?;
        for cluster in [&self.east, &self.west.kafka] {
            let acls = block_on(broker(cluster)?.describe_acls(None))?;
            let is_narrow = acls.iter().any(|acl| acl.name == "shop.") && acls.iter().all(|acl| acl.name != "*");
            ensure!(is_narrow, "{} has {acls:#?}", cluster.name);
        }
        for user in ["from-east-mirror-user", "pipes-connect-user"] {
            self.west.has_not_leaked(&self.west.workers.secret(user, "password")?)?;
        }
        Ok(())
    }

    /// With MirrorMaker's own default of two replicas, `west` could not create it.
    fn add_a_topic(&self) -> Result<()> {
        const NEW: &str = "shop.returns";
        let (west, on_west) = (&self.west.kafka, self.west.kafka.as_admin()?);
        topic(&self.east, NEW, json!({"partitions": 3}))?.condition("Ready")?;
        let start = Instant::now();
        records::write(&self.east.as_admin()?, NEW, &[(2, "returned".to_owned())])?;
        eventually("west has its record", || {
            let copies = records::read(&on_west, NEW)?;
            ensure!(copies.iter().any(|record| record.value == "returned"), "it has {copies:?}");
            Ok(())
        })?;
        ensure!(start.elapsed() < NEW_TOPIC_TARGET, "it took {:.0?}", start.elapsed());

        ensure!(layout(west, UNLISTED_TOPIC)?.is_none(), "a topic that matches no pattern was copied");
        let settings = block_on(broker(west)?.describe_topic_config(TOPIC))?.own;
        ensure!(settings.get("retention.ms").is_some_and(|it| it == WESTS_RETENTION), "west's topic has {settings:?}");
        Ok(())
    }

    fn set_state(&self, state: &str) -> Result<()> {
        self.mirror.edit(|resource| resource["spec"]["state"] = json!(state))
    }

    fn lags_by(&self, records: i64) -> Result<()> {
        eventually(&format!("the lag is {records} records"), || {
            let status: Value = self.mirror.status()?;
            ensure!(status["lag"]["records"] == records, "the status has {}", status["lag"]);
            let value = metric(&operator::metrics()?, "quorate_mirror_lag", r#"of="records""#)?;
            ensure!(value == records as f64, "the metric is {value}");
            Ok(())
        })
    }

    fn fall_behind(&self) -> Result<()> {
        self.lags_by(0)?;
        self.set_state("Paused")?;
        self.mirror.condition("Ready")?;
        records::write(&self.east.as_admin()?, TOPIC, &values(AT_FIRST..AT_LAST))?;
        self.lags_by((AT_LAST - AT_FIRST) * i64::from(PARTITIONS))?;
        self.set_state("Running")?;
        self.lags_by(0)?;
        self.west_has(DELETED..AT_LAST)?;

        let alerts = std::fs::read_to_string(project_file("charts/quorate/monitoring/alerts.yaml")?)?;
        let names = Regex::new(&format!(r"{SERIES}\w+"))?;
        let used = BTreeSet::from_iter(names.find_iter(&alerts).map(|name| name.as_str()));
        ensure!(!used.is_empty(), "no alert is about a mirror");
        let page = operator::metrics()?;
        used.into_iter().try_for_each(|name| metric(&page, name, "").map(drop))
    }

    fn await_offsets(&self) -> Result<()> {
        eventually("the status says so", || {
            let status: Value = self.mirror.status()?;
            let lag = &status["lag"];
            let is_synced = lag["offsets"].is_i64() && lag["groupsWithoutOffsets"].is_null();
            ensure!(status["groups"] == json!([GROUP]) && is_synced, "it has {} and {lag}", status["groups"]);
            let offsets = metric(&operator::metrics()?, "quorate_mirror_lag", r#"of="offsets""#)?;
            ensure!(lag["offsets"].as_f64() == Some(offsets), "the metric is {offsets}, and the status has {lag}");
            Ok(())
        })
    }

    fn lose_east(&self) -> Result<()> {
        self.east.signal(&self.east.pod_of(0)?, "STOP")?;
        self.set_state("Stopped")?;
        eventually("both connectors have stopped", || {
            let status: Value = self.mirror.status()?;
            let connectors = status["connectors"].as_array().context("there are none")?;
            ensure!(connectors.len() == 2 && connectors.iter().all(|it| it["state"] == "Stopped"), "{status}");
            Ok(())
        })
    }

    fn fail_over(&self) -> Result<()> {
        // With no offset it fails, rather than start at either end.
        let mut config = self.west.kafka.as_admin()?;
        config.set("auto.offset.reset", "error");
        let mut read = BTreeSet::new();
        for partition in 0..PARTITIONS {
            read.extend(records::consume(&config, GROUP, TOPIC, partition, usize::MAX)?);
        }
        let earlier = self.read_on_east.borrow();
        let skipped = missing_among(&(&read | &*earlier), DELETED..AT_LAST);
        ensure!(skipped.is_empty(), "it has skipped {} records, such as {:?}", skipped.len(), skipped.first());
        let repeats = read.intersection(&earlier).count();
        println!("      it has read {repeats} of {} records again", earlier.len());
        ensure!(repeats < earlier.len(), "it has started from the beginning");
        Ok(())
    }
}
