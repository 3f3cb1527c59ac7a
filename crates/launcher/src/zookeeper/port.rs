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

/// An open port proves nothing, and nor does `imok`: a member with no quorum has both.
pub fn serves(address: &str) -> Result<()> {
    let answer = ask(address).with_context(|| format!("{address} does not answer"))?;
    ensure!(
        answer.lines().any(|line| line.starts_with("Mode: ") && line != "Mode: read-only"),
        "{address} answers {:?}",
        answer.trim()
    );
    Ok(())
}

/// Answers for the server until this process becomes it, which closes the port.
pub fn answer_meanwhile(answer: String) -> Result<()> {
    crate::meanwhile::answer(CLIENT_PORT, move |mut stream| {
        let mut command = [0; 4];
        stream.read_exact(&mut command)?;
        // A client that wants a session is hung up on, and tries the next member.
        if command.iter().all(u8::is_ascii_lowercase) { writeln!(stream, "{answer}") } else { Ok(()) }
    })
}
