//! What cannot be taken over is refused before anything changes. No JVM is started.

use anyhow::{Result, ensure};
use quorate_e2e::strimzi::NAME;
use quorate_e2e::strimzi::manifests::Manifests;
use quorate_e2e::strimzi::objects::Kind;
use serde_json::json;

use crate::takeover_checks::REFUSED;
use crate::takeover_story::Story;

const NOT_READY: &str = "is not Ready:";
const EPHEMERAL: &str = "has ephemeral storage";
const TOO_OLD: &str = "Quorate needs 4.0 or later";
/// The cluster has no pods, which is a further reason to refuse it.
const CAUSES: [&str; 3] = [NOT_READY, EPHEMERAL, TOO_OLD];

pub fn each_cause_is_named_and_nothing_changes() -> Result<()> {
    let story = Story::declare("not-taken-over", Manifests::dedicated())?;
    let objects = story.objects();
    let refusal_names = |flags: &[&str], expected: &[&str]| {
        story.changes_nothing(|| {
            let report = story.command(flags)?.exits_with(REFUSED)?;
            let named = Vec::from_iter(CAUSES.into_iter().filter(|cause| report.contains(cause)));
            ensure!(named == expected, "the refusal names {named:?}, not {expected:?}");
            Ok(())
        })
    };

    story.strimzi.feign_ready()?;
    let kafka = objects.get(Kind::KAFKA, NAME)?;
    let mut status = kafka["status"].clone();
    status["conditions"][0]["type"] = json!("NotReady");
    objects.set_status(Kind::KAFKA, &kafka, status)?;
    refusal_names(&[], &[NOT_READY])?;

    objects.edit(Kind::POOL, "brk", |pool| pool["spec"]["storage"] = json!({"type": "ephemeral"}))?;
    objects.edit(Kind::KAFKA, NAME, |kafka| kafka["spec"]["kafka"]["version"] = json!("3.9.1"))?;
    story.strimzi.feign_ready()?;
    refusal_names(&["--dry-run"], &[EPHEMERAL, TOO_OLD])?;
    refusal_names(&[], &[EPHEMERAL, TOO_OLD])
}
