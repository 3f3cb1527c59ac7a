//! Has Elasticsearch and OpenSearch wait for a node that restarts. By default they rebuild its replicas elsewhere after
//! a minute.
//!
//! This lengthens that delay on each index, rather than turning allocation off. The delay runs out by itself, and a
//! node that returns gets its replicas back at once, so the cluster heals even if the operator never comes back.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quorate_api::StatusReason;
use quorate_clients::http::{Method, Request};
use quorate_planner::Plan;
use serde_json::json;

use crate::conditions::notice;
use crate::effects::action::Action;
use crate::effects::classes::independent;
use crate::engine::kind::Steps;
use crate::kinds::app::api::Api;
use crate::kinds::app::indices::{Index, Indices, REPLICAS};
use crate::ports::http::{HttpChange, HttpError};
use crate::state::DELAYED_TIMEOUT;

/// Ten minutes. The odd second shows that Quorate set it, so there is no record to lose.
const OURS: &str = "601s";
/// An index's name may have `%`, `+` and letters beyond ASCII.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// The servers take a request line of 4 KiB.
const LONGEST_LIST: usize = 3500;
/// In one reconcile. Each is an update of the cluster state.
const MOST_REQUESTS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// A node is about to restart, or is not back from a restart or an eviction.
    NodeAway,
    /// Nothing is changed, or every index would be updated twice for each node.
    BetweenRestarts,
    AtRest,
}

impl Phase {
    pub fn of(plan: &Plan) -> Self {
        if !plan.record.wave.is_empty() || !plan.record.away.is_empty() {
            Self::NodeAway
        } else if plan.pending.is_empty() {
            Self::AtRest
        } else {
            Self::BetweenRestarts
        }
    }
}

/// No restart waits for these steps. Without them it is as safe, and only copies more.
pub fn steps(api: &Api, indices: &Result<Indices, HttpError>, phase: Phase) -> Steps {
    let mut steps = Steps::default();
    match indices {
        Ok(indices) => {
            let changes = changes(api, indices, phase);
            let removal = changes.first().filter(|_| phase == Phase::AtRest);
            steps.progress(
                removal.map(|it| notice(StatusReason::LiveChangePending, format!("about to {}", it.purpose))),
            );
            steps.effects.converge.extend(independent(changes.into_iter().map(Action::Http)));
        }
        Err(error) if phase != Phase::AtRest => {
            let cost = "A node that is away for over a minute has its replicas rebuilt elsewhere";
            let message = format!("cannot read the indices' settings: {error}. {cost}");
            steps.warnings.push(notice(StatusReason::NotObserved, message));
        }
        Err(_) => {}
    }
    steps
}

fn changes(api: &Api, indices: &Indices, phase: Phase) -> Vec<HttpChange> {
    let (purpose, value, query) = match phase {
        // A value that the user has set since the indices were read is kept too.
        Phase::NodeAway => (format!("raise {DELAYED_TIMEOUT} for a restart"), Some(OURS), "&preserve_existing=true"),
        Phase::AtRest => (format!("remove the {DELAYED_TIMEOUT} that was set for a restart"), None, ""),
        Phase::BetweenRestarts => return Vec::new(),
    };
    let is_due = |index: &Index| match phase {
        Phase::NodeAway => !index.settings.contains_key(DELAYED_TIMEOUT) && !index.has(REPLICAS, "0"),
        _ => index.has(DELAYED_TIMEOUT, OURS),
    };
    let due = indices.iter().filter(|(name, index)| is_due(index) && index.is_writable() && !is_internal(name));
    let change = |list: String| {
        let request = api.request(Method::PUT, &format!("/{list}/_settings?timeout=3s{query}"));
        let body = Some(json!({DELAYED_TIMEOUT: value}).to_string());
        HttpChange { purpose: purpose.clone(), request: Request { json: body, ..request } }
    };
    lists(due.map(|(name, _)| utf8_percent_encode(name, ESCAPED).to_string()))
        .into_iter()
        .take(MOST_REQUESTS)
        .map(change)
        .collect()
}

