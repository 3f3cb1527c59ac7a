//! The variables that a pod's spec gives a container.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use k8s_openapi::api::core::v1::{Container, EnvVarSource};

use super::downward;
use super::pod::Running;
use super::sources::{Data, Read, Source};
use crate::network::API_SERVICE_ADDRESS;

pub type Env = BTreeMap<String, String>;

pub async fn resolve(pod: &Running<'_>, container: &Container) -> Result<Env> {
    let mut env = Env::from([
        ("KUBERNETES_SERVICE_HOST".into(), API_SERVICE_ADDRESS.to_string()),
        ("KUBERNETES_SERVICE_PORT".into(), "443".into()),
        ("KUBERNETES_SERVICE_PORT_HTTPS".into(), "443".into()),
    ]);
    for from in container.env_from.iter().flatten() {
        let (source, optional) = match (&from.config_map_ref, &from.secret_ref) {
            (Some(map), _) => (Source::ConfigMap(&map.name), map.optional),
            (_, Some(secret)) => (Source::Secret(&secret.name), secret.optional),
            _ => continue,
        };
        let prefix = from.prefix.as_deref().unwrap_or_default();
        for (key, value) in read(pod, source, optional).await? {
            env.insert(format!("{prefix}{key}"), String::from_utf8(value)?);
        }
    }
    for variable in container.env.iter().flatten() {
        let value = match &variable.value_from {
            Some(from) => referenced(pod, &container.name, from).await?,
            None => Some(expand(variable.value.as_deref().unwrap_or_default(), &env)),
        };
        env.extend(value.map(|value| (variable.name.clone(), value)));
    }
    Ok(env)
}

async fn referenced(pod: &Running<'_>, asker: &str, from: &EnvVarSource) -> Result<Option<String>> {
    if let Some(selector) = &from.field_ref {
        let address = pod.network.address;
        return downward::field(&pod.worker.latest(), address, &selector.field_path).map(Some);
    }
    if let Some(selector) = &from.resource_field_ref {
        return downward::resource(&pod.worker.latest(), asker, selector).map(Some);
    }
    let (source, key, optional) = match (&from.config_map_key_ref, &from.secret_key_ref) {
        (Some(map), _) => (Source::ConfigMap(&map.name), &map.key, map.optional),
        (_, Some(secret)) => (Source::Secret(&secret.name), &secret.key, secret.optional),
        _ => bail!("the sandbox does not support this kind of valueFrom"),
    };
    let value = read(pod, source, optional).await?.remove(key);
    ensure!(value.is_some() || optional == Some(true), "couldn't find key {key} in {source}");
    Ok(value.map(String::from_utf8).transpose()?)
}

async fn read(pod: &Running<'_>, source: Source<'_>, optional: Option<bool>) -> Result<Data> {
    let (sources, namespace) = (&pod.worker.kubelet.sources, &pod.worker.namespace);
    sources.data(namespace, source, optional, Read::Fresh).await
}

/// Replaces `$(NAME)` where the name is known, and `$$` by `$`.
pub fn expand(text: &str, env: &Env) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let reference = after.strip_prefix('(').and_then(|it| it.split_once(')'));
        rest = if let Some((name, tail)) = reference {
            match env.get(name) {
                Some(value) => expanded.push_str(value),
                None => expanded.push_str(&format!("$({name})")),
            }
            tail
        } else {
            expanded.push('$');
            after.strip_prefix('$').unwrap_or(after)
        };
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_as_a_kubelet_does() {
        let env = Env::from([("A".into(), "1".into()), ("B".into(), "$(A)".into())]);
        for (text, expected) in [
            ("x$(A)y$(A)", "x1y1"),
            ("$(B)", "$(A)"),
            ("$(UNKNOWN)", "$(UNKNOWN)"),
            ("$$(A)", "$(A)"),
            ("$$$(A)", "$1"),
            ("$A $(A $", "$A $(A $"),
        ] {
            assert_eq!(expand(text, &env), expected, "{text}");
        }
    }
}
