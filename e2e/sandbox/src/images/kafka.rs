//! `apache/kafka` in the stock image's layout, without its shell and scripts.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Entry, Image};
use crate::state::{Settings, State};

const JAVA_HOME: &str = "/opt/java/openjdk";
/// `_JAVA_OPTIONS` wins over the command line, so manifests can stay fit for production.
const SMALL_JVM: &str = "-Xms320m -Xmx512m -XX:MetaspaceSize=128m -XX:TieredStopAtLevel=1 \
                         -XX:-UseG1GC -XX:+UseSerialGC";
/// The JDK looks for these one level above its home.
const JDK_LIBRARIES: [&str; 3] = ["libz.so.1", "libstdc++.so.6", "libgcc_s.so.1"];
const HOST_LIBC: [&str; 5] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache"];
const DIRECTORIES: [&str; 5] =
    ["/tmp", "/home/appuser", "/var/lib/kafka/data", "/etc/kafka/secrets", "/mnt/shared/config"];
const ACCOUNTS: &str = "root:x:0:0::/root:/bin/sh\nappuser:x:1000:1000::/home/appuser:/bin/sh\n";

pub fn assemble(state: &State, settings: &Settings, version: &str, kafka_files: &[PathBuf]) -> Result<Image> {
    let passwd = state.images().join("kafka-passwd");
    if !passwd.exists() {
        fs::create_dir_all(state.images())?;
        fs::write(&passwd, ACCOUNTS)?;
    }
    let lib = settings.tools.join("lib");
    let mut entries =
        vec![(JAVA_HOME.into(), Entry::Bind(lib.join("jvm"))), ("/etc/passwd".into(), Entry::Bind(passwd))];
    entries.extend(DIRECTORIES.map(|dir| (dir.into(), Entry::Directory)));
    entries.extend(JDK_LIBRARIES.map(|name| {
        let inside = Path::new("/opt/java").join(name);
        (inside, Entry::Bind(lib.join(name)))
    }));
    let libc = HOST_LIBC.iter().filter(|path| Path::new(path).exists());
    entries.extend(libc.map(|path| (path.into(), Entry::Bind(path.into()))));
    for file in kafka_files {
        let inside = Path::new("/opt/kafka").join(file.file_name().context("no file name")?);
        entries.push((inside, Entry::Bind(file.clone())));
    }

    let path = format!("{JAVA_HOME}/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    let env = [
        ("PATH", path.as_str()),
        ("JAVA_HOME", JAVA_HOME),
        ("HOME", "/home/appuser"),
        ("LANG", "C.UTF-8"),
        ("_JAVA_OPTIONS", SMALL_JVM),
    ];
    Ok(Image {
        id: format!("sandbox://apache/kafka:{version}"),
        cmd: vec!["/etc/kafka/docker/run".into()],
        env: env.map(|(name, value)| (name.into(), value.into())).into(),
        uid: 1000,
        gid: 1000,
        user_name: Some("appuser".into()),
        entries,
        ..Image::default()
    })
}
