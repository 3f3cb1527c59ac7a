//! Reads a ZooKeeper member's state, and changes the voters with `reconfig`.

mod session;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use zookeeper_client::{Acls, CreateMode, EnsembleUpdate};

const DEADLINE: Duration = Duration::from_secs(4);
const LONGEST_ANSWER: u64 = 1 << 20;

/// Its text ends up in status, so it never quotes a server.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it does not answer")]
    Unanswered,
    #[error("its answer is malformed")]
    Malformed,
    #[error("{0}")]
    Refused(#[from] zookeeper_client::Error),
}

impl Error {
    /// Whether a session was opened, but may not do what it asked.
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Refused(zookeeper_client::Error::NoAuth))
    }
}

/// The answer to `mntr`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Health {
    Leading {
        /// Including the leader itself.
        synced_voters: usize,
    },
    Following,
    Observing,
    /// It runs, but has no quorum or has yet to catch up.
    NotServing,
    /// The first line of an answer that is not ZooKeeper's.
    Other(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Membership {
    pub voters: BTreeSet<i32>,
    pub version: i64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// `line` is the member as the dynamic configuration lists it. Fails unless the membership still has `version`.
    Add {
        id: i32,
        line: String,
        version: i64,
    },
    Remove {
        id: i32,
        version: i64,
    },
    /// Creates the znode and its parents, with an open ACL. One that exists is left as it is.
    CreatePath(String),
}

/// Has no `Debug`, as it holds a password.
#[derive(Clone)]
pub struct Login {
    /// `user:password`.
    pub secret: String,
    /// `None` for a port without TLS.
    pub tls: Option<Pinned>,
}

/// Trusts one exact server certificate, since the operator may not have the CA of one that the user supplied.
#[derive(Clone)]
pub struct Pinned {
    /// The server's key and chain, in PEM.
    pub keystore: String,
    /// Whether the client shows the same certificate, to a server that demands one.
    pub presents_it: bool,
}

async fn in_time<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(DEADLINE, work).await.map_err(|_| Error::Unanswered)?
}

/// `address` is `host:port`.
pub async fn health(address: &str) -> Result<Health, Error> {
    let ask = async {
        let mut stream = TcpStream::connect(address).await?;
        stream.write_all(b"mntr").await?;
        let mut answer = Vec::new();
        stream.take(LONGEST_ANSWER).read_to_end(&mut answer).await.map(|_| answer)
    };
    let answer = in_time(async { ask.await.map_err(|_| Error::Unanswered) }).await?;
    parse_health(&String::from_utf8_lossy(&answer))
}

fn parse_health(answer: &str) -> Result<Health, Error> {
    // A mesh proxy takes the connection even when nothing is behind it.
    let first = answer.lines().next().ok_or(Error::Unanswered)?;
    // A line that was cut short could hold the start of a larger number.
    let whole = answer.trim_end_matches(|c| c != '\n');
    let values: BTreeMap<&str, &str> = whole.lines().filter_map(|line| line.split_once('\t')).collect();
    // The Prometheus provider writes 2 as 2.0.
    let count = |key: &str| {
        values.get(key).and_then(|value| value.trim_end_matches(".0").parse::<usize>().ok()).ok_or(Error::Malformed)
    };
    Ok(match values.get("zk_peer_state").copied() {
        Some("leading - broadcast") => {
            let voting = count("zk_synced_followers")?.saturating_sub(count("zk_synced_non_voting_followers")?);
            Health::Leading { synced_voters: voting.saturating_add(1) }
        }
        Some("following - broadcast") => Health::Following,
        Some("observing - broadcast") => Health::Observing,
        Some(_) => Health::NotServing,
        None if first.contains("not currently serving requests") => Health::NotServing,
        None => Health::Other(first.to_owned()),
    })
}

/// Opening a session is a write, so an answer also shows that a quorum commits.
pub async fn membership(address: &str) -> Result<Membership, Error> {
    session::run(address, None, async |client| {
        let (config, _) = client.get_config().await?;
        parse_membership(&String::from_utf8_lossy(&config)).ok_or(Error::Malformed)
    })
    .await
}

