//! Generates the tables of Kafka's settings from Kafka's own jars.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::maven::KAFKA;
use crate::process::Checked;
use crate::{paths, tools};

/// One for each release. A new one also needs a line in `crates/kafka-config/src/catalog.rs`.
const TABLE_VERSIONS: [&str; 5] = ["4.0.2", "4.1.2", "4.2.2", "4.3.1", "4.4.0"];

pub fn write() -> Result<()> {
    for version in TABLE_VERSIONS {
        let path = table_path(version);
        fs::write(&path, generate(version)?).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Covers the versions that the tests run, whose jars are fetched anyway.
pub fn check() -> Result<()> {
    for version in KAFKA.versions {
        let path = table_path(version);
        ensure!(
            fs::read_to_string(&path).ok() == Some(generate(version)?),
            "{} is out of date; run `cargo xtask kafka-keys`",
            path.display()
        );
    }
    Ok(())
}

fn generate(version: &str) -> Result<String> {
    let table = Command::new(tools::bin("java")?)
        .args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp"])
        .arg(KAFKA.jars(version)?.join("*"))
        .arg(paths::root().join("xtask/java/KafkaKeys.java"))
        .read()?;
    Ok(table + "\n")
}

fn table_path(version: &str) -> PathBuf {
    let release = version.rsplit_once('.').map_or(version, |(release, _)| release);
    paths::root().join(format!("crates/kafka-config/keys/{release}.tsv"))
}
