//! The Kafka plugins that the end-to-end suite installs.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::maven::{self, KAFKA};
use crate::paths;
use crate::process::Checked;
use crate::stock_images::jdk_tool;

/// That of the examples, which the scenarios start from.
pub const KAFKA_VERSION: &str = "4.3.1";
const HOUSE_RULES: &str = include_str!("../java/HouseRules.java");
/// It has `LocalTieredStorage`, which keeps its segments in a directory.
pub const TIERING_JAR: &str = "tiering.jar";

/// Has [`TIERING_JAR`], and `house-rules.zip` with one jar in it.
pub fn directory() -> Result<PathBuf> {
    let content = hex::encode(&Sha256::digest(HOUSE_RULES)[..6]);
    let dir = paths::cache()?.join(format!("test-plugins-{KAFKA_VERSION}-{content}"));
    paths::fill_once(&dir, || {
        fs::create_dir_all(&dir)?;
        fs::copy(maven::kafka_storage_tests(KAFKA_VERSION)?, dir.join(TIERING_JAR))?;
        fs::write(dir.join("HouseRules.java"), HOUSE_RULES)?;
        jdk_tool("javac")?
            .current_dir(&dir)
            .args(["-proc:none", "--release", "17", "-d", "classes", "-cp"])
            .arg(KAFKA.jars(KAFKA_VERSION)?.join("*"))
            .arg("HouseRules.java")
            .read()?;
        jdk_tool("jar")?.current_dir(&dir).args(["cf", "house-rules.jar", "-C", "classes", "."]).read()?;
        jdk_tool("jar")?.current_dir(&dir).args(["cfM", "house-rules.zip", "house-rules.jar"]).read().map(drop)
    })?;
    Ok(dir)
}
