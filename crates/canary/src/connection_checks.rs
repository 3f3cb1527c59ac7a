//! Checks that each broker takes a new connection, which long-lived clients would not notice.

use futures::future::join_all;
use tokio::time::{Instant, MissedTickBehavior, interval};

use crate::Canary;

pub async fn run(canary: &Canary) {
    let period = canary.settings.connection_check_interval_ms;
    if period.is_zero() || canary.view.subscribe().wait_for(|view| !view.brokers.is_empty()).await.is_err() {
        return;
    }
    let mut ticks = interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let brokers = canary.view.borrow().brokers.clone();
        join_all(brokers.iter().map(async |broker| {
            let started = Instant::now();
            // This includes a request, since a mesh's proxy accepts connections even for a broker that is down.
            let outcome = canary.client.connect(&broker.address).await;
            canary.metrics.connection.record(broker.id, outcome.is_ok().then(|| started.elapsed()));
            if let Err(error) = outcome {
                tracing::warn!(broker = broker.id, %error, "cannot connect");
            }
        }))
        .await;
    }
}
