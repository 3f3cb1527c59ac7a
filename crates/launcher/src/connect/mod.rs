//! Writes a Kafka Connect worker's config, and runs it. A worker has no volume.

mod properties;

use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use quorate_node_spec::connect::Worker;
use quorate_node_spec::{LiveSpec, Settings, file, path};

use self::properties::{KEYSTORE, Sources, TRUSTSTORE};
use crate::java::write_security_properties;
use crate::kafka::java::Java;
use crate::kafka::metric_rules;
use crate::node::Node;
use crate::{files, plugins};

const MAIN_CLASS: &str = "org.apache.kafka.connect.cli.ConnectDistributed";
const PROPERTIES: &str = "/quorate/run/worker.properties";
const METRIC_RULES: &str = include_str!("metrics.yaml");
/// Where an image that is built for Strimzi has its plugins.
const IMAGE_PLUGINS: &str = "/opt/kafka/plugins";
/// Otherwise a connector could declare a config provider in its own config, and read any file with it.
const NO_AUTOMATIC_PROVIDERS: &str = "-Dorg.apache.kafka.automatic.config.providers=none";

pub fn run(node: &Node, worker: &Worker) -> Result<()> {
    ensure!(
        node.restored_elsewhere()?.is_none(),
        "this pod is a copy from {}, whose workers it would join: delete it",
        node.spec.domain
    );
    // Downloads are kept for as long as the pod.
    plugins::download(&worker.plugins, Path::new("/tmp"))?;

    let live: LiveSpec = files::read_json(path::LIVE, file::LIVE)?;
    let secret: Settings = files::read_json(path::SECRET, file::SECRET_SETTINGS)?;
    let [keystore_password, truststore_password] = copy_stores()?;
    let plugin_path = [path::PLUGINS, IMAGE_PLUGINS].into_iter().filter(|path| Path::new(path).is_dir()).collect();
    let sources = Sources {
        host: &node.host,
        settings: [live.defaults, worker.settings.clone(), secret].into_iter().flatten().collect(),
        plugin_path,
        keystore_password,
        truststore_password,
    };
    files::write_private(PROPERTIES, &crate::java::properties(&sources.settings()))?;
    metric_rules::write_built_in(METRIC_RULES)?;
    write_security_properties()?;

    let mut options = vec![NO_AUTOMATIC_PROVIDERS.to_owned()];
    options.extend_from_slice(&worker.jvm_options);
    let mut java = Java::of_process(Vec::new())?.for_server(worker.heap_mebibytes, worker.metrics, &options);
    if worker.own_metric_rules {
        metric_rules::link_later();
    }
    eprintln!("quorate: starting the worker {}", node.host);
    Err(java.args([MAIN_CLASS, PROPERTIES]).exec())
        .context("cannot run java: the image must be laid out like apache/kafka")
}

/// Returns their passwords. A worker reads the stores again for each call to a peer, and with copies it goes on presenting
/// the certificate that the operator sees on its port.
fn copy_stores() -> Result<[String; 2]> {
    // The kubelet updates a Secret by switching a symlink. Resolving it once keeps the files of one version together.
    let keystore = fs::canonicalize(Path::new(path::TLS).join(file::KEYSTORE))
        .context("the worker's certificate is not mounted")?;
    let version = keystore.parent().unwrap_or(&keystore);
    for (name, copy) in [(file::KEYSTORE, KEYSTORE), (file::TRUSTSTORE, TRUSTSTORE)] {
        fs::write(copy, fs::read(version.join(name))?)?;
    }
    Ok([files::read_text(version, file::KEYSTORE_PASSWORD)?, files::read_text(version, file::TRUSTSTORE_PASSWORD)?])
}
