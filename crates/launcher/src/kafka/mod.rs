mod addresses;
mod java;
mod listeners;
mod lost_election;
mod origin;
mod properties;
mod storage;

use std::fs;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result};
use quorate_node_spec::{EMPTY_DISK, Kafka, Permit, Settings, WAITING_PORT, file, path};

use self::java::{Java, METRIC_RULES};
use self::properties::Sources;
use crate::files;
use crate::java::{Environment, write_security_properties};
use crate::node::{self, Node};

/// Below the top of the volume, where `lost+found` would kill a broker.
const LOG_DIRECTORY: &str = "/var/lib/kafka/data/log";
const METADATA_LOG: &str = "__cluster_metadata-0";
const PROPERTIES: &str = "/quorate/run/server.properties";
const KEYSTORE: &str = "/quorate/run/node.pem";

const NO_PERMIT: &str =
    "the operator's permit to format this empty disk. The cluster's status.blockers say why it is withheld";

pub fn run(node: &Node, server: &Kafka) -> Result<()> {
    let (volume, log) = (Path::new(path::KAFKA_DATA), Path::new(LOG_DIRECTORY));
    let is_formatted = storage::is_formatted(log)?;
    let refusal = match node.restored_elsewhere()? {
        None if is_formatted => origin::copy_of(log, &node.spec.domain)?,
        None => storage::unknown_data(volume)?,
        refusal => refusal,
    };
    if let Some(refusal) = refusal {
        tell_the_operator(refusal.line());
        return crate::volume::stay_down(&refusal);
    }
    let zone = node.wait_for_labels(volume)?;
    let permit = if is_formatted { None } else { Some(wait_on_empty_disk()?) };
    let addresses = addresses::wait(&server.listeners, volume)?;

    // Read after the waits, which can be long.
    let live = files::read_json(path::LIVE, file::LIVE)?;
    let secret: Settings = files::read_json_if_present(path::SECRET, file::SECRET_SETTINGS)?.unwrap_or_default();
    let principals = files::read_json(path::TLS, file::PRINCIPALS)?;
    let settings = Sources { node, server, live: &live, secret: &secret, zone, addresses, principals }.settings();
    // From one version of the Secret, which the kubelet may replace between two reads.
    let key =
        fs::canonicalize(Path::new(path::TLS).join(file::KEY)).context("the node's certificate is not mounted")?;
    let version = key.parent().unwrap_or(&key);
    let keystore = [files::read_text(version, file::KEY)?, files::read_text(version, file::CERTIFICATE)?].join("\n");
    let properties = crate::java::properties(&settings);
    for (path, content) in
        [(PROPERTIES, properties.as_str()), (KEYSTORE, &keystore), (METRIC_RULES, include_str!("metrics.yaml"))]
    {
        files::write(path, content)?;
    }

    write_security_properties()?;
    let java = Java(Environment::of_process());
    if let Some(permit) = permit {
        storage::format(&java, server, &permit)?;
    }
    lost_election::withdraw(log, node.id)?;
    eprintln!("quorate: starting node {} as {}", node.id, node.host);
    Err(java.server(server.heap_mebibytes, server.metrics).arg(PROPERTIES).exec())
        .context("cannot run java: the image must be laid out like apache/kafka")
}

/// Nothing else can tell the operator that a disk was wiped under a claim which has been used.
fn wait_on_empty_disk() -> Result<Permit> {
    tell_the_operator(EMPTY_DISK.into());
    node::wait_for_permit(NO_PERMIT)
}

fn tell_the_operator(answer: String) {
    let telling = crate::meanwhile::answer(WAITING_PORT, move |mut stream| {
        let _request = stream.read(&mut [0; 2048])?;
        write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{answer}", answer.len())
    });
    // A sidecar may have the port. A new PVC gets its permit all the same.
    if let Err(error) = telling {
        eprintln!("quorate: {error:#}");
    }
}
