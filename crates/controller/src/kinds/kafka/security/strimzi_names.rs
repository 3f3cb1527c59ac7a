//! The names that a cluster's certificates had under Strimzi. Any client may use any of them, on any listener, so Quorate's
//! certificates keep them all. Those that no spec tells, such as a load balancer's own address, are kept in a ConfigMap.

use std::collections::BTreeSet;

use quorate_api::{ClusterLayout, is_host, plain_host};

use crate::objects::child::Child;
use crate::objects::existing::Existing;
use crate::objects::owner::Owner;
use crate::options::cluster_domain::ClusterDomain;
use crate::ports::kubernetes::Kind;
use crate::state::CERTIFICATE_NAMES_FILE;

/// Empty with any other layout.
pub fn all(owner: &Owner, existing: &Existing, domain: &ClusterDomain) -> Vec<String> {
    if owner.cluster_layout != ClusterLayout::Strimzi {
        return Vec::new();
    }
    let mut names = stored(owner, existing);
    names.extend(usual(owner, domain));
    Vec::from_iter(names)
}

/// The ConfigMap, once it also has the names that Strimzi's pods have `presented`.
pub fn record(owner: &Owner, existing: &Existing, domain: &ClusterDomain, presented: BTreeSet<String>) -> Child {
    let mut names = stored(owner, existing);
    names.extend(unusual(presented, &usual(owner, domain)));
    let lines: String = names.iter().map(|name| format!("{name}\n")).collect();
    Child::config_map(owner.retained_child(&owner.layout().certificate_names()), [(CERTIFICATE_NAMES_FILE, lines)])
}

fn stored(owner: &Owner, existing: &Existing) -> BTreeSet<String> {
    let text = existing.data(Kind::ConfigMap, &owner.layout().certificate_names(), CERTIFICATE_NAMES_FILE);
    certifiable(text.unwrap_or_default().lines())
}

/// Every pod, and both Services in each form.
fn usual(owner: &Owner, domain: &ClusterDomain) -> Vec<String> {
    let layout = owner.layout();
    let forms = |service: String| [layout.host(&service), format!("{service}.{}", owner.namespace), service];
    let mut names = [layout.bootstrap_service(), layout.kafka_nodes_service()].map(forms).concat();
    names.push(format!("*.{}", layout.kafka_domain()));
    domain.with_full_names(names)
}

fn unusual(presented: BTreeSet<String>, usual: &[String]) -> BTreeSet<String> {
    let is_usual = |name: &String| {
        usual.contains(name) || name.split_once('.').is_some_and(|(_, parent)| usual.contains(&format!("*.{parent}")))
    };
    certifiable(presented.iter().map(String::as_str)).into_iter().filter(|name| !is_usual(name)).collect()
}

/// Users may edit the list, so a line that is no name is left out.
fn certifiable<'a>(names: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    names.map(plain_host).filter(|name| is_host(name.strip_prefix("*.").unwrap_or(name))).collect()
}

#[test]
fn only_the_names_that_would_be_lost_are_recorded() {
    let owner = Owner { cluster_layout: ClusterLayout::Strimzi, ..Owner::new(Kind::KafkaCluster, "ns", "my", "uid") };
    let usual = usual(&owner, &ClusterDomain::of_search_path("search ns.svc.cluster.local svc.cluster.local"));
    for (name, expected) in [
        ("my-kafka-brokers", None),
        ("my-kafka-bootstrap.ns", None),
        ("my-kafka-brokers.ns.svc.cluster.local", None),
        ("my-brk-0.my-kafka-brokers.ns.svc", None),
        ("my-brk-0.my-kafka-brokers.ns.svc.cluster.local", None),
        ("my-brk-0.my-kafka-brokers.ns.svc.other.domain", Some("my-brk-0.my-kafka-brokers.ns.svc.other.domain")),
        ("LB.example.com\r", Some("lb.example.com")),
        ("*.example.com", Some("*.example.com")),
        ("192.0.2.1", Some("192.0.2.1")),
        ("not a name", None),
    ] {
        let recorded = unusual([name.to_owned()].into(), &usual);
        assert_eq!(recorded.first().map(String::as_str), expected, "{name}");
    }
}
