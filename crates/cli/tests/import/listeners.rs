//! Each broker keeps its address.

use serde_json::{Value, json};

use crate::strimzi::{BOTH, clean, import_all, kafka, listener, merged, pool};

fn cluster(kind: &str, configuration: Value) -> Value {
    kafka(json!({"listeners": [listener(kind, configuration)]}))
}

/// With the brokers 0 and 1.
#[track_caller]
fn expose(kind: &str, configuration: Value) -> Value {
    clean(&[cluster(kind, configuration), pool("all", BOTH, 2, json!({}))]).cluster()["listeners"][0]["expose"].take()
}

#[test]
fn routes_keep_their_hosts_and_their_proxy() {
    let bootstrap = json!({"host": "shop.example.com", "alternativeNames": ["shop.example.org"], "labels": {"a": "b"}});
    let old = json!({"bootstrap": bootstrap, "hostTemplate": "{nodePodName}.example.com"});
    let new = json!({"bootstrap": bootstrap, "brokers": {"host": "shop-all-{id}.example.com"}});
    let gateways = json!([{"name": "edge", "sectionName": "kafka"}]);
    for (kind, more_old, more_new) in [
        ("route", json!({}), json!({"type": "Route"})),
        ("ingress", json!({"class": "edge"}), json!({"type": "Ingress", "ingressClass": "edge"})),
        (
            "tlsroute",
            json!({"parentRefs": gateways, "advertisedPortTemplate": 8443}),
            json!({"type": "TLSRoute", "parentRefs": gateways, "brokers": {"advertisedPort": 8443}}),
        ),
    ] {
        assert_eq!(expose(kind, merged(old.clone(), more_old)), merged(new.clone(), more_new));
    }
    assert_eq!(expose("route", json!({})), json!({"type": "Route"}));
}

#[test]
fn what_follows_no_pattern_becomes_overrides() {
    let two = |key: &str, first: Value, second: Value| json!({"brokers": [{"broker": 0, key: first}, {"broker": 1, key: second}]});
    let overrides =
        |key: &str, first: Value, second: Value| json!({"overrides": [{"id": 0, key: first}, {"id": 1, key: second}]});
    let (first, second) = (json!("192.0.2.10"), json!("192.0.2.11"));
    for (kind, old, new) in [
        ("nodeport", two("nodePort", json!(31000), json!(31001)), json!({"firstNodePort": 31000})),
        ("nodeport", two("nodePort", json!(31000), json!(31500)), overrides("nodePort", json!(31000), json!(31500))),
        (
            "nodeport",
            two("advertisedHost", first.clone(), second.clone()),
            overrides("host", first.clone(), second.clone()),
        ),
        (
            "loadbalancer",
            two("loadBalancerIP", first.clone(), second.clone()),
            overrides("loadBalancerIP", first, second),
        ),
        (
            "loadbalancer",
            two("annotations", json!({"zone": "east", "dns": "k0"}), json!({"zone": "west", "dns": "k1"})),
            merged(
                json!({"annotations": {"dns": "k{id}"}}),
                overrides("annotations", json!({"zone": "east"}), json!({"zone": "west"})),
            ),
        ),
        (
            "cluster-ip",
            json!({"advertisedHostTemplate": "k{nodeId}.test", "brokers": [{"broker": 1, "advertisedHost": "old.test"}]}),
            json!({"host": "k{id}.test", "overrides": [{"id": 1, "host": "old.test"}]}),
        ),
        (
            "cluster-ip",
            json!({"advertisedPortTemplate": "9098 + {nodeId} * 2"}),
            overrides("advertisedPort", json!(9098), json!(9100)),
        ),
        ("internal", json!({"advertisedHostTemplate": "k{nodeId}.test"}), json!({"host": "k{id}.test"})),
    ] {
        assert_eq!(expose(kind, old)["brokers"], new);
    }
}

