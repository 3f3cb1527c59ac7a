//! What goes into the sandbox's likenesses of stock images.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use crate::maven::{self, ELASTICSEARCH, ELASTICSEARCH_TRANSPORT, KAFKA, OPENSEARCH, SOLR, Server, ZOOKEEPER};
use crate::process::Checked;
use crate::{class_data, paths, tools};

/// The scripts that the tutorial runs, and their classes.
const KAFKA_SCRIPTS: [(&str, &str); 2] = [
    ("kafka-console-producer.sh", "org.apache.kafka.tools.ConsoleProducer"),
    ("kafka-console-consumer.sh", "org.apache.kafka.tools.consumer.ConsoleConsumer"),
];
const RUN_KAFKA_CLASS: &str = "#!/bin/sh\nexec java -cp '/opt/kafka/libs/*'";

/// A Java class in the place of an image's start script.
struct EntryPoint {
    class: &'static str,
    source: &'static str,
    /// The server's home in the image, and the script's path within it.
    home: &'static str,
    script: &'static str,
    flags: &'static str,
}

const SOLR_ENTRY_POINT: EntryPoint = EntryPoint {
    class: "SolrEntryPoint",
    source: include_str!("../java/SolrEntryPoint.java"),
    home: "/opt/solr",
    script: "docker/scripts/docker-entrypoint.sh",
    flags: "-Dlog4j2.level=INFO -Dsun.net.inetaddr.ttl=2",
};
const OPENSEARCH_ENTRY_POINT: EntryPoint = EntryPoint {
    class: "OpenSearchEntryPoint",
    source: include_str!("../java/OpenSearchEntryPoint.java"),
    home: "/usr/share/opensearch",
    script: "opensearch-docker-entrypoint.sh",
    flags: "-Djava.security.manager=allow",
};
const ELASTICSEARCH_ENTRY_POINT: EntryPoint = EntryPoint {
    class: "ElasticsearchEntryPoint",
    source: include_str!("../java/ElasticsearchEntryPoint.java"),
    home: "/usr/share/elasticsearch",
    script: "docker-entrypoint.sh",
    flags: "-Des.path.home=/usr/share/elasticsearch",
};

/// The files and directories that belong in the server's home.
pub fn files(repository: &str, version: &str) -> Result<Vec<PathBuf>> {
    let require = |server: &Server| {
        let versions = server.versions;
        ensure!(versions.contains(&version), "not found: the sandbox has {repository} {}", versions.join(", "));
        Ok(())
    };
    let jars = |server: Server| require(&server).and_then(|()| server.jars(version));
    match repository {
        "apache/kafka" => {
            require(&KAFKA)?;
            let home = [maven::kafka_distribution(version)?, kafka_scripts()?];
            Ok(home.into_iter().chain(class_data::archives(version)?).collect())
        }
        "zookeeper" => Ok(vec![jars(ZOOKEEPER)?]),
        "solr" => SOLR_ENTRY_POINT.beside(jars(SOLR)?),
        "opensearchproject/opensearch" => {
            let name = format!("opensearch-{version}");
            let home = unzip(&jars(OPENSEARCH)?.join(format!("{name}.zip")))?.join(name);
            let rest = ["modules", "config/log4j2.properties"].map(|path| home.join(path));
            Ok(OPENSEARCH_ENTRY_POINT.beside(home.join("lib"))?.into_iter().chain(rest).collect())
        }
        "elasticsearch" => {
            let server = ELASTICSEARCH_ENTRY_POINT.beside(jars(ELASTICSEARCH)?)?;
            Ok(server.into_iter().chain([jars(ELASTICSEARCH_TRANSPORT)?]).collect())
        }
        _ => bail!("not found: the sandbox has no {repository}"),
    }
}

/// Kafka's `bin`, which Maven does not have.
fn kafka_scripts() -> Result<PathBuf> {
    let content = hex::encode(&Sha256::digest(format!("{RUN_KAFKA_CLASS}{KAFKA_SCRIPTS:?}"))[..6]);
    let dir = paths::cache()?.join(format!("kafka-scripts-{content}"));
    let bin = dir.join("bin");
    paths::fill_once(&dir, || {
        fs::create_dir_all(&bin)?;
        for (name, class) in KAFKA_SCRIPTS {
            let script = bin.join(name);
            fs::write(&script, format!("{RUN_KAFKA_CLASS} {class} \"$@\"\n"))?;
            fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    })?;
    Ok(bin)
}

pub fn jdk_tool(name: &str) -> Result<Command> {
    Ok(Command::new(tools::java_home()?.join("bin").join(name)))
}

fn unzip(archive: &Path) -> Result<PathBuf> {
    let dir = archive.with_extension("unpacked");
    paths::fill_once(&dir, || {
        fs::create_dir(&dir)?;
        jdk_tool("jar")?.current_dir(&dir).arg("xf").arg(archive).read().map(drop)
    })?;
    Ok(dir)
}

impl EntryPoint {
    /// The jars, the class compiled against them, and the script.
    fn beside(&self, jars: PathBuf) -> Result<Vec<PathBuf>> {
        let Self { class, source, home, script, flags } = self;
        let content = hex::encode(&Sha256::digest([*source, home, script, flags].concat())[..6]);
        let dir = jars.with_file_name(format!("entry-point-{content}"));
        let (classes, file) = (dir.join("entry-point"), dir.join(script));
        paths::fill_once(&dir, || {
            fs::create_dir_all(&classes)?;
            let java = dir.join(format!("{class}.java"));
            fs::write(&java, source)?;
            jdk_tool("javac")?
                .args(["-proc:none", "-cp"])
                .arg(jars.join("*"))
                .arg("-d")
                .arg(&classes)
                .arg(java)
                .read()?;
            // The image has no shell, and a `#!` line takes only one argument.
            fs::write(classes.join("arguments"), format!("{flags} -cp {home}/entry-point:{home}/lib/* {class}"))?;
            fs::create_dir_all(file.parent().context("the script has no directory")?)?;
            fs::write(&file, format!("#!/opt/java/openjdk/bin/java @{home}/entry-point/arguments\n"))?;
            Ok(fs::set_permissions(&file, fs::Permissions::from_mode(0o755))?)
        })?;
        let top = script.split('/').next().unwrap_or(script);
        Ok(vec![jars, classes, dir.join(top)])
    }
}
