//! Where the rules come from: the user's ConfigMap, or while the spec is refused, the copy that the nodes have.

use quorate_api::checks::metric_rules;
use quorate_api::{ConfigMapKeyRef, Problem, StatusReason};
use quorate_node_spec::file;
use serde_json::Value;

use crate::conditions::notice;
use crate::engine::spec::SpecOrigin;
use crate::engine::stop::Stop;
use crate::kinds::kafka::desired::Rendered;
use crate::objects::existing::Existing;
use crate::ports::kubernetes::Kind;
use crate::reader::Reader;
use crate::text::listed;

const FIELD: &str = "spec.metrics.rulesFrom";

/// The file for the pools' live ConfigMaps. `None` if the nodes are to use Quorate's own rules.
pub async fn in_force(
    io: &Reader,
    rendered: &Rendered,
    existing: &Existing,
    origin: SpecOrigin,
) -> Result<Option<String>, Stop> {
    let metrics = rendered.intent.spec.metrics.as_ref();
    let Some(source) = metrics.and_then(|metrics| metrics.rules_from.as_ref()) else { return Ok(None) };
    if origin == SpecOrigin::Accepted {
        let mut names = rendered.pools.iter().map(|pool| pool.set.layout().live_config());
        return Ok(names.find_map(|name| existing.data(Kind::ConfigMap, &name, file::METRIC_RULES)).map(str::to_owned));
    }
    users_rules(io, &rendered.owner.namespace, source).await.map(Some)
}

/// The rules in the user's ConfigMap, checked.
pub async fn users_rules(io: &Reader, namespace: &str, source: &ConfigMapKeyRef) -> Result<String, Stop> {
    let config_map = io.kubernetes.get(Kind::ConfigMap, namespace, &source.name).await;
    let config_map = config_map.map_err(|error| {
        let message = format!("{FIELD}: the ConfigMap {} cannot be read: {error}", source.name);
        Stop::unvalidated(notice(StatusReason::NotValidated, message))
    })?;
    Ok(rules_in(config_map.as_ref(), source).map_err(|message| Problem::new(FIELD, message))?)
}

fn rules_in(config_map: Option<&Value>, ConfigMapKeyRef { name, key }: &ConfigMapKeyRef) -> Result<String, String> {
    let Some(config_map) = config_map else {
        return Err(format!("there is no ConfigMap {name} in this namespace: create it, or correct the name"));
    };
    let data = &config_map["data"];
    let Some(text) = data[key].as_str() else {
        let keys = listed(data.as_object().into_iter().flat_map(|data| data.keys()));
        let others = keys.map(|keys| format!(", or name one of {keys}")).unwrap_or_default();
        return Err(format!("the ConfigMap {name} has no key {key} in its data: add it{others}"));
    };
    metric_rules::checked(text).map_err(|why| format!("in the key {key} of the ConfigMap {name}, {why}"))
}

#[test]
fn what_is_missing_is_named() {
    use serde_json::json;

    let source = ConfigMapKeyRef { name: "jmx".into(), key: "rules.yaml".into() };
    let cases = [
        (None, "there is no ConfigMap jmx"),
        (Some(json!({})), "the ConfigMap jmx has no key rules.yaml in its data: add it"),
        (Some(json!({"data": {"rules.yml": "rules: []"}})), "add it, or name one of rules.yml"),
        (Some(json!({"data": {"rules.yaml": "rules: ["}})), "in the key rules.yaml of the ConfigMap jmx, line "),
    ];
    for (config_map, expected) in cases {
        let message = rules_in(config_map.as_ref(), &source).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
