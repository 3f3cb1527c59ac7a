//! Which roles read a key, and whether they can take a new value while they run.
//!
//! Kafka marks each key as dynamic or not, but does not publish which roles read it.
//! The lists below come from following each key's accessor to
//! the classes that call it, in the jars of 4.0 to 4.4. A key on no list counts for both roles.

use crate::catalog::{listed, split_listener};
use crate::{Catalog, MIN_IN_SYNC, key::Key};

const BROKERS_ONLY: &[&str] = &[
    // Partitions, their logs and their replication. The metadata log has keys of its own.
    "alter.log.dirs.",
    "background.threads",
    "follower.fetch.",
    "log.",
    "num.recovery.threads.per.data.dir",
    "num.replica.",
    "remote.",
    "replica.",
    "replication.quota.",
    // The group, share and transaction coordinators.
    "add.partitions.to.txn.",
    "errors.deadletterqueue.",
    "group.",
    "offset.metadata.max.bytes",
    "offsets.",
    "producer.",
    "share.",
    "transaction.",
    "transactional.id.expiration.ms",
    // Requests from clients.
    "auto.create.topics.enable",
    "delete.records.purgatory.purge.interval.requests",
    "fetch.",
    "max.incremental.fetch.session.cache.slots",
    "max.request.partition.size.limit",
    "telemetry.max.bytes",
    // A broker's own start and stop.
    "controlled.shutdown.enable",
    "initial.broker.registration.timeout.ms",
    // A controller's only listener is mutual TLS.
    "connections.max.reauth.ms",
    "sasl.",
];

/// Exceptions to the prefixes above.
const ALSO_CONTROLLERS: &[&str] = &[
    "log.dir",
    "log.dirs",
    // ControllerConfigurationValidator refuses tiered topics without it.
    "remote.log.storage.system.enable",
    "sasl.mechanism.controller.protocol",
];

/// ControllerServer hands these to the QuorumController, or ControllerApis checks them.
const CONTROLLERS_ONLY: &[&str] = &[
    "alter.config.policy.class.name",
    "auto.leader.rebalance.enable",
    "broker.session.timeout.ms",
    "controller.performance.",
    "create.topic.policy.class.name",
    "delete.topic.enable",
    "leader.imbalance.check.interval.seconds",
    "metadata.max.idle.interval.ms",
    "unclean.leader.election.interval.ms",
];

/// What a controller reconfigures: its request handlers and its socket server.
const LIVE_ON_CONTROLLERS: &[&str] = &[
    "max.connection.creation.rate",
    "max.connections",
    "max.connections.per.ip",
    "max.connections.per.ip.overrides",
    "num.io.threads",
    "num.network.threads",
];

/// Dynamic, but treated as read-only because they load plugins. A plugin's jar and its own keys arrive only with a
/// restart, and DescribeConfigs does not show whether it works.
const LOADS_PLUGINS: &[&str] = &["config.providers", "metric.reporters"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Roles {
    pub controller: bool,
    pub broker: bool,
}

/// What it takes for a change of a key to take effect on a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeCost {
    /// Nothing: the node does not read it.
    Ignored,
    Restart,
    /// Set through the Admin API, as a dynamic setting of the node.
    Live,
    /// The cluster-wide default. Kafka takes no value for a single node.
    ClusterDefault,
}

impl Catalog {
    /// What changing a normalized key costs a node with these roles. An unknown key may be a plugin's, so it costs a restart.
    pub fn change_cost(&self, key: &str, roles: Roles) -> ChangeCost {
        if key == MIN_IN_SYNC {
            return ChangeCost::ClusterDefault;
        }
        let (broker_cost, controller_cost) = match self.keys().get(key) {
            Some(definition) => (on_broker(definition), self.on_controller(definition)),
            // The tables have no `listener.name.<listener>.<key>`, and only brokers have the user's listeners.
            None if split_listener(key).is_some() => (ChangeCost::Restart, ChangeCost::Ignored),
            None => (ChangeCost::Restart, ChangeCost::Restart),
        };
        // A node with both roles pays the higher of the two costs.
        let some_role_pays = |cost| roles.broker && broker_cost == cost || roles.controller && controller_cost == cost;
        [ChangeCost::Restart, ChangeCost::Live]
            .into_iter()
            .find(|cost| some_role_pays(*cost))
            .unwrap_or(ChangeCost::Ignored)
    }

    fn on_controller(&self, key: &Key) -> ChangeCost {
        if key.topic_name.is_some() {
            // These are topic defaults. A controller validates topics against them, tells clients what a new topic
            // inherits, and reads `unclean.leader.election.enable` for elections, each time from the current value. A
            // key with no default is not set on controllers, as removing it later could cost a restart.
            let is_live = key.dynamic && self.built_in(key.name).is_some();
            if is_live { ChangeCost::Live } else { ChangeCost::Ignored }
        } else if listed(BROKERS_ONLY, key.name) && !listed(ALSO_CONTROLLERS, key.name) {
            ChangeCost::Ignored
        } else if key.dynamic && listed(LIVE_ON_CONTROLLERS, key.name) {
            ChangeCost::Live
        } else {
            ChangeCost::Restart
        }
    }
}

fn on_broker(key: &Key) -> ChangeCost {
    if listed(CONTROLLERS_ONLY, key.name) {
        ChangeCost::Ignored
    } else if key.dynamic && !listed(LOADS_PLUGINS, key.name) {
        ChangeCost::Live
    } else {
        ChangeCost::Restart
    }
}