#[test]
fn a_load_balancer_keeps_its_services_fields() {
    let same = json!({
        "externalTrafficPolicy": "Local",
        "allocateLoadBalancerNodePorts": false,
        "finalizers": ["example.com/cleanup"],
        "ipFamilyPolicy": "PreferDualStack",
        "ipFamilies": ["IPv6", "IPv4"],
        "bootstrap": {"loadBalancerIP": "192.0.2.1", "externalIPs": ["192.0.2.2"]},
    });
    let old = merged(same.clone(), json!({"publishNotReadyAddresses": true}));
    let new = merged(same, json!({"type": "LoadBalancer", "bootstrap": {"publishNotReadyAddresses": true}}));
    assert_eq!(expose("loadbalancer", old), new);
    let without = expose("loadbalancer", json!({"createBootstrapService": false}));
    assert_eq!(without["bootstrap"], json!({"createService": false}));
    let by_name = expose("nodeport", json!({"preferredNodePortAddressType": "InternalDNS"}));
    assert_eq!(by_name["nodeAddressType"], "InternalDNS");
}

#[test]
fn brokers_are_found_by_the_ids_that_strimzi_gave_them() {
    let hosts = |ids: [u32; 2]| {
        let entries = ids.map(|id| json!({"broker": id, "advertisedHost": format!("k{id}.test")}));
        cluster("loadbalancer", json!({"allocateLoadBalancerNodePorts": true, "brokers": entries}))
    };
    let nodes = |more: Value| merged(pool("all", BOTH, 2, json!({})), more);

    let annotated = nodes(json!({"metadata": {"annotations": {"strimzi.io/next-node-ids": "[6,7]"}}}));
    let new = clean(&[hosts([6, 7]), annotated]).cluster();
    assert_eq!(new["pools"][0]["firstNodeId"], 6);
    assert_eq!(new["listeners"][0]["expose"], json!({"type": "LoadBalancer", "brokers": {"host": "k{id}.test"}}));

    let run = clean(&[hosts([3, 8]), nodes(json!({"status": {"nodeIds": [3, 8]}}))]);
    run.notes("its node ids [3, 8] have a gap, so they become 3 to 4");
    let overrides = json!([{"id": 3, "host": "k3.test"}, {"id": 4, "host": "k8.test"}]);
    assert_eq!(run.cluster()["listeners"][0]["expose"]["brokers"], json!({"overrides": overrides}));

    import_all(&[], &[hosts([6, 7]), nodes(json!({}))]).fails_with("lists 6, which is no broker");
}

#[test]
fn a_route_that_quorate_cannot_make_is_left_out() {
    let hosts = json!({"hostTemplate": "k{nodeId}.test", "advertisedHostTemplate": "other{nodeId}.test"});
    for (listener, message) in [
        (listener("route", hosts), "host and advertisedHost differ"),
        (merged(listener("tlsroute", json!({})), json!({"tls": false})), "pass TLS through"),
    ] {
        let run = import_all(&[], &[kafka(json!({"listeners": [listener]})), pool("all", BOTH, 2, json!({}))]);
        run.fails_with(message);
        assert_eq!(run.cluster()["listeners"][0]["name"], "stand-in");
    }
}

#[test]
fn the_named_listeners_of_an_old_kafka_become_a_list() {
    let nodes = json!({"replicas": 1, "storage": {"type": "ephemeral"}});
    let external = json!({"type": "loadbalancer", "overrides": {"bootstrap": {"address": "shop.test"}}});
    let ranges = json!({"loadBalancerSourceRanges": ["192.0.2.0/24"]});
    let old = json!({
        "listeners": {"plain": {}, "tls": {"authentication": {"type": "tls"}}, "external": external},
        "template": {"perPodService": ranges, "externalBootstrapService": ranges},
        "tolerations": [{"key": "kafka"}],
    });
    let more = json!({"apiVersion": "kafka.strimzi.io/v1beta1", "spec": {"zookeeper": nodes}});
    let new = clean(&[merged(kafka(merged(nodes, old)), more)]).cluster();
    let expose = json!({
        "type": "LoadBalancer",
        "allowInsecure": true,
        "sourceRanges": ["192.0.2.0/24"],
        "bootstrap": {"alternativeNames": ["shop.test"]},
    });
    let listeners = json!([
        {"name": "plain", "port": 9092},
        {"name": "tls", "port": 9093, "tls": {}, "authentication": {"type": "MutualTls"}},
        {"name": "external", "port": 9094, "tls": {}, "expose": expose},
    ]);
    assert_eq!(new["listeners"], listeners);
    assert_eq!(new["pools"][0]["pod"], json!({"tolerations": [{"key": "kafka"}]}));
}
