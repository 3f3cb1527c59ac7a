//! The admin server: a REST API for a Kafka cluster's topics, records and consumer groups.

mod acls;
mod auth;
mod browse;
mod error;
mod groups;
mod lookup;
mod names;
mod paging;
mod record;
mod routes;
mod topics;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use quorate_companion::Kafka;
use quorate_companion::settings::{Common, path};

const KAFKA_DEADLINE: Duration = Duration::from_secs(10);
const LARGEST_BODY: usize = 64 << 10;

/// A REST API for a Kafka cluster's topics, records and consumer groups.
#[derive(Parser)]
#[command(version)]
struct Settings {
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    tokens: auth::Tokens,
    /// A PEM key and its certificate. With them it speaks HTTPS.
    #[arg(long, env, value_parser = path)]
    https_keystore_file: Option<PathBuf>,
}

/// Each HTTP request makes its own Kafka client, so an idle server holds no connection, and never one to a pod that has
/// since restarted.
#[derive(Clone)]
struct Server {
    kafka: Arc<Kafka>,
    tokens: Arc<auth::Tokens>,
}

fn main() -> anyhow::Result<()> {
    let Settings { common, tokens, https_keystore_file } = Settings::parse();
    let port = common.port;
    let server = Server { kafka: Arc::new(Kafka::new(common, KAFKA_DEADLINE)?), tokens: Arc::new(tokens) };
    quorate_companion::run(async {
        server.tokens.warn_of_unusable_files();
        quorate_companion::serve(port, https_keystore_file, routes::router(server)).await
    })
}
