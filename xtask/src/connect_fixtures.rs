//! What only the scenarios and benchmarks of Kafka Connect need, so that the quick suite fetches none of it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::maven::{self, KAFKA};
use crate::process::Checked;
use crate::stock_images::jdk_tool;
use crate::test_plugins::KAFKA_VERSION;
use crate::{paths, tools};

/// The module of the scenarios that need [`prepare`].
pub const SCENARIOS: &str = "connect::";
pub const TICKER_JAR: &str = "ticker.jar";
const DEBEZIUM_VERSION: &str = "3.8.0.Final";

struct Connector {
    class: &'static str,
    source: &'static str,
    /// The interface under which a worker looks for it.
    service: &'static str,
}

const CONNECTORS: [Connector; 2] = [
    Connector {
        class: "TickerSource",
        source: include_str!("../java/TickerSource.java"),
        service: "org.apache.kafka.connect.source.SourceConnector",
    },
    Connector {
        class: "DiscardingSink",
        source: include_str!("../java/DiscardingSink.java"),
        service: "org.apache.kafka.connect.sink.SinkConnector",
    },
];

/// Holds [`TICKER_JAR`], `debezium.tgz` and PostgreSQL's programs in `postgresql/`, once it is prepared.
pub fn directory() -> Result<PathBuf> {
    let sources = CONNECTORS.map(|connector| connector.source).concat();
    let pins = [KAFKA_VERSION, DEBEZIUM_VERSION, tools::POSTGRESQL, &sources].concat();
    Ok(paths::cache()?.join(format!("connect-fixtures-{}", hex::encode(&Sha256::digest(pins)[..6]))))
}

/// The scenarios cannot do this themselves, as the sandbox has no route out.
pub fn prepare() -> Result<PathBuf> {
    let dir = directory()?;
    paths::fill_once(&dir, || {
        fs::create_dir_all(&dir)?;
        fs::copy(maven::debezium_postgres(DEBEZIUM_VERSION)?, dir.join("debezium.tgz"))?;
        symlink(tools::postgresql()?, dir.join("postgresql"))?;
        build_ticker(&dir)
    })?;
    Ok(dir)
}

fn build_ticker(dir: &Path) -> Result<()> {
    let services = dir.join("classes/META-INF/services");
    fs::create_dir_all(&services)?;
    let mut javac = jdk_tool("javac")?;
    javac.current_dir(dir).args(["-proc:none", "--release", "17", "-d", "classes", "-cp"]);
    javac.arg(KAFKA.jars(KAFKA_VERSION)?.join("*"));
    for Connector { class, source, service } in CONNECTORS {
        let file = format!("{class}.java");
        fs::write(dir.join(&file), source)?;
        fs::write(services.join(service), format!("dev.quorate.test.{class}\n"))?;
        javac.arg(file);
    }
    javac.read()?;
    jdk_tool("jar")?.current_dir(dir).args(["cf", TICKER_JAR, "-C", "classes", "."]).read().map(drop)
}
