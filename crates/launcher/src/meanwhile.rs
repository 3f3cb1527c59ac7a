//! Answering on a port until this process becomes the server, which closes it.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

const DEADLINE: Duration = Duration::from_secs(1);

pub fn answer(port: u16, reply: impl Fn(TcpStream) -> io::Result<()> + Send + 'static) -> Result<()> {
    let addresses: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    let listener = TcpListener::bind(&addresses[..]).with_context(|| format!("cannot listen on port {port}"))?;
    let serve = move |stream: TcpStream| stream.set_read_timeout(Some(DEADLINE)).and_then(|()| reply(stream));
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(serve(stream))));
    Ok(())
}
