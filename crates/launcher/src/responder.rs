//! Answers the operator on a port while the launcher waits.
//!
//! A background thread serves one connection at a time. Executing the server ends the thread, and closes the port.

use std::convert::Infallible;
use std::future::ready;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;

/// How long a silent client can keep the next one waiting.
const DEADLINE: Duration = Duration::from_secs(1);

/// Hands each connection to `reply`.
pub fn answer_tcp(port: u16, reply: impl Fn(TcpStream) -> io::Result<()> + Send + 'static) -> Result<()> {
    let listener = listen(port)?;
    let serve = move |stream: TcpStream| stream.set_read_timeout(Some(DEADLINE)).and_then(|()| reply(stream));
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(serve(stream))));
    Ok(())
}

/// Answers every HTTP request with `body`.
pub fn answer_http(port: u16, body: String) -> Result<()> {
    spawn_http(listen(port)?, body)
}

/// On IPv6 and IPv4, or on IPv4 alone if the pod has no IPv6.
fn listen(port: u16) -> Result<TcpListener> {
    let addresses: [SocketAddr; 2] = [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
    TcpListener::bind(&addresses[..]).with_context(|| format!("cannot listen on port {port}"))
}

fn spawn_http(listener: TcpListener, body: String) -> Result<()> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context("cannot start a runtime")?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    thread::spawn(move || runtime.block_on(serve_http(listener, body)));
    Ok(())
}

async fn serve_http(listener: tokio::net::TcpListener, body: String) {
    let mut http = http1::Builder::new();
    http.keep_alive(false);
    loop {
        let Ok((stream, _)) = listener.accept().await else { continue };
        let service = service_fn(|_: Request<Incoming>| ready(Ok::<_, Infallible>(Response::new(body.clone()))));
        // If the connection fails, the operator asks again in its next reconcile.
        let _ = tokio::time::timeout(DEADLINE, http.serve_connection(TokioIo::new(stream), service)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use quorate_node_spec::EMPTY_DISK;

    use super::*;

    #[test]
    fn every_request_gets_the_answer_even_behind_a_silent_client() -> Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        spawn_http(listener, EMPTY_DISK.into())?;
        let _silent = TcpStream::connect(address)?;
        for _ in 0..2 {
            let mut stream = TcpStream::connect(address)?;
            stream.set_read_timeout(Some(30 * DEADLINE))?;
            stream.write_all(b"GET / HTTP/1.1\r\nhost: node\r\n\r\n")?;
            let mut response = String::new();
            stream.read_to_string(&mut response)?;
            let (head, body) = response.split_once("\r\n\r\n").context("there is no body")?;
            assert!(head.starts_with("HTTP/1.1 200 OK"), "{head}");
            assert_eq!(body, EMPTY_DISK);
        }
        Ok(())
    }
}
