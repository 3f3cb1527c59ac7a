//! A running Strimzi cluster becomes Quorate's, on its own disks.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use quorate_e2e::login::{delivers, is_refused};
use quorate_e2e::strimzi::manifests::{LIVE_SETTING, Manifests};
use quorate_e2e::strimzi::objects::{Kind, items};
use quorate_e2e::strimzi::{NAME, VERSION, image};
use quorate_e2e::{Resource, TOPIC, block_on, eventually, throughout};
use serde_json::json;

use crate::takeover_afterwards;
use crate::takeover_checks::{Facts, REFUSED};
use crate::takeover_story::Story;
use crate::users::NO_ACL;

const NODES: [i32; 6] = [0, 1, 3, 10, 11, 12];
/// Long enough for six nodes to restart one by one.
const ROLL_SECONDS: u32 = 480;
const NEW_USER: &str = "carol";
const NEW_TOPIC: &str = "returns";
const NEW_RETENTION: &str = "172800000";

/// With `QUORATE_HOLD` it stays up, for trying a takeover by hand.
pub fn the_fixture_serves_its_clients() -> Result<()> {
    let mut story = Story::declare("takeover", Manifests::dedicated())?;
    story.begin()?;
    story.watch_in_sync()?;
    story.stage("it has a static quorum, racks, Strimzi's directories and ACLs", 60, || {
        let mut broker = story.objects().broker()?;
        let voters = block_on(broker.describe_quorum())?.voters;
        ensure!(voters.len() == 3 && voters.iter().all(|voter| voter.directory.is_nil()), "{voters:?}");
        let racks = BTreeSet::from_iter(block_on(broker.describe_placement())?.brokers.into_iter().map(|it| it.rack));
        ensure!(racks.len() == 3, "{racks:?}");
        let meta = story.cluster.files_on("data-1", "shop-brk-3")?.read("kafka-log3/meta.properties")?;
        ensure!(meta.contains("node.id=3"), "{meta}");
        is_refused(&story.clients()?.endpoints[0].config(story.objects())?, "Audit_v1", NO_ACL)
    })?;
    story.stand()?;
    story.end()
}

pub fn there_and_back_and_there() -> Result<()> {
    let mut story = Story::declare("takeover", Manifests::dedicated())?;
    story.begin()?;
    story.watch_in_sync()?;
    let story = &story;
    let (belongings, settings) = (story.belongings()?, story.objects().dynamic_settings()?);

    story.stage("a dry run shows the waves, and changes nothing", 180, || dry_run(story))?;
    story.stage("a CA that is about to be renewed is refused", 120, || refusal(story))?;
    story.stage("the takeover restarts each node once", ROLL_SECONDS, || take_over(story, &belongings))?;

    story.stage("topics, users and live settings change under Quorate", 120, || change_things(story))?;
    let password = story.objects().secret(NEW_USER, "password").unwrap_or_default();
    story.stage("the revert restarts each node once", ROLL_SECONDS, || {
        story.restarts_once(&NODES, || story.command(&["--revert"])?.exits_with(0).map(drop))?;
        story.is_strimzis()?;
        story.still_has(&belongings)
    })?;
    story.stage("Strimzi has those topics and users, and Kafka its former dynamic settings", 60, || {
        let now = story.objects().dynamic_settings()?;
        ensure!(now == settings, "the dynamic settings are {now:#?}, not {settings:#?}");
        let config = &story.objects().get(Kind::TOPIC, TOPIC)?["spec"]["config"];
        ensure!(config["retention.ms"].to_string().contains(NEW_RETENTION), "Strimzi's KafkaTopic has {config}");
        story.objects().get(Kind::TOPIC, NEW_TOPIC)?;
        story.objects().get(Kind::USER, NEW_USER)?;
        has_the_changes(story, &password)
    })?;

    story.stage("the second takeover restarts each node once", ROLL_SECONDS, || {
        take_over(story, &belongings)?;
        has_the_changes(story, &password)
    })?;
    story.stage("a GitOps sync wakes Strimzi: Quorate holds its restarts, and nothing is deleted", 120, || {
        story.restarts_once(&[], || sync_and_prune(story))?;
        story.still_has(&belongings)?;
        has_the_changes(story, &password)
    })?;
    story.stage("the command puts Strimzi to sleep again, and the held restart follows", 240, || {
        story.restarts_once(&[10], || {
            let before = story.cluster.processes()?;
            story.command(&[])?.exits_with(0)?;
            story.cluster.has_restarted(&before, &["shop-ctl-10"])
        })?;
        story.is_quorates("Reversible", "Static")?;
        story.still_has(&belongings)?;
        has_the_changes(story, &password)
    })?;

    story.stage("the finish asks first, makes the quorum dynamic, and restarts nothing", 240, || {
        story.command(&["--finish"])?.exits_with(1)?;
        story.is_quorates("Reversible", "Static")?;
        story.restarts_once(&[], || {
            story.command(&["--finish", "--yes"])?.exits_with(0)?;
            story.has_nothing_of_strimzis()?;
            story.is_quorates("Finished", "Dynamic")
        })?;
        story.still_has(&belongings)?;
        has_the_changes(story, &password)
    })?;
    takeover_afterwards::it_is_an_ordinary_cluster(story)?;
    story.end()
}

