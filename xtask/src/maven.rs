//! Servers' jars, from Maven.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::process::{Checked, step};
use crate::{paths, tools};

const COPY_DEPENDENCIES: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";
const SYSTEM_TRUST_STORES: [&str; 2] = ["/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts"];

pub struct Server {
    name: &'static str,
    /// The versions that the tests run, and that the sandbox has images of.
    pub versions: &'static [&'static str],
    pom: &'static str,
    /// What the stock image calls the directory of jars.
    directory: &'static str,
}

pub const KAFKA: Server = Server {
    name: "kafka",
    versions: &["4.0.2", "4.3.1", "4.4.0"],
    pom: include_str!("../poms/kafka.xml"),
    directory: "libs",
};
/// The jars of Kafka's distribution that [`KAFKA`] does not bring: the mirror, the file connectors and basic authentication.
const KAFKA_CONNECT: Server = Server {
    name: "kafka-connect",
    versions: &["4.0.2", "4.3.1"],
    pom: include_str!("../poms/kafka-connect.xml"),
    directory: "libs",
};
pub const ZOOKEEPER: Server = Server {
    name: "zookeeper",
    versions: &["3.8.4", "3.9.4"],
    pom: include_str!("../poms/zookeeper.xml"),
    directory: "lib",
};
pub const SOLR: Server =
    Server { name: "solr", versions: &["9.10.1"], pom: include_str!("../poms/solr.xml"), directory: "lib" };
/// It comes as one zip file.
pub const OPENSEARCH: Server =
    Server { name: "opensearch", versions: &["2.19.3"], pom: include_str!("../poms/opensearch.xml"), directory: "zip" };
pub const ELASTICSEARCH: Server = Server {
    name: "elasticsearch",
    versions: &["8.18.8"],
    pom: include_str!("../poms/elasticsearch.xml"),
    directory: "lib",
};
/// The one module that a node cannot do without. It must stay off the server's class path.
pub const ELASTICSEARCH_TRANSPORT: Server = Server {
    name: "elasticsearch-transport",
    versions: ELASTICSEARCH.versions,
    pom: include_str!("../poms/elasticsearch-transport.xml"),
    directory: "transport-netty4",
};

/// The one that Quorate's image carries.
pub fn jmx_agent() -> Result<PathBuf> {
    const AGENT: Server = Server {
        name: "jmx-agent",
        versions: &["1.0.1"],
        pom: include_str!("../poms/jmx-agent.xml"),
        directory: "lib",
    };
    Ok(AGENT.jars(AGENT.versions[0])?.join(format!("jmx_prometheus_javaagent-{}.jar", AGENT.versions[0])))
}

/// The jar with the tests of Kafka's storage layer.
pub fn kafka_storage_tests(version: &str) -> Result<PathBuf> {
    const TESTS: Server = Server {
        name: "kafka-storage-tests",
        versions: KAFKA.versions,
        pom: include_str!("../poms/kafka-storage-tests.xml"),
        directory: "lib",
    };
    Ok(TESTS.jars(version)?.join(format!("kafka-storage-{version}-test.jar")))
}

/// Kafka's `libs`, as the stock image has it.
pub fn kafka_distribution(version: &str) -> Result<PathBuf> {
    let dir = paths::cache()?.join(format!("kafka-distribution-{version}"));
    let libs = dir.join(KAFKA.directory);
    paths::fill_once(&dir, || {
        fs::create_dir_all(&libs)?;
        for part in [KAFKA, KAFKA_CONNECT].iter().filter(|part| part.versions.contains(&version)) {
            for jar in fs::read_dir(part.jars(version)?)? {
                let jar = jar?;
                fs::hard_link(jar.path(), libs.join(jar.file_name()))?;
            }
        }
        Ok(())
    })?;
    Ok(libs)
}

/// Debezium's plugin for PostgreSQL, as the archive that its project publishes.
pub fn debezium_postgres(version: &str) -> Result<PathBuf> {
    const PLUGIN: Server = Server {
        name: "debezium-postgres",
        versions: &[],
        pom: include_str!("../poms/debezium-postgres.xml"),
        directory: "archive",
    };
    Ok(PLUGIN.jars(version)?.join(format!("debezium-connector-postgres-{version}-plugin.tar.gz")))
}

impl Server {
    /// The directory of one version's jars, fetched on demand.
    pub fn jars(&self, version: &str) -> Result<PathBuf> {
        let dir = paths::cache()?.join(format!("{}-{version}", self.name));
        let jars = dir.join(self.directory);
        paths::fill_once(&dir, || {
            let mut maven = tools::maven()?;
            step(format!("Fetching {} {version}", self.name));
            fs::create_dir_all(&dir)?;
            fs::write(dir.join("pom.xml"), self.pom)?;
            maven
                .current_dir(&dir)
                .env("MAVEN_OPTS", maven_options())
                .args(["--batch-mode", "--quiet", COPY_DEPENDENCIES])
                .arg("-DincludeScope=runtime")
                .arg(format!("-Dserver.version={version}"))
                .arg(format!("-DoutputDirectory={}", jars.display()))
                .read()?;
            Ok(())
        })?;
        Ok(jars)
    }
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
