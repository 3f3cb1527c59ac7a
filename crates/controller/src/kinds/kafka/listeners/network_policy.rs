//! Who may reach the ports of a cluster's nodes.

use quorate_api::{ClusterLayout, Listener};
use quorate_node_spec::{CONTROLLER_PORT, METRICS_PORT, REPLICATION_PORT, WAITING_PORT};

use crate::kinds::kafka::desired::{Rendered, RenderedPool};
use crate::kinds::kafka::listeners::service_style;
use crate::kinds::kafka::tenants;
use crate::nodes::inventory::Inventory;
use crate::nodes::node::Node;
use crate::nodes::revision::RevisionPart;
use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::network::{self, Rule};
use crate::options::Options;

/// What the policy must still allow for, until every broker has restarted with the spec's listeners.
#[derive(Default)]
pub struct Earlier {
    /// The rules of the existing NetworkPolicy.
    rules: Vec<Rule>,
    /// The ports that have left the spec.
    retiring: Vec<i32>,
    /// Whether some broker still runs with other listeners than the spec's.
    has_other_listeners: bool,
}

impl Earlier {
    pub fn read(rendered: &Rendered, inventory: &Inventory, existing: &Existing, retiring: Vec<i32>) -> Self {
        let has_other_listeners = rendered.pools.iter().any(|RenderedPool { set, .. }| {
            let mut nodes = set.ids.clone().map(|id| Node::new(set, id, inventory)).filter(|node| node.pod.is_some());
            nodes.any(|node| node.is_outdated_in(RevisionPart::Listeners))
        });
        let rules = existing.get(&rendered.owner.layout().kafka_policy()).map(network::rules).unwrap_or_default();
        Self { rules, retiring, has_other_listeners }
    }

    fn rule(&self, port: i32) -> Option<Rule> {
        self.rules.iter().find(|rule| rule.port == port).cloned()
    }
}

pub fn render(rendered: &Rendered, options: &Options, earlier: &Earlier) -> Child {
    let (owner, spec, operator) = (&rendered.owner, &rendered.intent.spec, network::operator_peer(options));
    let nodes = service_style::nodes(owner, None);
    // The companions connect to the replication port too, and so does what Strimzi runs beside its nodes.
    let mut replicating = vec![network::pods_peer(owner.selector()), operator.clone()];
    if owner.cluster_layout == ClusterLayout::Strimzi {
        replicating.push(network::pods_peer(service_style::strimzis_components(owner)));
    }
    let neighbours = |port, peers, has_tls: bool| {
        // The operator checks which certificate is served.
        let peers = network::neighbours(owner, &spec.allowed_namespaces, peers);
        Rule::new(port, peers.into_iter().chain(has_tls.then(|| operator.clone())))
    };
    let mut rules = vec![
        Rule::new(CONTROLLER_PORT, [network::pods_peer(nodes.clone()), operator.clone()]),
        Rule::new(REPLICATION_PORT, replicating),
        Rule::new(WAITING_PORT, [network::pods_peer(nodes.clone()), operator.clone()]),
    ];
    for listener @ Listener { port, network_policy_peers: peers, .. } in &spec.listeners {
        let is_public = peers.is_empty() && (listener.authentication.is_some() || listener.expose.is_some());
        rules.push(match is_public {
            // A port that is gaining authentication keeps its earlier rule until every broker enforces that.
            true => (earlier.rule(*port).filter(|_| earlier.has_other_listeners && listener.authentication.is_some()))
                .map_or(Rule { port: *port, from: None }, |mut rule| {
                    rule.from
                        .iter_mut()
                        .filter(|from| !from.contains(&operator))
                        .for_each(|it| it.push(operator.clone()));
                    rule
                }),
            false => {
                let unsettled = earlier.rule(*port).filter(|_| earlier.has_other_listeners);
                let mut rule = neighbours(*port, peers, listener.tls.is_some());
                rule.from.get_or_insert_default().extend(tenants::peers(&spec.tenants, listener, unsettled.as_ref()));
                rule
            }
        });
    }
    rules.extend(
        earlier.retiring.iter().map(|port| earlier.rule(*port).unwrap_or_else(|| neighbours(*port, &[], false))),
    );
    rules.extend(
        spec.metrics
            .as_ref()
            .map(|it| Rule::new(METRICS_PORT, network::scrapers(owner, options, &it.network_policy_peers))),
    );
    network::policy(owner, &owner.layout().kafka_policy(), nodes, rules)
}
