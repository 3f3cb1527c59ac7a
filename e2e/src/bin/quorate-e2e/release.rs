//! The operator and its chart.

use anyhow::{Context, Result, ensure};
use quorate_e2e::audit::Audit;
use quorate_e2e::shell::{kubectl, run};
use quorate_e2e::{Admin, Cluster, Traffic, eventually, operator, throughout};
use serde_json::json;

use crate::shared::{self, BROKERS};

/// Shows that an operator is at work on the cluster.
fn takes_a_live_change(cluster: &Cluster, value: u32) -> Result<()> {
    cluster.change(json!({"config": {"log.cleaner.delete.retention.ms": value}}))?;
    cluster.ready()?;
    Admin::new(cluster)?.in_effect(&BROKERS, "log.cleaner.delete.retention.ms", &value.to_string())
}

pub fn a_new_operator_image_restarts_nothing() -> Result<()> {
    let cluster = shared::zones()?;
    let (before, traffic) = (cluster.processes()?, Traffic::start(&cluster)?);
    operator::with(&["image.tag=next"], || {
        takes_a_live_change(&cluster, 80_000_001)?;
        let launchers = cluster.kubectl(&[
            "get",
            "statefulsets",
            "-o",
            "jsonpath={.items[*].spec.template.spec.initContainers[0].image}",
        ])?;
        ensure!(launchers == "quorate:next quorate:next", "a recreated pod would get {launchers}");
        throughout(5, || cluster.untouched_since(&before))
    })?;
    takes_a_live_change(&cluster, 80_000_002)?;
    drop(traffic.finish()?);
    cluster.untouched_since(&before)
}

pub fn nothing_is_written_at_rest() -> Result<()> {
    let cluster = shared::zones()?;
    let (before, traffic) = (cluster.processes()?, Traffic::start(&cluster)?);
    // A new generation on each, so that what earlier scenarios left to do has been done.
    shared::single()?.change(json!({"restarts": {"soak": "0s"}}))?;
    shared::single()?;
    takes_a_live_change(&cluster, 80_000_003)?;
    throughout(3, || cluster.ready())?;

    let audit = Audit::from_now()?;
    throughout(120, || cluster.untouched_since(&before))?;
    let (lease, others): (Vec<_>, Vec<_>) = audit.writes()?.into_iter().partition(|write| write.resource == "leases");
    ensure!(!lease.is_empty(), "the audit log does not show the operator");
    ensure!(
        others.iter().all(|write| ![cluster.namespace.as_str(), "single"].contains(&write.namespace.as_str())),
        "{others:?}"
    );
    println!("    {} lease renewals, {} other writes", lease.len(), others.len());
    traffic.finish().map(drop)
}

pub fn a_frozen_leader_is_replaced_and_stops() -> Result<()> {
    let cluster = shared::zones()?;
    operator::with(&["replicas=2"], || {
        let first = operator::leader()?;
        let restarts = || {
            kubectl(&[
                "get",
                "pod",
                &first,
                "-n",
                operator::NAMESPACE,
                "-o",
                "jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}",
            ])
        };
        operator::signal(&first, "STOP")?;
        takes_a_live_change(&cluster, 80_000_004)?;
        let second = operator::leader()?;
        ensure!(second != first, "a frozen operator acted");
        operator::signal(&first, "CONT")?;
        eventually("the old leader has stopped itself", || {
            ensure!(restarts()? == "1", "it goes on");
            Ok(())
        })?;
        ensure!(operator::leader()? == second, "the lease went back");
        Ok(())
    })
}

pub fn a_list_of_namespaces_is_all_that_it_reaches() -> Result<()> {
    let (watched, unwatched) = (shared::zones()?, shared::single()?);
    let may = |verb: &str, resource: &str, namespace: &str| {
        kubectl(&["auth", "can-i", verb, resource, "-n", namespace, "--as=system:serviceaccount:quorate:quorate"])
            .is_ok()
    };
    for (verb, resource) in [("list", "secrets"), ("watch", "secrets"), ("create", "rolebindings")] {
        ensure!(!may(verb, resource, "single"), "it may {verb} {resource}");
    }
    let granted = [("get", "secrets"), ("create", "pvc"), ("create", "pods"), ("delete", "pods")];
    for (verb, resource) in granted {
        ensure!(may(verb, resource, "single"), "by default it may not {verb} {resource}");
    }
    operator::with(&["watchNamespaces={zones,default}"], || {
        for (verb, resource) in granted {
            ensure!(may(verb, resource, "zones"), "it may not {verb} {resource} in its namespaces");
            ensure!(!may(verb, resource, "single"), "it may {verb} {resource} outside its namespaces");
        }
        unwatched.change(json!({"config": {"log.cleaner.backoff.ms": 18_000}}))?;
        takes_a_live_change(&watched, 80_000_005)?;
        unwatched.status().err().context("it acted outside its namespaces").map(drop)
    })?;
    unwatched.ready()
}

pub fn uninstalling_keeps_the_clusters() -> Result<()> {
    let cluster = shared::zones()?;
    let (before, traffic, values) = (cluster.processes()?, Traffic::start(&cluster)?, operator::values()?);
    run("helm", &["uninstall", "quorate", "-n", operator::NAMESPACE, "--wait"], "")?;
    let kept = cluster.get();
    // An edit that the next install must undo, as an upgrade of the CRD would.
    kubectl(&[
        "patch",
        "crd",
        "kafkaclusters.quorate.dev",
        "--field-manager=helm",
        "--type=json",
        "-p",
        r#"[{"op": "remove", "path": "/spec/names/categories"}]"#,
    ])?;
    operator::install(&values, &[])?;
    ensure!(kept?.metadata.deletion_timestamp.is_none(), "the cluster is being deleted");
    let categories = kubectl(&["get", "crd", "kafkaclusters.quorate.dev", "-o", "jsonpath={.spec.names.categories}"])?;
    ensure!(categories.contains("quorate"), "the chart did not upgrade its CRD");
    takes_a_live_change(&cluster, 80_000_006)?;
    drop(traffic.finish()?);
    cluster.untouched_since(&before)
}

pub fn a_failed_upgrade_of_the_chart_keeps_the_clusters() -> Result<()> {
    let cluster = shared::zones()?;
    let (before, traffic) = (cluster.processes()?, Traffic::start(&cluster)?);
    let chart = quorate_e2e::shell::project_file("charts/quorate")?;
    let broken = ["--reuse-values", "--set=image.tag=no-such-tag", "--rollback-on-failure", "--timeout=20s"];
    let upgrade = run("helm", &[&["upgrade", "quorate", &chart, "-n", operator::NAMESPACE], &broken[..]].concat(), "");
    ensure!(upgrade.is_err_and(|error| error.to_string().contains("rolled back")), "the upgrade did not fail");
    takes_a_live_change(&cluster, 80_000_007)?;
    drop(traffic.finish()?);
    cluster.untouched_since(&before)
}
