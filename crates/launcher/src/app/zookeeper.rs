//! Waiting until ZooKeeper serves this node, and preparing the node's login.
//!
//! The proof is a session, which only a quorum can open. An open port and `imok` prove nothing, and an ensemble may
//! allow none of the four-letter words.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use fs_err as fs;
use quorate_clients::zookeeper::{self, Change, User};
use quorate_node_spec::{LiveSpec, file, path};

use crate::files;
use crate::waiting::{self, Poll};
use crate::zookeeper::jaas;

/// Every ZooKeeper has this path, so creating it tests the session and changes nothing.
const BUILT_IN_PATH: &str = "/zookeeper";
/// Each refused login is an error in the server's log.
const AFTER_A_REFUSAL: Duration = Duration::from_secs(2);
/// What a SASL login needs, and the policy of Solr's security manager lacks.
const POLICY: &str = r#"grant {
  permission javax.security.auth.AuthPermission "createLoginContext.Client";
  permission javax.security.auth.PrivateCredentialPermission "java.lang.String * \"*\"", "read";
};
"#;

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Serves,
    Refuses,
    Nothing,
}

pub fn user(name: &str) -> Result<User> {
    let password = jaas::passwords()?.remove(name).with_context(|| format!("there is no password for {name}"))?;
    Ok(User { name: name.to_owned(), password })
}

/// Writes what ZooKeeper's Java client needs in order to log in, and returns the JVM's options for that.
pub fn prepare_login(user: &User) -> Result<String> {
    jaas::write_for_client(&user.name, &user.password)?;
    // Solr's start script has the last word on `java.security.policy`, but a JVM also reads this file in `user.home`.
    fs::write(Path::new(path::RUN).join(".java.policy"), POLICY)?;
    // From 3.9.4 the client refuses DIGEST-MD5 in FIPS mode, which is its default.
    Ok(format!("{} -Dzookeeper.fips-mode=false -Duser.home={}", jaas::options().join(" "), path::RUN))
}

/// Creates the chroot, and returns the servers.
pub fn wait(key: &str, chroot: &str, user: Option<&User>) -> Result<String> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start a runtime")?;
    let chroot = if chroot.is_empty() { BUILT_IN_PATH } else { chroot };
    let ask = |server: &str| {
        let outcome = match user {
            Some(user) => runtime.block_on(zookeeper::create_path_as(server, user, chroot)),
            None => runtime.block_on(zookeeper::change(server, None, &Change::CreatePath(chroot.to_owned()))),
        };
        match outcome {
            Ok(()) => Answer::Serves,
            Err(error) if error.is_forbidden() => {
                eprintln!(
                    "quorate: ZooKeeper serves, but lets only known users create a path, so the chroot must exist"
                );
                Answer::Serves
            }
            Err(error) if error.is_login_refused() => {
                thread::sleep(AFTER_A_REFUSAL);
                Answer::Refuses
            }
            Err(_) => Answer::Nothing,
        }
    };
    let servers = waiting::until(|| {
        Ok(match files::read_json::<LiveSpec>(path::LIVE, file::LIVE)?.zookeeper.remove(key) {
            Some(servers) => poll(&servers, user.map(|user| user.name.as_str()), ask),
            None => Poll::WaitingFor("ZooKeeper's address. The app's status.blockers say why there is none".into()),
        })
    });
    // Dropping the runtime would wait for any DNS look-up that still hangs.
    runtime.shutdown_background();
    servers
}

/// One refusal is enough to wait, since a Java client that meets one gives up for good.
fn poll(servers: &str, user: Option<&str>, ask: impl Fn(&str) -> Answer) -> Poll<String> {
    let mut is_served = false;
    for server in servers.split(',') {
        match (ask(server), user) {
            (Answer::Refuses, Some(user)) => {
                return Poll::WaitingFor(format!(
                    "ZooKeeper at {server} to accept the user {user}. If this lasts, check spec.zookeeper.user and its password"
                ));
            }
            (Answer::Refuses, None) => {
                return Poll::WaitingFor(format!(
                    "ZooKeeper at {server} to accept a client that does not log in. If this lasts, set spec.zookeeper.user"
                ));
            }
            (answer, _) => is_served |= answer == Answer::Serves,
        }
    }
    if is_served {
        Poll::Done(servers.to_owned())
    } else {
        Poll::WaitingFor(format!("ZooKeeper to serve at {servers}"))
    }
}

#[test]
fn a_node_starts_once_one_server_serves_it_and_none_refuses_it() {
    let ask = |server: &str| match server {
        "up" => Answer::Serves,
        "strict" => Answer::Refuses,
        _ => Answer::Nothing,
    };
    for (servers, user, expected) in [
        ("down,up", None, "done"),
        ("up,down", Some("solr"), "done"),
        ("down,down", None, "ZooKeeper to serve"),
        ("up,strict", Some("solr"), "ZooKeeper at strict to accept the user solr"),
        ("strict,up", None, "ZooKeeper at strict to accept a client that does not log in"),
    ] {
        let said = match poll(servers, user, ask) {
            Poll::Done(_) => "done".to_owned(),
            Poll::WaitingFor(what) => what,
        };
        assert!(said.starts_with(expected), "{servers}: {said}");
    }
}
