//! Waiting until ZooKeeper serves.
//!
//! The proof is a session, which only a quorum can open. An open port and `imok` prove nothing, and an ensemble may
//! allow none of the four-letter words.

use anyhow::{Context, Result};
use quorate_clients::zookeeper::{self, Change};
use quorate_node_spec::{LiveSpec, file, path};

use crate::files;
use crate::waiting::{self, Poll};

/// Every ZooKeeper has this path, so creating it tests the session and changes nothing.
const BUILT_IN_PATH: &str = "/zookeeper";

/// Creates the chroot, and returns the servers.
pub fn wait(key: &str, chroot: &str) -> Result<String> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start a runtime")?;
    let create = Change::CreatePath(if chroot.is_empty() { BUILT_IN_PATH } else { chroot }.to_owned());
    let serves = |server: &str| match runtime.block_on(zookeeper::change(server, None, &create)) {
        Err(error) if error.is_forbidden() => {
            eprintln!("quorate: ZooKeeper serves, but lets only known users create a path, so the chroot must exist");
            true
        }
        outcome => outcome.is_ok(),
    };
    let servers = waiting::until(|| {
        Ok(match files::read_json::<LiveSpec>(path::LIVE, file::LIVE)?.zookeeper.remove(key) {
            Some(servers) if servers.split(',').any(serves) => Poll::Done(servers),
            Some(servers) => Poll::WaitingFor(format!("ZooKeeper to serve at {servers}")),
            None => Poll::WaitingFor("ZooKeeper's address. The app's status.blockers say why there is none".into()),
        })
    });
    // Dropping the runtime would wait for any DNS look-up that still hangs.
    runtime.shutdown_background();
    servers
}
