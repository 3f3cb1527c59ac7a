//! One short session, bounded in time and size.
//!
//! `zookeeper-client` buffers an answer of any length, and goes on reading and reconnecting after its caller has given
//! up. So it talks through a relay that counts the bytes, on a runtime that ends with the session.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, copy, split};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio_rustls::TlsConnector;
use zookeeper_client::{Client, SaslOptions};

use super::{Error, LONGEST_ANSWER, Login, Pinned, User, in_time};
use crate::tls;

pub(super) async fn run<T: Send + 'static>(
    address: &str,
    login: Option<&Login>,
    user: Option<User>,
    work: impl AsyncFnOnce(&Client) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (address, login) = (address.to_owned(), login.cloned());
    let (report, outcome) = oneshot::channel();
    let session = async move || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (entrance, server) = (listener.local_addr()?.to_string(), TcpStream::connect(address).await?);
        server.set_nodelay(true)?;
        let ask = async {
            let connector = Client::connector().with_fail_eagerly();
            let connector =
                login.iter().fold(connector, |connector, login| connector.with_auth("digest", login.secret.as_bytes()));
            let connector = match user {
                Some(User { name, password }) => connector.with_sasl(SaslOptions::digest_md5(name, password)),
                None => connector,
            };
            _ = report.send(async { work(&connector.connect(&entrance).await?).await }.await);
        };
        // The relay outlasts the work, to carry the request that closes the session.
        match login.as_ref().and_then(|login| login.tls.as_ref()) {
            Some(Pinned { keystore, presents_it }) => {
                let config = tls::pinned(keystore.as_bytes(), *presents_it).map_err(io::Error::other)?;
                let name = server.peer_addr()?.ip().into();
                let server = TlsConnector::from(Arc::new(config)).connect(name, server).await?;
                tokio::join!(ask, relay(&listener, server)).1
            }
            None => tokio::join!(ask, relay(&listener, server)).1,
        }
    };
    std::thread::Builder::new()
        .spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            _ = runtime.block_on(in_time(async { Ok(session().await) }));
            // Dropping the runtime would wait for any DNS look-up that still hangs.
            runtime.shutdown_background();
            io::Result::Ok(())
        })
        .map_err(|_| Error::Unanswered)?;
    outcome.await.map_err(|_| Error::Unanswered)?
}

async fn relay(listener: &TcpListener, server: impl AsyncRead + AsyncWrite) -> io::Result<()> {
    let (mut client, _) = listener.accept().await?;
    client.set_nodelay(true)?;
    let ((mut requests, mut to_client), (answers, mut to_server)) = (client.split(), split(server));
    let mut answers = answers.take(LONGEST_ANSWER);
    tokio::select! {
        ended = copy(&mut requests, &mut to_server) => ended.map(drop),
        ended = copy(&mut answers, &mut to_client) => ended.map(drop),
    }
}
