//! The file that the JMX exporter reads its rules from.
//!
//! The exporter ends the JVM if it cannot load that file at its start, but keeps the rules that it has if a reload fails.
//! So it always starts on Quorate's rules, and gets the user's only as a reload.

use std::io::Write;
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;
use quorate_node_spec::{METRICS_PORT, file, path};

use super::java::METRIC_RULES;

pub const BUILT_IN: &str = include_str!("metrics.yaml");
const POLL: Duration = Duration::from_millis(100);

pub fn write_built_in(content: &str) -> Result<()> {
    write_built_in_at(Path::new(METRIC_RULES), content)
}

/// Starts a process for [`link_once_loaded`], as this one is about to become the server. The JVM does not reap it, so it
/// stays in the container's process table.
pub fn link_later() {
    // Metrics are no reason to keep a node down.
    if let Err(error) = Command::new(path::LAUNCHER).arg("link-metric-rules").spawn() {
        eprintln!("quorate: the rules of metrics.rulesFrom are not used: {error}");
    }
}

/// The exporter opens its port after it has read the file.
pub fn link_once_loaded() -> Result<()> {
    while TcpStream::connect((Ipv4Addr::LOCALHOST, METRICS_PORT)).is_err() {
        std::thread::sleep(POLL);
    }
    link(Path::new(METRIC_RULES), &Path::new(path::LIVE).join(file::METRIC_RULES))
}

fn write_built_in_at(rules: &Path, content: &str) -> Result<()> {
    // After a restart of the container, this is a link into a read-only volume.
    let _ = fs::remove_file(rules);
    let mut written = fs::File::create(rules)?;
    written.write_all(content.as_bytes())?;
    // The exporter reloads only a file that is newer than the one that it has read.
    Ok(written.file().set_modified(SystemTime::UNIX_EPOCH)?)
}

fn link(rules: &Path, users: &Path) -> Result<()> {
    let partial = rules.with_extension("partial");
    let _ = fs::remove_file(&partial);
    std::os::unix::fs::symlink(users, &partial)?;
    Ok(fs::rename(&partial, rules)?)
}

#[test]
fn every_start_is_on_the_built_in_rules_and_the_users_are_newer() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let (rules, users) = (directory.path().join("metrics.yaml"), directory.path().join("users.json"));
    fs::write(&users, "theirs")?;
    for _ in 0..2 {
        write_built_in_at(&rules, BUILT_IN)?;
        assert_eq!(fs::read_to_string(&rules)?, BUILT_IN);
        let loaded = fs::metadata(&rules)?.modified()?;
        link(&rules, &users)?;
        assert_eq!(fs::read_to_string(&rules)?, "theirs");
        assert!(fs::metadata(&rules)?.modified()? > loaded);
    }
    Ok(())
}
