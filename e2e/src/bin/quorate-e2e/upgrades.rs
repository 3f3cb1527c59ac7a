//! New versions, and the format of the metadata.

use anyhow::{Result, ensure};
use quorate_e2e::{Admin, Cluster, Witness, block_on, operator};
use serde_json::{Value, json};

const PODS: [&str; 3] = ["demo-node-0", "demo-node-1", "demo-node-2"];

pub fn each_is_one_roll_and_can_be_taken_back_until_the_metadata_is_raised() -> Result<()> {
    let mut manifest = Cluster::example("kafka-minimal.yaml")?;
    manifest["spec"]["version"] = json!("4.0.2");
    manifest["spec"]["config"] = json!({"controller.quorum.fetch.timeout.ms": 10_000});
    let cluster = Cluster::create("upgraded", &manifest)?;
    let witness = Witness::start(&cluster)?;
    let has_format = |release: &str, level: i16| {
        let found = block_on(Admin::new(&cluster)?.broker()?.describe_metadata_level())?.in_force;
        let reported = cluster.status()?.facts.metadata_version;
        ensure!(found == level && reported.as_deref() == Some(release), "level {found}, reported as {reported:?}");
        Ok(())
    };
    let runs = |version: &str| {
        cluster.ready()?;
        PODS.iter().try_for_each(|pod| {
            ensure!(cluster.log(pod)?.contains(&format!("Kafka version: {version}")), "{pod} runs another version");
            Ok(())
        })
    };
    let is_refused = |change: Value, words: &str, revert: Value| {
        let before = cluster.processes()?;
        cluster.change(change)?;
        let refusal = cluster.condition("Stalled")?;
        ensure!(refusal.contains(words), "{refusal}");
        cluster.change(revert)?;
        cluster.ready()?;
        cluster.untouched_since(&before)
    };
    is_refused(json!({"metadataVersion": "4.3"}), "later than spec.version", json!({"metadataVersion": null}))?;

    // Half-way, and back.
    cluster.change(json!({"version": "4.3.1", "metadataVersion": "4.3", "restarts": {"soak": "1h"}}))?;
    cluster.blocker("Soaking")?;
    cluster.blocker("MetadataVersionPending")?;
    has_format("4.0", 25)?;
    cluster.change(json!({"version": "4.0.2", "metadataVersion": null, "restarts": null}))?;
    runs("4.0.2")?;

    cluster.change(json!({"version": "4.3.1"}))?;
    runs("4.3.1")?;
    has_format("4.0", 25)?;
    let before = cluster.processes()?;
    cluster.change(json!({"metadataVersion": "4.3"}))?;
    cluster.ready()?;
    has_format("4.3", 30)?;
    cluster.untouched_since(&before)?;
    let now = json!({"version": "4.3.1", "metadataVersion": "4.3"});
    is_refused(
        json!({"version": "4.0.2", "metadataVersion": null}),
        "cannot read this cluster's metadata",
        now.clone(),
    )?;
    is_refused(json!({"metadataVersion": "4.0"}), "cannot be lowered", now)?;

    cluster.change(json!({"version": "4.4.0", "metadataVersion": "4.4"}))?;
    cluster.blocker("MetadataVersionPending")?;
    operator::kill()?;
    runs("4.4.0")?;
    has_format("4.4", 33)?;
    let roll = witness.finish()?;
    ensure!(roll.restarted().len() == 2 + 3 + 3, "{roll:?}");
    Ok(())
}
