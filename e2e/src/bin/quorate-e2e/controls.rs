//! What a user can say about restarts.

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use quorate_api::history::EntryKind;
use quorate_e2e::{Admin, TOPIC, Traffic, audit::Audit, eventually, throughout};
use serde_json::json;

use crate::shared::{self, ONLY_POD};

const CLUSTER: &str = "kafkacluster/demo";
const POD: &str = "pod/demo-node-0";

pub fn hold_and_pause_keep_a_change_waiting() -> Result<()> {
    let cluster = shared::single()?;
    let (admin, before) = (Admin::new(&cluster)?, cluster.processes()?);
    let recorded = cluster.restarts_in_history()?.len();
    let audit = Audit::from_now()?;
    cluster.change(json!({"paused": true, "restarts": {"hold": true}, "config": {"queued.max.requests": 400, "log.cleaner.backoff.ms": 17_000}}))?;
    cluster.blocker("Paused")?;
    let writes = audit.writes()?;
    ensure!(writes.iter().all(|write| ["leases", "kafkaclusters"].contains(&write.resource.as_str())), "{writes:?}");
    admin.in_effect(&[0], "log.cleaner.backoff.ms", "15000")?;

    cluster.change(json!({"paused": false}))?;
    cluster.blocker("Held")?;
    eventually("the live key is in effect", || admin.in_effect(&[0], "log.cleaner.backoff.ms", "17000"))?;
    let pending = &cluster.status()?.nodes[0].pending_restart;
    ensure!(*pending == ["config queued.max.requests changed"], "{pending:?}");
    cluster.untouched_since(&before)?;
    cluster.has_recorded(EntryKind::SpecChange, "spec.config.queued.max.requests")?;
    cluster.has_recorded(EntryKind::LiveChange, "config log.cleaner.backoff.ms")?;

    // A pod that Kubernetes recreates does not get the held change.
    cluster.delete_pods(&[ONLY_POD])?;
    eventually("the old revision is back", || admin.in_effect(&[0], "queued.max.requests", "500"))?;
    cluster.change(json!({"restarts": {"hold": false}}))?;
    cluster.ready()?;
    let restarts = cluster.recorded_restarts(recorded + 2)?;
    let (deletion, restart) = (&restarts[recorded], &restarts[recorded + 1]);
    ensure!(deletion.kind == EntryKind::Deletion && restart.kind == EntryKind::Restart, "{restarts:#?}");
    ensure!(restart.reason == "config queued.max.requests changed", "{restart:?}");
    ensure!(restart.generation == cluster.get()?.metadata.generation, "{restart:?}");
    admin.in_effect(&[0], "queued.max.requests", "400")
}

pub fn each_annotation_is_one_restart() -> Result<()> {
    let cluster = shared::single()?;
    let requests = [
        (CLUSTER, "quorate.dev/restart=one", "Restart", "quorate.dev/restart=one on the cluster"),
        (POD, "quorate.dev/restart=two", "Restart", "quorate.dev/restart=two on the pod"),
        (POD, "quorate.dev/force-restart=true", "ForcedRestart", "no safety check"),
    ];
    for (object, annotation, event, note) in requests {
        // Only a forced restart ignores a hold.
        cluster.change(json!({"restarts": {"hold": event == "ForcedRestart"}}))?;
        let before = cluster.processes()?;
        let earlier = cluster.events(event)?.len();
        cluster.annotate(object, annotation)?;
        cluster.has_restarted(&before, &[ONLY_POD])?;
        let notes = cluster.events(event)?;
        ensure!(notes.len() == earlier + 1 && notes[earlier].contains(note), "{notes:?}");
        cluster.has_recorded(EntryKind::Restart, annotation.trim_end_matches("=true"))?;
    }
    ensure!(
        cluster.events("UnprotectedRestart")?.iter().any(|note| note.contains("a quorum of 1")),
        "no warning about the quorum"
    );

    let before = cluster.processes()?;
    cluster.change(json!({"restarts": null}))?;
    cluster.annotate(CLUSTER, "quorate.dev/restart-")?;
    cluster.ready()?;
    throughout(3, || cluster.untouched_since(&before))
}

