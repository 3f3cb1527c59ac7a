//! Class-data archives like those of the stock Kafka image. Starting JVMs is most of what
//! the suite costs, and these make it cheaper.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::process::Checked;
use crate::{maven, paths, tools};

const PROPERTIES: &str = "\
process.roles=broker,controller
node.id=0
controller.quorum.bootstrap.servers=localhost:9093
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093
log.dirs=data
";

/// `storage.jsa` and `kafka.jsa`, built on demand from one short run of each program.
pub fn archives(version: &str) -> Result<[PathBuf; 2]> {
    let jars = maven::kafka_distribution(version)?;
    // An archive fits only the JDK and the class path that made it.
    let dir = tools::prefix()?.join("class-data-distribution").join(version);
    paths::fill_once(&dir, || {
        fs::create_dir_all(&dir)?;
        fs::write(dir.join("server.properties"), PROPERTIES)?;
        java(&dir, &jars)?
            .arg("-XX:DumpLoadedClassList=storage.classes")
            .args(["kafka.tools.StorageTool", "format", "--standalone"])
            .args(["--cluster-id", "AAAAAAAAAAAAAAAAAAAAAg"])
            .args(["--config", "server.properties"])
            .read()?;
        start_kafka(java(&dir, &jars)?)?;
        for name in ["storage", "kafka"] {
            java(&dir, &jars)?
                .arg("-Xshare:dump")
                .arg(format!("-XX:SharedClassListFile={name}.classes"))
                .arg(format!("-XX:SharedArchiveFile={name}.jsa"))
                .read()?;
        }
        Ok(fs::remove_dir_all(dir.join("data"))?)
    })?;
    Ok(["storage.jsa", "kafka.jsa"].map(|name| dir.join(name)))
}

/// Runs in a network of its own, so that no port of the host is taken. An archive records
/// the path of each jar, so they are put where the image has them.
fn java(dir: &Path, jars: &Path) -> Result<Command> {
    let prefix = tools::prefix()?;
    let mut java = Command::new(tools::bin("bwrap")?);
    java.current_dir(dir)
        .env_clear()
        .args(["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"])
        .args(["--tmpfs", "/opt", "--ro-bind"])
        .args([jars, Path::new("/opt/kafka/libs")])
        // In case the cache lies under /opt.
        .arg("--bind")
        .args([&prefix, &prefix])
        .arg(tools::bin("java")?)
        .args(["-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", &class_path(jars)?]);
    Ok(java)
}

/// Sorted and without the file connectors, as Kafka's start script has it when the stock image's archives are made.
fn class_path(jars: &Path) -> Result<String> {
    let names = fs::read_dir(jars)?.map(|file| Ok(file?.file_name().to_string_lossy().into_owned()));
    let names: BTreeSet<String> = names.collect::<Result<_>>()?;
    let jars = names.iter().filter(|name| name.ends_with(".jar") && !name.starts_with("connect-file"));
    Ok(Vec::from_iter(jars.map(|name| format!("/opt/kafka/libs/{name}"))).join(":"))
}

fn start_kafka(mut java: Command) -> Result<()> {
    let mut kafka = java
        .args(["-XX:DumpLoadedClassList=kafka.classes", "-Dlog4j2.level=INFO"])
        .args(["kafka.Kafka", "server.properties"])
        .stdout(Stdio::piped())
        .spawn()?;
    let output = kafka.stdout.take().map(BufReader::new).into_iter();
    let mut lines = output.flat_map(BufRead::lines).map_while(Result::ok);
    let started = lines.any(|line| line.contains("Kafka Server started"));
    kafka.kill()?;
    kafka.wait()?;
    // The pipe closes once the JVM has gone too, and has stopped writing its list.
    lines.for_each(drop);
    ensure!(started, "Kafka did not start");
    Ok(())
}
