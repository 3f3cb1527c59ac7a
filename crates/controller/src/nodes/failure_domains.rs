//! Warnings about nodes that would fail together: those on one Kubernetes node, and too many in one zone.

use std::collections::BTreeMap;

use kube::ResourceExt;
use quorate_api::{Notice, StatusReason, keys};

use crate::conditions::notice;
use crate::nodes::node::Node;
use crate::nodes::node_set::NodeSet;
use crate::nodes::node_sets::NodeSets;
use crate::nodes::pods;

impl NodeSets<'_> {
    pub fn placement_warnings(&self) -> Vec<Notice> {
        let mut warnings = self.shared_hosts();
        warnings.extend(self.uneven_zones());
        warnings
    }

    fn shared_hosts(&self) -> Vec<Notice> {
        let mut by_host = BTreeMap::<&str, Vec<&Node<'_>>>::new();
        for node in self.nodes.values().filter(|node| !node.set.shares_hosts) {
            if let Some(host) = node.pod.and_then(pods::scheduled_on) {
                by_host.entry(host).or_default().push(node);
            }
        }
        let warning = |(host, nodes): (&str, Vec<&Node<'_>>)| {
            let has_neighbour = |node: &&&Node<'_>| {
                let mut others = nodes.iter().filter(|other| other.id != node.id).filter_map(|other| other.pod);
                others.any(|pod| pod.labels().contains_key(node.set.apart_from))
            };
            let names = Vec::from_iter(nodes.iter().filter(has_neighbour).map(|node| node.pod_name()));
            let message = format!(
                "the pods {} share the Kubernetes node {host}, and would fail together: restart one while another machine is free, or replace its volume if that is local",
                names.join(", ")
            );
            (!names.is_empty()).then(|| notice(StatusReason::SharedHost, message))
        };
        by_host.into_iter().filter_map(warning).collect()
    }

    /// The voters are judged together, and so are the other nodes, since a user may give each zone a pool.
    fn uneven_zones(&self) -> Vec<Notice> {
        let warning = |votes: bool| {
            let is_judged = |set: &NodeSet| set.votes == votes && set.spread_over.is_some();
            let nodes = self.nodes.values().filter(|node| is_judged(node.set) && !self.leaving.contains(&node.id));
            let mut zones = BTreeMap::<String, Vec<String>>::new();
            for node in nodes {
                zones.entry(node.zone()?).or_default().push(node.pod_name());
            }
            let sizes = Vec::from_iter(zones.values().map(Vec::len));
            let (zone, crowd) = zones.iter().max_by_key(|(_, pods)| pods.len()).filter(|_| is_uneven(&sizes))?;
            let message = format!(
                "the zone {zone} has {} of {} pods ({}), so its failure would take too many: once another zone has room, annotate one with {}, which gives it a new volume in the emptiest zone",
                crowd.len(),
                sizes.iter().sum::<usize>(),
                crowd.join(", "),
                keys::REPLACE
            );
            Some(notice(StatusReason::UnevenZones, message))
        };
        [true, false].into_iter().filter_map(warning).collect()
    }
}

/// Whether one zone has most of three or more nodes, or two more than another zone.
fn is_uneven(sizes: &[usize]) -> bool {
    let (all, most, fewest) = (sizes.iter().sum::<usize>(), sizes.iter().max(), sizes.iter().min());
    most.zip(fewest).is_some_and(|(most, fewest)| all >= 3 && most * 2 > all || most - fewest > 1)
}

#[test]
fn zones_are_uneven_if_one_has_a_majority_or_two_more_than_another() {
    let even: [&[usize]; 6] = [&[], &[1], &[1, 1], &[1, 1, 1], &[2, 2, 1], &[3, 3]];
    let uneven: [&[usize]; 4] = [&[3], &[2, 1], &[3, 2, 1], &[3, 1, 1]];
    assert_eq!((even.map(is_uneven), uneven.map(is_uneven)), ([false; 6], [true; 4]));
}
