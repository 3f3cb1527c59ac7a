//! The HTTP client, against a server on loopback that gives one scripted answer.

#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::time::Duration;

use quorate_clients::http::{Error, Login, Method, Request, Trust};
use rustls::pki_types::PrivateKeyDer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\nfour";

/// A request that trusts the server, and what the server then hears.
async fn serve(answer: &'static str) -> (Request, JoinHandle<Option<String>>) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    #[allow(deprecated, reason = "ring is the provider that is built")]
    let config =
        rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let request = Request {
        trust: Arc::new(Trust { ca: Some(identity.cert.pem()), identity: None }),
        deadline: Duration::from_secs(60),
        ..Request::get(format!("https://{}/", listener.local_addr().unwrap()))
    };
    let heard = tokio::spawn(async move {
        let mut stream = acceptor.accept(listener.accept().await.ok()?.0).await.ok()?;
        let mut heard = Vec::with_capacity(4096);
        stream.read_buf(&mut heard).await.ok()?;
        stream.write_all(answer.as_bytes()).await.ok()?;
        let _ = stream.read_to_end(&mut heard).await;
        String::from_utf8(heard).ok()
    });
    (request, heard)
}

#[tokio::test]
async fn credentials_arrive_intact() {
    let (username, password) = ("me".to_owned(), "a&b=c d".to_owned());
    for (login, expected) in [
        (Login::Basic { username: username.clone(), password: password.clone() }, "Basic bWU6YSZiPWMgZA=="),
        (Login::Form { username, password }, "username=me&password=a%26b%3Dc+d"),
    ] {
        let (request, heard) = serve(OK).await;
        assert_eq!(Request { method: Method::POST, login: Some(login), ..request }.send().await.unwrap(), b"four");
        assert!(heard.await.unwrap().unwrap().contains(expected));
    }
}

#[tokio::test]
async fn a_server_of_another_ca_hears_nothing() {
    let ((request, heard), (other, _)) = (serve(OK).await, serve(OK).await);
    assert_eq!(Request { trust: other.trust, ..request }.send().await, Err(Error::Tls));
    assert_eq!(heard.await.unwrap(), None);
}

#[tokio::test]
async fn a_redirect_a_long_answer_and_silence_are_errors() {
    let (request, _) = serve("HTTP/1.1 302 Found\r\nlocation: /elsewhere\r\ncontent-length: 0\r\n\r\n").await;
    assert_eq!(request.send().await, Err(Error::Status(302)));
    assert_eq!(Request { largest_body: 3, ..serve(OK).await.0 }.send().await, Err(Error::TooLarge(3)));
    assert_eq!(
        Request { deadline: Duration::from_millis(50), ..serve("").await.0 }.send().await,
        Err(Error::Unanswered)
    );
}
