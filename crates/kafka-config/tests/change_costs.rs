//! What a change costs each kind of node.

use quorate_kafka_config::{Catalog, ChangeCost::*, Roles, Version};

#[test]
fn a_node_restarts_only_for_what_it_reads_and_cannot_take_live() {
    let nodes = [(true, false), (false, true), (true, true)];
    let nodes = nodes.map(|(controller, broker)| Roles { controller, broker });
    for (key, controller_broker_both) in [
        ("num.io.threads", [Live, Live, Live]),
        ("max.connections.per.ip", [Live, Live, Live]),
        ("log.retention.ms", [Live, Live, Live]),
        ("unclean.leader.election.enable", [Live, Live, Live]),
        ("log.flush.interval.ms", [Ignored, Live, Live]),
        ("log.cleaner.threads", [Ignored, Live, Live]),
        ("background.threads", [Ignored, Live, Live]),
        ("auto.create.topics.enable", [Ignored, Restart, Restart]),
        ("log.retention.check.interval.ms", [Ignored, Restart, Restart]),
        ("replica.lag.time.max.ms", [Ignored, Restart, Restart]),
        ("group.initial.rebalance.delay.ms", [Ignored, Restart, Restart]),
        ("offsets.topic.replication.factor", [Ignored, Restart, Restart]),
        ("sasl.enabled.mechanisms", [Ignored, Restart, Restart]),
        ("listener.name.plain.max.connections", [Ignored, Restart, Restart]),
        ("broker.session.timeout.ms", [Restart, Ignored, Restart]),
        ("delete.topic.enable", [Restart, Ignored, Restart]),
        ("num.partitions", [Restart, Restart, Restart]),
        ("remote.log.storage.system.enable", [Restart, Restart, Restart]),
        ("controller.quorum.fetch.timeout.ms", [Restart, Restart, Restart]),
        ("ssl.cipher.suites", [Restart, Restart, Restart]),
        ("metric.reporters", [Restart, Restart, Restart]),
        ("log.shipper.plugin.url", [Restart, Restart, Restart]),
        ("min.insync.replicas", [ClusterDefault; 3]),
    ] {
        for minor in 0..=4 {
            let catalog = Catalog::for_version(Version { major: 4, minor, patch: 0 });
            assert_eq!(
                nodes.map(|roles| catalog.change_cost(key, roles)),
                controller_broker_both,
                "{key} in 4.{minor}"
            );
        }
    }
}
