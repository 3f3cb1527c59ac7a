//! What goes into the sandbox's likenesses of stock images.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::class_data;
use crate::maven::{KAFKA, Server, ZOOKEEPER};

/// The files and directories that belong in the server's home.
pub fn files(repository: &str, version: &str) -> Result<Vec<PathBuf>> {
    let jars = |server: Server| {
        let versions = server.versions;
        ensure!(versions.contains(&version), "not found: the sandbox has {repository} {}", versions.join(", "));
        server.jars(version)
    };
    Ok(match repository {
        "apache/kafka" => [jars(KAFKA)?].into_iter().chain(class_data::archives(version)?).collect(),
        "zookeeper" => vec![jars(ZOOKEEPER)?],
        _ => bail!("not found: the sandbox has no {repository}"),
    })
}
