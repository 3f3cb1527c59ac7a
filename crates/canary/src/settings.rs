use std::time::Duration;

use quorate_companion::settings::{Common, check_topic_name, milliseconds};
pub use quorate_node_spec::CANARY_TOPIC as DEFAULT_TOPIC;

const DAY_MS: u64 = 86_400_000;
const DEFAULT_BUCKETS: &str = "2,5,10,25,50,100,250,500,1000,2500,5000,10000";
const MOST_BUCKETS: usize = 50;

/// Produces and consumes through every broker, and reports how that goes.
#[derive(Debug, clap::Parser)]
#[command(version)]
pub struct Settings {
    #[command(flatten)]
    pub common: Common,
    /// The topic to create and use.
    #[arg(long, env, default_value = DEFAULT_TOPIC, value_parser = topic)]
    pub topic: String,
    /// The ids of brokers that are being emptied, with commas between them. The topic keeps off them.
    #[arg(long, env, value_delimiter = ',')]
    pub leaving_brokers: Vec<i32>,
    /// The producer's `client.id`.
    #[arg(long, env, default_value = "quorate-canary", value_parser = client_id)]
    pub client_id: String,
    /// From one round of records to the next.
    #[arg(long, env, default_value = "1000", value_parser = milliseconds(10..=DAY_MS))]
    pub reconcile_interval_ms: Duration,
    /// From one check of each broker's connection to the next. 0 turns the checks off.
    #[arg(long, env, default_value = "30000", value_parser = milliseconds(0..=DAY_MS))]
    pub connection_check_interval_ms: Duration,
    /// How far back `/status` counts.
    #[arg(long, env, default_value = "300000", value_parser = milliseconds(1000..=DAY_MS))]
    pub status_time_window_ms: Duration,
    /// How long a record has to be acknowledged and read back.
    #[arg(long, env, default_value = "10000", value_parser = milliseconds(100..=300_000))]
    pub delivery_timeout_ms: Duration,
    /// The upper bounds of the latency histograms, with commas between them.
    #[arg(long, env, default_value = DEFAULT_BUCKETS, value_parser = buckets)]
    pub latency_buckets_ms: Buckets,
}

/// In seconds, rising.
#[derive(Debug, Clone, PartialEq)]
pub struct Buckets(pub Vec<f64>);

fn topic(text: &str) -> Result<String, String> {
    check_topic_name(text.trim()).map(|()| text.trim().to_owned())
}

fn client_id(text: &str) -> Result<String, String> {
    let id = text.trim();
    (1..=255).contains(&id.len()).then(|| id.to_owned()).ok_or_else(|| "give a name of 1 to 255 bytes".into())
}

fn buckets(text: &str) -> Result<Buckets, String> {
    let bound = |part: &str| part.trim().parse::<f64>().ok().filter(|ms| ms.is_finite() && *ms > 0.0);
    let bounds: Option<Vec<_>> = text.split(',').map(|part| Some(bound(part)? / 1000.0)).collect();
    (bounds.filter(|bounds| bounds.len() <= MOST_BUCKETS && bounds.is_sorted_by(|a, b| a < b)).map(Buckets))
        .ok_or_else(|| format!("give up to {MOST_BUCKETS} rising numbers of milliseconds, such as 5,50,500"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_are_positive_and_rise() {
        assert_eq!(buckets(" 5, 500 "), Ok(Buckets(vec![0.005, 0.5])));
        for bad in ["", "5,5", "9,1", "0", "inf", "NaN", "5,x"] {
            assert!(buckets(bad).is_err(), "{bad}");
        }
    }
}
