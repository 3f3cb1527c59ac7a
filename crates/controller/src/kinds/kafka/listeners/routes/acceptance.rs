//! What a proxy's controller has said of a route.

use quorate_api::{is_host, plain_host};
use serde_json::Value;

use crate::ports::kubernetes::Kind;

#[derive(Debug, PartialEq)]
pub enum Acceptance {
    Accepted,
    /// An Ingress with no address. The API has no word for acceptance, and some controllers publish no address.
    Unconfirmed,
    /// With the rest of a sentence that begins with the route's name.
    Pending(String),
    Refused(String),
}

pub fn acceptance(kind: Kind, route: &Value) -> Acceptance {
    match kind {
        Kind::TLSRoute => {
            let mut answers = Vec::from_iter(items(&route["spec"]["parentRefs"]).iter().map(|it| by_parent(route, it)));
            answers.retain(|answer| *answer != Acceptance::Accepted);
            let worst = answers.iter().position(|answer| matches!(answer, Acceptance::Refused(_)));
            answers.into_iter().nth(worst.unwrap_or_default()).unwrap_or(Acceptance::Accepted)
        }
        Kind::Ingress if items(&route["status"]["loadBalancer"]["ingress"]).is_empty() => Acceptance::Unconfirmed,
        Kind::Ingress => Acceptance::Accepted,
        _ => by_routers(route),
    }
}

/// The host under which one of OpenShift's routers serves a Route.
pub fn admitted_host(route: &Value) -> Option<String> {
    let admitted =
        items(&route["status"]["ingress"]).iter().find(|it| condition(it, "Admitted")["status"] == "True")?;
    Some(plain_host(admitted["host"].as_str()?)).filter(|host| is_host(host))
}

/// Routers may each serve a share of the Routes, so one is enough.
fn by_routers(route: &Value) -> Acceptance {
    let routers = items(&route["status"]["ingress"]);
    match routers.iter().find(|router| condition(router, "Admitted")["status"] == "False") {
        _ if admitted_host(route).is_some() => Acceptance::Accepted,
        Some(router) => {
            let (name, cause) = (text(&router["routerName"]), cause(condition(router, "Admitted")));
            Acceptance::Refused(format!("is refused by the router {name} ({cause}): correct its host"))
        }
        None => Acceptance::Pending("has not been admitted by a router".into()),
    }
}

fn by_parent(route: &Value, parent: &Value) -> Acceptance {
    let namespace = |reference: &Value| match &reference["namespace"] {
        Value::Null => route["metadata"]["namespace"].clone(),
        given => given.clone(),
    };
    let is_about_parent = |entry: &&Value| {
        let about = &entry["parentRef"];
        ["name", "sectionName", "port"].into_iter().all(|key| about[key] == parent[key])
            && namespace(about) == namespace(parent)
    };
    let is_current = |entry: &&Value| {
        let observed = &condition(entry, "Accepted")["observedGeneration"];
        observed.is_null() || *observed == route["metadata"]["generation"]
    };
    let entry = items(&route["status"]["parents"]).iter().filter(is_about_parent).find(is_current);
    let [accepted, resolved] = ["Accepted", "ResolvedRefs"].map(|kind| condition(entry.unwrap_or(&Value::Null), kind));
    let gateway = format!("the Gateway {}/{}", text(&namespace(parent)), text(&parent["name"]));
    match text(&accepted["status"]) {
        // The Gateway may just not have seen the new Service yet.
        "True" if resolved["status"] == "False" => {
            Acceptance::Pending(format!("has a Service that {gateway} cannot use ({})", cause(resolved)))
        }
        "True" => Acceptance::Accepted,
        "False" if accepted["reason"] != "Pending" => Acceptance::Refused(format!(
            "is refused by {gateway} ({}): it needs a TLS listener in mode Passthrough that admits this namespace and host",
            cause(accepted)
        )),
        _ => Acceptance::Pending(format!(
            "has no answer from {gateway}: check that it exists, and that its controller runs"
        )),
    }
}

/// `Null` if there is none.
fn condition<'a>(holder: &'a Value, kind: &str) -> &'a Value {
    items(&holder["conditions"]).iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

fn cause(condition: &Value) -> String {
    match (text(&condition["reason"]), text(&condition["message"])) {
        (reason, "") => reason.to_owned(),
        (reason, message) => format!("{reason}: {message}"),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn assert_says(kind: Kind, route: &Value, start: &str, words: &str) {
        let said = format!("{:?}", acceptance(kind, route));
        assert!(said.starts_with(start) && said.contains(words), "{said}: {route}");
    }

    #[test]
    fn a_tls_route_needs_every_gateway_to_accept_it_as_it_is_now() {
        let answer = |name: &str, status: &str, reason: &str, generation: i32| {
            let accepted =
                json!({"type": "Accepted", "status": status, "reason": reason, "observedGeneration": generation});
            json!({"parentRef": {"name": name, "namespace": "ns"}, "conditions": [accepted]})
        };
        let yes = |name: &str| answer(name, "True", "Accepted", 2);
        let mut unresolved = yes("b");
        let missing = json!({"type": "ResolvedRefs", "status": "False", "reason": "BackendNotFound", "message": "no"});
        unresolved["conditions"].as_array_mut().unwrap().push(missing);
        let cases = [
            (json!([yes("b"), yes("a")]), "Accepted", ""),
            (Value::Null, "Pending", "no answer from the Gateway ns/a"),
            (json!([yes("a"), yes("other")]), "Pending", "ns/b"),
            (json!([yes("a"), answer("b", "True", "Accepted", 1)]), "Pending", "ns/b"),
            (json!([yes("a"), answer("b", "False", "Pending", 2)]), "Pending", "ns/b"),
            (json!([yes("a"), unresolved]), "Pending", "(BackendNotFound: no)"),
            (json!([answer("b", "False", "NotAllowedByListeners", 2)]), "Refused", "ns/b (NotAllowedByListeners)"),
        ];
        for (parents, start, words) in cases {
            let route = json!({
                "metadata": {"namespace": "ns", "generation": 2},
                "spec": {"parentRefs": [{"name": "a"}, {"name": "b", "namespace": "ns"}]},
                "status": {"parents": parents},
            });
            assert_says(Kind::TLSRoute, &route, start, words);
        }
    }

    #[test]
    fn a_route_needs_one_router_and_has_its_host() {
        let router = |status: &str, host: &str| {
            let admitted = json!({"type": "Admitted", "status": status, "reason": "HostAlreadyClaimed"});
            json!({"routerName": "default", "host": host, "conditions": [admitted]})
        };
        let (refusing, admitting) = (router("False", "a.example.com"), router("True", "B.example.com"));
        let cases = [
            (json!([]), "Pending", "", None),
            (json!([refusing]), "Refused", "default (HostAlreadyClaimed)", None),
            (json!([refusing, admitting]), "Accepted", "", Some("b.example.com")),
            (json!([router("True", "a,b://c")]), "Pending", "", None),
        ];
        for (ingress, start, words, host) in cases {
            let route = json!({"status": {"ingress": ingress}});
            assert_says(Kind::Route, &route, start, words);
            assert_eq!(admitted_host(&route).as_deref(), host, "{route}");
        }
    }

    #[test]
    fn an_ingress_can_only_be_confirmed() {
        let addressed = json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}});
        assert_says(Kind::Ingress, &addressed, "Accepted", "");
        assert_says(Kind::Ingress, &json!({}), "Unconfirmed", "");
    }
}
