mod java;
mod listeners;
mod lost_election;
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
const PROPERTIES: &str = "/quorate/run/server.properties";
const KEYSTORE: &str = "/quorate/run/node.pem";

const NO_PERMIT: &str =
    "the operator's permit to format this empty disk. The cluster's status.blockers say why it is withheld";

pub fn run(node: &Node, server: &Kafka) -> Result<()> {
    let zone = node.wait_for_labels(Path::new(path::KAFKA_DATA))?;
    let permit = if storage::is_formatted(Path::new(LOG_DIRECTORY))? { None } else { Some(wait_on_empty_disk()?) };

    let addresses = listeners::wait_for_addresses(&server.listeners, Path::new(path::KAFKA_DATA))?;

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
    lost_election::withdraw(Path::new(LOG_DIRECTORY), node.id)?;
    eprintln!("quorate: starting node {} as {}", node.id, node.host);
    Err(java.server(server.heap_mebibytes, server.metrics).arg(PROPERTIES).exec())
        .context("cannot run java: the image must be laid out like apache/kafka")
}

/// Nothing else can tell the operator that a disk was wiped under a claim which has been used.
fn wait_on_empty_disk() -> Result<Permit> {
    let telling = crate::meanwhile::answer(WAITING_PORT, |mut stream| {
        let _request = stream.read(&mut [0; 2048])?;
        write!(
            stream,
            "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{EMPTY_DISK}",
            EMPTY_DISK.len()
        )
    });
    // A sidecar may have the port. A new claim gets its permit all the same.
    if let Err(error) = telling {
        eprintln!("quorate: {error:#}");
    }
    node::wait_for_permit(NO_PERMIT)
}
