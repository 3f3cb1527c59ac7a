//! The admin server: a REST API for a Kafka cluster's topics, records and consumer groups.

mod acls;
mod auth;
mod browse;
mod cluster;
mod error;
mod groups;
mod names;
mod paging;
mod record;
mod routes;
mod topics;

use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use quorate_companion::{Kafka, settings::Common};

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
}

/// No connection outlives its request, so an idle server holds none.
#[derive(Clone)]
struct Server {
    kafka: Arc<Kafka>,
    tokens: Arc<auth::Tokens>,
}

fn main() -> anyhow::Result<()> {
    let Settings { common, tokens } = Settings::parse();
    let port = common.port;
    let server = Server { kafka: Arc::new(Kafka::new(common, KAFKA_DEADLINE)?), tokens: Arc::new(tokens) };
    quorate_companion::run(async {
        server.tokens.warn_of_unusable_files();
        quorate_companion::serve(port, routes::router(server)).await
    })
}
