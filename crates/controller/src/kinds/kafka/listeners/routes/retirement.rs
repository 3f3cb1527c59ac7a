//! When a route that the spec no longer asks for is removed.

use quorate_api::Listener;

/// What the broker behind the route advertises on the route's listener.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Advertises {
    ThisHost,
    /// Also if it has left, or the route is for bootstrap.
    SomethingElse,
    NotObserved,
}

/// What the spec now does with the route's host.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum HostUse {
    Dropped,
    /// A route of another kind is to take it over, and is not accepted yet.
    AwaitsSuccessor,
    /// It is served in another way, or another route of this kind needs it.
    TakenOver,
}

/// `listener` is the route's listener, if the spec still has it.
pub fn is_due(listener: Option<&Listener>, host: HostUse, broker: Advertises) -> bool {
    // Brokers are about to open this port to anyone, and the spec does not allow that outside Kubernetes.
    let would_be_open = listener.is_some_and(|listener| {
        let is_allowed = listener.leaves_kubernetes() && listener.expose.as_ref().is_some_and(|it| it.allow_insecure);
        listener.authentication.is_none() && !is_allowed
    });
    match host {
        _ if would_be_open => true,
        HostUse::TakenOver => true,
        HostUse::AwaitsSuccessor => false,
        HostUse::Dropped => broker == Advertises::SomethingElse,
    }
}

#[test]
fn a_route_stays_while_clients_need_it_and_it_lets_nobody_in_unasked() {
    use Advertises::*;
    use HostUse::*;
    use serde_json::json;

    let secured = json!({"name": "out", "port": 9094, "tls": {}, "authentication": {"type": "Scram"}});
    let opened =
        json!({"name": "out", "port": 9094, "tls": {}, "expose": {"type": "ClusterIP", "allowInsecure": true}});
    let allowed = json!({"name": "out", "port": 9094, "tls": {}, "expose": {"type": "Route", "allowInsecure": true}});
    let [secured, opened, allowed] =
        [secured, opened, allowed].map(|it| serde_json::from_value::<Listener>(it).unwrap());
    let cases = [
        (Some(&secured), Dropped, ThisHost, false),
        (Some(&secured), Dropped, NotObserved, false),
        (Some(&secured), Dropped, SomethingElse, true),
        (Some(&secured), AwaitsSuccessor, SomethingElse, false),
        (Some(&secured), TakenOver, ThisHost, true),
        (Some(&allowed), Dropped, ThisHost, false),
        (Some(&opened), Dropped, ThisHost, true),
        (None, Dropped, ThisHost, false),
        (None, Dropped, SomethingElse, true),
    ];
    for (case, (listener, host, broker, expected)) in cases.into_iter().enumerate() {
        assert_eq!(is_due(listener, host, broker), expected, "case {case}");
    }
}