fn dry_run(story: &Story) -> Result<()> {
    let objects = story.objects();
    let reports = |words: &[&str]| {
        story.changes_nothing(|| {
            let report = story.command(&["--dry-run"])?.exits_with(0)?;
            let missing = words.iter().find(|word| !report.contains(**word));
            ensure!(missing.is_none(), "the report does not mention {missing:?}");
            Ok(())
        })
    };
    // Strimzi's NetworkPolicy keeps the operator from the nodes.
    reports(&["kind: KafkaCluster", "kind: KafkaTopic", "kind: KafkaUser", "NOT CHECKED"])?;

    let open_to_all = json!({"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{}]});
    let policy = objects.create(Kind::POLICY, json!({"metadata": {"name": "open"}, "spec": open_to_all}))?;
    let outcome = reports(&["WAVE", "shop-brk-3", "shop-ctl-10"]);
    objects.delete(Kind::POLICY, &policy)?;
    outcome
}

fn refusal(story: &Story) -> Result<()> {
    let secret = format!("secret/{NAME}-cluster-ca-cert");
    story.cluster.annotate(&secret, "strimzi.io/force-renew=true")?;
    let outcome = story.changes_nothing(|| {
        let report = story.command(&[])?.exits_with(REFUSED)?;
        ensure!(report.contains("CA is being renewed"), "it is refused for something else");
        Ok(())
    });
    story.cluster.annotate(&secret, "strimzi.io/force-renew-")?;
    outcome
}

fn take_over(story: &Story, belongings: &Facts) -> Result<()> {
    let proposal = story.proposal()?;
    story.restarts_once(&NODES, || {
        story.command(&["-f", &proposal.path().display().to_string()])?.exits_with(0)?;
        story.is_quorates("Reversible", "Static")
    })?;
    // The sandbox has no file ownership, so the spec is all that can be checked.
    for node in story.objects().nodes()? {
        let spec = &node.pod["spec"];
        let security = &spec["securityContext"];
        let has_the_same_user =
            security["runAsUser"] == 1001 && security["runAsGroup"] == 0 && security["fsGroup"] == 0;
        ensure!(has_the_same_user, "{} has {security}", node.name());
        let has_the_same_image = items(&spec["containers"]).iter().any(|it| it["image"] == image(VERSION));
        ensure!(has_the_same_image, "{} has another image", node.name());
    }
    story.still_has(belongings)
}

fn change_things(story: &Story) -> Result<()> {
    let (objects, namespace) = (story.objects(), story.cluster.namespace.as_str());
    objects.edit(Kind::QUORATE_TOPIC, TOPIC, |topic| topic["spec"]["config"]["retention.ms"] = json!(NEW_RETENTION))?;
    let cluster = json!({"name": NAME});
    let acls = json!([{"topic": NEW_TOPIC, "operations": ["Write"]}]);
    let user = json!({"cluster": cluster, "authentication": {"type": "Scram"}, "acls": acls});
    for (kind, name, spec) in [
        (Kind::QUORATE_TOPIC, NEW_TOPIC, json!({"cluster": cluster, "partitions": 1, "replicas": 3})),
        (Kind::QUORATE_USER, NEW_USER, user),
    ] {
        objects.overwrite(kind, json!({"metadata": {"name": name}, "spec": spec}))?;
        Resource::new(kind.1, namespace, name).condition("Ready")?;
    }
    story.has_ready_topics_and_users()?;
    has_the_changes(story, &objects.secret(NEW_USER, "password")?)?;

    // The brokers have a dynamic setting of Strimzi's for the first key, and none for the second.
    let changes = [(LIVE_SETTING.0, "345600000"), ("log.cleaner.backoff.ms", "20000")];
    story.restarts_once(&[], || changes.into_iter().try_for_each(|(key, value)| story.sets_live(key, value)))
}

/// Whichever operator has the cluster.
fn has_the_changes(story: &Story, password: &str) -> Result<()> {
    let objects = story.objects();
    eventually("the topic has its new retention", || {
        let config = block_on(objects.broker()?.describe_topic_config(TOPIC))?.own;
        ensure!(config.get("retention.ms").is_some_and(|value| value == NEW_RETENTION), "it has {config:?}");
        Ok(())
    })?;
    ensure!(objects.secret(NEW_USER, "password")? == password, "the new user has another password");
    let endpoint = story.clients()?.endpoints.first().context("no listener")?;
    delivers(&endpoint.config_of(objects, NEW_USER)?, NEW_TOPIC, "new")
}

fn sync_and_prune(story: &Story) -> Result<()> {
    let objects = story.objects();
    story.gitops_wakes_strimzi()?;
    // Git has neither of these, since the revert wrote them.
    for (kind, pruned) in [(Kind::TOPIC, NEW_TOPIC), (Kind::USER, NEW_USER)] {
        objects.find(kind, pruned)?.iter().try_for_each(|resource| objects.delete(kind, resource))?;
    }
    story.cluster.annotate("pod/shop-ctl-10", "quorate.dev/restart=1")?;
    throughout(15, || {
        let running = objects.list(Kind::POD, &format!("strimzi.io/name={NAME}-entity-operator"))?;
        ensure!(running.is_empty(), "Strimzi's entity operator runs");
        Ok(())
    })
}
