//! A member's `zoo.cfg`.

use std::path::Path;

use quorate_node_spec::zookeeper::{DATA, TLS_CLIENT_PORT, ZooKeeper, file};
use quorate_node_spec::{METRICS_PORT, Settings, file::CA, path};

pub fn settings(server: &ZooKeeper, membership: &Path) -> Settings {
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