pub fn an_unprotected_topic_follows_the_policy() -> Result<()> {
    let cluster = shared::single()?;
    let before = cluster.processes()?;
    cluster.ensure_topic("lonely", 1, 1)?;
    cluster.change(json!({"restarts": {"unprotected": "Block"}}))?;
    eventually("status names the topic before it blocks anything", || {
        let warnings = cluster.status()?.warnings;
        ensure!(
            warnings.iter().any(|warning| warning.message.contains("lonely") && warning.message.contains("will block")),
            "{warnings:?}"
        );
        Ok(())
    })?;
    cluster.annotate(POD, "quorate.dev/restart=now")?;
    let blocker = cluster.blocker("PartitionUnprotected")?;
    ensure!(blocker.contains("lonely-0"), "{blocker}");
    cluster.untouched_since(&before)?;

    cluster.change(json!({"restarts": {"unprotected": "Allow"}}))?;
    cluster.has_restarted(&before, &[ONLY_POD])?;
    ensure!(
        cluster.events("UnprotectedRestart")?.iter().any(|note| note.contains("lonely-0")),
        "no warning about the partition"
    );
    cluster.delete_topic("lonely")?;
    cluster.change(json!({"restarts": null}))
}

pub fn a_listener_keeps_its_old_port_until_the_restart() -> Result<()> {
    let cluster = shared::single()?;
    let ports = || cluster.kubectl(&["get", "service", "demo-bootstrap", "-o", "jsonpath={.spec.ports[*].port}"]);
    cluster.change(json!({"restarts": {"hold": true}, "listeners": [{"name": "plain", "port": 9093}]}))?;
    cluster.blocker("Held")?;
    ensure!(ports()? == "9091 9093 9092", "the Service has {}", ports()?);
    cluster.change(json!({"restarts": null}))?;
    cluster.ready()?;
    cluster.ensure_topic("moved", 1, 1)?;
    cluster.delete_topic("moved")?;
    eventually("the old port has gone", || {
        ensure!(ports()? == "9091 9093", "the Service has {}", ports()?);
        Ok(())
    })
}

pub fn a_window_holds_planned_restarts_and_nothing_else() -> Result<()> {
    let cluster = shared::single()?;
    let (traffic, before) = (Traffic::start(&cluster)?, cluster.processes()?);
    let window = |opening: Timestamp| {
        // Tokyo is nine hours ahead all year.
        let schedule = (opening + SignedDuration::from_hours(9)).strftime("%M %H * * *").to_string();
        json!({"windows": [{"schedule": schedule, "duration": "30m", "timeZone": "Asia/Tokyo"}]})
    };
    let (now, hour) = (Timestamp::now(), SignedDuration::from_hours(1));
    cluster.change(json!({"restarts": {"windows": [{"schedule": "saturdays", "duration": "4h"}]}}))?;
    ensure!(cluster.condition("Stalled")?.contains("spec.restarts.windows[0].schedule"));
    cluster.change(json!({"restarts": window(now + hour), "config": {"queued.max.requests": 411, "log.cleaner.backoff.ms": 14_411}}))?;
    let waiting = cluster.blocker("OutsideWindow")?;
    ensure!(waiting.contains(&(now + hour).strftime("%FT%H:%M:00Z").to_string()), "{waiting}");
    let admin = Admin::new(&cluster)?;
    eventually("the live key is in effect", || admin.in_effect(&[0], "log.cleaner.backoff.ms", "14411"))?;
    cluster.untouched_since(&before)?;
    ensure!(cluster.condition("RestartDeferred")?.contains("1 node still to restart"));
    ensure!(cluster.condition("Reconciling")?.contains("spec.restarts.windows"));

    cluster.change(json!({"restarts": {"readyWhileDeferred": true}}))?;
    ensure!(cluster.condition("Ready")?.contains("1 node still to restart"));
    let page = cluster.plugin("status", &[])?;
    ensure!(page.contains("config queued.max.requests changed") && page.contains("the next opens at"), "{page}");
    cluster.untouched_since(&before)?;
    cluster.change(json!({"restarts": window(now)}))?;
    cluster.has_restarted(&before, &[ONLY_POD])?;
    cluster.change(json!({"restarts": null, "config": {"log.cleaner.backoff.ms": null}}))?;
    cluster.ready()?;
    drop(traffic.finish()?);
    cluster.delete_topic(TOPIC)
}
