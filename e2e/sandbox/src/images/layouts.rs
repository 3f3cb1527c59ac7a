//! What each stock image looks like from inside.

use super::{Entry, Image};

pub struct Layout {
    /// Where the server's files go.
    pub home: String,
    /// Directories of `home`.
    pub on_path: &'static [&'static str],
    pub directories: &'static [&'static str],
    pub account: &'static str,
    pub uid: i64,
    pub env: &'static [(&'static str, &'static str)],
    /// Flags for every JVM.
    pub memory: &'static str,
    /// The command, the user, the working directory and any links.
    pub image: Image,
}

pub fn of(reference: &str) -> Option<Layout> {
    match reference.split_once(':')? {
        ("apache/kafka", _) => Some(kafka()),
        ("strimzi/kafka", _) => Some(strimzi_kafka()),
        ("zookeeper", version) => Some(zookeeper(version)),
        ("solr", _) => Some(solr()),
        ("opensearchproject/opensearch", _) => Some(opensearch()),
        ("elasticsearch", _) => Some(elasticsearch()),
        _ => None,
    }
}

/// The image that has the files of this one's server.
pub fn source(reference: &str) -> String {
    match reference.strip_prefix("strimzi/kafka:").and_then(|tag| tag.split_once("-kafka-")) {
        Some((_, version)) => format!("apache/kafka:{version}"),
        None => reference.to_owned(),
    }
}

fn kafka() -> Layout {
    Layout {
        home: "/opt/kafka".into(),
        on_path: &[],
        directories: &["/home/appuser", "/var/lib/kafka/data", "/etc/kafka/secrets", "/mnt/shared/config"],
        account: "appuser",
        uid: 1000,
        env: &[("HOME", "/home/appuser")],
        memory: "-Xms320m -Xmx512m -XX:MetaspaceSize=128m -XX:+UseSerialGC",
        image: Image {
            cmd: vec!["/etc/kafka/docker/run".into()],
            uid: 1000,
            gid: 1000,
            user_name: Some("appuser".into()),
            ..Image::default()
        },
    }
}

/// It has Strimzi's user and group, and none of its scripts or jars.
fn strimzi_kafka() -> Layout {
    Layout {
        directories: &["/home/kafka"],
        account: "kafka",
        uid: 1001,
        env: &[("HOME", "/home/kafka"), ("KAFKA_HOME", "/opt/kafka")],
        image: Image { working_dir: Some("/opt/kafka".into()), uid: 1001, ..Image::default() },
        ..kafka()
    }
}

/// It names no user: its entry point starts as root.
fn zookeeper(version: &str) -> Layout {
    let home = format!("/apache-zookeeper-{version}-bin");
    Layout {
        on_path: &["bin"],
        directories: &["/conf", "/data", "/datalog", "/logs"],
        account: "zookeeper",
        uid: 1000,
        env: &[
            ("ZOO_CONF_DIR", "/conf"),
            ("ZOO_DATA_DIR", "/data"),
            ("ZOO_DATA_LOG_DIR", "/datalog"),
            ("ZOO_LOG_DIR", "/logs"),
            ("ZOO_TICK_TIME", "2000"),
            ("ZOO_INIT_LIMIT", "5"),
            ("ZOO_SYNC_LIMIT", "2"),
            ("ZOO_AUTOPURGE_PURGEINTERVAL", "0"),
            ("ZOO_AUTOPURGE_SNAPRETAINCOUNT", "3"),
            ("ZOO_MAX_CLIENT_CNXNS", "60"),
            ("ZOO_STANDALONE_ENABLED", "true"),
            ("ZOO_ADMINSERVER_ENABLED", "true"),
            ("ZOOCFGDIR", "/conf"),
        ],
        memory: "-Xms64m -Xmx128m -XX:MetaspaceSize=64m -XX:+UseSerialGC",
        image: Image {
            entrypoint: vec!["/docker-entrypoint.sh".into()],
            cmd: vec!["zkServer.sh".into(), "start-foreground".into()],
            working_dir: Some(home.clone()),
            ..Image::default()
        },
        home,
    }
}

fn solr() -> Layout {
    Layout {
        home: "/opt/solr".into(),
        on_path: &["bin", "docker/scripts"],
        directories: &["/var/solr"],
        account: "solr",
        uid: 8983,
        env: &[("SOLR_HOME", "/var/solr/data"), ("SOLR_JETTY_HOST", "0.0.0.0")],
        memory: "-Xms128m -Xmx256m -XX:MetaspaceSize=128m -XX:+UseSerialGC",
        image: Image {
            entrypoint: vec!["docker-entrypoint.sh".into()],
            cmd: vec!["solr-foreground".into()],
            working_dir: Some("/opt/solr".into()),
            uid: 8983,
            gid: 8983,
            ..Image::default()
        },
    }
}

fn opensearch() -> Layout {
    Layout {
        home: "/usr/share/opensearch".into(),
        on_path: &["bin"],
        directories: &[
            "/usr/share/opensearch/bin",
            "/usr/share/opensearch/config",
            "/usr/share/opensearch/data",
            "/usr/share/opensearch/logs",
            "/usr/share/opensearch/plugins",
        ],
        account: "opensearch",
        uid: 1000,
        env: &[],
        // It refuses the serial collector, and a heap that can grow.
        memory: "-Xms256m -Xmx256m -XX:MetaspaceSize=128m -XX:+UseParallelGC",
        image: Image {
            entrypoint: vec!["./opensearch-docker-entrypoint.sh".into()],
            cmd: vec!["opensearch".into()],
            working_dir: Some("/usr/share/opensearch".into()),
            uid: 1000,
            gid: 1000,
            ..Image::default()
        },
    }
}

fn elasticsearch() -> Layout {
    const SCRIPT: &str = "/usr/local/bin/docker-entrypoint.sh";
    Layout {
        home: "/usr/share/elasticsearch".into(),
        on_path: &[],
        directories: &[
            "/usr/share/elasticsearch/config",
            "/usr/share/elasticsearch/data",
            "/usr/share/elasticsearch/logs",
            "/usr/share/elasticsearch/modules",
            "/usr/share/elasticsearch/plugins",
        ],
        account: "elasticsearch",
        uid: 1000,
        env: &[],
        memory: "-Xms256m -Xmx256m -XX:MetaspaceSize=128m -XX:+UseSerialGC",
        image: Image {
            entrypoint: vec![SCRIPT.into()],
            cmd: vec!["eswrapper".into()],
            working_dir: Some("/usr/share/elasticsearch".into()),
            uid: 1000,
            entries: vec![(SCRIPT.into(), Entry::Symlink("/usr/share/elasticsearch/docker-entrypoint.sh".into()))],
            ..Image::default()
        },
    }
}
