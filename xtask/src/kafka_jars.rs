//! Kafka's jars, from Maven.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::{Checked, step};
use crate::{paths, tools};

/// The versions that the tests run, and that the sandbox has images of.
pub const KAFKA_VERSIONS: [&str; 3] = ["4.0.2", "4.3.1", "4.4.0"];

const POM: &str = include_str!("kafka-pom.xml");
const COPY_DEPENDENCIES: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";
const SYSTEM_TRUST_STORES: [&str; 2] = ["/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"];

/// The directory of one version's jars, fetched on demand.
pub fn kafka_libs(version: &str) -> Result<PathBuf> {
    let dir = paths::cache()?.join(format!("kafka-{version}"));
    let libs = dir.join("libs");
    paths::fill_once(&dir, || {
        let mut maven = Command::new(tools::bin("mvn")?);
        step(format!("Fetching Kafka {version}"));
        fs::create_dir_all(&dir)?;
        fs::write(dir.join("pom.xml"), POM)?;
        maven
            .current_dir(&dir)
            .env("JAVA_HOME", tools::java_home()?)
            .env("MAVEN_OPTS", maven_options())
            .args(["--batch-mode", "--quiet", COPY_DEPENDENCIES])
            .arg("-DincludeScope=runtime")
            .arg(format!("-Dkafka.version={version}"))
            .arg(format!("-DoutputDirectory={}", libs.display()))
            .read()?;
        Ok(())
    })?;
    Ok(libs)
}

/// The pinned JDK knows only public authorities, while the system's store also has a
/// proxy's or a mirror's. The user's own options come last, and win.
fn maven_options() -> String {
    let trust = SYSTEM_TRUST_STORES
        .iter()
        .find(|store| Path::new(store).exists())
        .map(|store| format!("-Djavax.net.ssl.trustStore={store}"))
        .unwrap_or_default();
    let own = std::env::var("MAVEN_OPTS").unwrap_or_default();
    format!("-XX:TieredStopAtLevel=1 {trust} {own}")
}
