//! Prepares a Kafka node's volumes and config, and runs the server.

mod addresses;
mod identity;
pub mod java;
mod listeners;
mod lost_election;
pub mod metric_rules;
mod origin;
mod properties;
mod storage;

use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;
use quorate_node_spec::{
    EmptyReport, Kafka, KafkaLayout, LiveSpec, Permit, Refusal, Settings, WAITING_PORT, file, path,
};

use self::java::Java;
use self::properties::Sources;
use self::storage::Storage;
use crate::java::write_security_properties;
use crate::node::{self, Node};
use crate::{files, plugins};

const METADATA_LOG: &str = "__cluster_metadata-0";
/// The file that makes a directory a formatted log directory.
const META: &str = "meta.properties";
const PROPERTIES: &str = "/quorate/run/server.properties";
const KEYSTORE: &str = "/quorate/run/node.pem";

const NO_PERMIT: &str =
    "the operator's permit to format this empty disk. The cluster's status.blockers say why it is withheld";

pub fn run(node: &Node, server: &Kafka) -> Result<()> {
    let layout = log_directories(server);
    let storage = Storage::inspect(&layout, node.id, &storage::leaving_volumes()?)?;
    if let Some(refusal) = refusal(node, server, &storage)? {
        tell_the_operator(refusal.line());
        return crate::volume::stay_down(&refusal);
    }
    let server = &Kafka { layout: storage.layout_in_use(), ..server.clone() };
    plugins::download(&server.plugins, storage.first_mount())?;
    let zone = node.wait_for_labels(storage.first_mount())?;
    let permit = storage.empty_report()?.map(|empty| wait_for_permit(&empty)).transpose()?;
    let addresses = addresses::wait(&server.listeners, storage.first_mount())?;

    // These are read only now, since they may have changed during the waits above.
    let live: LiveSpec = files::read_json(path::LIVE, file::LIVE)?;
    let secret: Settings = files::read_json_if_present(path::SECRET, file::SECRET_SETTINGS)?.unwrap_or_default();
    let principals = files::read_json(path::TLS, file::PRINCIPALS)?;
    let settings = Sources { node, server, live: &live, secret: &secret, zone, addresses, principals }.settings();
    // The kubelet updates a Secret by switching a symlink. Resolving it once keeps the key and the certificate a pair.
    let key =
        fs::canonicalize(Path::new(path::TLS).join(file::KEY)).context("the node's certificate is not mounted")?;
    let version = key.parent().unwrap_or(&key);
    let keystore = [files::read_text(version, file::KEY)?, files::read_text(version, file::CERTIFICATE)?].join("\n");
    let properties = crate::java::properties(&settings);
    files::write_private(PROPERTIES, &properties)?;
    files::write_private(KEYSTORE, &keystore)?;
    metric_rules::write_built_in(metric_rules::BUILT_IN)?;

    write_security_properties()?;
    let java = Java::of_process(plugins::class_path(&server.plugins))?;
    if let Some(permit) = permit {
        storage.format(&java, server.controller && live.static_voters.is_empty(), &permit)?;
    }
    storage.record_usage()?;
    lost_election::withdraw(&storage.first_log_directory(), node.id)?;
    if server.own_metric_rules {
        metric_rules::link_later();
    }
    eprintln!("quorate: starting node {} as {}", node.id, node.host);
    Err(java.server(server.heap_mebibytes, server.metrics, &server.jvm_options).arg(PROPERTIES).exec())
        .context("cannot run java: the image must be laid out like apache/kafka")
}

/// A controller may have further volumes from its time under Strimzi. It keeps nothing on them, so it runs without them.
fn log_directories(server: &Kafka) -> KafkaLayout {
    let mut layout = server.layout.clone();
    if !server.broker {
        layout.volumes.truncate(1);
    }
    layout
}

/// The first reason why no server may start on these volumes.
fn refusal(node: &Node, server: &Kafka, storage: &Storage<'_>) -> Result<Option<Refusal>> {
    if let Some(copy) = node.restored_elsewhere()? {
        return Ok(Some(copy));
    }
    if let Some(refusal) = storage.refusal(&node.spec.domain)? {
        return Ok(Some(refusal));
    }
    let live: LiveSpec = files::read_json(path::LIVE, file::LIVE)?;
    Ok(identity::refusal(&server.layout, node.id, live.cluster_id.as_deref()))
}

/// Reports the empty volumes to the operator, and waits for a permit that covers them all. Kafka does not start while any
/// of its log directories is unformatted.
fn wait_for_permit(empty: &EmptyReport) -> Result<Permit> {
    tell_the_operator(empty.text());
    node::wait_for_permit(NO_PERMIT, |permit: &Permit| empty.volumes.0.iter().all(|volume| permit.covers(volume)))
}

fn tell_the_operator(answer: String) {
    // A sidecar may have taken the port. That is not fatal, since the operator needs no answer to give a new PVC its permit.
    if let Err(error) = crate::responder::answer_http(WAITING_PORT, answer) {
        eprintln!("quorate: {error:#}");
    }
}