/// The system's and its plugins' own indices may be closed even to an administrator. `.ds-` starts the name of a data
/// stream's index.
fn is_internal(name: &str) -> bool {
    name.strip_prefix(".ds-").unwrap_or(name).starts_with('.')
}

/// Comma-separated, and each short enough for a URL.
fn lists(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut lists: Vec<String> = Vec::new();
    for name in names {
        match lists.last_mut() {
            Some(list) if list.len() + name.len() < LONGEST_LIST => list.extend([",", name.as_str()]),
            _ => lists.push(name),
        }
    }
    lists
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::kinds::app::scripted::Script;

    fn indices(settings: impl IntoIterator<Item = (String, Value)>) -> Indices {
        let index = |settings: Value| serde_json::from_value::<Index>(json!({"settings": settings})).unwrap();
        settings.into_iter().map(|(name, settings)| (name, index(settings))).collect()
    }

    fn requests(indices: &Indices, phase: Phase) -> Vec<(String, String)> {
        let changes = changes(&Script(Vec::new()).api(), indices, phase);
        changes.into_iter().map(|change| (change.request.url, change.request.json.unwrap())).collect()
    }

    #[test]
    fn only_an_index_with_no_delay_gets_one_and_only_that_one_is_removed() {
        let all = [
            ("plain", json!({REPLICAS: "1"})),
            ("50%+é", json!({REPLICAS: "1"})),
            (".ds-logs-000001", json!({REPLICAS: "1", "index.blocks.read_only": "false"})),
            ("ours", json!({REPLICAS: "1", DELAYED_TIMEOUT: OURS})),
            ("users", json!({REPLICAS: "1", DELAYED_TIMEOUT: "10m"})),
            ("unreplicated", json!({REPLICAS: "0"})),
            ("locked", json!({REPLICAS: "1", "index.blocks.read_only": "true"})),
            ("locked-since", json!({DELAYED_TIMEOUT: OURS, "index.blocks.read_only": "true"})),
            (".opendistro_security", json!({REPLICAS: "2"})),
            (".ds-.fleet-000001", json!({REPLICAS: "1"})),
        ];
        let all = indices(all.map(|(name, settings)| (name.to_owned(), settings)));
        let request = |url: &str, value: Value| vec![(url.to_owned(), json!({DELAYED_TIMEOUT: value}).to_string())];
        let raising = "/.ds-logs-000001,50%25%2B%C3%A9,plain/_settings?timeout=3s&preserve_existing=true";
        for (phase, expected) in [
            (Phase::NodeAway, request(raising, json!("601s"))),
            (Phase::BetweenRestarts, Vec::new()),
            (Phase::AtRest, request("/ours/_settings?timeout=3s", Value::Null)),
        ] {
            assert_eq!(requests(&all, phase), expected, "{phase:?}");
        }
        // An empty list would mean every index.
        assert!(requests(&Indices::new(), Phase::NodeAway).is_empty());
    }

    #[test]
    fn many_indices_take_several_short_requests_and_several_reconciles() {
        let many = |count: usize| indices((0..count).map(|n| (format!("logs-{n:044}"), json!({REPLICAS: "1"}))));
        let some = requests(&many(200), Phase::NodeAway);
        assert_eq!(some.iter().map(|(url, _)| url.matches("logs-").count()).sum::<usize>(), 200);
        assert!(some.len() == 3 && some.iter().all(|(url, _)| url.len() < 4000));
        assert_eq!(requests(&many(5000), Phase::NodeAway).len(), MOST_REQUESTS);
    }

    #[test]
    fn settings_that_cannot_be_read_are_a_warning_only_around_a_restart() {
        for (phase, warnings) in [(Phase::NodeAway, 1), (Phase::BetweenRestarts, 1), (Phase::AtRest, 0)] {
            let steps = steps(&Script(Vec::new()).api(), &Err(HttpError::Status(403)), phase);
            assert_eq!((steps.warnings.len(), steps.causes.len() + steps.progress.len()), (warnings, 0), "{phase:?}");
        }
    }
}