fn parse_membership(config: &str) -> Option<Membership> {
    let entries = || config.lines().filter_map(|line| line.split_once('='));
    let voters = entries().filter(|(_, server)| server.contains(":participant"));
    let voters: BTreeSet<i32> =
        voters.map(|(key, _)| key.strip_prefix("server.")?.parse().ok()).collect::<Option<_>>()?;
    let version = i64::from_str_radix(entries().find(|(key, _)| *key == "version")?.1, 16).ok()?;
    (!voters.is_empty()).then_some(Membership { voters, version })
}

/// After an error the change may still have been made.
pub async fn change(address: &str, login: Option<&Login>, change: &Change) -> Result<(), Error> {
    let change = change.clone();
    session::run(address, login, async move |client| {
        let (joining, leaving, version) = match &change {
            Change::Add { line, version, .. } => (Some(line.as_str()), None, version),
            Change::Remove { id, version } => (None, Some(id.to_string()), version),
            Change::CreatePath(path) => {
                return Ok(client.mkdir(path, &CreateMode::Persistent.with_acls(Acls::anyone_all())).await?);
            }
        };
        let update =
            EnsembleUpdate::Incremental { joinings: joining.into_iter(), leavings: leaving.as_deref().into_iter() };
        Ok(client.update_ensemble(update, Some(*version)).await.map(drop)?)
    })
    .await
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn joiners_are_not_counted_as_synced_voters() {
        let answer =
            "zk_peer_state\tleading - broadcast\nzk_synced_followers\t3.0\nzk_synced_non_voting_followers\t2\n";
        assert_eq!(parse_health(answer).unwrap(), Health::Leading { synced_voters: 2 });
    }

    #[test]
    fn only_a_member_that_broadcasts_serves() {
        let idle = [
            "This ZooKeeper instance is not currently serving requests\n",
            "zk_peer_state\tfollowing - synchronization - snap\n",
        ];
        assert_eq!(idle.map(|answer| parse_health(answer).unwrap()), [Health::NotServing, Health::NotServing]);
        assert_eq!(parse_health("imok").unwrap(), Health::Other("imok".into()));
        assert!(parse_health("").is_err() && parse_health("zk_peer_state\tleading - broadcast\n").is_err());
    }

    #[test]
    fn observers_do_not_vote_and_a_cut_list_is_refused() {
        let config = "server.1=a:2888:3888:participant;0.0.0.0:2181\nserver.4=b:2888:3888:observer;0.0.0.0:2181\nversion=10000000a";
        assert_eq!(parse_membership(config), Some(Membership { voters: [1].into(), version: 0x1_0000_000a }));
        assert_eq!(parse_membership(&config[..50]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_cut_answer_never_counts_other_voters(voting in 0..15_usize, joining in 0..15_usize, end in r"(\.0)?\r?\n") {
            let all = voting + joining;
            let answer = format!(
                "zk_version\t3.9.4\nzk_peer_state\tleading - broadcast\nzk_synced_followers\t{all}{end}zk_synced_non_voting_followers\t{joining}{end}"
            );
            prop_assert_eq!(parse_health(&answer)?, Health::Leading { synced_voters: voting + 1 });
            for cut in 0..answer.len() {
                prop_assert!(matches!(parse_health(&answer[..cut]), Err(_) | Ok(Health::Other(_))), "cut at {cut}");
            }
        }

        #[test]
        fn other_text_is_neither_a_serving_member_nor_a_membership(
            text in r"((zk_peer_state\t|server\.|=|:participant|-|[0-9]{1,20}|\n|(?s:.)){0,8}\n){0,4}",
        ) {
            prop_assert!(matches!(parse_health(&text), Err(_) | Ok(Health::Other(_) | Health::NotServing)));
            prop_assert_eq!(parse_membership(&text), None);
        }

        #[test]
        fn a_membership_reads_back(
            seats in prop::collection::btree_map(1..1000_i32, any::<bool>(), 0..9),
            host in r"[a-z][-.a-z0-9]{0,20}|\[fd00::1\]",
            version in 0..i64::MAX,
        ) {
            let line = |(id, votes): (&i32, &bool)| {
                format!("server.{id}={host}:2888:3888:{};0.0.0.0:2181\n", if *votes { "participant" } else { "observer" })
            };
            let config = format!("{}version={version:x}", seats.iter().map(line).collect::<String>());
            let voters: BTreeSet<i32> = seats.keys().copied().filter(|id| seats[id]).collect();
            prop_assert_eq!(parse_membership(&config), (!voters.is_empty()).then_some(Membership { voters, version }));
        }
    }
}
