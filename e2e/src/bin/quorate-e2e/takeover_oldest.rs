//! The oldest Kafka that can be taken over, which cannot make its quorum dynamic.

use anyhow::{Result, ensure};
use quorate_e2e::strimzi::manifests::Manifests;
use quorate_e2e::{block_on, eventually};
use serde_json::json;

use crate::takeover_story::Story;

const NAMESPACE: &str = "taken-over-at-4-0";
const NODES: [i32; 3] = [0, 1, 2];
const ROLL_SECONDS: u32 = 300;

pub fn kafka_4_0_stays_static_until_it_is_upgraded() -> Result<()> {
    let mut story = Story::declare(NAMESPACE, Manifests::combined(NAMESPACE).without_gateway().at_version("4.0.2"))?;
    story.begin()?;
    let story = &story;
    let belongings = story.belongings()?;
    let finish = || story.command(&["--finish", "--yes"])?.exits_with(0);

    story.stage("the takeover restarts each node once", ROLL_SECONDS, || {
        let proposal = story.proposal()?;
        story.restarts_once(&NODES, || {
            story.command(&["-f", &proposal.path().display().to_string()])?.exits_with(0)?;
            story.is_quorates("Reversible", "Static")
        })?;
        runs(story, "4.0.2", 25)?;
        story.still_has(&belongings)
    })?;
    story.stage("the finish leaves the quorum static, and says why", 240, || {
        story.restarts_once(&[], || {
            ensure!(finish()?.contains("upgrade to 4.1 or later"), "it names no cure");
            story.has_nothing_of_strimzis()?;
            story.is_quorates("Finished", "Static")
        })
    })?;
    story.stage("more controllers are refused, with the cure", 120, || {
        story.restarts_once(&[], || {
            story.cluster.change_pool(0, json!({"replicas": 5}))?;
            let refusal = story.cluster.condition("Stalled")?;
            ensure!(refusal.contains("--finish` on Kafka 4.1 or later"), "{refusal}");
            ensure!(story.objects().nodes()?.len() == NODES.len(), "a node has been added");
            story.cluster.change_pool(0, json!({"replicas": 3}))?;
            story.cluster.ready()
        })
    })?;
    story.stage("the upgrade to the stock image restarts each node once", ROLL_SECONDS, || {
        story.restarts_once(&NODES, || {
            story.cluster.change(json!({"image": null, "version": "4.3.1", "metadataVersion": "4.3"}))?;
            runs(story, "4.3.1", 30)?;
            story.is_quorates("Finished", "Static")
        })
    })?;
    story.stage("the second finish makes the quorum dynamic, and restarts nothing", 240, || {
        story.restarts_once(&[], || {
            finish()?;
            story.is_quorates("Finished", "Dynamic")
        })?;
        story.still_has(&belongings)
    })?;
    story.end()
}

/// Waits until every node runs this version, and the metadata has this level.
fn runs(story: &Story, version: &str, level: i16) -> Result<()> {
    eventually(&format!("Kafka {version} runs, with metadata of level {level}"), || {
        let found = block_on(story.objects().broker()?.describe_metadata_level())?.in_force;
        ensure!(found == level, "the level is {found}");
        for node in story.objects().nodes()? {
            let log = story.cluster.log(node.name())?;
            ensure!(log.contains(&format!("Kafka version: {version}")), "{} runs another version", node.name());
        }
        Ok(())
    })
}
