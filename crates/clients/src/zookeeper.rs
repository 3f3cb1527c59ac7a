//! Reads a ZooKeeper member's state, and changes the voters with `reconfig`.

mod session;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use zookeeper_client::{Acls, Client, CreateMode, EnsembleUpdate};

const DEADLINE: Duration = Duration::from_secs(4);
const LONGEST_ANSWER: u64 = 1 << 20;

/// Its text ends up in status, so it never quotes a server.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it does not answer")]
    Unanswered,
    #[error("its answer is malformed")]
    Malformed,
    #[error("it has no SASL users")]
    NoSasl,
    #[error("{0}")]
    Refused(#[from] zookeeper_client::Error),
}

impl Error {
    /// Whether a session was opened, but may not do what it asked.
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Refused(zookeeper_client::Error::NoAuth))
    }

    /// Whether the server takes neither this login nor, if there was none, a client without one.
    pub fn is_login_refused(&self) -> bool {
        matches!(self, Self::NoSasl | Self::Refused(zookeeper_client::Error::AuthFailed))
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

/// A user of SASL's DIGEST-MD5. Has no `Debug`, as it holds a password.
#[derive(Clone)]
pub struct User {
    pub name: String,
    pub password: String,
}

/// How to get a session from a server that may or may not require SASL, as during the rolling restart that changes it.
#[derive(Clone)]
pub struct Sasl {
    pub user: User,
    /// Whether to log in at the first attempt. If the server refuses that attempt, a second one does the opposite.
    pub is_expected: bool,
}

/// Has no `Debug`, as it holds a password.
#[derive(Clone)]
pub struct Login {
    /// `user:password`, for the scheme `digest`.
    pub secret: String,
    pub sasl: Sasl,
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

/// A server refuses a login before it carries out any request, so the second attempt repeats nothing.
async fn either_way<T, F>(sasl: Option<&Sasl>, attempt: impl Fn(Option<User>) -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let Some(sasl) = sasl else { return attempt(None).await };
    let (with, without) = (Some(sasl.user.clone()), None);
    let (first, second) = if sasl.is_expected { (with, without) } else { (without, with) };
    match attempt(first).await {
        Err(error) if error.is_login_refused() => attempt(second).await,
        outcome => outcome,
    }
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
pub async fn membership(address: &str, sasl: Option<&Sasl>) -> Result<Membership, Error> {
    either_way(sasl, move |user| membership_as(address, user)).await
}

async fn membership_as(address: &str, user: Option<User>) -> Result<Membership, Error> {
    session::run(address, None, user, async |client| {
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
    let sasl = login.map(|login| &login.sasl);
    either_way(sasl, move |user| change_as(address, login, user, change.clone())).await
}

async fn change_as(address: &str, login: Option<&Login>, user: Option<User>, change: Change) -> Result<(), Error> {
    session::run(address, login, user, async move |client| {
        let (joining, leaving, version) = match &change {
            Change::Add { line, version, .. } => (Some(line.as_str()), None, version),
            Change::Remove { id, version } => (None, Some(id.to_string()), version),
            Change::CreatePath(path) => return create_path(client, path).await,
        };
        let update =
            EnsembleUpdate::Incremental { joinings: joining.into_iter(), leavings: leaving.as_deref().into_iter() };
        Ok(client.update_ensemble(update, Some(*version)).await.map(drop)?)
    })
    .await
}

/// Like [`Change::CreatePath`], but it succeeds only where ZooKeeper's Java client could log in as this user.
pub async fn create_path_as(address: &str, user: &User, path: &str) -> Result<(), Error> {
    let path = path.to_owned();
    session::run(address, None, Some(user.clone()), async move |client| {
        let created = create_path(client, &path).await;
        // A server with no SASL users ignores this client's login, but fails a Java client's. One before 3.7 cannot be asked.
        match client.list_auth_users().await {
            Ok(identities) if identities.iter().all(|identity| identity.scheme() != "sasl") => Err(Error::NoSasl),
            _ => created,
        }
    })
    .await
}

async fn create_path(client: &Client, path: &str) -> Result<(), Error> {
    Ok(client.mkdir(path, &CreateMode::Persistent.with_acls(Acls::anyone_all())).await?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[tokio::test]
    async fn only_a_refused_login_is_tried_the_other_way() {
        let refused = || Error::Refused(zookeeper_client::Error::AuthFailed);
        // Whether SASL is expected, whether the server takes it or only its absence; then whether each attempt used it.
        for (is_expected, takes_sasl, expected) in [
            (true, Some(true), &[true][..]),
            (false, Some(false), &[false]),
            (false, Some(true), &[false, true]),
            (true, Some(false), &[true, false]),
            (true, None, &[true]),
        ] {
            let sasl = Sasl { user: User { name: "a".into(), password: "b".into() }, is_expected };
            let attempts = std::sync::Mutex::new(Vec::new());
            let attempt = |user: Option<User>| {
                attempts.lock().unwrap().push(user.is_some());
                std::future::ready(match takes_sasl {
                    Some(takes_sasl) if takes_sasl == user.is_some() => Ok(()),
                    Some(_) => Err(refused()),
                    None => Err(Error::Unanswered),
                })
            };
            assert_eq!(either_way(Some(&sasl), attempt).await.is_ok(), takes_sasl.is_some());
            assert_eq!(attempts.into_inner().unwrap(), expected);
        }
    }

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
