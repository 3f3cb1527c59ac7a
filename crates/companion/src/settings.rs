//! Settings come from the environment. Each one's `value_name` is its variable, so that errors name it.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use quorate_clients::kafka::Address;

const LONGEST_TOPIC_NAME: usize = 249;

#[derive(Debug, Clone, clap::Args)]
pub struct Common {
    /// Brokers as `host:port`, with commas between them.
    #[arg(long, env, required = true, value_delimiter = ',', value_parser = address)]
    pub kafka_bootstrap_servers: Vec<Address>,
    /// The PEM certificates that brokers are checked against.
    #[arg(long, env, value_parser = path)]
    pub tls_ca_file: PathBuf,
    /// The PEM certificate to present.
    #[arg(long, env, value_parser = path)]
    pub tls_cert_file: PathBuf,
    /// Its PEM key.
    #[arg(long, env, value_parser = path)]
    pub tls_key_file: PathBuf,
    /// The HTTP port.
    #[arg(long, env, default_value = "8080", value_parser = port)]
    pub port: u16,
}

pub fn path(text: &str) -> Result<PathBuf, String> {
    match text.trim() {
        "" => Err("give the path of a file".into()),
        path => Ok(path.into()),
    }
}

pub fn milliseconds(range: RangeInclusive<u64>) -> impl Fn(&str) -> Result<Duration, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        let cure = || format!("give a whole number of milliseconds from {} to {}", range.start(), range.end());
        number.map(Duration::from_millis).ok_or_else(cure)
    }
}

/// Kafka's rule for a topic's name. The error says how to fix it.
pub fn check_topic_name(name: &str) -> Result<(), String> {
    let legal = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if legal && (1..=LONGEST_TOPIC_NAME).contains(&name.len()) && name != "." && name != ".." {
        return Ok(());
    }
    Err(format!("use 1 to {LONGEST_TOPIC_NAME} ASCII letters, digits, '.', '_' and '-', but not \".\" or \"..\" alone"))
}

fn port(text: &str) -> Result<u16, String> {
    text.trim().parse().ok().filter(|port| *port > 0).ok_or_else(|| "give a port from 1 to 65535".into())
}

/// Not a URI authority: an IPv6 address may lack its brackets, as in Kafka's `bootstrap.servers`, and `user@` is
/// refused.
fn address(text: &str) -> Result<Address, String> {
    let cure = "give host:port, with commas between several";
    let (host, number) = text.trim().rsplit_once(':').ok_or(cure)?;
    let host = host.trim_start_matches('[').trim_end_matches(']');
    if host.is_empty() || !host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte)) {
        return Err(cure.into());
    }
    Ok(Address { host: host.into(), port: port(number)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_survive_white_space_and_brackets() {
        assert_eq!(address(" a.svc:9091\n").unwrap().to_string(), "a.svc:9091");
        assert_eq!(address("[::1]:9091").unwrap(), Address { host: "::1".into(), port: 9091 });
        assert_eq!(address("fd00::1:9091").unwrap().to_string(), "[fd00::1]:9091");
        for bad in ["", "a", ":1", "a:0", "a:65536", "ssl://a:1", "me@a:1"] {
            assert!(address(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_bad_duration_is_told_the_range() {
        assert_eq!(milliseconds(10..=20)(" 15 "), Ok(Duration::from_millis(15)));
        for bad in ["9", "21", "-1", "1s", ""] {
            assert!(milliseconds(10..=20)(bad).unwrap_err().contains("from 10 to 20"));
        }
    }

    #[test]
    fn topic_names_follow_kafka() {
        assert_eq!(check_topic_name("a.B_c-1"), Ok(()));
        for bad in ["", ".", "..", "a/b", "a\0b", "é", &"a".repeat(250)] {
            assert!(check_topic_name(bad).is_err(), "{bad}");
        }
    }
}
