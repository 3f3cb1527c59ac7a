//! Every client but Kafka's, against servers on loopback that stop short, say nothing, or never stop.

#![allow(clippy::unwrap_used)]

use std::time::Duration;

use quorate_clients::http::{self, Request};
use quorate_clients::zookeeper::{self, Change, Health};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

/// Far above every deadline, so that only a missing one fails a test.
const PATIENCE: Duration = Duration::from_secs(60);
/// The limits here are 1 MiB. The rest is room for the kernel's buffers.
const MOST_TAKEN: usize = 32 << 20;
const LONGEST_FRAME: [u8; 4] = i32::MAX.to_be_bytes();

#[derive(Clone, Copy, Debug)]
enum Then {
    Close,
    Silence,
    Trickle,
    Flood,
}

struct Server {
    address: String,
    sent: JoinHandle<usize>,
}

impl Server {
    /// Answers the first request with `start`.
    async fn new(start: impl Into<Vec<u8>>, then: Then) -> Self {
        let (start, listener) = (start.into(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let address = listener.local_addr().unwrap().to_string();
        let sent = tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.read_buf(&mut Vec::with_capacity(4096)).await.unwrap();
            stream.write_all(&start).await.unwrap();
            let (more, pause) = match then {
                Then::Close => return 0,
                Then::Silence => {
                    _ = stream.read_to_end(&mut Vec::new()).await;
                    return 0;
                }
                Then::Trickle => (vec![b'a'], Duration::from_millis(20)),
                Then::Flood => (vec![b'a'; 1 << 20], Duration::ZERO),
            };
            let mut sent = 0;
            while sent <= MOST_TAKEN && stream.write_all(&more).await.is_ok() {
                sent += more.len();
                sleep(pause).await;
            }
            sent
        });
        Self { address, sent }
    }

    async fn loses_its_client(self) {
        let sent = timeout(PATIENCE, self.sent).await.expect("the client keeps the connection").unwrap();
        assert!(sent <= MOST_TAKEN, "the client took all of {sent} bytes");
    }
}

/// Tries all four endings side by side.
async fn each_ending(case: impl AsyncFn(Then)) {
    let all = async { tokio::join!(case(Then::Close), case(Then::Silence), case(Then::Trickle), case(Then::Flood)) };
    timeout(PATIENCE, all).await.expect("a client has no deadline");
}

fn frame(parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u32).to_be_bytes()[..], &body].concat()
}

fn session_granted() -> Vec<u8> {
    let (protocol, timeout_ms, id) = (0_i32, 600_000_i32, 7_i64);
    frame(&[&protocol.to_be_bytes(), &timeout_ms.to_be_bytes(), &id.to_be_bytes(), &frame(&[&[0; 16]]), &[0]])
}

#[tokio::test]
async fn an_http_answer_is_whole_or_an_error() {
    let case = async |start: &'static str| {
        each_ending(async |then| {
            let server = Server::new(start, then).await;
            let error = Request::get(format!("http://{}/", server.address)).send().await.unwrap_err();
            assert!(matches!(error, http::Error::Unanswered | http::Error::TooLarge(_)), "{start} {then:?}: {error}");
            server.loses_its_client().await;
        })
        .await;
    };
    tokio::join!(
        case("HTTP/1.1 200 OK\r\nheader: "),
        case("HTTP/1.1 200 OK\r\ncontent-length: 999999999999\r\n\r\n{}"),
        case("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nffffffffff\r\n{}"),
    );
}

#[tokio::test]
async fn an_unfinished_mntr_shows_no_serving_member() {
    each_ending(async |then| {
        let server = Server::new("zk_peer_state\tfollowing - broadcast", then).await;
        let health = zookeeper::health(&server.address).await;
        assert!(matches!(health, Err(_) | Ok(Health::Other(_))), "{then:?}");
        server.loses_its_client().await;
    })
    .await;
}

#[tokio::test]
async fn a_session_ends_with_its_deadline_or_its_size() {
    let case = async |start: Vec<u8>| {
        each_ending(async |then| {
            let (asked, told) = (Server::new(start.clone(), then).await, Server::new(start.clone(), then).await);
            let removal = Change::Remove { id: 1, version: 0 };
            let (membership, change) = tokio::join!(
                zookeeper::membership(&asked.address, None),
                zookeeper::change(&told.address, None, &removal)
            );
            assert!(membership.is_err() && change.is_err(), "{then:?}");
            tokio::join!(asked.loses_its_client(), told.loses_its_client());
        })
        .await;
    };
    tokio::join!(case(LONGEST_FRAME.into()), case([session_granted(), LONGEST_FRAME.into()].concat()));
}

#[tokio::test]
async fn an_unfinished_handshake_presents_nothing() {
    each_ending(async |then| {
        let record_of_16_kibibytes = [0x16, 3, 3, 0x40, 0];
        let server = Server::new(record_of_16_kibibytes, then).await;
        let (host, port) = server.address.split_once(':').unwrap();
        assert_eq!(quorate_clients::handshake::presented(host, port.parse().unwrap()).await, None);
        server.loses_its_client().await;
    })
    .await;
}
