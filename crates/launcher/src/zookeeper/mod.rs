//! Prepares a ZooKeeper member's volume and config, and runs the server.

mod config;
pub mod import;
pub mod jaas;
mod membership;
pub mod port;
mod purge;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use quorate_node_spec::zookeeper::{DATA, OPERATOR_USER, Permit, WAITS_EMPTY, WAITS_WITH_DATA, ZooKeeper, file};
use quorate_node_spec::{Refusal, path};

use self::membership::Membership;
use crate::files;
use crate::java::{self, Environment, SECURITY_PROPERTIES};
use crate::node::{self, Node};

/// It is on the volume, because ZooKeeper writes its dynamic configuration files beside `zoo.cfg`.
const CONFIG_DIRECTORY: &str = "/data/quorate";
const CONFIG: &str = "/data/quorate/zoo.cfg";
/// Where ZooKeeper keeps snapshots and transaction logs.
const DATABASE: &str = "version-2";
/// A marker file that lets a member with no data vote. ZooKeeper removes it as it starts.
const INITIALIZE: &str = "initialize";
const LOGGING: &str = "/quorate/run/logback.xml";
const NO_PERMIT: &str =
    "the operator's permit to start on this disk. The ensemble's status.blockers say why it is withheld";

pub fn run(node: &Node, server: &ZooKeeper) -> Result<()> {
    ensure!(Path::new("lib").is_dir(), "the image must be laid out like zookeeper, with lib in its working directory");
    let (volume, membership) = (Path::new(DATA), Membership::open(Path::new(CONFIG_DIRECTORY))?);
    let (has_data, known) = (import::has_snapshot(&volume.join(DATABASE))?, membership.newest()?);
    let refusal = match node.restored_elsewhere()?.or(membership.copy_of(&node.spec.domain)?) {
        None if !has_data => unknown_data(volume)?,
        refusal => refusal,
    };
    if let Some(refusal) = refusal {
        port::answer_until_start(refusal.line())?;
        return crate::volume::stay_down(&refusal);
    }
    fs::write(LOGGING, include_str!("logback.xml"))?;
    purge::making_room(&server.settings, || node.wait_for_labels(volume))?;
    if !has_data || known.is_none() {
        port::answer_until_start(if has_data { WAITS_WITH_DATA } else { WAITS_EMPTY }.into())?;
        let permit = node::wait_for_permit(NO_PERMIT, |_: &Permit| true)?;
        match permit.bootstraps {
            true => files::write_durably(&volume.join(INITIALIZE), b"")?,
            // An interrupted bootstrap may have left the marker behind.
            false => _ = fs::remove_file(volume.join(INITIALIZE)),
        }
        // If the data was removed but a membership file from ZooKeeper was left, that file is newer and is used instead.
        membership.begin(&permit.voters)?;
    }
    let environment = Environment::of_process();
    let heap_mebibytes = heap(&environment, server).parse().unwrap_or(server.heap_mebibytes);
    purge::making_room(&server.settings, || {
        files::write_durably(&volume.join("myid"), node.id.to_string().as_bytes())?;
        let settings = config::settings(server, heap_mebibytes, &membership.file_for(node.id, &node.host)?);
        files::write_durably(Path::new(CONFIG), java::properties(&settings).as_bytes())
    })?;
    java::write_security_properties()?;
    if server.sasl {
        let mut passwords = jaas::passwords()?;
        passwords.insert(OPERATOR_USER.into(), files::read_text(path::TLS, file::OPERATOR_PASSWORD)?);
        jaas::write_for_server(passwords)?;
    }

    let super_digest = files::read_text(path::TLS, file::SUPER_DIGEST)?;
    eprintln!("quorate: starting member {} as {}", node.id, node.host);
    Err(command(&environment, server, &super_digest).exec())
        .context("cannot run java: the image must be laid out like zookeeper")
}

/// For a volume with no snapshot in `version-2`. Other images keep that directory further down, as in `data/version-2`.
fn unknown_data(volume: &Path) -> Result<Option<Refusal>> {
    // The member's own `version-2` is not searched, since ZooKeeper reads that itself.
    crate::volume::unknown_data(volume, DATABASE, |path| {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        path.parent().is_some_and(|directory| directory.ends_with(DATABASE))
            && (name.starts_with("snapshot.") || name.starts_with("log."))
    })
}

/// In MiB.
fn heap(environment: &Environment, server: &ZooKeeper) -> String {
    let chosen = environment.variable("ZK_SERVER_HEAP");
    chosen.map_or_else(|| server.heap_mebibytes.to_string(), |heap| heap.trim().to_owned())
}

/// What `zkServer.sh` would run, from the same variables.
fn command(environment: &Environment, server: &ZooKeeper, super_digest: &str) -> Command {
    let mut command = environment.java("lib");
    command.arg(format!("-Xmx{}m", heap(environment, server))).arg("-XX:+ExitOnOutOfMemoryError");
    command.arg(format!("-Djava.security.properties={SECURITY_PROPERTIES}"));
    command.arg(format!("-Dlogback.configurationFile={LOGGING}"));
    command.args(environment.words("SERVER_JVMFLAGS", "")).args(environment.words("JVMFLAGS", ""));
    // These come last, so that the user's flags cannot override them. With `db.autocreate`, a member with no data would vote.
    command.args(["-Dzookeeper.db.autocreate=false", "-Dzookeeper.skipACL=no"]);
    command.arg(format!("-Dzookeeper.DigestAuthenticationProvider.superDigest={super_digest}"));
    if server.sasl {
        command.args(jaas::options());
    }
    command.args(["org.apache.zookeeper.server.quorum.QuorumPeerMain", CONFIG]);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volume_with_another_images_data_is_not_empty() -> Result<()> {
        for (files, is_empty) in [
            (&["lost+found/", "version-2/currentEpoch", "importing/snapshot.0", "log.txt"][..], true),
            (&["data/version-2/snapshot.0"], false),
            (&["datalog/version-2/log.1"], false),
        ] {
            assert_eq!(unknown_data(crate::volume::with_files(files)?.path())?.is_none(), is_empty, "{files:?}");
        }
        Ok(())
    }

    #[test]
    fn the_stock_variables_are_honoured_but_cannot_lift_the_guards() {
        let environment = Environment::new(|name| match name {
            "ZK_SERVER_HEAP" => Some("300\r\n".into()),
            "SERVER_JVMFLAGS" => Some("-Djute.maxbuffer=9 -Dzookeeper.db.autocreate=true".into()),
            _ => None,
        });
        let server = ZooKeeper { heap_mebibytes: 512, ..Default::default() };
        let command = command(&environment, &server, "super:x");
        let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
        assert!(["-Xmx300m", "-Djute.maxbuffer=9"].iter().all(|word| words.contains(&(*word).into())), "{words:?}");
        assert_eq!(
            words.iter().rfind(|word| word.contains("db.autocreate")).unwrap(),
            "-Dzookeeper.db.autocreate=false"
        );
    }
}
