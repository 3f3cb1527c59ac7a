//! A member's `zoo.cfg`.

use std::path::Path;

use quorate_node_spec::zookeeper::{DATA, DEFAULT_INIT_LIMIT, INIT_LIMIT, TLS_CLIENT_PORT, ZooKeeper, file};
use quorate_node_spec::{METRICS_PORT, Settings, file::CA, path};

/// The time for a follower's sync, in milliseconds: with a heap of up to 1 GiB, for each further GiB, and at most.
const FIRST_SYNC_TIME: u64 = 20_000;
const FURTHER_SYNC_TIME: u64 = 40_000;
const LONGEST_SYNC_TIME: u64 = 600_000;

pub fn settings(server: &ZooKeeper, heap_mebibytes: u64, membership: &Path) -> Settings {
    let mounted = |name: &str| format!("{}/{name}", path::TLS);
    let mut settings = server.settings.clone();
    let mut set = |pairs: &[(&str, &str)]| {
        settings.extend(pairs.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())));
    };
    set(&[
        ("dataDir", DATA),
        ("dynamicConfigFile", &membership.to_string_lossy()),
        ("reconfigEnabled", "true"),
        ("standaloneEnabled", "false"),
        // ZooKeeper's AdminServer has no authentication.
        ("admin.enableServer", "false"),
        // A new pod's DNS name does not resolve at first, so the member must not depend on binding to it.
        ("quorumListenOnAllIPs", "true"),
        ("electionPortBindRetry", "0"),
        ("sslQuorum", "true"),
        ("ssl.quorum.keyStore.location", &mounted(file::MEMBER_KEYSTORE)),
        ("ssl.quorum.trustStore.location", &mounted(CA)),
        ("ssl.quorum.trustStore.type", "PEM"),
        ("ssl.quorum.clientAuth", "need"),
        // ZooKeeper verifies a peer by reverse DNS, which is unreliable in Kubernetes. The CA signs only members' certificates.
        ("ssl.quorum.hostnameVerification", "false"),
    ]);
    if let Some(ticks) = raised_init_limit(server, heap_mebibytes) {
        set(&[(INIT_LIMIT, &ticks.to_string())]);
    }
    if server.client_tls {
        set(&[
            ("serverCnxnFactory", "org.apache.zookeeper.server.NettyServerCnxnFactory"),
            ("secureClientPort", &TLS_CLIENT_PORT.to_string()),
            ("ssl.keyStore.location", &mounted(file::CLIENT_KEYSTORE)),
        ]);
    }
    if server.metrics {
        set(&[
            ("metricsProvider.className", "org.apache.zookeeper.metrics.prometheus.PrometheusMetricsProvider"),
            ("metricsProvider.httpPort", &METRICS_PORT.to_string()),
        ]);
    }
    settings
}

/// A follower must copy all the data within the leader's `initLimit`, and the heap is what bounds the data. A high limit
/// for everyone would have its price: members also wait that long for a new leader that dies just after its election.
fn raised_init_limit(server: &ZooKeeper, heap_mebibytes: u64) -> Option<u64> {
    let number = |key: &str| server.settings.get(key)?.parse::<u64>().ok();
    let ticks = number(INIT_LIMIT).filter(|_| !server.keeps_init_limit);
    let default = ticks.filter(|ticks| ticks.to_string() == DEFAULT_INIT_LIMIT)?;
    let further = heap_mebibytes.checked_sub(1024).filter(|further| *further > 0)?;
    let time = (further.saturating_mul(FURTHER_SYNC_TIME) / 1024 + FIRST_SYNC_TIME).min(LONGEST_SYNC_TIME);
    time.checked_div(number("tickTime")?).filter(|ticks| *ticks > default)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_init_limit_grows_with_the_heap_and_the_users_own_is_kept() {
        // The heap in MiB, `tickTime`, `initLimit`, and whether the user wrote the default; then what ZooKeeper gets.
        for (heap, tick, limit, keeps_init_limit, expected) in [
            (256, "2000", "10", false, "10"),
            (1024, "500", "10", false, "10"),
            (2048, "2000", "10", false, "30"),
            (6144, "2000", "10", false, "110"),
            (6144, "500", "10", false, "440"),
            (2048, "60000", "10", false, "10"),
            (u64::MAX, "2000", "10", false, "300"),
            (6144, "2000", "10", true, "10"),
            (6144, "2000", "5", false, "5"),
        ] {
            let given =
                [("tickTime", tick), (INIT_LIMIT, limit)].map(|(key, value)| (key.to_owned(), value.to_owned()));
            let server = ZooKeeper { settings: given.into(), keeps_init_limit, ..Default::default() };
            assert_eq!(settings(&server, heap, Path::new("/"))[INIT_LIMIT], expected, "{heap} {tick} {limit}");
        }
    }
}
