//! Four-letter commands on the client port.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quorate_node_spec::zookeeper::CLIENT_PORT;

const DEADLINE: Duration = Duration::from_secs(3);
const LONGEST_ANSWER: u64 = 4096;

/// The answer to `srvr`, from `host:port`.
fn ask(address: &str) -> io::Result<String> {
    let mut attempts = address.to_socket_addrs()?.map(|address| TcpStream::connect_timeout(&address, DEADLINE));
    let mut stream = attempts.find_map(Result::ok).ok_or(io::ErrorKind::NotConnected)?;
    stream.set_read_timeout(Some(DEADLINE))?;
    stream.write_all(b"srvr")?;
    let mut answer = String::new();
    stream.take(LONGEST_ANSWER).read_to_string(&mut answer)?;
    Ok(answer)
}

/// Fails unless the member serves clients. It asks `srvr`, since a member with no quorum also has an open port, and
/// answers `ruok` with `imok`.
pub fn serves(address: &str) -> Result<()> {
    let answer = ask(address).with_context(|| format!("{address} does not answer"))?;
    ensure!(
        answer.lines().any(|line| line.starts_with("Mode: ") && line != "Mode: read-only"),
        "{address} answers {:?}",
        answer.trim()
    );
    Ok(())
}

/// Answers every four-letter command with `answer`, until the launcher executes the server.
pub fn answer_until_start(answer: String) -> Result<()> {
    crate::responder::answer_tcp(CLIENT_PORT, move |mut stream| {
        let mut command = [0; 4];
        stream.read_exact(&mut command)?;
        // Anything else is a client that wants a session. Closing its connection makes it try the next member.
        if command.iter().all(u8::is_ascii_lowercase) { writeln!(stream, "{answer}") } else { Ok(()) }
    })
}
